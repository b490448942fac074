/* Checks the addresses of a whole warp at once. What fails here goes to isa/run/route.c, which
 * takes one lane at a time and says what is wrong. */
#pragma once

#include "isa/run/block.h"

/* Gives each lane's offset in `window`, which is under 2 GiB, and 0 for idle lanes. False unless
 * all are aligned and inside it. One outside makes an offset, or its distance to the last,
 * negative. */
HD_INLINE bool hd_find_offsets(hd_row32 *offsets, const void *bases, bool are_wide, int64_t addend,
                               hd_lanes lanes, hd_range window, uint32_t size)
{
    const uint64_t displacement = (uint64_t)addend - window.start;
    const uint32_t last = (uint32_t)window.size - size;
    hd_vector signs = {0}, bits = {0};
#pragma GCC unroll 8
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++) {
        hd_vector offset;
        if (are_wide)
            offset =
                hd_narrow_sums(&((const hd_row64 *)bases)->vectors[2 * (size_t)i], displacement);
        else
            offset = ((const hd_row32 *)bases)->vectors[i] + (uint32_t)displacement;
        if (HD_UNLIKELY(lanes != HD_ALL_LANES))
            offset &= hd_spread_bits(lanes, i, 0);
        offsets->vectors[i] = offset;
        signs |= last - offset;
        bits |= offset;
    }
    return !hd_top_bits(signs | bits | -(bits & (size - 1))) && !(window.start & (size - 1));
}

/* The same for an instruction's own address. */
HD_INLINE bool hd_find_address(hd_row32 *offsets, const hd_warp_state *warp,
                               const hd_instruction *op, unsigned operand, hd_lanes lanes,
                               hd_range window, uint32_t size)
{
    const void *bases = hd_locate(warp, op->operands[operand]);
    return op->choice[HD_ACCESS_WIDE_ADDRESS]
               ? hd_find_offsets(offsets, bases, true, op->offset, lanes, window, size)
               : hd_find_offsets(offsets, bases, false, op->offset, lanes, window, size);
}

/* What `range` has of the `size` bytes from `start`, which must be something. */
HD_INLINE hd_range hd_clip(hd_range range, uint64_t start, uint64_t size)
{
    const uint64_t first = hd_max(range.start, start);
    return (hd_range){first, hd_min(range.start + range.size, start + size) - first};
}

/* As much of an allocation, around an address in it, as makes a window. */
HD_INLINE hd_range hd_window_around(hd_range allocation, uint64_t address)
{
    const uint64_t reach = hd_bit(29);
    return hd_clip(allocation, (address & -reach) - reach, 3 * reach);
}

/* For an instruction that works on shared memory alone: describes its access, for the caller to
 * perform at `shared_offset`, or faults. Gives the step's events. */
static inline uint32_t hd_find_shared(const hd_warp_state *warp, const hd_instruction *op,
                                      hd_lanes lanes, hd_step *step, hd_shared_use use)
{
    const hd_range window = {op->choice[HD_ADDRESS_IS_GENERIC] ? HD_SHARED_WINDOW : 0,
                             hd_block_of(warp)->shared_bytes};
    hd_access *access = hd_start_access(step, use.kind, HD_CACHE_ALL, use.size);
    access->shared_lanes = lanes;
    return hd_find_address((hd_row32 *)access->shared_offset, warp, op, use.operand, lanes, window,
                           use.size)
               ? HD_ACCESSED
               : hd_route_shared(warp, op, lanes, step, use);
}
