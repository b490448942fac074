/* What the files that implement engine.h share. */
#pragma once

#include "base/list.h"
#include "ports/follower.h"

typedef struct {
    hd_out *out;
    hd_in *in;
} hd_connection;

typedef struct {
    hd_component **components;
    hd_domain *domains;
    hd_in **inputs;   /* of its components */
    hd_out **fanouts; /* their outputs that feed more than one input */
    uint32_t count, domain_count, fanout_count, input_count;
    bool follows;
} hd_partition;

struct hd_engine {
    hd_arena arena;
    bool lockstep;
    hd_error failure; /* the first while building */

    HD_LIST(hd_clock *) clocks;
    HD_LIST(hd_component *) components; /* partition by partition */
    HD_LIST(hd_connection) connections;
    HD_LIST(hd_partition) partitions; /* the first holds the outside components */
    hd_time *alarms;                  /* for each partition: the soonest of its components' */
    uint32_t *active;                 /* the partitions that run in this window */
    HD_LIST(uint32_t) followers;      /* the partitions that are */
    hd_leader leader;                 /* that steps the engine, if followers may wake it */
    HD_LIST(hd_slots *) slots;        /* for each type of message */
    hd_mailbox mailbox; /* like the slots, it belongs to the partition that is running */
    uint64_t ticks;
    hd_time window;

    HD_LIST(hd_counter_group) groups;
    uint64_t *ledger; /* [account][group][instance][counter] */
    size_t ledger_stride;
};

/* Zeroed memory; on failure NULL, and the engine remembers. */
void *hd_engine_alloc(hd_engine *engine, size_t count, size_t size);
void hd_engine_check_memory(hd_engine *engine, bool enough);
void hd_engine_open_ledger(hd_engine *engine);

static inline void hd_raise_alarm(const hd_component *component)
{
    *component->partition_alarm =
        hd_min(*component->partition_alarm, hd_clock_edge(component->clock, component->wake));
}

static inline void *hd_port_of(hd_component *component, const hd_port_row *row)
{
    return (char *)component + row->offset;
}
