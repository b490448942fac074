/* A GPU's life: building it, waiting for it, and freeing it. */
#include "platforms/gpu/gpu_state.h"
#include "ports/follower.h"

#include <stdlib.h>

const char *hd_version(void)
{
    return HD_VERSION;
}

/* One SystemC activation is one window. */
static hd_time activate(void *context, hd_time now)
{
    hd_gpu *gpu = context;
    gpu->now = now;
    hd_tell_step(gpu);
    hd_engine_step(gpu->machine.engine, now);
    return gpu->paused ? HD_NEVER : hd_engine_next(gpu->machine.engine);
}

static bool run_until(hd_gpu *gpu, hd_goal goal, hd_error *error)
{
    gpu->goal = goal;
    gpu->paused = false;
    hd_sharing_resume(gpu);
    hd_wake(&gpu->host->component, gpu->host->component.now + 1);
    if (!hd_process_run(gpu->process, hd_engine_next(gpu->machine.engine), error))
        hd_host_stop(gpu, error);
    hd_engine_settle(gpu->machine.engine, gpu->now);
    hd_sharing_yield(gpu);
    hd_tell_idle(gpu);
    return hd_gpu_check_running(gpu, error);
}

static bool join_kernel(hd_gpu *gpu, hd_process *theirs, hd_error *error)
{
    if (theirs) {
        hd_engine_set_process(gpu->machine.engine, theirs);
        return true;
    }
    gpu->process = hd_process_new(activate, gpu, error);
    hd_engine_set_process(gpu->machine.engine, gpu->process);
    return gpu->process &&
           (!hd_engine_has_follower(gpu->machine.engine) || hd_kernel_elaborate(error));
}

/* A functional GPU has all its SMs in one partition. */
bool hd_gpu_set_threads(hd_gpu *gpu, unsigned threads, hd_error *error)
{
    if (hd_gpu_ticks(gpu))
        return hd_fail(error, HD_ERROR_INPUT,
                       "hd_gpu_set_threads: this GPU has run already; call it before the first "
                       "launch");
    assert(!gpu->profiler);
    hd_threading threading = {hd_gpu_is_functional(gpu) ? 1 : threads, HD_USUAL_GAIN};
    return hd_engine_set_threads(gpu->machine.engine, threading) || hd_fail_no_memory(error);
}

static bool build(hd_gpu *gpu, const hd_config *config, hd_error *error)
{
    if (!hd_catalog_check(config, error) || !(gpu->config = hd_config_copy(config, error)) ||
        !hd_machine_build(&gpu->machine, gpu->config, gpu->flags, &hd_host_class, gpu, error))
        return false;
    gpu->host = (hd_host *)gpu->machine.host;
    gpu->settings = hd_settings_of(config);
    gpu->capacity = hd_config_get(config, "dram.size");
    if (gpu->machine.bus)
        gpu->machine.bus->bounds = &gpu->bounds;
    gpu->flushes_l2 =
        hd_config_get(config, "l2.flush_between_kernels") && !hd_gpu_is_functional(gpu);
    gpu->times_copies = hd_config_get(config, "copy.timed") && !hd_gpu_is_functional(gpu);

    size_t groups = 0, counters = 0;
    const hd_counter_group *group = hd_gpu_counter_groups(gpu, &groups);
    for (size_t i = 0; i < groups; i++)
        counters += group[i].counter_count;
    gpu->kernel_counters = hd_arena_alloc(&gpu->machine.arena, counters, sizeof(uint64_t));
    if (!gpu->kernel_counters)
        return hd_fail_no_memory(error);

    hd_stream default_stream = 0;
    return hd_stream_new(gpu, 0, false, &default_stream, error) && hd_fast_forward_open(gpu, error);
}

hd_gpu *hd_gpu_new(const hd_config *config, unsigned flags, hd_error *error)
{
    return hd_gpu_new_with_threads(config, flags, 0, error);
}

hd_gpu *hd_gpu_new_with_threads(const hd_config *config, unsigned flags, unsigned threads,
                                hd_error *error)
{
    return hd_gpu_new_attached(config, flags, &(hd_attachment){.threads = threads}, error);
}

hd_gpu *hd_gpu_new_attached(const hd_config *config, unsigned flags,
                            const hd_attachment *attachment, hd_error *error)
{
    if (flags & ~(unsigned)(HD_GPU_FUNCTIONAL | HD_GPU_LOCKSTEP)) {
        hd_error_set(error, HD_ERROR_INPUT,
                     "hd_gpu_new: flags 0x%x are not all known; use HD_GPU_*", flags);
        return NULL;
    }
    hd_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    gpu->flags = flags;
    gpu->stop_reason = "finished";
    gpu->goal.deadline = HD_NEVER;
    gpu->machine = (hd_machine){.bus = attachment->bus,
                                .front_class = attachment->front_class,
                                .front_setup = attachment->front_setup};
    if (build(gpu, config, error) && hd_gpu_set_threads(gpu, attachment->threads, error) &&
        join_kernel(gpu, attachment->process, error))
        return gpu;
    gpu->finished = true;
    hd_gpu_free(gpu);
    return NULL;
}

