/* How parameters derive from GPGPU-Sim's options. */
#include "base/bits.h"
#include "platforms/config/values.h"
#include "platforms/gpgpusim/options.h"

enum { MAX_OTHERS = 4, MAX_QUEUE = 4096, MAX_WAYS = 256, MAX_BANKS_PER_GROUP = 8, SECTOR = 32 };

/* From a conversion: the parameter stays as it is. */
#define KEEP UINT64_MAX

/* A rule takes one field of one option. Its conversion may read the parameters of earlier rules,
 * and the `others`, whose change makes the rule apply again. */
typedef struct {
    const char *parameter;
    hd_mapped_option option;
    unsigned field;
    uint64_t (*convert)(const hd_config *config, uint64_t value);
    size_t other_count;
    hd_mapped_option others[MAX_OTHERS];
} rule;

/* 0 for an option that has no value. */
#define FIELD(id, field) (config->gpgpusim.fields[OPTION_##id][field])
#define VALUE(id) FIELD(id, 0)
#define PARAMETER(name) hd_config_get(config, name)

/* Defines a conversion, which need not use both of its arguments. */
#define CONVERSION(name, ...)                                     \
    static uint64_t name(const hd_config *config, uint64_t value) \
    {                                                             \
        (void)config;                                             \
        (void)value;                                              \
        return __VA_ARGS__;                                       \
    }

CONVERSION(if_given, value ? value : KEEP)
CONVERSION(at_least_one, hd_max(value, 1))
CONVERSION(zero, 0)
CONVERSION(one, 1)

/* ---- The GPU and its SMs */

CONVERSION(print_interval, FIELD(RUNTIME_STAT, RUNTIME_FLAGS) ? value : 0)
CONVERSION(with_major, value * 10 + PARAMETER("gpu.compute_capability") % 10)
CONVERSION(with_minor, PARAMETER("gpu.compute_capability") / 10 * 10 + hd_min(value, 9))
CONVERSION(warps, value / 32)

/* GPGPU-Sim's units belong to the SM, and Heddle has one of each in every subcore. */
static uint64_t interval(const hd_config *config, uint64_t initiation, uint64_t units)
{
    return units ? hd_div_ceil(initiation * PARAMETER("sm.subcores"), units) : initiation;
}

CONVERSION(on_sp, interval(config, value, VALUE(SP_UNITS)))
CONVERSION(on_sfu, interval(config, value, VALUE(SFU_UNITS)))
CONVERSION(on_int, interval(config, value, VALUE(INT_UNITS) ? VALUE(INT_UNITS) : VALUE(SP_UNITS)))
CONVERSION(on_dp, interval(config, value, VALUE(DP_UNITS) ? VALUE(DP_UNITS) : VALUE(SFU_UNITS)))
CONVERSION(on_tensor, interval(config, value, VALUE(TENSOR_UNITS)))

/* ---- Caches and the crossbar */

#define BYTES(id) (FIELD(id, CACHE_SETS) * FIELD(id, CACHE_LINE) * FIELD(id, CACHE_WAYS))

CONVERSION(zero_if_set, value ? 0 : KEEP)
CONVERSION(ways, value ? hd_min(value, MAX_WAYS) : KEEP)
CONVERSION(l1_size, VALUE(SKIP_L1) || !value            ? 0
                    : VALUE(ADAPTIVE) && VALUE(UNIFIED) ? VALUE(UNIFIED) * HD_KIB
                                                        : BYTES(L1))
CONVERSION(top_bandwidth, 100 * UINT64_C(1000000000000))
CONVERSION(l1_latency, hd_max(value, 3))
CONVERSION(constant_size, BYTES(CONSTANT))
CONVERSION(l2_size, VALUE(TEXTURE_ONLY) ? 0
                                        : BYTES(L2) * PARAMETER("dram.channels") *
                                              PARAMETER("l2.slices_per_channel"))

/* Rounded to the nearest, and at least 1. */
static uint64_t in_cycles_of(const hd_config *config, const char *clock, uint64_t core_cycles)
{
    uint64_t core = PARAMETER("clock.core");
    return hd_max((core_cycles * PARAMETER(clock) + core / 2) / core, 1);
}

/* GPGPU-Sim's crossbar takes next to no time, and one delay in front of L2 stands for the way there
 * and back. Heddle's windows are as long as a crossing, so most of the delay goes there. */
CONVERSION(crossing, value * 2 / 5)
CONVERSION(crossbar_latency, in_cycles_of(config, "clock.interconnect", crossing(config, value)))
CONVERSION(l2_latency, in_cycles_of(config, "clock.l2", value - 2 * crossing(config, value)))

