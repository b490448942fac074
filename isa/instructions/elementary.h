/* Elementary functions, from series in double precision. They use only correctly rounded
 * operations, so that every host gives the same bits, and no branches, so that they become vector
 * code. Relative errors are below 2^-29. */
#pragma once

#include "isa/instructions/floats.h"

/* Adding this leaves the nearest integer in the low bits. */
#define HD_INTEGER_SHIFTER 0x1.8p52

/* Limited to 2^-200 .. 2^200, which is beyond every result's range. */
HD_INLINE double hd_exp2(double x)
{
    x = x < -200 ? -200 : x > 200 ? 200 : x;
    double shifted = x + HD_INTEGER_SHIFTER, y = (x - (shifted - HD_INTEGER_SHIFTER)) * M_LN2;
    double tail = 1. / 120 + y * (1. / 720 + y * (1. / 5040 + y * (1. / 40320)));
    double series = 1 + y * (1 + y * (1. / 2 + y * (1. / 6 + y * (1. / 24 + y * tail))));
    return series * hd_double((hd_double_bits(shifted) + 1023) << 52);
}

/* `x` is not subnormal. */
HD_INLINE double hd_log2(double x)
{
    /* x = m * 2^e with m within a factor of sqrt(2) of 1, and ln m = 2 artanh s. */
    uint64_t field = hd_double_bits(x * M_SQRT2) >> 52;
    double e = hd_double(hd_double_bits(HD_INTEGER_SHIFTER) + field - 1023) - HD_INTEGER_SHIFTER;
    double m = hd_double(hd_double_bits(x) - ((field - 1023) << 52));
    double s = (m - 1) / (m + 1), z = s * s;
    double series = 1 + z * (1. / 3 + z * (1. / 5 + z * (1. / 7 + z * (1. / 9 + z * (1. / 11)))));
    double special = x == 0 ? -HUGE_VAL : x > 0 ? x : (double)NAN;
    return ((x > 0) & (x < HUGE_VAL)) ? e + s * series * (2 * M_LOG2E) : special;
}

/* The sine of `x` radians and `quarters` quarter turns. */
HD_INLINE double hd_sine(double x, double quarters)
{
    double turns = x * (M_1_PI / 2) + quarters / 4;
    turns -= rint(turns);
    double y = 2 * M_PI * (fabs(turns) > 0.25 ? copysign(0.5, turns) - turns : turns), z = y * y;
    double tail = 1. / 362880 - z * (1. / 39916800 - z * (1. / 6227020800));
    double sine = y * (1 - z * (1. / 6 - z * (1. / 120 - z * (1. / 5040 - z * tail))));
    return x == 0 && quarters == 0 ? x : sine; /* keeps the sign of zero */
}

HD_INLINE double hd_tanh(double x)
{
    double e = hd_exp2(x * (2 * M_LOG2E));
    return fabs(x) < 0x1p-16 ? x : (e - 1) / (e + 1);
}
