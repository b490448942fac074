/* Starting a machine: the storage behind every port, and the lists that the scheduler walks. */
#include "ports/engine_state.h"

/* Mail starts in a short array: the worst case would give each input a page of its own. */
static size_t size_for_mail(hd_engine *engine, hd_in *in, size_t room)
{
    enum { SHORT = 256 }; /* entries */
    in->limit = room > SHORT ? SHORT : UINT32_MAX;
    if (room > SHORT)
        in->roomy = hd_arena_alloc_sparse(&engine->arena, room, sizeof *in->entries);
    hd_engine_check_memory(engine, room <= SHORT || in->roomy);
    return hd_min(room, SHORT);
}

/* Far ends are counted again as join() fills them in, except for those of a crossbar. */
static void size_input(hd_engine *engine, hd_in *in)
{
    size_t room = hd_in_room(in->capacity);
    in->entries = hd_engine_alloc(engine, in->far.remote ? size_for_mail(engine, in, room) : room,
                                  sizeof *in->entries);
    if (in->senders)
        return;
    in->senders = hd_engine_alloc(engine, in->sender_count, sizeof *in->senders);
    in->sender_count = 0;
}

static void size_output(hd_engine *engine, hd_out *out)
{
    out->returning = hd_engine_alloc(engine, hd_out_room(out->credits), sizeof *out->returning);
    engine->kinds.items[out->far.slots].credits += out->credits;
    engine->remote_credits += out->far.remote ? out->credits : 0;
    if (out->receivers)
        return;
    out->receivers = hd_engine_alloc(engine, out->receiver_count, sizeof *out->receivers);
    out->receiver_count = 0;
}

static hd_domain *open_domain(hd_partition *partition, const hd_clock *clock,
                              hd_component **members)
{
    hd_domain *domain = &partition->domains[partition->domain_count++];
    *domain = (hd_domain){.clock = clock, .components = members};
    return domain;
}

static void enrol(hd_domain *domain, hd_component *component)
{
    component->domain = domain;
    domain->components[domain->count++] = component;
}

static void form_domains(hd_engine *engine, hd_partition *partition)
{
    partition->domains = hd_engine_alloc(engine, partition->count, sizeof *partition->domains);
    hd_component **next = hd_engine_alloc(engine, partition->count, sizeof(hd_component *));
    for (size_t c = 0; c < engine->clocks.count && !hd_engine_failed(engine); c++) {
        hd_domain *domain = NULL;
        for (size_t i = 0; i < partition->count; i++) {
            hd_component *component = partition->components[i];
            if (component->clock != engine->clocks.items[c] ||
                hd_allowed_lead(engine, partition, component))
                continue;
            domain = domain ? domain : open_domain(partition, component->clock, next);
            enrol(domain, component);
            next++;
        }
    }
    partition->leading_domains = partition->domain_count;
    partition->lead = engine->window;
    for (size_t i = 0; i < partition->count && !hd_engine_failed(engine); i++) {
        hd_component *component = partition->components[i];
        if (component->domain)
            continue;
        enrol(open_domain(partition, component->clock, next++), component);
        partition->lead = hd_min(partition->lead, hd_allowed_lead(engine, partition, component));
        hd_input_of(component, 0)->far.trails = true;
    }
}

static void size_partition(hd_engine *engine, hd_partition *partition)
{
    hd_engine_start_line(engine);
    form_domains(engine, partition);
    hd_in **inputs = partition->inputs =
        hd_engine_alloc(engine, partition->input_count, sizeof(hd_in *));
    for (size_t i = 0; i < partition->count && !hd_engine_failed(engine); i++) {
        hd_component *component = partition->components[i];
        const hd_port_table *ports = &component->type->ports;
        for (const hd_port_row *row = ports->rows; row != ports->rows + ports->count; row++) {
            if (row->is_input)
                size_input(engine, *inputs++ = hd_port_of(component, row));
            else
                size_output(engine, hd_port_of(component, row));
        }
    }
}

static void join(hd_out *out, hd_in *in)
{
    assert(!(in->far.trails || out->far.trails) || !out->receiver_count);
    out->far.trails = in->far.trails;
    if (!out->receiver_count)
        out->first_sender = (uint16_t)in->sender_count;
    out->receivers[out->receiver_count++] =
        (hd_far_port){in, in->owner->partition, (uint16_t)(in->sender_count - out->first_sender)};
    in->senders[in->sender_count++] = (hd_far_port){out, out->owner->partition, 0};
    const bool is_near = !in->far.remote && in->far.clock == out->far.clock;
    out->only = is_near && out->receiver_count == 1 ? in : NULL;
    in->only = is_near && in->sender_count == 1 ? out : NULL;
}

static void move_alarm(hd_partition *partition, hd_time *alarm)
{
    *alarm = partition->alarm ? *partition->alarm : 0;
    partition->alarm = alarm;
    for (size_t i = 0; i < partition->count; i++)
        partition->components[i]->partition_alarm = alarm;
}

bool hd_engine_draw_roster(hd_engine *engine, size_t teams)
{
    size_t count = engine->partitions.count;
    size_t stretch = hd_round_up(hd_div_ceil(count, teams), HD_HOST_LINE / sizeof(hd_time));
    hd_roster roster = {.places = teams * stretch};
    roster.members = hd_engine_alloc_lines(engine, roster.places, sizeof(hd_partition *));
    roster.due = hd_engine_alloc_lines(engine, roster.places, sizeof(hd_partition *));
    /* The alarms of the others come after the roster's own. */
    roster.alarms =
        hd_engine_alloc_lines(engine, roster.places + 1 + engine->followers.count, sizeof(hd_time));
    if (!roster.members || !roster.due || !roster.alarms)
        return false;
    for (size_t place = 0; place < roster.places; place++)
        roster.alarms[place] = HD_NEVER;
    for (size_t i = 0, others = roster.places; i < count; i++) {
        hd_partition *partition = &engine->partitions.items[i];
        size_t place = i && !partition->follows ? i % teams * stretch + i / teams : others++;
        if (place < roster.places)
            roster.members[place] = partition;
        move_alarm(partition, &roster.alarms[place]);
    }
    engine->roster = roster;
    return true;
}

bool hd_engine_start(hd_engine *engine, hd_error *error)
{
    for (size_t i = 0, first = 0; i < engine->partitions.count && !hd_engine_failed(engine); i++) {
        hd_partition *partition = &engine->partitions.items[i];
        partition->components = engine->components.items + first;
        first += partition->count;
        size_partition(engine, partition);
    }
    if (!hd_engine_failed(engine))
        hd_engine_open_stores(engine);
    if (!hd_engine_failed(engine) && (engine->desk = hd_engine_open_desk(engine)) &&
        hd_engine_draw_roster(engine, 1)) {
        hd_engine_open_ledger(engine);
        hd_shortlist_open(engine);
        for (size_t i = 0; i < engine->connections.count; i++)
            join(engine->connections.items[i].out, engine->connections.items[i].in);
        for (size_t i = 0; i < engine->components.count; i++)
            engine->components.items[i]->desk = engine->desk;
        for (size_t i = 0; i < engine->partitions.count; i++)
            hd_plan_warming(engine, &engine->partitions.items[i]);
    }
    if (hd_engine_failed(engine))
        *error = engine->failure;
    return !hd_engine_failed(engine);
}