/* Heddle's queues also hold what is under way, and the credits on their way back. */
static uint64_t for_full_rate(const hd_config *config, const char *latency)
{
    enum { SLACK = 32 };
    return hd_min(2 * PARAMETER(latency) + SLACK, MAX_QUEUE);
}

CONVERSION(l1_queue, for_full_rate(config, "l1.latency"))
CONVERSION(crossbar_queue, for_full_rate(config, "crossbar.latency"))
CONVERSION(l2_queue, for_full_rate(config, "l2.latency"))

/* ---- DRAM */

CONVERSION(bus_width, value *hd_max(VALUE(CHIPS), 1))
CONVERSION(dram_latency, in_cycles_of(config, "clock.dram", value))
CONVERSION(bank_groups,
           hd_max(value, hd_div_ceil(FIELD(DRAM_TIMING, DRAM_nbk), MAX_BANKS_PER_GROUP)))
CONVERSION(banks_per_group, value / PARAMETER("dram.bank_groups"))
CONVERSION(overtakes, value ? 1000000 : 0)
CONVERSION(dram_queue, value ? value : MAX_QUEUE)

static uint64_t return_queue(const hd_config *config, uint64_t value)
{
    uint64_t burst = hd_div_ceil(SECTOR, PARAMETER("dram.bus_width") * PARAMETER("dram.data_rate"));
    return hd_min(dram_queue(config, value) + 2 * PARAMETER("dram.latency") / burst, MAX_QUEUE);
}

#define COPY(parameter_name, id, which)                                        \
    {                                                                          \
        .parameter = (parameter_name), .option = OPTION_##id, .field = (which) \
    }
#define CONVERT(parameter_name, id, which, function)                            \
    {                                                                           \
        .parameter = (parameter_name), .option = OPTION_##id, .field = (which), \
        .convert = (function)                                                   \
    }
#define COMBINE(parameter_name, id, which, function, ...)  \
    {                                                      \
        parameter_name, OPTION_##id, which, function,      \
            HD_COUNT(((hd_mapped_option[]){__VA_ARGS__})), \
        {                                                  \
            __VA_ARGS__                                    \
        }                                                  \
    }
#define INTERVAL(parameter_name, id, which, function, ...) \
    COMBINE(parameter_name, id, which, function, OPTION_SCHEDULERS, __VA_ARGS__)

