/* Launch latency, concurrent kernels and run limits. */
#include "tests/platforms/gpu/rig.h"

#include <stdio.h>

/* Takes as many iterations as its argument says. */
static const char loop[] = "again: sub.u64 %p, %p, 1; setp.ne.u64 %q0, %p, 0; @%q0 bra again;";

static rig *run_in_streams(const char *settings, size_t streams, size_t kernels, uint32_t blocks,
                           uint64_t iterations)
{
    rig *r = rig_new("tiny", settings, 0);
    const hd_kernel *kernel = rig_kernel(r, loop);
    for (size_t i = 0; i < streams; i++)
        rig_stream(r, 0, true);
    for (size_t i = 0; i < kernels; i++)
        rig_launch(r, (hd_stream)(1 + i % streams), kernel, blocks, 32, iterations);
    if (!hd_gpu_wait(r->gpu, &r->error))
        assert_int_equal(r->error.status, HD_ERROR_LIMIT);
    rig_finish(r);
    return r;
}

static uint64_t wait_of(const hd_kernel_record *kernel)
{
    return kernel->start_cycle - kernel->queued_cycle;
}

static void launch_latency_grows_with_the_grid(void **state)
{
    (void)state;
    rig *plain = run_in_streams("distributor.kernel_launch_latency=500", 1, 1, 100, 1);
    rig *slow = run_in_streams(
        "distributor.kernel_launch_latency=500 distributor.cta_launch_latency=10", 1, 1, 100, 1);
    assert_int_equal(wait_of(&plain->kernels[0]), 500);
    assert_int_equal(slow->kernels[0].start_cycle, plain->kernels[0].start_cycle + 1000);
    assert_int_equal(slow->kernels[0].cycles, plain->kernels[0].cycles + 1000);
    rig_free(plain);
    rig_free(slow);
}

static void waits_overlap_across_streams_and_slots_only(void **state)
{
    (void)state;
    rig *two = run_in_streams("distributor.kernel_launch_latency=60000", 2, 2, 1, 1);
    assert_int_equal(two->kernels[1].start_cycle, two->kernels[0].start_cycle + 1);
    rig *one = run_in_streams("distributor.kernel_launch_latency=60000", 1, 2, 1, 1);
    assert_int_equal(one->kernels[1].queued_cycle,
                     one->kernels[0].end_cycle + 2 * 8); /* by way of the host */
    rig *narrow = run_in_streams(
        "distributor.kernel_launch_latency=60000 distributor.max_concurrent_kernels=1", 2, 2, 1, 1);
    assert_int_equal(narrow->kernels[1].queued_cycle, narrow->kernels[0].end_cycle);
    assert_int_equal(wait_of(&narrow->kernels[1]), 60000);
    rig_free(two);
    rig_free(one);
    rig_free(narrow);
}

static void a_ready_kernel_passes_a_waiting_one(void **state)
{
    (void)state;
    rig *r = rig_new("tiny", "distributor.cta_launch_latency=10", 0);
    const hd_kernel *kernel = rig_kernel(r, loop);
    rig_launch(r, rig_stream(r, 0, true), kernel, 100, 32, 1);
    rig_launch(r, rig_stream(r, 0, true), kernel, 1, 32, 1);
    rig_wait(r);
    assert_int_equal(wait_of(&r->kernels[0]), 1000);
    assert_int_equal(wait_of(&r->kernels[1]), 10);
    rig_free(r);
}

