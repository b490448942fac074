/* hd_gpu_profile: gathers what the SMs noted for each operation into lines, and sends those to the
 * statistics when a kernel ends, and now and then while it runs. */
#include "platforms/gpu/profiler.h"

#include "components/cluster/profile.h"
#include "components/distributor/distributor.h"
#include "platforms/gpu/gpu_state.h"
#include "platforms/gpu/profile_files.h"
#include "waveforms/stats_messages.h"

#include <stdlib.h>

enum { REFRESH_MILLISECONDS = 500 };

typedef struct {
    hd_op_place place;
    const hd_op_profile *counts;
} reached_op;

struct hd_profiler {
    hd_gpu *gpu;
    uint64_t schedulers;
    uint64_t refresh_at;
    hd_profile_files files;
    size_t teams; /* of SMs that never run at once, and so can add to the same tallies */
    hd_launch_profile (*launches)[HD_ACCOUNTS]; /* for each of them */
    struct {
        uint64_t file;
        uint32_t listed; /* operations, when its listing was last written */
    } code[HD_ACCOUNTS];
    /* Of the launch that is being sent: */
    hd_launch_profile sum;
    HD_LIST(reached_op) reached;
    HD_LIST(hd_profile_line) lines;
    HD_LIST(hd_profile_bin) bins;
};

/* ---- From operations to lines */

static int by_line(const void *a, const void *b)
{
    const hd_op *x = ((const reached_op *)a)->place.op, *y = ((const reached_op *)b)->place.op;
    if (x->line != y->line)
        return x->line < y->line ? -1 : 1;
    const uint32_t x_pc = ((const reached_op *)a)->place.pc,
                   y_pc = ((const reached_op *)b)->place.pc;
    if (x_pc != y_pc)
        return x_pc < y_pc ? -1 : 1;
    return (x->index > y->index) - (x->index < y->index);
}

static bool list_reached(hd_profiler *p, const hd_kernel *kernel, const hd_launch_profile *launch)
{
    static const hd_op_profile untouched;
    p->reached.count = 0;
    for (uint32_t i = 0; i < launch->op_count; i++)
        if (memcmp(&launch->ops[i], &untouched, sizeof untouched) != 0 &&
            !hd_list_push(&p->reached,
                          (reached_op){kernel->source->locate(kernel, i), &launch->ops[i]}))
            return false;
    if (p->reached.count)
        qsort(p->reached.items, p->reached.count, sizeof *p->reached.items, by_line);
    return true;
}

/* `earlier` is the line's executions at other places: the other copies of an unrolled loop. */
static void add_op(hd_profile_line *line, const reached_op *op, uint64_t earlier)
{
    uint64_t executions = hd_max(line->executions, earlier + op->counts->executions);
#define ADD(name, ...) line->name += op->counts->name;
    HD_LINE_COUNTS(ADD)
#undef ADD
    line->executions = executions; /* the parts of an expansion are one execution */
    line->warp_instructions += op->counts->executions * op->place.op->instructions;
}

static bool add_bins(hd_profiler *p, const hd_profile_line *line, const reached_op *first,
                     const reached_op *end)
{
    for (unsigned i = 0; line->loads && i < HD_LATENCY_BINS; i++) {
        hd_profile_bin bin = {line->launch, line->ptx_line, hd_latency_bin_start(i),
                              hd_latency_bin_start(i + 1), 0};
        for (const reached_op *op = first; op < end; op++)
            bin.loads += op->counts->latencies ? op->counts->latencies[i] : 0;
        if (bin.loads && !hd_list_push(&p->bins, bin))
            return false;
    }
    return true;
}

