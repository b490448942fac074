/* What the parser takes, and how it refuses the rest. */
#include "tests/isa/snippet.h"

#include <stdio.h>
#include <stdlib.h>

#define HEADER ".version 8.0\n.target sm_80\n.address_size 64\n"

static const char varied[] =
    ".version 9.0\n"
    ".target sm_90a, debug\n"
    ".address_size 64 /* a comment */\n"
    ".extern .func (.param .b32 r) vscanf(.param .b64 a, .param .b64 b);\n"
    ".global .attribute(.managed) .align 4 .s32 grid[][2] = {{1, -2}, {3}};\n"
    ".weak .global .u64 pointer = generic(grid)+8;\n"
    ".const .u8 bytes[2] = {0xFF00(generic(grid)), 0xFF00(0x1234)};\n"
    ".global .texref image;\n"
    ".weak .func (.param .b32 r) next(.param .b32 x) { .reg .b32 a; // another\n"
    "ld.param.b32 a, [x+0]; add.s32 a, a, 1; st.param.b32 [r+0], a; ret; }\n"
    ".visible .entry good(.param .u64 .ptr .global .align 4 out, .param .align 8 .b8 rest[12], "
    ".param .f32 x)\n"
    ".maxntid 64, 2, 1 .minnctapersm 2 {\n"
    ".reg .b32 %r<3>; .reg .b64 %rd<3>; .reg .pred %p; .pragma \"nounroll\";\n"
    ".loc 1 5 3, function_name $L__info_string0+4, inlined_at 1 9 1\n"
    "ld.param.u64 %rd1, [out]; ld.global.nc.L2::128B.u64 %rd2, [pointer]; ld.u32 { %r1 }, [ %rd2 + "
    "0 ];\n"
    "{ .reg .b32 %r1; mov.u32 %r1, 50; bra skip; trap; skip: }\n"
    "{ setp.eq.u32 %p, %r1, 3; @%p bra skip; trap; skip: }\n"
    "call.uni (%r2), next, (%r1); st.global.u32 [%rd1], %r2; ret; }\n"
    ".entry prints() { .reg .b32 r; call (r), vscanf, (0, 0); }\n"
    ".entry samples() { .reg .f32 f<4>; .reg .b32 r;\n"
    "tex.2d.v4.f32.f32 {f0, f1, f2, f3}, [image, {f0, f1}]; vadd.s32.s32.s32 r, -r.b0, r.h1; }\n"
    ".file 1 \"a.cu\", 0, 0\n"
    ".section .debug_str { $L__info_string0: .b8 95, 0 .b32 .debug_loc+4 }\n";

static void assert_good_runs(const char *text)
{
    machine *m = machine_new(HD_PORTABLE, text);
    uint64_t arguments[3] = {machine_buffer(m, NULL, 4)};
    assert_ok(machine_run(m, "good", (hd_dim){1, 1, 1}, (hd_dim){1, 1, 1}, arguments), m->error);
    assert_int_equal(*(uint32_t *)machine_at(m, arguments[0]), 4);
    machine_free(m);
}

static void a_module_describes_its_kernels_and_variables(void **state)
{
    (void)state;
    machine *m = machine_new(HD_PORTABLE, varied);
    assert_ok(m->ptx, m->error);
    assert_int_equal(hd_ptx_kernel_count(m->ptx), 3);
    assert_string_equal(hd_ptx_kernel_name(m->ptx, 2), "samples");
    hd_range grid, bytes;
    assert_true(hd_ptx_variable(m->ptx, "grid", &grid, &m->error));
    assert_true(hd_ptx_variable(m->ptx, "bytes", &bytes, &m->error));
    assert_false(hd_ptx_variable(m->ptx, "next", &bytes, &m->error));
    assert_int_equal(grid.size, 16);
    assert_memory_equal(machine_at(m, grid.start), ((int32_t[]){1, -2, 3, 0}), 16);
    assert_memory_equal(machine_at(m, bytes.start), ((uint8_t[]){(uint8_t)(grid.start >> 8), 0x12}),
                        2);

    const hd_kernel *kernel = hd_ptx_kernel(m->ptx, "good", &m->error);
    assert_ok(kernel, m->error);
    assert_int_equal(kernel->target, 90);
    assert_int_equal(kernel->max_threads, 128);
    assert_int_equal(kernel->parameter_bytes, 24);
    assert_int_equal(kernel->parameters[1].type, 'b');
    assert_int_equal(kernel->parameters[2].offset, 20);
    assert_false(kernel->needs_stack);
    assert_null(hd_ptx_kernel(m->ptx, "next", &m->error));
    assert_contains(m->error.message, "it has good, prints, samples");
    machine_free(m);
}

