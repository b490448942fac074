/* The component contract: plain state, declared parameters, counters, probes and ports, and a tick.
 *
 * A tick does the work of one cycle, and returns the next cycle at which it has any, or HD_NEVER.
 * Besides that it is ticked when a message arrives, and when room appears in a port that it found
 * full. It may be ticked on any other cycle as well, and that must change nothing. */
#pragma once

#include "base/arena.h"
#include "ports/param.h"
#include "ports/port.h"
#include "ports/prefetch.h"

typedef struct {
    const char *name;
    const hd_message_type *type;
    size_t offset;
    bool is_input;
} hd_port_row;

typedef struct {
    const hd_port_row *rows;
    size_t count;
} hd_port_table;

#define HD_IN(state, member, message)                           \
    {                                                           \
#member, &message##_type, offsetof(state, member), true \
    }
#define HD_OUT(state, member, message)                           \
    {                                                            \
#member, &message##_type, offsetof(state, member), false \
    }
#define HD_PORTS(...)                                                                \
    {                                                                                \
        (const hd_port_row[]){__VA_ARGS__}, HD_COUNT(((hd_port_row[]){__VA_ARGS__})) \
    }

/* Warming the host's cache takes steps, and each reads only what an earlier one has asked for. */
typedef enum { HD_FIRST_STEP, HD_SECOND_STEP } hd_warming_step;

enum { HD_MOST_FORESEEN = 64 };

/* Messages that a component will get in its next turn, or their like. */
typedef struct {
    const hd_entry *entries;
    size_t count; /* 1 to HD_MOST_FORESEEN */
    hd_cycle end; /* one that shows from this cycle on comes too late */
    hd_warming_step step;
} hd_forecast;

/* Passes a forecast on to the output's receivers, if they are in this partition. */
void hd_foretell(const hd_out *out, const hd_forecast *forecast);

/* The state of an instance starts with an hd_component, and is otherwise zero at first. */
struct hd_class {
    const char *name, *help;
    size_t size;
    hd_param_table params;
    hd_counter_table counters;
    hd_port_table ports;
    hd_cycle (*tick)(void *self, hd_cycle now);

    /* It has one input, whose senders feed no other. It acts only on the first message there, and
     * takes at most one in a tick. If what it sends takes long to arrive, it then trails its
     * partition: its ticks are put off, and done in a row. */
    bool may_trail;
    bool is_called; /* from another's tick, so nothing may trail in its partition */

    /* The rest may be NULL. */

    const hd_probe_set *probes;
    /* With parameters set. `setup` is the class's own type: what it must know of the machine. False
     * if memory ran out. */
    bool (*init)(void *self, const void *setup, hd_arena *arena);
    /* These two prefetch, and change nothing. Before a turn in which it may have work: what it will
     * touch in any case, and what it will touch for some messages. */
    void (*warm)(const void *self, hd_warming_step step);
    void (*foresee)(const void *self, const hd_in *in, const hd_forecast *forecast);
    /* Books the intervals that are open before cycle `now`, and changes no behaviour. Returns
     * whether its counters may grow before its next tick; without this function they must not. */
    bool (*settle)(void *self, hd_cycle now);
    /* Appends a line for each thing that it is waiting for. */
    void (*describe)(const void *self, hd_error *report);
    /* Frees what is not in the arena. */
    void (*release)(void *self);
};

/* For a component that only others drive. */
static inline hd_cycle hd_tick_never(void *self, hd_cycle now)
{
    (void)self, (void)now;
    return HD_NEVER;
}

/* Every counter is also kept by account, which is how overlapping kernels get their own figures. */
typedef uint8_t hd_account;
enum { HD_NO_ACCOUNT = 0, HD_ACCOUNTS = 256 };

void hd_switch_account(hd_component *component, hd_account account);

/* What the component counts from here on is for `account`. */
static inline void hd_charge(hd_component *component, hd_account account)
{
    if (HD_UNLIKELY(component->account != account))
        hd_switch_account(component, account);
}

static inline uint64_t *hd_counters_of(hd_component *component)
{
    return (uint64_t *)((char *)component + component->type->counters.offset);
}
