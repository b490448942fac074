/* A program that races on every path to memory, on random machines: --lockstep, one thread and
 * several must agree. `test_threads_random_machines FIRST END` tries other seeds. */
#include "platforms/gpu/gpu_state.h"
#include "platforms/gpu/textures.h"
#include "tests/platforms/gpu/random_config.h"
#include "tests/platforms/gpu/rig.h"

#include <inttypes.h>
#include <stdlib.h>

#ifdef __SANITIZE_THREAD__
enum { SEEDS = 24 }; /* each takes twenty times as long */
#else
enum { SEEDS = 200 };
#endif
enum { WORDS = 8192, BLOCK = 64, BLOCKS = 6 };

static const char declarations[] = ".const .align 4 .u32 table[1024] = {5, 7};";

/* Each warp takes a few random steps. All that a thread reads goes into %r1, and from there into
 * its later addresses and values, so one different winner changes the rest of the run. */
static const char body[] =
    ".local .align 4 .u32 frame[8];"
    "mov.u32 %r0, %ctaid.x; mad.lo.u32 %r0, %r0, 64, %t; mov.u32 %r1, %clock; mov.u32 %r7, 0;"
    "STEP: mad.lo.u32 %r0, %r0, 1664525, %r1; mul.lo.u32 %r0, %r0, 2654435761; mov.u32 %r6, 1;"
    "shfl.sync.idx.b32 %r2, %r0, 0, 31, -1;"
    /* %d0 is scattered, %d1 is side by side, and %d2 is one of a few. */
    "bfe.u32 %r3, %r0, 12, 13; mad.wide.u32 %d0, %r3, 4, %p;"
    "bfe.u32 %r4, %r2, 12, 12; add.u32 %r4, %r4, %t; mad.wide.u32 %d1, %r4, 4, %p;"
    "and.b32 %r5, %r3, 31; mad.wide.u32 %d2, %r5, 8, %p;"
    "shr.u32 %r2, %r2, 28;"
    "STEPS: .branchtargets STORE, STORE, LOAD, LOAD, BYTE, WIDE, VOLATILE, ATOMIC, FLOAT, SWAP,"
    "  CONSTANT, LOCAL, TEXTURE, FENCE, COPY, SHARED;"
    "brx.idx %r2, STEPS;"
    "STORE: st.global.u32 [%d0], %r0; bra NEXT;"
    "LOAD: ld.global.u32 %r6, [%d0]; bra NEXT;"
    "BYTE: st.global.u8 [%d1+1], %r0; bra NEXT;"
    "WIDE: mad.wide.u32 %d1, %r4, 4, %p; and.b64 %d1, %d1, -16;"
    "  ld.global.v4.u32 {%r3, %r4, %r5, %r6}, [%d1]; xor.b32 %r6, %r6, %r3; bra NEXT;"
    "VOLATILE: ld.volatile.global.u32 %r6, [%d1]; bra NEXT;"
    "ATOMIC: atom.global.add.u32 %r6, [%d1], %r0; bra NEXT;"
    "FLOAT: cvt.rn.f32.u32 %f0, %r3; rsqrt.approx.f32 %f0, %f0; red.global.add.f32 [%d2], %f0;"
    "  bra NEXT;"
    "SWAP: atom.global.exch.b64 %d3, [%d2], %d0; cvt.u32.u64 %r6, %d3; bra NEXT;"
    "CONSTANT: and.b32 %r3, %r3, 0x303; mov.u64 %d3, table; mad.wide.u32 %d3, %r3, 4, %d3;"
    "  ld.const.u32 %r6, [%d3]; bra NEXT;"
    "LOCAL: and.b32 %r3, %r3, 7; mov.u64 %d3, frame; mad.wide.u32 %d3, %r3, 4, %d3;"
    "  st.local.u32 [%d3], %r0; ld.local.u32 %r6, [%d3]; bra NEXT;"
    "TEXTURE: tex.1d.v4.u32.s32 {%r6, _, _, _}, [1, {%r3}]; bra NEXT;"
    "FENCE: st.global.u32 [%d1], %r1; membar.gl; bra NEXT;"
    "COPY: mov.u32 %r5, tile; mad.lo.u32 %r5, %t, 4, %r5;"
    "  cp.async.ca.shared.global [%r5], [%d0], 4; cp.async.wait_all; ld.shared.u32 %r6, [%r5];"
    "  bra NEXT;"
    "SHARED: mov.u32 %r4, tile; mad.lo.u32 %r5, %r5, 64, %r4; atom.shared.exch.b32 %r6, [%r5], %r0;"
    "NEXT: mad.lo.u32 %r1, %r1, 31, %r6; add.u32 %r7, %r7, 1; setp.lt.u32 %q0, %r7, 5;"
    "@%q0 bra STEP;"
    "bar.sync 0; st.global.u32 [%d1], %r1;";

