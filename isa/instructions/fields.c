/* Counting, finding, extracting and permuting bits (PTX ISA 9.7.1.14 to 22, and 9.7.9.7). */
#include "isa/instructions/lanewise.h"

#define NOT_FOUND UINT32_MAX

/* The position of the highest set bit, or NOT_FOUND. */
HD_INLINE u32 highest_bit(u64 x)
{
    return x ? 63 - (u32)__builtin_clzll(x) : NOT_FOUND;
}

/* The choice is .shiftamt. */
HD_INLINE u32 find(const hd_instruction *op, u64 x, u32 width)
{
    return x && op->choice[0] ? width - 1 - highest_bit(x) : highest_bit(x);
}

HD_UNARY(popc_32, u32, u32, hd_count_bits(a))
HD_UNARY(popc_64, u32, u64, hd_count_bits(a))
HD_UNARY(clz_32, u32, u32, 31 - highest_bit(a))
HD_UNARY(clz_64, u32, u64, 63 - highest_bit(a))
HD_UNARY(bfind_u32, u32, u32, find(op, a, 32))
HD_UNARY(bfind_u64, u32, u64, find(op, a, 64))
HD_UNARY(bfind_s32, u32, s32, find(op, (u32)(a < 0 ? ~a : a), 32))
HD_UNARY(bfind_s64, u32, s64, find(op, (u64)(a < 0 ? ~a : a), 64))

static u32 nth_set_bit(u32 mask, u32 base, s32 offset)
{
    if (offset == 0)
        return base < 32 && mask >> base & 1 ? base : NOT_FOUND;
    s32 step = offset > 0 ? 1 : -1;
    for (u32 position = base; position < 32; position += (u32)step) {
        if (mask >> position & 1)
            offset -= step;
        if (offset == 0)
            return position;
    }
    return NOT_FOUND;
}

HD_TERNARY(fns, u32, u32, u32, s32, nth_set_bit(a, b, c))

HD_INLINE u32 reverse(u32 x)
{
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
    return __builtin_bswap32(x);
}

HD_UNARY(brev_32, u32, u32, reverse(a))
HD_UNARY(brev_64, u64, u64, (u64)reverse((u32)a) << 32 | reverse((u32)(a >> 32)))

/* ---- Fields. Positions and lengths may lie beyond the N bits of a value. ---- */

