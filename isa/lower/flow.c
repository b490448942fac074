/* Basic blocks and loops, and where the lanes of each branch meet again.
 *
 * That is the branch's immediate post-dominator, but with early exits left out of the graph: lanes
 * that leave by one never come back, and should not keep the others apart until the end. */
#include "isa/lower/lower.h"

static hd_node *last_node(const hd_routine *r, uint32_t block)
{
    return &r->nodes.items[r->blocks[block].end - 1];
}

static uint32_t target_block(const hd_routine *r, const hd_node *node, uint32_t index)
{
    return r->nodes.items[r->first_nodes[node->targets[index]]].block;
}

static bool ends_block(const hd_node *node)
{
    return node->flow == HD_BRANCHES || node->flow == HD_LEAVES;
}

uint32_t *hd_count_entries(hd_lowering *l)
{
    const hd_routine *r = l->routine;
    uint32_t *entries = hd_scratch(l, r->nodes.count + 1, sizeof *entries);
    for (size_t i = 0; entries && i < r->nodes.count; i++) {
        const hd_node *node = &r->nodes.items[i];
        for (uint32_t k = 0; node->flow == HD_BRANCHES && k < node->target_count; k++)
            entries[r->first_nodes[node->targets[k]]]++;
    }
    return entries;
}

static void find_blocks(hd_lowering *l, hd_routine *r)
{
    size_t count = r->nodes.count;
    uint32_t *leads = hd_count_entries(l);
    r->blocks = hd_scratch(l, count + 1, sizeof *r->blocks);
    if (!leads || !r->blocks)
        return;
    leads[0] = true;
    const hd_basic_block blank = {.first_in = HD_NOWHERE, .loop_start = HD_NOWHERE};
    for (uint32_t i = 0; i < count; i++) {
        if (leads[i]) {
            r->blocks[r->block_count] = blank;
            r->blocks[r->block_count++].first = i;
        }
        leads[i + 1] |= ends_block(&r->nodes.items[i]);
        r->nodes.items[i].block = r->block_count - 1;
        r->blocks[r->block_count - 1].end = i + 1;
    }
    r->blocks[r->block_count] = blank;
}

static void add_edge(hd_lowering *l, hd_routine *r, uint32_t from, uint32_t to)
{
    uint32_t *first_in = &r->blocks[to].first_in;
    if (*first_in != HD_NOWHERE && r->edges.items[*first_in].from == from)
        return;
    if (hd_lower_allocated(l, hd_list_push(&r->edges, (hd_edge){from, to, *first_in, false})))
        *first_in = (uint32_t)r->edges.count - 1;
}

static void find_edges(hd_lowering *l, hd_routine *r)
{
    for (uint32_t b = 0; b < r->block_count; b++) {
        const hd_node *last = last_node(r, b);
        r->blocks[b].first_out = (uint32_t)r->edges.count;
        if (last->flow == HD_LEAVES)
            add_edge(l, r, b, r->block_count);
        for (uint32_t k = 0; last->flow == HD_BRANCHES && k < last->target_count; k++) {
            last->targets[k] = target_block(r, last, k);
            add_edge(l, r, b, last->targets[k]);
        }
        if (!ends_block(last) || last->guard.kind)
            add_edge(l, r, b, b + 1);
        r->blocks[b].end_out = (uint32_t)r->edges.count;
    }
}

/* A loop is taken to be all that lies between a backward branch and its target. */
static void find_loops(hd_lowering *l, hd_routine *r)
{
    uint32_t *polls_before = hd_scratch(l, r->nodes.count + 1, sizeof *polls_before);
    if (!polls_before)
        return;
    for (size_t i = 0; i < r->nodes.count; i++)
        polls_before[i + 1] = polls_before[i] + r->nodes.items[i].polls;
    r->polls = polls_before[r->nodes.count] > 0;
    uint32_t start = HD_NOWHERE, end = 0; /* of the loops that overlap the current block */
    for (uint32_t b = r->block_count; b-- > 0;) {
        const hd_basic_block *block = &r->blocks[b];
        uint32_t top = HD_NOWHERE;
        for (uint32_t e = block->first_out; e < block->end_out; e++)
            top = (uint32_t)hd_min(top, r->edges.items[e].to);
        if (top <= b) {
            bool polls = polls_before[block->end] > polls_before[r->blocks[top].first];
            last_node(r, b)->op.choice[HD_LOOP_CHOICE] = polls ? HD_POLLING_LOOP : HD_PLAIN_LOOP;
            end = start == HD_NOWHERE ? b : end;
            start = (uint32_t)hd_min(start, top);
        }
        if (start == b) {
            for (uint32_t inside = start; inside <= end; inside++)
                r->blocks[inside].loop_start = start;
            start = HD_NOWHERE;
        }
    }
}

/* ---- Early exits ---- */

static uint32_t out_count(const hd_routine *r, uint32_t block)
{
    return r->blocks[block].end_out - r->blocks[block].first_out;
}

static bool only_moves(const hd_routine *r, uint32_t block)
{
    for (uint32_t i = r->blocks[block].first; i < r->blocks[block].end; i++)
        if (!r->nodes.items[i].is_copy && !ends_block(&r->nodes.items[i]))
            return false;
    return true;
}

static bool has_one_way_in(const hd_routine *r, uint32_t block)
{
    return r->edges.items[r->blocks[block].first_in].next_in == HD_NOWHERE;
}

