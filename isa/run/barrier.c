/* A block's barriers. As in hardware they count whole warps; one that has exited has arrived. */
#include "isa/run/paths.h"

/* From its place, since its hd_paths is seldom in the host's cache. */
static uint32_t bit_of(const hd_warp_state *warp)
{
    const hd_block *block = hd_block_of(warp);
    const uint32_t offset = (uint32_t)((const char *)warp - (const char *)block);
    return 1U << (offset - block->warps_offset) / block->warp_stride;
}

static bool is_complete(const hd_block *block, const hd_barrier *barrier)
{
    if (!barrier->expected)
        return !(block->live_warps & ~barrier->arrived);
    if (barrier->arrivals >= barrier->expected)
        return true;
    /* Exited warps stand in only once no live one could come instead. */
    uint32_t exited = (uint32_t)hd_low_bits(block->warp_count) & ~block->live_warps;
    return barrier->waiting == block->live_warps &&
           barrier->arrivals + hd_count_bits(exited & ~barrier->arrived) >= barrier->expected;
}

/* Gives the warps that may go on. */
static inline uint32_t open_if_complete(hd_block *block, hd_barrier *barrier)
{
    if (!is_complete(block, barrier))
        return 0;
    uint32_t woken = barrier->waiting;
    HD_EACH_BIT(index, barrier->voters ? woken : 0) {
        hd_paths *paths = hd_paths_of(hd_warp_at(block, index));
        paths->voters = barrier->voters;
        paths->votes = barrier->votes;
    }
    *barrier = (hd_barrier){0};
    return woken;
}

uint32_t hd_barrier_arrive(hd_warp_state *warp, const hd_arrival *arrival, hd_step *step)
{
    hd_block *block = hd_block_of(warp);
    hd_barrier *barrier = &block->barriers[arrival->barrier];
    uint32_t self = bit_of(warp);
    block->used_barriers |= 1U << arrival->barrier;
    barrier->arrived |= self;
    barrier->waiting |= arrival->waits ? self : 0;
    barrier->expected = (uint32_t)hd_div_ceil(arrival->threads, HD_LANES);
    barrier->arrivals++;
    barrier->voters += arrival->voters;
    barrier->votes += arrival->votes;
    step->woken = open_if_complete(block, barrier);
    return (arrival->waits ? HD_WAITS : 0) | (step->woken ? HD_WAKES : 0);
}

uint32_t hd_barrier_wait(hd_warp_state *warp, uint32_t number)
{
    hd_barrier *barrier = &hd_block_of(warp)->barriers[number];
    uint32_t self = barrier->arrived & bit_of(warp);
    barrier->waiting |= self;
    return self ? HD_WAITS : 0;
}

uint32_t hd_warp_exit(hd_warp_state *warp, hd_step *step)
{
    hd_block *block = hd_block_of(warp);
    block->live_warps &= ~bit_of(warp);
    step->woken = 0;
    HD_EACH_BIT(i, block->used_barriers)
        if (block->barriers[i].arrivals)
            step->woken |= open_if_complete(block, &block->barriers[i]);
    return HD_EXITED | (step->woken ? HD_WAKES : 0);
}
