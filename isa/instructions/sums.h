/* For matrix.c: how tensor cores add floats of up to 32 bits.
 *
 * The hardware adds C and up to 16 exact products at once. It aligns them to the largest exponent,
 * where a product's is the sum of its factors', and cuts each to 25 fraction bits. The sum is then
 * cut to f32, or rounded to f16. */
#pragma once

#include "isa/instructions/halves.h"
#include "isa/instructions/lanewise.h"

enum { ROWS = 16, COLUMNS = 8, CHUNK_WORDS = 4, MAX_WORDS = 8, MAX_VALUES = ROWS * MAX_WORDS };

/* Unrolled early, a loop over columns would no longer become vector code. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is being declared */
#define EACH_OF(i, count) _Pragma("GCC unroll 1") for (size_t i = 0; (i) < (count); (i)++)
#define EACH_COLUMN(n) EACH_OF(n, COLUMNS)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Rows are contiguous, so that loops over columns become vector code. */
typedef struct {
    alignas(64) uint32_t a[MAX_VALUES]; /* as its registers have it: see place_in_a */
    uint32_t b[2 * MAX_WORDS * COLUMNS], c[ROWS * COLUMNS];
    uint32_t picked[ROWS][MAX_WORDS * COLUMNS]; /* if A is sparse: the B that each row meets */
    size_t rows, words;
    bool is_sparse;
} matrices;

HD_INLINE size_t place_in_a(size_t row, size_t word)
{
    return (word / CHUNK_WORDS * ROWS + row) * CHUNK_WORDS + word % CHUNK_WORDS;
}

enum { FRACTION_BITS = 25, EXPONENT_OF_ZERO = -1000 };
typedef enum { F16, BF16, TF32, E4M3, E5M2, F32 } format;

/* Of each word of A and B, `elements` are multiplied, 1 or 2, from bit `shift` on. */
typedef struct {
    format a, b, c;
    unsigned shift, elements;
} product;

HD_INLINE unsigned shift_of(const product *p, size_t element)
{
    return p->shift + (unsigned)element * (p->a >= E4M3 ? 8 : 16);
}

HD_INLINE float power_of_two(int32_t exponent)
{
    return hd_float((uint32_t)(exponent + 127) << 23);
}

/* The elements that start at bit `shift` of the words. */
HD_INLINE void widen(float *restrict x, const uint32_t *restrict words, size_t count,
                     unsigned shift, format f)
{
    if (f == F16 || f == E5M2)
        EACH_OF(i, count)
            x[i] = hd_from_f16(words[i] >> shift << (f == E5M2 ? 8 : 0));
    else if (f == E4M3)
        EACH_OF(i, count)
            x[i] = hd_from_e4m3(words[i] >> shift);
    else
        EACH_OF(i, count)
            x[i] =
                hd_float(words[i] >> shift << (f == BF16 ? 16 : 0) & (f == TF32 ? ~0x1fffU : ~0U));
}

HD_INLINE int32_t least_exponent(format f)
{
    return f == BF16 || f == TF32 || f == F32 ? -126 : -14;
}

static void narrow(uint32_t *restrict c, const float *restrict d, format f)
{
    if (f == F16)
        EACH_OF(i, (size_t)ROWS * COLUMNS)
            c[i] = hd_to_f16(d[i]);
    else
        EACH_OF(i, (size_t)ROWS * COLUMNS)
            c[i] = hd_float_bits(hd_canonical(d[i]));
}

/* ---- Any values ---- */

/* Subnormals are not normalised. An infinity or a NaN is its own significand. */
typedef struct {
    alignas(64) float significand[MAX_VALUES];
    int32_t exponent[MAX_VALUES];
} factors;

