/* Running partitions: ticking the components that are awake, and taking in mail. */
#include "ports/engine_state.h"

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
            hd_tick(*at, now);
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

static inline hd_domain *soonest(hd_domain *domains, size_t count, hd_time *time)
{
    hd_domain *first = NULL;
    *time = HD_NEVER;
    for (hd_domain *domain = domains; domain != domains + count; domain++) {
        hd_time edge = time_of(domain->clock, domain->wake);
        first = edge < *time ? domain : first;
        *time = hd_min(*time, edge);
    }
    return first;
}

hd_time hd_partition_next(const hd_partition *partition)
{
    hd_time time;
    soonest(partition->domains, partition->domain_count, &time);
    return time;
}

/* Ticks the components that asked for it, in order of time, until just before `end`. */
static void run_in_order(hd_domain *domains, size_t count, hd_time end, tally *done)
{
    tally here = *done;
    if (count == 1) {
        for (domains->alone_until = domains->next_edge; domains->wake < domains->next_edge;)
            tick_awake(domains, &here);
    } else {
        hd_time next;
        for (hd_domain *domain; (domain = soonest(domains, count, &next)) && next < end;)
            tick_awake(domain, &here);
    }
    *done = here;
}

static void set_end(const hd_partition *partition, hd_time end)
{
    for (size_t i = 0; i < partition->domain_count; i++)
        partition->domains[i].next_edge = hd_clock_cycle(partition->domains[i].clock, end);
}

/* A watcher must see every credit in the cycle when it shows. */
static bool lets_trail(const hd_partition *partition)
{
    if (partition->leading_domains == partition->domain_count)
        return false;
    uintptr_t watchers = 0;
    for (size_t i = 0; i < partition->count; i++)
        watchers |= (uintptr_t)partition->components[i]->watcher;
    return !watchers;
}

/* The next three set the partition's alarm. */

static tally run_awake(const hd_partition *partition, hd_time end)
{
    tally done = {0};
    set_end(partition, end);
    run_in_order(partition->domains, partition->domain_count, end, &done);
    *partition->alarm = hd_partition_next(partition);
    return done;
}

