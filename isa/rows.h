/* A register of a whole warp is a row of 32 lanes, and a predicate is a lane mask. These are the
 * moves between them, written for the vector level that the including file is compiled for. */
#pragma once

#include "isa/access.h"

#include <string.h>
#if defined(__AVX__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <xmmintrin.h> /* immintrin.h takes longer to read than most files take to compile */
#endif

#define HD_INLINE static inline __attribute__((always_inline))

/* Runs the next statement for all 32 lanes. Without branches or calls it becomes vector code. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is being declared */
#define HD_EACH_LANE(lane) for (unsigned lane = 0; (lane) < HD_LANES; (lane)++)

#if defined(__AVX512F__)
enum { HD_VECTOR_BYTES = 64 };
#elif defined(__AVX2__)
enum { HD_VECTOR_BYTES = 32 };
#else
enum { HD_VECTOR_BYTES = 16 };
#endif
enum { HD_VECTOR_WORDS = HD_VECTOR_BYTES / 4, HD_ROW_VECTORS = HD_LANES / HD_VECTOR_WORDS };
typedef uint32_t hd_vector __attribute__((vector_size(HD_VECTOR_BYTES), may_alias));

/* Also holds 8- and 16-bit values, in the low bits. Their readers must ignore the bits above. */
typedef union {
    alignas(64) uint32_t u[HD_LANES];
    int32_t s[HD_LANES];
    float f[HD_LANES];
    hd_vector vectors[HD_ROW_VECTORS];
} hd_row32;

typedef union {
    alignas(64) uint64_t u[HD_LANES];
    int64_t s[HD_LANES];
    double f[HD_LANES];
    hd_vector vectors[2 * HD_ROW_VECTORS];
} hd_row64;

/* All ones in word i where bit (i >> shift) of `lanes` is set. */
HD_INLINE hd_vector hd_spread_bits(hd_lanes lanes, unsigned shift)
{
    hd_vector bits = {0};
    for (unsigned i = 0; i < HD_VECTOR_WORDS; i++)
        bits[i] = 1U << (i >> shift);
    return (hd_vector)((bits & lanes) == bits);
}

/* All ones in the given lanes, and zeros in the others. */
HD_INLINE void hd_row_of_lanes(hd_row32 *row, hd_lanes lanes)
{
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
        row->vectors[i] = hd_spread_bits(lanes >> (i * HD_VECTOR_WORDS), 0);
}

HD_INLINE void hd_row64_of_lanes(hd_row64 *row, hd_lanes lanes)
{
    for (unsigned i = 0; i < 2 * HD_ROW_VECTORS; i++)
        row->vectors[i] = hd_spread_bits(lanes >> (i * HD_VECTOR_WORDS / 2), 1);
}

HD_INLINE hd_lanes hd_top_bits(hd_vector vector)
{
#if defined(__AVX512F__)
    return _mm512_movepi32_mask((__m512i)vector);
#elif defined(__AVX2__)
    return (hd_lanes)_mm256_movemask_ps((__m256)vector);
#elif defined(__SSE2__)
    return (hd_lanes)_mm_movemask_ps((__m128)vector);
#else
    return vector[0] >> 31 | vector[1] >> 31 << 1 | vector[2] >> 31 << 2 | vector[3] >> 31 << 3;
#endif
}

/* The lanes whose top bit is set. Fill the row with `-(condition)` to get a predicate. */
HD_INLINE hd_lanes hd_lanes_of_row(const hd_row32 *row)
{
    hd_lanes lanes = 0;
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
        lanes |= hd_top_bits(row->vectors[i]) << (i * HD_VECTOR_WORDS);
    return lanes;
}

/* Copies the given lanes of a row whose lanes are (1 << shift) words wide. */
HD_INLINE void hd_merge_vectors(hd_vector *to, const hd_vector *from, hd_lanes lanes,
                                unsigned shift)
{
    const unsigned count = HD_ROW_VECTORS << shift;
    if (__builtin_expect(lanes == HD_ALL_LANES, 1)) {
#pragma GCC unroll 16
        for (unsigned i = 0; i < count; i++)
            to[i] = from[i];
        return;
    }
#pragma GCC unroll 16
    for (unsigned i = 0; i < count; i++) {
        hd_vector mask = hd_spread_bits(lanes >> (i * HD_VECTOR_WORDS >> shift), shift);
        to[i] ^= (to[i] ^ from[i]) & mask;
    }
}

HD_INLINE void hd_merge32(hd_row32 *to, const hd_row32 *from, hd_lanes lanes)
{
    hd_merge_vectors(to->vectors, from->vectors, lanes, 0);
}

HD_INLINE void hd_merge64(hd_row64 *to, const hd_row64 *from, hd_lanes lanes)
{
    hd_merge_vectors(to->vectors, from->vectors, lanes, 1);
}
