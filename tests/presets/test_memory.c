/* The crossbar, L2 and DRAM against silicon. docs/presets.md has the sources. */
#include "platforms/config/config.h"
#include "tests/presets/figures.h"

#include <stdio.h>

enum { LINE = 128, SECTOR = 32, MIB = 1 << 20 };

static uint64_t setting(const rig *r, const char *name)
{
    return hd_config_get(hd_gpu_config(r->gpu), name);
}

static uint32_t sm_count(const rig *r)
{
    return (uint32_t)setting(r, "gpu.clusters");
}

static double cycles_of(rig *r, const char *body, uint32_t blocks, uint32_t threads, uint64_t data)
{
    rig_launch(r, 0, rig_kernel(r, body), blocks, threads, data);
    rig_wait(r);
    return (double)r->kernels[r->kernel_count - 1].cycles;
}

/* ---- Latency: one thread follows a cycle through scattered lines. */

typedef struct {
    uint32_t lines, stride;
    bool in_l2; /* at the start, and without copies in another partition */
} chain;

static double follow(rig *r, chain c, uint32_t steps)
{
    enum { PRIME = 7919 };
    hd_address base = rig_allocate(r, (uint64_t)c.lines * c.stride);
    for (uint64_t i = 0; i < c.lines; i++) {
        uint64_t at = base + i * c.stride;
        uint64_t link[SECTOR / sizeof at] = {base + (i + PRIME) % c.lines * c.stride};
        assert_ok(c.in_l2 ? hd_stream_copy_in(r->gpu, 0, at, link, SECTOR, &r->error)
                          : hd_memory_write(r->gpu, at, link, SECTOR, &r->error),
                  r->error);
        if (c.in_l2)
            rig_wait(r);
    }
    char body[300];
    snprintf(body, sizeof body,
             "mov.u32 %%r0, 0; again: ld.global.cg.u64 %%p, [%%p]; add.u32 %%r0, %%r0, 1;"
             "setp.lt.u32 %%q0, %%r0, %u; @%%q0 bra again; st.global.u32 [%%p + 8], %%r0;",
             steps);
    return cycles_of(r, body, 1, 1, base);
}

enum { FEW_LINES = 200, FAR_APART = 1237 * LINE };

static double first_lap(rig *r, bool in_l2)
{
    chain c = {FEW_LINES, FAR_APART, in_l2};
    return (follow(r, c, c.lines - 1) - follow(r, (chain){2, LINE, in_l2}, 1)) / (c.lines - 2);
}

static double second_lap(rig *r, chain c)
{
    return (follow(r, c, 2 * c.lines) - follow(r, c, c.lines)) / c.lines;
}

static double near_hit(rig *r, const figure *f)
{
    (void)f;
    return second_lap(r, (chain){FEW_LINES, FAR_APART, false});
}

/* Half of the lines are near. */
static double far_hit(rig *r, const figure *f)
{
    return 2 * first_lap(r, true) - near_hit(r, f);
}

static double miss(rig *r, const figure *f)
{
    (void)f;
    return first_lap(r, false);
}

/* Times the first load of each of some lines. Half of them are near, so `amount` is a quartile. */
static double timed_miss(rig *r, const figure *f)
{
    enum { LINES = 64 };
    hd_address times = rig_allocate(r, (uint64_t)(LINES + 1) * FAR_APART);
    char body[500];
    snprintf(body, sizeof body,
             "mov.u32 %%r0, 0; again: add.u32 %%r0, %%r0, 1; mad.wide.u32 %%d0, %%r0, %d, %%p;"
             "mov.u32 %%r1, %%clock; ld.global.cg.u32 %%r2, [%%d0]; st.shared.u32 [tile], %%r2;"
             "mov.u32 %%r3, %%clock; sub.u32 %%r3, %%r3, %%r1; mad.wide.u32 %%d1, %%r0, 4, %%p;"
             "st.global.u32 [%%d1], %%r3; setp.lt.u32 %%q0, %%r0, %d; @%%q0 bra again;",
             FAR_APART, LINES);
    cycles_of(r, body, 1, 1, times);
    return quantile(r, times + sizeof(uint32_t), LINES, f->amount);
}

static double share_of_l2(rig *r, const figure *f)
{
    double lines = f->amount * (double)setting(r, "l2.size") / LINE;
    return second_lap(r, (chain){(uint32_t)lines, LINE, false});
}

