/* Arithmetic on f16 and bf16, single or in pairs (PTX ISA 9.7.4).
 *
 * It is done in f32, which has over twice their precision: rounding a sum or a product first to
 * f32 and then to 16 bits is the same as rounding it once. A single value is treated as a pair
 * whose upper half nobody reads. Not implemented: fma.oob. */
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

/* A product of f16s is exact in f32, but one of bf16s needs the range of a double. */
HD_INLINE f32 fused_bf16(f32 a, f32 b, f32 c)
{
    f64 sum = sum_to_odd64((f64)a * b, c);
    f32 nearest = (f32)sum, excess = (f32)((fabs((f64)nearest) - fabs(sum)) * 0x1p200);
    u32 bits = hd_float_bits(nearest);
    return islessgreater(excess, 0) ? hd_float((bits - (excess > 0)) | 1) : nearest;
}

/* ---- A row's 64 halves, as f32 ---- */

enum { HALVES = 2 * HD_LANES };

typedef uint16_t half __attribute__((may_alias));

static bool is_f16(const hd_instruction *op)
{
    return op->types[0] == HD_F16 || op->types[0] == HD_F16X2;
}

static void widen_f16(const half *restrict from, f32 *restrict to)
{
#ifdef __F16C__
    for (unsigned i = 0; i < HALVES; i += 8)
        _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_load_si128((const __m128i *)(from + i))));
#else
    for (unsigned i = 0; i < HALVES; i++)
        to[i] = hd_from_f16(from[i]);
#endif
}

