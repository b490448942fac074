/* Logic and shifts (PTX ISA 9.7.8). */
#include "isa/instructions/lanewise.h"

#define BITWISE(name, operator)                                                          \
    HD_BINARY(name##_32, u32, u32, u32, a operator b)                                    \
    HD_BINARY(name##_64, u64, u64, u64, a operator b)                                    \
    HD_HANDLER(name##_pred)                                                              \
    {                                                                                    \
        hd_lanes a = hd_read_predicate(warp, op, 1), b = hd_read_predicate(warp, op, 2); \
        hd_write_predicate(warp, op, 0, lanes, a operator b);                            \
    }

BITWISE(and, &)
BITWISE(or, |)
BITWISE(xor, ^)
HD_UNARY(not_32, u32, u32, ~a)
HD_UNARY(not_64, u64, u64, ~a)
HD_UNARY(cnot_16, u32, u16, !a)
HD_UNARY(cnot_32, u32, u32, !a)
HD_UNARY(cnot_64, u64, u64, !a)

HD_HANDLER(not_pred)
{
    hd_write_predicate(warp, op, 0, lanes, ~hd_read_predicate(warp, op, 1));
}

/* ---- lop3 ---- */

HD_INLINE u32 choose(u32 selector, u32 if_set, u32 if_clear)
{
    return if_clear ^ ((if_set ^ if_clear) & selector);
}

/* The function of `b` and `c` that the low four bits of `table` describe. */
HD_INLINE u32 look_up2(u32 table, u32 b, u32 c)
{
    return choose(b, choose(c, -(table >> 3 & 1), -(table >> 2 & 1)),
                  choose(c, -(table >> 1 & 1), -(table & 1)));
}

HD_INLINE u32 look_up3(u32 table, u32 a, u32 b, u32 c)
{
    return choose(a, look_up2(table >> 4, b, c), look_up2(table, b, c));
}

enum { IS_AND, TABLE };

HD_TERNARY(lop3, u32, u32, u32, u32, look_up3(op->choice[TABLE], a, b, c))

HD_HANDLER(lop3_and_test)
{
    hd_row32 result, nonzero;
    HD_EACH_LANE(lane) {
        result.u[lane] =
            look_up3(op->choice[TABLE], HD_SOURCE(u32, 2), HD_SOURCE(u32, 3), HD_SOURCE(u32, 4));
        nonzero.s[lane] = -(result.u[lane] != 0);
    }
    hd_lanes p = hd_lanes_of_row(&nonzero), q = hd_read_predicate(warp, op, 6);
    hd_write32(warp, op, 0, lanes, &result);
    hd_write_predicate(warp, op, 1, lanes, op->choice[IS_AND] ? p & q : p | q);
}

static bool table_at(hd_decoding *decoding, unsigned operand)
{
    decoding->op->choice[TABLE] = (uint8_t)decoding->value[operand];
    return hd_is_constant(decoding, operand) && decoding->value[operand] <= UINT8_MAX;
}

static bool table_at_4(hd_decoding *decoding)
{
    return table_at(decoding, 4);
}

static bool table_at_5(hd_decoding *decoding)
{
    return table_at(decoding, 5);
}

/* ---- Shifts. An amount beyond the width shifts everything out. ---- */

HD_INLINE u32 left32(u32 x, u32 amount)
{
    return x << (amount & 31) & -(u32)(amount < 32);
}

HD_INLINE u32 right32(u32 x, u32 amount)
{
    return x >> (amount & 31) & -(u32)(amount < 32);
}

HD_BINARY(shl_32, u32, u32, u32, left32(a, b))
HD_BINARY(shl_64, u64, u64, u32, a << (b & 63) & -(u64)(b < 64))
HD_BINARY(shr_u16, u32, u16, u32, right32(a, b))
HD_BINARY(shr_u32, u32, u32, u32, right32(a, b))
HD_BINARY(shr_u64, u64, u64, u32, a >> (b & 63) & -(u64)(b < 64))
HD_BINARY(shr_s16, s32, s16, u32, a >> HD_LESSER(b, 31))
HD_BINARY(shr_s32, s32, s32, u32, a >> HD_LESSER(b, 31))
HD_BINARY(shr_s64, s64, s64, u32, a >> HD_LESSER(b, 63))

/* Most amounts are constants, which even the plainest vector unit shifts by. */
enum { AMOUNT = HD_MAX_CHOICES - 1 };

#define CONSTANT_SHIFT(name, T, width, operator)                           \
    HD_UNARY(name##_constant, T, T, a operator op->choice[AMOUNT])         \
    static bool refine_##name(hd_decoding *decoding)                       \
    {                                                                      \
        if (hd_is_constant(decoding, 2) && decoding->value[2] < (width)) { \
            decoding->op->choice[AMOUNT] = (uint8_t)decoding->value[2];    \
            decoding->op->compute = name##_constant;                       \
        }                                                                  \
        return true;                                                       \
    }

CONSTANT_SHIFT(shl_32, u32, 32, <<)
CONSTANT_SHIFT(shl_64, u64, 64, <<)
CONSTANT_SHIFT(shr_u32, u32, 32, >>)
CONSTANT_SHIFT(shr_u64, u64, 64, >>)
CONSTANT_SHIFT(shr_s32, s32, 32, >>)

HD_INLINE u32 funnel_left(u32 low, u32 high, u32 amount)
{
    return left32(high, amount) | right32(low, 32 - amount);
}

HD_TERNARY(shf_l_wrap, u32, u32, u32, u32, funnel_left(a, b, c & 31))
HD_TERNARY(shf_l_clamp, u32, u32, u32, u32, funnel_left(a, b, HD_LESSER(c, 32)))
HD_TERNARY(shf_r_wrap, u32, u32, u32, u32, funnel_left(a, b, 32 - (c & 31)))
HD_TERNARY(shf_r_clamp, u32, u32, u32, u32, funnel_left(a, b, 32 - HD_LESSER(c, 32)))

// clang-format off
HD_FAMILY(logic,
    HD_FORM("and.b16|b32",     "=T T T",             and_32,      INT, 1, 1),
    HD_FORM("and.b64",         "=T T T",             and_64,      INT, 2, 1),
    HD_FORM("and.pred",        "=pred !pred !pred",  and_pred,    INT, 1, 1),
    HD_FORM("or.b16|b32",      "=T T T",             or_32,       INT, 1, 1),
    HD_FORM("or.b64",          "=T T T",             or_64,       INT, 2, 1),
    HD_FORM("or.pred",         "=pred !pred !pred",  or_pred,     INT, 1, 1),
    HD_FORM("xor.b16|b32",     "=T T T",             xor_32,      INT, 1, 1),
    HD_FORM("xor.b64",         "=T T T",             xor_64,      INT, 2, 1),
    HD_FORM("xor.pred",        "=pred !pred !pred",  xor_pred,    INT, 1, 1),
    HD_FORM("not.b16|b32",     "=T T",               not_32,      INT, 1, 1),
    HD_FORM("not.b64",         "=T T",               not_64,      INT, 2, 1),
    HD_FORM("not.pred",        "=pred !pred",        not_pred,    INT, 1, 1),
    HD_FORM("cnot.b16",        "=T T",               cnot_16,     INT, 2, 2),
    HD_FORM("cnot.b32",        "=T T",               cnot_32,     INT, 2, 2),
    HD_FORM("cnot.b64",        "=T T",               cnot_64,     INT, 4, 3),
    HD_FORM("lop3.b32",        "=T T T T u32",       lop3,        INT, 1, 1, .refine = table_at_4),
    HD_FORM("lop3.or|and.b32", "=T |pred T T T u32 !pred", lop3_and_test, INT, 1, 1,
            .refine = table_at_5),
    HD_FORM("shl.b16|b32",     "=T T u32",   shl_32,      INT, 1, 1, .refine = refine_shl_32),
    HD_FORM("shl.b64",         "=T T u32",   shl_64,      INT, 2, 1, .refine = refine_shl_64),
    HD_FORM("shr.b16|u16",     "=T T u32",   shr_u16,     INT, 2, 2),
    HD_FORM("shr.b32|u32",     "=T T u32",   shr_u32,     INT, 1, 1, .refine = refine_shr_u32),
    HD_FORM("shr.b64|u64",     "=T T u32",   shr_u64,     INT, 2, 1, .refine = refine_shr_u64),
    HD_FORM("shr.s16",         "=T T u32",   shr_s16,     INT, 2, 2),
    HD_FORM("shr.s32",         "=T T u32",   shr_s32,     INT, 1, 1, .refine = refine_shr_s32),
    HD_FORM("shr.s64",         "=T T u32",   shr_s64,     INT, 2, 1),
    HD_FORM("shf.l.wrap.b32",  "=T T T u32", shf_l_wrap,  INT, 1, 1),
    HD_FORM("shf.l.clamp.b32", "=T T T u32", shf_l_clamp, INT, 1, 1),
    HD_FORM("shf.r.wrap.b32",  "=T T T u32", shf_r_wrap,  INT, 1, 1),
    HD_FORM("shf.r.clamp.b32", "=T T T u32", shf_r_clamp, INT, 1, 1));
// clang-format on