/* The manual restricts them to 8 bits. Hardware ignores the rest only in the 32-bit forms. */
#define FIELDS(N, kept)                                                                \
    HD_INLINE u##N low_bits##N(u32 count)                                              \
    {                                                                                  \
        return ~(~(u##N)0 << (count % (N))) | -(u##N)(count >= (N));                   \
    }                                                                                  \
    HD_INLINE u##N extract_u##N(u##N x, u32 position, u32 length)                      \
    {                                                                                  \
        return x >> (position % (N)) & -(u##N)(position < (N)) & low_bits##N(length);  \
    }                                                                                  \
    HD_INLINE u##N extract_s##N(s##N x, u32 position, u32 length)                      \
    {                                                                                  \
        u32 spare = (N)-HD_LESSER(length, N);                                          \
        u##N top = (u##N)(x >> HD_LESSER(position, (N)-1)) << (spare % (N));           \
        return (u##N)((s##N)top >> (spare % (N))) & -(u##N)(length > 0);               \
    }                                                                                  \
    HD_INLINE u##N insert##N(u##N field, u##N x, u32 position, u32 length)             \
    {                                                                                  \
        u##N mask = low_bits##N(length) << (position % (N)) & -(u##N)(position < (N)); \
        return (x & ~mask) | (field << (position % (N)) & mask);                       \
    }                                                                                  \
    HD_TERNARY(bfe_u##N, u##N, u##N, u32, u32, extract_u##N(a, b &(kept), c &(kept)))  \
    HD_TERNARY(bfe_s##N, u##N, s##N, u32, u32, extract_s##N(a, b &(kept), c &(kept)))  \
    HD_QUATERNARY(bfi_##N, u##N, u##N, u##N, u32, u32, insert##N(a, b, c &(kept), d &(kept)))

FIELDS(32, UINT8_MAX)
FIELDS(64, UINT32_MAX)

/* The choice is .wrap|clamp. */
HD_INLINE u32 limited(const hd_instruction *op, u32 amount)
{
    u32 kept = amount & (31 | -(u32)op->choice[0]);
    return HD_LESSER(kept, 32);
}

HD_BINARY(szext_u32, u32, u32, u32, extract_u32(a, 0, limited(op, b)))
HD_BINARY(szext_s32, u32, s32, u32, extract_s32(a, 0, limited(op, b)))
HD_BINARY(bmsk, u32, u32, u32, insert32(UINT32_MAX, 0, limited(op, a), limited(op, b)))

/* ---- prmt ---- */

/* Each nibble of `selector` picks a byte of {b, a}, or with its top bit set that byte's sign. */
HD_INLINE u32 permute(u32 a, u32 b, u32 selector)
{
    u32 result = 0;
    for (unsigned i = 0; i < 4; i++) {
        u32 nibble = selector >> (4 * i);
        u32 byte = (nibble & 4 ? b : a) >> (nibble % 4 * 8);
        result |= ((nibble & 8 ? -(byte >> 7 & 1) : byte) & 255) << (8 * i);
    }
    return result;
}

/* The selectors that each mode's four cases stand for. */
static const u32 mode_selectors[][4] = {
    {0x3210, 0x4321, 0x5432, 0x6543}, /* f4e */
    {0x5670, 0x6701, 0x7012, 0x0123}, /* b4e */
    {0x0000, 0x1111, 0x2222, 0x3333}, /* rc8 */
    {0x3210, 0x3211, 0x3222, 0x3333}, /* ecl */
    {0x0000, 0x1110, 0x2210, 0x3210}, /* ecr */
    {0x1010, 0x3232, 0x1010, 0x3232}, /* rc16 */
};

HD_TERNARY(prmt, u32, u32, u32, u32, permute(a, b, c))
HD_TERNARY(prmt_mode, u32, u32, u32, u32, permute(a, b, mode_selectors[op->choice[0]][c % 4]))

/* Volta has no bfe or bfi; with a known field, they take a shift and a mask or two. */
static bool known_field(hd_decoding *decoding, unsigned position)
{
    unsigned words = hd_types[decoding->op->types[0]].bits / 32;
    if (hd_is_constant(decoding, position) && hd_is_constant(decoding, position + 1))
        hd_set_cost(decoding, HD_COST_INT, 2 * words, 2);
    return true;
}

static bool refine_bfe(hd_decoding *decoding)
{
    return known_field(decoding, 2);
}

static bool refine_bfi(hd_decoding *decoding)
{
    return known_field(decoding, 3);
}

// clang-format off
HD_FAMILY(fields,
    HD_FORM("popc.b32",             "=u32 T",       popc_32,   POPC,    1,  1),
    HD_FORM("popc.b64",             "=u32 T",       popc_64,   POPC,    2,  1),
    HD_FORM("clz.b32",              "=u32 T",       clz_32,    CONVERT, 1,  1),
    HD_FORM("clz.b64",              "=u32 T",       clz_64,    CONVERT, 2,  2),
    HD_FORM("bfind.shiftamt?.u32",  "=u32 T",       bfind_u32, CONVERT, 1,  1),
    HD_FORM("bfind.shiftamt?.s32",  "=u32 T",       bfind_s32, CONVERT, 1,  1),
    HD_FORM("bfind.shiftamt?.u64",  "=u32 T",       bfind_u64, CONVERT, 2,  2),
    HD_FORM("bfind.shiftamt?.s64",  "=u32 T",       bfind_s64, CONVERT, 2,  2),
    HD_FORM("brev.b32",             "=T T",         brev_32,   CONVERT, 1,  1),
    HD_FORM("brev.b64",             "=T T",         brev_64,   CONVERT, 2,  1),
    HD_FORM("fns.b32",              "=T T u32 s32", fns,       INT,     45, 40),
    HD_FORM("szext.wrap|clamp.u32", "=T T u32",     szext_u32, INT,     1,  1),
    HD_FORM("szext.wrap|clamp.s32", "=T T u32",     szext_s32, INT,     1,  1),
    HD_FORM("bmsk.wrap|clamp.b32",  "=T u32 u32",   bmsk,      INT,     1,  1),
    HD_FORM("prmt.b32",             "=T T T T",     prmt,      INT,     1,  1),
    HD_FORM("prmt.b32.f4e|b4e|rc8|ecl|ecr|rc16", "=T T T T", prmt_mode, INT, 1, 1),
    HD_FORM("bfe.u32", "=T T u32 u32",   bfe_u32, INT, 4,  3, .refine = refine_bfe),
    HD_FORM("bfe.s32", "=T T u32 u32",   bfe_s32, INT, 4,  3, .refine = refine_bfe),
    HD_FORM("bfe.u64", "=T T u32 u32",   bfe_u64, INT, 8,  4, .refine = refine_bfe),
    HD_FORM("bfe.s64", "=T T u32 u32",   bfe_s64, INT, 12, 7, .refine = refine_bfe),
    HD_FORM("bfi.b32", "=T T T u32 u32", bfi_32,  INT, 5,  3, .refine = refine_bfi),
    HD_FORM("bfi.b64", "=T T T u32 u32", bfi_64,  INT, 10, 5, .refine = refine_bfi));
// clang-format on
