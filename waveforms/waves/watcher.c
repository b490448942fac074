#include "waveforms/waves/watcher.h"

#include "ports/port_probes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Values that are read together: those of a port, or of a set of probes. */
struct hd_probe_group {
    const hd_probe_set *set; /* NULL for a port */
    hd_port_look port;
    size_t parts, count; /* up to the last that is selected */
    hd_cycle due;        /* when a set must be read even without a tick */
    uint64_t rates;      /* a bit for each row that gives a running total */
    uint64_t *values, *previous, *totals;
    int32_t *signals;
};

static inline void note(hd_watcher *w, hd_time time, int32_t signal, uint64_t value)
{
    if (HD_LIKELY(w->changes.count < w->changes.capacity))
        w->changes.items[w->changes.count++] = (hd_change){time, value, signal};
    else
        w->out_of_memory |= !hd_list_push(&w->changes, (hd_change){time, value, signal});
}

/* ---- Looking at one cycle */

static void note_changes(hd_watcher *w, hd_probe_group *group, hd_time time)
{
    const uint64_t *values = group->values;
    uint64_t *previous = group->previous;
    for (size_t i = 0, count = group->count; i < count; i++) {
        if (HD_LIKELY(values[i] == previous[i]))
            continue;
        previous[i] = values[i];
        if (group->signals[i] != HD_UNSELECTED)
            note(w, time, group->signals[i], values[i]);
    }
}

static void read_set(const hd_watcher *w, hd_probe_group *group, hd_cycle now)
{
    group->due = group->set->read(w->component, now, group->values, group->parts);
    for (size_t first = 0; group->rates && first < group->count; first += group->set->count) {
        HD_EACH_BIT(row, group->rates) {
            uint64_t total = group->values[first + row];
            group->values[first + row] = total - group->totals[first + row];
            group->totals[first + row] = total;
            group->due = group->values[first + row] ? now + 1 : group->due;
        }
    }
}

static void resume(hd_watcher *w, hd_cycle now)
{
    for (hd_probe_group *group = w->groups; group != w->groups + w->group_count; group++) {
        if (group->rates)
            read_set(w, group, now); /* for its totals */
        for (size_t i = 0; i < group->count; i++)
            group->previous[i] = HD_UNRECORDED;
        group->due = now;
    }
    w->resumes = false;
}

/* These two each return the next cycle at which they would see a change without a tick. */

static hd_cycle look_before(hd_watcher *w, hd_cycle now)
{
    if (w->resumes)
        resume(w, now);
    hd_cycle due = HD_NEVER;
    for (hd_probe_group *group = w->groups; group != w->groups + w->group_count; group++)
        if (!group->set)
            due = hd_min(due,
                         hd_port_look_before(&group->port, now, (hd_port_values *)group->values));
    return due;
}

static hd_cycle look_after(hd_watcher *w, hd_cycle now, bool ticked)
{
    hd_time time = hd_clock_edge(w->clock, now);
    hd_cycle due = HD_NEVER;
    for (hd_probe_group *group = w->groups; group != w->groups + w->group_count; group++) {
        if (!group->set) {
            hd_port_look_after(&group->port, now, (hd_port_values *)group->values);
            note_changes(w, group, time);
            continue;
        }
        if (ticked || group->due <= now) {
            read_set(w, group, now);
            note_changes(w, group, time);
        }
        due = hd_min(due, group->due);
    }
    return due;
}

/* ---- Following time */

/* The first cycle is always looked at: a message may have been sent since the last look. */
static void look_at_sleep(hd_watcher *w, hd_cycle end)
{
    for (hd_cycle now = w->next; now < end;) {
        hd_cycle arrival = look_before(w, now);
        now = hd_min(arrival, look_after(w, now, false));
    }
    w->next = hd_max(w->next, end);
}

static hd_cycle watched_tick(void *self, hd_cycle now)
{
    hd_watcher *w = ((hd_component *)self)->watcher;
    look_at_sleep(w, hd_min(now, w->stop));
    if (now < w->next || now >= w->stop)
        return w->tick(self, now);
    look_before(w, now);
    hd_cycle wake = w->tick(self, now);
    look_after(w, now, true);
    w->next = now + 1;
    return wake;
}

/* A clock's watcher counts half cycles, unless it shows the cycles' numbers. */
static hd_time step_time(const hd_watcher *w, uint64_t step)
{
    if (w->counts)
        return hd_clock_edge(w->clock, step);
    return hd_clock_edge(w->clock, step / 2) + step % 2 * (w->clock->whole_period / 2);
}

void hd_watcher_catch_up(hd_watcher *w, hd_time end)
{
    if (w->component)
        look_at_sleep(w, hd_clock_cycle(w->clock, end));
    else
        for (hd_time time; (time = step_time(w, w->next)) < end; w->next++)
            note(w, time, w->signal, w->counts ? w->next : !(w->next % 2));
}

