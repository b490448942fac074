#include "base/bits.h"
#include "ports/param.h"
#include "tests/testing.h"

static hd_param any(const char *unit)
{
    return (hd_param){"p", unit, 0, 0, UINT64_MAX, ""};
}

static void values_are_read_exactly(void **state)
{
    (void)state;
    static const struct {
        const char *unit, *text;
        uint64_t value;
    } cases[] = {
        {"byte", "4096", 4096},
        {"byte", "1.5MiB", 1572864},
        {"byte", " 6 mib\r", 6291456},
        {"byte", "40GB", 40000000000},
        {"byte", "0x100", 256},
        {"byte", "32 bytes", 32},
        {"Hz", "1.53GHz", 1530000000},
        {"Hz", "1.001GHz", 1001000000}, /* 1.001 * 1e9 falls short in floating point */
        {"Hz", "8.77e8", 877000000},
        {"byte/s", "12GB/s", 12000000000},
        {"cycle", "010", 10},
        {"cycle", "10k", 10000},
        {"cycle", "1_000_000", 1000000},
        {"cycle", "5000.0 cycles", 5000},
        {"cycle", "18446744073709551615", UINT64_MAX},
        {"bool", "TRUE", 1},
        {"bool", "off", 0},
        {"lrr|gto|two_level", "GTO", 1},
        {"lrr|gto|two_level", "two_level", 2},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        hd_param param = any(cases[i].unit);
        uint64_t value = 0;
        hd_error error;
        assert_ok(hd_param_parse(&param, cases[i].text, &value, &error), error);
        assert_int_equal(value, cases[i].value);
    }
}

static void bad_values_are_refused_and_change_nothing(void **state)
{
    (void)state;
    static const struct {
        const char *unit, *text, *message;
    } cases[] = {
        {"byte", "", "write a size"},
        {"byte", "6M", "write a size"}, /* 10^6 or 2^20? */
        {"byte", "1GHz", "write a size"},
        {"byte", "1.1KiB", "not a whole number"},
        {"Hz", "1,53GHz", "write a frequency"},
        {"cycle", "5,000", "write a whole number"},
        {"cycle", "2.5", "not a whole number"},
        {"cycle", "-1", "outside"},
        {"cycle", "18446744073709551616", "outside"},
        {"cycle", "1e99999999999", "outside"},
        {"byte", "99999999999999999999999999999999999999999TiB", "outside"},
        {"bool", "2", "neither true nor false"},
        {"lrr|gto", "gt", "not one of lrr|gto"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        hd_param param = any(cases[i].unit);
        uint64_t value = 7;
        hd_error error;
        assert_false(hd_param_parse(&param, cases[i].text, &value, &error));
        assert_contains(error.message, cases[i].message);
        assert_int_equal(value, 7);
    }
}

static void a_range_includes_its_ends(void **state)
{
    (void)state;
    const hd_param param = {"size", "byte", HD_KIB, HD_KIB, 2 * HD_MIB, ""};
    uint64_t value;
    hd_error error;
    assert_true(hd_param_parse(&param, "1024", &value, &error));
    assert_true(hd_param_parse(&param, "2MiB", &value, &error));
    assert_false(hd_param_parse(&param, "2097153", &value, &error));
    assert_false(hd_param_parse(&param, "1023", &value, &error));
    assert_string_equal(error.message, "1023 is outside 1KiB..2MiB");
}

static void values_are_spelt_as_people_do(void **state)
{
    (void)state;
    static const struct {
        const char *unit, *text;
        uint64_t value;
    } cases[] = {
        {"byte", "0", 0},        {"byte", "1.5MiB", 1572864},   {"byte", "40GB", 40000000000},
        {"byte", "1025", 1025},  {"Hz", "1.05GHz", 1050000000}, {"Hz", "1312MHz", 1312000000},
        {"cycle", "5000", 5000}, {"bool", "true", 1},           {"lrr|gto|old", "gto", 1},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        hd_param param = any(cases[i].unit);
        char text[HD_PARAM_TEXT];
        hd_param_format(&param, cases[i].value, text);
        assert_string_equal(text, cases[i].text);
    }
}

static void what_is_spelt_reads_back(void **state)
{
    (void)state;
    static const char *const units[] = {"byte", "byte/s", "Hz", "cycle"};
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        hd_param param = any(units[i % 4]);
        uint64_t value = random_next(&seed), back = 0;
        value >>= random_between(&seed, 0, 63);
        for (uint64_t n = random_between(&seed, 0, 12); n; n--)
            value *= i % 8 < 4 ? 10 : 8;
        char text[HD_PARAM_TEXT];
        hd_error error;
        hd_param_format(&param, value, text);
        assert_ok(hd_param_parse(&param, text, &back, &error), error);
        assert_int_equal(back, value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_exactly),
        cmocka_unit_test(bad_values_are_refused_and_change_nothing),
        cmocka_unit_test(a_range_includes_its_ends),
        cmocka_unit_test(values_are_spelt_as_people_do),
        cmocka_unit_test(what_is_spelt_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
