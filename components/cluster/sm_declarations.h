/* The SM's parameters and counters. */
#pragma once

/* Defaults are the V100's. Latencies are from issue to the issue of a dependent instruction, after
 * Jia et al., arXiv:1804.06826, Zhang et al., arXiv:2004.05371, and Accel-Sim's tuner; intervals
 * follow from the lanes in each unit. What none of them gives is as on an H200;
 * docs/presets.md has the figures. */
#define SM_PARAMS(X) /* name, unit, default, min, max, help */                                     \
    X(max_warps, "warp", 64, 1, HD_MAX_WARPS, "Resident warps")                                    \
    X(max_ctas, "block", 32, 1, HD_MAX_BLOCKS, "Resident blocks")                                  \
    X(registers, "register", 65536, 256, 1 << 24, "32-bit registers")                              \
    X(max_registers_per_thread, "register", 255, 8, 255,                                           \
      "A kernel that needs more gets this many")                                                   \
    X(shared_memory, "byte", 96 * HD_KIB, 0, 16 * HD_MIB, "Shared memory")                         \
    X(max_shared_per_cta, "byte", 96 * HD_KIB, 0, 16 * HD_MIB,                                     \
      "Shared memory that one block may have")                                                     \
    X(reserved_shared, "byte", 0, 0, 16 * HD_MIB,                                                  \
      "Shared memory that the system takes for each block")                                        \
    X(subcores, "subcore", 4, 1, HD_MAX_SUBCORES, "Each has a warp scheduler and its own units")   \
    X(scheduler, HD_SCHEDULER_NAMES, HD_GREEDY_THEN_OLDEST, 0, 2,                                  \
      "Loose round-robin, greedy-then-oldest, or two-level")                                       \
    X(scheduler_group, "warp", 4, 1, HD_MAX_WARPS, "Warps in a group of the two-level scheduler")  \
    X(int_latency, "cycle", 4, 1, 1000, "Integer add, logic, shift, compare, move")                \
    X(int_interval, "cycle", 2, 1, 1000, "Between issues to the integer unit")                     \
    X(int_mul_latency, "cycle", 5, 1, 1000, "Integer multiply, on the FP32 unit")                  \
    X(int_mul_interval, "cycle", 2, 1, 1000,                                                       \
      "Between multiplies, if that is more than fp32_interval")                                    \
    X(fp16_latency, "cycle", 6, 1, 1000, "Half-precision arithmetic")                              \
    X(fp16_interval, "cycle", 2, 1, 1000, "Between issues to the FP16 unit")                       \
    X(fp32_latency, "cycle", 4, 1, 1000, "Single-precision arithmetic")                            \
    X(fp32_interval, "cycle", 2, 1, 1000, "Between issues to the FP32 unit")                       \
    X(fp64_latency, "cycle", 8, 1, 1000, "Double-precision arithmetic")                            \
    X(fp64_interval, "cycle", 4, 1, 1000, "Between issues to the FP64 unit")                       \
    X(sfu_latency, "cycle", 21, 1, 1000, "Reciprocal, root, exponential, sine")                    \
    X(sfu_interval, "cycle", 8, 1, 1000, "Between issues to the special function unit")            \
    X(convert_latency, "cycle", 14, 1, 1000, "Conversions, bfind, clz and brev, on that unit")     \
    X(popc_latency, "cycle", 10, 1, 1000, "Counting set bits, on that unit")                       \
    X(tensor_latency, "cycle", 18, 1, 1000, "One step of a matrix product; each more adds 2")      \
    X(tensor_interval, "cycle", 2, 1, 1000, "Between issues to the tensor unit")                   \
    X(tensor_steps, "step", 1, 1, 64, "Steps of a matrix product that one issue slot starts")      \
    X(special_latency, "cycle", 23, 1, 1000, "Reading a special register such as %tid")            \
    X(branch_latency, "cycle", 10, 1, 1000, "From a jump to the warp's next instruction")          \
    X(control_latency, "cycle", 5, 1, 1000, "The same for a branch that is not taken")             \
    X(guard_latency, "cycle", 9, 0, 1000, "What a branch waits longer for its predicate")          \
    X(fetch_latency, "cycle", 500, 0, 100000, "Of code from DRAM, after l2.flush_between_kernels") \
    X(fetch_size, "instruction", 64, 1, 65536,                                                     \
      "Code that comes at once, rounded up to a power of two")                                     \
    X(barrier_latency, "cycle", 22, 1, 1000, "From the last arrival to the next instruction")      \
    X(barrier_interval, "cycle", 2, 0, 1000, "Between warps' arrivals at any barrier")             \
    X(fence_latency, "cycle", 200, 0, 100000, "The least that a fence beyond the block takes")     \
    X(flush_latency, "cycle", 0, 0, 100000, "What stores on their way add to fence_latency")       \
    X(system_fence_latency, "cycle", 980, 0, 100000, "The least that a fence of the system takes") \
    X(lsu_interval, "cycle", 4, 1, 1000, "Between a subcore's loads, stores and shuffles")         \
    X(shuffle_latency, "cycle", 22, 1, 1000, "Shuffles")                                           \
    X(shared_latency, "cycle", 19, 1, 1000, "A load from shared memory, without conflicts")        \
    X(conflict_latency, "cycle", 2, 1, 1000, "What each further pass through the banks adds")      \
    X(shared_banks, "bank", 32, 1, 64, "Banks of four bytes")                                      \
    X(shared_atomic_interval, "cycle", 2, 1, 1000, "For each lane of a shared atomic on one bank") \
    X(shared_atomic_latency, "cycle", 22, 1, 1000, "A shared atomic, without conflicts")           \
    X(shared_queue, "cycle", 32, 1, 4096, "Work that may be waiting for the shared-memory pipe")   \
    X(l1_lookups, "line/cycle", 4, 1, 32, "Banks of L1's tags, rounded up to a power of two")      \
    X(atomic_issue, "cycle", 0, 0, 1000,                                                           \
      "Between a subcore's global atomics, if over lsu_interval")                                  \
    X(atomic_interval, "cycle/100", 0, 0, 100000, "L1's least time for each line of an atomic")    \
    X(atomic_turn, "cycle", 0, 0, 1000, "L1's least time for each lane of an atomic on one word")  \
    X(constant_replay, "cycle", 11, 0, 1000, "What each further address adds to a constant load")  \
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
    X(l1_cycles, "cycle", "Cycles for which they held L1's tags or banks")                     \
    X(texture_fetches, "instruction", "Loads that went through the texture unit")              \
    X(texels, "texel", "Texels that they read from memory")                                    \
    X(texture_cycles, "cycle", "Cycles in which the texture unit filtered them")               \
    X(load_cycles, "cycle", "From issue to the last data, summed over loads")
