#include "components/cluster/turns.h"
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

enum { GROUPS = 2, WARPS = GROUPS * HD_TURNS, UNIT_COUNT = 4 };

/* What turns stand for, kept plainly. Each warp's slot is its place. */
typedef struct {
    uint64_t cycle[WARPS], born[WARPS];
    unsigned unit[WARPS];
    hd_turns turns[GROUPS];
} plain_order;

static void give(plain_order *o, unsigned warp, uint64_t cycle, unsigned unit)
{
    const unsigned rank = hd_turn_at(o->turns, warp) & HD_TURN_RANK;
    o->cycle[warp] = cycle;
    o->unit[warp] = unit;
    hd_set_turn(o->turns, warp,
                hd_turn_of(hd_turn_time_of(cycle), rank | warp << HD_TURN_SLOT_SHIFT | unit));
}

static unsigned oldest_of_the_first(const plain_order *o, unsigned but, unsigned barred)
{
    unsigned best = WARPS;
    for (unsigned warp = 0; warp < WARPS; warp++)
        if (warp != but && o->unit[warp] != barred &&
            (best == WARPS || o->cycle[warp] < o->cycle[best] ||
             (o->cycle[warp] == o->cycle[best] && o->born[warp] < o->born[best])))
            best = warp;
    return best;
}

static void the_least_turn_is_the_oldest_of_the_first(void **state)
{
    (void)state;
    plain_order o = {0};
    uint64_t seed = 1, births = 0;
    for (unsigned warp = 0; warp < WARPS; warp++) {
        hd_set_turn(o.turns, warp, warp << HD_TURN_RANK_SHIFT);
        o.born[warp] = births++;
        give(&o, warp, 0, warp % UNIT_COUNT);
    }
    for (unsigned round = 0, warp = 0; round < 2000; round++) {
        const uint64_t all = o.cycle[warp] + 1, rivals = all + random_next(&seed) % 4;
        const unsigned barred = (unsigned)(random_next(&seed) % (2 * (uint64_t)UNIT_COUNT));
        const unsigned young = (unsigned)(random_next(&seed) % WARPS);
        hd_make_youngest(o.turns, GROUPS, young);
        o.born[young] = births++;
        for (unsigned other = 0; other < WARPS; other++)
            o.cycle[other] = hd_max(o.cycle[other], o.unit[other] == o.unit[warp] ? rivals : all);
        const hd_turn first = hd_delay_turns(o.turns, GROUPS,
                                             (hd_delay){.all = hd_turn_time_of(all),
                                                        .rivals = hd_turn_time_of(rivals),
                                                        .tag = (uint16_t)hd_turn_at(o.turns, warp),
                                                        .unit_mask = HD_TURN_UNIT,
                                                        .ends_turn = true,
                                                        .barred = (uint16_t)barred});
        const unsigned expected = oldest_of_the_first(&o, warp, barred);
        assert_int_equal(hd_turn_slot(first), expected);
        assert_int_equal(hd_turn_cycles(first), o.cycle[expected]);
        assert_true(hd_turn_cycles(hd_turn_at(o.turns, warp)) > HD_LATEST_TURN);
        give(&o, warp, all + random_next(&seed) % 40, (unsigned)(random_next(&seed) % UNIT_COUNT));
        warp = expected;
    }
}

static void a_later_epoch_keeps_tags_and_warps_without_a_turn(void **state)
{
    (void)state;
    const hd_turn turn = hd_turn_of(hd_turn_time_of(100), 0x1234), none = hd_turn_of(HD_NO_TURN, 7);
    assert_int_equal(hd_turn_after(turn, 40), hd_turn_of(hd_turn_time_of(60), 0x1234));
    assert_int_equal(hd_turn_after(turn, 1 << 20), hd_turn_of(hd_turn_time_of(0), 0x1234));
    assert_int_equal(hd_turn_after(none, 40), none);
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
        cmocka_unit_test(the_least_turn_is_the_oldest_of_the_first),
        cmocka_unit_test(a_later_epoch_keeps_tags_and_warps_without_a_turn),
        cmocka_unit_test(two_level_leaves_a_group_only_when_none_of_it_is_ready),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
