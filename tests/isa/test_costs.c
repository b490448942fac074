/* The machine instructions that lowering charges. Expected counts are read from what ptxas 13 makes
 * of the same lines for sm_80, less the calls of slow paths. */
#include "tests/isa/snippet.h"

#include <stdio.h>

/* Beyond the work of a snippet whose body only names a value. */
static machine_work work_of(const char *body)
{
    const machine_work least = RUN(.body = "mov.u32 %r1, %r0;")->work;
    machine_work work = RUN(.declarations = ".const .f32 c[2] = {3.0, 5.0};", .body = body)->work;
    work.slots -= least.slots;
    for (size_t cost = 0; cost < HD_COSTS; cost++)
        work.passes[cost] -= least.passes[cost];
    return work;
}

static void an_expansion_takes_the_slots_and_units_of_its_machine_code(void **state)
{
    (void)state;
    static const struct {
        const char *body;
        uint64_t slots;
        hd_cost unit;
        uint64_t passes;
    } cases[] = {
        {"div.u32 %r1, %r0, %r0;", 18, HD_COST_CONVERT, 3},
        {"rem.u32 %r1, %r0, %r0;", 17, HD_COST_CONVERT, 3},
        {"rem.s32 %r1, %r0, %r0;", 22, HD_COST_CONVERT, 3},
        {"sqrt.rn.f32 %r1, 2.0;", 10, HD_COST_SFU, 1},
        {"ex2.approx.f32 %r1, %r0;", 4, HD_COST_SFU, 1},
        {"ex2.approx.ftz.f32 %r1, %r0;", 1, HD_COST_SFU, 1},
        {"div.approx.ftz.f32 %r1, %r0, 3.0;", 1, HD_COST_SFU, 0},
        {"mul.hi.u32 %r1, %r0, %r0;", 1, HD_COST_INT_MUL, 2},
        {"fma.rn.f32 %r2, %r0, %r0, %r0; cvt.sat.f32.f32 %r1, %r2;", 1, HD_COST_FP32, 1},
        {"fma.rn.f32 %r1, %r0, 3.0, 5.0;", 2, HD_COST_FP32, 1},
        {"ld.const.f32 %f1, [c+4]; mul.f32 %r1, %r0, %f1;", 1, HD_COST_MEMORY, 0},
        /* Only the low word of the product is read. */
        {"mul.lo.u64 %rd2, %rd1, %rd1; cvt.u32.u64 %r1, %rd2;", 1, HD_COST_INT_MUL, 1},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        const machine_work work = work_of(cases[i].body);
        if (work.slots != cases[i].slots || work.passes[cases[i].unit] != cases[i].passes)
            fail_msg("%s took %u slots and %u passes", cases[i].body, (unsigned)work.slots,
                     (unsigned)work.passes[cases[i].unit]);
    }
}

static void one_zero_sends_the_warp_down_the_slow_path(void **state)
{
    (void)state;
    assert_int_equal(work_of("or.b32 %r2, %r0, 0x3f800000; div.rn.f32 %r1, %r2, %r2;").slots,
                     1 + 10);
    assert_int_equal(work_of("shl.b32 %r2, %r0, 23; div.rn.f32 %r1, %r2, %r2;").slots, 1 + 10 + 34);
    assert_int_equal(work_of("shl.b32 %r2, %r0, 23; setp.ne.u32 %p1, %r0, 0; mov.u32 %r1, %r0;"
                             "@%p1 div.rn.f32 %r1, %r2, %r2;")
                         .slots,
                     3 + 10);
}

static void guarded_instructions_cost_their_slots_though_no_lane_runs_them(void **state)
{
    (void)state;
    const char *body =
        "setp.lt.u32 %p1, %r0, 99; mov.u32 %r1, %r0; @%p1 bra over; popc.b32 %r1, %r1;"
        "brev.b32 %r1, %r1; popc.b32 %r1, %r1; over:";
    assert_int_equal(work_of(body).slots, 2 + 3);
    assert_int_equal(RUN(.body = body)->warp_instructions, SNIPPET_INSTRUCTIONS + 3);
}

static uint64_t reciprocals(const char *body)
{
    return work_of(body).passes[HD_COST_CONVERT] / 3; /* I2F, MUFU.RCP, F2I */
}

