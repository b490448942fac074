/* For matrix.c: how tensor cores add floats of up to 32 bits.
 *
 * The hardware adds C and up to 16 exact products at once. It aligns them to the largest exponent,
 * where a product's is the sum of its factors', and cuts each to 25 fraction bits. The sum is then
 * cut to f32, or rounded to f16. */
#pragma once

#include "isa/instructions/halves.h"

enum { ROWS = 16, COLUMNS = 8, MAX_WORDS = 8, MAX_TERMS = 16 };

/* Unrolled early, a loop over rows would no longer become vector code. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is being declared */
#define EACH_OF(m, rows) _Pragma("GCC unroll 1") for (unsigned m = 0; (m) < (rows); (m)++)
#define EACH_ROW(m) EACH_OF(m, ROWS)
#define EACH_GROUP(g) _Pragma("GCC unroll 1") for (size_t g = 0; (g) < HD_LANES / 4; (g)++)
#define EACH_COLUMN(n) for (unsigned n = 0; (n) < COLUMNS; (n)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Columns are contiguous, so that loops over rows become vector code. */
typedef struct {
    alignas(64) uint32_t a[MAX_WORDS][ROWS], b[2 * MAX_WORDS][ROWS], c[COLUMNS][ROWS];
    uint32_t picked[COLUMNS][MAX_WORDS][ROWS]; /* if A is sparse: what of B meets each word of A */
    unsigned words;
    bool is_sparse;
} matrices;

enum { FRACTION_BITS = 25, EXPONENT_OF_ZERO = -1000 };
typedef enum { F16, BF16, TF32, E4M3, E5M2, F32 } format;

/* Subnormals are not normalised. An infinity or a NaN is its own significand. */
typedef struct {
    alignas(64) float significand[ROWS];
    int32_t exponent[ROWS];
} factors;

HD_INLINE float power_of_two(int32_t exponent)
{
    return hd_float((uint32_t)(exponent + 127) << 23);
}

HD_INLINE float from_e4m3(uint32_t byte)
{
    float x = 256 * hd_from_f16((byte & 0x80) << 8 | (byte & 0x7f) << 7);
    return (byte & 0x7f) == 0x7f ? NAN : x;
}

/* The elements that start at bit `shift` of the words. */
HD_INLINE void widen(float *restrict x, const uint32_t *restrict words, unsigned shift, format f,
                     unsigned rows)
{
    if (f == F16 || f == E5M2)
        EACH_OF(m, rows)
            x[m] = hd_from_f16(f == F16 ? words[m] >> shift : (words[m] >> shift & 0xff) << 8);
    else if (f == E4M3)
        EACH_OF(m, rows)
            x[m] = from_e4m3(words[m] >> shift);
    else
        EACH_OF(m, rows)
            x[m] = f == BF16 ? hd_from_bf16(words[m] >> shift)
                             : hd_float(words[m] & (f == TF32 ? ~0x1fffU : ~0U));
}

HD_INLINE int32_t least_exponent(format f)
{
    return f == BF16 || f == TF32 || f == F32 ? -126 : -14;
}

HD_INLINE void narrow(uint32_t *restrict c, const float *restrict d, format f)
{
    if (f == F16)
        EACH_ROW(m)
            c[m] = hd_to_f16(d[m]);
    else
        EACH_ROW(m)
            c[m] = hd_float_bits(hd_canonical(d[m]));
}

/* ---- Any values ---- */

static void split(factors *restrict to, const uint32_t *restrict words, unsigned shift, format f)
{
    float x[ROWS];
    widen(x, words, shift, f, ROWS);
    const int32_t least = least_exponent(f);
    EACH_ROW(m) {
        uint32_t bits = hd_float_bits(x[m]);
        int32_t exponent = (int32_t)(bits >> 23 & 0xff) - 127;
        float normal = hd_float((bits & ~HD_INFINITY32) | hd_float_bits(1));
        float subnormal = x[m] * power_of_two(-least);
        to->significand[m] = exponent == 128 ? x[m] : exponent < least ? subnormal : normal;
        to->exponent[m] = x[m] == 0 ? EXPONENT_OF_ZERO : exponent < least ? least : exponent;
    }
}

