/* Shows an SM's ready warps to a plugin's warp scheduler. */
#include "components/cluster/sm_state.h"
#include "components/user_policy.h"

bool hd_sm_use_policy(hd_user_policy *policy, hd_arena *arena)
{
    (void)arena;
    sm_state *s = (sm_state *)policy->owner;
    s->user_scheduler = policy;
    s->param.scheduler = HD_USER_SCHEDULER;
    return true;
}

static hd_next_work work_for(unsigned unit)
{
    switch (unit) {
    case UNIT_CONTROL:
        return HD_NEXT_CONTROL;
    case UNIT_SHARED:
        return HD_NEXT_SHARED;
    case UNIT_MEMORY:
        return HD_NEXT_MEMORY;
    default:
        return HD_NEXT_ARITHMETIC;
    }
}

static hd_ready_warp describe(const sm_state *s, uint64_t slot)
{
    const sm_warp *warp = &s->warps[slot];
    hd_position position = warp->block->source->position(warp->warp);
    return (hd_ready_warp){.launch = warp->block->launch->id - 1,
                           .block = warp->block->placement.index,
                           .slot = (uint32_t)slot,
                           .subcore = s->subcore_of[slot],
                           .pc = (uint32_t)position.pc,
                           .lanes = position.lanes,
                           .loads = warp->loads,
                           .next = work_for(hd_next_unit(s, slot))};
}

static unsigned count_older(const sm_state *s, uint64_t warps, uint64_t slot)
{
    unsigned older = 0;
    HD_EACH_BIT(other, warps)
        older += hd_rank_of(s, other) < hd_rank_of(s, slot);
    return older;
}

unsigned hd_sm_ask_scheduler(const sm_state *s, uint64_t able)
{
    hd_ready_warp warps[HD_MAX_WARPS];
    HD_EACH_BIT(slot, able)
        warps[count_older(s, able, slot)] = describe(s, slot);
    hd_user_policy *policy = s->user_scheduler;
    hd_account account = s->warps[hd_lowest_bit(able)].account;
    return warps[policy->pick(policy, account, warps, hd_count_bits(able))].slot;
}
