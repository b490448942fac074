/* The GPU's rules for f32 and f64 values where they go beyond IEEE 754. All of it is free of
 * branches and calls, so that it becomes vector code. */
#pragma once

#include "isa/rows.h"

#include <float.h>
#include <math.h>

#define HD_SIGN32 UINT32_C(0x80000000)
#define HD_SIGN64 UINT64_C(0x8000000000000000)
#define HD_INFINITY32 UINT32_C(0x7f800000)
#define HD_INFINITY64 UINT64_C(0x7ff0000000000000)
#define HD_QUIET64 UINT64_C(0x0008000000000000)
#define HD_NAN32 UINT32_C(0x7fffffff)
#define HD_NAN64 UINT64_C(0xfff8000000000000) /* from an invalid operation */

#define HD_BIT_CAST(name, To, From) \
    HD_INLINE To name(From from)    \
    {                               \
        union {                     \
            From from;              \
            To to;                  \
        } value = {from};           \
        return value.to;            \
    }

HD_BIT_CAST(hd_float, float, uint32_t)
HD_BIT_CAST(hd_double, double, uint64_t)
HD_BIT_CAST(hd_float_bits, uint32_t, float)
HD_BIT_CAST(hd_double_bits, uint64_t, double)

/* The single-precision units give one NaN, whatever went in. */
HD_INLINE float hd_canonical(float x)
{
    return isnan(x) ? hd_float(HD_NAN32) : x;
}

/* The double-precision units pass an operand's NaN on, made quiet: `x` if it is one, or else
 * `other`. Chained, this picks a NaN in the hardware's order rather than the host's. */
HD_INLINE double hd_nan_or(double x, double other)
{
    return isnan(x) ? hd_double(hd_double_bits(x) | HD_QUIET64) : other;
}

/* `result`, unless it is a NaN: then the first NaN among the operands, or the default one. */
HD_INLINE double hd_propagate(double result, double first, double second, double third)
{
    double nan = isnan(first) ? first : isnan(second) ? second : third;
    return isnan(result) ? hd_nan_or(nan, hd_double(HD_NAN64)) : result;
}

HD_INLINE float hd_zero_below(float x, float limit)
{
    return fabsf(x) < limit ? copysignf(0, x) : x;
}

/* .ftz, if `flush` is 1. */
HD_INLINE float hd_flush(float x, uint32_t flush)
{
    return hd_zero_below(x, hd_float(flush * hd_float_bits(FLT_MIN)));
}

/* .sat, which also turns NaN and -0 into +0. */
#define HD_SATURATE(x) ((x) > 0 ? ((x) < 1 ? (x) : 1) : 0)

/* min, or max if `greatest`: -0 is below +0, and a NaN gives way to a number. */
#define HD_EXTREME(name, type, bits_of)                         \
    HD_INLINE type name(type a, type b, bool greatest)          \
    {                                                           \
        __auto_type x = bits_of(a);                             \
        __auto_type y = bits_of(b);                             \
        type either_zero = hd_##type(greatest ? x & y : x | y); \
        type ordered = (greatest ? b > a : b < a) ? b : a;      \
        return isnan(a) ? b : a == b ? either_zero : ordered;   \
    }

HD_EXTREME(hd_extreme32, float, hd_float_bits)
HD_EXTREME(hd_extreme64, double, hd_double_bits)

/* min or max with .NaN and .xorsign.abs, each 0 or 1. */
HD_INLINE float hd_modified_extreme(float a, float b, bool greatest, uint32_t keep_nan,
                                    uint32_t xorsign)
{
    uint32_t x = hd_float_bits(a), y = hd_float_bits(b), sign = xorsign << 31;
    float extreme = hd_extreme32(hd_float(x & ~sign), hd_float(y & ~sign), greatest);
    uint32_t nan = isunordered(a, b) ? keep_nan * HD_NAN32 : 0;
    return hd_float(hd_float_bits(extreme) | ((x ^ y) & sign) | nan);
}
