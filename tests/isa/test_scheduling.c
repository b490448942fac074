/* What lowering moves, fuses and unrolls, and what it must leave alone. */
#include "tests/isa/snippet.h"

#include <stdio.h>

static machine *lower(const char *body, uint32_t registers)
{
    char text[8192];
    snprintf(
        text, sizeof text,
        ".version 8.0 .target sm_80 .entry k(.param .u64 x, .param .u64 y) { .reg .b32 r<99>;"
        ".reg .b64 a, b; .reg .pred p; .shared .b32 s[8]; ld.param.u64 a, [x]; ld.param.u64 b, [y];"
        "setp.eq.u64 p, a, b; %s ret; }",
        body);
    machine *m = machine_new(HD_PORTABLE, text);
    assert_ok(m->ptx, m->error);
    hd_ptx_set_registers(m->ptx, "k", registers);
    assert_ok(m->kernel = hd_ptx_kernel(m->ptx, "k", &m->error), m->error);
    return m;
}

static uint32_t place_of(const machine *m, uint32_t line)
{
    const hd_source *source = m->kernel->source;
    uint32_t index = 0;
    while (source->locate(m->kernel, index).op->line != line)
        assert_true(++index < source->count_ops(m->kernel));
    return index;
}

/* Whether the load goes before an instruction that waits for an earlier load. */
static bool rises(const char *between, const char *load)
{
    char body[512];
    snprintf(body, sizeof body,
             "ld.global.u32 r0, [a];\n min.u32 r1, r0, 9;\n %s\n %s\n st.global.u32 [a+8], r2;",
             between, load);
    machine *m = lower(body, 0);
    const bool rose = place_of(m, 4) < place_of(m, 2);
    machine_free(m);
    return rose;
}

static void a_load_rises_past_what_cannot_change_it(void **state)
{
    (void)state;
    const char *store = "st.global.u32 [a], r1;", *load = "ld.global.u32 r2, [b];";
    assert_true(rises("", load));
    assert_true(rises("st.shared.u32 [s], r1;", load));
    assert_true(rises(store, "ld.global.nc.u32 r2, [b];"));
    assert_true(rises(store, "ld.global.u32 r2, [a+4];"));
    assert_true(rises("@p bra over; st.shared.u32 [s], r1; over:", load));
    assert_true(rises("st.shared.u32 [r9], r1;", "ld.shared.u32 r2, [r9+128];"));

    assert_false(rises("st.shared.u32 [r9], r1;", "ld.shared.u32 r2, [r9+124];"));
    assert_false(rises(store, load));
    assert_false(rises(store, "ld.global.u8 r2, [a+3];"));
    assert_false(rises("st.u32 [a], r1;", "ld.shared.u32 r2, [s];"));
    assert_false(rises("@p bra over; st.global.u32 [a], r1; over:", load));
    const char *const walls[] = {"bar.sync 0;",
                                 "membar.cta;",
                                 "red.shared.add.u32 [s], r1;",
                                 "st.volatile.shared.u32 [s], r1;",
                                 "mov.u32 r3, %clock;",
                                 "@p exit;"};
    for (size_t i = 0; i < HD_COUNT(walls); i++)
        assert_false(rises(walls[i], "ld.global.nc.u32 r2, [b];"));
}

static void independent_shuffles_overlap_where_the_warp_is_whole(void **state)
{
    (void)state;
    const char *shuffles = "shfl.sync.bfly.b32 r1, r0, 1, 31, -1;\n min.u32 r2, r1, r0;\n"
                           "shfl.sync.bfly.b32 r4, r3, 1, 31, -1;\n min.u32 r5, r4, r3;";
    for (unsigned diverges = 0; diverges < 2; diverges++) {
        char body[512];
        snprintf(body, sizeof body,
                 "mov.u32 r9, %%%s.x; setp.eq.u32 p, r9, 0; @p bra over; bar.warp.sync -1; %s "
                 "over: st.global.u32 [a], r2; st.global.u32 [b], r5;",
                 diverges ? "tid" : "ctaid", shuffles);
        machine *m = lower(body, 0);
        assert_int_equal(place_of(m, 3) < place_of(m, 2), !diverges);
        machine_free(m);
    }
}

