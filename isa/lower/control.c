/* Branches, exits and barriers. */
#include "isa/lower/select.h"

static uint32_t label_of(hd_lowering *l, const hd_term *term)
{
    if (term->kind == HD_TERM_SYMBOL && term->symbol->kind == HD_SYMBOL_LABEL && !term->value)
        return term->symbol->index;
    hd_lower_fail(l, HD_ERROR_INPUT, term->place, "'%.200s' needs a label here",
                  l->statement->spelling);
    return 0;
}

void hd_select_branch(hd_lowering *l, const hd_match *match)
{
    bool is_indexed = hd_is(l->statement, "brx");
    if (!hd_takes(l, 1 + is_indexed, 1 + is_indexed))
        return;
    const hd_term *labels = &l->statement->operands[is_indexed];
    uint32_t count = 1;
    hd_value index = {0};
    if (is_indexed) {
        if (labels->kind != HD_TERM_SYMBOL || labels->symbol->kind != HD_SYMBOL_TARGETS) {
            hd_lower_fail(l, HD_ERROR_INPUT, labels->place,
                          "brx.idx needs a .branchtargets list here");
            return;
        }
        index = hd_source_value(l, l->statement->operands, HD_U32, HD_EXACT);
        count = labels->symbol->targets->count;
        labels = labels->symbol->targets->items;
        if (!hd_spend(l, count * (sizeof(hd_target) + sizeof(hd_edge))))
            return;
    }
    uint32_t *targets = hd_scratch(l, count, sizeof *targets);
    for (uint32_t i = 0; targets && i < count; i++)
        targets[i] = label_of(l, &labels[i]);
    hd_node *node = hd_add_match(l, match, 0, &index, 1);
    node->flow = HD_BRANCHES;
    node->is_indexed = is_indexed;
    node->targets = targets;
    node->target_count = count;
}

void hd_select_exit(hd_lowering *l, const hd_match *match)
{
    if (!hd_takes(l, 0, 0))
        return;
    hd_node *node = hd_add_match(l, match, 0, NULL, 0);
    node->flow = HD_LEAVES;
    node->op.base.drains = true; /* the next block gets these registers */
}

/* bar.red is a barrier that takes the votes, and then an operation that reads their sum. */
void hd_select_barrier(hd_lowering *l, const hd_match *match)
{
    if (hd_has(l, "cluster")) {
        if (hd_takes(l, 0, 0))
            hd_add(l, "<barrier>.cluster", 0, hd_constant(HD_ROWS32, HD_CLUSTER_BARRIER),
                   hd_constant(HD_ROWS32, 0))
                ->op.base.drains = true;
        return;
    }
    bool reduces = hd_has(l, "red"), arrives = hd_has(l, "arrive");
    uint32_t without_count = reduces ? 3 : 1;
    if (!hd_takes(l, without_count + arrives, without_count + 1))
        return;
    const hd_term *terms = l->statement->operands;
    uint32_t count = l->statement->operand_count;
    hd_value barrier = hd_source_value(l, &terms[reduces], HD_U32, HD_EXACT);
    hd_value threads = count > without_count
                           ? hd_source_value(l, &terms[reduces + 1], HD_U32, HD_EXACT)
                           : hd_constant(HD_ROWS32, 0);
    if (!reduces) {
        hd_add(l, arrives ? "<barrier>.arrive" : "<barrier>.sync", 0, barrier, threads);
        return;
    }
    hd_value vote = hd_source_value(l, &terms[count - 1], HD_PRED, HD_EXACT);
    hd_value result = hd_result_value(l, terms, (hd_type)match->types[0], HD_EXACT);
    hd_add(l, "<barrier>.red", 0, barrier, threads, vote);
    hd_add_match(l, match, 1, &result, 1);
}
