/* Finds counted loops, and how far ptxas would unroll each. The limits are in nodes, and come from
 * what CUDA 13's ptxas does with loops of growing size. */
#include "isa/lower/loops.h"

#include <assert.h>

enum {
    TIMES = 4, /* where the count is not known, and the body is at most: */
    MOST_WITH_LOADS = 36,
    MOST_WITH_SHARED = 28,
    MOST_WITHOUT = 18,

    MOST_KNOWN = 64, /* where it is known; or if more than the counter turns constant: */
    MOST_INDEXING = 256,
    MOST_COMPLETE = 2048, /* and all copies together, if no loop is left */
    MOST_PARTIAL = 320,
    MOST_TRIPS = 1 << 16,
    LONGEST_APPROACH = 256,
};

/* The only node of the loop that writes the value. With several, or a guard, the branch. */
static const hd_node *writer_of(const hd_routine *r, const hd_counted_loop *p, hd_value value)
{
    const hd_node *found = NULL, *branch = &r->nodes.items[p->end - 1];
    for (const hd_node *node = &r->nodes.items[p->first]; node < branch; node++)
        HD_EACH_BIT(k, node->results)
            if (hd_same_value(node->values[k], value))
                found = found || node->guard.kind ? branch : node;
    return found;
}

const hd_node *hd_initialiser(const hd_node *nodes, const hd_counted_loop *p, hd_value value)
{
    for (uint32_t i = p->first; i-- > p->approach;)
        HD_EACH_BIT(k, nodes[i].results)
            if (hd_same_value(nodes[i].values[k], value))
                return nodes[i].guard.kind ? NULL : &nodes[i];
    return NULL;
}

static bool read_relation(hd_counted_loop *p, const hd_node *test, bool negated)
{
    /* In the order of their bits. */
    static const char *const starts[] = {"setp.lt.", "setp.eq.", "setp.le.",
                                         "setp.gt.", "setp.ne.", "setp.ge."};
    const char *spelling = test->statement->spelling;
    for (unsigned i = 0; i < HD_COUNT(starts); i++) {
        const size_t length = strlen(starts[i]);
        if (strncmp(spelling, starts[i], length) != 0)
            continue;
        const char *type = spelling + length;
        p->goes_on = (uint8_t)((i + 1) ^ (negated ? HD_LESS | HD_EQUAL | HD_GREATER : 0));
        p->is_signed = type[0] == 's';
        return (p->is_signed || type[0] == 'u') &&
               (!strcmp(type + 1, "32") || !strcmp(type + 1, "64"));
    }
    return false;
}

/* Recognises `add counter, counter, CONSTANT`, then `setp p, counter, bound`, then `@p bra`. */
static bool is_counted(const hd_routine *r, hd_counted_loop *p)
{
    const hd_value guard = r->nodes.items[p->end - 1].guard;
    const hd_node *test = writer_of(r, p, guard);
    if (!test || test->role != HD_ROLE_COMPARE || !hd_same_value(test->values[0], guard) ||
        !read_relation(p, test, guard.negated))
        return false;
    p->test = (uint32_t)(test - r->nodes.items);
    p->counter = test->values[2];
    p->bound = test->values[3];
    const hd_node *sum = writer_of(r, p, p->counter);
    if (!sum || sum > test || sum->role != HD_ROLE_ADD || writer_of(r, p, p->bound))
        return false;
    p->step = sum->values[2];
    return p->step.kind == HD_CONSTANT && hd_same_value(sum->values[1], p->counter);
}

/* The constant that a move gives, or that it passes on from a register that holds nothing else. */
static bool moves_constant(const hd_routine *r, const hd_node *node, uint64_t *bits)
{
    if (!node || !node->is_copy)
        return false;
    const hd_value from = node->values[1];
    if (from.kind == HD_VIRTUAL && r->uses[from.bits].writes == 1)
        node = &r->nodes.items[r->uses[from.bits].writer];
    *bits = node->values[1].bits;
    return node->is_copy && !node->guard.kind && node->values[1].kind == HD_CONSTANT;
}

static uint32_t count_trips(hd_lowering *l, const hd_counted_loop *p)
{
    const hd_routine *r = l->routine;
    uint64_t counter = 0;
    if (p->bound.kind != HD_CONSTANT ||
        !moves_constant(r, hd_initialiser(r->nodes.items, p, p->counter), &counter))
        return 0;
    /* With the bits at the top, unsigned arithmetic does for both widths. */
    const unsigned shift = p->counter.file == HD_ROWS64 ? 0 : 32;
    const uint64_t sign = (uint64_t)p->is_signed << 63, bound = (p->bound.bits << shift) ^ sign;
    for (uint32_t trips = 1; trips <= MOST_TRIPS && hd_spend(l, 1); trips++) {
        const uint64_t value = ((counter += p->step.bits) << shift) ^ sign;
        if (!(p->goes_on & (value < bound ? HD_LESS : value == bound ? HD_EQUAL : HD_GREATER)))
            return trips;
    }
    return 0;
}

