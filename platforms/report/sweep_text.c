/* A sweep's summary, for a terminal. */
#include "base/bits.h"
#include "platforms/report/sweep.h"
#include "platforms/report/writers.h"
#include "platforms/run/figure.h"

#include <string.h>

enum { MOST_LINES = 25, LEAST_WIDTH = 9 };

static int width_of(const json_t *name)
{
    return (int)hd_max(json_string_length(name), LEAST_WIDTH);
}

static void print_front_row(FILE *out, const json_t *params, const json_t *point, const json_t *row)
{
    EACH_ROW(json_object_get(point, "values"), value)
        fprintf(out, "  %*s", width_of(json_array_get(params, value_index)),
                json_string_value(value));
    fprintf(out, "  %9s  %9s  %7.1f mm2  %9s%s\n",
            hd_figure_scaled(hd_model_number(row, "seconds"), "s").text,
            hd_figure_scaled(hd_model_number(row, "energy_joules"), "J").text,
            hd_model_number(row, "area_mm2"),
            hd_figure_scaled(hd_model_number(row, "power_watts"), "W").text,
            json_object_get(row, "estimated") ? "  estimated" : "");
}

static void print_front(FILE *out, const json_t *sweep, const json_t *view)
{
    const json_t *front = json_object_get(view, "front"),
                 *params = json_object_get(sweep, "params");
    size_t count = json_array_size(front), shown = hd_min(count, MOST_LINES);
    fprintf(out, "\nPareto front over time, energy and area, for %s: %s",
            hd_model_text(view, "name"), hd_figure_count(count).text);
    fprintf(out,
            shown < count ? " points, of which %zu evenly spread\n"
            : count == 1  ? " point\n"
                          : " points\n",
            shown);
    EACH_ROW(params, name)
        fprintf(out, "  %*s", width_of(name), json_string_value(name));
    fprintf(out, "  %9s  %9s  %11s  %9s\n", "time", "energy", "area", "power");
    for (size_t i = 0; i < shown; i++) {
        size_t point = (size_t)json_integer_value(
            json_array_get(front, i ? i * (count - 1) / (shown - 1) : 0));
        print_front_row(out, params, json_array_get(json_object_get(sweep, "points"), point),
                        json_array_get(json_object_get(view, "rows"), point));
    }
}

static void print_effect(FILE *out, const json_t *axis, size_t index, const json_t *effects)
{
    static const char *const figures[] = {HD_SWEEP_FIGURES};
    const json_t *levels = json_object_get(axis, "levels");
    size_t count = json_array_size(levels), shown = hd_min(count, MOST_LINES);
    fprintf(out, "  %-32s %8s %8s %8s\n", hd_model_text(axis, "name"), "time", "energy", "area");
    for (size_t i = 0; i < shown; i++) {
        size_t level = i ? i * (count - 1) / (shown - 1) : 0;
        fprintf(out, "    %-30s", json_string_value(json_array_get(levels, level)));
        for (size_t f = 0; f < HD_SWEEP_OBJECTIVES; f++) {
            const json_t *factor =
                json_array_get(json_array_get(json_object_get(effects, figures[f]), index), level);
            fprintf(out, json_is_real(factor) ? " %8.3f" : "        -", json_real_value(factor));
        }
        fputc('\n', out);
    }
}

static void print_bottlenecks(FILE *out, const json_t *view)
{
    json_t *counts = json_object();
    EACH_ROW(json_object_get(view, "rows"), row)
        hd_model_add(
            counts,
            hd_model_text(row, json_object_get(row, "bottleneck") ? "bottleneck" : "status"), 1);
    const char *separator = ": ";
    fprintf(out, "  %s", hd_model_text(view, "name"));
    EACH_COLUMN(counts, name) {
        fprintf(out, "%s%s at %s", separator, name,
                hd_figure_count((uint64_t)hd_model_integer(counts, name)).text);
        separator = ", ";
    }
    fputc('\n', out);
    json_decref(counts);
}

static void print_remarks(FILE *out, const json_t *view)
{
    size_t missing = 0, estimated = 0, cut_short = 0;
    EACH_ROW(json_object_get(view, "rows"), row) {
        missing += strcmp(hd_model_text(row, "status"), "ok") != 0;
        estimated += json_object_get(row, "estimated") != NULL;
        cut_short += json_object_get(row, "cut_short") != NULL;
    }
    if (json_object_get(view, "is_combined"))
        fputs("Time and energy are geometric means over the workloads, and power is the highest.\n",
              out);
    if (missing)
        fprintf(out, "Points left out, since a run failed or is not done: %zu.\n", missing);
    if (cut_short)
        fprintf(out, "Points at which a limit ended a run, and which may do less work: %zu.\n",
                cut_short);
    if (estimated)
        fprintf(out, "Points whose figures are estimated by extrapolation: %zu.\n", estimated);
}

void hd_write_sweep_text(FILE *out, const json_t *report)
{
    const json_t *views = json_object_get(report, "views"), *first = json_array_get(views, 0);
    fprintf(out, "%s: %s points around %s (%s)\n", hd_model_text(report, "path"),
            hd_figure_count(json_array_size(json_object_get(report, "points"))).text,
            hd_model_text(report, "gpu"), hd_model_text(report, "design"));
    print_remarks(out, first);
    print_front(out, report, first);
    fputs("\nEffects, as factors on each axis's first level\n", out);
    EACH_ROW(json_object_get(report, "axes"), axis)
        print_effect(out, axis, axis_index, json_object_get(first, "effects"));
    fputs("\nBottlenecks, and at how many points\n", out);
    EACH_ROW(views, view)
        if (!json_object_get(view, "is_combined"))
            print_bottlenecks(out, view);
}
