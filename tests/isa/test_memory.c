/* Loads, stores and atomics in each state space, their faults, moves and special registers. */
#include "tests/isa/snippet.h"

#include <stdio.h>

#define AREAS ".shared .align 16 .b8 in_shared[1024]; .global .align 16 .b8 in_global[1024];"

/* Stores 16 known bytes for each thread, loads some back in another shape, and stores them again in
 * that shape; the result is the first and the last word that came back, added. */
static void every_shape_goes_there_and_back_in_every_space(void **state)
{
    (void)state;
    static const struct {
        const char *suffix, *registers;
        unsigned bytes;
    } shapes[] = {
        {"u8", "%rs1", 1},
        {"s16", "%rd5", 2},
        {"v2.u8", "{%r8, %r9}", 2},
        {"f32", "%f1", 4},
        {"s32", "%rd5", 4},
        {"v4.s8", "{%rs1, %rs2, %rs3, %rs4}", 4},
        {"f64", "%fd1", 8},
        {"v2.b32", "{%r8, %r9}", 8},
        {"v4.b16", "{%rs1, %rs2, %rs3, %rs4}", 8},
        {"v4.f32", "{%f1, %f2, %f3, %f4}", 16},
        {"v2.u64", "{%rd5, %rd6}", 16},
    };
    static const char *const spaces[] = {"global", "shared", "local"};
    for (unsigned i = 0; i < 6 * HD_COUNT(shapes); i++) {
        const char *space = spaces[i % 3], *suffix = shapes[i / 6].suffix,
                   *registers = shapes[i / 6].registers;
        bool is_generic = i % 6 >= 3;
        char body[1000], modifier[16] = "";
        if (!is_generic)
            snprintf(modifier, sizeof modifier, ".%s", space);
        unsigned bytes = shapes[i / 6].bytes;
        snprintf(body, sizeof body,
                 ".local .align 16 .b8 in_local[1024]; %s%s.u64 %%rd2, in_%s;"
                 "mad.wide.u32 %%rd2, %%r0, 32, %%rd2; add.u32 %%r2, %%r0, 0x8483f280;"
                 "st%s.v4.u32 [%%rd2], {%%r2, 1, 2, 3}; st%s.v4.u32 [%%rd2+16], {0, 0, 0, 0};"
                 "ld%s.%s %s, [%%rd2]; st%s.%s [%%rd2+16], %s;"
                 "ld%s.v4.u32 {%%r1, %%r3, _, %%r4}, [%%rd2+16]; add.u32 %%r1, %%r1, %%r3; add.u32 "
                 "%%r1, %%r1, %%r4;",
                 is_generic ? "cvta." : "mov", is_generic ? space : "", space, modifier, modifier,
                 modifier, suffix, registers, modifier, suffix, registers, modifier);
        uint32_t threads = i % 2 ? 32 : 19;
        assert_threads(RUN(.declarations = AREAS, .body = body, .threads = threads), threads,
                       ((t + 0x8483f280) & hd_low_bits(8 * bytes)) + (bytes >= 8) +
                           (bytes == 16 ? 3U : 0U));
    }
}

static void loads_extend_by_their_type(void **state)
{
    (void)state;
    assert_threads(
        RUN(.declarations = ".const .b8 c[4] = {1, 254, 3, 128};",
            .body = "ld.const.s8 %r2, [c+1]; ld.const.u8 %r3, [c+1]; ld.const.s16 %rd2, [c+2]; "
                    "ld.u32 %rd3, [c];\n"
                    "mov.b64 {_, %r4}, %rd2; mov.b64 {_, %r5}, %rd3;\n"
                    "add.u32 %r1, %r2, %r3; add.u32 %r1, %r1, %r4; add.u32 %r1, %r1, %r5;\n"),
        32, -2 + 254 - 1);
}

static void shared_loads_take_any_pattern_of_addresses(void **state)
{
    (void)state;
    for (uint32_t stride = 0; stride < 4; stride++) {
        char body[300];
        snprintf(body, sizeof body,
                 "mov.u32 %%r2, more; mad.lo.u32 %%r3, %%r0, 4, %%r2; st.shared.u32 [%%r3], %%r0;"
                 "bar.sync 0; mul.lo.u32 %%r4, %%r0, %u; and.b32 %%r4, %%r4, 63; mad.lo.u32 %%r4, "
                 "%%r4, 4, %%r2;"
                 "st.shared.u8 [first], 99; ld.shared.u32 %%r1, [%%r4];",
                 stride);
        assert_threads(
            RUN(.declarations = ".shared .b8 first[3]; .extern .shared .align 4 .b8 more[];",
                .body = body, .threads = 64, .dynamic_shared_bytes = 256),
            64, t * stride % 64);
    }
}

