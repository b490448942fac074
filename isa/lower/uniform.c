/* Which registers may differ between the lanes of a warp, and which blocks only some lanes may
 * reach, as ptxas would find. No result depends on that being right. */
#include "isa/lower/lower.h"

enum { MOST_ROUNDS = 6 };

static bool gives_varying(const hd_routine *r, const hd_node *node)
{
    const uint8_t *choice = node->op.choice;
    if (node->role == HD_ROLE_ACCESS
            ? choice[HD_ACCESS_KIND] != HD_LOAD || choice[HD_ACCESS_SPACE] == HD_LOCAL
            : node->role == HD_ROLE_NONE || node->role == HD_ROLE_MOVABLE)
        return true;
    if (node->role == HD_ROLE_PURE && node->op.base.cost == HD_COST_SPECIAL)
        return hd_specials[choice[0]].varies == HD_BY_THREAD;
    HD_EACH_BIT(k, node->registers & ~node->results)
        if (r->varies[hd_register_at(node, k)])
            return true;
    return false;
}

/* Lanes that leave for good part from nobody. Gives whether that is news. */
static bool note_branch(hd_lowering *l, hd_node *branch)
{
    const hd_routine *r = l->routine;
    if (branch->flow != HD_BRANCHES || branch->diverges || branch->rejoin == HD_NOWHERE ||
        !(hd_varies(r, branch->guard) || hd_varies(r, branch->values[0])))
        return false;
    const uint32_t first = (uint32_t)hd_min(branch->targets[0], branch->block + 1);
    const uint32_t end = (uint32_t)hd_max(branch->rejoin, branch->block + 1);
    for (uint32_t b = first; b < end && hd_spend(l, 1); b++)
        r->blocks[b].is_divergent = true;
    return branch->diverges = true;
}

void hd_find_varying(hd_lowering *l)
{
    hd_routine *r = l->routine;
    r->varies = hd_scratch(l, r->virtual_count, sizeof *r->varies);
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
            changed |= note_branch(l, node);
        }
    }
}
