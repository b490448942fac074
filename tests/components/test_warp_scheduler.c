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
    hd_ages ages = hd_ages_by_slot();
    hd_make_youngest(&ages, 1);
    hd_make_youngest(&ages, 0);
    assert_int_equal(hd_greedy_then_oldest(0x7, 0x1, &ages), 0);
    assert_int_equal(hd_greedy_then_oldest(0x6, 0x1, &ages), 2);
    assert_int_equal(hd_greedy_then_oldest(0x3, 0x4, &ages), 1);
}

static void ages_follow_the_order_in_which_warps_came(void **state)
{
    (void)state;
    hd_ages ages = hd_ages_by_slot();
    uint64_t seed = 1, born[64];
    for (uint64_t time = 0; time < 2000; time++) {
        uint64_t slot = time < 64 ? time : random_next(&seed) % 64;
        born[slot] = time;
        if (time < 64)
            continue;
        hd_make_youngest(&ages, slot);
        uint64_t some = random_next(&seed), oldest = slot;
        uint64_t ready = (some & random_next(&seed)) | hd_bit(slot);
        HD_EACH_BIT(other, ready)
            oldest = born[other] < born[oldest] ? other : oldest;
        assert_int_equal(hd_greedy_then_oldest(ready, 0, &ages), oldest);
        assert_int_equal(hd_younger_than(&ages, oldest) & ready, ready & ~hd_bit(oldest));
    }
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
        cmocka_unit_test(ages_follow_the_order_in_which_warps_came),
        cmocka_unit_test(two_level_leaves_a_group_only_when_none_of_it_is_ready),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