/* In units of the last fraction bit, at `below` binades under the largest term. */
HD_INLINE int32_t aligned(float significand, int32_t below)
{
    float finite = fabsf(significand) < 4 ? significand : 0;
    return (int32_t)(finite * power_of_two(FRACTION_BITS - (below < 64 ? below : 64)));
}

/* Cuts to f32. With `sticky` of 1, the last bit says whether any were lost, for a later rounding.
 */
HD_INLINE float truncated(double x, uint32_t sticky)
{
    float nearest = (float)x;
    uint32_t too_far = (fabs((double)nearest) > fabs(x)) & (fabs(x) < 0x1p128);
    return hd_float((hd_float_bits(nearest) - too_far) | (sticky & ((double)nearest != x)));
}

/* Column n of the product of `count` terms, added to `c`, whose format is F16 or F32. With
 * `by_row`, each row has its own factors in `b`. */
HD_INLINE void add_terms(uint32_t *c, format f, const factors *a, const factors *b, unsigned n,
                         unsigned count, bool by_row)
{
    factors sum;
    int32_t top[ROWS], units[2][ROWS]; /* 17 terms could overflow one word */
    split(&sum, c, 0, f);
    memcpy(top, sum.exponent, sizeof top);
    for (unsigned k = 0; k < count; k++)
        EACH_ROW(m) {
            int32_t exponent = a[k].exponent[m] + b[k].exponent[by_row ? m : n];
            top[m] = exponent > top[m] ? exponent : top[m];
        }
    EACH_ROW(m) {
        units[0][m] = aligned(sum.significand[m], top[m] - sum.exponent[m]);
        units[1][m] = 0;
    }
    for (unsigned k = 0; k < count; k++)
        EACH_ROW(m) {
            float product = a[k].significand[m] * b[k].significand[by_row ? m : n];
            units[k % 2][m] +=
                aligned(product, top[m] - a[k].exponent[m] - b[k].exponent[by_row ? m : n]);
            sum.significand[m] += product; /* only to find infinities and NaNs */
        }
    float d[ROWS];
    EACH_ROW(m) {
        int32_t unit = (top[m] > -300 ? top[m] : -300) - FRACTION_BITS;
        double exact =
            ((double)units[0][m] + units[1][m]) * hd_double((uint64_t)(unit + 1023) << 52);
        float finite = truncated(exact, f == F16);
        d[m] = fabsf(sum.significand[m]) <= FLT_MAX ? finite : sum.significand[m];
    }
    narrow(c, d, f);
}

static void add_any(const matrices *x, uint32_t (*c)[ROWS], format c_format, format a_format,
                    format b_format, unsigned shift, unsigned count)
{
    factors a[MAX_TERMS], b[MAX_TERMS];
    const unsigned bits = a_format >= E4M3 ? 8 : 16;
    const unsigned terms = x->words * count;
    for (unsigned k = 0; k < terms; k++) {
        split(&a[k], x->a[k / count], shift + k % count * bits, a_format);
        if (!x->is_sparse)
            split(&b[k], x->b[k / count], shift + k % count * bits, b_format);
    }
    EACH_COLUMN(n) {
        if (x->is_sparse) {
            for (unsigned k = 0; k < terms; k++)
                split(&b[k], x->picked[n][k / count], shift + k % count * bits, b_format);
            add_terms(c[n], c_format, a, b, n, terms, true);
        } else {
            add_terms(c[n], c_format, a, b, n, terms, false);
        }
    }
}

/* ---- Ordinary values, about twice as fast ----
 * Far from overflow and underflow, an f32 holds each product as it is, and a power of two can stand
 * for an exponent. */

enum { ORDINARY_FACTOR = 40, ORDINARY_SUM = 2 * ORDINARY_FACTOR }; /* the largest exponents */

typedef struct {
    alignas(64) float value[ROWS], power[ROWS]; /* the power of 0 is 0 */
} ordinary;

/* Gives something other than 0 if a value is not ordinary. */
HD_INLINE uint32_t take_ordinary(ordinary *restrict to, const uint32_t *restrict words,
                                 unsigned shift, format f, unsigned rows, int32_t limit)
{
    const uint32_t low = hd_float_bits(power_of_two(-limit)),
                   high = hd_float_bits(power_of_two(limit));
    const uint32_t least = hd_float_bits(power_of_two(least_exponent(f)));
    uint32_t strange = 0;
    widen(to->value, words, shift, f, rows);
    EACH_OF(m, rows) {
        const uint32_t power = hd_float_bits(to->value[m]) & HD_INFINITY32,
                       is_there = -(uint32_t)(to->value[m] != 0);
        to->power[m] = hd_float((power < least ? least : power) & is_there);
        strange |= (power - low >= high - low) & is_there;
    }
    return strange;
}

