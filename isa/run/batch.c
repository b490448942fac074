#include "isa/run/batch.h"

enum { LONGEST = 128 }; /* operations; a functional SM cannot end a warp's turn within a batch */

HD_INLINE void compute(hd_warp_state *warp, const hd_instruction *op, const hd_instruction *end,
                       hd_lanes lanes)
{
    do
        op->compute(warp, op, lanes);
    while (++op < end);
}

static hd_outcome finish(hd_warp *base, const hd_op *base_op, hd_step *step)
{
    hd_warp_state *warp = (hd_warp_state *)base;
    const hd_instruction *op = (const hd_instruction *)base_op, *end = op + 1 + op->parts;
    const hd_lanes lanes = hd_guarded_lanes(warp, op);
    const hd_outcome outcome = hd_outcome_of(warp, op, lanes, 0);
    if (lanes)
        compute(warp, end - op->batch_length, end, lanes);
    return hd_go_to(warp, end, outcome, step);
}

static __attribute__((noinline)) hd_outcome run_whole(hd_warp_state *warp, const hd_instruction *op,
                                                      hd_step *step)
{
    const hd_instruction *end = op + op->batch_length;
    step->further_instructions += op->batch_instructions - op->base.instructions;
    compute(warp, op, end, warp->active);
    return hd_go_to(warp, end,
                    (hd_outcome){0, hd_count_bits(warp->active) * op->batch_instructions}, step);
}

static hd_outcome defer(hd_warp *base, const hd_op *base_op, hd_step *step)
{
    hd_warp_state *warp = (hd_warp_state *)base;
    const hd_instruction *op = (const hd_instruction *)base_op;
    if (step->is_untimed)
        return run_whole(warp, op, step);
    base->op = &op[1 + op->parts].base;
    return (hd_outcome){0, hd_count_bits(warp->active) * base_op->instructions};
}

static bool is_guarded(const hd_instruction *op)
{
    return op->guard != offsetof(hd_warp_state, active);
}

/* Rows are needed only in the last step, so the batch's last operations name them all, once. */
static void defer_prefetches(hd_instruction *const *members, size_t count)
{
    enum { EACH = HD_COUNT(members[0]->base.rows) };
    uint16_t rows[LONGEST * EACH];
    size_t total = 0;
    for (size_t i = 0; i < count * EACH; i++) {
        rows[total] = members[i / EACH]->base.rows[i % EACH];
        size_t same = 0;
        while (rows[same] != rows[total])
            same++;
        total += rows[total] && same == total;
    }
    for (size_t first = 0; count--;)
        for (size_t k = 0; k < EACH; k++)
            members[count]->base.rows[k] = first < total ? rows[first++] : 0;
}

/* Gives the operation after the batch. */
static hd_instruction *form_batch(hd_instruction *first, const hd_instruction *end)
{
    hd_instruction *members[LONGEST], *next = first;
    size_t count = 0;
    do {
        members[count++] = next;
        next->base.step = defer;
        first->batch_instructions += next->base.instructions;
        next += 1 + next->parts;
    } while (next < end && next->compute && !is_guarded(first) && !is_guarded(next) &&
             next - first < LONGEST);
    hd_instruction *last = members[count - 1];
    first->batch_length = last->batch_length = (uint16_t)(next - first);
    last->base.step = finish;
    defer_prefetches(members, count);
    return next;
}

void hd_form_batches(hd_instruction *first, const hd_instruction *end)
{
    while (first < end)
        first = first->compute ? form_batch(first, end) : first + 1;
}