static void kernels_share_an_sm_only_if_allowed(void **state)
{
    (void)state;
    rig *apart = run_in_streams("gpu.clusters=1", 2, 2, 2, 100);
    assert_int_equal(apart->kernels[1].start_cycle, apart->kernels[0].end_cycle);
    rig *together =
        run_in_streams("gpu.clusters=1 distributor.concurrent_kernels_per_sm=true", 2, 2, 2, 100);
    assert_int_equal(together->kernels[1].start_cycle, together->kernels[0].start_cycle + 2);
    for (size_t i = 0; i < 2; i++) /* two blocks: ld.param, mov, the loop and ret */
        assert_int_equal(together->kernels[i].warp_instructions, 2 * (2 + 100 * 3 + 1));
    rig *full = run_in_streams(
        "gpu.clusters=1 distributor.concurrent_kernels_per_sm=true sm.max_warps=2", 2, 2, 2, 100);
    assert_true(full->kernels[1].start_cycle > full->kernels[0].start_cycle + 100);
    rig_free(apart);
    rig_free(together);
    rig_free(full);
}

static void an_urgent_stream_goes_first(void **state)
{
    (void)state;
    const char *const settings[] = {"sm.max_ctas=2",
                                    "sm.max_ctas=2 distributor.concurrent_kernels_per_sm=true"};
    for (size_t i = 0; i < HD_COUNT(settings); i++) {
        rig *r = rig_new("tiny", settings[i], 0);
        const hd_kernel *kernel = rig_kernel(r, loop);
        rig_launch(r, rig_stream(r, 0, true), kernel, 100, 32, 50);
        assert_ok(hd_gpu_poll(r->gpu, &r->error), r->error);
        rig_launch(r, rig_stream(r, 0, true), kernel, 4, 32, 50);
        rig_launch(r, rig_stream(r, -1, true), kernel, 4, 32, 50);
        rig_wait(r);
        assert_true(r->kernels[2].end_cycle < r->kernels[0].end_cycle / 2);
        assert_true(r->kernels[1].start_cycle > r->kernels[2].end_cycle);
        rig_free(r);
    }
}

static void blocks_go_round_clusters_and_then_round_their_sms(void **state)
{
    (void)state;
    rig *r = rig_new("tiny", "gpu.clusters=3 cluster.sms=2", 0);
    hd_address out = rig_allocate(r, 8);
    uint8_t sms[8];
    rig_launch(r, 0,
               rig_kernel(r, "mov.u32 %r0, %ctaid.x; mad.wide.u32 %p, %r0, 1, %p; mov.u32 %r1, "
                             "%smid; st.global.u8 [%p], %r1;"),
               8, 1, out);
    rig_wait(r);
    assert_ok(hd_memory_read(r->gpu, sms, out, sizeof sms, &r->error), r->error);
    assert_memory_equal(sms, ((uint8_t[]){0, 2, 4, 1, 3, 5, 0, 2}), sizeof sms);
    rig_free(r);
}

static void many_tiny_kernels_all_run(void **state)
{
    (void)state;
    const size_t streams[] = {7, 300}; /* more than there are slots, and accounts */
    for (size_t i = 0; i < HD_COUNT(streams); i++) {
        rig *r = run_in_streams("distributor.kernel_launch_latency=5000", streams[i], 300, 1, 1);
        assert_int_equal(r->kernel_count, 300);
        for (size_t k = 0; k < 300; k++)
            assert_int_equal(r->kernels[k].warp_instructions, 2 + 3 + 1);
        rig_free(r);
    }
}

static rig *run_to_limit(const char *limit, unsigned value, size_t kernels, uint32_t blocks,
                         const char *reason)
{
    char setting[100];
    snprintf(setting, sizeof setting, "limits.%s=%u", limit, value);
    rig *r = run_in_streams(setting, 1, kernels, blocks, 10);
    assert_string_equal(hd_gpu_stop_reason(r->gpu), reason);
    return r;
}

static void completed_blocks_are_counted_kernel_by_kernel(void **state)
{
    (void)state;
    rig *r = run_to_limit("max_completed_ctas", 20, 3, 5000, "max_completed_ctas");
    assert_int_equal(r->kernel_count, 1);
    assert_int_equal(r->kernels[0].ctas_completed, 20);
    assert_int_equal(r->kernels[0].end_cycle, hd_gpu_cycles(r->gpu));
    rig_free(r);
    rig_free(run_to_limit("max_completed_ctas", 100, 3, 100, "finished"));
    rig_free(run_to_limit("max_completed_ctas", 150, 3, 100, "finished"));
}

