/* How many threads a window gets. The times are made up. */
#include "ports/headcount.h"
#include "tests/testing.h"

#define MILLISECOND UINT64_C(1000000)

static unsigned threads_for(hd_headcount *h, uint64_t due, uint64_t now)
{
    return hd_headcount_is_worth_it(h, due) ? hd_headcount_choose(h, now) : 1;
}

static unsigned after_window(hd_headcount *h, uint64_t work, uint64_t now)
{
    hd_headcount_note_work(h, work, 0, false);
    return threads_for(h, 0, now);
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
    assert_int_equal(after_window(&h, 50000, 0), 8);
    assert_int_equal(after_window(&h, 29, 0), 1);
    assert_int_equal(after_window(&h, 100, 0), 4);
    hd_headcount_note_work(&h, 0, 0, true); /* a short window says little */
    assert_int_equal(threads_for(&h, 0, 0), 2);
    hd_headcount_note_work(&h, 0, 64, false); /* a burst of messages brings work */
    assert_int_equal(threads_for(&h, 0, 0), 5);
    assert_int_equal(after_window(&h, 0, 0), 1);
    assert_int_equal(threads_for(&h, 20, 0), 3); /* and so do partitions that are due */
}

static void workers_start_after_64_gains_of_work(void **state)
{
    (void)state;
    hd_headcount h = hd_headcount_make(8, true, 30);
    for (int window = 1; window < 32; window++)
        assert_int_equal(after_window(&h, 60, 0), 1);
    assert_int_equal(after_window(&h, 60, 0), 3);
}

static void the_default_keeps_to_the_cores_that_it_gets(void **state)
{
    (void)state;
    hd_headcount h = hd_headcount_make(8, true, 1);
    work_a_while(&h, 6.5, 0);
    assert_int_equal(after_window(&h, 1000, 0), 8);
    work_a_while(&h, 2.4, 0);
    assert_int_equal(after_window(&h, 1000, 9 * MILLISECOND), 3);
    assert_int_equal(after_window(&h, 1000, 10 * MILLISECOND), 6);
    work_a_while(&h, 5, 30 * MILLISECOND);
    assert_int_equal(after_window(&h, 1000, 40 * MILLISECOND), 8);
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
        assert_int_equal(after_window(&h, 1000, now - 1), 1);
        assert_int_equal(after_window(&h, 1000, now), 2);
    }
}

static void a_number_that_the_user_chose_is_kept(void **state)
{
    (void)state;
    hd_headcount h = hd_headcount_make(8, false, 1);
    work_a_while(&h, 0.5, 0);
    assert_int_equal(after_window(&h, 1000, 0), 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gain_of_work_brings_one_more_thread),
        cmocka_unit_test(workers_start_after_64_gains_of_work),
        cmocka_unit_test(the_default_keeps_to_the_cores_that_it_gets),
        cmocka_unit_test(on_a_busy_host_it_tries_ever_more_rarely),
        cmocka_unit_test(a_number_that_the_user_chose_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
