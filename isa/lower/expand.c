/* Puts the earlier pieces of a recipe before its instruction. They compute nothing: each writes a
 * predicate that the next waits for. Divisions by one value share its reciprocal, which leaves the
 * loops that do not change it. */
#include "isa/lower/recipes.h"
#include "isa/lower/select.h"

#include <stdlib.h>

enum { KNOWN_DIVISORS = 16 };

typedef struct {
    hd_value divisor, token;
    uint8_t type;
    uint32_t block, last_write;
} reciprocal;

typedef struct {
    hd_expander expander;
    hd_history history;
    hd_combination combination;
    reciprocal known[KNOWN_DIVISORS];
    uint32_t found;
} expansion;

hd_node *hd_place_last(hd_expander *x, uint32_t place, hd_side side)
{
    const hd_routine *r = x->l->routine;
    if (x->l->failed || !hd_lower_allocated(x->l, hd_list_push(&x->ranks, HD_SIDES * place + side)))
        return &x->l->spare;
    hd_node *node = &r->nodes.items[r->nodes.count - 1];
    node->block = r->nodes.items[place].block;
    node->copy = r->nodes.items[place].copy;
    hd_note_registers(node);
    return node;
}

hd_node *hd_insert(hd_expander *x, uint32_t place, hd_side side, const char *spelling,
                   unsigned results, const hd_value *values, size_t count)
{
    hd_add_values(x->l, spelling, results, values, count)->role = HD_ROLE_MOVABLE;
    return hd_place_last(x, place, side);
}

/* values[0] is the token, which the next of these pieces, and whatever follows them, waits for. */
static hd_value add_pieces(hd_expander *x, uint32_t place, hd_side side, const hd_piece *first,
                           const hd_piece *end, hd_value *values, size_t count)
{
    for (const hd_piece *piece = first; piece < end; piece++, count = 2) {
        values[0] = hd_temporary(x->l, HD_PREDICATES);
        hd_set_price(hd_insert(x, place, side, "<idle>", 1, values, count), *piece);
        values[1] = values[0];
    }
    return values[0];
}

/* Whether no branch from before block `first` leads past it, and to `last` or before. */
static bool dominates(hd_lowering *l, uint32_t first, uint32_t last)
{
    const hd_routine *r = l->routine;
    for (uint32_t b = first + 1; b <= last && hd_spend(l, 1); b++)
        for (uint32_t e = r->blocks[b].first_in; e != HD_NOWHERE; e = r->edges.items[e].next_in)
            if (r->edges.items[e].from < first)
                return false;
    return true;
}

/* The first block of the outermost loop that passes the division in each round, and does not write
 * its divisor; or HD_NOWHERE. */
static uint32_t loop_to_leave(hd_lowering *l, const hd_node *division)
{
    const hd_routine *r = l->routine;
    const hd_value divisor = division->values[2];
    uint32_t top = HD_NOWHERE, written = 0;
    if (r->blocks[division->block].loop_start == HD_NOWHERE || !hd_spend(l, r->edges.count))
        return HD_NOWHERE;
    if (divisor.kind == HD_VIRTUAL)
        written = r->nodes.items[r->uses[divisor.bits].writer].block;
    for (const hd_edge *edge = r->edges.items; edge < r->edges.items + r->edges.count; edge++)
        if (edge->to > written && edge->to <= division->block && edge->from >= division->block &&
            edge->to < top && dominates(l, division->block, edge->from))
            top = edge->to;
    return top;
}

static hd_value reciprocal_for(expansion *e, uint32_t index, const hd_recipe *recipe)
{
    hd_lowering *l = e->expander.l;
    const hd_routine *r = l->routine;
    const hd_node *node = &r->nodes.items[index];
    reciprocal wanted = {node->values[2], .type = node->op.types[0], .block = node->block};
    if (wanted.divisor.kind == HD_VIRTUAL)
        wanted.last_write = e->history.last_writes[wanted.divisor.bits];
    for (const reciprocal *known = e->known; known < e->known + KNOWN_DIVISORS; known++)
        if (hd_same_value(known->divisor, wanted.divisor) && known->type == wanted.type &&
            known->last_write == wanted.last_write && dominates(l, known->block, wanted.block))
            return known->token;

    const uint32_t top = loop_to_leave(l, node);
    hd_side side = HD_BEFORE;
    if (top != HD_NOWHERE) {
        wanted.block = top - 1;
        index = r->blocks[top].first - 1;
        side = r->nodes.items[index].flow == HD_FALLS_THROUGH ? HD_AFTER : HD_BEFORE;
    }
    wanted.token =
        add_pieces(&e->expander, index, side, recipe->pieces, recipe->pieces + recipe->for_divisor,
                   (hd_value[]){{0}, wanted.divisor}, 2);
    e->known[e->found++ % KNOWN_DIVISORS] = wanted;
    return wanted.token;
}

