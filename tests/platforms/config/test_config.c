/* Configuration files, against a small catalog and presets of their own. */
#include "base/bits.h"
#include "platforms/config/config.h"
#include "tests/platforms/config/scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const hd_param cache_rows[] = {
    {"size", "byte", 64 * HD_KIB, 0, HD_GIB, "Capacity"},
    {"ways", "way", 4, 1, 64, "Associativity"},
    {"policy", "lru|fifo", 0, 0, 1, "Replacement"},
};
static const hd_param clock_rows[] = {
    {"core", "Hz", 1000 * HD_MHZ, 1, 10000 * HD_MHZ, "Core clock"},
    {"gated", "bool", 0, 0, 1, "Stops when idle"},
};
static const hd_param_table cache_table = {cache_rows, HD_COUNT(cache_rows), 0};
static const hd_param_table clock_table = {clock_rows, HD_COUNT(clock_rows), 0};

size_t hd_catalog_count(void)
{
    return 2;
}

hd_param_group hd_catalog_group(size_t index)
{
    return index ? (hd_param_group){"clock", "", &clock_table}
                 : (hd_param_group){"cache", "", &cache_table};
}

const hd_preset *hd_preset_at(size_t index)
{
    static const hd_preset presets[] = {
        {"v100", "version: 1\nclock.gated: true"},
        {"wide", "version: 1\ncache.ways: 16"},
    };
    return index < HD_COUNT(presets) ? &presets[index] : NULL;
}

static hd_config *load(const char *text)
{
    hd_error error;
    write_text("gpu.yaml", text);
    hd_config *config = hd_config_new("gpu.yaml", &error);
    assert_ok(config, error);
    return config;
}

static void assert_refused(const char *gpu, const char *message)
{
    hd_error error;
    assert_null(hd_config_new(gpu, &error));
    assert_contains(error.message, message);
}

static void files_as_people_save_them_mean_the_same(void **state)
{
    (void)state;
    static const char *const files[] = {
        "version: 1\ncache:\n  size: 1MiB\nclock:\n  core: 2GHz\n",
        "version: 1\ncache.size: 1048576\nclock.core: 2000MHz",
        "{\"version\": 1, \"cache\": {\"size\": \"1MiB\"}, \"clock.core\": 2e9}",
        "\xef\xbb\xbfversion: 1\r\n\r\ncache:\r\n  size: 1MiB  # big\r\nclock.core: 2GHz\r\n",
        "version: 1\ncache:\n\tsize:\t1MiB\n\t\nclock:\n\tcore: 2GHz\n",
        "---\nVersion: 1\nCache: {SIZE: 1 mib}\nclock:\nclock.core: '2GHz'\n---\n",
    };
    for (size_t i = 0; i < HD_COUNT(files); i++) {
        hd_config *config = load(files[i]);
        assert_memory_equal(hd_config_group(config, "cache"), ((uint64_t[]){HD_MIB, 4, 0}), 24);
        assert_int_equal(hd_config_get(config, "clock.core"), 2000000000);
        hd_config_free(config);
    }
}

static void mistakes_name_their_line_and_remedy(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "gpu.yaml:1: the file is empty"},
        {"cache.ways: 2", "gpu.yaml:1: the file has no version"},
        {"version: 2", "gpu.yaml:1: version \"2\" is unknown"},
        {"version: 1\nversion: 1", "gpu.yaml:2: version is already given on line 1"},
        {"- 1", "gpu.yaml:1: expected `name: value` pairs"},
        {"version: 1\ncache:\n  szie: 1",
         "gpu.yaml:3: unknown parameter \"cache.szie\"; did you mean cache.size?"},
        {"version: 1\npolicy: lru", "did you mean cache.policy?"},
        {"version: 1\nzebra: 1", "`heddle params` lists them all"},
        {"version: 1\ncache.ways: 0", "gpu.yaml:2: cache.ways: 0 is outside 1..64"},
        {"version: 1\ncache.ways:", "gpu.yaml:2: cache.ways: cannot read"},
        {"version: 1\ncache.ways: [1, 2]", "one value, not a list"},
        {"version: 1\ncache: 4", "gpu.yaml:2: cache needs `name: value` pairs"},
        {"version: 1\ncache.ways: 2\ncache: {ways: 2}",
         "gpu.yaml:3: cache.ways is already set on line 2"},
        {"version: 1\ncache: {ways: 2\n", "not valid YAML"},
        {"version: 1\ncache:\n\tways: 2\n  size: 1", "indented with tabs"},
        {"version: 1\ncache.ways:\xc2\xa0"
         "2\ncache.size: 1",
         "no-break spaces"},
        {"version: 1\n# caf\xe9\n\n", "gpu.yaml:2: "},
        {"version: 1\n---\nversion: 1", "gpu.yaml:3: a second YAML document"},
        {"version: 1\ncache: &a {x: *a}", "*a refers to no earlier &a"},
        {"version: 1\nbase: gpu.yaml", "gpu.yaml:2: gpu.yaml is its own base"},
        {"version: 1\nbase: v1000", "gpu.yaml:2: \"v1000\" is neither a preset nor a file"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        write_text("gpu.yaml", cases[i][0]);
        assert_refused("gpu.yaml", cases[i][1]);
    }
    assert_refused(".", "Is a directory");
    assert_refused("nothing", "v100");
}

