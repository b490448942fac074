/* Running a machine: sleeping components within a partition, and windows across partitions. */
#include "ports/engine_state.h"

#include <inttypes.h>

static inline void tick(hd_component *component, hd_cycle now)
{
    component->now = now;
    component->wake = HD_NEVER;
    hd_cycle wake = component->tick(component, now);
    assert(wake > now);
    wake = hd_min(wake, component->wake);
    for (unsigned i = 0; i < component->input_count; i++) {
        hd_cycle due = ((const hd_in *)((char *)component + component->inputs[i]))->messages.due;
        wake = hd_min(wake, due > now ? due : HD_NEVER);
    }
    component->wake = wake;
}

static inline size_t soonest(const hd_time *alarms, size_t count, hd_time *time)
{
    size_t first = 0;
    hd_time least = HD_NEVER;
    for (size_t i = 0; i < count; i++) {
        first = alarms[i] < least ? i : first;
        least = hd_min(least, alarms[i]);
    }
    *time = least;
    return first;
}

/* Ticks the components that asked for it, in order of time, until just before `end`. */
static void run_awake(hd_partition *partition, hd_time end)
{
    hd_time *alarms = partition->alarms;
    for (;;) {
        size_t next = soonest(alarms, partition->count, partition->alarm);
        if (*partition->alarm >= end)
            return;
        hd_component *component = partition->components[next];
        tick(component, component->wake);
        partition->ticks++;
        alarms[next] = component->wake == HD_NEVER
                           ? HD_NEVER
                           : hd_clock_edge(component->clock, component->wake);
    }
}

/* The plain reference: ticks every component that has an edge at `now`, asked or not. */
static void run_all(hd_partition *partition, hd_time now)
{
    for (size_t i = 0; i < partition->count; i++) {
        if (partition->alarms[i] != now)
            continue;
        hd_component *component = partition->components[i];
        tick(component, hd_clock_cycle(component->clock, now));
        partition->ticks++;
        partition->alarms[i] = hd_clock_edge(component->clock, component->now + 1);
    }
    soonest(partition->alarms, partition->count, partition->alarm);
}

static void run(const hd_engine *engine, hd_partition *partition, hd_time now, hd_time end)
{
    if (engine->lockstep)
        run_all(partition, now);
    else
        run_awake(partition, end);
}

static void deliver(hd_partition *partition)
{
    for (const hd_mail *mail = partition->mail; mail != partition->mail_end; mail++) {
        hd_queue_insert(mail->queue, mail->entry);
        if (mail->queue->wakes) {
            const hd_component *owner = mail->queue->owner;
            *owner->partition->alarm = hd_min(*owner->partition->alarm, *owner->alarm);
        }
    }
    partition->mail_end = partition->mail;
}

void hd_engine_deliver_outside(hd_engine *engine)
{
    deliver(engine->partitions.items[0]);
}

/* The host may wake an outside component between steps, so their alarms are read afresh. */
static hd_time next_outside(const hd_engine *engine)
{
    const hd_partition *outside = engine->partitions.items[0];
    hd_time time = 0;
    soonest(outside->alarms, outside->count, &time);
    return time;
}

hd_time hd_engine_next(const hd_engine *engine)
{
    hd_time next = next_outside(engine);
    for (size_t i = 1; i < engine->partitions.count; i++)
        next = hd_min(next, engine->alarms[i]);
    return next;
}

void hd_engine_step(hd_engine *engine, hd_time now)
{
    hd_time outside = next_outside(engine);
    if (outside == now) {
        run(engine, engine->partitions.items[0], now, now + 1);
        hd_engine_deliver_outside(engine);
        return;
    }
    hd_time end = hd_min(now + engine->window, outside);
    size_t active = 0;
    for (size_t i = 1; i < engine->partitions.count; i++)
        if (engine->alarms[i] < end)
            engine->active[active++] = engine->partitions.items[i];
    for (size_t i = 0; i < active; i++)
        run(engine, engine->active[i], now, end);
    for (size_t i = 0; i < active; i++)
        deliver(engine->active[i]);
}

bool hd_engine_quiet(const hd_engine *engine)
{
    for (size_t i = engine->partitions.items[0]->count; i < engine->components.count; i++)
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
    uint64_t ticks = 0;
    for (size_t i = 0; i < engine->partitions.count; i++)
        ticks += engine->partitions.items[i]->ticks;
    return ticks;
}
