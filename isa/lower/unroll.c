/* Unrolls short counted loops that load from device memory, so that the scheduler finds the loads
 * of several iterations together:
 *
 *             unless every lane will go round TIMES more times, go to `rest`
 *     main:   TIMES copies of the body, without its branch
 *             if every lane will go round TIMES more times, go to `main`
 *     rest:   the loop as written
 *
 * So no lanes part in the copies, and the last iteration gives what the loop leaves behind. */
#include "isa/lower/select.h"

#include <stdlib.h>

enum { TIMES = 4, MOST_NODES = 32, MOST_ADDED = 1 << 14 };
enum { LESS = 1, EQUAL = 2, GREATER = 4 };

typedef struct {
    uint32_t first, end; /* nodes; the last is the branch */
    hd_value counter, step, bound;
    uint8_t goes_on, is_signed; /* as the choices of <ahead> */
} loop;

/* The only node of the loop that writes the value. With several, or a guard, the branch. */
static const hd_node *writer_of(const hd_routine *r, const loop *p, hd_value value)
{
    const hd_node *found = NULL, *branch = &r->nodes.items[p->end - 1];
    for (const hd_node *node = &r->nodes.items[p->first]; node < branch; node++)
        HD_EACH_BIT(k, node->results)
            if (hd_same_value(node->values[k], value))
                found = found || node->guard.kind ? branch : node;
    return found;
}

static bool read_relation(loop *p, const hd_node *test, bool negated)
{
    /* In the order of their bits. */
    static const char *const starts[] = {"setp.lt.", "setp.eq.", "setp.le.",
                                         "setp.gt.", "setp.ne.", "setp.ge."};
    const char *spelling = test->statement->spelling;
    for (unsigned i = 0; i < HD_COUNT(starts); i++) {
        const size_t length = strlen(starts[i]);
        if (strncmp(spelling, starts[i], length) != 0)
            continue;
        p->goes_on = (uint8_t)((i + 1) ^ (negated ? LESS | EQUAL | GREATER : 0));
        p->is_signed = !strcmp(spelling + length, "s32");
        return p->is_signed || !strcmp(spelling + length, "u32");
    }
    return false;
}

/* Recognises `add counter, counter, CONSTANT`, then `setp p, counter, bound`, then `@p bra`. */
static bool is_counted(const hd_routine *r, loop *p)
{
    const hd_value guard = r->nodes.items[p->end - 1].guard;
    const hd_node *test = writer_of(r, p, guard);
    if (!test || test->role != HD_ROLE_COMPARE || !hd_same_value(test->values[0], guard) ||
        !read_relation(p, test, guard.negated))
        return false;
    p->counter = test->values[2];
    p->bound = test->values[3];
    const hd_node *sum = writer_of(r, p, p->counter);
    if (!sum || sum > test || sum->role != HD_ROLE_ADD || writer_of(r, p, p->bound))
        return false;
    p->step = sum->values[2];
    return p->step.kind == HD_CONSTANT && hd_same_value(sum->values[1], p->counter);
}

/* `entered` is the last node so far that a branch leads to. */
static bool find_loop(const hd_routine *r, uint32_t last, uint32_t entered, loop *p)
{
    const hd_node *branch = &r->nodes.items[last];
    if (branch->flow != HD_BRANCHES || branch->is_indexed || !branch->guard.kind)
        return false;
    *p = (loop){.first = r->first_nodes[branch->targets[0]], .end = last + 1};
    if (p->first != entered || p->end - p->first > MOST_NODES)
        return false;
    bool loads = false;
    for (const hd_node *node = &r->nodes.items[p->first]; node < branch; node++) {
        if (!hd_can_move(node) || node->is_ordered || node->statement->forbids_unrolling)
            return false;
        loads |= hd_is_plain_load(node) && node->op.choice[HD_ACCESS_SPACE] != HD_SHARED;
    }
    return loads && is_counted(r, p);
}

/* ---- Copying ---- */

