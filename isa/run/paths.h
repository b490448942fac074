/* Divergence. A warp's live lanes are each in one of three places: on the running path, on a parked
 * path, or at a join, waiting for the lanes that they parted from. Joins nest, and a call is one
 * too. As on Volta, a join lets its lanes go early when others cannot get on without them. */
#pragma once

#include "isa/run/block.h"

typedef enum { HD_READY, HD_AT_MEETING, HD_AT_BARRIER } hd_path_state;

typedef struct {
    const hd_instruction *op;
    hd_lanes lanes;
    hd_path_state state;
} hd_path;

typedef struct {
    const hd_instruction *op; /* where the lanes go on */
    hd_lanes lanes, arrived;
    bool is_call;
    char *saved; /* a copy of the caller's registers, or NULL */
} hd_join;

enum { HD_INLINE_JOINS = 8 };

/* Stands just before the hd_warp_state. A warp that diverges little touches two of the host's lines
 * here: the first, and that of its first joins. */
typedef struct {
    alignas(64) hd_join *joins; /* outermost first */
    const hd_instruction *last_barrier;
    struct hd_copies *copies; /* NULL until the first cp.async */
    uint32_t join_count, join_capacity;
    hd_lanes starved; /* have not run since `waited` was 0 */
    uint32_t waited;  /* in weighted iterations of loops */
    uint32_t index;   /* of the warp in its block */
    uint32_t parked_count;
    hd_path parked[HD_LANES]; /* oldest first */
    hd_arrival arrival;       /* of the lanes that are parked at a barrier */
    uint32_t voters, votes;   /* at the last barrier that let this warp go */
    alignas(64) hd_join inline_joins[HD_INLINE_JOINS];
} hd_paths;

static inline hd_paths *hd_paths_of(const hd_warp_state *warp)
{
    return (hd_paths *)warp - 1;
}

/* Where a warp's local memory is: see hd_local_stride. */
typedef struct {
    uint64_t base, stride;
} hd_local_layout;

static inline hd_local_layout hd_local_layout_of(const hd_warp_state *warp)
{
    const hd_placement *place = &hd_block_of(warp)->placement;
    uint64_t slot = (uint64_t)place->sm * place->warp_slots + place->slot[hd_paths_of(warp)->index];
    return (hd_local_layout){HD_LOCAL_BASE + slot * sizeof(hd_row32),
                             hd_local_stride(place->sms, place->warp_slots)};
}

static inline uint64_t hd_local_address(hd_local_layout layout, uint64_t lane, uint32_t offset)
{
    return layout.base + offset / 4 * layout.stride + lane * 4 + offset % 4;
}

/* What the lanes that met at a shfl, vote or the like brought with them. */
typedef struct {
    hd_lanes present;
    const hd_row32 *masks; /* each lane's member mask; NULL if the instruction has none */
    const void *values;    /* a row, or a predicate's lanes */
} hd_meeting;

/* All lanes are members, and must come to the very same instruction. */
enum { HD_WHOLE_WARP = HD_MAX_OPERANDS };

/* The `detail` of such an instruction. */
typedef struct {
    uint8_t value, mask; /* operands; the mask may be HD_WHOLE_WARP */
    hd_file file;        /* of the value; HD_FILES if there is none */
    /* Writes the results of `lanes`, and gives the step's events. */
    uint32_t (*perform)(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                        const hd_meeting *meeting, hd_step *step);
} hd_collective;

void hd_paths_start(hd_warp_state *warp, const hd_program *program, hd_lanes lanes);
void hd_paths_end(hd_warp_state *warp);
hd_lanes hd_lanes_at_barrier(const hd_paths *paths);

/* Each of these finishes a step in which `lanes`, some or all of the active ones, leave the running
 * path. The other active lanes go on to the next operation. They give the step's events. */
uint32_t hd_branch(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_step *step);
/* brx.idx or a call: each lane goes to the target with its key. */
uint32_t hd_dispatch(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                     const hd_row64 *keys, bool is_call, hd_step *step);
uint32_t hd_return(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_step *step);
uint32_t hd_exit(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_step *step);
uint32_t hd_park(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_path_state state,
                 hd_step *step);

/* Notes an iteration that only some lanes ran. After many, the others get a turn. */
void hd_note_iteration(hd_warp_state *warp, hd_loop loop);

/* For meeting.c: lanes that are nowhere go on at `op`. */
void hd_place_lanes(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes);
/* Takes lanes off their parked paths. */
void hd_unpark(hd_paths *paths, hd_lanes lanes);

/* meeting.c: performs every meeting whose members have all come, and gives the step's events. */
uint32_t hd_hold_meetings(hd_warp_state *warp, hd_step *step);
/* The member masks of the lanes that are parked at meetings. */
hd_lanes hd_awaited_lanes(const hd_warp_state *warp);
