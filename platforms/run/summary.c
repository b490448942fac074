/* The summary for people: a row for each kernel, however often it was launched, and the totals. */
#include "base/bits.h"
#include "platforms/config/config.h"
#include "platforms/run/figure.h"
#include "platforms/run/results.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ROWS = 12, SECTOR_BYTES = 32 };

typedef struct {
    const char *name;
    uint64_t first_launch, launches, blocks, cycles, instructions;
    hd_traffic traffic;
} row;

static row row_of(const hd_kernel_result *kernel)
{
    const hd_kernel_record *r = &kernel->record;
    return (row){.name = r->name,
                 .first_launch = r->launch,
                 .launches = 1,
                 .blocks = r->ctas_completed,
                 .cycles = r->cycles,
                 .instructions = r->warp_instructions,
                 .traffic = kernel->traffic};
}

static void add_row(row *sum, const row *more)
{
    sum->first_launch = hd_min(sum->first_launch, more->first_launch);
    sum->launches += more->launches;
    sum->blocks += more->blocks;
    sum->cycles += more->cycles;
    sum->instructions += more->instructions;
    sum->traffic.l1_hits += more->traffic.l1_hits;
    sum->traffic.l1_accesses += more->traffic.l1_accesses;
    sum->traffic.l2_hits += more->traffic.l2_hits;
    sum->traffic.l2_accesses += more->traffic.l2_accesses;
    sum->traffic.dram_reads += more->traffic.dram_reads;
    sum->traffic.dram_writes += more->traffic.dram_writes;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_name(const void *left, const void *right)
{
    const row *a = left, *b = right;
    return strcmp(a->name, b->name);
}

static int by_cost(const void *left, const void *right)
{
    const row *a = left, *b = right;
    if (a->cycles != b->cycles)
        return compare(b->cycles, a->cycles);
    if (a->instructions != b->instructions)
        return compare(b->instructions, a->instructions);
    return compare(a->first_launch, b->first_launch);
}

/* Merges the rows of each kernel, puts the costliest first, and gives how many are left. */
static size_t merge_rows(row *rows, size_t count)
{
    qsort(rows, count, sizeof *rows, by_name);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (by_name(&rows[last], &rows[i]) == 0)
            add_row(&rows[last], &rows[i]);
        else
            rows[++last] = rows[i];
    }
    qsort(rows, last + 1, sizeof *rows, by_cost);
    return last + 1;
}

static hd_figure bytes_of(uint64_t sectors)
{
    return hd_figure_scaled((double)sectors * SECTOR_BYTES, "B");
}

#define COUNT_COLUMNS "  %-*s %8s %9s %13s"
#define TIMING_COLUMNS " %12s %7s %7s %7s %8s"

static void print_row(const row *r, const char *name, int width, bool timed, FILE *out)
{
    const hd_traffic *t = &r->traffic;
    fprintf(out, COUNT_COLUMNS, width, name, hd_figure_count(r->launches).text,
            hd_figure_count(r->blocks).text, hd_figure_count(r->instructions).text);
    if (timed)
        fprintf(out, TIMING_COLUMNS, hd_figure_count(r->cycles).text,
                hd_figure_ratio(r->instructions, r->cycles).text,
                hd_figure_percent(t->l1_hits, t->l1_accesses).text,
                hd_figure_percent(t->l2_hits, t->l2_accesses).text,
                bytes_of(t->dram_reads + t->dram_writes).text);
    fputc('\n', out);
}

