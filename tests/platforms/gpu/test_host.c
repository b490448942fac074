/* The GPU as its host sees it: memory, coherence, streams, and every way in which a run goes wrong.
 */
#include "tests/platforms/gpu/rig.h"

#include <stdio.h>

static const char increment[] =
    "ld.global.u32 %r0, [%p]; add.u32 %r0, %r0, 1; st.global.u32 [%p], %r0;";

static uint32_t word_at(rig *r, hd_address address)
{
    uint32_t word = 0;
    assert_ok(hd_memory_read(r->gpu, &word, address, sizeof word, &r->error), r->error);
    return word;
}

static void copies_and_the_back_door_agree_with_a_plain_array(void **state)
{
    (void)state;
    enum { SIZE = 20000 };
    const char *const settings[] = {"l2.size=4KiB", "l2.size=0 dram.queue=1", "copy.fill_l2=false",
                                    "copy.timed=false"};
    static uint8_t model[SIZE], bytes[SIZE];
    uint64_t seed = 5;
    for (size_t s = 0; s < 2 * HD_COUNT(settings); s++) {
        rig *r = rig_new("tiny", settings[s / 2], s % 2 ? HD_GPU_FUNCTIONAL : 0);
        hd_address base = rig_allocate(r, SIZE);
        memset(model, 0, SIZE);
        for (int i = 0; i < 200; i++) {
            size_t size = random_between(&seed, 1, i % 2 ? 200 : SIZE / 4),
                   at = random_between(&seed, 0, SIZE / 2 - size);
            size_t far = SIZE / 2 + random_between(&seed, 0, SIZE / 2 - size);
            for (size_t b = 0; b < size; b++)
                bytes[b] = (uint8_t)random_next(&seed);
            switch (random_next(&seed) % 4) {
            case 0:
                assert_true(hd_memory_write(r->gpu, base + at, memcpy(model + at, bytes, size),
                                            size, &r->error));
                break;
            case 1:
                assert_true(hd_stream_copy_in(r->gpu, 0, base + at, memcpy(model + at, bytes, size),
                                              size, &r->error));
                break;
            case 2:
                memset(model + at, bytes[0], size);
                assert_true(hd_stream_fill(r->gpu, 0, base + at, bytes[0], size, &r->error));
                break;
            default:
                memcpy(model + far, model + at, size);
                assert_true(hd_stream_copy(r->gpu, 0, base + far, base + at, size, &r->error));
            }
            if (i % 3 == 0)
                assert_true(hd_stream_copy_out(r->gpu, 0, bytes, base, SIZE, &r->error));
            rig_wait(r);
            if (i % 3 != 0)
                assert_true(hd_memory_read(r->gpu, bytes, base, SIZE, &r->error));
            assert_memory_equal(bytes, model, SIZE);
        }
        rig_free(r);
    }
}

static void memory_is_bounded_reused_and_cleared(void **state)
{
    (void)state;
    rig *r = rig_new("tiny", "dram.size=1MiB", 0);
    hd_address first = rig_allocate(r, 1000000), none = 0;
    assert_false(hd_memory_allocate(r->gpu, 100000, &none, &r->error));
    assert_contains(r->error.message, "dram.size");
    assert_false(hd_memory_write(r->gpu, first + 999999, "ab", 2, &r->error));
    assert_false(hd_memory_release(r->gpu, first + 4, &r->error));
    assert_true(hd_stream_fill(r->gpu, 0, first, 0xff, 1000000, &r->error));
    rig_wait(r);
    assert_true(hd_memory_release(r->gpu, first, &r->error));
    assert_false(hd_memory_release(r->gpu, first, &r->error));
    assert_int_equal(rig_allocate(r, 1000000), first);
    assert_int_equal(word_at(r, first) | word_at(r, first + 999996), 0);
    rig_free(r);
}

static void a_gap_behind_thousands_of_allocations_is_found(void **state)
{
    (void)state;
    const uint64_t huge = UINT64_C(300) << 30; /* the address space has room for only one */
    rig *r = rig_new("tiny", "dram.size=448GiB", 0);
    hd_address first = rig_allocate(r, huge);
    for (uint64_t i = 0; i < 3000; i++) /* each takes 512 bytes, after as many unused */
        assert_int_equal(rig_allocate(r, 1), first + huge + 512 + 1024 * i);
    assert_true(hd_memory_release(r->gpu, first, &r->error));
    assert_int_equal(rig_allocate(r, huge), first);
    assert_true(hd_memory_release(r->gpu, first + huge + 512, &r->error));
    rig_free(r);
}

