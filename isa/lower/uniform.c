/* Which registers may differ between the lanes of a warp, and which blocks only some lanes may
 * reach, as ptxas would find. Exchanges between lanes keep their places in such blocks: those on
 * one path may be meeting others on another. */
#include "isa/lower/lower.h"

enum { MOST_ROUNDS = 12 };

/* By block. */
typedef struct {
    bool *leads_to_exchange, *parts_lanes;
    uint32_t *walked_from; /* 1 more than the block whose branch last led here */
    uint32_t *stack;
} analysis;

static bool gives_varying(const hd_routine *r, const hd_node *node)
{
    const uint8_t *choice = node->op.choice;
    if (node->role == HD_ROLE_ACCESS
            ? choice[HD_ACCESS_KIND] != HD_LOAD || choice[HD_ACCESS_SPACE] == HD_LOCAL ||
                  choice[HD_ACCESS_SPACE] == HD_GENERIC
            : node->role == HD_ROLE_NONE || node->role == HD_ROLE_MOVABLE)
        return true;
    if (node->role == HD_ROLE_PURE && node->op.base.cost == HD_COST_SPECIAL)
        return hd_specials[choice[0]].varies == HD_BY_THREAD;
    HD_EACH_BIT(k, node->registers & ~node->results)
        if (r->varies[hd_register_at(node, k)])
            return true;
    return false;
}

void hd_guess_varying(hd_lowering *l)
{
    enum { ROUNDS = 2 };
    hd_routine *r = l->routine;
    r->varies = hd_scratch(l, r->virtual_count, sizeof *r->varies);
    for (unsigned round = 0; round < ROUNDS && r->varies; round++)
        for (const hd_node *node = r->nodes.items; node < r->nodes.items + r->nodes.count; node++)
            HD_EACH_BIT(k, gives_varying(r, node) ? node->registers & node->results : 0)
                r->varies[hd_register_at(node, k)] = true;
}

static void find_ways_to_exchanges(const hd_routine *r, const analysis *a)
{
    uint32_t depth = 0;
    for (const hd_node *node = r->nodes.items; node < r->nodes.items + r->nodes.count; node++)
        if ((hd_is_exchange(node) || node->flow == HD_CALLS) && !a->leads_to_exchange[node->block])
            a->leads_to_exchange[a->stack[depth++] = node->block] = true;
    while (depth)
        for (uint32_t e = r->blocks[a->stack[--depth]].first_in; e != HD_NOWHERE;
             e = r->edges.items[e].next_in)
            if (!a->leads_to_exchange[r->edges.items[e].from])
                a->leads_to_exchange[a->stack[depth++] = r->edges.items[e].from] = true;
}

/* Lanes that leave for good part from nobody, unless they have an exchange on their way. */
static bool may_meet_again(const hd_routine *r, const analysis *a, const hd_node *branch)
{
    unsigned ways = 0;
    for (uint32_t e = r->blocks[branch->block].first_out; e < r->blocks[branch->block].end_out; e++)
        ways += a->leads_to_exchange[r->edges.items[e].to];
    return branch->rejoin != HD_NOWHERE || ways > 1;
}

static void mark_until_rejoin(hd_lowering *l, const analysis *a, const hd_node *branch)
{
    const hd_routine *r = l->routine;
    a->stack[0] = branch->block;
    for (uint32_t depth = 1; depth;) {
        const hd_basic_block *from = &r->blocks[a->stack[--depth]];
        for (uint32_t e = from->first_out; e < from->end_out && hd_spend(l, 1); e++) {
            const uint32_t to = r->edges.items[e].to;
            if (to == branch->rejoin || to == r->block_count ||
                a->walked_from[to] == branch->block + 1)
                continue;
            a->walked_from[to] = branch->block + 1;
            r->blocks[to].is_divergent = true;
            a->stack[depth++] = to;
        }
    }
}

/* Gives whether it is news that lanes part there. */
static bool note_branch(hd_lowering *l, const analysis *a, hd_node *branch)
{
    const hd_routine *r = l->routine;
    if (branch->flow != HD_BRANCHES || a->parts_lanes[branch->block] ||
        !(hd_varies(r, branch->guard) || hd_varies(r, branch->values[0])) ||
        !may_meet_again(r, a, branch))
        return false;
    mark_until_rejoin(l, a, branch);
    branch->diverges = branch->rejoin != HD_NOWHERE;
    return a->parts_lanes[branch->block] = true;
}

void hd_find_varying(hd_lowering *l)
{
    hd_routine *r = l->routine;
    const size_t blocks = (size_t)r->block_count + 1;
    const analysis a = {hd_scratch(l, blocks, sizeof(bool)), hd_scratch(l, blocks, sizeof(bool)),
                        hd_scratch(l, blocks, sizeof(uint32_t)),
                        hd_scratch(l, blocks, sizeof(uint32_t))};
    r->varies = hd_scratch(l, r->virtual_count, sizeof *r->varies);
    if (l->failed)
        return;
    find_ways_to_exchanges(r, &a);
    bool changed = true;
    for (unsigned round = 0; changed && round < MOST_ROUNDS && !l->failed; round++) {
        changed = false;
        for (hd_node *node = r->nodes.items; node < r->nodes.items + r->nodes.count; node++) {
            const bool is_varying = gives_varying(r, node);
            HD_EACH_BIT(k, node->registers & node->results) {
                const uint64_t result = hd_register_at(node, k);
                /* What only some lanes write again varies where they meet the others. */
                const bool is_partial =
                    r->uses[result].writes > 1 && r->blocks[node->block].is_divergent;
                if (!r->varies[result] && (is_varying || is_partial))
                    changed = r->varies[result] = true;
            }
            changed |= note_branch(l, &a, node);
        }
    }
    for (uint32_t b = 0; changed && b < r->block_count; b++) /* it has not settled */
        r->blocks[b].is_divergent = true;
}
