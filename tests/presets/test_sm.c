/* The SM of each preset against silicon. docs/presets.md names the sources. */
#include "platforms/config/config.h"
#include "tests/presets/figures.h"

#include <stdio.h>

#define NONE    \
    {           \
        0, NULL \
    }

/* ---- Chains. Registers start from %t, so that nothing folds, and end up in memory. */

#define SEED(i)                                                                               \
    "add.u32 %r" #i ", %t, 2+" #i "; cvt.rn.f32.u32 %f" #i ", %r" #i "; cvt.rn.f64.u32 %g" #i \
    ", %r" #i ";"
#define SEEDS SEED(0) SEED(1) SEED(2) SEED(3)
#define SINK                                                                                    \
    "st.global.v4.u32 [%p], {%r0, %r1, %r2, %r3}; st.global.v4.f32 [%p], {%f0, %f1, %f2, %f3};" \
    "st.global.v2.f64 [%p], {%g0, %g1}; st.global.v2.f64 [%p], {%g2, %g3};"

#define LATENCY(step) .probe = {.before = SEEDS, .repeated = (step), .after = SINK}
/* Four chains in each of 16 warps, each step with so much `work` in a lane. */
#define RATE(STEP, work)                                     \
    .measure = amount_per_cycle, .amount = 4 * 512 * (work), \
    .probe = {.before = SEEDS,                               \
              .repeated = STEP(0) STEP(1) STEP(2) STEP(3),   \
              .after = SINK,                                 \
              .repeats = 64,                                 \
              .threads = 512}

#define LOGIC(i) "lop3.b32 %r" #i ", %r" #i ", %t, 7, 0x6a;"
#define IMAD(i) "mad.lo.s32 %r" #i ", %r" #i ", %r" #i ", %t;"
#define HFMA(i) "fma.rn.f16x2 %r" #i ", %r" #i ", %t, %t;"
#define FFMA(i) "fma.rn.f32 %f" #i ", %f" #i ", %f" #i ", %f" #i ";"
#define DFMA(i) "fma.rn.f64 %g" #i ", %g" #i ", %g" #i ", %g" #i ";"
#define RSQRT(i) "rsqrt.approx.ftz.f32 %f" #i ", %f" #i ";"
#define TO_INT(i) "cvt.rzi.s32.f32 %r" #i ", %r" #i ";"
#define SHUFFLE(i) "shfl.sync.bfly.b32 %r" #i ", %r" #i ", 1, 31, -1;"

#define ACCUMULATOR "{%r0, %r1, %r2, %r3}"
#define MMA(form, a, b) \
    "mma.sync.aligned." form " " ACCUMULATOR ", {" a "}, {" b "}, " ACCUMULATOR ";"
#define WIDE_MMA(form) MMA(form, "%t, %t, %t, %t", "%t, %t")
#define F16_MMA WIDE_MMA("m16n8k16.row.col.f32.f16.f16.f32")
#define TF32_MMA WIDE_MMA("m16n8k8.row.col.f32.tf32.tf32.f32")
#define INT8_MMA WIDE_MMA("m16n8k32.row.col.s32.s8.s8.s32")
#define MMA_RATE(step, k)                                     \
    .measure = amount_per_cycle, .amount = 16 * 16 * 8 * (k), \
    .probe = {.before = SEEDS, .repeated = (step), .after = SINK, .threads = 512, .repeats = 8}
#define EIGHT_T "{%t, %t, %t, %t, %t, %t, %t, %t}"
#define WMMA(types, c) \
    "wmma.mma.sync.aligned.m16n16k16.row.col." types " " c ", " EIGHT_T ", " EIGHT_T ", " c ";"

/* ---- Shared memory and L1. Lane i is `stride` bytes after lane i - 1. */

#define LANE "and.b32 %r7, %t, 31;"
#define IN_TILE(stride) LANE "mov.u32 %r6, tile; mad.lo.u32 %r6, %r7, " #stride ", %r6;"
#define SHARED_CHASE(stride, step)                                   \
    .probe = {.before = IN_TILE(stride) "st.shared.u32 [%r6], %r6;", \
              .repeated = (step),                                    \
              .after = "st.global.u32 [%p], %r6;"}
