/* The summary for a terminal: the kernels that took longest, and what changed between two runs. */
#include "platforms/report/writers.h"

#include "platforms/run/figure.h"

#include <math.h>
#include <string.h>

enum { MOST_KERNELS = 10, MOST_SHARES = 4 };

static hd_figure format(const json_t *value, const char *unit)
{
    hd_figure figure = {"-"};
    double number = json_number_value(value);
    if (!value)
        return figure;
    if (strcmp(unit, "count") == 0)
        return hd_figure_count((uint64_t)fmin(fmax(number, 0), 0x1p63));
    if (strcmp(unit, "byte") == 0)
        return hd_figure_scaled(number, "B");
    if (strcmp(unit, "share") == 0)
        snprintf(figure.text, sizeof figure.text, "%.1f%%", 100 * number);
    else
        snprintf(figure.text, sizeof figure.text, "%.2f", number);
    return figure;
}

static const json_t *metric(const json_t *kernel, const char *name)
{
    return json_object_get(json_object_get(kernel, "metrics"), name);
}

static hd_figure format_metric(const json_t *run, const json_t *kernel, const char *name)
{
    const json_t *column = json_object_get(json_object_get(run, "metric_columns"), name);
    return format(metric(kernel, name), hd_model_text(column, "unit"));
}

/* Takes the row with the largest `weight` out of `rows`; of equals, the first. */
static json_t *take_heaviest(json_t *rows)
{
    size_t best = 0;
    EACH_ROW(rows, row)
        if (hd_model_number(row, "weight") > hd_model_number(json_array_get(rows, best), "weight"))
            best = row_index;
    json_t *heaviest = json_incref(json_array_get(rows, best));
    json_array_remove(rows, best);
    return heaviest;
}

static void print_stalls(FILE *out, const json_t *kernel)
{
    json_t *stalls = json_object_get(kernel, "stalls"), *rows = json_array(), *row;
    double total = 0;
    EACH_COLUMN(stalls, reason) {
        double cycles = strcmp(reason, "idle") ? hd_model_number(stalls, reason) : 0;
        total += cycles;
        if (cycles > 0)
            json_array_append_new(rows, json_pack("{ss sf}", "name", reason, "weight", cycles));
    }
    for (size_t i = 0; i < MOST_SHARES && (row = take_heaviest(rows)); i++) {
        fprintf(out, "%s%s %.0f%%", i ? ", " : "  schedulers  ", hd_model_text(row, "name"),
                100 * hd_model_number(row, "weight") / total);
        json_decref(row);
    }
    if (total > 0)
        fputc('\n', out);
    json_decref(rows);
}

static void print_usage(FILE *out, const json_t *kernel)
{
    const json_t *usage = json_object_get(kernel, "usage");
    EACH_ROW(usage, row)
        if (row_index < MOST_SHARES)
            fprintf(out, "%s%s %.0f%%", row_index ? ", " : "  busiest     ",
                    hd_model_text(row, "label"), 100 * hd_model_number(row, "share"));
    if (json_array_size(usage))
        fputc('\n', out);
}

static void print_kernel(FILE *out, const json_t *run, const json_t *kernel)
{
    fprintf(out, "\n%s\n  %s\n", hd_model_text(kernel, "label"), hd_model_text(kernel, "verdict"));
    EACH_ROW(json_object_get(kernel, "notes"), note)
        fprintf(out, "  %s\n", json_string_value(note));
    EACH_ROW(json_object_get(kernel, "slow"), slow)
        fprintf(out, "  %-11s %s: %.0f%% of the time; %s\n                %s\n",
                slow_index ? "within it" : "slow line", hd_model_text(slow, "place"),
                100 * hd_model_number(slow, "share"), hd_model_text(slow, "cause"),
                hd_model_text(slow, "text"));
    fprintf(out, "  figures     %s cycles, %s instructions, IPC %s, occupancy %s, launches %s\n",
            format_metric(run, kernel, "cycles").text,
            format_metric(run, kernel, "instructions").text, format_metric(run, kernel, "ipc").text,
            format_metric(run, kernel, "occupancy").text,
            format_metric(run, kernel, "launches").text);
    print_usage(out, kernel);
    print_stalls(out, kernel);
}

