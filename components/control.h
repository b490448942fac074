/* The messages that start and end work: host to distributor, distributor to SM, and back. */
#pragma once

#include "isa/warp.h"
#include "ports/component.h"

/* What a block takes of an SM, or what an SM has to give. */
typedef struct {
    uint32_t blocks, warps, registers, shared_bytes;
} hd_resources;

/* Host to distributor: a kernel whose stream lets it run. Its account also names it. */
typedef struct {
    const hd_launch *launch;
    hd_resources needs;
    uint64_t first_block, end_block; /* those before the first have run already */
    uint64_t marks[2]; /* counts of completed blocks, each to be reported as HD_JOB_AT_MARK */
    hd_cycle waited;   /* how long the host has held it back, which counts as time in a slot */
    int priority;      /* lower goes first */
    hd_account account;
    bool is_child; /* launched by a kernel */
    bool is_cold;  /* L2 has been flushed for it */
} hd_job;
HD_MESSAGE(hd_job);

typedef enum {
    HD_JOB_DONE,
    HD_JOB_AT_MARK,
    HD_REACHED_MAX_CTAS,
    HD_REACHED_MAX_COMPLETED_CTAS,
    HD_REACHED_MAX_INSTRUCTIONS,
} hd_job_event;

/* Distributor to host. Cycles that have not come yet are HD_NEVER. */
typedef struct {
    hd_job_event event;
    hd_account account;
    hd_cycle queued, ready, started, ended; /* `ready`: when its launch latency is over */
    uint64_t blocks_completed;
} hd_job_report;
HD_MESSAGE(hd_job_report);

/* Distributor to SM: one block. With no launch it is the host's answer to the warp in slot `index`.
 */
typedef struct {
    const hd_launch *launch;
    uint64_t index;
    hd_account account;
    bool is_cold;       /* as in its job */
    uint32_t carve_out; /* bytes of L1 that its kernel takes for shared memory */
} hd_dispatch;
HD_MESSAGE(hd_dispatch);

/* SM to distributor. */
typedef struct {
    uint32_t sm;
    hd_account finished; /* whose block has ended, or HD_NO_ACCOUNT */
    bool drains; /* stores of that kernel are still on their way, until a report says `drained` */
    hd_account drained;
    uint64_t thread_instructions; /* since the last report that gave any */
} hd_sm_report;
HD_MESSAGE(hd_sm_report);

/* SM to host: a warp has called for a service, and is the host's until it is answered. */
typedef struct {
    hd_warp *warp;
    uint32_t sm, slot;
    hd_account account;
} hd_service_request;
HD_MESSAGE(hd_service_request);

/* SM to host: a fault or, with status HD_OK, a warning. */
typedef hd_error hd_notice;
HD_MESSAGE(hd_notice);

static inline uint64_t hd_dim_count(hd_dim dim)
{
    return (uint64_t)dim.x * dim.y * dim.z;
}

static inline uint32_t hd_warps_in_block(const hd_launch *launch)
{
    return (uint32_t)hd_div_ceil(hd_dim_count(launch->block), HD_LANES);
}

/* Rounded up to the units in which hardware allocates. `sm` is all that an SM has. */
hd_resources hd_block_needs(uint32_t threads, uint32_t registers, uint32_t shared_bytes,
                            hd_resources sm, uint32_t subcores);
/* How many such blocks fit. */
uint32_t hd_blocks_that_fit(hd_resources needs, hd_resources room);
/* The shared memory that the driver sets aside so that they do. */
uint32_t hd_carve_out(hd_resources needs, hd_resources sm);