static void max_ctas_lets_resident_blocks_end(void **state)
{
    (void)state;
    rig *r = run_to_limit("max_ctas", 130, 3, 100, "max_ctas");
    assert_int_equal(r->kernel_count, 2);
    assert_int_equal(r->kernels[1].ctas_completed, 30);
    assert_int_equal(rig_counter(r, "sm.warp_instructions"), 130 * (2 + 10 * 3 + 1));
    rig_free(r);
    rig_free(run_to_limit("max_ctas", 300, 3, 100, "finished"));
}

static void max_cycles_stops_on_that_cycle(void **state)
{
    (void)state;
    rig *r = run_to_limit("max_cycles", 1234, 1, 5000, "max_cycles");
    assert_int_equal(hd_gpu_cycles(r->gpu), 1234);
    assert_int_equal(r->kernels[0].warp_instructions, rig_counter(r, "sm.warp_instructions"));
    assert_int_equal(r->samples, 2);
    rig_free(r);
}

static void max_instructions_stops_within_one_report(void **state)
{
    (void)state;
    rig *r = run_to_limit("max_instructions", 500000, 1, 5000, "max_instructions");
    /* Two SMs issue at most four warps a cycle, for a grid of 256 cycles and two links of 8. */
    assert_in_range(rig_counter(r, "sm.thread_instructions"), 500000,
                    500000 + 2 * 4 * 32 * (256 + 2 * 8));
    rig_free(r);
}

static void max_kernels_starts_no_other(void **state)
{
    (void)state;
    rig *r = run_in_streams("limits.max_kernels=2", 4, 4, 10, 10);
    assert_string_equal(hd_gpu_stop_reason(r->gpu), "max_kernels");
    assert_int_equal(r->kernel_count, 2);
    assert_int_equal(rig_counter(r, "sm.ctas"), 20);
    assert_int_equal(r->kernels[0].ctas_completed + r->kernels[1].ctas_completed, 20);
    rig_free(r);
}

static void limits_hold_in_functional_mode(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"limits.max_ctas=5", "max_ctas"},
                                    {"limits.max_completed_ctas=5", "max_completed_ctas"},
                                    {"limits.max_instructions=5", "max_instructions"},
                                    {"limits.max_kernels=1", "max_kernels"},
                                    {"limits.max_cycles=5", "finished"}};
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        rig *r = rig_new("tiny", cases[i][0], HD_GPU_FUNCTIONAL);
        rig_launch(r, 0, rig_kernel(r, loop), 1000, 32, 10);
        hd_gpu_wait(r->gpu, &r->error);
        assert_string_equal(hd_gpu_stop_reason(r->gpu), cases[i][1]);
        rig_free(r);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launch_latency_grows_with_the_grid),
        cmocka_unit_test(waits_overlap_across_streams_and_slots_only),
        cmocka_unit_test(a_ready_kernel_passes_a_waiting_one),
        cmocka_unit_test(kernels_share_an_sm_only_if_allowed),
        cmocka_unit_test(an_urgent_stream_goes_first),
        cmocka_unit_test(blocks_go_round_clusters_and_then_round_their_sms),
        cmocka_unit_test(many_tiny_kernels_all_run),
        cmocka_unit_test(completed_blocks_are_counted_kernel_by_kernel),
        cmocka_unit_test(max_ctas_lets_resident_blocks_end),
        cmocka_unit_test(max_cycles_stops_on_that_cycle),
        cmocka_unit_test(max_instructions_stops_within_one_report),
        cmocka_unit_test(max_kernels_starts_no_other),
        cmocka_unit_test(limits_hold_in_functional_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
