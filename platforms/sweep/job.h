/* One run: a workload at a point. A job is JSON, so that it can travel to another machine:
 *
 *   folder, key      where its results go
 *   directory        where it runs
 *   options, command for `heddle run`
 *   timeout, memory  its limits, or 0
 *   stamps           of its inputs */
#pragma once

#include "platforms/sweep/command.h"

/* Runs the job and records its result, be that a failure. A signal among the held `signals`
 * abandons it, with HD_ERROR_INTERRUPTED. */
bool hd_job_run(const json_t *job, const sigset_t *signals, hd_error *error);

/* ---- Its parts */

/* Adds the table's figures, from the files that `heddle run` left in `scratch`. */
bool hd_outcome_add_figures(const char *scratch, json_t *result, hd_error *error);
/* Why a run that ended with this status of wait() failed, from what it printed. */
json_t *hd_outcome_cause(const char *scratch, int status);
