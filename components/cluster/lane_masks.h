/* Between rows of lanes and masks, in a form that compilers turn into vector code. */
#pragma once

#include "isa/access.h"

#define HD_FOUR_LANES(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
static const hd_lanes hd_lane_bits[HD_LANES] = {
    HD_FOUR_LANES(0),  HD_FOUR_LANES(4),  HD_FOUR_LANES(8),  HD_FOUR_LANES(12),
    HD_FOUR_LANES(16), HD_FOUR_LANES(20), HD_FOUR_LANES(24), HD_FOUR_LANES(28)};
#undef HD_FOUR_LANES

/* The lanes whose value, of which only the `bits` count, is `wanted`. */
static inline hd_lanes hd_lanes_with(const uint32_t *values, uint32_t bits, uint32_t wanted)
{
    hd_lanes lanes = 0;
    for (size_t lane = 0; lane < HD_LANES; lane++)
        lanes |= -(uint32_t)((values[lane] & bits) == wanted) & hd_lane_bits[lane];
    return lanes;
}
