/* The block distributor: holds kernels in slots, waits out their launch latency, and hands their
 * blocks to SMs that have room. It learns of room only from the SMs' reports. policy.c chooses.
 * Not modelled: preemption. */
#include "components/distributor/distributor.h"

#include "components/distributor/policy.h"
#include "components/user_policy.h"

#include <inttypes.h>
#include <string.h>

#define DISTRIBUTOR_PARAMS(X) /* name, unit, default, min, max, help */                       \
    X(kernel_launch_latency, "cycle", 5000, 0, 1000000000,                                    \
      "From a kernel's taking a slot to its first block")                                     \
    X(child_launch_latency, "cycle", 5000, 0, 1000000000,                                     \
      "The same for a kernel that another has launched; an estimate")                         \
    X(cta_launch_latency, "cycle", 0, 0, 1000000, "Added to that for each block in the grid") \
    X(cta_setup_latency, "cycle", 200, 0, 1000000,                                            \
      "From a block's reaching its SM to its first instruction; fitted to an H200")           \
    X(max_concurrent_kernels, "kernel", 128, 1, HD_ACCOUNTS - 1, "Slots for kernels")         \
    X(concurrent_kernels_per_sm, "bool", 0, 0, 1,                                             \
      "Whether blocks of different kernels share an SM")                                      \
    X(cta_rate, "block/kcycle", 1000, 1, 1000000, "Blocks dispatched in 1,000 cycles")        \
    X(latency, "cycle", 64, 1, 10000, "Of a message to or from an SM or the host")            \
    X(queue, "message", 384, 1, 4096, "Blocks under way to the SMs")

#define DISTRIBUTOR_COUNTERS(X) /* name, unit, help */ \
    X(kernels, "kernel", "Kernels that took a slot")   \
    X(ctas_dispatched, "block", "Blocks sent to SMs")  \
    X(ctas_completed, "block", "Blocks that SMs reported as ended")

#define SLOT_PROBES(X) /* name, bits, unit, help */                                       \
    X(kernel, 0, "text", "The kernel in the slot; kernels move down as earlier ones end") \
    X(launch, 32, "index", "Its position in launch order, from 0")                        \
    X(state, 0, "launching|dispatching|draining",                                         \
      "Waits out its latency, has blocks to send, or has sent all")                       \
    X(countdown, 42, "cycle", "What is left of its launch latency")                       \
    X(dispatched, 32, "block", "Its blocks that were sent to SMs")                        \
    X(completed, 32, "block", "Those that SMs have reported as ended")

#define SM_VIEW_PROBES(X) \
    X(blocks, 7, "block", "Blocks on that SM, as far as the distributor knows")

enum { KILOCYCLE = 1000 };
enum { LAUNCHING, DISPATCHING, DRAINING };

typedef struct {
    SLOT_PROBES(HD_FIELD)
} slot_values;

typedef struct {
    hd_component component;
    hd_in job, sm_report;
    hd_out dispatch, report;
    hd_machine_view view;
    hd_limits limits;
    hd_resources sm;
    uint64_t free_at; /* when the next block can go, in cycles times cta_rate */
    hd_kernel_slot *by_account;
    uint64_t thread_instructions;
    hd_job_event limit; /* the one reached, or HD_JOB_DONE */
    bool limit_reported;
    struct {
        DISTRIBUTOR_COUNTERS(HD_FIELD)
    } count;
    struct {
        DISTRIBUTOR_PARAMS(HD_FIELD)
    } param;
} distributor_state;

static bool distributor_init(void *self, const void *setup, hd_arena *arena)
{
    distributor_state *s = self;
    const hd_distributor_setup *machine = setup;
    size_t sms = (size_t)machine->clusters * machine->sms_per_cluster;
    s->limits = machine->limits;
    s->sm = machine->sm;
    s->by_account = hd_arena_alloc(arena, HD_ACCOUNTS, sizeof *s->by_account);
    s->view = (hd_machine_view){
        .kernels = hd_arena_alloc(arena, s->param.max_concurrent_kernels, sizeof(hd_kernel_slot *)),
        .sms = hd_arena_alloc(arena, sms, sizeof *s->view.sms),
        .next_sm = hd_arena_alloc(arena, machine->clusters, sizeof *s->view.next_sm),
        .full = hd_arena_alloc(arena, hd_div_ceil(machine->clusters, 64), sizeof *s->view.full),
        .clusters = machine->clusters,
        .sms_per_cluster = machine->sms_per_cluster,
        .kernels_share_sms = s->param.concurrent_kernels_per_sm,
    };
    for (size_t i = 0; s->view.sms && i < sms; i++)
        s->view.sms[i].room = machine->sm;
    return s->by_account && s->view.kernels && s->view.sms && s->view.next_sm && s->view.full;
}

