/* The options that map to parameters, the forms of their values, and the rules that map them. */
#pragma once

#include "platforms/gpgpusim/gpgpusim.h"

/* Each reads a value into its fields. The message gives cause and remedy, and no place. */
typedef bool hd_value_reader(const char *text, uint64_t *fields, hd_error *error);

hd_value_reader hd_read_switch, hd_read_count, hd_read_large_count, hd_read_clocks,
    hd_read_pipeline, hd_read_opcodes, hd_read_pair, hd_read_cache, hd_read_scheduler,
    hd_read_dram_timing, hd_read_address_map, hd_read_runtime_stat;

/* The fields of the values that have several, in GPGPU-Sim's order. */
enum { CLOCK_CORE, CLOCK_ICNT, CLOCK_L2, CLOCK_DRAM };
enum { OPCODE_ADD, OPCODE_MAX, OPCODE_MUL, OPCODE_MAD, OPCODE_DIV, OPCODE_SHFL };
enum { PAIR_LATENCY, PAIR_INITIATION };
enum { CACHE_SETS, CACHE_LINE, CACHE_WAYS, CACHE_MSHRS, CACHE_MERGES, CACHE_MISS_QUEUE };
enum { SCHEDULER_KIND, SCHEDULER_GROUP };
enum { MAP_INTERLEAVE, MAP_ROW };
enum { RUNTIME_INTERVAL, RUNTIME_FLAGS };
#define HD_DRAM_TIMINGS(X) \
    X(nbk)                 \
    X(CCD) X(RRD) X(RCD) X(RAS) X(RP) X(RC) X(CL) X(WL) X(CDLR) X(WR) X(nbkgrp) X(CCDL) X(RTPL)
#define HD_DRAM_TIMING_FIELD(name) DRAM_##name,
enum { HD_DRAM_TIMINGS(HD_DRAM_TIMING_FIELD) };

