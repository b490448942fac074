/* Constant expressions, as in section 4.5 of the PTX manual. */
#include "isa/parse/parser.h"

#include <inttypes.h>

typedef enum {
    OR_ELSE,
    AND_ALSO,
    OR,
    XOR,
    AND,
    EQUAL,
    UNEQUAL,
    LESS,
    GREATER,
    AT_MOST,
    AT_LEAST,
    LEFT,
    RIGHT,
    PLUS,
    MINUS,
    TIMES,
    OVER,
    MODULO,
    OPERATORS
} binary;

static const struct {
    const char *text;
    unsigned precedence;
} operators[OPERATORS] = {
    {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4},  {"&", 5},  {"==", 6},
    {"!=", 6}, {"<", 7},  {">", 7}, {"<=", 7}, {">=", 7}, {"<<", 8},
    {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10},
};

static hd_number integer(uint64_t bits, bool is_unsigned)
{
    return (hd_number){HD_TERM_INTEGER, is_unsigned, bits};
}

static hd_number real(double value)
{
    hd_number number = {.kind = HD_TERM_FLOAT64};
    memcpy(&number.bits, &value, sizeof value);
    return number;
}

static double value_of(hd_number number)
{
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } pun = {number.bits};
    if (number.kind == HD_TERM_INTEGER)
        return number.is_unsigned ? (double)number.bits : (double)(int64_t)number.bits;
    return number.kind == HD_TERM_FLOAT32 ? pun.narrow : pun.wide;
}

bool hd_term_bits(const hd_term *term, hd_type type, uint64_t *bits)
{
    const hd_type_info *info = &hd_types[type];
    unsigned width = term->kind == HD_TERM_FLOAT32 ? 32 : 64;
    double value = value_of((hd_number){(hd_term_kind)term->kind, false, term->value});
    *bits = term->value;
    if (term->kind != HD_TERM_INTEGER && width == info->bits)
        return true;
    if (type == HD_F64) {
        *bits = real(value).bits;
    } else if (type == HD_F32 || (type == HD_B32 && term->kind == HD_TERM_FLOAT64)) {
        float narrow = (float)value;
        *bits = 0;
        memcpy(bits, &narrow, sizeof narrow);
    } else {
        return term->kind == HD_TERM_INTEGER;
    }
    return true;
}

static bool compare(binary op, bool less, bool equal, bool greater)
{
    switch (op) {
    case EQUAL:
        return equal;
    case UNEQUAL:
        return !equal;
    case LESS:
        return less;
    case GREATER:
        return greater;
    case AT_MOST:
        return less || equal;
    default:
        return greater || equal;
    }
}

static hd_number apply_to_reals(hd_parser *p, hd_place place, binary op, double a, double b)
{
    if (op >= EQUAL && op <= AT_LEAST)
        return integer(compare(op, a<b, a == b, a> b), false);
    if (op < PLUS || op > OVER)
        hd_parser_fail(p, place, "'%s' needs integers", operators[op].text);
    return real(op == PLUS ? a + b : op == MINUS ? a - b : op == TIMES ? a * b : a / b);
}

static hd_number divide(hd_parser *p, hd_place place, binary op, hd_number a, hd_number b)
{
    if (!b.bits) {
        hd_parser_fail(p, place, "division by zero");
        return a;
    }
    if (op == MODULO)
        return integer(a.bits % b.bits, false);
    if (a.is_unsigned || b.is_unsigned)
        return integer(a.bits / b.bits, true);
    return integer(b.bits == UINT64_MAX ? -a.bits : (uint64_t)((int64_t)a.bits / (int64_t)b.bits),
                   false);
}

