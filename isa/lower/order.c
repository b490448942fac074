/* What the stages that move nodes have in common. */
#include "isa/lower/lower.h"

void hd_note_registers(hd_node *node)
{
    node->registers = (uint32_t)(node->guard.kind == HD_VIRTUAL) << HD_MAX_OPERANDS;
    for (unsigned k = 0; k < node->value_count; k++) {
        const hd_value_kind kind = node->values[k].kind;
        node->registers |= (uint32_t)(kind == HD_VIRTUAL) << k;
        if (kind == HD_FIXED)
            node->role = HD_ROLE_NONE;
    }
}

void hd_count_uses(hd_routine *r)
{
    memset(r->uses, 0, r->virtual_count * sizeof *r->uses);
    for (uint32_t i = 0; i < r->nodes.count; i++) {
        hd_node *node = &r->nodes.items[i];
        HD_EACH_BIT(k, node->is_folded ? 0 : node->registers) {
            hd_usage *use = &r->uses[hd_register_at(node, k)];
            if (node->results >> k & 1) {
                use->writes++;
                use->writer = i;
            } else {
                use->reads++;
            }
        }
    }
}

hd_history hd_new_history(hd_lowering *l)
{
    return (hd_history){hd_scratch(l, l->routine->virtual_count, sizeof(uint32_t)),
                        hd_scratch(l, l->routine->virtual_count, sizeof(uint32_t))};
}

void hd_note_mentions(const hd_history *history, const hd_node *node, uint32_t index)
{
    HD_EACH_BIT(k, node->registers) {
        history->last_mentions[hd_register_at(node, k)] = index + 1;
        if (node->results >> k & 1)
            history->last_writes[hd_register_at(node, k)] = index + 1;
    }
}

uint32_t *hd_new_ranks(hd_lowering *l)
{
    const size_t count = l->routine->nodes.count;
    uint32_t *ranks = hd_scratch(l, count, sizeof *ranks);
    for (uint32_t i = 0; ranks && i < count; i++)
        ranks[i] = i;
    return ranks;
}

void hd_bound_blocks(hd_routine *r)
{
    for (uint32_t i = 0; i < r->nodes.count; i++) {
        hd_basic_block *block = &r->blocks[r->nodes.items[i].block];
        if (!i || r->nodes.items[i - 1].block != r->nodes.items[i].block)
            block->first = i;
        block->end = i + 1;
    }
}

void hd_rearrange(hd_lowering *l, const uint32_t *ranks)
{
    hd_routine *r = l->routine;
    hd_node *nodes = r->nodes.items;
    const uint32_t count = (uint32_t)r->nodes.count;
    size_t rank_count = 0;
    for (uint32_t i = 0; i < count; i++)
        rank_count = hd_max(rank_count, ranks[i] + 1);
    uint32_t *places = hd_scratch(l, rank_count + 1 + count, sizeof *places);
    if (!places)
        return;
    uint32_t *comes_from = places + rank_count + 1;
    for (uint32_t i = 0; i < count; i++)
        places[ranks[i] + 1]++;
    for (size_t i = 0; i < rank_count; i++)
        places[i + 1] += places[i];
    for (uint32_t i = 0; i < count; i++)
        comes_from[places[ranks[i]]++] = i;
    for (uint32_t start = 0; start < count; start++) { /* a cycle at a time: nodes are large */
        if (comes_from[start] == start)
            continue;
        const hd_node held = nodes[start];
        for (uint32_t to = start, from; comes_from[to] != to; to = from) {
            from = comes_from[to];
            nodes[to] = *(from == start ? &held : &nodes[from]);
            comes_from[to] = to;
        }
    }
    hd_bound_blocks(r);
}