static void each_kernel_sees_what_came_before(void **state)
{
    (void)state;
    const char *const settings[] = {"", "l1.invalidate_between_kernels=false",
                                    "l2.flush_between_kernels=true"};
    const uint64_t l1_hits[] = {0, 4, 0}, dram_reads[] = {1, 1, 6};
    for (size_t s = 0; s < HD_COUNT(settings); s++) {
        rig *r = rig_new("tiny", settings[s], 0);
        hd_address counter = rig_allocate(r, 4);
        const hd_kernel *kernel = rig_kernel(r, increment);
        for (int i = 0; i < 6; i++) /* on each of two SMs in turn */
            rig_launch(r, 0, kernel, 1, 1, counter);
        rig_wait(r);
        assert_int_equal(word_at(r, counter), 6);
        assert_int_equal(rig_counter(r, "l1.hits"), l1_hits[s]);
        assert_int_equal(rig_counter(r, "dram.reads"), dram_reads[s]);
        rig_free(r);
    }
}

static void a_lock_guards_plain_accesses_across_sms_warps_and_lanes(void **state)
{
    (void)state;
    char body[1024];
    snprintf(body, sizeof body,
             "spin: atom.acquire.gpu.global.cas.b32 %%r1, [%%p+4096], 0, 1; setp.ne.u32 %%q0, "
             "%%r1, 0; @%%q0 bra spin;"
             "%s st.release.gpu.global.u32 [%%p+4096], 0;",
             increment);
    const char *const settings[] = {"", "sm.scheduler=lrr", "sm.scheduler=two_level",
                                    "sm.memory_queue=1 sm.max_accesses=1"};
    for (size_t s = 0; s <= HD_COUNT(settings); s++) {
        rig *r = rig_new("tiny", settings[s % HD_COUNT(settings)],
                         s == HD_COUNT(settings) ? HD_GPU_FUNCTIONAL : 0);
        hd_address data = rig_allocate(r, 8192);
        rig_launch(r, 0, rig_kernel(r, body), 4, 40, data);
        rig_wait(r);
        assert_int_equal(word_at(r, data), 4 * 40);
        rig_free(r);
    }
}

static void streams_keep_cudas_order(void **state)
{
    (void)state;
    rig *r = rig_new("tiny", "distributor.kernel_launch_latency=1000", 0);
    const hd_kernel *kernel = rig_kernel(r, "");
    hd_stream blocking = rig_stream(r, 0, true), apart = rig_stream(r, 0, false),
              waiting = rig_stream(r, 0, false);
    const hd_stream order[] = {blocking, 0, blocking, apart};
    for (size_t i = 0; i < HD_COUNT(order); i++)
        rig_launch(r, order[i], kernel, 1, 1, 0);
    hd_marker *marker = hd_stream_mark(r->gpu, blocking, &r->error);
    assert_true(hd_stream_await(r->gpu, waiting, marker, &r->error));
    rig_launch(r, waiting, kernel, 1, 1, 0);

    uint64_t picoseconds = 0;
    assert_true(hd_gpu_wait_for(r->gpu, marker, &r->error) &&
                hd_marker_reached(marker, &picoseconds));
    assert_int_equal(picoseconds, (r->kernels[2].end_cycle + 8) * 1000);
    assert_false(hd_stream_idle(r->gpu, waiting));
    hd_marker_free(marker);
    rig_wait(r);
    assert_true(r->kernels[1].queued_cycle > r->kernels[0].end_cycle);
    assert_true(r->kernels[2].queued_cycle > r->kernels[1].end_cycle);
    assert_int_equal(r->kernels[3].queued_cycle, r->kernels[0].queued_cycle);
    assert_true(r->kernels[4].queued_cycle > r->kernels[2].end_cycle);
    rig_free(r);
}

