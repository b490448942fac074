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

static hd_conversion to_bytes(const hd_instruction *op)
{
    return (hd_conversion){.to = op->choice[IS_E5M2] ? HD_E5M2 : HD_E4M3,
                           .from = hd_format_of(op->types[0]),
                           .relu = op->choice[RELU],
                           .satfinite = true};
}

static hd_conversion from_bytes(const hd_instruction *op)
{
    hd_conversion forward = to_bytes(op);
    return (hd_conversion){.to = forward.from, .from = forward.to, .relu = forward.relu};
}

static u32 convert_pair(const hd_conversion *how, u32 upper, u32 lower)
{
    return (u32)(hd_convert(how, upper) << how->to.bits | hd_convert(how, lower));
}

#define CONVERTING(name, conversion, sources, expression) \
    HD_HANDLER(name)                                      \
    {                                                     \
        const hd_conversion how = conversion;             \
        HD_COMPUTE(u32, sources, expression)              \
    }
#define ONE HD_SOURCES1(u32)
#define TWO HD_SOURCES2(u32, u32)

CONVERTING(single, from_f32(op), ONE, hd_convert(&how, a))

CONVERTING(pair, from_f32(op), TWO, convert_pair(&how, a, b))
CONVERTING(bytes_of_f32, to_bytes(op), TWO, convert_pair(&how, a, b))
CONVERTING(bytes_of_halves, to_bytes(op), ONE, convert_pair(&how, a >> 16, a))
CONVERTING(halves_of_bytes, from_bytes(op), ONE, convert_pair(&how, a >> 8, a))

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
    HD_FORM(TO_BYTES ".f16x2|bf16x2",      "=b16 T",   bytes_of_halves, CONVERT, 1, 1),
    HD_FORM("cvt.relu?.rn.f16x2." BYTES,   "=T b16",   halves_of_bytes, CONVERT, 1, 1),
    HD_FORM("cvt.pack.sat.u16|s16.s32",               "=u32 s32 s32",     pack_halves, INT, 1, 1),
    HD_FORM("cvt.pack.sat.u2|s2|u4|s4|u8|s8.s32.b32", "=u32 s32 s32 b32", pack_into,   INT, 1, 1));
// clang-format on
