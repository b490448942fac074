/* Timing through the whole machine. A cost is measured as what ten more repeats add to a kernel. */
#include "platforms/config/config.h"
#include "tests/platforms/gpu/rig.h"

#include <stdio.h>

enum { REPEATS = 10, BUFFER = 1 << 20 };
#define ONE_CLOCK "clock.core=1GHz clock.interconnect=1GHz clock.l2=1GHz clock.dram=1GHz "

typedef struct {
    const char *settings, *before, *repeated, *after;
    uint32_t threads; /* 0 means one warp */
} probe;

static rig *run(probe p, unsigned repeats)
{
    char body[8192];
    size_t used = (size_t)snprintf(body, sizeof body, "%s\n", p.before ? p.before : "");
    for (unsigned i = 0; i < repeats; i++)
        used += (size_t)snprintf(body + used, sizeof body - used, "%s\n", p.repeated);
    snprintf(body + used, sizeof body - used, "%s", p.after ? p.after : "");
    rig *r = rig_new("v100", p.settings ? p.settings : "", 0);
    rig_launch(r, 0, rig_kernel(r, body), 1, p.threads ? p.threads : 32, rig_allocate(r, BUFFER));
    rig_wait(r);
    return r;
}

static uint64_t cost(probe p)
{
    rig *few = run(p, 2 * REPEATS), *more = run(p, 3 * REPEATS);
    uint64_t added = more->kernels[0].cycles - few->kernels[0].cycles;
    rig_free(few);
    rig_free(more);
    assert_int_equal(added % REPEATS, 0);
    return added / REPEATS;
}

static void dependent_instructions_issue_a_latency_apart(void **state)
{
    (void)state;
    const char *before = "mov.b32 %f0, %t; mov.b64 %g0, {%t, %t};";
    const char *after = "st.global.u32 [%p], %t; st.global.f32 [%p], %f0; st.global.f64 [%p], %g0;";
    assert_int_equal(cost((probe){NULL, before, "max.u32 %t, %t, %t;", after, 0}), 4);
    assert_int_equal(cost((probe){NULL, before, "mad.lo.u32 %t, %t, %t, %t;", after, 0}), 5);
    assert_int_equal(cost((probe){NULL, before, "fma.rn.f32 %f0, %f0, %f0, %f0;", after, 0}), 4);
    assert_int_equal(cost((probe){NULL, before, "fma.rn.f64 %g0, %g0, %g0, %g0;", after, 0}), 8);
    assert_int_equal(cost((probe){NULL, before, "rsqrt.approx.ftz.f32 %f0, %f0;", after, 0}), 21);
    assert_int_equal(cost((probe){NULL, before, "shfl.sync.bfly.b32 %t, %t, 1, 31, -1;", after, 0}),
                     22);
    assert_int_equal(
        cost((probe){"sm.fp32_latency=100", before, "add.f32 %f0, %f0, %f0;", after, 0}), 100);
}

static void independent_instructions_issue_an_interval_apart(void **state)
{
    (void)state;
    const char *before = "mov.b32 %f0, %t; mov.b32 %f1, %t; mov.b32 %f2, %t; mov.b32 %f3, %t;";
    const char *four = "add.f32 %f0, %f0, %f0; add.f32 %f1, %f1, %f1; add.f32 %f2, %f2, %f2; "
                       "add.f32 %f3, %f3, %f3;";
    const char *after = "st.global.v4.f32 [%p], {%f0, %f1, %f2, %f3};";
    assert_int_equal(cost((probe){NULL, before, four, after, 32}), 4 * 2);
    /* Four warps have a subcore each, and eight share them in pairs. */
    assert_int_equal(cost((probe){NULL, before, four, after, 128}), 4 * 2);
    assert_int_equal(cost((probe){NULL, before, four, after, 256}), 2 * 4 * 2);
    assert_int_equal(cost((probe){"sm.subcores=1", before, four, after, 128}), 4 * 4 * 2);
}

