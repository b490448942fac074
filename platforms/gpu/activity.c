/* Puts the journals of SMs and copy engines, and the distributor's reports, together into
 * activities. It holds only what is under way, however long the run. */
#include "platforms/gpu/activity.h"

#include "components/distributor/distributor.h"
#include "platforms/gpu/gpu_state.h"

#include <stdlib.h>

typedef struct {
    hd_journal_entry entry;
    uint32_t journal; /* the SMs', and then the copy engines' */
    size_t position;  /* among those collected together */
} collected_entry;

struct hd_activities {
    hd_activity_watcher watcher;
    hd_cycle latency;       /* from the host to the distributor or a copy engine */
    hd_journal_entry *open; /* by journal and place: what has begun there, if it has a subject */
    uint32_t *resident;     /* blocks, by SM */
    HD_LIST(collected_entry) collected;
};

bool hd_gpu_watch_activities(hd_gpu *gpu, const hd_activity_watcher *watcher, hd_error *error)
{
    hd_machine *machine = &gpu->machine;
    assert(!hd_gpu_is_functional(gpu) && !gpu->activities);
    hd_activities *a = hd_arena_alloc(&machine->arena, 1, sizeof *a);
    if (!a)
        return hd_fail_no_memory(error);
    a->watcher = *watcher;
    a->latency = hd_config_get(gpu->config, "distributor.latency");
    a->open = hd_arena_alloc(&machine->arena, machine->journals.count * machine->sm.blocks,
                             sizeof *a->open);
    a->resident = hd_arena_alloc(&machine->arena, machine->sms, sizeof *a->resident);
    if (!a->open || !a->resident)
        return hd_fail_no_memory(error);
    for (size_t i = 0; i < machine->journals.count; i++)
        machine->journals.items[i].kept = true;
    gpu->activities = a;
    return true;
}

void hd_activities_free(hd_activities *activities)
{
    if (activities)
        free(activities->collected.items);
}

static void tell(const hd_gpu *gpu, const hd_activity *activity)
{
    gpu->activities->watcher.ended(gpu->activities->watcher.context, activity);
}

/* Tells what part of it lies before now, if any does. `end` may be HD_NEVER. */
static void tell_span(const hd_gpu *gpu, hd_activity activity, hd_activity_kind kind, hd_time begin,
                      hd_time end)
{
    activity.kind = kind;
    activity.begin = begin;
    activity.end = hd_min(end, gpu->now);
    activity.cut_short = end > gpu->now;
    if (activity.begin < activity.end)
        tell(gpu, &activity);
}

static hd_time core_edge(const hd_gpu *gpu, hd_cycle cycle)
{
    return cycle == HD_NEVER ? HD_NEVER : hd_clock_edge(gpu->machine.core_clock, cycle);
}

/* ---- Kernels */

void hd_activities_kernel(hd_gpu *gpu, const hd_job_report *report, const hd_kernel_record *record)
{
    const hd_command *command = gpu->running[report->account];
    hd_activity a = {.stream = command->stream, .launch = &command->kernel.launch};
    hd_time arrived = core_edge(gpu, command->sent + gpu->activities->latency),
            queued = core_edge(gpu, report->queued), ready = core_edge(gpu, report->ready),
            started = core_edge(gpu, report->started);
    tell_span(gpu, a, HD_WAIT_FOR_SLOT, arrived, queued);
    tell_span(gpu, a, HD_LAUNCH_LATENCY, queued, ready);
    tell_span(gpu, a, HD_WAIT_FOR_SM, ready, started);
    a.record = record;
    tell_span(gpu, a, HD_KERNEL, started, core_edge(gpu, report->ended));
}

/* ---- Copies */

static hd_activity copy_activity(const hd_gpu *gpu, const hd_command *command)
{
    static const hd_copy flush = {.kind = HD_COPY_FLUSH};
    const hd_copy *copy = command->kind == COMMAND_COPY ? &command->copy : &flush;
    return (hd_activity){
        .stream = command->stream, .unit = hd_copy_engine_for(gpu, copy->kind), .copy = copy};
}

static void tell_wait_for_engine(const hd_gpu *gpu, const hd_command *command, hd_time end)
{
    const hd_clock *clock = gpu->machine.copy_engines.items[0]->clock;
    hd_cycle arrived =
        hd_clock_cross(gpu->machine.core_clock, command->sent + gpu->activities->latency, clock);
    tell_span(gpu, copy_activity(gpu, command), HD_WAIT_FOR_ENGINE, hd_clock_edge(clock, arrived),
              end);
}