#define SHARED_LATENCY(stride) SHARED_CHASE(stride, "ld.volatile.shared.u32 %r6, [%r6];")
#define LDMATRIX(count, results) \
    "ldmatrix.sync.aligned.m8n8." count ".shared.b16 {" results "}, [%r6];"
/* Each matrix gives each lane the address of its row again. */
#define ROWS                                                                   \
    IN_TILE(16)                                                                \
    "mov.u32 %r5, tile; mad.lo.u32 %r5, %t, 4, %r5; st.shared.u32 [%r5], %r6;" \
    "st.shared.u32 [%r5+128], %r6; st.shared.u32 [%r5+384], %r6;"
#define LDMATRIX_LATENCY(count, results) \
    .probe = {                           \
        .before = ROWS, .repeated = LDMATRIX(count, results), .after = "st.global.u32 [%p], %r6;"}

static double cycles_per_warp(rig *r, const figure *f)
{
    return cycles_per_repeat(r, &f->probe) * 32 / f->probe.threads;
}

#define INTERVAL(setup, step)   \
    .measure = cycles_per_warp, \
    .probe = {.before = (setup), .repeated = (step), .threads = 512, .repeats = 32}
#define SHARED_LOAD "ld.volatile.shared.u32 %r0, [%r6];"
#define SHARED_ATOMIC "atom.shared.exch.b32 %r0, [%r6], %t;"

/* Four loads that hit, each a sector further, in two kinds of warp.
 * The address moves by a zero that comes from memory, so none is left out. */
#define IN_BUFFER(stride) \
    "and.b32 %r7, %t, 63; mad.wide.u32 %d0, %r7, " #stride ", %p; ld.global.u64 %d1, [%p+65536];"
#define HIT(type, r, i) "ld.global.ca." type " " r #i ", [%d0+" #i "*32];"
#define ADD(type, r, i) "add." type " " r "0, " r "0, " r #i ";"
#define FOUR(STEP, type, r) STEP(type, r, 1) STEP(type, r, 2) STEP(type, r, 3) STEP(type, r, 4)
#define HITS(type, r) FOUR(HIT, type, r) "add.u64 %d0, %d0, %d1;" FOUR(ADD, type, r)
#define L1_LOADS(stride, type, r)                                      \
    .probe = {.before = IN_BUFFER(stride) HITS(type, r) "bar.sync 0;", \
              .repeated = HITS(type, r),                               \
              .after = "st.shared." type " [tile], " r "0;",           \
              .threads = 1024,                                         \
              .blocks = 2,                                             \
              .repeats = 2,                                            \
              .rounds = 16}
#define L1_INTERVAL(stride) .measure = cycles_per_load, L1_LOADS(stride, "f32", "%f")

static double cycles_per_load(rig *r, const figure *f)
{
    return cycles_per_warp(r, f) / 4 / f->probe.blocks;
}

/* ---- Constants: a ring of `amount` bytes, in which each word points 64 bytes on */

#define CONSTANT_CHASE(bytes, addresses)                                  \
    .measure = chase_constants, .amount = (bytes),                        \
    .probe = {.before = "mov.u64 %d0, ring; and.b32 %r0, %t, " #addresses \
                        "-1; mad.wide.u32 %d0, %r0, 8, %d0;",             \
              .repeated = "ld.const.u64 %d0, [%d0];",                     \
              .after = "st.global.u64 [%p], %d0;",                        \
              .repeats = 64}

static double chase_constants(rig *r, const figure *f)
{
    char module[8192];
    unsigned bytes = (unsigned)f->amount;
    int used = snprintf(module, sizeof module, ".const .align 64 .u64 ring[%u] = {", bytes / 8);
    for (unsigned at = 0; at < bytes; at += 8)
        used += snprintf(module + used, sizeof module - (size_t)used, "ring+%u%s",
                         (at + 64) % bytes, at + 8 < bytes ? "," : "};");
    probe p = f->probe;
    p.module = module;
    return cycles_per_repeat(r, &p);
}

/* ---- Loops and launches */

static double microseconds(rig *r, double cycles)
{
    return cycles * 1e6 / (double)hd_config_get(hd_gpu_config(r->gpu), "clock.core");
}

/* Runs a kernel, and gives its cycles. */
static double launch(rig *r, const char *body, uint32_t blocks, uint32_t threads)
{
    rig_launch(r, 0, rig_kernel(r, body), blocks, threads, rig_allocate(r, 4096));
    rig_wait(r);
    return (double)r->kernels[r->kernel_count - 1].cycles;
}