static hd_value add_check(hd_expander *x, uint32_t index, const hd_recipe *recipe)
{
    const hd_node written = x->l->routine->nodes.items[index];
    const hd_value values[] = {hd_temporary(x->l, HD_PREDICATES), written.values[1],
                               written.values[written.value_count - 1]};
    x->l->guard = written.guard;
    hd_node *check =
        hd_insert(x, index, HD_BEFORE, values[1].file == HD_ROWS64 ? "<check>.f64" : "<check>.f32",
                  1, values, HD_COUNT(values));
    hd_set_price(check, recipe->pieces[0]);
    check->bundle = HD_CHECKED;
    check->followers = 1;
    hd_set_price(hd_insert(x, index, HD_BEFORE, "<slow>", 1, (hd_value[]){values[0], values[0]}, 2),
                 recipe->slow);
    return values[0];
}

/* Gives the token that the last piece waits for. */
static hd_value add_earlier_pieces(expansion *e, uint32_t index, const hd_recipe *recipe,
                                   const hd_piece *last)
{
    if (recipe->slow.slots)
        return add_check(&e->expander, index, recipe);
    hd_node written = e->expander.l->routine->nodes.items[index];
    if (recipe->for_divisor)
        written.values[2] = reciprocal_for(e, index, recipe);
    const hd_piece *first = recipe->pieces + recipe->for_divisor;
    return first == last ? written.values[2]
                         : add_pieces(&e->expander, index, HD_BEFORE, first, last, written.values,
                                      written.value_count);
}

static void expand_recipe(expansion *e, uint32_t index, const hd_recipe *recipe)
{
    const hd_routine *r = e->expander.l->routine;
    const hd_piece *last = recipe->pieces;
    while (last + 1 < recipe->pieces + HD_MAX_PIECES && last[1].slots)
        last++;
    if (last == recipe->pieces)
        return;
    hd_set_price(&r->nodes.items[index], *last);
    if (last == recipe->pieces + recipe->for_divisor &&
        r->nodes.items[index].values[2].kind == HD_CONSTANT)
        return; /* ptxas works out the reciprocal of a float */
    const hd_value token = add_earlier_pieces(e, index, recipe, last);
    hd_node *node = &r->nodes.items[index];
    node->role = recipe->branches ? HD_ROLE_SUBROUTINE : node->role;
    hd_add_source(node, token);
}

static void put_in_order(const hd_expander *x)
{
    hd_routine *r = x->l->routine;
    uint32_t *ranks = hd_scratch(x->l, r->nodes.count, sizeof *ranks);
    r->uses = hd_scratch(x->l, r->virtual_count, sizeof *r->uses);
    if (x->l->failed)
        return;
    for (uint32_t i = 0; i < r->nodes.count; i++)
        ranks[i] = i < x->old_count ? HD_SIDES * i + HD_AT : x->ranks.items[i - x->old_count];
    hd_rearrange(x->l, ranks);
    hd_count_uses(r);
}

void hd_end_insertions(hd_expander *x)
{
    if (x->ranks.count && !x->l->failed)
        put_in_order(x);
    free(x->ranks.items);
}

void hd_expand(hd_lowering *l)
{
    const hd_routine *r = l->routine;
    expansion e = {.expander = {l, (uint32_t)r->nodes.count}, .history = hd_new_history(l)};
    for (uint32_t i = 0; i < e.expander.old_count && !l->failed; i++) {
        const hd_node node = r->nodes.items[i];
        l->statement = node.statement;
        l->guard = (hd_value){0};
        if (node.recipe)
            expand_recipe(&e, i, hd_recipe_at(node.recipe));
        else if (node.role == HD_ROLE_ACCESS && node.op.choice[HD_ACCESS_KIND] >= HD_ATOMIC)
            hd_expand_atomic(&e.expander, &e.history, &e.combination, i);
        e.combination.is_valid &= node.role != HD_ROLE_NONE; /* other lanes may go on from there */
        hd_note_mentions(&e.history, &node, i);
    }
    hd_end_insertions(&e.expander);
}
