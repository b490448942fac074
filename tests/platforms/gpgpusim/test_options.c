/* GPGPU-Sim's files and option names, as parameters. */
#include "base/bits.h"
#include "platforms/gpgpusim/options.h"
#include "tests/platforms/config/scratch.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SMALL HD_SOURCE_DIR "/tests/platforms/gpgpusim/small.config"

enum { TEXT = 4096 };

typedef struct {
    const char *name;
    uint64_t value;
} expectation;

static hd_config *load(const char *gpu)
{
    hd_error error;
    hd_config *config = hd_config_new(gpu, &error);
    assert_ok(config && hd_catalog_check(config, &error), error);
    return config;
}

static hd_config *load_text(const char *text)
{
    write_text("gpgpusim.config", text);
    return load("gpgpusim.config");
}

static void set(hd_config *config, const char *name, const char *value)
{
    hd_error error;
    assert_ok(hd_config_set(config, name, value, &error), error);
}

static void check(const hd_config *config, const expectation *expected, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (hd_config_get(config, expected[i].name) != expected[i].value)
            fail_msg("%s is %zu, not %zu", expected[i].name,
                     (size_t)hd_config_get(config, expected[i].name), (size_t)expected[i].value);
}
#define CHECK(config, ...) \
    check(config, (expectation[]){__VA_ARGS__}, HD_COUNT(((expectation[]){__VA_ARGS__})))

/* Frees `other`. */
static void assert_same(const hd_config *config, hd_config *other)
{
    char *first = hd_config_yaml(config), *second = hd_config_yaml(other);
    assert_string_equal(first, second);
    free(first);
    free(second);
    hd_config_free(other);
}

static void a_file_means_what_it_does_to_gpgpusim(void **state)
{
    (void)state;
    hd_config *config = load(SMALL);
    CHECK(config, {"gpu.compute_capability", 86}, {"gpu.clusters", 3}, {"cluster.sms", 2},
          {"clock.core", 1000 * HD_MHZ}, {"clock.interconnect", 1500 * HD_MHZ},
          {"clock.l2", 500 * HD_MHZ}, {"clock.dram", 2000500000},
          {"distributor.kernel_launch_latency", 700}, {"distributor.cta_launch_latency", 9},
          {"distributor.concurrent_kernels_per_sm", 1});
    CHECK(config, {"sm.max_warps", 48}, {"sm.registers", 32768}, {"sm.shared_memory", 48 * HD_KIB},
          {"sm.subcores", 2}, {"sm.scheduler", 2}, {"sm.scheduler_group", 6}, {"sm.int_latency", 5},
          {"sm.int_mul_latency", 7}, {"sm.shuffle_latency", 25});
    /* Two schedulers share one SFU, which also does FP64; integers go to the two SP units. */
    CHECK(config, {"sm.int_interval", 3}, {"sm.sfu_interval", 2 * 4}, {"sm.fp64_interval", 2 * 16});
    CHECK(config, {"l1.size", 64 * HD_KIB}, {"l1.ways", 32}, {"l1.mshrs", 200},
          {"l1.miss_queue", 12}, {"l1.latency", 33}, {"constant.size", 16 * 64 * 2},
          {"l2.size", 16 * 128 * 8 * 5 * 2}, {"l2.ways", 8}, {"l2.mshrs", 100},
          {"l2.miss_queue", 24}, {"l2.interleave", 512});
    /* 100 ns to L2 and back: 40 each way, and 20 inside. Then 50 ns to DRAM. */
    CHECK(config, {"crossbar.latency", 60}, {"l2.latency", 10}, {"dram.latency", 100});
    CHECK(config, {"dram.bus_width", 2 * 4}, {"dram.row_size", 1024}, {"dram.bank_groups", 2},
          {"dram.banks_per_group", 4}, {"dram.t_rrd", 6}, {"dram.t_rcd", 11}, {"dram.t_ras", 29},
          {"dram.t_rp", 13}, {"dram.t_cl", 14}, {"dram.t_wl", 4}, {"dram.t_wtr", 5},
          {"dram.t_wr", 12}, {"dram.t_ccd_l", 3}, {"dram.t_rtp", 7}, {"dram.t_refi", 0});
    /* What it leaves out has GPGPU-Sim's default. */
    CHECK(config, {"distributor.max_concurrent_kernels", 32}, {"l1.invalidate_between_kernels", 0},
          {"sm.shared_banks", 16}, {"stats.interval", 10000}, {"copy.latency", 0});
    hd_config_free(config);
}

static void a_fragment_changes_only_what_it_names(void **state)
{
    (void)state;
    hd_config *preset = load("v100");
    set(preset, "gpu.clusters", "4");
    set(preset, "limits.max_instructions", "5000000000");
    assert_same(preset,
                load_text("-gpgpu_n_clusters 9 -gpgpu_max_insn 5000000000\n-gpgpu_n_clusters 0x4"));
    hd_config_free(preset);
}

