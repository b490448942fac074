/* Where all lanes have one address, ptxas combines their integers and lets one lane do the atomic.
 * Shared memory adds only 32-bit integers by itself; for the rest, ptxas writes a loop of
 * compare-and-swap. Not modelled: rounds that are lost to other warps. */
#include "isa/lower/recipes.h"
#include "isa/lower/select.h"

enum { FIRST_WITH_REDUX = 80, FIRST_WITH_POPC_INC = 80 };

static const hd_piece by_count = {HD_COST_INT, 5, 3, 6}; /* VOTE, POPC, IMAD and the election */
static const hd_piece by_hardware = {HD_COST_INT, 1, 0, 1};
static const hd_piece by_redux = {HD_COST_SHUFFLE, 6, 2, 2};
static const hd_piece by_shuffles = {HD_COST_SHUFFLE, 16, 5, 5};
static const hd_piece broadcast = {HD_COST_SHUFFLE, 5, 1, 1};
static const hd_piece swapping = {HD_COST_SHUFFLE, 5, 2, 3};

/* ATOMS.POPC.INC adds to each address the number of lanes that have it. */
static bool counts_lanes(const hd_lowering *l, const hd_node *node)
{
    const uint8_t *choice = node->op.choice;
    return hd_machine_of(l) >= FIRST_WITH_POPC_INC && choice[HD_ACCESS_SPACE] == HD_SHARED &&
           (choice[HD_ACCESS_ATOMIC] & ~HD_ATOMIC_SIGNED) == HD_ATOMIC_ADD && !node->results &&
           hd_same_value(node->values[choice[HD_ACCESS_VALUES]], hd_constant(HD_ROWS32, 1));
}

static const hd_piece *way_to_combine(const hd_lowering *l, const hd_node *node)
{
    const uint8_t *choice = node->op.choice;
    const unsigned operation = choice[HD_ACCESS_ATOMIC] & HD_ATOMIC_OPERATION;
    const unsigned bytes = choice[HD_ACCESS_ELEMENT_BYTES];
    if ((choice[HD_ACCESS_ATOMIC] & HD_ATOMIC_FORMAT) > HD_ATOMIC_SIGNED ||
        operation >= HD_ATOMIC_EXCH || operation == HD_ATOMIC_INC || operation == HD_ATOMIC_DEC ||
        (node->results && operation != HD_ATOMIC_ADD) || hd_varies(l->routine, node->values[0]))
        return NULL;
    if (operation == HD_ATOMIC_ADD &&
        !hd_varies(l->routine, node->values[choice[HD_ACCESS_VALUES]]))
        return &by_count;
    if (bytes != sizeof(uint32_t))
        return NULL;
    return !node->results && hd_machine_of(l) >= FIRST_WITH_REDUX ? &by_redux : &by_shuffles;
}

static void describe(hd_node *node, const hd_node *atomic, const hd_piece *piece)
{
    node->op.choice[0] = atomic->op.choice[HD_ACCESS_WIDE];
    node->op.choice[1] = atomic->op.choice[HD_ACCESS_WIDE_ADDRESS];
    node->op.choice[HD_ACCESS_ATOMIC] = atomic->op.choice[HD_ACCESS_ATOMIC];
    node->op.choice[2] = piece == &by_hardware;
    hd_set_price(node, *piece);
}

static void leave_to_leaders(hd_node *atomic, const hd_combination *c)
{
    atomic->op.counted = 0;
    atomic->guard = c->leads;
    atomic->values[atomic->op.choice[HD_ACCESS_VALUES]] = c->share;
    hd_note_registers(atomic);
}

