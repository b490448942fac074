/* Every option that GPGPU-Sim 4.2 and Accel-Sim register. */
#include "platforms/gpgpusim/options.h"

#include "base/bits.h"

#include <assert.h>
#include <strings.h>

static_assert((int)OPTION_MAPPED_COUNT <= (int)HD_GPGPUSIM_MAPPED, "room for every value");

#define MAPPED(id, name, form, initial, remark) {name, hd_read_##form, initial, remark},
static const hd_option mapped[] = {HD_MAPPED_OPTIONS(MAPPED)};

#define NAMES(...) ((const char *const[]){__VA_ARGS__})
#define GROUP(reason, ...)                                       \
    {                                                            \
        reason, NAMES(__VA_ARGS__), HD_COUNT(NAMES(__VA_ARGS__)) \
    }

static const struct {
    const char *reason;
    const char *const *names;
    size_t count;
} not_modelled[] = {
    GROUP("Heddle reads a program's PTX itself, and takes any target", "gpgpu_ptx_use_cuobjdump",
          "gpgpu_experimental_lib_support", "gpgpu_ptx_convert_to_ptxplus",
          "gpgpu_ptx_force_max_capability", "save_embedded_ptx", "keep",
          "gpgpu_ptx_save_converted_ptxplus", "gpgpu_occupancy_sm_number"),
    GROUP("Name the kernel list as the program: `heddle run kernelslist.g`", "trace"),
    GROUP("Checkpoints", "checkpoint_option", "checkpoint_kernel", "checkpoint_CTA",
          "resume_option", "resume_kernel", "resume_CTA", "checkpoint_CTA_t", "checkpoint_insn_Y"),
    GROUP("Power", "accelwattch_xml_file", "power_simulation_enabled", "power_per_cycle_dump",
          "hw_perf_file_name", "hw_perf_bench_name", "power_simulation_mode", "dvfs_enabled",
          "aggregate_power_stats", "accelwattch_hybrid_perfsim_L1_RH",
          "accelwattch_hybrid_perfsim_L1_RM", "accelwattch_hybrid_perfsim_L1_WH",
          "accelwattch_hybrid_perfsim_L1_WM", "accelwattch_hybrid_perfsim_L2_RH",
          "accelwattch_hybrid_perfsim_L2_RM", "accelwattch_hybrid_perfsim_L2_WH",
          "accelwattch_hybrid_perfsim_L2_WM", "accelwattch_hybrid_perfsim_CC_ACC",
          "accelwattch_hybrid_perfsim_SHARED_ACC", "accelwattch_hybrid_perfsim_DRAM_RD",
          "accelwattch_hybrid_perfsim_DRAM_WR", "accelwattch_hybrid_perfsim_NOC",
          "accelwattch_hybrid_perfsim_PIPE_DUTY", "accelwattch_hybrid_perfsim_NUM_SM_IDLE",
          "accelwattch_hybrid_perfsim_CYCLES", "accelwattch_hybrid_perfsim_VOLTAGE",
          "power_trace_enabled", "power_trace_zlevel", "steady_power_levels_enabled",
          "steady_state_definition", "n_regfile_gating_group", "gpgpu_clock_gated_reg_file",
          "gpuwattch_xml_file"),
    GROUP("Debugging output and profiles; `--stats` records every counter",
          "gpgpu_ptx_inst_debug_to_file", "gpgpu_ptx_inst_debug_file",
          "gpgpu_ptx_inst_debug_thread_uid", "enable_ptx_file_line_stats",
          "ptx_line_stats_filename", "icnt_verbose", "gpgpu_mem_addr_test", "gpgpu_memlatency_stat",
          "gpgpu_warpdistro_shader", "gpgpu_warp_issue_shader", "liveness_message_freq",
          "gpgpu_ptx_instruction_classification", "gpgpu_cflog_interval", "visualizer_enabled",
          "visualizer_outputfile", "visualizer_zlevel", "trace_enabled", "trace_components",
          "trace_sampling_core", "trace_sampling_memory_partition"),
    GROUP("Thread instructions always count active lanes", "gpgpu_clock_gated_lanes"),
    GROUP("Deadlock detection is always on", "gpgpu_deadlock_detect"),
    GROUP("The device runtime: launches from kernels, and their heap", "cdp_latency",
          "gpgpu_heap_size_limit", "gpgpu_runtime_sync_depth_limit",
          "gpgpu_runtime_pending_launch_count_limit", "gpgpu_cdp_enabled"),
    GROUP("A block may take all of an SM's registers and shared memory, and no more",
          "gpgpu_registers_per_block", "gpgpu_ignore_resources_limitation",
          "gpgpu_shmem_per_block"),
    GROUP("Heddle chooses each kernel's carve-out among the driver's sizes",
          "gpgpu_cache:dl1PrefL1", "gpgpu_cache:dl1PrefShared", "gpgpu_shmem_option",
          "gpgpu_shmem_size_PrefL1", "gpgpu_shmem_size_PrefShared"),
    GROUP("The register file's banks and the operand collectors", "gpgpu_num_reg_banks",
          "gpgpu_reg_bank_use_warp_id", "gpgpu_enable_specialized_operand_collector",
          "gpgpu_operand_collector_num_units_sp", "gpgpu_operand_collector_num_units_dp",
          "gpgpu_operand_collector_num_units_sfu", "gpgpu_operand_collector_num_units_int",
          "gpgpu_operand_collector_num_units_tensor_core", "gpgpu_operand_collector_num_units_mem",
          "gpgpu_operand_collector_num_units_gen", "gpgpu_operand_collector_num_in_ports_sp",
          "gpgpu_operand_collector_num_in_ports_dp", "gpgpu_operand_collector_num_in_ports_sfu",
          "gpgpu_operand_collector_num_in_ports_int",
          "gpgpu_operand_collector_num_in_ports_tensor_core",
          "gpgpu_operand_collector_num_in_ports_mem", "gpgpu_operand_collector_num_in_ports_gen",
          "gpgpu_operand_collector_num_out_ports_sp", "gpgpu_operand_collector_num_out_ports_dp",
          "gpgpu_operand_collector_num_out_ports_sfu", "gpgpu_operand_collector_num_out_ports_int",
          "gpgpu_operand_collector_num_out_ports_tensor_core",
          "gpgpu_operand_collector_num_out_ports_mem", "gpgpu_operand_collector_num_out_ports_gen",
          "gpgpu_reg_file_port_throughput"),
    GROUP("Each scheduler has its own units, and issues one instruction a cycle",
          "gpgpu_mem_unit_ports", "gpgpu_sub_core_model", "gpgpu_max_insn_issue_per_warp",
          "gpgpu_dual_issue_diff_exec_units", "gpgpu_simt_core_sim_order", "gpgpu_pipeline_widths",
          "gpgpu_num_mem_units"),
    GROUP("Specialised units; see the `sm` parameters for branches and tensor cores",
          "ptx_opcode_latency_tesnor", "ptx_opcode_initiation_tensor", "gpgpu_tensor_core_avail",
          "specialized_unit_1", "specialized_unit_2", "specialized_unit_3", "specialized_unit_4",
          "specialized_unit_5", "specialized_unit_6", "specialized_unit_7", "specialized_unit_8",
          "trace_opcode_latency_initiation_spec_op_1", "trace_opcode_latency_initiation_spec_op_2",
          "trace_opcode_latency_initiation_spec_op_3", "trace_opcode_latency_initiation_spec_op_4",
          "trace_opcode_latency_initiation_spec_op_5", "trace_opcode_latency_initiation_spec_op_6",
          "trace_opcode_latency_initiation_spec_op_7", "trace_opcode_latency_initiation_spec_op_8"),
    GROUP("Divergence, barriers, coalescing, shared and local memory are always Volta's",
          "gpgpu_simd_model", "gpgpu_num_cta_barriers", "gpgpu_shmem_limited_broadcast",
          "gpgpu_shmem_warp_parts", "gpgpu_local_mem_map", "gpgpu_coalesce_arch"),
    GROUP("Instruction caches have no capacity limit, and textures use L1", "gpgpu_tex_cache:l1",
          "gpgpu_cache:il1", "gpgpu_inst_fetch_throughput"),
    GROUP("L1's banks are always Volta's, and it is written through", "gpgpu_l1_cache_write_ratio",
          "gpgpu_l1_banks", "gpgpu_l1_banks_byte_interleaving", "gpgpu_l1_banks_hashing_function"),
    GROUP("Ideal memories", "gpgpu_simple_dram_model", "l2_ideal", "gpgpu_perfect_mem",
          "gpgpu_perfect_inst_const_cache"),
    GROUP("The network is always a crossbar; see the `crossbar` parameters", "network_mode",
          "inter_config_file", "icnt_in_buffer_limit", "icnt_out_buffer_limit", "icnt_subnets",
          "icnt_arbiter_algo", "icnt_grant_cycles", "icnt_flit_size",
          "gpgpu_n_cluster_ejection_buffer_size", "gpgpu_n_ldst_response_buffer_size"),
    GROUP("Addresses are spread by Heddle's own hash", "gpgpu_mem_address_mask",
          "gpgpu_memory_partition_indexing", "dram_bnk_indexing_policy",
          "dram_bnkgrp_indexing_policy"),
    GROUP("Channels have two command buses and one-sector bursts; see the `dram` parameters",
          "gpgpu_dram_partition_queues", "gpgpu_dram_burst_length", "dram_dual_bus_interface",
          "dram_seperate_write_queue_enable", "dram_write_queue_size",
          "dram_elimnate_rw_turnaround"),
};

hd_option hd_option_at(size_t index)
{
    assert(index < HD_GPGPUSIM_ALL);
    if (index < HD_COUNT(mapped))
        return mapped[index];
    index -= HD_COUNT(mapped);
    for (size_t g = 0; g < HD_COUNT(not_modelled); index -= not_modelled[g++].count)
        if (index < not_modelled[g].count)
            return (hd_option){.name = not_modelled[g].names[index],
                               .remark = not_modelled[g].reason};
    return (hd_option){0};
}

bool hd_option_find(const char *name, size_t *index)
{
    name += *name == '-';
    for (*index = 0; hd_option_at(*index).name; ++*index)
        if (strcasecmp(hd_option_at(*index).name, name) == 0)
            return true;
    return false;
}

void hd_gpgpusim_offer_names(hd_suggestion *suggestion)
{
    for (size_t i = 0; hd_option_at(i).name; i++)
        hd_suggestion_offer(suggestion, hd_option_at(i).name);
}
