/* The services' timing and heap, on plain PTX. tests/platforms/cuda has their meaning. */
#include "platforms/gpu/services/heap.h"
#include "tests/platforms/gpu/rig.h"

#include <stdio.h>

static const char module[] =
    ".version 8.0 .target sm_80 .address_size 64\n"
    ".extern .func (.param .b64 r) malloc(.param .b64 size);\n"
    ".extern .func (.param .b64 r) __cudaCDP2GetParameterBuffer(.param .b64 a, .param .b64 b);\n"
    ".extern .func (.param .b32 r) __cudaCDP2LaunchDevice(.param .b64 f, .param .b64 buffer,\n"
    "  .param .b32 gx, .param .b32 gy, .param .b32 gz, .param .b32 bx, .param .b32 by,\n"
    "  .param .b32 bz, .param .b32 shared, .param .b64 stream);\n"
    ".extern .func (.param .b32 r) __cudaCDP2RuntimeGetVersion(.param .b64 result);\n"
    ".extern .func free(.param .b32 pointer);\n"
    ".entry allocates(.param .u64 out) { .reg .b64 p, d; ld.param.u64 p, [out];\n"
    "  call (d), malloc, (1024); st.u64 [p], d; }\n"
    ".entry launches(.param .u64 out) { .reg .b64 p, d, f; .reg .b32 r; ld.param.u64 p, [out];\n"
    "  call (d), __cudaCDP2GetParameterBuffer, (8, 8); st.u64 [d], p; mov.u64 f, allocates;\n"
    "  call (r), __cudaCDP2LaunchDevice, (f, d, 1, 1, 1, 1, 1, 1, 0, 0); }\n"
    ".entry asks(.param .u64 out) { .reg .b32 r; call (r), __cudaCDP2RuntimeGetVersion, (0); }\n"
    ".entry misdeclares() { call free, (0); }\n";

/* Gives what the kernel stored. */
static uint64_t run_kernel(rig *r, const char *name)
{
    hd_address out = rig_allocate(r, sizeof(uint64_t));
    rig_launch(r, 0, rig_load(r, module, name), 1, 1, out);
    rig_wait(r);
    uint64_t value = 0;
    assert_ok(hd_memory_read(r->gpu, &value, out, sizeof value, &r->error), r->error);
    return value;
}

static uint64_t cycles_of_malloc(const char *settings)
{
    rig *r = rig_new("tiny", settings, 0);
    run_kernel(r, "allocates");
    uint64_t cycles = r->kernels[0].cycles;
    rig_free(r);
    return cycles;
}

static void a_call_takes_the_service_latency(void **state)
{
    (void)state;
    assert_int_equal(cycles_of_malloc("host.service_latency=300"),
                     cycles_of_malloc("host.service_latency=0") + 300);
}

static void malloc_gives_no_more_than_the_heap_holds(void **state)
{
    (void)state;
    rig *r = rig_new("tiny", "memory.heap_size=2KiB", HD_GPU_FUNCTIONAL);
    uint64_t first = run_kernel(r, "allocates");
    assert_int_equal(run_kernel(r, "allocates"), first + 1024);
    assert_int_equal(r->warnings, 0);
    assert_int_equal(run_kernel(r, "allocates"), 0);
    assert_int_equal(r->warnings, 1);
    rig_free(r);
}

static void a_child_has_a_launch_latency_of_its_own(void **state)
{
    (void)state;
    rig *r = rig_new(
        "tiny", "distributor.kernel_launch_latency=70 distributor.child_launch_latency=900", 0);
    assert_int_not_equal(run_kernel(r, "launches"), 0);
    const hd_kernel_record *parent = &r->kernels[0], *child = &r->kernels[1];
    assert_int_equal(parent->start_cycle - parent->queued_cycle, 70);
    assert_int_equal(child->start_cycle - child->queued_cycle, 900);
    assert_true(parent->end_cycle < child->start_cycle); /* it does not hold its slot for that */
    assert_int_equal(child->parent, 0);
    rig_free(r);
}

/* Under the sanitizers, this is also a test for leaks. */
static void a_run_may_stop_at_any_point_of_a_child_launch(void **state)
{
    (void)state;
    for (unsigned cycles = 300; cycles < 1700; cycles += 200) {
        char settings[64];
        snprintf(settings, sizeof settings, "limits.max_cycles=%u", cycles);
        rig *r = rig_new("tiny", settings, 0);
        rig_launch(r, 0, rig_load(r, module, "launches"), 2, 2, rig_allocate(r, 8));
        assert_false(hd_gpu_wait(r->gpu, &r->error));
        assert_int_equal(r->error.status, HD_ERROR_LIMIT);
        rig_free(r);
    }
}

static void what_cannot_be_served_fails_by_name(void **state)
{
    (void)state;
    rig *r = rig_new("tiny", "", 0);
    hd_module *loaded = hd_module_load(r->gpu, "test.ptx", module, strlen(module), &r->error);
    assert_null(hd_ptx_kernel(hd_module_ptx(loaded), "misdeclares", &r->error));
    assert_contains(r->error.message, "'free' must be declared as CUDA does, with 8 bytes");
    rig_launch(r, 0, rig_load(r, module, "asks"), 1, 1, 0);
    assert_false(hd_gpu_wait(r->gpu, &r->error));
    assert_contains(r->error.message, "test.ptx:14: kernel asks");
    assert_int_equal(r->error.status, HD_ERROR_UNSUPPORTED);
    rig_free(r);
}

enum { GRAINS = 300, BASE = 4096 };

static bool has_room(const bool *used, uint64_t first, uint64_t grains)
{
    return first + grains <= GRAINS && !memchr(used + first, true, grains);
}

/* Against a plain array: pieces never overlap, and only what fits nowhere is refused. */
static void the_heap_agrees_with_a_plain_model(void **state)
{
    (void)state;
    bool used[GRAINS] = {0};
    uint64_t lengths[GRAINS] = {0}, seed = 6;
    hd_heap heap = {0};
    assert_true(hd_heap_init(&heap, (hd_range){BASE, (uint64_t)GRAINS * HD_HEAP_GRAIN}));
    for (unsigned turn = 0; turn < 20000; turn++) {
        uint64_t at = random_between(&seed, 0, GRAINS - 1);
        assert_int_equal(hd_heap_give(&heap, BASE + at * HD_HEAP_GRAIN), lengths[at] != 0);
        memset(used + at, false, lengths[at]);
        lengths[at] = 0;
        if (turn % 4)
            continue;
        uint64_t size = random_between(&seed, 1, turn % 3 ? 100 : 2000);
        uint64_t step = hd_bit(random_between(&seed, 0, 3)),
                 grains = hd_div_ceil(size, HD_HEAP_GRAIN);
        uint64_t address = hd_heap_take(&heap, size, step * HD_HEAP_GRAIN);
        for (at = 0; !address && at < GRAINS; at += step)
            assert_false(has_room(used, at, grains));
        if (!address)
            continue;
        at = (address - BASE) / HD_HEAP_GRAIN;
        assert_true(at % step == 0 && has_room(used, at, grains));
        memset(used + at, true, grains);
        lengths[at] = grains;
    }
    hd_heap_release(&heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_takes_the_service_latency),
        cmocka_unit_test(malloc_gives_no_more_than_the_heap_holds),
        cmocka_unit_test(a_child_has_a_launch_latency_of_its_own),
        cmocka_unit_test(a_run_may_stop_at_any_point_of_a_child_launch),
        cmocka_unit_test(what_cannot_be_served_fails_by_name),
        cmocka_unit_test(the_heap_agrees_with_a_plain_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
