/* Integer arithmetic (PTX ISA 9.7.1). Counts and chains are estimates of what ptxas emits for
 * Volta, which has 32-bit integer units and no divider. */
#include "isa/instructions/lanewise.h"

HD_INLINE s32 saturate(s64 x)
{
    return (s32)HD_GREATER(HD_LESSER(x, INT32_MAX), INT32_MIN);
}

HD_BINARY(add_32, u32, u32, u32, a + b)
HD_BINARY(add_64, u64, u64, u64, a + b)
HD_BINARY(add_sat, s32, s32, s32, saturate((s64)a + b))
HD_BINARY(sub_32, u32, u32, u32, a - b)
HD_BINARY(sub_64, u64, u64, u64, a - b)
HD_BINARY(sub_sat, s32, s32, s32, saturate((s64)a - b))
HD_UNARY(neg_32, u32, u32, -a)
HD_UNARY(neg_64, u64, u64, -a)
HD_UNARY(abs_16, u32, s16, a < 0 ? -a : a)
HD_UNARY(abs_32, u32, s32, a < 0 ? -(u32)a : (u32)a)
HD_UNARY(abs_64, u64, s64, a < 0 ? -(u64)a : (u64)a)

/* ---- Products ---- */

HD_BINARY(mul_lo_32, u32, u32, u32, (a * b))
HD_BINARY(mul_lo_64, u64, u64, u64, (a * b))
HD_TERNARY(mad_lo_32, u32, u32, u32, u32, (a * b) + c)
HD_TERNARY(mad_lo_64, u64, u64, u64, u64, (a * b) + c)

