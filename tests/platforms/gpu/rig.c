#include "tests/platforms/gpu/rig.h"

#include <stdio.h>
#include <stdlib.h>

static void mix(rig *r, uint64_t value)
{
    uint64_t state = r->digest ^ value;
    r->digest = random_next(&state);
}

static bool on_sample(void *context, uint64_t cycle, hd_error *error)
{
    (void)error;
    rig *r = context;
    size_t count = 0;
    const hd_counter_group *groups = hd_gpu_counter_groups(r->gpu, &count);
    r->samples++;
    mix(r, cycle);
    for (size_t g = 0; g < count; g++)
        for (size_t instance = 0; instance < groups[g].instances; instance++)
            for (size_t i = 0; i < groups[g].counter_count; i++)
                mix(r, groups[g].values[instance][i]);
    return true;
}

static bool on_kernel(void *context, const hd_kernel_record *record, hd_error *error)
{
    (void)error;
    rig *r = context;
    assert_in_range(record->launch, 0, RIG_KERNELS - 1);
    r->kernels[record->launch] = *record;
    r->kernel_count++;
#define MIX_FIELD(name, ...) mix(r, record->name);
    HD_KERNEL_FIELDS(MIX_FIELD)
    size_t count = 0, column = 0;
    const hd_counter_group *groups = hd_gpu_counter_groups(r->gpu, &count);
    for (size_t g = 0; g < count; g++)
        for (size_t i = 0; i < groups[g].counter_count; i++)
            mix(r, record->counters[column++]);
    return true;
}

static void on_warning(void *context, const char *text)
{
    (void)text;
    ((rig *)context)->warnings++;
}

void rig_configure(hd_config *config, const char *settings)
{
    hd_error error;
    char copy[1024];
    snprintf(copy, sizeof copy, "%s", settings);
    for (char *rest = copy; rest && *rest;) {
        char *value = strsep(&rest, " ");
        const char *name = strsep(&value, "=");
        assert_ok(hd_config_set(config, name, value, &error), error);
    }
}

rig *rig_of_config(const hd_config *config, unsigned flags)
{
    rig *r = test_calloc(1, sizeof *r);
    assert_ok(r->gpu = hd_gpu_new(config, flags, &r->error), r->error);
    hd_observer observer = {r, .sample = on_sample, .kernel = on_kernel, .warning = on_warning};
    assert_ok(hd_gpu_observe(r->gpu, &observer, &r->error), r->error);
    return r;
}

rig *rig_new(const char *preset, const char *settings, unsigned flags)
{
    hd_error error;
    hd_config *config = hd_config_new(preset, &error);
    assert_ok(config, error);
    rig_configure(config, settings);
    rig *r = rig_of_config(config, flags);
    hd_config_free(config);
    return r;
}

void rig_free(rig *r)
{
    hd_gpu_free(r->gpu);
    test_free(r);
}

hd_address rig_allocate(rig *r, uint64_t size)
{
    hd_address address = 0;
    assert_ok(hd_memory_allocate(r->gpu, size, &address, &r->error), r->error);
    return address;
}

uint64_t rig_counter(rig *r, const char *name)
{
    uint64_t value = 0;
    assert_ok(hd_gpu_counter(r->gpu, name, &value, &r->error), r->error);
    return value;
}

hd_stream rig_stream(rig *r, int priority, bool blocking)
{
    hd_stream stream = 0;
    assert_ok(hd_stream_new(r->gpu, priority, blocking, &stream, &r->error), r->error);
    return stream;
}

void rig_wait(rig *r)
{
    assert_ok(hd_gpu_wait(r->gpu, &r->error), r->error);
}

void rig_finish(rig *r)
{
    assert_ok(hd_gpu_finish(r->gpu, &r->error), r->error);
}

const hd_kernel *rig_load(rig *r, const char *ptx, const char *name)
{
    hd_module *module = hd_module_load(r->gpu, "test.ptx", ptx, strlen(ptx), &r->error);
    assert_ok(module, r->error);
    const hd_kernel *kernel = hd_ptx_kernel(hd_module_ptx(module), name, &r->error);
    assert_ok(kernel, r->error);
    return kernel;
}

const hd_kernel *rig_kernel_after(rig *r, const char *declarations, const char *body)
{
    char *ptx = NULL;
    /* The body starts on line 2. */
    int length = asprintf(
        &ptx,
        ".version 8.0 .target sm_80 .address_size 64 %s .visible .entry k(.param .u64 argument) {"
        " .shared .align 16 .b8 tile[8192]; .reg .pred %%q<4>; .reg .b32 %%t, %%r<8>;"
        " .reg .b64 %%p, %%d<8>; .reg .f32 %%f<8>; .reg .f64 %%g<8>;"
        " ld.param.u64 %%p, [argument]; mov.u32 %%t, %%tid.x;\n%s\nret; }",
        declarations, body);
    assert_true(length > 0);
    const hd_kernel *kernel = rig_load(r, ptx, "k");
    free(ptx);
    return kernel;
}

const hd_kernel *rig_kernel(rig *r, const char *body)
{
    return rig_kernel_after(r, "", body);
}

void rig_launch(rig *r, hd_stream stream, const hd_kernel *kernel, uint32_t blocks,
                uint32_t threads, uint64_t argument)
{
    hd_launch_request request = {.kernel = kernel,
                                 .grid = {blocks, 1, 1},
                                 .block = {threads, 1, 1},
                                 .arguments = (const void *const[]){&argument}};
    assert_ok(hd_stream_launch(r->gpu, stream, &request, &r->error), r->error);
}
