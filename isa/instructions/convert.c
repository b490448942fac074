/* cvt between the scalar types (PTX ISA 9.7.9.21). The common conversions have vector code, and the
 * others go through hd_convert one lane at a time. */
#include "isa/instructions/conversion.h"
#include "isa/instructions/halves.h"
#include "isa/instructions/lanewise.h"

/* The choices: the first three from the pattern, and the last two from the refine. */
enum { ROUNDING, FTZ, SAT, RESULT_SPARE = HD_MAX_CHOICES - 2, SOURCE_SPARE };
enum { UNROUNDED, RN, RZ, RM, RP, RNI, RZI, RMI, RPI };
#define SCALAR_TYPES "u8|u16|u32|u64|s8|s16|s32|s64|f16|bf16|f32|f64"
#define SCALAR "cvt.rn|rz|rm|rp|rni|rzi|rmi|rpi?.ftz?.sat?." SCALAR_TYPES "." SCALAR_TYPES

HD_HANDLER(any_scalar)
{
    unsigned rounding = op->choice[ROUNDING];
    const hd_conversion conversion = {
        .to = hd_format_of(op->types[0]),
        .from = hd_format_of(op->types[1]),
        .rounding = rounding == UNROUNDED ? HD_NEAREST : (hd_rounding)((rounding - RN) % 4),
        .integral = rounding >= RNI,
        .ftz = op->choice[FTZ],
        .sat = op->choice[SAT],
    };
    const void *a = hd_locate(warp, op->operands[1]);
    hd_row64 d = {{0}};
    HD_EACH_BIT(lane, lanes)
        d.u[lane] =
            hd_convert(&conversion, hd_lane_bits(a, conversion.from.bits == 64, (unsigned)lane));
    hd_write_either(warp, op, lanes, conversion.to.bits == 64, &d);
}

/* ---- Between integers. A narrow type is extended over its word's spare bits. ---- */

HD_INLINE u32 unsigned_source(const hd_instruction *op, u32 a)
{
    return hd_extend_unsigned(a, op->choice[SOURCE_SPARE]);
}

HD_INLINE s32 signed_source(const hd_instruction *op, u32 a)
{
    return hd_extend_signed(a, op->choice[SOURCE_SPARE]);
}

HD_INLINE u32 unsigned_result(const hd_instruction *op, u32 d)
{
    return hd_extend_unsigned(d, op->choice[RESULT_SPARE]);
}

HD_INLINE s32 signed_result(const hd_instruction *op, u32 d)
{
    return hd_extend_signed(d, op->choice[RESULT_SPARE]);
}

/* ---- From floats, once they are whole ---- */

#define WHOLE_TO_INTEGER(T, from_nan)                                           \
    HD_INLINE s32 s32_of_##T(T x)                                               \
    {                                                                           \
        s32 inside = (s32)(((x > -0x1p31F) & (x < 0x1p31F)) ? x : -0x1p31F);    \
        return isnan(x) ? (from_nan) : x >= 0x1p31F ? INT32_MAX : inside;       \
    }                                                                           \
    HD_INLINE u32 u32_of_##T(T x)                                               \
    {                                                                           \
        u32 inside = (u32)(((x > 0) & (x < 0x1p32F)) ? x : 0);                  \
        return isnan(x) ? (u32)(from_nan) : x >= 0x1p32F ? UINT32_MAX : inside; \
    }

WHOLE_TO_INTEGER(f32, 0)
WHOLE_TO_INTEGER(f64, INT32_MIN)

HD_INLINE s64 s64_of_f64(f64 x)
{
    return x >= 0x1p63 ? INT64_MAX : x > -0x1p63 ? (s64)x : INT64_MIN;
}

HD_INLINE u64 u64_of_f64(f64 x)
{
    return isnan(x) ? HD_SIGN64 : x >= 0x1p64 ? UINT64_MAX : x > 0 ? (u64)x : 0;
}