void hd_watcher_record(hd_watcher *w, hd_time from, hd_time to)
{
    w->next = hd_clock_cycle(w->clock, from) * (w->component || w->counts ? 1 : 2);
    w->stop = to == HD_NEVER ? HD_NEVER : hd_clock_cycle(w->clock, to);
    w->resumes = true;
}

/* ---- Setting up */

static bool make_room(hd_signals *signals, hd_probe_group *group, size_t most)
{
    group->values = hd_signals_alloc(signals, most, sizeof *group->values);
    group->previous = hd_signals_alloc(signals, most, sizeof *group->previous);
    group->totals = hd_signals_alloc(signals, most, sizeof *group->totals);
    group->signals = hd_signals_alloc(signals, most, sizeof *group->signals);
    return !signals->out_of_memory;
}

/* The rows' values begin at `first`. */
static void offer_rows(hd_signals *signals, hd_probe_group *group, size_t first, const char *scope,
                       const hd_probe_set *set)
{
    for (size_t row = 0; row < set->count; row++) {
        group->signals[first + row] = hd_signals_offer(signals, scope, &set->rows[row]);
        if (group->signals[first + row] != HD_UNSELECTED)
            group->count = first + row + 1;
    }
}

static hd_probe_group group_of_set(hd_signals *signals, const hd_placed_component *placed,
                                   const hd_probe_set *set)
{
    hd_probe_group group = {.set = set};
    size_t parts = set->part ? set->count_parts(placed->component) : 1;
    if (!make_room(signals, &group, parts * set->count))
        return group;
    for (size_t row = 0; row < set->count; row++)
        group.rates |= strstr(set->rows[row].unit, "/cycle") ? hd_bit(row) : 0;
    for (size_t part = 0; part < parts; part++) {
        char scope[HD_MAX_SIGNAL_PATH];
        if (set->part)
            snprintf(scope, sizeof scope, "%s.%s%zu", placed->path, set->part, part);
        offer_rows(signals, &group, part * set->count, set->part ? scope : placed->path, set);
        group.parts = group.count > part * set->count ? part + 1 : group.parts;
    }
    return group;
}

static hd_probe_group group_of_port(hd_signals *signals, const hd_placed_component *placed,
                                    const hd_port_row *row)
{
    hd_probe_group group = {
        .port = hd_port_look_at((char *)placed->component + row->offset, row->is_input)};
    const hd_probe_set *own = row->is_input ? &hd_input_probes : &hd_output_probes;
    const hd_probe_set *message = group.port.message;
    if (!make_room(signals, &group, own->count + (message ? message->count : 0)))
        return group;
    char scope[HD_MAX_SIGNAL_PATH];
    snprintf(scope, sizeof scope, "%s.%s", placed->path, row->name);
    offer_rows(signals, &group, 0, scope, own);
    if (message)
        offer_rows(signals, &group, own->count, scope, message);
    return group;
}

hd_watcher *hd_watch_component(hd_signals *signals, const hd_placed_component *placed)
{
    hd_component *component = placed->component;
    const hd_class *type = component->type;
    size_t sets = 0;
    while (type->probes && type->probes[sets].rows)
        sets++;
    hd_watcher *w = hd_signals_alloc(signals, 1, sizeof *w);
    hd_probe_group *groups = hd_signals_alloc(signals, sets + type->ports.count, sizeof *groups);
    if (!w || !groups)
        return NULL;
    size_t count = 0;
    for (size_t i = 0; i < sets + type->ports.count; i++) {
        groups[count] = i < sets ? group_of_set(signals, placed, &type->probes[i])
                                 : group_of_port(signals, placed, &type->ports.rows[i - sets]);
        count += groups[count].count != 0;
    }
    if (!count)
        return NULL;
    *w = (hd_watcher){.clock = component->clock,
                      .component = component,
                      .tick = component->tick,
                      .groups = groups,
                      .group_count = count};
    component->watcher = w;
    component->tick = watched_tick;
    return w;
}

hd_watcher *hd_watch_clock(hd_signals *signals, const hd_named_clock *clock, bool counts)
{
    hd_watcher *w = hd_signals_alloc(signals, 1, sizeof *w);
    hd_probe *probe = hd_signals_alloc(signals, 1, sizeof *probe);
    if (!w || !probe)
        return NULL;
    *probe = counts ? (hd_probe){clock->name, 40, "cycle", "The number of the cycle"}
                    : (hd_probe){clock->name, 1, "bool", "Rises as a cycle begins"};
    *w = (hd_watcher){.clock = clock->clock,
                      .counts = counts,
                      .signal = hd_signals_offer(signals, counts ? "cycle" : "clock", probe)};
    return w->signal == HD_UNSELECTED ? NULL : w;
}

void hd_watcher_release(hd_watcher *w)
{
    if (w->component)
        w->component->tick = w->tick;
    free(w->changes.items);
}
