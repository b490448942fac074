/* For memory.c: moves an access's values between a warp's rows and bytes in the host's memory.
 * On the way they are words: row w holds bytes 4w to 4w + 3 of each lane's. */
#pragma once

#include "isa/run/block.h"

enum { WORD = 4, MAX_WORDS = 2 * HD_MAX_LANE_BYTES / WORD };

/* Calls `function` with the size as a constant. */
#define BY_SIZE(function, size, ...)   \
    do {                               \
        if ((size) == 4)               \
            function(__VA_ARGS__, 4);  \
        else if ((size) == 8)          \
            function(__VA_ARGS__, 8);  \
        else if ((size) == 16)         \
            function(__VA_ARGS__, 16); \
        else if ((size) == 1)          \
            function(__VA_ARGS__, 1);  \
        else                           \
            function(__VA_ARGS__, 2);  \
    } while (0)

/* memcpy would move it in halves, and the host then stalls when it reads the whole. */
typedef hd_vector loose_vector __attribute__((aligned(1)));
typedef uint64_t loose_64 __attribute__((aligned(1), may_alias));
typedef uint32_t loose_32 __attribute__((aligned(1), may_alias));
typedef uint16_t loose_16 __attribute__((aligned(1), may_alias));

/* These two move a word of a datum of `size` bytes, or all of a shorter one. */
HD_INLINE uint32_t word_at(const uint8_t *memory, size_t size)
{
    return size >= WORD ? *(const loose_32 *)memory
           : size == 2  ? *(const loose_16 *)memory
                        : *memory;
}

HD_INLINE void put_word(uint8_t *memory, uint32_t word, size_t size)
{
    if (size >= WORD)
        *(loose_32 *)memory = word;
    else if (size == 2)
        *(loose_16 *)memory = (uint16_t)word;
    else
        *memory = (uint8_t)word;
}

/* Whether each word is a register, as most are. */
HD_INLINE bool is_in_words(const hd_instruction *op)
{
    return op->choice[HD_ACCESS_ELEMENT_BYTES] == WORD && !op->choice[HD_ACCESS_WIDE];
}

HD_INLINE bool is_one_long(const hd_instruction *op)
{
    return op->choice[HD_ACCESS_ELEMENT_BYTES] == 8 && op->choice[HD_ACCESS_ELEMENTS] == 1;
}

HD_INLINE const void *value_of(const hd_warp_state *warp, const hd_instruction *op, unsigned k)
{
    return hd_locate(warp, op->operands[op->choice[HD_ACCESS_VALUES] + k]);
}

/* ---- Between rows and words ---- */

static void write_elements(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                           const hd_row32 *words)
{
    const unsigned bits = 8U * op->choice[HD_ACCESS_ELEMENT_BYTES];
    const uint32_t is_signed = op->choice[HD_ACCESS_SIGNED];
    for (unsigned k = 0; k < op->choice[HD_ACCESS_ELEMENTS]; k++) {
        const hd_row32 *word = &words[k * bits / 32];
        hd_row32 narrow;
        hd_row64 wide;
        if (bits == 64) {
            hd_join_words(&wide, &word[0], &word[1]);
        } else {
            const uint32_t sign = is_signed << (bits - 1), mask = UINT32_MAX >> (32 - bits);
            /* NOLINTBEGIN(clang-analyzer-core.*): the words hold all the elements */
            HD_EACH_LANE(i)
                narrow.u[i] = ((word->u[i] >> (k * bits % 32) & mask) ^ sign) - sign;
            /* NOLINTEND(clang-analyzer-core.*) */
            if (HD_LIKELY(!(op->choice[HD_ACCESS_WIDE] >> k & 1))) {
                hd_write32(warp, op, 1 + k, lanes, &narrow);
                continue;
            }
            HD_EACH_LANE(i)
                wide.u[i] = (uint64_t)(narrow.u[i] ^ is_signed << 31) - (is_signed << 31);
        }
        hd_write64(warp, op, 1 + k, lanes, &wide);
    }
}

HD_INLINE void write_results(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                             const hd_row32 *words, size_t size)
{
    if (size < WORD || !is_in_words(op))
        write_elements(warp, op, lanes, words);
    else
        for (unsigned k = 0; k < size / WORD; k++)
            hd_write32(warp, op, 1 + k, lanes, &words[k]);
}

