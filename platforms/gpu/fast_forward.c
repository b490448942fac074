/* The machine has a second distributor and a set of functional SMs, which work on the storage
 * itself. The two sides never work at once: one drains before the other starts, L2 hands over its
 * dirty data, and later takes the new data into the lines that its tags then name. */
#include "components/memory/dram.h"
#include "components/memory/l2.h"
#include "platforms/gpu/estimate.h"
#include "platforms/gpu/filter.h"
#include "platforms/gpu/gpu_state.h"
#include "platforms/run/figure.h"

#include <stdlib.h>

/* How often a draining machine is looked at. */
enum { DRAIN_STEP = 16 };

typedef enum {
    IDLE,
    TIMED,
    SAMPLED,   /* its first blocks are being timed */
    WAITING,   /* for the fast-forward side */
    FORWARDED, /* it is on that side */
    ESTIMATED, /* done, and its estimated time is passing */
} phase;

typedef struct {
    phase phase;
    bool has_sample;
    hd_job job;
    hd_job_report report; /* of the sample */
    hd_estimate estimate;
} kernel_state;

struct hd_fast_forward {
    hd_filter filter;
    bool last_was_skipped;
    size_t in_phase[ESTIMATED + 1];
    hd_cycle next_estimate; /* when one of them is next due */
    kernel_state kernels[HD_ACCOUNTS];
};

static bool extrapolates(const hd_settings *settings)
{
    return settings->limits.action == HD_EXTRAPOLATE && settings->limits.max_completed_ctas;
}

bool hd_fast_forward_wanted(const hd_config *config, unsigned flags)
{
    hd_settings settings = hd_settings_of(config);
    return !(flags & HD_GPU_FUNCTIONAL) && (hd_filter_is_set(config) || extrapolates(&settings));
}

bool hd_fast_forward_open(hd_gpu *gpu, hd_error *error)
{
    if (!gpu->machine.untimed.host)
        return true;
    gpu->fast_forward = calloc(1, sizeof *gpu->fast_forward);
    if (!gpu->fast_forward)
        return hd_fail_no_memory(error);
    gpu->fast_forward->in_phase[IDLE] = HD_ACCOUNTS;
    return hd_filter_init(&gpu->fast_forward->filter, gpu->config, error);
}

void hd_fast_forward_free(hd_fast_forward *f)
{
    if (!f)
        return;
    hd_filter_release(&f->filter);
    for (size_t i = 0; i < HD_ACCOUNTS; i++)
        hd_estimate_release(&f->kernels[i].estimate);
    free(f);
}

static void enter(hd_fast_forward *f, kernel_state *kernel, phase next)
{
    f->in_phase[kernel->phase]--;
    f->in_phase[next]++;
    kernel->phase = next;
}

/* ---- Changing sides */

static bool timed_side_has_drained(const hd_gpu *gpu)
{
    const hd_fast_forward *f = gpu->fast_forward;
    const hd_machine *machine = &gpu->machine;
    bool drained = !f->in_phase[TIMED] && !f->in_phase[SAMPLED] && !gpu->copies_under_way;
    for (size_t i = 0; drained && i < machine->slices.count; i++)
        drained = hd_l2_idle(machine->slices.items[i]);
    for (size_t i = 0; drained && i < machine->channels.count; i++)
        drained = hd_dram_has_stored_all(machine->channels.items[i]);
    return drained && hd_parts_drained(&machine->parts);
}

static void change_sides(hd_machine *machine, bool to_untimed)
{
    const hd_range all = {HD_HEAP_BASE, HD_MEMORY_END - HD_HEAP_BASE};
    if (to_untimed)
        hd_machine_publish(machine, all, &(hd_ranges){0});
    else
        hd_machine_reload(machine, all, &(hd_ranges){0});
    machine->untimed.active = to_untimed;
}

