/* A program whose results depend on who comes first, on a whole GPU, with every window shared. */
#include "platforms/gpu/gpu_state.h"
#include "tests/platforms/gpu/rig.h"

enum { BLOCKS = 24, BLOCK = 64, THREADS = BLOCKS * BLOCK, STREAMS = 2, CELLS = 64 };

typedef struct {
    uint32_t tickets_taken, unused[CELLS - 1];
    float sum, more_unused[CELLS - 1];
    uint32_t cells[CELLS];
    struct {
        uint32_t ticket, displaced, seen, heap;
    } threads[THREADS];
} race;

/* Each thread waits for a load, takes a ticket, adds its reciprocal to a sum, swaps it into one
 * cell, stores it to another and reads a third. The first of each block also allocates, which the
 * host serves. */
static const char heap[] = ".extern .func (.param .u64 address) malloc(.param .u64 size);";
static const char body[] =
    "mov.u32 %r0, %ctaid.x; mad.lo.u32 %r0, %r0, 64, %t; mad.wide.u32 %d2, %r0, 16, %p;"
    "ld.global.u32 %r1, [%d2+768]; not.b32 %r1, %r1; atom.global.inc.u32 %r1, [%p], %r1;"
    "add.u32 %r2, %r1, 1; cvt.rn.f32.u32 %f0, %r2; rcp.rz.f32 %f0, %f0;"
    "red.global.add.f32 [%p+256], %f0;"
    "rem.u32 %r2, %r1, 61; mad.wide.u32 %d0, %r2, 4, %p; atom.global.exch.b32 %r2, [%d0+512], %r0;"
    "st.global.u32 [%d0+516], %r1; ld.global.u32 %r3, [%d0+520];"
    "mov.u32 %r4, 0; setp.ne.u32 %q0, %t, 0; @%q0 bra DONE;"
    "{ .param .u64 size; .param .u64 address; st.param.u64 [size], 48;"
    "  call (address), malloc, (size); ld.param.u64 %d1, [address]; } cvt.u32.u64 %r4, %d1;"
    "DONE: st.global.v4.u32 [%d2+768], {%r1, %r2, %r3, %r4};";

typedef struct {
    uint64_t cycles, digest;
    race races[STREAMS];
} outcome;

static void assert_each_ticket_was_taken_once(const race *result)
{
    bool taken[THREADS] = {0};
    size_t out_of_turn = 0;
    for (size_t i = 0; i < THREADS; i++) {
        uint32_t ticket = result->threads[i].ticket;
        assert_true(ticket < THREADS && !taken[ticket]);
        taken[ticket] = true;
        out_of_turn += ticket != i;
    }
    assert_true(out_of_turn > THREADS / 8);
}

static void run(const char *settings, unsigned threads, unsigned flags, outcome *result)
{
    rig *r = rig_new("tiny", settings, flags);
    assert_true(hd_engine_set_threads(r->gpu->machine.engine, (hd_threading){threads, 0}));
    const hd_kernel *kernel = rig_kernel_after(r, heap, body);
    memset(result, 0, sizeof *result);
    for (race *each = result->races; each != result->races + STREAMS; each++) {
        hd_stream stream = rig_stream(r, 0, false);
        hd_address data = rig_allocate(r, sizeof *each);
        assert_ok(hd_stream_fill(r->gpu, stream, data, 0, sizeof *each, &r->error), r->error);
        rig_launch(r, stream, kernel, BLOCKS, BLOCK, data);
        assert_ok(hd_stream_copy_out(r->gpu, stream, each, data, sizeof *each, &r->error),
                  r->error);
    }
    rig_wait(r);
    rig_finish(r);
    assert_int_equal(hd_gpu_threads(r->gpu), threads);
    assert_int_equal(hd_gpu_parallel_seconds(r->gpu) > 0, threads > 1);
    result->cycles = hd_gpu_cycles(r->gpu);
    result->digest = r->digest;
    rig_free(r);
}

#define QUICK "copy.latency=0 copy.host_bandwidth=100GB/s distributor.kernel_launch_latency=0 "

static void races_end_alike_on_any_number_of_threads(void **state)
{
    (void)state;
    static outcome reference, shared;
    const char *const machines[] = {
        QUICK "gpu.clusters=7 dram.channels=4 stats.interval=300",
        QUICK "gpu.clusters=3 cluster.sms=2 dram.channels=3 l2.size=0 crossbar.latency=19 "
              "crossbar.input_queue=9 clock.interconnect=1.9GHz",
        /* So many partitions for each thread that they are warmed before their turns. */
        QUICK "gpu.clusters=40 dram.channels=8 l1.size=2KiB l2.size=64KiB",
    };
    for (size_t i = 0; i < HD_COUNT(machines); i++) {
        run(machines[i], 1, HD_GPU_LOCKSTEP, &reference);
        for (size_t stream = 0; stream < STREAMS; stream++)
            assert_each_ticket_was_taken_once(&reference.races[stream]);
        for (const unsigned *threads = (const unsigned[]){1, 2, 3, 8, 0}; *threads; threads++) {
            run(machines[i], *threads, 0, &shared);
            assert_int_equal(shared.cycles, reference.cycles);
            assert_int_equal(shared.digest, reference.digest);
            assert_memory_equal(shared.races, reference.races, sizeof reference.races);
        }
    }
}

static void threads_are_set_before_the_gpu_runs(void **state)
{
    (void)state;
    rig *r = rig_new("tiny", "", 0);
    assert_ok(hd_gpu_set_threads(r->gpu, 3, &r->error), r->error);
    rig_launch(r, 0, rig_kernel(r, ""), 1, 1, 0);
    rig_wait(r);
    assert_false(hd_gpu_set_threads(r->gpu, 2, &r->error));
    assert_contains(r->error.message, "before the first launch");
    assert_int_equal(hd_gpu_threads(r->gpu), 3);
    rig_free(r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(races_end_alike_on_any_number_of_threads),
        cmocka_unit_test(threads_are_set_before_the_gpu_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