/* The halves of a warp meet at different instructions. One half must wait for its first value, and
 * would gain by doing its second exchange first. */
static void shuffles_on_two_paths_meet_in_the_order_written(void **state)
{
    (void)state;
#define EXCHANGES(first)                                                                      \
    first "shfl.sync.bfly.b32 %r3, %r2, 16, 31, -1; shfl.sync.bfly.b32 %r4, %r0, 16, 31, -1;" \
          "mad.lo.u32 %r1, %r3, 100, %r4;"
#define LATE EXCHANGES("ld.global.u32 %r2, [%rd1]; add.s32 %r2, %r2, 7;")
#define PROMPT EXCHANGES("mov.u32 %r2, 7;")
#define LEAVE "st.global.u32 [%rd1], %r1; exit;"
    const char *const bodies[] = {
        "setp.lt.u32 %p1, %r0, 16; @%p1 bra low;" LATE LEAVE "low:" PROMPT LEAVE,
        /* A path that lies beyond the place where they rejoin. */
        "setp.lt.u32 %p1, %r0, 16; @%p1 bra low;" PROMPT "both: bar.sync 0; bra done;"
        "low:" LATE "bra both;"};
    for (size_t i = 0; i < HD_COUNT(bodies); i++)
        assert_threads(RUN(.body = bodies[i]), 32, 700 + (t ^ 16));
}

static void a_load_under_a_short_branch_rises_with_its_guard(void **state)
{
    (void)state;
    assert_true(rises("@p bra over;", "ld.global.u32 r3, [b]; add.u32 r2, r1, r3; over:"));
    const snippet_result *result =
        RUN(.body = "mov.u32 %r1, 7; mov.u64 %rd2, 0; setp.lt.u32 %p1, %r0, 99; @%p1 bra over;"
                    "ld.global.u32 %r2, [%rd2]; add.u32 %r1, %r2, 1; over: add.u32 %r1, %r1, 1;");
    assert_threads(result, 32, 8);
    assert_int_equal(result->warp_instructions, SNIPPET_INSTRUCTIONS + 5);
    assert_false(result->events & HD_JUMPED);
}

static void a_load_rises_no_further_than_it_is_needed(void **state)
{
    (void)state;
    machine *m = lower("ld.global.u64 a, [a];\n ld.global.u64 a, [a];\n ld.global.u32 r1, [a];\n"
                       "ld.global.u32 r2, [b];\n min.u32 r2, r2, r1; st.global.u32 [b], r2;",
                       0);
    assert_in_range(place_of(m, 4), place_of(m, 2) + 1, place_of(m, 3) - 1);
    machine_free(m);
}

/* Of 60 loads whose values are taken one after the other, those that go before the first is. */
static uint32_t loads_ahead(uint32_t given, uint32_t *registers)
{
    char body[4096], *next = body;
    for (unsigned i = 1; i <= 60; i++)
        next += sprintf(next, "\nld.global.u32 r%u, [a+%u];\nmin.u32 r0, r0, r%u;", i, 4 * i, i);
    machine *m = lower(body, given);
    uint32_t count = 0;
    for (unsigned i = 1; i <= 60; i++)
        count += place_of(m, 2 * i) < place_of(m, 3);
    *registers = m->kernel->registers;
    assert_int_equal(hd_registers_are_estimated(m->kernel), !given);
    machine_free(m);
    return count;
}

static void loads_rise_as_far_as_the_registers_go(void **state)
{
    (void)state;
    enum { OTHERS = 4 }; /* ptxas's own */
    uint32_t registers = 0;
    assert_int_equal(loads_ahead(0, &registers), 32 - OTHERS);
    assert_int_equal(registers, 32);
    assert_int_equal(loads_ahead(48, &registers), 48 - OTHERS);
    assert_int_equal(registers, 48);
}

