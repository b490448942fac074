/* Warp scheduling policies: which of a subcore's ready warps goes next. Warps are bits of a mask.
 */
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

typedef struct {
    uint64_t warps; /* the subcore's */
    uint64_t last;  /* the one that issued last, or 0 */
} hd_warp_scheduler;

static inline unsigned hd_next_in_turn(uint64_t ready, uint64_t last)
{
    uint64_t after = ready & -(last << 1);
    return hd_lowest_bit(after ? after : ready);
}

/* Each warp's place in the order of age, 0 for the youngest, with one mask for each bit of it. That
 * finds the oldest of any warps without a branch. */
enum { HD_AGE_BITS = 6 };
typedef struct {
    uint64_t bits[HD_AGE_BITS];
} hd_ages;

static inline hd_ages hd_ages_by_slot(void)
{
    hd_ages ages;
    for (unsigned bit = 0; bit < HD_AGE_BITS; bit++)
        ages.bits[bit] = UINT64_MAX / (hd_bit(hd_bit(bit)) + 1);
    return ages;
}

static inline uint64_t hd_younger_than(const hd_ages *ages, uint64_t slot)
{
    uint64_t younger = 0;
    for (unsigned bit = 0; bit < HD_AGE_BITS; bit++)
        younger =
            ages->bits[bit] >> slot & 1 ? younger | ~ages->bits[bit] : younger & ~ages->bits[bit];
    return younger;
}

static inline void hd_make_youngest(hd_ages *ages, uint64_t slot)
{
    uint64_t carry = hd_younger_than(ages, slot); /* they all move up one place */
    for (unsigned bit = 0; bit < HD_AGE_BITS; bit++) {
        ages->bits[bit] = (ages->bits[bit] ^ carry) & ~hd_bit(slot);
        carry &= ~ages->bits[bit];
    }
}

static inline uint64_t hd_prefer(uint64_t warps, uint64_t preferred)
{
    return warps & preferred ? warps & preferred : warps;
}

static inline unsigned hd_greedy_then_oldest(uint64_t ready, uint64_t last, const hd_ages *ages)
{
    ready = hd_prefer(ready, last);
    for (unsigned bit = HD_AGE_BITS; bit--;)
        ready = hd_prefer(ready, ages->bits[bit]);
    return hd_lowest_bit(ready);
}

/* Round-robin within a group of slots, and on to the next group when none of it is ready
 * (Narasiman et al., MICRO 2011). */
static inline unsigned hd_two_level(uint64_t ready, uint64_t last, uint64_t group_slots)
{
    uint64_t start = last ? hd_lowest_bit(last) / group_slots * group_slots : 0;
    uint64_t in_group = ready & hd_low_bits(group_slots) << start;
    return hd_next_in_turn(in_group ? in_group : ready, last);
}
