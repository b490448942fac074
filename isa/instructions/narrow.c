/* The forms of cvt that feed tensor cores: pairs, tf32, 8-bit floats, .relu and .satfinite, and
 * cvt.pack (PTX ISA 9.7.9.21 and 22).
 * Not implemented: .rs, and the 4-bit, 6-bit and scale formats of sm_100. */
#include "isa/instructions/conversion.h"
#include "isa/instructions/halves.h"
#include "isa/instructions/lanewise.h"

#define CLAMPS "relu?.satfinite?"
#define BYTES "e4m3x2|e5m2x2"
/* The choices. Rows with BYTES have that in second place. */
enum { RELU, SATFINITE, ROUNDING, IS_E5M2 = 1 };

static hd_conversion from_f32(const hd_instruction *op)
{
    return (hd_conversion){.to = hd_format_of(op->types[0]),
                           .from = hd_format_of(HD_F32),
                           .rounding = op->choice[ROUNDING],
                           .relu = op->choice[RELU],
                           .satfinite = op->choice[SATFINITE]};
}

HD_HANDLER(single)
{
    const hd_conversion how = from_f32(op);
    HD_COMPUTE(u32, HD_SOURCES1(u32), hd_convert(&how, a))
}

HD_HANDLER(pair)
{
    const hd_conversion how = from_f32(op);
    HD_COMPUTE(u32, HD_SOURCES2(u32, u32), hd_convert(&how, a) << 16 | hd_convert(&how, b))
}

/* ---- Floats of 8 bits ---- */

HD_INLINE f32 rectified(const hd_instruction *op, f32 x)
{
    return hd_float(hd_float_bits(x) & ~(x <= 0 ? -(u32)op->choice[RELU] : 0));
}

/* As hd_to_f16, but it stops at the largest finite number. */
HD_INLINE u32 to_byte(const hd_instruction *op, f32 x)
{
    const u32 is_e5m2 = op->choice[IS_E5M2], dropped = 20 + is_e5m2, bias = 7 + 8 * is_e5m2;
    const f32 least_normal = hd_float((128 - bias) << 23),
              shifter = hd_float((128 - bias + dropped) << 23);
    const u32 bits = hd_float_bits(rectified(op, x)), magnitude = bits & ~HD_SIGN32;
    const u32 subnormal = hd_float_bits(hd_float(magnitude) + shifter) - hd_float_bits(shifter);
    const u32 normal = (magnitude - ((127 - bias) << 23) + (1U << (dropped - 1)) - 1 +
                        (magnitude >> dropped & 1)) >>
                       dropped;
    const u32 largest = 0x7e - 3 * is_e5m2;
    const u32 byte = hd_float(magnitude) < least_normal ? subnormal : HD_LESSER(normal, largest);
    return isnan(x) ? 0x7f : byte | (bits >> 24 & 0x80);
}

HD_INLINE u32 to_bytes(const hd_instruction *op, f32 upper, f32 lower)
{
    return to_byte(op, upper) << 8 | to_byte(op, lower);
}

HD_INLINE u32 half_of_byte(const hd_instruction *op, u32 byte)
{
    const u32 is_e5m2 = -(u32)op->choice[IS_E5M2];
    const u32 bits = (hd_float_bits(hd_from_f16(byte << 8)) & is_e5m2) |
                     (hd_float_bits(hd_from_e4m3(byte)) & ~is_e5m2);
    return hd_to_f16(rectified(op, hd_float(bits)));
}

HD_BINARY(bytes_of_f32, u32, f32, f32, to_bytes(op, a, b))
HD_UNARY(bytes_of_f16, u32, u32, to_bytes(op, hd_from_f16(a >> 16), hd_from_f16(a)))
HD_UNARY(bytes_of_bf16, u32, u32, to_bytes(op, hd_from_bf16(a >> 16), hd_from_bf16(a)))
HD_UNARY(halves_of_bytes, u32, u32, half_of_byte(op, a >> 8) << 16 | half_of_byte(op, a))

