/* f16 and bf16 to and from f32, rounding to nearest, without branches. A 16-bit value is the low
 * half of a word. conversion.h has the other formats and roundings. */
#pragma once

#include "isa/instructions/floats.h"

enum { HD_NAN16 = 0x7fff, HD_ONE_F16 = 0x3c00, HD_ONE_BF16 = 0x3f80 };
#define HD_MIN_F16 0x1p-14F /* the least normal number */

HD_INLINE float hd_from_f16(uint32_t half)
{
    uint32_t magnitude = half & 0x7fff;
    uint32_t bits = (magnitude << 13) + ((127 - 15) << 23);
    /* Read as a normal number, a subnormal has gained a leading 1 and lost a factor of 2. */
    float finite = magnitude < 0x400 ? 2 * hd_float(bits) - HD_MIN_F16 : hd_float(bits);
    uint32_t special = magnitude >= 0x7c00 ? HD_INFINITY32 : 0;
    return hd_float(hd_float_bits(finite) | special | (half & 0x8000) << 16);
}

HD_INLINE uint32_t hd_to_f16(float x)
{
    uint32_t magnitude = hd_float_bits(x) & ~HD_SIGN32;
    /* Beside 0.5, the last place of an f32 is that of a subnormal f16. */
    uint32_t subnormal = hd_float_bits(fabsf(x) + 0.5F) - hd_float_bits(0.5F);
    uint32_t normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t half = fabsf(x) < HD_MIN_F16 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
    return isnan(x) ? HD_NAN16 : half | (hd_float_bits(x) >> 16 & 0x8000);
}

HD_INLINE float hd_from_e4m3(uint32_t byte)
{
    float x = 256 * hd_from_f16((byte & 0x80) << 8 | (byte & 0x7f) << 7);
    return (byte & 0x7f) == 0x7f ? NAN : x;
}

HD_INLINE float hd_from_bf16(uint32_t half)
{
    return hd_float(half << 16);
}

HD_INLINE uint32_t hd_to_bf16(float x)
{
    uint32_t bits = hd_float_bits(x);
    return isnan(x) ? HD_NAN16 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