static void what_lives_longest_is_spilled_to_fill_the_frame(void **state)
{
    (void)state;
    char text[4096], *next = text;
    next += sprintf(next, ".version 8.0 .target sm_80 .entry k(.param .u64 x) { .reg .b32 r<9>;"
                          ".reg .b64 a; ld.param.u64 a, [x]; mov.u32 r0, %%tid.x;");
    for (unsigned i = 1; i <= 8; i++)
        next += sprintf(next, "popc.b32 r%u, r0;", i);
    for (unsigned i = 0; i < 40; i++)
        next += sprintf(next, "brev.b32 r0, r0;");
    for (unsigned i = 0; i <= 8; i++)
        next += sprintf(next, "st.global.u32 [a], r%u;", i);
    sprintf(next, "ret; }");
    for (uint32_t frame = 0; frame <= 24; frame += 24) {
        machine *m = machine_new(HD_PORTABLE, text);
        hd_ptx_set_frame(m->ptx, "k", frame);
        const uint64_t buffer = machine_buffer(m, NULL, 4);
        assert_ok(machine_run(m, "k", (hd_dim){1, 1, 1}, (hd_dim){32, 1, 1}, &buffer), m->error);
        assert_int_equal(m->kernel->local_bytes, frame);
        assert_int_equal(m->work.passes[HD_COST_MEMORY], 9 + 2 * frame / 4); /* out and back */
        machine_free(m);
    }
}

/* Beyond those that every snippet takes. */
static uint64_t steps_of(const char *declarations, const char *body)
{
    const uint64_t least = RUN(.body = "min.u32 %r1, %r0, 5;")->steps - 1;
    return RUN(.declarations = declarations, .body = body)->steps - least;
}

static void what_ptxas_fuses_takes_one_step(void **state)
{
    (void)state;
    assert_int_equal(steps_of(NULL, "shl.b32 %r2, %r0, 3; add.u32 %r1, %r2, %r0;"), 1);
    assert_int_equal(
        steps_of(NULL, "or.b32 %r2, %r0, 3; xor.b32 %r3, %r2, %r0; and.b32 %r1, %r3, 9;"), 2);
    assert_int_equal(steps_of(NULL, "shl.b32 %r2, %r0, 3; add.u32 %r1, %r2, %r2;"), 2);
    assert_int_equal(steps_of(NULL, "mul.wide.u32 %rd2, %r0, 4; add.s64 %rd3, %rd0, %rd2;"
                                    "add.s64 %rd4, %rd3, 8; ld.global.u32 %r1, [%rd4];"),
                     2);
    /* (1 + 2^-12)^2 - 1 is 2^-11 if the product is rounded, and has 2^-24 more if not. */
    const char *product =
        "mul.f32 %f1, 0f3f800800, 0f3f800800; sub.f32 %f2, %f1, 1.0; mov.b32 %r1, %f2;";
    assert_int_equal(steps_of(NULL, product), 1);
    assert_threads(RUN(.body = product), 32, 0x3a000000);
    assert_int_equal(
        steps_of(NULL, "mul.rn.f32 %f1, 3.0, 5.0; sub.rn.f32 %f2, %f1, 1.0; mov.b32 %r1, %f2;"), 2);
}

#define PAIR(stride)                                                                   \
    "mul.lo.u32 %r2, %r0, " #stride                                                    \
    "; ld.shared.u32 %r3, [%r2];\n ld.shared.u32 %r4, [%r2+4]; min.u32 %r1, %r3, %r4;" \
    "mov.u32 %r5, tile;"

static void aligned_shared_loads_merge_but_fault_apart(void **state)
{
    (void)state;
    assert_int_equal(steps_of(".shared .b8 tile[256];", PAIR(8)), 3);
    assert_int_equal(steps_of(".shared .b8 tile[256];", PAIR(4)), 4);
    const snippet_result *result = TRY(.declarations = ".shared .b8 tile[252];", .body = PAIR(8));
    char place[32];
    snprintf(place, sizeof place, "test.ptx:%d:", SNIPPET_LINE + 1);
    assert_fails(result, HD_ERROR_ILLEGAL_ADDRESS, place);
}

#define LOOP(count, pragma)                                                    \
    "mov.u32 %r1, 0;" count "mov.u64 %rd2, %rd1; top: " pragma                 \
    "ld.global.u32 %r3, [%rd2]; max.u32 %r1, %r1, %r3; add.s64 %rd2, %rd2, 4;" \
    "add.s32 %r2, %r2, -1; setp.ne.s32 %p1, %r2, 0; @%p1 bra top;"

