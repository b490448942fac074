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
        engine->window = lockstep ? 1 : UINT32_MAX;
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
    free(engine->followers.items);
    free(engine->slots.items);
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

static hd_slots *slots_for(hd_engine *engine, const hd_message_type *type)
{
    for (size_t i = 0; i < engine->slots.count; i++)
        if (engine->slots.items[i]->type == type)
            return engine->slots.items[i];
    hd_slots *slots = hd_engine_alloc(engine, 1, sizeof *slots);
    if (slots) {
        slots->type = type;
        hd_engine_check_memory(engine, hd_list_push(&engine->slots, slots));
    }
    return slots;
}

static void open_ports(hd_engine *engine, hd_component *component)
{
    const hd_port_table *ports = &component->type->ports;
    for (const hd_port_row *row = ports->rows; row != ports->rows + ports->count; row++) {
        hd_slots *slots = slots_for(engine, row->type);
        if (row->is_input) {
            assert(component->input_count < HD_MAX_INPUTS && row->offset <= UINT16_MAX);
            *(hd_in *)hd_port_of(component, row) =
                (hd_in){.due = HD_NEVER, .owner = component, .slots = slots, .type = row->type};
            component->inputs[component->input_count++] = (uint16_t)row->offset;
        } else {
            *(hd_out *)hd_port_of(component, row) =
                (hd_out){.owner = component, .slots = slots, .type = row->type};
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
        .mailbox = &engine->mailbox,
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
    hd_far_end receiver = {to->clock, (uint32_t)link.latency, remote};
    hd_far_end sender = {from->clock, (uint32_t)link.latency, remote};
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

/* Far ends are counted again as join() fills them in. */
static void size_input(hd_engine *engine, hd_in *in)
{
    in->senders = hd_engine_alloc(engine, in->sender_count, sizeof(hd_out *));

    in->entries = hd_engine_alloc(engine, hd_in_room(in->capacity), sizeof *in->entries);
    in->sender_count = 0;
}

static void size_output(hd_engine *engine, hd_partition *partition, hd_out *out)
{
    if (out->receiver_count > 1)
        partition->fanouts[partition->fanout_count++] = out;
    out->receivers = hd_engine_alloc(engine, out->receiver_count, sizeof *out->receivers);
    out->returning = hd_engine_alloc(engine, out->credits, sizeof *out->returning);
    out->slots->capacity += out->credits;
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
    form_domains(engine, partition);
    size_t port_count = 0;
    for (size_t i = 0; i < partition->count; i++)
        port_count += partition->components[i]->type->ports.count;
    partition->fanouts = hd_engine_alloc(engine, port_count, sizeof(hd_out *));
    hd_in **inputs = partition->inputs =
        hd_engine_alloc(engine, partition->input_count, sizeof(hd_in *));
    for (size_t i = 0; i < partition->count && !failed(engine); i++) {
        hd_component *component = partition->components[i];

        component->partition_alarm = &engine->alarms[component->partition];
        const hd_port_table *ports = &component->type->ports;
        for (const hd_port_row *row = ports->rows; row != ports->rows + ports->count; row++) {
            if (row->is_input)
                size_input(engine, *inputs++ = hd_port_of(component, row));
            else
                size_output(engine, partition, hd_port_of(component, row));
        }
    }
}

/* Every message holds a credit, so there are never more than there are credits. */
static void size_storage(hd_engine *engine)
{
    size_t credits = 0;
    for (size_t i = 0; i < engine->slots.count; i++) {
        hd_slots *slots = engine->slots.items[i];
        size_t brief_bytes = hd_round_up(slots->capacity * HD_BRIEF_BYTES, HD_HOST_LINE);
        char *memory =
            hd_engine_alloc(engine, 1, brief_bytes + slots->capacity * slots->type->size);
        void **stacks = hd_engine_alloc(engine, 2 * slots->capacity, sizeof(void *));
        if (failed(engine))
            return;
        slots->brief = (hd_slot_stack){stacks, stacks, memory};
        slots->whole = (hd_slot_stack){stacks + slots->capacity, stacks + slots->capacity,
                                       memory + brief_bytes};
        slots->first_whole = memory + brief_bytes;
        credits += slots->capacity;
    }
    hd_mailbox *mailbox = &engine->mailbox;
    mailbox->messages = mailbox->messages_end =
        hd_engine_alloc(engine, credits, sizeof *mailbox->messages);
    mailbox->credits = mailbox->credits_end =
        hd_engine_alloc(engine, credits, sizeof *mailbox->credits);
}

static void join(hd_out *out, hd_in *in)
{
    out->receivers[out->receiver_count++] = (hd_receiver){in, (uint16_t)in->sender_count};
    in->senders[in->sender_count++] = out;
}

bool hd_engine_start(hd_engine *engine, hd_error *error)
{
    size_t count = engine->partitions.count;
    engine->alarms = hd_engine_alloc(engine, count, sizeof *engine->alarms);
    engine->active = hd_engine_alloc(engine, count, sizeof *engine->active);
    for (size_t i = 0, first = 0; i < count && !failed(engine); i++) {
        hd_partition *partition = &engine->partitions.items[i];
        partition->components = engine->components.items + first;
        first += partition->count;
        size_partition(engine, partition);
    }
    size_storage(engine);
    if (!failed(engine))
        hd_engine_open_ledger(engine);
    if (failed(engine)) {
        *error = engine->failure;
        return false;
    }
    for (size_t i = 0; i < engine->connections.count; i++)
        join(engine->connections.items[i].out, engine->connections.items[i].in);
    return true;
}

hd_component *const *hd_engine_components(const hd_engine *engine, size_t *count)
{
    size_t outside = engine->partitions.items[0].count;
    *count = engine->components.count - outside;
    return engine->components.items + outside;
}
