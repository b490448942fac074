/* Running a machine: sleeping components within a partition, and windows across partitions. */
#include "ports/engine_state.h"

#include <inttypes.h>

static inline void tick(hd_component *component, hd_cycle now)
{
    component->now = now;
    component->wake = HD_NEVER;
    hd_cycle wake = component->tick(component, now);
    assert(wake > now);
    /* A message that is still on its way wakes the component; one that has arrived does not. */
    hd_cycle delay = hd_min(wake, component->wake) - (now + 1);
    for (unsigned i = 0; delay && i < component->input_count; i++)
        delay = hd_min(delay, ((const hd_in *)((char *)component + component->inputs[i]))->due -
                                  (now + 1));
    component->wake = now + 1 + delay;
}

/* Ticks the components that asked for the domain's next cycle. Returns how many. */
static inline uint64_t tick_awake(hd_domain *domain)
{
    hd_cycle now = domain->wake, next = HD_NEVER;
    uint64_t ticks = 0;
    domain->wake = HD_NEVER;
    for (hd_component **at = domain->components, **end = at + domain->count; at != end; at++) {
        if ((*at)->wake == now) {
            tick(*at, now);
            ticks++;
        }
        next = hd_min(next, (*at)->wake);
    }
    domain->wake = hd_min(domain->wake, next);
    return ticks;
}

static inline hd_time time_of(const hd_clock *clock, hd_cycle cycle)
{
    return cycle == HD_NEVER ? HD_NEVER : hd_clock_edge(clock, cycle);
}

static inline hd_domain *soonest(const hd_partition *partition, hd_time *time)
{
    hd_domain *first = NULL;
    *time = HD_NEVER;
    for (hd_domain *domain = partition->domains;
         domain != partition->domains + partition->domain_count; domain++) {
        hd_time edge = time_of(domain->clock, domain->wake);
        first = edge < *time ? domain : first;
        *time = hd_min(*time, edge);
    }
    return first;
}

/* These two return the number of ticks, and set the partition's alarm. */

/* Ticks the components that asked for it, in order of time, until just before `end`. */
static uint64_t run_awake(const hd_partition *partition, hd_time end, hd_time *alarm)
{
    uint64_t ticks = 0;
    if (partition->domain_count == 1)
        for (hd_cycle last = hd_clock_cycle(partition->domains->clock, end);
             partition->domains->wake < last;)
            ticks += tick_awake(partition->domains);
    for (;;) {
        hd_domain *domain = soonest(partition, alarm);
        if (!domain || *alarm >= end)
            return ticks;
        ticks += tick_awake(domain);
    }
}

/* The plain reference: ticks every component that has an edge at `now`, asked or not. */
static uint64_t run_all(const hd_partition *partition, hd_time now, hd_time *alarm)
{
    uint64_t ticks = 0;
    *alarm = HD_NEVER;
    for (hd_domain *domain = partition->domains;
         domain != partition->domains + partition->domain_count; domain++) {
        if (hd_clock_edge(domain->clock, domain->next_edge) == now) {
            for (size_t i = 0; i < domain->count; i++)
                tick(domain->components[i], domain->next_edge);
            ticks += domain->count;
            domain->next_edge++;
        }
        *alarm = hd_min(*alarm, hd_clock_edge(domain->clock, domain->next_edge));
    }
    return ticks;
}

static void sort_inputs(const hd_partition *partition)
{
    for (size_t i = 0; i < partition->input_count; i++)
        if (partition->inputs[i]->far.remote &&
            partition->inputs[i]->sorted != partition->inputs[i]->tail)
            hd_in_sort(partition->inputs[i]);
}

/* ---- Warming the host's cache. By a partition's next turn its state has left the cache, so it is
 * fetched in steps while the partitions before it run, each step reading what the last one fetched.
 */

static void warm_state(const hd_partition *partition)
{
    enum { HOT_BYTES = 512 }; /* a component's ports come first; it warms any more itself */
    hd_prefetch_bytes(partition->domains, partition->domain_count * sizeof *partition->domains);
    hd_prefetch_bytes(partition->inputs, partition->input_count * sizeof(hd_in *));
    for (size_t i = 0; i < partition->count; i++)
        hd_prefetch_bytes(partition->components[i], HOT_BYTES);
}

enum { FEW_MESSAGES = 4, MOST_MESSAGES = 64 };

static void warm_queues(const hd_partition *partition)
{
    size_t messages = 0;
    for (size_t i = 0; i < partition->input_count; i++) {
        const hd_in *in = partition->inputs[i];
        size_t count = hd_in_count(in);
        if (count)
            hd_prefetch_bytes(in->entries + in->head,
                              hd_min(count, MOST_MESSAGES) * sizeof *in->entries + HD_HOST_LINE -
                                  1);
        if (count > FEW_MESSAGES)
            hd_prefetch_bytes(in->senders, in->sender_count * sizeof(hd_out *));
        messages += count;
    }
    for (size_t i = 0; messages > FEW_MESSAGES && i < partition->fanout_count; i++)
        hd_prefetch_bytes(partition->fanouts[i]->receivers,
                          partition->fanouts[i]->receiver_count * sizeof(hd_receiver));
}

static void warm_messages(const hd_partition *partition)
{
    for (size_t i = 0; i < partition->input_count; i++) {
        const hd_in *in = partition->inputs[i];
        for (size_t at = 0, count = hd_min(hd_in_count(in), MOST_MESSAGES); at < count; at++)
            hd_prefetch_line(hd_in_at(in, at));
    }
    for (size_t i = 0; i < partition->count; i++)
        if (partition->components[i]->wake != HD_NEVER && partition->components[i]->type->warm)
            partition->components[i]->type->warm(partition->components[i]);
}

