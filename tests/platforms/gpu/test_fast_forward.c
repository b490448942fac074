/* Launch filters and extrapolation: results stay right, and the timed part is as in a full run. */
#include "platforms/gpu/estimate.h"
#include "platforms/gpu/filter.h"
#include "tests/platforms/gpu/rig.h"

#include <stdio.h>
#include <stdlib.h>

/* On "tiny" with this setting, a wave is 2 SMs x 2 blocks. */
#define FOUR_AT_ONCE "sm.max_ctas=2 "
#define EXTRAPOLATE FOUR_AT_ONCE "limits.action=extrapolate limits.max_completed_ctas=1 "
enum { WAVE = 4, THREADS = 64 };

/* word = 3 * word + 1, so the result tells how often it ran, and that each run saw the last. */
#define STEP                                                                        \
    "mov.u32 %r0, %ctaid.x; mad.lo.u32 %r0, %r0, 64, %t; mul.wide.u32 %d0, %r0, 4;" \
    "add.u64 %d0, %d0, %p; ld.global.u32 %r1, [%d0]; mad.lo.u32 %r1, %r1, 3, 1;"    \
    "st.global.u32 [%d0], %r1;"

/* The same work in every block, and no memory. */
#define SPIN                                                            \
    "mov.u32 %r0, 0; AGAIN: .pragma \"nounroll\"; add.u32 %r0, %r0, 1;" \
    "setp.lt.u32 %q0, %r0, 50; @%q0 bra AGAIN;"

static bool chooses(const char *setting, const char *mangled, const char *demangled)
{
    hd_error error;
    hd_config *config = hd_config_new("tiny", &error);
    assert_ok(hd_config_set(config, "filter.kernel_name", setting, &error), error);
    hd_filter filter;
    assert_ok(hd_filter_init(&filter, config, &error), error);
    char plain[100];
    snprintf(plain, sizeof plain, "%s", demangled ? demangled : "");
    bool chosen = hd_filter_next(&filter, mangled, demangled ? plain : NULL);
    hd_filter_release(&filter);
    hd_config_free(config);
    return chosen;
}

static void a_name_is_whole_and_a_pattern_any_part(void **state)
{
    (void)state;
    const char *mangled = "_ZN3lib3sumIiEEvP6Vector", *plain = "lib::sum<int>";
    const char *const yes[] = {"sum", "lib::sum", plain, mangled, "regex:su", "regex:^sum$|max"};
    const char *const no[] = {"su", "Sum", "lib", "sum<float>", "regex:Vector", "regex:^um"};
    for (size_t i = 0; i < HD_COUNT(yes); i++) {
        assert_true(chooses(yes[i], mangled, plain));
        assert_false(chooses(no[i], mangled, plain));
    }
    assert_true(chooses("regex:^axp", "axpy", NULL));
}

static void a_name_survives_being_stored(void **state)
{
    (void)state;
    const char *name = "regex:it's: #[a-z]+\\\\ \"";
    hd_error error;
    hd_config *config = hd_config_new("tiny", &error);
    assert_ok(hd_config_set(config, "filter.kernel_name", name, &error), error);
    char *yaml = hd_config_yaml(config);
    hd_config *again = hd_config_parse("stored", yaml, &error);
    assert_string_equal(hd_config_kernel_name(again), name);
    assert_ok(hd_config_set(config, "filter.kernel_name", "regex:(", &error), error);
    assert_null(hd_gpu_new(config, 0, &error));
    assert_non_null(strstr(error.message, "regular expression"));
    free(yaml);
    hd_config_free(again);
    hd_config_free(config);
}

