/* Folding, register allocation and the tables change no result and no count. */
#include "tests/isa/snippet.h"

#include "isa/forms.h"

#include <stdio.h>
#include <stdlib.h>

static void folded_moves_take_no_step_but_are_counted(void **state)
{
    (void)state;
    const snippet_result *result = RUN(.body = "cvta.to.global.u64 %rd2, %rd0; mov.u32 %r2, 5; "
                                               "mov.u32 %r3, %ntid.x; mov.u32 %r4, %r0;\n"
                                               "setp.lt.u32 %p1, %r4, %r2; mov.u32 %r5, %r3; @%p1 "
                                               "add.u32 %r4, %r5, %r5; mov.u32 %r1, %r4;\n");
    assert_threads(result, 32, t < 5 ? 64 : t);
    assert_int_equal(result->warp_instructions, SNIPPET_INSTRUCTIONS + 8);
    assert_int_equal(result->thread_instructions, 32 * (SNIPPET_INSTRUCTIONS + 7) + 5);
    /* ld.param, mul.wide, cvta and the moves to %r2, %r3 and %r5 fold; %r4 is written twice. */
    assert_int_equal(result->steps, SNIPPET_INSTRUCTIONS + 8 - 6);
}

static void a_copy_keeps_the_value_of_an_earlier_iteration(void **state)
{
    (void)state;
    assert_threads(
        RUN(.body = "mov.u32 %r2, 0;\n"
                    "loop: mul.lo.u32 %r3, %r2, 10; setp.ne.u32 %p1, %r2, %r0; @%p1 bra skip;\n"
                    "mov.u32 %r1, %r3;\n"
                    "skip: add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 32; @%p1 bra loop;\n"),
        32, 10 * t);
}

/* A kernel with
"live\n" values, which are all loaded before any is stored. */
static uint32_t registers_for(const char *directives, unsigned live)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    fprintf(file, ".version 8.0 .target sm_80 .entry k() %s { .reg .b32 r<1000>;", directives);
    for (unsigned i = 0; i < 1000; i++) {
        fprintf(file, "ld.global.b32 r%u, [0];", i);
        if (i + 1 >= live)
            fprintf(file, "st.global.b32 [0], r%u;", i + 1 - live);
    }
    fputs("}", file);
    fclose(file);
    machine *m = machine_new(HD_PORTABLE, text);
    free(text);
    const hd_kernel *kernel = hd_ptx_kernel(m->ptx, "k", &m->error);
    assert_ok(kernel, m->error);
    assert_int_equal(kernel->scoreboard_entries, 2 + live);
    uint32_t registers = kernel->registers;
    machine_free(m);
    return registers;
}

static void registers_follow_liveness_and_the_kernel_s_limits(void **state)
{
    (void)state;
    assert_in_range(registers_for("", 20), 20, 28);
    assert_int_equal(registers_for("", 400), 255);
    assert_int_equal(registers_for(".maxnreg 40", 100), 40);
    assert_int_equal(registers_for(".maxntid 1024", 100), 65536 / 1024);
    assert_int_equal(registers_for(".maxntid 256 .minnctapersm 8", 100), 65536 / 2048);
}

/* ---- Random programs, against a plain interpreter of one thread ---- */

enum { LENGTH = 48, FUEL = 6, THREADS = 45 };
typedef enum { ADD, COPY, CONSTANT, WIDE, LOAD, BRANCH, LOOP, LEAVE, KINDS } kind;

/* Register i is v<i>; v<LENGTH> is the thread's number. A guard tests a bit of a register. */
typedef struct {
    kind kind;
    unsigned d, a, b, target, tested, bit;
    bool guarded;
} line;

typedef struct {
    line lines[LENGTH];
    bool initialised[LENGTH + 1]; /* read before written by some thread */
} program;

typedef struct {
    uint32_t v[LENGTH + 1], sum, fuel;
    bool written[LENGTH + 1];
    uint64_t instructions;
} thread;

static unsigned earlier_register(const program *p, unsigned at, uint64_t *seed)
{
    return at && random_between(seed, 0, 5)
               ? p->lines[random_between(seed, at > 6 ? at - 6 : 0, at - 1)].d
               : LENGTH;
}