/* These two saturate to the result's type. */
HD_INLINE s32 signed_within(const hd_instruction *op, s32 d)
{
    const s32 most = INT32_MAX >> op->choice[RESULT_SPARE];
    return HD_GREATER(HD_LESSER(d, most), ~most);
}

HD_INLINE u32 unsigned_within(const hd_instruction *op, u32 d)
{
    return HD_LESSER(d, UINT32_MAX >> op->choice[RESULT_SPARE]);
}

HD_INLINE f32 flushed(const hd_instruction *op, f32 x)
{
    return hd_flush(x, op->choice[FTZ]);
}

/* ---- The vector conversions: name, rounding, saturation, the sets of result and source types,
 * their kinds, and the expression. ---- */

#define ONLY(type) (1U << HD_##type)
#define UNSIGNED (ONLY(U8) | ONLY(U16) | ONLY(U32))
#define SIGNED (ONLY(S8) | ONLY(S16) | ONLY(S32))
#define LONG (ONLY(U64) | ONLY(S64))

// clang-format off
#define TO_WHOLE(X, R, whole)                                                                    \
    X(R##_s_f32,   R, 0, SIGNED,    ONLY(F32), s32, f32,                                         \
      signed_within(op, s32_of_f32(whole##f(flushed(op, a)))))                                   \
    X(R##_u_f32,   R, 0, UNSIGNED,  ONLY(F32), u32, f32,                                         \
      unsigned_within(op, u32_of_f32(whole##f(flushed(op, a)))))                                 \
    X(R##_f32_f32, R, 0, ONLY(F32), ONLY(F32), f32, f32, whole##f(flushed(op, a)))               \
    X(R##_s32_f64, R, 0, ONLY(S32), ONLY(F64), s32, f64, s32_of_f64(whole(a)))                   \
    X(R##_f64_f64, R, 0, ONLY(F64), ONLY(F64), f64, f64, hd_nan_or(a, whole(a)))

#define VECTOR_CONVERSIONS(X)                                                                    \
    X(u_u,      UNROUNDED, 0, UNSIGNED, UNSIGNED, u32, u32,                                      \
      unsigned_result(op, unsigned_source(op, a)))                                               \
    X(u_s,      UNROUNDED, 0, UNSIGNED, SIGNED,   u32, u32,                                      \
      unsigned_result(op, (u32)signed_source(op, a)))                                            \
    X(s_u,      UNROUNDED, 0, SIGNED,   UNSIGNED, s32, u32,                                      \
      signed_result(op, unsigned_source(op, a)))                                                 \
    X(s_s,      UNROUNDED, 0, SIGNED,   SIGNED,   s32, u32,                                      \
      signed_result(op, (u32)signed_source(op, a)))                                              \
    X(long_u32, UNROUNDED, 0, LONG,      ONLY(U32), u64, u32, a)                                 \
    X(long_s32, UNROUNDED, 0, LONG,      ONLY(S32), s64, s32, a)                                 \
    X(long_u,   UNROUNDED, 0, LONG,      UNSIGNED,  u64, u32, unsigned_source(op, a))            \
    X(long_s,   UNROUNDED, 0, LONG,      SIGNED,    s64, u32, signed_source(op, a))              \
    X(u_long,   UNROUNDED, 0, UNSIGNED,  LONG,      u32, u64, unsigned_result(op, (u32)a))       \
    X(s_long,   UNROUNDED, 0, SIGNED,    LONG,      s32, u64, signed_result(op, (u32)a))         \
    X(long_long, UNROUNDED, 0, LONG,     LONG,      u64, u64, a)                                 \
    X(f32_u,    RN,        0, ONLY(F32), UNSIGNED,  f32, u32, unsigned_source(op, a))            \
    X(f32_s,    RN,        0, ONLY(F32), SIGNED,    f32, u32, signed_source(op, a))              \
    X(f64_u,    RN,        0, ONLY(F64), UNSIGNED,  f64, u32, unsigned_source(op, a))            \
    X(f64_s,    RN,        0, ONLY(F64), SIGNED,    f64, u32, signed_source(op, a))              \
    X(f32_u64,  RN,        0, ONLY(F32), ONLY(U64), f32, u64, a)                                 \
    X(f32_s64,  RN,        0, ONLY(F32), ONLY(S64), f32, s64, a)                                 \
    X(f64_u64,  RN,        0, ONLY(F64), ONLY(U64), f64, u64, a)                                 \
    X(f64_s64,  RN,        0, ONLY(F64), ONLY(S64), f64, s64, a)                                 \
    X(f16_u,    RN,        0, ONLY(F16), UNSIGNED,  u32, u32, hd_to_f16((f32)unsigned_source(op, a))) \
    X(f16_s,    RN,        0, ONLY(F16), SIGNED,    u32, u32, hd_to_f16((f32)signed_source(op, a))) \
    X(s_f16,    RZI,       0, SIGNED,    ONLY(F16), s32, u32,                                    \
      signed_within(op, s32_of_f32(hd_from_f16(a))))                                             \
    X(u32_f64,  RZI,       0, ONLY(U32), ONLY(F64), u32, f64, u32_of_f64(a))                     \
    X(s64_f32,  RZI,       0, ONLY(S64), ONLY(F32), s64, f32, s64_of_f64(a))                     \
    X(u64_f32,  RZI,       0, ONLY(U64), ONLY(F32), u64, f32, u64_of_f64(a))                     \
    X(s64_f64,  RZI,       0, ONLY(S64), ONLY(F64), s64, f64, s64_of_f64(a))                     \
    X(u64_f64,  RZI,       0, ONLY(U64), ONLY(F64), u64, f64, u64_of_f64(a))                     \
    X(near_s64, RNI,       0, ONLY(S64), ONLY(F64), s64, f64, s64_of_f64(rint(a)))               \
    X(f32_f32,  UNROUNDED, 0, ONLY(F32), ONLY(F32), u32, f32, hd_float_bits(moved(op, a))) \
    X(f64_f64,  UNROUNDED, 0, ONLY(F64), ONLY(F64), u64, u64, a)                                 \
    X(sat_f32,  UNROUNDED, 1, ONLY(F32), ONLY(F32), f32, f32, HD_SATURATE(flushed(op, a)))       \
    X(f64_f32,  UNROUNDED, 0, ONLY(F64), ONLY(F32), f64, f32, moved(op, a))           \
    X(f32_f64,  RN,        0, ONLY(F32), ONLY(F64), u32, f64, narrowed(op, a))                   \
    X(f32_f16,  UNROUNDED, 0, ONLY(F32), ONLY(F16), f32, u32, hd_from_f16(a))                    \
    X(f32_bf16, UNROUNDED, 0, ONLY(F32), ONLY(BF16), u32, u32, \
      hd_float_bits(moved(op, hd_from_bf16(a))))     \
    X(f16_f32,  RN,        0, ONLY(F16), ONLY(F32), u32, f32, hd_to_f16(a))                      \
    X(bf16_f32, RN,        0, ONLY(BF16), ONLY(F32), u32, f32, hd_to_bf16(flushed(op, a)))       \
    TO_WHOLE(X, RNI, rint)                                                                       \
    TO_WHOLE(X, RZI, trunc)                                                                      \
    TO_WHOLE(X, RMI, floor)                                                                      \
    TO_WHOLE(X, RPI, ceil)
// clang-format on

/* Without .ftz these conversions only move bits, so that a NaN keeps its own. */
HD_INLINE f32 moved(const hd_instruction *op, f32 x)
{
    u32 lost = isnan(x) ? -(u32)op->choice[FTZ] : 0;
    return hd_float((hd_float_bits(flushed(op, x)) & ~lost) | (HD_NAN32 & lost));
}

/* Between f32 and f64, IEEE 754 hosts treat a NaN as the GPU does: they make it quiet, and keep its
 * sign and leading payload. The limit is what rounds to FLT_MIN with all 24 bits. */
HD_INLINE u32 narrowed(const hd_instruction *op, f64 x)
{
    f64 limit = op->choice[FTZ] * (FLT_MIN * (1 - 0x1p-25));
    return hd_float_bits((f32)(fabs(x) < limit ? copysign(0, x) : x));
}

#define DEFINE(name, rounding, sat, results, sources, D, A, expression) \
    HD_UNARY(cvt_##name, D, A, expression)
#define DESCRIBE(name, rounding, sat, results, sources, D, A, expression) \
    {cvt_##name, results, sources, rounding, sat},

VECTOR_CONVERSIONS(DEFINE)

static const struct {
    hd_compute_function *compute;
    uint32_t results, sources;
    uint8_t rounding, sat;
} vector_conversions[] = {VECTOR_CONVERSIONS(DESCRIBE)};

/* ---- Decoding ---- */

static bool rounding_fits(unsigned rounding, hd_type result, hd_type source)
{
    const hd_type_info *to = &hd_types[result], *from = &hd_types[source];
    bool to_float = rounding >= RN && rounding <= RP;
    if (from->kind != 'f')
        return to->kind == 'f' ? to_float : rounding == UNROUNDED;
    if (to->kind != 'f')
        return rounding >= RNI;
    if (result == source)
        return !to_float;
    /* With bf16, ptxas takes a rounding whether or not precision can be lost. */
    if (source == HD_BF16 || (source == HD_F16 && result == HD_BF16))
        return rounding < RNI;
    return to->bits < from->bits ? to_float : rounding == UNROUNDED;
}

/* Between integers, .sat is illegal where the result's type holds every value of the source's. */
static bool can_saturate(hd_type result, hd_type source)
{
    const hd_type_info *to = &hd_types[result], *from = &hd_types[source];
    if (to->kind == 'f' || from->kind == 'f')
        return true;
    return to->kind == from->kind ? to->bits < from->bits
                                  : to->kind == 'u' || to->bits <= from->bits;
}

static uint8_t spare_bits(hd_type type)
{
    return (uint8_t)(32 - hd_min(hd_types[type].bits, 32));
}

static bool refine_scalar(hd_decoding *decoding)
{
    hd_instruction *op = decoding->op;
    hd_type result = op->types[0], source = op->types[1];
    if (!rounding_fits(op->choice[ROUNDING], result, source) ||
        (op->choice[SAT] && !can_saturate(result, source)) ||
        (op->choice[FTZ] && result != HD_F32 && source != HD_F32))
        return false;
    op->choice[RESULT_SPARE] = spare_bits(result);
    op->choice[SOURCE_SPARE] = spare_bits(source);

    /* These need no conversion unit: a shift or a mask, or an addition of zero. */
    bool integers = hd_types[result].kind != 'f' && hd_types[source].kind != 'f';
    if ((integers && !op->choice[SAT]) || (result == HD_F32 && source == HD_BF16))
        hd_set_cost(decoding, HD_COST_INT, 1, 1);
    else if (result == HD_F32 && source != HD_F64 && op->choice[ROUNDING] == UNROUNDED)
        hd_set_cost(decoding, source == HD_F16 ? HD_COST_FP16 : HD_COST_FP32, 1, 1);

    for (size_t i = 0; i < HD_COUNT(vector_conversions); i++) {
        if (vector_conversions[i].results >> result & vector_conversions[i].sources >> source & 1 &&
            vector_conversions[i].rounding == op->choice[ROUNDING] &&
            vector_conversions[i].sat == op->choice[SAT]) {
            op->compute = vector_conversions[i].compute;
            break;
        }
    }
    return true;
}

HD_FAMILY(convert, HD_FORM(SCALAR, "=~T ~U", any_scalar, CONVERT, 1, 1, .refine = refine_scalar));
