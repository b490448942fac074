/* Unrolls counted loops, so that they branch less and the scheduler finds the loads of several
 * iterations together. Where the copies divide the count, they take the place of the body. Else:
 *
 *             unless every lane will go round `times` more times, go to `rest`
 *     main:   `times` copies of the body, without its branch
 *             if every lane will go round `times` more times, go to `main`
 *             lanes that are done go to `end`
 *     rest:   the same with half as many copies, and then the loop as written
 *     end:
 *
 * So no lanes part in the copies. */
#include "isa/lower/loops.h"
#include "isa/lower/select.h"

#include <stdlib.h>

enum { MOST_ADDED = 1 << 14, LABELS = 6 /* for a loop, at most */ };

typedef struct {
    hd_lowering *l;
    const hd_node *old;
    const hd_usage *uses;
    uint32_t *names;  /* by register: what the copies now call it, or 0 for its own name */
    uint8_t *namings; /* by register */
    uint32_t *labels; /* the routine's new `first_nodes` */
    uint32_t label_count;
    uint8_t copies; /* of the current loop, so far */
} unroller;

static void push(const unroller *u, const hd_node *node)
{
    hd_lower_allocated(u->l, hd_list_push(&u->l->routine->nodes, *node));
}

static hd_node *last_node(const unroller *u)
{
    const hd_routine *r = u->l->routine;
    return u->l->failed ? &u->l->spare : &r->nodes.items[r->nodes.count - 1];
}

static void aim(const unroller *u, hd_node *branch, uint32_t label)
{
    branch->targets = hd_scratch(u->l, 1, sizeof *branch->targets);
    if (branch->targets)
        branch->targets[0] = label;
}

/* The loop's branch, but uncounted, to another label and under another guard. */
static hd_node *add_branch(const unroller *u, const hd_counted_loop *p, hd_value guard,
                           uint32_t label)
{
    hd_node branch = u->old[p->end - 1];
    branch.guard = guard;
    branch.op.counted = 0;
    branch.copy = UINT8_MAX;
    aim(u, &branch, label);
    hd_note_registers(&branch);
    push(u, &branch);
    return last_node(u);
}

/* Whether all lanes will run all copies: after a round, that takes the round's own branch too. */
static hd_value add_test(const unroller *u, const hd_counted_loop *p, bool is_after_round)
{
    hd_lowering *l = u->l;
    l->statement = u->old[p->end - 1].statement;
    l->guard = (hd_value){0};
    const hd_value holds = hd_temporary(l, HD_PREDICATES);
    hd_node *test = hd_add(l, p->counter.file == HD_ROWS64 ? "<ahead>.b64" : "<ahead>.b32", 1,
                           holds, p->counter, p->step, p->bound, hd_constant(HD_ROWS32, p->times));
    test->op.choice[0] = p->goes_on;
    test->op.choice[1] = p->is_signed;
    test->op.choice[2] = !is_after_round;
    hd_note_registers(test);
    return holds;
}

/* How the body uses a register. */
typedef struct {
    uint32_t reads;
    bool is_carried; /* it may read what the register held before */
    bool is_guarded; /* a guard decides whether it is written */
} body_use;

static body_use use_in_body(const unroller *u, const hd_counted_loop *p, hd_value value)
{
    body_use use = {0};
    bool is_written = false;
    for (const hd_node *node = &u->old[p->first]; node < &u->old[p->end]; node++) {
        HD_EACH_BIT(k, node->registers & ~node->results) {
            use.reads += hd_register_at(node, k) == value.bits;
            use.is_carried |= !is_written && use.reads;
        }
        HD_EACH_BIT(k, node->results) {
            is_written |= hd_same_value(node->values[k], value);
            use.is_guarded |= hd_same_value(node->values[k], value) && node->guard.kind;
        }
    }
    return use;
}

typedef enum { RENAMED, KEPT_IN_LAST, KEPT } naming;

/* Results get new names, but for those that are needed from the last copy. */
static naming naming_of(const unroller *u, const hd_counted_loop *p, hd_value value)
{
    const body_use use = use_in_body(u, p, value);
    const bool starts_anew = p->times == p->trips && hd_initialiser(u->old, p, value);
    if (use.is_guarded)
        return KEPT;
    return (use.is_carried && !starts_anew) || use.reads < u->uses[value.bits].reads ? KEPT_IN_LAST
                                                                                     : RENAMED;
}

static hd_node renamed(const unroller *u, const hd_node *old)
{
    hd_node node = *old;
    HD_EACH_BIT(k, node.registers & ~node.results)
        if (u->names[hd_register_at(&node, k)])
            hd_value_at(&node, (unsigned)k)->bits = u->names[hd_register_at(&node, k)];
    return node;
}