static bool untimed_init(void *self, const void *setup, hd_arena *arena)
{
    distributor_state *s = self;
    s->param.kernel_launch_latency = s->param.child_launch_latency = s->param.cta_launch_latency =
        0;
    s->param.cta_setup_latency = 0;
    s->param.cta_rate = s->param.queue * KILOCYCLE;
    return distributor_init(self, setup, arena);
}

bool hd_distributor_use_policy(hd_user_policy *policy, hd_arena *arena)
{
    distributor_state *s = (distributor_state *)policy->owner;
    return hd_view_use_policy(&s->view, s->param.max_concurrent_kernels, policy, arena);
}

/* `sign` is 1 to give resources back, and -1 to take them. */
static void adjust_room(hd_sm_view *sm, hd_resources needs, int sign)
{
    sm->room.blocks += (uint32_t)sign * needs.blocks;
    sm->room.warps += (uint32_t)sign * needs.warps;
    sm->room.registers += (uint32_t)sign * needs.registers;
    sm->room.shared_bytes += (uint32_t)sign * needs.shared_bytes;
    sm->resident -= (uint32_t)sign;
}

static void end_if_done(hd_kernel_slot *kernel, hd_cycle now)
{
    if (kernel->report.blocks_completed == kernel->blocks && !kernel->draining)
        kernel->report.ended = now;
}

static void take_sm_report(distributor_state *s, const hd_sm_report *report, hd_cycle now)
{
    s->thread_instructions += report->thread_instructions;
    if (s->limits.thread_instructions && s->thread_instructions >= s->limits.thread_instructions)
        s->limit = HD_REACHED_MAX_INSTRUCTIONS;
    if (report->drained != HD_NO_ACCOUNT) {
        s->by_account[report->drained].draining--;
        end_if_done(&s->by_account[report->drained], now);
    }
    if (report->finished == HD_NO_ACCOUNT)
        return;
    hd_kernel_slot *kernel = &s->by_account[report->finished];
    adjust_room(&s->view.sms[report->sm], kernel->job.needs, 1);
    hd_note_room(&s->view, report->sm);
    hd_charge(&s->component, report->finished);
    s->count.ctas_completed++;
    kernel->draining += report->drains;
    if (++kernel->report.blocks_completed < kernel->blocks &&
        kernel->report.blocks_completed == s->limits.completed_ctas)
        s->limit = HD_REACHED_MAX_COMPLETED_CTAS;
    end_if_done(kernel, now);
}

static void free_slot(hd_machine_view *view, size_t position)
{
    view->kernel_count--;
    memmove(&view->kernels[position], &view->kernels[position + 1],
            (view->kernel_count - position) * sizeof(hd_kernel_slot *));
    view->current -= view->current > position;
}

static void report_marks(distributor_state *s, hd_kernel_slot *kernel)
{
    for (uint64_t *mark = kernel->job.marks;
         mark != kernel->job.marks + HD_COUNT(kernel->job.marks); mark++) {
        if (*mark && kernel->report.blocks_completed >= *mark && hd_can_send(&s->report)) {
            *(hd_job_report *)hd_send(&s->report) =
                (hd_job_report){.event = HD_JOB_AT_MARK, .account = kernel->job.account};
            *mark = 0;
        }
    }
}

static void report_progress(distributor_state *s)
{
    for (size_t i = 0; i < s->view.kernel_count;) {
        report_marks(s, s->view.kernels[i]);
        if (s->view.kernels[i]->report.ended != HD_NEVER && hd_can_send(&s->report)) {
            *(hd_job_report *)hd_send(&s->report) = s->view.kernels[i]->report;
            free_slot(&s->view, i);
        } else {
            i++;
        }
    }
}

