/* The SM's calls to its profile. Each is made only if `s->profile` is set. */
#pragma once

#include "components/cluster/profile.h"
#include "components/cluster/sm_state.h"

/* Names an operation for longer than its launch may last. */
typedef struct {
    uint32_t index;
    uint16_t launch; /* the low bits of its id */
    hd_account account;
} op_name;

/* An operation, and until when it held something up. */
typedef struct {
    hd_cycle until;
    op_name op;
} op_delay;

typedef enum { HELD_BY_BRANCH, HELD_BY_BARRIER, HELD_BY_FENCE } hold_kind;

/* Why a warp has waited since it last issued. What is older lies before any gap that it can end. */
typedef struct {
    op_delay hold; /* HD_NEVER while the end is not known */
    op_delay load; /* the last one that landed while it awaited any */
    hold_kind held_by;
    uint32_t capacity;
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

static inline uint16_t hd_short_id(const hd_launch_profile *launch)
{
    return (uint16_t)launch->id;
}

static inline op_delay hd_delay_by(const sm_state *s, uint64_t slot, const hd_op *op,
                                   hd_cycle until)
{
    hd_account account = s->warps[slot].account;
    return (op_delay){until, {op->index, hd_short_id(&s->profile->launches[account]), account}};
}

/* ---- stalls.c */

/* Charges the subcore's cycles up to `end` to what the warp was waiting for in each. */
void hd_profile_gap(sm_state *s, const sm_subcore *subcore, uint64_t slot, hd_cycle end);
/* After the block's warps have been planned. */
void hd_profile_block(sm_state *s, const hd_block *block);
/* After an operation that may hold a warp up, let others go on, or end it. */
void hd_profile_control(sm_state *s, uint64_t slot, const hd_op *op, uint32_t events);
/* As the warp passes its fence. */
void hd_profile_fence(sm_state *s, uint64_t slot);
/* After the load has landed and the warp that awaited loads has been planned again. */
void hd_profile_awaited(sm_state *s, const sm_flight *flight);

/* ---- profile.c */

void hd_profile_release(sm_state *s);
/* The run cannot go on with a profile that lacks something. */
void hd_profile_no_memory(sm_state *s);
/* After the operation has joined the shared-memory pipe and set its results. */
void hd_profile_shared_pipe(sm_state *s, uint64_t slot, const hd_op *op);
void hd_profile_shared(sm_state *s, uint64_t slot, const hd_op *op, uint64_t conflicts);
/* After the coalescer has made a request of the first access in its queue. */
void hd_profile_request(sm_state *s, const sm_queued *entry, const hd_header *request);
/* As that access leaves the queue. */
void hd_profile_sent(sm_state *s, const sm_queued *entry);
/* After the flight has taken the response, and before it lands. */
void hd_profile_response(sm_state *s, const sm_flight *flight, const hd_header *response);