#define TEN_TIMES(body)                                \
    "mov.u32 %r9, 10; top: .pragma \"nounroll\";" body \
    "add.s32 %r9, %r9, -1; setp.ne.s32 %p9, %r9, 0; @%p9 bra top;"

static void a_reciprocal_is_shared_while_its_divisor_holds(void **state)
{
    (void)state;
    assert_int_equal(reciprocals("div.u32 %r2, 99, %r0; rem.u32 %r1, %r2, %r0;"), 1);
    assert_int_equal(reciprocals("div.u32 %r2, 99, %r0; rem.u32 %r1, %r0, %r2;"), 2);
    assert_int_equal(reciprocals("not.b32 %r3, %r0; div.u32 %r3, 99, %r3; div.u32 %r1, 99, %r3;"),
                     2);
    assert_int_equal(reciprocals("setp.gt.u32 %p1, %r0, 99; @%p1 bra over; div.u32 %r2, 9, %r0;"
                                 "over: div.u32 %r1, %r2, %r0;"),
                     2);
    assert_int_equal(reciprocals(TEN_TIMES("div.u32 %r1, %r9, %r0;")), 1);
    assert_int_equal(reciprocals(TEN_TIMES("div.u32 %r1, %r0, %r9;")), 10);
}

#define AFTER_MINIMA(last) \
    "min.u32 %r2, %r0, 9; min.u32 %r2, %r2, 8; min.u32 %r2, %r2, 7; min.u32 %r2, %r2, 6;" last

static void only_a_sum_of_registers_relieves_the_integer_unit(void **state)
{
    (void)state;
    assert_int_equal(work_of(AFTER_MINIMA("add.u32 %r1, %r2, %r0;")).passes[HD_COST_INT_MUL], 1);
    assert_int_equal(work_of(AFTER_MINIMA("add.u32 %r1, %r2, 3;")).passes[HD_COST_INT_MUL], 0);
}

static void one_lane_does_the_atomic_of_a_warp_with_one_address(void **state)
{
    (void)state;
    const snippet_result *result = RUN(.body = "atom.global.add.u32 %r1, [%rd0+400], %r0;");
    assert_int_equal(result->work.atomic_lanes, 1);
    assert_threads(result, 32, t * (t - 1) / 2);
    assert_int_equal(result->words[100], 32 * 31 / 2);

    result =
        RUN(.body =
                "setp.ge.u32 %p1, %r0, 5; mov.u32 %r1, 7; atom.global.add.u64 %rd2, [%rd0+400], 1;"
                "@%p1 atom.global.add.u64 %rd2, [%rd0+400], 0x100000003; cvt.u32.u64 %r1, %rd2;");
    assert_int_equal(result->work.atomic_lanes, 2);
    assert_threads(result, 32, t < 5 ? t : 32 + 3 * (t - 5));
    assert_int_equal(result->words[101], 27);

    assert_threads(RUN(.declarations = ".shared .b32 cell;",
                       .body = "st.shared.u32 [cell], 4; atom.shared.add.u32 %r1, [cell], 2;"),
                   32, 4 + 2 * t);
    assert_int_equal(work_of("red.global.max.s32 [%rd0+400], %r0;").atomic_lanes, 1);
    assert_int_equal(work_of("atom.global.max.s32 %r1, [%rd0+400], %r0;").atomic_lanes, 32);
    assert_int_equal(work_of("red.global.add.f32 [%rd0+400], 1.0;").atomic_lanes, 32);
    /* It is one address, but ptxas cannot tell. */
    assert_int_equal(work_of("shr.u32 %r2, %r0, 9; mad.wide.u32 %rd2, %r2, 4, %rd0;"
                             "red.global.add.u32 [%rd2+400], 1;")
                         .atomic_lanes,
                     32);
}

#define SUM "red.global.add.u32 [%rd0+400], %r0;"