/* Launches in two streams, with copies out and fills between them, all checked on the host. */
static rig *run_steps(const char *settings, unsigned flags, uint64_t seed)
{
    enum { LAUNCHES = 8, MOST_BLOCKS = 40, WORDS = MOST_BLOCKS * THREADS };
    static uint32_t wanted[2][WORDS], seen[LAUNCHES][WORDS], then[LAUNCHES][WORDS], last[WORDS];
    memset(wanted, 0, sizeof wanted);
    memset(seen, 0, sizeof seen);
    memset(then, 0, sizeof then);
    rig *r = rig_new("tiny", settings, flags);
    const hd_kernel *kernel = rig_kernel(r, STEP);
    hd_address data[] = {rig_allocate(r, sizeof last), rig_allocate(r, sizeof last)};
    hd_stream streams[] = {rig_stream(r, 0, false), rig_stream(r, 0, false)};
    for (size_t i = 0; i < LAUNCHES; i++) {
        size_t side = random_next(&seed) % 2, blocks = random_between(&seed, 1, MOST_BLOCKS);
        rig_launch(r, streams[side], kernel, (uint32_t)blocks, THREADS, data[side]);
        for (size_t word = 0; word < blocks * THREADS; word++)
            wanted[side][word] = 3 * wanted[side][word] + 1;
        if (random_next(&seed) % 2) {
            assert_true(hd_stream_fill(r->gpu, streams[side], data[side] + 4, 0, 40, &r->error));
            memset(&wanted[side][1], 0, 40);
        } else {
            assert_true(hd_stream_copy_out(r->gpu, streams[side], seen[i], data[side], sizeof last,
                                           &r->error));
            memcpy(then[i], wanted[side], sizeof last);
        }
    }
    rig_wait(r);
    assert_memory_equal(seen, then, sizeof seen);
    for (size_t side = 0; side < 2; side++) {
        assert_ok(hd_memory_read(r->gpu, last, data[side], sizeof last, &r->error), r->error);
        assert_memory_equal(last, wanted[side], sizeof last);
    }
    rig_finish(r);
    return r;
}

static void any_mix_of_modes_gives_right_results_and_agrees_with_lockstep(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 12; i++) {
        uint64_t seed = i, skip = random_between(&seed, 0, 4), count = random_between(&seed, 0, 3);
        char settings[300];
        snprintf(settings, sizeof settings,
                 "%sfilter.launch_skip=%d filter.launch_count=%d l2.size=%dKiB "
                 "l1.invalidate_between_kernels=%d copy.host_bandwidth=200GB/s",
                 i % 2 ? EXTRAPOLATE : "", (int)skip, (int)count, (int)(i % 3 * i), i % 4 > 1);
        rig *fast = run_steps(settings, 0, i), *plain = run_steps(settings, HD_GPU_LOCKSTEP, i);
        assert_int_equal(fast->digest, plain->digest);
        for (size_t launch = 0; launch < fast->kernel_count; launch++) {
            const hd_kernel_record *k = &fast->kernels[launch];
            assert_int_equal(k->skipped, launch < skip || (count && launch >= skip + count));
            assert_int_equal(k->estimated, i % 2 && !k->skipped && k->ctas / WAVE >= 6);
            assert_int_equal(k->cycles == 0, k->skipped);
            assert_int_equal(k->ctas_completed, k->ctas);
            assert_int_equal(k->warp_instructions * fast->kernels[0].ctas,
                             fast->kernels[0].warp_instructions * k->ctas);
        }
        rig_free(fast);
        rig_free(plain);
    }
}

static rig *run_twice(const char *settings, const char *body, uint32_t blocks)
{
    rig *r = rig_new("tiny", settings, 0);
    const hd_kernel *kernel = rig_kernel(r, body);
    hd_address data = rig_allocate(r, sizeof(uint32_t) * THREADS * blocks);
    rig_launch(r, 0, kernel, blocks, THREADS, data);
    rig_launch(r, 0, kernel, blocks, THREADS, data);
    rig_wait(r);
    return r;
}

static void a_skipped_launch_warms_l2_for_the_next(void **state)
{
    (void)state;
    rig *full = run_twice("", STEP, 16), *r = run_twice("filter.launch_skip=1", STEP, 16);
    assert_int_equal(r->kernels[1].cycles, full->kernels[1].cycles);
    assert_int_equal(rig_counter(r, "l2.misses"), 0);
    assert_int_equal(rig_counter(r, "fast_forward.ctas"), 16);
    rig_free(full);
    rig_free(r);
}

