/* A running block. Its storage holds this header, the uniform rows, shared memory, and then for
 * each warp an hd_paths, an hd_warp_state and the registers. */
#pragma once

#include "base/error.h"
#include "isa/run/program.h"

/* Sets of warps, by index. */
typedef struct {
    uint32_t arrived, waiting;
    uint32_t expected; /* warps, or 0 for all that have not exited */
    uint32_t arrivals;
    uint32_t voters, votes; /* threads of bar.red, and those whose predicate was true */
} hd_barrier;

/* The sst that a block is working on. */
typedef struct {
    uint64_t base;
    uint32_t array;                      /* where the slots are in shared memory */
    uint32_t stored;                     /* words of the output so far */
    hd_lanes filled[HD_MAX_BLOCK_WARPS]; /* the slots that were given a value other than zero */
    bool is_filling;
} hd_sparse;

/* Divides a thread's number, which is under 1024, by one multiplication. */
typedef struct {
    uint32_t value, reciprocal;
} hd_divisor;
enum { HD_RECIPROCAL_BITS = 20 };

typedef struct {
    alignas(64) const hd_launch *launch; /* NULL in storage that was never used */
    const hd_bounds *bounds;
    uint8_t *shared;
    uint32_t shared_bytes;
    uint32_t live_warps, warp_count;
    hd_dim id;
    hd_divisor width, height; /* %ntid.x and %ntid.y */
    uint32_t range_hints[HD_ACCESS_HINTS];
    uint32_t warps_offset, warp_stride;
    uint32_t used_barriers; /* those at which a warp has arrived */
    hd_placement placement;
    hd_barrier barriers[HD_ALL_BARRIERS];
    hd_sparse sparse;
} hd_block;

static inline hd_block *hd_block_of(const hd_warp_state *warp)
{
    return (hd_block *)warp->banks[HD_BANK_BLOCK];
}

static inline const hd_program *hd_program_of(const hd_block *block)
{
    return (const hd_program *)block->launch->kernel;
}

static inline hd_warp_state *hd_warp_at(hd_block *block, uint64_t index)
{
    return (hd_warp_state *)((char *)block + block->warps_offset + index * block->warp_stride);
}

/* Point number `index` of a box, x fastest. */
static inline hd_dim hd_point_at(hd_dim box, uint64_t index)
{
    if (index < box.x)
        return (hd_dim){(uint32_t)index, 0, 0};
    uint64_t row = index / box.x;
    return (hd_dim){(uint32_t)(index % box.x), (uint32_t)(row % box.y), (uint32_t)(row / box.y)};
}

static inline uint32_t hd_component(hd_dim dim, unsigned component)
{
    return component == 0 ? dim.x : component == 1 ? dim.y : dim.z;
}

static inline uint32_t hd_threads_of(const hd_launch *launch)
{
    return launch->block.x * launch->block.y * launch->block.z;
}

/* barrier.c. Each gives the step's events. */
typedef struct {
    uint32_t barrier, threads; /* no threads stands for the whole block */
    bool waits;
    uint32_t voters, votes;
} hd_arrival;
uint32_t hd_barrier_arrive(hd_warp_state *warp, const hd_arrival *arrival, hd_step *step);
/* Waits for a barrier at which the warp has arrived earlier, unless it has opened since. */
uint32_t hd_barrier_wait(hd_warp_state *warp, uint32_t number);
uint32_t hd_warp_exit(hd_warp_state *warp, hd_step *step);

/* report.c. Each puts the place and the thread before the text, and gives the step's events. */
uint32_t hd_fault(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane, hd_step *step,
                  hd_status status, const char *format, ...) HD_PRINTF(6, 7);
uint32_t hd_warn(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane, hd_step *step,
                 hd_status status, const char *format, ...) HD_PRINTF(6, 7);
uint32_t hd_fault_no_memory(const hd_warp_state *warp, const hd_instruction *op, hd_step *step);
/* For an instruction that all 32 lanes must run together. */
uint32_t hd_fault_partial_warp(const hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                               hd_step *step, const char *opcode);
void hd_describe_ptx_warp(const hd_warp *base, hd_error *report);

/* route.c: the general case of an access, a lane at a time. `step->access` holds the addresses as
 * the instruction gave them, and the data to store. Lanes that the block serves itself are put in
 * `served`, with what they loaded in `results`. Gives the step's events. */
uint32_t hd_route(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_step *step,
                  uint8_t *results, hd_lanes *served);
