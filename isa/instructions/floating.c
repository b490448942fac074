/* Correctly rounded f32 and f64 arithmetic (PTX ISA 9.7.3). The host's IEEE 754 operations do the
 * rounding; flushing, saturation and NaNs follow the GPU. */
#include "isa/instructions/lanewise.h"
#include "isa/instructions/rounding.h"

#define MODIFIED HD_ROUNDINGS ".ftz?.sat?"
enum { ROUNDING, FTZ, SAT };

/* Defines the handler `name`, which runs `handler` under the instruction's rounding mode. */
#define ROUNDED(name, handler)                                              \
    HD_HANDLER(name)                                                        \
    {                                                                       \
        hd_compute_rounded(warp, op, lanes, handler, op->choice[ROUNDING]); \
    }

/* ---- f32 ---- */

HD_INLINE f32 flushed(const hd_instruction *op, f32 x)
{
    return hd_flush(x, op->choice[FTZ]);
}

/* .ftz flushes what is below the normal range after rounding to all 24 bits. Rounded as a
 * subnormal, such a result may reach FLT_MIN; `doubled`, which has one more bit, tells. */
HD_INLINE f32 finished(const hd_instruction *op, f32 x, f32 doubled)
{
    f32 limit = hd_float(op->choice[FTZ] * hd_float_bits(2 * FLT_MIN));
    f32 result = ((fabsf(x) < limit) & (fabsf(doubled) < limit)) ? copysignf(0, x) : x;
    f32 saturated = HD_SATURATE(result);
    u32 mask = -(u32)op->choice[SAT];
    return hd_float((hd_float_bits(saturated) & mask) | (hd_float_bits(result) & ~mask));
}

#define PLAIN_1(T) T a = HD_SOURCE(T, 1)
#define PLAIN_2(T) PLAIN_1(T), b = HD_SOURCE(T, 2)
#define PLAIN_3(T) PLAIN_2(T), c = HD_SOURCE(T, 3)
#define FLUSHED_1 f32 a = flushed(op, HD_SOURCE(f32, 1))
#define FLUSHED_2 FLUSHED_1, b = flushed(op, HD_SOURCE(f32, 2))
#define FLUSHED_3 FLUSHED_2, c = flushed(op, HD_SOURCE(f32, 3))

/* Orders numbers by magnitude, but puts zeros last. */
HD_INLINE u32 smallness(f32 x)
{
    return 2 * hd_float_bits(x) - 1;
}

#define SMALLEST_1 smallness(a)
#define SMALLEST_2 HD_LESSER(SMALLEST_1, smallness(b))
#define SMALLEST_3 HD_LESSER(SMALLEST_2, smallness(c))

/* NAME_modified: n sources, and any rounding, .ftz and .sat. Most often there is nothing to flush.
 */
