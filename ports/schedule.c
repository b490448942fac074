/* Running a machine a step at a time: the outside components, the followers, or a window. */
#include "ports/engine_state.h"

#include <fenv.h>
#include <inttypes.h>

void hd_engine_deliver_outside(hd_engine *engine)
{
    hd_desk *desk = engine->desk;
    hd_shortlist_note_mail(engine, desk->messages);
    hd_shortlist_note_mail(engine, desk->credits);
    hd_deliver_messages(desk->messages);
    hd_deliver_credits(desk->credits);
    desk->messages.end = desk->messages.first;
    desk->credits.end = desk->credits.first;
}

/* The host may wake an outside component between steps, so their alarms are read afresh. */
static hd_time next_outside(const hd_engine *engine)
{
    const hd_partition *outside = engine->partitions.items;
    return engine->lockstep ? *outside->alarm : hd_partition_next(outside);
}

static const hd_partition *follower(const hd_engine *engine, size_t index)
{
    return &engine->partitions.items[engine->followers.items[index]];
}

/* Mail that is still out shows no sooner than its window ended, and has raised no alarm yet. */
hd_time hd_engine_next(const hd_engine *engine)
{
    hd_time next = next_outside(engine);
    for (size_t i = 0; i < engine->followers.count; i++)
        next = hd_min(next, *follower(engine, i)->alarm);
    return hd_min(next, engine->undelivered ? engine->undelivered : hd_shortlist_next(engine));
}

/* Returns whether any was due. */
static bool run_followers(hd_engine *engine, hd_time now)
{
    bool any = false;
    for (size_t i = 0; i < engine->followers.count; i++) {
        if (*follower(engine, i)->alarm == now) {
            hd_run_instant(engine, follower(engine, i), now);
            any = true;
        }
    }
    return any;
}

static void run_outside(hd_engine *engine, hd_time now)
{
    if (engine->undelivered)
        hd_parallel_deliver(engine);
    hd_run_instant(engine, engine->partitions.items, now);
}

static bool run_shared(hd_engine *engine, hd_time end, size_t due, hd_effort *effort)
{
    if (!engine->parallel || !hd_parallel_window(engine, end, due, effort))
        return false;
    engine->shortlist.is_complete = false;
    engine->all_stirred_in = engine->settlings + 1;
    return true;
}

/* The last window foretold little work, but many partitions may turn out to be due. */
static void run_quiet(hd_engine *engine, hd_time now, hd_time end, hd_effort *effort)
{
    if (engine->undelivered)
        hd_parallel_deliver(engine);
    size_t count = hd_shortlist_due(engine, end);
    const hd_partition **due = engine->roster.due; /* trying to share may draw up another roster */
    if (run_shared(engine, end, count, effort))
        return;
    if (!engine->lockstep)
        hd_run_partitions(due, count, count, end, engine->desk, effort);
    else
        for (size_t i = 0; i < count; i++)
            hd_run_instant(engine, due[i], now);
    hd_count_mail(engine->desk, effort);
}

static void run_window(hd_engine *engine, hd_time now, hd_time end)
{
    hd_effort effort = {0};
    if (!run_shared(engine, end, 0, &effort))
        run_quiet(engine, now, end, &effort);
    engine->ticks += effort.ticks;
    if (engine->parallel)
        hd_parallel_note(engine->parallel, &effort, end - now < engine->window);
}

/* The program may round otherwise, or flush to zero. Every thread must compute alike. */
void hd_engine_step(hd_engine *engine, hd_time now)
{
    femode_t programs;
    fegetmode(&programs);
    fesetmode(FE_DFL_MODE);
    hd_time outside = next_outside(engine);
    if (outside == now)
        run_outside(engine, now);
    else if (!run_followers(engine, now))
        run_window(engine, now, hd_min(now + engine->window, outside));
    hd_engine_deliver_outside(engine);
    fesetmode(&programs);
}

hd_time hd_engine_window(const hd_engine *engine)
{
    return engine->window;
}

static bool is_awake(const hd_partition *partition)
{
    for (size_t i = 0; i < partition->count; i++)
        if (partition->components[i]->wake != HD_NEVER)
            return true;
    return false;
}

bool hd_engine_quiet(const hd_engine *engine)
{
    for (size_t i = 0; i < engine->shortlist.count; i++) /* the likeliest first */
        if (is_awake(engine->shortlist.members[i]))
            return false;
    for (size_t i = 1; i < engine->partitions.count; i++)
        if (is_awake(&engine->partitions.items[i]))
            return false;
    return !engine->undelivered;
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
