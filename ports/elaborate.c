/* Building a machine: its clocks, partitions, instances and connections. */
#include "ports/engine_state.h"

#include <stdlib.h>
#include <string.h>

void hd_engine_check_memory(hd_engine *engine, bool enough)
{
    if (!enough && !hd_engine_failed(engine))
        hd_error_set(&engine->failure, HD_ERROR_NO_MEMORY,
                     "the host has too little memory for this GPU; configure a smaller one");
}

void *hd_engine_alloc(hd_engine *engine, size_t count, size_t size)
{
    void *memory = hd_arena_alloc(&engine->arena, count, size);
    hd_engine_check_memory(engine, memory);
    return memory;
}

void *hd_engine_alloc_dense(hd_engine *engine, size_t count, size_t size)
{
    void *memory = hd_arena_alloc_dense(&engine->arena, count, size);
    hd_engine_check_memory(engine, memory);
    return memory;
}

void *hd_engine_alloc_lines(hd_engine *engine, size_t count, size_t size)
{
    return hd_engine_alloc(engine, 1, hd_round_up(count * size, HD_HOST_LINE));
}

void hd_engine_start_line(hd_engine *engine)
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
    hd_engine_start_line(engine);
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
    hd_component *component = hd_engine_alloc_dense(engine, 1, type->size);
    if (hd_engine_failed(engine))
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
    if (hd_engine_failed(engine))
        return NULL;
    hd_partition *partition = &engine->partitions.items[component->partition];
    partition->count++;
    partition->input_count += component->input_count;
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

/* Finds the ports of a link, checks it, and tells each what the other end is like. */
static bool introduce(hd_engine *engine, hd_terminal from, hd_terminal to, hd_connection *ports)
{
    if (hd_engine_failed(engine))
        return false;
    const hd_component *source = from.sender, *target = to.receiver;
    hd_out *out = find_port(engine, from.sender, from.output, false);
    hd_in *in = find_port(engine, to.receiver, to.input, true);
    if (!out || !in)
        return false;
    if (out->type != in->type)
        return hd_fail(&engine->failure, HD_ERROR_INPUT, "%s.%s sends %s, but %s.%s takes %s",
                       source->type->name, from.output, out->type->name, target->type->name,
                       to.input, in->type->name);
    assert(from.link.latency >= 1 && from.link.depth >= 1);
    bool remote = source->partition != target->partition;
    hd_far_end receiver = {.clock = target->clock,
                           .latency = (uint32_t)from.link.latency,
                           .remote = remote,
                           .slots = out->far.slots};
    hd_far_end sender = receiver;
    sender.clock = source->clock;
    if ((out->far.clock && !same_far_end(out->far, receiver)) ||
        (in->far.clock && !same_far_end(in->far, sender)))
        return hd_fail(&engine->failure, HD_ERROR_INPUT,
                       "%s.%s to %s.%s differs in clock, latency or partition from another "
                       "link of one of those ports",
                       source->type->name, from.output, target->type->name, to.input);
    out->far = receiver;
    out->credits = (uint32_t)from.link.depth;
    in->far = sender;
    if (remote)
        engine->window = hd_min(engine->window, hd_clock_edge(source->clock, from.link.latency));
    *ports = (hd_connection){out, in};
    return true;
}

void hd_engine_connect(hd_engine *engine, hd_component *from, const char *output, hd_component *to,
                       const char *input, hd_link link)
{
    hd_connection ports;
    if (!introduce(engine, (hd_terminal){.sender = from, .output = output, .link = link},
                   (hd_terminal){.receiver = to, .input = input}, &ports))
        return;
    assert(ports.in->sender_count < hd_bit(HD_SENDER_BITS));
    ports.out->receiver_count++;
    ports.in->capacity += ports.out->credits;
    ports.in->sender_count++;
    hd_engine_check_memory(engine, hd_list_push(&engine->connections, ports));
}

/* All ports on one side share one table of their far ends, which so stays in the host's cache. */
void hd_engine_connect_all(hd_engine *engine, const hd_terminal *from, size_t from_count,
                           const hd_terminal *to, size_t to_count)
{
    assert(from_count && to_count && from_count <= hd_bit(HD_SENDER_BITS));
    hd_far_port *senders = hd_engine_alloc_lines(engine, from_count, sizeof *senders);
    hd_far_port *receivers = hd_engine_alloc_lines(engine, to_count, sizeof *receivers);
    hd_connection ports;
    uint32_t capacity = 0;
    for (size_t i = 0; i < from_count && introduce(engine, from[i], to[0], &ports); i++) {
        senders[i] = (hd_far_port){ports.out, ports.out->owner->partition, 0};
        ports.out->receivers = receivers;
        ports.out->receiver_count = (uint32_t)to_count;
        ports.out->first_sender = (uint16_t)i;
        capacity += ports.out->credits;
    }
    for (size_t i = 0; i < to_count && introduce(engine, from[0], to[i], &ports); i++) {
        receivers[i] = (hd_far_port){ports.in, ports.in->owner->partition, 0};
        ports.in->senders = senders;
        ports.in->sender_count = (uint32_t)from_count;
        ports.in->capacity = capacity;
    }
}

hd_component *const *hd_engine_components(const hd_engine *engine, size_t *count)
{
    size_t outside = engine->partitions.items[0].count;
    *count = engine->components.count - outside;
    return engine->components.items + outside;
}