static void split(factors *restrict to, const uint32_t *restrict words, size_t lines,
                  unsigned shift, format f)
{
    float x[MAX_VALUES];
    widen(x, words, lines * COLUMNS, shift, f);
    const int32_t least = least_exponent(f);
    EACH_OF(i, lines * COLUMNS) {
        uint32_t bits = hd_float_bits(x[i]);
        int32_t exponent = (int32_t)(bits >> 23 & 0xff) - 127;
        float normal = hd_float((bits & ~HD_INFINITY32) | hd_float_bits(1));
        float subnormal = x[i] * power_of_two(-least);
        to->significand[i] = exponent == 128 ? x[i] : exponent < least ? subnormal : normal;
        to->exponent[i] = x[i] == 0 ? EXPONENT_OF_ZERO : exponent < least ? least : exponent;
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

/* Row m of the result. `a` and `b` hold factors for each element of a word. */
HD_INLINE void add_terms(float *restrict d, const product *p, const factors *a, const factors *b,
                         const factors *c, size_t m, size_t words)
{
    int32_t top[COLUMNS], units[2][COLUMNS]; /* 17 terms could overflow one word */
    float special[COLUMNS];                  /* a sum only to find infinities and NaNs */
    const int32_t *c_exponent = &c->exponent[m * COLUMNS];
    memcpy(top, c_exponent, sizeof top);
    memcpy(special, &c->significand[m * COLUMNS], sizeof special);
    for (size_t w = 0; w < words; w++)
        for (size_t j = 0; j < p->elements; j++)
            EACH_COLUMN(n) {
                int32_t exponent = a[j].exponent[place_in_a(m, w)] + b[j].exponent[w * COLUMNS + n];
                top[n] = exponent > top[n] ? exponent : top[n];
            }
    EACH_COLUMN(n) {
        units[0][n] = aligned(special[n], top[n] - c_exponent[n]);
        units[1][n] = 0;
    }
    for (size_t w = 0; w < words; w++)
        for (size_t j = 0; j < p->elements; j++)
            EACH_COLUMN(n) {
                const size_t in_a = place_in_a(m, w), in_b = w * COLUMNS + n;
                const float term = a[j].significand[in_a] * b[j].significand[in_b];
                units[w % 2][n] +=
                    aligned(term, top[n] - a[j].exponent[in_a] - b[j].exponent[in_b]);
                special[n] += term;
            }
    EACH_COLUMN(n) {
        int32_t unit = (top[n] > -300 ? top[n] : -300) - FRACTION_BITS;
        double exact =
            ((double)units[0][n] + units[1][n]) * hd_double((uint64_t)(unit + 1023) << 52);
        float finite = truncated(exact, p->c == F16);
        d[n] = fabsf(special[n]) <= FLT_MAX ? finite : special[n];
    }
}

static void add_any(float *d, const product *p, const matrices *x, const uint32_t *c_words)
{
    factors a[2], b[2], c;
    split(&c, c_words, ROWS, 0, p->c);
    for (size_t j = 0; j < p->elements; j++)
        split(&a[j], x->a, x->words * ROWS / COLUMNS, shift_of(p, j), p->a);
    for (size_t m = 0; m < ROWS; m++) {
        for (size_t j = 0; j < p->elements && (x->is_sparse || !m); j++)
            split(&b[j], x->is_sparse ? x->picked[m] : x->b, x->words, shift_of(p, j), p->b);
        add_terms(d + m * COLUMNS, p, a, b, &c, m, x->words);
    }
}

/* ---- Ordinary values, about twice as fast ----
 * Far from overflow and underflow, an f32 holds each product as it is, and a power of two can stand
 * for an exponent. */

enum { ORDINARY_FACTOR = 40, ORDINARY_SUM = 2 * ORDINARY_FACTOR }; /* the largest exponents */

typedef struct {
    alignas(64) float value[MAX_VALUES], power[MAX_VALUES]; /* the power of 0 is 0 */
} ordinary;

/* False if a value is not ordinary. */
static bool take_ordinary(ordinary *restrict to, const uint32_t *restrict words, size_t lines,
                          unsigned shift, format f, int32_t limit)
{
    const uint32_t low = hd_float_bits(power_of_two(-limit)),
                   high = hd_float_bits(power_of_two(limit));
    const uint32_t least = hd_float_bits(power_of_two(least_exponent(f)));
    uint32_t farthest = 0;
    widen(to->value, words, lines * COLUMNS, shift, f);
    EACH_OF(i, lines * COLUMNS) {
        const uint32_t power = hd_float_bits(to->value[i]) & HD_INFINITY32,
                       is_there = -(uint32_t)(to->value[i] != 0);
        to->power[i] = hd_float(HD_GREATER(power, least) & is_there);
        farthest = HD_GREATER(farthest, (power - low) & is_there);
    }
    return farthest < high - low;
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

/* In three passes, since the host overlaps the turns of a loop only if they are short. */
HD_INLINE void add_ordinary_terms(float *restrict d, uint32_t sticky, const ordinary *a,
                                  const ordinary *b, const ordinary *c, size_t words,
                                  size_t elements)
{
    alignas(64) uint32_t tops[ROWS * COLUMNS]; /* positive floats are in the order of their bits */
    alignas(64) int32_t units[2][ROWS * COLUMNS];
    EACH_OF(m, ROWS)
        EACH_COLUMN(n) {
            uint32_t top = hd_float_bits(power_of_two(-ORDINARY_SUM));
            top = HD_GREATER(top, hd_float_bits(c->power[m * COLUMNS + n]));
#pragma GCC unroll 16
            for (size_t k = 0; k < words * elements; k++) {
                const uint32_t power = hd_float_bits(a[k / words].power[place_in_a(m, k % words)] *
                                                     b[k / words].power[k % words * COLUMNS + n]);
                top = HD_GREATER(top, power);
            }
            tops[m * COLUMNS + n] = top;
        }
    EACH_OF(m, ROWS)
        EACH_COLUMN(n) {
            const size_t i = m * COLUMNS + n;
            const float scale = hd_float(((2U * 127 + FRACTION_BITS) << 23) - tops[i]);
            int32_t sums[2] = {(int32_t)(c->value[i] * scale), 0};
#pragma GCC unroll 16
            for (size_t k = 0; k < words * elements; k++)
                sums[k % 2] += (int32_t)(a[k / words].value[place_in_a(m, k % words)] *
                                         b[k / words].value[k % words * COLUMNS + n] * scale);
            units[0][i] = sums[0];
            units[1][i] = sums[1];
        }
    EACH_OF(i, HD_COUNT(tops))
        d[i] = truncated_sum(units[0][i], units[1][i], sticky) *
               hd_float(tops[i] - (FRACTION_BITS << 23));
}

/* False if a value is not ordinary, or the shape is rare. */
static bool add_ordinary(float *d, const product *p, const matrices *x, const uint32_t *c_words)
{
    ordinary a[2], b[2], c;
    if (x->is_sparse || x->words * p->elements < MAX_WORDS ||
        !take_ordinary(&c, c_words, ROWS, 0, p->c, ORDINARY_SUM))
        return false;
    for (size_t j = 0; j < p->elements; j++)
        if (!take_ordinary(&a[j], x->a, x->words * ROWS / COLUMNS, shift_of(p, j), p->a,
                           ORDINARY_FACTOR) ||
            !take_ordinary(&b[j], x->b, x->words, shift_of(p, j), p->b, ORDINARY_FACTOR))
            return false;
    if (p->elements == 1)
        add_ordinary_terms(d, p->c == F16, a, b, &c, MAX_WORDS, 1);
    else if (x->words == MAX_WORDS)
        add_ordinary_terms(d, p->c == F16, a, b, &c, MAX_WORDS, 2);
    else
        add_ordinary_terms(d, p->c == F16, a, b, &c, CHUNK_WORDS, 2);
    return true;
}

/* Adds the product to `c`, whose format is F16 or F32. */
static void add_floats(const product *p, const matrices *x, uint32_t *c)
{
    alignas(64) float d[ROWS * COLUMNS];
    if (!add_ordinary(d, p, x, c))
        add_any(d, p, x, c);
    narrow(c, d, p->c);
}
