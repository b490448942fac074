/* What the files that implement engine.h share. */
#pragma once

#include "base/list.h"
#include "ports/follower.h"

typedef struct {
    hd_out *out;
    hd_in *in;
} hd_connection;

/* A type of message, and the storage for all that can be under way. */
typedef struct {
    const hd_message_type *type;
    size_t credits;
    hd_slot_store *brief, *whole;
    char *first_whole;
} hd_message_kind;

/* Nothing here changes while the machine runs. */
typedef struct {
    hd_component **components;
    hd_domain *domains;     /* those that trail come last */
    hd_in **inputs;         /* of its components */
    hd_component **warmed;  /* those that have a `warm` */
    const char **hot_lines; /* of the host's, which every turn touches */
    hd_time *alarm;         /* the soonest of theirs */
    hd_time lead;           /* the most by which the others may be ahead of those */
    uint32_t count, domain_count, leading_domains, input_count, warmed_count, hot_line_count;
    bool follows;
} hd_partition;

/* Partitions that run ahead, with their alarms side by side. A place may be empty. */
typedef struct {
    const hd_partition **members;
    hd_time *alarms;
    const hd_partition **due; /* those that run in this window */
    size_t places;
} hd_roster;

typedef struct {
    const hd_partition **members;
    size_t count;
    bool *listed;     /* by partition; true also for those that never run ahead */
    bool is_complete; /* no other has an alarm set */
} hd_shortlist;

typedef struct {
    uint64_t ticks;
    uint64_t work, busiest;     /* the cycles that those ticks did, in all partitions and in one */
    uint64_t messages, credits; /* mailed */
} hd_effort;

typedef struct hd_parallel hd_parallel;
typedef struct hd_ledger_entry hd_ledger_entry;

struct hd_engine {
    hd_arena arena;
    bool lockstep;
    hd_error failure; /* the first while building */

    HD_LIST(hd_clock *) clocks;
    HD_LIST(hd_component *) components; /* partition by partition */
    HD_LIST(hd_connection) connections;
    HD_LIST(hd_partition) partitions; /* the first holds the outside components */
    HD_LIST(uint32_t) followers;      /* the partitions that are */
    hd_leader leader;                 /* that steps the engine, if followers may wake it */
    HD_LIST(hd_message_kind) kinds;
    size_t remote_credits; /* of the links between partitions */
    hd_roster roster;
    hd_shortlist shortlist;
    hd_desk *desk;         /* of the thread that steps the engine */
    hd_parallel *parallel; /* NULL on one thread */
    hd_time undelivered;   /* if not 0: a shared window ended then, and its mail is still out */
    uint64_t ticks;
    hd_time window;

    HD_LIST(hd_counter_group) groups;
    uint64_t *ledger; /* [account][group][instance][counter] */
    size_t ledger_stride;
    hd_ledger_entry *entries; /* for the components that have counters, in their order */
    size_t entry_count;
    size_t *first_entry; /* of each partition, and of one more */
    uint64_t settlings;
    /* The last settling that must look at each partition, and likewise at all of them. */
    uint64_t *stirred_in, all_stirred_in;
    uint64_t closed_in[HD_ACCOUNTS]; /* the settlings before each account was last closed */
};

/* ---- Building */

static inline bool hd_engine_failed(const hd_engine *engine)
{
    return engine->failure.status != HD_OK;
}

/* Zeroed memory; on failure NULL, and the engine remembers. */
void *hd_engine_alloc(hd_engine *engine, size_t count, size_t size);
/* The same, for what every run touches. */
void *hd_engine_alloc_dense(hd_engine *engine, size_t count, size_t size);
/* The same in host lines that hold nothing else, so that threads do not fight over them. */
void *hd_engine_alloc_lines(hd_engine *engine, size_t count, size_t size);
/* What is allocated from here on shares no such line with what came before. */
void hd_engine_start_line(hd_engine *engine);
void hd_engine_check_memory(hd_engine *engine, bool enough);
void hd_engine_open_ledger(hd_engine *engine);
void hd_engine_open_stores(hd_engine *engine);
/* NULL if memory ran out. */
hd_desk *hd_engine_open_desk(hd_engine *engine);
/* Makes a roster of `teams` equal stretches, where partition p is in stretch p % teams. False, with
 * the old one kept, if memory ran out. */
