/* Not modelled: the cost of queues, of crossbar width and of shorter latencies. */
#include "platforms/gpu/area.h"

#include "base/bits.h"
#include "isa/warp.h"

/* What a unit holds if it takes an instruction in every cycle, in FP32 lanes. By the areas of
 * operators in Horowitz, ISSCC 2014, a 16-bit multiply-add is half a lane. A multiplier grows with
 * the square of its width, and an SFU's tables are taken to be as large as that of FP64. */
static const struct {
    const char *interval;
    double lanes;
} units[] = {
    {"sm.int_interval", HD_LANES},       {"sm.fp16_interval", HD_LANES},
    {"sm.fp32_interval", HD_LANES},      {"sm.fp64_interval", 4.0 * HD_LANES},
    {"sm.sfu_interval", 4.0 * HD_LANES}, {"sm.tensor_interval", 256 * 0.5},
};

uint64_t hd_l1_array_bytes(const hd_config *config)
{
    return hd_max(hd_config_get(config, "l1.size"), hd_config_get(config, "sm.shared_memory"));
}

static double sram(const hd_config *config, double bytes)
{
    return bytes / HD_KIB * hd_config_real(config, "area.sram");
}

static double one_sm(const hd_config *config)
{
    double subcore = hd_config_real(config, "area.subcore");
    for (size_t i = 0; i < HD_COUNT(units); i++)
        subcore += units[i].lanes / hd_config_real(config, units[i].interval) *
                   hd_config_real(config, "area.lane");
    double bytes = sizeof(uint32_t) * hd_config_real(config, "sm.registers") +
                   (double)hd_l1_array_bytes(config) + hd_config_real(config, "constant.size");
    return hd_config_real(config, "sm.subcores") * subcore + sram(config, bytes);
}

double hd_area_of(const hd_config *config)
{
    double sms = hd_config_real(config, "gpu.clusters") * hd_config_real(config, "cluster.sms");
    double bus_bytes =
        hd_config_real(config, "dram.channels") * hd_config_real(config, "dram.bus_width");
    return 1e-6 * (sms * one_sm(config) + sram(config, hd_config_real(config, "l2.size")) +
                   bus_bytes * hd_config_real(config, "area.dram_interface") +
                   hd_config_real(config, "area.rest"));
}
