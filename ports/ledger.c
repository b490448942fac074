/* Counters: their groups, settling them, and their shares by account.
 *
 * A component counts into one set of fields. Only when it turns to another account does the growth
 * since the last turn move into the ledger, so a kernel that runs alone pays nothing for this.
 * One that has not been ticked is passed over, so idle SMs cost samples and launches next to
 * nothing. */
#include "ports/engine_state.h"

#include <string.h>

struct hd_ledger_entry {
    hd_component *component;
    hd_cycle rests_since; /* its last tick, if only another can change its counters; or HD_NEVER */
    uint64_t *changed_in;
    uint64_t *settled, *totals; /* its counters at the last settling, and its group's */
    size_t column;              /* of its group's first counter, among all groups' */
};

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

/* `cell` counts each counter of each instance so far, and `column` those of each group. */
static void add_group(hd_engine *engine, const hd_class *type, size_t *cell, size_t *column)
{
    size_t instances = 0, width = type->counters.count;
    for (size_t i = 0; i < engine->entry_count; i++)
        instances += engine->entries[i].component->type == type;
    const uint64_t **values = hd_engine_alloc(engine, instances, sizeof *values);
    uint64_t *booked = hd_engine_alloc_dense(engine, instances * width, sizeof *booked);
    uint64_t *settled = hd_engine_alloc_dense(engine, instances * width, sizeof *settled);
    uint64_t *totals = hd_engine_alloc(engine, width, sizeof *totals);
    uint64_t *changed_in = hd_engine_alloc(engine, instances, sizeof *changed_in);
    if (!values || !booked || !settled || !totals || !changed_in)
        return;
    for (size_t i = 0; i < engine->entry_count; i++) {
        hd_component *component = engine->entries[i].component;
        if (component->type != type)
            continue;
        size_t instance = component->instance;
        values[instance] = hd_counters_of(component);
        component->booked = booked + instance * width;
        component->ledger = engine->ledger + *cell + instance * width;
        component->ledger_stride = engine->ledger_stride;
        engine->entries[i] = (hd_ledger_entry){
            component, HD_NEVER, changed_in + instance, settled + instance * width,
            totals,    *column};
    }
    *cell += instances * width;
    *column += width;
    hd_counter_group group = {type->name, type->counters.rows, width, instances, values,
                              totals,     changed_in};
    hd_engine_check_memory(engine, hd_list_push(&engine->groups, group));
}

static void list_entries(hd_engine *engine)
{
    for (size_t p = 0; p < engine->partitions.count; p++) {
        const hd_partition *partition = &engine->partitions.items[p];
        for (size_t i = 0; i < partition->count; i++) {
            hd_component *component = partition->components[i];
            engine->ledger_stride += component->type->counters.count;
            if (component->type->counters.count)
                engine->entries[engine->entry_count++].component = component;
        }
        engine->first_entry[p + 1] = engine->entry_count;
        /* No window tells of the ticks of those that never run ahead. */
        engine->stirred_in[p] = p && !partition->follows ? 1 : UINT64_MAX;
    }
}

void hd_engine_open_ledger(hd_engine *engine)
{
    size_t partitions = engine->partitions.count;
    engine->entries =
        hd_engine_alloc_dense(engine, engine->components.count, sizeof *engine->entries);
    engine->first_entry = hd_engine_alloc(engine, partitions + 1, sizeof *engine->first_entry);
    engine->stirred_in = hd_engine_alloc(engine, partitions, sizeof *engine->stirred_in);
    if (!engine->entries || !engine->first_entry || !engine->stirred_in)
        return;
    list_entries(engine);
    engine->ledger = hd_engine_alloc(engine, HD_ACCOUNTS * engine->ledger_stride, sizeof(uint64_t));
    for (size_t i = 0, cell = 0, column = 0; i < engine->entry_count && engine->ledger; i++)
        if (engine->entries[i].component->instance == 0)
            add_group(engine, engine->entries[i].component->type, &cell, &column);
}

