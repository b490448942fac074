/* Integer and bit instructions against the manual's pseudocode, in 128 bits or bit by bit. */
#include "tests/isa/arithmetic/rig.h"

#define INTEGERS "u16|u32|u64|s16|s32|s64"
#define BITS "b16|b32|b64"

static unsigned width(const form *f)
{
    return hd_types[f->op.types[0]].bits;
}

static wide source(const form *f, const lane_values *v, unsigned index)
{
    return integer_value(source_type(f, index), v->sources[index]);
}

static bool gives(const form *f, const lane_values *v, wide expected)
{
    if (has(f, "sat"))
        expected = clamp_to(HD_S32, expected);
    if (has(f, "relu") && expected < 0)
        expected = 0;
    return v->results[0] == ((uint64_t)expected & hd_low_bits(hd_types[f->results[0].type].bits));
}

static wide product(const form *f, wide a, wide b)
{
    unsigned_wide full = (unsigned_wide)a * (unsigned_wide)b;
    return has(f, "hi") ? (wide)full >> width(f) : (int64_t)full;
}

static wide product24(const form *f, wide a, wide b)
{
    wide span = 1 << 24, offset = has(f, "s32") ? span / 2 : 0;
    wide full = (((a + offset) & (span - 1)) - offset) * (((b + offset) & (span - 1)) - offset);
    return has(f, "hi") ? full >> 16 : full;
}

static bool is_sum_or_product(const form *f, const lane_values *v)
{
    wide a = source(f, v, 0), b = source(f, v, 1), c = f->source_count > 2 ? source(f, v, 2) : 0;
    if (has(f, "add") || has(f, "sub"))
        return gives(f, v, has(f, "add") ? a + b : a - b);
    if (has(f, "sad"))
        return gives(f, v, c + (a < b ? b - a : a - b));
    bool is_24 = has(f, "mul24") || has(f, "mad24");
    return gives(f, v, c + (is_24 ? product24(f, a, b) : product(f, a, b)));
}

static void sums_and_products_match_wide_arithmetic(void **state)
{
    (void)state;
    check("add|sub|sad." INTEGERS, is_sum_or_product);
    check("add|sub.sat.s32", is_sum_or_product);
    check("mul|mad.lo|hi." INTEGERS, is_sum_or_product);
    check("mul|mad.wide.u16|s16|u32|s32", is_sum_or_product);
    check("mul24|mad24.lo|hi.u32|s32", is_sum_or_product);
    check("mad|mad24.hi.sat.s32", is_sum_or_product);
    assert_gives(0xfffffffffffffffe, "mul.hi.u64", UINT64_MAX, UINT64_MAX);
    assert_gives(0xfffffffffffffffa, "mul.wide.s32", (uint32_t)-2, 3);
    assert_gives(0x80000000, "sub.sat.s32", (uint32_t)-2, INT32_MAX);
}

static bool is_quotient(const form *f, const lane_values *v)
{
    wide a = source(f, v, 0), b = source(f, v, 1);
    return !b || gives(f, v, has(f, "div") ? a / b : a % b);
}

static void division_truncates_and_never_traps(void **state)
{
    (void)state;
    check("div|rem." INTEGERS, is_quotient);
    assert_gives((uint32_t)-3, "div.s32", (uint32_t)-7, 2);
    assert_gives((uint32_t)-1, "rem.s32", (uint32_t)-7, 2);
    assert_gives(0x80000000, "div.s32", 0x80000000, UINT32_MAX);
    assert_gives(0x8000000000000000, "div.s64", 0x8000000000000000, UINT64_MAX);
    assert_gives(0, "rem.s64", 0x8000000000000000, UINT64_MAX);
    assert_gives(0, "div.u32", UINT32_MAX - 1, UINT32_MAX);
}

static wide simple(const form *f, wide a, wide b)
{
    if (has(f, "neg") || has(f, "abs"))
        return has(f, "neg") || a < 0 ? -a : a;
    if (has(f, "add"))
        return a + b;
    return (a < b) == has(f, "min") ? a : b;
}

