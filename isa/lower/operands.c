/* From operands as written to values, with the checks of kind and size. */
#include "isa/lower/select.h"

hd_value hd_temporary(hd_lowering *l, hd_file file)
{
    return hd_virtual(file, l->routine->virtual_count++);
}

hd_value hd_fixed(hd_lowering *l, uint32_t slot)
{
    l->fixed_slots = (uint32_t)hd_max(l->fixed_slots, slot + 1);
    return (hd_value){HD_FIXED, HD_ROWS32, false, {slot}};
}

hd_value hd_resized(hd_lowering *l, hd_value value, hd_file file)
{
    if (value.file == file)
        return value;
    if (value.kind == HD_CONSTANT)
        return hd_constant(file, value.bits);
    hd_value resized = hd_temporary(l, file);
    hd_add_copy(l, resized, value, HD_U32);
    return resized;
}

hd_value hd_add_offset(hd_lowering *l, hd_value address, uint64_t offset)
{
    if (address.kind == HD_CONSTANT)
        return hd_constant(HD_ROWS64, address.bits + offset);
    if (!offset)
        return address;
    hd_value sum = hd_temporary(l, HD_ROWS64);
    hd_add(l, "add.u64", 1, sum, address, hd_constant(HD_ROWS64, offset));
    return sum;
}

hd_value hd_address_of(hd_lowering *l, const hd_term *term)
{
    const hd_symbol *symbol = term->symbol;
    uint64_t address = 0;
    if (symbol->space == HD_LOCAL)
        return hd_add_offset(l, l->routine->frame, symbol->offset + term->value);
    if (symbol->space == HD_SHARED)
        address =
            symbol->size ? l->shared_offsets[symbol->index] - 1 : l->program->base.shared_bytes;
    else if (symbol->is_kernel_parameter)
        address = symbol->offset;
    else if (symbol->is_external)
        hd_lower_fail(l, HD_ERROR_UNSUPPORTED, term->place,
                      "the variable '%.200s' is not defined, so kernel %s cannot run; link the "
                      "module that defines it",
                      symbol->name, l->program->base.name);
    else if (symbol->space == HD_OPAQUE)
        hd_lower_fail(l, HD_ERROR_UNSUPPORTED, term->place,
                      "'%.200s' is a texture or surface, which is not implemented, so kernel %s "
                      "cannot run",
                      symbol->name, l->program->base.name);
    else if (symbol->kind == HD_SYMBOL_FUNCTION || symbol->space == HD_GLOBAL ||
             symbol->space == HD_CONST)
        address = hd_symbol_address(l->ptx, symbol);
    else
        hd_lower_fail(l, HD_ERROR_INPUT, term->place, "'%.200s' has no address", symbol->name);
    return hd_constant(HD_ROWS64, address + term->value);
}

static hd_file file_of_special(const hd_term *term)
{
    unsigned bits = hd_specials[term->value].bits;
    return bits == 1 ? HD_PREDICATES : bits == 32 ? HD_ROWS32 : HD_ROWS64;
}

void hd_read_special(hd_lowering *l, const hd_term *term, hd_value to)
{
    const hd_special_info *special = &hd_specials[term->value];
    hd_value from = {
        .kind = HD_UNIFORM,
        .file = to.file,
        .uniform = {.index = (uint32_t)term->value, .component = (uint8_t)term->count}};
    if ((to.file == HD_PREDICATES) != (special->bits == 1)) {
        hd_lower_fail(l, HD_ERROR_INPUT, term->place, "%s has %u bits", special->name,
                      special->bits);
    } else if (term->value >= HD_SPECIAL_RESERVED_BEGIN && term->value <= HD_SPECIAL_RESERVED_1) {
        l->program->has_reserved_shared = true;
    } else if (special->varies == HD_BY_ZERO) {
        from = hd_constant((hd_file)to.file, 0);
    } else if (special->varies != HD_BY_LAUNCH) {
        from = to.file == file_of_special(term) ? to : hd_temporary(l, file_of_special(term));
        hd_node *node = hd_add(l, "<special>", 1, from);
        node->op.choice[0] = (uint8_t)term->value;
        node->op.choice[1] = (uint8_t)term->count;
        node->polls = special->varies == HD_BY_TIME;
        node->role = node->polls ? HD_ROLE_NONE : HD_ROLE_PURE;
        if (from.file == to.file)
            return;
    }
    hd_add_copy(l, to, from, HD_U32);
}

