/* Barriers, shuffles, votes and fences. */
#include "isa/fence.h"
#include "tests/isa/snippet.h"

#include <stdio.h>

#define SLOTS ".shared .align 4 .b8 slots[1024];"
/* %r2 is the address of the thread's own slot. */
#define OWN_SLOT "mov.u32 %r3, slots; mad.lo.u32 %r2, %r0, 4, %r3;"

static void a_barrier_waits_for_the_slowest_warp(void **state)
{
    (void)state;
    assert_threads(
        RUN(.declarations = SLOTS,
            .body = OWN_SLOT
            "mov.u32 %r4, 0; slow: add.u32 %r4, %r4, 1; setp.le.u32 %p1, %r4, %r0; @%p1 bra slow;\n"
            "st.shared.u32 [%r2], %r4; bar.sync 0;\n"
            "mad.lo.s32 %r5, %r0, -4, %r3; ld.shared.u32 %r1, [%r5+396];\n",
            .threads = 100),
        100, 100 - t);
}

static void exited_threads_count_as_arrived(void **state)
{
    (void)state;
    assert_threads(
        RUN(.declarations = SLOTS,
            .body = OWN_SLOT
            "setp.lt.u32 %p1, %r0, 45; @%p1 bra stay;\n"
            "mov.u32 %r4, 0; late: add.u32 %r4, %r4, 1; setp.lt.u32 %p2, %r4, 50; @%p2 bra late;\n"
            "bra end;\n"
            "stay: st.shared.u32 [%r2], %r0; barrier.sync 0; barrier.sync 1, 128;\n"
            "ld.shared.u32 %r1, [slots+176];\n",
            .threads = 128),
        128, t < 45 ? 44 : 0);
}

static void lanes_may_come_to_a_barrier_on_different_paths(void **state)
{
    (void)state;
    assert_threads(
        RUN(.declarations = SLOTS,
            .body = OWN_SLOT
            "and.b32 %r4, %r0, 1; setp.eq.u32 %p1, %r4, 0; @%p1 bra even;\n"
            "st.shared.u32 [%r2], %r0; barrier.sync 3; ld.shared.u32 %r5, [%r2+-4]; bra join;\n"
            "even: st.shared.u32 [%r2], %r0; barrier.sync 3; ld.shared.u32 %r5, [%r2+4];\n"
            "join: activemask.b32 %r6; and.b32 %r1, %r5, %r6;\n",
            .threads = 64),
        64, t ^ 1);
}

static void a_producer_arrives_without_waiting(void **state)
{
    (void)state;
    assert_threads(RUN(.declarations = SLOTS,
                       .body = OWN_SLOT
                       "setp.ge.u32 %p1, %r0, 64; mov.u32 %r1, 1; @%p1 bra third;\n"
                       "setp.ge.u32 %p1, %r0, 32; @%p1 bra produce;\n"
                       "bar.sync 1, 64; ld.shared.u32 %r1, [%r2+128]; bar.arrive 2, 96; bra done;\n"
                       "produce: st.shared.u32 [%r2], %r0; bar.arrive 1, 64;\n"
                       "third: bar.sync 2, 96;\n",
                       .threads = 96),
                   96, t < 32 ? t + 32 : 1);
}

static void barriers_count_and_combine_votes(void **state)
{
    (void)state;
    assert_threads(RUN(.threads = 70,
                       .body = "setp.lt.u32 %p1, %r0, 3; bar.red.popc.u32 %r1, 0, !%p1;\n"
                               "bar.red.or.pred %p2, 0, %p1; @%p2 add.u32 %r1, %r1, 100;\n"
                               "bar.red.and.pred %p2, 1, 96, %p1; @%p2 add.u32 %r1, %r1, 1000;\n"
                               "setp.lt.u32 %p1, %r0, 70; barrier.cta.red.and.aligned.pred %p2, 0, "
                               "%p1; @%p2 add.u32 %r1, %r1, 10000;\n"),
                   70, 10167);
}

