/* The SM's state, shared by its pipeline (sm.c) and its load/store unit (load_store.c and
 * coalescer.c). */
#pragma once

#include "base/clones.h"
#include "components/cluster/block.h"
#include "components/cluster/shared_memory.h"
#include "components/cluster/sm_declarations.h"
#include "components/cluster/turns.h"
#include "components/cluster/warp_scheduler.h"
#include "components/packet.h"
#include "components/pool.h"

/* In the order of their counters. The last two are the two ways into the load/store unit. */
typedef enum {
    UNIT_INT_MUL, /* the part of the FP32 unit that has multipliers, where not all of it has */
    UNIT_INT,
    UNIT_FP16,
    UNIT_FP32,
    UNIT_FP64,
    UNIT_SFU,
    UNIT_TENSOR,
    UNIT_CONTROL,
    UNIT_SHARED,
    UNIT_MEMORY,
    UNITS,
    NO_UNIT = UNITS /* of a turn that only has its subcore look at its warps again */
} sm_unit;

typedef struct {
    uint16_t interval;
    uint16_t mask; /* the bits in which its number agrees with its twin's */
    uint16_t twin; /* another unit that it holds as long, or else itself */
    uint16_t counted_as;
} sm_unit_timing;

/* Of an hd_cost. */
typedef struct {
    uint16_t unit, latency;
    uint16_t pause; /* before the warp's next instruction, whatever that needs */
    uint16_t lead;  /* by which it needs its operands earlier than others */
} sm_timing;

typedef struct {
    alignas(HD_HOST_LINE) hd_warp *warp;
    const hd_op *op;      /* its next, once that is planned */
    hd_cycle *scoreboard; /* when each register can be read; HD_NEVER while a load is out */
    hd_block *block;
    hd_cycle not_before;
    uint16_t loads; /* in flight */
    hd_account account;
    uint8_t slot, jumps;
    uint8_t place;      /* among its subcore's turns */
    bool awaits_copies; /* and so is in `awaits_load` */
    /* While at a fence: */
    bool acquires;
    uint16_t earlier_stores;
    hd_bank_cost patterns[HD_BANK_PATTERNS]; /* see hd_op.pattern */
    uint64_t fence_sequence;
} sm_warp;

typedef struct {
    alignas(HD_HOST_LINE) uint64_t warps;
    uint64_t last; /* the warp that the policy goes on from, or 0 */
    hd_cycle issue_at;
    hd_cycle unit_at[UNITS + 1];
    uint8_t issued; /* the slot that did so last */
    hd_turn next;   /* no warp has an earlier */
    hd_turns turns[HD_MAX_WARPS / HD_TURNS];
} sm_subcore;

/* An access that waits for the coalescer. */
typedef struct {
    const hd_op *op;
    hd_cycle issued;
    uint64_t sequence;
    uint8_t slot;
    uint32_t ticket; /* of a copy, or 0 */
    hd_access access;
} sm_queued;

/* An access whose requests are on their way. */
typedef struct {
    alignas(HD_HOST_LINE) const hd_op *op;
    hd_cycle issued;
    uint64_t sequence;
    hd_block *block; /* a store's may have ended, and its place been taken */
    uint8_t *data;   /* its `row`, or its place in `wide_data` */
    hd_lanes lanes;
    hd_lanes follow;       /* those whose data lies just after that of the lane before */
    uint32_t ticket;       /* of a copy, or 0 */
    uint16_t passes_after; /* cycles from its last answer to its result */
    uint16_t missing;      /* answers, one for each lane, or for each word of a local lane */
    uint8_t slot, kind, size;
    hd_account account;
    alignas(HD_HOST_LINE) uint8_t offsets[HD_LANES];
    hd_lanes lanes_in[2][4]; /* by half of their line, and by a choice of its two sectors */
    alignas(HD_HOST_LINE) uint8_t row[HD_LINE];
} sm_flight;

/* Whether these lanes of one line are one run of bytes. */
static inline bool hd_is_run(const sm_flight *flight, hd_lanes lanes)
{
    return hd_count_bits(lanes & ~(lanes << 1 & flight->follow)) == 1;
}

