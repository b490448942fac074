/* Comparisons (PTX ISA 9.7.6 and 9.7.7), and testp. Each of the 18 operators is one of a few tests,
 * with its operands swapped or its outcome inverted. */
#include "isa/instructions/halves.h"
#include "isa/instructions/lanewise.h"

typedef enum { EQUAL, LESS, AT_MOST, UNEQUAL, UNORDERED, TESTS } test;

typedef struct {
    uint8_t test, swapped, inverted;
} recipe;

#define OPERATORS "eq|ne|lt|le|gt|ge|lo|ls|hi|hs|equ|neu|ltu|leu|gtu|geu|num|nan"
enum { EQ, NE, LT, LE, GT, GE, LO, LS, HI, HS, EQU, NEU, LTU, LEU, GTU, GEU, NUM, IS_NAN };

static const recipe integer_recipes[] = {
    [EQ] = {EQUAL, 0, 0}, [NE] = {EQUAL, 0, 1}, [LT] = {LESS, 0, 0}, [LE] = {LESS, 1, 1},
    [GT] = {LESS, 1, 0},  [GE] = {LESS, 0, 1},  [LO] = {LESS, 0, 0}, [LS] = {LESS, 1, 1},
    [HI] = {LESS, 1, 0},  [HS] = {LESS, 0, 1},
};

static const recipe float_recipes[] = {
    [EQ] = {EQUAL, 0, 0},      [NE] = {UNEQUAL, 0, 0},       [LT] = {LESS, 0, 0},
    [LE] = {AT_MOST, 0, 0},    [GT] = {LESS, 1, 0},          [GE] = {AT_MOST, 1, 0},
    [EQU] = {UNEQUAL, 0, 1},   [NEU] = {EQUAL, 0, 1},        [LTU] = {AT_MOST, 1, 1},
    [LEU] = {LESS, 1, 1},      [GTU] = {AT_MOST, 0, 1},      [GEU] = {LESS, 0, 1},
    [NUM] = {UNORDERED, 0, 1}, [IS_NAN] = {UNORDERED, 0, 0},
};

/* The choices: the first three from the pattern, and the rest from the refine. */
enum { OPERATOR, FTZ, COMBINE, TYPE = HD_MAX_CHOICES - 4, TEST, SWAPPED, INVERTED };
enum { ALONE, AND, OR, XOR };

/* ---- The tests, each as a function and as the handler of a plain setp ---- */

typedef hd_lanes test_function(const void *first, const void *second);

