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

hd_engine *hd_engine_new(bool lockstep)
{
    hd_engine *engine = calloc(1, sizeof *engine);
    if (engine) {
        engine->lockstep = lockstep;
        hd_engine_open_partition(engine);
    }
    return engine;
}

void hd_engine_free(hd_engine *engine)
{
    if (!engine)
        return;
    for (size_t i = 0; i < engine->components.count; i++) {
        hd_component *component = engine->components.items[i];
        if (component->type->release)
            component->type->release(component);
    }
    free(engine->clocks.items);
    free(engine->components.items);
    free(engine->connections.items);
    free(engine->partitions.items);
    free(engine->groups.items);
    hd_arena_free(&engine->arena);
    free(engine);
}

const hd_clock *hd_engine_clock(hd_engine *engine, uint64_t hz)
{
    for (size_t i = 0; i < engine->clocks.count; i++)
        if (engine->clocks.items[i]->hz == hz)
            return engine->clocks.items[i];
    hd_clock *clock = hd_engine_alloc(engine, 1, sizeof *clock);
    if (clock) {
        *clock = hd_clock_make(hz);
        hd_engine_check_memory(engine, hd_list_push(&engine->clocks, clock));
    }
    return clock;
}

void hd_engine_open_partition(hd_engine *engine)
{
    hd_partition *partition = hd_engine_alloc(engine, 1, sizeof *partition);
    hd_engine_check_memory(engine, partition && hd_list_push(&engine->partitions, partition));
}

static void open_ports(hd_component *component)
{
    const hd_port_table *ports = &component->type->ports;
    for (const hd_port_row *row = ports->rows; row != ports->rows + ports->count; row++) {
        hd_queue queue = {.due = HD_NEVER, .owner = component, .wakes = row->is_input};
        if (row->is_input) {
            assert(component->input_count < HD_MAX_INPUTS && row->offset <= UINT16_MAX);
            *(hd_in *)hd_port_of(component, row) = (hd_in){.messages = queue, .type = row->type};
            component->inputs[component->input_count++] = (uint16_t)row->offset;
        } else {
            *(hd_out *)hd_port_of(component, row) = (hd_out){.credits = queue, .type = row->type};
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
    hd_component *component = hd_engine_alloc(engine, 1, type->size);
    if (failed(engine))
        return NULL;
    *component = (hd_component){
        .type = type,
        .tick = type->tick,
        .clock = clock,
        .instance = instances_of(engine, type),
        .partition = engine->partitions.items[engine->partitions.count - 1],
    };
    if (type->params.count)
        memcpy((char *)component + type->params.offset, params,
               type->params.count * sizeof *params);
    open_ports(component);
    hd_engine_check_memory(engine, (!type->init || type->init(component, setup, &engine->arena)) &&
                                       hd_list_push(&engine->components, component));
    if (failed(engine))
        return NULL;
    component->partition->count++;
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
    assert(link.latency >= 1 && link.depth >= 1 && in->peer_count < hd_bit(HD_SENDER_BITS));
    out->depth = (uint32_t)link.depth;
    out->peer_count++;
    in->capacity += out->depth;
    in->peer_count++;
    hd_connection connection = {from, to, out, in, (uint32_t)link.latency};
    hd_engine_check_memory(engine, hd_list_push(&engine->connections, connection));
}

/* Each returns the most slots that the port can post in one window. The peers are counted again as
 * join() fills them in. */
static size_t size_input(hd_engine *engine, hd_in *in)
{
    in->messages.entries = hd_engine_alloc(engine, hd_queue_room(in->capacity), sizeof(hd_entry));
    in->peers = hd_engine_alloc(engine, in->peer_count, sizeof *in->peers);
    in->peer_count = 0;
    return in->capacity;
}

static size_t size_output(hd_engine *engine, hd_out *out)
{
    out->peers = hd_engine_alloc(engine, out->peer_count, sizeof *out->peers);
    out->free_slots = hd_engine_alloc(engine, out->depth, sizeof *out->free_slots);
    out->credits.entries = hd_engine_alloc(engine, hd_queue_room(out->depth), sizeof(hd_entry));
    out->fresh = hd_engine_alloc(engine, out->depth, out->type->size);
    out->fresh_count = out->depth;
    out->peer_count = 0;
    return out->depth;
}

static void size_partition(hd_engine *engine, hd_partition *partition)
{
    partition->alarms = hd_engine_alloc(engine, partition->count, sizeof *partition->alarms);
    size_t mail = 0;
    for (size_t i = 0; i < partition->count && !failed(engine); i++) {
        hd_component *component = partition->components[i];
        component->alarm = &partition->alarms[i];
        const hd_port_table *ports = &component->type->ports;
        for (const hd_port_row *row = ports->rows; row != ports->rows + ports->count; row++)
            mail += row->is_input ? size_input(engine, hd_port_of(component, row))
                                  : size_output(engine, hd_port_of(component, row));
    }
    partition->mail = partition->mail_end = hd_engine_alloc(engine, mail, sizeof(hd_mail));
}

static void join(hd_engine *engine, const hd_connection *c)
{
    hd_peer peer = {.latency = c->latency,
                    .sender = (uint16_t)c->in->peer_count,
                    .remote = c->from->partition != c->to->partition};
    peer.queue = &c->in->messages;
    peer.clock = c->to->clock;
    c->out->peers[c->out->peer_count++] = peer;
    peer.queue = &c->out->credits;
    peer.clock = c->from->clock;
    c->in->peers[c->in->peer_count++] = peer;
    if (peer.remote)
        engine->window = hd_min(engine->window, hd_clock_edge(c->from->clock, c->latency));
}

bool hd_engine_start(hd_engine *engine, hd_error *error)
{
    size_t count = engine->partitions.count;
    engine->alarms = hd_engine_alloc(engine, count, sizeof *engine->alarms);
    engine->active = hd_engine_alloc(engine, count, sizeof(hd_partition *));
    for (size_t i = 0, first = 0; i < count && !failed(engine); i++) {
        hd_partition *partition = engine->partitions.items[i];
        partition->alarm = &engine->alarms[i];
        partition->components = engine->components.items + first;
        first += partition->count;
        size_partition(engine, partition);
    }
    if (!failed(engine))
        hd_engine_open_ledger(engine);
    if (failed(engine)) {
        *error = engine->failure;
        return false;
    }
    engine->window = engine->lockstep ? 1 : UINT32_MAX;
    for (size_t i = 0; i < engine->connections.count; i++)
        join(engine, &engine->connections.items[i]);
    return true;
}