static bool was_a_loop(const hd_routine *r, uint32_t block)
{
    for (uint32_t i = r->blocks[block].first; i < r->blocks[block].end; i++)
        if (r->nodes.items[i].copy)
            return true;
    return false;
}

/* Whether the block leads straight to the end, sharing no real work with any other path. */
static bool is_way_out(const hd_routine *r, uint32_t block)
{
    enum { LONGEST = 64 };
    bool is_shared = false;
    for (unsigned length = 0; block != r->block_count; length++) {
        is_shared |= !has_one_way_in(r, block);
        if (length == LONGEST || out_count(r, block) != 1 || was_a_loop(r, block) ||
            (is_shared && !only_moves(r, block)))
            return false;
        block = r->edges.items[r->blocks[block].first_out].to;
    }
    return true;
}

/* Numbers, in post-order from `*count` up, the blocks that reach `root` without an escape. */
typedef struct {
    uint32_t *numbers, *order, *stack, *next_edges;
    uint32_t count;
    uint64_t steps;
} backward_search;

static void search_from(const hd_routine *r, backward_search *s, uint32_t root)
{
    uint32_t depth = 0;
    s->stack[depth++] = root;
    s->numbers[root] = HD_NOWHERE;
    s->next_edges[root] = r->blocks[root].first_in;
    while (depth) {
        uint32_t block = s->stack[depth - 1];
        if (s->next_edges[block] == HD_NOWHERE) {
            s->order[s->count] = block;
            s->numbers[block] = ++s->count;
            depth--;
            continue;
        }
        const hd_edge *edge = &r->edges.items[s->next_edges[block]];
        s->next_edges[block] = edge->next_in;
        if (!edge->is_escape && !s->numbers[edge->from]) {
            s->numbers[edge->from] = HD_NOWHERE;
            s->next_edges[edge->from] = r->blocks[edge->from].first_in;
            s->stack[depth++] = edge->from;
        }
    }
}

/* Every way out of a branch is an escape, but for the last ones, which blocks need to end at all.
 */
static void find_escapes(hd_routine *r, backward_search *s)
{
    for (hd_edge *edge = r->edges.items; edge < r->edges.items + r->edges.count; edge++)
        edge->is_escape = out_count(r, edge->from) > 1 && is_way_out(r, edge->to);
    search_from(r, s, r->block_count);
    for (size_t e = r->edges.count; e-- > 0;) {
        hd_edge *edge = &r->edges.items[e];
        if (edge->is_escape && !s->numbers[edge->from]) {
            edge->is_escape = false;
            search_from(r, s, edge->from);
        }
    }
}

/* ---- Post-dominators, after Cooper, Harvey and Kennedy ---- */

static uint32_t common_dominator(backward_search *s, const uint32_t *dominators, uint32_t a,
                                 uint32_t b)
{
    for (; a != b; s->steps++) {
        if (s->numbers[a] < s->numbers[b])
            a = dominators[a];
        else
            b = dominators[b];
    }
    return a;
}

static void find_dominators(hd_lowering *l, const hd_routine *r, backward_search *s,
                            uint32_t *dominators)
{
    for (uint32_t b = 0; b < r->block_count; b++)
        dominators[b] = HD_NOWHERE;
    dominators[r->block_count] = r->block_count;
    for (bool changed = true; changed && !l->failed;) {
        changed = false;
        for (uint32_t i = s->count - 1; i-- > 0 && hd_spend(l, s->steps);) {
            uint32_t b = s->order[i], found = HD_NOWHERE;
            s->steps = out_count(r, b);
            for (uint32_t e = r->blocks[b].first_out; e < r->blocks[b].end_out; e++) {
                const hd_edge *edge = &r->edges.items[e];
                if (!edge->is_escape && dominators[edge->to] != HD_NOWHERE)
                    found = found == HD_NOWHERE ? edge->to
                                                : common_dominator(s, dominators, found, edge->to);
            }
            changed |= dominators[b] != found;
            dominators[b] = found;
        }
    }
}

static void find_rejoins(hd_lowering *l, hd_routine *r)
{
    size_t count = (size_t)r->block_count + 1;
    uint32_t *memory = hd_scratch(l, 5 * count, sizeof *memory);
    if (!memory)
        return;
    backward_search s = {memory, memory + count, memory + 2 * count, memory + 3 * count, 0, 0};
    uint32_t *dominators = memory + 4 * count;
    find_escapes(r, &s);
    memset(s.numbers, 0, count * sizeof *s.numbers);
    s.count = 0;
    search_from(r, &s, r->block_count);
    find_dominators(l, r, &s, dominators);

    r->exit = HD_NOWHERE;
    for (uint32_t b = 0; b < r->block_count; b++) {
        const hd_basic_block *block = &r->blocks[b];
        hd_node *last = last_node(r, b);
        uint32_t ways = 0;
        for (uint32_t e = block->first_out; e < block->end_out; e++)
            ways += !r->edges.items[e].is_escape;
        if (ways > 1 && dominators[b] < r->block_count)
            last->rejoin = dominators[b];
        if (b && !strcmp(last->form->pattern, "exit") && !last->guard.kind &&
            block->first_in != HD_NOWHERE && !has_one_way_in(r, b) && only_moves(r, b))
            r->exit = b;
    }
}

void hd_find_flow(hd_lowering *l)
{
    static void (*const steps[])(hd_lowering *, hd_routine *) = {find_blocks, find_edges,
                                                                 find_loops, find_rejoins};
    for (size_t i = 0; i < HD_COUNT(steps) && !l->failed; i++)
        steps[i](l, l->routine);
}