#define DEFINE_TEST(name, T, expression)                                              \
    static inline hd_lanes name##_##T(const void *first, const void *second)          \
    {                                                                                 \
        hd_row32 holds;                                                               \
        HD_EACH_LANE(lane) {                                                          \
            T a = T##_at(first, lane), b = T##_at(second, lane);                      \
            holds.s[lane] = (expression) ? -1 : 0;                                    \
        }                                                                             \
        return hd_lanes_of_row(&holds);                                               \
    }                                                                                 \
    HD_HANDLER(setp_##name##_##T)                                                     \
    {                                                                                 \
        const void *first = hd_locate(warp, op->operands[2 + op->choice[SWAPPED]]);   \
        const void *second = hd_locate(warp, op->operands[3 - op->choice[SWAPPED]]);  \
        hd_lanes holds = name##_##T(first, second) ^ -(hd_lanes)op->choice[INVERTED]; \
        hd_write_predicate(warp, op, 0, lanes, holds);                                \
        hd_write_predicate(warp, op, 1, lanes, ~holds);                               \
    }
#define INTEGER_TESTS(N)             \
    DEFINE_TEST(equal, u##N, a == b) \
    DEFINE_TEST(less, u##N, a < b)   \
    DEFINE_TEST(less, s##N, a < b)
#define FLOAT_TESTS(T)                         \
    DEFINE_TEST(equal, T, a == b)              \
    DEFINE_TEST(less, T, a < b)                \
    DEFINE_TEST(at_most, T, a <= b)            \
    DEFINE_TEST(unequal, T, (a < b) | (a > b)) \
    DEFINE_TEST(unordered, T, isunordered(a, b))

INTEGER_TESTS(16)
INTEGER_TESTS(32)
INTEGER_TESTS(64)
FLOAT_TESTS(f32)
FLOAT_TESTS(f64)

// clang-format off
#define BOTH(name) {name, setp_##name}
#define INTEGERS(N)                                        \
    [HD_B##N] = {BOTH(equal_u##N)},                        \
    [HD_U##N] = {BOTH(equal_u##N), BOTH(less_u##N)},       \
    [HD_S##N] = {BOTH(equal_u##N), BOTH(less_s##N)}
#define FLOATS(T) \
    {BOTH(equal_##T), BOTH(less_##T), BOTH(at_most_##T), BOTH(unequal_##T), BOTH(unordered_##T)}
// clang-format on

static const struct {
    test_function *function;
    hd_compute_function *plain_setp;
} tests[HD_TYPE_COUNT][TESTS] = {
    INTEGERS(16), INTEGERS(32), INTEGERS(64), [HD_F32] = FLOATS(f32), [HD_F64] = FLOATS(f64),
};

/* ---- Any type and modifiers ---- */

static bool is_f16(hd_type type)
{
    return type == HD_F16 || type == HD_F16X2;
}

static bool is_bf16(hd_type type)
{
    return type == HD_BF16 || type == HD_BF16X2;
}

static bool is_pair(hd_type type)
{
    return type == HD_F16X2 || type == HD_BF16X2;
}

/* 16-bit floats, and f32 with .ftz, are turned into plain f32 first. */
static bool needs_preparing(const hd_instruction *op)
{
    return op->choice[FTZ] || is_f16(op->choice[TYPE]) || is_bf16(op->choice[TYPE]);
}

static void prepare(const hd_instruction *op, const hd_row32 *from, unsigned shift, hd_row32 *to)
{
    f32 least = op->choice[FTZ] ? HD_MIN_F16 : 0;
    if (is_f16(op->choice[TYPE]))
        HD_EACH_LANE(i)
            to->f[i] = hd_zero_below(hd_from_f16(from->u[i] >> shift), least);
    else if (is_bf16(op->choice[TYPE]))
        HD_EACH_LANE(i)
            to->f[i] = hd_from_bf16(from->u[i] >> shift);
    else
        HD_EACH_LANE(i)
            to->f[i] = hd_flush(from->f[i], true);
}

/* Compares operands `a` and `a + 1`; of a pair, the halves that start at bit `shift`. */
static hd_lanes compare(const hd_warp_state *warp, const hd_instruction *op, unsigned a,
                        unsigned shift)
{
    const void *first = hd_locate(warp, op->operands[a + op->choice[SWAPPED]]);
    const void *second = hd_locate(warp, op->operands[a + 1 - op->choice[SWAPPED]]);
    hd_lanes inverter = -(hd_lanes)op->choice[INVERTED];
    if (!needs_preparing(op))
        return tests[op->choice[TYPE]][op->choice[TEST]].function(first, second) ^ inverter;
    hd_row32 x, y;
    prepare(op, first, shift, &x);
    prepare(op, second, shift, &y);
    return tests[HD_F32][op->choice[TEST]].function(&x, &y) ^ inverter;
}

static hd_lanes combine(const hd_warp_state *warp, const hd_instruction *op, hd_lanes holds,
                        unsigned c)
{
    if (op->choice[COMBINE] == ALONE)
        return holds;
    hd_lanes other = hd_read_predicate(warp, op, c);
    if (op->choice[COMBINE] == XOR)
        return holds ^ other;
    return op->choice[COMBINE] == AND ? holds & other : holds | other;
}

HD_HANDLER(setp)
{
    hd_lanes holds = compare(warp, op, 2, 0);
    hd_lanes second = is_pair(op->choice[TYPE]) ? compare(warp, op, 2, 16) : ~holds;
    hd_lanes p = combine(warp, op, holds, 4), q = combine(warp, op, second, 4);
    hd_write_predicate(warp, op, 0, lanes, p);
    hd_write_predicate(warp, op, 1, lanes, q);
}

/* What set writes for true; for a pair, in each half. */
static u32 truth(hd_type type)
{
    if (is_f16(type) || is_bf16(type))
        return is_f16(type) ? HD_ONE_F16 * 0x10001 : HD_ONE_BF16 * 0x10001;
    return type == HD_F32 ? hd_float_bits(1) : UINT32_MAX;
}

HD_HANDLER(set)
{
    hd_lanes low = combine(warp, op, compare(warp, op, 1, 0), 3);
    hd_lanes high =
        is_pair(op->choice[TYPE]) ? combine(warp, op, compare(warp, op, 1, 16), 3) : low;
    u32 value = truth(op->types[0]);
    hd_row32 lows, highs;
    hd_row_of_lanes(&lows, low);
    hd_row_of_lanes(&highs, high);
    HD_COMPUTE(u32, u32 mask = (lows.u[lane] & 0xffff) | highs.u[lane] << 16, value & mask)
}

/* ---- Decoding ---- */

static bool operator_fits(unsigned comparison, char kind)
{
    if (kind == 'f')
        return comparison <= GE || comparison >= EQU;
    return comparison <= (kind == 'u' ? HS : kind == 's' ? GE : NE);
}

/* `selections` is the number of machine operations that turn the outcome into a value. */
static bool refine(hd_decoding *decoding, hd_type type, bool combined, unsigned selections)
{
    uint8_t *choice = decoding->op->choice;
    const hd_type_info *info = &hd_types[type];
    if (!operator_fits(choice[OPERATOR], info->kind) || combined != (choice[COMBINE] != ALONE) ||
        (choice[FTZ] && type != HD_F32 && !is_f16(type)))
        return false;
    recipe how = (info->kind == 'f' ? float_recipes : integer_recipes)[choice[OPERATOR]];
    choice[TYPE] = (uint8_t)type;
    choice[TEST] = how.test;
    choice[SWAPPED] = how.swapped;
    choice[INVERTED] = how.inverted;

    if (is_f16(type) || is_bf16(type)) {
        hd_set_cost(decoding, HD_COST_FP16, 1, 1);
    } else {
        unsigned count = (info->bits == 64 && type != HD_F64 ? 2 : 1) + selections;
        hd_set_cost(decoding, type == HD_F64 ? HD_COST_FP64 : HD_COST_INT, count, count);
    }
    return true;
}

static bool refine_setp(hd_decoding *decoding)
{
    hd_instruction *op = decoding->op;
    if (!refine(decoding, op->types[0], false, 0))
        return false;
    if (!needs_preparing(op))
        op->compute = tests[op->types[0]][op->choice[TEST]].plain_setp;
    return true;
}

static bool refine_combined_setp(hd_decoding *decoding)
{
    return refine(decoding, decoding->op->types[0], true, 0);
}

static bool result_fits(hd_type result, hd_type source)
{
    if (is_pair(source) || is_pair(result))
        return result == source || result == HD_U32 || result == HD_S32;
    if (result == HD_F16 || result == HD_BF16)
        return source != HD_BF16 || result == HD_BF16;
    bool from_half = source == HD_F16 || source == HD_BF16;
    return result == HD_F32 ? !from_half : hd_types[result].bits == 32 || from_half;
}

static bool refine_any_set(hd_decoding *decoding, bool combined)
{
    const uint8_t *types = decoding->op->types;
    return result_fits(types[0], types[1]) && refine(decoding, types[1], combined, 1);
}

static bool refine_set(hd_decoding *decoding)
{
    return refine_any_set(decoding, false);
}

static bool refine_combined_set(hd_decoding *decoding)
{
    return refine_any_set(decoding, true);
}

/* ---- testp ---- */

#define PROPERTIES "finite|infinite|number|notanumber|normal|subnormal"
enum { ZERO = 1, SUBNORMAL = 2, NORMAL = 4, INFINITE = 8, NOT_A_NUMBER = 16 };

/* The classes that have each property. The manual counts zero as normal. */
static const u32 classes_with[] = {
    ZERO | SUBNORMAL | NORMAL,
    INFINITE,
    ZERO | SUBNORMAL | NORMAL | INFINITE,
    NOT_A_NUMBER,
    ZERO | NORMAL,
    SUBNORMAL,
};

#define TESTP(T)                                                                                   \
    HD_HANDLER(testp_##T)                                                                          \
    {                                                                                              \
        hd_row32 holds;                                                                            \
        HD_EACH_LANE(lane) {                                                                       \
            u32 class = (u32)__builtin_fpclassify(NOT_A_NUMBER, INFINITE, NORMAL, SUBNORMAL, ZERO, \
                                                  HD_SOURCE(T, 1));                                \
            holds.s[lane] = class & classes_with[op->choice[0]] ? -1 : 0;                          \
        }                                                                                          \
        hd_write_predicate(warp, op, 0, lanes, hd_lanes_of_row(&holds));                           \
    }

TESTP(f32)
TESTP(f64)

#define MODIFIERS OPERATORS ".ftz?.and|or|xor?"
#define SOURCES "b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64|f16|f16x2|bf16|bf16x2"
#define SETP "setp." MODIFIERS "." SOURCES
#define SET "set." MODIFIERS ".u16|s16|u32|s32|f32|f16|f16x2|bf16|bf16x2." SOURCES

// clang-format off
HD_FAMILY(compare,
    HD_FORM(SETP, "=pred |pred T T",       setp, INT, 1, 1, .refine = refine_setp),
    HD_FORM(SETP, "=pred |pred T T !pred", setp, INT, 1, 1, .refine = refine_combined_setp),
    HD_FORM(SET,  "=T U U",                set,  INT, 1, 1, .refine = refine_set),
    HD_FORM(SET,  "=T U U !pred",          set,  INT, 1, 1, .refine = refine_combined_set),
    HD_FORM("testp." PROPERTIES ".f32", "=pred T", testp_f32, INT,  1, 1),
    HD_FORM("testp." PROPERTIES ".f64", "=pred T", testp_f64, FP64, 1, 1));
// clang-format on
