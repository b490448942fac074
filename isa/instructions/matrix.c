/* mma: the tensor cores' dense matrix products, D = A * B + C, with operands spread over a warp.
 * Results are an H200's bits. Not implemented: sparse and block-scaled products, and f64 roundings
 * other than .rn.
 *
 * All shapes but m8n8k4 of f16 share one layout. Cut A's rows and B's columns into words, the size
 * of a register. Lane 4g + q then holds word 4c + q of B's column g in register c; the same word of
 * A's row g + 8h in register c * halves + h; and elements 2q and 2q + 1 of that row of C and D. */
#include "isa/instructions/aligned.h"
#include "isa/instructions/halves.h"

enum { ROWS = 16, COLUMNS = 8, MAX_WORDS = 8, MAX_TERMS = 16 };

/* The pattern's choices, and two that refine adds. */
enum { A_LAYOUT, B_LAYOUT, A_TYPE, B_TYPE, MODIFIER, HALVES, CHUNKS };
enum { BIT_OPERATION = A_TYPE, C_TYPE = A_TYPE }; /* in the rows that have no types to choose */
enum { ROW_MAJOR, COLUMN_MAJOR };

/* Unrolled early, a loop over rows would no longer become vector code. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is being declared */
#define EACH_ROW(m) _Pragma("GCC unroll 1") for (unsigned m = 0; (m) < ROWS; (m)++)
#define EACH_COLUMN(n) for (unsigned n = 0; (n) < COLUMNS; (n)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Columns are contiguous, so that loops over rows become vector code. */
typedef struct {
    alignas(64) uint32_t a[MAX_WORDS][ROWS], b[MAX_WORDS][ROWS], c[COLUMNS][ROWS];
    unsigned words;
} matrices;

/* ---- Between registers and matrices ---- */

static unsigned accumulator_registers(const hd_instruction *op)
{
    return op->choice[HALVES] * (op->types[0] == HD_F16 ? 1U : 2U);
}

static void read_matrices(const hd_warp_state *warp, const hd_instruction *op, matrices *x)
{
    const unsigned halves = op->choice[HALVES], chunks = op->choice[CHUNKS];
    unsigned operand = accumulator_registers(op);
    *x = (matrices){.words = 4 * chunks};
    for (unsigned r = 0; r < halves * chunks; r++) {
        const hd_row32 *a = hd_read32(warp, op, operand++);
        HD_EACH_LANE(i)
            x->a[r / halves * 4 + i % 4][r % halves * 8 + i / 4] = a->u[i];
    }
    for (unsigned r = 0; r < chunks; r++) {
        const hd_row32 *b = hd_read32(warp, op, operand++);
        HD_EACH_LANE(i)
            x->b[r * 4 + i % 4][i / 4] = b->u[i];
    }
    const bool packed = op->types[0] == HD_F16;
    for (unsigned j = 0; j < 2 * halves; j++) {
        const hd_row32 *c = hd_read32(warp, op, operand + (j >> packed));
        HD_EACH_LANE(i)
            x->c[i % 4 * 2 + j % 2][j / 2 * 8 + i / 4] = c->u[i] >> (16 * (j & packed));
    }
}

static void write_result(hd_warp_state *warp, const hd_instruction *op, const matrices *x)
{
    for (unsigned r = 0; r < accumulator_registers(op); r++) {
        hd_row32 *d = hd_result(warp, op, r);
        if (op->types[0] == HD_F16)
            HD_EACH_LANE(i)
                d->u[i] = x->c[i % 4 * 2][r * 8 + i / 4] | x->c[i % 4 * 2 + 1][r * 8 + i / 4] << 16;
        else
            HD_EACH_LANE(i)
                d->u[i] = x->c[i % 4 * 2 + r % 2][r / 2 * 8 + i / 4];
    }
}

/* ---- Floats of up to 32 bits ----
 * The hardware adds C and up to 16 exact products at once. It aligns them to the largest exponent,
 * where a product's is the sum of its factors', and cuts each to 25 fraction bits. The sum is then
 * cut to f32, or rounded to f16. */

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

