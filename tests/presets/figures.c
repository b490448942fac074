#include "tests/presets/figures.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER = 1 << 20, REPEATS = 16 };
#define TOLERANCE 0.1

static const char *const preset_names[PRESETS] = {"v100", "a100", "h100"};

static const char *or_nothing(const char *text)
{
    return text ? text : "";
}

static uint32_t rounds_of(const probe *p)
{
    return p->rounds ? p->rounds : 1;
}

static double warm_cycles(rig *r, const probe *p, uint32_t repeats, uint64_t argument)
{
    char *body = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&body, &size);
    fputs(or_nothing(p->before), text);
    if (p->rounds)
        fputs("mov.u32 %r4, 0; round: .pragma \"nounroll\";", text);
    for (uint32_t i = 0; i < repeats; i++)
        fputs(or_nothing(p->repeated), text);
    if (p->rounds)
        fprintf(text, "add.u32 %%r4, %%r4, 1; setp.lt.u32 %%q3, %%r4, %u; @%%q3 bra round;",
                p->rounds);
    fputs(or_nothing(p->after), text);
    fclose(text);
    const hd_kernel *kernel = rig_kernel_after(r, or_nothing(p->module), body);
    free(body);
    for (int launch = 0; launch < 2; launch++)
        rig_launch(r, 0, kernel, p->blocks ? p->blocks : 1, p->threads ? p->threads : 32, argument);
    rig_wait(r);
    return (double)r->kernels[r->kernel_count - 1].cycles;
}

double cycles_per_repeat(rig *r, const probe *p)
{
    uint32_t repeats = p->repeats ? p->repeats : REPEATS;
    uint64_t argument = p->argument ? p->argument : rig_allocate(r, BUFFER);
    double once = warm_cycles(r, p, repeats, argument);
    return (warm_cycles(r, p, 2 * repeats, argument) - once) / repeats / rounds_of(p);
}

double amount_per_cycle(rig *r, const figure *f)
{
    return f->amount / cycles_per_repeat(r, &f->probe);
}

static int by_value(const void *a, const void *b)
{
    const uint32_t *x = a, *y = b;
    return (*x > *y) - (*x < *y);
}

double quantile(rig *r, hd_address words, size_t count, double share)
{
    uint32_t *values = calloc(count, sizeof *values);
    assert_non_null(values);
    assert_ok(hd_memory_read(r->gpu, values, words, count * sizeof *values, &r->error), r->error);
    qsort(values, count, sizeof *values, by_value);
    double value = values[(size_t)(share * (double)count)];
    free(values);
    return value;
}

double median_thread(rig *r, const figure *f)
{
    probe p = f->probe;
    const size_t threads = (size_t)(p.blocks ? p.blocks : 1) * p.threads;
    const hd_address times = rig_allocate(r, threads * sizeof(uint32_t));
    const hd_address data = rig_allocate(r, BUFFER);
    char before[1024], after[1024];
    snprintf(before, sizeof before, "%s bar.sync 0; mov.u32 %%r7, %%clock;", or_nothing(p.before));
    snprintf(after, sizeof after,
             "mov.u32 %%r6, %%clock; sub.u32 %%r7, %%r6, %%r7; mov.u32 %%r5, %%ctaid.x;"
             "mad.lo.u32 %%r5, %%r5, %u, %%t; mad.wide.u32 %%d7, %%r5, 4, %llu;"
             "st.global.u32 [%%d7], %%r7; %s",
             p.threads, (unsigned long long)times, or_nothing(p.after));
    p.before = before;
    p.after = after;
    double cycles[2];
    for (int i = 0; i < 2; i++) {
        warm_cycles(r, &p, p.repeats << i, data);
        cycles[i] = quantile(r, times, threads, 0.5);
    }
    return (cycles[1] - cycles[0]) / p.repeats / rounds_of(&p);
}

double hand_off_cycles(rig *r, const figure *f)
{
    enum { HAND_OFFS = 64 };
    const probe *p = &f->probe;
    double cycles[2];
    for (int i = 0; i < 2; i++) {
        char body[400];
        snprintf(body, sizeof body,
                 "%s again: add.u32 %%r1, %%r0, 1; %s setp.eq.u32 %%q0, %%r2, %%r0;"
                 "add.u32 %%r1, %%r0, 2; selp.u32 %%r0, %%r1, %%r0, %%q0;"
                 "setp.lt.u32 %%q1, %%r0, %d; @%%q1 bra again;",
                 p->before, p->repeated, HAND_OFFS << i);
        rig_launch(r, 0, rig_kernel(r, body), p->blocks, p->threads,
                   rig_allocate(r, sizeof(uint32_t)));
        rig_wait(r);
        cycles[i] = (double)r->kernels[r->kernel_count - 1].cycles;
    }
    return (cycles[1] - cycles[0]) / HAND_OFFS;
}

static double measure(const figure *f, size_t preset, rig *common)
{
    rig *r = f->settings ? rig_new(preset_names[preset], f->settings, 0) : common;
    double value = f->measure ? f->measure(r, f) : cycles_per_repeat(r, &f->probe);
    if (r != common)
        rig_free(r);
    return value;
}

/* Returns on how many presets the figure is missed. */
static unsigned print_row(const figure *f, rig *const *common)
{
    unsigned misses = 0;
    printf("| %s |", f->quantity);
    for (size_t preset = 0; preset < PRESETS; preset++) {
        if (!f->silicon[preset].source) {
            printf(" | |");
            continue;
        }
        double silicon = f->silicon[preset].value, ours = measure(f, preset, common[preset]);
        bool is_met = fabs(ours - silicon) <= TOLERANCE * silicon;
        printf(" %g [%s] | %.*f%s |", silicon, f->silicon[preset].source,
               (ours < 100) + (ours < 10), ours, is_met ? "" : " MISSED");
        misses += !is_met;
    }
    printf("\n");
    return misses;
}

void assert_figures(const figure *figures, size_t count, const char *settings)
{
    const char *wanted = or_nothing(getenv("HEDDLE_FIGURES"));
    rig *common[PRESETS];
    for (size_t preset = 0; preset < PRESETS; preset++)
        common[preset] = rig_new(preset_names[preset], settings, 0);
    printf("| Quantity | V100 | `v100` | A100 | `a100` | H100 | `h100` |\n"
           "|---|---|---|---|---|---|---|\n");
    unsigned misses = 0;
    for (size_t i = 0; i < count; i++)
        if (strstr(figures[i].quantity, wanted))
            misses += print_row(&figures[i], common);
    for (size_t preset = 0; preset < PRESETS; preset++)
        rig_free(common[preset]);
    assert_int_equal(misses, 0);
}
