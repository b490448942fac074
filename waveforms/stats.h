/* Streams counters and kernel records to an HDF5 file; docs/statistics.md has the layout.
 *
 * This side only finds what changed and sends it to a process of its own (waveforms/hdf5/), which
 * writes the file. That process completes the file even if this one is killed, keeps it fresh while
 * the host program is busy elsewhere, and shares no HDF5 library with the host program. */
#pragma once

#include "ports/kernel_record.h"
#include "ports/profile_record.h"

typedef struct hd_stats hd_stats;

typedef struct {
    const char *version;            /* Heddle's */
    const char *gpu;                /* the configuration's name */
    const char *mode;               /* "timing" or "functional" */
    const char *config;             /* a complete configuration file */
    const hd_counter_group *groups; /* must outlive the hd_stats */
    size_t group_count;
} hd_stats_run;

/* On success `path` is already a valid file, with no samples yet. */
hd_stats *hd_stats_open(const char *path, const hd_stats_run *run, hd_error *error);

/* After one of these has failed, all fail alike, and the file keeps its last good state. */
bool hd_stats_sample(hd_stats *stats, uint64_t cycle, hd_error *error);
bool hd_stats_kernel(hd_stats *stats, const hd_kernel_record *record, hd_error *error);
/* Adds /profile, which the next two need. */
bool hd_stats_begin_profile(hd_stats *stats, uint64_t schedulers, hd_error *error);
/* Each replaces what was sent before for that file or launch. */
bool hd_stats_file(hd_stats *stats, uint64_t number, const hd_profile_file *file, hd_error *error);
bool hd_stats_profile(hd_stats *stats, const hd_profile_record *record, hd_error *error);
/* Recent samples and kernels are held back to be sent together. Call the first before a pause, and
 * the second often otherwise. */
bool hd_stats_flush(hd_stats *stats, hd_error *error);
bool hd_stats_flush_if_due(hd_stats *stats, hd_error *error);

/* Waits until the file is complete. Frees `stats`, whether or not it succeeds. */
bool hd_stats_close(hd_stats *stats, const char *stop_reason, hd_error *error);
