/* Running partitions: ticking the components that are awake, and taking in mail. */
#include "ports/engine_state.h"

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

typedef struct {
    uint64_t ticks, further_cycles;
} tally;

/* Ticks the components that asked for the domain's next cycle. One that does several cycles in a
 * tick leaves `now` at the last. */
static inline void tick_awake(hd_domain *domain, tally *done)
{
    hd_cycle now = domain->wake, next = HD_NEVER;
    domain->wake = HD_NEVER;
    for (hd_component **at = domain->components, **end = at + domain->count; at != end; at++) {
        if ((*at)->wake == now) {
            tick(*at, now);
            done->ticks++;
            done->further_cycles += (*at)->now - now;
        }
        next = hd_min(next, (*at)->wake);
    }
    domain->wake = hd_min(domain->wake, next);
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

hd_time hd_partition_next(const hd_partition *partition)
{
    hd_time time;
    soonest(partition, &time);
    return time;
}

/* These two set the partition's alarm. */

/* Ticks the components that asked for it, in order of time, until just before `end`. */
static tally run_awake(const hd_partition *partition, hd_time end)
{
    tally done = {0};
    if (partition->domain_count == 1) {
        hd_domain *only = partition->domains;
        for (only->next_edge = hd_clock_cycle(only->clock, end); only->wake < only->next_edge;)
            tick_awake(only, &done);
    }
    for (;;) {
        hd_time next;
        hd_domain *domain = soonest(partition, &next);
        if (!domain || next >= end) {
            *partition->alarm = next;
            return done;
        }
        tick_awake(domain, &done);
    }
}

/* The plain reference: ticks every component that has an edge at `now`, asked or not. Returns how
 * many. */
static uint64_t run_all(const hd_partition *partition, hd_time now)
{
    hd_time *alarm = partition->alarm;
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

static void seat(const hd_partition *partition, hd_desk *desk)
{
    if (partition->count && partition->components[0]->desk != desk)
        for (size_t i = 0; i < partition->count; i++)
            partition->components[i]->desk = desk;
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

enum { MOST_MESSAGES = 32 };

static void warm_queues(const hd_partition *partition)
{
    for (size_t i = 0; i < partition->input_count; i++) {
        const hd_in *in = partition->inputs[i];
        size_t count = hd_in_count(in);
        if (count)
            hd_prefetch_bytes(in->entries + in->head,
                              hd_min(count, MOST_MESSAGES) * sizeof *in->entries + HD_HOST_LINE -
                                  1);
    }
}

static void warm_messages(const hd_partition *partition)
{
    bool has_messages = false; /* which may wake any of its components */
    for (size_t i = 0; i < partition->input_count; i++) {
        const hd_in *in = partition->inputs[i];
        for (size_t at = 0, count = hd_min(hd_in_count(in), MOST_MESSAGES); at < count; at++)
            hd_prefetch_line(hd_in_at(in, at));
        has_messages |= hd_in_count(in) != 0;
    }
    for (size_t i = 0; i < partition->count; i++)
        if ((has_messages || partition->components[i]->wake != HD_NEVER) &&
            partition->components[i]->type->warm)
            partition->components[i]->type->warm(partition->components[i]);
}

/* ---- Windows */

size_t hd_list_due(const hd_roster *roster, hd_time end)
{
    const hd_partition **due = roster->due;
    for (size_t i = 0, places = roster->places; i < places; i++)
        if (roster->alarms[i] < end)
            *due++ = roster->members[i];
    return (size_t)(due - roster->due);
}

void hd_run_partitions(const hd_partition *const *partitions, size_t count, size_t among,
                       hd_time end, hd_desk *desk, hd_effort *effort)
{
    enum { STEPS = 3, FIT_IN_CACHE = 8 /* partitions */ };
    desk->window_end = end;
    bool warms = among > FIT_IN_CACHE;
    for (size_t i = 0; i < count + STEPS; i++) {
        if (warms && i < count)
            warm_state(partitions[i]);
        if (warms && i - 1 < count)
            warm_queues(partitions[i - 1]);
        if (i - 2 < count)
            sort_inputs(partitions[i - 2]);
        if (warms && i - 2 < count)
            warm_messages(partitions[i - 2]);
        if (i - 3 < count) {
            seat(partitions[i - 3], desk);
            tally done = run_awake(partitions[i - 3], end);
            effort->ticks += done.ticks;
            effort->work += done.ticks + done.further_cycles;
            effort->busiest = hd_max(effort->busiest, done.ticks + done.further_cycles);
        }
    }
}

void hd_run_instant(hd_engine *engine, const hd_partition *partition, hd_time now)
{
    engine->desk->window_end = 0;
    sort_inputs(partition);
    engine->ticks +=
        engine->lockstep ? run_all(partition, now) : run_awake(partition, now + 1).ticks;
}

/* ---- Mail */

void hd_deliver_messages(hd_letters letters)
{
    for (const hd_mail *mail = letters.first; mail != letters.end; mail++) {
        hd_in *in = mail->port;
        if (HD_UNLIKELY(in->tail == in->limit))
            hd_in_outgrow(in);
        in->entries[in->tail++] = mail->entry;
        if (hd_due(mail->entry) < in->due) {
            in->due = hd_due(mail->entry);
            hd_wake(in->owner, in->due);
            hd_raise_alarm(in->owner);
        }
    }
}

void hd_deliver_credits(hd_letters letters)
{
    for (const hd_mail *mail = letters.first; mail != letters.end; mail++) {
        hd_out *out = mail->port;
        hd_out_return(out, mail->entry.order);
        if (out->blocked)
            hd_raise_alarm(out->owner);
    }
}