enum { TO_L1, TO_CONSTANT, CACHES };
enum { MOST_LANE_GROUPS = HD_LANES * HD_MAX_LANE_BYTES / HD_LINE };

/* How many words are wanted of each of L1's banks, a byte for each. */
typedef struct {
    uint32_t counts[HD_LANES / sizeof(uint32_t)];
} sm_bank_words;

typedef struct {
    sm_queued *queue;
    uint32_t first, waiting;
    uint64_t sequence;
    hd_cycle free_at; /* when the coalescer can start on more */
    uint8_t tag_bank_bits;
    /* How far it is with the first in the queue. */
    uint16_t flight;
    uint8_t part, requests;                  /* of this part */
    uint8_t lookups[HD_LANES], most_lookups; /* of those, by the bank of their tags */
    hd_lanes lanes_left;
    uint8_t to_invalidate[CACHES]; /* an hd_packet_kind, or 0 */
    uint32_t carve_out;
    sm_bank_words banks[MOST_LANE_GROUPS];
    sm_flight *flights;
    uint8_t (*wide_data)[HD_LANES * HD_MAX_LANE_BYTES]; /* for each; apart, since few need it */
    hd_pool pool;
    alignas(HD_HOST_LINE) uint32_t lines[HD_LANES];
    uint32_t bank_of[HD_LANES]; /* as a bit; 0 for a lane that is not in the part */
} sm_load_store;

/* The code of the latest kernel that started with cold caches. */
typedef struct {
    uint32_t part_bits;
    uint64_t asked[64]; /* a bit for each part */
    struct sm_fetch {
        uint32_t part;
        hd_cycle arrival;
    } recent[16];
} sm_code;

typedef struct hd_sm_profile hd_sm_profile;
typedef struct hd_texture_unit hd_texture_unit;

/* Masks have a bit for each warp slot. A running warp is in one of `planned`, `awaits_load` and
 * `awaits_fence`, or else at a barrier. */
typedef struct {
    hd_component component;
    hd_sm_profile *profile; /* NULL unless the run is profiled */
    uint64_t running, planned, awaits_load, awaits_fence;
    hd_cycle epoch; /* from which turns count their time */
    hd_cycle pipe_at, barrier_at, released_at;
    uint32_t turn_groups; /* the hd_turns that a subcore uses */
    uint16_t barred;      /* UNIT_MEMORY while the queue is full, and otherwise no turn's unit */
    uint32_t last_in_lsu; /* the subcore that used the load/store unit last */
    bool is_cold;         /* see `code` */
    sm_unit_timing units[UNITS];
    sm_timing timing[HD_COSTS];
    uint8_t subcore_of[HD_MAX_WARPS];
    hd_step step;
    hd_in dispatch, l1_response, constant_response;
    hd_out report, notice, l1_request, constant_request;
    sm_load_store lsu;
    hd_residents residents;
    hd_cycle booked; /* occupancy is counted up to here */
    bool is_shared;  /* it may have running blocks of several kernels */
    struct {
        SM_COUNTERS(HD_FIELD)
    } count;
    struct {
        SM_PARAMS(HD_FIELD)
    } param;
    sm_subcore subcores[HD_MAX_SUBCORES];
    sm_warp warps[HD_MAX_WARPS];

    uint64_t last_launch[HD_ACCOUNTS];
    hd_bank_memo bank_memo;
    sm_code code;
    hd_texture_unit *texture; /* NULL until the first fetch */
    hd_out service;
    struct hd_user_policy *user_scheduler; /* or NULL */
} sm_state;

static inline bool hd_is_queue_full(const sm_state *s)
{
    return s->lsu.waiting == s->param.memory_queue;
}

/* The first cycle at which the shared-memory pipe takes more. */
static inline hd_cycle hd_pipe_room_at(const sm_state *s)
{
    return hd_max(s->pipe_at + 1, s->param.shared_queue) - s->param.shared_queue;
}

/* Of a warp that is planned. */
static inline unsigned hd_next_unit(const sm_state *s, uint64_t slot)
{
    return s->timing[s->warps[slot].op->cost].unit;
}

