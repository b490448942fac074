/* Warming the host's cache. By a partition's next turn its state has left that cache, and waiting
 * for one line costs as much as prefetching dozens. So it is fetched while the partitions before it
 * run, in steps, each of which reads only what an earlier one has asked for. */
#include "ports/engine_state.h"

enum { HEAD_BYTES = 512 }; /* of a component's state; it warms any more itself */

/* ---- The lines that every turn touches */

static void add_lines(hd_partition *partition, const void *start, size_t bytes)
{
    const char *line = (const char *)start - (uintptr_t)start % HD_HOST_LINE;
    for (; line < (const char *)start + bytes; line += HD_HOST_LINE) {
        uint32_t count = partition->hot_line_count;
        if (!count || partition->hot_lines[count - 1] != line)
            partition->hot_lines[partition->hot_line_count++] = line;
    }
}

static void add_component(hd_partition *partition, hd_component *component)
{
    const hd_port_table *ports = &component->type->ports;
    add_lines(partition, component, hd_min(component->type->size, HEAD_BYTES));
    for (size_t i = 0; i < component->input_count; i++)
        if (component->inputs[i] + sizeof(hd_in) > HEAD_BYTES)
            add_lines(partition, hd_input_of(component, i), sizeof(hd_in));
    for (const hd_port_row *row = ports->rows; row != ports->rows + ports->count; row++) {
        const hd_in *in = hd_port_of(component, row);
        const hd_out *out = hd_port_of(component, row);
        if (row->is_input ? in->sender_count && !in->far.remote && !in->only
                          : out->receiver_count && !out->far.remote && !out->only)
            add_lines(partition, row->is_input ? in->senders : out->receivers, 1);
    }
    if (component->type->warm)
        partition->warmed[partition->warmed_count++] = component;
}

void hd_plan_warming(hd_engine *engine, hd_partition *partition)
{
    enum { FOR_A_COMPONENT = HEAD_BYTES / HD_HOST_LINE + 6, FOR_A_PORT = 5 }; /* lines, at most */
    size_t most = 0;
    for (size_t i = 0; i < partition->count; i++)
        most += FOR_A_COMPONENT + FOR_A_PORT * partition->components[i]->type->ports.count;
    partition->hot_lines = hd_engine_alloc(engine, most, sizeof(char *));
    partition->warmed = hd_engine_alloc(engine, partition->count, sizeof(hd_component *));
    if (hd_engine_failed(engine) || !partition->count)
        return;
    add_lines(partition, partition->domains, partition->domain_count * sizeof(hd_domain));
    add_lines(partition, partition->domains->components, partition->count * sizeof(void *));
    add_lines(partition, partition->inputs, partition->input_count * sizeof(void *));
    add_lines(partition, partition->warmed, 1);
    for (size_t i = 0; i < partition->count; i++)
        add_component(partition, partition->components[i]);
}

/* ---- The steps */

void hd_warm_list(const hd_partition *partition)
{
    hd_prefetch_bytes(partition->hot_lines, partition->hot_line_count * sizeof(char *));
    hd_prefetch_line(partition->components);
}

void hd_warm_state(const hd_partition *partition)
{
#pragma GCC unroll 4
    for (size_t i = 0, count = partition->hot_line_count; i < count; i++)
        hd_prefetch_line(partition->hot_lines[i]);
}

/* Of an input that is backed up, about as many will be taken as last time. */
static size_t likely_count(const hd_in *in)
{
    enum { SPARE = 8 };
    const size_t most = in->due <= in->owner->now ? in->taken + in->taken / 2 + SPARE : SIZE_MAX;
    return hd_min(hd_min(hd_in_count(in), most), HD_MOST_FORESEEN);
}

void hd_warm_queues(const hd_partition *partition, hd_time end, hd_outlook *outlook)
{
    size_t busy = 0;
    for (size_t i = 0; i < partition->input_count && busy < HD_COUNT(outlook->inputs); i++) {
        outlook->inputs[busy].in = partition->inputs[i];
        busy += partition->inputs[i]->due != HD_NEVER;
    }
    outlook->count = busy;
    for (struct hd_prospect *p = outlook->inputs; p != outlook->inputs + busy; p++) {
        p->forecast.count = likely_count(p->in);
        p->forecast.end = hd_clock_cycle(p->in->owner->clock, end);
        p->in->taken = 0;
        hd_prefetch_bytes(p->in->entries + p->in->head,
                          p->forecast.count * sizeof(hd_entry) + HD_HOST_LINE);
    }
}

void hd_warm_messages(hd_outlook *outlook)
{
    size_t kept = 0;
    for (size_t i = 0; i < outlook->count; i++) {
        hd_in *in = outlook->inputs[i].in;
        const hd_entry *entries = in->entries + in->head;
        const hd_cycle end = outlook->inputs[i].forecast.end;
        uint32_t count = 0;
        for (size_t most = outlook->inputs[i].forecast.count;
             count < most && hd_due(entries[count]) < end; count++)
            hd_prefetch_line(entries[count].message);
        outlook->inputs[kept] = (struct hd_prospect){in, {entries, count, end, HD_FIRST_STEP}};
        kept += count && in->owner->type->foresee;
    }
    outlook->count = kept;
}

void hd_warm_components(const hd_partition *partition, hd_warming_step step)
{
    for (size_t i = 0; i < partition->warmed_count; i++)
        partition->warmed[i]->type->warm(partition->warmed[i], step);
}

void hd_warm_for_messages(hd_outlook *outlook, hd_warming_step step)
{
    for (struct hd_prospect *p = outlook->inputs; p != outlook->inputs + outlook->count; p++) {
        p->forecast.step = step;
        p->in->owner->type->foresee(p->in->owner, p->in, &p->forecast);
    }
}

void hd_foretell(const hd_out *out, const hd_forecast *forecast)
{
    hd_forecast later = {forecast->entries, 0,
                         forecast->end - hd_min(out->far.latency, forecast->end), forecast->step};
    for (later.count = forecast->count;
         later.count && hd_due(later.entries[later.count - 1]) >= later.end;)
        later.count--;
    for (size_t i = 0; later.count && !out->far.remote && i < out->receiver_count; i++) {
        const hd_in *in = out->only ? out->only : out->receivers[i].port;
        if (in->owner->type->foresee)
            in->owner->type->foresee(in->owner, in, &later);
    }
}