static void narrow_f16(f32 *restrict from, half *restrict to)
{
#ifdef __F16C__
    for (unsigned i = 0; i < HALVES; i++)
        from[i] = hd_canonical(from[i]);
    for (unsigned i = 0; i < HALVES; i += 8)
        _mm_store_si128((__m128i *)(to + i),
                        _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
#else
    for (unsigned i = 0; i < HALVES; i++)
        to[i] = (half)hd_to_f16(from[i]);
#endif
}

static void flush_below(f32 *values, f32 limit)
{
    for (unsigned i = 0; i < HALVES; i++)
        values[i] = hd_zero_below(values[i], limit);
}

static void read_halves(const hd_warp_state *warp, const hd_instruction *op, unsigned index,
                        f32 *restrict values)
{
    const half *halves = hd_locate(warp, op->operands[index]);
    if (is_f16(op))
        widen_f16(halves, values);
    else
        for (unsigned i = 0; i < HALVES; i++)
            values[i] = hd_from_bf16(halves[i]);
    if (op->choice[FTZ])
        flush_below(values, is_f16(op) ? HD_MIN_F16 : FLT_MIN);
}

static void clamp(f32 *values, unsigned how)
{
    if (how == SAT)
        for (unsigned i = 0; i < HALVES; i++)
            values[i] = HD_SATURATE(values[i]);
    if (how == RELU)
        for (unsigned i = 0; i < HALVES; i++)
            values[i] = values[i] <= 0 ? 0 : values[i];
}

static void write_halves(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, f32 *values)
{
    hd_row32 result;
    half *halves = (half *)&result;
    /* What is below the normal range after rounding to all 11 or 8 bits is flushed. */
    if (op->choice[FTZ])
        flush_below(values, is_f16(op) ? HD_MIN_F16 * (1 - 0x1p-12F) : FLT_MIN * (1 - 0x1p-9F));
    if (is_f16(op))
        narrow_f16(values, halves);
    else
        for (unsigned i = 0; i < HALVES; i++)
            halves[i] = (half)hd_to_bf16(values[i]);
    hd_write32(warp, op, 0, lanes, &result);
}

/* ---- Handlers. The expression sees half i of the n sources as a[i], b[i] and c[i]. ---- */

#define HALFWISE(name, n, clamping, expression)          \
    HD_HANDLER(name)                                     \
    {                                                    \
        alignas(64) f32 a[HALVES], b[HALVES], c[HALVES]; \
        f32 *const sources[] = {a, b, c};                \
        for (unsigned i = 0; i < (n); i++)               \
            read_halves(warp, op, i + 1, sources[i]);    \
        for (unsigned i = 0; i < HALVES; i++)            \
            a[i] = (f32)(expression);                    \
        clamp(a, clamping);                              \
        write_halves(warp, op, lanes, a);                \
    }

HALFWISE(add_halves, 2, op->choice[CLAMP], a[i] + b[i])
HALFWISE(sub_halves, 2, op->choice[CLAMP], a[i] - b[i])
HALFWISE(mul_halves, 2, op->choice[CLAMP], a[i] * b[i])
HALFWISE(fma_f16, 3, op->choice[CLAMP], sum_to_odd32(a[i] * b[i], c[i]))
HALFWISE(fma_bf16, 3, op->choice[CLAMP], fused_bf16(a[i], b[i], c[i]))
HALFWISE(neg_halves, 1, UNCLAMPED, -a[i])
HALFWISE(abs_halves, 1, UNCLAMPED, fabsf(a[i]))
HALFWISE(min_halves, 2, UNCLAMPED,
         hd_modified_extreme(a[i], b[i], false, op->choice[1], op->choice[2]))
HALFWISE(max_halves, 2, UNCLAMPED,
         hd_modified_extreme(a[i], b[i], true, op->choice[1], op->choice[2]))
HALFWISE(ex2_halves, 1, UNCLAMPED, hd_exp2(a[i]))
HALFWISE(tanh_halves, 1, UNCLAMPED, hd_tanh(a[i]))

/* ---- Decoding. Only f16 has .ftz and .sat. ---- */

static bool refine_sign(hd_decoding *decoding)
{
    return is_f16(decoding->op) || !decoding->op->choice[FTZ];
}

static bool refine_arithmetic(hd_decoding *decoding)
{
    return refine_sign(decoding) && (is_f16(decoding->op) || decoding->op->choice[CLAMP] != SAT);
}

static bool refine_extreme(hd_decoding *decoding)
{
    return refine_sign(decoding) && hd_xorsign_has_abs(decoding);
}

/* The special-function unit takes one half at a time. */
static bool by_halves(hd_decoding *decoding)
{
    decoding->op->base.count = (uint8_t)(hd_types[decoding->op->types[0]].bits / 16);
    return true;
}

static bool refine_ex2(hd_decoding *decoding)
{
    return decoding->op->choice[FTZ] != is_f16(decoding->op) && by_halves(decoding);
}

static bool refine_tanh(hd_decoding *decoding)
{
    return !decoding->op->choice[FTZ] && by_halves(decoding);
}

#define TYPES ".f16|f16x2|bf16|bf16x2"
#define ROW(pattern, signature, handler, unit, refine_) \
    HD_FORM(pattern, signature, handler, unit, 1, 1, .refine = (refine_))

// clang-format off
HD_FAMILY(half,
    ROW("add.ftz?.sat?.rn?" TYPES,           "=T T T",   add_halves,  FP16, refine_arithmetic),
    ROW("sub.ftz?.sat?.rn?" TYPES,           "=T T T",   sub_halves,  FP16, refine_arithmetic),
    ROW("mul.ftz?.sat?.rn?" TYPES,           "=T T T",   mul_halves,  FP16, refine_arithmetic),
    ROW("fma.ftz?.sat|relu?.rn.f16|f16x2",   "=T T T T", fma_f16,     FP16, refine_arithmetic),
    ROW("fma.ftz?.sat|relu?.rn.bf16|bf16x2", "=T T T T", fma_bf16,    FP16, refine_arithmetic),
    ROW("neg.ftz?" TYPES,                    "=T T",     neg_halves,  FP16, refine_sign),
    ROW("abs.ftz?" TYPES,                    "=T T",     abs_halves,  FP16, refine_sign),
    ROW("min." HD_EXTREME_MODIFIERS TYPES,   "=T T T",   min_halves,  FP16, refine_extreme),
    ROW("max." HD_EXTREME_MODIFIERS TYPES,   "=T T T",   max_halves,  FP16, refine_extreme),
    ROW("ex2.ftz?.approx" TYPES,             "=T T",     ex2_halves,  SFU,  refine_ex2),
    ROW("tanh.ftz?.approx" TYPES,            "=T T",     tanh_halves, SFU,  refine_tanh));
// clang-format on