static void a_name_brings_what_derives_from_it_up_to_date(void **state)
{
    (void)state;
    hd_config *config = load(SMALL);
    set(config, "l1.latency", "99");
    set(config, "gpgpu_n_mem", "1");
    set(config, "-gpgpu_adaptive_cache_config", "0");
    set(config, "GPGPU_NUM_DP_UNITS", "2");
    set(config, "gpgpu_clock_domains", "1000:1000:1000:1000");
    set(config, "gpgpu_runtime_stat", "500:2");
    CHECK(config, {"l2.size", 16 * 128 * 8 * 2}, {"l1.size", 4 * 128 * 32},
          {"sm.fp64_interval", 16}, {"dram.latency", 50}, {"crossbar.latency", 40},
          {"l2.latency", 20}, {"stats.print_interval", 500}, {"l1.latency", 99});
    set(config, "gpgpu_cache:dl1", "none");
    set(config, "gpgpu_cache:dl2_texture_only", "1");
    set(config, "gpgpu_dram_timing_opt", "16:2:8:12:21:13:34:9:4:5:13");
    CHECK(config, {"l1.size", 0}, {"l2.size", 0}, {"dram.t_cl", 9}, {"dram.bank_groups", 2},
          {"dram.banks_per_group", 8});
    set(config, "gpgpu_cache:dl1", "32:128:4,L:L:m:N,A:32:8,8"); /* as version 3 wrote it */
    CHECK(config, {"l1.size", 16 * HD_KIB}, {"l1.mshrs", 32});
    hd_config_free(config);
}

static void names_work_on_presets_and_a_failure_changes_nothing(void **state)
{
    (void)state;
    hd_config *config = load("v100");
    hd_error error;
    assert_false(hd_config_set(config, "gpgpu_clock_domains", "900:900:900:0", &error));
    assert_false(hd_config_set(config, "gpgpu_max_completed_ctas", "1", &error));
    assert_non_null(strstr(error.message, "did you mean gpgpu_max_completed_cta?"));
    assert_same(config, load("v100"));
    set(config, "gpgpu_max_completed_cta", "20");
    set(config, "gpgpu_max_cta", "30");
    set(config, "gpgpu_max_cycle", "40");
    set(config, "gpgpu_compute_capability_minor", "5");
    set(config, "gpgpu_cache:dl2", "S:32:128:12,L:B:m:L:P,A:192:4,32:0,32");
    CHECK(config, {"limits.max_completed_ctas", 20}, {"limits.max_ctas", 30},
          {"limits.max_cycles", 40}, {"gpu.compute_capability", 75}, {"l2.size", 3 * HD_MIB},
          {"gpu.clusters", 80});
    hd_config_free(config);
}

static void files_combine(void **state)
{
    (void)state;
    write_text("trace.config",
               "-trace_opcode_latency_initiation_int 2,1\n-specialized_unit_1 1,4,4,4,4,BRA\n");
    hd_config *config = load(SMALL);
    set(config, "config", "trace.config");
    CHECK(config, {"sm.int_latency", 2}, {"sm.int_interval", 1}, {"gpu.clusters", 3});
    assert_same(config, load_text("-config trace.config\n-config " SMALL));
    write_text("mine.yaml", "version: 1\nbase: gpgpusim.config\n");
    assert_same(config, load("mine.yaml"));
    hd_config_free(config);
}

static void the_way_a_file_is_saved_makes_no_difference(void **state)
{
    (void)state;
    char clean[TEXT], saved[2 * TEXT] = "\xef\xbb\xbf", *to = saved + strlen(saved);
    read_bytes(SMALL, clean, sizeof clean);
    for (const char *from = clean; *from; from++) {
        if (*from == '\n')
            to = stpcpy(to, " \r\n\t");
        else
            *to++ = (char)(*from == ' ' ? '\t' : toupper(*from));
    }
    hd_config *config = load(SMALL);
    assert_same(config, load_text(saved));
    hd_config_free(config);
}

