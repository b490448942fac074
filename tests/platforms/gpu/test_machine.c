/* Properties of the whole machine, on a program that uses all of it. */
#include "platforms/config/config.h"
#include "platforms/gpu/textures.h"
#include "tests/platforms/gpu/random_config.h"
#include "tests/platforms/gpu/rig.h"

#include <stdio.h>

enum {
    INPUTS = 16384,
    THREADS = 64,
    MAX_BLOCKS = 24,
    MAX_WORDS = INPUTS + MAX_BLOCKS * THREADS + 1
};

typedef struct {
    uint32_t blocks;
    uint32_t preloaded; /* words of input that are written directly, and not by the copy engine */
} extent;

/* Lockstep pays for every cycle, so the machines that crawl get the same program with less data. */
static const extent whole = {MAX_BLOCKS, 0}, brief = {6, INPUTS - 1024};

static const hd_kernel *load_everything(rig *r)
{
    char ptx[8192] = {0};
    FILE *file = fopen(HD_SOURCE_DIR "/tests/platforms/gpu/everything.ptx", "r");
    assert_non_null(file);
    assert_in_range(fread(ptx, 1, sizeof ptx, file), 1, sizeof ptx - 1);
    fclose(file);
    return rig_load(r, ptx, "everything");
}

static uint32_t value_of(const uint32_t *in, uint32_t g)
{
    uint32_t t = g % THREADS;
    return in[g * 37 % INPUTS] + (t % 2 ? 0 : 5) + in[t] + t % 3 * (t % 3 + 1) / 2;
}

static void check_results(const uint32_t *in, const uint32_t *got, uint32_t blocks,
                          uint32_t launches)
{
    uint32_t outputs = blocks * THREADS, total = 0;
    assert_memory_equal(got, in, INPUTS * sizeof *in);
    for (uint32_t g = 0; g < outputs; g++) {
        assert_int_equal(got[INPUTS + g], (uint32_t)(value_of(in, g ^ 1) + value_of(in, g ^ 32)));
        total += launches * value_of(in, g);
    }
    assert_int_equal(got[INPUTS + outputs], total);
}

static void make_texture(rig *r, hd_address words)
{
    enum { WIDTH = 256, PITCH = WIDTH * sizeof(uint32_t) };
    hd_texture texture = {.use = HD_TEXTURE,
                          .memory = {words, INPUTS * sizeof(uint32_t)},
                          .format = {HD_TEXEL_UNSIGNED, 1, sizeof(uint32_t)},
                          .level_count = 1,
                          .levels = {{words, PITCH, 0, {WIDTH, INPUTS / WIDTH, 1}}}};
    uint64_t handle = 0;
    assert_ok(hd_texture_add(r->gpu, &texture, &handle, &r->error), r->error);
}

/* Two streams, each with copies around its kernels. Returns whether the run went to its end. */
static bool run_program(rig *r, extent size)
{
    static uint32_t in[MAX_WORDS], out[2][MAX_WORDS];
    uint64_t seed = 4;
    for (size_t i = 0; i < MAX_WORDS; i++)
        in[i] = (uint32_t)random_next(&seed);
    memset(out, 0, sizeof out);
    size_t bytes = (INPUTS + size.blocks * THREADS + 1) * sizeof *in;
    size_t skipped = size.preloaded * sizeof *in, copied = bytes - skipped;
    hd_error *error = &r->error;
    const hd_kernel *kernel = load_everything(r);
    hd_address staging = rig_allocate(r, copied + 3) + 3, data[2];
    for (size_t i = 0; i < 2; i++) {
        data[i] = rig_allocate(r, bytes);
        assert_ok(hd_memory_write(r->gpu, data[i], in, skipped, error), *error);
    }
    make_texture(r, data[0]);
    assert_ok(hd_stream_copy_in(r->gpu, 0, staging, in + size.preloaded, copied, error), *error);
    for (size_t i = 0; i < 2; i++) {
        hd_stream stream = rig_stream(r, 0, true);
        hd_address rest = data[i] + skipped;
        assert_ok(hd_stream_copy(r->gpu, stream, rest, staging, copied, error), *error);
        assert_ok(hd_stream_fill(r->gpu, stream, data[i] + bytes - 4, 0, 4, error), *error);
        for (size_t launch = 0; launch <= i; launch++)
            rig_launch(r, stream, kernel, size.blocks, THREADS, data[i]);
        assert_ok(hd_stream_copy_out(r->gpu, stream, out[i] + size.preloaded, rest, copied, error),
                  *error);
    }
    bool ended = hd_gpu_poll(r->gpu, error) && hd_gpu_wait(r->gpu, error);
    if (!ended && error->status != HD_ERROR_LIMIT)
        fail_msg("%s", error->message);
    for (uint32_t i = 0; ended && i < 2; i++) {
        assert_ok(hd_memory_read(r->gpu, out[i], data[i], skipped, error), *error);
        check_results(in, out[i], size.blocks, i + 1);
    }
    rig_finish(r);
    return ended;
}

