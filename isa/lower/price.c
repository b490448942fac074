/* Settles what each node costs: by its table row, its constants, its recipe, and for 64-bit
 * integers by which of their halves matter. */
#include "isa/lower/recipes.h"

enum { MOST_ROUNDS = 4 };

typedef struct {
    bool is_wide; /* its high word may be other than zero */
    bool high_is_read;
} halves;

static bool is_narrow(const halves *known, hd_value value)
{
    return value.file != HD_ROWS64 || (value.kind == HD_CONSTANT && value.bits <= UINT32_MAX) ||
           (value.kind == HD_VIRTUAL && !known[value.bits].is_wide);
}

static bool is_unsigned(hd_type type)
{
    return hd_types[type].kind == 'u' || hd_types[type].kind == 'b';
}

static uint64_t shift_of(const hd_node *node)
{
    return node->values[2].kind == HD_CONSTANT ? node->values[2].bits : 0;
}

static bool gives_narrow(const halves *known, const hd_node *node)
{
    const bool a = is_narrow(known, node->values[1]), b = is_narrow(known, node->values[2]);
    switch (node->role) {
    case HD_ROLE_ACCESS:
        return node->op.choice[HD_ACCESS_ELEMENT_BYTES] < 8 && !node->op.choice[HD_ACCESS_SIGNED];
    case HD_ROLE_FREE:
        return node->value_count == 2 && node->values[1].file == HD_ROWS32;
    case HD_ROLE_COPY:
        return a;
    case HD_ROLE_AND:
        return a || b;
    case HD_ROLE_LOGIC:
        return a && b && node->value_count == 3;
    case HD_ROLE_SHIFT_RIGHT:
        return is_unsigned(node->op.types[0]) && (a || shift_of(node) >= 32);
    default:
        return false;
    }
}

/* Whether the low word of the result needs only the sources' low words. */
static bool carries_upward(const hd_node *node)
{
    const uint32_t roles = 1U << HD_ROLE_COPY | 1U << HD_ROLE_ADD | 1U << HD_ROLE_SUBTRACT |
                           1U << HD_ROLE_MULTIPLY | 1U << HD_ROLE_MULTIPLY_WIDE |
                           1U << HD_ROLE_MULTIPLY_ADD | 1U << HD_ROLE_SHIFT_LEFT |
                           1U << HD_ROLE_AND | 1U << HD_ROLE_LOGIC | 1U << HD_ROLE_SIGN_EXTEND;
    return roles >> node->role & 1;
}

static bool reads_high_word(const halves *known, const hd_node *node, uint64_t operand)
{
    if (node->role == HD_ROLE_FREE)
        return node->value_count > 2 || node->values[0].file != HD_ROWS32;
    if (node->role == HD_ROLE_ACCESS) /* other spaces have addresses of 32 bits */
        return operand || node->op.choice[HD_ACCESS_SPACE] <= HD_GLOBAL;
    if ((node->role == HD_ROLE_AND && is_narrow(known, node->values[2]) &&
         node->values[2].kind == HD_CONSTANT) ||
        (node->role == HD_ROLE_SHIFT_LEFT && shift_of(node) >= 32))
        return false;
    return !carries_upward(node) || known[node->values[0].bits].high_is_read;
}

static bool raise(bool *flag, bool value)
{
    const bool is_news = value && !*flag;
    *flag |= value;
    return is_news;
}

/* Widths flow forward, and needs backward. */
static void find_halves(const hd_routine *r, halves *known)
{
    bool changed = true;
    for (unsigned round = 0; changed && round < MOST_ROUNDS; round++) {
        changed = false;
        for (size_t i = 0; i < r->nodes.count; i++) {
            const hd_node *early = &r->nodes.items[i],
                          *late = &r->nodes.items[r->nodes.count - 1 - i];
            HD_EACH_BIT(k, early->registers & early->results)
                changed |=
                    raise(&known[hd_register_at(early, k)].is_wide, !gives_narrow(known, early));
            HD_EACH_BIT(k, late->registers & ~late->results)
                changed |= raise(&known[hd_register_at(late, k)].high_is_read,
                                 reads_high_word(known, late, k));
        }
    }
}

/* For a node with a result of 64 bits. */
static void price_halves(const halves *known, hd_node *node)
{
    const hd_piece one = {node->op.base.cost, 1, 1, 1};
    const unsigned narrow = is_narrow(known, node->values[1]) + is_narrow(known, node->values[2]);
    const bool shifts = node->role == HD_ROLE_SHIFT_LEFT || node->role == HD_ROLE_SHIFT_RIGHT;
    if ((shifts && shift_of(node) == 32 && is_unsigned(node->op.types[0])) ||
        (node->role == HD_ROLE_AND && node->values[2].kind == HD_CONSTANT &&
         node->values[2].bits == UINT32_MAX)) {
        hd_set_price(node, one);
        node->role = HD_ROLE_FREE;
    } else if (((carries_upward(node) || shifts) && !known[node->values[0].bits].high_is_read) ||
               (shifts && shift_of(node) >= 32) || gives_narrow(known, node) ||
               (node->role == HD_ROLE_LOGIC && narrow && node->value_count == 3)) {
        hd_set_price(node, one);
    } else if (node->role == HD_ROLE_MULTIPLY && narrow) {
        const uint8_t slots = narrow == 2 ? 2 : 3; /* IMAD.WIDE, an IMAD for a high word, IADD3 */
        hd_set_price(node, (hd_piece){HD_COST_INT_MUL, slots, slots, 2});
    }
}

static void price_by_row(hd_node *node)
{
    hd_instruction op = node->op;
    if (node->form->refine && hd_refine(node, &op))
        hd_set_price(node, (hd_piece){op.base.cost, op.base.count, op.base.count, op.base.chain});
}

void hd_price(hd_lowering *l)
{
    hd_routine *r = l->routine;
    halves *known = hd_scratch(l, r->virtual_count, sizeof *known);
    r->is_half = hd_scratch(l, r->virtual_count, sizeof *r->is_half);
    if (l->failed)
        return;
    r->half_count = r->virtual_count;
    find_halves(r, known);
    for (hd_node *node = r->nodes.items; node < r->nodes.items + r->nodes.count; node++) {
        const hd_recipe *recipe = hd_recipe_at(node->recipe);
        HD_EACH_BIT(k, node->registers & node->results) {
            const halves h = known[node->values[k].bits];
            r->is_half[node->values[k].bits] =
                node->values[k].file == HD_ROWS64 && !(h.is_wide && h.high_is_read);
        }
        if (recipe)
            hd_set_price(node, recipe->pieces[0]);
        else if (node->role >= HD_ROLE_PURE)
            price_by_row(node);
        if (node->role > HD_ROLE_PURE && node->values[0].file == HD_ROWS64)
            price_halves(known, node);
        /* Where lanes may come by several paths, others are together after it than before. */
        if (hd_is_exchange(node) &&
            (r->blocks[node->block].is_divergent || !r->function->is_kernel))
            node->role = HD_ROLE_NONE;
    }
}