static void mistakes_name_their_line(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"-gpgpu_n_cluster 4",
         "unknown option \"-gpgpu_n_cluster\"; did you mean gpgpu_n_clusters?"},
        {"-gpgpu_n_clusters=4", "unknown option \"-gpgpu_n_clusters=4\"; a space"},
        {"gpgpu_n_clusters 4", "expected an option"},
        {"-gpgpu_n_clusters 4 5", "expected an option"},
        {"-gpgpu_n_clusters\n-keep 1", "-gpgpu_n_clusters: its value is missing"},
        {"-gpgpu_n_clusters 0", "-gpgpu_n_clusters: gpu.clusters: 0 is outside"},
        {"-gpgpu_n_clusters -1", "-gpgpu_n_clusters: -1 is outside"},
        {"-gpgpu_n_clusters 010", "-gpgpu_n_clusters: GPGPU-Sim would read 010 as octal"},
        {"-gpgpu_n_clusters 4x", "-gpgpu_n_clusters: cannot read"},
        {"-gpgpu_flush_l1_cache 2", "-gpgpu_flush_l1_cache: "},
        {"-gpgpu_scheduler warp_limiting:2:4", "-gpgpu_scheduler: "},
        {"-gpgpu_clock_domains 1:2:3", "-gpgpu_clock_domains: \"1:2:3\" is not of the form"},
        {"-gpgpu_shader_core_pipeline 1024:16", "-gpgpu_shader_core_pipeline: 1024:16: Heddle's"},
        {"-gpgpu_cache:dl1 S:4:128", "-gpgpu_cache:dl1: \"S:4:128\" is not of the form"},
        {"-gpgpu_dram_timing_opt nbk=8:FAW=3", "-gpgpu_dram_timing_opt: \"FAW\" is none of"},
        {"-gpgpu_dram_timing_opt nbk=8", "-gpgpu_dram_timing_opt: CCD is missing"},
        {"-gpgpu_dram_timing_opt \"nbk=8:\nCCD=1", "the quote that opens here is never closed"},
        {"-gpgpu_mem_addr_mapping dramid@8;RRBBCC", "-gpgpu_mem_addr_mapping: "},
        {"-config gpgpusim.config", "gpgpusim.config is its own base"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        char text[TEXT], message[TEXT];
        snprintf(text, sizeof text, "# first\n-gpgpu_n_mem 2\n%s\n", cases[i][0]);
        snprintf(message, sizeof message, "gpgpusim.config:3: %s", cases[i][1]);
        write_text("gpgpusim.config", text);
        hd_error error;
        assert_null(hd_config_new("gpgpusim.config", &error));
        if (strncmp(error.message, message, strlen(message)) != 0)
            fail_msg("%s gave: %s", cases[i][0], error.message);
    }
}

static void every_option_is_listed_once_and_leads_somewhere(void **state)
{
    (void)state;
    for (size_t i = 0; hd_option_at(i).name; i++) {
        size_t found = 0, position = 0;
        assert_true(hd_option_find(hd_option_at(i).name, &found));
        assert_int_equal(found, i);
        assert_int_equal(hd_rules_next_parameter(i, &position) != NULL,
                         i < OPTION_MAPPED_COUNT && i != OPTION_SIM_MODE);
    }
}

static void damaged_files_are_read_or_refused(void **state)
{
    (void)state;
    static const char alphabet[] = "0019:,;@=\"#- \nS";
    uint64_t seed = 3;
    size_t accepted = 0, rounds = 1000;
    for (size_t round = 0; round < rounds; round++) {
        char text[TEXT];
        size_t size = read_bytes(SMALL, text, sizeof text);
        text[random_next(&seed) % size] = alphabet[random_next(&seed) % strlen(alphabet)];
        write_text("gpgpusim.config", text);
        hd_error error;
        hd_config *config = hd_config_new("gpgpusim.config", &error);
        if (config) {
            char *yaml = hd_config_yaml(config);
            assert_same(config, hd_config_parse("again", yaml, &error));
            free(yaml);
            accepted++;
        } else {
            assert_ptr_equal(strstr(error.message, "gpgpusim.config:"), error.message);
        }
        hd_config_free(config);
    }
    assert_in_range(accepted, 1, rounds - 1);
}

/* The figures are those of NVIDIA's cards, or of the files' own comments. */
static void gpgpusims_own_files_describe_their_cards(void **state)
{
    (void)state;
#define REAL(name) HD_SOURCE_DIR "/../shared/reference/gpgpusim-configs/" name "/gpgpusim.config"
    if (!exists(REAL("SM7_QV100")))
        skip();
    hd_config *volta = load(REAL("SM7_QV100")), *turing = load(REAL("SM75_RTX2060")),
              *ampere = load(REAL("SM86_RTX3070"));
#undef REAL
    CHECK(volta, {"gpu.clusters", 80}, {"l1.size", 128 * HD_KIB}, {"l2.size", 6 * HD_MIB},
          {"sm.max_warps", 64});
    CHECK(turing, {"gpu.clusters", 30}, {"l1.size", 96 * HD_KIB}, {"l2.size", 3 * HD_MIB},
          {"sm.max_warps", 32});
    CHECK(ampere, {"gpu.clusters", 46}, {"gpu.compute_capability", 86}, {"l2.size", 4 * HD_MIB},
          {"sm.max_warps", 48});
    hd_config_free(volta);
    hd_config_free(turing);
    hd_config_free(ampere);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_means_what_it_does_to_gpgpusim),
        scratch_test(a_fragment_changes_only_what_it_names),
        cmocka_unit_test(a_name_brings_what_derives_from_it_up_to_date),
        cmocka_unit_test(names_work_on_presets_and_a_failure_changes_nothing),
        scratch_test(files_combine),
        scratch_test(the_way_a_file_is_saved_makes_no_difference),
        scratch_test(mistakes_name_their_line),
        cmocka_unit_test(every_option_is_listed_once_and_leads_somewhere),
        scratch_test(damaged_files_are_read_or_refused),
        cmocka_unit_test(gpgpusims_own_files_describe_their_cards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