/* `blank` has what all the lines share. */
static bool gather_lines(hd_profiler *p, const hd_profile_line *blank)
{
    p->lines.count = p->bins.count = 0;
    for (size_t i = 0; i < p->reached.count;) {
        const reached_op *ops = p->reached.items, *first = &ops[i];
        hd_profile_line line = *blank;
        line.ptx_line = first->place.op->line;
        line.source_line = first->place.source_line;
        if (line.source_line)
            line.source_file = hd_files_find_source(&p->files, first->place.source_path)->file;
        for (uint64_t earlier = 0; i < p->reached.count && ops[i].place.op->line == line.ptx_line;
             i++) {
            if (&ops[i] != first && ops[i].place.pc != ops[i - 1].place.pc)
                earlier = line.executions;
            add_op(&line, &ops[i], earlier);
        }
        if (!hd_list_push(&p->lines, line) || !add_bins(p, &line, first, &ops[i]))
            return false;
    }
    return true;
}

static void sum_reasons(const hd_profiler *p, hd_profile_kernel *kernel, hd_cycle span)
{
#define ADD(name, ...) kernel->name += p->lines.items[i].name;
    for (size_t i = 0; i < p->lines.count; i++) {
        HD_STALL_REASONS(ADD)
    }
#undef ADD
#define COUNT(name, ...) kernel->scheduler_cycles += kernel->name;
    HD_STALL_REASONS(COUNT)
#undef COUNT
    /* Issues are booked ahead, so a kernel that has not run to its end may have a few too many. */
    uint64_t all = hd_max(kernel->scheduler_cycles, p->schedulers * span);
    kernel->idle = all - kernel->scheduler_cycles;
    kernel->scheduler_cycles = all;
}

/* ---- Sending */

/* The distributor knows only what is timed: no skipped launch, and of an estimate the sample. */
static hd_cycle timed_cycles(const hd_gpu *gpu, const hd_launch *launch, hd_account account)
{
    hd_job_report report;
    if (!hd_distributor_progress(gpu->machine.distributor, launch->id, account, &report))
        return 0;
    hd_cycle end = hd_min(report.ended, hd_gpu_cycles(gpu));
    return end - hd_min(report.started, end);
}

static bool sum_teams(hd_profiler *p, size_t account)
{
    hd_launch_profile_clear(&p->sum);
    for (size_t team = 0; team < p->teams; team++)
        if (!hd_launch_profile_add(&p->sum, &p->launches[team][account]))
            return false;
    return true;
}

static bool has_begun(const hd_profiler *p, size_t account)
{
    for (size_t team = 0; team < p->teams; team++)
        if (p->launches[team][account].ops)
            return true;
    return false;
}

static void forget(hd_profiler *p, size_t account)
{
    for (size_t team = 0; team < p->teams; team++)
        hd_launch_profile_clear(&p->launches[team][account]);
}

static bool send_launch(hd_profiler *p, size_t account, bool ended, hd_error *error)
{
    const hd_launch *launch = &p->gpu->running[account]->kernel.launch;
    const hd_launch_profile *profile = &p->sum;
    hd_profile_line blank = {.launch = launch->id - 1, .ptx_file = p->code[account].file};
    if (!sum_teams(p, account) || !list_reached(p, launch->kernel, profile) ||
        !gather_lines(p, &blank))
        return hd_fail_no_memory(error);
    if (p->code[account].listed != profile->op_count &&
        !hd_files_write_listing(&p->files, launch->kernel, blank.ptx_file, error))
        return false;
    p->code[account].listed = profile->op_count;

    hd_profile_record record = {
        .kernel = {.name = launch->kernel->name,
                   .launch = blank.launch,
                   .ended = ended,
                   .no_warp = profile->no_warp},
        .lines = p->lines.items,
        .line_count = p->lines.count,
        .bins = p->bins.items,
        .bin_count = p->bins.count,
    };
    sum_reasons(p, &record.kernel, timed_cycles(p->gpu, launch, (hd_account)account));
    return hd_stats_profile(p->files.stats, &record, error);
}

