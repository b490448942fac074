/* Clock domains. Edge k of a clock is at floor(k * 10^12 / f) ps, so that no rounding accumulates.
 */
#pragma once

#include <stdint.h>

typedef uint64_t hd_cycle; /* edges of one clock, from 0 */
typedef uint64_t hd_time;  /* picoseconds */
#define HD_NEVER UINT64_MAX

/* A number below 1 in 128 binary places: enough that multiplying by it rounds as dividing would. */
typedef struct {
    uint64_t high, low;
} hd_fraction;

typedef struct {
    uint64_t hz;
    uint64_t whole_period; /* ps */
    hd_fraction period;    /* the rest of the period, rounded up */
    hd_fraction rate;      /* cycles in a picosecond, rounded strictly down */
} hd_clock;

/* `hz` is above 0 and below 10^12. */
hd_clock hd_clock_make(uint64_t hz);

static inline uint64_t hd_fraction_of(hd_fraction fraction, uint64_t value)
{
    __uint128_t low = (__uint128_t)value * fraction.low;
    return (uint64_t)(((__uint128_t)value * fraction.high + (low >> 64)) >> 64);
}

static inline hd_time hd_clock_edge(const hd_clock *clock, hd_cycle cycle)
{
    return cycle * clock->whole_period + hd_fraction_of(clock->period, cycle);
}

/* The first edge at or after `time`. */
static inline hd_cycle hd_clock_cycle(const hd_clock *clock, hd_time time)
{
    return hd_fraction_of(clock->rate, time) + (time != 0);
}

/* The first edge of `to` at or after an edge of `from`. */
static inline hd_cycle hd_clock_cross(const hd_clock *from, hd_cycle cycle, const hd_clock *to)
{
    return from == to ? cycle : hd_clock_cycle(to, hd_clock_edge(from, cycle));
}