static void read_values(const hd_warp_state *warp, const hd_instruction *op,
                        hd_row32 *restrict words)
{
    const unsigned bits = 8U * op->choice[HD_ACCESS_ELEMENT_BYTES];
    for (unsigned k = 0; k < op->choice[HD_ACCESS_VALUE_COUNT]; k++) {
        const void *value = value_of(warp, op, k);
        hd_row32 *word = &words[k * bits / 32], low, high;
        if (bits == 64) {
            hd_split_words(&word[0], &word[1], value);
            continue;
        }
        if (op->choice[HD_ACCESS_WIDE] >> k & 1) {
            hd_split_words(&low, &high, value);
            value = &low;
        }
        hd_append_bits(word, value, k * bits % 32);
    }
}

/* ---- Between rows and data that lies lane after lane, as in hd_access ---- */

HD_INLINE void copy_vectors(void *to, const void *from, size_t bytes)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < bytes / sizeof(hd_vector); i++)
        ((loose_vector *)to)[i] = ((const loose_vector *)from)[i];
}

HD_INLINE void unpack_as(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                         const uint8_t *data, size_t size)
{
    hd_row32 words[HD_MAX_LANE_BYTES / WORD];
    hd_row64 longs;
    if (size == 8 && is_one_long(op)) {
        copy_vectors(&longs, data, sizeof longs);
        hd_write64(warp, op, 1, lanes, &longs);
        return;
    }
    HD_EACH_LANE(i)
        for (size_t k = 0; k * WORD < size; k++)
            words[k].u[i] = word_at(data + i * size + k * WORD, size);
    write_results(warp, op, lanes, words, size);
}

static void unpack(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                   const uint8_t *data)
{
    BY_SIZE(unpack_as, hd_access_size(op), warp, op, lanes, data);
}

static void unpack_word(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                        const uint8_t *data)
{
    hd_row32 words;
    copy_vectors(&words, data, sizeof words);
    hd_write32(warp, op, 1, lanes, &words);
}

HD_INLINE void interleave(uint8_t *restrict data, const hd_row32 *restrict words, size_t size)
{
    HD_EACH_LANE(i)
        for (size_t k = 0; k * WORD < size; k++)
            put_word(data + i * size + k * WORD, words[k].u[i], size);
}

static void pack(const hd_warp_state *warp, const hd_instruction *op, uint8_t *data)
{
    const size_t bytes = op->choice[HD_ACCESS_ELEMENT_BYTES],
                 size = bytes * op->choice[HD_ACCESS_VALUE_COUNT];
    hd_row32 words[MAX_WORDS];
    if (size == WORD && is_in_words(op)) {
        copy_vectors(data, value_of(warp, op, 0), sizeof(hd_row32));
    } else if (size == 8 && bytes == 8) {
        copy_vectors(data, value_of(warp, op, 0), sizeof(hd_row64));
    } else {
        read_values(warp, op, words);
        if (size > HD_MAX_LANE_BYTES) /* the two operands of atom.cas.b128 */
            interleave(data, words, sizeof words / HD_LANES);
        else
            BY_SIZE(interleave, size, data, words);
    }
}

/* ---- Between rows and memory at each lane's offset, which is 0 for idle lanes ---- */

typedef void mover(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, uint8_t *memory,
                   const hd_row32 *offsets);

HD_INLINE uint32_t first_in_vector(const hd_row32 *offsets, size_t vector)
{
    return offsets->u[vector * HD_VECTOR_WORDS];
}

/* Whether in each vector the offsets rise from its first by `stride` a lane. */
HD_INLINE bool has_stride(const hd_row32 *offsets, uint32_t stride)
{
    hd_vector differences = {0};
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
        differences |=
            (offsets->vectors[i] - first_in_vector(offsets, i)) ^ hd_lane_numbers(0) * stride;
    return hd_is_zero(differences);
}

HD_INLINE bool is_one_run(const hd_row32 *offsets, uint32_t size)
{
    hd_vector differences = {0};
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
        differences |= (offsets->vectors[i] - offsets->u[0]) ^ hd_lane_numbers(i) * size;
    return hd_is_zero(differences);
}

