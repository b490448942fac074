/* The parameters that belong to the GPU as a whole, and to no component. */
#pragma once

#include "platforms/config/config.h"
#include "platforms/gpu/devices.h"

#define GPU_PARAMS(X) /* name, unit, default, min, max, help */                       \
    X(clusters, "cluster", 80, 1, 2048, "Clusters, each with a port to the crossbar") \
    X(compute_capability, "number", 70, 30, 200, "What CUDA programs are told: 70 for 7.0")

#define CLUSTER_PARAMS(X) X(sms, "SM", 1, 1, 64, "SMs in each cluster")

#define CLOCK_PARAMS(X)                                                                 \
    X(core, "Hz", 1530 * HD_MHZ, HD_MHZ, 20000 * HD_MHZ, "SMs, L1 and the distributor") \
    X(interconnect, "Hz", 1530 * HD_MHZ, HD_MHZ, 20000 * HD_MHZ,                        \
      "Crossbar and copy engines; unless set, it follows the core")                     \
    X(l2, "Hz", 1530 * HD_MHZ, HD_MHZ, 20000 * HD_MHZ,                                  \
      "L2 slices and their ports; likewise, but for h100's")                            \
    X(dram, "Hz", 877 * HD_MHZ, HD_MHZ, 20000 * HD_MHZ, "DRAM commands")

#define MEMORY_PARAMS(X)                                                                       \
    X(stack_size, "byte", 4 * HD_KIB, 0, 512 * HD_KIB,                                         \
      "Each thread's stack, in kernels that recurse")                                          \
    X(heap_size, "byte", 8 * HD_MIB, 0, 256 * HD_GIB, "What kernels' malloc and new draw on")  \
    X(strict_bounds, "bool", 0, 0, 1,                                                          \
      "Fault on any access outside an allocation; otherwise near misses, which hardware lets " \
      "pass, warn")

enum { HD_FROM_CUBIN, HD_FROM_ESTIMATE, HD_FROM_PTXAS };

#define PTX_PARAMS(X)                                                                        \
    X(lowering, "bool", 1, 0, 1,                                                             \
      "Fold, fuse, unroll and schedule as ptxas does; otherwise run PTX as written")         \
    X(registers, "cubin|estimate|ptxas", HD_FROM_CUBIN, 0, 2,                                \
      "A kernel's register count: the program's machine code's if it has any for this GPU; " \
      "always an estimate; or what the ptxas on the PATH says")

#define HOST_PARAMS(X)                                                                         \
    X(devices, "GPU", 1, 1, HD_MAX_DEVICES, "GPUs that a CUDA program finds, all alike")       \
    X(expects_errors, "bool", 0, 0, 1,                                                         \
      "A fault or refused launch that a CUDA program is told of leaves the exit status to it") \
    X(service_latency, "cycle", 500, 0, 1000000,                                               \
      "Of a kernel's printf, malloc or device runtime call, beyond the way there and back")    \
    X(query_step, "cycle", 1000, 1, 1000000000,                                                \
      "Time that passes when a program asks whether work is done")

enum { HD_STOP, HD_EXTRAPOLATE };

#define LIMITS_PARAMS(X)                                                                         \
    X(max_cycles, "cycle", 0, 0, UINT64_C(1) << 43, "Stop on this cycle; timing mode only")      \
    X(max_instructions, "instruction", 0, 0, INT64_MAX,                                          \
      "Stop soon after this many thread instructions")                                           \
    X(max_ctas, "block", 0, 0, INT64_MAX, "Dispatch this many blocks, let them end, and stop")   \
    X(max_completed_ctas, "block", 0, 0, INT64_MAX,                                              \
      "Stop when one kernel has completed this many and has more")                               \
    X(max_kernels, "kernel", 0, 0, INT64_MAX, "Stop when the first so many launches have ended") \
    X(action, "stop|extrapolate", HD_STOP, 0, 1,                                                 \
      "At max_completed_ctas: stop, or finish the kernel without timing and estimate its cycles")

#define FILTER_PARAMS(X)                                                                       \
    X(kernel_name, "text", 0, 0, HD_KERNEL_NAME_BYTES - 1,                                     \
      "Time only kernels of this name, or that match regex:PATTERN")                           \
    X(launch_skip, "kernel", 0, 0, INT64_MAX, "Launches of those to run without timing first") \
    X(launch_count, "kernel", 0, 0, INT64_MAX, "Launches to time after that; 0 for all")

#define STATS_PARAMS(X)                                                                 \
    X(interval, "cycle", 1000, 1, UINT64_C(1) << 40, "Between samples of the counters") \
    X(print_interval, "cycle", 0, 0, UINT64_C(1) << 40,                                 \
      "Between lines of IPC, occupancy and DRAM utilisation from `heddle run`; 0 for none")

#define AREA_PARAMS(X)                                                                            \
    X(sram, "um2", 2340, 0, 1000000, "A KiB of registers or cache [Jouppi, scaled]")              \
    X(lane, "um2", 3470, 0, 1000000,                                                              \
      "One FP32 lane, by which all units are sized [Jouppi, scaled]")                             \
    X(subcore, "um2", 1152000, 0, 1000000000,                                                     \
      "The rest of a subcore, with its share of the crossbar; fitted to the die")                 \
    X(dram_interface, "um2", 150000, 0, 1000000000, "A byte of a channel's bus [die photograph]") \
    X(rest, "um2", 62000000, 0, 1000000000, "PCIe and NVLink [die photograph]")

#define HD_SETTINGS(X) /* group, its parameters, help */                              \
    X(gpu, GPU_PARAMS, "The GPU as a whole")                                          \
    X(cluster, CLUSTER_PARAMS, "A cluster of SMs")                                    \
    X(clock, CLOCK_PARAMS, "Clock domains")                                           \
    X(memory, MEMORY_PARAMS, "Device memory, as kernels see it")                      \
    X(ptx, PTX_PARAMS, "How PTX becomes machine operations; see lowering.md")         \
    X(host, HOST_PARAMS, "The host; cycles are those of clock.core")                  \
    X(limits, LIMITS_PARAMS, "Limits that end a run early; 0 for none")               \
    X(filter, FILTER_PARAMS, "Which launches are timed; the others run functionally") \
    X(stats, STATS_PARAMS, "Statistics")                                              \
    X(area, AREA_PARAMS, "Die area; energy.md names the sources")

#define HD_SETTINGS_MEMBER(group, LIST, help) \
    struct {                                  \
        LIST(HD_FIELD)                        \
    } group; /* NOLINT(bugprone-macro-parentheses): a member's name */

typedef struct {
    HD_SETTINGS(HD_SETTINGS_MEMBER)
} hd_settings;

hd_settings hd_settings_of(const hd_config *config);
