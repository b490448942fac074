/* Dependences: through registers, through memory, and among the branches that a stretch spans. */
#include "isa/lower/stretch.h"

static void add_item(hd_item_set *set, uint32_t item)
{
    set->words[item / 64] |= hd_bit(item % 64);
}

static void order(hd_stretch *s, uint64_t earlier, uint32_t later)
{
    if (earlier >= later) /* itself, or HD_NOWHERE */
        return;
    s->items[later].awaited += !hd_has_item(&s->items[earlier].later, later);
    add_item(&s->items[earlier].later, later);
}

static hd_local *local_of(hd_stretch *s, uint64_t number)
{
    uint32_t *index = &s->local_numbers[number];
    if (*index >= s->local_count || s->locals[*index].number != number) {
        *index = s->local_count++;
        s->locals[*index] = (hd_local){(uint32_t)number, HD_NOWHERE, HD_NOWHERE, {{0}}};
    }
    return &s->locals[*index];
}

static void add_registers(hd_stretch *s, uint32_t item, uint32_t index)
{
    const hd_node *node = &s->routine->nodes.items[index];
    HD_EACH_BIT(k, node->registers & ~node->results) {
        hd_local *local = local_of(s, hd_register_at(node, k));
        order(s, local->writer, item);
        if (local->writer < item)
            add_item(&s->items[local->writer].readers, item);
        add_item(&local->mentions, item);
    }
    HD_EACH_BIT(k, node->results) {
        hd_local *local = local_of(s, hd_register_at(node, k));
        HD_EACH_ITEM(earlier, local->mentions)
        order(s, earlier, item);
        add_item(&local->mentions, item);
        local->writer = item;
        local->write = index;
    }
}

static uint32_t size_of(const hd_node *node)
{
    return node->op.choice[HD_ACCESS_ELEMENT_BYTES] * node->op.choice[HD_ACCESS_ELEMENTS];
}

/* Different offsets from one register do not alias. In shared memory they must be a warp's width
 * apart, for the sake of old programs whose lanes hand each other values there without a barrier.
 */
static bool may_alias(const hd_touch *a, const hd_touch *b)
{
    const uint32_t spaces = a->spaces & b->spaces;
    if (a->node->is_ordered || b->node->is_ordered)
        return true;
    if (!spaces)
        return false;
    if (a->base_write != b->base_write || !hd_same_value(a->node->values[0], b->node->values[0]))
        return true;
    const uint32_t distance = (uint32_t)b->node->op.offset - (uint32_t)a->node->op.offset;
    const uint32_t lanes = spaces >> HD_SHARED & 1 ? HD_LANES : 1;
    return distance < lanes * size_of(a->node) || -distance < lanes * size_of(b->node);
}

static void add_access(hd_stretch *s, uint32_t item, const hd_node *node)
{
    const hd_value base = node->values[0];
    const hd_touch touch = {node, item, hd_spaces_of(node),
                            base.kind == HD_VIRTUAL ? local_of(s, base.bits)->write : HD_NOWHERE};
    const bool loads = hd_is_plain_load(node);
    const hd_touch *others = loads ? s->stores : s->touches;
    for (uint32_t i = loads ? s->store_count : s->touch_count; i-- > 0;) {
        const bool both_store = !loads && !hd_is_plain_load(others[i].node);
        if (both_store || may_alias(&others[i], &touch))
            order(s, others[i].item, item);
    }
    s->touches[s->touch_count++] = touch;
    if (!loads)
        s->stores[s->store_count++] = touch;
}

static bool fits(const hd_stretch *s, const hd_node *node)
{
    const uint32_t size = 1U + node->followers;
    return (hd_can_move(node) || node->bundle == HD_SKIPPED) && s->item_count < HD_MAX_ITEMS &&
           hd_max(s->local_count, s->touch_count) + size * HD_NODE_VALUES <= HD_MAX_LOCALS;
}

void hd_find_stretch(hd_stretch *s, uint32_t first)
{
    const hd_routine *r = s->routine;
    s->item_count = s->local_count = s->touch_count = s->store_count = 0;
    s->last_skip = s->last_fetch = HD_NOWHERE;
    uint32_t at = first, block = r->nodes.items[first].block;
    while (at < r->nodes.count && r->nodes.items[at].block == block &&
           fits(s, &r->nodes.items[at])) {
        const hd_node *node = &r->nodes.items[at];
        const uint32_t item = s->item_count++;
        s->items[item] = (hd_item){.first = at, .end = at + 1 + node->followers};
        for (; at < s->items[item].end; at++) {
            if (r->nodes.items[at].role == HD_ROLE_ACCESS)
                add_access(s, item, &r->nodes.items[at]);
            add_registers(s, item, at);
        }
        if (node->role == HD_ROLE_MOVABLE && node->op.base.cost == HD_COST_MEMORY) {
            order(s, s->last_fetch, item); /* the texture unit answers in order */
            s->last_fetch = item;
        }
        if (node->bundle == HD_SKIPPED) { /* blocks keep their order */
            order(s, s->last_skip, item);
            s->last_skip = item;
            block = node->rejoin;
        }
    }
    if (s->item_count && r->blocks[block].end == at) /* and none is left empty */
        order(s, s->last_skip, s->item_count - 1);
}
