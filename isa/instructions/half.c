/* Arithmetic on f16 and bf16, single or in pairs (PTX ISA 9.7.4).
 *
 * It is done in f32, which has over twice their precision: rounding a sum or a product first to
 * f32 and then to 16 bits is the same as rounding it once. Not implemented: fma.oob. */
#include "isa/instructions/elementary.h"
#include "isa/instructions/halves.h"
#include "isa/instructions/lanewise.h"

/* The choices. Those of min and max also start with .ftz. */
enum { FTZ, CLAMP };
enum { UNCLAMPED, SAT, RELU };

/* ---- Fused multiply-add. Its result is "rounded to odd": an inexact value gets its last bit set,
 * so that a second rounding cannot mistake it for a tie. ---- */

#define SUM_TO_ODD(name, type, U)                                                \
    HD_INLINE type name(type a, type b)                                          \
    {                                                                            \
        type sum = a + b, b_part = sum - a;                                      \
        type error = (a - (sum - b_part)) + (b - b_part); /* Knuth's TwoSum */   \
        U bits = hd_##type##_bits(sum);                                          \
        U overshot = (bits ^ hd_##type##_bits(error)) >> (8 * sizeof(U) - 1);    \
        return islessgreater(error, 0) ? hd_##type((bits - overshot) | 1) : sum; \
    }

SUM_TO_ODD(sum_to_odd32, float, u32)
SUM_TO_ODD(sum_to_odd64, double, u64)

HD_INLINE f32 fused_f16(f32 a, f32 b, f32 c)
{
    return sum_to_odd32(a * b, c);
}

/* A product of bf16s needs the range of a double. */
HD_INLINE f32 fused_bf16(f32 a, f32 b, f32 c)
{
    f64 sum = sum_to_odd64((f64)a * b, c);
    f32 nearest = (f32)sum, excess = (f32)((fabs((f64)nearest) - fabs(sum)) * 0x1p200);
    u32 bits = hd_float_bits(nearest);
    return islessgreater(excess, 0) ? hd_float((bits - (excess > 0)) | 1) : nearest;
}

/* ---- Modifiers ---- */

HD_INLINE f32 flushed_f16(const hd_instruction *op, f32 x)
{
    return hd_zero_below(x, hd_float(op->choice[FTZ] * hd_float_bits(HD_MIN_F16)));
}

HD_INLINE f32 source_f16(const hd_instruction *op, u32 half)
{
    return flushed_f16(op, hd_from_f16(half));
}

HD_INLINE f32 source_bf16(const hd_instruction *op, u32 half)
{
    return hd_flush(hd_from_bf16(half), op->choice[FTZ]);
}

/* What rounds to a subnormal even with all 11 bits of precision is flushed. */
HD_INLINE u32 result_f16(const hd_instruction *op, f32 x)
{
    u32 limit = op->choice[FTZ] * hd_float_bits(HD_MIN_F16 * (1 - 0x1p-12F));
    return hd_to_f16(hd_zero_below(x, hd_float(limit)));
}

HD_INLINE u32 result_bf16(const hd_instruction *op, f32 x)
{
    return hd_to_bf16(hd_flush(x, op->choice[FTZ]));
}

HD_INLINE f32 clamped(const hd_instruction *op, f32 x)
{
    u32 sat = -(u32)(op->choice[CLAMP] & SAT), relu = -(u32)(op->choice[CLAMP] / RELU);
    u32 saturated = hd_float_bits(HD_SATURATE(x)), rectified = hd_float_bits(x <= 0 ? 0 : x);
    return hd_float((saturated & sat) | (rectified & relu) | (hd_float_bits(x) & ~(sat | relu)));
}

/* ---- Handlers ---- */

#define HALF_OF(F, index) source_##F(op, HD_SOURCE(u32, index) >> shift)
#define SOURCES_1(F) f32 a = HALF_OF(F, 1)
#define SOURCES_2(F) SOURCES_1(F), b = HALF_OF(F, 2)
#define SOURCES_3(F) SOURCES_2(F), c = HALF_OF(F, 3)

/* NAME_F, for format F and n sources. */
#define PAIRWISE(name, F, n, expression)                               \
    HD_HANDLER(name##_##F)                                             \
    {                                                                  \
        hd_row32 result = {{0}};                                       \
        unsigned width = hd_types[op->types[0]].bits;                  \
        for (unsigned shift = 0; shift < width; shift += 16)           \
            HD_EACH_LANE(lane) {                                       \
                SOURCES_##n(F);                                        \
                result.u[lane] |= result_##F(op, expression) << shift; \
            }                                                          \
        hd_write32(warp, op, 0, lanes, &result);                       \
    }

#define HANDLERS(F)                                                                     \
    PAIRWISE(add, F, 2, clamped(op, a + b))                                             \
    PAIRWISE(sub, F, 2, clamped(op, a - b))                                             \
    PAIRWISE(mul, F, 2, clamped(op, (a * b)))                                           \
    PAIRWISE(fma, F, 3, clamped(op, fused_##F(a, b, c)))                                \
    PAIRWISE(neg, F, 1, -a)                                                             \
    PAIRWISE(abs, F, 1, fabsf(a))                                                       \
    PAIRWISE(min, F, 2, hd_modified_extreme(a, b, false, op->choice[1], op->choice[2])) \
    PAIRWISE(max, F, 2, hd_modified_extreme(a, b, true, op->choice[1], op->choice[2]))  \
    PAIRWISE(ex2, F, 1, (f32)hd_exp2(a))                                                \
    PAIRWISE(tanh, F, 1, (f32)hd_tanh(a))

HANDLERS(f16)
HANDLERS(bf16)

/* Every row has the same first choices, and the refine says which values the form allows. */
static bool allow(hd_decoding *decoding, bool ftz, unsigned clamps)
{
    const uint8_t *choice = decoding->op->choice;
    return (ftz || !choice[FTZ]) && (1U << choice[CLAMP] & (clamps | 1U << UNCLAMPED));
}

static bool is_f16(const hd_decoding *decoding)
{
    return decoding->op->types[0] == HD_F16 || decoding->op->types[0] == HD_F16X2;
}

static bool refine_plain(hd_decoding *decoding)
{
    return allow(decoding, is_f16(decoding), is_f16(decoding) << SAT);
}

static bool refine_fma(hd_decoding *decoding)
{
    return allow(decoding, is_f16(decoding), is_f16(decoding) << SAT | 1U << RELU);
}

static bool refine_sign(hd_decoding *decoding)
{
    return is_f16(decoding) || !decoding->op->choice[FTZ];
}

static bool refine_extreme(hd_decoding *decoding)
{
    return refine_sign(decoding) && hd_xorsign_has_abs(decoding);
}

/* The special-function unit takes one half at a time. */
static bool by_halves(hd_decoding *decoding)
{
    hd_set_cost(decoding, HD_COST_SFU, hd_types[decoding->op->types[0]].bits / 16, 1);
    return true;
}

static bool refine_ex2(hd_decoding *decoding)
{
    return decoding->op->choice[FTZ] != is_f16(decoding) && by_halves(decoding);
}

static bool refine_tanh(hd_decoding *decoding)
{
    return !decoding->op->choice[FTZ] && by_halves(decoding);
}

// clang-format off
#define ROW(opcode, modifiers, F, signature, refine_) \
    HD_FORM(#opcode "." modifiers "." #F "|" #F "x2", signature, opcode##_##F, FP16, 1, 1, \
            .refine = (refine_))
#define ROWS(F)                                                     \
    ROW(add,  "ftz?.sat|relu?.rn?", F, "=T T T",   refine_plain),   \
    ROW(sub,  "ftz?.sat|relu?.rn?", F, "=T T T",   refine_plain),   \
    ROW(mul,  "ftz?.sat|relu?.rn?", F, "=T T T",   refine_plain),   \
    ROW(fma,  "ftz?.sat|relu?.rn",  F, "=T T T T", refine_fma),     \
    ROW(neg,  "ftz?",               F, "=T T",     refine_sign),    \
    ROW(abs,  "ftz?",               F, "=T T",     refine_sign),    \
    ROW(min,  HD_EXTREME_MODIFIERS, F, "=T T T",   refine_extreme), \
    ROW(max,  HD_EXTREME_MODIFIERS, F, "=T T T",   refine_extreme), \
    ROW(ex2,  "ftz?.approx",        F, "=T T",     refine_ex2),     \
    ROW(tanh, "ftz?.approx",        F, "=T T",     refine_tanh)
// clang-format on

HD_FAMILY(half, ROWS(f16), ROWS(bf16));
