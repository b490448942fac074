/* Instruction fetch. Its caches are taken to be perfect, but for a kernel that starts with L2
 * flushed: then the first warp of an SM to reach a part of the code waits for DRAM, and so do those
 * that catch up with it. Not modelled: capacity, and the traffic. */
#include "components/cluster/sm_state.h"

void hd_fetch_new_kernel(sm_state *s, const hd_dispatch *dispatch)
{
    s->cold_code = dispatch->is_cold && s->param.fetch_latency ? UINT64_MAX : 0;
    if (!s->cold_code)
        return;
    const hd_kernel *kernel = dispatch->launch->kernel;
    const uint64_t last = hd_max(kernel->source->count_ops(kernel), 1) - 1;
    s->code = (sm_code){.latency = s->param.fetch_latency};
    while (hd_bit(s->code.part_bits) < s->param.fetch_size)
        s->code.part_bits++;
    /* A long kernel's parts take several fetches each. */
    for (; last >> s->code.part_bits >= CODE_PARTS; s->code.part_bits++)
        s->code.latency *= 2;
    s->cold_code = hd_low_bits((last >> s->code.part_bits) + 1);
}

hd_cycle hd_fetch_arrival(sm_state *s, const hd_op *op, hd_cycle wanted)
{
    uint32_t part = (op->index >> s->code.part_bits) % CODE_PARTS;
    if (!(s->cold_code & hd_bit(part)))
        return wanted;
    hd_cycle *arrival = &s->code.arrival[part];
    if (!*arrival)
        *arrival = wanted + s->code.latency;
    else if (*arrival <= s->component.now)
        s->cold_code &= ~hd_bit(part);
    return hd_max(wanted, *arrival);
}