static void integer_additions_share_two_units_when_lowered(void **state)
{
    (void)state;
    probe p = {.repeated = "add.u32 %t, %t, %t; add.u32 %t, %t, %t;",
               .after = "st.shared.u32 [tile], %t;"};
    p.settings = "sm.int_mul_latency=14";
    assert_int_equal(cost(p), 4 + 14);
    p.settings = "sm.int_mul_latency=14 ptx.lowering=false";
    assert_int_equal(cost(p), 4 + 4);
}

static void a_rounded_division_holds_its_warp(void **state)
{
    (void)state;
    const uint64_t one = cost(
        (probe){.repeated = "div.rn.f32 %f0, %f0, %f0;", .after = "st.shared.f32 [tile], %f0;"});
    const char *two = "div.rn.f32 %f0, %f0, %f0; div.rn.f32 %f1, %f1, %f1;";
    assert_int_equal(
        cost((probe){.repeated = two, .after = "st.shared.v2.f32 [tile], {%f0, %f1};"}), 2 * one);
}

static void each_bank_conflict_adds_two_cycles(void **state)
{
    (void)state;
    const unsigned ways[] = {1, 2, 8, 32};
    for (size_t i = 0; i < HD_COUNT(ways); i++) {
        char before[200]; /* every lane's word holds its own address */
        snprintf(before, sizeof before,
                 "mov.u32 %%r0, tile; mad.lo.u32 %%r0, %%t, %u, %%r0; st.shared.u32 [%%r0], %%r0;",
                 4 * ways[i]);
        probe p = {NULL, before, "ld.shared.u32 %r0, [%r0];", "st.global.u32 [%p], %r0;", 0};
        assert_int_equal(cost(p), 19 + 2 * (ways[i] - 1));
        rig *r = run(p, 1);
        assert_int_equal(rig_counter(r, "sm.bank_conflicts"), 2 * (ways[i] - 1));
        rig_free(r);
    }
}

static void loads_from_one_address_register_each_count_their_conflicts(void **state)
{
    (void)state;
    const char *before =
        "mov.u32 %r0, tile; mad.lo.u32 %r1, %t, 8, %r0; mad.lo.u32 %r2, %t, 32, %r0;"
        "bar.sync 0;";
    const char *loads = "ld.shared.u32 %r0, [%r1]; add.u32 %t, %t, %r0;"
                        "ld.shared.u32 %r0, [%r2]; xor.b32 %t, %t, %r0;"
                        "ld.shared.u32 %r0, [%r1+256]; add.u32 %t, %t, %r0;"
                        "ld.shared.u32 %r0, [%r2+12]; xor.b32 %t, %t, %r0;"
                        "ld.shared.u64 %d0, [%r1+512]; cvt.u32.u64 %r0, %d0; add.u32 %t, %t, %r0;";
    rig *r = run((probe){NULL, before, loads, "st.global.u32 [%p], %t;", 0}, 1);
    assert_int_equal(rig_counter(r, "sm.shared_accesses"), 5);
    assert_int_equal(rig_counter(r, "sm.bank_conflicts"), 1 + 7 + 1 + 7 + 0);
    rig_free(r);
}

static void the_coalescer_asks_once_for_each_line(void **state)
{
    (void)state;
    const unsigned cases[][5] = {/* stride, offset, requests, sectors, cycles of L1 */
                                 {0, 0, 1, 1, 1},    {4, 0, 1, 4, 1},     {4, 4, 2, 5, 1},
                                 {8, 0, 2, 8, 2},    {64, 0, 16, 32, 16}, {128, 0, 32, 32, 32},
                                 {132, 0, 32, 32, 8}};
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        char load[200];
        snprintf(load, sizeof load,
                 "mad.wide.u32 %%d0, %%t, %u, %%p; ld.global.u32 %%r0, [%%d0+%u];", cases[i][0],
                 cases[i][1]);
        rig *r = run((probe){.repeated = load, .after = "st.shared.u32 [tile], %r0;"}, 1);
        assert_int_equal(rig_counter(r, "sm.requests"), cases[i][2]);
        assert_int_equal(rig_counter(r, "sm.sectors"), cases[i][3]);
        assert_int_equal(rig_counter(r, "dram.reads"), cases[i][3]);
        assert_int_equal(rig_counter(r, "sm.l1_cycles"), cases[i][4]);
        rig_free(r);
    }
}

