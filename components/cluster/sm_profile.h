/* The SM's calls to its profile. Each is made only if `s->profile` is set. */
#pragma once

#include "components/cluster/profile.h"
#include "components/cluster/sm_state.h"

/* Names an operation for longer than its launch may last. */
typedef struct {
    uint32_t index;
    uint32_t launch; /* the low bits of its id, above its account */
} op_name;

/* An operation, and until when it held something up. */
typedef struct {
    hd_cycle until;
    op_name op;
} op_delay;

typedef enum { HELD_BY_BRANCH, HELD_BY_BARRIER, HELD_BY_FENCE } hold_kind;

/* Why a warp has waited since it last issued. What is older lies before any gap that it can end. */
typedef struct {
    /* By its own operation `holder`; HD_NEVER while the end is not known. */
    alignas(HD_HOST_LINE) hd_cycle held_until;
    hd_cycle plain_from; /* no result from memory, and no cut in a gap, lies after it */
    op_delay load;       /* the last one that landed while it awaited any */
    hold_kind held_by;
    uint32_t holder, capacity;
    uint32_t launch;          /* as in op_name */
    op_delay *shared_results; /* by scoreboard entry */
    uint64_t owed;            /* cycles caused by a load that has not landed yet */
} warp_waits;

enum { PIPE_HISTORY = 64 };

/* The latest users of a pipe, each with the cycle from which it kept nothing out. */
typedef struct {
    uint32_t count;
    op_delay users[PIPE_HISTORY];
} pipe_history;

struct hd_sm_profile {
    hd_launch_profile *launches;
    uint64_t running;
    hd_cycle booked[HD_MAX_SUBCORES]; /* up to here, or to the subcore's issue_at if later */
    hd_cycle queue_full_until;
    warp_waits warps[HD_MAX_WARPS];
    pipe_history shared_pipe, memory_pipe;
};

static inline hd_op_profile *hd_profile_of(const sm_state *s, uint64_t slot, const hd_op *op)
{
    return &s->profile->launches[s->warps[slot].account].ops[op->index];
}

static inline op_delay hd_delay_by(const sm_state *s, uint64_t slot, const hd_op *op,
                                   hd_cycle until)
{
    return (op_delay){until, {op->index, s->profile->warps[slot].launch}};
}

/* ---- stalls.c */

/* Charges the subcore's cycles up to `end` to what the warp was waiting for in each. */
void hd_profile_gap(sm_state *s, const sm_subcore *subcore, uint64_t slot, hd_cycle end);
/* After the block's warps have been planned. */
void hd_profile_block(sm_state *s, const hd_block *block);
/* After a step that waited at a barrier or fence, let others go on, or ended the warp. */
void hd_profile_sync(sm_state *s, uint64_t slot, uint32_t events);
/* As the warp passes its fence. */
void hd_profile_fence(sm_state *s, uint64_t slot);
/* After the load has landed and the warp that awaited loads has been planned again. */
void hd_profile_awaited(sm_state *s, const sm_flight *flight);

/* ---- profile.c */

void hd_profile_release(sm_state *s);
/* The run cannot go on with a profile that lacks something. */
void hd_profile_no_memory(sm_state *s);
/* After the operation has joined the shared-memory pipe and set its results. */
void hd_profile_shuffle(sm_state *s, uint64_t slot, const hd_op *op);
void hd_profile_shared(sm_state *s, uint64_t slot, const hd_op *op, uint64_t conflicts);
/* After the coalescer has made a request of the first access in its queue. */
void hd_profile_request(sm_state *s, const sm_queued *entry, const hd_header *request);
/* As that access leaves the queue. */
void hd_profile_sent(sm_state *s, const sm_queued *entry);
/* After the flight has taken the response, and before it lands. */
void hd_profile_response(sm_state *s, const sm_flight *flight, const hd_header *response);

/* ---- Around each issue */

/* A short way for hd_profile_gap's commonest case, arithmetic that waited only for arithmetic.
 * Returns whether it was that. */
static inline bool hd_profile_plain_gap(const sm_state *s, const sm_subcore *subcore, uint64_t slot,
                                        hd_op_profile *waiter, hd_cycle now)
{
    const warp_waits *waits = &s->profile->warps[slot];
    const hd_op *op = s->warps[slot].op;
    hd_cycle start = subcore->issue_at, ready = start;
    if (waits->held_until > start || waits->plain_from > start || op->has_more ||
        hd_next_unit(s, slot) >= UNIT_CONTROL)
        return false;
    if (subcore->unit_at[hd_next_unit(s, slot)] < now) { /* so an operand was the last to come */
        waiter->execution_dependency += now - start;
        return true;
    }
    for (size_t i = 0; i < HD_COUNT(op->sources); i++)
        ready = hd_max(ready, s->warps[slot].scoreboard[op->sources[i]]);
    waiter->execution_dependency += ready - start;
    waiter->unit_busy += now - ready;
    return true;
}

/* After a step that had events, or that was more than arithmetic. */
static inline void hd_profile_effects(sm_state *s, uint64_t slot, const hd_op *op, uint32_t events)
{
    if (events == HD_ACCESSED || events & HD_FAULTED)
        return;
    if (op->cost == HD_COST_SHUFFLE)
        hd_profile_shuffle(s, slot, op);
    warp_waits *waits = &s->profile->warps[slot];
    waits->held_by = HELD_BY_BRANCH;
    waits->holder = op->index;
    waits->held_until = events ? s->warps[slot].not_before
                               : s->component.now + op->count + s->timing[op->cost].pause;
    if (events & (HD_EXITED | HD_RELEASES | HD_WAITS | HD_WAKES))
        hd_profile_sync(s, slot, events);
}
