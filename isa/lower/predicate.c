/* Short forward branches, which ptxas turns into guards. They stay branches here, so that what no
 * lane runs is not counted, but they cost no jump, and the scheduler moves each with what it skips.
 * A load from device memory goes before its branch, under the branch's guard. */
#include "isa/lower/lower.h"

enum { MOST_OPERATIONS = 8, MOST_NODES = 32, MOST_BLOCKS = 6 };

static bool is_plain_branch(const hd_node *node)
{
    return node->flow == HD_BRANCHES && !node->is_indexed;
}

static bool is_entered_only_from(const hd_routine *r, uint32_t block, uint32_t first)
{
    for (uint32_t e = r->blocks[block].first_in; e != HD_NOWHERE; e = r->edges.items[e].next_in)
        if (r->edges.items[e].from < first || r->edges.items[e].from >= block)
            return false;
    return true;
}

/* The machine instructions from node `first` to `end`, but for branches. */
static unsigned slots_among(const hd_node *first, const hd_node *end)
{
    unsigned slots = 0;
    for (const hd_node *node = first; node < end; node += 1 + node->followers)
        slots += is_plain_branch(node) ? 0 : hd_leading_node(node)->op.base.count;
    return slots;
}

/* Whether the blocks between `top` and `join` are few, short, and lead only forward to `join`. */
static bool is_short(const hd_routine *r, uint32_t top, uint32_t join)
{
    if (join <= top || join - top > MOST_BLOCKS ||
        r->blocks[join].first - r->blocks[top].end > MOST_NODES)
        return false;
    for (uint32_t b = top + 1; b < join; b++)
        if (!is_entered_only_from(r, b, top))
            return false;
    unsigned instructions = 0;
    for (uint32_t i = r->blocks[top].end - 1; i < r->blocks[join].first; i++) {
        const hd_node *node = &r->nodes.items[i];
        if (is_plain_branch(node) ? node->targets[0] <= node->block || node->targets[0] > join
                                  : !hd_can_move(node))
            return false;
        instructions += hd_instructions_of(node);
    }
    return slots_among(&r->nodes.items[r->blocks[top].end],
                       &r->nodes.items[r->blocks[join].first]) <= MOST_OPERATIONS &&
           instructions <= HD_MAX_FOLDED;
}

/* How many nodes, up to the last load from device memory, can run before the branch. */
static uint32_t hoistable(const hd_node *branch, uint32_t size)
{
    uint32_t count = 0;
    for (uint32_t i = 1; i < size; i++) { /* one must stay, to count the others */
        const hd_node *node = &branch[i];
        if (node->guard.kind || node->bundle == HD_MERGED ||
            (node->role < HD_ROLE_PURE && !hd_is_plain_load(node)))
            break;
        HD_EACH_BIT(k, node->results)
            if (hd_same_value(node->values[k], branch->guard))
                return count;
        if (node->role == HD_ROLE_ACCESS && node->op.choice[HD_ACCESS_SPACE] != HD_SHARED)
            count = i;
    }
    return count;
}

static uint32_t reads_among(hd_node *first, const hd_node *end, uint64_t wanted)
{
    uint32_t reads = 0;
    for (hd_node *node = first; node < end; node++)
        HD_EACH_BIT(k, node->registers & ~node->results)
            reads += hd_register_at(node, k) == wanted;
    return reads;
}

/* Gives where the branch is afterwards. */
static hd_node *hoist_loads(hd_routine *r, hd_node *branch, uint32_t size)
{
    const uint32_t count = hoistable(branch, size);
    if (!count)
        return branch;
    hd_node *stays = branch + count + 1;
    for (hd_node *node = branch + 1; node < stays; node++) {
        HD_EACH_BIT(k, node->results) {
            const uint64_t result = hd_register_at(node, k);
            if (r->uses[result].reads != reads_among(node + 1, branch + size + 1, result) ||
                r->uses[result].writes != 1)
                node->keeps_old_values = true;
        }
        node->guard = branch->guard;
        node->guard.negated = !branch->guard.negated;
        node->is_hoisted = true;
        node->block = branch->block;
        hd_note_registers(node);
        stays->op.folded = (uint8_t)(stays->op.folded + hd_instructions_of(node));
        node->op.counted = node->op.folded = 0;
    }
    const hd_node held = *branch;
    memmove(branch, branch + 1, count * sizeof *branch);
    branch[count] = held;
    r->blocks[held.block].end += count;
    r->blocks[held.block + 1].first += count;
    return branch + count;
}

/* nvcc often branches over a jump, where machine code has the opposite branch alone, and jumps to
 * what comes next. */
static bool is_needless(const hd_routine *r, const hd_node *branch)
{
    const hd_node *next = branch + 1;
    if (!branch->guard.kind)
        return branch->targets[0] == branch->block + 1;
    return branch->targets[0] == branch->block + 2 && is_plain_branch(next) && !next->guard.kind &&
           is_entered_only_from(r, next->block, branch->block);
}

void hd_predicate(hd_lowering *l)
{
    hd_routine *r = l->routine;
    for (uint32_t top = 0; top < r->block_count; top++) {
        hd_node *branch = &r->nodes.items[r->blocks[top].end - 1];
        const uint32_t join = branch->rejoin;
        if (!is_plain_branch(branch))
            continue;
        if (join == HD_NOWHERE || !is_short(r, top, join)) {
            if (is_needless(r, branch))
                hd_change_form(l, branch, "<skip>");
            continue;
        }
        const hd_node *end = &r->nodes.items[r->blocks[join].first];
        if (join == top + 2 && branch->targets[0] == join && end[-1].flow == HD_FALLS_THROUGH)
            branch = hoist_loads(r, branch, (uint32_t)(end - branch - 1));
        for (hd_node *node = branch; node < end; node++) {
            if (!is_plain_branch(node))
                continue;
            hd_change_form(l, node, "<skip>");
            node->skipped_slots =
                (uint8_t)slots_among(node + 1, &r->nodes.items[r->blocks[node->targets[0]].first]);
        }
        if (is_entered_only_from(r, join, top) && join != r->exit) {
            branch->bundle = HD_SKIPPED;
            branch->followers = (uint8_t)(end - branch - 1);
        }
        top = join - 1;
    }
}