static bool is_simple(const form *f, const lane_values *v)
{
    return gives(f, v, simple(f, source(f, v, 0), f->source_count > 1 ? source(f, v, 1) : 0));
}

static bool is_packed(const form *f, const lane_values *v)
{
    hd_type half = has(f, "s16x2") ? HD_S16 : HD_U16;
    uint64_t expected = 0;
    for (unsigned shift = 0; shift < 32; shift += 16) {
        wide d = simple(f, integer_value(half, v->sources[0] >> shift),
                        integer_value(half, v->sources[1] >> shift));
        expected |= (uint64_t)(has(f, "relu") && d < 0 ? 0 : d & 0xffff) << shift;
    }
    return v->results[0] == expected;
}

static void signs_and_extremes_follow_the_type(void **state)
{
    (void)state;
    check("neg|abs.s16|s32|s64", is_simple);
    check("min|max." INTEGERS, is_simple);
    check("min|max.relu.s32", is_simple);
    check("add|min|max.u16x2|s16x2", is_packed);
    check("min|max.relu.s16x2", is_packed);
}

static bool is_dot_product(const form *f, const lane_values *v)
{
    bool a_signed = f->op.types[0] == HD_S32, b_signed = f->op.types[1] == HD_S32;
    unsigned count = has(f, "dp4a") ? 4 : 2, skipped = has(f, "hi") ? 2 : 0;
    hd_type part = count == 4 ? (a_signed ? HD_S8 : HD_U8) : (a_signed ? HD_S16 : HD_U16);
    wide sum = v->sources[2];
    for (unsigned i = 0; i < count; i++)
        sum += integer_value(part, v->sources[0] >> (i * 32 / count)) *
               integer_value(b_signed ? HD_S8 : HD_U8, v->sources[1] >> (8 * (i + skipped)));
    return gives(f, v, sum);
}

static void dot_products_extend_each_part(void **state)
{
    (void)state;
    check("dp4a.u32|s32.u32|s32", is_dot_product);
    check("dp2a.lo|hi.u32|s32.u32|s32", is_dot_product);
    assert_gives(1000 - 255 + 2 * 3, "dp4a.s32.u32", 0x02ff, 0x03ff, 1000);
}

/* After a subtraction the flag is set if there was no borrow. */
static bool is_link(const form *f, const lane_values *v)
{
    bool subtracts = has(f, "sub") || has(f, "subc"), multiplies = has(f, "lo") || has(f, "hi");
    bool chained = source_type(f, f->source_count - 1) == HD_PRED;
    wide flag = chained ? v->sources[f->source_count - 1] : subtracts, mask = hd_low_bits(width(f));
    wide a = multiplies ? product(f, source(f, v, 0), source(f, v, 1)) & mask : v->sources[0];
    wide b = v->sources[multiplies ? 2 : 1], total = subtracts ? a - b - !flag : a + b + flag;
    bool carry = subtracts ? total >= 0 : total > mask;
    return gives(f, v, total) && v->results[1] == (has(f, "cc") && carry);
}

static void carry_chains_pass_the_flag_on(void **state)
{
    (void)state;
    check("add|sub.cc.u32|s32|u64|s64", is_link);
    check("addc|subc.cc?.u32|s32|u64|s64", is_link);
    check("mad.lo|hi.cc.u32|s32|u64|s64", is_link);
    check("madc.lo|hi.cc?.u32|s32|u64|s64", is_link);
    assert_second_gives(1, "addc.cc.u32", UINT32_MAX, 0, 1);
    assert_second_gives(0, "addc.cc.u32", UINT32_MAX, 0, 0);
}

/* ---- Bits ---- */

/* Beyond the ends of a number lie zeros below and its sign above. */
static bool bit(wide x, wide position)
{
    return position >= 0 && (x >> (position < 127 ? position : 127) & 1);
}

static bool logic_bit(const form *f, bool a, bool b)
{
    return has(f, "and") ? a && b : has(f, "or") ? a || b : has(f, "xor") ? a != b : !a;
}

static wide limited(const form *f, wide amount)
{
    return has(f, "wrap") ? amount % 32 : amount < 32 ? amount : 32;
}