// clang-format off
#define HD_MAPPED_OPTIONS(X) /* id, name, form, GPGPU-Sim's default if it sets anything, remark */ \
    X(MAX_CYCLE, "gpgpu_max_cycle", large_count, "0", "Heddle's cycles include copies") \
    X(MAX_INSN, "gpgpu_max_insn", large_count, "0", "Thread instructions") \
    X(MAX_CTA, "gpgpu_max_cta", large_count, "0", "") \
    X(MAX_COMPLETED_CTA, "gpgpu_max_completed_cta", large_count, "0", "") \
    X(KERNEL_LATENCY, "gpgpu_kernel_launch_latency", large_count, "0", "") \
    X(TB_LATENCY, "gpgpu_TB_launch_latency", large_count, "0", "") \
    X(MAX_KERNELS, "gpgpu_max_concurrent_kernel", count, "32", "") \
    X(KERNEL_SM, "gpgpu_concurrent_kernel_sm", switch, "0", "") \
    X(SIM_MODE, "gpgpu_ptx_sim_mode", switch, NULL, "1 runs as `--functional` does") \
    X(RUNTIME_STAT, "gpgpu_runtime_stat", runtime_stat, "10000:0", "Any flag prints the one line of runtime statistics") \
    X(MAJOR, "gpgpu_compute_capability_major", count, "7", "") \
    X(MINOR, "gpgpu_compute_capability_minor", count, "0", "") \
    X(STACK, "gpgpu_stack_size_limit", count, "1024", "") \
    X(CLOCKS, "gpgpu_clock_domains", clocks, "500:2000:2000:2000", "") \
    X(CLUSTERS, "gpgpu_n_clusters", count, "10", "") \
    X(CORES, "gpgpu_n_cores_per_cluster", count, "3", "") \
    X(PIPELINE, "gpgpu_shader_core_pipeline", pipeline, "1024:32", "Threads / 32") \
    X(CTAS, "gpgpu_shader_cta", count, "32", "") \
    X(REGISTERS, "gpgpu_shader_registers", count, "8192", "") \
    X(SHMEM, "gpgpu_shmem_size", count, "16384", "") \
    X(SHMEM_DEFAULT, "gpgpu_shmem_sizeDefault", count, NULL, "In a file, wins over `-gpgpu_shmem_size`") \
    X(SHMEM_BANKS, "gpgpu_shmem_num_banks", count, "16", "") \
    X(SHMEM_LATENCY, "gpgpu_smem_latency", count, "3", "") \
    X(SCHEDULERS, "gpgpu_num_sched_per_core", count, "1", "") \
    X(SCHEDULER, "gpgpu_scheduler", scheduler, "gto", "`lrr`, `gto` or `two_level_active`, whose active warps become the group") \
    X(SP_UNITS, "gpgpu_num_sp_units", count, "1", "An interval is initiation x schedulers / units, rounded up") \
    X(INT_UNITS, "gpgpu_num_int_units", count, "0", "0 gives the rate of the SP units") \
    X(DP_UNITS, "gpgpu_num_dp_units", count, "0", "0 gives the rate of the SFUs") \
    X(SFU_UNITS, "gpgpu_num_sfu_units", count, "1", "") \
    X(TENSOR_UNITS, "gpgpu_num_tensor_core_units", count, "0", "") \
    X(INT_LATENCY, "ptx_opcode_latency_int", opcodes, "1,1,19,25,145,32", "ADD, MAD and SHFL. MAX takes ADD's time, MUL takes MAD's, and DIV is a sequence of instructions") \
    X(FP_LATENCY, "ptx_opcode_latency_fp", opcodes, "1,1,1,1,30", "ADD's, for all") \
    X(DP_LATENCY, "ptx_opcode_latency_dp", opcodes, "8,8,8,8,335", "ADD's, for all") \
    X(SFU_LATENCY, "ptx_opcode_latency_sfu", count, "8", "") \
    X(INT_INITIATION, "ptx_opcode_initiation_int", opcodes, "1,1,4,4,32,4", "ADD's, for all") \
    X(FP_INITIATION, "ptx_opcode_initiation_fp", opcodes, "1,1,1,1,5", "ADD's, for all") \
    X(DP_INITIATION, "ptx_opcode_initiation_dp", opcodes, "8,8,8,8,130", "ADD's, for all") \
    X(SFU_INITIATION, "ptx_opcode_initiation_sfu", count, "8", "") \
    X(TRACE_INT, "trace_opcode_latency_initiation_int", pair, NULL, "In a file, this and the next four win over `-ptx_opcode_*`") \
    X(TRACE_SP, "trace_opcode_latency_initiation_sp", pair, NULL, "") \
    X(TRACE_DP, "trace_opcode_latency_initiation_dp", pair, NULL, "") \
    X(TRACE_SFU, "trace_opcode_latency_initiation_sfu", pair, NULL, "") \
    X(TRACE_TENSOR, "trace_opcode_latency_initiation_tensor", pair, NULL, "") \
    X(L1, "gpgpu_cache:dl1", cache, "none", "Sets x line x ways. Policies and the line size are Heddle's own") \
    X(ADAPTIVE, "gpgpu_adaptive_cache_config", switch, "0", "1 gives L1 the unified size, less each kernel's shared memory") \
    X(UNIFIED, "gpgpu_unified_l1d_size", count, "0", "") \
    X(SKIP_L1, "gpgpu_gmem_skip_L1D", switch, "0", "1 removes L1, for local memory too") \
    X(L1_LATENCY, "gpgpu_l1_latency", count, "1", "At least 3") \
    X(FLUSH_L1, "gpgpu_flush_l1_cache", switch, "0", "") \
    X(CONSTANT, "gpgpu_const_cache:l1", cache, NULL, "Sets x line x ways") \
    X(L2, "gpgpu_cache:dl2", cache, NULL, "Sets x line x ways x slices. Policies and the line size are Heddle's own") \
    X(TEXTURE_ONLY, "gpgpu_cache:dl2_texture_only", switch, "1", "1 removes L2") \
    X(FLUSH_L2, "gpgpu_flush_l2_cache", switch, "0", "Before each kernel, so copies leave nothing in L2 either") \
    X(MEMCPY, "gpgpu_perf_sim_memcpy", switch, "1", "GPGPU-Sim's copies take no time, so either value makes them as fast as memory allows") \
    X(ROP_LATENCY, "gpgpu_l2_rop_latency", count, "85", "The way to L2 and back: 2/5 for each crossing, the rest in L2, with queues for full rate") \
    X(CHANNELS, "gpgpu_n_mem", count, "8", "") \
    X(SLICES, "gpgpu_n_sub_partition_per_mchannel", count, "1", "") \
    X(ADDRESS_MAP, "gpgpu_mem_addr_mapping", address_map, NULL, "The lowest channel bit, and the number of column bits. Channels and banks are hashed") \
    X(CHIPS, "gpgpu_n_mem_per_ctrlr", count, "1", "") \
    X(BUS_WIDTH, "gpgpu_dram_buswidth", count, "4", "") \
    X(DATA_RATE, "dram_data_command_freq_ratio", count, "2", "") \
    X(DRAM_LATENCY, "dram_latency", count, "30", "Core cycles become DRAM cycles") \
    X(DRAM_TIMING, "gpgpu_dram_timing_opt", dram_timing, "4:2:8:12:21:13:34:9:4:5:13:1:0:0", "RC is RAS + RP, and CCD follows from the bus. As in GPGPU-Sim, no refresh and no tFAW") \
    X(DRAM_SCHEDULER, "gpgpu_dram_scheduler", switch, "1", "0 is in order, 1 is FR-FCFS") \
    X(DRAM_QUEUE, "gpgpu_frfcfs_dram_sched_queue_size", count, "0", "0, for no limit, gives 4,096") \
    X(DRAM_RETURN, "gpgpu_dram_return_queue_size", count, "0", "Plus the data under way; 0 gives 4,096")
// clang-format on

#define HD_OPTION_ID(id, ...) OPTION_##id,
typedef enum { HD_MAPPED_OPTIONS(HD_OPTION_ID) OPTION_MAPPED_COUNT } hd_mapped_option;

typedef struct {
    const char *name;      /* NULL past the last option */
    hd_value_reader *read; /* NULL if it is not modelled */
    const char *initial, *remark;
} hd_option;

/* The mapped options come first, in the order of their ids. */
hd_option hd_option_at(size_t index);
bool hd_option_find(const char *name, size_t *index);

/* ---- rules.c */

/* Works out anew each parameter that derives from an option in `changed`. */
bool hd_rules_apply(hd_config *config, const bool *changed, size_t *culprit, hd_error *error);
/* The parameters that derive from an option, one for each `position` from 0; then NULL. */
const char *hd_rules_next_parameter(size_t option, size_t *position);
