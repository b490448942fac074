/* Bundles loads of neighbouring shared words into one of 8 or 16 bytes, where the address is known
 * to be aligned. That knowledge decides only the cost: the wide load checks for itself. */
#include "isa/lower/lower.h"

enum { WIDEST_BITS = 4, WIDEST = 1 << WIDEST_BITS, OPEN_RUNS = 8, MOST_ROUNDS = 4 };

/* ---- Alignment, as a count of low bits that are zero ---- */

static unsigned zeros_of(const uint8_t *zeros, hd_value value)
{
    return value.kind == HD_VIRTUAL    ? zeros[value.bits]
           : value.kind == HD_CONSTANT ? hd_lowest_bit(value.bits | WIDEST)
                                       : 0;
}

static uint64_t zeros_of_result(const uint8_t *zeros, const hd_node *node)
{
    const hd_value *values = node->values;
    const unsigned a = zeros_of(zeros, values[1]), b = zeros_of(zeros, values[2]);
    switch (node->role) {
    case HD_ROLE_COPY:
    case HD_ROLE_FREE:
        return hd_count_bits(node->results) == 1 ? a : 0;
    case HD_ROLE_ADD:
    case HD_ROLE_SUBTRACT:
    case HD_ROLE_LOGIC:
        return hd_min(a, b);
    case HD_ROLE_AND:
        return hd_max(a, b);
    case HD_ROLE_MULTIPLY:
    case HD_ROLE_MULTIPLY_WIDE:
        return a + b;
    case HD_ROLE_MULTIPLY_ADD:
        return hd_min(a + b, zeros_of(zeros, values[3]));
    case HD_ROLE_SHIFT_LEFT:
        return a + (values[2].kind == HD_CONSTANT ? values[2].bits : 0);
    default:
        return 0;
    }
}

/* Starts from the best case, so that a pointer that a loop steps keeps its alignment. */
static void find_zeros(hd_routine *r, uint8_t *zeros)
{
    memset(zeros, WIDEST_BITS, r->virtual_count);
    bool changed = true;
    for (unsigned round = 0; changed && round < MOST_ROUNDS; round++) {
        changed = false;
        for (hd_node *node = r->nodes.items; node < r->nodes.items + r->nodes.count; node++) {
            const uint64_t found = zeros_of_result(zeros, node);
            HD_EACH_BIT(k, node->registers & node->results) {
                uint8_t *known = &zeros[hd_register_at(node, k)];
                changed |= found < *known;
                *known = (uint8_t)hd_min(*known, found);
            }
        }
    }
}

/* ---- Runs of loads at rising offsets ---- */

typedef struct {
    uint32_t members[WIDEST / 4], count, room, instructions;
} run;

typedef struct {
    hd_routine *r;
    uint32_t *ranks;
    uint8_t *zeros;
    hd_history history;
    run runs[OPEN_RUNS];
    uint32_t started;
    uint32_t widest; /* a power of two; higher bits may be set too */
} merger;

static unsigned bytes_of(const hd_node *node)
{
    return node->op.choice[HD_ACCESS_ELEMENT_BYTES];
}

static bool can_merge(const hd_node *node)
{
    const uint8_t *choice = node->op.choice;
    return hd_is_plain_load(node) && choice[HD_ACCESS_SPACE] == HD_SHARED && !node->guard.kind &&
           choice[HD_ACCESS_ELEMENTS] == 1 && bytes_of(node) == 4U * node->values[1].file;
}

static bool continues(const merger *m, const run *open, const hd_node *load)
{
    if (open->count == open->room)
        return false;
    const uint32_t start = open->members[0];
    const hd_node *first = &m->r->nodes.items[start];
    const hd_value base = load->values[0];
    return hd_same_value(base, first->values[0]) && bytes_of(load) == bytes_of(first) &&
           (uint64_t)load->op.offset - (uint64_t)first->op.offset ==
               (uint64_t)open->count * bytes_of(load) &&
           (base.kind != HD_VIRTUAL || m->history.last_writes[base.bits] <= start) &&
           m->history.last_mentions[load->values[1].bits] <= start &&
           open->instructions + hd_instructions_of(load) <= HD_MAX_FOLDED;
}

static void add_load(merger *m, uint32_t index)
{
    const hd_node *load = &m->r->nodes.items[index];
    for (run *open = m->runs; open < m->runs + OPEN_RUNS; open++) {
        if (!continues(m, open, load))
            continue;
        open->members[open->count++] = index;
        open->instructions += hd_instructions_of(load);
        if (open->count % 2)
            return;
        hd_node *first = &m->r->nodes.items[open->members[0]];
        first->bundle = HD_MERGED;
        first->followers = (uint8_t)(open->count - 1);
        for (uint32_t i = 0; i < open->count; i++)
            m->ranks[open->members[i]] = open->members[0];
        return;
    }
    const uint64_t alignment = hd_bit(hd_min(zeros_of(m->zeros, load->values[0]),
                                             hd_lowest_bit((uint64_t)load->op.offset | m->widest)));
    if (alignment > bytes_of(load))
        m->runs[m->started++ % OPEN_RUNS] =
            (run){{index}, 1, (uint32_t)alignment / bytes_of(load), hd_instructions_of(load)};
}

static bool ends_runs(const hd_routine *r, uint32_t index)
{
    const hd_node *node = &r->nodes.items[index];
    return r->blocks[node->block].first == index || !hd_can_move(node) ||
           (node->role == HD_ROLE_ACCESS && !hd_is_plain_load(node) &&
            hd_spaces_of(node) >> HD_SHARED & 1);
}

void hd_merge(hd_lowering *l)
{
    hd_routine *r = l->routine;
    size_t candidates = 0;
    for (size_t i = 0; i < r->nodes.count; i++)
        candidates += can_merge(&r->nodes.items[i]);
    if (candidates < 2)
        return;
    /* Before linking, only what the variables declare is known of their addresses. */
    merger m = {.r = r,
                .widest = WIDEST | (l->ptx->is_relocatable ? l->shared_alignments : 0),
                .ranks = hd_new_ranks(l),
                .zeros = hd_scratch(l, r->virtual_count, 1),
                .history = hd_new_history(l)};
    if (l->failed)
        return;
    find_zeros(r, m.zeros);
    for (uint32_t i = 0; i < r->nodes.count; i++) {
        hd_node *node = &r->nodes.items[i];
        if (ends_runs(r, i))
            memset(m.runs, 0, sizeof m.runs);
        if (can_merge(node))
            add_load(&m, i);
        hd_note_mentions(&m.history, node, i);
    }
    hd_rearrange(l, m.ranks);
}
