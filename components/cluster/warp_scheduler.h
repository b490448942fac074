/* Warp scheduling policies: which of a subcore's ready warps goes next. Warps are bits of a mask.
 * Greedy-then-oldest is the order of turns.h itself. */
#pragma once

#include "base/bits.h"

enum { HD_MAX_SUBCORES = 8 };

#define HD_SCHEDULER_NAMES "lrr|gto|two_level"
typedef enum {
    HD_LOOSE_ROUND_ROBIN,
    HD_GREEDY_THEN_OLDEST,
    HD_TWO_LEVEL,
    HD_USER_SCHEDULER
} hd_scheduler_policy;

static inline unsigned hd_next_in_turn(uint64_t ready, uint64_t last)
{
    uint64_t after = ready & -(last << 1);
    return hd_lowest_bit(after ? after : ready);
}

/* Round-robin within a group of slots, and on to the next group when none of it is ready
 * (Narasiman et al., MICRO 2011). */
static inline unsigned hd_two_level(uint64_t ready, uint64_t last, uint64_t group_slots)
{
    uint64_t start = last ? hd_lowest_bit(last) / group_slots * group_slots : 0;
    uint64_t in_group = ready & hd_low_bits(group_slots) << start;
    return hd_next_in_turn(in_group ? in_group : ready, last);
}
