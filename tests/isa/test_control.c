/* Branches, reconvergence, forward progress, calls and the stack. */
#include "tests/isa/snippet.h"

static void lanes_meet_again_after_if_and_else(void **state)
{
    (void)state;
    const snippet_result *result =
        RUN(.body = "setp.lt.u32 %p1, %r0, 5; @%p1 bra low;\n"
                    "activemask.b32 %r2; bra join;\n"
                    "low: activemask.b32 %r2;\n"
                    "join: activemask.b32 %r3; sub.u32 %r1, %r3, %r2;\n");
    assert_threads(result, 32, t < 5 ? ~0x1fU : 0x1f);
    assert_int_equal(result->warp_instructions, SNIPPET_INSTRUCTIONS + 7);
    /* The first branch counts only the 5 lanes that take it. */
    assert_int_equal(result->thread_instructions, 32 * (SNIPPET_INSTRUCTIONS + 3) + 5 + 27 * 2 + 5);
}

static void lanes_meet_again_after_a_loop(void **state)
{
    (void)state;
    assert_threads(RUN(.threads = 20,
                       .body =
                           "mov.u32 %r2, 0;\n"
                           "loop: add.u32 %r2, %r2, 1; setp.le.u32 %p1, %r2, %r0; @%p1 bra loop;\n"
                           "activemask.b32 %r3; add.u32 %r1, %r3, %r2;\n"),
                   20, 0xfffff + t + 1);
}

static void early_exits_do_not_keep_the_others_apart(void **state)
{
    (void)state;
    assert_threads(RUN(.body = "setp.lt.u32 %p1, %r0, 16; @%p1 bra join;\n"
                               "setp.eq.u32 %p2, %r0, 20; @%p2 bra end;\n"
                               "setp.eq.u32 %p2, %r0, 21; @%p2 exit;\n"
                               "setp.ne.u32 %p2, %r0, 22; @%p2 bra join;\n"
                               "st.global.u32 [%rd1], 7; bra end;\n"
                               "join: activemask.b32 %r1;\n"),
                   32,
                   t == 22              ? 7
                   : t == 20 || t == 21 ? 0
                                        : ~(7U << 20));
}

static void lanes_that_skip_the_body_end_with_the_rest(void **state)
{
    (void)state;
    const snippet_result *result =
        RUN(.body = "setp.gt.u32 %p1, %r0, 9; @%p1 bra end; mov.u32 %r1, 1;");
    assert_int_equal(result->warp_instructions, SNIPPET_INSTRUCTIONS + 3);
}

static void indexed_branches_go_each_their_way(void **state)
{
    (void)state;
    static const char body[] =
        "list: .branchtargets a, b, a, c;\n"
        "and.b32 %r2, %r0, 3; shr.u32 %r3, %r0, 5; add.u32 %r2, %r2, %r3; brx.idx %r2, list;\n"
        "a: activemask.b32 %r4; bra join;\n"
        "b: mov.u32 %r4, 1; bra join;\n"
        "c: mov.u32 %r4, 2;\n"
        "join: activemask.b32 %r5; and.b32 %r1, %r4, %r5;\n";
    assert_threads(RUN(.body = body), 32, t % 2 ? t % 4 / 2 + 1 : 0x55555555);
    assert_fails(TRY(.threads = 64, .body = body), HD_ERROR_ILLEGAL_INSTRUCTION,
                 "thread (35, 0, 0): brx.idx has no target number 4");
}

static void a_lock_between_lanes_ends(void **state)
{
    (void)state;
    const snippet_result *result =
        RUN(.body =
                "lock: atom.acquire.gpu.cas.b32 %r2, [%rd0+256], 0, 1; setp.ne.u32 %p1, %r2, 0; "
                "@%p1 bra lock;\n"
                "ld.u32 %r3, [%rd0+260]; add.u32 %r3, %r3, %r0; st.u32 [%rd0+260], %r3;\n"
                "st.release.gpu.u32 [%rd0+256], 0;\n"
                "mul.lo.u32 %r4, %r0, 5; and.b32 %r4, %r4, 31;\n"
                "turn: ld.volatile.u32 %r1, [%rd0+264]; setp.ne.u32 %p1, %r1, %r4; @%p1 bra turn;\n"
                "red.add.u32 [%rd0+264], 1;\n");
    assert_threads(result, 32, t * 5 % 32);
    assert_int_equal(result->words[65], 31 * 32 / 2);
}

static void a_shared_swap_does_not_build_on_another_lanes(void **state)
{
    (void)state;
    assert_threads(RUN(.declarations = ".shared .b32 cell;",
                       .body = "st.shared.u32 [cell], 0; shr.u32 %r2, %r0, 1; add.u32 %r3, %r0, 1;"
                               "atom.shared.cas.b32 %r1, [cell], %r2, %r3;"),
                   32, t == 1); /* lane 1 loses to lane 0, and lane 2 is refused before that */
}