/* A window takes several turns where the trailers allow a shorter lead. */
static tally run_with_trailers(const hd_partition *partition, hd_time end, hd_desk *desk)
{
    tally done = {0};
    hd_domain *trailers = partition->domains + partition->leading_domains;
    const size_t count = partition->domain_count - partition->leading_domains;
    for (hd_time start; (start = *partition->alarm) < end;
         *partition->alarm = hd_partition_next(partition)) {
        const hd_time stop = hd_min(start + partition->lead, end);
        set_end(partition, stop);
        for (size_t i = 0; i < count; i++)
            hd_trailer_begin(&trailers[i], start);
        run_in_order(partition->domains, partition->leading_domains, stop, &done);
        for (size_t i = 0; i < count; i++)
            if (trailers[i].wake < trailers[i].next_edge)
                hd_trailer_finish(&trailers[i]);
    }
    done.ticks += desk->trailing_ticks;
    desk->trailing_ticks = 0;
    return done;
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
                hd_tick(domain->components[i], domain->next_edge);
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

/* ---- Windows */

size_t hd_list_due(const hd_roster *roster, hd_time end)
{
    const hd_partition **due = roster->due;
    for (size_t i = 0, places = roster->places; i < places; i++)
        if (roster->alarms[i] < end)
            *due++ = roster->members[i];
    return (size_t)(due - roster->due);
}

enum { MEMORY = 32 }; /* turns, over which `usual_work` is summed */

static void run_turn(const hd_partition *partition, hd_desk *desk, hd_effort *effort)
{
    const hd_time end = desk->window_end;
    seat(partition, desk);
    desk->lets_trail = lets_trail(partition);
    tally done =
        desk->lets_trail ? run_with_trailers(partition, end, desk) : run_awake(partition, end);
    desk->usual_work += done.ticks + done.further_cycles - desk->usual_work / MEMORY;
    effort->ticks += done.ticks;
    effort->work += done.ticks + done.further_cycles;
    effort->busiest = hd_max(effort->busiest, done.ticks + done.further_cycles);
}

/* A pipeline, in which each partition is one step further than the one after it. What messages lead
 * to is always cold; the partitions' own state may not be. */
static void warm_and_run(const hd_partition *const *partitions, size_t count, bool is_cold,
                         hd_desk *desk, hd_effort *effort)
{
    enum { STATE = 1, QUEUES, MESSAGES, FIRST, SECOND, RUN, RING = 4 };
    hd_outlook outlooks[RING];
    for (size_t i = is_cold ? 0 : QUEUES; i < count + RUN; i++) {
        if (is_cold && i < count)
            hd_warm_list(partitions[i]);
        if (is_cold && i - STATE < count)
            hd_warm_state(partitions[i - STATE]);
        if (i - QUEUES < count)
            hd_warm_queues(partitions[i - QUEUES], desk->window_end,
                           &outlooks[(i - QUEUES) % RING]);
        if (i - MESSAGES < count) {
            sort_inputs(partitions[i - MESSAGES]);
            hd_warm_messages(&outlooks[(i - MESSAGES) % RING]);
        }
        if (is_cold && i - FIRST < count)
            hd_warm_components(partitions[i - FIRST], HD_FIRST_STEP);
        if (i - FIRST < count)
            hd_warm_for_messages(&outlooks[(i - FIRST) % RING], HD_FIRST_STEP);
        if (is_cold && i - SECOND < count)
            hd_warm_components(partitions[i - SECOND], HD_SECOND_STEP);
        if (i - SECOND < count)
            hd_warm_for_messages(&outlooks[(i - SECOND) % RING], HD_SECOND_STEP);
        if (i - RUN < count)
            run_turn(partitions[i - RUN], desk, effort);
    }
}

void hd_run_partitions(const hd_partition *const *partitions, size_t count, size_t among,
                       hd_time end, hd_desk *desk, hd_effort *effort)
{
    /* So many partitions fit in the host's cache: any, and those whose turns are light. */
    enum { FEW = 8, SOME = 40, LIGHT = 24 /* ticks */ };
    desk->window_end = end;
    if (among > FEW) {
        warm_and_run(partitions, count, among > SOME || desk->usual_work > LIGHT * MEMORY, desk,
                     effort);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        sort_inputs(partitions[i]);
        run_turn(partitions[i], desk, effort);
    }
}

void hd_run_instant(hd_engine *engine, const hd_partition *partition, hd_time now)
{
    engine->desk->window_end = 0;
    engine->desk->lets_trail = false;
    sort_inputs(partition);
    engine->ticks +=
        engine->lockstep ? run_all(partition, now) : run_awake(partition, now + 1).ticks;
}

/* ---- Mail */

enum { MAIL_AHEAD = 12 }; /* for the host's cache: first the port, then what it points to */

void hd_deliver_messages(hd_letters letters)
{
    for (const hd_mail *mail = letters.first; mail != letters.end; mail++) {
        if (letters.end - mail > 2 * MAIL_AHEAD) {
            const hd_in *soon = mail[MAIL_AHEAD].port;
            hd_prefetch_bytes(mail[2 * MAIL_AHEAD].port, 2 * HD_HOST_LINE);
            hd_prefetch_line(soon->entries + soon->tail);
        }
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
        if (letters.end - mail > 2 * MAIL_AHEAD) {
            const hd_out *soon = mail[MAIL_AHEAD].port;
            hd_prefetch_bytes(mail[2 * MAIL_AHEAD].port, 2 * HD_HOST_LINE);
            hd_prefetch_line(soon->returning + soon->end);
        }
        hd_out *out = mail->port;
        hd_out_return(out, mail->entry.order);
        if (out->wakes)
            hd_raise_alarm(out->owner);
    }
}