static void assert_balanced(rig *r, extent size)
{
#define COUNT(name) rig_counter(r, name)
    assert_int_equal(COUNT("l1.hits") + COUNT("l1.misses"), COUNT("l1.accesses"));
    assert_int_equal(COUNT("constant.hits") + COUNT("constant.misses"), COUNT("constant.accesses"));
    assert_int_equal(COUNT("l2.hits") + COUNT("l2.misses"), COUNT("l2.accesses"));
    assert_int_equal(COUNT("dram.row_hits") + COUNT("dram.row_misses"), COUNT("dram.requests"));
    assert_int_equal(COUNT("l1.requests"), COUNT("l1.responses"));
    assert_int_equal(COUNT("constant.requests"), COUNT("constant.responses"));
    assert_int_equal(COUNT("copy.requests"), COUNT("copy.responses"));
    assert_int_equal(COUNT("l2.requests"), COUNT("l2.responses"));
    assert_int_equal(COUNT("l2.requests"),
                     COUNT("l1.requests") + COUNT("constant.requests") + COUNT("copy.requests"));
    assert_int_equal(COUNT("crossbar_input.packets"), COUNT("crossbar_output.packets"));
    assert_int_equal(COUNT("l2.fills"), COUNT("dram.reads"));
    assert_true(COUNT("l2.writebacks") >= COUNT("dram.writes")); /* the last may be on their way */
    assert_int_equal(COUNT("sm.ctas"), 3 * size.blocks);
    assert_int_equal(COUNT("distributor.ctas_dispatched"), COUNT("distributor.ctas_completed"));
    assert_int_equal(COUNT("sm.warp_instructions"), 3 * r->kernels[0].warp_instructions);
    assert_int_equal(r->kernels[1].thread_instructions, r->kernels[2].thread_instructions);
#undef COUNT
}

/* Small caches and short waits, so that everything happens soon. */
#define BUSY                                                                                     \
    "l1.size=2KiB constant.size=2KiB l2.size=32KiB copy.host_bandwidth=200GB/s dram.t_refi=500 " \
    "copy.burst=1KiB l2.partitions=2 l2.far_latency=9 stats.interval=250 sm.max_ctas=8"

static hd_config *busy_config(void)
{
    hd_error error;
    hd_config *config = hd_config_new("tiny", &error);
    rig_configure(config, BUSY);
    return config;
}

static void set(hd_config *config, const char *group, const hd_param *param, uint64_t value)
{
    char text[HD_PARAM_TEXT], setting[200];
    hd_param_format(param, value, text);
    snprintf(setting, sizeof setting, "%s.%s=%s", group, param->name, text);
    rig_configure(config, setting);
}

static bool is_queue(const hd_param *param)
{
    return strstr(param->name, "queue") || strcmp(param->name, "mshrs") == 0 ||
           strcmp(param->name, "max_accesses") == 0;
}

static void assert_lockstep_agrees(const hd_config *config, extent size)
{
    rig *fast = rig_of_config(config, 0), *plain = rig_of_config(config, HD_GPU_LOCKSTEP);
    if (run_program(fast, size))
        assert_balanced(fast, size);
    run_program(plain, size);
    assert_int_equal(hd_gpu_cycles(fast->gpu), hd_gpu_cycles(plain->gpu));
    assert_int_equal(fast->digest, plain->digest);
    assert_true(hd_gpu_ticks(fast->gpu) < hd_gpu_ticks(plain->gpu));
    rig_free(fast);
    rig_free(plain);
}

