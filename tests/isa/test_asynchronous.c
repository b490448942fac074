/* cp.async and mbarrier. Snippets also run with copies that land late. */
#include "tests/isa/snippet.h"

#define TILE ".shared .align 16 .b8 tile[2048]; .shared .align 8 .b64 gate;"
/* The buffer's word 512 + 4t + k becomes 0x01010101 * (t + k + 1), at %rd2 + 4k. %r2 is the
 * thread's 16 bytes of the tile, which hold ones. */
#define SOURCE                                                                      \
    "mad.wide.u32 %rd2, %r0, 16, %rd0; add.u64 %rd2, %rd2, 2048;"                   \
    "mad.lo.u32 %r10, %r0, 0x01010101, 0x01010101; add.u32 %r11, %r10, 0x01010101;" \
    "add.u32 %r12, %r11, 0x01010101; add.u32 %r13, %r12, 0x01010101;"               \
    "st.global.v4.u32 [%rd2], {%r10, %r11, %r12, %r13}; mov.u32 %r3, tile;"         \
    "mad.lo.u32 %r2, %r0, 16, %r3; st.shared.v4.u32 [%r2], {-1, -1, -1, -1};\n"
#define INIT(count) \
    "setp.eq.u32 %p0, %r0, 0; @%p0 mbarrier.init.shared.b64 [gate], " count "; bar.sync 0;\n"

static uint32_t word(uint32_t thread, uint32_t k)
{
    return 0x01010101 * (thread + k + 1);
}

static void copies_of_each_size_are_there_after_the_wait(void **state)
{
    (void)state;
    assert_threads(RUN(.declarations = TILE, .body = SOURCE
                                             "cp.async.cg.shared.global.L2::128B [%r2], [%rd2], 16;"
                                             "cp.async.wait_all; ld.shared.u32 %r1, [%r2+12];"),
                   32, word(t, 3));
    assert_threads(RUN(.declarations = TILE, .body = SOURCE
                                             "cp.async.ca.shared.global [%r2+8], [%rd2], 8;"
                                             "cp.async.ca.shared::cta.global [%r2], [%rd2+12], 4;"
                                             "cp.async.commit_group; cp.async.wait_group 0;"
                                             "ld.shared.v4.u32 {%r4, %r5, %r6, %r7}, [%r2];"
                                             "add.u32 %r1, %r4, %r5; add.u32 %r1, %r1, %r7;"),
                   32, word(t, 3) - 1 + word(t, 1));
}

static void a_wait_leaves_the_newest_groups_pending(void **state)
{
    (void)state;
#define TWO_GROUPS                                                                \
    SOURCE "cp.async.ca.shared.global [%r2], [%rd2+4], 4; cp.async.commit_group;" \
           "cp.async.commit_group;"
    const snippet_result *result =
        RUN(.declarations = TILE,
            .body = TWO_GROUPS "cp.async.wait_group 1; ld.shared.u32 %r1, [%r2];");
    assert_threads(result, 32, word(t, 1));

    machine *m = machine_new(
        HD_PORTABLE,
        ".version 8.0 .target sm_80 .entry k(.param .u64 at) { .reg .b64 %p; .reg .b32 %r<3>;" TILE
        "ld.param.u64 %p, [at]; cp.async.ca.shared.global [tile], [%p], 4; cp.async.commit_group;"
        "cp.async.wait_group 1; ld.shared.u32 %r0, [tile]; cp.async.wait_group 0;"
        "ld.shared.u32 %r1, [tile]; st.global.v2.u32 [%p], {%r0, %r1};"
        "cp.async.ca.shared.global [tile], [%p], 4; }");
    m->load_delay = 50;
    const uint64_t at = machine_buffer(m, (uint32_t[]){7, 1}, 8);
    assert_ok(machine_run(m, "k", (hd_dim){1, 1, 1}, (hd_dim){1, 1, 1}, &at), m->error);
    assert_memory_equal(machine_at(m, at), ((uint32_t[]){0, 7}), 8);
    machine_free(m);
}

static void what_is_not_read_becomes_zeros(void **state)
{
    (void)state;
    assert_threads(RUN(.declarations = TILE, .body = SOURCE
                                             "rem.u32 %r4, %r0, 17;"
                                             "cp.async.cg.shared.global [%r2], [%rd2], 16, %r4;"
                                             "cp.async.wait_all; ld.shared.u32 %r1, [%r2+4];"),
                   32, t % 17 <= 4 ? 0 : word(t, 1) & hd_low_bits(8 * (t % 17 - 4)));
    /* A lane that reads nothing may have any address. */
    assert_threads(RUN(.declarations = TILE,
                       .body = SOURCE
                       "setp.ge.u32 %p1, %r0, 5; @%p1 mov.u64 %rd2, 3;"
                       "createpolicy.fractional.L2::evict_first.b64 %rd3, 1.0;"
                       "cp.async.ca.shared.global.L2::cache_hint [%r2], [%rd2], 4, %p1, %rd3;"
                       "cp.async.wait_all; ld.shared.u32 %r1, [%r2];",
                       .threads = 64),
                   64, t < 5 ? word(t, 0) : 0);
}

