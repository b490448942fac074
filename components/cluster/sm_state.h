/* The SM's state, shared by its pipeline (sm.c) and its load/store unit (load_store.c). */
#pragma once

#include "components/cluster/block.h"
#include "components/cluster/warp_scheduler.h"
#include "components/packet.h"
#include "components/pool.h"

/* Defaults are the V100's. Latencies are from issue to the issue of a dependent instruction, after
 * Jia et al., arXiv:1804.06826, Zhang et al., arXiv:2004.05371, and Accel-Sim's tuner; intervals
 * follow from the lanes in each unit. Those of control instructions are estimates. */
#define SM_PARAMS(X) /* name, unit, default, min, max, help */                                     \
    X(max_warps, "warp", 64, 1, HD_MAX_WARPS, "Resident warps")                                    \
    X(max_ctas, "block", 32, 1, HD_MAX_BLOCKS, "Resident blocks")                                  \
    X(registers, "register", 65536, 256, 1 << 24, "32-bit registers")                              \
    X(max_registers_per_thread, "register", 255, 8, 255,                                           \
      "A kernel that needs more gets this many")                                                   \
    X(shared_memory, "byte", 96 * HD_KIB, 0, 16 * HD_MIB, "Shared memory")                         \
    X(max_shared_per_cta, "byte", 96 * HD_KIB, 0, 16 * HD_MIB,                                     \
      "Shared memory that one block may have")                                                     \
    X(subcores, "subcore", 4, 1, HD_MAX_SUBCORES, "Each has a warp scheduler and its own units")   \
    X(scheduler, HD_SCHEDULER_NAMES, HD_GREEDY_THEN_OLDEST, 0, 2,                                  \
      "Loose round-robin, greedy-then-oldest, or two-level")                                       \
    X(scheduler_group, "warp", 4, 1, HD_MAX_WARPS, "Warps in a group of the two-level scheduler")  \
    X(int_latency, "cycle", 4, 1, 1000, "Integer add, logic, shift, compare, move")                \
    X(int_interval, "cycle", 2, 1, 1000, "Between issues to the integer unit")                     \
    X(int_mul_latency, "cycle", 5, 1, 1000, "Integer multiply, on the FP32 unit")                  \
    X(fp16_latency, "cycle", 6, 1, 1000, "Half-precision arithmetic")                              \
    X(fp16_interval, "cycle", 2, 1, 1000, "Between issues to the FP16 unit")                       \
    X(fp32_latency, "cycle", 4, 1, 1000, "Single-precision arithmetic")                            \
    X(fp32_interval, "cycle", 2, 1, 1000, "Between issues to the FP32 unit")                       \
    X(fp64_latency, "cycle", 8, 1, 1000, "Double-precision arithmetic")                            \
    X(fp64_interval, "cycle", 4, 1, 1000, "Between issues to the FP64 unit")                       \
    X(sfu_latency, "cycle", 21, 1, 1000, "Reciprocal, root, exponential, sine")                    \
    X(sfu_interval, "cycle", 8, 1, 1000, "Between issues to the special function unit")            \
    X(convert_latency, "cycle", 14, 1, 1000, "Conversions and bit counts, on that unit")           \
    X(tensor_latency, "cycle", 18, 1, 1000, "One step of a matrix product")                        \
    X(tensor_interval, "cycle", 2, 1, 1000, "Between issues to the tensor unit")                   \
    X(special_latency, "cycle", 23, 1, 1000, "Reading a special register such as %tid")            \
    X(branch_latency, "cycle", 14, 1, 1000, "From a jump to the warp's next instruction")          \
    X(control_latency, "cycle", 6, 1, 1000, "The same for a branch that is not taken")             \
    X(barrier_latency, "cycle", 22, 1, 1000, "From the last arrival to the next instruction")      \
    X(lsu_interval, "cycle", 4, 1, 1000, "Between a subcore's loads, stores and shuffles")         \
    X(shuffle_latency, "cycle", 22, 1, 1000, "Shuffles")                                           \
    X(shared_latency, "cycle", 19, 1, 1000, "A load from shared memory, without conflicts")        \
    X(shared_banks, "bank", 32, 1, 64, "Banks of four bytes")                                      \
    X(shared_atomic_interval, "cycle", 2, 1, 1000, "For each lane of a shared atomic on one bank") \
    X(shared_queue, "cycle", 32, 1, 4096, "Work that may be waiting for the shared-memory pipe")   \
    X(texture_latency, "cycle", 48, 1, 1000, "What the texture unit adds to a load; an estimate")  \
    X(texture_rate, "lane/cycle", 4, 1, 32, "Bilinear samples of 32 bits that it filters")         \
    X(texture_queue, "instruction", 64, 1, 1024, "Texture fetches in flight")                      \
    X(memory_queue, "instruction", 8, 1, 256, "Accesses waiting for the coalescer")                \
    X(max_accesses, "instruction", 256, 1, 4096, "Accesses to device memory in flight")