static void run_window(hd_engine *engine, size_t count, hd_time end)
{
    enum { STEPS = 3, FIT_IN_CACHE = 8 /* partitions */ };
    const hd_partition *partitions = engine->partitions.items;
    const uint32_t *active = engine->active;
    bool warms = count > FIT_IN_CACHE;
    for (size_t i = 0; i < count + STEPS; i++) {
        if (warms && i < count)
            warm_state(&partitions[active[i]]);
        if (warms && i - 1 < count)
            warm_queues(&partitions[active[i - 1]]);
        if (i - 2 < count)
            sort_inputs(&partitions[active[i - 2]]);
        if (warms && i - 2 < count)
            warm_messages(&partitions[active[i - 2]]);
        if (i - 3 < count)
            engine->ticks +=
                run_awake(&partitions[active[i - 3]], end, &engine->alarms[active[i - 3]]);
    }
}

static void run_alone(hd_engine *engine, size_t index, hd_time now)
{
    const hd_partition *partition = &engine->partitions.items[index];
    sort_inputs(partition);
    engine->ticks += engine->lockstep ? run_all(partition, now, &engine->alarms[index])
                                      : run_awake(partition, now + 1, &engine->alarms[index]);
}

static void deliver(hd_mailbox *mailbox)
{
    for (const hd_mailed_message *mail = mailbox->messages; mail != mailbox->messages_end; mail++) {
        hd_in *in = mail->in;
        in->entries[in->tail++] = mail->entry;
        if (hd_due(mail->entry) < in->due) {
            in->due = hd_due(mail->entry);
            hd_wake(in->owner, in->due);
            hd_raise_alarm(in->owner);
        }
    }
    for (const hd_mailed_credit *mail = mailbox->credits; mail != mailbox->credits_end; mail++) {
        hd_out_return(mail->out, mail->due);
        if (mail->out->blocked)
            hd_raise_alarm(mail->out->owner);
    }
    mailbox->messages_end = mailbox->messages;
    mailbox->credits_end = mailbox->credits;
}

void hd_engine_deliver_outside(hd_engine *engine)
{
    deliver(&engine->mailbox);
}

/* The host may wake an outside component between steps, so their alarms are read afresh. */
static hd_time next_outside(const hd_engine *engine)
{
    hd_time time = engine->alarms[0];
    if (!engine->lockstep)
        soonest(&engine->partitions.items[0], &time);
    return time;
}

hd_time hd_engine_next(const hd_engine *engine)
{
    hd_time next = next_outside(engine);
    for (size_t i = 1; i < engine->partitions.count; i++)
        next = hd_min(next, engine->alarms[i]);
    return next;
}

/* Returns whether any was due. */
static bool run_followers(hd_engine *engine, hd_time now)
{
    bool any = false;
    for (size_t i = 0; i < engine->followers.count; i++) {
        if (engine->alarms[engine->followers.items[i]] == now) {
            run_alone(engine, engine->followers.items[i], now);
            any = true;
        }
    }
    return any;
}

static size_t leave_out_followers(hd_engine *engine, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        engine->active[kept] = engine->active[i];
        kept += !engine->partitions.items[engine->active[i]].follows;
    }
    return kept;
}

static void run_ahead(hd_engine *engine, hd_time now, hd_time end)
{
    size_t count = 0;
    for (uint32_t i = 1; i < engine->partitions.count; i++) {
        engine->active[count] = i;
        count += engine->alarms[i] < end;
    }
    if (engine->followers.count)
        count = leave_out_followers(engine, count);
    if (!engine->lockstep)
        run_window(engine, count, end);
    else
        for (size_t i = 0; i < count; i++)
            run_alone(engine, engine->active[i], now);
}

void hd_engine_step(hd_engine *engine, hd_time now)
{
    hd_time outside = next_outside(engine);
    if (outside == now)
        run_alone(engine, 0, now);
    else if (!run_followers(engine, now))
        run_ahead(engine, now, hd_min(now + engine->window, outside));
    deliver(&engine->mailbox);
}

hd_time hd_engine_window(const hd_engine *engine)
{
    return engine->window;
}

bool hd_engine_quiet(const hd_engine *engine)
{
    for (size_t i = engine->partitions.items[0].count; i < engine->components.count; i++)
        if (engine->components.items[i]->wake != HD_NEVER)
            return false;
    return true;
}

static void describe_inputs(hd_component *component, hd_error *report)
{
    const hd_port_table *ports = &component->type->ports;
    for (const hd_port_row *row = ports->rows; row != ports->rows + ports->count; row++) {
        size_t held = row->is_input ? hd_in_count(hd_port_of(component, row)) : 0;
        if (held)
            hd_error_append(report, "\n  %s%" PRIu32 ".%s holds %zu message(s) that it cannot take",
                            component->type->name, component->instance, row->name, held);
    }
}

void hd_engine_describe(const hd_engine *engine, hd_error *report)
{
    for (size_t i = 0; i < engine->components.count; i++) {
        hd_component *component = engine->components.items[i];
        if (component->type->describe)
            component->type->describe(component, report);
        describe_inputs(component, report);
    }
}

uint64_t hd_engine_ticks(const hd_engine *engine)
{
    return engine->ticks;
}
