/* A resident block, and an SM's dealings with the distributor and the host: the same whether the SM
 * is timed or functional. */
#pragma once

#include "components/cluster/sm.h"

enum { HD_MAX_WARPS = 64, HD_MAX_BLOCKS = 64 };

typedef struct {
    const hd_launch *launch; /* NULL while the place is free */
    uint64_t slots;          /* the SM's warp slots that it holds */
    uint64_t running;        /* those whose warps have not exited */
    uint32_t in_flight;      /* accesses that it must wait for: a store only until it has left */
    uint32_t stores;         /* accesses that write, until they are acknowledged */
    uint64_t first_access;   /* the SM's count of accesses when it started */
    hd_account account;
    hd_placement placement;
    /* Host memory, kept from block to block: the source's, and then the pipeline's. */
    void *storage;
    size_t capacity;
    uint64_t storage_launch;
    const hd_source *source;
} hd_block;

/* A block ends without waiting for its stores to be acknowledged, but a kernel does not. */
typedef struct {
    struct {
        uint16_t count;
        bool is_awaited; /* by the distributor */
    } by_account[HD_ACCOUNTS];
    hd_account drained[HD_ACCOUNTS];
} hd_posted_stores;

enum { HD_REMEMBERED_WARNINGS = 16 };

typedef struct {
    hd_sm_setup setup;
    hd_arena *arena; /* for blocks' storage */
    hd_block *blocks;
    uint64_t used_blocks, used_slots;
    uint64_t ended_blocks;  /* still to be reported */
    uint32_t drained_count; /* likewise */
    uint64_t instructions_reported;
    bool faulted, fault_reported;
    hd_notice *notice; /* where steps describe faults and warnings */
    const hd_op *warned[HD_REMEMBERED_WARNINGS];
    uint32_t warnings;
    hd_posted_stores *posted;
} hd_residents;

bool hd_residents_init(hd_residents *residents, const hd_sm_setup *setup, hd_arena *arena);
void hd_residents_release(hd_residents *residents);

/* Starts a block in free slots, which the distributor knows to be there, and gives its warps.
 * Beside it come `extra_bytes` for the caller. NULL, with the SM faulted, if the host is out of
 * memory. */
hd_block *hd_start_block(hd_residents *residents, const hd_dispatch *dispatch, hd_warp **warps,
                         size_t extra_bytes, void **extra);

/* Call it whenever the block has one thing less to wait for. */
static inline void hd_check_block(hd_residents *residents, const hd_block *block)
{
    if (!block->running && !block->in_flight)
        residents->ended_blocks |= hd_bit((uint64_t)(block - residents->blocks));
}

static inline void hd_store_posted(hd_residents *residents, hd_account account)
{
    residents->posted->by_account[account].count++;
}

static inline void hd_store_acknowledged(hd_residents *residents, hd_account account)
{
    hd_posted_stores *posted = residents->posted;
    if (--posted->by_account[account].count == 0 && posted->by_account[account].is_awaited) {
        posted->by_account[account].is_awaited = false;
        posted->drained[residents->drained_count++] = account;
    }
}

/* Frees ended blocks, and tells the distributor, as far as the port has room. */
void hd_report_blocks(hd_residents *residents, hd_out *to_distributor);
/* Reports new instructions on a fixed grid of cycles. Returns when it next has to. */
hd_cycle hd_report_instructions(hd_residents *residents, hd_out *to_distributor,
                                uint64_t thread_instructions, hd_cycle now);

/* Passes on the warning that `op` has just given, unless it gave one before. */
void hd_report_warning(hd_residents *residents, hd_out *to_host, const hd_op *op);
void hd_report_fault(hd_residents *residents, hd_out *to_host);

/* The port has a credit for every warp. */
void hd_request_service(hd_out *to_host, const hd_block *block, hd_warp *warp, uint64_t slot);

/* Appends a line about the warp in `slot`. */
void hd_describe_warp(const hd_block *block, const hd_warp *warp, uint64_t slot, hd_error *report);
