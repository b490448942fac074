/* Waveforms of a GPU's run. */
#pragma once

#include "platforms/gpu/gpu.h"
#include "waveforms/waves/waves.h"

enum { HD_WAVES_LIST = 2048 };

/* What to record. It holds no pointer, so that it can be handed to another process. A zeroed one
 * gives the default: one SM, one L2 slice and one DRAM channel, while kernels run. */
typedef struct {
    char signals[HD_WAVES_LIST]; /* globs, with commas between them */
    char kernels[HD_WAVES_LIST]; /* likewise: launch numbers, and globs for part of a name */
    bool has_cycles;
    uint64_t first_cycle, end_cycle; /* of clock.core; the second may be UINT64_MAX */
} hd_wave_selection;

typedef void hd_probe_visitor(void *context, const char *scope, const hd_probe *probe);

/* Every probe that a GPU has, once. A scope is such as "sm.warpN", or "PORT". */
void hd_catalog_probes(const hd_config *config, hd_probe_visitor *visit, void *context);

/* Before the GPU's first command. `path` ends in .vcd or .fst. */
bool hd_gpu_write_waves(hd_gpu *gpu, const char *path, const hd_wave_selection *selection,
                        hd_error *error);
/* Only whether every glob of signals selects something. */
bool hd_gpu_check_waves(hd_gpu *gpu, const char *path, const hd_wave_selection *selection,
                        hd_error *error);
/* For a caller that advances and closes them itself. The selection's kernels play no part. */
hd_waves *hd_gpu_open_waves(hd_gpu *gpu, hd_wave_sink sink, const hd_wave_selection *selection,
                            hd_error *error);
