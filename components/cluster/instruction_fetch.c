/* Instruction fetch. Its caches are taken to be perfect, but for a kernel that starts with L2
 * flushed: then each part of the code comes from DRAM, and the first warp of an SM to reach one has
 * the next fetched after it. Not modelled: capacity, and the traffic. */
#include "components/cluster/sm_state.h"

void hd_fetch_new_kernel(sm_state *s, const hd_dispatch *dispatch)
{
    s->is_cold = dispatch->is_cold && s->param.fetch_latency;
    if (!s->is_cold)
        return;
    s->code = (sm_code){0};
    while (hd_bit(s->code.part_bits) < s->param.fetch_size)
        s->code.part_bits++;
}

/* Returns when the part is there. */
static hd_cycle ask_for(sm_state *s, uint32_t part, hd_cycle when)
{
    uint64_t *asked = &s->code.asked[part / 64 % HD_COUNT(s->code.asked)];
    struct sm_fetch *recent = &s->code.recent[part % HD_COUNT(s->code.recent)];
    if (!(*asked & hd_bit(part % 64))) {
        *asked |= hd_bit(part % 64);
        *recent = (struct sm_fetch){part, when + s->param.fetch_latency};
    }
    return recent->part == part ? recent->arrival : 0;
}

hd_cycle hd_fetch_arrival(sm_state *s, const hd_op *op, hd_cycle wanted)
{
    uint32_t part = op->index >> s->code.part_bits;
    hd_cycle there = hd_max(wanted, ask_for(s, part, wanted));
    ask_for(s, part + 1, there);
    return there;
}
