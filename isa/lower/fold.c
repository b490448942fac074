/* Removes the moves that ptxas would not emit. Their PTX instructions are counted with a neighbour
 * in the same basic block, which the same lanes run. */
#include "isa/lower/select.h"

typedef struct {
    uint32_t last_block; /* 1 more than the last block seen to read it */
    hd_value replacement;
} alias;

static void substitute(const alias *aliases, hd_node *node)
{
    HD_EACH_BIT(k, node->registers & ~node->results) {
        hd_value *value = hd_value_at(node, (unsigned)k);
        while (value->kind == HD_VIRTUAL && aliases[value->bits].replacement.kind) {
            bool negated = value->negated;
            *value = aliases[value->bits].replacement;
            value->negated ^= negated;
        }
        node->registers &= ~((uint32_t)(value->kind != HD_VIRTUAL) << k);
    }
}

static bool evaluate(const hd_node *node, uint64_t *result)
{
    const uint64_t a = node->values[1].bits, b = node->values[2].bits;
    const uint64_t sign = node->op.types[0] == HD_S32 ? 1U << 31 : 0;
    switch (node->role) {
    case HD_ROLE_ADD:
        *result = a + b;
        return true;
    case HD_ROLE_SUBTRACT:
        *result = node->value_count == 2 ? -a : a - b;
        return true;
    case HD_ROLE_MULTIPLY:
        *result = a * b;
        return true;
    case HD_ROLE_MULTIPLY_WIDE:
        *result = ((a ^ sign) - sign) * ((b ^ sign) - sign);
        return true;
    case HD_ROLE_SHIFT_LEFT:
        *result = b < 64 ? a << b : 0;
        return true;
    case HD_ROLE_SIGN_EXTEND:
        *result = (uint64_t)(int64_t)(int32_t)a;
        return true;
    default:
        return false;
    }
}

/* Unrolling leaves much arithmetic on constants. */
static void fold_constants(hd_lowering *l, hd_node *node)
{
    uint64_t result = 0;
    for (unsigned k = 1; k < node->value_count; k++)
        if (node->values[k].kind != HD_CONSTANT)
            return;
    if (!evaluate(node, &result))
        return;
    const hd_file file = node->values[0].file;
    hd_change_form(l, node, file == HD_ROWS64 ? "mov.b64" : "mov.b32");
    node->values[1] = hd_constant(file, result);
    node->values[2] = (hd_value){0};
    node->value_count = 2;
    node->is_copy = true;
}

/* Whether the copy's result, wherever it is read, still equals its source. */
static bool is_redundant(const hd_routine *r, const alias *aliases, uint32_t index)
{
    const hd_usage *uses = r->uses;
    const hd_node *node = &r->nodes.items[index];
    hd_value to = node->values[0], from = node->values[1];
    if (!node->is_copy || node->guard.kind || to.kind != HD_VIRTUAL || uses[to.bits].writes != 1)
        return false;
    if (from.kind != HD_VIRTUAL) /* a guard must be in the warp's own bank */
        return from.kind != HD_FIXED && from.file != HD_PREDICATES;
    const hd_usage *source = &uses[from.bits];
    if (source->writes != 1 || source->writer >= index)
        return false;
    uint32_t block = r->nodes.items[source->writer].block;
    return r->blocks[block].loop_start == HD_NOWHERE ||
           (block == node->block && aliases[to.bits].last_block != block + 1);
}

static void fold_copies(hd_lowering *l, hd_routine *r)
{
    alias *aliases = hd_scratch(l, r->virtual_count, sizeof *aliases);
    if (!aliases)
        return;
    for (uint32_t i = 0; i < r->nodes.count; i++) {
        hd_node *node = &r->nodes.items[i];
        substitute(aliases, node);
        if (node->copy)
            fold_constants(l, node);
        HD_EACH_BIT(k, node->registers & ~node->results)
            aliases[hd_register_at(node, k)].last_block = node->block + 1;
        if (is_redundant(r, aliases, i)) {
            aliases[node->values[0].bits].replacement = node->values[1];
            node->is_folded = true;
        }
    }
    for (size_t i = 0; i < r->nodes.count; i++) /* for reads that precede their copy */
        substitute(aliases, &r->nodes.items[i]);
}

/* An atomic whose result nobody reads is a reduction, which the warp need not wait for. */
static void drop_unread_result(hd_node *node, const hd_usage *uses)
{
    if (node->op.base.cost != HD_COST_MEMORY || node->op.choice[HD_ACCESS_KIND] != HD_ATOMIC ||
        !node->results)
        return;
    HD_EACH_BIT(k, node->results)
        if (uses[node->values[k].bits].reads)
            return;
    HD_EACH_BIT(k, node->results)
        node->values[k] = (hd_value){0};
    node->registers &= ~node->results;
    node->results = 0;
    node->op.choice[HD_ACCESS_KIND] = HD_REDUCE;
}

/* Whatever took the slot of an unread result would have to wait for it. */
static void drop_optional_results(hd_node *node, const hd_usage *uses)
{
    HD_EACH_BIT(k, node->results) {
        if (!uses[node->values[k].bits].reads) {
            node->values[k] = (hd_value){0};
            node->results &= ~(1U << k);
            node->registers &= ~(1U << k);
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
        bool fits_before = kept && kept->op.base.cost != HD_COST_CONTROL &&
                           kept->op.folded + carried < HD_MAX_FOLDED;
        if (node->is_folded && carried < HD_MAX_FOLDED && (!is_last || fits_before)) {
            carried += hd_instructions_of(node);
            continue;
        }
        node->is_folded = false;
        node->op.folded = (uint8_t)(node->op.folded + carried);
        carried = 0;
        kept = node;
    }
    if (kept)
        kept->op.folded = (uint8_t)(kept->op.folded + carried);
}

static void drop_folded(hd_routine *r)
{
    size_t kept = 0;
    for (size_t i = 0; i < r->nodes.count; i++)
        if (!r->nodes.items[i].is_folded && kept++ != i)
            r->nodes.items[kept - 1] = r->nodes.items[i];
    r->nodes.count = kept;
    hd_bound_blocks(r);
}

void hd_fold(hd_lowering *l)
{
    hd_routine *r = l->routine;
    r->uses = hd_scratch(l, r->virtual_count, sizeof *r->uses);
    if (!r->uses)
        return;
    hd_count_uses(r);
    for (hd_node *node = r->nodes.items; node < r->nodes.items + r->nodes.count; node++)
        if (node->has_optional_results || (node->is_ordered && !l->ptx->is_literal))
            (node->has_optional_results ? drop_optional_results : drop_unread_result)(node,
                                                                                      r->uses);
    if (l->ptx->is_literal)
        return;
    fold_copies(l, r);
    hd_simplify(l);
    for (uint32_t b = 0; b < r->block_count; b++)
        move_counts(r, &r->blocks[b]);
    drop_folded(r);
    hd_count_uses(r);
}