static void input_past_a_limit_is_refused(void **state)
{
    (void)state;
    static char brackets[100000];
    memset(brackets, '[', sizeof brackets);
    write_bytes("deep.yaml", brackets, sizeof brackets);
    assert_refused("deep.yaml", "nested more than 16 deep");
    assert_int_equal(truncate("deep.yaml", 16 * HD_MIB + 1), 0);
    assert_refused("deep.yaml", "larger than the 16 MiB");
    assert_refused("/dev/zero", "larger than the 16 MiB");
}

static void a_base_is_found_from_its_file_and_comes_first(void **state)
{
    (void)state;
    assert_int_equal(mkdir("gpus", 0700), 0);
    write_text("gpus/first.yaml", "version: 1\ncache: {size: 1KiB, ways: 1}");
    write_text("gpus/second.yaml", "version: 1\nbase: first.yaml\ncache.ways: 2");
    hd_config *config = load("version: 1\ncache.size: 3KiB\nbase: gpus/second.yaml");
    assert_int_equal(hd_config_get(config, "cache.size"), 3072);
    assert_int_equal(hd_config_get(config, "cache.ways"), 2);
    assert_true(hd_config_came_from(config, "gpus/../gpus/first.yaml"));
    assert_false(hd_config_came_from(config, "gpus"));
    hd_config_free(config);
}

static void a_file_starts_from_the_default_preset_unless_it_names_another(void **state)
{
    (void)state;
    hd_config *plain = load("version: 1"), *wide = load("version: 1\nbase: WIDE");
    assert_int_equal(hd_config_get(plain, "clock.gated"), 1);
    assert_int_equal(hd_config_get(wide, "clock.gated"), 0);
    assert_int_equal(hd_config_get(wide, "cache.ways"), 16);
    hd_config_free(plain);
    hd_config_free(wide);
}

static void a_default_gives_way_to_the_user(void **state)
{
    (void)state;
    hd_error error;
    hd_config *config = load("version: 1\nbase: wide\nclock.gated: false");
    assert_ok(hd_config_set_default(config, "clock.gated", "true", &error), error);
    assert_ok(hd_config_set_default(config, "cache.ways", "9", &error), error);
    assert_int_equal(hd_config_get(config, "clock.gated"), 0);
    assert_int_equal(hd_config_get(config, "cache.ways"), 9);
    hd_config_free(config);
}

static void a_written_configuration_reads_back_and_a_copy_is_its_own(void **state)
{
    (void)state;
    hd_error error;
    hd_config *config = load("version: 1");
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t random = seed, size = random_between(&random, 0, 1024) << seed % 21;
        char text[32];
        snprintf(text, sizeof text, "%ju", (uintmax_t)size);
        hd_config *copy = hd_config_copy(config, &error);
        assert_ok(hd_config_set(copy, "cache.size", text, &error), error);
        assert_ok(hd_config_set(copy, "cache.policy", "fifo", &error), error);
        char *yaml = hd_config_yaml(copy);
        hd_config *back = hd_config_parse("written", yaml, &error);
        assert_ok(back, error);
        assert_memory_equal(hd_config_group(back, "cache"), ((uint64_t[]){size, 4, 1}), 24);
        free(yaml);
        hd_config_free(back);
        hd_config_free(copy);
    }
    assert_int_equal(hd_config_get(config, "cache.size"), 65536);
    hd_config_free(config);
}

static void a_packed_configuration_unpacks_unless_its_parameters_differ(void **state)
{
    (void)state;
    hd_error error;
    hd_config *config = load("version: 1\ncache: {size: 3MiB, policy: fifo}");
    size_t size;
    char *packed = hd_config_pack(config, &size);
    hd_config *back = hd_config_unpack("packed", packed, size, &error);
    assert_ok(back, error);
    assert_memory_equal(hd_config_group(back, "cache"), ((uint64_t[]){3 << 20, 4, 1}), 24);
    assert_null(hd_config_unpack("packed", packed, size - sizeof(uint64_t), &error));
    assert_contains(error.message, "was rebuilt");
    free(packed);
    hd_config_free(back);
    hd_config_free(config);
}

static void a_damaged_file_is_read_or_refused_by_name(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int i = 0; i < 3000; i++) {
        char text[] = "version: 1\ncache: &c\n  size: 1.5MiB\n  ways: 8\nclock: {core: \"1GHz\"}\n";
        static const char damage[] = "\n\t :-[]{}&*!?|>'\"#%0e.\xff";
        for (int n = 0; n < 3; n++) {
            uint64_t at = random_between(&seed, 0, sizeof text - 2);
            text[at] = damage[random_between(&seed, 0, sizeof damage - 2)];
        }
        hd_error error;
        hd_config *config = hd_config_parse("damaged", text, &error);
        if (!config)
            assert_contains(error.message, "damaged:");
        hd_config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(files_as_people_save_them_mean_the_same),
        scratch_test(mistakes_name_their_line_and_remedy),
        scratch_test(input_past_a_limit_is_refused),
        scratch_test(a_base_is_found_from_its_file_and_comes_first),
        scratch_test(a_file_starts_from_the_default_preset_unless_it_names_another),
        scratch_test(a_default_gives_way_to_the_user),
        scratch_test(a_written_configuration_reads_back_and_a_copy_is_its_own),
        scratch_test(a_packed_configuration_unpacks_unless_its_parameters_differ),
        cmocka_unit_test(a_damaged_file_is_read_or_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