static const rule rules[] = {
    COPY("limits.max_cycles", MAX_CYCLE, 0),
    COPY("limits.max_instructions", MAX_INSN, 0),
    COPY("limits.max_ctas", MAX_CTA, 0),
    COPY("limits.max_completed_ctas", MAX_COMPLETED_CTA, 0),
    COPY("distributor.kernel_launch_latency", KERNEL_LATENCY, 0),
    COPY("distributor.cta_launch_latency", TB_LATENCY, 0),
    COPY("distributor.max_concurrent_kernels", MAX_KERNELS, 0),
    COPY("distributor.concurrent_kernels_per_sm", KERNEL_SM, 0),
    COPY("stats.interval", RUNTIME_STAT, RUNTIME_INTERVAL),
    CONVERT("stats.print_interval", RUNTIME_STAT, RUNTIME_INTERVAL, print_interval),
    CONVERT("gpu.compute_capability", MAJOR, 0, with_major),
    CONVERT("gpu.compute_capability", MINOR, 0, with_minor),
    COPY("memory.stack_size", STACK, 0),
    COPY("clock.core", CLOCKS, CLOCK_CORE),
    COPY("clock.interconnect", CLOCKS, CLOCK_ICNT),
    COPY("clock.l2", CLOCKS, CLOCK_L2),
    COPY("clock.dram", CLOCKS, CLOCK_DRAM),
    COPY("gpu.clusters", CLUSTERS, 0),
    COPY("cluster.sms", CORES, 0),
    COPY("dram.channels", CHANNELS, 0),
    COPY("l2.slices_per_channel", SLICES, 0),

    CONVERT("sm.max_warps", PIPELINE, 0, warps),
    COPY("sm.max_ctas", CTAS, 0),
    COPY("sm.registers", REGISTERS, 0),
    COPY("sm.shared_memory", SHMEM, 0),
    COPY("sm.max_shared_per_cta", SHMEM, 0),
    COPY("sm.shared_memory", SHMEM_DEFAULT, 0),
    COPY("sm.max_shared_per_cta", SHMEM_DEFAULT, 0),
    COPY("sm.shared_banks", SHMEM_BANKS, 0),
    COPY("sm.shared_latency", SHMEM_LATENCY, 0),
    COPY("sm.subcores", SCHEDULERS, 0),
    COPY("sm.scheduler", SCHEDULER, SCHEDULER_KIND),
    CONVERT("sm.scheduler_group", SCHEDULER, SCHEDULER_GROUP, if_given),

    COPY("sm.int_latency", INT_LATENCY, OPCODE_ADD),
    COPY("sm.int_mul_latency", INT_LATENCY, OPCODE_MAD),
    CONVERT("sm.shuffle_latency", INT_LATENCY, OPCODE_SHFL, if_given),
    COPY("sm.fp32_latency", FP_LATENCY, OPCODE_ADD),
    COPY("sm.fp64_latency", DP_LATENCY, OPCODE_ADD),
    COPY("sm.sfu_latency", SFU_LATENCY, 0),
    INTERVAL("sm.int_interval", INT_INITIATION, OPCODE_ADD, on_int, OPTION_INT_UNITS,
             OPTION_SP_UNITS),
    INTERVAL("sm.fp32_interval", FP_INITIATION, OPCODE_ADD, on_sp, OPTION_SP_UNITS),
    INTERVAL("sm.fp64_interval", DP_INITIATION, OPCODE_ADD, on_dp, OPTION_DP_UNITS,
             OPTION_SFU_UNITS),
    INTERVAL("sm.sfu_interval", SFU_INITIATION, 0, on_sfu, OPTION_SFU_UNITS),

    COPY("sm.int_latency", TRACE_INT, PAIR_LATENCY),
    COPY("sm.int_mul_latency", TRACE_INT, PAIR_LATENCY),
    COPY("sm.fp32_latency", TRACE_SP, PAIR_LATENCY),
    COPY("sm.fp64_latency", TRACE_DP, PAIR_LATENCY),
    COPY("sm.sfu_latency", TRACE_SFU, PAIR_LATENCY),
    COPY("sm.tensor_latency", TRACE_TENSOR, PAIR_LATENCY),
    INTERVAL("sm.int_interval", TRACE_INT, PAIR_INITIATION, on_int, OPTION_INT_UNITS,
             OPTION_SP_UNITS),
    INTERVAL("sm.fp32_interval", TRACE_SP, PAIR_INITIATION, on_sp, OPTION_SP_UNITS),
    INTERVAL("sm.fp64_interval", TRACE_DP, PAIR_INITIATION, on_dp, OPTION_DP_UNITS,
             OPTION_SFU_UNITS),
    INTERVAL("sm.sfu_interval", TRACE_SFU, PAIR_INITIATION, on_sfu, OPTION_SFU_UNITS),
    INTERVAL("sm.tensor_interval", TRACE_TENSOR, PAIR_INITIATION, on_tensor, OPTION_TENSOR_UNITS),

    COMBINE("l1.size", L1, CACHE_SETS, l1_size, OPTION_ADAPTIVE, OPTION_UNIFIED, OPTION_SKIP_L1),
    COPY("l1.unified", ADAPTIVE, 0),
    CONVERT("l1.size", SKIP_L1, 0, zero_if_set),
    CONVERT("l1.ways", L1, CACHE_WAYS, ways),
    CONVERT("l1.mshrs", L1, CACHE_MSHRS, if_given),
    CONVERT("l1.miss_queue", L1, CACHE_MISS_QUEUE, if_given),
    CONVERT("l1.latency", L1_LATENCY, 0, l1_latency),
    CONVERT("l1.request_queue", L1_LATENCY, 0, l1_queue),
    COPY("l1.invalidate_between_kernels", FLUSH_L1, 0),
    CONVERT("constant.size", CONSTANT, CACHE_SETS, constant_size),
    CONVERT("constant.ways", CONSTANT, CACHE_WAYS, ways),

    COMBINE("l2.size", L2, CACHE_SETS, l2_size, OPTION_CHANNELS, OPTION_SLICES,
            OPTION_TEXTURE_ONLY),
    CONVERT("l2.size", TEXTURE_ONLY, 0, zero_if_set),
    CONVERT("l2.ways", L2, CACHE_WAYS, ways),
    CONVERT("l2.mshrs", L2, CACHE_MSHRS, if_given),
    CONVERT("l2.miss_queue", L2, CACHE_MISS_QUEUE, if_given),
    COPY("l2.flush_between_kernels", FLUSH_L2, 0),
    COPY("l2.interleave", ADDRESS_MAP, MAP_INTERLEAVE),
    COPY("copy.fill_l2", MEMCPY, 0),
    CONVERT("copy.latency", MEMCPY, 0, zero),
    CONVERT("copy.host_bandwidth", MEMCPY, 0, top_bandwidth),
    CONVERT("copy.device_bandwidth", MEMCPY, 0, top_bandwidth),
    COMBINE("crossbar.latency", ROP_LATENCY, 0, crossbar_latency, OPTION_CLOCKS),
    COMBINE("crossbar.input_queue", ROP_LATENCY, 0, crossbar_queue, OPTION_CLOCKS),
    COMBINE("l2.latency", ROP_LATENCY, 0, l2_latency, OPTION_CLOCKS),
    COMBINE("l2.request_queue", ROP_LATENCY, 0, l2_queue, OPTION_CLOCKS),

    COPY("dram.row_size", ADDRESS_MAP, MAP_ROW),
    COMBINE("dram.bus_width", BUS_WIDTH, 0, bus_width, OPTION_CHIPS),
    COPY("dram.data_rate", DATA_RATE, 0),
    COMBINE("dram.latency", DRAM_LATENCY, 0, dram_latency, OPTION_CLOCKS),
    CONVERT("dram.max_overtakes", DRAM_SCHEDULER, 0, overtakes),
    CONVERT("dram.queue", DRAM_QUEUE, 0, dram_queue),
    COMBINE("dram.return_queue", DRAM_RETURN, 0, return_queue, OPTION_DRAM_LATENCY, OPTION_CLOCKS,
            OPTION_BUS_WIDTH, OPTION_DATA_RATE),
    CONVERT("dram.bank_groups", DRAM_TIMING, DRAM_nbkgrp, bank_groups),
    CONVERT("dram.banks_per_group", DRAM_TIMING, DRAM_nbk, banks_per_group),
    COPY("dram.t_rrd", DRAM_TIMING, DRAM_RRD),
    COPY("dram.t_rcd", DRAM_TIMING, DRAM_RCD),
    COPY("dram.t_ras", DRAM_TIMING, DRAM_RAS),
    COPY("dram.t_rp", DRAM_TIMING, DRAM_RP),
    COPY("dram.t_cl", DRAM_TIMING, DRAM_CL),
    COPY("dram.t_wl", DRAM_TIMING, DRAM_WL),
    COPY("dram.t_wr", DRAM_TIMING, DRAM_WR),
    CONVERT("dram.t_wtr", DRAM_TIMING, DRAM_CDLR, at_least_one),
    CONVERT("dram.t_ccd_l", DRAM_TIMING, DRAM_CCDL, at_least_one),
    CONVERT("dram.t_rtp", DRAM_TIMING, DRAM_RTPL, at_least_one),
    CONVERT("dram.t_faw", DRAM_TIMING, 0, one),
    CONVERT("dram.t_refi", DRAM_TIMING, 0, zero),
};

