/* The special-function unit's approximations (PTX ISA 9.7.3). Results keep to the manual's error
 * bounds and special cases. Not modelled: the hardware's own tables, so the last bits may differ.
 */
#include "isa/instructions/elementary.h"
#include "isa/instructions/lanewise.h"

/* The choice is .ftz. */
HD_INLINE f32 flushed(const hd_instruction *op, f32 x)
{
    return hd_flush(x, op->choice[0]);
}

HD_UNARY(rcp_f32, f32, f32, flushed(op, 1 / flushed(op, a)))
HD_UNARY(sqrt_f32, f32, f32, sqrtf(flushed(op, a)))
HD_UNARY(rsqrt_f32, f32, f32, 1 / sqrtf(flushed(op, a)))
HD_UNARY(ex2_f32, f32, f32, flushed(op, (f32)hd_exp2(a)))
HD_UNARY(lg2_f32, f32, f32, hd_log2(flushed(op, a)))
HD_UNARY(sin_f32, f32, f32, hd_sine(flushed(op, a), 0))
HD_UNARY(cos_f32, f32, f32, hd_sine(a, 1))
HD_UNARY(tanh_f32, f32, f32, hd_tanh(a))

/* a * (1 / b), where the reciprocal of a divisor beyond 2^126 is lost. */
HD_INLINE f32 fast_quotient(f32 a, f32 b)
{
    return fabsf(b) > 0x1p126F ? a * copysignf(0, b) : a / b;
}

HD_BINARY(div_approx, f32, f32, f32, flushed(op, fast_quotient(flushed(op, a), flushed(op, b))))
HD_BINARY(div_full, f32, f32, f32, flushed(op, flushed(op, a) / flushed(op, b)))

/* The gross f64 forms see and give only the upper word, without subnormals. */
HD_INLINE f64 upper_word(f64 x)
{
    u64 kept = fabs(x) < DBL_MIN ? HD_SIGN64 : (u64)UINT32_MAX << 32;
    return hd_double(hd_double_bits(x) & kept);
}

HD_INLINE f64 gross(f64 x)
{
    return isnan(x) ? hd_double((u64)HD_NAN32 << 32) : upper_word(x);
}

HD_UNARY(rcp_gross, f64, f64, gross(1 / upper_word(a)))
HD_UNARY(rsqrt_gross, f64, f64, gross(1 / sqrt(upper_word(a))))
HD_UNARY(rsqrt_f64, f64, f64, hd_propagate(1 / sqrt(a), a, a, a))

/* The scaling that ptxas puts around the unit for subnormals runs in other units, and is left
 * out of these costs. */
// clang-format off
HD_FAMILY(approximate,
    HD_FORM("rcp.approx.ftz?.f32",   "=T T",   rcp_f32,     SFU,  1, 1),
    HD_FORM("sqrt.approx.ftz?.f32",  "=T T",   sqrt_f32,    SFU,  1, 1),
    HD_FORM("rsqrt.approx.ftz?.f32", "=T T",   rsqrt_f32,   SFU,  1, 1),
    HD_FORM("ex2.approx.ftz?.f32",   "=T T",   ex2_f32,     SFU,  1, 1),
    HD_FORM("lg2.approx.ftz?.f32",   "=T T",   lg2_f32,     SFU,  1, 1),
    HD_FORM("sin.approx.ftz?.f32",   "=T T",   sin_f32,     SFU,  1, 1),
    HD_FORM("cos.approx.ftz?.f32",   "=T T",   cos_f32,     SFU,  1, 1),
    HD_FORM("tanh.approx.f32",       "=T T",   tanh_f32,    SFU,  1, 1),
    HD_FORM("div.approx.ftz?.f32",   "=T T T", div_approx,  SFU,  1, 1),
    HD_FORM("div.full.ftz?.f32",     "=T T T", div_full,    FP32, 8, 8),
    HD_FORM("rcp.approx.ftz.f64",    "=T T",   rcp_gross,   SFU,  1, 1),
    HD_FORM("rsqrt.approx.ftz.f64",  "=T T",   rsqrt_gross, SFU,  1, 1),
    HD_FORM("rsqrt.approx.f64",      "=T T",   rsqrt_f64,   FP64, 8, 8));
// clang-format on