static void a_load_takes_as_long_as_l1s_banks_or_tags(void **state)
{
    (void)state;
    const unsigned cases[][4] = {
        /* bytes in a lane, lanes before the pattern repeats, stride, cycles */
        {4, 32, 4, 1}, {4, 32, 128, 32}, {4, 32, 132, (32 + 3) / 4}, {4, 4, 128, 4},
        {8, 32, 0, 2}, {8, 32, 24, 2},   {8, 16, 128, 2 * 16},       {8, 32, 16, 4}};
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        char before[200]; /* each lane finds its own address, or for a word a zero */
        snprintf(before, sizeof before,
                 "and.b32 %%r0, %%t, %u; mad.wide.u32 %%d0, %%r0, %u, %%p; %s", cases[i][1] - 1,
                 cases[i][2], cases[i][0] == 8 ? "st.global.u64 [%d0], %d0;" : "");
        const char *load =
            cases[i][0] == 8
                ? "ld.global.u64 %d0, [%d0];"
                : "ld.global.u32 %r0, [%d0]; cvt.u64.u32 %d1, %r0; xor.b64 %d0, %d0, %d1;";
        probe p = {"gpu.clusters=1 dram.channels=1", before, load, "st.shared.u64 [tile], %d0;", 0};
        uint64_t whole_warp = cost(p);
        p.threads = 1;
        assert_int_equal(whole_warp - cost(p), cases[i][3] - 1);
    }
}

/* The coalescer, the links into L1 and on to the crossbar, the crossbar, the link into L2, L2, the
 * crossbar, the link into L1, and the rest of l1.latency. */
enum { L2_HIT = 1 + 1 + 1 + 64 + 1 + 44 + 64 + 1 + (28 - 2) };

static void loads_that_hit_take_their_caches_latency(void **state)
{
    (void)state;
    const char *ring = "st.global.u64 [%p], %p; mov.u64 %d0, %p; ld.global.u64 %d0, [%d0];";
    const char *after = "st.global.u64 [%p], %d0;";
    assert_int_equal(cost((probe){NULL, ring, "ld.global.u64 %d0, [%d0];", after, 1}), 28);
    assert_int_equal(cost((probe){NULL, ring, "ld.global.cg.u64 %d0, [%d0];", after, 1}), L2_HIT);
    assert_int_equal(cost((probe){"l1.size=0", ring, "ld.global.u64 %d0, [%d0];", after, 1}),
                     L2_HIT);
    /* Without L2: the link to DRAM, tCL and a burst in the open row, and dram.latency. */
    assert_int_equal(cost((probe){ONE_CLOCK "l1.size=0 l2.size=0 dram.t_refi=0", ring,
                                  "ld.global.u64 %d0, [%d0];", after, 1}),
                     L2_HIT + 1 + 12 + 1 + 80);
}

/* Each thread writes the five fields of a structure, and then reads them back past L1. */
static void stores_of_fields_merge_on_their_way_to_l2(void **state)
{
    (void)state;
#define FIELDS(each) each(0) each(4) each(8) each(12) each(16)
#define WRITE(at) "st.global.u32 [%d0+" #at "], %t;"
#define CHECK(at) "ld.volatile.global.u32 %r0, [%d0+" #at "]; setp.ne.u32 %q0, %r0, %t; @%q0 trap;"
    probe p = {.before = "mad.wide.u32 %d0, %t, 20, %p;",
               .repeated = FIELDS(WRITE),
               .after = FIELDS(CHECK),
               .threads = 1024};
    uint64_t sectors[2];
    for (size_t merges = 0; merges < 2; merges++) {
        p.settings = merges ? "gpu.clusters=1" : "gpu.clusters=1 l1.write_buffer=0";
        rig *r = run(p, 1);
        sectors[merges] = rig_counter(r, "l2.writes");
        rig_free(r);
    }
    enum { SECTORS = 1024 * 20 / 32 };
    assert_int_equal(sectors[0], 5 * SECTORS);
    assert_in_range(sectors[1], SECTORS, 2 * SECTORS);
}