static bool steps_another_constant(const hd_routine *r, const hd_counted_loop *p)
{
    uint64_t start = 0;
    for (const hd_node *node = &r->nodes.items[p->first]; node < &r->nodes.items[p->end]; node++)
        if (node->role == HD_ROLE_ADD && node->values[2].kind == HD_CONSTANT &&
            hd_same_value(node->values[0], node->values[1]) &&
            !hd_same_value(node->values[0], p->counter) &&
            moves_constant(r, hd_initialiser(r->nodes.items, p, node->values[0]), &start))
            return true;
    return false;
}

static bool reads_result_of(const hd_node *node, const hd_node *earlier)
{
    HD_EACH_BIT(k, node->registers & ~node->results)
        HD_EACH_BIT(result, earlier->registers & earlier->results)
            if (hd_register_at(node, k) == hd_register_at(earlier, result))
                return true;
    return false;
}

/* Whether the loop has an atomic, or a store to global memory that depends on a load from there. */
static bool updates_memory(const hd_routine *r, const hd_counted_loop *p)
{
    static_assert(MOST_WITH_LOADS <= 64, "a bit for each node");
    const hd_node *body = &r->nodes.items[p->first];
    uint64_t loaded = 0;
    for (uint32_t i = 0; i < p->end - p->first; i++) {
        const uint8_t *choice = body[i].op.choice;
        const bool is_access = body[i].role == HD_ROLE_ACCESS,
                   is_global = is_access && choice[HD_ACCESS_SPACE] <= HD_GLOBAL;
        bool depends = is_global && choice[HD_ACCESS_KIND] == HD_LOAD;
        HD_EACH_BIT(earlier, loaded)
            depends |= reads_result_of(&body[i], &body[earlier]);
        if (is_access && (choice[HD_ACCESS_KIND] >= HD_ATOMIC ||
                          (is_global && depends && choice[HD_ACCESS_KIND] == HD_STORE)))
            return true;
        loaded |= (uint64_t)depends << i;
    }
    return false;
}

static bool count_varies(hd_lowering *l, const hd_counted_loop *p)
{
    if (!l->routine->varies)
        hd_guess_varying(l);
    return !l->failed && (hd_varies(l->routine, p->counter) || hd_varies(l->routine, p->bound));
}

/* `spaces` has a bit for each that the loop loads from. */
static uint32_t choose_times(hd_lowering *l, const hd_counted_loop *p, uint32_t spaces)
{
    const hd_routine *r = l->routine;
    const uint32_t size = p->end - p->first;
    if (p->trips && (size <= MOST_KNOWN || steps_another_constant(r, p)) &&
        p->trips * size <= MOST_COMPLETE && p->trips <= UINT8_MAX)
        return p->trips;
    for (uint32_t times = p->trips && size <= MOST_KNOWN ? MOST_PARTIAL / size : 0; times >= TIMES;
         times--)
        if (p->trips % times == 0)
            return times;
    const uint32_t most = spaces & ~(1U << HD_SHARED) ? MOST_WITH_LOADS
                          : spaces                    ? MOST_WITH_SHARED
                                                      : MOST_WITHOUT;
    return size <= most && !(updates_memory(r, p) && count_varies(l, p)) ? TIMES : 0;
}

bool hd_find_loop(hd_lowering *l, const uint32_t *entries, uint32_t last, hd_counted_loop *p)
{
    const hd_routine *r = l->routine;
    const hd_node *nodes = r->nodes.items, *branch = &nodes[last];
    if (branch->flow != HD_BRANCHES || branch->is_indexed || !branch->guard.kind)
        return false;
    *p = (hd_counted_loop){.first = r->first_nodes[branch->targets[0]], .end = last + 1};
    if (p->first > last || p->end - p->first > MOST_INDEXING)
        return false;
    uint32_t spaces = 0;
    for (uint32_t i = p->first; i < last; i++) {
        const hd_node *node = &nodes[i];
        if (!hd_can_move(node) || node->role == HD_ROLE_MOVABLE || node->polls ||
            node->statement->forbids_unrolling || entries[i + 1])
            return false;
        spaces |= (uint32_t)hd_is_plain_load(node) << node->op.choice[HD_ACCESS_SPACE] % 32;
    }
    p->approach = p->first;
    while (p->approach && entries[p->approach] == (p->approach == p->first) &&
           p->first - p->approach < LONGEST_APPROACH)
        p->approach--;
    if (!is_counted(r, p))
        return false;
    p->trips = count_trips(l, p);
    p->times = choose_times(l, p, spaces);
    return p->times;
}