/* ---- Bandwidth: a grid sweeps `amount` bytes in 16-byte pieces, four at a time, past L1. */

#define FOUR(f) f("0", "%d4, %d5") f("512", "%d6, %d7") f("1024", "%g0, %g1") f("1536", "%g2, %g3")
#define LOAD(offset, pair) "ld.global.cg.v2.b64 {" pair "}, [%d1 + " offset "];"
#define STORE(offset, pair) "st.global.cg.v2.b64 [%d1 + 33554432 + " offset "], {" pair "};"
#define USE(offset, pair) \
    "{ .reg .b64 a, b; mov.b64 a, %d2; xor.b64 b, " pair "; xor.b64 %d2, a, b; }"
#define READ FOUR(LOAD) FOUR(USE)
#define WRITE FOUR(STORE)
#define COPY FOUR(LOAD) FOUR(STORE)
#define LOAD_OTHER(offset, pair)                                                   \
    "{ .reg .b64 a, b; ld.global.cg.v2.b64 {a, b}, [%d1 + 16777216 + " offset "];" \
    "xor.b64 a, a, b; xor.b64 %d2, %d2, a; }"
#define TRIAD FOUR(LOAD) FOUR(LOAD_OTHER) FOUR(STORE)

enum { SWEEP_THREADS = 768, THREAD_BYTES = 64, SWEEP_SPACE = 64 * MIB };

static uint32_t blocks_of(const rig *r, const figure *f)
{
    return f->probe.blocks ? f->probe.blocks : sm_count(r);
}

/* The sweep wraps around at `footprint`, a power of two. */
static double sweep(rig *r, const figure *f, hd_address data, uint32_t footprint, uint32_t steps)
{
    uint32_t blocks = blocks_of(r, f);
    char body[2000];
    snprintf(body, sizeof body,
             "mov.u32 %%r0, %%ctaid.x; mad.lo.u32 %%r0, %%r0, %d, %%t; and.b32 %%r1, %%t, 31;"
             "mul.lo.u32 %%r0, %%r0, 64; mad.lo.s32 %%r0, %%r1, -48, %%r0; mov.u32 %%r2, 0;"
             "again: and.b32 %%r1, %%r0, %u; cvt.u64.u32 %%d1, %%r1; add.u64 %%d1, %%d1, %%p; %s"
             "add.u32 %%r0, %%r0, %u; add.u32 %%r2, %%r2, 1; setp.lt.u32 %%q0, %%r2, %u;"
             "@%%q0 bra again; setp.eq.u64 %%q0, %%d2, 1; @%%q0 st.global.u32 [%%p], %%r0;",
             SWEEP_THREADS, footprint - 1, f->probe.repeated, blocks * SWEEP_THREADS * THREAD_BYTES,
             steps);
    return cycles_of(r, body, blocks, SWEEP_THREADS, data);
}

/* Of what further steps add, once a first sweep has brought L2 to a steady state. */
static double bytes_per_cycle(rig *r, const figure *f, uint32_t footprint, bool same_data)
{
    uint32_t steps = f->probe.repeats ? f->probe.repeats : 1;
    hd_address data = rig_allocate(r, SWEEP_SPACE);
    double cycles[3];
    for (uint32_t i = 0; i < 3; i++)
        cycles[i] = sweep(r, f, same_data ? data : rig_allocate(r, SWEEP_SPACE), footprint,
                          i < 2 ? steps : 2 * steps);
    return f->amount * steps * blocks_of(r, f) * SWEEP_THREADS * THREAD_BYTES /
           (cycles[2] - cycles[1]);
}

static double gigahertz(const rig *r)
{
    return 1e-9 * (double)setting(r, "clock.core");
}

/* The whole chip's rates are measured on a part of it, and scaled by the channels. */
#define PART "gpu.clusters=25 dram.channels=8"

static double parts_in_whole(rig *r)
{
    hd_config *whole = hd_config_new(hd_config_name(hd_gpu_config(r->gpu)), &r->error);
    double parts =
        (double)hd_config_get(whole, "dram.channels") / (double)setting(r, "dram.channels");
    hd_config_free(whole);
    return parts;
}

static double l2_bytes(rig *r, const figure *f)
{
    return bytes_per_cycle(r, f, f->probe.blocks == 1 ? MIB / 16 : MIB / 2, true);
}

static double l2_rate(rig *r, const figure *f)
{
    return l2_bytes(r, f) * gigahertz(r) * parts_in_whole(r);
}