static hd_number apply(hd_parser *p, hd_place place, binary op, hd_number left, hd_number right)
{
    if (left.kind != HD_TERM_INTEGER || right.kind != HD_TERM_INTEGER)
        return apply_to_reals(p, place, op, value_of(left), value_of(right));
    uint64_t a = left.bits, b = right.bits;
    bool is_unsigned = left.is_unsigned || right.is_unsigned;
    bool less = is_unsigned ? a < b : (int64_t)a < (int64_t)b;
    uint64_t sign = left.is_unsigned ? 0 : -(a >> 63);
    switch (op) {
    case OR_ELSE:
        return integer(a || b, false);
    case AND_ALSO:
        return integer(a && b, false);
    case OR:
        return integer(a | b, true);
    case XOR:
        return integer(a ^ b, true);
    case AND:
        return integer(a & b, true);
    case LEFT:
        return integer(b < 64 ? a << b : 0, left.is_unsigned);
    case RIGHT:
        return integer(b < 64 ? ((a ^ sign) >> b) ^ sign : sign, left.is_unsigned);
    case PLUS:
        return integer(a + b, is_unsigned);
    case MINUS:
        return integer(a - b, is_unsigned);
    case TIMES:
        return integer(a * b, is_unsigned);
    case OVER:
    case MODULO:
        return divide(p, place, op, left, right);
    default:
        return integer(compare(op, less, a == b, !less && a != b), false);
    }
}

static hd_number parse_unary(hd_parser *p);

static uint64_t need_integer(hd_parser *p, hd_number (*parse)(hd_parser *))
{
    hd_place place = p->token.place;
    hd_number number = parse(p);
    if (number.kind != HD_TERM_INTEGER)
        hd_parser_fail(p, place, "expected an integer, but found a floating-point number");
    return number.bits;
}

static hd_number parse_parenthesis(hd_parser *p)
{
    bool is_unsigned = hd_accept(p, ".u64");
    if (is_unsigned || hd_accept(p, ".s64")) {
        hd_expect(p, ")");
        return integer(need_integer(p, parse_unary), is_unsigned);
    }
    hd_number number = hd_parse_expression(p);
    hd_expect(p, ")");
    return number;
}

static hd_number negate(hd_number number)
{
    if (number.kind == HD_TERM_INTEGER)
        number.bits = -number.bits;
    else
        number.bits ^= hd_bit(number.kind == HD_TERM_FLOAT32 ? 31 : 63);
    return number;
}

static hd_number parse_unary(hd_parser *p)
{
    hd_number number = integer(0, false);
    if (!hd_parser_descend(p))
        return number;
    if (p->token.kind == HD_TOKEN_NUMBER) {
        number = p->token.number;
        hd_next_token(p);
    } else if (hd_accept(p, "-")) {
        number = negate(parse_unary(p));
    } else if (hd_accept(p, "+")) {
        number = parse_unary(p);
    } else if (hd_accept(p, "!")) {
        number = integer(!need_integer(p, parse_unary), false);
    } else if (hd_accept(p, "~")) {
        number = integer(~need_integer(p, parse_unary), true);
    } else if (hd_accept(p, "(")) {
        number = parse_parenthesis(p);
    } else if (hd_accept(p, "WARP_SZ")) {
        number = integer(HD_LANES, false);
    } else {
        hd_parser_expected(p, "a value");
    }
    p->nesting--;
    return number;
}

static hd_number parse_binary(hd_parser *p, unsigned least_precedence)
{
    hd_number left = parse_unary(p);
    while (p->token.kind == HD_TOKEN_MARK && !strchr(",;]})", p->token.text[0])) {
        unsigned op = 0;
        while (op < OPERATORS && !hd_at(p, operators[op].text))
            op++;
        if (op == OPERATORS || operators[op].precedence < least_precedence)
            break;
        hd_place place = p->token.place;
        hd_next_token(p);
        left = apply(p, place, (binary)op, left, parse_binary(p, operators[op].precedence + 1));
    }
    return left;
}

hd_number hd_parse_expression(hd_parser *p)
{
    hd_number condition = parse_binary(p, 1);
    if (!hd_accept(p, "?") || !hd_parser_descend(p))
        return condition;
    hd_number if_true = hd_parse_expression(p);
    hd_expect(p, ":");
    hd_number if_false = hd_parse_expression(p);
    p->nesting--;
    hd_number chosen = condition.bits ? if_true : if_false;
    chosen.is_unsigned = if_true.is_unsigned || if_false.is_unsigned;
    return chosen;
}

uint64_t hd_parse_integer(hd_parser *p)
{
    return need_integer(p, hd_parse_expression);
}

uint64_t hd_parse_count(hd_parser *p, uint64_t limit)
{
    hd_place place = p->token.place;
    uint64_t count = need_integer(p, parse_unary);
    if (count > limit)
        hd_parser_fail(p, place, "%" PRId64 " is outside 0..%" PRIu64, (int64_t)count, limit);
    return p->failed ? 0 : count;
}
