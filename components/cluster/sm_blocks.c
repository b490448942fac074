/* The coming and going of a timed SM's blocks and warps, and the occupancy that follows. */
#include "components/cluster/sm_profile.h"
#include "components/cluster/subcore.h"

static void book_each_kernel(sm_state *s, uint64_t span)
{
    uint64_t running = 0;
    uint64_t kernels[HD_ACCOUNTS / 64] = {0}; /* a bit for each account that has been booked */
    HD_EACH_BIT(index, s->residents.used_blocks) {
        const hd_block *block = &s->residents.blocks[index];
        if (!block->running)
            continue;
        hd_charge(&s->component, block->account);
        s->count.active_cycles += running ? 0 : span;
        s->count.warp_cycles += span * hd_count_bits(block->running);
        running |= block->running;
        uint64_t *seen = &kernels[block->account / 64], kernel = hd_bit(block->account % 64);
        s->count.kernel_cycles += *seen & kernel ? 0 : span;
        *seen |= kernel;
    }
}

void hd_sm_book_occupancy(sm_state *s, hd_cycle now)
{
    uint64_t span = now - s->booked;
    s->booked = now;
    if (!span || !s->running)
        return;
    if (s->is_shared) {
        book_each_kernel(s, span);
        return;
    }
    hd_charge(&s->component, s->warps[hd_lowest_bit(s->running)].account);
    s->count.active_cycles += span;
    s->count.kernel_cycles += span;
    s->count.warp_cycles += span * hd_count_bits(s->running);
}

void hd_sm_end_warp(sm_state *s, uint64_t slot)
{
    hd_block *block = s->warps[slot].block;
    hd_sm_book_occupancy(s, s->component.now);
    s->running &= ~hd_bit(slot);
    block->running &= ~hd_bit(slot);
    hd_check_block(&s->residents, block);
}

/* Kernels that share the SM leave L1 what the greedier of them does. */
static void meet_kernel(sm_state *s, const hd_dispatch *dispatch)
{
    bool is_alone = hd_count_bits(s->residents.used_blocks) == 1;
    s->last_launch[dispatch->account] = dispatch->launch->id;
    s->lsu.carve_out = (uint32_t)hd_max(dispatch->carve_out, is_alone ? 0 : s->lsu.carve_out);
    for (size_t cache = 0; cache < CACHES; cache++)
        if (!s->lsu.to_invalidate[cache])
            s->lsu.to_invalidate[cache] = HD_PACKET_NEW_KERNEL;
    hd_fetch_new_kernel(s, dispatch);
}

static void start_block(sm_state *s, const hd_dispatch *dispatch, hd_cycle now)
{
    const hd_launch *launch = dispatch->launch;
    size_t entries = launch->kernel->scoreboard_entries;
    size_t scoreboard_bytes = hd_warps_in_block(launch) * entries * sizeof(hd_cycle);
    hd_warp *warps[HD_MAX_BLOCK_WARPS];
    void *scoreboards = NULL;
    hd_sm_book_occupancy(s, now);
    hd_block *block =
        hd_start_block(&s->residents, dispatch, warps, scoreboard_bytes, &scoreboards);
    if (!block)
        return;
    memset(scoreboards, 0, scoreboard_bytes);
    hd_charge(&s->component, block->account);
    s->count.ctas++;

    s->is_shared = s->running &&
                   (s->is_shared || s->warps[hd_lowest_bit(s->running)].account != block->account);
    s->running |= block->slots;
    block->stores = 0;
    block->first_access = s->lsu.sequence;
    if (s->last_launch[block->account] != launch->id)
        meet_kernel(s, dispatch);
    size_t index = 0;
    HD_EACH_BIT(slot, block->slots) {
        s->warps[slot] =
            (sm_warp){.warp = warps[index],
                      .scoreboard = (hd_cycle *)scoreboards + index * entries,
                      .block = block,
                      .account = block->account,
                      .slot = (uint8_t)slot,
                      .place = (uint8_t)((uint32_t)slot / (uint32_t)s->param.subcores)};
        index++;
        hd_demote(s, &s->warps[slot]);
        hd_sm_plan(s, slot, now + 1);
    }
    if (s->profile)
        hd_profile_block(s, block);
}

void hd_sm_take_dispatch(sm_state *s, const hd_dispatch *dispatch)
{
    hd_cycle now = s->component.now;
    if (dispatch->launch) {
        start_block(s, dispatch, now);
        return;
    }
    sm_warp *answered = &s->warps[dispatch->index];
    answered->not_before = hd_max(answered->not_before, now + 1);
    if (s->profile)
        hd_profile_fence(s, dispatch->index);
    hd_sm_plan(s, dispatch->index, answered->not_before);
}
