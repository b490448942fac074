#include "isa/run/batch.h"

/* Computes the operations up to `end`, and goes there. */
HD_INLINE hd_outcome compute(hd_warp_state *warp, const hd_instruction *op,
                             const hd_instruction *end, hd_lanes lanes, hd_outcome outcome,
                             hd_step *step)
{
    hd_batch batch;
    batch.step = step;
    batch.events = 0;
    warp->banks[HD_BANK_BATCH] = batch.rows;
    for (; lanes && op < end; op += op->hop)
        op->compute(warp, op, lanes);
    warp->banks[HD_BANK_BATCH] = NULL;
    outcome.events = batch.events;
    return batch.events & HD_FAULTED ? outcome : hd_go_to(warp, end, outcome, step);
}

hd_outcome hd_finish_batch(hd_warp *base, const hd_op *base_op, hd_step *step)
{
    hd_warp_state *warp = (hd_warp_state *)base;
    const hd_instruction *op = (const hd_instruction *)base_op, *end = op + 1 + op->parts;
    const hd_lanes lanes = hd_guarded_lanes(warp, op);
    return compute(warp, end - op->batch_length, end, lanes, hd_outcome_of(warp, op, lanes, 0),
                   step);
}

static __attribute__((noinline)) hd_outcome run_whole(hd_warp_state *warp, const hd_instruction *op,
                                                      hd_step *step)
{
    const hd_lanes lanes = warp->base.active;
    step->further_instructions += op->batch_instructions - op->base.instructions;
    return compute(warp, op, op + op->batch_length, lanes,
                   (hd_outcome){0, hd_count_bits(lanes) * op->batch_instructions}, step);
}

hd_outcome hd_defer(hd_warp *base, const hd_op *base_op, hd_step *step)
{
    const hd_instruction *op = (const hd_instruction *)base_op;
    if (step->is_untimed)
        return run_whole((hd_warp_state *)base, op, step);
    base->op = &op[1 + op->parts].base;
    return (hd_outcome){0, hd_count_bits(base->active) * base_op->instructions};
}
