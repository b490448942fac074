/* cp.async and mbarrier through the whole machine, where copies land late and out of order. */
#include "tests/platforms/gpu/rig.h"

enum { BLOCKS = 6, THREADS = 128, ROUNDS = 5, WORDS = 1 << 14 };

/* In each round a thread copies a scattered word, which misses, and then one that hits. It adds up
 * what another warp's thread copied. Its last copy is still on its way when it exits. */
#define KERNEL(await)                                                                          \
    ".shared .align 8 .b64 gate; setp.eq.u32 %q0, %t, 0;"                                      \
    "@%q0 mbarrier.init.shared.b64 [gate], 128; bar.sync 0; mov.u32 %r0, %ctaid.x;"            \
    "mad.lo.u32 %r0, %r0, 128, %t; mov.u32 %r1, tile; mad.lo.u32 %r1, %t, 8, %r1;"             \
    "xor.b32 %r2, %t, 64; mad.lo.u32 %r2, %r2, 8, tile; mov.u32 %r3, 0; mov.u32 %r4, 0;"       \
    "round: mad.lo.u32 %r5, %r3, 1000, %r0; mul.lo.u32 %r5, %r5, 37; and.b32 %r5, %r5, 16383;" \
    "mad.wide.u32 %d0, %r5, 4, %p; cp.async.ca.shared.global [%r1], [%d0], 4;"                 \
    "cp.async.commit_group; cp.async.ca.shared.global [%r1+4], [%p+12], 4;" await              \
    "ld.shared.v2.u32 {%r6, %r7}, [%r2]; mad.lo.u32 %r4, %r6, %r7, %r4; bar.sync 0;"           \
    "add.u32 %r3, %r3, 1; setp.lt.u32 %q1, %r3, 5; @%q1 bra round;"                            \
    "mad.wide.u32 %d1, %r0, 4, %p; st.global.u32 [%d1+65536], %r4;"                            \
    "cp.async.cg.shared.global [tile+4096], [%p+32768], 16;"

/* Gives the digest of all counters. */
static uint64_t check(const char *body, unsigned flags)
{
    static uint32_t words[WORDS];
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = i;
    rig *r = rig_new("tiny", "", flags);
    const hd_address at = rig_allocate(r, 2 * sizeof words);
    assert_ok(hd_memory_write(r->gpu, at, words, sizeof words, &r->error), r->error);
    rig_launch(r, 0, rig_kernel(r, body), BLOCKS, THREADS, at);
    rig_wait(r);
    assert_ok(hd_memory_read(r->gpu, words, at + sizeof words, sizeof words, &r->error), r->error);
    for (uint32_t thread = 0; thread < BLOCKS * THREADS; thread++) {
        uint32_t sum = 0;
        for (uint32_t round = 0; round < ROUNDS; round++)
            sum += (round * 1000 + (thread ^ 64)) * 37 % WORDS * 3;
        assert_int_equal(words[thread], sum);
    }
    rig_finish(r);
    const uint64_t digest = r->digest;
    rig_free(r);
    return digest;
}

static void check_modes(const char *body)
{
    check(body, HD_GPU_FUNCTIONAL);
    assert_int_equal(check(body, 0), check(body, HD_GPU_LOCKSTEP));
}

static void a_wait_covers_a_slow_copy_before_a_fast_one(void **state)
{
    (void)state;
    check_modes(KERNEL("cp.async.wait_all; bar.sync 0;"));
}

static void an_mbarrier_opens_when_every_warps_copies_have_landed(void **state)
{
    (void)state;
    check_modes(
        KERNEL("cp.async.mbarrier.arrive.noinc.shared.b64 [gate]; and.b32 %r5, %r3, 1;"
               "poll: mbarrier.try_wait.parity.shared.b64 %q2, [gate], %r5; @!%q2 bra poll;"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_covers_a_slow_copy_before_a_fast_one),
        cmocka_unit_test(an_mbarrier_opens_when_every_warps_copies_have_landed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
