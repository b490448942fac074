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

/* A zeroed one has seen no mark. */
typedef struct {
    hd_cycle steady_cycles; /* between the marks */
    hd_cycle from, until;   /* the time of the blocks that were left out */
    /* Each is as long as an account of the ledger: the counts between the marks, those that the
     * other blocks add, how much of that has been added, and room for the next step. */
    uint64_t *steady, *total, *added, *step;
} hd_estimate;

/* These two need settled counters, and return false if memory ran out. */

/* At each of the sample's marks. */
bool hd_estimate_mark(hd_estimate *estimate, hd_engine *engine, hd_account account, hd_cycle now);
/* When the fast-forward SMs have run the other blocks. The sample had `ended` before. */
bool hd_estimate_make(hd_estimate *estimate, hd_engine *engine, hd_account account, hd_cycle ended);
/* How much of an amount that the other blocks add, at an even pace, is due by `now`. */
uint64_t hd_estimate_due(const hd_estimate *estimate, uint64_t amount, hd_cycle now);
/* Adds to the counters what is due. */
void hd_estimate_count(hd_estimate *estimate, hd_engine *engine, hd_account account, hd_cycle now);
void hd_estimate_release(hd_estimate *estimate);