static void lanes_that_wait_for_each_other_take_quick_turns(void **state)
{
    (void)state;
    /* Each lane counts its polls. After the first 32, a turn takes a round of the paths or two. */
    assert_threads(RUN(.body = "mov.u32 %r3, 0;\n"
                               "turn: ld.volatile.u32 %r2, [%rd0+264]; add.u32 %r3, %r3, 1;\n"
                               "setp.ne.u32 %p1, %r2, %r0; @%p1 bra turn;\n"
                               "red.add.u32 [%rd0+264], 1;\n"
                               "all: ld.volatile.u32 %r2, [%rd0+264];\n"
                               "setp.ne.u32 %p1, %r2, 32; @%p1 bra all;\n"
                               "setp.le.u32 %p1, %r3, 160; selp.u32 %r1, 1, 0, %p1;\n"),
                   32, 1);
}

static void even_a_loop_on_a_plain_load_gives_way(void **state)
{
    (void)state;
    assert_threads(RUN(.threads = 2,
                       .body =
                           "setp.eq.u32 %p1, %r0, 0; @%p1 bra set;\n"
                           "spin: ld.u32 %r1, [%rd0+256]; setp.eq.u32 %p2, %r1, 0; @%p2 bra spin;\n"
                           "bra done;\n"
                           "set: mov.u32 %r1, 9; st.u32 [%rd0+256], %r1;\n"),
                   2, 9);
}