static void one_generic_access_reaches_three_spaces(void **state)
{
    (void)state;
    assert_threads(RUN(.declarations = AREAS,
                       .body = ".local .b32 mine; cvta.local.u64 %rd2, mine; rem.u32 %r2, %r0, 3;\n"
                               "cvta.shared.u64 %rd3, in_shared; setp.eq.u32 %p1, %r2, 1; @%p1 "
                               "mad.wide.u32 %rd2, %r0, 4, %rd3;\n"
                               "setp.eq.u32 %p1, %r2, 2; @%p1 mov.u64 %rd2, %rd1;\n"
                               "st.u32 [%rd2], %r0; ld.u32 %r1, [%rd2];\n"
                               "isspacep.local %p1, %rd2; @%p1 add.u32 %r1, %r1, 100;\n"
                               "isspacep.shared %p1, %rd2; @%p1 add.u32 %r1, %r1, 200;\n"
                               "isspacep.global %p1, %rd2; @%p1 add.u32 %r1, %r1, 300;\n"),
                   32, t + 100 * (t % 3 + 1));
}

static void parameters_can_be_read_through_their_address(void **state)
{
    (void)state;
    assert_threads(
        RUN(.body = "mov.u64 %rd2, out; ld.param.u32 %r2, [%rd2+4];\n"
                    "cvta.param.u64 %rd3, %rd2; ld.u32 %r3, [%rd3+4]; ld.param.u16 %r4, [out+4];\n"
                    "add.u32 %r1, %r2, %r3; add.u32 %r1, %r1, %r4;\n"),
        32, 3 * (HD_HEAP_BASE >> 32));
}

static void atomics_give_what_the_manual_says(void **state)
{
    (void)state;
    static const struct {
        const char *instruction, *operands; /* by 32 threads, on 8 bytes that hold
"before\n" */
        uint64_t before, after;
    } cases[] = {
        {"add.u32 %r2", "%r0", 0x1ffffffff, 0x1000001ef},
        {"add.u64 %rd3", "1", 0xffffffff, 0x10000001f},
        {"min.s32 %r2", "-3", 5, 0xfffffffd},
        {"min.u32 %r2", "-3", 5, 5},
        {"max.s64 %rd3", "7", UINT64_MAX, 7},
        {"inc.u32 %r2", "9", 0, 2},
        {"dec.u32 %r2", "9", 0, 8},
        {"and.b32 %r2", "6", 3, 2},
        {"or.b32 %r2", "%r0", 64, 95},
        {"xor.b64 %rd3", "5", 1, 1},
        {"exch.b32 %r2", "4", 1, 4},
        {"cas.b64 %rd3", "1, 0x200000000", 1, 0x200000000},
        {"cas.b16 %rs1", "2, 3", 0x10001, 0x10001},
        {"add.f32 %f1", "0.5", 0, 0x41800000},
        {"add.f64 %fd1", "0.25", 0, 0x4020000000000000},
        {"add.noftz.f16x2 %r2", "0x3c004000", 0, 0x50005400},
        {"add.noftz.bf16 %rs1", "0x3f80", 0, 0x4200},
    };
    for (size_t i = 0; i < 2 * HD_COUNT(cases); i++) {
        const char *space = i % 2 ? "shared" : "global";
        char body[400];
        snprintf(body, sizeof body,
                 "st.u64 [in_%s], %#llx; atom.%s.%s, [in_%s], %s; ld.u64 %%rd2, [in_%s]; st.u64 "
                 "[%%rd0+512], %%rd2; mov.u32 %%r1, 0;",
                 space, (unsigned long long)cases[i / 2].before, space, cases[i / 2].instruction,
                 space, cases[i / 2].operands, space);
        const uint32_t *after = RUN(.declarations = AREAS, .body = body)->words + 128;
        assert_int_equal((uint64_t)after[1] << 32 | after[0], cases[i / 2].after);
    }
    assert_threads(RUN(.declarations = AREAS, .body = "atom.shared.add.u32 %r1, [in_shared], 2;"),
                   32, 2 * t);
    assert_threads(RUN(.declarations = AREAS, .body = "atom.global.add.u32 %r1, [in_global], 2;"),
                   32, 2 * t);
}

static void only_global_atomics_flush_subnormals(void **state)
{
    (void)state;
    assert_threads(RUN(.declarations = AREAS,
                       .body = "red.add.f32 [in_shared], 0f00000001; ld.u32 %r1, [in_shared];"),
                   32, 32);
    assert_threads(RUN(.declarations = AREAS,
                       .body = "red.add.f32 [in_global], 0f00000001; ld.u32 %r1, [in_global];"),
                   32, 0);
}

