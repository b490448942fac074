/* Builds components into a machine, and runs it a window at a time.
 *
 * Components are grouped into partitions. Nothing can reach a partition sooner than the least
 * latency between partitions, so each runs that far on its own, and then their messages are
 * delivered. The partitions of a window may run on several threads, so they share nothing that
 * changes.
 *
 * Components outside every partition never run ahead, nor does anything run ahead of them: one is
 * ticked at time t with all edges before t done everywhere, and none at or after t. Only these may
 * settle the machine or look into it.
 *
 * A follower is a partition that never runs ahead, though others run ahead of it: each tick comes
 * at the kernel's time of its edge. So it may talk to someone else's model; see follower.h. */
#pragma once

#include "ports/component.h"

typedef struct hd_engine hd_engine;

/* With `lockstep`, every component is ticked on every edge, and windows are one instant long. */
hd_engine *hd_engine_new(bool lockstep);
void hd_engine_free(hd_engine *engine);

/* ---- Building. These remember running out of memory, and hd_engine_start reports it; until then
 * they accept the NULL that an earlier call returned. */

/* One clock for each frequency. */
const hd_clock *hd_engine_clock(hd_engine *engine, uint64_t hz);
/* Later components go into a new partition. Those added before the first call are outside. */
void hd_engine_open_partition(hd_engine *engine);
void hd_engine_open_follower(hd_engine *engine);
bool hd_engine_has_follower(const hd_engine *engine);
/* `params` has a value for each of the class's. */
hd_component *hd_engine_add(hd_engine *engine, const hd_class *type, const hd_clock *clock,
                            const uint64_t *params, const void *setup);

typedef struct {
    uint64_t latency, depth;
} hd_link;

/* The inputs that one output feeds are numbered in the order of these calls, and share one depth.
 */
void hd_engine_connect(hd_engine *engine, hd_component *from, const char *output, hd_component *to,
                       const char *input, hd_link link);

/* Where one end of a two-way link sends messages from, and receives them. */
typedef struct {
    hd_component *sender, *receiver;
    const char *output, *input;
    hd_link link; /* of what it sends */
} hd_terminal;

/* A crossbar's one direction: connects every sender of `from` to every receiver of `to`. These
 * ports have no other links, and each receiver is in another partition than any sender. */
void hd_engine_connect_all(hd_engine *engine, const hd_terminal *from, size_t from_count,
                           const hd_terminal *to, size_t to_count);

/* Checks the wiring and sizes every queue. */
bool hd_engine_start(hd_engine *engine, hd_error *error);

/* The components inside partitions. */
hd_component *const *hd_engine_components(const hd_engine *engine, size_t *count);

/* ---- Threads. Outside components and followers always run on the one that steps the engine. */

typedef struct {
    unsigned count; /* 0 takes the cores that the host has to spare */
    uint64_t gain;  /* the work of a window, in cycles of components, that pays for a thread */
} hd_threading;

enum { HD_USUAL_GAIN = 32, HD_USUAL_THREADS = 16 /* at most */ };

/* After the start and before the first step; until then it has one. False if memory ran out. */
bool hd_engine_set_threads(hd_engine *engine, hd_threading threading);
/* The most that it will use. */
unsigned hd_engine_threads(const hd_engine *engine);
/* Gives the component's team, a number below that. From now on no two components of one team run at
 * once, so they may share what they change, though in no fixed order. */
unsigned hd_engine_tie_team(hd_engine *engine, const hd_component *component);
/* The host's time in windows that were shared among threads. */
double hd_engine_parallel_seconds(const hd_engine *engine);

/* ---- Running */

/* When the next window starts, or HD_NEVER. */
hd_time hd_engine_next(const hd_engine *engine);
/* Runs the first of these that is due at `now`: the outside components, the followers, the window
 * from `now`. `now` is what hd_engine_next gave. */
void hd_engine_step(hd_engine *engine, hd_time now);
/* The longest that a window lasts. */
hd_time hd_engine_window(const hd_engine *engine);
/* Delivers what outside components have sent or taken between steps. */
void hd_engine_deliver_outside(hd_engine *engine);

/* Whether every partition sleeps until an outside component sends it something. */
bool hd_engine_quiet(const hd_engine *engine);
/* Appends what each component waits for, and the ports that hold messages. */
void hd_engine_describe(const hd_engine *engine, hd_error *report);
uint64_t hd_engine_ticks(const hd_engine *engine);

/* ---- Counters */

/* Brings every counter up to `now`. */
void hd_engine_settle(hd_engine *engine, hd_time now);
/* For counters that may have changed with no settling since: marks them all as changed. */
void hd_engine_stir(hd_engine *engine);
/* The classes that have counters, in the order in which they were first added. */
const hd_counter_group *hd_engine_groups(const hd_engine *engine, size_t *count);
/* An account has a number for each counter of each instance of each group, in that nesting. */
size_t hd_engine_account_width(const hd_engine *engine);
uint64_t *hd_engine_account(hd_engine *engine, hd_account account);
/* Counts, for an account, what was never simulated. */
void hd_engine_add_counts(hd_engine *engine, hd_account account, const uint64_t *amounts);
/* Empties an account into `totals`, which has room for every counter of every group. */
void hd_engine_close_account(hd_engine *engine, hd_account account, uint64_t *totals);