static void a_query_takes_one_step_and_an_idle_wait_none(void **state)
{
    (void)state;
    rig *r = rig_new("v100", "host.query_step=777", 0);
    rig_wait(r);
    assert_int_equal(hd_gpu_cycles(r->gpu), 0);
    rig_launch(r, 0, rig_kernel(r, ""), 1, 1, 0);
    assert_true(hd_gpu_poll(r->gpu, &r->error) && hd_gpu_poll(r->gpu, &r->error));
    assert_int_equal(hd_gpu_cycles(r->gpu), 2 * 777);
    rig_free(r);
}

static void two_gpus_do_not_notice_each_other(void **state)
{
    (void)state;
    rig *rigs[] = {rig_new("tiny", "", 0), rig_new("v100", "", 0), rig_new("tiny", "", 0)};
    for (int round = 0; round < 3; round++)
        for (size_t i = 0; i < HD_COUNT(rigs); i++) {
            rig_launch(rigs[i], 0, rig_kernel(rigs[i], increment), 3, 64, rig_allocate(rigs[i], 4));
            assert_true(hd_gpu_poll(rigs[i]->gpu, &rigs[i]->error));
        }
    for (size_t i = 0; i < HD_COUNT(rigs); i++)
        rig_wait(rigs[i]);
    assert_int_equal(rigs[0]->digest, rigs[2]->digest);
    assert_int_equal(rigs[1]->kernel_count, 3);
    for (size_t i = 0; i < HD_COUNT(rigs); i++)
        rig_free(rigs[i]);
}