#define KNOWN(count) "mov.u32 %r2, " #count ";"
#define UNKNOWN(count) "max.u32 %r2, " #count ", 1;"

static void a_counted_loop_with_loads_is_unrolled_unless_it_says_no(void **state)
{
    (void)state;
    assert_int_equal(steps_of(NULL, LOOP(KNOWN(9), ".pragma \"nounroll\";")), 3 + 9 * 6);
    /* A test, two rounds of four loads and maxima with two additions and a test, and another test.
     */
    enum { ROUNDS = 3 + 2 + 2 * (4 * 2 + 2 + 2) + 2 };
    assert_int_equal(steps_of(NULL, LOOP(UNKNOWN(8), "")), ROUNDS + 1);
    assert_int_equal(steps_of(NULL, LOOP(UNKNOWN(9), "")), ROUNDS + 2 + 6); /* no round of two */
    assert_int_equal(steps_of(NULL, LOOP(UNKNOWN(10), "")), ROUNDS + 2 + (2 * 2 + 2 + 2) + 2 + 1);
    assert_int_equal(RUN(.body = LOOP(UNKNOWN(9), ""))->warp_instructions,
                     SNIPPET_INSTRUCTIONS + 3 + 9 * 6);
}

static void a_loop_with_a_known_count_needs_no_remainder(void **state)
{
    (void)state;
    /* Only the loads and maxima are left, and the last test with its branch. */
    assert_int_equal(steps_of(NULL, LOOP(KNOWN(9), "")), 9 * 2 + 2 + 1);
    assert_int_equal(RUN(.body = LOOP(KNOWN(9), ""))->warp_instructions,
                     SNIPPET_INSTRUCTIONS + 3 + 9 * 6);
    /* 320 instructions hold 50 copies. Each round has two additions, a test and a branch. */
    assert_int_equal(steps_of(NULL, LOOP(KNOWN(500), "")), 3 + 10 * (50 * 2 + 4));
}

static bool is_unrolled(const char *start, const char *use)
{
    uint64_t steps[2];
    for (int i = 0; i < 2; i++) {
        char body[512];
        snprintf(body, sizeof body,
                 "min.u32 %%r2, %s, 0; top: %s ld.global.u32 %%r3, [%%rd1]; not.b32 %%r1, %%r3; %s"
                 "add.u32 %%r2, %%r2, 1; setp.lt.u32 %%p1, %%r2, 16; @%%p1 bra top;",
                 start, i ? ".pragma \"nounroll\";" : "", use);
        steps[i] = steps_of(NULL, body);
    }
    return steps[0] != steps[1];
}

static void a_loop_that_updates_memory_is_unrolled_only_if_lanes_share_its_count(void **state)
{
    (void)state;
    assert_true(is_unrolled("%r0", "st.global.u32 [%rd1+512], %r2;"));
    assert_false(is_unrolled("%r0", "st.global.u32 [%rd1+512], %r1;"));
    assert_false(is_unrolled("%r0", "red.global.add.u32 [%rd1+512], %r2;"));
    assert_true(is_unrolled("7", "st.global.u32 [%rd1+512], %r1;"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_load_rises_past_what_cannot_change_it),
        cmocka_unit_test(a_load_rises_no_further_than_it_is_needed),
        cmocka_unit_test(a_load_under_a_short_branch_rises_with_its_guard),
        cmocka_unit_test(independent_shuffles_overlap_where_the_warp_is_whole),
        cmocka_unit_test(shuffles_on_two_paths_meet_in_the_order_written),
        cmocka_unit_test(loads_rise_as_far_as_the_registers_go),
        cmocka_unit_test(what_lives_longest_is_spilled_to_fill_the_frame),
        cmocka_unit_test(what_ptxas_fuses_takes_one_step),
        cmocka_unit_test(aligned_shared_loads_merge_but_fault_apart),
        cmocka_unit_test(a_counted_loop_with_loads_is_unrolled_unless_it_says_no),
        cmocka_unit_test(a_loop_with_a_known_count_needs_no_remainder),
        cmocka_unit_test(a_loop_that_updates_memory_is_unrolled_only_if_lanes_share_its_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
