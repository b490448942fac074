/* Every float format fits in a double, so values pass through one. */
#include "isa/instructions/conversion.h"

#include "base/bits.h"
#include "isa/instructions/floats.h"

hd_format hd_format_of(hd_type type)
{
    switch (type) {
    case HD_F16:
    case HD_F16X2:
        return (hd_format){.kind = 'f', .bits = 16, .fraction = 10};
    case HD_BF16:
    case HD_BF16X2:
        return (hd_format){.kind = 'f', .bits = 16, .fraction = 7};
    case HD_TF32:
        return (hd_format){.kind = 'f', .bits = 19, .fraction = 10, .padding = 13};
    case HD_F32:
        return (hd_format){.kind = 'f', .bits = 32, .fraction = 23};
    case HD_F64:
        return (hd_format){.kind = 'f', .bits = 64, .fraction = 52};
    default:
        return (hd_format){.kind = hd_types[type].kind, .bits = (uint8_t)hd_types[type].bits};
    }
}

/* ---- Float formats ---- */

static uint64_t sign_of(hd_format format)
{
    return hd_bit(format.bits - 1U);
}

static uint64_t largest_finite(hd_format format)
{
    return sign_of(format) - 1 - hd_bit(format.fraction);
}

/* The exponent of the least normal number. */
static int least_exponent(hd_format format)
{
    return 2 - (int)(sign_of(format) >> format.fraction >> 1);
}

static double power_of_two(int exponent)
{
    return hd_double((uint64_t)(exponent + 1023) << 52);
}

/* A NaN keeps its sign and payload. */
static double decode(hd_format format, uint64_t bits)
{
    if (format.bits == 64)
        return hd_double(bits);
    uint64_t magnitude = bits & (sign_of(format) - 1),
             sign = bits & sign_of(format) ? HD_SIGN64 : 0;
    uint64_t fraction = magnitude & hd_low_bits(format.fraction);
    if (magnitude > largest_finite(format))
        return hd_double(sign | HD_INFINITY64 | fraction << (52 - format.fraction));
    int field = (int)(magnitude >> format.fraction);
    int exponent = least_exponent(format) + (field ? field - 1 : 0) - format.fraction;
    uint64_t significand = fraction | (field ? hd_bit(format.fraction) : 0);
    return hd_double(sign | hd_double_bits((double)significand * power_of_two(exponent)));
}

static bool rounds_inward(hd_rounding rounding, bool negative)
{
    return rounding == HD_TOWARD_ZERO || rounding == (negative ? HD_UP : HD_DOWN);
}

/* `magnitude` / 2^`dropped`, rounded. */
static uint64_t shift_rounding(uint64_t magnitude, unsigned dropped, hd_rounding rounding,
                               bool negative)
{
    uint64_t kept = magnitude >> dropped, rest = magnitude & hd_low_bits(dropped);
    if (!rest || rounds_inward(rounding, negative))
        return kept;
    uint64_t half = hd_bit(dropped - 1);
    return kept + (rounding != HD_NEAREST || rest > half || (rest == half && kept & 1));
}

/* A number that is not a NaN: significand * 2^exponent. Infinity is 2^1024. */
typedef struct {
    bool negative;
    uint64_t significand;
    int exponent;
} number;

static number number_of(double x)
{
    uint64_t bits = hd_double_bits(x);
    int field = (int)(bits >> 52 & 0x7ff);
    uint64_t significand = (bits & hd_low_bits(52)) | (field ? hd_bit(52) : 0);
    return (number){bits >> 63, significand, (field ? field : 1) - 1075};
}

/* The magnitude's encoding in a format that had no largest exponent. */
static uint64_t round_magnitude(const hd_conversion *how, number x)
{
    if (!x.significand)
        return 0;
    int least = least_exponent(how->to), top = x.exponent + 63 - __builtin_clzll(x.significand);
    int binade = top > least ? top : least, dropped = binade - how->to.fraction - x.exponent;
    uint64_t units = dropped <= 0
                         ? x.significand << -dropped
                         : shift_rounding(x.significand, dropped < 63 ? (unsigned)dropped : 63,
                                          how->rounding, x.negative);
    /* The leading 1 adds to the exponent field, and so does a carry from rounding. */
    return ((uint64_t)(binade - least) << how->to.fraction) + units;
}