void hd_gpu_free(hd_gpu *gpu)
{
    if (!gpu)
        return;
    hd_error unheard;
    hd_gpu_finish(gpu, &unheard);
    hd_process_free(gpu->process);
    hd_activities_free(gpu->activities);
    hd_fast_forward_free(gpu->fast_forward);
    hd_machine_free(&gpu->machine); /* first, since its blocks point at launches and modules */
    hd_profiler_free(gpu->profiler);
    for (size_t i = 0; i < gpu->streams.count; i++)
        while (gpu->streams.items[i].first)
            hd_stream_retire(gpu, gpu->streams.items[i].first, false);
    hd_services_free(gpu->services);
    for (size_t i = 0; i < gpu->modules.count; i++) {
        hd_ptx_free(gpu->modules.items[i]->ptx);
        free(gpu->modules.items[i]);
    }
    for (size_t i = 0; i < gpu->warned_places.count; i++)
        free(gpu->warned_places.items[i]);
    free(gpu->warned_places.items);
    free(gpu->observers.items);
    free(gpu->busy_streams.items);
    free(gpu->conditions.items);
    free(gpu->streams.items);
    free(gpu->modules.items);
    free(gpu->allocations.items);
    free(gpu->textures.items);
    hd_config_free(gpu->config);
    free(gpu);
}

bool hd_gpu_check_running(const hd_gpu *gpu, hd_error *error)
{
    if (gpu->stop.status != HD_OK) {
        *error = gpu->stop;
        return false;
    }
    return !gpu->finished ||
           hd_fail(error, HD_ERROR_INPUT,
                   "this GPU's run has been finished; make a new GPU for more work");
}

static bool wait_if(hd_gpu *gpu, bool needed, hd_goal goal, hd_error *error)
{
    if (!hd_gpu_check_running(gpu, error))
        return false;
    return !(needed || atomic_load(&gpu->interrupted)) || run_until(gpu, goal, error);
}

bool hd_gpu_wait(hd_gpu *gpu, hd_error *error)
{
    return wait_if(gpu, gpu->busy_streams.count, (hd_goal){.deadline = HD_NEVER}, error);
}

bool hd_gpu_wait_for(hd_gpu *gpu, const hd_marker *marker, hd_error *error)
{
    return wait_if(gpu, !marker->reached, (hd_goal){.marker = marker, .deadline = HD_NEVER}, error);
}

bool hd_gpu_poll(hd_gpu *gpu, hd_error *error)
{
    return hd_gpu_take_turn(gpu, (hd_turn){.one_step = true}, error);
}

bool hd_gpu_busy(const hd_gpu *gpu)
{
    return gpu->busy_streams.count;
}

bool hd_gpu_take_turn(hd_gpu *gpu, hd_turn turn, hd_error *error)
{
    hd_cycle step_end = gpu->host->component.now + gpu->settings.host.query_step;
    hd_goal goal = {turn.marker, turn.one_step ? step_end : HD_NEVER, turn.waiting};
    return wait_if(gpu, hd_gpu_busy(gpu), goal, error);
}

void hd_gpu_interrupt(hd_gpu *gpu)
{
    atomic_store(&gpu->interrupted, true);
}

const hd_error *hd_gpu_stopped(const hd_gpu *gpu)
{
    return gpu->stop.status == HD_OK ? NULL : &gpu->stop;
}

const char *hd_gpu_stop_reason(const hd_gpu *gpu)
{
    return gpu->stop_reason;
}

uint64_t hd_gpu_cycles(const hd_gpu *gpu)
{
    return hd_gpu_is_functional(gpu) ? 0 : gpu->host->component.now;
}

uint64_t hd_gpu_ticks(const hd_gpu *gpu)
{
    return hd_engine_ticks(gpu->machine.engine);
}

unsigned hd_gpu_threads(const hd_gpu *gpu)
{
    return hd_engine_threads(gpu->machine.engine);
}

double hd_gpu_parallel_seconds(const hd_gpu *gpu)
{
    return hd_engine_parallel_seconds(gpu->machine.engine);
}

const hd_config *hd_gpu_config(const hd_gpu *gpu)
{
    return gpu->config;
}

unsigned hd_gpu_flags(const hd_gpu *gpu)
{
    return gpu->flags;
}
