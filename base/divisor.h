/* Dividing by a number that is set once, by multiplying: addresses are divided at every turn. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t inverse;
    uint32_t value;
} hd_divisor;

static inline hd_divisor hd_divisor_of(uint64_t value)
{
    return (hd_divisor){UINT64_MAX / value, (uint32_t)value};
}

/* Exact while `number` is below the inverse. */
static inline uint64_t hd_quotient(uint64_t number, hd_divisor divisor)
{
    return (uint64_t)((__uint128_t)(number + 1) * divisor.inverse >> 64);
}

static inline uint32_t hd_remainder(uint64_t number, hd_divisor divisor)
{
    return (uint32_t)number - (uint32_t)hd_quotient(number, divisor) * divisor.value;
}