static double cycles_per_round(rig *r, const figure *f)
{
    enum { ROUNDS = 32 };
    double cycles[2];
    for (int i = 0; i < 2; i++) {
        char body[1024];
        snprintf(body, sizeof body,
                 "mov.u32 %%r1, 0; again: .pragma \"nounroll\"; %s add.u32 %%r1, %%r1, 1;"
                 "setp.lt.u32 %%q0, %%r1, %d; @%%q0 bra again; st.shared.u32 [tile], %%t;",
                 f->probe.repeated, ROUNDS << i);
        cycles[i] = launch(r, body, 1, 32);
    }
    return (cycles[1] - cycles[0]) / ROUNDS;
}

static double back_to_back(rig *r, const figure *f)
{
    (void)f;
    const hd_kernel *kernel = rig_kernel(r, "");
    for (int i = 0; i < 2; i++)
        rig_launch(r, 0, kernel, 1, 32, 0);
    rig_wait(r);
    const hd_kernel_record *last = &r->kernels[r->kernel_count - 1];
    return microseconds(r, (double)(last->end_cycle - last[-1].end_cycle));
}

static double empty_kernel(rig *r, const figure *f)
{
    return microseconds(r, launch(r, "", f->probe.blocks, 256));
}

/* At the base clocks, in MHz, that the profiler holds. */
static double profiled_kernel(rig *r, const figure *f)
{
    (void)f;
    bool is_a100 = hd_config_get(hd_gpu_config(r->gpu), "gpu.compute_capability") == 80;
    return launch(r, "", 1, 32) / (is_a100 ? 1095 : 1590);
}

static double blocks_per_microsecond(rig *r, const figure *f)
{
    const probe *p = &f->probe;
    double once = launch(r, "", p->blocks, p->threads);
    return p->blocks / microseconds(r, launch(r, "", 2 * p->blocks, p->threads) - once);
}

/* Two arrays that might overlap, for all that a compiler knows. */
#define TWO_ARRAYS \
    "mad.wide.u32 %d0, %t, 4, %p; mov.u32 %r1, %nctaid.y; mad.wide.u32 %d1, %r1, 4096, %d0;"
#define UPDATE(at) "ld.global.u32 %r0, [" at "]; add.u32 %r0, %r0, %t; st.global.u32 [" at "], %r0;"

static double added_between_updates(rig *r, const figure *f)
{
    probe plain = f->probe;
    plain.repeated = UPDATE("%d0") UPDATE("%d1");
    return cycles_per_repeat(r, &f->probe) - cycles_per_repeat(r, &plain);
}

#define BARRIER(count) .probe = {.repeated = "bar.sync 0;", .threads = (count)}
#define FENCE(step) .probe = {.before = "mov.u64 %d0, %p;", .repeated = (step), .threads = 1}
#define FENCED(count, fence)                                                                   \
    .measure = added_between_updates, .probe = {.before = TWO_ARRAYS,                          \
                                                .repeated = UPDATE("%d0") fence UPDATE("%d1"), \
                                                .threads = (count)}
#define WHOLE_GPU .settings = ""