static hd_combination combine_lanes(hd_expander *x, uint32_t index, const hd_piece *piece)
{
    hd_lowering *l = x->l;
    const hd_node written = l->routine->nodes.items[index];
    const unsigned operand = written.op.choice[HD_ACCESS_VALUES];
    const hd_value value = written.values[operand];
    const hd_value leads = hd_temporary(l, HD_PREDICATES), share = hd_temporary(l, value.file);
    const hd_value found = written.results ? hd_temporary(l, value.file) : written.values[1];

    l->guard = written.guard;
    hd_node *gather = hd_insert(x, index, HD_BEFORE, "<gather>", 2,
                                (hd_value[]){leads, share, written.values[0], value}, 4);
    describe(gather, &written, piece);
    gather->op.counted = written.op.counted;
    if (written.results)
        describe(hd_insert(x, index, HD_AFTER, "<scatter>", 1,
                           (hd_value[]){written.values[1], found, leads, share}, 4),
                 &written, &broadcast);

    const hd_combination made = {.is_valid = !written.results && !written.guard.kind,
                                 .operation = written.op.choice[HD_ACCESS_ATOMIC],
                                 .index = index,
                                 .address = written.values[0],
                                 .value = value,
                                 .leads = leads,
                                 .share = share};
    l->routine->nodes.items[index].values[1] = found;
    leave_to_leaders(&l->routine->nodes.items[index], &made);
    return made;
}

static bool still_holds(const hd_history *history, uint32_t since, hd_value then, hd_value now)
{
    return hd_same_value(then, now) &&
           (now.kind != HD_VIRTUAL || history->last_writes[now.bits] <= since);
}

/* Reductions of one value within a block share the work of combining it. */
static bool can_share(const hd_routine *r, const hd_history *history, const hd_combination *c,
                      const hd_node *node)
{
    const uint8_t *choice = node->op.choice;
    return c->is_valid && !node->results && !node->guard.kind &&
           r->nodes.items[c->index].block == node->block &&
           c->operation == choice[HD_ACCESS_ATOMIC] &&
           still_holds(history, c->index, c->address, node->values[0]) &&
           still_holds(history, c->index, c->value, node->values[choice[HD_ACCESS_VALUES]]);
}

static bool needs_loop(const hd_node *node)
{
    const uint8_t *choice = node->op.choice;
    return choice[HD_ACCESS_SPACE] == HD_SHARED &&
           (choice[HD_ACCESS_ATOMIC] & HD_ATOMIC_OPERATION) < HD_ATOMIC_EXCH &&
           ((choice[HD_ACCESS_ATOMIC] & HD_ATOMIC_FORMAT) > HD_ATOMIC_SIGNED ||
            choice[HD_ACCESS_ELEMENT_BYTES] != sizeof(uint32_t));
}

static void add_loop(hd_expander *x, uint32_t index)
{
    const hd_node written = x->l->routine->nodes.items[index];
    const hd_value trying = hd_temporary(x->l, HD_PREDICATES);
    hd_insert(x, index, HD_BEFORE, "mov.pred", 1,
              (hd_value[]){trying, hd_constant(HD_PREDICATES, 1)}, 2);
    x->l->guard = written.guard;
    const hd_value values[] = {trying, trying, written.values[0],
                               written.values[written.op.choice[HD_ACCESS_VALUES]]};
    hd_node *round = hd_insert(x, index, HD_BEFORE, "<swap>", 1, values, HD_COUNT(values));
    round->role = HD_ROLE_SUBROUTINE;
    describe(round, &written, &swapping);
}

void hd_expand_atomic(hd_expander *x, const hd_history *history, hd_combination *latest,
                      uint32_t index)
{
    hd_node *node = &x->l->routine->nodes.items[index];
    const hd_piece *piece = counts_lanes(x->l, node) ? &by_hardware : way_to_combine(x->l, node);
    if (piece && piece != &by_hardware && can_share(x->l->routine, history, latest, node)) {
        node->op.folded += node->op.counted; /* all active lanes count, not only the leader */
        leave_to_leaders(node, latest);
    } else if (piece) {
        *latest = combine_lanes(x, index, piece);
    } else if (needs_loop(node)) {
        add_loop(x, index);
    }
}