/* The sum of two numbers of 32 bits, cut to the 24 of an f32. `sticky` is as for truncated(). */
HD_INLINE float truncated_sum(int32_t a, int32_t b, uint32_t sticky)
{
    const uint32_t sign = (uint32_t)(((a >> 1) + (b >> 1) + (a & b & 1)) >> 31);
    const uint32_t size = (((uint32_t)a + (uint32_t)b) ^ sign) - sign;
    uint32_t lost = size >> 24;
    lost |= lost >> 1;
    lost |= lost >> 2;
    lost |= lost >> 4;
    const uint32_t kept = size & ~lost;
    const float exact = (float)(int32_t)(kept >> 8) * 256 + (float)(int32_t)(kept & 255);
    return hd_float(hd_float_bits(exact) | (sign & HD_SIGN32) | (sticky & (kept != size)));
}

HD_INLINE uint32_t greater(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

HD_INLINE void add_ordinary_terms(uint32_t *c, format f, const ordinary *sum, const ordinary *a,
                                  const ordinary *b, unsigned n, unsigned count)
{
    float d[ROWS];
    EACH_ROW(m) {
        /* Positive floats are in the order of their bits. */
        uint32_t top = hd_float_bits(power_of_two(-ORDINARY_SUM));
        top = greater(top, hd_float_bits(sum->power[m]));
#pragma GCC unroll 16
        for (unsigned k = 0; k < count; k++)
            top = greater(top, hd_float_bits(a[k].power[m] * b[k].power[n]));
        const float scale = hd_float(((2U * 127 + FRACTION_BITS) << 23) - top);
        int32_t units[2] = {(int32_t)(sum->value[m] * scale), 0};
#pragma GCC unroll 16
        for (unsigned k = 0; k < count; k++)
            units[k % 2] += (int32_t)(a[k].value[m] * b[k].value[n] * scale);
        d[m] = truncated_sum(units[0], units[1], f == F16) * hd_float(top - (FRACTION_BITS << 23));
    }
    narrow(c, d, f);
}

/* False, with `c` as it was, if a value is not ordinary. */
static bool add_ordinary(const matrices *x, uint32_t (*c)[ROWS], format c_format, format a_format,
                         format b_format, unsigned shift, unsigned count)
{
    ordinary a[MAX_TERMS], b[MAX_TERMS], sums[COLUMNS];
    const unsigned bits = a_format >= E4M3 ? 8 : 16;
    unsigned terms = 0;
    uint32_t strange = 0;
    for (unsigned w = 0; w < x->words; w++)
        for (unsigned at = shift; at < shift + count * bits; at += bits, terms++)
            strange |= take_ordinary(&a[terms], x->a[w], at, a_format, ROWS, ORDINARY_FACTOR) |
                       take_ordinary(&b[terms], x->b[w], at, b_format, COLUMNS, ORDINARY_FACTOR);
    EACH_COLUMN(n)
        strange |= take_ordinary(&sums[n], c[n], 0, c_format, ROWS, ORDINARY_SUM);
    if (strange)
        return false;
    EACH_COLUMN(n) {
        if (terms == MAX_TERMS)
            add_ordinary_terms(c[n], c_format, &sums[n], a, b, n, MAX_TERMS);
        else
            add_ordinary_terms(c[n], c_format, &sums[n], a, b, n, MAX_TERMS / 2);
    }
    return true;
}

/* Adds to `c` the products of `count` elements of each word, from bit `shift` on. */
static void add_floats(const matrices *x, uint32_t (*c)[ROWS], format c_format, format a_format,
                       format b_format, unsigned shift, unsigned count)
{
    if (x->is_sparse || x->words * count < MAX_TERMS / 2 ||
        !add_ordinary(x, c, c_format, a_format, b_format, shift, count))
        add_any(x, c, c_format, a_format, b_format, shift, count);
}