/* clang-format off */
static const figure figures[] = {
    {"Integer latency", {{4, "Jia"}, {4, "Abd"}, {4.03, "H200"}}, LATENCY(LOGIC(0))},
    {"Integer multiply-add latency", {{5, "Jia"}, NONE, {4.03, "H200"}}, LATENCY(IMAD(0))},
    {"FP16 latency", {{6.18, "Tuner"}, NONE, {8.02, "H200"}}, LATENCY(HFMA(0))},
    {"FP32 latency", {{4.13, "Tuner"}, {4, "Abd"}, {4.03, "H200"}}, LATENCY(FFMA(0))},
    {"FP64 latency", {{8.08, "Tuner"}, NONE, {8.02, "H200"}}, LATENCY(DFMA(0))},
    {"`rsqrt.approx.ftz` latency", {{21.15, "Tuner"}, {18, "Abd"}, {17, "H200"}}, LATENCY(RSQRT(0))},
    {"`bfind` latency", {{14, "Jia"}, NONE, {17, "H200"}}, LATENCY("bfind.u32 %r0, %r0;")},
    {"`popc` latency", {{10, "Jia"}, NONE, {17, "H200"}}, LATENCY("popc.b32 %r0, %r0;")},
    {"`div.rn.f64` latency", {{111.55, "RRZE"}, NONE, {124.72, "H200"}}, LATENCY("div.rn.f64 %g0, %g1, %g0;")},
    {"`sqrt.rn.f64` latency", {{101.26, "RRZE"}, NONE, {92.69, "H200"}}, LATENCY("sqrt.rn.f64 %g0, %g0;")},
    {"Shuffle latency", {{22, "Zhang"}, {25, "Sync"}, {26, "H200"}}, LATENCY(SHUFFLE(0))},
    {"The same in 32 warps, the median warp's", {NONE, {31, "Sync"}, NONE}, .measure = median_thread,
     .probe = {.before = SEEDS, .repeated = SHUFFLE(0), .after = "st.shared.u32 [tile], %r0;", .threads = 1024, .repeats = 25, .rounds = 1000}},
    {"Integer results a cycle", {{64, "Guide"}, {64, "Guide"}, {63, "H200"}}, RATE(LOGIC, 1)},
    {"Integer multiply-adds a cycle", {{63.4, "Tuner"}, NONE, {63.4, "H200"}}, RATE(IMAD, 1)},
    {"FP16 results a cycle", {{124.7, "Tuner"}, {256, "Guide"}, {256, "Guide"}}, RATE(HFMA, 2)},
    {"FP32 results a cycle", {{63.4, "Tuner"}, {64, "Guide"}, {128, "Guide"}}, RATE(FFMA, 1)},
    {"FP64 results a cycle", {{32, "Tuner"}, {32, "Abd"}, {64, "H200"}}, RATE(DFMA, 1)},
    {"Special functions a cycle", {{15.98, "Tuner"}, {16, "Abd"}, {16, "H200"}}, RATE(RSQRT, 1)},
    {"Conversions a cycle", {NONE, {16, "Guide"}, {16, "H200"}}, RATE(TO_INT, 1)},
    {"Shuffled lanes a cycle", {NONE, {32, "Guide"}, {32, "H200"}}, RATE(SHUFFLE, 1)},

    {"`wmma` latency, f32", {{35.35, "Tuner"}, NONE, NONE}, LATENCY(WMMA("f32.f32", "{%f0, %f1, %f2, %f3, %f4, %f5, %f6, %f7}"))},
    {"`wmma` latency, f16", {{33, "Tuner"}, NONE, NONE}, LATENCY(WMMA("f16.f16", ACCUMULATOR))},
    {"`mma` m16n8k8 latency, f16", {NONE, {17.7, "Sun"}, {17, "H200"}}, LATENCY(MMA("m16n8k8.row.col.f32.f16.f16.f32", "%t, %t", "%t"))},
    {"`mma` m16n8k16 latency, f16", {NONE, {24.7, "Sun"}, {24.28, "H200"}}, LATENCY(F16_MMA)},
    {"`mma` m16n8k8 latency, tf32", {NONE, {25, "Sun"}, {24.28, "H200"}}, LATENCY(TF32_MMA)},
    {"`mma` m16n8k32 latency, s8", {NONE, {24.7, "Sun"}, {24.28, "H200"}}, LATENCY(INT8_MMA)},
    {"Tensor multiply-adds a cycle, f16", {{478.7, "Tuner"}, {1004.2, "Sun"}, NONE}, MMA_RATE(F16_MMA, 16)},
    {"The same by `wmma`, with f16 sums", {{509.4, "Tuner"}, NONE, NONE}, MMA_RATE(WMMA("f16.f16", ACCUMULATOR), 32)},
    {"Tensor multiply-adds a cycle, tf32", {NONE, {492.4, "Sun"}, NONE}, MMA_RATE(TF32_MMA, 8)},
    {"Tensor multiply-adds a cycle, s8", {NONE, {1986.5, "Sun"}, NONE}, MMA_RATE(INT8_MMA, 32)},

    {"Shared load latency", {{19, "Jia"}, {23, "Sun"}, {23, "H200"}}, SHARED_LATENCY(4)},
    {"The same, 2-way conflict", {NONE, {25, "Sun"}, {25, "H200"}}, SHARED_LATENCY(8)},
    {"The same, 4-way", {NONE, {29, "Sun"}, {29, "H200"}}, SHARED_LATENCY(16)},
    {"The same, 8-way", {NONE, {37, "Sun"}, {37, "H200"}}, SHARED_LATENCY(32)},
    {"The same, 32-way", {NONE, NONE, {85, "H200"}}, SHARED_LATENCY(128)},
    {"`ldmatrix.x1` latency", {NONE, {23.1, "Sun"}, NONE}, LDMATRIX_LATENCY("x1", "%r6")},
    {"`ldmatrix.x2` latency", {NONE, {25.1, "Sun"}, NONE}, LDMATRIX_LATENCY("x2", "%r0, %r6")},
    {"`ldmatrix.x4` latency", {NONE, {29.3, "Sun"}, NONE}, LDMATRIX_LATENCY("x4", "%r0, %r1, %r2, %r6")},
    {"Shared load interval", {{1.01, "Tuner"}, {1, "Luo"}, {1, "H200"}}, INTERVAL(IN_TILE(4), SHARED_LOAD)},
    {"The same, 2-way conflict", {{2, "Shm"}, {2, "Shm"}, {2, "H200"}}, INTERVAL(IN_TILE(8), SHARED_LOAD)},
    {"The same, 4-way", {{4.15, "Shm"}, {3.99, "Shm"}, NONE}, INTERVAL(IN_TILE(16), SHARED_LOAD)},
    {"The same, 8-way", {{8.44, "Shm"}, {7.99, "Shm"}, NONE}, INTERVAL(IN_TILE(32), SHARED_LOAD)},
    {"The same, 16-way", {{16.9, "Shm"}, {16, "Shm"}, {16, "H200"}}, INTERVAL(IN_TILE(64), SHARED_LOAD)},
    {"The same, 16 bytes for all lanes", {NONE, NONE, {2.02, "H200"}}, INTERVAL(IN_TILE(0), "ld.volatile.shared.v4.u32 " ACCUMULATOR ", [%r6];")},
    {"Shared atomic latency", {NONE, NONE, {26, "H200"}}, SHARED_CHASE(4, "atom.shared.exch.b32 %r6, [%r6], %r6;")},
    {"Shared atomic interval", {NONE, NONE, {1, "H200"}}, INTERVAL(IN_TILE(4), SHARED_ATOMIC)},
    {"The same, on one word", {NONE, NONE, {32, "H200"}}, INTERVAL(IN_TILE(0), SHARED_ATOMIC)},
    {"Hand-off between two lanes by compare-and-swap", {NONE, {62, "Chips"}, {64, "Chips"}}, .measure = hand_off_cycles,
     .probe = {.before = "mov.u32 %r0, %t; st.shared.u32 [tile], 0;", .repeated = "atom.shared.cas.b32 %r2, [tile], %r0, %r1;", .blocks = 1, .threads = 2}},

    {"L1 latency", {{28, "RRZE"}, {33.1, "RRZE"}, {32.07, "H200"}},
     .probe = {.before = "st.global.u64 [%p], %p; mov.u64 %d0, %p;", .repeated = "ld.global.u64 %d0, [%d0];", .after = "st.global.u64 [%p], %d0;", .threads = 1}},
    {"L1 bytes a cycle, 8 for each lane", {{122.76, "Tuner"}, {126.2, "RRZE"}, {128, "RRZE"}}, .measure = amount_per_cycle, .amount = 4 * 2048 * 8, L1_LOADS(8, "f64", "%g")},
    {"L1 load interval, lanes 4 bytes apart", {NONE, {1.02, "RRZE"}, {1, "H200"}}, L1_INTERVAL(4)},
    {"The same, 8 bytes", {NONE, {2, "RRZE"}, {2, "H200"}}, L1_INTERVAL(8)},
    {"The same, 32 bytes", {NONE, {8, "RRZE"}, {8, "H200"}}, L1_INTERVAL(32)},
    {"The same, 36 bytes", {NONE, {3.03, "RRZE"}, {3, "RRZE"}}, L1_INTERVAL(36)},
    {"The same, 52 bytes", {NONE, {4.02, "RRZE"}, {4.1, "RRZE"}}, L1_INTERVAL(52)},
    {"The same, 128 bytes", {NONE, {32, "RRZE"}, {32, "H200"}}, L1_INTERVAL(128)},
    {"The same, 132 bytes", {NONE, {8.8, "RRZE"}, NONE}, L1_INTERVAL(132)},
    {"The same, 200 bytes", {NONE, {10.2, "RRZE"}, NONE}, L1_INTERVAL(200)},
    {"The same, 212 bytes", {NONE, {11.1, "RRZE"}, NONE}, L1_INTERVAL(212)},
    {"Constant latency, 1 KiB", {{27, "Jia"}, NONE, {28, "H200"}}, CONSTANT_CHASE(1024, 1)},
    {"The same, 4 KiB", {{89, "Jia"}, NONE, {98, "H200"}}, CONSTANT_CHASE(4096, 1)},
    {"The same, 1 KiB and 4 addresses", {NONE, NONE, {61, "H200"}}, CONSTANT_CHASE(1024, 4)},

    {"A loop of one multiply-add", {NONE, NONE, {27, "H200"}}, .measure = cycles_per_round,
     .probe = {.repeated = "mad.lo.u32 %t, %t, %t, 1;"}},
    {"`bar.warp.sync`", {NONE, {5, "Sync"}, NONE}, .probe = {.repeated = "bar.warp.sync -1;"}},
    {"The same in 32 warps, the median warp's", {NONE, {7, "Sync"}, NONE}, .measure = median_thread,
     .probe = {.repeated = "bar.warp.sync -1;", .threads = 1024, .repeats = 100, .rounds = 1000}},
    {"Barrier, 1 warp", {{22, "Zhang"}, {23, "Sync"}, {14.31, "H200"}}, BARRIER(32)},
    {"Barrier, 2 warps", {NONE, {25, "Sync"}, {16.31, "H200"}}, BARRIER(64)},
    {"Barrier, 4 warps", {NONE, {29, "Sync"}, {20.31, "H200"}}, BARRIER(128)},
    {"Barrier, 8 warps", {NONE, {37, "Sync"}, {28.31, "H200"}}, BARRIER(256)},
    {"Barrier, 16 warps", {NONE, {53, "Sync"}, {44.31, "H200"}}, BARRIER(512)},
    {"Barrier, 32 warps", {NONE, {85, "Sync"}, {76.31, "H200"}}, BARRIER(1024)},
    {"Fence of the GPU", {NONE, NONE, {265.67, "H200"}}, FENCE("fence.sc.gpu;")},
    {"The same after a store, over 16 lines", {NONE, NONE, {396.89, "H200"}}, FENCE("st.volatile.global.u32 [%d0], %t; add.u64 %d0, %d0, 4224; fence.sc.gpu;")},
    {"Fence of the system", {NONE, NONE, {980.78, "H200"}}, FENCE("fence.sc.sys;")},
    {"What a fence adds between two updates, 1 warp", {NONE, {773.3, "Sync"}, NONE}, FENCED(32, "membar.gl;")},
    {"The same, 32 warps", {NONE, {596.2, "Sync"}, NONE}, FENCED(1024, "membar.gl;")},
    {"The same, 1 warp and a fence of the system", {NONE, {3148.5, "Sync"}, NONE}, FENCED(32, "membar.sys;")},

    {"Empty kernels back to back, us", {NONE, {1.503, "Zhang"}, {1.31, "H200"}}, .measure = back_to_back},
    {"An empty kernel of 1,024 blocks, us", {NONE, NONE, {2.05, "H200"}}, .measure = empty_kernel, .probe.blocks = 1024, WHOLE_GPU},
    {"The shortest kernel under the profiler, us", {NONE, {2.6, "FLOPBench"}, {2.2, "FLOPBench"}}, .measure = profiled_kernel,
     .settings = "gpu.clusters=1 l2.size=1MiB l2.flush_between_kernels=true"},
    {"Blocks of 256 threads a us", {NONE, NONE, {1664, "H200"}}, .measure = blocks_per_microsecond, .probe = {.blocks = 2000, .threads = 256}, WHOLE_GPU},
    {"Blocks of 1,024 threads a us", {NONE, NONE, {1476, "H200"}}, .measure = blocks_per_microsecond, .probe = {.blocks = 1056, .threads = 1024}, WHOLE_GPU},
};
/* clang-format on */

static void sms_are_within_a_tenth_of_silicon(void **state)
{
    (void)state;
    assert_figures(figures, HD_COUNT(figures), "gpu.clusters=1 l2.size=5MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sms_are_within_a_tenth_of_silicon)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