/* Lower for the older of a subcore's warps. */
static inline hd_turn hd_rank_of(const sm_state *s, uint64_t slot)
{
    return hd_turn_at(s->subcores[s->subcore_of[slot]].turns, s->warps[slot].place) & HD_TURN_RANK;
}

/* ---- sm.c */

/* Works out when the warp's next instruction can issue, no earlier than `earliest`. */
void hd_sm_plan(sm_state *s, uint64_t slot, hd_cycle earliest);
void hd_sm_set_results(const sm_warp *warp, const hd_op *op, hd_cycle ready);

/* For the host's cache: the registers that the operation will touch. */
static inline void hd_prefetch_rows(const hd_warp *warp, const hd_op *op)
{
    for (size_t i = 0; op->rows[0] && i < HD_COUNT(op->rows); i++)
        hd_prefetch_bytes((const char *)warp + (ptrdiff_t)op->rows[i] * HD_HOST_LINE,
                          2 * HD_HOST_LINE);
}

/* ---- sm_blocks.c */

void hd_sm_take_dispatch(sm_state *s, const hd_dispatch *dispatch);
void hd_sm_end_warp(sm_state *s, uint64_t slot);
/* Counts the running warps for the cycles before `now`. */
void hd_sm_book_occupancy(sm_state *s, hd_cycle now);

/* ---- sm_warm.c */

void hd_sm_warm(const void *self, hd_warming_step step);
void hd_sm_warm_warps(const sm_state *s, uint64_t warps);

/* ---- instruction_fetch.c */

/* Before the first block of a launch. */
void hd_fetch_new_kernel(sm_state *s, const hd_dispatch *dispatch);
/* When the operation is there, for a warp that wants it at `wanted`. Only if `is_cold`. */
hd_cycle hd_fetch_arrival(sm_state *s, const hd_op *op, hd_cycle wanted);

/* ---- sm_probes.c */

extern const hd_probe_set hd_sm_probes[];

/* ---- user_scheduler.c */

__attribute__((cold)) unsigned hd_sm_ask_scheduler(const sm_state *s, uint64_t able);

/* ---- load_store.c */

bool hd_lsu_init(sm_state *s, hd_arena *arena);
/* Queues the access that the step has just described. */
void hd_lsu_accept(sm_state *s, uint64_t slot, const hd_op *op, uint32_t events);
/* Holds the warp until the fence is complete, and then plans it. */
void hd_lsu_fence(sm_state *s, uint64_t slot, uint32_t events);
void hd_lsu_take_responses(sm_state *s, hd_in *port);
/* For the host's cache. The first is for the second step. */
void hd_lsu_warm(const sm_state *s);
void hd_lsu_foresee(const void *self, const hd_in *in, const hd_forecast *forecast);
/* Takes the first access off the queue. */
void hd_lsu_dequeue(sm_state *s);
/* For a texture fetch that has all its texels. */
void hd_lsu_land_fetch(sm_state *s, uint32_t flight);

/* ---- coalescer.c */

/* Sends what it can of the first access. Only from `lsu.free_at` on, and if there is work. */
void hd_lsu_send(sm_state *s);

/* An access goes in parts: its global lanes, and then its local lanes a word at a time. A request's
 * tag says which. */
enum { GLOBAL_PART = 0, TEXTURE_PART = 7, PART_BITS = 3, LOCAL_WORD = 4 };

static inline unsigned hd_part_size(unsigned size, unsigned part)
{
    return part == GLOBAL_PART ? size : (unsigned)hd_min(size, LOCAL_WORD);
}

static inline size_t hd_part_start(unsigned part)
{
    return part == GLOBAL_PART ? 0 : (part - 1) * (size_t)LOCAL_WORD;
}

static inline bool hd_returns_data(unsigned kind)
{
    return kind == HD_LOAD || kind == HD_ATOMIC;
}

static inline bool hd_lsu_has_work(const sm_load_store *lsu)
{
    return lsu->waiting | lsu->to_invalidate[TO_L1] | lsu->to_invalidate[TO_CONSTANT];
}