const hd_counter_group *hd_engine_groups(const hd_engine *engine, size_t *count)
{
    *count = engine->groups.count;
    return engine->groups.items;
}

static bool stirred_after(const hd_engine *engine, size_t partition, uint64_t settling)
{
    return hd_max(engine->stirred_in[partition], engine->all_stirred_in) > settling;
}

static bool rests(const hd_ledger_entry *entry)
{
    hd_component *component = entry->component;
    assert(component->now != entry->rests_since ||
           !memcmp(entry->settled, hd_counters_of(component),
                   component->type->counters.count * sizeof *entry->settled));
    return component->now == entry->rests_since;
}

/* Returns 0 if there was none. */
static inline uint64_t add_growth(uint64_t *restrict totals, uint64_t *restrict settled,
                                  const uint64_t *restrict counters, size_t count)
{
    uint64_t growth = 0;
    for (size_t i = 0; i < count; i++) {
        growth |= counters[i] - settled[i];
        totals[i] += counters[i] - settled[i];
        settled[i] = counters[i];
    }
    return growth;
}

static void settle(hd_engine *engine, hd_ledger_entry *entry, hd_time now)
{
    hd_component *component = entry->component;
    const hd_class *type = component->type;
    bool restless = type->settle && type->settle(component, hd_clock_cycle(component->clock, now));
    /* Others call a follower between its ticks, and a tick at time 0 leaves no trace. */
    restless = restless || engine->partitions.items[component->partition].follows || !now;
    entry->rests_since = restless ? HD_NEVER : component->now;
    uint64_t *stirred_in = &engine->stirred_in[component->partition];
    *stirred_in = hd_max(*stirred_in, engine->settlings + restless);
    uint64_t growth =
        add_growth(entry->totals, entry->settled, hd_counters_of(component), type->counters.count);
    if (growth || component->account != HD_NO_ACCOUNT)
        *entry->changed_in = engine->settlings;
}

void hd_engine_settle(hd_engine *engine, hd_time now)
{
    const uint64_t last = engine->settlings++;
    for (size_t p = 0; p < engine->partitions.count; p++)
        if (stirred_after(engine, p, last))
            for (size_t e = engine->first_entry[p]; e < engine->first_entry[p + 1]; e++)
                if (!rests(&engine->entries[e]))
                    settle(engine, &engine->entries[e], now);
}

void hd_engine_stir(hd_engine *engine)
{
    engine->all_stirred_in = ++engine->settlings + 1;
    for (size_t i = 0; i < engine->entry_count; i++) {
        engine->entries[i].rests_since = HD_NEVER;
        *engine->entries[i].changed_in = engine->settlings;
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
    hd_engine_stir(engine);
}

static void take_share(const hd_ledger_entry *entry, hd_account account, uint64_t *totals)
{
    hd_component *component = entry->component;
    if (component->account == account)
        hd_switch_account(component, HD_NO_ACCOUNT);
    uint64_t *share = component->ledger + account * component->ledger_stride;
    for (size_t i = 0, count = component->type->counters.count; i < count; i++) {
        totals[entry->column + i] += share[i];
        share[i] = 0;
    }
}

void hd_engine_close_account(hd_engine *engine, hd_account account, uint64_t *totals)
{
    for (size_t g = 0, column = 0; g < engine->groups.count; g++)
        for (size_t i = 0; i < engine->groups.items[g].counter_count; i++)
            totals[column++] = 0;
    const uint64_t last = engine->closed_in[account];
    for (size_t p = 0; p < engine->partitions.count; p++)
        if (stirred_after(engine, p, last))
            for (size_t e = engine->first_entry[p]; e < engine->first_entry[p + 1]; e++)
                if (*engine->entries[e].changed_in > last || !rests(&engine->entries[e]))
                    take_share(&engine->entries[e], account, totals);
    engine->closed_in[account] = engine->settlings;
}
