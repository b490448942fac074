#include "components/control.h"

HD_DEFINE_MESSAGE(hd_job);
HD_DEFINE_MESSAGE(hd_job_report);
HD_DEFINE_MESSAGE(hd_dispatch);
HD_DEFINE_MESSAGE(hd_sm_report);
HD_DEFINE_MESSAGE(hd_service_request);
HD_DEFINE_MESSAGE(hd_notice);

/* As in the CUDA toolkit's occupancy calculator, for Volta. */
enum { REGISTER_UNIT = 256, SHARED_UNIT = 256 };

/* A warp's registers lie in one subcore, so it also takes its share of what is left over there. */
static uint32_t warp_registers(uint32_t per_thread, uint32_t in_sm, uint32_t subcores)
{
    uint32_t own = (uint32_t)hd_round_up((uint64_t)per_thread * HD_LANES, REGISTER_UNIT);
    uint32_t warps = own ? in_sm / subcores / own * subcores : 0;
    return warps ? in_sm / warps : own;
}

hd_resources hd_block_needs(uint32_t threads, uint32_t registers, uint32_t shared_bytes,
                            hd_resources sm, uint32_t subcores)
{
    uint32_t warps = (uint32_t)hd_div_ceil(threads, HD_LANES);
    return (hd_resources){
        .blocks = 1,
        .warps = warps,
        .registers = warps * warp_registers(registers, sm.registers, subcores),
        .shared_bytes = (uint32_t)hd_min(hd_round_up(shared_bytes, SHARED_UNIT), sm.shared_bytes),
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

/* The CUDA programming guide lists the sizes: 0, 8, 16, 32 and 64 KiB, and then steps of 32 KiB
 * that end at the most, such as 100, 132 and 164. */
uint32_t hd_carve_out(hd_resources needs, hd_resources sm)
{
    enum { LEAST = 8 << 10, LAST_POWER = 64 << 10, STEP = 32 << 10 };
    uint32_t wanted = hd_blocks_that_fit(needs, sm) * needs.shared_bytes, size = LEAST;
    if (!wanted)
        return 0;
    if (wanted > LAST_POWER) {
        uint32_t spare =
            sm.shared_bytes - (uint32_t)hd_max(wanted, hd_min(LAST_POWER + STEP, sm.shared_bytes));
        return sm.shared_bytes - spare / STEP * STEP;
    }
    while (size < wanted)
        size *= 2;
    return (uint32_t)hd_min(size, sm.shared_bytes);
}