/* Bit i of the result, from sources s. For positions beyond 255, see test_hardware.c. */
static bool field_bit(const form *f, const wide *s, int i)
{
    wide kept = width(f) == 32 ? UINT8_MAX : UINT32_MAX;
    if (has(f, "bfi")) {
        wide place = i - (s[2] & kept);
        return place >= 0 && place < (s[3] & kept) ? bit(s[0], place) : bit(s[1], i);
    }
    if (has(f, "bmsk"))
        return i >= limited(f, s[0]) && i < limited(f, s[0]) + limited(f, s[1]);
    wide start = has(f, "bfe") ? s[1] & kept : 0;
    wide length = has(f, "bfe") ? s[2] & kept : limited(f, s[1]);
    if (i < length)
        return bit(s[0], start + i);
    return hd_types[f->op.types[0]].kind == 's' && length && bit(s[0], start + length - 1);
}

static bool result_bit(const form *f, const wide *s, int i)
{
    if (has(f, "shl") || has(f, "shr"))
        return bit(s[0], has(f, "shl") ? i - s[1] : i + s[1]);
    if (has(f, "shf"))
        return bit(s[1] << 32 | s[0],
                   has(f, "l") ? 32 + i - limited(f, s[2]) : i + limited(f, s[2]));
    if (has(f, "brev"))
        return bit(s[0], (int)width(f) - 1 - i);
    if (has(f, "cnot"))
        return i == 0 && s[0] == 0;
    if (has(f, "bfe") || has(f, "bfi") || has(f, "bmsk") || has(f, "szext"))
        return field_bit(f, s, i);
    return logic_bit(f, bit(s[0], i), bit(s[1], i));
}

static bool is_bit_by_bit(const form *f, const lane_values *v)
{
    wide s[MOST_SOURCES] = {0}, expected = 0;
    for (unsigned i = 0; i < f->source_count; i++)
        s[i] = source(f, v, i);
    for (int i = 0; i < (int)width(f); i++)
        expected |= (wide)result_bit(f, s, i) << i;
    return gives(f, v, expected);
}

static void logic_shifts_and_fields_match_bit_by_bit(void **state)
{
    (void)state;
    check("and|or|xor|not.pred|" BITS, is_bit_by_bit);
    check("cnot|shl|shr." BITS, is_bit_by_bit);
    check("shr." INTEGERS, is_bit_by_bit);
    check("shf.l|r.wrap|clamp.b32", is_bit_by_bit);
    check("brev|bfi.b32|b64", is_bit_by_bit);
    check("bfe.u32|s32|u64|s64", is_bit_by_bit);
    check("szext.wrap|clamp.u32|s32", is_bit_by_bit);
    check("bmsk.wrap|clamp.b32", is_bit_by_bit);
    assert_gives(0xfffffff8, "bfe.s32", 0x80000000, 28, 8);
    assert_gives(6, "bmsk.wrap.b32", 1, 2);
}

static void shift_by_each_constant(const char *spelling, void *context)
{
    form f;
    assert_true(form_decode(&f, HD_PORTABLE, spelling, NULL));
    for (unsigned amount = 0; amount <= 65; amount++) {
        lane_values v = {.sources = {random_next(context) & hd_low_bits(width(&f)), amount}};
        v.results[0] = evaluate(spelling, 0, v.sources);
        assert_true(is_bit_by_bit(&f, &v));
    }
}

static void constant_shifts_mean_the_same(void **state)
{
    (void)state;
    uint64_t seed = 1;
    each_spelling("shl|shr." BITS, shift_by_each_constant, &seed);
    each_spelling("shr." INTEGERS, shift_by_each_constant, &seed);
}

static bool is_count(const form *f, const lane_values *v)
{
    wide a = source(f, v, 0);
    int ones = 0, highest = -1, top = (int)width(f) - 1;
    for (int i = 0; i <= top; i++) {
        ones += bit(a, i);
        highest = bit(a, i) != (a < 0) ? i : highest;
    }
    if (has(f, "popc"))
        return gives(f, v, ones);
    return gives(f, v,
                 has(f, "clz") || (has(f, "shiftamt") && highest >= 0) ? top - highest : highest);
}

