/* Machine instructions that stand for no PTX instruction and that little waits for. Each takes an
 * issue slot together with a neighbour, and costs the host nothing. */
#include "isa/lower/lower.h"

enum { FIRST_WITH_DESCRIPTORS = 80, FIRST_WITH_FEW_CONSTANT_OPERANDS = 90 };
enum { HELD_CONSTANTS = 16, RETURN_ADDRESS_MOVES = 2, CONVERGENCE_SLOTS = 2 };

/* The latest constants and parameters that were moved to registers. */
typedef struct {
    hd_value values[HELD_CONSTANTS];
    uint32_t count;
} held;

static unsigned words_to_move(held *h, hd_value value)
{
    for (size_t i = 0; i < HELD_CONSTANTS; i++)
        if (hd_same_value(h->values[i], value))
            return 0;
    h->values[h->count++ % HELD_CONSTANTS] = value;
    return value.file;
}

/* Arithmetic takes one constant or parameter as an operand. An access takes none but the offset
 * in its address, and zero is always there. Loops find theirs in registers. */
static unsigned moves_for(const hd_lowering *l, held *h, const hd_node *node)
{
    const bool is_access = node->role == HD_ROLE_ACCESS;
    const bool is_looped = l->routine->blocks[node->block].loop_start != HD_NOWHERE;
    const bool has_few = hd_machine_of(l) >= FIRST_WITH_FEW_CONSTANT_OPERANDS;
    bool has_room = !is_access;
    unsigned moves = 0;
    for (unsigned k = node->value_count;
         k-- > (is_access && node->op.choice[HD_ACCESS_SPACE] > HD_GLOBAL);) {
        const hd_value value = node->values[k];
        if (value.kind != HD_UNIFORM && (value.kind != HD_CONSTANT || !value.bits))
            continue;
        if (!has_room)
            moves += is_looped ? 0 : words_to_move(h, value);
        else if (has_few && value.kind == HD_UNIFORM) /* ULDC */
            moves += !is_looped && words_to_move(h, value);
        else if (has_few && node->op.base.cost == HD_COST_FP64 && (uint32_t)value.bits) /* UMOV */
            moves += words_to_move(h, value);
        has_room = false;
    }
    return moves;
}

static bool has_plain_operands(const hd_node *node)
{
    return node->role == HD_ROLE_ACCESS || node->role == HD_ROLE_SUBROUTINE ||
           (node->role >= HD_ROLE_PURE && !(node->op.base.count > 1 && node->role == HD_ROLE_PURE));
}

/* PRMT extends 16 bits for a comparison, and takes a vector of bytes or halves apart. */
static unsigned moves_for_parts(const hd_node *node)
{
    const uint8_t *choice = node->op.choice;
    if (node->role == HD_ROLE_COMPARE)
        return node->op.base.cost == HD_COST_INT && hd_types[node->op.types[0]].bits == 16;
    if (node->role != HD_ROLE_ACCESS || choice[HD_ACCESS_ELEMENT_BYTES] >= sizeof(uint32_t))
        return 0;
    return choice[HD_ACCESS_ELEMENTS] -
           (unsigned)hd_div_ceil(choice[HD_ACCESS_ELEMENTS] * choice[HD_ACCESS_ELEMENT_BYTES],
                                 sizeof(uint32_t));
}

static void note_guards(hd_routine *r)
{
    hd_count_uses(r);
    for (const hd_node *node = r->nodes.items; node < r->nodes.items + r->nodes.count; node++)
        if (node->guard.kind && r->uses[node->guard.bits].writes)
            r->nodes.items[r->uses[node->guard.bits].writer].steers |=
                node->op.base.cost == HD_COST_CONTROL ? HD_STEERS_BRANCH : HD_STEERS_OTHERS;
}

void hd_add_overheads(hd_lowering *l)
{
    const hd_routine *r = l->routine;
    bool *is_rejoin = hd_scratch(l, r->block_count, sizeof *is_rejoin), needs_descriptor = false;
    held h = {0};
    if (!is_rejoin)
        return;
    note_guards(l->routine);
    for (hd_node *node = r->nodes.items; node < r->nodes.items + r->nodes.count; node++) {
        if (has_plain_operands(node))
            node->extra_slots += (uint8_t)(moves_for(l, &h, node) + moves_for_parts(node));
        if (node->flow == HD_CALLS)
            node->extra_slots += RETURN_ADDRESS_MOVES;
        /* BSSY and BSYNC */
        if (node->diverges && node->op.base.cost == HD_COST_CONTROL && node->rejoin != r->exit &&
            !is_rejoin[node->rejoin]) {
            is_rejoin[node->rejoin] = true;
            r->nodes.items[r->blocks[node->rejoin].first].extra_slots += CONVERGENCE_SLOTS;
        }
        needs_descriptor |= node->op.base.cost == HD_COST_MEMORY;
    }
    if (!r->function->is_kernel)
        return;
    r->nodes.items[0].extra_slots++; /* the stack pointer */
    if (needs_descriptor && hd_machine_of(l) >= FIRST_WITH_DESCRIPTORS)
        r->nodes.items[0].extra_slots++;
}