/* Below the normal range, even after rounding to the format's full precision. */
static bool is_tiny(const hd_conversion *how, number x)
{
    x.exponent++;
    return round_magnitude(how, x) < 2 * hd_bit(how->to.fraction);
}

static uint64_t one_in(hd_format format)
{
    return (uint64_t)(1 - least_exponent(format)) << format.fraction;
}

static uint64_t encode(const hd_conversion *how, number x, bool infinite)
{
    uint64_t magnitude = round_magnitude(how, x), largest = largest_finite(how->to);
    bool stays_finite = how->satfinite || (!infinite && rounds_inward(how->rounding, x.negative));
    magnitude = hd_min(magnitude, stays_finite ? largest : largest + 1);
    if (how->ftz && how->to.bits == 32 && is_tiny(how, x))
        magnitude = 0;
    if (x.negative && (how->sat || how->relu))
        return 0;
    if (how->sat)
        return hd_min(magnitude, one_in(how->to));
    return (magnitude | (x.negative ? sign_of(how->to) : 0)) << how->to.padding;
}

/* Only conversions from or to f64 keep a NaN's sign and payload. */
static uint64_t encode_nan(const hd_conversion *how, double nan)
{
    if (how->sat)
        return 0;
    if (how->to.bits != 64 && how->from.bits != 64)
        return (sign_of(how->to) - 1) << how->to.padding;
    uint64_t bits = hd_double_bits(nan) | HD_QUIET64;
    uint64_t payload = (bits & hd_low_bits(52)) >> (52 - how->to.fraction);
    return (bits & HD_SIGN64 ? sign_of(how->to) : 0) | (largest_finite(how->to) + 1) | payload;
}

static double round_to_integral(double x, hd_rounding rounding)
{
    if (rounding == HD_NEAREST)
        return rint(x);
    return rounding == HD_TOWARD_ZERO ? trunc(x) : rounding == HD_DOWN ? floor(x) : ceil(x);
}

/* ---- Integers ---- */

static uint64_t extend(hd_format format, uint64_t bits)
{
    uint64_t sign = format.kind == 's' ? sign_of(format) : 0;
    return ((bits & hd_low_bits(format.bits)) ^ sign) - sign;
}

static uint64_t clamp_integer(hd_format format, bool negative, uint64_t magnitude)
{
    if (format.kind == 'u')
        return negative ? 0 : hd_min(magnitude, hd_low_bits(format.bits));
    return negative ? -hd_min(magnitude, sign_of(format)) : hd_min(magnitude, sign_of(format) - 1);
}

static uint64_t from_integer(const hd_conversion *how, uint64_t value)
{
    bool negative = how->from.kind == 's' && value >> 63;
    uint64_t magnitude = negative ? -value : value;
    if (how->to.kind == 'f')
        return encode(how, (number){negative, magnitude, 0}, false);
    return how->sat ? clamp_integer(how->to, negative, magnitude) : extend(how->to, value);
}

static uint64_t to_integer(const hd_conversion *how, double x)
{
    if (isnan(x))
        return how->from.bits == 64 || how->to.bits == 64 ? extend(how->to, sign_of(how->to)) : 0;
    return clamp_integer(how->to, x < 0, fabs(x) < 0x1p64 ? (uint64_t)fabs(x) : UINT64_MAX);
}

/* On the way to f16, hardware ignores .ftz. Elsewhere it also drops a NaN's payload. */
static bool flushes_source(const hd_conversion *how)
{
    return how->ftz && how->from.bits == 32 && how->to.fraction != hd_format_of(HD_F16).fraction;
}

uint64_t hd_convert(const hd_conversion *conversion, uint64_t bits)
{
    if (conversion->from.kind != 'f')
        return from_integer(conversion, extend(conversion->from, bits));
    double x = decode(conversion->from, bits);
    if (flushes_source(conversion))
        x = hd_canonical(hd_flush((float)x, true));
    if (conversion->integral && !isnan(x))
        x = round_to_integral(x, conversion->rounding);
    if (conversion->to.kind != 'f')
        return to_integer(conversion, x);
    return isnan(x) ? encode_nan(conversion, x) : encode(conversion, number_of(x), isinf(x));
}