static void bits_are_counted_and_found(void **state)
{
    (void)state;
    check("popc|clz.b32|b64", is_count);
    check("bfind.shiftamt?.u32|s32|u64|s64", is_count);
    /* The manual's examples, and searches that run off either end. */
    assert_gives(3, "fns.b32", 0xaaaaaaaa, 3, 1);
    assert_gives(3, "fns.b32", 0xaaaaaaaa, 3, UINT32_MAX);
    assert_gives(3, "fns.b32", 0xaaaaaaaa, 2, 1);
    assert_gives(1, "fns.b32", 0xaaaaaaaa, 2, UINT32_MAX);
    assert_gives(31, "fns.b32", 0xaaaaaaaa, 0, 16);
    assert_gives(UINT32_MAX, "fns.b32", 0xaaaaaaaa, 0, 17);
    assert_gives(UINT32_MAX, "fns.b32", 0xaaaaaaaa, 31, 0x80000000);
    assert_gives(UINT32_MAX, "fns.b32", 0xaaaaaaaa, 2, 0);
}

static void lop3_of_the_defining_constants_is_its_table(void **state)
{
    (void)state;
    for (uint64_t table = 0; table < 256; table++)
        assert_gives(table * 0x01010101, "lop3.b32", 0xf0f0f0f0, 0xcccccccc, 0xaaaaaaaa, table);
    assert_gives(4, "lop3.and.b32", 6, 12, 5, 0x80, 1);
    assert_second_gives(1, "lop3.and.b32", 6, 12, 5, 0x80, 1);
    assert_second_gives(0, "lop3.and.b32", 6, 12, 5, 0x80, 0);
    assert_second_gives(0, "lop3.or.b32", 6, 12, 1, 0x80, 0);
    assert_second_gives(1, "lop3.or.b32", 6, 12, 1, 0x80, 1);
}

/* The manual's table of modes, as formulas. */
static uint64_t byte_chosen(const form *f, uint64_t c, uint64_t i)
{
    uint64_t s = c % 4;
    if (has(f, "f4e") || has(f, "b4e"))
        return (has(f, "f4e") ? s + i : s - i) % 8;
    if (has(f, "ecl") || has(f, "ecr"))
        return has(f, "ecl") ? hd_max(s, i) : hd_min(s, i);
    if (has(f, "rc8") || has(f, "rc16"))
        return has(f, "rc8") ? s : s % 2 * 2 + i % 2;
    return c >> (4 * i) & 15;
}

static bool is_permutation(const form *f, const lane_values *v)
{
    uint64_t bytes = v->sources[1] << 32 | v->sources[0], expected = 0;
    for (unsigned i = 0; i < 4; i++) {
        uint64_t chosen = byte_chosen(f, v->sources[2], i), byte = bytes >> (chosen % 8 * 8) & 255;
        expected |= (chosen < 8 ? byte : byte / 128 * 255) << (8 * i);
    }
    return v->results[0] == expected;
}

static void prmt_picks_bytes_and_signs(void **state)
{
    (void)state;
    check("prmt.b32.f4e|b4e|rc8|ecl|ecr|rc16?", is_permutation);
    assert_gives(0xff880011, "prmt.b32", 0x44332211, 0x88776655, 0xf780);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_and_products_match_wide_arithmetic),
        cmocka_unit_test(division_truncates_and_never_traps),
        cmocka_unit_test(signs_and_extremes_follow_the_type),
        cmocka_unit_test(dot_products_extend_each_part),
        cmocka_unit_test(carry_chains_pass_the_flag_on),
        cmocka_unit_test(logic_shifts_and_fields_match_bit_by_bit),
        cmocka_unit_test(constant_shifts_mean_the_same),
        cmocka_unit_test(bits_are_counted_and_found),
        cmocka_unit_test(lop3_of_the_defining_constants_is_its_table),
        cmocka_unit_test(prmt_picks_bytes_and_signs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