static const hd_term *unwrapped(const hd_term *term)
{
    return term->kind == HD_TERM_VECTOR && term->count == 1 ? term->items : term;
}

const hd_term *hd_elements(hd_lowering *l, const hd_term *term, uint32_t count)
{
    if (count == 1)
        return term;
    if (term->kind == HD_TERM_VECTOR && term->count == count)
        return term->items;
    hd_lower_fail(l, HD_ERROR_INPUT, term->place, "'%.200s' needs a vector of %u elements here",
                  l->statement->spelling, count);
    return NULL;
}

static hd_value register_value(hd_lowering *l, const hd_term *term, hd_type type, hd_fit fit)
{
    unsigned has = hd_types[term->type].bits, needs = hd_types[type].bits;
    if (has != needs && (fit == HD_EXACT || has < needs || has > 64 || type == HD_PRED)) {
        hd_lower_fail(l, HD_ERROR_INPUT, term->place,
                      "'%.200s' needs a .%s operand here, but this register is .%s",
                      l->statement->spelling, hd_types[type].name, hd_types[term->type].name);
        return hd_constant(hd_file_of(type), 0);
    }
    hd_value value = hd_virtual(hd_file_of((hd_type)term->type), term->value);
    value.negated = term->negated;
    return value;
}

static hd_value sum_value(hd_lowering *l, const hd_term *term, hd_type type, hd_fit fit)
{
    const hd_value base = register_value(l, term->items, type, fit);
    if (base.file == HD_ROWS64)
        return hd_add_offset(l, base, term->value);
    const hd_value sum = hd_temporary(l, HD_ROWS32);
    hd_add(l, "add.u32", 1, sum, base, hd_constant(HD_ROWS32, term->value));
    return sum;
}

hd_value hd_source_value(hd_lowering *l, const hd_term *term, hd_type type, hd_fit fit)
{
    term = unwrapped(term);
    hd_file file = hd_file_of(type);
    uint64_t bits = 0;
    if (term->negated && type != HD_PRED)
        hd_lower_fail(l, HD_ERROR_INPUT, term->place, "only a predicate can be negated with '!'");
    if (term->kind == HD_TERM_REGISTER)
        return register_value(l, term, type, fit);
    if (term->kind == HD_TERM_SUM && type != HD_PRED && hd_types[type].kind != 'f')
        return sum_value(l, term, type, fit);
    if (term->kind == HD_TERM_SYMBOL && type != HD_PRED)
        return hd_resized(l, hd_address_of(l, term), file);
    if (term->kind == HD_TERM_SPECIAL) {
        hd_value value = hd_temporary(l, file);
        hd_read_special(l, term, value);
        value.negated = term->negated;
        return value;
    }
    if (term->kind < HD_TERM_INTEGER || term->kind > HD_TERM_FLOAT64 ||
        !hd_term_bits(term, type, &bits))
        hd_lower_fail(l, HD_ERROR_INPUT, term->place,
                      "'%.200s' needs a .%s register or constant here", l->statement->spelling,
                      hd_types[type].name);
    return hd_constant(file, bits);
}

hd_value hd_result_value(hd_lowering *l, const hd_term *term, hd_type type, hd_fit fit)
{
    term = unwrapped(term);
    if (term->kind == HD_TERM_REGISTER && !term->negated)
        return register_value(l, term, type, fit);
    if (term->kind != HD_TERM_SINK)
        hd_lower_fail(l, HD_ERROR_INPUT, term->place, "'%.200s' needs a .%s register to write here",
                      l->statement->spelling, hd_types[type].name);
    return hd_temporary(l, hd_file_of(type));
}
