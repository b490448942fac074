/* What holds for every row of the arithmetic families. */
#include "tests/isa/arithmetic/rig.h"

#define FAMILIES(X) \
    X(integer)      \
    X(carry)        \
    X(logic) X(fields) X(floating) X(approximate) X(half) X(compare) X(select) X(convert) X(narrow)
#define DECLARE(name) extern const hd_family hd_family_##name##_portable;
#define ADDRESS(name) &hd_family_##name##_portable,

FAMILIES(DECLARE)

/* set has tens of thousands of spellings, of which a sample will do. */
enum { ALWAYS_TRIED = 6000, SAMPLE_STRIDE = 7 };

typedef struct {
    const hd_form *row;
    unsigned spellings, accepted;
    uint64_t seed;
} survey;

static void try_spelling(const char *spelling, void *context)
{
    survey *s = context;
    form levels[HD_LEVELS];
    const uint64_t constants[MOST_SOURCES] = {1, 2, 3, 0x96};
    if (++s->spellings > ALWAYS_TRIED && s->spellings % SAMPLE_STRIDE)
        return;
    if (!form_decode(levels, HD_PORTABLE, spelling, constants) || levels->row != s->row)
        return;
    s->accepted++;
    assert_in_range(levels->op.base.chain, 1, levels->op.base.count);
    for (hd_level level = HD_PORTABLE + 1; level < usable_levels(); level++)
        assert_true(form_decode(&levels[level], level, spelling, constants));
    check_levels(levels, HD_ALL_LANES, &s->seed, NULL);
    check_levels(levels, (hd_lanes)random_next(&s->seed), &s->seed, NULL);
}

static void every_row_is_reachable_and_the_same_at_each_level(void **state)
{
    (void)state;
    const hd_family *families[] = {FAMILIES(ADDRESS)};
    for (size_t i = 0; i < HD_COUNT(families); i++)
        for (size_t j = 0; j < families[i]->count; j++) {
            survey s = {.row = &families[i]->forms[j], .seed = j};
            each_spelling(s.row->pattern, try_spelling, &s);
            if (!s.accepted)
                fail_msg("no spelling reaches %s", s.row->pattern);
        }
}

static void meaningless_spellings_are_refused(void **state)
{
    (void)state;
    static const char *const refused[] = {
        "add.sat.u32",       "add.ftz.f64",         "add.sat.bf16",
        "add.relu.f16",      "mul.wide.u64",        "fma.f32",
        "div.f64",           "min.xorsign.f32",     "min.relu.u16x2",
        "ex2.approx.bf16",   "setp.lt.b32",         "setp.lo.s32",
        "setp.ltu.u32",      "setp.eq.ftz.f64",     "set.eq.u16.f32",
        "slct.ftz.b32.s32",  "cvt.s32.f32",         "cvt.f32.f64",
        "cvt.rn.s32.s16",    "cvt.rni.f32.f64",     "cvt.rn.f64.f32",
        "cvt.rn.e4m3x2.f32", "cvt.rn.relu.f32.f16", "cvt.rs.f16x2.f32",
        "cvt.sat.s16.s16",   "cvt.sat.u32.u8",      "cvt.sat.s64.u32",
    };
    for (size_t i = 0; i < HD_COUNT(refused); i++)
        if (is_supported(refused[i]))
            fail_msg("%s was accepted", refused[i]);
    form f;
    assert_false(form_decode(&f, HD_PORTABLE, "lop3.b32", NULL));
    assert_false(form_decode(&f, HD_PORTABLE, "lop3.b32", (const uint64_t[]){0, 0, 0, 256}));
}

static hd_op cost_of(const char *spelling, const uint64_t *constants)
{
    form f;
    assert_true(form_decode(&f, HD_PORTABLE, spelling, constants));
    return f.op.base;
}

static void costs_follow_the_width_and_the_unit(void **state)
{
    (void)state;
    assert_int_equal(cost_of("add.s32", NULL).count, 1);
    assert_int_equal(cost_of("add.s64", NULL).count, 2);
    assert_int_equal(cost_of("setp.lt.s64", NULL).count, 2);
    assert_int_equal(cost_of("setp.lt.f64", NULL).cost, HD_COST_FP64);
    assert_int_equal(cost_of("cvt.s64.s32", NULL).cost, HD_COST_INT);
    assert_int_equal(cost_of("cvt.rn.f32.s32", NULL).cost, HD_COST_CONVERT);
    assert_int_equal(cost_of("ex2.approx.f16x2", NULL).cost, HD_COST_SFU);
    assert_true(cost_of("div.u32", (const uint64_t[]){0, 7}).count <
                cost_of("div.u32", NULL).count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_is_reachable_and_the_same_at_each_level),
        cmocka_unit_test(meaningless_spellings_are_refused),
        cmocka_unit_test(costs_follow_the_width_and_the_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