static double slice_bytes(rig *r, const figure *f)
{
    return l2_bytes(r, f) /
           (double)(setting(r, "dram.channels") * setting(r, "l2.slices_per_channel"));
}

static double dram_rate(rig *r, const figure *f)
{
    return bytes_per_cycle(r, f, SWEEP_SPACE / 2, false) * gigahertz(r) * parts_in_whole(r);
}

/* ---- Atomics. Thread i's word is i times a stride of bytes from the first. */

#define AT_STRIDE(bytes)                                                         \
    "mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mad.lo.u32 %r0, %r0, %r1, %t;" \
    "mad.wide.u32 %p, %r0, " #bytes ", %p;"
/* One word, though no compiler can know it. */
#define UNPROVEN "mov.u32 %r0, %nctaid.y; sub.u32 %r0, %r0, 1; mad.wide.u32 %p, %r0, %t, %p;"
#define ADD_INTEGER "red.global.add.u32 [%p], %t;"
#define ADD_FLOAT "red.global.add.f32 [%p], 0f3F800000;"
#define SWAP "atom.global.cas.b32 _, [%p], %t, %t;"

static double on_every_sm(rig *r, const figure *f)
{
    probe p = f->probe;
    p.blocks = sm_count(r);
    p.argument = rig_allocate(r, (uint64_t)p.blocks * p.threads * LINE);
    return cycles_per_repeat(r, &p);
}

static double lanes_per_ns(rig *r, const figure *f)
{
    return sm_count(r) * f->probe.threads / on_every_sm(r, f) * gigahertz(r);
}

static double hand_off_ns(rig *r, const figure *f)
{
    return hand_off_cycles(r, f) / gigahertz(r);
}

#define HAND_OFF                                                                              \
    .measure = hand_off_ns, .probe = {.before = "mov.u32 %r0, %ctaid.x;",                     \
                                      .repeated = "atom.global.cas.b32 %r2, [%p], %r0, %r1;", \
                                      .blocks = 2,                                            \
                                      .threads = 1}

static double grid_barrier_us(rig *r, const figure *f)
{
    return on_every_sm(r, f) / gigahertz(r) / 1000;
}

/* Each block's first thread adds to a count, whose top bit the last addition flips. */
#define GRID_BARRIER(order, leave)                                                                \
    .measure = grid_barrier_us,                                                                   \
    .probe = {                                                                                    \
        .before = "setp.ne.u32 %q0, %t, 0; mov.u32 %r0, %nctaid.x; sub.u32 %r0, 0x80000001, %r0;" \
                  "mov.u32 %r1, %ctaid.x; setp.eq.u32 %q1, %r1, 0; selp.u32 %r0, %r0, 1, %q1;",   \
        .repeated =                                                                               \
            "{ bar.sync 0; @%q0 bra passed; membar.gl; atom" order ".add.u32 %r1, [%p], %r0;"     \
            "poll: ld.volatile.u32 %r2, [%p]; xor.b32 %r2, %r2, %r1; setp.ge.s32 %q1, %r2, 0;"    \
            "@%q1 bra poll;" leave "passed: bar.sync 0; }",                                       \
        .threads = 32,                                                                            \
        .repeats = 4}

#define FEW_CHANNELS "gpu.clusters=9 dram.channels=3 l2.size=192KiB"