/* Takes apart the elements that start at bit `shift` of the words. */
static void split(factors *restrict to, const uint32_t *restrict words, unsigned shift, format f)
{
    float x[ROWS];
    if (f == F16 || f == E5M2)
        EACH_ROW(m)
            x[m] = hd_from_f16(f == F16 ? words[m] >> shift : (words[m] >> shift & 0xff) << 8);
    else if (f == E4M3)
        EACH_ROW(m)
            x[m] = from_e4m3(words[m] >> shift);
    else
        EACH_ROW(m)
            x[m] = f == BF16 ? hd_from_bf16(words[m] >> shift)
                             : hd_float(words[m] & (f == TF32 ? ~0x1fffU : ~0U));
    const int32_t least = f == BF16 || f == TF32 || f == F32 ? -126 : -14;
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

/* Column n of the product of `count` terms, added to `c`, whose format is F16 or F32. */
static void add_terms(uint32_t *c, format f, const factors *a, const factors *b, unsigned n,
                      unsigned count)
{
    factors sum;
    int32_t top[ROWS], units[2][ROWS]; /* 17 terms could overflow one word */
    split(&sum, c, 0, f);
    memcpy(top, sum.exponent, sizeof top);
    for (unsigned k = 0; k < count; k++)
        EACH_ROW(m) {
            int32_t exponent = a[k].exponent[m] + b[k].exponent[n];
            top[m] = exponent > top[m] ? exponent : top[m];
        }
    EACH_ROW(m) {
        units[0][m] = aligned(sum.significand[m], top[m] - sum.exponent[m]);
        units[1][m] = 0;
    }
    for (unsigned k = 0; k < count; k++)
        EACH_ROW(m) {
            float product = a[k].significand[m] * b[k].significand[n];
            units[k % 2][m] += aligned(product, top[m] - a[k].exponent[m] - b[k].exponent[n]);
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
    if (f == F16)
        EACH_ROW(m)
            c[m] = hd_to_f16(d[m]);
    else
        EACH_ROW(m)
            c[m] = hd_float_bits(hd_canonical(d[m]));
}

/* Adds to `c` the products of `count` elements of each word, from bit `shift` on. */
static void add_floats(const matrices *x, uint32_t (*c)[ROWS], format c_format, format a_format,
                       format b_format, unsigned shift, unsigned count)
{
    factors a[MAX_TERMS], b[MAX_TERMS];
    const unsigned bits = a_format >= E4M3 ? 8 : 16;
    for (unsigned k = 0; k < x->words * count; k++) {
        split(&a[k], x->a[k / count], shift + k % count * bits, a_format);
        split(&b[k], x->b[k / count], shift + k % count * bits, b_format);
    }
    EACH_COLUMN(n)
        add_terms(c[n], c_format, a, b, n, x->words * count);
}

static void multiply_floats(const hd_instruction *op, matrices *x)
{
    format f = op->types[1] == HD_F16 ? F16 : op->types[1] == HD_BF16 ? BF16 : TF32;
    add_floats(x, x->c, op->types[0] == HD_F16 ? F16 : F32, f, f, 0, f == TF32 ? 1 : 2);
}

/* An H200 widens the elements to f16, takes the low and the high pair of each word in turn, and
 * adds C last. */
static void multiply_bytes(const hd_instruction *op, matrices *x)
{
    uint32_t sums[COLUMNS][ROWS] = {0};
    for (unsigned shift = 0; shift < 32; shift += 16)
        add_floats(x, sums, F32, (format)(E4M3 + op->choice[A_TYPE]),
                   (format)(E4M3 + op->choice[B_TYPE]), shift, 2);
    EACH_COLUMN(n)
        EACH_ROW(m)
            x->c[n][m] = hd_float_bits(hd_canonical(hd_float(sums[n][m]) + hd_float(x->c[n][m])));
}

/* ---- Integers and bits ---- */

HD_INLINE int32_t field(uint32_t word, unsigned shift, unsigned bits, uint32_t is_signed)
{
    uint32_t sign = is_signed << (bits - 1);
    return (int32_t)(((word >> shift & ((1U << bits) - 1)) ^ sign) - sign);
}

HD_INLINE void multiply_integers(const hd_instruction *op, matrices *x, unsigned bits)
{
    int32_t sums[COLUMNS][ROWS] = {0};
    for (unsigned w = 0; w < x->words; w++)
        for (unsigned shift = 0; shift < 32; shift += bits)
            EACH_COLUMN(n) {
                int32_t b = field(x->b[w][n], shift, bits, op->choice[B_TYPE]);
                EACH_ROW(m)
                    sums[n][m] += field(x->a[w][m], shift, bits, op->choice[A_TYPE]) * b;
            }
    EACH_COLUMN(n)
        EACH_ROW(m) {
            uint32_t c = x->c[n][m], sum = (uint32_t)sums[n][m], d = c + sum;
            uint32_t saturates = ((c ^ d) & (sum ^ d)) >> 31 & op->choice[MODIFIER];
            x->c[n][m] = saturates ? INT32_MAX + (c >> 31) : d;
        }
}

static void multiply_8(const hd_instruction *op, matrices *x)
{
    multiply_integers(op, x, 8);
}

static void multiply_4(const hd_instruction *op, matrices *x)
{
    multiply_integers(op, x, 4);
}

static void multiply_1(const hd_instruction *op, matrices *x)
{
    const bool is_xor = op->choice[BIT_OPERATION];
    for (unsigned w = 0; w < x->words; w++)
        EACH_COLUMN(n)
            EACH_ROW(m)
                x->c[n][m] +=
                    hd_count_bits(is_xor ? x->a[w][m] ^ x->b[w][n] : x->a[w][m] & x->b[w][n]);
}

/* ---- f64: a chain of fused multiply-adds ---- */

static void multiply_doubles(hd_warp_state *warp, const hd_instruction *op)
{
    const unsigned halves = op->choice[HALVES], chunks = op->choice[CHUNKS];
    const unsigned first_a = 2 * halves, first_b = first_a + halves * chunks;
    hd_row64 d[4];
    for (unsigned j = 0; j < 2 * halves; j++) {
        d[j] = *hd_read64(warp, op, first_b + chunks + j);
        for (unsigned k = 0; k < 4 * chunks; k++) {
            const hd_row64 *a = hd_read64(warp, op, first_a + k / 4 * halves + j / 2);
            const hd_row64 *b = hd_read64(warp, op, first_b + k / 4);
            HD_EACH_LANE(i) {
                double x = a->f[i / 4 * 4 + k % 4], y = b->f[(i % 4 * 2 + j % 2) * 4 + k % 4];
                d[j].f[i] = hd_propagate(fma(x, y, d[j].f[i]), y, d[j].f[i], x);
            }
        }
    }
    for (unsigned j = 0; j < 2 * halves; j++)
        hd_write64(warp, op, j, HD_ALL_LANES, &d[j]);
}

/* ---- m8n8k4 of f16: Volta's four products, each among lanes 4p to 4p + 3 and those 16 above ----
 */

static float half_at(const hd_warp_state *warp, const hd_instruction *op, unsigned first,
                     unsigned lane, unsigned index)
{
    return hd_from_f16(hd_read32(warp, op, first + index / 2)->u[lane] >> (index % 2 * 16));
}

/* Element k of line `line`, a row of A or a column of B, in the product that `lane` is part of. */
static float factor_at(const hd_warp_state *warp, const hd_instruction *op, unsigned first,
                       bool holds_lines, unsigned lane, unsigned line, unsigned k)
{
    unsigned group = (lane & 12) + line / 4 * 16;
    return holds_lines ? half_at(warp, op, first, group + line % 4, k)
                       : half_at(warp, op, first, group + k, line % 4);
}

static float quad_element(const hd_warp_state *warp, const hd_instruction *op, unsigned lane,
                          unsigned j)
{
    const bool is_wide = op->types[0] == HD_F32;
    const unsigned a = is_wide ? 8 : 4, b = a + 2, c = b + 2;
    unsigned row = lane / 16 * 4 + (is_wide ? (lane & 1) + (j & 2) : lane % 4);
    unsigned column = is_wide ? (j & 5) + (lane & 2) : j;
    float sum = 0;
    for (unsigned k = 0; k < 4; k++)
        sum += factor_at(warp, op, a, op->choice[A_LAYOUT] == ROW_MAJOR, lane, row, k) *
               factor_at(warp, op, b, op->choice[B_LAYOUT] == COLUMN_MAJOR, lane, column, k);
    if (is_wide && !op->choice[C_TYPE])
        return sum + hd_read32(warp, op, c + j)->f[lane];
    return sum + half_at(warp, op, c, (lane & 28) + row % 4, column);
}

static void multiply_in_quads(hd_warp_state *warp, const hd_instruction *op)
{
    hd_row32 d[8] = {0};
    const bool is_wide = op->types[0] == HD_F32;
    for (unsigned j = 0; j < 8; j++)
        HD_EACH_LANE(i) {
            float x = quad_element(warp, op, i, j);
            if (is_wide)
                d[j].f[i] = hd_canonical(x);
            else
                d[j / 2].u[i] |= hd_to_f16(x) << (j % 2 * 16);
        }
    for (unsigned r = 0; r < (is_wide ? 8U : 4U); r++)
        hd_write32(warp, op, r, HD_ALL_LANES, &d[r]);
}

/* ---- Steps ---- */

static void multiply_words(hd_warp_state *warp, const hd_instruction *op,
                           void (*multiply)(const hd_instruction *op, matrices *x))
{
    matrices x;
    read_matrices(warp, op, &x);
    multiply(op, &x);
    write_result(warp, op, &x);
}

/* A step of the tensor unit is 256 multiply-adds of f16, which use up half a register of A. Other
 * types take as long for as many bits, but f64 takes a step for every 16 multiply-adds. */
enum { STEPS_b32 = 2, STEPS_f64 = 16 }; /* for each register of A */

static bool find_shape(hd_instruction *op)
{
    int registers = op->base.count / (op->types[0] == HD_F64 ? STEPS_f64 : STEPS_b32);
    op->choice[HALVES] = registers > 1 ? 2 : 1;
    op->choice[CHUNKS] = (uint8_t)(registers / op->choice[HALVES]);
    return op->choice[A_LAYOUT] == ROW_MAJOR && op->choice[B_LAYOUT] == COLUMN_MAJOR;
}

#define PRODUCT(name, work)                                         \
    HD_ALIGNED_HANDLER(name, "mma")                                 \
    {                                                               \
        work;                                                       \
        return 0;                                                   \
    }                                                               \
    static bool name##_shape(hd_decoding *decoding)                 \
    {                                                               \
        return name##_refine(decoding) && find_shape(decoding->op); \
    }

PRODUCT(floats, multiply_words(warp, op, multiply_floats))
PRODUCT(bytes, multiply_words(warp, op, multiply_bytes))
PRODUCT(integers_8, multiply_words(warp, op, multiply_8))
PRODUCT(integers_4, multiply_words(warp, op, multiply_4))
PRODUCT(single_bits, multiply_words(warp, op, multiply_1))
PRODUCT(doubles, multiply_doubles(warp, op))

HD_ALIGNED_HANDLER(quads, "mma")
{
    multiply_in_quads(warp, op);
    return 0;
}

#define V1(type) "{" type "} "
#define V2(type) "{" type " " type "} "
#define V4(type) "{" type " " type " " type " " type "} "
#define V8(type) "{" type " " type " " type " " type " " type " " type " " type " " type "} "
#define MMA "mma.sync.aligned.row|col.row|col."

/* `a`, `b` and `c` count registers, and those of A and B are of the type `word`. */
#define FORM(rest, handler, word, a, b, type, c)                                            \
    HD_FORM(MMA rest, V##c("=" #type) V##a(#word) V##b(#word) V##c(#type), handler, TENSOR, \
            (a)*STEPS_##word, 1, .refine = handler##_shape)
#define F32_FORM(rest, handler, a, b) FORM(rest, handler, b32, a, b, f32, 4)
#define F64_FORM(shape, a, b, c) FORM(shape ".f64.f64.f64.f64.rn?", doubles, f64, a, b, f64, c)
#define INTEGER_FORMS(types, handler, small, medium, large)         \
    FORM(small ".s32.s32." types, handler, b32, 1, 1, s32, 2),      \
        FORM(medium ".s32.s32." types, handler, b32, 2, 1, s32, 4), \
        FORM(large ".s32.s32." types, handler, b32, 4, 2, s32, 4)
#define QUAD_FORM(types, d_type, d, c_type, c)                                               \
    HD_FORM(MMA "m8n8k4." types, V##d("=" #d_type) V2("b32") V2("b32") V##c(#c_type), quads, \
            TENSOR, 4, 1, .refine = quads_refine)

HD_FAMILY(matrix, F32_FORM("m16n8k8.f32.f16.f16.f32", floats, 2, 1),
          F32_FORM("m16n8k16.f32.f16.f16.f32", floats, 4, 2),
          FORM("m16n8k8.f16.f16.f16.f16", floats, b32, 2, 1, b32, 2),
          FORM("m16n8k16.f16.f16.f16.f16", floats, b32, 4, 2, b32, 2),
          F32_FORM("m16n8k8.f32.bf16.bf16.f32", floats, 2, 1),
          F32_FORM("m16n8k16.f32.bf16.bf16.f32", floats, 4, 2),
          F32_FORM("m16n8k4.f32.tf32.tf32.f32", floats, 2, 1),
          F32_FORM("m16n8k8.f32.tf32.tf32.f32", floats, 4, 2),
          F32_FORM("m16n8k32.f32.e4m3|e5m2.e4m3|e5m2.f32", bytes, 4, 2),
          F64_FORM("m8n8k4", 1, 1, 2), F64_FORM("m16n8k4", 2, 1, 4), F64_FORM("m16n8k8", 4, 2, 4),
          F64_FORM("m16n8k16", 8, 4, 4),
          INTEGER_FORMS("u8|s8.u8|s8.satfinite?", integers_8, "m8n8k16", "m16n8k16", "m16n8k32"),
          INTEGER_FORMS("u4|s4.u4|s4.satfinite?", integers_4, "m8n8k32", "m16n8k32", "m16n8k64"),
          INTEGER_FORMS("b1.b1.and|xor.popc", single_bits, "m8n8k128", "m16n8k128", "m16n8k256"),
          QUAD_FORM("f32.f16.f16.f32", f32, 8, f32, 8),
          QUAD_FORM("f16.f16.f16.f16", b32, 4, b32, 4),
          QUAD_FORM("f32.f16.f16.f32|f16", f32, 8, b32, 4));