static void what_is_not_implemented_stops_only_its_own_kernel(void **state)
{
    (void)state;
    machine *m = machine_new(HD_PORTABLE, varied);
    assert_null(hd_ptx_kernel(m->ptx, "samples", &m->error));
    assert_int_equal(m->error.status, HD_ERROR_UNSUPPORTED);
    assert_contains(m->error.message, "test.ptx:21:38: 'image' is a texture or surface");
    assert_null(hd_ptx_kernel(m->ptx, "prints", &m->error));
    assert_contains(m->error.message, "'vscanf'");
    assert_non_null(hd_ptx_kernel(m->ptx, "good", &m->error));
    machine_free(m);
    assert_fails(TRY(.body = "ld.global.odd.u32 %r1, [%rd1];"), HD_ERROR_UNSUPPORTED,
                 "'ld.global.odd.u32'");
}

static void line_ends_tabs_and_a_byte_order_mark_change_nothing(void **state)
{
    (void)state;
    assert_good_runs(varied);
    char text[2 * sizeof varied + 3] = "\xef\xbb\xbf", *next = text + 3;
    for (const char *c = varied; *c; c++) {
        if (*c == '\n')
            *next++ = '\r';
        *next++ = *c == ' ' ? '\t' : *c;
    }
    assert_good_runs(text);
    machine *m = machine_new(HD_PORTABLE, text);
    assert_null(hd_ptx_kernel(m->ptx, "samples", &m->error));
    assert_contains(m->error.message, "test.ptx:21:38:");
    machine_free(m);
}

static void numbers_and_expressions_follow_the_manual(void **state)
{
    (void)state;
    static const struct {
        const char *type, *text;
        uint32_t value;
    } cases[] = {
        {"u32", "0x1fU", 31},
        {"u32", "017", 15},
        {"u32", "0b101", 5},
        {"u32", "1 + 2 * 3 - (4 << 1)", ~0U},
        {"u32", "-8 / 2", (uint32_t)-4},
        {"u32", "-1 >> 40", ~0U},
        {"u32", "(.u64)-1 >> 40", 0xffffff},
        {"u32", "-1 < 0U", 0},
        {"u32", "1.5 > 1 && !0 ? 7 % 4 : 9", 3},
        {"u32", "~0 & 6 | 1 ^ WARP_SZ", 39},
        {"f32", "0f3F800000", 0x3f800000},
        {"f32", "-0F3f800000", 0xbf800000},
        {"f32", "0d4000000000000000", 0x40000000},
        {"f32", "5e-1", 0x3f000000},
        {"f32", ".25 * 2.", 0x3f000000},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        char body[100];
        snprintf(body, sizeof body, "mov.%s %%r1, %s;", cases[i].type, cases[i].text);
        assert_threads(RUN(.body = body), 1, cases[i].value);
    }
}

static void errors_in_a_body_name_their_line_and_column(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"add.u32 %r1, %r40, 1;", "3:14: '%r40' is not declared"},
        {"bra nowhere;", "3:5: 'nowhere' is not declared"},
        {"{ inner: } bra inner;", "3:16: 'inner' is not declared"},
        {"a: a:", "3:4: 'a' was already declared on line 3"},
        {"add.u32 %r1, %r2;", "3:1: 'add.u32' takes 3 operands, not 2"},
        {"add.u32 %r1, %rd2, 1;",
         "3:14: 'add.u32' needs a .u32 operand here, but this register is .b64"},
        {"add.u32 5, %r2, 1;", "3:9: 'add.u32' needs a .u32 register to write"},
        {"add.u32 %r1, %r2, 1.5;", "3:19: 'add.u32' needs a .u32 register or constant"},
        {"@%r1 ret;", "3:2: 'ret' needs a .pred operand"},
        {"ld.v2.u32 %r1, [%rd1];", "3:11: 'ld.v2.u32' needs a vector of 2"},
        {"ld.u32 %r1, %rd1;", "3:13: 'ld.u32' needs an address"},
        {"ld.param.u32 %r1, [out+8];", "3:20: this access is misaligned or outside 'out'"},
        {"ld.shared.u32 %r1, [out];", "3:21: 'out' is not in the state space"},
        {"mov.u32 %r1, 1 ret;", "3:16: expected ';', but found 'ret'"},
        {"mov.u32 %r1, 1/0;", "3:15: division by zero"},
        {"mov.u32 %r1, 0x10000000000000000;", "3:14: '0x10000000000000000' is not a number"},
        {"  /* open", "3:3: this comment never ends"},
        {".reg .b33 x;", "3:6: expected a type"},
        {".local .align 3 .b8 x;", "3:15: an alignment must be a power of two"},
        {"call k;", "3:6: 'k' is a kernel"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++)
        assert_fails(TRY(.body = cases[i][0]), HD_ERROR_INPUT, cases[i][1]);
}

