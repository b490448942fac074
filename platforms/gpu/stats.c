/* hd_gpu_write_stats: the HDF5 stream as an observer of a GPU. */
#include "waveforms/stats.h"

#include "platforms/config/config.h"
#include "platforms/gpu/gpu_state.h"

#include <stdlib.h>

static bool on_sample(void *stats, uint64_t cycle, hd_error *error)
{
    return hd_stats_sample(stats, cycle, error);
}

static bool on_kernel(void *stats, const hd_kernel_record *record, hd_error *error)
{
    return hd_stats_kernel(stats, record, error);
}

static bool on_pulse(void *stats, hd_error *error)
{
    return hd_stats_flush_if_due(stats, error);
}

static bool on_idle(void *stats, hd_error *error)
{
    return hd_stats_flush(stats, error);
}

static bool on_finish(void *stats, const char *stop_reason, hd_error *error)
{
    return hd_stats_close(stats, stop_reason, error);
}

bool hd_gpu_write_stats(hd_gpu *gpu, const char *path, hd_error *error)
{
    char *config = hd_config_yaml(hd_gpu_config(gpu));
    if (!config)
        return hd_fail_no_memory(error);
    hd_stats_run run = {
        .version = hd_version(),
        .gpu = hd_config_name(hd_gpu_config(gpu)),
        .mode = hd_gpu_flags(gpu) & HD_GPU_FUNCTIONAL ? "functional" : "timing",
        .config = config,
    };
    run.groups = hd_gpu_counter_groups(gpu, &run.group_count);
    hd_stats *stats = hd_stats_open(path, &run, error);
    free(config);
    if (!stats)
        return false;

    hd_observer observer = {.context = stats,
                            .sample = on_sample,
                            .pulse = on_pulse,
                            .kernel = on_kernel,
                            .idle = on_idle,
                            .finish = on_finish};
    if (hd_gpu_observe(gpu, &observer, error))
        return hd_profiler_write_to(gpu->profiler, stats, error);
    hd_stats_close(stats, "fault", &(hd_error){0});
    return false;
}