#define SM_COUNTERS(X) /* name, unit, help */                                                  \
    X(warp_instructions, "instruction", "PTX instructions executed, as written")               \
    X(thread_instructions, "instruction", "Their active lanes whose guard was true")           \
    X(ctas, "block", "Blocks started")                                                         \
    X(active_cycles, "cycle", "Cycles with a warp that had not exited")                        \
    X(warp_cycles, "cycle", "Such warps, summed over cycles")                                  \
    X(kernel_cycles, "cycle", "Active cycles, counted for each kernel with such a warp")       \
    X(int_issues, "instruction", "Machine instructions issued to the integer unit")            \
    X(fp16_issues, "instruction", "Machine instructions issued to the FP16 unit")              \
    X(fp32_issues, "instruction", "Machine instructions issued to the FP32 unit")              \
    X(fp64_issues, "instruction", "Machine instructions issued to the FP64 unit")              \
    X(sfu_issues, "instruction", "Machine instructions issued to the special function unit")   \
    X(tensor_issues, "instruction", "Machine instructions issued to the tensor unit")          \
    X(control_issues, "instruction", "Branches, barriers and reads of special registers")      \
    X(shared_issues, "instruction", "Shuffles, and instructions on shared memory")             \
    X(memory_issues, "instruction", "Other memory instructions, and fences")                   \
    X(shared_accesses, "instruction", "Instructions that reached shared memory")               \
    X(bank_conflicts, "cycle", "Cycles that they took beyond the least possible")              \
    X(loads, "instruction", "Loads from global, local and constant memory, and from textures") \
    X(stores, "instruction", "Stores to global and local memory")                              \
    X(atomics, "instruction", "Atomics and reductions on global memory")                       \
    X(requests, "packet", "Requests that the coalescer made of them, each within a line")      \
    X(sectors, "sector", "Sectors in those requests")                                          \
    X(texture_fetches, "instruction", "Loads that went through the texture unit")              \
    X(texels, "texel", "Texels that they read from memory")                                    \
    X(texture_cycles, "cycle", "Cycles in which the texture unit filtered them")               \
    X(load_cycles, "cycle", "From issue to the last data, summed over loads")

/* In the order of their counters. The last two are the two ways into the load/store unit. */
typedef enum {
    UNIT_INT,
    UNIT_FP16,
    UNIT_FP32,
    UNIT_FP64,
    UNIT_SFU,
    UNIT_TENSOR,
    UNIT_CONTROL,
    UNIT_SHARED,
    UNIT_MEMORY,
    UNITS
} sm_unit;

typedef struct {
    uint16_t latency, interval;
    uint16_t pause; /* before the warp's next instruction, whatever that needs */
    uint16_t unit;
} sm_timing;

typedef struct {
    hd_warp *warp;
    hd_cycle *scoreboard; /* when each register can be read; HD_NEVER while a load is out */
    hd_block *block;
    hd_cycle not_before;
    uint16_t loads; /* in flight */
    hd_account account;
    uint8_t jumps;
    bool awaits_copies; /* and so is in `awaits_load` */
    /* While at a fence: */
    bool acquires;
    uint16_t earlier_stores;
    uint64_t fence_sequence;
} sm_warp;