static void generate(program *p, uint64_t *seed)
{
    *p = (program){0};
    for (unsigned i = 0; i < LENGTH; i++) {
        line *l = &p->lines[i];
        l->kind = (kind)(random_between(seed, 0, 2)    ? random_between(seed, 0, LOOP)
                         : random_between(seed, 0, 20) ? COPY
                                                       : LEAVE);
        l->a = earlier_register(p, i, seed);
        l->b = earlier_register(p, i, seed);
        l->tested = earlier_register(p, i, seed);
        l->d = l->kind >= BRANCH || (l->a != LENGTH && !random_between(seed, 0, 5)) ? l->a : i;
        l->bit = 1U << random_between(seed, 0, 3);
        l->guarded = l->kind >= BRANCH || !random_between(seed, 0, 7);
        l->target =
            (unsigned)(l->kind == LOOP ? random_between(seed, i > 9 ? i - 9 : 0, i)
                                       : hd_min(random_between(seed, i + 1, i + 9), LENGTH));
    }
}

static uint32_t read_register(program *p, const thread *t, unsigned index)
{
    p->initialised[index] |= !t->written[index];
    return t->v[index];
}

/* Gives the next line. */
static unsigned interpret_line(program *p, thread *t, unsigned at)
{
    const line *l = &p->lines[at];
    bool runs = !l->guarded || read_register(p, t, l->tested) & l->bit;
    t->instructions += (l->guarded ? 2U : 0U) + (l->kind == LOOP);
    if (!runs || (l->kind == LOOP && !t->fuel))
        return at + 1;
    t->instructions +=
        l->kind == ADD || l->kind == WIDE || l->kind == LOAD || l->kind == LOOP ? 2 : 1;
    t->fuel -= l->kind == LOOP;
    if (l->kind >= BRANCH)
        return l->kind == LEAVE ? UINT32_MAX : l->target;
    uint32_t a = l->kind == CONSTANT ? 7 * at : read_register(p, t, l->a);
    if (l->kind == ADD)
        t->sum = t->sum * 31 + (a += read_register(p, t, l->b));
    t->v[l->d] = l->kind == WIDE ? a * 3 : a;
    t->written[l->d] = true;
    return at + 1;
}

static void print_line(FILE *file, const line *l, unsigned at)
{
    const char *guard = l->guarded ? "@%p1 " : "";
    fprintf(file, "L%u: ", at);
    if (l->guarded)
        fprintf(file, "and.b32 %%r3, v%u, %u; setp.ne.u32 %%p1, %%r3, 0;", l->tested, l->bit);
    if (l->kind == ADD)
        fprintf(file, "%sadd.u32 v%u, v%u, v%u; %smad.lo.u32 %%r1, %%r1, 31, v%u;", guard, l->d,
                l->a, l->b, guard, l->d);
    else if (l->kind == COPY)
        fprintf(file, "%smov.u32 v%u, v%u;", guard, l->d, l->a);
    else if (l->kind == CONSTANT)
        fprintf(file, "%smov.u32 v%u, %u;", guard, l->d, 7 * at);
    else if (l->kind == WIDE)
        fprintf(file, "%smul.wide.u32 w%u, v%u, 3; %scvt.u32.u64 v%u, w%u;", guard, at, l->a, guard,
                l->d, at);
    else if (l->kind == LOAD)
        fprintf(file, "%sst.local.u32 [cell], v%u; %sld.local.u32 v%u, [cell];", guard, l->a, guard,
                l->d);
    else if (l->kind == LOOP)
        fprintf(file,
                "setp.ne.and.u32 %%p1, %%r2, 0, %%p1; @%%p1 sub.u32 %%r2, %%r2, 1; @%%p1 bra L%u;",
                l->target);
    else if (l->kind == BRANCH)
        fprintf(file, "@%%p1 bra L%u;", l->target);
    else
        fputs("@%p1 exit;", file);
    fputc('\n', file);
}

