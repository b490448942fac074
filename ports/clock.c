#include "ports/clock.h"

#define PS_PER_SECOND UINT64_C(1000000000000)

/* numerator / denominator, which is below 1, rounded strictly down; 0 gives all ones. */
static __uint128_t just_below(uint64_t numerator, uint64_t denominator)
{
    __uint128_t shifted = (__uint128_t)numerator << 64;
    __uint128_t rest = (shifted % denominator) << 64;
    __uint128_t quotient = (shifted / denominator) << 64 | rest / denominator;
    return rest % denominator ? quotient : quotient - 1;
}

static hd_fraction split(__uint128_t bits)
{
    return (hd_fraction){.high = (uint64_t)(bits >> 64), .low = (uint64_t)bits};
}

hd_clock hd_clock_make(uint64_t hz)
{
    return (hd_clock){
        .hz = hz,
        .whole_period = PS_PER_SECOND / hz,
        .period = split(just_below(PS_PER_SECOND % hz, hz) + 1),
        .rate = split(just_below(hz, PS_PER_SECOND)),
    };
}
