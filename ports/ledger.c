/* Counters: their groups, settling them, and their shares by account.
 *
 * A component counts into one set of fields. Only when it turns to another account does the growth
 * since the last turn move into the ledger, so a kernel that runs alone pays nothing for this. */
#include "ports/engine_state.h"

#include <string.h>

void hd_switch_account(hd_component *component, hd_account account)
{
    const uint64_t *counters = hd_counters_of(component);
    uint64_t *share = component->ledger + component->account * component->ledger_stride;
    for (size_t i = 0, count = component->type->counters.count; i < count; i++) {
        share[i] += counters[i] - component->booked[i];
        component->booked[i] = counters[i];
    }
    component->account = account;
}

static void add_group(hd_engine *engine, const hd_class *type, size_t *column)
{
    size_t instances = 0;
    for (size_t i = 0; i < engine->components.count; i++)
        instances += engine->components.items[i]->type == type;
    const uint64_t **values = hd_engine_alloc(engine, instances, sizeof *values);
    uint64_t *booked = hd_engine_alloc(engine, instances * type->counters.count, sizeof *booked);
    if (!values || !booked)
        return;
    for (size_t i = 0; i < engine->components.count; i++) {
        hd_component *component = engine->components.items[i];
        if (component->type != type)
            continue;
        values[component->instance] = hd_counters_of(component);
        component->booked = booked + component->instance * type->counters.count;
        component->ledger = engine->ledger + *column;
        component->ledger_stride = engine->ledger_stride;
        *column += type->counters.count;
    }
    hd_counter_group group = {type->name, type->counters.rows, type->counters.count, instances,
                              values};
    hd_engine_check_memory(engine, hd_list_push(&engine->groups, group));
}

void hd_engine_open_ledger(hd_engine *engine)
{
    for (size_t i = 0; i < engine->components.count; i++)
        engine->ledger_stride += engine->components.items[i]->type->counters.count;
    engine->ledger = hd_engine_alloc(engine, HD_ACCOUNTS * engine->ledger_stride, sizeof(uint64_t));
    for (size_t i = 0, column = 0; i < engine->components.count && engine->ledger; i++) {
        const hd_component *component = engine->components.items[i];
        if (component->instance == 0 && component->type->counters.count)
            add_group(engine, component->type, &column);
    }
}

const hd_counter_group *hd_engine_groups(const hd_engine *engine, size_t *count)
{
    *count = engine->groups.count;
    return engine->groups.items;
}

void hd_engine_settle(hd_engine *engine, hd_time now)
{
    for (size_t i = 0; i < engine->components.count; i++) {
        hd_component *component = engine->components.items[i];
        if (component->type->settle)
            component->type->settle(component, hd_clock_cycle(component->clock, now));
    }
}

size_t hd_engine_account_width(const hd_engine *engine)
{
    return engine->ledger_stride;
}

uint64_t *hd_engine_account(hd_engine *engine, hd_account account)
{
    for (size_t i = 0; i < engine->components.count; i++)
        if (engine->components.items[i]->account == account && engine->components.items[i]->ledger)
            hd_switch_account(engine->components.items[i], HD_NO_ACCOUNT);
    return engine->ledger + account * engine->ledger_stride;
}

void hd_engine_add_counts(hd_engine *engine, hd_account account, const uint64_t *amounts)
{
    for (size_t c = 0; c < engine->components.count; c++) {
        hd_component *component = engine->components.items[c];
        for (size_t i = 0; i < component->type->counters.count; i++) {
            uint64_t amount = amounts[(size_t)(component->ledger - engine->ledger) + i];
            hd_counters_of(component)[i] += amount;
            component->booked[i] += amount;
            component->ledger[account * engine->ledger_stride + i] += amount;
        }
    }
}

void hd_engine_close_account(hd_engine *engine, hd_account account, uint64_t *totals)
{
    uint64_t *const shares = hd_engine_account(engine, account);
    const uint64_t *share = shares;
    for (size_t g = 0; g < engine->groups.count; g++) {
        const hd_counter_group *group = &engine->groups.items[g];
        memset(totals, 0, group->counter_count * sizeof *totals);
        for (size_t instance = 0; instance < group->instances; instance++)
            for (size_t i = 0; i < group->counter_count; i++)
                totals[i] += *share++;
        totals += group->counter_count;
    }
    memset(shares, 0, engine->ledger_stride * sizeof *shares);
}