static void bad_addresses_name_the_thread_and_the_address(void **state)
{
    (void)state;
    assert_fails(TRY(.body = "st.u32 [%rd1+4000], 1;"), HD_ERROR_ILLEGAL_ADDRESS,
                 "test.ptx:3: kernel k, block (0, 0, 0), thread (24, 0, 0): illegal address: store "
                 "of 4 bytes at 0x200000002000 reaches 4 bytes past");
    assert_fails(TRY(.body = "ld.global.u32 %r1, [%rd1+-8];"), HD_ERROR_ILLEGAL_ADDRESS,
                 "8 bytes before");
    assert_fails(TRY(.body = "ld.global.u32 %r1, [0];"), HD_ERROR_ILLEGAL_ADDRESS, "null");
    assert_fails(TRY(.body = "ld.global.u64 %rd2, [%rd1];"), HD_ERROR_MISALIGNED,
                 "thread (1, 0, 0)");
    assert_fails(TRY(.declarations = AREAS, .body = "ld.shared.u32 %r1, [in_shared+2];"),
                 HD_ERROR_MISALIGNED, "multiple of 4");
    assert_fails(TRY(.declarations = AREAS, .body = "ld.shared.u32 %r1, [in_shared+1024];"),
                 HD_ERROR_ILLEGAL_ADDRESS, "has 1024 bytes of shared");
    assert_fails(TRY(.body = "st.shared.u32 [0], 1;"), HD_ERROR_ILLEGAL_ADDRESS,
                 "has 0 bytes of shared");
    assert_fails(TRY(.body = ".local .b32 a; st.local.u32 [a+4], 1;"), HD_ERROR_ILLEGAL_ADDRESS,
                 "4 bytes of local");
    assert_fails(TRY(.body = ".local .b32 a; red.add.u32 [a], 1;"), HD_ERROR_ILLEGAL_ADDRESS,
                 "atomics work only");
}

static void idle_lanes_and_near_misses_do_not_fault(void **state)
{
    (void)state;
    RUN(.body = "setp.lt.u32 %p1, %r0, 24; @%p1 st.u32 [%rd1+4000], 1;");
    const snippet_result *result = RUN(.body = "ld.u32 %r1, [%rd1+4000];", .slack = 32);
    assert_contains(result->warning.message, "out of bounds");
    assert_fails(TRY(.body = "ld.u32 %r1, [%rd1+4000];", .slack = 28), HD_ERROR_ILLEGAL_ADDRESS,
                 "thread (31, 0, 0)");
}

/* The loads are followed by arithmetic, and so read only when that is computed. */
static void each_load_among_arithmetic_answers_for_its_own_address(void **state)
{
    (void)state;
    const char *body = "mov.u32 %r2, in_shared; mad.lo.u32 %r2, %r0, 32, %r2; bar.sync 0;\n"
                       "st.shared.v2.u32 [%r2], {%r0, 100}; ld.shared.u32 %r3, [%r2];\n"
                       "ld.shared.u32 %r4, [%r2+4]; ld.shared.u32 %r5, [%r2+16];\n"
                       "ld.shared.u32 %r6, [%r2+36];\n"
                       "mad.lo.u32 %r1, %r3, %r4, %r5; add.u32 %r1, %r1, %r6;";
    assert_fails(TRY(.declarations = AREAS, .body = body), HD_ERROR_ILLEGAL_ADDRESS,
                 "test.ptx:6: kernel");
    const snippet_result *near = RUN(.declarations = AREAS, .body = body, .slack = 8);
    assert_contains(near->warning.message, "thread (31, 0, 0): out of bounds");
    assert_threads(near, 32, 100 * t + (t < 31 ? 100 : 0));
}

static void the_first_near_miss_among_arithmetic_is_the_one_reported(void **state)
{
    (void)state;
    const char *body = "mov.u32 %r2, in_shared; mad.lo.u32 %r2, %r0, 32, %r2; bar.sync 0;\n"
                       "ld.shared.u32 %r3, [%r2+32];\n ld.shared.u32 %r4, [%r2+40];\n"
                       "add.u32 %r1, %r3, %r4;";
    assert_contains(RUN(.declarations = AREAS, .body = body, .slack = 12)->warning.message,
                    "test.ptx:4: kernel");
    assert_fails(TRY(.declarations = AREAS, .body = body, .slack = 4), HD_ERROR_ILLEGAL_ADDRESS,
                 "test.ptx:5: kernel");
}

