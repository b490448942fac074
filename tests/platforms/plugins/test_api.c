/* Plugins under the C API, where one process has several GPUs. */
#include "tests/platforms/config/scratch.h"

#include <heddle/heddle.h>

#include <stdio.h>

static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".entry increment(.param .u64 data) { .reg .u64 %p; .reg .u32 %r;\n"
                          "ld.param.u64 %p, [data]; ld.global.u32 %r, [%p]; add.u32 %r, %r, 1;\n"
                          "st.global.u32 [%p], %r; }\n";

/* Its configuration is freed at once, and the GPU must not miss it. */
static hd_gpu *new_gpu(const char *entry, const char *name, const char *value, hd_error *error)
{
    char text[4096];
    snprintf(text, sizeof text, "version: 1\nbase: tiny\ndram.t_refi: 0\nplugins:\n  %s\n", entry);
    write_text("gpu.yaml", text);
    hd_config *config = hd_config_new("gpu.yaml", error);
    assert_ok(config && hd_config_set(config, name, value, error), *error);
    hd_gpu *gpu = hd_gpu_new(config, 0, error);
    hd_config_free(config);
    return gpu;
}

static void increment(hd_gpu *gpu, hd_address word, uint32_t value)
{
    const hd_dim one = {1, 1, 1};
    hd_error error;
    uint32_t result = 0;
    hd_module *module = hd_module_load(gpu, "increment.ptx", ptx, sizeof ptx - 1, &error);
    assert_ok(module && hd_memory_write(gpu, word, &value, sizeof value, &error) &&
                  hd_module_launch(module, "increment", one, one, 0, (const void *[]){&word}, 1,
                                   &error) &&
                  hd_gpu_wait(gpu, &error) &&
                  hd_memory_read(gpu, &result, word, sizeof result, &error),
              error);
    assert_int_equal(result, value + 1);
}

static hd_address new_word(hd_gpu *gpu, hd_error *error)
{
    hd_address word = 0;
    assert_ok(gpu && hd_memory_allocate(gpu, sizeof(uint32_t), &word, error), *error);
    return word;
}

static uint64_t counter(hd_gpu *gpu, const char *name)
{
    hd_error error;
    uint64_t value = 0;
    assert_ok(hd_gpu_counter(gpu, name, &value, &error), error);
    return value;
}

/* It comes first, while SystemC has not started; the others then run with its module left over. */
static void only_the_first_gpu_can_have_an_sc_module(void **state)
{
    (void)state;
    const char *entry = "sram: {library: '" SC_PLUGINS "', replace: dram}";
    hd_error error;
    hd_gpu *gpu = new_gpu(entry, "sram.cycles", "9", &error);
    increment(gpu, new_word(gpu, &error), 41);
    assert_int_equal(counter(gpu, "sram.requests"), 1);
    assert_null(new_gpu(entry, "sram.cycles", "9", &error));
    assert_contains(error.message, "SystemC allows no new sc_module once it has started");
    hd_gpu_free(gpu);
}

static void two_gpus_share_a_library_and_nothing_else(void **state)
{
    (void)state;
    const char *entry = "delay: {library: '" PLUGINS "', insert: l2.miss}";
    hd_error error;
    hd_gpu *near = new_gpu(entry, "delay.cycles", "10", &error);
    hd_gpu *far = new_gpu(entry, "delay.cycles", "510", &error);
    increment(near, new_word(near, &error), 1);
    assert_int_equal(counter(near, "delay.requests"), 1);
    assert_int_equal(counter(far, "delay.requests"), 0);
    increment(far, new_word(far, &error), 2);
    assert_int_equal(hd_gpu_cycles(far) - hd_gpu_cycles(near), 500);
    hd_gpu_free(near);
    hd_gpu_free(far);
}

static void the_host_reads_and_writes_the_lines_of_a_plugins_cache(void **state)
{
    (void)state;
    hd_error error;
    hd_gpu *gpu = new_gpu("cache: {library: '" PLUGINS "', replace: l2}", "l1.size", "0", &error);
    hd_address word = new_word(gpu, &error);
    increment(gpu, word, 5);
    increment(gpu, word, 100);
    assert_int_equal(counter(gpu, "dram.requests"), 1); /* the line never left */
    hd_gpu_free(gpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_first_gpu_can_have_an_sc_module),
        cmocka_unit_test(two_gpus_share_a_library_and_nothing_else),
        cmocka_unit_test(the_host_reads_and_writes_the_lines_of_a_plugins_cache),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
