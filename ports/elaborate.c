/* Building a machine: instances, connections, and the storage behind every port. */
#include "ports/engine_state.h"

#include <stdlib.h>
#include <string.h>

static bool failed(const hd_engine *engine)
{
    return engine->failure.status != HD_OK;
}

void hd_engine_check_memory(hd_engine *engine, bool enough)
{
    if (!enough && !failed(engine))
        hd_error_set(&engine->failure, HD_ERROR_NO_MEMORY,
                     "the host has too little memory for this GPU; configure a smaller one");
}

void *hd_engine_alloc(hd_engine *engine, size_t count, size_t size)
{
    void *memory = hd_arena_alloc(&engine->arena, count, size);
    hd_engine_check_memory(engine, memory);
    return memory;
}

void *hd_engine_alloc_lines(hd_engine *engine, size_t count, size_t size)
{
    return hd_engine_alloc(engine, 1, hd_round_up(count * size, HD_HOST_LINE));
}

/* What is allocated from here on shares no line of the host's cache with what came before. */
static void start_line(hd_engine *engine)
{
    hd_engine_alloc_lines(engine, 1, 1);
}

hd_engine *hd_engine_new(bool lockstep)
{
    hd_engine *engine = calloc(1, sizeof *engine);
    if (engine) {
        engine->lockstep = lockstep;
        engine->window = lockstep ? 1 : UINT32_MAX;
        hd_engine_open_partition(engine);
    }
    return engine;
}

void hd_engine_free(hd_engine *engine)
{
    if (!engine)
        return;
    hd_parallel_free(engine->parallel);
    for (size_t i = 0; i < engine->components.count; i++) {
        hd_component *component = engine->components.items[i];
        if (component->type->release)
            component->type->release(component);
    }
    free(engine->clocks.items);
    free(engine->components.items);
    free(engine->connections.items);
    free(engine->partitions.items);
    free(engine->followers.items);
    free(engine->kinds.items);
    free(engine->groups.items);
    hd_arena_free(&engine->arena);
    free(engine);
}

const hd_clock *hd_engine_clock(hd_engine *engine, uint64_t hz)
{
    for (size_t i = 0; i < engine->clocks.count; i++)
        if (engine->clocks.items[i]->hz == hz)
            return engine->clocks.items[i];
    hd_clock *clock = hd_engine_alloc_lines(engine, 1, sizeof *clock);
    if (clock) {
        *clock = hd_clock_make(hz);
        hd_engine_check_memory(engine, hd_list_push(&engine->clocks, clock));
    }
    return clock;
}

void hd_engine_open_partition(hd_engine *engine)
{
    start_line(engine);
    hd_engine_check_memory(engine, hd_list_push(&engine->partitions, (hd_partition){0}));
}

void hd_engine_open_follower(hd_engine *engine)
{
    hd_engine_check_memory(engine,
                           hd_list_push(&engine->followers, (uint32_t)engine->partitions.count) &&
                               hd_list_push(&engine->partitions, (hd_partition){.follows = true}));
}

bool hd_engine_has_follower(const hd_engine *engine)
{
    return engine->followers.count;
}

static uint8_t kind_of(hd_engine *engine, const hd_message_type *type)
{
    size_t kind = 0;
    while (kind < engine->kinds.count && engine->kinds.items[kind].type != type)
        kind++;
    if (kind == engine->kinds.count)
        hd_engine_check_memory(engine,
                               hd_list_push(&engine->kinds, (hd_message_kind){.type = type}));
    assert(kind <= UINT8_MAX);
    return (uint8_t)kind;
}

static void open_ports(hd_engine *engine, hd_component *component)
{
    const hd_port_table *ports = &component->type->ports;
    for (const hd_port_row *row = ports->rows; row != ports->rows + ports->count; row++) {
        hd_far_end far = {.slots = kind_of(engine, row->type)};
        if (row->is_input) {
            assert(component->input_count < HD_MAX_INPUTS && row->offset <= UINT16_MAX);
            *(hd_in *)hd_port_of(component, row) =
                (hd_in){.due = HD_NEVER, .owner = component, .far = far, .type = row->type};
            component->inputs[component->input_count++] = (uint16_t)row->offset;
        } else {
            *(hd_out *)hd_port_of(component, row) =
                (hd_out){.owner = component, .far = far, .type = row->type};
        }
    }
}

static uint32_t instances_of(const hd_engine *engine, const hd_class *type)
{
    for (size_t i = engine->components.count; i-- > 0;)
        if (engine->components.items[i]->type == type)
            return engine->components.items[i]->instance + 1;
    return 0;
}

