/* Extrapolation: which of a kernel's blocks are timed, and what the others would have cost.
 *
 * A wave is as many blocks as the GPU holds at once. Only whole waves are left out, so the timed
 * part has the kernel's own start and its own ragged end, and the rest is all steady state. */
#pragma once

#include "components/control.h"
#include "ports/engine.h"

/* Shortens the job to a sample in which at least `least` blocks end on a full machine. False, with
 * the job as it was, if that leaves nothing out. */
bool hd_estimate_plan(hd_job *job, uint64_t wave, uint64_t least);

/* What the blocks that were not timed add to the counters, between two cycles. */
typedef struct {
    hd_cycle from, until;
    uint64_t *total, *added, *step; /* each as long as an account of the ledger */
} hd_estimate;

/* `sample` is the job that hd_estimate_plan made, and `report` its end. The account must hold the
 * sample's counts, and those of the fast-forward SMs for the rest. False if memory ran out. */
bool hd_estimate_make(hd_estimate *estimate, hd_engine *engine, const hd_job *sample,
                      const hd_job_report *report);
/* Adds to the counters, at an even pace, what is due by `now`. */
void hd_estimate_count(hd_estimate *estimate, hd_engine *engine, hd_account account, hd_cycle now);
void hd_estimate_release(hd_estimate *estimate);
