/* Arithmetic is computed in batches. A batch is a run of operations in one basic block that have a
 * `compute` and no guard. The pipeline times them one by one, but until the last they only count.
 * The last then computes them all, so a warp's rows come into the host's cache once for the batch,
 * and values that die within it never leave that cache.
 *
 * Nothing can tell: an operation issues only after the loads that share a register with it have
 * landed, and all that could read a result, or change the active lanes, ends the batch.
 *
 * A plain load from shared memory joins in if its address is known when the batch begins. It shows
 * the pipeline its banks as it issues, and reads a little later, which only a race can tell. */
#pragma once

#include "isa/instruction.h"

enum {
    HD_BATCH_BYTES = 16 << 10,
    HD_LONGEST_BATCH = 128, /* operations; a functional SM cannot end a warp's turn within one */
};

/* HD_BANK_BATCH. A row lies where it would in the warp, and so after the header. */
typedef union {
    struct {
        hd_step *step;
        uint32_t events; /* a load's warning or fault */
    };
    alignas(hd_row32) char rows[HD_BATCH_BYTES];
} hd_batch;

/* The steps of a batch's last operation, and of the others that only compute. */
hd_outcome hd_finish_batch(hd_warp *base, const hd_op *base_op, hd_step *step);
hd_outcome hd_defer(hd_warp *base, const hd_op *base_op, hd_step *step);