static void barriers_that_cannot_open_are_reported(void **state)
{
    (void)state;
    assert_fails(TRY(.threads = 64, .body = "shr.u32 %r2, %r0, 5; bar.sync %r2;"),
                 HD_ERROR_DEADLOCK, "test.ptx:3, at barrier 1, which 1 of 2 warps have reached");
    assert_fails(TRY(.body = "setp.eq.u32 %p1, %r0, 0; @%p1 bar.sync 0; @!%p1 bar.sync 1;"),
                 HD_ERROR_DEADLOCK, "same barrier");
    assert_fails(TRY(.body = "setp.eq.u32 %p1, %r0, 0; @%p1 bar.warp.sync -1; bar.sync 0;"),
                 HD_ERROR_DEADLOCK, "member mask");
    assert_fails(TRY(.body = "bar.sync 16;"), HD_ERROR_ILLEGAL_INSTRUCTION, "below 16");
}

/* As CUDA's programming guide describes __shfl_*_sync with a width; 100 more if in range. */
static uint32_t shuffled(unsigned mode, uint32_t lane, uint32_t offset, uint32_t width)
{
    uint32_t first = lane / width * width;
    if (mode == 0)
        return lane - first >= offset ? lane - offset + 100 : lane;
    if (mode == 1)
        return lane + offset < first + width ? lane + offset + 100 : lane;
    if (mode == 2)
        return (lane ^ offset) < first + width ? (lane ^ offset) + 100 : lane;
    return first + offset % width + 100;
}

static void shuffles_follow_the_programming_guide(void **state)
{
    (void)state;
    static const char *const modes[] = {"up", "down", "bfly", "idx"};
    uint64_t seed = 1;
    for (unsigned round = 0; round < 64; round++) {
        unsigned mode = round % 4;
        uint32_t width = 1U << random_between(&seed, 0, 5),
                 offset = (uint32_t)random_between(&seed, 0, 31);
        bool is_legacy = round % 8 >= 4;
        char body[200];
        snprintf(body, sizeof body,
                 "mov.u32 %%r1, %%r0; shfl%s.%s.b32 %%r1|%%p1, %%r1, %u, %u%s; @%%p1 add.u32 %%r1, "
                 "%%r1, 100;",
                 is_legacy ? "" : ".sync", modes[mode], offset, (32 - width) << 8 | (mode ? 31 : 0),
                 is_legacy ? "" : ", -1");
        assert_threads(RUN(.body = body), 32, shuffled(mode, t, offset, width));
    }
}

static void members_meet_across_paths(void **state)
{
    (void)state;
    assert_threads(RUN(.body =
                           "setp.lt.u32 %p1, %r0, 16; @%p1 bra low;\n"
                           "add.u32 %r2, %r0, 200; shfl.sync.bfly.b32 %r3, %r2, 16, 31, -1;\n"
                           "vote.sync.ballot.b32 %r4, !%p1, 0xffff0000; vote.sync.ballot.b32 %r5, "
                           "%p1, -1; bra join;\n"
                           "low: add.u32 %r6, %r0, 100; shfl.sync.bfly.b32 %r3, %r6, 16, 31, -1;\n"
                           "mov.u32 %r4, 0; vote.sync.ballot.b32 %r5, %p1, -1;\n"
                           "join: add.u32 %r1, %r3, %r4; add.u32 %r1, %r1, %r5;\n"),
                   32, 0xffff + (t < 16 ? t + 216 : t + 84 + 0xffff0000));
}

static void members_that_exit_are_not_awaited(void **state)
{
    (void)state;
    const snippet_result *result =
        RUN(.body = "setp.ge.u32 %p1, %r0, 8; @%p1 bra end;\n"
                    "add.u32 %r2, %r0, 1; shfl.sync.down.b32 %r1, %r2, 1, 31, -1;\n");
    assert_threads(result, 32, t < 7 ? t + 2 : 0);
    assert_contains(result->warning.message, "thread (7, 0, 0): shfl reads lane 8");
}

static void votes_count_only_members(void **state)
{
    (void)state;
    assert_threads(RUN(.body = "and.b32 %r2, %r0, 24; shl.b32 %r2, 255, %r2; setp.lt.u32 %p1, %r0, "
                               "12; mov.u32 %r1, 0;\n"
                               "vote.sync.all.pred %p2, %p1, %r2; @%p2 add.u32 %r1, %r1, 1;\n"
                               "vote.sync.any.pred %p2, %p1, %r2; @%p2 add.u32 %r1, %r1, 2;\n"
                               "vote.sync.uni.pred %p2, %p1, %r2; @%p2 add.u32 %r1, %r1, 4;\n"
                               "vote.any.pred %p2, !%p1; @%p2 add.u32 %r1, %r1, 8;\n"),
                   32,
                   8 + (t < 8    ? 7
                        : t < 16 ? 2
                                 : 4));
}