hd_component *hd_engine_add(hd_engine *engine, const hd_class *type, const hd_clock *clock,
                            const uint64_t *params, const void *setup)
{
    hd_component *component = hd_arena_alloc_dense(&engine->arena, 1, type->size);
    hd_engine_check_memory(engine, component);
    if (failed(engine))
        return NULL;
    *component = (hd_component){
        .type = type,
        .tick = type->tick,
        .clock = clock,
        .instance = instances_of(engine, type),
        .partition = (uint32_t)engine->partitions.count - 1,
    };
    if (type->params.count)
        memcpy((char *)component + type->params.offset, params,
               type->params.count * sizeof *params);
    open_ports(engine, component);
    hd_engine_check_memory(engine, (!type->init || type->init(component, setup, &engine->arena)) &&
                                       hd_list_push(&engine->components, component));
    if (failed(engine))
        return NULL;
    engine->partitions.items[component->partition].count++;
    engine->partitions.items[component->partition].input_count += component->input_count;
    return component;
}

static void *find_port(hd_engine *engine, hd_component *component, const char *name, bool is_input)
{
    const hd_port_table *ports = &component->type->ports;
    for (size_t i = 0; i < ports->count; i++)
        if (ports->rows[i].is_input == is_input && strcmp(ports->rows[i].name, name) == 0)
            return hd_port_of(component, &ports->rows[i]);
    hd_error_set(&engine->failure, HD_ERROR_INPUT, "%s has no %s called '%s'",
                 component->type->name, is_input ? "input" : "output", name);
    return NULL;
}

static bool same_far_end(hd_far_end a, hd_far_end b)
{
    return a.clock == b.clock && a.latency == b.latency && a.remote == b.remote;
}

void hd_engine_connect(hd_engine *engine, hd_component *from, const char *output, hd_component *to,
                       const char *input, hd_link link)
{
    if (failed(engine))
        return;
    hd_out *out = find_port(engine, from, output, false);
    hd_in *in = find_port(engine, to, input, true);
    if (!out || !in)
        return;
    if (out->type != in->type) {
        hd_error_set(&engine->failure, HD_ERROR_INPUT, "%s.%s sends %s, but %s.%s takes %s",
                     from->type->name, output, out->type->name, to->type->name, input,
                     in->type->name);
        return;
    }
    assert(link.latency >= 1 && link.depth >= 1 && in->sender_count < hd_bit(HD_SENDER_BITS));
    bool remote = from->partition != to->partition;
    hd_far_end receiver = {to->clock, (uint32_t)link.latency, remote, out->far.slots};
    hd_far_end sender = {from->clock, (uint32_t)link.latency, remote, in->far.slots};
    if ((out->receiver_count && !same_far_end(out->far, receiver)) ||
        (in->sender_count && !same_far_end(in->far, sender))) {
        hd_error_set(&engine->failure, HD_ERROR_INPUT,
                     "%s.%s to %s.%s differs in clock, latency or partition from another "
                     "link of one of those ports",
                     from->type->name, output, to->type->name, input);
        return;
    }
    out->far = receiver;
    out->credits = (uint32_t)link.depth;
    out->receiver_count++;
    in->far = sender;
    in->capacity += out->credits;
    in->sender_count++;
    if (remote)
        engine->window = hd_min(engine->window, hd_clock_edge(from->clock, link.latency));
    hd_engine_check_memory(engine, hd_list_push(&engine->connections, (hd_connection){out, in}));
}

/* Mail starts in a short array: the worst case would give each input a page of its own. The arena
 * leaves a LARGE size untouched. */
static size_t size_for_mail(hd_engine *engine, hd_in *in, size_t room)
{
    enum { SHORT = 256, LARGE = 4096 }; /* entries */
    in->limit = room > SHORT ? SHORT : UINT32_MAX;
    if (room > SHORT)
        in->roomy = hd_engine_alloc(engine, hd_max(room, LARGE), sizeof *in->entries);
    return hd_min(room, SHORT);
}

/* Far ends are counted again as join() fills them in. */
static void size_input(hd_engine *engine, hd_in *in)
{
    size_t room = hd_in_room(in->capacity);
    in->entries = hd_engine_alloc(engine, in->far.remote ? size_for_mail(engine, in, room) : room,
                                  sizeof *in->entries);
    in->senders = hd_engine_alloc(engine, in->sender_count, sizeof *in->senders);
    in->sender_count = 0;
}

