/* Comparison and selection, against C's operators on exact values. */
#include "tests/isa/arithmetic/rig.h"

#include <math.h>

#define ORDER "eq|ne|lt|le|gt|ge"
#define FLOAT_ORDER ORDER "|equ|neu|ltu|leu|gtu|geu|num|nan"
#define VALUES "b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64"

static bool is_pair(hd_type type)
{
    return type == HD_F16X2 || type == HD_BF16X2;
}

static quad value(const form *f, const lane_values *v, unsigned index, unsigned shift)
{
    hd_type type = source_type(f, index);
    if (hd_types[type].kind != 'f')
        return (quad)integer_value(type, v->sources[index]);
    return value_of(layout_of(type), v->sources[index] >> shift, has(f, "ftz"));
}

static bool holds(const form *f, const lane_values *v, unsigned shift)
{
    quad a = value(f, v, 0, shift), b = value(f, v, 1, shift);
    /* The operators that are true of each relation. */
    const char *operators = a < b    ? " ne lt le lo ls neu ltu leu num "
                            : a > b  ? " ne gt ge hi hs neu gtu geu num "
                            : a == b ? " eq le ge ls hs equ leu geu num "
                                     : " equ neu ltu leu gtu geu nan ";
    const char *name = strchr(f->spelling, '.') + 1;
    char word[8] = " ";
    memcpy(word + 1, name, strcspn(name, "."));
    word[strlen(word)] = ' ';
    return strstr(operators, word);
}

static bool combined(const form *f, const lane_values *v, bool t)
{
    bool c = v->sources[2];
    return has(f, "and") ? t && c : has(f, "or") ? t || c : has(f, "xor") ? t != c : t;
}

static bool is_setp(const form *f, const lane_values *v)
{
    bool second = is_pair(source_type(f, 0)) ? holds(f, v, 16) : !holds(f, v, 0);
    return v->results[0] == combined(f, v, holds(f, v, 0)) &&
           v->results[1] == combined(f, v, second);
}

static void setp_gives_both_predicates(void **state)
{
    (void)state;
    check("setp.eq|ne.b16|b32|b64", is_setp);
    check("setp." ORDER ".and?.s16|s32|s64", is_setp);
    check("setp." ORDER "|lo|ls|hi|hs.u16|u32|u64", is_setp);
    check("setp." FLOAT_ORDER ".ftz?.f32|f16|f16x2", is_setp);
    check("setp." FLOAT_ORDER ".f64|bf16|bf16x2", is_setp);
    check("setp.eq|ne.and|or|xor." VALUES "|f16|f16x2|bf16x2", is_setp);
    assert_gives(1, "setp.lt.s16", 0xffff, 0);
    assert_gives(0, "setp.lt.u16", 0xffff, 0);
    assert_gives(0, "setp.ne.f32", 0x7fc00000, 0);
}

static bool is_set(const form *f, const lane_values *v)
{
    hd_type type = f->results[0].type;
    unsigned bits = is_pair(source_type(f, 0)) ? 16 : hd_types[type].bits;
    uint64_t truth = hd_types[type].kind == 'f' ? round_double(layout_of(type), 1, 'n', false)
                                                : hd_low_bits(bits);
    uint64_t expected = 0;
    for (unsigned shift = 0; shift < hd_types[type].bits; shift += bits)
        expected |= combined(f, v, holds(f, v, shift)) * truth << shift;
    return v->results[0] == expected;
}

static void set_gives_all_ones_or_one(void **state)
{
    (void)state;
    check("set.ne.xor?.u32|s32|f32|f16|bf16." VALUES, is_set);
    check("set.lt|geu.ftz.u32|f32.f32", is_set);
    check("set.le.or?.u16|s16|u32|s32.f16|bf16", is_set);
    check("set.gtu.and?.ftz?.f16x2|u32|s32.f16x2", is_set);
    check("set.lt.bf16x2|u32|s32.bf16x2", is_set);
    assert_gives(0x3c000000, "set.lt.f16x2.f16x2", 0x00003c00, 0x3c000000);
}

static bool is_selected(const form *f, const lane_values *v)
{
    bool first = has(f, "selp") ? v->sources[2] : value(f, v, 2, 0) >= 0;
    return v->results[0] == v->sources[first ? 0 : 1];
}

static void selection_copies_bits(void **state)
{
    (void)state;
    check("selp." VALUES, is_selected);
    check("slct." VALUES ".s32|f32", is_selected);
    check("slct.ftz." VALUES ".f32", is_selected);
    assert_gives(2, "slct.b32.f32", 1, 2, 0x80000001);
    assert_gives(1, "slct.ftz.b32.f32", 1, 2, 0x80000001);
}

static bool is_classified(const form *f, const lane_values *v)
{
    layout l = layout_of(source_type(f, 0));
    double x = value_of(l, v->sources[0], false);
    bool subnormal = x != 0 && value_of(l, v->sources[0], true) == 0;
    if (has(f, "finite") || has(f, "normal"))
        return v->results[0] == (isfinite(x) && !(has(f, "normal") && subnormal));
    if (has(f, "number") || has(f, "notanumber"))
        return v->results[0] == (!isnan(x) == has(f, "number"));
    return v->results[0] == (has(f, "subnormal") ? subnormal : isinf(x) != 0);
}

static void testp_counts_zero_as_normal(void **state)
{
    (void)state;
    check("testp.finite|infinite|number|notanumber|normal|subnormal.f32|f64", is_classified);
    assert_gives(1, "testp.normal.f32", 0x80000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(setp_gives_both_predicates),
        cmocka_unit_test(set_gives_all_ones_or_one),
        cmocka_unit_test(selection_copies_bits),
        cmocka_unit_test(testp_counts_zero_as_normal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