/* Each vector is built in a register: one that is read back from single stores stalls the host. */
HD_INLINE void gather_as(hd_row32 *row, const uint8_t *memory, const hd_row32 *offsets, size_t size)
{
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++) {
        hd_vector words = {0};
#pragma GCC unroll 16
        for (unsigned k = 0; k < HD_VECTOR_WORDS; k++)
            words[k] = word_at(memory + offsets->u[i * HD_VECTOR_WORDS + k], size);
        row->vectors[i] = words;
    }
}

static __attribute__((noinline)) void gather(hd_row32 *row, const uint8_t *memory,
                                             const hd_row32 *offsets)
{
    gather_as(row, memory, offsets, WORD);
}

HD_INLINE void broadcast(hd_row32 *row, const uint8_t *memory, const hd_row32 *offsets, size_t size)
{
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
        row->vectors[i] = (hd_vector){0} + word_at(memory + first_in_vector(offsets, i), size);
}

HD_INLINE void load_word(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                         uint8_t *memory, const hd_row32 *offsets)
{
    hd_row32 d, gathered;
    if (has_stride(offsets, WORD)) {
        for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
            d.vectors[i] = *(const loose_vector *)(memory + first_in_vector(offsets, i));
    } else if (has_stride(offsets, 0)) {
        broadcast(&d, memory, offsets, WORD);
    } else {
        gather(&gathered, memory, offsets);
        hd_merge32(&d, &gathered, HD_ALL_LANES);
    }
    hd_write32(warp, op, 1, lanes, &d);
}

HD_INLINE void load_long(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                         const uint8_t *memory, const hd_row32 *offsets)
{
    typedef uint64_t long_vector __attribute__((vector_size(HD_VECTOR_BYTES)));
    hd_row64 d;
    for (unsigned i = 0; i < HD_COUNT(d.vectors); i++) {
        long_vector longs = {0};
#pragma GCC unroll 8
        for (unsigned k = 0; k < HD_VECTOR_WORDS / 2; k++)
            longs[k] = *(const loose_64 *)(memory + offsets->u[i * HD_VECTOR_WORDS / 2 + k]);
        d.vectors[i] = (hd_vector)longs;
    }
    hd_write64(warp, op, 1, lanes, &d);
}

HD_INLINE void load_as(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                       const uint8_t *memory, const hd_row32 *offsets, uint32_t size)
{
    hd_row32 words[HD_MAX_LANE_BYTES / WORD];
    if (size >= WORD && is_in_words(op) && has_stride(offsets, 0)) {
        for (unsigned k = 0; k < size / WORD; k++) {
            hd_row32 d;
            broadcast(&d, memory + (size_t)k * WORD, offsets, size);
            hd_write32(warp, op, 1 + k, lanes, &d);
        }
    } else if (is_one_run(offsets, size)) {
        unpack(warp, op, lanes, memory + offsets->u[0]);
    } else if (size == 8 && is_one_long(op)) {
        load_long(warp, op, lanes, memory, offsets);
    } else if (size == HD_MAX_LANE_BYTES) {
        HD_EACH_LANE(i)
            memcpy((uint8_t *)words + (size_t)i * size, memory + offsets->u[i], size);
        unpack(warp, op, lanes, (const uint8_t *)words);
    } else {
        if (size < WORD)
            gather_as(words, memory, offsets, size);
        for (size_t k = 0; k < size / WORD; k++)
            gather(&words[k], memory + k * WORD, offsets);
        write_results(warp, op, lanes, words, size);
    }
}

static void load(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, uint8_t *memory,
                 const hd_row32 *offsets)
{
    BY_SIZE(load_as, hd_access_size(op), warp, op, lanes, memory, offsets);
}

HD_INLINE void scatter(uint8_t *memory, const hd_row32 *offsets, const void *data, hd_lanes lanes,
                       size_t size)
{
    HD_EACH_BIT(i, lanes)
        memcpy(memory + offsets->u[i], (const uint8_t *)data + i * size, size);
}

