/* The numbers of launch files, and those of the summary. */
#include "base/bits.h"
#include "platforms/launch/element.h"
#include "platforms/run/figure.h"
#include "tests/testing.h"

#include <math.h>
#include <stdio.h>

static const hd_element_type *type_named(const char *name)
{
    hd_error error;
    const hd_element_type *type = hd_element_type_named(name, &error);
    assert_ok(type, error);
    return type;
}

static uint64_t bits_of(const char *type, const char *text)
{
    uint64_t bits = 0;
    hd_error error;
    assert_ok(hd_element_parse(type_named(type), text, &bits, &error), error);
    return bits;
}

static void edge_values_have_their_ieee_and_twos_complement_bits(void **state)
{
    (void)state;
    assert_int_equal(bits_of("f16", "65504"), 0x7bff);
    assert_int_equal(bits_of("f16", "0x1p-24"), 1);
    assert_int_equal(bits_of("f16", "0x1p-25"), 0); /* a tie goes to even */
    assert_int_equal(bits_of("f16", "2051"), 0x6802);
    assert_int_equal(bits_of("f16", "-.inf"), 0xfc00);
    assert_int_equal(bits_of("bf16", "-1.5"), 0xbfc0);
    assert_int_equal(bits_of("f32", "-0"), 0x80000000);
    assert_int_equal(bits_of("f64", "5e-324"), 1);
    assert_int_equal(bits_of("i8", "-128"), 0x80);
    assert_int_equal(bits_of("u64", "18446744073709551615"), UINT64_MAX);
    assert_int_equal(bits_of("s32", "010"), 10);
}

static void what_does_not_fit_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"f16", "65520"}, {"f32", "1e39"}, {"f64", "1e999"}, {"f32", "1,5"},
        {"f32", "--1"},   {"f32", ""},     {"s8", "128"},    {"s8", "-129"},
        {"u8", "-1"},     {"u32", "1.0"},  {"u32", "0x"},    {"u64", "18446744073709551616"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        uint64_t bits;
        hd_error error;
        assert_false(hd_element_parse(type_named(cases[i][0]), cases[i][1], &bits, &error));
    }
}

static void floats_round_as_the_host_does(void **state)
{
    (void)state;
    uint64_t seed = 5;
    for (int i = 0; i < 20000; i++) {
        double fraction = (double)(random_next(&seed) >> 11U) * 0x1p-53;
        double value = ldexp(fraction, (int)random_between(&seed, 0, 280) - 155);
        float single = (float)value;
        uint64_t expected = 0;
        char text[64];
        snprintf(text, sizeof text, "%a", value);
        memcpy(&expected, &single, sizeof single);
        assert_int_equal(bits_of("f32", text), expected);
        assert_true(hd_element_value(type_named("f32"), expected) == single);
        memcpy(&expected, &value, sizeof value);
        assert_int_equal(bits_of("f64", text), expected);
        hd_element_format(type_named("f64"), expected, text);
        assert_int_equal(bits_of("f64", text), expected);
    }
}

static void random_floats_stay_below_one(void **state)
{
    (void)state;
    assert_int_equal(hd_element_from_random(type_named("f32"), UINT64_MAX), 0x3f7fffff);
    assert_int_equal(hd_element_from_random(type_named("f16"), UINT64_MAX), 0x3bff);
}

static void figures_read_well(void **state)
{
    (void)state;
    assert_string_equal(hd_figure_count(999).text, "999");
    assert_string_equal(hd_figure_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(hd_figure_scaled(12.34e-6, "s").text, "12.3 us");
    assert_string_equal(hd_figure_scaled(999.9e6, "B").text, "1.00 GB");
    assert_string_equal(hd_figure_scaled(0, "B").text, "0 B");
    assert_string_equal(hd_figure_percent(1, 8).text, "12.5%");
    assert_string_equal(hd_figure_ratio(1, 0).text, "-");
    assert_string_equal(hd_figure_kernel("_ZN2ns5applyEPFffE").text, "ns::apply");
    assert_string_equal(hd_figure_kernel("f").text, "f");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edge_values_have_their_ieee_and_twos_complement_bits),
        cmocka_unit_test(what_does_not_fit_is_refused),
        cmocka_unit_test(floats_round_as_the_host_does),
        cmocka_unit_test(random_floats_stay_below_one),
        cmocka_unit_test(figures_read_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
