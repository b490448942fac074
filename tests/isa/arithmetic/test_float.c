/* Float arithmetic in every format, against exact results and the manual's error bounds. */
#include "tests/isa/arithmetic/rig.h"

#include <fenv.h>
#include <math.h>

#define ROUNDING "rn|rz|rm|rp"
#define HALVES "f16|f16x2"
#define BRAINS "bf16|bf16x2"

/* One element of a lane: its sources, after .ftz, and its result. */
typedef struct {
    const form *f;
    layout l;
    double a, b, c;
    uint64_t result;
} element;

static bool each_element(const form *f, const lane_values *v, bool (*is_right)(const element *))
{
    layout l = layout_of(f->op.types[0]);
    bool ftz = has(f, "ftz");
    for (unsigned shift = 0; shift < hd_types[f->op.types[0]].bits; shift += width_of(l)) {
        element e = {f,
                     l,
                     value_of(l, v->sources[0] >> shift, ftz),
                     value_of(l, v->sources[1] >> shift, ftz),
                     value_of(l, v->sources[2] >> shift, ftz),
                     v->results[0] >> shift & hd_low_bits(width_of(l))};
        if (!is_right(&e))
            return false;
    }
    return true;
}

/* Which NaN an f64 operation gives is left to test_hardware.c. */
static bool gives(const element *e, uint64_t expected)
{
    expected = clamp_float(e->f, e->l, expected);
    if (width_of(e->l) == 64 && is_nan_in(e->l, expected))
        return is_nan_in(e->l, e->result);
    return e->result == expected;
}

static bool gives_value(const element *e, double expected)
{
    return gives(e, round_double(e->l, expected, 'n', false));
}

static exact exact_result(const element *e)
{
    const form *f = e->f;
    quad a = e->a, b = e->b;
    if (has(f, "div") || has(f, "rcp"))
        return (exact){.high = has(f, "div") ? a : 1, .divisor = has(f, "div") ? b : a};
    if (has(f, "sqrt"))
        return (exact){.high = a < 0 ? NAN : a, .divisor = 1, .is_root = true};
    if (has(f, "mul"))
        return exact_value(a * b);
    quad first = f->source_count == 3 ? a * b : a;
    quad second = f->source_count == 3 ? e->c : has(f, "sub") ? -b : b;
    exact sum = exact_sum(first, second);
    /* A sum that cancels is -0 when rounding down. */
    if (sum.high == 0 && rounding_mode(f) == 'm')
        sum.high = -(-first - second);
    return sum;
}

static bool is_rounded_element(const element *e)
{
    exact x = exact_result(e);
    quad rough = x.high / x.divisor;
    if (rough == 0 || rough * 0 != 0)
        return gives_value(e, (double)rough);
    return gives(e, round_exact(e->l, x, rounding_mode(e->f), has(e->f, "ftz")));
}

static bool is_rounded(const form *f, const lane_values *v)
{
    return each_element(f, v, is_rounded_element);
}

static void f32_is_correctly_rounded(void **state)
{
    (void)state;
    check("add|sub|mul." ROUNDING "?.ftz?.sat?.f32", is_rounded);
    check("fma|mad." ROUNDING ".ftz?.sat?.f32", is_rounded);
    check("div|rcp|sqrt." ROUNDING ".ftz?.f32", is_rounded);
    assert_gives(0x3eaaaaab, "div.rn.f32", 0x3f800000, 0x40400000);
    assert_gives(0x3eaaaaaa, "div.rz.f32", 0x3f800000, 0x40400000);
    /* (1 - 2^-23)(1 + 2^-23) * 2^-126 rounds up to a normal number, so .ftz keeps it. */
    assert_gives(0x00800000, "mul.rn.ftz.f32", 0x3f7ffffe, 0x00800001);
    assert_gives(0x80000000, "sub.rm.f32", 0x3f800000, 0x3f800000);
    assert_gives(0x7f7fffff, "mul.rz.f32", 0x7f000000, 0x40000000);
    /* (1 + 2^-23)^2 - (1 + 2^-22) = 2^-46, which only a fused operation keeps. */
    assert_gives(0x28800000, "fma.rn.f32", 0x3f800001, 0x3f800001, 0xbf800002);
    assert_gives(0x28800000, "mad.f32", 0x3f800001, 0x3f800001, 0xbf800002);
}

static void f64_is_correctly_rounded(void **state)
{
    (void)state;
    check("add|sub|mul." ROUNDING "?.f64", is_rounded);
    check("fma|mad|div|rcp|sqrt." ROUNDING ".f64", is_rounded);
    assert_gives(0x3ff0000000000001, "add.rp.f64", 0x3ff0000000000000, 1);
    assert_gives(0x3ff6a09e667f3bcd, "sqrt.rn.f64", 0x4000000000000000);
    assert_gives(0x3ff6a09e667f3bcc, "sqrt.rm.f64", 0x4000000000000000);
}

static void halves_are_rounded_once(void **state)
{
    (void)state;
    check("add|sub|mul.rn?.ftz?.sat?." HALVES, is_rounded);
    check("add|sub|mul.rn?." BRAINS, is_rounded);
    check("fma.rn.ftz?.sat|relu?." HALVES, is_rounded);
    check("fma.rn.relu?." BRAINS, is_rounded);
    /* 3 * 683 = 2049 and 7 * 37 = 259 are ties, which the least subnormal must break. */
    assert_gives(0x6800, "fma.rn.f16", 0x4200, 0x6156, 0);
    assert_gives(0x6801, "fma.rn.f16", 0x4200, 0x6156, 1);
    assert_gives(0x4382, "fma.rn.bf16", 0x40e0, 0x4214, 0);
    assert_gives(0x4381, "fma.rn.bf16", 0x40e0, 0x4214, 0x8001);
}