HD_INLINE void store_word(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                          uint8_t *memory, const hd_row32 *offsets)
{
    const hd_row32 *value = value_of(warp, op, 0);
    if (lanes == HD_ALL_LANES && has_stride(offsets, WORD))
        for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
            *(loose_vector *)(memory + first_in_vector(offsets, i)) = value->vectors[i];
    else
        scatter(memory, offsets, value, lanes, WORD);
}

static void store(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, uint8_t *memory,
                  const hd_row32 *offsets)
{
    hd_row32 data[HD_MAX_LANE_BYTES / WORD];
    const uint32_t size = hd_access_size(op);
    if (lanes == HD_ALL_LANES && is_one_run(offsets, size)) {
        pack(warp, op, memory + offsets->u[0]);
    } else {
        pack(warp, op, (uint8_t *)data);
        BY_SIZE(scatter, size, memory, offsets, data, lanes);
    }
}

HD_INLINE bool has_result(const hd_instruction *op)
{
    return op->choice[HD_ACCESS_KIND] == HD_LOAD || op->choice[HD_ACCESS_KIND] == HD_ATOMIC;
}

HD_INLINE unsigned operands_of(const hd_instruction *op)
{
    return op->choice[HD_ACCESS_VALUE_COUNT] > op->choice[HD_ACCESS_ELEMENTS] ? 2 : 1;
}

static void add_words(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                      uint8_t *memory, const hd_row32 *offsets)
{
    const hd_row32 *value = value_of(warp, op, 0);
    if (!has_result(op)) {
        HD_EACH_BIT(i, lanes)
            *(loose_32 *)(memory + offsets->u[i]) += value->u[i];
        return;
    }
    hd_row32 *result = hd_result(warp, op, 1);
    HD_EACH_BIT(i, lanes) {
        loose_32 *word = (loose_32 *)(memory + offsets->u[i]);
        const uint32_t old = *word;
        *word = old + value->u[i];
        result->u[i] = old;
    }
}

/* Shared memory refuses at once the swaps that do not match what they find, so no lane's swap
 * succeeds on a value that another lane's has just put there. Returns the other lanes. */
static hd_lanes refuse_swaps(hd_lanes lanes, size_t size, const uint8_t *memory,
                             const hd_row32 *offsets, const uint8_t *pairs, uint8_t *old)
{
    hd_lanes matching = 0;
    HD_EACH_BIT(i, lanes) {
        memcpy(old + i * size, memory + offsets->u[i], size);
        matching |= (hd_lanes)!memcmp(old + i * size, pairs + 2 * i * size, size) << i;
    }
    return matching;
}

static void apply_atomics(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                          uint8_t *memory, const hd_row32 *offsets)
{
    if (is_in_words(op) && (op->choice[HD_ACCESS_ATOMIC] & ~HD_ATOMIC_SIGNED) == HD_ATOMIC_ADD) {
        add_words(warp, op, lanes, memory, offsets);
        return;
    }
    const hd_atomic atomic = op->choice[HD_ACCESS_ATOMIC] |
                             (memory == hd_block_of(warp)->shared ? HD_ATOMIC_IN_SHARED : 0);
    const uint32_t size = hd_access_size(op), stride = size * operands_of(op);
    uint8_t data[2 * HD_LANES * HD_MAX_LANE_BYTES], old[HD_LANES * HD_MAX_LANE_BYTES] = {0};
    pack(warp, op, data);
    const bool swaps = atomic & HD_ATOMIC_IN_SHARED && operands_of(op) == 2;
    HD_EACH_BIT(i, swaps ? refuse_swaps(lanes, size, memory, offsets, data, old) : lanes)
        hd_atomic_apply(atomic, size, memory + offsets->u[i], data + i * stride, old + i * size);
    if (has_result(op))
        unpack(warp, op, lanes, old);
}

static void move_any(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, uint8_t *memory,
                     const hd_row32 *offsets)
{
    if (op->choice[HD_ACCESS_KIND] == HD_LOAD)
        load(warp, op, lanes, memory, offsets);
    else if (op->choice[HD_ACCESS_KIND] == HD_STORE)
        store(warp, op, lanes, memory, offsets);
    else
        apply_atomics(warp, op, lanes, memory, offsets);
}