bool hd_engine_draw_roster(hd_engine *engine, size_t teams);

/* ---- partition.c */

/* Fills `roster->due` with the partitions that have work before `end`. Returns how many. */
size_t hd_list_due(const hd_roster *roster, hd_time end);
/* Runs partitions until just before `end`. They are `count` of a list of `among`. */
void hd_run_partitions(const hd_partition *const *partitions, size_t count, size_t among,
                       hd_time end, hd_desk *desk, hd_effort *effort);
/* Runs one partition's edges at `now`. */
void hd_run_instant(hd_engine *engine, const hd_partition *partition, hd_time now);
/* When the first of its components asks to be ticked. */
hd_time hd_partition_next(const hd_partition *partition);
void hd_deliver_messages(hd_letters letters);
void hd_deliver_credits(hd_letters letters);

/* ---- warming.c */

/* What is foreseen of a partition's next turn: the inputs that will be busy, or the first few. */
typedef struct {
    size_t count;
    struct hd_prospect {
        hd_in *in;
        hd_forecast forecast;
    } inputs[12];
} hd_outlook;

void hd_plan_warming(hd_engine *engine, hd_partition *partition);
/* These come before a partition's turn, in this order; the last two for each step. */
void hd_warm_list(const hd_partition *partition);
void hd_warm_state(const hd_partition *partition);
void hd_warm_queues(const hd_partition *partition, hd_time end, hd_outlook *outlook);
void hd_warm_messages(hd_outlook *outlook); /* once they are sorted */
void hd_warm_components(const hd_partition *partition, hd_warming_step step);
void hd_warm_for_messages(hd_outlook *outlook, hd_warming_step step);

/* ---- trailing.c */

/* How far others may get ahead of the component, or 0 if it cannot trail. */
hd_time hd_allowed_lead(const hd_engine *engine, const hd_partition *partition,
                        hd_component *component);
/* Before the others run from `time` on. */
void hd_trailer_begin(hd_domain *domain, hd_time time);
/* After they have reached the end of the turn. */
void hd_trailer_finish(hd_domain *domain);

/* ---- shortlist.c */

void hd_shortlist_open(hd_engine *engine);
/* For all mail that is delivered while the list is complete. */
void hd_shortlist_note_mail(hd_engine *engine, hd_letters letters);
/* As hd_list_due for the whole roster. Those that are due count as stirred. */
size_t hd_shortlist_due(hd_engine *engine, hd_time end);
/* The soonest alarm in the roster. */
hd_time hd_shortlist_next(const hd_engine *engine);

/* ---- parallel.c */

/* Runs a window on several threads and returns true, if that is worth it. At least `due` partitions
 * have work in it. */
bool hd_parallel_window(hd_engine *engine, hd_time end, size_t due, hd_effort *effort);
/* Tells of each window, shared or not. */
void hd_parallel_note(hd_parallel *parallel, const hd_effort *effort, bool cut_short);
/* Delivers what the last shared window left for the next. */
void hd_parallel_deliver(hd_engine *engine);
void hd_parallel_free(hd_parallel *parallel);

static inline void hd_tick(hd_component *component, hd_cycle now)
{
    component->now = now;
    component->wake = HD_NEVER;
    hd_cycle wake = component->tick(component, now);
    assert(wake > now);
    /* A message that is still on its way wakes the component; one that has arrived does not. */
    hd_cycle delay = hd_min(wake, component->wake) - (now + 1);
    for (unsigned i = 0; i < component->input_count; i++)
        delay = hd_min(delay, hd_input_of(component, i)->due - (now + 1));
    component->wake = now + 1 + delay;
}

static inline void hd_count_mail(const hd_desk *desk, hd_effort *effort)
{
    effort->messages = (uint64_t)(desk->messages.end - desk->messages.first);
    effort->credits = (uint64_t)(desk->credits.end - desk->credits.first);
}

static inline void hd_raise_alarm(const hd_component *component)
{
    *component->partition_alarm =
        hd_min(*component->partition_alarm, hd_clock_edge(component->clock, component->wake));
}

static inline void *hd_port_of(hd_component *component, const hd_port_row *row)
{
    return (char *)component + row->offset;
}
