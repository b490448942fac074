/* How many threads a window gets. The times are made up. */
#include "ports/headcount.h"
#include "tests/testing.h"

#define MILLISECOND UINT64_C(1000000)

static unsigned after_window(hd_headcount *h, uint64_t ticks, uint64_t now)
{
    hd_headcount_note_work(h, ticks, 0, false);
    return hd_headcount_choose(h, true, now);
}

/* 20 ms on all that are allowed, in which the workers get `cores` between them. */
static void work_a_while(hd_headcount *h, double cores, uint64_t now)
{
    assert_true(hd_headcount_note_time(h, h->allowed, 20 * MILLISECOND));
    hd_headcount_review(h, h->cpu_time + (uint64_t)(cores * 20 * MILLISECOND), now);
}

static void each_gain_of_work_brings_one_more_thread(void **state)
{
    (void)state;
    hd_headcount h = hd_headcount_make(8, true, 30);
    assert_int_equal(after_window(&h, 29, 0), 1);
    assert_int_equal(after_window(&h, 100, 0), 4);
    assert_false(hd_headcount_balances(&h, 4));
    hd_headcount_note_work(&h, 0, 0, true); /* a short window says little */
    assert_int_equal(hd_headcount_choose(&h, true, 0), 2);
    hd_headcount_note_work(&h, 0, 64, false); /* and a burst of messages brings work */
    assert_int_equal(hd_headcount_choose(&h, true, 0), 5);
    assert_int_equal(after_window(&h, 5000, 0), 8);
    assert_true(hd_headcount_balances(&h, 8));
    assert_int_equal(after_window(&h, 0, 0), 1);
}

static void workers_start_after_1024_gains_were_missed(void **state)
{
    (void)state;
    hd_headcount h = hd_headcount_make(8, true, 30);
    after_window(&h, 60, 0);
    for (int window = 1; window < 512; window++)
        assert_int_equal(hd_headcount_choose(&h, false, 0), 1);
    assert_int_equal(hd_headcount_choose(&h, false, 0), 3);
}

static void the_default_keeps_to_the_cores_that_it_gets(void **state)
{
    (void)state;
    hd_headcount h = hd_headcount_make(8, true, 1);
    work_a_while(&h, 6.5, 0);
    assert_int_equal(after_window(&h, 100, 0), 8);
    work_a_while(&h, 2.4, 0);
    assert_int_equal(after_window(&h, 100, 9 * MILLISECOND), 3);
    assert_int_equal(after_window(&h, 100, 10 * MILLISECOND), 6);
    work_a_while(&h, 5, 30 * MILLISECOND);
    assert_int_equal(after_window(&h, 100, 40 * MILLISECOND), 8);
}

static void on_a_busy_host_it_tries_ever_more_rarely(void **state)
{
    (void)state;
    hd_headcount h = hd_headcount_make(2, true, 1);
    uint64_t now = 0;
    for (const uint64_t *pause = (const uint64_t[]){10, 40, 160, 640, 2000, 2000, 0}; *pause;
         pause++) {
        work_a_while(&h, 0.5, now);
        now += *pause * MILLISECOND;
        assert_int_equal(after_window(&h, 100, now - 1), 1);
        assert_int_equal(after_window(&h, 100, now), 2);
    }
}

static void a_number_that_the_user_chose_is_kept(void **state)
{
    (void)state;
    hd_headcount h = hd_headcount_make(8, false, 1);
    work_a_while(&h, 0.5, 0);
    assert_int_equal(after_window(&h, 100, 0), 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gain_of_work_brings_one_more_thread),
        cmocka_unit_test(workers_start_after_1024_gains_were_missed),
        cmocka_unit_test(the_default_keeps_to_the_cores_that_it_gets),
        cmocka_unit_test(on_a_busy_host_it_tries_ever_more_rarely),
        cmocka_unit_test(a_number_that_the_user_chose_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
