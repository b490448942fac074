/* A sweep: every workload at every point. Run r is workload r % workloads at point r / workloads.
 */
#pragma once

#include "platforms/sweep/design.h"
#include "platforms/sweep/path.h"

#include <signal.h>

typedef struct {
    hd_spec spec;
    hd_points points;
    size_t runs;
    uint64_t *keys;            /* of each run: all that its results depend on, hashed */
    hd_path folder, directory; /* the results', and the spec's; both absolute */
    HD_LIST(uint32_t) pending; /* runs to be done */
    unsigned jobs;             /* the most at once; 0 leaves that to the machine */
    sigset_t signals;          /* that are held back */
    int interruption;          /* the signal that stopped the sweep, or 0 */
    struct {
        size_t done, failed; /* of those pending */
        double started, line_due, table_due;
        bool is_on_screen;
    } progress;
} hd_sweep;

static inline const uint32_t *hd_sweep_point(const hd_sweep *sweep, size_t point)
{
    return sweep->points.levels.items + point * sweep->spec.axes.count;
}

static inline const uint32_t *hd_sweep_point_of(const hd_sweep *sweep, size_t run)
{
    return hd_sweep_point(sweep, run / sweep->spec.workloads.count);
}

static inline hd_workload *hd_sweep_workload_of(const hd_sweep *sweep, size_t run)
{
    return &sweep->spec.workloads.items[run % sweep->spec.workloads.count];
}

/* ---- plan.c */

/* Reads the spec and checks every run, without writing anything. */
bool hd_sweep_plan(hd_sweep *sweep, const char *spec, hd_error *error);
/* Has `heddle run` check each launch file, at the first point. */
bool hd_sweep_check_launch_files(hd_sweep *sweep, hd_error *error);
void hd_sweep_free(hd_sweep *sweep);
/* Lists the runs that have no result, or that ended at a limit which has been raised since; with
 * `retry`, all that failed. */
bool hd_sweep_find_pending(hd_sweep *sweep, bool retry, hd_error *error);
/* See job.h. */
json_t *hd_sweep_job(const hd_sweep *sweep, size_t run);

/* ---- local.c and slurm.c: two ways to do the pending runs. An interruption is no failure. */

bool hd_sweep_run_locally(hd_sweep *sweep, hd_error *error);
bool hd_sweep_run_on_slurm(hd_sweep *sweep, hd_error *error);
/* What a task of a job array does. */
bool hd_slurm_run_task(const char *batch, hd_error *error);

/* ---- progress.c */

void hd_progress_start(hd_sweep *sweep);
/* Counts a pending run as done, if it has a result. */
bool hd_progress_collect(hd_sweep *sweep, size_t run);
/* Shows how far the sweep is, and now and then writes the table. */
void hd_progress_show(hd_sweep *sweep);
/* Makes way for other messages. */
void hd_progress_clear(hd_sweep *sweep);

/* ---- table.c */

typedef struct {
    size_t ok, failed, pending;
} hd_table_counts;

/* Replaces results.h5 and results.csv. */
bool hd_sweep_write_table(const hd_sweep *sweep, hd_table_counts *counts, hd_error *error);
