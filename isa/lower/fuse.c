/* Bundles the arithmetic that ptxas makes one instruction of. A producer sinks to its consumer, and
 * both still run as written, so that even a fused multiply-add rounds twice. */
#include "isa/lower/lower.h"

enum { MOST_NODES = 5 };

#define ROLE(name) (1U << HD_ROLE_##name)
#define SUMS (ROLE(ADD) | ROLE(SUBTRACT))
#define SHIFTS (ROLE(SHIFT_LEFT) | ROLE(SHIFT_RIGHT))
#define FLOATS (ROLE(FLOAT_MULTIPLY) | ROLE(FLOAT_ADD) | ROLE(FLOAT_MULTIPLY_ADD))
#define BITWISE (ROLE(AND) | ROLE(LOGIC))

static const struct {
    uint32_t producers, consumers;
    bool costs_as_producer;
} pairs[] = {
    {SUMS | SHIFTS | ROLE(SIGN_EXTEND), SUMS, false},     /* IADD3, LEA */
    {SUMS | FLOATS, ROLE(SELECT), true},                  /* under a guard */
    {ROLE(MULTIPLY), SUMS, true},                         /* IMAD */
    {BITWISE, BITWISE, false},                            /* LOP3 */
    {ROLE(AND), ROLE(COMPARE), false},                    /* LOP3 can test for zero */
    {ROLE(COMPARE) | ROLE(COMBINE), ROLE(COMBINE), true}, /* ISETP.AND, PLOP3 */
    {ROLE(FLOAT_MULTIPLY), ROLE(FLOAT_ADD), false},       /* FFMA, where no rounding is stated */
};

/* Kept at a bundle's last node. */
typedef struct {
    uint32_t members[MOST_NODES], size;
    uint32_t main; /* whose cost it has */
    uint32_t instructions, values;
    bool is_paired;
} bundle;

typedef struct {
    hd_routine *r;
    bundle *bundles;
    uint32_t *ranks;
    hd_history history;
    uint32_t first; /* the earliest node that may sink to the current one */
} fuser;

static bool can_fuse(const hd_node *node)
{
    return node->role >= HD_ROLE_PURE && node->op.base.cost < HD_COST_TENSOR && !node->guard.kind;
}

static bool can_sink(const fuser *f, uint32_t last)
{
    const bundle *b = &f->bundles[last];
    for (uint32_t i = 0; i < b->size; i++) {
        hd_node *node = &f->r->nodes.items[b->members[i]];
        HD_EACH_BIT(k, node->registers)
            if ((node->results >> k & 1
                     ? f->history.last_mentions
                     : f->history.last_writes)[hd_register_at(node, k)] > last + 1)
                return false;
    }
    return true;
}

static bool has_fitting_operands(const hd_node *producer, const hd_node *consumer)
{
    if (SHIFTS >> producer->role & 1)
        return producer->values[2].kind == HD_CONSTANT;
    if (consumer->role == HD_ROLE_SELECT) /* between a value and its update */
        return hd_same_value(producer->values[1], consumer->values[1]) ||
               hd_same_value(producer->values[1], consumer->values[2]);
    return consumer->role != HD_ROLE_COMPARE ||
           (consumer->values[3].kind == HD_CONSTANT && !consumer->values[3].bits);
}

/* Settles whose cost the two have together. False if they are not one instruction. */
static bool choose_main(const fuser *f, const bundle *from, bundle *to, hd_usage link)
{
    const hd_node *producer = &f->r->nodes.items[from->main];
    const hd_node *consumer = &f->r->nodes.items[to->main];
    const bool is_private = link.reads == 1 && link.writes == 1;
    if (producer->role == HD_ROLE_FREE && consumer->role != HD_ROLE_COPY)
        return true;
    const bool modifies = consumer->role == HD_ROLE_SATURATE && FLOATS >> producer->role & 1;
    if (consumer->role == HD_ROLE_FREE ||
        ((consumer->role == HD_ROLE_COPY || modifies) && is_private)) {
        to->main = from->main;
        return true;
    }
    if (!is_private || from->is_paired || to->is_paired ||
        !has_fitting_operands(producer, consumer))
        return false;
    for (size_t i = 0; i < HD_COUNT(pairs); i++) {
        if (pairs[i].producers >> producer->role & pairs[i].consumers >> consumer->role & 1) {
            to->main = pairs[i].costs_as_producer ? from->main : to->main;
            return to->is_paired = true;
        }
    }
    return false;
}

static void take_producer(const fuser *f, uint32_t at, uint64_t source)
{
    const uint32_t last = f->history.last_writes[source] - 1;
    if (last < f->first || last >= at || f->ranks[last] != last)
        return;
    bundle *from = &f->bundles[last], *to = &f->bundles[at];
    if (!from->size || from->size + to->size > MOST_NODES ||
        from->instructions + to->instructions > HD_MAX_FOLDED ||
        from->values + to->values > HD_MAX_OPERANDS || !can_sink(f, last) ||
        !choose_main(f, from, to, f->r->uses[source]))
        return;
    for (uint32_t i = 0; i < from->size; i++) {
        const uint32_t member = to->members[to->size++] = from->members[i];
        f->ranks[member] = at;
        hd_note_mentions(&f->history, &f->r->nodes.items[member], at);
    }
    to->instructions += from->instructions;
    to->values += from->values;
    to->is_paired |= from->is_paired;
    from->size = 0;
}

static void mark(hd_routine *r, const bundle *b)
{
    uint32_t first = HD_NOWHERE;
    for (uint32_t i = 0; i < b->size; i++)
        first = (uint32_t)hd_min(first, b->members[i]);
    r->nodes.items[first].bundle = HD_FUSED;
    r->nodes.items[first].followers = (uint8_t)(b->size - 1);
    r->nodes.items[b->main].sets_cost = true;
}

void hd_fuse(hd_lowering *l)
{
    hd_routine *r = l->routine;
    fuser f = {.r = r,
               .bundles = hd_scratch(l, r->nodes.count, sizeof(bundle)),
               .ranks = hd_new_ranks(l),
               .history = hd_new_history(l)};
    if (l->failed)
        return;
    for (uint32_t i = 0; i < r->nodes.count; i++) {
        hd_node *node = &r->nodes.items[i];
        if (r->blocks[node->block].first == i || !hd_can_move(node))
            f.first = i;
        if (can_fuse(node)) {
            f.bundles[i] = (bundle){
                {i}, 1, i, hd_instructions_of(node), hd_count_bits(node->registers), false};
            HD_EACH_BIT(k, node->registers & ~node->results)
                take_producer(&f, i, hd_register_at(node, k));
        }
        hd_note_mentions(&f.history, node, i);
    }
    for (uint32_t i = 0; i < r->nodes.count; i++)
        if (f.bundles[i].size > 1)
            mark(r, &f.bundles[i]);
    hd_rearrange(l, f.ranks);
}
