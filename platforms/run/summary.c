/* The summary for people: a row for each kernel, however often it was launched, one for each stream
 * if there are several, and the totals. */
#include "base/bits.h"
#include "platforms/config/plugins.h"
#include "platforms/gpu/area.h"
#include "platforms/gpu/devices.h"
#include "platforms/run/figure.h"
#include "platforms/run/results.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ROWS = 12 };

typedef struct {
    const char *name; /* NULL for a stream */
    uint64_t number;  /* of the first launch, or of the stream */
    hd_tally tally;
} row;

typedef struct {
    const hd_gpu *gpu;
    bool timed;
    int width; /* of the first column */
    FILE *out;
} table;

static void add_row(row *sum, const row *more)
{
    sum->number = hd_min(sum->number, more->number);
    hd_tally_add(&sum->tally, &more->tally);
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_name(const void *left, const void *right)
{
    const row *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : compare(a->tally.skipped > 0, b->tally.skipped > 0);
}

static int by_cost(const void *left, const void *right)
{
    const row *a = left, *b = right;
    if (a->tally.cycles != b->tally.cycles)
        return compare(b->tally.cycles, a->tally.cycles);
    if (a->tally.warp_instructions != b->tally.warp_instructions)
        return compare(b->tally.warp_instructions, a->tally.warp_instructions);
    return compare(a->number, b->number);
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
    return hd_figure_scaled((double)sectors * HD_SECTOR_BYTES, "B");
}

static hd_figure cycles_of(const hd_tally *t)
{
    hd_figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%.40s", t->estimated ? "~" : "",
             hd_figure_count(t->cycles).text);
    return figure;
}

#define COUNT_COLUMNS "  %-*s %8s %9s %13s"
#define TIMING_COLUMNS " %12s %7s %6s %6s %6s %6s %8s"

static void print_row(const table *to, const char *name, const hd_tally *t)
{
    fprintf(to->out, COUNT_COLUMNS, to->width, name, hd_figure_count(t->launches).text,
            hd_figure_count(t->ctas_completed).text, hd_figure_count(t->warp_instructions).text);
    if (t->skipped == t->launches)
        fprintf(to->out, " %12s", "not timed");
    else if (to->timed)
        fprintf(to->out, TIMING_COLUMNS, cycles_of(t).text,
                hd_figure_ratio(t->warp_instructions, t->cycles).text,
                hd_figure_percent(t->warp_cycles, hd_warp_capacity(to->gpu, t->kernel_cycles)).text,
                hd_figure_percent(t->l1_hits, t->l1_accesses).text,
                hd_figure_percent(t->l2_hits, t->l2_accesses).text,
                hd_figure_ratio(t->l2_accesses, t->cycles).text,
                bytes_of(t->dram_reads + t->dram_writes).text);
    fputc('\n', to->out);
}

/* The table keeps its width, so that the next lines up with it. */
static void print_rows(table *to, const char *heading, row *rows, size_t count)
{
    size_t shown = hd_min(count, MAX_ROWS), width = hd_max((size_t)to->width, strlen(heading));
    hd_figure names[MAX_ROWS];
    for (size_t i = 0; i < shown; i++)
        names[i] = rows[i].name ? hd_figure_kernel(rows[i].name) : hd_figure_count(rows[i].number);
    if (shown < count) {
        for (size_t i = shown; i < count; i++)
            add_row(&rows[shown - 1], &rows[i]);
        snprintf(names[shown - 1].text, sizeof names->text, "(%zu others)", count - shown + 1);
    }
    for (size_t i = 0; i < shown; i++)
        width = hd_max(width, strlen(names[i].text));
    to->width = (int)width;
    fprintf(to->out, COUNT_COLUMNS, to->width, heading, "launches", "blocks", "instructions");
    if (to->timed)
        fprintf(to->out, TIMING_COLUMNS, "cycles", "IPC", "occup.", "L1 hit", "L2 hit", "L2/cyc",
                "DRAM");
    fputc('\n', to->out);
    for (size_t i = 0; i < shown; i++)
        print_row(to, names[i].text, &rows[i].tally);
    fputc('\n', to->out);
}

