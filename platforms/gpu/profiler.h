/* The observer behind hd_gpu_profile, as the rest of the GPU sees it. Each function does nothing
 * for a NULL profiler. */
#pragma once

#include "platforms/gpu/gpu.h"
#include "ports/component.h"
#include "waveforms/stats.h"

typedef struct hd_profiler hd_profiler;

/* Says where the profile goes, which must stay open until the observers finish. */
bool hd_profiler_write_to(hd_profiler *profiler, hd_stats *stats, hd_error *error);
/* False if the host is out of memory. */
bool hd_profiler_add_module(hd_profiler *profiler, const hd_ptx *ptx, const char *name,
                            const char *text, size_t size);
/* When the account's launch goes to the distributor. A failure stops the run. */
void hd_profiler_add_launch(hd_profiler *profiler, hd_account account);
void hd_profiler_free(hd_profiler *profiler);
