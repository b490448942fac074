/* Brings what an SM will touch in the next window into the host's cache. */
#include "components/cluster/sm_profile.h"

static void warm_slots(const sm_state *s, uint64_t warps)
{
    HD_EACH_BIT(slot, warps)
        hd_prefetch_line(&s->warps[slot]);
    HD_EACH_BIT(slot, HD_UNLIKELY(s->profile) ? warps : 0)
        hd_prefetch_line(&s->profile->warps[slot]);
}

static void warm_contents(const sm_state *s, uint64_t warps)
{
    HD_EACH_BIT(slot, warps) {
        hd_prefetch_line(s->warps[slot].warp);
        hd_prefetch_bytes(s->warps[slot].scoreboard, 3 * HD_HOST_LINE);
    }
}

void hd_sm_warm_warps(const sm_state *s, uint64_t warps)
{
    warm_slots(s, warps);
    warm_contents(s, warps);
}

void hd_sm_warm(const void *self, hd_warming_step step)
{
    enum { USUAL_SUBCORES = 4 }; /* the parameter is not in the cache yet */
    const sm_state *s = self;
    if (!s->running)
        return;
    if (step == HD_FIRST_STEP) {
        hd_prefetch_bytes(&s->step, offsetof(sm_state, subcores) - offsetof(sm_state, step));
        for (size_t i = 0; i < USUAL_SUBCORES; i++)
            hd_prefetch_bytes(&s->subcores[i], offsetof(sm_subcore, turns[1]));
        warm_slots(s, s->planned);
    } else {
        hd_lsu_warm(s);
        warm_contents(s, s->planned);
    }
}