#define WITH_MODIFIERS(name, n, expression, doubled)                                              \
    __attribute__((noinline)) HD_HANDLER(name##_finished)                                         \
        HD_COMPUTE(f32, FLUSHED_##n, finished(op, expression, doubled)) __attribute__((noinline)) \
        HD_HANDLER(name##_checked)                                                                \
    {                                                                                             \
        hd_row32 result, is_small;                                                                \
        HD_EACH_LANE(lane) {                                                                      \
            PLAIN_##n(f32), d = (expression);                                                     \
            const u32 smallest = SMALLEST_##n;                                                    \
            is_small.s[lane] = -(HD_LESSER(smallest, smallness(d)) < smallness(2 * FLT_MIN));     \
            f32_put(&result, lane, d);                                                            \
        }                                                                                         \
        if (hd_lanes_of_row(&is_small) & lanes || op->choice[SAT])                                \
            name##_finished(warp, op, lanes);                                                     \
        else                                                                                      \
            hd_write32(warp, op, 0, lanes, &result);                                              \
    }                                                                                             \
    ROUNDED(name##_modified, name##_checked)

HD_BINARY(add_f32, f32, f32, f32, a + b)
HD_BINARY(sub_f32, f32, f32, f32, a - b)
HD_BINARY(mul_f32, f32, f32, f32, (a * b))
HD_BINARY(div_f32, f32, f32, f32, a / b)
HD_TERNARY(fma_f32, f32, f32, f32, f32, fmaf(a, b, c))
WITH_MODIFIERS(add, 2, a + b, 2 * (a + b))
WITH_MODIFIERS(sub, 2, a - b, 2 * (a - b))
WITH_MODIFIERS(mul, 2, (a * b), (2 * a * b))
WITH_MODIFIERS(fma, 3, fmaf(a, b, c), fmaf(2 * a, b, 2 * c))
WITH_MODIFIERS(div, 2, a / b, 2 * a / b)
WITH_MODIFIERS(rcp, 1, 1 / a, 2 / a)
WITH_MODIFIERS(sqrt, 1, sqrtf(a), 2 * sqrtf(a))

/* From here on, the choices are .ftz, .NaN, .xorsign and .abs. */
HD_UNARY(abs_f32, f32, f32, fabsf(hd_flush(a, op->choice[0])))
HD_UNARY(neg_f32, f32, f32, -hd_flush(a, op->choice[0]))
HD_BINARY(copysign_f32, u32, u32, u32, (a & HD_SIGN32) | (b & ~HD_SIGN32))

HD_INLINE f32 modified_extreme(const hd_instruction *op, f32 a, f32 b, bool greatest)
{
    return hd_modified_extreme(hd_flush(a, op->choice[0]), hd_flush(b, op->choice[0]), greatest,
                               op->choice[1], op->choice[2]);
}

HD_BINARY(min_f32, f32, f32, f32, hd_extreme32(a, b, false))
HD_BINARY(max_f32, f32, f32, f32, hd_extreme32(a, b, true))
HD_BINARY(min_modified, f32, f32, f32, modified_extreme(op, a, b, false))
HD_BINARY(max_modified, f32, f32, f32, modified_extreme(op, a, b, true))

/* ---- f64 ---- */

/* Writes `result` with the NaN that the hardware picks: that of the first of three operands. */
static __attribute__((noinline)) void write_with_nans(hd_warp_state *warp, const hd_instruction *op,
                                                      hd_lanes lanes, hd_row64 *result,
                                                      const unsigned order[3])
{
    HD_EACH_LANE(lane)
        result->f[lane] = hd_propagate(result->f[lane], HD_SOURCE(f64, order[0]),
                                       HD_SOURCE(f64, order[1]), HD_SOURCE(f64, order[2]));
    hd_write64(warp, op, 0, lanes, result);
}

/* NAME_f64: n sources, and any rounding. The last arguments are the order for NaNs. */
#define DOUBLE(name, n, expression, ...)                       \
    __attribute__((noinline)) HD_HANDLER(name##_nearest)       \
    {                                                          \
        static const unsigned order[3] = {__VA_ARGS__};        \
        hd_row64 result;                                       \
        u64 has_nan = 0;                                       \
        HD_EACH_LANE(lane) {                                   \
            PLAIN_##n(f64);                                    \
            result.f[lane] = (expression);                     \
            has_nan |= isnan(result.f[lane]) ? UINT64_MAX : 0; \
        }                                                      \
        if (HD_UNLIKELY(has_nan))                              \
            write_with_nans(warp, op, lanes, &result, order);  \
        else                                                   \
            hd_write64(warp, op, 0, lanes, &result);           \
    }                                                          \
    ROUNDED(name##_f64, name##_nearest)

DOUBLE(add, 2, a + b, 2, 1, 1)
DOUBLE(sub, 2, a - b, 2, 1, 1)
DOUBLE(mul, 2, (a * b), 2, 1, 1)
DOUBLE(fma, 3, fma(a, b, c), 2, 3, 1)
DOUBLE(div, 2, a / b, 1, 2, 2)
DOUBLE(rcp, 1, 1 / a, 1, 1, 1)
DOUBLE(sqrt, 1, sqrt(a), 1, 1, 1)

HD_UNARY(abs_f64, f64, f64, hd_nan_or(a, fabs(a)))
HD_UNARY(neg_f64, f64, f64, hd_nan_or(a, -a))
HD_BINARY(copysign_f64, u64, u64, u64, (a & HD_SIGN64) | (b & ~HD_SIGN64))
HD_BINARY(min_f64, f64, f64, f64, hd_propagate(hd_extreme64(a, b, false), b, a, a))
HD_BINARY(max_f64, f64, f64, f64, hd_propagate(hd_extreme64(a, b, true), b, a, a))

static bool states_rounding(hd_decoding *decoding)
{
    return decoding->op->choice[ROUNDING] != HD_UNSTATED;
}

/* Division and roots are Newton iterations, from an estimate by the special-function unit. */
// clang-format off
#define STATED .refine = states_rounding
HD_FAMILY(floating,
    HD_FORM("add.rn?.f32",                 "=T T T",   add_f32,       FP32, 1,  1),
    HD_FORM("sub.rn?.f32",                 "=T T T",   sub_f32,       FP32, 1,  1),
    HD_FORM("mul.rn?.f32",                 "=T T T",   mul_f32,       FP32, 1,  1),
    HD_FORM("fma.rn.f32",                  "=T T T T", fma_f32,       FP32, 1,  1),
    HD_FORM("mad.rn.f32",                  "=T T T T", fma_f32,       FP32, 1,  1),
    HD_FORM("div.rn.f32",                  "=T T T",   div_f32,       FP32, 12, 12),
    HD_FORM("add." MODIFIED ".f32",        "=T T T",   add_modified,  FP32, 1,  1),
    HD_FORM("sub." MODIFIED ".f32",        "=T T T",   sub_modified,  FP32, 1,  1),
    HD_FORM("mul." MODIFIED ".f32",        "=T T T",   mul_modified,  FP32, 1,  1),
    HD_FORM("fma." MODIFIED ".f32",        "=T T T T", fma_modified,  FP32, 1,  1,  STATED),
    /* PTX for the first GPUs states no rounding for mad, and today's compilers take that as .rn. */
    HD_FORM("mad." MODIFIED ".f32",        "=T T T T", fma_modified,  FP32, 1,  1),
    HD_FORM("div.rn|rz|rm|rp?.ftz?.f32",   "=T T T",   div_modified,  FP32, 12, 12, STATED),
    HD_FORM("rcp.rn|rz|rm|rp?.ftz?.f32",   "=T T",     rcp_modified,  FP32, 10, 10, STATED),
    HD_FORM("sqrt.rn|rz|rm|rp?.ftz?.f32",  "=T T",     sqrt_modified, FP32, 11, 11, STATED),
    HD_FORM("abs.ftz?.f32",                "=T T",     abs_f32,       FP32, 1,  1),
    HD_FORM("neg.ftz?.f32",                "=T T",     neg_f32,       FP32, 1,  1),
    HD_FORM("copysign.f32",                "=T T T",   copysign_f32,  INT,  1,  1),
    HD_FORM("min.f32",                     "=T T T",   min_f32,       INT,  1,  1),
    HD_FORM("max.f32",                     "=T T T",   max_f32,       INT,  1,  1),
    HD_FORM("min." HD_EXTREME_MODIFIERS ".f32", "=T T T", min_modified, INT, 1, 1,
            .refine = hd_xorsign_has_abs),
    HD_FORM("max." HD_EXTREME_MODIFIERS ".f32", "=T T T", max_modified, INT, 1, 1,
            .refine = hd_xorsign_has_abs),

    HD_FORM("add.rn|rz|rm|rp?.f64",        "=T T T",   add_f64,       FP64, 1,  1),
    HD_FORM("sub.rn|rz|rm|rp?.f64",        "=T T T",   sub_f64,       FP64, 1,  1),
    HD_FORM("mul.rn|rz|rm|rp?.f64",        "=T T T",   mul_f64,       FP64, 1,  1),
    HD_FORM("fma.rn|rz|rm|rp?.f64",        "=T T T T", fma_f64,       FP64, 1,  1,  STATED),
    HD_FORM("mad.rn|rz|rm|rp?.f64",        "=T T T T", fma_f64,       FP64, 1,  1),
    HD_FORM("div.rn|rz|rm|rp?.f64",        "=T T T",   div_f64,       FP64, 14, 14, STATED),
    HD_FORM("rcp.rn|rz|rm|rp?.f64",        "=T T",     rcp_f64,       FP64, 9,  9,  STATED),
    HD_FORM("sqrt.rn|rz|rm|rp?.f64",       "=T T",     sqrt_f64,      FP64, 12, 12, STATED),
    HD_FORM("abs.f64",                     "=T T",     abs_f64,       FP64, 1,  1),
    HD_FORM("neg.f64",                     "=T T",     neg_f64,       FP64, 1,  1),
    HD_FORM("copysign.f64",                "=T T T",   copysign_f64,  INT,  1,  1),
    HD_FORM("min.f64",                     "=T T T",   min_f64,       FP64, 2,  2),
    HD_FORM("max.f64",                     "=T T T",   max_f64,       FP64, 2,  2));
// clang-format on
