/* Brings what an SM will touch in the next window into the host's cache. Each loop reads what the
 * one before has asked for, so that the host waits once for all of it. */
#include "components/cluster/sm_state.h"

void hd_sm_warm_warps(const sm_state *s, uint64_t warps)
{
    HD_EACH_BIT(slot, warps)
        hd_prefetch_line(&s->warps[slot]);
    HD_EACH_BIT(slot, warps) {
        hd_prefetch_line(s->warps[slot].warp);
        hd_prefetch_bytes(s->warps[slot].scoreboard, 3 * HD_HOST_LINE);
    }
}

void hd_sm_warm(const void *self)
{
    const sm_state *s = self;
    if (!s->residents.used_blocks)
        return;
    hd_prefetch_bytes(&s->step, offsetof(sm_state, subcores) - offsetof(sm_state, step));
    for (size_t i = 0; i < s->param.subcores; i++)
        hd_prefetch_bytes(&s->subcores[i], offsetof(sm_subcore, turns[1]));
    hd_sm_warm_warps(s, s->planned);
}
