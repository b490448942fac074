/* Arithmetic is computed in batches. A batch is a run of operations in one basic block that have a
 * `compute` and no guard. The pipeline times them one by one, but until the last they only count.
 * The last then computes them all, so a warp's rows come into the host's cache once for the batch.
 *
 * Nothing can tell: an operation issues only after the loads that share a register with it have
 * landed, and all that could read a result, or change the active lanes, ends the batch. */
#pragma once

#include "isa/instruction.h"

/* Gives a step to each operation of a basic block that has a `compute`. */
void hd_form_batches(hd_instruction *first, const hd_instruction *end);
