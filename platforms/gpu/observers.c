/* What a run shows of itself: counters, and calls to observers. */
#include "components/distributor/distributor.h"
#include "platforms/gpu/energy.h"
#include "platforms/gpu/gpu_state.h"

#include <stdlib.h>

bool hd_gpu_observe(hd_gpu *gpu, const hd_observer *observer, hd_error *error)
{
    return hd_gpu_check_running(gpu, error) &&
           (hd_list_push(&gpu->observers, *observer) || hd_fail_no_memory(error));
}

const hd_counter_group *hd_gpu_counter_groups(const hd_gpu *gpu, size_t *count)
{
    return hd_engine_groups(gpu->machine.engine, count);
}

hd_counter_place hd_gpu_find_counter(const hd_gpu *gpu, const char *name)
{
    size_t count = 0, column = 0, length = strcspn(name, ".");
    const char *own = name + length + (name[length] == '.');
    const hd_counter_group *groups = hd_gpu_counter_groups(gpu, &count);
    for (const hd_counter_group *group = groups; group != groups + count; group++) {
        bool in_group = *group->name == *name && strncmp(name, group->name, length) == 0 &&
                        !group->name[length];
        for (size_t i = 0; in_group && i < group->counter_count; i++)
            if (*group->counters[i].name == *own && strcmp(own, group->counters[i].name) == 0)
                return (hd_counter_place){group, i, column + i};
        column += group->counter_count;
    }
    return (hd_counter_place){0};
}

bool hd_gpu_counter(hd_gpu *gpu, const char *name, uint64_t *value, hd_error *error)
{
    hd_counter_place place = hd_gpu_find_counter(gpu, name);
    if (!place.group)
        return hd_fail(error, HD_ERROR_NOT_FOUND,
                       "this GPU has no counter '%s'%s; the manual's page on "
                       "parameters lists them",
                       name, hd_gpu_is_functional(gpu) ? " in functional mode" : "");
    *value = hd_counter_total(place.group, place.index);
    return true;
}

/* Calls one function of every observer that has it. */
#define TELL(gpu, function, ...)                                                       \
    for (size_t i = 0; i < (gpu)->observers.count; i++) {                              \
        const hd_observer *observer = &(gpu)->observers.items[i];                      \
        hd_error error;                                                                \
        if (observer->function && !observer->function(observer->context, __VA_ARGS__)) \
            observer_failed(gpu, &error);                                              \
    }

static void observer_failed(hd_gpu *gpu, const hd_error *error)
{
    hd_host_stop(gpu, error);
    if (gpu->observer_failure.status == HD_OK)
        gpu->observer_failure = *error;
}

void hd_tell_sample(hd_gpu *gpu)
{
    gpu->sampled = hd_gpu_cycles(gpu);
    TELL(gpu, sample, gpu->sampled, &error)
}

void hd_tell_report(hd_gpu *gpu)
{
    TELL(gpu, report, &error)
}

void hd_tell_pulse(hd_gpu *gpu)
{
    TELL(gpu, pulse, &error)
}

void hd_tell_step(hd_gpu *gpu)
{
    TELL(gpu, step, gpu->now, &error)
}

void hd_tell_printing(hd_gpu *gpu)
{
    TELL(gpu, printing, &error)
}

void hd_tell_idle(hd_gpu *gpu)
{
    TELL(gpu, idle, &error)
}