static uint32_t fibonacci(uint32_t n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void recursion_keeps_each_level_s_registers_and_frame(void **state)
{
    (void)state;
    assert_threads(
        RUN(.declarations =
                ".func (.param .b32 r) fib(.param .b32 n) {\n"
                ".local .b32 kept; .reg .b32 %r<6>; .reg .b64 %w; .reg .pred %p, %odd;\n"
                "ld.param.b32 %r0, [n]; setp.lt.u32 %p, %r0, 2; @%p bra out;\n"
                "cvt.u64.u32 %w, %r0; and.b32 %r5, %r0, 1; setp.eq.u32 %odd, %r5, 1; sub.u32 %r1, "
                "%r0, 1;\n"
                "{ .param .b32 a, b; st.param.b32 [a], %r1; call (b), fib, (a); ld.param.b32 %r2, "
                "[b]; }\n"
                "st.local.b32 [kept], %r2; cvt.u32.u64 %r1, %w; sub.u32 %r1, %r1, 2;\n"
                "call (%r3), fib, (%r1);\n"
                "ld.local.b32 %r4, [kept]; add.u32 %r0, %r3, %r4; @%odd sub.u32 %r5, %r5, 1;\n"
                "add.u32 %r0, %r0, %r5;\n"
                "out: st.param.b32 [r], %r0; ret; }\n",
            .body = "rem.u32 %r2, %r0, 13; call (%r1), fib, (%r2);"),
        32, fibonacci(t % 13));
}

static void mutual_recursion_works_and_endless_recursion_overflows(void **state)
{
    (void)state;
    static const char parity[] =
        ".func (.reg .b32 r) odd(.reg .b32 n);\n"
        ".func (.reg .b32 r) even(.reg .b32 n) { .reg .pred p; .reg .b32 m;\n"
        "setp.eq.u32 p, n, 0; mov.u32 r, 0; @p ret; sub.u32 m, n, 1; call (r), odd, (m); add.u32 "
        "r, r, n; }\n"
        ".func (.reg .b32 r) odd(.reg .b32 n) { .reg .pred p; .reg .b32 m;\n"
        "setp.ne.u32 p, n, 0; mov.u32 r, 0; sub.u32 m, n, 1; @p call (r), even, (m); add.u32 r, r, "
        "n; }\n";
    assert_threads(RUN(.declarations = parity, .body = "call (%r1), even, (%r0);"), 32,
                   t * (t + 1) / 2);
    assert_fails(TRY(.declarations = parity, .body = "call (%r1), even, (100000);"),
                 HD_ERROR_STACK_OVERFLOW, "stack overflow");
}

static void indirect_calls_part_and_meet_again(void **state)
{
    (void)state;
    static const char functions[] =
        ".func (.param .b32 r) twice(.param .b32 x) { .reg .b32 a;\n"
        "ld.param.b32 a, [x]; add.u32 a, a, a; st.param.b32 [r], a; ret; }\n"
        ".func (.param .b32 r) lanes(.param .b32 x) { .reg .b32 a;\n"
        "activemask.b32 a; st.param.b32 [r], a; ret; }\n"
        ".func (.param .b32 r) doubled(.param .b32 x); .alias doubled, twice;\n"
        ".global .u64 table[2] = {doubled, lanes};\n";
    assert_threads(
        RUN(.declarations = functions,
            .body = "and.b32 %r2, %r0, 1; mov.u64 %rd2, table; mad.wide.u32 %rd2, %r2, 8, %rd2;\n"
                    "ld.global.u64 %rd3, [%rd2]; type: .callprototype (.param .b32 _) _ (.param "
                    ".b32 _);\n"
                    "call (%r3), %rd3, (%r0), type; activemask.b32 %r4; and.b32 %r1, %r3, %r4;\n"),
        32, t % 2 ? 0xaaaaaaaa : 2 * t);
    assert_threads(
        RUN(.declarations = functions,
            .body = "mov.u64 %rd2, twice; l: .calltargets twice; call (%r1), %rd2, (%r0), l;"),
        32, 2 * t);
    assert_fails(TRY(.declarations = functions, .body = "call (%r1), %rd0, (%r0), table;"),
                 HD_ERROR_ILLEGAL_INSTRUCTION, "no function");
}

static void structures_cross_calls_by_value(void **state)
{
    (void)state;
    assert_threads(
        RUN(.declarations =
                ".func (.param .align 8 .b8 r[16]) f(.param .align 8 .b8 s[16], .param .align 4 "
                ".b8 v[8]) {\n"
                ".reg .b32 a, b; .reg .b64 w, at; ld.param.s8 a, [s+1]; ld.param.u64 w, [s+8];\n"
                "mov.b64 at, v; ld.local.u32 b, [at+4]; st.param.v2.b32 [r], {a, b}; st.param.b64 "
                "[r+8], w; ret; }\n",
            .body =
                ".param .align 8 .b8 s[16], r[16], v[8]; neg.s32 %r2, %r0;\n"
                "st.param.b8 [s+1], %r2; st.param.b8 [s], 255; st.param.b64 [s+8], 0x500000000;\n"
                "st.param.v2.b32 [v], {1, 1000}; call (r), f, (s, v);\n"
                "ld.param.v4.b32 {%r3, %r4, _, %r5}, [r]; add.u32 %r1, %r3, %r4; add.u32 %r1, %r1, "
                "%r5;\n"),
        32, 1005 - t);
}

static void alloca_takes_from_the_stack_and_gives_back(void **state)
{
    (void)state;
    assert_threads(RUN(.body = ".local .b32 below; st.local.b32 [below], 5; mov.u32 %r2, 0;\n"
                               "loop: stacksave.u64 %rd2; alloca.u64 %rd3, 500, 16; "
                               "st.local.v4.b32 [%rd3], {1, 2, 3, %r0};\n"
                               "ld.local.b32 %r3, [%rd3+12]; stackrestore.u64 %rd2;\n"
                               "add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 9; @%p1 bra loop;\n"
                               "ld.local.b32 %r4, [below]; add.u32 %r1, %r3, %r4;\n"),
                   32, t + 5);
    assert_fails(TRY(.body = "alloca.u64 %rd3, 5000;"), HD_ERROR_STACK_OVERFLOW, "5000 more bytes");
}

static void trap_names_the_thread_and_the_source_line(void **state)
{
    (void)state;
    const snippet_result *result = TRY(.declarations = ".file 3 \"a.cu\"", .threads = 64,
                                       .body = "setp.eq.u32 %p1, %r0, 41; .loc 3 17 5\n@%p1 trap;");
    assert_fails(result, HD_ERROR_TRAP,
                 "test.ptx:4: kernel k, block (0, 0, 0), thread (41, 0, 0): ");
    assert_contains(result->error.message, "(from a.cu:17)");
}

static void branch_targets_may_be_a_series(void **state)
{
    (void)state;
    assert_threads(
        RUN(.body = "mov.u32 %r1, 0; rem.u32 %r2, %r0, 3; list: .branchtargets done, step<2>;"
                    "brx.idx %r2, list; step1: add.u32 %r1, %r1, 1; step0: add.u32 %r1, %r1, 1;"),
        32, t % 3);
    assert_fails(TRY(.body = "list: .branchtargets step<2>; step0:"), HD_ERROR_INPUT,
                 "'step1' is not declared");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branch_targets_may_be_a_series),
        cmocka_unit_test(lanes_meet_again_after_if_and_else),
        cmocka_unit_test(lanes_meet_again_after_a_loop),
        cmocka_unit_test(early_exits_do_not_keep_the_others_apart),
        cmocka_unit_test(lanes_that_skip_the_body_end_with_the_rest),
        cmocka_unit_test(indexed_branches_go_each_their_way),
        cmocka_unit_test(a_lock_between_lanes_ends),
        cmocka_unit_test(a_shared_swap_does_not_build_on_another_lanes),
        cmocka_unit_test(lanes_that_wait_for_each_other_take_quick_turns),
        cmocka_unit_test(even_a_loop_on_a_plain_load_gives_way),
        cmocka_unit_test(recursion_keeps_each_level_s_registers_and_frame),
        cmocka_unit_test(mutual_recursion_works_and_endless_recursion_overflows),
        cmocka_unit_test(indirect_calls_part_and_meet_again),
        cmocka_unit_test(structures_cross_calls_by_value),
        cmocka_unit_test(alloca_takes_from_the_stack_and_gives_back),
        cmocka_unit_test(trap_names_the_thread_and_the_source_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