static void take_job(distributor_state *s, const hd_job *job, hd_cycle queued)
{
    hd_kernel_slot *kernel = &s->by_account[job->account];
    uint64_t blocks = hd_dim_count(job->launch->grid);
    /* Bounded, so that an absurd grid cannot make time wrap round. */
    uint64_t for_blocks = hd_min(blocks, UINT32_MAX) * s->param.cta_launch_latency;
    uint64_t latency =
        job->is_child ? s->param.child_launch_latency : s->param.kernel_launch_latency;
    *kernel = (hd_kernel_slot){
        .job = *job,
        .blocks = job->end_block,
        .dispatched = job->first_block,
        .launch_id = job->launch->id,
        .carve_out = hd_carve_out(job->needs, s->sm),
        .ready_at = queued + latency + hd_min(for_blocks, hd_bit(40)),
        .report = {.account = job->account,
                   .queued = queued,
                   .started = HD_NEVER,
                   .ended = HD_NEVER},
    };
    kernel->report.ready = kernel->ready_at;
    kernel->report.blocks_completed = job->first_block;
    s->view.kernels[s->view.kernel_count++] = kernel;
    hd_charge(&s->component, job->account);
    s->count.kernels++;
}

static void let_dispatch(distributor_state *s, hd_kernel_slot *kernel, bool can)
{
    if (kernel->can_dispatch != can)
        s->view.refused = NULL;
    kernel->can_dispatch = can;
}

/* Returns when the next launch latency ends. Cooperative grids go out one at a time, or two could
 * each hold the room that the other waits for. */
static hd_cycle count_down(distributor_state *s, hd_cycle now)
{
    hd_cycle next = HD_NEVER;
    bool one_gathers = false;
    for (size_t i = 0; i < s->view.kernel_count; i++) {
        hd_kernel_slot *kernel = s->view.kernels[i];
        bool has_blocks = kernel->dispatched < kernel->blocks;
        bool gathers = has_blocks && kernel->job.launch->workspace;
        let_dispatch(s, kernel, has_blocks && kernel->ready_at <= now && !(gathers && one_gathers));
        one_gathers |= gathers;
        if (kernel->ready_at > now)
            next = hd_min(next, kernel->ready_at);
    }
    return next;
}

static bool may_issue_more(const distributor_state *s)
{
    return !s->limits.ctas || s->count.ctas_dispatched < s->limits.ctas;
}

static bool dispatch_block(distributor_state *s, hd_cycle now)
{
    if (!may_issue_more(s) || !hd_can_send(&s->dispatch))
        return false;
    hd_choice choice = hd_choose_block(&s->view);
    hd_kernel_slot *kernel = choice.kernel;
    if (!kernel)
        return false;
    *(hd_dispatch *)hd_send_to(&s->dispatch, choice.sm, s->param.cta_setup_latency) =
        (hd_dispatch){kernel->job.launch, kernel->dispatched++, kernel->job.account,
                      kernel->job.is_cold, kernel->carve_out};
    let_dispatch(s, kernel, kernel->dispatched < kernel->blocks);
    kernel->report.started = hd_min(kernel->report.started, now);
    adjust_room(&s->view.sms[choice.sm], kernel->job.needs, -1);
    s->view.sms[choice.sm].kernel = kernel;
    s->view.sms[choice.sm].launch_id = kernel->launch_id;
    hd_charge(&s->component, kernel->job.account);
    s->count.ctas_dispatched++;
    return true;
}

/* limits.max_ctas ends the run once it holds a block back and the resident ones have ended. */
static bool held_by_max_ctas(const distributor_state *s)
{
    if (may_issue_more(s) || s->count.ctas_completed < s->count.ctas_dispatched)
        return false;
    bool holds_back = false;
    for (size_t i = 0; i < s->view.kernel_count; i++) {
        if (s->view.kernels[i]->draining)
            return false;
        holds_back |= s->view.kernels[i]->dispatched < s->view.kernels[i]->blocks;
    }
    return holds_back;
}

static hd_cycle distribute(distributor_state *s, hd_cycle now)
{
    for (const hd_job *job;
         s->view.kernel_count < s->param.max_concurrent_kernels && (job = hd_peek(&s->job));
         hd_take(&s->job))
        take_job(s, job, now - job->waited);
    hd_cycle next_ready = count_down(s, now);
    const uint64_t rate = s->param.cta_rate;
    while (s->free_at < (now + 1) * rate && dispatch_block(s, now))
        s->free_at = hd_max(s->free_at, now * rate) + KILOCYCLE;
    if (held_by_max_ctas(s))
        s->limit = HD_REACHED_MAX_CTAS;
    return s->free_at < (now + 1) * rate ? next_ready : hd_min(next_ready, s->free_at / rate);
}