/* Reports that `size` bytes at the lane's address are out of bounds, if they are. */
uint32_t hd_route_global(hd_warp_state *warp, const hd_instruction *op, uint64_t lane,
                         hd_step *step, unsigned size);

/* Of an instruction that works on shared memory alone. */
typedef struct {
    const char *opcode;
    unsigned operand; /* the address */
    hd_access_kind kind;
    unsigned size;
} hd_shared_use;

/* Fills in such an access's `shared_offset`, or faults. */
uint32_t hd_route_shared(const hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                         hd_step *step, hd_shared_use use);

static inline uint64_t hd_address_in(const hd_warp_state *warp, const hd_instruction *op,
                                     unsigned operand, uint64_t lane)
{
    return op->choice[HD_ACCESS_WIDE_ADDRESS]
               ? hd_read64(warp, op, operand)->u[lane] + (uint64_t)op->offset
               : hd_read32(warp, op, operand)->u[lane] + (uint32_t)op->offset;
}

/* The last allocation that starts at or below `address`, or else the first. */
uint32_t hd_find_range(const hd_bounds *bounds, uint64_t address);
/* The allocation that holds `address`, or an empty range. */
hd_range hd_allocation_at(const hd_bounds *bounds, uint64_t address);

/* Begins the step's access, with no lanes. */
static inline hd_access *hd_start_access(const hd_step *step, hd_access_kind kind,
                                         hd_caching caching, unsigned size)
{
    hd_access *access = step->access;
    access->shared_lanes = access->lanes = access->local_lanes = 0;
    access->kind = (uint8_t)kind;
    access->caching = (uint8_t)caching;
    access->size = (uint8_t)size;
    access->operands = 1;
    return access;
}

/* ---- Handlers that do more than compute ---- */

/* Moves all active lanes to `next`, and gives `events` with any that this adds. */
HD_INLINE uint32_t hd_advance(hd_warp_state *warp, const hd_instruction *next, uint32_t events,
                              hd_step *step)
{
    return hd_go_to(warp, next, (hd_outcome){events, 0}, step).events;
}

#define HD_UNUSED __attribute__((unused))
#define HD_BODY_PARAMETERS                                                                         \
    (hd_warp_state * warp HD_UNUSED, const hd_instruction *op HD_UNUSED, hd_lanes lanes HD_UNUSED, \
     hd_step *step HD_UNUSED)

/* Defines an hd_step_function. The body that follows sees `warp`, `op`, `lanes` and `step`. It
 * moves the warp on, even if there are no lanes, and gives the step's events. */
#define HD_STEP(name)                                                          \
    HD_INLINE uint32_t name##_step HD_BODY_PARAMETERS;                         \
    static hd_outcome name(hd_warp *base, const hd_op *base_op, hd_step *step) \
    {                                                                          \
        hd_warp_state *warp = (hd_warp_state *)base;                           \
        const hd_instruction *op = (const hd_instruction *)base_op;            \
        const hd_lanes lanes = hd_guarded_lanes(warp, op);                     \
        hd_outcome outcome = hd_outcome_of(warp, op, lanes, 0);                \
        outcome.events = name##_step(warp, op, lanes, step);                   \
        return outcome;                                                        \
    }                                                                          \
    HD_INLINE uint32_t name##_step HD_BODY_PARAMETERS

/* The same for a body that runs only if there are lanes. */
#define HD_CONTROL_HANDLER(name)                                                               \
    HD_INLINE uint32_t name##_body HD_BODY_PARAMETERS;                                         \
    HD_STEP(name)                                                                              \
    {                                                                                          \
        return lanes ? name##_body(warp, op, lanes, step) : hd_advance(warp, op + 1, 0, step); \
    }                                                                                          \
    HD_INLINE uint32_t name##_body HD_BODY_PARAMETERS

/* The same for a body after which the warp goes on to the next operation, unless it has faulted. */
#define HD_EVENT_HANDLER(name)                                                        \
    HD_INLINE uint32_t name##_work HD_BODY_PARAMETERS;                                \
    HD_CONTROL_HANDLER(name)                                                          \
    {                                                                                 \
        uint32_t events = name##_work(warp, op, lanes, step);                         \
        return events & HD_FAULTED ? events : hd_advance(warp, op + 1, events, step); \
    }                                                                                 \
    HD_INLINE uint32_t name##_work HD_BODY_PARAMETERS