static void moves_pack_unpack_and_swap(void **state)
{
    (void)state;
    assert_threads(
        RUN(.body = ".reg .v2 .b32 v; mov.b32 {%rs1, %rs2}, 0x11112222; cvt.u16.u32 %rs3, %r0;\n"
                    "mov.b64 %rd2, {%rs3, %rs2, %rs1, 7}; mov.b64 v, %rd2;\n"
                    "mov.v2.b32 v, {v.y, v.x}; sub.u32 %r1, v.y, v.x;\n"),
        32, 0x11110000 + t - 0x72222);
    assert_threads(
        RUN(.body = "sub.s64 %rd2, 0, %rd19; cvt.s32.s16 %rd3, %rd2; mov.b64 {_, %r1}, %rd3;"), 32,
        t ? -1 : 0);
}

static void special_registers_describe_the_thread_and_the_machine(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint32_t of_thread_35;
    } cases[] = {
        {"laneid", 3},
        {"warpid", 4},
        {"nwarpid", 40},
        {"smid", 1},
        {"nsmid", 2},
        {"gridid", 7},
        {"ntid.x", 40},
        {"lanemask_eq", 8},
        {"lanemask_lt", 7},
        {"lanemask_le", 15},
        {"lanemask_ge", ~7U},
        {"lanemask_gt", ~15U},
        {"dynamic_smem_size", 48},
        {"envreg31", 0},
        {"cluster_nctarank", 1},
        {"clock_hi", 0},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        char body[100];
        snprintf(body, sizeof body, "mov.u32 %%r1, %%%s;", cases[i].name);
        assert_int_equal(RUN(.body = body, .threads = 40, .dynamic_shared_bytes = 48)->words[35],
                         cases[i].of_thread_35);
    }
    /* The harness takes one cycle, of 2 ns, for each step. */
    assert_threads(RUN(.body = "mov.u32 %r2, %clock; mov.u32 %r3, %clock; sub.u32 %r1, %r3, %r2;"),
                   32, 1);
    assert_threads(RUN(.body = "mov.u32 %r2, %globaltimer_lo; mov.u32 %r3, %globaltimer_lo; "
                               "sub.u32 %r1, %r3, %r2;"),
                   32, 2);
}

static void threads_and_blocks_are_numbered_x_fastest(void **state)
{
    (void)state;
    machine *m = machine_new(
        HD_PORTABLE,
        ".version 8.0 .target sm_80 .entry k(.param .u64 out) { .reg .b32 i, v; .reg .b64 at;\n"
        "mad.lo.u32 i, %ctaid.z, %nctaid.y, %ctaid.y; mad.lo.u32 i, i, %nctaid.x, %ctaid.x;\n"
        "mad.lo.u32 i, i, %ntid.z, %tid.z; mad.lo.u32 i, i, %ntid.y, %tid.y; mad.lo.u32 i, i, "
        "%ntid.x, %tid.x;\n"
        "ld.param.u64 at, [out]; mad.wide.u32 at, i, 4, at; red.add.u32 [at], 1; }\n");
    const hd_dim blocks[] = {{5, 3, 7}, {48, 2, 2}, {1, 1, 33}, {1023, 1, 1}, {3, 341, 1}};
    for (size_t i = 0; i < HD_COUNT(blocks); i++) {
        size_t count = 24 * blocks[i].x * blocks[i].y * blocks[i].z;
        uint64_t out = machine_buffer(m, NULL, 4 * count);
        assert_ok(machine_run(m, "k", (hd_dim){2, 3, 4}, blocks[i], &out), m->error);
        for (size_t k = 0; k < count; k++)
            assert_int_equal(((uint32_t *)machine_at(m, out))[k], 1);
    }
    machine_free(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_goes_there_and_back_in_every_space),
        cmocka_unit_test(loads_extend_by_their_type),
        cmocka_unit_test(shared_loads_take_any_pattern_of_addresses),
        cmocka_unit_test(one_generic_access_reaches_three_spaces),
        cmocka_unit_test(parameters_can_be_read_through_their_address),
        cmocka_unit_test(atomics_give_what_the_manual_says),
        cmocka_unit_test(only_global_atomics_flush_subnormals),
        cmocka_unit_test(bad_addresses_name_the_thread_and_the_address),
        cmocka_unit_test(idle_lanes_and_near_misses_do_not_fault),
        cmocka_unit_test(each_load_among_arithmetic_answers_for_its_own_address),
        cmocka_unit_test(the_first_near_miss_among_arithmetic_is_the_one_reported),
        cmocka_unit_test(moves_pack_unpack_and_swap),
        cmocka_unit_test(special_registers_describe_the_thread_and_the_machine),
        cmocka_unit_test(threads_and_blocks_are_numbered_x_fastest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