static void a_sample_leaves_out_whole_waves(void **state)
{
    (void)state;
    hd_job job = {.end_block = 1030};
    assert_true(hd_estimate_plan(&job, 100, 450));
    assert_int_equal(job.end_block, 630); /* 530 end while a wave is still resident */
    assert_int_equal(job.marks[0], 330);
    assert_int_equal(job.marks[1], 530);
    assert_true(hd_estimate_plan(&(hd_job){.end_block = 600}, 100, 1));
    assert_false(hd_estimate_plan(&(hd_job){.end_block = 599}, 100, 1));
    assert_false(hd_estimate_plan(&(hd_job){.end_block = 1000}, 100, 801));
}

static void equal_blocks_are_estimated_closely_and_counted_in_full(void **state)
{
    (void)state;
    rig *full = run_twice(FOUR_AT_ONCE, SPIN, 50 * WAVE + 1),
        *r = run_twice(EXTRAPOLATE, SPIN, 50 * WAVE + 1);
    assert_true(r->kernels[0].estimated);
    assert_in_range(r->kernels[0].cycles, full->kernels[0].cycles * 99 / 100,
                    full->kernels[0].cycles * 101 / 100);
    assert_true(r->kernels[1].queued_cycle >= r->kernels[0].end_cycle);
    const char *const exact[] = {"sm.warp_instructions", "sm.thread_instructions", "sm.ctas",
                                 "distributor.ctas_completed", "distributor.kernels"};
    for (size_t i = 0; i < HD_COUNT(exact); i++)
        assert_int_equal(rig_counter(r, exact[i]), rig_counter(full, exact[i]));
    uint64_t energy = rig_counter(full, "energy.sm");
    assert_in_range(rig_counter(r, "energy.sm"), energy * 99 / 100, energy * 101 / 100);
    assert_true(hd_gpu_ticks(r->gpu) < hd_gpu_ticks(full->gpu) / 4);
    rig_free(full);
    rig_free(r);
}

static hd_status failure_of(const char *settings, const char *body)
{
    rig *r = rig_new("tiny", settings, 0);
    rig_launch(r, 0, rig_kernel(r, body), 10 * WAVE, THREADS, 0);
    assert_false(hd_gpu_wait(r->gpu, &r->error));
    hd_status status = r->error.status;
    rig_finish(r);
    assert_int_equal(r->kernel_count, 1);
    rig_free(r);
    return status;
}

#define LAST_BLOCK "mov.u32 %r0, %ctaid.x; setp.eq.u32 %q0, %r0, 39;"

static void trouble_in_what_is_not_timed_is_reported(void **state)
{
    (void)state;
    const char *const modes[] = {EXTRAPOLATE, "filter.kernel_name=other"};
    for (size_t i = 0; i < HD_COUNT(modes); i++) {
        assert_int_equal(failure_of(modes[i], LAST_BLOCK "@%q0 bar.sync 1, 96;"),
                         HD_ERROR_DEADLOCK);
        assert_int_equal(failure_of(modes[i], LAST_BLOCK "@%q0 st.global.u32 [%p], %t;"),
                         failure_of("", LAST_BLOCK "@%q0 st.global.u32 [%p], %t;"));
    }
    assert_int_equal(failure_of(EXTRAPOLATE "limits.max_cycles=10000", SPIN), HD_ERROR_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_whole_and_a_pattern_any_part),
        cmocka_unit_test(a_name_survives_being_stored),
        cmocka_unit_test(any_mix_of_modes_gives_right_results_and_agrees_with_lockstep),
        cmocka_unit_test(a_skipped_launch_warms_l2_for_the_next),
        cmocka_unit_test(a_sample_leaves_out_whole_waves),
        cmocka_unit_test(equal_blocks_are_estimated_closely_and_counted_in_full),
        cmocka_unit_test(trouble_in_what_is_not_timed_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
