/* The operation that stands before a bundle, and that alone the pipeline sees. It has the bundle's
 * count of instructions, and the registers by which the bundle meets other code. */
#include "isa/lower/lower.h"

static bool is_among(const hd_node *leader, uint32_t mask, hd_value value)
{
    HD_EACH_BIT(k, mask)
        if (hd_same_value(leader->values[k], value))
            return true;
    return false;
}

static void lead_fused(hd_lowering *l, hd_node *leader, const hd_node *first)
{
    unsigned count = 0;
    uint32_t internal = 0;
    hd_change_form(l, leader, "<fused>");
    for (const hd_node *node = first; node <= first + first->followers; node++) {
        HD_EACH_BIT(k, node->registers & ~node->results & hd_low_bits(HD_MAX_OPERANDS)) {
            const hd_value value = node->values[k];
            if (!is_among(leader, leader->results, value))
                leader->values[count++] = value;
            else if (l->routine->uses[value.bits].reads == 1)
                HD_EACH_BIT(own, leader->results)
                    internal |= (uint32_t)(hd_same_value(leader->values[own], value)) << own;
        }
        HD_EACH_BIT(k, node->results) {
            leader->results |= 1U << count;
            leader->values[count++] = node->values[k];
        }
        if (node->sets_cost)
            leader->statement = node->statement;
    }
    HD_EACH_BIT(k, internal)
        leader->values[k] = (hd_value){0};
    leader->results &= ~internal;
    leader->value_count = (uint8_t)count;
    leader->role = HD_ROLE_PURE;
}

static void lead_merged(hd_lowering *l, hd_node *leader, const hd_node *first)
{
    const unsigned count = 1U + first->followers;
    hd_change_form(l, leader, "<merged>");
    uint8_t *choice = memcpy(leader->op.choice, first->op.choice, sizeof first->op.choice);
    choice[HD_ACCESS_ELEMENTS] = (uint8_t)count;
    choice[HD_ACCESS_WIDE] = (uint8_t)(choice[HD_ACCESS_WIDE] ? hd_low_bits(count) : 0);
    leader->op.offset = first->op.offset;
    leader->role = HD_ROLE_ACCESS;
    leader->value_count = (uint8_t)(1 + count);
    leader->values[0] = first->values[0];
    for (unsigned i = 0; i < count; i++)
        leader->values[1 + i] = first[i].values[1];
    leader->results = (uint32_t)hd_low_bits(count) << 1;
}

hd_node hd_take_leader(hd_lowering *l, hd_node *first)
{
    hd_node leader = {.statement = first->statement, .guard = first->guard, .copy = first->copy};
    (first->bundle == HD_FUSED ? lead_fused : lead_merged)(l, &leader, first);
    leader.op.parts = (uint8_t)(1 + first->followers);
    leader.op.base.line = leader.statement->place.line;
    for (hd_node *node = first; node <= first + first->followers; node++) {
        leader.op.folded = (uint8_t)(leader.op.folded + hd_instructions_of(node));
        node->op.counted = node->op.folded = 0;
    }
    hd_note_registers(&leader);
    return leader;
}
