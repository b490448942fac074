/* Ordinary instructions that came with sm_80 and sm_90, and code for clusters of one block. */
#include "tests/isa/snippet.h"

#define SLOTS ".shared .align 16 .b8 slots[1024];"

static void wide_registers_move_as_halves_or_words(void **state)
{
    (void)state;
    assert_threads(
        RUN(.declarations = SLOTS,
            .body = ".reg .b128 %w<2>; mov.u32 %r2, slots; mad.lo.u32 %r2, %r0, 16, %r2;"
                    "mov.b128 %w0, {1, 20, %r0, 300}; mov.b128 %w1, %w0; st.shared.b128 [%r2], %w1;"
                    "ld.volatile.shared.b128 %w0, [%r2]; mov.b128 {%rd2, %rd3}, %w0;"
                    "mov.b128 %w1, {%rd3, %rd2}; mov.b128 {%r4, %r5, %r6, %r7}, %w1;"
                    "mad.lo.u32 %r1, %r4, %r5, %r6; sub.u32 %r1, %r1, %r7;"),
        32, t * 300 + 1 - 20);
}

static void a_wide_compare_and_swap_looks_at_both_halves(void **state)
{
    (void)state;
    /* Lanes go in order, and only lane 5 expects what the exchange left. */
    const snippet_result *result = RUN(.body = ".reg .b128 %w<3>; mov.b128 %w0, {7, 0, 0, 5};"
                                               "atom.exch.b128 %w2, [%rd0+512], %w0; mov.b128 %w0, "
                                               "{7, 0, 0, %r0}; mov.b128 %w1, {1, 2, %r0, 99};"
                                               "atom.relaxed.gpu.global.cas.b128 %w2, [%rd0+512], "
                                               "%w0, %w1; mov.b128 {_, _, _, %r1}, %w2;");
    assert_threads(result, 32, t <= 5 ? 5 : 99);
    assert_memory_equal(&result->words[128], ((uint32_t[]){1, 2, 5, 99}), 16);
    assert_fails(TRY(.body = ".reg .b128 %w; atom.add.b128 %w, [%rd0], %w;"), HD_ERROR_UNSUPPORTED,
                 "atom.add.b128");
}

static void a_vector_atomic_works_on_eight_halves(void **state)
{
    (void)state;
    const snippet_result *result =
        RUN(.body = "mov.b16 %rs0, 0x3c00; mov.b16 %rs1, 0x4000; mov.u32 %r1, 0;"
                    "red.global.add.noftz.v8.f16 [%rd0+512], {%rs0, %rs0, %rs0, %rs0, %rs0, %rs0, "
                    "%rs0, %rs1};");
    assert_int_equal(result->words[128], 0x50005000); /* 32 and 32 */
    assert_int_equal(result->words[131], 0x54005000); /* 32 and 64 */
}

static void a_block_is_a_cluster_of_its_own(void **state)
{
    (void)state;
    assert_threads(
        RUN(.declarations = SLOTS,
            .body =
                "mov.u32 %r3, slots; mad.lo.u32 %r2, %r0, 4, %r3; mov.u32 %r4, 0;"
                "slow: add.u32 %r4, %r4, 1; setp.le.u32 %p1, %r4, %r0; @%p1 bra slow;"
                "getctarank.shared::cluster.u32 %r5, %r2; mapa.shared::cluster.u32 %r6, %r2, %r5;"
                "st.shared::cluster.u32 [%r6], %r4; fence.mbarrier_init.release.cluster; "
                "fence.proxy.async.shared::cta;"
                "barrier.cluster.arrive.aligned; griddepcontrol.launch_dependents; "
                "barrier.cluster.wait.aligned;"
                "cvta.shared::cluster.u64 %rd2, slots; mapa.u64 %rd2, %rd2, %cluster_ctarank; "
                "ld.u32 %r1, [%rd2+380];",
            .threads = 96),
        96, 96);
    assert_fails(TRY(.body = "mapa.u64 %rd2, %rd0, 1;"), HD_ERROR_ILLEGAL_INSTRUCTION,
                 "block 1 of a cluster");
}

static void arriving_at_the_cluster_barrier_is_enough(void **state)
{
    (void)state;
    /* The second warp waits only after the first has passed. */
    assert_threads(
        RUN(.body = "setp.lt.u32 %p1, %r0, 32; barrier.cluster.arrive; @%p1 barrier.cluster.wait;"
                    "bar.sync 0; @!%p1 barrier.cluster.wait; mov.u32 %r1, 1;",
            .threads = 64),
        64, 1);
}