static void a_barrier_costs_its_latency_after_the_arrivals(void **state)
{
    (void)state;
    assert_int_equal(cost((probe){.repeated = "bar.sync 0;", .threads = 128}), 22 + 3 * 2);
}

static void a_matrix_product_takes_a_step_for_256_multiply_adds(void **state)
{
    (void)state;
#define MMA(shape, rest) "mma.sync.aligned." shape ".row.col.f16.f16.f16.f16 " rest ";"
    const char *k8 = MMA("m16n8k8", "{%r0, %r1}, {%t, %t}, {%t}, {%r0, %r1}");
    const char *k16 = MMA("m16n8k16", "{%r0, %r1}, {%t, %t, %t, %t}, {%t, %t}, {%r0, %r1}");
    const char *independent = MMA("m16n8k8", "{%r0, %r1}, {%t, %t}, {%t}, {%t, %t}");
    const char *after = "st.global.v2.u32 [%p], {%r0, %r1};";
    assert_int_equal(cost((probe){.repeated = k8, .after = after}), 3 * 2 + 18);
    assert_int_equal(cost((probe){.repeated = k16, .after = after}), 7 * 2 + 18);
    assert_int_equal(cost((probe){.repeated = independent, .after = after}), 4 * 2);
}

static void ldmatrix_takes_a_pass_for_each_matrix(void **state)
{
    (void)state;
    /* Rows 16 bytes apart do not conflict; 32 apart, two share each bank. The tile holds zeros. */
    for (unsigned ways = 1; ways <= 2; ways++) {
        char before[100];
        snprintf(before, sizeof before, "mov.u32 %%r0, tile; mad.lo.u32 %%r0, %%t, %u, %%r0;",
                 16 * ways);
        probe p = {NULL, before,
                   "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r1, %r2, %r3, %r4}, [%r0];"
                   "max.u32 %r0, %r0, %r4;",
                   "st.global.u32 [%p], %r0;", 0};
        assert_int_equal(cost(p), 19 + 2 * (4 * ways - 1) + 4);
    }
}

#define COPY "cp.async.cg.shared.global [tile], [%p], 16; cp.async.commit_group;"

static void a_copy_holds_its_warp_only_at_a_wait(void **state)
{
    (void)state;
    assert_int_equal(cost((probe){.repeated = COPY "cp.async.wait_group 0;", .threads = 1}),
                     L2_HIT);
    const char *warm = COPY "cp.async.wait_all;";
    assert_int_equal(cost((probe){.before = warm, .repeated = COPY, .threads = 1}), 4);
    /* A load that lands earlier does not end the wait. */
    const char *with_hit = "ld.global.u32 %r0, [%p+128];" COPY "cp.async.wait_all;";
    assert_int_equal(cost((probe){.repeated = with_hit, .threads = 1}), 4 + L2_HIT);
}

static void a_prefetch_fills_the_cache_that_it_names(void **state)
{
    (void)state;
    for (unsigned to_l1 = 0; to_l1 < 2; to_l1++) {
        rig *r =
            run((probe){.repeated = to_l1 ? "prefetch.global.L1 [%p];" : "prefetch.global.L2 [%p];",
                        .after = "nanosleep.u32 1000; ld.global.u32 %r0, [%p];"},
                1);
        assert_int_equal(rig_counter(r, "dram.reads"), 1);
        assert_int_equal(rig_counter(r, "l2.hits"), !to_l1);
        rig_free(r);
    }
}