static void match_redux_and_elect(void **state)
{
    (void)state;
    assert_threads(RUN(.body = "and.b32 %r2, %r0, 3; match.any.sync.b32 %r1, %r2, -1;"), 32,
                   0x11111111U << t % 4);
    assert_threads(
        RUN(.threads = 9, .body = "match.all.sync.b64 %r1|%p1, %rd0, -1; @!%p1 mov.u32 %r1, 0;"), 9,
        0x1ff);
    assert_threads(RUN(.body = "match.all.sync.b64 %r1|%p1, %rd1, -1; @%p1 mov.u32 %r1, 1;"), 32,
                   0);
    assert_threads(RUN(.body = "redux.sync.add.u32 %r1, %r0, -1;"), 32, 496);
    assert_threads(RUN(.body = "sub.s32 %r2, %r0, 5; redux.sync.min.s32 %r1, %r2, -1;"), 32, -5);
    assert_threads(RUN(.body = "sub.s32 %r2, %r0, 5; redux.sync.max.u32 %r1, %r2, -1;"), 32, -1);
    assert_threads(RUN(.threads = 6, .body = "redux.sync.xor.b32 %r1, %r0, -1;"), 6, 1);
    assert_threads(RUN(.body = "elect.sync _|%p1, -1; selp.u32 %r1, 1, 0, %p1;"), 32, t == 0);
}

static void only_fences_beyond_the_block_reach_the_pipeline(void **state)
{
    (void)state;
    static const struct {
        const char *body;
        uint32_t events;
    } cases[] = {
        {"membar.gl;", HD_RELEASES | HD_ACQUIRES},
        {"fence.sc.gpu;", HD_RELEASES | HD_ACQUIRES},
        {"membar.sys;", HD_RELEASES | HD_ACQUIRES | HD_REACHES_HOST},
        {"fence.sc.sys;", HD_RELEASES | HD_ACQUIRES | HD_REACHES_HOST},
        {"atom.acq_rel.gpu.add.u32 _, [%rd0+512], 1;", HD_RELEASES | HD_ACQUIRES},
        {"ld.acquire.gpu.u32 %r2, [%rd0];", HD_ACQUIRES},
        {"st.release.sys.u32 [%rd0+512], 1;", HD_RELEASES},
        {"membar.cta; fence.acq_rel.cta; ld.acquire.cta.u32 %r2, [%rd0];", 0},
        {"ld.relaxed.gpu.u32 %r2, [%rd0]; nanosleep.u32 10;", 0},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++)
        assert_int_equal(RUN(.body = cases[i].body)->events &
                             (HD_RELEASES | HD_ACQUIRES | HD_REACHES_HOST),
                         cases[i].events);
}

static void each_named_barrier_counts_its_own_votes(void **state)
{
    (void)state;
    /* Two groups of 64, whose lanes come on two paths, and of which some have exited. */
    assert_threads(RUN(.body = "setp.ge.u32 %p1, %r0, 120; @%p1 bra end; shr.u32 %r2, %r0, 6; "
                               "add.u32 %r2, %r2, 14;"
                               "and.b32 %r3, %r0, 1; setp.eq.u32 %p1, %r3, 0; setp.ge.u32 %p2, "
                               "%r0, 10; @%p1 bra even;"
                               "barrier.red.popc.u32 %r1, %r2, 64, %p2; bra done;"
                               "even: barrier.red.popc.u32 %r1, %r2, 64, !%p2;",
                       .threads = 128),
                   120, t < 64 ? 27 + 5 : 28);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_named_barrier_counts_its_own_votes),
        cmocka_unit_test(a_barrier_waits_for_the_slowest_warp),
        cmocka_unit_test(exited_threads_count_as_arrived),
        cmocka_unit_test(lanes_may_come_to_a_barrier_on_different_paths),
        cmocka_unit_test(a_producer_arrives_without_waiting),
        cmocka_unit_test(barriers_count_and_combine_votes),
        cmocka_unit_test(barriers_that_cannot_open_are_reported),
        cmocka_unit_test(shuffles_follow_the_programming_guide),
        cmocka_unit_test(members_meet_across_paths),
        cmocka_unit_test(members_that_exit_are_not_awaited),
        cmocka_unit_test(votes_count_only_members),
        cmocka_unit_test(match_redux_and_elect),
        cmocka_unit_test(only_fences_beyond_the_block_reach_the_pipeline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
