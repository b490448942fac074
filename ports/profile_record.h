/* What is reported of a launch with --profile; docs/statistics.md says more of each column. */
#pragma once

#include "ports/param.h"

#define HD_STALL_REASONS(X) /* name, unit, help */                                             \
    X(issued, "cycle", "Issued a machine instruction")                                         \
    X(memory_dependency, "cycle", "Waited for a result from global, local or constant memory") \
    X(shared_dependency, "cycle", "Waited for a result from shared memory, or of a shuffle")   \
    X(execution_dependency, "cycle", "Waited for any other result")                            \
    X(barrier, "cycle", "Waited at a barrier")                                                 \
    X(fence, "cycle", "Waited for stores at a fence")                                          \
    X(branch, "cycle", "Waited for a branch or another control instruction to resolve")        \
    X(unit_busy, "cycle", "Waited for a unit that was taking an earlier instruction")          \
    X(shared_pipe_full, "cycle", "Waited for room in sm.shared_queue")                         \
    X(memory_pipe_full, "cycle", "Waited for room in sm.memory_queue")                         \
    X(no_warp, "cycle", "Had no warp, though its SM had")                                      \
    X(idle, "cycle", "Was on an SM with no warp, or worked for another kernel")

#define HD_PROFILE_KERNEL_FIELDS(X)                        \
    X(launch, "index", "Position in launch order, from 0") \
    X(ended, "bool", "0 if the kernel was still running")  \
    X(scheduler_cycles, "cycle", "The sum of the reasons") \
    HD_STALL_REASONS(X)

#define HD_LINE_PLACE(X)                                                        \
    X(launch, "index", "Position in launch order, from 0")                      \
    X(ptx_file, "index", "A row of /profile/files")                             \
    X(ptx_line, "line", "In that file, from 1")                                 \
    X(source_file, "index", "A row of /profile/files, if source_line is not 0") \
    X(source_line, "line", "In the CUDA source, from 1; 0 if it is not known")

#define HD_LINE_COUNTS(X)                                                                        \
    HD_STALL_REASONS(X)                                                                          \
    X(caused, "cycle", "Waits for memory and for full pipes that this line caused, at any line") \
    X(executions, "instruction", "Times that a warp executed the line")                          \
    X(warp_instructions, "instruction", "PTX instructions, with those folded into this line")    \
    X(thread_instructions, "instruction", "Their active lanes whose guard was true")             \
    X(accesses, "instruction", "Executions that reached global, local or constant memory")       \
    X(requests, "packet", "Requests that the coalescer made of them")                            \
    X(sectors, "sector", "Sectors in those requests")                                            \
    X(ideal_sectors, "sector", "Sectors needed if the lanes' data lay side by side")             \
    X(shared_accesses, "instruction", "Executions that reached shared memory")                   \
    X(bank_conflicts, "cycle", "Cycles that they took beyond the least possible")                \
    X(l1_hits, "sector", "Sectors of loads that were in the L1 or the constant cache")           \
    X(l1_misses, "sector", "Those that were not")                                                \
    X(l2_hits, "sector", "Sectors of loads, stores and atomics that were in L2")                 \
    X(l2_misses, "sector", "Those that were not")                                                \
    X(loads, "instruction", "Loads and atomics whose data has come back")                        \
    X(load_cycles, "cycle", "From issue to the last data, summed over them")

#define HD_PROFILE_LINE_FIELDS(X) HD_LINE_PLACE(X) HD_LINE_COUNTS(X)

#define HD_PROFILE_BIN_FIELDS(X)                           \
    X(launch, "index", "Position in launch order, from 0") \
    X(ptx_line, "line", "The load's")                      \
    X(low, "cycle", "The least latency in the bin")        \
    X(high, "cycle", "The least latency above it")         \
    X(loads, "instruction", "Loads and atomics in the bin")

typedef struct {
    const char *name; /* mangled */
    HD_PROFILE_KERNEL_FIELDS(HD_FIELD)
} hd_profile_kernel;

typedef struct {
    HD_PROFILE_LINE_FIELDS(HD_FIELD)
} hd_profile_line;

typedef struct {
    HD_PROFILE_BIN_FIELDS(HD_FIELD)
} hd_profile_bin;

typedef struct {
    hd_profile_kernel kernel;
    const hd_profile_line *lines;
    const hd_profile_bin *bins;
    size_t line_count, bin_count;
} hd_profile_record;

typedef struct {
    const char *name, *kind, *text;
} hd_profile_file;
