#include "components/control.h"

HD_DEFINE_MESSAGE(hd_job);
HD_DEFINE_MESSAGE(hd_job_report);
HD_DEFINE_MESSAGE(hd_dispatch);
HD_DEFINE_MESSAGE(hd_sm_report);
HD_DEFINE_MESSAGE(hd_service_request);
HD_DEFINE_MESSAGE(hd_notice);

/* As in the CUDA toolkit's occupancy calculator, for Volta. */
enum { REGISTER_UNIT = 256, SHARED_UNIT = 256 };

hd_resources hd_block_needs(uint32_t threads, uint32_t registers, uint32_t shared_bytes)
{
    uint32_t warps = (uint32_t)hd_div_ceil(threads, HD_LANES);
    return (hd_resources){
        .blocks = 1,
        .warps = warps,
        .registers = warps * (uint32_t)hd_round_up((uint64_t)registers * HD_LANES, REGISTER_UNIT),
        .shared_bytes = (uint32_t)hd_round_up(shared_bytes, SHARED_UNIT),
    };
}

static uint64_t times(uint32_t needed, uint32_t room)
{
    return needed ? room / needed : UINT32_MAX;
}

uint32_t hd_blocks_that_fit(hd_resources needs, hd_resources room)
{
    return (uint32_t)hd_min(
        hd_min(times(needs.blocks, room.blocks), times(needs.warps, room.warps)),
        hd_min(times(needs.registers, room.registers),
               times(needs.shared_bytes, room.shared_bytes)));
}
