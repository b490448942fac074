/* Unrolls counted loops, so that they branch less and the scheduler finds the loads of several
 * iterations together. Where the copies divide the count, they take the place of the body. Else:
 *
 *             unless every lane will go round `times` more times, go to `rest`
 *     main:   `times` copies of the body, without its branch
 *             if every lane will go round `times` more times, go to `main`
 *     rest:   the loop as written
 *
 * So no lanes part in the copies, and the last iteration gives what the loop leaves behind. */
#include "isa/lower/loops.h"
#include "isa/lower/select.h"

#include <stdlib.h>

enum { MOST_ADDED = 1 << 14 };

typedef struct {
    hd_lowering *l;
    const hd_node *old;
    const hd_usage *uses;
    uint32_t *names;  /* by register: what the copies now call it, or 0 for its own name */
    uint8_t *namings; /* by register */
    uint32_t *labels; /* the routine's new `first_nodes` */
    uint32_t label_count;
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

static void add_test(const unroller *u, const hd_counted_loop *p, uint32_t label, bool negated)
{
    hd_lowering *l = u->l;
    hd_node branch = u->old[p->end - 1];
    l->statement = branch.statement;
    l->guard = (hd_value){0};
    branch.guard = hd_temporary(l, HD_PREDICATES);
    hd_node *test =
        hd_add(l, p->counter.file == HD_ROWS64 ? "<ahead>.b64" : "<ahead>.b32", 1, branch.guard,
               p->counter, p->step, p->bound, hd_constant(HD_ROWS32, p->times));
    test->op.choice[0] = p->goes_on;
    test->op.choice[1] = p->is_signed;
    hd_note_registers(test);
    branch.guard.negated = negated;
    aim(u, &branch, label);
    branch.op.counted = 0;
    push(u, &branch);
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
    return (use.is_carried && !starts_anew) ||
                   (hd_is_exact(p) && use.reads < u->uses[value.bits].reads)
               ? KEPT_IN_LAST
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
        node.copy = (uint8_t)copy;
        node.may_vanish = node.role >= HD_ROLE_PURE;
        push(u, &node);
    }
    if (copy < p->times || !hd_is_exact(p))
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
        branch.copy = (uint8_t)p->times;
    } else {
        aim(u, &branch, main);
    }
    push(u, &branch);
}

/* Makes two labels. */
static void add_loop(unroller *u, const hd_counted_loop *p)
{
    const hd_routine *r = u->l->routine;
    const uint32_t main = u->label_count++, rest = u->label_count++;
    if (!hd_is_exact(p))
        add_test(u, p, rest, true);
    u->labels[main] = (uint32_t)r->nodes.count;
    for (unsigned copy = 1; copy <= p->times; copy++)
        add_copy(u, p, copy);
    if (hd_is_exact(p)) {
        add_end(u, p, main);
    } else {
        add_test(u, p, main, false);
        u->labels[rest] = (uint32_t)r->nodes.count;
        for (uint32_t i = p->first; i < p->end; i++)
            push(u, &u->old[i]);
        aim(u, last_node(u), rest);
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
                  .labels = hd_scratch(l, statements + 2 * count, sizeof *u.labels),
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
        if (hd_find_loop(r, entries, i, &found) &&
            hd_lower_allocated(l, hd_list_push(&loops, found)))
            added += found.times * (found.end - found.first);
    }
    if (loops.count && !l->failed)
        rebuild(l, loops.items, loops.count);
    free(loops.items);
}