typedef struct {
    hd_warp_scheduler scheduler;
    hd_cycle issue_at;
    hd_cycle unit_at[UNITS];
    uint64_t issued; /* the slot that did so last */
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
    const hd_op *op;
    hd_cycle issued;
    uint64_t sequence;
    hd_lanes lanes;
    uint16_t missing; /* answers, one for each lane, or for each word of a local lane */
    uint8_t slot, kind, size;
    bool in_order;   /* the lanes' data follow each other in memory as they do in `data` */
    uint32_t ticket; /* of a copy, or 0 */
    hd_lanes sector_lanes[HD_SECTORS]; /* by where in their line they lie */
    uint8_t offsets[HD_LANES];
    uint8_t data[HD_LANES * HD_MAX_LANE_BYTES];
} sm_flight;

enum { TO_L1, TO_CONSTANT, CACHES };

typedef struct {
    sm_queued *queue;
    uint32_t first, waiting;
    uint64_t sequence;
    /* How far the coalescer is with the first in the queue. */
    uint16_t flight;
    uint8_t part;
    hd_lanes lanes_left;
    uint32_t lines[HD_LANES];
    sm_flight *flights;
    hd_pool pool;
    uint8_t to_invalidate[CACHES]; /* an hd_packet_kind, or 0 */
} sm_load_store;

enum { WHEEL = 64 };

typedef struct hd_sm_profile hd_sm_profile;
typedef struct hd_texture_unit hd_texture_unit;

/* Masks have a bit for each warp slot. A running warp is in exactly one of `ready`, `wheel`, `far`,
 * `awaits_load`, `awaits_queue` and `awaits_fence`, or else at a barrier. */
typedef struct {
    hd_component component;
    hd_sm_profile *profile; /* NULL unless the run is profiled */
    uint64_t ready, wheel_used;
    uint64_t wants[UNITS]; /* by the unit of their next instruction */
    hd_cycle far_due, pipe_at;
    uint64_t far, awaits_load, awaits_queue, awaits_fence;
    uint64_t last_in_lsu; /* the warp that used the load/store unit last */
    sm_timing timing[HD_COSTS];
    uint8_t next_unit[HD_MAX_WARPS], subcore_of[HD_MAX_WARPS];
    hd_step step;
    hd_in dispatch, l1_response, constant_response;
    hd_out report, notice, l1_request, constant_request;
    sm_load_store lsu;
    hd_residents residents;
    hd_cycle booked; /* occupancy is counted up to here */
    struct {
        SM_COUNTERS(HD_FIELD)
    } count;
    struct {
        SM_PARAMS(HD_FIELD)
    } param;
    uint64_t wheel[WHEEL]; /* by the cycle at which they become ready */
    sm_subcore subcores[HD_MAX_SUBCORES];
    sm_warp warps[HD_MAX_WARPS];
    uint64_t older[HD_MAX_WARPS]; /* for each warp, those that go before it */

    uint64_t last_launch[HD_ACCOUNTS];
    hd_texture_unit *texture; /* NULL until the first fetch */
    hd_out service;
    struct hd_user_policy *user_scheduler; /* or NULL */
} sm_state;

/* ---- sm.c */

/* Works out when the warp's next instruction can issue, no earlier than `earliest`. */
void hd_sm_plan(sm_state *s, uint64_t slot, hd_cycle earliest);
void hd_sm_set_results(const sm_warp *warp, const hd_op *op, hd_cycle ready);

/* ---- sm_probes.c */

extern const hd_probe_set hd_sm_probes[];

/* ---- user_scheduler.c */

__attribute__((cold)) unsigned hd_sm_ask_scheduler(const sm_state *s, const sm_subcore *subcore,
                                                   uint64_t ready);

/* ---- load_store.c */

bool hd_lsu_init(sm_state *s, hd_arena *arena);
/* Queues the access that the step has just described. */
void hd_lsu_accept(sm_state *s, uint64_t slot, const hd_op *op, uint32_t events);
/* Holds the warp until the fence is complete, and then plans it. */
void hd_lsu_fence(sm_state *s, uint64_t slot, uint32_t events);
void hd_lsu_take_responses(sm_state *s, hd_in *port);
/* Sends one request. Returns whether it did. */
bool hd_lsu_send(sm_state *s);

static inline bool hd_lsu_has_work(const sm_load_store *lsu)
{
    return lsu->waiting | lsu->to_invalidate[TO_L1] | lsu->to_invalidate[TO_CONSTANT];
}
