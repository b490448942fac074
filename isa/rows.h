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

/* The lane of each word in a row's vector number `index`, where lanes are (1 << shift) words wide.
 */
HD_INLINE hd_vector hd_lanes_in_vector(unsigned index, unsigned shift)
{
    hd_vector lanes = {0};
#pragma GCC unroll 16
    for (unsigned i = 0; i < HD_VECTOR_WORDS; i++)
        lanes[i] = (index * HD_VECTOR_WORDS + i) >> shift;
    return lanes;
}

HD_INLINE hd_vector hd_lane_numbers(unsigned index)
{
    return hd_lanes_in_vector(index, 0);
}

/* All ones in those words of that vector that belong to `lanes`. */
HD_INLINE hd_vector hd_spread_bits(hd_lanes lanes, unsigned index, unsigned shift)
{
    const hd_vector bits = 1 << hd_lanes_in_vector(index, shift);
    return (hd_vector)((bits & lanes) == bits);
}

/* All ones in the given lanes, and zeros in the others. */
HD_INLINE void hd_row_of_lanes(hd_row32 *row, hd_lanes lanes)
{
#pragma GCC unroll 16
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
        row->vectors[i] = hd_spread_bits(lanes, i, 0);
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

HD_INLINE bool hd_is_zero(hd_vector vector)
{
    return !hd_top_bits((hd_vector)(vector != 0));
}

/* The lanes whose top bit is set. Fill the row with `-(condition)` to get a predicate. */
HD_INLINE hd_lanes hd_lanes_of_row(const hd_row32 *row)
{
    hd_lanes lanes = 0;
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
        lanes |= hd_top_bits(row->vectors[i]) << (i * HD_VECTOR_WORDS);
    return lanes;
}

HD_INLINE hd_lanes hd_lanes_with(const hd_row32 *row, uint32_t value)
{
    hd_row32 equal;
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
        equal.vectors[i] = (hd_vector)(row->vectors[i] == value);
    return hd_lanes_of_row(&equal);
}

/* Adds to the lanes in two vectors of an hd_row64, and gives a word for each: the sum, or all ones
 * if that does not fit. */
HD_INLINE hd_vector hd_narrow_sums(const hd_vector *pair, uint64_t addend)
{
    typedef uint64_t longs __attribute__((vector_size(HD_VECTOR_BYTES)));
    const hd_vector a = (hd_vector)((longs)pair[0] + addend),
                    b = (hd_vector)((longs)pair[1] + addend);
#if defined(__AVX2__) && !defined(__AVX512F__)
    const hd_vector low = (hd_vector)_mm256_shuffle_ps((__m256)a, (__m256)b, 0x88),
                    high = (hd_vector)_mm256_shuffle_ps((__m256)a, (__m256)b, 0xdd);
    return (hd_vector)_mm256_permute4x64_epi64((__m256i)(low | (hd_vector)(high != 0)), 0xd8);
#else
    hd_vector low = {0}, high = {0};
#pragma GCC unroll 16
    for (unsigned i = 0; i < HD_VECTOR_WORDS; i++) {
        low[i] = (2 * i < HD_VECTOR_WORDS ? a : b)[2 * i % HD_VECTOR_WORDS];
        high[i] = (2 * i < HD_VECTOR_WORDS ? a : b)[2 * i % HD_VECTOR_WORDS + 1];
    }
    return low | (hd_vector)(high != 0);
#endif
}

/* Vector number `index` of `yes` in `lanes`, and of `no` in the others. */
HD_INLINE hd_vector hd_choose(hd_lanes lanes, unsigned index, unsigned shift, hd_vector yes,
                              hd_vector no)
{
#if defined(__AVX2__) && !defined(__AVX512F__)
    const hd_vector signs = lanes << (31 - hd_lanes_in_vector(index, shift));
    return (hd_vector)_mm256_blendv_ps((__m256)no, (__m256)yes, (__m256)signs);
#else
    return no ^ ((no ^ yes) & hd_spread_bits(lanes, index, shift));
#endif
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
    for (unsigned i = 0; i < count; i++)
        to[i] = hd_choose(lanes, i, shift, from[i], to[i]);
}

HD_INLINE void hd_merge32(hd_row32 *to, const hd_row32 *from, hd_lanes lanes)
{
    hd_merge_vectors(to->vectors, from->vectors, lanes, 0);
}

HD_INLINE void hd_merge64(hd_row64 *to, const hd_row64 *from, hd_lanes lanes)
{
    hd_merge_vectors(to->vectors, from->vectors, lanes, 1);
}

/* ---- Parts of values ---- */

HD_INLINE void hd_join_words(hd_row64 *restrict wide, const hd_row32 *low, const hd_row32 *high)
{
    typedef uint32_t word __attribute__((may_alias));
    for (size_t i = 0; i < HD_LANES; i++) {
        /* NOLINTBEGIN(clang-analyzer-core.*): it loses count of the rows that callers fill */
        ((word *)wide)[2 * i] = low->u[i];
        ((word *)wide)[2 * i + 1] = high->u[i];
        /* NOLINTEND(clang-analyzer-core.*) */
    }
}

HD_INLINE void hd_split_words(hd_row32 *restrict low, hd_row32 *restrict high, const hd_row64 *wide)
{
    typedef uint32_t word __attribute__((may_alias));
    for (size_t i = 0; i < HD_LANES; i++) {
        low->u[i] = ((const word *)wide)[2 * i];
        high->u[i] = ((const word *)wide)[2 * i + 1];
    }
}

/* Keeps the bits of `row` below `shift`, and puts `part` above them. */
HD_INLINE void hd_append_bits(hd_row32 *row, const hd_row32 *part, unsigned shift)
{
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++) {
        if (shift)
            row->vectors[i] = (row->vectors[i] & ((1U << shift) - 1)) | part->vectors[i] << shift;
        else
            row->vectors[i] = part->vectors[i];
    }
}