static void sensible_extremes_run_and_agree_with_lockstep(void **state)
{
    (void)state;
    const char *const cases[] = {"gpu.clusters=1",
                                 "gpu.clusters=3 dram.channels=5",
                                 "gpu.clusters=66 cluster.sms=2 dram.channels=10 copy.latency=0",
                                 "l1.size=0",
                                 "l2.size=0",
                                 "l1.size=0 constant.size=0 l2.size=0",
                                 "limits.max_cycles=3000",
                                 "limits.max_instructions=50000",
                                 "limits.max_completed_ctas=5"};
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        hd_config *config = busy_config();
        rig_configure(config, cases[i]);
        assert_lockstep_agrees(config, whole);
        hd_config_free(config);
    }
}

static void every_queue_may_be_one_deep(void **state)
{
    (void)state;
    for (int no_l2 = 0; no_l2 <= 1; no_l2++) {
        hd_config *config = busy_config();
        rig_configure(config, "sm.max_ctas=2"); /* so that blocks still wait for room */
        rig_configure(config, no_l2 ? "l2.size=0" : "l2.size=8KiB");
        for (size_t g = 0; g < hd_catalog_count(); g++) {
            hd_param_group group = hd_catalog_group(g);
            for (size_t i = 0; i < group.params->count; i++)
                if (is_queue(&group.params->rows[i]))
                    set(config, group.name, &group.params->rows[i], 1);
        }
        assert_lockstep_agrees(config, brief);
        hd_config_free(config);
    }
}

static void random_machines_agree_with_lockstep(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 16; seed++) {
        hd_config *config = random_config_new(seed);
        assert_lockstep_agrees(config, brief);
        hd_config_free(config);
    }
}

static void functional_mode_executes_the_same_instructions(void **state)
{
    (void)state;
    rig *timed = rig_new("tiny", "", 0), *functional = rig_new("tiny", "", HD_GPU_FUNCTIONAL);
    assert_true(run_program(timed, whole) && run_program(functional, whole));
    assert_int_equal(rig_counter(timed, "sm.warp_instructions"),
                     rig_counter(functional, "sm.warp_instructions"));
    assert_int_equal(rig_counter(timed, "sm.thread_instructions"),
                     rig_counter(functional, "sm.thread_instructions"));
    rig_free(timed);
    rig_free(functional);
}

static void no_counter_is_dead(void **state)
{
    (void)state;
    rig *r = rig_new("tiny", BUSY, 0);
    run_program(r, whole);
    size_t count = 0;
    const hd_counter_group *groups = hd_gpu_counter_groups(r->gpu, &count);
    for (size_t g = 0; g < count; g++)
        for (size_t i = 0; i < groups[g].counter_count; i++) {
            char name[100];
            snprintf(name, sizeof name, "%s.%s", groups[g].name, groups[g].counters[i].name);
            if (rig_counter(r, name) == 0)
                fail_msg("%s never counts", name);
        }
    rig_free(r);
}

static uint64_t behaviour_with(const char *common, const char *setting)
{
    hd_config *config = busy_config();
    rig_configure(config, common);
    rig_configure(config, setting);
    rig *r = rig_of_config(config, 0);
    run_program(r, whole);
    uint64_t digest = r->digest;
    rig_free(r);
    hd_config_free(config);
    return digest;
}