static void errors_in_a_module_name_their_line_and_column(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "test.ptx:1:1: expected '.version'"},
        {"\177ELF", "1:1: unexpected byte 0x7f"},
        {".version 8.0 .target sm_80 .address_size 32", "1:42: only .address_size 64"},
        {HEADER ".entry k() { ret;",
         "4:18: expected an instruction, a declaration or '}', but the text ends"},
        {HEADER ".entry k() {}\n.entry k() {}", "5:1: 'k' was already defined on line 4"},
        {HEADER ".global .u32 a[1] = {1, 2};", "4:25: too many values"},
        {HEADER ".global .u32 a[1 << 40][1 << 40];", "4:14: an array's size must be"},
        {HEADER ".entry k() { .reg .b32 r<4000000>, s<4000000>; }", "at most 4194304 registers"},
        {HEADER ".entry k(.param .b8 a[40000]) {}", "limit of 32764 bytes"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        machine *m = machine_new(HD_PORTABLE, cases[i][0]);
        assert_null(m->ptx);
        assert_contains(m->error.message, cases[i][1]);
        machine_free(m);
    }
}

static void deep_nesting_is_refused(void **state)
{
    (void)state;
    for (const char *opener = "{([!-"; *opener; opener++) {
        char body[5000] = "mov.u32 %r1, ";
        memset(body + (*opener == '{' ? 0 : strlen(body)), *opener, 4000);
        assert_fails(TRY(.body = body), HD_ERROR_INPUT, "nested more than 100 deep");
    }
}

/* Overwrites a stretch of the text with another, or with blanks, or cuts the text short. */
static void mutate(char *text, uint64_t *seed)
{
    size_t length = random_between(seed, 1, 8), last = sizeof varied - 1 - length;
    char *to = text + random_between(seed, 0, last);
    uint64_t how = random_between(seed, 0, 20);
    if (how > 5)
        memcpy(to, varied + random_between(seed, 0, last), how > 12 ? 1 : length);
    else
        memset(to, how ? ' ' : 0, length);
}

static void damaged_text_runs_or_gives_an_error_with_a_place(void **state)
{
    (void)state;
    uint64_t seed = 2;
    unsigned ran = 0;
    for (unsigned round = 0; round < 3000; round++) {
        char text[sizeof varied];
        memcpy(text, varied, sizeof varied);
        mutate(text, &seed);
        machine *m = machine_new(HD_PORTABLE, text);
        uint64_t arguments[8] = {machine_buffer(m, NULL, 4)};
        m->max_steps = 1000;
        if (machine_run(m, "good", (hd_dim){1, 1, 1}, (hd_dim){1, 1, 1}, arguments))
            ran++;
        else if (m->error.status != HD_ERROR_LIMIT)
            assert_contains(m->error.message, "test.ptx");
        machine_free(m);
    }
    assert_in_range(ran, 100, 2900);
}

static void the_environment_picks_the_vector_level(void **state)
{
    (void)state;
    hd_level level = HD_LEVELS;
    hd_error error;
    setenv("HEDDLE_VECTOR", "Portable", 1);
    assert_true(hd_level_choose(&level, &error));
    assert_int_equal(level, HD_PORTABLE);
    setenv("HEDDLE_VECTOR", "mmx", 1);
    assert_null(hd_ptx_parse("a.ptx", HEADER, strlen(HEADER), &error));
    assert_contains(error.message, "use one of: portable");
    unsetenv("HEDDLE_VECTOR");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_module_describes_its_kernels_and_variables),
        cmocka_unit_test(what_is_not_implemented_stops_only_its_own_kernel),
        cmocka_unit_test(line_ends_tabs_and_a_byte_order_mark_change_nothing),
        cmocka_unit_test(numbers_and_expressions_follow_the_manual),
        cmocka_unit_test(errors_in_a_body_name_their_line_and_column),
        cmocka_unit_test(errors_in_a_module_name_their_line_and_column),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(damaged_text_runs_or_gives_an_error_with_a_place),
        cmocka_unit_test(the_environment_picks_the_vector_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