typedef struct {
    hd_lowering *l;
    const hd_node *old;
    uint32_t *names;  /* by register: what the copies now call it, or 0 for its own name */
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

static void add_test(const unroller *u, const loop *p, uint32_t label, bool negated)
{
    hd_lowering *l = u->l;
    hd_node branch = u->old[p->end - 1];
    l->statement = branch.statement;
    l->guard = (hd_value){0};
    branch.guard = hd_temporary(l, HD_PREDICATES);
    hd_node *test = hd_add(l, "<ahead>", 1, branch.guard, p->counter, p->step, p->bound,
                           hd_constant(HD_ROWS32, TIMES));
    test->op.choice[0] = p->goes_on;
    test->op.choice[1] = p->is_signed;
    hd_note_registers(test);
    branch.guard.negated = negated;
    aim(u, &branch, label);
    branch.op.counted = 0;
    push(u, &branch);
}

/* Whether the body may read what the register held before it, and whether a guard decides what. */
static bool is_carried(const unroller *u, const loop *p, hd_value value, bool *is_guarded)
{
    bool is_written = false, is_read_first = false;
    for (const hd_node *node = &u->old[p->first]; node < &u->old[p->end]; node++) {
        HD_EACH_BIT(k, node->registers & ~node->results)
            is_read_first |= !is_written && hd_register_at(node, k) == value.bits;
        HD_EACH_BIT(k, node->results) {
            is_written |= hd_same_value(node->values[k], value);
            *is_guarded |= hd_same_value(node->values[k], value) && node->guard.kind;
        }
    }
    return is_read_first;
}

/* Results get new names, but for those that the next round needs from the last copy. */
static void add_copy(const unroller *u, const loop *p, unsigned copy)
{
    for (uint32_t i = p->first; i + 1 < p->end; i++) {
        hd_node node = u->old[i];
        HD_EACH_BIT(k, node.registers & ~node.results)
            if (u->names[hd_register_at(&node, k)])
                hd_value_at(&node, (unsigned)k)->bits = u->names[hd_register_at(&node, k)];
        HD_EACH_BIT(k, node.results) {
            hd_value *result = &node.values[k];
            bool stays = false;
            const bool is_needed = is_carried(u, p, *result, &stays) && copy == TIMES;
            uint32_t *name = &u->names[result->bits];
            *name = stays || is_needed ? 0 : u->l->routine->virtual_count++;
            result->bits = *name ? *name : result->bits;
        }
        node.copy = (uint8_t)copy;
        node.may_vanish = node.role >= HD_ROLE_PURE;
        push(u, &node);
    }
    last_node(u)->op.folded++; /* the branch, which every lane takes */
}

/* Makes two labels, of which `rest` is the last. */
static void add_copies(unroller *u, const loop *p)
{
    const hd_routine *r = u->l->routine;
    const uint32_t main = u->label_count++, rest = u->label_count++;
    add_test(u, p, rest, true);
    u->labels[main] = (uint32_t)r->nodes.count;
    for (unsigned copy = 1; copy <= TIMES; copy++)
        add_copy(u, p, copy);
    add_test(u, p, main, false);
    u->labels[rest] = (uint32_t)r->nodes.count;
    for (uint32_t i = p->first; i < p->end; i++)
        HD_EACH_BIT(k, u->old[i].results)
            u->names[u->old[i].values[k].bits] = 0;
}

static void rebuild(hd_lowering *l, const loop *loops, size_t count)
{
    hd_routine *r = l->routine;
    const uint32_t statements = r->function->statement_count + 1, size = (uint32_t)r->nodes.count;
    hd_node *old = r->nodes.items;
    unroller u = {l, old, hd_scratch(l, r->virtual_count, sizeof *u.names),
                  hd_scratch(l, statements + 2 * count, sizeof *u.labels), statements};
    memset(&r->nodes, 0, sizeof r->nodes);
    for (uint32_t i = 0, statement = 0; i < size && !l->failed; i++) {
        if (statement < statements && r->first_nodes[statement] == i)
            u.labels[statement++] = (uint32_t)r->nodes.count;
        if (count && i == loops->first)
            add_copies(&u, loops);
        push(&u, &old[i]);
        if (count && i + 1 == loops->end) {
            aim(&u, last_node(&u), u.label_count - 1);
            loops++;
            count--;
        }
    }
    r->first_nodes = u.labels;
    free(old);
}

void hd_unroll(hd_lowering *l)
{
    const hd_routine *r = l->routine;
    const bool *is_target = hd_find_targets(l);
    HD_LIST(loop) loops = {0};
    for (uint32_t i = 0, entered = 0, added = 0;
         i < r->nodes.count && added < MOST_ADDED && !l->failed; i++) {
        loop found;
        entered = is_target[i] ? i : entered;
        if (find_loop(r, i, entered, &found) && hd_lower_allocated(l, hd_list_push(&loops, found)))
            added += TIMES * (found.end - found.first);
    }
    if (loops.count && !l->failed)
        rebuild(l, loops.items, loops.count);
    free(loops.items);
}