/* ---- Rounding to tf32 and to pairs ---- */

/* Hardware does this in its integer unit, so a NaN's payload is merely cut, and stepped down by
 * .satfinite as infinity is. */
HD_INLINE u32 round_away(u32 x, u32 satfinite)
{
    const u32 unit = 1 << 13;
    u32 rounded = (isfinite(hd_float(x)) ? x + unit / 2 : x) & -unit;
    return isfinite(hd_float(rounded)) ? rounded : rounded - unit * satfinite;
}

HD_UNARY(tf32_away, u32, u32, round_away(a, op->choice[SATFINITE]))
HD_BINARY(f16_pair, u32, f32, f32, hd_to_f16(a) << 16 | hd_to_f16(b))
HD_BINARY(bf16_pair, u32, f32, f32, hd_to_bf16(a) << 16 | hd_to_bf16(b))

/* Modifiers match in any order, so a row also fits its types turned round. */
static bool is_from_f32(hd_decoding *decoding)
{
    return decoding->op->types[1] == HD_F32;
}

static bool refine_away(hd_decoding *decoding)
{
    return is_from_f32(decoding) && !decoding->op->choice[RELU];
}

/* ---- cvt.pack ---- */

HD_INLINE u32 pack(s32 a, s32 b, u32 rest, unsigned width, u32 is_signed)
{
    s32 least = -(s32)(is_signed << (width - 1)), most = least + (1 << width) - 1;
    u32 mask = (1U << width) - 1;
    u32 upper = (u32)HD_GREATER(HD_LESSER(a, most), least) & mask;
    u32 lower = (u32)HD_GREATER(HD_LESSER(b, most), least) & mask;
    return (rest << width | upper) << width | lower;
}

HD_BINARY(pack_halves, u32, s32, s32, pack(a, b, 0, 16, op->choice[0]))
HD_TERNARY(pack_into, u32, s32, s32, u32,
           pack(a, b, c, 2U << op->choice[0] / 2, op->choice[0] & 1U))

#define FROM_F32(pattern, signature, handler) \
    HD_FORM(pattern, signature, handler, CONVERT, 1, 1, .refine = is_from_f32)
#define TO_BYTES "cvt.relu?.rn.satfinite." BYTES

// clang-format off
HD_FAMILY(narrow,
    FROM_F32("cvt.rn.f16x2.f32",                        "=T U U", f16_pair),
    FROM_F32("cvt.rn.bf16x2.f32",                       "=T U U", bf16_pair),
    FROM_F32("cvt." CLAMPS ".rn|rz.f16x2|bf16x2.f32",   "=T U U", pair),
    FROM_F32("cvt." CLAMPS ".rn|rz.f16|bf16|tf32.f32",  "=T U",   single),
    HD_FORM("cvt." CLAMPS ".rna.tf32.f32", "=T U", tf32_away, INT, 3, 2, .refine = refine_away),
    HD_FORM(TO_BYTES ".f32",               "=b16 T T", bytes_of_f32,    CONVERT, 1, 1),
    HD_FORM(TO_BYTES ".f16x2",             "=b16 T",   bytes_of_f16,    CONVERT, 1, 1),
    HD_FORM(TO_BYTES ".bf16x2",            "=b16 T",   bytes_of_bf16,   CONVERT, 1, 1),
    HD_FORM("cvt.relu?.rn.f16x2." BYTES,   "=T b16",   halves_of_bytes, CONVERT, 1, 1),
    HD_FORM("cvt.pack.sat.u16|s16.s32",               "=u32 s32 s32",     pack_halves, INT, 1, 1),
    HD_FORM("cvt.pack.sat.u2|s2|u4|s4|u8|s8.s32.b32", "=u32 s32 s32 b32", pack_into,   INT, 1, 1));
// clang-format on