void hd_tell_kernel(hd_gpu *gpu, const hd_job_report *report)
{
    const hd_command *command = gpu->running[report->account];
    const hd_launch *launch = &command->kernel.launch;
    hd_engine_close_account(gpu->machine.engine, report->account, gpu->kernel_counters);
    if (gpu->machine.meter)
        hd_energy_price_share(gpu->machine.meter, gpu->kernel_counters);
    hd_cycle end = hd_min(report->ended, hd_gpu_cycles(gpu)), queued = hd_min(report->queued, end);
    bool skipped = command->kernel.skipped;
    queued = skipped ? end : queued;
    hd_counter_place warps = hd_gpu_find_counter(gpu, skipped ? "fast_forward.warp_instructions"
                                                              : "sm.warp_instructions");
    hd_counter_place threads = hd_gpu_find_counter(gpu, skipped ? "fast_forward.thread_instructions"
                                                                : "sm.thread_instructions");
    hd_kernel_record record = {
        .name = launch->kernel->name,
        .launch = launch->id - 1,
        .parent = (command->kernel.parent ? command->kernel.parent : launch->id) - 1,
        .stream = command->stream,
        .queued_cycle = queued,
        .start_cycle = skipped ? end : hd_min(report->started, end),
        .end_cycle = end,
        .cycles = end - queued,
        .ctas = hd_dim_count(launch->grid),
        .ctas_completed = report->blocks_completed,
        .threads_per_cta = hd_dim_count(launch->block),
        .registers = command->kernel.registers,
        .shared_bytes = launch->shared_bytes,
        .warp_instructions = gpu->kernel_counters[warps.column],
        .thread_instructions = gpu->kernel_counters[threads.column],
        .estimated = command->kernel.estimated,
        .skipped = skipped,
        .registers_estimated = hd_registers_are_estimated(launch->kernel),
        .counters = gpu->kernel_counters,
    };
    if (gpu->activities && !skipped)
        hd_activities_kernel(gpu, report, &record);
    TELL(gpu, kernel, &record, &error)
}

/* A warning starts with its place, which many threads and SMs may report. */
void hd_tell_warning(hd_gpu *gpu, const char *text)
{
    const char *end = strstr(text, ": ");
    size_t length = end ? (size_t)(end - text) : strlen(text);
    for (size_t i = 0; i < gpu->warned_places.count; i++)
        if (strncmp(gpu->warned_places.items[i], text, length) == 0 &&
            !gpu->warned_places.items[i][length])
            return;
    char *place = strndup(text, length);
    if (place && !hd_list_push(&gpu->warned_places, place))
        free(place);
    for (size_t i = 0; i < gpu->observers.count; i++)
        if (gpu->observers.items[i].warning)
            gpu->observers.items[i].warning(gpu->observers.items[i].context, text);
}

static void tell_kernels_cut_short(hd_gpu *gpu)
{
    for (size_t account = 0; account < HD_ACCOUNTS; account++) {
        const hd_command *command = gpu->running[account];
        hd_job_report report;
        if (!command ||
            !hd_distributor_progress(command->kernel.skipped ? gpu->machine.untimed.distributor
                                                             : gpu->machine.distributor,
                                     command->kernel.launch.id, (hd_account)account, &report))
            continue;
        if (gpu->fast_forward)
            hd_fast_forward_cut_short(gpu, &report);
        hd_tell_kernel(gpu, &report);
    }
}

static void tell_end(hd_gpu *gpu)
{
    if (atomic_load(&gpu->interrupted))
        hd_host_stop_interrupted(gpu);
    tell_kernels_cut_short(gpu);
    if (gpu->activities)
        hd_activities_cut_short(gpu);
    hd_engine_stir(gpu->machine.engine); /* an SoC may end within a window, where none can settle */
    if (gpu->sampled != hd_gpu_cycles(gpu) || gpu->sampled == 0)
        hd_tell_sample(gpu);
    TELL(gpu, finish, gpu->stop_reason, &error)
    if (gpu->machine.bus && gpu->machine.bus->end)
        gpu->machine.bus->end();
}

bool hd_gpu_finish(hd_gpu *gpu, hd_error *error)
{
    if (!gpu->finished)
        tell_end(gpu);
    gpu->finished = true;
    if (gpu->observer_failure.status != HD_OK)
        *error = gpu->observer_failure;
    return gpu->observer_failure.status == HD_OK;
}