static void print_rest(FILE *out, json_t *rows)
{
    if (json_array_size(rows))
        fprintf(out, "\n... and %zu more; -o and --csv give every kernel.\n",
                json_array_size(rows));
    json_decref(rows);
}

static void print_heading(FILE *out, const json_t *run)
{
    size_t launches = json_array_size(json_object_get(run, "launches"));
    fprintf(out, "%s: %s, %s cycles, %zu %s\n", hd_model_text(run, "path"),
            hd_model_text(run, "gpu"),
            hd_figure_count((uint64_t)hd_model_integer(run, "cycles")).text, launches,
            launches == 1 ? "launch" : "launches");
    if (*hd_model_text(run, "remark"))
        fprintf(out, "%s\n", hd_model_text(run, "remark"));
}

static void print_run(FILE *out, const json_t *run)
{
    json_t *rows = json_array(), *row;
    EACH_ROW(json_object_get(run, "kernels"), kernel)
        json_array_append_new(rows, json_pack("{sO sf}", "kernel", kernel, "weight",
                                              json_number_value(metric(kernel, "cycles"))));
    for (size_t i = 0; i < MOST_KERNELS && (row = take_heaviest(rows)); i++) {
        print_kernel(out, run, json_object_get(row, "kernel"));
        json_decref(row);
    }
    print_rest(out, rows);
    if (*hd_model_text(run, "advice"))
        fprintf(out, "\n%s\n", hd_model_text(run, "advice"));
}

/* ---- Two runs */

static const json_t *side_of(const json_t *runs, const json_t *pair, size_t side)
{
    const char *slot = side ? "after" : "before";
    const json_t *kernels = json_object_get(json_array_get(runs, side), "kernels");
    return json_is_null(json_object_get(pair, slot)) ? NULL : hd_model_row(kernels, pair, slot);
}

static void print_pair(FILE *out, const json_t *runs, const json_t *pair)
{
    const json_t *run = json_array_get(runs, 0);
    const json_t *before = side_of(runs, pair, 0), *after = side_of(runs, pair, 1);
    json_t *columns = json_object_get(run, "metric_columns");
    fprintf(out, "\n%s\n", hd_model_text(pair, "label"));
    fprintf(out, "  before  %s\n", before ? hd_model_text(before, "verdict") : "Did not run.");
    fprintf(out, "  after   %s\n", after ? hd_model_text(after, "verdict") : "Did not run.");
    if (!before || !after)
        return;
    EACH_COLUMN(columns, name) {
        double was = json_number_value(metric(before, name));
        double is = json_number_value(metric(after, name));
        if (was == is && strcmp(name, "cycles") != 0)
            continue;
        fprintf(out, "  %-13s %14s -> %-14s",
                hd_model_text(json_object_get(columns, name), "label"),
                format_metric(run, before, name).text, format_metric(run, after, name).text);
        if (was > 0)
            fprintf(out, " %+.1f%%", 100 * (is - was) / was);
        fputc('\n', out);
    }
}

static void print_changes(FILE *out, const json_t *runs, const json_t *changes)
{
    const json_t *config = json_object_get(changes, "config");
    fputs(json_array_size(config) ? "\nConfiguration\n" : "\nThe configurations are the same.\n",
          out);
    EACH_ROW(config, change)
        fprintf(out, "  %s: %s -> %s\n", hd_model_text(change, "name"),
                hd_model_text(change, "before"), hd_model_text(change, "after"));

    json_t *rows = json_array(), *row;
    EACH_ROW(json_object_get(changes, "kernels"), pair) {
        double shift = json_number_value(metric(side_of(runs, pair, 1), "cycles")) -
                       json_number_value(metric(side_of(runs, pair, 0), "cycles"));
        json_array_append_new(rows, json_pack("{sO sf}", "pair", pair, "weight", fabs(shift)));
    }
    for (size_t i = 0; i < MOST_KERNELS && (row = take_heaviest(rows)); i++) {
        print_pair(out, runs, json_object_get(row, "pair"));
        json_decref(row);
    }
    print_rest(out, rows);
}

void hd_write_text(FILE *out, const json_t *report)
{
    const json_t *runs = json_object_get(report, "runs");
    const json_t *changes = json_object_get(report, "changes");
    EACH_ROW(runs, run)
        print_heading(out, run);
    if (changes)
        print_changes(out, runs, changes);
    else
        print_run(out, json_array_get(runs, 0));
}
