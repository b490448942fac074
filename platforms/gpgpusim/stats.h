/* --gpgpusim-stats: the lines of GPGPU-Sim's output that Accel-Sim's scripts collect. */
#pragma once

#include "base/list.h"
#include "platforms/run/tally.h"

#include <stdio.h>

typedef struct {
    uint64_t start, end;
} hd_cycle_span;

/* Zeroed but for `gpu` and `out`, to begin with. */
typedef struct {
    const hd_gpu *gpu;
    FILE *out;
    /* Of the kernels so far. Its cycles are those in which any held a slot. */
    hd_tally total;
    HD_LIST(hd_cycle_span) busy; /* those cycles, in order */
    bool cut_short;
} hd_gpgpusim_stats;

void hd_gpgpusim_stats_begin(const hd_gpgpusim_stats *stats);
/* `seconds` is the wall-clock time that the run has taken. */
bool hd_gpgpusim_stats_kernel(hd_gpgpusim_stats *stats, const hd_kernel_record *record,
                              double seconds, hd_error *error);
/* The scripts take a run without the closing line for a crash, so only a good one gets it. */
void hd_gpgpusim_stats_end(const hd_gpgpusim_stats *stats, bool succeeded);
void hd_gpgpusim_stats_free(hd_gpgpusim_stats *stats);