static void nanosleep_lasts_as_long_as_asked_up_to_a_millisecond(void **state)
{
    (void)state;
    assert_int_equal(cost((probe){.settings = "clock.core=2GHz", .repeated = "nanosleep.u32 150;"}),
                     300);
    assert_int_equal(cost((probe){.settings = ONE_CLOCK "stats.interval=1000000",
                                  .repeated = "nanosleep.u32 -1;"}),
                     1000000);
}

/* The store to the slots, a barrier, the load from them, five additions, the first store to global
 * memory, and a barrier. */
enum { SST = 1 + 22 + 19 + 5 * 4 + 1 + 22 };

static void sst_takes_two_barriers_a_prefix_sum_and_its_stores(void **state)
{
    (void)state;
    probe zeros = {.before = ".sstarr .f32 slots[64];",
                   .repeated = "sst.sstarr.f32 %r0, [%p], %t, 0.0;"};
    probe ones = {.before = zeros.before, .repeated = "sst.sstarr.f32 %r0, [%p], %t, 1.0;"};
    assert_int_equal(cost(zeros), SST);
    /* The slot numbers take a second store, an sm.lsu_interval later. */
    assert_int_equal(cost(ones), SST + 4);
    zeros.settings = "sm.barrier_latency=122 sm.shared_latency=29";
    assert_int_equal(cost(zeros), SST + 2 * 100 + 10);
    /* Two warps take four stores in turn. The first finds out a step later that none is left.
     * They reach one of the barriers together, and are counted in turn. */
    ones.threads = 64;
    assert_int_equal(cost(ones), SST + 2 * 4 + 2);

    rig *r = run(ones, 1);
    assert_int_equal(rig_counter(r, "sm.shared_accesses"), 2 * 2);
    assert_int_equal(rig_counter(r, "sm.stores"), 4);
    assert_int_equal(rig_counter(r, "sm.sectors"), 2 * 64 * 4 / 32);
    rig_free(r);
}

static void a_fence_waits_for_the_stores_acknowledgement(void **state)
{
    (void)state;
    assert_int_equal(cost((probe){"sm.fence_latency=0",
                                  .repeated = "st.global.u32 [%p], %t; membar.gl;", .threads = 1}),
                     L2_HIT + 1); /* the sector takes two flits */
    assert_int_equal(cost((probe){.repeated = "membar.gl;", .threads = 1}), 620);
}

static void streaming_reads_reach_the_peak_of_dram(void **state)
{
    (void)state;
    enum { BYTES = 8 << 20, PEAK = 8 * 32 /* bytes a cycle */, THREADS = 256 };
    rig *r = rig_new("v100", ONE_CLOCK "dram.channels=8 dram.t_refi=0", 0);
    const hd_kernel *kernel = rig_kernel(
        r, "mov.u32 %r0, %ctaid.x; mad.lo.u32 %r0, %r0, 256, %t; mad.wide.u32 %d0, %r0, 16, %p;"
           "ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%d0]; st.shared.v4.f32 [tile], {%f0, %f1, %f2, "
           "%f3};");
    rig_launch(r, 0, kernel, BYTES / 16 / THREADS, THREADS, rig_allocate(r, BYTES));
    rig_wait(r);
    assert_int_equal(rig_counter(r, "dram.reads") * 32, BYTES);
    assert_in_range(r->kernels[0].end_cycle - r->kernels[0].start_cycle, BYTES / PEAK,
                    BYTES / PEAK * 110 / 100);
    rig_free(r);
}

static void a_copy_takes_its_latency_and_its_bytes_at_the_links_rate(void **state)
{
    (void)state;
    static const uint8_t zeros[BUFFER];
    rig *r =
        rig_new("v100", ONE_CLOCK "copy.latency=1000 copy.host_bandwidth=16GB/s copy.burst=128", 0);
    assert_ok(hd_stream_copy_in(r->gpu, 0, rig_allocate(r, BUFFER), zeros, BUFFER, &r->error),
              r->error);
    rig_wait(r);
    /* The link from the host; every line but the last at 16 bytes a cycle; that line's
     * way to L2 in eight flits, and back; the link to the host. */
    assert_int_equal(hd_gpu_cycles(r->gpu),
                     64 + 1000 + (BUFFER - 128) / 16 + (64 + 7 + 1 + 44 + 64) + 64);
    rig_free(r);
}

