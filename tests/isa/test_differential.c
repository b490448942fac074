/* Generated kernels give the same memory and the same counts, lowered or as written. They are free
 * of races: a thread has its own words, and reads its neighbour's only between barriers. */
#include "tests/isa/harness.h"
#include "tests/testing.h"

#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 44, OWN_WORDS = 64, WORDS = THREADS * OWN_WORDS, NAMED = 6, RECENT = 5 };
enum { LONG_DELAY = 18 };

typedef enum { WORD, WIDE, FLOAT, FLAG, KINDS } kind;
static const char prefixes[KINDS] = {'r', 'd', 'f', 'p'};

/* Registers below NAMED are written again and again. The others are written once, as nvcc's are,
 * and are read only where that write is sure to have happened. */
typedef struct {
    unsigned numbers[KINDS][RECENT];
} scope;

typedef struct {
    FILE *file;
    uint64_t seed;
    scope visible;
    unsigned fresh, labels;
} generator;

static unsigned below(generator *g, unsigned count)
{
    return (unsigned)(random_next(&g->seed) % count);
}

static void print_register(generator *g, kind k, unsigned number)
{
    fprintf(g->file, "%%%c%u", prefixes[k], number);
}

/* In the text, `<r` is a source of that kind, `>r` a result, `^r` a result that lasts, `=r` the
 * latest result, and `#N` a random multiple of N below 8 N. */
static void expand(generator *g, const char *text)
{
    unsigned written[KINDS] = {0};
    for (; *text; text++) {
        const char *prefix = memchr(prefixes, text[1], KINDS);
        const kind k = prefix ? (kind)(prefix - prefixes) : KINDS;
        if (*text == '#') {
            fprintf(g->file, "%u", below(g, 8) * (unsigned)(*++text - '0'));
        } else if (k != KINDS && strchr("<>^=", *text)) {
            unsigned number = below(g, NAMED);
            if (*text == '=')
                number = g->visible.numbers[k][0];
            else if (*text == '<' && below(g, 3))
                number = g->visible.numbers[k][below(g, RECENT)];
            else if (*text == '>' && below(g, 5))
                number = g->fresh++;
            if (*text == '>' || *text == '^')
                written[k] = number + 1;
            print_register(g, k, number);
            text++;
        } else {
            fputc(*text, g->file);
        }
        for (kind each = 0; *text == ';' && each < KINDS; each++) {
            unsigned *numbers = g->visible.numbers[each];
            if (written[each]) {
                memmove(numbers + 1, numbers, (RECENT - 1) * sizeof *numbers);
                numbers[0] = written[each] - 1;
                written[each] = 0;
            }
        }
    }
    fputc('\n', g->file);
}

/* %own and %other both point at the thread's words of global memory, and %generic does too, or at
 * those of shared memory, as %tile does. */
