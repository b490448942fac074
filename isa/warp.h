/* What a pipeline sees of a kernel: blocks of warps, each a source of operations.
 *
 * The pipeline looks at `warp->op` to learn what the next operation costs and needs, and calls its
 * `step` to perform it. Whatever stays inside the block (registers, divergence, barriers, shared
 * memory) happens in that call. Device memory is the pipeline's job: `step` describes the access,
 * and the pipeline later hands back what was loaded. */
#pragma once

#include "isa/access.h"

#include <heddle/dim.h>
#include <heddle/error.h>

typedef struct hd_op hd_op;
typedef struct hd_warp hd_warp;
typedef struct hd_kernel hd_kernel;

/* The kind of machine operation. The SM's parameters say what each takes in cycles. */
typedef enum {
    HD_COST_INT,     /* add, logic, shift, compare, select, move, vote */
    HD_COST_INT_MUL, /* multiply and multiply-add */
    HD_COST_FP16,
    HD_COST_FP32,
    HD_COST_FP64,
    HD_COST_SFU,     /* rcp, rsqrt, ex2, lg2, sin, cos */
    HD_COST_CONVERT, /* conversions to and from floating point; clz, brev */
    HD_COST_POPC,
    HD_COST_TENSOR,
    HD_COST_SPECIAL, /* reading %tid, %ctaid and the like */
    HD_COST_CONTROL, /* branch, call, return, exit, barrier, reading the clock */
    HD_COST_SHUFFLE, /* crosses lanes through the shared-memory pipe */
    HD_COST_SHARED,  /* may report an access, with shared lanes only */
    HD_COST_MEMORY,  /* may report any access, or a fence */
    HD_COSTS
} hd_cost;

/* What a step did beyond computing. */
enum {
    HD_JUMPED = 1 << 0,   /* control did not fall through */
    HD_ACCESSED = 1 << 1, /* see hd_step.access */
    HD_RELEASES = 1 << 2, /* a fence: go on once the block's earlier stores have been performed */
    HD_ACQUIRES = 1 << 3, /* a fence: later loads must not be served by stale cached data */
    HD_WAITS = 1 << 4,    /* at a barrier: no step until the warp appears in hd_step.woken */
    HD_WAKES = 1 << 5,    /* see hd_step.woken */
    HD_EXITED = 1 << 6,   /* every lane has ended; `op` is no longer valid */
    HD_WARNED = 1 << 7,   /* see hd_step.report; the warp goes on */
    HD_FAULTED = 1 << 8,  /* see hd_step.report; the warp must not be stepped again */
    HD_COPIES = 1 << 12,  /* the access is a load for hd_source.land_copy, with no result */
    HD_AWAITS_COPIES = 1 << 13, /* no step while hd_source.land_copy says that it must wait */
    HD_SLEEPS = 1 << 14,        /* others should run first; see hd_step.sleep */
    HD_PERFORMED = 1 << 15,     /* hd_step.access has the addresses of an access that is done */
    HD_REQUESTS = 1 << 20, /* with HD_WAITS: no step until the host has answered; see service.h */
};

typedef struct {
    uint32_t events;
    uint32_t thread_instructions; /* active lanes with a true guard, over `op->instructions` */
} hd_outcome;

/* The pipeline's side of a step. */
typedef struct {
    uint64_t clock;    /* in: %clock64 */
    uint64_t clock_hz; /* in: from which %globaltimer follows */
    hd_access *access; /* in: where to describe an access */
    uint32_t woken;    /* out: warps of this block, by index, that may go on. The warp that
                        * completes a barrier reports HD_WAITS and finds itself here. */
    uint32_t sleep;    /* out: cycles before the warp's next step */
    uint64_t warned;   /* in and out: the step's own note of what it has warned about, so that
                        * a warning in a loop is not formatted again and again */
    hd_error *report;  /* in: where to describe a fault or warning. It starts with
                        * "FILE:LINE: ", and names the kernel, block, thread and address. */
    /* In: the pipeline keeps no time. A step may then perform several operations, and need not
     * report an access to shared memory. */
    bool is_untimed;
    uint64_t further_instructions; /* out: grows by those of all operations but the first */
    uint8_t *const *chunks; /* in: NULL, or device memory, on which a step may then work itself */
    bool shows_performed;   /* in: it reports HD_PERFORMED when it has done so in global memory */
} hd_step;

/* Scoreboard entries stand for the machine's registers and predicates. */
enum {
    HD_NO_SOURCE = 0, /* pads `sources`; never written */
    HD_NO_RESULT = 1, /* never read */
};

enum { HD_BANK_PATTERNS = 3 };

