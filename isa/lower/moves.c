/* mov in its many shapes, and what comes down to a move. */
#include "isa/lower/select.h"

#include <stdio.h>

static bool is_vector(const hd_term *term)
{
    return term->kind == HD_TERM_VECTOR && term->count > 1;
}

static void select_packing(hd_lowering *l, hd_type type, bool packs)
{
    const hd_term *whole = &l->statement->operands[!packs], *parts = &l->statement->operands[packs];
    unsigned bits = hd_types[type].bits, count = parts->count;
    if ((count != 2 && count != 4) || bits / count < 8) {
        hd_lower_fail(l, HD_ERROR_INPUT, parts->place, "a .%s value does not have %u parts",
                      hd_types[type].name, count);
        return;
    }
    hd_type part = bits / count == 8 ? HD_B8 : bits / count == 16 ? HD_B16 : HD_B32;
    hd_value values[5];
    values[packs ? 0 : count] =
        (packs ? hd_result_value : hd_source_value)(l, whole, type, HD_EXACT);
    for (unsigned i = 0; i < count; i++)
        values[packs + i] =
            (packs ? hd_source_value : hd_result_value)(l, &parts->items[i], part, HD_EXACT);
    char spelling[32];
    snprintf(spelling, sizeof spelling, "<%s>.b%u.b%u", packs ? "pack" : "unpack", bits,
             bits / count);
    hd_add_values(l, spelling, packs ? 1 : count, values, count + 1);
}

/* By way of temporaries, since the two vectors may share registers. */
static void select_vector_move(hd_lowering *l, hd_type type, uint32_t count)
{
    const hd_term *to = hd_elements(l, &l->statement->operands[0], count);
    const hd_term *from = hd_elements(l, &l->statement->operands[1], count);
    hd_value held[4];
    for (uint32_t i = 0; to && from && i < count; i++) {
        held[i] = hd_temporary(l, hd_file_of(type));
        hd_add_copy(l, held[i], hd_source_value(l, &from[i], type, HD_EXACT), type);
    }
    for (uint32_t i = 0; to && from && i < count; i++)
        hd_add_copy(l, hd_result_value(l, &to[i], type, HD_EXACT), held[i], type);
}

/* A .b128 register is a vector of its halves. The other side may also be of four words. */
static void select_wide_move(hd_lowering *l, const hd_term *to, const hd_term *from)
{
    const bool packs = is_vector(from) && from->count == 4;
    if (!packs && !(is_vector(to) && to->count == 4)) {
        select_vector_move(l, HD_B64, 2);
        return;
    }
    const hd_term *halves = hd_elements(l, packs ? to : from, 2),
                  *words = (packs ? from : to)->items;
    for (size_t i = 0; halves && i < 2; i++) {
        const hd_value half =
            (packs ? hd_result_value : hd_source_value)(l, &halves[i], HD_B64, HD_EXACT);
        hd_value parts[2];
        for (size_t k = 0; k < 2; k++)
            parts[k] =
                (packs ? hd_source_value : hd_result_value)(l, &words[2 * i + k], HD_B32, HD_EXACT);
        if (packs)
            hd_add(l, "<pack>.b64.b32", 1, half, parts[0], parts[1]);
        else
            hd_add(l, "<unpack>.b64.b32", 2, parts[0], parts[1], half);
    }
}

void hd_select_move(hd_lowering *l, const hd_match *match)
{
    if (!hd_takes(l, 2, 2))
        return;
    hd_type type = (hd_type)match->types[0];
    const hd_term *to = &l->statement->operands[0], *from = &l->statement->operands[1];
    if (type == HD_B128) {
        select_wide_move(l, to, from);
    } else if (hd_has(l, "v2") || hd_has(l, "v4")) {
        select_vector_move(l, type, hd_has(l, "v2") ? 2 : 4);
    } else if (is_vector(to) || is_vector(from)) {
        select_packing(l, type, is_vector(from));
    } else {
        hd_value result = hd_result_value(l, to, type, HD_EXACT);
        if (from->kind == HD_TERM_SPECIAL && !from->negated)
            hd_read_special(l, from, result);
        else
            hd_add_copy(l, result, hd_source_value(l, from, type, HD_EXACT), type);
    }
}

void hd_select_cvta(hd_lowering *l, const hd_match *match)
{
    if (!hd_takes(l, 2, 2))
        return;
    hd_type type = (hd_type)match->types[0];
    uint64_t window = hd_has(l, "shared")  ? HD_SHARED_WINDOW
                      : hd_has(l, "local") ? HD_LOCAL_WINDOW
                      : hd_has(l, "param") ? HD_ARGUMENT_WINDOW
                                           : 0;
    if (hd_has(l, "param") && !l->routine->function->is_kernel &&
        l->statement->operands[1].kind == HD_TERM_SYMBOL)
        window = HD_LOCAL_WINDOW;
    hd_value to = hd_result_value(l, &l->statement->operands[0], type, HD_EXACT);
    hd_value from = hd_source_value(l, &l->statement->operands[1], type, HD_EXACT);
    uint64_t offset = hd_has(l, "to") ? -window : window;
    if (type == HD_U32 || !window) /* windows start at multiples of 2^32 */
        hd_add_copy(l, to, from, type);
    else if (from.kind == HD_CONSTANT)
        hd_add_copy(l, to, hd_add_offset(l, from, offset), type);
    else
        hd_add(l, "add.u64", 1, to, from, hd_constant(HD_ROWS64, offset));
}

/* isspacep.const. Constants have no window, but lie among the module's other variables. */
void hd_select_space_test(hd_lowering *l, const hd_match *match)
{
    const hd_names *symbols = &l->ptx->symbols;
    if (!hd_spend(l, symbols->capacity * sizeof(hd_range)))
        return;
    hd_range *ranges = hd_arena_alloc(&l->ptx->arena, symbols->count + 1, sizeof *ranges);
    if (!hd_takes(l, 2, 2) || !hd_lower_allocated(l, ranges != NULL))
        return;
    for (size_t i = 0, count = 0; i < symbols->capacity; i++) {
        const hd_symbol *symbol = symbols->entries[i].value;
        if (symbol && symbol->space == HD_CONST && symbol->size && !symbol->is_external)
            ranges[count++] = (hd_range){hd_symbol_address(l->ptx, symbol), symbol->size};
    }
    const hd_value values[] = {hd_result_value(l, &l->statement->operands[0], HD_PRED, HD_EXACT),
                               hd_source_value(l, &l->statement->operands[1], HD_U64, HD_EXACT)};
    hd_add_match(l, match, 1, values, HD_COUNT(values))->op.detail = ranges;
}

/* A cache policy is opaque, and no access looks at it. */
void hd_select_policy(hd_lowering *l, const hd_match *match)
{
    hd_type type = (hd_type)match->types[0];
    if (hd_takes(l, 1, 4))
        hd_add_copy(l, hd_result_value(l, l->statement->operands, type, HD_EXACT),
                    hd_constant(HD_ROWS64, 0), type);
}