bool hd_fast_forward_allows_timing(hd_gpu *gpu)
{
    const hd_fast_forward *f = gpu->fast_forward;
    if (f->in_phase[WAITING] || f->in_phase[FORWARDED])
        return false;
    if (gpu->machine.untimed.active)
        change_sides(&gpu->machine, false);
    return true;
}

bool hd_fast_forward_skips_copies(const hd_gpu *gpu)
{
    return gpu->fast_forward && gpu->machine.untimed.active && gpu->fast_forward->last_was_skipped;
}

/* ---- Kernels */

bool hd_fast_forward_skips(hd_gpu *gpu, const hd_launch_request *request)
{
    if (!gpu->fast_forward)
        return false;
    for (size_t i = 0; request->parent && i < HD_ACCOUNTS; i++)
        if (gpu->running[i] && gpu->running[i]->kernel.launch.id == request->parent)
            return gpu->running[i]->kernel.skipped;
    const hd_kernel *kernel = request->kernel;
    char *plain = hd_figure_demangle(kernel->name);
    bool is_timed = hd_filter_next(&gpu->fast_forward->filter, kernel->name, plain);
    free(plain);
    return !is_timed;
}

bool hd_fast_forward_fills_gpu(const hd_gpu *gpu, int priority)
{
    const hd_fast_forward *f = gpu->fast_forward;
    for (size_t i = 0, left = HD_ACCOUNTS - f->in_phase[IDLE]; left; i++) {
        const kernel_state *kernel = &f->kernels[i];
        if (kernel->phase != IDLE && kernel->has_sample && kernel->job.priority <= priority)
            return true;
        left -= kernel->phase != IDLE;
    }
    return false;
}

bool hd_fast_forward_takes(hd_gpu *gpu, hd_job *job, bool skipped)
{
    hd_fast_forward *f = gpu->fast_forward;
    kernel_state *kernel = &f->kernels[job->account];
    uint64_t wave = (uint64_t)gpu->machine.sms * hd_blocks_that_fit(job->needs, gpu->machine.sm);
    bool is_cooperative = job->launch->workspace; /* its first blocks would wait for the rest */
    kernel->has_sample = !skipped && !is_cooperative && extrapolates(&gpu->settings) &&
                         hd_estimate_plan(job, wave, gpu->settings.limits.max_completed_ctas);
    kernel->job = *job;
    f->last_was_skipped = skipped;
    enter(f, kernel, skipped ? WAITING : kernel->has_sample ? SAMPLED : TIMED);
    return skipped;
}

static void send_waiting_kernels(hd_gpu *gpu, hd_host *host)
{
    hd_fast_forward *f = gpu->fast_forward;
    for (kernel_state *kernel = f->kernels; f->in_phase[WAITING] && hd_can_send(&host->job);
         kernel++) {
        if (kernel->phase != WAITING)
            continue;
        hd_job *job = hd_send(&host->job);
        *job = kernel->job;
        job->first_block = kernel->has_sample ? job->end_block : 0;
        job->end_block = hd_dim_count(job->launch->grid);
        enter(f, kernel, FORWARDED);
    }
}

static void stop_unless(hd_gpu *gpu, bool enough_memory)
{
    hd_error error;
    if (!enough_memory && !hd_fail_no_memory(&error))
        hd_host_stop(gpu, &error);
}

void hd_fast_forward_mark(hd_gpu *gpu, hd_account account)
{
    hd_engine_settle(gpu->machine.engine, gpu->now);
    stop_unless(gpu, hd_estimate_mark(&gpu->fast_forward->kernels[account].estimate,
                                      gpu->machine.engine, account, gpu->host->component.now));
}

bool hd_fast_forward_keeps(hd_gpu *gpu, const hd_job_report *report)
{
    hd_fast_forward *f = gpu->fast_forward;
    kernel_state *kernel = &f->kernels[report->account];
    if (kernel->phase == SAMPLED) {
        kernel->report = *report;
        enter(f, kernel, WAITING);
    } else if (kernel->phase == FORWARDED && kernel->has_sample) {
        hd_engine_settle(gpu->machine.engine, gpu->now);
        stop_unless(gpu, hd_estimate_make(&kernel->estimate, gpu->machine.engine, report->account,
                                          kernel->report.ended));
        kernel->report.blocks_completed = report->blocks_completed;
        gpu->running[report->account]->kernel.estimated = true;
        enter(f, kernel, ESTIMATED);
    } else {
        enter(f, kernel, IDLE);
    }
    return kernel->phase != IDLE;
}