static void print_tables(const hd_results *results, bool timed, FILE *out)
{
    size_t count = results->kernels.count, streams = 0;
    row *rows = count ? calloc(count, sizeof *rows) : NULL;
    if (!rows) {
        fputs(count ? "  no memory is left to list the kernels\n\n" : "  no kernel ran\n\n", out);
        return;
    }
    table to = {.gpu = results->gpu, .timed = timed, .out = out};
    for (size_t i = 0; i < count; i++) {
        const hd_kernel_result *kernel = &results->kernels.items[i];
        rows[i] = (row){kernel->record.name, kernel->record.launch, kernel->tally};
    }
    print_rows(&to, "kernel", rows, merge_rows(rows, count));
    for (size_t i = 0; i < results->streams.count; i++)
        if (results->streams.items[i].launches)
            rows[streams++] = (row){.number = i, .tally = results->streams.items[i]};
    if (streams > 1)
        print_rows(&to, "stream", rows, streams);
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
    hd_tally t = results->total;
    double seconds = hd_tally_seconds(results->gpu, &t);
    double hertz = hd_config_real(hd_gpu_config(results->gpu), "clock.core");
    if (t.skipped)
        fprintf(out, "  not timed     %s of %s launches, which the figures below leave out\n",
                hd_figure_count(t.skipped).text, hd_figure_count(results->kernels.count).text);
    if (t.estimated)
        fprintf(out, "  estimated (~) %s of %s launches, and so the figures below\n",
                hd_figure_count(t.estimated).text, hd_figure_count(results->kernels.count).text);
    fprintf(out, "  cycles        %s, copies included: %s at %s\n", cycles_of(&t).text,
            hd_figure_scaled(seconds, "s").text, hd_figure_scaled(hertz, "Hz").text);
    fprintf(out, "  IPC           %s warp instructions a cycle\n",
            hd_figure_ratio(t.warp_instructions, cycles).text);
    print_cache("L1", t.l1_hits, t.l1_accesses, out);
    print_cache("L2", t.l2_hits, t.l2_accesses, out);
    double read = (double)(t.dram_reads * HD_SECTOR_BYTES);
    double written = (double)(t.dram_writes * HD_SECTOR_BYTES);
    if (!cycles)
        return;
    fprintf(out, "  %-13s %s read, %s written, %s\n",
            hd_config_replacement(hd_gpu_config(results->gpu), HD_PLACE_MEMORY) ? "TLM memory"
                                                                                : "DRAM",
            hd_figure_scaled(read, "B").text, hd_figure_scaled(written, "B").text,
            hd_figure_scaled((read + written) / seconds, "B/s").text);
    double joules = hd_tally_joules(&t, &t);
    fprintf(out, "  energy        about %s at %s, on a die of %.0f mm2\n",
            hd_figure_scaled(joules, "J").text, hd_figure_scaled(joules / seconds, "W").text,
            hd_area_of(hd_gpu_config(results->gpu)));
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
    const hd_config *config = hd_gpu_config(results->gpu);
    fprintf(out, "\nHeddle on %s", hd_config_name(config));
    if (hd_config_get(config, "host.devices") > 1)
        fprintf(out, ", device %u", hd_gpu_device(results->gpu));
    fprintf(out, "%s: %s%s\n\n", timed ? "" : ", functional (no timing)",
            finished ? "" : "stopped early: ", hd_gpu_stop_reason(results->gpu));
    print_tables(results, timed, out);
    fprintf(out, "  instructions  %s warp, %s thread\n",
            hd_figure_count(results->warp_instructions).text,
            hd_figure_count(results->thread_instructions).text);
    if (timed)
        print_timing(results, out);
    print_speed(results, timed, out);
}

void hd_results_print_interval(const hd_results *results, hd_tally *since, FILE *out)
{
    const hd_config *config = hd_gpu_config(results->gpu);
    hd_tally now = hd_tally_of_run(results->gpu), t = hd_tally_since(&now, since);
    *since = now;
    double dram_cycles =
        (double)(t.cycles * hd_config_get(config, "dram.channels")) *
        hd_ratio(hd_config_get(config, "clock.dram"), hd_config_get(config, "clock.core"));
    fprintf(out, "heddle: cycle %s: IPC %s, occupancy %s", hd_figure_count(now.cycles).text,
            hd_figure_ratio(t.warp_instructions, t.cycles).text,
            hd_figure_percent(t.warp_cycles, hd_warp_capacity(results->gpu, t.active_cycles)).text);
    if (!hd_config_replacement(config, HD_PLACE_MEMORY))
        fprintf(out, ", DRAM utilisation %.1f%%", 100 * (double)t.dram_busy / dram_cycles);
    fputc('\n', out);
}