static void bad_copies_are_reported(void **state)
{
    (void)state;
#define COPY(operands) TRY(.declarations = TILE, .body = "cp.async.ca.shared.global " operands ";")
    assert_fails(COPY("[tile], [%rd0+4096], 4"), HD_ERROR_ILLEGAL_ADDRESS, "past the allocation");
    assert_fails(COPY("[tile+4096], [%rd0], 4"), HD_ERROR_ILLEGAL_ADDRESS, "shared memory");
    assert_fails(COPY("[tile], [%rd0+4], 8"), HD_ERROR_MISALIGNED, "cp.async from");
    assert_fails(COPY("[tile+8], [%rd0], 16"), HD_ERROR_MISALIGNED, "shared address 0x8");
    assert_fails(COPY("[tile], [%rd0], 4, 5"), HD_ERROR_ILLEGAL_INSTRUCTION, "source size of 5");
    assert_fails(COPY("[tile], [%rd0], 12"), HD_ERROR_INPUT, "4, 8 or 16");
}

static void an_mbarrier_orders_warps_phase_after_phase(void **state)
{
    (void)state;
    assert_threads(
        RUN(.declarations = TILE,
            .body = INIT(
                "96") "mov.u32 %r3, tile; mad.lo.u32 %r2, %r0, 4, %r3; mov.u32 %r1, %r0;"
                      "add.u32 %r4, %r0, 40; rem.u32 %r4, %r4, 96; mad.lo.u32 %r4, %r4, 4, %r3; "
                      "mov.u32 %r5, 0;"
                      "round: st.shared.u32 [%r2], %r1; mbarrier.arrive.shared.b64 %rd2, [gate];"
                      "full: mbarrier.test_wait.shared.b64 %p1, [gate], %rd2; @!%p1 bra full;"
                      "ld.shared.u32 %r1, [%r4]; cvta.shared.u64 %rd3, gate; mbarrier.arrive.b64 "
                      "_, [%rd3];"
                      "empty: mbarrier.try_wait.parity.b64 %p1, [%rd3], 1, 100; @!%p1 bra empty;"
                      "add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, 3; @%p1 bra round;",
            .threads = 96),
        96, (t + 3 * 40) % 96);
}

static void lanes_of_one_warp_may_wait_for_each_other(void **state)
{
    (void)state;
    assert_threads(
        RUN(.declarations = TILE,
            .body = INIT(
                "1") "@%p0 bra give;"
                     "wait: mbarrier.test_wait.parity.shared.b64 %p1, [gate], 0; @!%p1 bra wait;"
                     "ld.shared.u32 %r1, [tile]; bra done;"
                     "give: mov.u32 %r1, 9; st.shared.u32 [tile], %r1;"
                     "mbarrier.arrive.release.cta.shared::cta.b64 _, [gate];"),
        32, 9);
}

/* Appends to %r1 a bit for whether an odd number of phases are complete. */
#define NOTE                                                                                    \
    "mbarrier.test_wait.parity.shared.b64 %p1, [gate], 0; selp.u32 %r2, 1, 0, %p1; mad.lo.u32 " \
    "%r1, %r1, 2, %r2;"

static void counts_decide_when_a_phase_ends(void **state)
{
    (void)state;
    assert_threads(RUN(.declarations = TILE,
                       .body = INIT("100") "mbarrier.arrive.noComplete.shared.b64 %rd2, [gate], 3;"
                                           "mbarrier.pending_count.b64 %r1, %rd2;"),
                   32, 100 - 3 * t);
    assert_threads(RUN(.declarations = TILE,
                       .body =
                           INIT("3") "mov.u32 %r1, 0;"
                                     "mbarrier.arrive_drop.shared.b64 _, [gate], 2;" NOTE
                                     "mbarrier.arrive.shared.b64 _, [gate];" NOTE
                                     "mbarrier.arrive.shared.b64 _, [gate];" NOTE
                                     "mbarrier.complete_tx.relaxed.cta.shared.b64 [gate], 8;"
                                     "mbarrier.arrive.expect_tx.shared.b64 _, [gate], 20;" NOTE
                                     "mbarrier.expect_tx.relaxed.cta.shared.b64 [gate], 4;"
                                     "mbarrier.complete_tx.relaxed.cta.shared.b64 [gate], 16;" NOTE,
                       .threads = 1),
                   1, 0x09);
}