static void add_copy(const unroller *u, const hd_counted_loop *p, unsigned copy)
{
    for (uint32_t i = p->first; i + 1 < p->end; i++) {
        hd_node node = renamed(u, &u->old[i]);
        HD_EACH_BIT(k, node.results) {
            hd_value *result = &node.values[k];
            uint8_t *way = &u->namings[result->bits];
            if (copy == 1)
                *way = (uint8_t)naming_of(u, p, *result);
            uint32_t *name = &u->names[result->bits];
            *name = *way == KEPT || (*way == KEPT_IN_LAST && copy == p->times)
                        ? 0
                        : u->l->routine->virtual_count++;
            result->bits = *name ? *name : result->bits;
        }
        node.copy = u->copies;
        node.may_vanish = node.role >= HD_ROLE_PURE;
        push(u, &node);
    }
    if (copy < p->times)
        last_node(u)->op.folded++; /* the branch, which every lane takes */
}

/* Where no loop is left, no lane takes the last branch, but it must be counted. */
static void add_end(const unroller *u, const hd_counted_loop *p, uint32_t main)
{
    hd_node branch = renamed(u, &u->old[p->end - 1]);
    if (p->times == p->trips) {
        hd_change_form(u->l, &branch, "<idle>");
        branch.flow = HD_FALLS_THROUGH;
        branch.role = HD_ROLE_PURE;
        branch.copy = u->copies;
    } else {
        aim(u, &branch, main);
    }
    push(u, &branch);
}

static void place_label(const unroller *u, uint32_t label)
{
    u->labels[label] = (uint32_t)u->l->routine->nodes.count;
}

static void add_copies(unroller *u, const hd_counted_loop *p, uint32_t main)
{
    place_label(u, main);
    for (unsigned copy = 1; copy <= p->times; copy++) {
        u->copies++;
        add_copy(u, p, copy);
    }
}

/* Two branches stand for the one that ends a round. The first counts the warp, and its lanes if all
 * go on to another round; the second counts those that go on otherwise. */
static void add_rounds(unroller *u, const hd_counted_loop *p, uint32_t end)
{
    const uint32_t main = u->label_count++, rest = u->label_count++;
    hd_value lacks_round = add_test(u, p, false);
    lacks_round.negated = true;
    add_branch(u, p, lacks_round, rest);
    add_copies(u, p, main);
    add_branch(u, p, add_test(u, p, true), main)->op.counted = 1;

    push(u, &u->old[p->test]);
    last_node(u)->op.counted = 0;
    hd_node *goes_on = add_branch(u, p, u->old[p->end - 1].guard, rest);
    goes_on->op.counted = 1;
    goes_on->counts_only_lanes = true;
    add_branch(u, p, (hd_value){0}, end);
    place_label(u, rest);
}

static void add_rounds_and_rest(unroller *u, const hd_counted_loop *p, uint32_t top)
{
    const uint32_t end = u->label_count++;
    for (hd_counted_loop stage = *p; stage.times > 1; stage.times /= 2)
        add_rounds(u, &stage, end);
    place_label(u, top);
    for (uint32_t i = p->first; i < p->end; i++)
        push(u, &u->old[i]);
    aim(u, last_node(u), top);
    place_label(u, end);
}

static void add_loop(unroller *u, const hd_counted_loop *p)
{
    const uint32_t main = u->label_count++;
    u->copies = 0;
    if (hd_is_exact(p)) {
        add_copies(u, p, main);
        add_end(u, p, main);
    } else {
        add_rounds_and_rest(u, p, main);
    }
    for (uint32_t i = p->first; i < p->end; i++)
        HD_EACH_BIT(k, u->old[i].results)
            u->names[u->old[i].values[k].bits] = 0;
}

static void rebuild(hd_lowering *l, const hd_counted_loop *loops, size_t count)
{
    hd_routine *r = l->routine;
    const uint32_t statements = r->function->statement_count + 1, size = (uint32_t)r->nodes.count;
    hd_node *old = r->nodes.items;
    unroller u = {.l = l,
                  .old = old,
                  .uses = r->uses,
                  .names = hd_scratch(l, r->virtual_count, sizeof *u.names),
                  .namings = hd_scratch(l, r->virtual_count, sizeof *u.namings),
                  .labels = hd_scratch(l, statements + LABELS * count, sizeof *u.labels),
                  .label_count = statements};
    memset(&r->nodes, 0, sizeof r->nodes);
    for (uint32_t i = 0, statement = 0; i < size && !l->failed;) {
        while (statement < statements && r->first_nodes[statement] <= i)
            u.labels[statement++] = (uint32_t)r->nodes.count;
        if (count && i == loops->first) {
            add_loop(&u, loops);
            i = loops++->end;
            count--;
        } else {
            push(&u, &old[i++]);
        }
    }
    r->first_nodes = u.labels;
    free(old);
}

void hd_unroll(hd_lowering *l)
{
    hd_routine *r = l->routine;
    const uint32_t *entries = hd_count_entries(l);
    r->uses = hd_scratch(l, r->virtual_count, sizeof *r->uses);
    if (l->failed)
        return;
    hd_count_uses(r);
    HD_LIST(hd_counted_loop) loops = {0};
    for (uint32_t i = 0, added = 0; i < r->nodes.count && added < MOST_ADDED && !l->failed; i++) {
        hd_counted_loop found;
        if (hd_find_loop(l, entries, i, &found) &&
            hd_lower_allocated(l, hd_list_push(&loops, found)))
            added += found.times * (found.end - found.first);
    }
    if (loops.count && !l->failed)
        rebuild(l, loops.items, loops.count);
    free(loops.items);
}
