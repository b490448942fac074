/* The host's end of the machine's ports. It is outside every partition, so whenever it is ticked
 * the whole machine stands at one time: that is when it samples, stops, and lets the program go on.
 */
#include "platforms/gpu/gpu_state.h"

#include <inttypes.h>
#include <string.h>

/* How often it looks for a deadlock or an interrupt, whatever stats.interval is. */
enum { WATCH_INTERVAL = 4096 };

static bool host_init(void *self, const void *setup, hd_arena *arena)
{
    (void)arena;
    ((hd_host *)self)->gpu = (hd_gpu *)setup;
    return true;
}

static void stop(hd_gpu *gpu, const char *reason, const hd_error *cause)
{
    if (gpu->stop.status != HD_OK)
        return;
    gpu->stop = *cause;
    gpu->stop_reason = reason;
}

void hd_host_stop(hd_gpu *gpu, const hd_error *cause)
{
    stop(gpu, cause->status == HD_ERROR_DEADLOCK ? "deadlock" : "fault", cause);
}

void hd_host_stop_interrupted(hd_gpu *gpu)
{
    stop(gpu, "interrupted", &(hd_error){HD_ERROR_INTERRUPTED, "the run was interrupted"});
}

static void stop_at_limit(hd_gpu *gpu, const char *name, uint64_t value)
{
    hd_error cause;
    hd_error_set(&cause, HD_ERROR_LIMIT, "the run reached limits.%s=%" PRIu64, name, value);
    stop(gpu, name, &cause);
}
#define STOP_AT_LIMIT(gpu, name) stop_at_limit(gpu, #name, (gpu)->settings.limits.name)

void hd_host_end_kernel(hd_gpu *gpu, const hd_job_report *report)
{
    hd_engine_settle(gpu->machine.engine, gpu->now);
    hd_tell_kernel(gpu, report);
    if (!hd_services_outlast(gpu, report->account))
        hd_stream_retire(gpu, gpu->running[report->account], true);
    gpu->running[report->account] = NULL;
    hd_streams_call_up(gpu);
    if (++gpu->kernels_ended == gpu->settings.limits.max_kernels)
        STOP_AT_LIMIT(gpu, max_kernels);
}

static void take_report(hd_gpu *gpu, const hd_job_report *report)
{
    switch (report->event) {
    case HD_JOB_DONE:
        if (!gpu->fast_forward || !hd_fast_forward_keeps(gpu, report))
            hd_host_end_kernel(gpu, report);
        break;
    case HD_JOB_AT_MARK:
        hd_fast_forward_mark(gpu, report->account);
        break;
    case HD_REACHED_MAX_CTAS:
        STOP_AT_LIMIT(gpu, max_ctas);
        break;
    case HD_REACHED_MAX_COMPLETED_CTAS:
        STOP_AT_LIMIT(gpu, max_completed_ctas);
        break;
    case HD_REACHED_MAX_INSTRUCTIONS:
        STOP_AT_LIMIT(gpu, max_instructions);
        break;
    }
}

static void end_copy(hd_gpu *gpu, const hd_copy *copy)
{
    hd_command *command = copy->ticket;
    gpu->copies_under_way--;
    if (command->kind == COMMAND_LAUNCH) {
        command->kernel.flushed = true;
        command->started = false;
    } else {
        hd_stream_retire(gpu, command, true);
    }
}

bool hd_host_has_messages(const hd_host *host)
{
    return hd_in_count(&host->report) || hd_in_count(&host->notice) || hd_in_count(&host->copied) ||
           hd_in_count(&host->service);
}

void hd_host_take_messages(hd_host *host)
{
    for (const hd_notice *notice; (notice = hd_peek(&host->notice)); hd_take(&host->notice)) {
        if (notice->status == HD_OK)
            hd_tell_warning(host->gpu, notice->message);
        else
            hd_host_stop(host->gpu, notice);
    }
    for (const hd_job_report *report; (report = hd_peek(&host->report)); hd_take(&host->report))
        take_report(host->gpu, report);
    for (const hd_copy *copy; (copy = hd_peek(&host->copied)); hd_take(&host->copied))
        end_copy(host->gpu, copy);
    if (hd_peek(&host->service))
        hd_services_serve(host);
}

/* A list that filled the message ends after a whole line, and says that it is not complete. */
static void mark_overflow(hd_error *report)
{
    static const char more[] = "\n  and more, for which this message has no room";
    if (strlen(report->message) + 1 < sizeof report->message)
        return;
    report->message[sizeof report->message - sizeof more] = '\0';
    char *last_line = strrchr(report->message, '\n');
    if (last_line)
        *last_line = '\0';
    hd_error_append(report, "%s", more);
}