/* Gives the text, and adds the instructions that come before the lines. */
static char *print_program(const program *p, uint64_t *instructions)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    fprintf(file,
            ".local .b32 cell; .reg .b32 v<%d>; .reg .b64 w<%d>; mov.u32 v%d, %%r0; mov.u32 %%r1, "
            "0; mov.u32 %%r2, %d;",
            LENGTH + 1, LENGTH, LENGTH, FUEL);
    *instructions += 3 * THREADS;
    for (unsigned i = 0; i < LENGTH; i++) {
        if (p->initialised[i])
            fprintf(file, "mov.u32 v%u, 0;", i);
        *instructions += p->initialised[i] ? THREADS : 0;
    }
    for (unsigned i = 0; i < LENGTH; i++)
        print_line(file, &p->lines[i], i);
    fprintf(file, "L%d:", LENGTH);
    fclose(file);
    return text;
}

static void random_programs_match_a_plain_interpreter(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (unsigned round = 0; round < 300; round++) {
        program p;
        generate(&p, &seed);
        uint32_t expected[THREADS];
        uint64_t instructions = 0;
        for (uint32_t id = 0; id < THREADS; id++) {
            thread t = {.v[LENGTH] = id, .written[LENGTH] = true, .fuel = FUEL};
            unsigned at = 0;
            while (at < LENGTH)
                at = interpret_line(&p, &t, at);
            expected[id] = at == LENGTH ? t.sum : 0;
            instructions += t.instructions + SNIPPET_INSTRUCTIONS - (at == LENGTH ? 0 : 2);
        }
        char *body = print_program(&p, &instructions);
        const snippet_result *result = RUN(.body = body, .threads = THREADS);
        free(body);
        assert_threads(result, THREADS, expected[t]);
        assert_int_equal(result->thread_instructions, instructions);
    }
}

/* ---- The tables ---- */

/* A random spelling that fits the pattern. */
static void spell(const char *pattern, char *spelling, uint64_t *seed)
{
    char *next = spelling;
    while (*pattern) {
        size_t length = strcspn(pattern, "."), count = 1;
        for (size_t i = 0; i < length; i++)
            count += pattern[i] == '|';
        const char *word = pattern;
        for (uint64_t skipped = random_next(seed) % count; skipped; skipped--)
            word += strcspn(word, "|") + 1;
        if (pattern[length - 1] != '?' || random_next(seed) % 2)
            next += sprintf(next, "%s%.*s", next == spelling ? "" : ".", (int)strcspn(word, "|?."),
                            word);
        pattern += length + (pattern[length] == '.');
    }
}

static void no_row_is_hidden_by_another(void **state)
{
    (void)state;
    uint64_t seed = 4;
    for (const hd_family *const *family = hd_level_families(HD_PORTABLE); *family; family++) {
        for (const hd_form *form = (*family)->forms; form < (*family)->forms + (*family)->count;
             form++) {
            assert_in_range(form->chain, 1, form->count);
            const hd_form *found = NULL;
            for (unsigned attempt = 0; attempt < 500 && found != form; attempt++) {
                char spelling[300];
                spell(form->pattern, spelling, &seed);
                found = hd_find_form(HD_PORTABLE, spelling, hd_written_operands(form)).form;
                assert_non_null(found);
            }
            if (found != form)
                fail_msg("\"%s\" is hidden by \"%s\"", form->pattern, found->pattern);
        }
    }
}

static void a_source_may_be_a_register_plus_a_constant(void **state)
{
    (void)state;
    assert_threads(RUN(.body = "mov.u64 %rd2, %rd1 + 512; st.global.u32 [%rd2], %r0 + 3 * 4;"
                               "ld.global.u32 %r2, [%rd1+512]; mul.lo.u32 %r1, %r2 + -2, 2;"),
                   32, 2 * (t + 10));
    assert_fails(TRY(.body = "mov.u32 %r1 + 1, 0;"), HD_ERROR_INPUT, "register to write");
    assert_fails(TRY(.body = "mov.f32 %f1, %f0 + 1;"), HD_ERROR_INPUT, "register or constant");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_source_may_be_a_register_plus_a_constant),
        cmocka_unit_test(folded_moves_take_no_step_but_are_counted),
        cmocka_unit_test(a_copy_keeps_the_value_of_an_earlier_iteration),
        cmocka_unit_test(registers_follow_liveness_and_the_kernel_s_limits),
        cmocka_unit_test(random_programs_match_a_plain_interpreter),
        cmocka_unit_test(no_row_is_hidden_by_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
