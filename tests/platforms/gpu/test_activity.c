/* The copies of several streams, which no launch file has. cli/test_timeline.py covers the rest. */
#include "platforms/gpu/activity.h"
#include "tests/platforms/gpu/rig.h"

#include <stdio.h>

enum { BYTES = 4096 };
/* copy.latency; every line but the last at 16 bytes a cycle; that line's way to L2 and back. */
enum { COPY_NS = 100 + (BYTES - 128) / 16 + (8 + 3 + 1 + 10 + 8), LINK_NS = 8 };

typedef struct {
    hd_activity items[8];
    size_t count;
} told;

static void keep(void *context, const hd_activity *activity)
{
    told *t = context;
    assert_in_range(t->count, 0, HD_COUNT(t->items) - 1);
    t->items[t->count++] = *activity;
}

static told two_copies_for_one_engine(unsigned max_cycles)
{
    static const uint8_t zeros[BYTES];
    char settings[80];
    snprintf(settings, sizeof settings, "copy.host_bandwidth=16GB/s limits.max_cycles=%u",
             max_cycles);
    told t = {0};
    rig *r = rig_new("tiny", settings, 0);
    hd_activity_watcher watcher = {.context = &t, .ended = keep};
    assert_ok(hd_gpu_watch_activities(r->gpu, &watcher, &r->error), r->error);
    for (int i = 0; i < 2; i++)
        assert_ok(hd_stream_copy_in(r->gpu, rig_stream(r, 0, false), rig_allocate(r, BYTES), zeros,
                                    BYTES, &r->error),
                  r->error);
    assert_int_equal(hd_gpu_wait(r->gpu, &r->error), max_cycles == 0);
    rig_finish(r);
    rig_free(r);
    return t;
}

static void assert_activity(hd_activity got, hd_activity in_nanoseconds)
{
    assert_int_equal(got.kind, in_nanoseconds.kind);
    assert_int_equal(got.begin, 1000 * in_nanoseconds.begin);
    assert_int_equal(got.end, 1000 * in_nanoseconds.end);
    assert_int_equal(got.cut_short, in_nanoseconds.cut_short);
    assert_int_equal(got.stream, in_nanoseconds.stream);
}

static void a_copy_waits_for_its_engine(void **state)
{
    (void)state;
    told t = two_copies_for_one_engine(0);
    hd_time next = LINK_NS + COPY_NS + 1;
    assert_int_equal(t.count, 3);
    assert_activity(t.items[0], (hd_activity){HD_COPY, LINK_NS, next - 1, .stream = 1});
    assert_activity(t.items[1], (hd_activity){HD_WAIT_FOR_ENGINE, LINK_NS, next, .stream = 2});
    assert_activity(t.items[2], (hd_activity){HD_COPY, next, next + COPY_NS, .stream = 2});
}

static void a_limit_cuts_short_the_copy_and_the_wait(void **state)
{
    (void)state;
    told t = two_copies_for_one_engine(200);
    assert_int_equal(t.count, 2);
    assert_activity(t.items[0], (hd_activity){HD_COPY, LINK_NS, 200, true, .stream = 1});
    assert_activity(t.items[1], (hd_activity){HD_WAIT_FOR_ENGINE, LINK_NS, 200, true, .stream = 2});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_waits_for_its_engine),
        cmocka_unit_test(a_limit_cuts_short_the_copy_and_the_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