typedef struct {
    uint64_t cycles, digest;
    hd_status status;
    uint32_t copied[WORDS / 8], words[WORDS];
} outcome;

/* Two kernels and a stream of copies, all on the same words. */
static void queue_race(rig *r, hd_address data, outcome *result)
{
    static const uint32_t input[WORDS / 8] = {1, 2, 3};
    hd_error *error = &r->error;
    hd_texture texture = {.use = HD_TEXTURE,
                          .memory = {data, sizeof result->words},
                          .format = {HD_TEXEL_UNSIGNED, 1, sizeof(uint32_t)},
                          .level_count = 1,
                          .levels = {{data, sizeof result->words, 0, {WORDS, 1, 1}}}};
    assert_ok(hd_texture_add(r->gpu, &texture, &(uint64_t){0}, error), *error);
    const hd_kernel *kernel = rig_kernel_after(r, declarations, body);
    hd_stream first = rig_stream(r, 0, false), second = rig_stream(r, 0, false),
              copies = rig_stream(r, 0, false);
    rig_launch(r, first, kernel, BLOCKS, BLOCK, data);
    rig_launch(r, second, kernel, BLOCKS / 2, BLOCK / 2, data);
    rig_launch(r, second, kernel, BLOCKS / 2, BLOCK, data);
    assert_ok(hd_stream_copy_in(r->gpu, copies, data + 100, input, sizeof input, error), *error);
    assert_ok(hd_stream_copy_out(r->gpu, copies, result->copied, data, sizeof input, error),
              *error);
}

static void run(const hd_config *config, unsigned threads, unsigned flags, outcome *result)
{
    rig *r = rig_of_config(config, flags);
    assert_true(hd_engine_set_threads(r->gpu->machine.engine, (hd_threading){threads, 0}));
    memset(result, 0, sizeof *result);
    hd_address data = rig_allocate(r, sizeof result->words);
    queue_race(r, data, result);
    if (!hd_gpu_wait(r->gpu, &r->error) && (result->status = r->error.status) != HD_ERROR_LIMIT)
        print_error("%s\n", r->error.message);
    assert_ok(hd_memory_read(r->gpu, result->words, data, sizeof result->words, &r->error),
              r->error);
    rig_finish(r);
    result->cycles = hd_gpu_cycles(r->gpu);
    result->digest = r->digest;
    rig_free(r);
}

static bool same(const outcome *a, const outcome *b)
{
    return a->status == b->status && a->cycles == b->cycles && a->digest == b->digest &&
           memcmp(a->copied, b->copied, sizeof a->copied) == 0 &&
           memcmp(a->words, b->words, sizeof a->words) == 0;
}

/* What is wrong on this machine, or NULL. */
static const char *disagreement(const hd_config *config, unsigned threads, outcome *reference)
{
    static outcome other;
    run(config, 1, HD_GPU_LOCKSTEP, reference);
    if (reference->status != HD_OK && reference->status != HD_ERROR_LIMIT)
        return "the run fails under lockstep";
    run(config, 1, 0, &other);
    if (!same(&other, reference))
        return "one thread differs from lockstep";
    run(config, threads, 0, &other);
    return same(&other, reference) ? NULL : "several threads differ from one";
}

static void races_end_alike_on_random_machines(void **state)
{
    const uint64_t *seeds = *state;
    static outcome reference;
    uint64_t failed = 0, finished = 0;
    for (uint64_t seed = seeds[0]; seed < seeds[1]; seed++) {
        hd_config *config = random_config_new(seed);
        rig_configure(config, "limits.max_cycles=20000"); /* lockstep pays for every cycle */
        const char *fault = disagreement(config, 2 + seed % 2, &reference);
        if (fault) {
            print_error("seed %" PRIu64 ": %s, on\n", seed, fault);
            random_config_print(config);
        }
        failed += fault != NULL;
        finished += reference.status == HD_OK;
        hd_config_free(config);
    }
    assert_int_equal(failed, 0);
    assert_true(finished >= (seeds[1] - seeds[0]) / 2); /* or the limit cuts too much */
}

int main(int argc, char **argv)
{
    uint64_t seeds[] = {0, SEEDS};
    for (int i = 1; i < argc && i <= 2; i++)
        seeds[i - 1] = strtoull(argv[i], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(races_end_alike_on_random_machines, seeds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
