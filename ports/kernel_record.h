/* What is reported of each launch. */
#pragma once

#include "ports/param.h"

#define HD_KERNEL_FIELDS(X) /* name, unit, help */                                           \
    X(launch, "index", "Position in launch order, from 0")                                   \
    X(parent, "index", "The launch that launched it; its own if the host did")               \
    X(stream, "index", "The stream; 0 is the default one")                                   \
    X(queued_cycle, "cycle", "When it took one of the distributor's slots")                  \
    X(start_cycle, "cycle", "When its first block was dispatched")                           \
    X(end_cycle, "cycle", "When its last block ended, or the run stopped")                   \
    X(cycles, "cycle", "end_cycle - queued_cycle")                                           \
    X(ctas, "block", "Blocks in the grid")                                                   \
    X(ctas_completed, "block", "Blocks that ran to their end")                               \
    X(threads_per_cta, "thread", "Threads in a block")                                       \
    X(registers, "register", "Registers for each thread")                                    \
    X(shared_bytes, "byte", "Shared memory for each block")                                  \
    X(warp_instructions, "instruction", "PTX instructions executed, as written")             \
    X(thread_instructions, "instruction", "Their active lanes whose guard was true")         \
    X(estimated, "bool", "1 if its cycles and counters were extrapolated from a part of it") \
    X(skipped, "bool", "1 if a filter had it run without timing, so that it has no cycles")  \
    X(registers_estimated, "bool",                                                           \
      "1 if `registers` is Heddle's estimate, and not from machine code")

typedef struct {
    const char *name; /* mangled */
    HD_KERNEL_FIELDS(HD_FIELD)
    /* This kernel's share of every counter, summed over instances: group by group, in order. */
    const uint64_t *counters;
} hd_kernel_record;
