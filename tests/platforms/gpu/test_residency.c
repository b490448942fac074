/* What a block takes of an SM, and for how long. */
#include "components/control.h"
#include "tests/platforms/gpu/rig.h"

enum { KIB = 1024 };

static hd_resources sm_with(uint32_t shared_kib)
{
    return (hd_resources){32, 64, 65536, shared_kib * KIB};
}

/* As NVIDIA's occupancy calculator gives them. */
static void registers_are_given_out_subcore_by_subcore(void **state)
{
    (void)state;
    const uint32_t cases[][3] = {/* threads, registers, blocks */
                                 {64, 32, 32}, {64, 40, 24}, {64, 48, 20}, {32, 72, 28},
                                 {96, 48, 13}, {32, 255, 8}, {256, 33, 6}, {416, 136, 0}};
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        hd_resources needs = hd_block_needs(cases[i][0], cases[i][1], 0, sm_with(96), 4);
        assert_int_equal(hd_blocks_that_fit(needs, sm_with(96)), cases[i][2]);
    }
}

/* The sizes are those of the CUDA programming guide. Two blocks of 1,024 threads fit. */
static void the_carve_out_is_the_least_size_that_holds_the_blocks(void **state)
{
    (void)state;
    const uint32_t cases[][3] = {/* KiB of the SM, of a block, carved out */
                                 {96, 0, 0},     {96, 1, 8},     {96, 5, 16},    {96, 32, 64},
                                 {96, 33, 96},   {96, 60, 64},   {164, 33, 100}, {164, 50, 100},
                                 {164, 51, 132}, {164, 70, 164}, {228, 90, 196}, {20, 9, 20}};
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        hd_resources sm = sm_with(cases[i][0]);
        assert_int_equal(hd_carve_out(hd_block_needs(1024, 16, cases[i][1] * KIB, sm, 4), sm),
                         cases[i][2] * KIB);
    }
}

/* Reads 48 KiB twice. With its tile, 12 such blocks would fill the 96 KiB of shared memory. */
static uint64_t hits_of_two_sweeps(const char *settings)
{
    rig *r = rig_new("v100", settings, 0);
    const hd_kernel *kernel = rig_kernel(
        r, "mov.u32 %r0, 0; again: .pragma \"nounroll\"; rem.u32 %r1, %r0, 384;"
           "mad.wide.u32 %d0, %r1, 128, %p; ld.global.u32 %r2, [%d0]; st.shared.u32 [tile], %r2;"
           "add.u32 %r0, %r0, 1; setp.lt.u32 %q0, %r0, 768; @%q0 bra again;");
    rig_launch(r, 0, kernel, 1, 1, rig_allocate(r, 48 * KIB));
    rig_wait(r);
    uint64_t hits = rig_counter(r, "l1.hits");
    rig_free(r);
    return hits;
}

static void shared_memory_takes_its_room_from_l1(void **state)
{
    (void)state;
#define ONE_SM "gpu.clusters=1 l1.ways=128 "
    assert_int_equal(hits_of_two_sweeps(ONE_SM), 0);
    assert_int_equal(hits_of_two_sweeps(ONE_SM "l1.unified=false"), 384);
    assert_int_equal(hits_of_two_sweeps(ONE_SM "sm.max_ctas=1"), 384);
}

static uint64_t cycles_of(const char *settings, const char *body, uint32_t blocks)
{
    rig *r = rig_new("tiny", settings, 0);
    rig_launch(r, 0, rig_kernel(r, body), blocks, 32, rig_allocate(r, KIB));
    rig_wait(r);
    uint64_t cycles = r->kernels[0].cycles;
    rig_free(r);
    return cycles;
}

static void only_the_kernel_waits_for_its_stores(void **state)
{
    (void)state;
    const char *store = "st.global.u32 [%p], %t;";
#define IN_TURN "gpu.clusters=1 sm.max_ctas=1 "
    assert_int_equal(cycles_of(IN_TURN "l2.latency=900", store, 5) -
                         cycles_of(IN_TURN "l2.latency=400", store, 5),
                     500);
}

static void blocks_go_out_at_the_distributors_rate(void **state)
{
    (void)state;
    const char *slow = "distributor.cta_rate=400";
    assert_int_equal(cycles_of(slow, "", 41) - cycles_of(slow, "", 1), 40 * 1000 / 400);
}

static void cold_code_comes_from_dram_part_by_part(void **state)
{
    (void)state;
#define FOUR "bar.sync 0; bar.sync 0; bar.sync 0; bar.sync 0;"
#define COLD "l2.flush_between_kernels=true sm.fetch_size=8 sm.fetch_latency="
    const char *three_parts = FOUR FOUR FOUR FOUR FOUR;
    uint64_t warm = cycles_of(COLD "0", three_parts, 1);
    assert_int_equal(cycles_of("sm.fetch_latency=900", three_parts, 1), warm);
    assert_int_equal(cycles_of(COLD "900", three_parts, 1) - cycles_of(COLD "500", three_parts, 1),
                     3 * 400);
    /* Eight barriers take longer than this, so only the first part is waited for. */
    assert_int_equal(cycles_of(COLD "100", three_parts, 1), warm + 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(registers_are_given_out_subcore_by_subcore),
        cmocka_unit_test(the_carve_out_is_the_least_size_that_holds_the_blocks),
        cmocka_unit_test(shared_memory_takes_its_room_from_l1),
        cmocka_unit_test(only_the_kernel_waits_for_its_stores),
        cmocka_unit_test(blocks_go_out_at_the_distributors_rate),
        cmocka_unit_test(cold_code_comes_from_dram_part_by_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