static void print_rows(row *rows, size_t count, bool timed, FILE *out)
{
    size_t shown = hd_min(count, MAX_ROWS), width = strlen("kernel");
    hd_figure names[MAX_ROWS];
    for (size_t i = 0; i < shown; i++)
        names[i] = hd_figure_kernel(rows[i].name);
    if (shown < count) {
        for (size_t i = shown; i < count; i++)
            add_row(&rows[shown - 1], &rows[i]);
        snprintf(names[shown - 1].text, sizeof names->text, "(%zu others)", count - shown + 1);
    }
    for (size_t i = 0; i < shown; i++)
        width = hd_max(width, strlen(names[i].text));
    fprintf(out, COUNT_COLUMNS, (int)width, "kernel", "launches", "blocks", "instructions");
    if (timed)
        fprintf(out, TIMING_COLUMNS, "cycles", "IPC", "L1 hit", "L2 hit", "DRAM");
    fputc('\n', out);
    for (size_t i = 0; i < shown; i++)
        print_row(&rows[i], names[i].text, (int)width, timed, out);
    fputc('\n', out);
}

static void print_kernels(const hd_results *results, bool timed, FILE *out)
{
    size_t count = results->kernels.count;
    row *rows = count ? calloc(count, sizeof *rows) : NULL;
    if (!rows) {
        fputs(count ? "  no memory is left to list the kernels\n\n" : "  no kernel ran\n\n", out);
        return;
    }
    for (size_t i = 0; i < count; i++)
        rows[i] = row_of(&results->kernels.items[i]);
    print_rows(rows, merge_rows(rows, count), timed, out);
    free(rows);
}

static void print_cache(const char *label, uint64_t hits, uint64_t accesses, FILE *out)
{
    if (accesses)
        fprintf(out, "  %-13s %s hits in %s sector accesses\n", label,
                hd_figure_percent(hits, accesses).text, hd_figure_count(accesses).text);
}

static void print_timing(const hd_results *results, FILE *out)
{
    uint64_t cycles = hd_gpu_cycles(results->gpu);
    double hertz = (double)hd_config_get(hd_gpu_config(results->gpu), "clock.core");
    hd_traffic t = hd_results_traffic(results);
    fprintf(out, "  cycles        %s, copies included: %s at %s\n", hd_figure_count(cycles).text,
            hd_figure_scaled((double)cycles / hertz, "s").text, hd_figure_scaled(hertz, "Hz").text);
    fprintf(out, "  IPC           %s warp instructions a cycle\n",
            hd_figure_ratio(results->warp_instructions, cycles).text);
    print_cache("L1", t.l1_hits, t.l1_accesses, out);
    print_cache("L2", t.l2_hits, t.l2_accesses, out);
    double bytes = (double)(t.dram_reads + t.dram_writes) * SECTOR_BYTES;
    if (cycles)
        fprintf(out, "  DRAM          %s read, %s written, %s\n", bytes_of(t.dram_reads).text,
                bytes_of(t.dram_writes).text,
                hd_figure_scaled(bytes * hertz / (double)cycles, "B/s").text);
}

static void print_speed(const hd_results *results, bool timed, FILE *out)
{
    double seconds = results->seconds;
    fprintf(out, "  simulated in  %s: %s", hd_figure_scaled(seconds, "s").text,
            hd_figure_scaled((double)results->warp_instructions / seconds, "").text);
    fputs(" warp instructions/s", out);
    if (timed)
        fprintf(out, ", %s cycles/s",
                hd_figure_scaled((double)hd_gpu_cycles(results->gpu) / seconds, "").text);
    fputc('\n', out);
}

void hd_results_print(const hd_results *results, FILE *out)
{
    bool timed = !(hd_gpu_flags(results->gpu) & HD_GPU_FUNCTIONAL);
    bool finished = strcmp(hd_gpu_stop_reason(results->gpu), "finished") == 0;
    fprintf(out, "\nHeddle on %s%s: %s%s\n\n", hd_config_name(hd_gpu_config(results->gpu)),
            timed ? "" : ", functional (no timing)",
            finished ? "" : "stopped early: ", hd_gpu_stop_reason(results->gpu));
    print_kernels(results, timed, out);
    fprintf(out, "  instructions  %s warp, %s thread\n",
            hd_figure_count(results->warp_instructions).text,
            hd_figure_count(results->thread_instructions).text);
    if (timed)
        print_timing(results, out);
    print_speed(results, timed, out);
}
