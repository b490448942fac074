/* What the user sees while a sweep runs. */
#include "base/host_time.h"
#include "platforms/report/model.h"
#include "platforms/run/figure.h"
#include "platforms/sweep/command.h"
#include "platforms/sweep/folder.h"
#include "platforms/sweep/sweep.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FAILURES_SHOWN = 20 };

/* In seconds. */
static const double screen_interval = 0.25, log_interval = 30, table_interval = 60;
/* A large table is written less often, so that it takes no more of the time than this. */
static const double table_share = 0.005;

void hd_progress_start(hd_sweep *sweep)
{
    sweep->progress.started = hd_host_seconds();
    sweep->progress.table_due = sweep->progress.started + table_interval;
}

void hd_progress_clear(hd_sweep *sweep)
{
    if (sweep->progress.is_on_screen)
        fputs("\r\033[K", stderr);
    sweep->progress.is_on_screen = false;
}

static void show_failure(hd_sweep *sweep, size_t run, const json_t *result)
{
    if (++sweep->progress.failed > FAILURES_SHOWN + 1)
        return;
    hd_error line;
    hd_error_set(&line, HD_ERROR_INPUT, "%s failed at ",
                 hd_sweep_workload_of(sweep, run)->node->key);
    hd_spec_append_point(&sweep->spec, hd_sweep_point_of(sweep, run), &line);
    hd_error_append(&line, ": %s", hd_model_text(result, "cause"));
    hd_progress_clear(sweep);
    fprintf(stderr, "heddle: warning: %s\n",
            sweep->progress.failed > FAILURES_SHOWN ? "further failures are only in the table"
                                                    : line.message);
}

bool hd_progress_collect(hd_sweep *sweep, size_t run)
{
    json_t *result = hd_folder_read_result(sweep->folder.text, sweep->keys[run]);
    if (!result)
        return false;
    sweep->progress.done++;
    if (strcmp(hd_model_text(result, "status"), "ok") != 0)
        show_failure(sweep, run, result);
    json_decref(result);
    return true;
}

static void print_duration(double seconds)
{
    if (seconds < 120)
        fprintf(stderr, "%.0f s", ceil(seconds));
    else if (seconds < 7200)
        fprintf(stderr, "%.0f min", seconds / 60);
    else
        fprintf(stderr, "%.1f h", seconds / 3600);
}

static void print_line(hd_sweep *sweep, double now)
{
    size_t done = sweep->progress.done, left = sweep->pending.count - done;
    bool is_screen = isatty(STDERR_FILENO);
    sweep->progress.line_due = now + (is_screen ? screen_interval : log_interval);
    sweep->progress.is_on_screen = is_screen;
    fprintf(stderr, "%sheddle: %s of %s runs done", is_screen ? "\r" : "",
            hd_figure_count(sweep->runs - left).text, hd_figure_count(sweep->runs).text);
    if (sweep->progress.failed)
        fprintf(stderr, ", %s failed", hd_figure_count(sweep->progress.failed).text);
    if (done) {
        fputs(", about ", stderr);
        print_duration((now - sweep->progress.started) * (double)left / (double)done);
        fputs(" left", stderr);
    }
    fputs(is_screen ? "\033[K" : "\n", stderr);
}

void hd_progress_show(hd_sweep *sweep)
{
    double now = hd_host_seconds();
    if (sweep->progress.done == sweep->pending.count)
        return;
    if (now >= sweep->progress.line_due && (sweep->progress.done || isatty(STDERR_FILENO)))
        print_line(sweep, now);
    if (now >= sweep->progress.table_due) {
        hd_error ignored; /* the last attempt will tell */
        hd_sweep_write_table(sweep, &(hd_table_counts){0}, &ignored);
        sweep->progress.table_due =
            now + fmax(table_interval, (hd_host_seconds() - now) / table_share);
    }
}