static void a_launch_that_cannot_fit_is_refused_with_a_remedy(void **state)
{
    (void)state;
    const struct {
        const char *settings;
        hd_dim grid, block;
        uint64_t shared;
        hd_status status;
        const char *words;
    } cases[] = {
        {"", {0, 1, 1}, {1, 1, 1}, 0, HD_ERROR_LAUNCH_SHAPE, "grid is (0, 1, 1)"},
        {"", {1, 1, 1}, {64, 32, 1}, 0, HD_ERROR_LAUNCH_SHAPE, "2048 threads"},
        {"", {1, 1, 1}, {1, 1, 1}, UINT64_MAX, HD_ERROR_LAUNCH_SHARED, "sm.shared_memory"},
        {"sm.max_shared_per_cta=9KiB", {1, 1, 1}, {1, 1, 1}, 10000, HD_ERROR_LAUNCH_SHARED, "9216"},
        {"sm.max_warps=2", {1, 1, 1}, {65, 1, 1}, 0, HD_ERROR_LAUNCH_RESOURCES, "sm.max_warps"},
        {"sm.registers=256", {1, 1, 1}, {64, 1, 1}, 0, HD_ERROR_LAUNCH_RESOURCES, "sm.registers"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        rig *r = rig_new("tiny", cases[i].settings, 0);
        hd_launch_request request = {.kernel = rig_kernel(r, ""),
                                     .grid = cases[i].grid,
                                     .block = cases[i].block,
                                     .dynamic_shared_bytes = cases[i].shared};
        assert_false(hd_stream_launch(r->gpu, 0, &request, &r->error));
        assert_int_equal(r->error.status, cases[i].status);
        assert_contains(r->error.message, "kernel k");
        assert_contains(r->error.message, cases[i].words);
        assert_null(hd_gpu_stopped(r->gpu));
        rig_free(r);
    }
}

static void assert_stops(const char *settings, const char *body, const char *reason,
                         hd_status status, const char *words)
{
    for (unsigned flags = 0; flags <= HD_GPU_LOCKSTEP; flags++) {
        rig *r = rig_new("tiny", settings, flags);
        const hd_kernel *kernel = rig_kernel(r, body);
        rig_launch(r, 0, kernel, 3, 64, rig_allocate(r, 100));
        rig_launch(r, 0, kernel, 3, 64, 0);
        for (int again = 0; again < 2; again++) {
            assert_false(hd_gpu_wait(r->gpu, &r->error));
            assert_int_equal(r->error.status, status);
            assert_contains(r->error.message, words);
        }
        rig_finish(r);
        assert_string_equal(hd_gpu_stop_reason(r->gpu), reason);
        assert_int_equal(r->kernel_count, 1);
        rig_free(r);
    }
}

static void a_fault_stops_the_run_for_good(void **state)
{
    (void)state;
    assert_stops("", "st.global.u32 [%p+1000000], %t;", "fault", HD_ERROR_ILLEGAL_ADDRESS,
                 "test.ptx:2");
    assert_stops("", "st.global.u32 [%p+2], %t;", "fault", HD_ERROR_MISALIGNED, "test.ptx:2");
    assert_stops("memory.strict_bounds=true", "st.global.u32 [%p+100], %t;", "fault",
                 HD_ERROR_ILLEGAL_ADDRESS, "test.ptx:2");
}

static void a_near_miss_warns_once(void **state)
{
    (void)state;
    rig *r = rig_new("tiny", "", 0);
    rig_launch(r, 0, rig_kernel(r, "st.global.u32 [%p+100], %t;"), 50, 64, rig_allocate(r, 100));
    rig_wait(r);
    assert_int_equal(r->warnings, 1);
    rig_free(r);
}

static void a_deadlock_names_who_waits_for_what(void **state)
{
    (void)state;
    const char *body = "setp.lt.u32 %q0, %t, 32; @%q0 bar.sync 1;\n@!%q0 bar.sync 2;";
    assert_stops("", body, "deadlock", HD_ERROR_DEADLOCK, "kernel k, block 2, warp 1: test.ptx:3");
    assert_stops("", body, "deadlock", HD_ERROR_DEADLOCK, "barrier 1");
    const char *within_a_warp =
        "setp.lt.u32 %q0, %t, 16; @%q0 bra A; bar.sync 0; ret;\nA: bar.warp.sync -1;";
    assert_stops("", within_a_warp, "deadlock", HD_ERROR_DEADLOCK, "member mask");
}

static void the_stack_is_as_large_as_configured(void **state)
{
    (void)state;
    const char *ptx =
        ".version 8.0 .target sm_80 .address_size 64\n"
        ".func down(.param .u64 n) { .local .align 8 .b8 frame[64]; .reg .u64 %n; .reg .pred %q;"
        " ld.param.u64 %n, [n]; st.local.u64 [frame], %n; setp.eq.u64 %q, %n, 0; @%q ret; sub.u64 "
        "%n, %n, 1;"
        " { .param .u64 a; st.param.u64 [a], %n; call down, (a); } ret; }\n"
        ".entry k(.param .u64 n) { .reg .u64 %n; ld.param.u64 %n, [n];"
        " { .param .u64 a; st.param.u64 [a], %n; call down, (a); } ret; }";
    for (int large = 0; large <= 1; large++) {
        rig *r = rig_new("tiny", large ? "memory.stack_size=64KiB" : "memory.stack_size=1KiB", 0);
        rig_launch(r, 0, rig_load(r, ptx, "k"), 1, 1, 100);
        assert_int_equal(hd_gpu_wait(r->gpu, &r->error), large);
        assert_int_equal(r->error.status, large ? HD_OK : HD_ERROR_STACK_OVERFLOW);
        rig_free(r);
    }
}

static void an_interrupt_ends_an_endless_kernel(void **state)
{
    (void)state;
    rig *r = rig_new("tiny", "", 0);
    rig_launch(r, 0, rig_kernel(r, "again: bra again;"), 1, 1, 0);
    assert_true(hd_gpu_poll(r->gpu, &r->error));
    hd_gpu_interrupt(r->gpu);
    assert_false(hd_gpu_wait(r->gpu, &r->error));
    assert_string_equal(hd_gpu_stop_reason(r->gpu), "interrupted");
    rig_free(r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_and_the_back_door_agree_with_a_plain_array),
        cmocka_unit_test(memory_is_bounded_reused_and_cleared),
        cmocka_unit_test(a_gap_behind_thousands_of_allocations_is_found),
        cmocka_unit_test(each_kernel_sees_what_came_before),
        cmocka_unit_test(a_lock_guards_plain_accesses_across_sms_warps_and_lanes),
        cmocka_unit_test(streams_keep_cudas_order),
        cmocka_unit_test(a_query_takes_one_step_and_an_idle_wait_none),
        cmocka_unit_test(two_gpus_do_not_notice_each_other),
        cmocka_unit_test(a_launch_that_cannot_fit_is_refused_with_a_remedy),
        cmocka_unit_test(a_fault_stops_the_run_for_good),
        cmocka_unit_test(a_near_miss_warns_once),
        cmocka_unit_test(a_deadlock_names_who_waits_for_what),
        cmocka_unit_test(the_stack_is_as_large_as_configured),
        cmocka_unit_test(an_interrupt_ends_an_endless_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
