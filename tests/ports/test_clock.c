#include "ports/clock.h"
#include "tests/testing.h"

static const __uint128_t second = UINT64_C(1000000000000);

static void edges_do_not_accumulate_rounding(void **state)
{
    (void)state;
    hd_clock clock = hd_clock_make(1530000000); /* 653.59... ps */
    assert_int_equal(hd_clock_edge(&clock, 0), 0);
    assert_int_equal(hd_clock_edge(&clock, 1), 653);
    assert_int_equal(hd_clock_edge(&clock, 2), 1307);
    assert_int_equal(hd_clock_edge(&clock, 1530000000), second);
    assert_int_equal(hd_clock_cycle(&clock, 0), 0);
    assert_int_equal(hd_clock_cycle(&clock, 653), 1);
    assert_int_equal(hd_clock_cycle(&clock, 654), 2);
}

static void conversions_equal_exact_division(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 200000; i++) {
        uint64_t hz = i % 2 ? random_between(&seed, 1000000, 20000000000)
                            : random_between(&seed, 1, 20000) * 1000000;
        hd_clock clock = hd_clock_make(hz);
        hd_cycle cycle = random_next(&seed) >> random_between(&seed, 21, 63);
        hd_time edge = (hd_time)(cycle * second / hz);
        assert_int_equal(hd_clock_edge(&clock, cycle), edge);
        assert_int_equal(hd_clock_cycle(&clock, edge), cycle);
        assert_int_equal(hd_clock_cycle(&clock, edge + 1), cycle + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges_do_not_accumulate_rounding),
        cmocka_unit_test(conversions_equal_exact_division),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