static void size_output(hd_engine *engine, hd_out *out)
{
    out->receivers = hd_engine_alloc(engine, out->receiver_count, sizeof *out->receivers);
    out->returning = hd_engine_alloc(engine, out->credits, sizeof *out->returning);
    engine->kinds.items[out->far.slots].credits += out->credits;
    engine->remote_credits += out->far.remote ? out->credits : 0;
    out->receiver_count = 0;
}

static void form_domains(hd_engine *engine, hd_partition *partition)
{
    partition->domains = hd_engine_alloc(engine, engine->clocks.count, sizeof *partition->domains);
    hd_component **next = hd_engine_alloc(engine, partition->count, sizeof(hd_component *));
    for (size_t c = 0; c < engine->clocks.count && !failed(engine); c++) {
        hd_domain *domain = &partition->domains[partition->domain_count];
        *domain = (hd_domain){.clock = engine->clocks.items[c], .components = next};
        for (size_t i = 0; i < partition->count; i++) {
            if (partition->components[i]->clock != domain->clock)
                continue;
            partition->components[i]->domain = domain;
            *next++ = partition->components[i];
            domain->count++;
        }
        partition->domain_count += domain->count > 0;
    }
}

static void size_partition(hd_engine *engine, hd_partition *partition)
{
    start_line(engine);
    form_domains(engine, partition);
    hd_in **inputs = partition->inputs =
        hd_engine_alloc(engine, partition->input_count, sizeof(hd_in *));
    for (size_t i = 0; i < partition->count && !failed(engine); i++) {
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
    if (!out->receiver_count)
        out->first_sender = (uint16_t)in->sender_count;
    out->receivers[out->receiver_count++] =
        (hd_far_port){in, in->owner->partition, (uint16_t)(in->sender_count - out->first_sender)};
    in->senders[in->sender_count++] = (hd_far_port){out, out->owner->partition, 0};
}

/* The long tables of far ends that have been seen. */
typedef struct {
    struct {
        hd_far_port *ports;
        size_t count;
    } tables[16];
    size_t count;
} known_tables;

static bool same_ports(const hd_far_port *a, const hd_far_port *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i].port != b[i].port || a[i].sender != b[i].sender)
            return false;
    return true;
}

/* All ports on one side of a crossbar have the same table, and one copy stays in the host's cache.
 */
static void share_table(hd_engine *engine, known_tables *known, hd_far_port **ports, size_t count)
{
    enum { LONG = 8 };
    if (count < LONG)
        return;
    for (size_t i = 0; i < known->count; i++) {
        if (known->tables[i].count == count && same_ports(known->tables[i].ports, *ports, count)) {
            *ports = known->tables[i].ports;
            return;
        }
    }
    hd_far_port *copy = known->count < HD_COUNT(known->tables)
                            ? hd_engine_alloc_lines(engine, count, sizeof *copy)
                            : NULL;
    if (copy) {
        *ports = known->tables[known->count].ports = memcpy(copy, *ports, count * sizeof *copy);
        known->tables[known->count++].count = count;
    }
}

static void finish_components(hd_engine *engine)
{
    known_tables known = {0};
    for (size_t i = 0; i < engine->components.count; i++) {
        hd_component *component = engine->components.items[i];
        const hd_port_table *ports = &component->type->ports;
        component->desk = engine->desk;
        for (const hd_port_row *row = ports->rows; row != ports->rows + ports->count; row++) {
            hd_in *in = hd_port_of(component, row);
            hd_out *out = hd_port_of(component, row);
            if (row->is_input)
                share_table(engine, &known, &in->senders, in->sender_count);
            else
                share_table(engine, &known, &out->receivers, out->receiver_count);
        }
    }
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
    for (size_t i = 0, first = 0; i < engine->partitions.count && !failed(engine); i++) {
        hd_partition *partition = &engine->partitions.items[i];
        partition->components = engine->components.items + first;
        first += partition->count;
        size_partition(engine, partition);
    }
    if (!failed(engine))
        hd_engine_open_stores(engine);
    if (!failed(engine) && (engine->desk = hd_engine_open_desk(engine)) &&
        hd_engine_draw_roster(engine, 1)) {
        hd_engine_open_ledger(engine);
        hd_shortlist_open(engine);
        for (size_t i = 0; i < engine->connections.count; i++)
            join(engine->connections.items[i].out, engine->connections.items[i].in);
        finish_components(engine);
    }
    if (failed(engine))
        *error = engine->failure;
    return !failed(engine);
}

hd_component *const *hd_engine_components(const hd_engine *engine, size_t *count)
{
    size_t outside = engine->partitions.items[0].count;
    *count = engine->components.count - outside;
    return engine->components.items + outside;
}