static const char *const statements[] = {
    "add.s32 >r, <r, <r;",
    "add.s32 >r, <r, #4;",
    "add.s32 >r, <r, 3; add.s32 >r, =r, -9;",
    "sub.s32 >r, <r, <r; add.s32 >r, =r, <r;",
    "shl.b32 >r, <r, #1; add.s32 >r, <r, =r;",
    "mul.lo.s32 >r, <r, <r; add.s32 >r, =r, <r;",
    "and.b32 >r, <r, <r; xor.b32 >r, =r, <r;",
    "div.u32 >r, <r, <r;",
    "rem.s32 >r, <r, %r5; div.s32 >r, <r, %r5;",
    "@<p rem.u32 ^r, <r, %t;",
    "div.s64 >d, <d, <d;",
    "shr.u32 >r, <r, #3; add.s32 >r, =r, <r;",
    "add.s32 >r, %r1, 5; selp.b32 >r, =r, %r1, <p;",
    "cvt.s64.s32 >d, <r; add.s64 >d, =d, <d;",
    "shr.u64 >d, <d, 32; and.b64 >d, =d, 0xffffffff; cvt.u16.u64 %h, =d; cvt.u32.u16 >r, %h;",
    "mov.b32 >r, -#7; mul.wide.s32 >d, =r, #9; sub.s64 >d, =d, 3; shl.b64 >d, =d, #9;",
    "mov.b32 >r, -#7; shl.b32 >r, =r, #5; neg.s32 >r, =r; cvt.s64.s32 >d, =r;",
    "mov.b32 >r, <r;",
    "mov.b32 ^r, #9;",
    "@<p add.s32 ^r, <r, <r;",
    "add.cc.u32 >r, <r, <r; addc.u32 >r, <r, <r;",
    "and.b32 >r, <r, 2; setp.eq.s32 >p, =r, 0;",
    "setp.lt.s32 >p, <r, <r; and.pred >p, =p, <p;",
    "setp.gt.u64 >p, <d, <d; not.pred >p, =p;",
    "selp.b32 >r, <r, <r, <p;",
    "mul.wide.s32 >d, <r, <r;",
    "mul.wide.u32 >d, <r, 12; add.s64 >d, <d, =d;",
    "add.s64 >d, <d, <d;",
    "shl.b64 >d, <d, #1; add.s64 >d, =d, <d;",
    "mov.b64 >d, {<r, <r}; mul.lo.s64 >d, =d, <d;",
    "cvt.u32.u64 >r, <d;",
    "cvt.u64.u32 >d, <r; xor.b64 >d, =d, <d;",
    "cvt.rn.f32.s32 >f, <r; mul.f32 >f, =f, 0f3dcccccd; add.f32 >f, =f, <f;",
    "neg.f32 >f, <f; add.f32 >f, <f, =f;",
    "div.rn.f32 >f, <f, 0f40400000; mov.b32 >r, =f;",
    ("@<p sqrt.rn.f32 ^f, <f; mov.b64 %double, <d; rcp.rn.f64 >d, %double; div.approx.f32 >f, <f, "
     "%f1;"),
    "ld.global.u32 >r, [%own+#4];",
    "ld.global.u64 >d, [%other+#8];",
    "ld.global.u8 >r, [%own+#3];",
    "@<p ld.global.u32 ^r, [%other+#4];",
    "and.b32 >r, <r, 7; mul.wide.u32 >d, =r, 4; add.s64 %at, %own, =d; ld.global.u32 >r, [%at];",
    "and.b32 >r, <r, 7; mad.wide.u32 %at, =r, 4, %own; st.global.u32 [%at+#4], <r;",
    "add.s64 %at, %own, #4; ld.global.u32 >r, [%at+#4]; add.s64 %at, %at, 4; st.u32 [%at], <r;",
    "ld.global.nc.u32 >r, [%input+#4];",
    "ld.const.u32 >r, [table+#4]; @<p ld.const.s8 ^d, [table+#3];",
    "ld.const.v2.u32 {^r, %spare}, [table+8]; ld.const.u16 >r, [table+#2];",
    "st.global.u32 [%own+#4], <r;",
    "st.global.u64 [%own+#8], <d;",
    "@<p st.global.u8 [%other+#3], <r;",
    "ld.u32 >r, [%generic+#4];",
    "st.u32 [%generic+#4], <r;",
    "st.shared.u32 [%tile+#4], <r;",
    "ld.shared.u32 >r, [%tile+#4];",
    "ld.shared.u32 >r, [%tile+8]; ld.shared.u32 >r, [%tile+12];",
    "ld.shared.u32 >r, [%tile]; st.u32 [%generic+4], <r; ld.shared.u32 >r, [%tile+4];",
    ("ld.shared.u32 >r, [%tile]; ld.shared.u32 >r, [%tile+4]; add.s32 >r, <r, =r;"
     "ld.shared.u32 >r, [%tile+8]; ld.shared.u32 >r, [%tile+12];"),
    "st.shared.u32 [%tile], <r; ld.shared.u32 >r, [%tile+2816];",
    "ld.shared.u64 >d, [%tile+16]; ld.shared.u64 >d, [%tile+24];",
    "st.local.u32 [cells+#4], <r; ld.local.u32 >r, [cells+#4];",
    "atom.global.add.u32 >r, [%other+#4], <r;",
    "atom.shared.exch.b32 >r, [%tile+#4], <r;",
    "red.global.add.u32 [%total], <r;",
    "@<p red.global.add.u32 [%total], #3;",
    "atom.global.max.s32 %unread, [%total+4], <r;",
    "red.global.xor.b32 [%total+8], <r; red.global.min.u32 [%total+12], <r;",
    "red.global.add.u64 [%total+16], 0x80000001;",
    "@<p red.shared.add.f32 [%tile+32], <f;",
    ("and.b32 >r, <r, 12; mov.b32 %spare, bins; add.s32 >r, =r, %spare; @<p red.shared.add.u32 "
     "[=r], 1;"),
    "ld.volatile.global.u32 >r, [%own+#4];",
};

static void add_code(generator *g, unsigned depth, unsigned count);

static void add_nested(generator *g, unsigned depth, unsigned most)
{
    const scope outer = g->visible;
    add_code(g, depth + 1, 1 + below(g, most));
    g->visible = outer;
}