/* One or more machine operations of one kind. A source embeds this at the start of its own type. */
struct hd_op {
    hd_outcome (*step)(hd_warp *warp, const hd_op *op, hd_step *step);
    uint16_t sources[4];  /* scoreboard entries read, the guard among them */
    uint16_t result;      /* the entry written */
    uint8_t cost;         /* an hd_cost */
    uint8_t count;        /* machine operations, at least 1 */
    uint8_t chain;        /* the unit's latencies that its result takes, at least 1 */
    int8_t extra_passes;  /* the unit is busy for this many intervals more than `count`: IMAD.WIDE
                           * takes two, and BSSY or a uniform operation only an issue slot */
    uint8_t instructions; /* PTX instructions as written: 0 for the later parts of an expansion,
                           * more than 1 where others were folded into this */
    bool drains : 1;      /* needs every earlier load of the warp to have landed */
    bool has_more : 1;    /* either list below is there */
    /* 0, or a number up to HD_BANK_PATTERNS. Its access to shared memory meets the banks as did
     * the warp's last one with that number, if it has a `distance`. */
    uint8_t pattern : 2;
    uint32_t line;  /* in the PTX file */
    uint32_t index; /* among its kernel's operations */
    /* For prefetching: rows of 128 bytes that it will touch, as host lines from the hd_warp;
     * then zeros. */
    int16_t rows[3];
    /* 0, or the bytes from it to the next operation. A timed pipeline need then not call `step`,
     * which would only go there, count all active lanes, and report the access of `pattern`. */
    uint16_t distance;
    const uint16_t *more_sources, *more_results; /* NULL, or ending in HD_NO_SOURCE */
};

/* A source embeds this at the start of its own type. */
struct hd_warp {
    const hd_op *op;       /* the next one */
    hd_lanes active, live; /* on the running path, and not yet exited; see hd_op.distance */
};

enum { HD_MAX_BLOCK_WARPS = 32 };

/* One launch of a kernel. It stays unchanged, and in place, until its last block has ended. */
typedef struct {
    const hd_kernel *kernel;
    hd_dim grid, block;
    uint32_t shared_bytes;    /* per block: static and dynamic together */
    uint32_t local_bytes;     /* per thread: the kernel's frame and its call stack */
    const uint8_t *arguments; /* laid out as kernel->parameters say */
    const hd_bounds *bounds;
    uint64_t id;        /* %gridid */
    uint64_t workspace; /* where a cooperative grid counts arrivals at its barrier, or 0 */
} hd_launch;

/* Where a block runs. */
typedef struct {
    uint64_t index;                   /* in the grid, x fastest */
    uint32_t sm, sms, warp_slots;     /* %smid, %nsmid, %nwarpid */
    uint8_t slot[HD_MAX_BLOCK_WARPS]; /* each warp's %warpid */
} hd_placement;

/* Where an operation was written. */
typedef struct {
    const hd_op *op;
    const char *source_path; /* in the CUDA source, or NULL */
    uint32_t source_line;
    const char *text; /* for code that has no PTX: the instruction itself, */
    uint32_t pc;      /* and its address */
} hd_op_place;

/* Where a warp stands. */
typedef struct {
    uint32_t pc; /* a PTX line, or an address in SASS */
    hd_lanes lanes;
} hd_position;

/* Where a kernel's operations come from. */
typedef struct {
    /* Host memory that one block needs. */
    size_t (*block_bytes)(const hd_launch *launch);
    /* Sets a block up in `storage`, which starts on a cache line and holds zeros or what an earlier
     * block of the same launch left. Gives its warps in order. */
    void (*start_block)(void *storage, const hd_launch *launch, const hd_placement *placement,
                        hd_warp **warps);
    /* Frees what a block, ended or not, holds outside its storage. */
    void (*end_block)(void *storage);
    /* Writes the result of an earlier load or atomic. `data` is laid out as hd_access.data. */
    void (*complete)(hd_warp *warp, const hd_op *op, hd_lanes lanes, const uint8_t *data);
    /* Appends where a warp stands and what it waits for, such as "FILE:LINE, at barrier 0". */
    void (*describe)(const hd_warp *warp, hd_error *report);
    /* How many operations the kernel has. More may become known whenever a block starts. */
    uint32_t (*count_ops)(const hd_kernel *kernel);
    hd_op_place (*locate)(const hd_kernel *kernel, uint32_t index);
    /* Of a warp that has not exited. */
    hd_position (*position)(const hd_warp *warp);
    /* Takes the data of a copy, in any order and also after the warp has exited. Says whether the
     * copies that the warp last awaited are still not all there. NULL if there are no copies. */
    bool (*land_copy)(hd_warp *warp, uint32_t ticket, const uint8_t *data);
} hd_source;

typedef struct {
    const char *name;
    uint32_t offset, size;
    char type; /* 'u', 's', 'f', or 'b' for raw bits and arrays */
} hd_parameter;

/* A source embeds this at the start of its own type. */
struct hd_kernel {
    const hd_source *source;
    const char *name; /* as in the PTX: mangled */
    const hd_parameter *parameters;
    uint32_t parameter_count, parameter_bytes;
    uint32_t shared_bytes; /* static, padded to where dynamic shared memory starts */
    uint32_t local_bytes;  /* per thread, with the deepest chain of calls that is known */
    bool needs_stack;      /* recursion or the like: the launch adds a stack to local_bytes */
    uint32_t registers;    /* per thread, for occupancy */
    uint32_t scoreboard_entries;
    uint32_t max_threads;  /* from .maxntid, or 0 */
    hd_dim required_block; /* from .reqntid, or zeros */
    uint32_t target;       /* 75 for sm_75 */
};