static void each_sm(const hd_profiler *p, void (*book)(hd_component *sm, hd_cycle now))
{
    const hd_components *sms = &p->gpu->machine.timed_sms;
    for (size_t i = 0; i < sms->count; i++)
        book(sms->items[i], hd_gpu_cycles(p->gpu));
}

static bool on_kernel(void *context, const hd_kernel_record *record, hd_error *error)
{
    hd_profiler *p = context;
    hd_command *const *running = p->gpu->running;
    size_t account = 0;
    while (!running[account] || running[account]->kernel.launch.id != record->launch + 1)
        account++;
    bool cut_short = record->ctas_completed < record->ctas;
    if (cut_short)
        each_sm(p, hd_sm_end_profile);
    bool ok = !p->files.stats || send_launch(p, account, true, error);
    if (!cut_short) /* or else the SMs still refer to it */
        forget(p, account);
    return ok;
}

/* The host's clock decides when; that changes nothing in what is sent at a kernel's end. */
static bool on_pulse(void *context, hd_error *error)
{
    hd_profiler *p = context;
    if (!p->files.stats || hd_stats_milliseconds() < p->refresh_at)
        return true;
    each_sm(p, hd_sm_settle_profile);
    for (size_t account = 0; account < HD_ACCOUNTS; account++)
        if (p->gpu->running[account] && has_begun(p, account) &&
            !send_launch(p, account, false, error))
            return false;
    p->refresh_at = hd_stats_milliseconds() + REFRESH_MILLISECONDS;
    return hd_stats_flush(p->files.stats, error);
}

/* ---- Setting up */

bool hd_gpu_profile(hd_gpu *gpu, hd_error *error)
{
    assert(!gpu->profiler && !gpu->modules.count && !gpu->launches);
    hd_profiler *p = gpu->profiler = calloc(1, sizeof *p);
    if (!p)
        return hd_fail_no_memory(error);
    p->gpu = gpu;
    p->schedulers = gpu->machine.sms * hd_config_get(gpu->config, "sm.subcores");
    p->launches = calloc(hd_gpu_threads(gpu), sizeof *p->launches);
    if (!p->launches)
        return hd_fail_no_memory(error);
    p->teams = hd_gpu_threads(gpu);
    for (size_t i = 0; i < gpu->machine.timed_sms.count; i++) {
        hd_component *sm = gpu->machine.timed_sms.items[i];
        if (!hd_sm_start_profile(sm, p->launches[hd_engine_tie_team(gpu->machine.engine, sm)]))
            return hd_fail_no_memory(error);
    }
    return hd_gpu_observe(gpu, &(hd_observer){.context = p, .pulse = on_pulse, .kernel = on_kernel},
                          error);
}

bool hd_profiler_write_to(hd_profiler *p, hd_stats *stats, hd_error *error)
{
    if (!p)
        return true;
    p->files.stats = stats;
    return hd_stats_begin_profile(stats, p->schedulers, error);
}

bool hd_profiler_add_module(hd_profiler *p, const hd_ptx *ptx, const char *name, const char *text,
                            size_t size)
{
    return !p || hd_files_keep_module(&p->files, ptx, name, text, size);
}

void hd_profiler_add_launch(hd_profiler *p, hd_account account)
{
    if (!p || !p->files.stats)
        return;
    hd_error error;
    p->code[account].listed = 0;
    if (!hd_files_add_kernel(&p->files, p->gpu->running[account]->kernel.launch.kernel,
                             &p->code[account].file, &error)) {
        hd_host_stop(p->gpu, &error);
        p->files.stats = NULL;
    }
}

void hd_profiler_free(hd_profiler *p)
{
    if (!p)
        return;
    for (size_t account = 0; account < HD_ACCOUNTS; account++)
        forget(p, account);
    hd_launch_profile_clear(&p->sum);
    free(p->launches);
    hd_files_free(&p->files);
    free(p->reached.items);
    free(p->lines.items);
    free(p->bins.items);
    free(p);
}