/* NOLINTBEGIN(misc-no-recursion) */
static void add_branch(generator *g, unsigned depth)
{
    const unsigned label = g->labels++;
    char text[64];
    snprintf(text, sizeof text, "@%s<p bra else%u;", below(g, 2) ? "!" : "", label);
    expand(g, text);
    add_nested(g, depth, 3);
    const bool has_else = !below(g, 3);
    if (has_else)
        fprintf(g->file, "bra.uni end%u;\n", label);
    fprintf(g->file, "else%u:\n", label);
    if (has_else)
        add_nested(g, depth, 3);
    fprintf(g->file, "end%u:\n", label);
}

/* It runs up to 16 times or, seldom, 288, as often for all lanes or not, and steps a pointer. */
static void add_loop(generator *g, unsigned depth)
{
    static const char *const ends[] = {
        "add.s32 %%i%u, %%i%u, -1; setp.ne.s32 %%q%u, %%i%u, -1; @%%q%u bra top%u;\n",
        "add.s32 %%i%u, %%i%u, -1; setp.lt.s32 %%q%u, %%i%u, 0; @!%%q%u bra top%u;\n",
        "add.s32 %%i%u, %%i%u, 1; setp.le.u32 %%q%u, %%i%u, 15; @%%q%u bra top%u;\n",
        "add.s64 %%w%u, %%w%u, -2; setp.gt.s64 %%q%u, %%w%u, -1; @%%q%u bra top%u;\n"};
    const unsigned n = g->labels++;
    static const char *const starts[] = {"and.b32 %%i%u, <r, 15;", "and.b32 %%i%u, #3, 15;",
                                         "mov.b32 %%i%u, #2;"};
    const unsigned end = below(g, HD_COUNT(ends));
    const bool is_long = !depth && end == 1 && !below(g, 4);
    char text[200];
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    snprintf(text, sizeof text,
             is_long ? "mov.b32 %%i%u, 287;" : starts[below(g, HD_COUNT(starts))], n);
    expand(g, text);
    snprintf(text, sizeof text,
             "cvt.u64.u32 %%w%u, %%i%u; mov.b64 %%a%u, %%other;\n"
             "top%u: ld.global.u32 >r, [%%a%u+#4]; xor.b32 %%r0, %%r0, =r;",
             n, n, n, n, n);
    expand(g, text);
    add_code(g, depth + 1, below(g, 4));
    fprintf(g->file, "add.s64 %%a%u, %%a%u, %u;\n", n, n, is_long ? 0 : 4);
    fprintf(g->file, ends[end], n, n, n, n, n, n);
}

static void add_code(generator *g, unsigned depth, unsigned count)
{
    while (count--) {
        const unsigned choice = below(g, depth ? 24 : 16);
        if (choice < 3 && depth < 3)
            add_branch(g, depth);
        else if (choice == 3 && depth < 2)
            add_loop(g, depth);
        else if (choice == 4 && !depth)
            expand(g, "bar.sync 0; ld.shared.u32 >r, [%next+#4]; bar.sync 0;");
        else if (choice == 5 && !depth)
            expand(g, "shfl.sync.bfly.b32 >r, <r, 3, 31, -1; vote.sync.any.pred >p, <p, -1;");
        else
            expand(g, statements[below(g, HD_COUNT(statements))]);
    }
}
/* NOLINTEND(misc-no-recursion) */

static const char prologue[] =
    ".version 8.0 .target sm_80 .address_size 64\n"
    ".const .align 8 .s32 table[8] = {-1, 2, -300, 40000, -5, 6, 0x7f80, 8};\n"
    ".entry k(.param .u64 own, .param .u64 other, .param .u64 input, .param .u64 total) {\n"
    ".reg .b32 %r<2000>, %i<200>, %t, %tile, %next, %unread, %spare; .reg .b16 %h; .reg .f64 "
    "%double; .reg "
    ".f32 %f<2000>; "
    ".reg .pred %p<2000>, "
    "%q<200>;\n"
    ".reg .b64 %d<2000>, %a<200>, %w<200>, %own, %other, %input, %total, %generic, %at;\n"
    ".shared .align 16 .b8 tile[5760], bins[16]; .local .align 4 .b8 cells[32];\n"
    "mov.u32 %t, %tid.x; mul.wide.u32 %at, %t, 256; ld.param.u64 %total, [total];\n"
    "ld.param.u64 %own, [own]; add.s64 %own, %own, %at;\n"
    "ld.param.u64 %other, [other]; add.s64 %other, %other, %at;\n"
    "ld.param.u64 %input, [input]; add.s64 %input, %input, %at;\n"
    "mov.u32 %tile, tile; mad.lo.u32 %tile, %t, 64, %tile; xor.b32 %next, %tile, 64;\n"
    "cvt.u64.u32 %at, %tile; cvta.shared.u64 %at, %at;\n"
    "setp.lt.u32 %p0, %t, 20; selp.b64 %generic, %at, %own, %p0;\n";

