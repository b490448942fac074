/* Where machine code has a larger frame than the kernel's variables need, the rest holds spilled
 * registers. Those that live longest for each use are taken to be the ones. They stay in their
 * slots all the same: a reload only makes its reader wait. */
#include "isa/lower/recipes.h"
#include "isa/lower/select.h"

#include <stdlib.h>

enum { PADDING = 16, LOOP_WEIGHT = 8, STILL_HELD = 32 /* nodes after a mention */ };

typedef struct {
    uint32_t number, weight, merit;
} candidate;

static int by_merit(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    if (a->merit != b->merit)
        return a->merit > b->merit ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

/* By register: 1 more than its place in the frame, or 0. */
static const uint32_t *choose_places(hd_lowering *l, uint32_t bytes)
{
    const hd_routine *r = l->routine;
    const hd_interval *intervals = hd_find_intervals(l);
    candidate *candidates = hd_scratch(l, r->virtual_count, sizeof *candidates);
    uint32_t *places = hd_scratch(l, r->virtual_count, sizeof *places);
    if (l->failed)
        return NULL;
    for (const hd_node *node = r->nodes.items; node < r->nodes.items + r->nodes.count; node++)
        HD_EACH_BIT(k, node->registers)
            candidates[hd_register_at(node, k)].weight +=
                r->blocks[node->block].loop_start == HD_NOWHERE ? 1 : LOOP_WEIGHT;
    for (uint32_t i = 0; i < r->virtual_count; i++) {
        candidates[i].number = i;
        if (intervals[i].file != HD_PREDICATES)
            candidates[i].merit = (intervals[i].end - intervals[i].start) / candidates[i].weight;
    }
    qsort(candidates, r->virtual_count, sizeof *candidates, by_merit);
    uint32_t *top = &l->program->base.local_bytes;
    const uint32_t end = *top + bytes;
    for (const candidate *c = candidates;
         c < candidates + r->virtual_count && c->merit && *top < end; c++) {
        const uint32_t size = intervals[c->number].file * (uint32_t)sizeof(uint32_t);
        places[c->number] = (uint32_t)hd_round_up(*top, size) + 1;
        *top = places[c->number] - 1 + size;
    }
    return places;
}

static void add_transfer(hd_expander *x, uint32_t index, hd_access_kind kind, uint32_t place,
                         hd_value value)
{
    hd_add_access(x->l, kind, (hd_location){hd_constant(HD_ROWS64, 0), place - 1, HD_LOCAL},
                  value.file == HD_ROWS64 ? HD_B64 : HD_B32, &value, 1);
    hd_place_last(x, index, kind == HD_LOAD ? HD_BEFORE : HD_AFTER)->is_read_only = kind == HD_LOAD;
}

void hd_spill(hd_lowering *l)
{
    hd_routine *r = l->routine;
    const hd_function *kernel = r->function;
    if (kernel->assembled_frame <= kernel->frame_bytes + PADDING || l->program->base.needs_stack)
        return;
    const uint32_t *places = choose_places(l, kernel->assembled_frame - kernel->frame_bytes);
    const hd_history history = hd_new_history(l);
    hd_expander x = {.l = l, .old_count = (uint32_t)r->nodes.count};
    for (uint32_t i = 0; i < x.old_count && !l->failed; i++) {
        const hd_node node = r->nodes.items[i];
        l->statement = node.statement;
        l->guard = (hd_value){0};
        HD_EACH_BIT(k, hd_can_move(&node) && !node.bundle
                           ? node.registers & hd_low_bits(HD_MAX_OPERANDS)
                           : 0) {
            const hd_value value = node.values[k];
            const uint32_t place = places[value.bits], last = history.last_mentions[value.bits];
            if (place && node.results >> k & 1) {
                add_transfer(&x, i, HD_STORE, place, value);
            } else if (place && r->nodes.items[i].value_count < HD_MAX_OPERANDS &&
                       (last <= r->blocks[node.block].first || i - last >= STILL_HELD)) {
                const hd_value reloaded = hd_temporary(l, value.file);
                add_transfer(&x, i, HD_LOAD, place, reloaded);
                hd_add_source(&r->nodes.items[i], reloaded);
            }
        }
        hd_note_mentions(&history, &node, i);
    }
    hd_end_insertions(&x);
}