static bool reads(const rule *r, size_t option)
{
    for (size_t i = 0; i < r->other_count; i++)
        if (r->others[i] == option)
            return true;
    return r->option == option;
}

/* Gives the changed option that the rule reads, its own before the others. */
static bool is_due(const rule *r, const bool *changed, size_t *cause)
{
    *cause = r->option;
    for (size_t i = 0; !changed[*cause] && i < r->other_count; i++)
        *cause = r->others[i];
    return changed[*cause];
}

bool hd_rules_apply(hd_config *config, const bool *changed, size_t *culprit, hd_error *error)
{
    hd_gpgpusim_options *options = &config->gpgpusim;
    for (const rule *r = rules; r != rules + HD_COUNT(rules); r++) {
        if (!options->known[r->option] || !is_due(r, changed, culprit))
            continue;
        uint64_t value = options->fields[r->option][r->field];
        value = r->convert ? r->convert(config, value) : value;
        if (value != KEEP && !hd_config_assign_number(config, r->parameter, value, error))
            return false;
        options->used[r->option] = true;
        for (size_t i = 0; i < r->other_count; i++)
            options->used[r->others[i]] = true;
    }
    options->used[OPTION_SIM_MODE] = true;
    return true;
}

const char *hd_rules_next_parameter(size_t option, size_t *position)
{
    while (*position < HD_COUNT(rules))
        if (reads(&rules[(*position)++], option))
            return rules[*position - 1].parameter;
    return NULL;
}

bool hd_gpgpusim_asks_for_functional(const hd_config *config)
{
    return VALUE(SIM_MODE);
}