/* T has N bits, and its products fit in W. U is T without a sign. */
#define HIGH_PRODUCTS(T, N, W, U)                     \
    HD_BINARY(mul_hi_##T, U, T, T, ((W)a * b) >> (N)) \
    HD_TERNARY(mad_hi_##T, U, T, T, U, (U)(((W)a * b) >> (N)) + c)
#define WIDE_PRODUCTS(T, W, U)                   \
    HD_BINARY(mul_wide_##T, U, T, T, ((W)a * b)) \
    HD_TERNARY(mad_wide_##T, U, T, T, U, (U)((W)a * b) + c)

HIGH_PRODUCTS(u16, 16, u32, u32)
HIGH_PRODUCTS(s16, 16, s32, u32)
HIGH_PRODUCTS(u32, 32, u64, u32)
HIGH_PRODUCTS(s32, 32, s64, u32)
HIGH_PRODUCTS(u64, 64, u128, u64)
HIGH_PRODUCTS(s64, 64, s128, u64)
WIDE_PRODUCTS(u16, u32, u32)
WIDE_PRODUCTS(s16, s32, u32)
WIDE_PRODUCTS(u32, u64, u64)
WIDE_PRODUCTS(s32, s64, u64)
HD_TERNARY(mad_hi_sat, s32, s32, s32, s32, saturate((((s64)a * b) >> 32) + c))

/* The choices are .lo|hi and .u32|s32. */
HD_INLINE u32 product24(const hd_instruction *op, u32 a, u32 b)
{
    s64 product = (s64)hd_field(a, 0, 24, op->choice[1]) * hd_field(b, 0, 24, op->choice[1]);
    return (u32)((u64)product >> (16 * op->choice[0]));
}

HD_BINARY(mul24, u32, u32, u32, product24(op, a, b))
HD_TERNARY(mad24, u32, u32, u32, u32, product24(op, a, b) + c)
HD_TERNARY(mad24_hi_sat, s32, u32, u32, s32,
           saturate((((s64)hd_field(a, 0, 24, 1) * hd_field(b, 0, 24, 1)) >> 16) + c))

/* The `count` parts of `a`, times as many bytes of `b`. The first two choices are their signs. */
HD_INLINE u32 dot_product(const hd_instruction *op, u32 a, u32 b, unsigned count)
{
    u32 sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += (u32)(hd_field(a, 32 / count * i, 32 / count, op->choice[0]) *
                     hd_field(b, 8 * i, 8, op->choice[1]));
    return sum;
}

HD_TERNARY(dp4a, u32, u32, u32, u32, c + dot_product(op, a, b, 4))
HD_TERNARY(dp2a, u32, u32, u32, u32, c + dot_product(op, a, b >> (16 * op->choice[2]), 2))

/* ---- Quotients. The manual leaves division by zero open; hardware gives all ones. ---- */

/* Hosts divide doubles in vectors, but not integers. The quotient of two 32-bit numbers is never
 * so close to an integer that rounding to 53 bits reaches it. */
HD_INLINE u32 quotient_u32(u32 a, u32 b)
{
    return (u32)((f64)a / (f64)HD_GREATER(b, 1));
}

HD_INLINE u32 quotient_s32(s32 a, s32 b)
{
    u32 quotient = (u32)(s32)((f64)a / (f64)((u32)b + 1 > 1 ? b : 1));
    return b == -1 ? -quotient : quotient;
}

HD_INLINE u64 quotient_u64(u64 a, u64 b)
{
    return a / HD_GREATER(b, 1);
}

HD_INLINE u64 quotient_s64(s64 a, s64 b)
{
    return (u64)b + 1 > 1 ? (u64)(a / b) : -(u64)a;
}

#define QUOTIENTS(T, U, quotient)                           \
    HD_BINARY(div_##T, U, T, T, b ? quotient(a, b) : ~(U)0) \
    HD_BINARY(rem_##T, U, T, T, b ? (U)a - quotient(a, b) * (U)b : ~(U)0)

QUOTIENTS(u16, u32, quotient_u32)
QUOTIENTS(s16, u32, quotient_s32)
QUOTIENTS(u32, u32, quotient_u32)
QUOTIENTS(s32, u32, quotient_s32)
QUOTIENTS(u64, u64, quotient_u64)
QUOTIENTS(s64, u64, quotient_s64)

/* A known divisor becomes a multiplication by its reciprocal, and a few shifts. */
static bool by_constant(hd_decoding *decoding)
{
    unsigned count = hd_types[decoding->op->types[0]].bits == 64 ? 12 : 4;
    if (hd_is_constant(decoding, 2))
        hd_set_cost(decoding, HD_COST_INT_MUL, count, count);
    return true;
}

/* ---- Order ---- */

#define ORDERED(T, U)                             \
    HD_BINARY(min_##T, T, T, T, HD_LESSER(a, b))  \
    HD_BINARY(max_##T, T, T, T, HD_GREATER(a, b)) \
    HD_TERNARY(sad_##T, U, T, T, U, c + ((U)HD_GREATER(a, b) - (U)HD_LESSER(a, b)))

ORDERED(u16, u32)
ORDERED(s16, u32)
ORDERED(u32, u32)
ORDERED(s32, u32)
ORDERED(u64, u64)
ORDERED(s64, u64)
HD_BINARY(min_relu, s32, s32, s32, HD_GREATER(HD_LESSER(a, b), 0))
HD_BINARY(max_relu, s32, s32, s32, HD_GREATER(HD_GREATER(a, b), 0))

/* ---- Two 16-bit numbers in a register. The choices are .u16x2|s16x2 and .relu. ---- */

#define PACKED(name, expression)                                                  \
    HD_INLINE u32 name##_half(u32 x, u32 y, u32 is_signed, u32 relu)              \
    {                                                                             \
        s32 a = hd_field(x, 0, 16, is_signed), b = hd_field(y, 0, 16, is_signed); \
        s32 result = (expression), least = -(s32)(relu ^ 1) * 0x10000;            \
        return (u32)HD_GREATER(result, least) & 0xffff;                           \
    }                                                                             \
    HD_BINARY(name, u32, u32, u32,                                                \
              name##_half(a, b, op->choice[0], op->choice[1]) |                   \
                  name##_half(a >> 16, b >> 16, op->choice[0], op->choice[1]) << 16)

PACKED(add_16x2, a + b)
PACKED(min_16x2, HD_LESSER(a, b))
PACKED(max_16x2, HD_GREATER(a, b))

static bool relu_is_signed(hd_decoding *decoding)
{
    return decoding->op->choice[0] || !decoding->op->choice[1];
}

/* HD_FORM for a macro that hands on a (count, chain) pair as `PAIR pair`. */
#define COSTED(...) HD_FORM(__VA_ARGS__)
#define PAIR(...) __VA_ARGS__

/* The rows of one type T. The costs are (count, chain) pairs. */
#define TYPED_ROWS(T, high, extreme, difference, division)                                   \
    COSTED("mul.hi." #T, "=T T T", mul_hi_##T, INT_MUL, PAIR high),                          \
        COSTED("mad.hi." #T, "=T T T T", mad_hi_##T, INT_MUL, PAIR high),                    \
        COSTED("min." #T, "=T T T", min_##T, INT, PAIR extreme),                             \
        COSTED("max." #T, "=T T T", max_##T, INT, PAIR extreme),                             \
        COSTED("sad." #T, "=T T T T", sad_##T, INT, PAIR difference),                        \
        COSTED("div." #T, "=T T T", div_##T, INT_MUL, PAIR division, .refine = by_constant), \
        COSTED("rem." #T, "=T T T", rem_##T, INT_MUL, PAIR division, .refine = by_constant)

// clang-format off
HD_FAMILY(integer,
    HD_FORM("add.u16|s16|u32|s32",       "=T T T",       add_32,       INT,     1, 1),
    HD_FORM("add.u64|s64",               "=T T T",       add_64,       INT,     2, 2),
    HD_FORM("add.sat.s32",               "=T T T",       add_sat,      INT,     4, 3),
    HD_FORM("add.u16x2|s16x2",           "=T T T",       add_16x2,     INT,     1, 1),
    HD_FORM("sub.u16|s16|u32|s32",       "=T T T",       sub_32,       INT,     1, 1),
    HD_FORM("sub.u64|s64",               "=T T T",       sub_64,       INT,     2, 2),
    HD_FORM("sub.sat.s32",               "=T T T",       sub_sat,      INT,     4, 3),
    HD_FORM("neg.s16|s32",               "=T T",         neg_32,       INT,     1, 1),
    HD_FORM("neg.s64",                   "=T T",         neg_64,       INT,     2, 2),
    HD_FORM("abs.s16",                   "=T T",         abs_16,       INT,     2, 2),
    HD_FORM("abs.s32",                   "=T T",         abs_32,       INT,     1, 1),
    HD_FORM("abs.s64",                   "=T T",         abs_64,       INT,     5, 3),
    HD_FORM("mul.lo.u16|s16|u32|s32",    "=T T T",       mul_lo_32,    INT_MUL, 1, 1),
    HD_FORM("mul.lo.u64|s64",            "=T T T",       mul_lo_64,    INT_MUL, 4, 3),
    HD_FORM("mul.wide.u16",              "=u32 T T",     mul_wide_u16, INT_MUL, 1, 1),
    HD_FORM("mul.wide.s16",              "=s32 T T",     mul_wide_s16, INT_MUL, 1, 1),
    HD_FORM("mul.wide.u32",              "=u64 T T",     mul_wide_u32, INT_MUL, 1, 1),
    HD_FORM("mul.wide.s32",              "=s64 T T",     mul_wide_s32, INT_MUL, 1, 1),
    HD_FORM("mad.lo.u16|s16|u32|s32",    "=T T T T",     mad_lo_32,    INT_MUL, 1, 1),
    HD_FORM("mad.lo.u64|s64",            "=T T T T",     mad_lo_64,    INT_MUL, 4, 3),
    HD_FORM("mad.wide.u16",              "=u32 T T u32", mad_wide_u16, INT_MUL, 1, 1),
    HD_FORM("mad.wide.s16",              "=s32 T T s32", mad_wide_s16, INT_MUL, 1, 1),
    HD_FORM("mad.wide.u32",              "=u64 T T u64", mad_wide_u32, INT_MUL, 1, 1),
    HD_FORM("mad.wide.s32",              "=s64 T T s64", mad_wide_s32, INT_MUL, 1, 1),
    HD_FORM("mad.hi.sat.s32",            "=T T T T",     mad_hi_sat,   INT_MUL, 5, 4),
    HD_FORM("mul24.lo|hi.u32|s32",       "=T T T",       mul24,        INT_MUL, 3, 2),
    HD_FORM("mad24.lo|hi.u32|s32",       "=T T T T",     mad24,        INT_MUL, 3, 2),
    HD_FORM("mad24.hi.sat.s32",          "=T T T T",     mad24_hi_sat, INT_MUL, 8, 6),
    HD_FORM("dp4a.u32|s32.u32|s32",       "=b32 T U b32", dp4a,        INT_MUL, 1, 1),
    HD_FORM("dp2a.u32|s32.u32|s32.lo|hi", "=b32 T U b32", dp2a,        INT_MUL, 1, 1),
    HD_FORM("min.relu.s32",              "=T T T",       min_relu,     INT,     1, 1),
    HD_FORM("max.relu.s32",              "=T T T",       max_relu,     INT,     1, 1),
    HD_FORM("min.u16x2|s16x2.relu?",     "=T T T",       min_16x2,     INT,     1, 1,
            .refine = relu_is_signed),
    HD_FORM("max.u16x2|s16x2.relu?",     "=T T T",       max_16x2,     INT,     1, 1,
            .refine = relu_is_signed),
    /*              .hi      min, max sad     div, rem */
    TYPED_ROWS(u16, (2, 2),  (1, 1),  (1, 1), (12, 12)),
    TYPED_ROWS(s16, (2, 2),  (1, 1),  (1, 1), (16, 16)),
    TYPED_ROWS(u32, (1, 1),  (1, 1),  (1, 1), (19, 19)),
    TYPED_ROWS(s32, (1, 1),  (1, 1),  (1, 1), (25, 22)),
    TYPED_ROWS(u64, (7, 5),  (4, 3),  (8, 5), (70, 56)),
    TYPED_ROWS(s64, (14, 8), (4, 3),  (8, 5), (84, 62)));
// clang-format on