static void the_asynchronous_engines_are_refused_by_name(void **state)
{
    (void)state;
    assert_fails(TRY(.body = "cp.async.bulk.commit_group;"), HD_ERROR_UNSUPPORTED,
                 "'cp.async.bulk.commit_group'");
    assert_fails(TRY(.body = "wgmma.fence.sync.aligned;"), HD_ERROR_UNSUPPORTED,
                 "'wgmma.fence.sync.aligned'");
    assert_threads(RUN(.declarations = ".entry other() { .reg .b64 d; "
                                       "cp.async.bulk.prefetch.tensor.1d.L2.global [d, {0}]; }",
                       .body = "mov.u32 %r1, 4;"),
                   32, 4);
}

static void reserved_shared_memory_is_apart_and_starts_as_zeros(void **state)
{
    (void)state;
    const char *const text =
        ".version 8.0 .target sm_80 .entry k(.param .u64 at) { .reg .b64 p; .reg .b32 r<3>;"
        ".shared .b32 own; ld.param.u64 p, [at]; st.shared.u32 [own], 50; mov.u32 r0, "
        "%reserved_smem_offset_1;"
        "atom.shared.add.u32 r1, [r0], 1; atom.shared.add.u32 r2, [r0+284], 1; add.u32 r1, r1, r2;"
        "ld.shared.u32 r2, [own]; add.u32 r1, r1, r2; red.global.add.u32 [p], r1; }";
    machine *m = machine_new(HD_PORTABLE, text);
    const uint64_t at = machine_buffer(m, NULL, 4);
    assert_ok(machine_run(m, "k", (hd_dim){3, 1, 1}, (hd_dim){1, 1, 1}, &at), m->error);
    assert_int_equal(*(uint32_t *)machine_at(m, at), 3 * 50);
    assert_int_equal(m->kernel->shared_bytes, 4);
    machine_free(m);
}

static void constants_are_told_from_other_variables(void **state)
{
    (void)state;
    assert_threads(
        RUN(.declarations = ".global .b8 before[8]; .const .b8 table[8]; .global .b8 after[16];",
            .body = "cvta.global.u64 %rd2, before; mad.wide.u32 %rd2, %r0, 1, %rd2; isspacep.const "
                    "%p1, %rd2; selp.u32 %r1, 1, 0, %p1;"),
        32, t / 8 == 1);
}

static void hints_change_no_result_at_any_address(void **state)
{
    (void)state;
    assert_threads(RUN(.body = "mov.u64 %rd2, 3; prefetch.global.L2 [%rd2]; prefetch.L1 "
                               "[%rd1+4000]; prefetchu.L1 [%rd0];"
                               "createpolicy.range.L2::evict_last.L2::evict_first.b64 %rd3, "
                               "[%rd0], 128, 256; createpolicy.cvt.L2.b64 %rd4, %rd3;"
                               "st.global.L2::cache_hint.u32 [%rd1], %r0, %rd4; "
                               "ld.global.L1::no_allocate.L2::256B.u32 %r1, [%rd1];"),
                   32, t);
}

static void the_stack_takes_short_addresses(void **state)
{
    (void)state;
    assert_threads(RUN(.body = "stacksave.u32 %r2; alloca.u32 %r3, 16; st.local.u32 [%r3+12], %r0; "
                               "ld.local.u32 %r1, [%r3+12];"
                               "stackrestore.u32 %r2; alloca.u32 %r4, 8; sub.u32 %r4, %r4, %r3; "
                               "add.u32 %r1, %r1, %r4;"),
                   32, t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wide_registers_move_as_halves_or_words),
        cmocka_unit_test(a_wide_compare_and_swap_looks_at_both_halves),
        cmocka_unit_test(a_vector_atomic_works_on_eight_halves),
        cmocka_unit_test(a_block_is_a_cluster_of_its_own),
        cmocka_unit_test(arriving_at_the_cluster_barrier_is_enough),
        cmocka_unit_test(the_asynchronous_engines_are_refused_by_name),
        cmocka_unit_test(reserved_shared_memory_is_apart_and_starts_as_zeros),
        cmocka_unit_test(constants_are_told_from_other_variables),
        cmocka_unit_test(hints_change_no_result_at_any_address),
        cmocka_unit_test(the_stack_takes_short_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
