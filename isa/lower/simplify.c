/* Address arithmetic. A sum takes in the wide product that it adds, as IMAD.WIDE does, and a
 * constant that is added to a register goes into the next sum, or into an access's offset. What is
 * then left unread is folded. */
#include "isa/lower/select.h"

typedef struct {
    hd_lowering *l;
    hd_routine *r;
    hd_history history;
} simplifier;

/* Whether a source of the node at `index` still has that value in block `block`. */
static bool still_holds(const simplifier *s, uint64_t source, uint32_t index, uint32_t block)
{
    const hd_routine *r = s->r;
    const uint32_t own = r->nodes.items[index].block;
    if (s->history.last_writes[source] > index)
        return false;
    if (own == block)
        return true;
    const uint32_t written_in = r->nodes.items[r->uses[source].writer].block;
    return r->uses[source].writes == 1 && s->history.last_writes[source] &&
           (written_in == own || r->blocks[written_in].loop_start == HD_NOWHERE);
}

/* The node in that role whose result `reader` reads, if it could as well compute that itself. */
static hd_node *definition(const simplifier *s, const hd_node *reader, hd_value value, hd_role role)
{
    if (value.kind != HD_VIRTUAL || !s->history.last_writes[value.bits])
        return NULL;
    const uint32_t index = s->history.last_writes[value.bits] - 1;
    hd_node *node = &s->r->nodes.items[index];
    if (node->role != role || node->guard.kind ||
        (node->block != reader->block &&
         (role == HD_ROLE_ADD || s->r->uses[value.bits].writes != 1)))
        return NULL;
    HD_EACH_BIT(k, node->registers & ~node->results)
        if (!still_holds(s, hd_register_at(node, k), index, reader->block))
            return NULL;
    return node;
}

static void take_product(const simplifier *s, hd_node *sum)
{
    for (unsigned k = 2; k > 0; k--) {
        hd_node *product = definition(s, sum, sum->values[k], HD_ROLE_MULTIPLY_WIDE);
        if (!product)
            continue;
        hd_change_form(s->l, sum, product->op.types[0] == HD_S32 ? "mad.wide.s32" : "mad.wide.u32");
        sum->values[3] = sum->values[3 - k];
        sum->values[1] = product->values[1];
        sum->values[2] = product->values[2];
        sum->value_count = 4;
        hd_note_registers(sum);
        product->may_vanish = true;
        return;
    }
}

/* If value number `k` is another plus a constant, puts that other in its place. Gives the constant.
 */
static uint64_t take_constant(const simplifier *s, hd_node *node, unsigned k)
{
    hd_node *sum = definition(s, node, node->values[k], HD_ROLE_ADD);
    if (!sum || sum->values[2].kind != HD_CONSTANT)
        return 0;
    node->values[k] = sum->values[1];
    hd_note_registers(node);
    sum->may_vanish = true;
    return sum->values[2].bits;
}

static void fold_unread(hd_routine *r)
{
    for (size_t i = r->nodes.count; i-- > 0;) {
        hd_node *node = &r->nodes.items[i];
        bool is_needed = !node->may_vanish || node->is_folded || node->guard.kind;
        HD_EACH_BIT(k, is_needed ? 0 : node->results)
            is_needed |= r->uses[hd_register_at(node, k)].reads > 0;
        if (is_needed)
            continue;
        node->is_folded = true;
        HD_EACH_BIT(k, node->registers & ~node->results)
            r->uses[hd_register_at(node, k)].reads--;
    }
}

void hd_simplify(hd_lowering *l)
{
    hd_routine *r = l->routine;
    const simplifier s = {l, r, hd_new_history(l)};
    for (uint32_t i = 0; i < r->nodes.count && !l->failed; i++) {
        hd_node *node = &r->nodes.items[i];
        hd_value *addend = &node->values[2];
        if (node->is_folded)
            continue;
        if (node->role == HD_ROLE_ADD)
            take_product(&s, node);
        if (node->role == HD_ROLE_ADD && addend->kind == HD_CONSTANT)
            *addend = hd_constant(addend->file, addend->bits + take_constant(&s, node, 1));
        else if (node->role == HD_ROLE_ACCESS)
            node->op.offset = (int64_t)((uint64_t)node->op.offset + take_constant(&s, node, 0));
        hd_note_mentions(&s.history, node, i);
    }
    hd_count_uses(r);
    fold_unread(r);
}