/* ---- Journals */

static hd_journal_entry *open_entry(const hd_gpu *gpu, uint32_t journal, uint32_t place)
{
    return &gpu->activities->open[(size_t)journal * gpu->machine.sm.blocks + place];
}

static void close_entry(const hd_gpu *gpu, uint32_t journal, hd_journal_entry *open, hd_time end)
{
    if (journal < gpu->machine.sms) {
        hd_activity block = {
            .unit = journal, .place = open->place, .block = open->index, .launch = open->subject};
        tell_span(gpu, block, HD_BLOCK, open->time, end);
    } else {
        tell_span(gpu, copy_activity(gpu, open->subject), HD_COPY, open->time, end);
    }
    open->subject = NULL;
}

static void take_entry(const hd_gpu *gpu, uint32_t journal, const hd_journal_entry *entry)
{
    hd_activities *a = gpu->activities;
    hd_journal_entry *open = open_entry(gpu, journal, entry->place);
    if (entry->subject)
        *open = *entry;
    else if (open->subject)
        close_entry(gpu, journal, open, entry->time);

    if (journal < gpu->machine.sms) {
        a->resident[journal] += entry->subject ? 1U : -1U;
        a->watcher.resident(a->watcher.context, journal, entry->time, a->resident[journal]);
    } else if (entry->subject) {
        hd_command *command = (hd_command *)entry->subject;
        tell_wait_for_engine(gpu, command, entry->time);
        command->awaits_engine = false;
    }
}

static int by_time(const void *left, const void *right)
{
    const collected_entry *a = left, *b = right;
    if (a->entry.time != b->entry.time)
        return a->entry.time < b->entry.time ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

/* Sorted by time, so that the order does not depend on how often the host is ticked. */
void hd_activities_collect(hd_gpu *gpu)
{
    hd_activities *a = gpu->activities;
    bool complete = true;
    a->collected.count = 0;
    for (uint32_t i = 0; i < gpu->machine.journals.count; i++) {
        hd_journal *journal = &gpu->machine.journals.items[i];
        for (size_t at = 0; at < journal->entries.count; at++)
            complete &= hd_list_push(&a->collected, (collected_entry){journal->entries.items[at], i,
                                                                      a->collected.count});
        complete &= !journal->incomplete;
        journal->entries.count = 0;
    }
    if (!complete) {
        hd_error error;
        (void)hd_fail_no_memory(&error);
        hd_host_stop(gpu, &error);
        gpu->activities = NULL; /* what is open may have ended unseen, and be gone */
        hd_activities_free(a);
        return;
    }
    if (a->collected.count > 1)
        qsort(a->collected.items, a->collected.count, sizeof *a->collected.items, by_time);
    for (size_t i = 0; i < a->collected.count; i++)
        take_entry(gpu, a->collected.items[i].journal, &a->collected.items[i].entry);
}

/* ---- The end of the run */

void hd_activities_cut_short(hd_gpu *gpu)
{
    for (uint32_t journal = 0; journal < gpu->machine.journals.count; journal++)
        for (uint32_t place = 0; place < gpu->machine.sm.blocks; place++)
            if (open_entry(gpu, journal, place)->subject)
                close_entry(gpu, journal, open_entry(gpu, journal, place), HD_NEVER);
    for (size_t i = 0; i < gpu->busy_streams.count; i++) {
        const hd_command *command = gpu->streams.items[gpu->busy_streams.items[i]].first;
        if (command->awaits_engine)
            tell_wait_for_engine(gpu, command, HD_NEVER);
    }
    /* Observers have been told of the kernels that have a slot. */
    for (size_t account = 0; account < HD_ACCOUNTS; account++) {
        const hd_command *command = gpu->running[account];
        hd_job_report report;
        if (command && !command->kernel.skipped &&
            !hd_distributor_progress(gpu->machine.distributor, command->kernel.launch.id,
                                     (hd_account)account, &report))
            tell_span(gpu,
                      (hd_activity){.stream = command->stream, .launch = &command->kernel.launch},
                      HD_WAIT_FOR_SLOT, core_edge(gpu, command->sent + gpu->activities->latency),
                      HD_NEVER);
    }
}