static void an_mbarrier_tracks_copies(void **state)
{
    (void)state;
#define TRACKED(arrivals)                                                                  \
    SOURCE INIT(                                                                           \
        "64") "cp.async.ca.shared.global [%r2], [%rd2], 4;" arrivals                       \
              "wait: mbarrier.test_wait.parity.shared.b64 %p1, [gate], 0; @!%p1 bra wait;" \
              "xor.b32 %r4, %r0, 33; mad.lo.u32 %r4, %r4, 16, %r3; ld.shared.u32 %r1, [%r4];"
    assert_threads(RUN(.declarations = TILE,
                       .body = TRACKED("cp.async.mbarrier.arrive.noinc.shared.b64 [gate];"),
                       .threads = 64),
                   64, word(t ^ 33, 0));
    assert_threads(RUN(.declarations = TILE,
                       .body = TRACKED("cp.async.mbarrier.arrive.shared.b64 [gate];"
                                       "mbarrier.arrive.shared.b64 _, [gate];"),
                       .threads = 64),
                   64, word(t ^ 33, 0));
}

static void misused_mbarriers_are_reported(void **state)
{
    (void)state;
    assert_fails(TRY(.declarations = TILE, .body = INIT("0")), HD_ERROR_ILLEGAL_INSTRUCTION,
                 "count of 0");
    assert_fails(
        TRY(.declarations = TILE, .body = INIT("1") "mbarrier.arrive.shared.b64 _, [gate], 2;"),
        HD_ERROR_ILLEGAL_INSTRUCTION, "2 arrivals at an mbarrier that waits for 1");
    assert_fails(TRY(.body = "mbarrier.init.b64 [%rd0], 1;"), HD_ERROR_ILLEGAL_ADDRESS, "mbarrier");
    assert_contains(
        RUN(.declarations = TILE, .body = INIT("1") "mbarrier.inval.shared.b64 [gate];" NOTE)
            ->warning.message,
        "not initialised");
}

/* Polls a phase of 64 arrivals until it completes, or the clock has passed 300,000. */
#define POLL                                                                          \
    "poll: mbarrier.test_wait.parity.shared.b64 %p1, [gate], 0; mov.u32 %r4, %clock;" \
    "setp.gt.or.u32 %p1, %r4, 300000, %p1; @!%p1 bra poll; mov.u32 %r1, 0;"
#define ARRIVE "mbarrier.arrive.shared.b64 _, [gate];"

static void a_block_that_only_waits_is_warned_of(void **state)
{
    (void)state;
    const char *const stuck[] = {
        INIT("65") ARRIVE POLL,
        INIT("65") ARRIVE "setp.ge.u32 %p2, %r0, 32; @%p2 bra meet;" POLL "meet: bar.sync 0;",
    };
    for (size_t i = 0; i < HD_COUNT(stuck); i++)
        assert_contains(RUN(.declarations = TILE, .body = stuck[i], .threads = 64)->warning.message,
                        "lacks 1 of its 65 arrivals");
}

#define SLOW_FROM(thread)                              \
    INIT("64")                                         \
    "setp.lt.u32 %p2, %r0, " thread "; @%p2 bra come;" \
    "work: mov.u32 %r4, %clock; setp.lt.u32 %p2, %r4, 250000; @%p2 bra work; come:" ARRIVE POLL

static void a_wait_for_a_slow_warp_or_lane_is_not(void **state)
{
    (void)state;
    const char *const slow[] = {SLOW_FROM("32"), SLOW_FROM("63")};
    for (size_t i = 0; i < HD_COUNT(slow); i++)
        assert_string_equal(
            RUN(.declarations = TILE, .body = slow[i], .threads = 64)->warning.message, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_of_each_size_are_there_after_the_wait),
        cmocka_unit_test(a_block_that_only_waits_is_warned_of),
        cmocka_unit_test(a_wait_for_a_slow_warp_or_lane_is_not),
        cmocka_unit_test(a_wait_leaves_the_newest_groups_pending),
        cmocka_unit_test(what_is_not_read_becomes_zeros),
        cmocka_unit_test(bad_copies_are_reported),
        cmocka_unit_test(an_mbarrier_orders_warps_phase_after_phase),
        cmocka_unit_test(lanes_of_one_warp_may_wait_for_each_other),
        cmocka_unit_test(counts_decide_when_a_phase_ends),
        cmocka_unit_test(an_mbarrier_tracks_copies),
        cmocka_unit_test(misused_mbarriers_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
