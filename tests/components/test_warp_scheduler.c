#include "components/cluster/warp_scheduler.h"
#include "tests/testing.h"

static void round_robin_goes_on_from_the_last(void **state)
{
    (void)state;
    assert_int_equal(hd_next_in_turn(0x111, 0), 0);
    assert_int_equal(hd_next_in_turn(0x111, 0x001), 4);
    assert_int_equal(hd_next_in_turn(0x111, 0x100), 0);
    assert_int_equal(hd_next_in_turn(hd_bit(63) | 2, hd_bit(63)), 1);
}

static void greedy_keeps_its_warp_and_then_takes_the_oldest(void **state)
{
    (void)state;
    const uint64_t older[] = {0x6, 0x4, 0x0}; /* warp 2 is the oldest, and 0 the youngest */
    assert_int_equal(hd_greedy_then_oldest(0x7, 0x1, older), 0);
    assert_int_equal(hd_greedy_then_oldest(0x6, 0x1, older), 2);
    assert_int_equal(hd_greedy_then_oldest(0x3, 0x4, older), 1);
}

static void two_level_leaves_a_group_only_when_none_of_it_is_ready(void **state)
{
    (void)state;
    assert_int_equal(hd_two_level(0xff, 0x08, 4), 0);
    assert_int_equal(hd_two_level(0xf0, 0x02, 4), 4);
    assert_int_equal(hd_two_level(0x3f, 0x20, 4), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(round_robin_goes_on_from_the_last),
        cmocka_unit_test(greedy_keeps_its_warp_and_then_takes_the_oldest),
        cmocka_unit_test(two_level_leaves_a_group_only_when_none_of_it_is_ready),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