static void a_burst_leaves_when_its_last_line_is_due(void **state)
{
    (void)state;
    static const uint8_t zeros[512];
    rig *r = rig_new("v100",
                     ONE_CLOCK "copy.latency=1000 copy.host_bandwidth=1GB/s copy.burst=256 "
                               "crossbar.slice_request_width=32",
                     0);
    assert_ok(hd_stream_copy_in(r->gpu, 0, rig_allocate(r, 512), zeros, 512, &r->error), r->error);
    rig_wait(r);
    /* Both of its lines go to one slice, in four flits each. */
    assert_int_equal(hd_gpu_cycles(r->gpu), 64 + 1000 + (512 - 128) + (64 + 7 + 1 + 44 + 64) + 64);
    rig_free(r);
}

static void the_crossbar_and_l2_follow_the_core_unless_set(void **state)
{
    (void)state;
    const struct {
        const char *preset, *settings;
        uint64_t interconnect, l2; /* MHz */
    } cases[] = {{"v100", "clock.core=900MHz", 900, 900},
                 {"a100", "clock.core=900MHz clock.core=800MHz", 800, 800},
                 {"a100", "clock.l2=1410MHz clock.core=900MHz", 900, 1410},
                 {"a100", "clock.core=900MHz clock.interconnect=2GHz", 2000, 900},
                 {"h100", "clock.core=900MHz", 900, 1704}};
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        hd_error error;
        hd_config *config = hd_config_new(cases[i].preset, &error);
        rig_configure(config, cases[i].settings);
        assert_int_equal(hd_config_get(config, "clock.interconnect"),
                         cases[i].interconnect * HD_MHZ);
        assert_int_equal(hd_config_get(config, "clock.l2"), cases[i].l2 * HD_MHZ);
        hd_config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dependent_instructions_issue_a_latency_apart),
        cmocka_unit_test(independent_instructions_issue_an_interval_apart),
        cmocka_unit_test(integer_additions_share_two_units_when_lowered),
        cmocka_unit_test(a_rounded_division_holds_its_warp),
        cmocka_unit_test(each_bank_conflict_adds_two_cycles),
        cmocka_unit_test(loads_from_one_address_register_each_count_their_conflicts),
        cmocka_unit_test(the_coalescer_asks_once_for_each_line),
        cmocka_unit_test(a_load_takes_as_long_as_l1s_banks_or_tags),
        cmocka_unit_test(loads_that_hit_take_their_caches_latency),
        cmocka_unit_test(stores_of_fields_merge_on_their_way_to_l2),
        cmocka_unit_test(a_barrier_costs_its_latency_after_the_arrivals),
        cmocka_unit_test(a_matrix_product_takes_a_step_for_256_multiply_adds),
        cmocka_unit_test(a_copy_holds_its_warp_only_at_a_wait),
        cmocka_unit_test(a_prefetch_fills_the_cache_that_it_names),
        cmocka_unit_test(nanosleep_lasts_as_long_as_asked_up_to_a_millisecond),
        cmocka_unit_test(ldmatrix_takes_a_pass_for_each_matrix),
        cmocka_unit_test(sst_takes_two_barriers_a_prefix_sum_and_its_stores),
        cmocka_unit_test(a_fence_waits_for_the_stores_acknowledgement),
        cmocka_unit_test(streaming_reads_reach_the_peak_of_dram),
        cmocka_unit_test(a_copy_takes_its_latency_and_its_bytes_at_the_links_rate),
        cmocka_unit_test(a_burst_leaves_when_its_last_line_is_due),
        cmocka_unit_test(the_crossbar_and_l2_follow_the_core_unless_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
