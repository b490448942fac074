/* Instruction fetch. Its caches are taken to be perfect, but for a kernel that starts with L2
 * flushed: then each part of the code comes from DRAM, and the first warp of an SM to reach one has
 * the next fetched after it. Not modelled: capacity, and the traffic. */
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

static hd_cycle ask_for(sm_code *code, uint32_t part, hd_cycle when)
{
    if (!code->arrival[part])
        code->arrival[part] = when + code->latency;
    return code->arrival[part];
}

hd_cycle hd_fetch_arrival(sm_state *s, const hd_op *op, hd_cycle wanted)
{
    uint32_t part = (op->index >> s->code.part_bits) % CODE_PARTS;
    if (!(s->cold_code & hd_bit(part)))
        return wanted;
    hd_cycle arrival = ask_for(&s->code, part, wanted);
    if (arrival <= s->component.now)
        s->cold_code &= ~hd_bit(part);
    if (part + 1 < CODE_PARTS)
        ask_for(&s->code, part + 1, hd_max(wanted, arrival));
    return hd_max(wanted, arrival);
}