static char *generate(uint64_t seed)
{
    char *text = NULL;
    size_t size = 0;
    generator g = {.file = open_memstream(&text, &size), .seed = seed, .fresh = NAMED};
    fputs(prologue, g.file);
    for (unsigned i = 0; i < NAMED; i++)
        fprintf(g.file,
                "ld.global.nc.u32 %%r%u, [%%input+%u]; mul.wide.s32 %%d%u, %%r%u, %%r0;\n"
                "cvt.rn.f32.s32 %%f%u, %%r%u; setp.lt.s32 %%p%u, %%r%u, 0;\n",
                i, 4 * i, i, i, i, i, i, i);
    add_code(&g, 0, 30);
    fputs("bar.sync 0; ld.shared.v2.u64 {%a198, %a199}, [bins]; st.global.v2.u64 [%own+160], "
          "{%a198, %a199};\n",
          g.file);
    for (unsigned i = 0; i < NAMED + RECENT; i++) {
        for (kind k = 0; k < KINDS; k++) {
            static const char *const stores[KINDS] = {
                "st.global.u32 [%own+128], ", "st.global.u64 [%own+136], ",
                "st.global.f32 [%own+132], ", "selp.b32 %t, 1, 0, "};
            fputs(stores[k], g.file);
            print_register(&g, k, i < NAMED ? i : g.visible.numbers[k][i - NAMED]);
            fputs(";\n", g.file);
        }
        fputs("red.global.add.u32 [%other+144], %t; ld.global.v2.u64 {%a198, %a199}, [%own+128];\n"
              "mad.lo.u64 %a198, %a198, 31, %a199; red.global.add.u64 [%own+152], %a198;\n",
              g.file);
    }
    fputs("ret; }\n", g.file);
    fclose(g.file);
    return text;
}

typedef struct {
    uint32_t words[WORDS], totals[6];
    uint64_t warp_instructions, thread_instructions;
} outcome;

static uint64_t run(const char *text, bool lowers, unsigned load_delay, outcome *out)
{
    uint64_t seed = 1;
    *out = (outcome){0};
    for (size_t i = 0; i < WORDS; i++)
        out->words[i] = (uint32_t)random_next(&seed);
    machine *m = machine_new(HD_PORTABLE, text);
    assert_ok(m->ptx, m->error);
    if (!lowers)
        hd_ptx_run_as_written(m->ptx);
    hd_ptx_set_frame(m->ptx, "k", load_delay == LONG_DELAY ? 0 : 200); /* which spills */
    m->load_delay = load_delay;
    m->is_untimed = lowers && !load_delay;
    const uint64_t own = machine_buffer(m, out->words, sizeof out->words);
    const uint64_t arguments[] = {own, own, machine_buffer(m, out->words, sizeof out->words),
                                  machine_buffer(m, NULL, sizeof out->totals)};
    assert_ok(machine_run(m, "k", (hd_dim){1, 1, 1}, (hd_dim){THREADS, 1, 1}, arguments), m->error);
    memcpy(out->words, machine_at(m, own), sizeof out->words);
    memcpy(out->totals, machine_at(m, arguments[3]), sizeof out->totals);
    out->warp_instructions = m->warp_instructions;
    out->thread_instructions = m->thread_instructions;
    const uint64_t steps = m->steps;
    machine_free(m);
    return steps;
}

static void lowering_changes_no_result_and_no_count(void **state)
{
    (void)state;
    const char *asked = getenv("HEDDLE_TEST_KERNELS");
    const uint64_t kernels = asked ? strtoull(asked, NULL, 10) : 200;
    uint64_t saved = 0;
    for (uint64_t seed = 1; seed <= kernels; seed++) {
        static outcome written, lowered;
        char *text = generate(seed);
        saved += run(text, false, 0, &written);
        saved -= run(text, true, (unsigned)seed % 3 * LONG_DELAY / 2, &lowered);
        if (memcmp(written.words, lowered.words, sizeof written.words) != 0 ||
            memcmp(written.totals, lowered.totals, sizeof written.totals) != 0) {
            fputs(text, stderr);
            fail_msg("the kernel above, of seed %u, gives other results", (unsigned)seed);
        }
        assert_int_equal(lowered.warp_instructions, written.warp_instructions);
        assert_int_equal(lowered.thread_instructions, written.thread_instructions);
        free(text);
    }
    assert_true((int64_t)saved > (int64_t)kernels); /* so it was really turned off */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lowering_changes_no_result_and_no_count)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
