#include "tests/isa/arithmetic/exact.h"

#include "base/bits.h"

#include <math.h>

wide integer_value(hd_type type, uint64_t bits)
{
    wide span = (wide)1 << hd_types[type].bits, value = bits % span;
    return hd_types[type].kind == 's' && value >= span / 2 ? value - span : value;
}

wide clamp_to(hd_type type, wide x)
{
    wide span = (wide)1 << hd_types[type].bits, least = hd_types[type].kind == 's' ? -span / 2 : 0;
    return x < least ? least : x >= least + span ? least + span - 1 : x;
}

layout layout_of(hd_type type)
{
    if (type == HD_F16 || type == HD_F16X2)
        return (layout){5, 10};
    if (type == HD_BF16 || type == HD_BF16X2)
        return (layout){8, 7};
    return type == HD_F64 ? (layout){11, 52} : (layout){8, 23};
}

unsigned width_of(layout l)
{
    return 1 + l.exponent + l.fraction;
}

uint64_t sign_bit(layout l)
{
    return hd_bit(l.exponent + l.fraction);
}

uint64_t infinity_in(layout l)
{
    return hd_low_bits(l.exponent) << l.fraction;
}

bool is_nan_in(layout l, uint64_t bits)
{
    return (bits & (sign_bit(l) - 1)) > infinity_in(l);
}

/* As if no exponent were kept for infinity. */
static quad magnitude_of(layout l, uint64_t bits)
{
    int field = (int)(bits >> l.fraction), bias = (int)hd_low_bits(l.exponent - 1);
    uint64_t significand = (bits & hd_low_bits(l.fraction)) + (field ? hd_bit(l.fraction) : 0);
    return (quad)significand * ldexp(1, (field ? field : 1) - bias - (int)l.fraction);
}

double value_of(layout l, uint64_t bits, bool flush)
{
    uint64_t magnitude = bits & (sign_bit(l) - 1);
    double value = magnitude == infinity_in(l)           ? INFINITY
                   : magnitude > infinity_in(l)          ? NAN
                   : flush && !(magnitude >> l.fraction) ? 0
                                                         : (double)magnitude_of(l, magnitude);
    return bits & sign_bit(l) ? -value : value;
}

exact exact_value(quad x)
{
    return (exact){.high = x, .divisor = 1};
}

exact exact_sum(quad a, quad b)
{
    quad large = a * a > b * b ? a : b, small = a * a > b * b ? b : a, sum = a + b;
    return (exact){.high = sum, .low = small - (sum - large), .divisor = 1};
}

/* The sign of x - candidate, for positive values. */
static int compare(exact x, quad candidate)
{
    quad scaled = candidate * (x.is_root ? candidate : 1) * x.divisor;
    quad difference = x.high == scaled ? x.low : x.high - scaled;
    return (difference > 0) - (difference < 0);
}

/* Whether x, which is at least `below` and less than `above`, becomes `above`. */
static bool goes_up(exact x, quad below, quad above, char mode, bool below_is_odd)
{
    if (mode == 'z' || compare(x, below) == 0)
        return false;
    int side = compare(x, (below + above) / 2);
    return mode == 'p' || side > 0 || (side == 0 && (mode == 'a' || below_is_odd));
}

uint64_t round_exact(layout l, exact x, char mode, bool flush)
{
    bool negative = (x.high < 0) != (x.divisor < 0);
    if (x.high < 0)
        x = (exact){-x.high, -x.low, x.divisor, x.is_root};
    x.divisor = x.divisor < 0 ? -x.divisor : x.divisor;
    if (mode == 'm' || mode == 'p')
        mode = (mode == 'm') == negative ? 'p' : 'z';

    uint64_t sign = negative ? sign_bit(l) : 0, below = 0;
    quad least = magnitude_of(l, hd_bit(l.fraction)), last_tiny = least - magnitude_of(l, 1) / 2;
    if (flush && compare(x, least) < 0 &&
        (compare(x, last_tiny) < 0 || !goes_up(x, last_tiny, least, mode, true)))
        return sign;
    for (uint64_t bit = sign_bit(l) / 2; bit; bit /= 2)
        if (below + bit < infinity_in(l) && compare(x, magnitude_of(l, below + bit)) >= 0)
            below += bit;
    return sign | (below +
                   goes_up(x, magnitude_of(l, below), magnitude_of(l, below + 1), mode, below & 1));
}

uint64_t round_double(layout l, double x, char mode, bool flush)
{
    if (isnan(x))
        return sign_bit(l) - 1;
    if (x == 0 || isinf(x))
        return (signbit(x) ? sign_bit(l) : 0) | (x == 0 ? 0 : infinity_in(l));
    return round_exact(l, exact_value(x), mode, flush);
}