/* Nothing is timed out: a deadlock is a machine in which everything sleeps, with work undone. */
static void watch_for_deadlock(hd_host *host)
{
    hd_gpu *gpu = host->gpu;
    if (!gpu->busy_streams.count || hd_host_has_messages(host) || hd_streams_await_peer(gpu) ||
        !hd_engine_quiet(gpu->machine.engine) || (gpu->fast_forward && !hd_fast_forward_quiet(gpu)))
        return;
    hd_error report;
    hd_error_set(
        &report, HD_ERROR_DEADLOCK,
        "deadlock: nothing on the GPU can go on. Check that every thread that a barrier or "
        "warp-level instruction waits for can reach it.");
    hd_engine_describe(gpu->machine.engine, &report);
    mark_overflow(&report);
    hd_host_stop(gpu, &report);
}

static void watch_plugins(hd_gpu *gpu)
{
    hd_error cause;
    if (!hd_parts_check(&gpu->machine.parts, &cause))
        hd_host_stop(gpu, &cause);
}

static bool goal_reached(const hd_gpu *gpu, hd_cycle now)
{
    const hd_goal *goal = &gpu->goal;
    return (goal->marker && goal->marker->reached) || !gpu->busy_streams.count ||
           now >= goal->deadline ||
           (goal->waiting && now % WATCH_INTERVAL == 0 && atomic_load(goal->waiting));
}

/* Tells observers, with settled counters, at each multiple of `interval`. Returns the next. */
static hd_cycle tell_every(hd_gpu *gpu, hd_cycle interval, void (*tell)(hd_gpu *gpu), hd_cycle now)
{
    if (!interval)
        return HD_NEVER;
    if (now && now % interval == 0 && !hd_gpu_is_functional(gpu)) {
        hd_engine_settle(gpu->machine.engine, gpu->now);
        tell(gpu);
    }
    return hd_round_up(now + 1, interval);
}

static hd_cycle host_tick(void *self, hd_cycle now)
{
    hd_host *host = self;
    hd_gpu *gpu = host->gpu;
    const hd_settings *settings = &gpu->settings;
    hd_cycle last = settings->limits.max_cycles && !hd_gpu_is_functional(gpu)
                        ? settings->limits.max_cycles
                        : HD_NEVER;

    if (now % WATCH_INTERVAL == 0)
        watch_plugins(gpu);
    /* Before anything is sent, since that would not have reached the machine yet. */
    if (now % WATCH_INTERVAL == 0 && gpu->seen_commands == gpu->commands)
        watch_for_deadlock(host);
    if (gpu->activities)
        hd_activities_collect(gpu);
    hd_host_take_messages(host);
    if (gpu->fast_forward)
        hd_fast_forward_receive(gpu, now);
    gpu->seen_commands = gpu->commands;
    if (now >= last)
        STOP_AT_LIMIT(gpu, max_cycles);
    if (atomic_load(&gpu->interrupted))
        hd_host_stop_interrupted(gpu);
    if (gpu->stop.status == HD_OK)
        hd_streams_advance(gpu);
    hd_cycle next =
        hd_min(hd_round_up(now + 1, WATCH_INTERVAL),
               hd_min(tell_every(gpu, settings->stats.interval, hd_tell_sample, now),
                      tell_every(gpu, settings->stats.print_interval, hd_tell_report, now)));
    if (gpu->fast_forward)
        next = hd_min(next, hd_fast_forward_send(gpu, now));
    hd_tell_pulse(gpu);

    if (gpu->machine.parts.count && goal_reached(gpu, now))
        watch_plugins(gpu);
    gpu->paused = gpu->stop.status != HD_OK || goal_reached(gpu, now);
    return gpu->paused ? HD_NEVER : hd_min(next, hd_min(last, gpu->goal.deadline));
}

const hd_class hd_host_class = {
    .name = "host",
    .size = sizeof(hd_host),
    .ports = HD_PORTS(HD_OUT(hd_host, job, hd_job), HD_IN(hd_host, report, hd_job_report),
                      HD_IN(hd_host, notice, hd_notice), HD_OUT(hd_host, copy, hd_copy),
                      HD_IN(hd_host, copied, hd_copy), HD_IN(hd_host, service, hd_service_request),
                      HD_OUT(hd_host, answer, hd_dispatch)),
    .init = host_init,
    .tick = host_tick,
};