/* clang-format off */
static const figure figures[] = {
    {"L2 near hit, cycles", {{211, "Tuner"}, {205.7, "RRZE"}, {281, "H200"}},
     .measure = near_hit},
    {"L2 far hit, cycles", {[A100] = {356.6, "Luo"}},
     .measure = far_hit},
    {"L2 near hit at 1,755 MHz, cycles", {[H100] = {258, "Luo"}},
     .measure = near_hit, .settings = "clock.core=1755MHz"},
    {"L2 far hit at 1,755 MHz, cycles", {[H100] = {414.1, "Luo"}},
     .measure = far_hit, .settings = "clock.core=1755MHz"},
    {"Load with 80% of L2 in use, cycles", {[A100] = {402.2, "RRZE"}, {523, "H200"}},
     .measure = share_of_l2, .amount = 0.8, .settings = "gpu.clusters=1 dram.channels=4 l2.size=256KiB"},
    {"DRAM latency, cycles", {{375, "Jia"}, {551.8, "RRZE"}, {678, "H200"}},
     .measure = miss},
    {"The same at 1,755 MHz, cycles", {[H100] = {654.2, "HPMLL"}},
     .measure = miss, .settings = "clock.core=1755MHz"},
    {"L2 near miss, cycles", {[A100] = {474.9, "Luo"}},
     .measure = timed_miss, .amount = 0.25},
    {"L2 far miss, cycles", {[A100] = {622.7, "Luo"}},
     .measure = timed_miss, .amount = 0.75},

    {"L2 reads, bytes a cycle and slice", {{28.4, "Tuner"}},
     .measure = slice_bytes, {.repeated = READ}, 1, PART},
    {"L2 reads, GB/s", {[A100] = {5404, "RRZE"}, {8317, "H200"}},
     .measure = l2_rate, {.repeated = READ}, 1, PART},
    {"L2 writes, GB/s", {[A100] = {2248, "mt4g"}, {4088, "H200"}},
     .measure = l2_rate, {.repeated = WRITE}, 1, PART},
    {"L2 reads of one SM, GB/s", {[H100] = {97.1, "H200"}},
     .measure = l2_rate, {.repeated = READ, .blocks = 1, .repeats = 8}, 1},
    {"L2 writes of one SM, GB/s", {[H100] = {63.4, "H200"}},
     .measure = l2_rate, {.repeated = WRITE, .blocks = 1, .repeats = 8}, 1},
    {"DRAM reads, GB/s", {{867, "RRZE"}, {1500, "RRZE"}, {3124, "H200, scaled"}},
     .measure = dram_rate, {.repeated = READ, .repeats = 3}, 1, FEW_CHANNELS},
    {"DRAM writes, GB/s", {{897, "RRZE"}, {1539, "RRZE"}, {3013, "mt4g"}},
     .measure = dram_rate, {.repeated = WRITE, .repeats = 3}, 1, FEW_CHANNELS},
    {"DRAM copy, GB/s", {{809, "RRZE"}, {1382, "RRZE"}, {2764, "H200, scaled"}},
     .measure = dram_rate, {.repeated = COPY, .repeats = 4}, 2, FEW_CHANNELS},
    {"DRAM triad, GB/s", {{788, "RRZE"}, {1375, "RRZE"}},
     .measure = dram_rate, {.repeated = TRIAD, .repeats = 3}, 3, FEW_CHANNELS},

    {"Atomic's latency, cycles", {{243.6, "Tuner"}},
     .probe = {.before = "mad.wide.u32 %d0, %t, 4, %p;", .repeated = "atom.global.add.u32 %t, [%d0], %t;", .after = "st.shared.u32 [tile], %t;", .threads = 1}},
    {"Hand-off by compare-and-swap, ns", {[A100] = {165.55, "Chips"}}, HAND_OFF},
    {"The same at 1,755 MHz, ns", {[H100] = {161.14, "Chips"}}, HAND_OFF, .settings = "clock.core=1755MHz"},
    {"`grid.sync` of CUDA 10 at 1,312 MHz, a warp on each SM, us", {{1.43, "Zhang"}},
     GRID_BARRIER("", "membar.gl;"), .settings = "clock.core=1312MHz"},
    {"`grid.sync` of CUDA 11, a warp on each SM, us", {[A100] = {1.122, "Zhang"}},
     GRID_BARRIER(".release.gpu", "ld.acquire.gpu.u32 %r2, [%p];")},
    {"Integer add to one word, one warp, cycles", {[A100] = {6, "Sync"}},
     .probe = {.repeated = ADD_INTEGER}},
    {"Integer add to one word, 32 warps, cycles", {[A100] = {66.5, "Sync"}},
     .probe = {.repeated = ADD_INTEGER, .threads = 1024}},
    {"Integer add to one word, 32 warps on each SM, cycles", {[A100] = {4434, "Sync"}},
     .measure = on_every_sm, {.repeated = ADD_INTEGER, .threads = 1024, .repeats = 2}},
    {"Integer add to one word, a warp on each SM, cycles", {[A100] = {141, "Sync"}},
     .measure = on_every_sm, {.repeated = ADD_INTEGER, .threads = 32}},
    {"Float add to one word, a warp on each SM, cycles", {[A100] = {10804, "Sync"}},
     .measure = on_every_sm, {.repeated = ADD_FLOAT, .threads = 32, .repeats = 2}},
    {"Float add to one word, one warp, cycles", {[A100] = {100.1, "Sync"}},
     .probe = {.repeated = ADD_FLOAT}},
    {"Float add to one word, 32 warps, cycles", {[A100] = {3199, "Sync"}},
     .probe = {.repeated = ADD_FLOAT, .threads = 1024, .repeats = 2}},
    {"Float add to one word, 32 warps on each SM, cycles", {[A100] = {345918, "Sync, slowest"}},
     .measure = on_every_sm, {.repeated = ADD_FLOAT, .threads = 1024, .repeats = 1}},
    {"Compare-and-swap of one word, one warp, cycles", {[A100] = {64, "Sync"}},
     .probe = {.repeated = SWAP}},
    {"Compare-and-swap of one word, 32 warps, cycles", {[A100] = {2040, "Sync"}},
     .probe = {.repeated = SWAP, .threads = 1024, .repeats = 2}},
    {"Compare-and-swap of one word, 32 warps on each SM, cycles", {[A100] = {139825, "Sync"}},
     .measure = on_every_sm, {.repeated = SWAP, .threads = 1024, .repeats = 1}},
    {"Compare-and-swap of one word, a warp on each SM, cycles", {[A100] = {4510, "Sync"}},
     .measure = on_every_sm, {.repeated = SWAP, .threads = 32, .repeats = 2}},
    {"Add to neighbouring words, one warp, cycles", {[A100] = {6, "Sync"}},
     .probe = {.before = AT_STRIDE(4), .repeated = ADD_INTEGER}},
    {"The same of floats", {[A100] = {6, "Sync"}},
     .probe = {.before = AT_STRIDE(4), .repeated = ADD_FLOAT}},
    {"Add to neighbouring words, 32 warps, cycles", {[A100] = {159.5, "Sync"}},
     .probe = {.before = AT_STRIDE(4), .repeated = ADD_INTEGER, .threads = 1024}},
    {"The same of floats", {[A100] = {159.6, "Sync"}},
     .probe = {.before = AT_STRIDE(4), .repeated = ADD_FLOAT, .threads = 1024}},
    {"Add to neighbouring words, 32 warps on each SM, cycles", {[A100] = {318.5, "Sync"}},
     .measure = on_every_sm, {.before = AT_STRIDE(4), .repeated = ADD_INTEGER, .threads = 1024, .repeats = 4}},
    {"The same of floats", {[A100] = {318.4, "Sync"}},
     .measure = on_every_sm, {.before = AT_STRIDE(4), .repeated = ADD_FLOAT, .threads = 1024, .repeats = 4}},
    {"Add to a line each, one warp, cycles", {[A100] = {36, "Sync"}},
     .probe = {.before = AT_STRIDE(128), .repeated = ADD_INTEGER}},
    {"The same of floats", {[A100] = {36, "Sync"}},
     .probe = {.before = AT_STRIDE(128), .repeated = ADD_FLOAT}},
    {"Add to a line each, 32 warps, cycles", {[A100] = {1149, "Sync"}},
     .probe = {.before = AT_STRIDE(128), .repeated = ADD_INTEGER, .threads = 1024, .repeats = 4}},
    {"The same of floats", {[A100] = {1149, "Sync"}},
     .probe = {.before = AT_STRIDE(128), .repeated = ADD_FLOAT, .threads = 1024, .repeats = 4}},
    {"Add to a line each, 32 warps on each SM, cycles", {[A100] = {2169, "Sync"}},
     .measure = on_every_sm, {.before = AT_STRIDE(128), .repeated = ADD_INTEGER, .threads = 1024, .repeats = 1}},
    {"The same of floats", {[A100] = {2143, "Sync"}},
     .measure = on_every_sm, {.before = AT_STRIDE(128), .repeated = ADD_FLOAT, .threads = 1024, .repeats = 1}},
    {"Atomics on one word, lanes/ns", {[H100] = {1.37, "H200"}},
     .measure = lanes_per_ns, {.before = UNPROVEN, .repeated = ADD_INTEGER, .threads = 32, .repeats = 2}},
    {"Atomics on a sector each, lanes/ns", {[H100] = {78.3, "H200"}},
     .measure = lanes_per_ns, {.before = AT_STRIDE(32), .repeated = ADD_INTEGER, .threads = 128, .repeats = 4}},
};
/* clang-format on */

static void the_memory_system_matches_silicon(void **state)
{
    (void)state;
    assert_figures(figures, HD_COUNT(figures), "copy.latency=0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_memory_system_matches_silicon)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