static void reductions_of_one_value_share_its_sum(void **state)
{
    (void)state;
    const snippet_result *result = RUN(.body = SUM SUM "red.global.add.u32 [%rd0+404], %r0;");
    assert_int_equal(result->words[100], 2 * 496);
    assert_int_equal(result->words[101], 496);
    assert_int_equal(work_of(SUM SUM).slots, work_of(SUM).slots + 1);

    result = RUN(.body = "mov.u32 %r2, %r0; red.global.add.u32 [%rd0+400], %r2;"
                         "red.global.max.u32 [%rd0+404], %r2; add.u32 %r2, %r2, 1;"
                         "red.global.max.u32 [%rd0+408], %r2; setp.lt.u32 %p1, %r0, 4;"
                         "@%p1 red.global.max.u32 [%rd0+412], %r2;"
                         "red.global.max.u32 [%rd0+416], %r2;");
    assert_memory_equal(&result->words[100], ((uint32_t[]){496, 31, 32, 4, 32}), 20);
}

/* What leaves a loop at different times is taken to be uniform, and is not. */
static void lanes_with_other_addresses_do_their_own_atomics(void **state)
{
    (void)state;
    const snippet_result *result =
        RUN(.declarations = ".shared .b32 cell;",
            .body = "st.shared.u32 [cell], 0; shr.u32 %r4, %r0, 1; top: ld.shared.u32 %r2, [cell];"
                    "add.u32 %r3, %r2, 1; st.shared.u32 [cell], %r3; setp.lt.u32 %p1, %r2, %r4;"
                    "@%p1 bra top; mad.wide.u32 %rd2, %r2, 4, %rd0;"
                    "atom.global.add.u32 %r1, [%rd2+400], 5;");
    assert_int_equal(result->work.atomic_lanes, 31);
    assert_threads(result, 32, t % 2 * 5);
    for (size_t i = 0; i < 16; i++)
        assert_int_equal(result->words[100 + i], 10);
}

#define IN_BINS(atomic)                                                       \
    RUN(.declarations = ".shared .b32 bins[4];",                              \
        .body =                                                               \
            "and.b32 %r2, %r0, 12; mov.u32 %r3, bins; add.u32 %r2, %r2, %r3;" \
            "st.shared.u32 [%r2], 0; bar.sync 0;" atomic "bar.sync 0; ld.shared.u32 %r1, [%r2];")

static void lanes_that_collide_in_shared_memory_are_counted_or_take_turns(void **state)
{
    (void)state;
    const snippet_result *result = IN_BINS("red.shared.add.u32 [%r2], 1;");
    assert_threads(result, 32, 8);
    assert_int_equal(result->work.atomic_lanes, 4);
    assert_int_equal(IN_BINS("red.shared.add.u32 [%r2], 2;")->work.atomic_lanes, 32);

    result = IN_BINS("red.shared.add.f32 [%r2], 0.125;");
    assert_threads(result, 32, 0x3f800000);
    assert_int_equal(result->work.passes[HD_COST_SHUFFLE], 8 * 2); /* LDS and ATOMS.CAST */
}

static uint64_t slots_of_branch(const char *source)
{
    char body[256];
    snprintf(body, sizeof body,
             "mov.u32 %%r2, %s; setp.gt.u32 %%p1, %%r2, 99; mov.u32 %%r1, %%r0; @%%p1 bra over;"
             "membar.cta; over: not.b32 %%r1, %%r1;",
             source);
    return work_of(body).slots;
}

static void a_branch_that_may_diverge_pays_for_bssy_and_bsync(void **state)
{
    (void)state;
    assert_int_equal(slots_of_branch("%tid.y"), slots_of_branch("%ctaid.y") + 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_expansion_takes_the_slots_and_units_of_its_machine_code),
        cmocka_unit_test(one_zero_sends_the_warp_down_the_slow_path),
        cmocka_unit_test(guarded_instructions_cost_their_slots_though_no_lane_runs_them),
        cmocka_unit_test(a_reciprocal_is_shared_while_its_divisor_holds),
        cmocka_unit_test(only_a_sum_of_registers_relieves_the_integer_unit),
        cmocka_unit_test(one_lane_does_the_atomic_of_a_warp_with_one_address),
        cmocka_unit_test(reductions_of_one_value_share_its_sum),
        cmocka_unit_test(lanes_with_other_addresses_do_their_own_atomics),
        cmocka_unit_test(lanes_that_collide_in_shared_memory_are_counted_or_take_turns),
        cmocka_unit_test(a_branch_that_may_diverge_pays_for_bssy_and_bsync),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