/* Where half or twice the value makes no difference to this program. */
static const struct {
    const char *name, *value, *common;
} special_cases[] = {
    {"sm.max_warps", "4", ""},
    {"sm.registers", "4096", ""},
    {"sm.shuffle_latency", "500", ""},
    {"l1.write_buffer", "0", "l1.miss_queue=1"},
    {"l1.write_hold", "50", ""},
    {"sm.special_latency", "500", ""},
    {"l1.invalidate_between_kernels", "false", "l1.size=128KiB"},
    {"sm.reserved_shared", "48KiB", ""},
    {"sm.barrier_interval", "50", ""},
    {"sm.fetch_latency", "100", "l2.flush_between_kernels=true"},
    {"sm.fetch_size", "8", "l2.flush_between_kernels=true"},
    {"ptx.lowering", "false", ""},
    {"l1.ways", "1", ""},
    {"dram.bus_width", "4", ""},
    {"dram.data_rate", "1", ""},
    {"sm.shared_memory", "16KiB", ""},
    {"sm.max_registers_per_thread", "8", ""},
    {"sm.scheduler_group", "1", "sm.scheduler=two_level"},
    {"distributor.kernel_launch_latency", "100", ""},
    {"distributor.cta_launch_latency", "1", ""},
    {"distributor.cta_setup_latency", "50", ""},
    {"distributor.max_concurrent_kernels", "1", ""},
    {"sm.flush_latency", "5000", ""},
    {"sm.atomic_issue", "500", ""},
    {"sm.atomic_interval", "50000", ""},
    {"sm.atomic_turn", "500", ""},
    {"l2.max_dirty", "10", ""},
    {"l2.atomic_interval", "10000", ""},
    {"dram.max_overtakes", "0", ""},
    {"energy.nominal_clock", "1GHz", ""},
    {"limits.max_cycles", "100", ""},
    {"limits.max_instructions", "100", ""},
    {"limits.max_ctas", "5", ""},
    {"limits.max_completed_ctas", "5", ""},
    {"limits.max_kernels", "1", ""},
    {"limits.action", "extrapolate", "limits.max_completed_ctas=5"},
    {"filter.kernel_name", "other", ""},
};

/* These refuse or report things, and have tests of their own in test_host.c and the CUDA library's.
 */
static bool has_own_test(const char *name)
{
    const char *const names[] = {"dram.size",
                                 "l2.far_width",
                                 "l2.float_atomic_turn",
                                 "sm.system_fence_latency", /* these three in tests/presets */
                                 "sm.max_shared_per_cta",
                                 "memory.stack_size",
                                 "memory.strict_bounds",
                                 "host.query_step",
                                 "host.devices",
                                 "host.expects_errors",
                                 "gpu.compute_capability",
                                 "ptx.registers",
                                 "stats.print_interval",
                                 "memory.heap_size",
                                 "host.service_latency",
                                 "distributor.child_launch_latency"};
    for (size_t i = 0; i < HD_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return strncmp(name, "bus.", strlen("bus.")) == 0; /* tests/platforms/tlm */
}

static bool changes_something(const char *name, const hd_param *param, uint64_t now, uint64_t usual)
{
    char setting[200], value[HD_PARAM_TEXT];
    for (size_t i = 0; i < HD_COUNT(special_cases); i++)
        if (strcmp(special_cases[i].name, name) == 0) {
            snprintf(setting, sizeof setting, "%s=%s", name, special_cases[i].value);
            return behaviour_with(special_cases[i].common, setting) !=
                   behaviour_with(special_cases[i].common, "");
        }
    uint64_t other = is_queue(param) ? 1 : now * 2 > param->max ? now / 2 : hd_max(now * 2, 1);
    hd_param_format(param, other, value);
    snprintf(setting, sizeof setting, "%s=%s", name, value);
    return behaviour_with("", setting) != usual;
}

static void every_parameter_changes_something(void **state)
{
    (void)state;
    hd_config *config = busy_config();
    uint64_t usual = behaviour_with("", "");
    char idle[2048] = "";
    for (size_t g = 0; g < hd_catalog_count(); g++) {
        hd_param_group group = hd_catalog_group(g);
        for (size_t i = 0; i < group.params->count; i++) {
            char name[100];
            snprintf(name, sizeof name, "%s.%s", group.name, group.params->rows[i].name);
            if (!has_own_test(name) && !changes_something(name, &group.params->rows[i],
                                                          hd_config_get(config, name), usual))
                snprintf(idle + strlen(idle), sizeof idle - strlen(idle), " %s", name);
        }
    }
    hd_config_free(config);
    assert_string_equal(idle, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sensible_extremes_run_and_agree_with_lockstep),
        cmocka_unit_test(every_queue_may_be_one_deep),
        cmocka_unit_test(random_machines_agree_with_lockstep),
        cmocka_unit_test(functional_mode_executes_the_same_instructions),
        cmocka_unit_test(no_counter_is_dead),
        cmocka_unit_test(every_parameter_changes_something),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
