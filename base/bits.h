/* Integer and bit-mask arithmetic. */
#pragma once

#include <stdint.h>

enum { HD_HOST_LINE = 64 }; /* bytes in a line of the host's cache */

#define HD_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HD_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define HD_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Runs the next statement with `index` at each set bit of `mask`, lowest first. */
#define HD_EACH_BIT(index, mask)                                     \
    for (uint64_t index##_left = (mask), (index) = 0;                \
         index##_left && ((index) = hd_lowest_bit(index##_left), 1); \
         index##_left &= index##_left - 1)

static inline uint64_t hd_bit(uint64_t index)
{
    return UINT64_C(1) << index;
}

/* The lowest `count` bits, 0 to 64. */
static inline uint64_t hd_low_bits(uint64_t count)
{
    return count >= 64 ? UINT64_MAX : hd_bit(count) - 1;
}

/* `mask` must not be 0. */
static inline unsigned hd_lowest_bit(uint64_t mask)
{
    return (unsigned)__builtin_ctzll(mask);
}

static inline unsigned hd_count_bits(uint64_t mask)
{
    return (unsigned)__builtin_popcountll(mask);
}

static inline uint64_t hd_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t hd_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t hd_div_ceil(uint64_t value, uint64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline uint64_t hd_round_up(uint64_t value, uint64_t multiple)
{
    return hd_div_ceil(value, multiple) * multiple;
}
