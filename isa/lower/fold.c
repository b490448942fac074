/* Removes the moves that ptxas would not emit. Their PTX instructions are counted with a neighbour
 * in the same basic block, which the same lanes run. */
#include "isa/lower/lower.h"

enum { MAX_FOLDED = 200 }; /* into one operation: the count is a byte */

typedef struct {
    uint32_t writes, reads;
    uint32_t writer;     /* the last node that writes it */
    uint32_t last_block; /* 1 more than the last block seen to read it */
    hd_value replacement;
} usage;

static void count_uses(hd_routine *r, usage *uses)
{
    for (uint32_t i = 0; i < r->nodes.count; i++) {
        hd_node *node = &r->nodes.items[i];
        for (unsigned k = 0; k < HD_NODE_VALUES; k++) {
            const hd_value *value = hd_value_at(node, k);
            if (value->kind == HD_VIRTUAL && node->results >> k & 1) {
                uses[value->bits].writes++;
                uses[value->bits].writer = i;
            } else if (value->kind == HD_VIRTUAL) {
                uses[value->bits].reads++;
            }
        }
    }
}

static void substitute(const usage *uses, hd_value *value)
{
    while (value->kind == HD_VIRTUAL && uses[value->bits].replacement.kind) {
        bool negated = value->negated;
        *value = uses[value->bits].replacement;
        value->negated ^= negated;
    }
}

/* Whether the copy's result, wherever it is read, still equals its source. */
static bool is_redundant(const hd_routine *r, const usage *uses, uint32_t index)
{
    const hd_node *node = &r->nodes.items[index];
    hd_value to = node->values[0], from = node->values[1];
    if (!node->is_copy || node->guard.kind || to.kind != HD_VIRTUAL || uses[to.bits].writes != 1)
        return false;
    if (from.kind != HD_VIRTUAL) /* a guard must be in the warp's own bank */
        return from.kind != HD_FIXED && from.file != HD_PREDICATES;
    const usage *source = &uses[from.bits];
    if (source->writes != 1 || source->writer >= index)
        return false;
    uint32_t block = r->nodes.items[source->writer].block;
    return r->blocks[block].loop_start == HD_NOWHERE ||
           (block == node->block && uses[to.bits].last_block != block + 1);
}

static void find_copies(hd_routine *r, usage *uses)
{
    for (uint32_t i = 0; i < r->nodes.count; i++) {
        hd_node *node = &r->nodes.items[i];
        for (unsigned k = 0; k < HD_NODE_VALUES; k++) {
            hd_value *value = hd_value_at(node, k);
            if (node->results >> k & 1)
                continue;
            substitute(uses, value);
            if (value->kind == HD_VIRTUAL)
                uses[value->bits].last_block = node->block + 1;
        }
        if (is_redundant(r, uses, i)) {
            uses[node->values[0].bits].replacement = node->values[1];
            node->is_folded = true;
        }
    }
}

/* An atomic whose result nobody reads is a reduction, which the warp need not wait for. */
static void drop_unread_result(hd_node *node, const usage *uses)
{
    if (node->op.base.cost != HD_COST_MEMORY || node->op.choice[HD_ACCESS_KIND] != HD_ATOMIC ||
        !node->results)
        return;
    HD_EACH_BIT(k, node->results)
        if (uses[node->values[k].bits].reads)
            return;
    HD_EACH_BIT(k, node->results)
        node->values[k] = (hd_value){0};
    node->results = 0;
    node->op.choice[HD_ACCESS_KIND] = HD_REDUCE;
}

/* Whatever took the slot of an unread result would have to wait for it. */
static void drop_optional_results(hd_node *node, const usage *uses)
{
    HD_EACH_BIT(k, node->results) {
        if (!uses[node->values[k].bits].reads) {
            node->values[k] = (hd_value){0};
            node->results &= ~(1U << k);
        }
    }
}

static void move_counts(hd_routine *r, const hd_basic_block *block)
{
    hd_node *kept = NULL;
    unsigned carried = 0;
    for (uint32_t i = block->first; i < block->end; i++) {
        hd_node *node = &r->nodes.items[i];
        bool is_last = i + 1 == block->end;
        /* Other lanes may be together after a call or a barrier than before it. */
        bool fits_before =
            kept && kept->op.base.cost != HD_COST_CONTROL && kept->op.folded + carried < MAX_FOLDED;
        if (node->is_folded && carried < MAX_FOLDED && (!is_last || fits_before)) {
            carried += node->op.counted;
            continue;
        }
        node->is_folded = false;
        node->op.folded = (uint8_t)carried;
        carried = 0;
        kept = node;
    }
    if (kept)
        kept->op.folded = (uint8_t)(kept->op.folded + carried);
}

void hd_fold(hd_lowering *l)
{
    hd_routine *r = l->routine;
    usage *uses = hd_scratch(l, r->virtual_count, sizeof *uses);
    if (!uses)
        return;
    count_uses(r, uses);
    find_copies(r, uses);
    for (hd_node *node = r->nodes.items; node < r->nodes.items + r->nodes.count; node++) {
        (node->has_optional_results ? drop_optional_results : drop_unread_result)(node, uses);
        for (unsigned k = 0; k < HD_NODE_VALUES; k++) /* for reads that precede their copy */
            if (!(node->results >> k & 1))
                substitute(uses, hd_value_at(node, k));
    }
    for (uint32_t b = 0; b < r->block_count; b++)
        move_counts(r, &r->blocks[b]);
}