static void the_host_keeps_its_rounding_mode(void **state)
{
    (void)state;
    assert_gives(0x3f7fffff, "sub.rz.f32", 0x3f800000, 1);
    assert_int_equal(fegetround(), FE_TONEAREST);
    assert_gives(0x3f800000, "sub.f32", 0x3f800000, 1);
}

/* ---- Signs and order ---- */

static double extreme(const form *f, double a, double b)
{
    if (isnan(a) || isnan(b))
        return has(f, "NaN") ? NAN : isnan(a) ? b : a;
    bool a_is_less = a < b || (a == b && signbit(a));
    return a_is_less == has(f, "min") ? a : b;
}

static bool is_picked_element(const element *e)
{
    if (has(e->f, "xorsign")) {
        double magnitude = extreme(e->f, fabs(e->a), fabs(e->b));
        return gives_value(e, !signbit(e->a) == !signbit(e->b) ? magnitude : -magnitude);
    }
    if (has(e->f, "copysign"))
        return isnan(e->b) ? is_nan_in(e->l, e->result) : gives_value(e, copysign(e->b, e->a));
    if (e->f->source_count == 1)
        return gives_value(e, has(e->f, "abs") ? fabs(e->a) : -e->a);
    return gives_value(e, extreme(e->f, e->a, e->b));
}

static bool is_picked(const form *f, const lane_values *v)
{
    return each_element(f, v, is_picked_element);
}

static void signs_and_extremes_handle_zeros_and_nans(void **state)
{
    (void)state;
    check("abs|neg.ftz?.f32|" HALVES, is_picked);
    check("abs|neg|min|max.f64|" BRAINS, is_picked);
    check("copysign.f32|f64", is_picked);
    check("min|max.ftz?.NaN?.f32|" HALVES, is_picked);
    check("min|max.ftz?.NaN?.xorsign.abs.f32|" HALVES, is_picked);
    check("min|max.NaN." BRAINS, is_picked);
    check("min|max.NaN?.xorsign.abs." BRAINS, is_picked);
    assert_gives(0x80000000, "min.f32", 0, 0x80000000);
    assert_gives(0, "max.f32", 0x80000000, 0);
}

/* ---- Approximations ---- */

static double true_value(const element *e)
{
    static const struct {
        const char *name;
        double (*function)(double);
    } functions[] = {{"ex2", exp2}, {"lg2", log2},  {"sin", sin},
                     {"cos", cos},  {"tanh", tanh}, {"sqrt", sqrt}};
    for (size_t i = 0; i < HD_COUNT(functions); i++)
        if (has(e->f, functions[i].name))
            return functions[i].function(e->a);
    if (has(e->f, "div"))
        return e->a / (has(e->f, "approx") && fabs(e->b) > 0x1p126 ? e->b * INFINITY : e->b);
    return 1 / (has(e->f, "rsqrt") ? (double)sqrtl(e->a) : e->a);
}

/* Within a unit in the last place, or for sines 2^-24: tighter than any of the manual's bounds. */
static bool is_close_element(const element *e)
{
    double x = true_value(e), got = value_of(e->l, e->result, false);
    if (isnan(x) || isinf(x) || x == 0)
        return gives_value(e, x);
    if (has(e->f, "sin") || has(e->f, "cos"))
        return fabs(e->a) > 0x1p20 ? fabs(got) <= 1 : fabs(got - x) <= 0x1p-24;
    uint64_t nearest = round_double(e->l, x, 'n', has(e->f, "ftz"));
    return e->result - nearest + 1 <= 2 || (has(e->f, "ftz") && fabs(got) == FLT_MIN);
}

static bool is_close(const form *f, const lane_values *v)
{
    return each_element(f, v, is_close_element);
}

static void approximations_keep_to_their_bounds(void **state)
{
    (void)state;
    check("rcp|sqrt|rsqrt|ex2|lg2|sin|cos|div.approx.ftz?.f32", is_close);
    check("div.full.ftz?.f32", is_close);
    check("rsqrt.approx.f64", is_close);
    check("tanh.approx.f32|" HALVES "|" BRAINS, is_close);
    check("ex2.approx." HALVES, is_close);
    check("ex2.approx.ftz." BRAINS, is_close);
    assert_gives(0x44800000, "ex2.approx.f32", 0x41200000);
    assert_gives(0x41200000, "lg2.approx.f32", 0x44800000);
    assert_gives(0xc3150000, "lg2.approx.f32", 1);
    assert_gives(0x3f800000, "cos.approx.f32", 0x80000000);
}

static void gross_approximations_use_the_upper_word(void **state)
{
    (void)state;
    assert_gives(0x3fd0000000000000, "rcp.approx.ftz.f64", 0x40100000ffffffff);
    assert_gives(0x3fd5555500000000, "rcp.approx.ftz.f64", 0x4008000000000000);
    assert_gives(0x3fe0000000000000, "rsqrt.approx.ftz.f64", 0x40100000ffffffff);
    assert_gives(0xfff0000000000000, "rcp.approx.ftz.f64", 0x800fffffffffffff);
    assert_gives(0, "rcp.approx.ftz.f64", 0x7fe0000000000000);
    assert_gives(0x7fffffff00000000, "rsqrt.approx.ftz.f64", 0xbff0000000000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(f32_is_correctly_rounded),
        cmocka_unit_test(f64_is_correctly_rounded),
        cmocka_unit_test(halves_are_rounded_once),
        cmocka_unit_test(the_host_keeps_its_rounding_mode),
        cmocka_unit_test(signs_and_extremes_handle_zeros_and_nans),
        cmocka_unit_test(approximations_keep_to_their_bounds),
        cmocka_unit_test(gross_approximations_use_the_upper_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