/* Once a limit is reached the distributor stands still, so that its figures are the limit's. */
static hd_cycle distributor_tick(void *self, hd_cycle now)
{
    distributor_state *s = self;
    for (const hd_sm_report *report; !s->limit && (report = hd_peek(&s->sm_report));
         hd_take(&s->sm_report))
        take_sm_report(s, report, now);
    report_progress(s);
    hd_cycle wake = s->limit ? HD_NEVER : distribute(s, now);
    if (s->limit && !s->limit_reported && hd_can_send(&s->report)) {
        *(hd_job_report *)hd_send(&s->report) = (hd_job_report){.event = s->limit};
        s->limit_reported = true;
    }
    return wake;
}

static void distributor_describe(const void *self, hd_error *report)
{
    const distributor_state *s = self;
    for (size_t i = 0; i < s->view.kernel_count; i++) {
        const hd_kernel_slot *kernel = s->view.kernels[i];
        hd_error_append(report,
                        "\n  kernel %s: %" PRIu64 " of %" PRIu64 " blocks dispatched, %" PRIu64
                        " ended",
                        kernel->job.launch->kernel->name, kernel->dispatched, kernel->blocks,
                        kernel->report.blocks_completed);
    }
}

bool hd_distributor_progress(const hd_component *distributor, uint64_t launch_id,
                             hd_account account, hd_job_report *report)
{
    const hd_kernel_slot *kernel = &((const distributor_state *)distributor)->by_account[account];
    *report = kernel->report;
    return kernel->launch_id == launch_id;
}

static hd_cycle read_slots(void *self, hd_cycle now, void *values, size_t parts)
{
    const hd_machine_view *view = &((const distributor_state *)self)->view;
    hd_cycle change = HD_NEVER;
    memset(values, 0xFF, parts * sizeof(slot_values)); /* HD_NO_VALUE */
    for (size_t i = 0; i < hd_min(parts, view->kernel_count); i++) {
        const hd_kernel_slot *kernel = view->kernels[i];
        slot_values *v = (slot_values *)values + i;
        *v = (slot_values){.kernel = (uintptr_t)kernel->job.launch->kernel->name,
                           .launch = kernel->launch_id - 1,
                           .state = kernel->dispatched < kernel->blocks ? DISPATCHING : DRAINING,
                           .dispatched = kernel->dispatched,
                           .completed = kernel->report.blocks_completed};
        if (kernel->ready_at > now) {
            v->state = LAUNCHING;
            v->countdown = kernel->ready_at - now;
            change = now + 1;
        }
    }
    return change;
}

static hd_cycle read_sms(void *self, hd_cycle now, void *values, size_t parts)
{
    (void)now;
    for (size_t i = 0; i < parts; i++)
        ((uint64_t *)values)[i] = ((const distributor_state *)self)->view.sms[i].resident;
    return HD_NEVER;
}

static size_t count_slots(const void *self)
{
    return ((const distributor_state *)self)->param.max_concurrent_kernels;
}

static size_t count_sms(const void *self)
{
    const hd_machine_view *view = &((const distributor_state *)self)->view;
    return (size_t)view->clusters * view->sms_per_cluster;
}

static const hd_probe_set distributor_probes[] = {
    {HD_PROBES(SLOT_PROBES), .read = read_slots, .part = "slot", .count_parts = count_slots},
    {HD_PROBES(SM_VIEW_PROBES), .read = read_sms, .part = "sm", .count_parts = count_sms},
    {0},
};

#define DISTRIBUTOR_PORTS                                      \
    HD_PORTS(HD_IN(distributor_state, job, hd_job),            \
             HD_OUT(distributor_state, report, hd_job_report), \
             HD_OUT(distributor_state, dispatch, hd_dispatch), \
             HD_IN(distributor_state, sm_report, hd_sm_report))

const hd_class hd_distributor = {
    .name = "distributor",
    .help = "The block distributor; cycles are those of clock.core",
    .size = sizeof(distributor_state),
    .params = HD_PARAMS(distributor_state, param, DISTRIBUTOR_PARAMS),
    .counters = HD_COUNTERS(distributor_state, count, DISTRIBUTOR_COUNTERS),
    .ports = DISTRIBUTOR_PORTS,
    .probes = distributor_probes,
    .init = distributor_init,
    .tick = distributor_tick,
    .describe = distributor_describe,
};

const hd_class hd_untimed_distributor = {
    .name = "fast_forward_distributor",
    .size = sizeof(distributor_state),
    .params = HD_PARAMS(distributor_state, param, DISTRIBUTOR_PARAMS),
    .ports = DISTRIBUTOR_PORTS,
    .init = untimed_init,
    .tick = distributor_tick,
    .describe = distributor_describe,
};
