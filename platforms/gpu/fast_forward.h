/* Running launches, or the ends of them, without timing on a timed GPU. */
#pragma once

#include "components/control.h"
#include "platforms/gpu/gpu.h"

typedef struct hd_fast_forward hd_fast_forward;

/* Whether such a machine needs an untimed side. */
bool hd_fast_forward_wanted(const hd_config *config, unsigned flags);
/* Sets gpu->fast_forward if it has one. */
bool hd_fast_forward_open(hd_gpu *gpu, hd_error *error);
void hd_fast_forward_free(hd_fast_forward *f);

/* Whether the filter passes over this launch; ask once for each, in order. A child goes with its
 * parent. */
bool hd_fast_forward_skips(hd_gpu *gpu, const hd_launch_request *request);
/* Copies take no time from a skipped launch until the next timed one. */
bool hd_fast_forward_skips_copies(const hd_gpu *gpu);

/* ---- The rest only while gpu->fast_forward is there. */

/* Whether a timed kernel or copy may start now. If so, the caches are ready for it. */
bool hd_fast_forward_allows_timing(hd_gpu *gpu);
/* Whether a kernel that is being extrapolated has blocks that would go before those of this
 * priority. The distributor cannot tell, since it never sees the blocks that are left out. */
bool hd_fast_forward_fills_gpu(const hd_gpu *gpu, int priority);
/* True if it runs the job itself. Otherwise the job is to be timed, and may have been shortened. */
bool hd_fast_forward_takes(hd_gpu *gpu, hd_job *job, bool skipped);
/* The steady state of a sample starts or ends. */
void hd_fast_forward_mark(hd_gpu *gpu, hd_account account);
/* True if a job that a distributor reports as done is not the end of its kernel. */
bool hd_fast_forward_keeps(hd_gpu *gpu, const hd_job_report *report);
/* The run has ended. If that was within a kernel's estimated time, this brings the counters and the
 * report of its sample up to now. */
void hd_fast_forward_cut_short(hd_gpu *gpu, hd_job_report *report);

/* The parts of the host's tick before and after the streams advance. The second says when it next
 * has work. */
void hd_fast_forward_receive(hd_gpu *gpu, hd_cycle now);
hd_cycle hd_fast_forward_send(hd_gpu *gpu, hd_cycle now);
/* Whether nothing will come of it unless the timed side moves. */
bool hd_fast_forward_quiet(const hd_gpu *gpu);