void hd_fast_forward_cut_short(hd_gpu *gpu, hd_job_report *report)
{
    kernel_state *kernel = &gpu->fast_forward->kernels[report->account];
    if (kernel->phase != ESTIMATED)
        return;
    hd_cycle now = gpu->host->component.now;
    hd_estimate_count(&kernel->estimate, gpu->machine.engine, report->account, now);
    hd_engine_settle(gpu->machine.engine, gpu->now);
    uint64_t left_out = kernel->report.blocks_completed - report->blocks_completed;
    report->blocks_completed += hd_estimate_due(&kernel->estimate, left_out, now);
    report->ended = HD_NEVER;
}

/* Counts on the grid of the samples, and ends the kernel when its time has come. */
static hd_cycle let_time_pass(hd_gpu *gpu, kernel_state *kernel, hd_cycle now)
{
    hd_cycle interval = gpu->settings.stats.interval, until = kernel->estimate.until;
    if (now >= until || now % interval == 0)
        hd_estimate_count(&kernel->estimate, gpu->machine.engine, kernel->job.account, now);
    if (now < until)
        return hd_min(until, hd_round_up(now + 1, interval));
    hd_estimate_release(&kernel->estimate);
    enter(gpu->fast_forward, kernel, IDLE);
    kernel->report.ended = now;
    hd_host_end_kernel(gpu, &kernel->report);
    return HD_NEVER;
}

void hd_fast_forward_receive(hd_gpu *gpu, hd_cycle now)
{
    hd_fast_forward *f = gpu->fast_forward;
    /* Its ports are visited on every cycle on which they may hold anything. */
    gpu->machine.untimed.host->now = now;
    hd_host_take_messages((hd_host *)gpu->machine.untimed.host);
    f->next_estimate = HD_NEVER;
    for (size_t i = 0; f->in_phase[ESTIMATED] && i < HD_ACCOUNTS; i++)
        if (f->kernels[i].phase == ESTIMATED && gpu->stop.status == HD_OK)
            f->next_estimate = hd_min(f->next_estimate, let_time_pass(gpu, &f->kernels[i], now));
}

hd_cycle hd_fast_forward_send(hd_gpu *gpu, hd_cycle now)
{
    hd_fast_forward *f = gpu->fast_forward;
    hd_machine *machine = &gpu->machine;
    if (f->in_phase[WAITING] && !machine->untimed.active && now % DRAIN_STEP == 0 &&
        timed_side_has_drained(gpu))
        change_sides(machine, true);
    if (machine->untimed.active)
        send_waiting_kernels(gpu, (hd_host *)machine->untimed.host);
    if (f->in_phase[FORWARDED])
        return now + 1;
    return hd_min(f->next_estimate,
                  f->in_phase[WAITING] ? hd_round_up(now + 1, DRAIN_STEP) : HD_NEVER);
}

bool hd_fast_forward_quiet(const hd_gpu *gpu)
{
    const hd_fast_forward *f = gpu->fast_forward;
    const hd_components *parts = &gpu->machine.untimed.parts;
    bool can_change_sides = f->in_phase[WAITING] && !f->in_phase[TIMED] && !f->in_phase[SAMPLED];
    bool quiet = !f->in_phase[ESTIMATED] && (!can_change_sides || f->in_phase[FORWARDED]) &&
                 !hd_host_has_messages((const hd_host *)gpu->machine.untimed.host);
    for (size_t i = 0; quiet && i < parts->count; i++)
        quiet = parts->items[i]->wake == HD_NEVER;
    return quiet;
}
