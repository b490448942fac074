/* ld, st, atom and red. Those on parameters and fixed constants become moves; ordered ones get
 * their fences. */
#include "isa/constants.h"
#include "isa/lower/select.h"

enum { MAX_ELEMENTS = 8, MAX_CONSTANT_OPERANDS = 256 };

typedef struct {
    hd_access_kind kind;
    hd_space space;
    hd_type type;
    uint32_t bytes, elements; /* of an element, and how many */
    const hd_term *address;
    hd_value values[HD_MAX_OPERANDS]; /* the address, results, and what goes to memory */
    uint32_t result_count, count;
} access;

hd_space hd_space_named(const hd_lowering *l)
{
    static const char *const names[] = {[HD_GLOBAL] = "global",
                                        [HD_CONST] = "const",
                                        [HD_SHARED] = "shared",
                                        [HD_LOCAL] = "local",
                                        [HD_PARAM] = "param"};
    for (unsigned space = HD_GLOBAL; space < HD_COUNT(names); space++)
        if (hd_has(l, names[space]))
            return (hd_space)space;
    return HD_GENERIC;
}

static unsigned format_of(hd_type type)
{
    if (type == HD_F16 || type == HD_F16X2)
        return HD_ATOMIC_F16;
    if (type == HD_BF16 || type == HD_BF16X2)
        return HD_ATOMIC_BF16;
    if (hd_types[type].kind == 'f')
        return type == HD_F32 ? HD_ATOMIC_F32 : HD_ATOMIC_F64;
    return hd_types[type].kind == 's' ? HD_ATOMIC_SIGNED : HD_ATOMIC_UNSIGNED;
}

static hd_atomic atomic_of(hd_lowering *l, const access *a)
{
    static const char *const names[] = {"add", "min", "max", "inc",  "dec",
                                        "and", "or",  "xor", "exch", "cas"};
    unsigned operation = 0;
    while (operation < HD_ATOMIC_CAS && !hd_has(l, names[operation]))
        operation++;
    char kind = hd_types[a->type].kind;
    unsigned format = format_of(a->type);
    unsigned last_operation = kind != 'f'              ? HD_ATOMIC_CAS
                              : format < HD_ATOMIC_F32 ? HD_ATOMIC_MAX
                                                       : HD_ATOMIC_ADD;
    bool fits_width = hd_has(l, "b128") ? operation >= HD_ATOMIC_EXCH
                                        : a->elements == 1 || (kind == 'f' && a->type != HD_F64);
    if (operation > last_operation || !fits_width)
        hd_unsupported(l);
    return (hd_atomic)(operation | format);
}

static hd_caching caching_of(const hd_lowering *l, const access *a)
{
    if (a->space == HD_CONST)
        return HD_CACHE_CONSTANT;
    bool is_scoped = hd_has(l, "gpu") || hd_has(l, "sys") || hd_has(l, "cluster");
    return a->kind >= HD_ATOMIC || is_scoped || hd_has(l, "volatile") || hd_has(l, "cg") ||
                   hd_has(l, "cv") || hd_has(l, "L1::no_allocate")
               ? HD_CACHE_L2
               : HD_CACHE_ALL;
}

static void read_elements(hd_lowering *l, access *a, const hd_term *term, bool are_results)
{
    const hd_term *elements = hd_elements(l, term, a->elements);
    hd_fit fit = a->kind >= HD_ATOMIC ? HD_EXACT : HD_OR_WIDER;
    for (uint32_t i = 0; elements && i < a->elements; i++)
        a->values[a->count++] =
            (are_results ? hd_result_value : hd_source_value)(l, &elements[i], a->type, fit);
    a->result_count += are_results ? a->elements : 0;
}

bool hd_is_address(hd_lowering *l, const hd_term *term)
{
    if (term->kind != HD_TERM_ADDRESS || term->count != 1)
        hd_lower_fail(l, HD_ERROR_INPUT, term->place,
                      "'%.200s' needs an address here, such as [%%rd1+4]", l->statement->spelling);
    return !l->failed;
}

static bool read_operands(hd_lowering *l, access *a)
{
    bool has_result = a->kind == HD_LOAD || a->kind == HD_ATOMIC;
    uint32_t sources = a->kind == HD_LOAD ? 0 : hd_has(l, "cas") ? 2 : 1;
    uint32_t count = has_result + 1 + sources;
    if (!hd_takes(l, count, count + hd_has(l, "L2::cache_hint")))
        return false;
    const hd_term *terms = l->statement->operands;
    a->address = &terms[has_result];
    a->count = 1;
    if (has_result)
        read_elements(l, a, terms, true);
    for (uint32_t i = 1; i <= sources; i++)
        read_elements(l, a, &a->address[i], false);
    return hd_is_address(l, a->address);
}

/* ---- Parameters ---- */

static void load_argument(hd_lowering *l, hd_value to, const access *a, uint64_t offset)
{
    hd_uniform argument = {(uint32_t)offset, (uint8_t)a->bytes, hd_types[a->type].kind == 's', 0,
                           0};
    hd_add_copy(l, to, (hd_value){.kind = HD_UNIFORM, .file = to.file, .uniform = argument},
                a->type);
}

/* A call's parameter is a run of 32-bit registers. */
static void move_parameter(hd_lowering *l, hd_value value, const access *a, uint64_t first_word,
                           uint64_t offset)
{
    hd_value word = hd_virtual(HD_ROWS32, first_word + offset / 4),
             next = hd_virtual(HD_ROWS32, word.bits + 1);
    hd_value start = hd_constant(HD_ROWS32, offset % 4 * 8),
             length = hd_constant(HD_ROWS32, 8 * a->bytes);
    if (a->bytes == 8 && a->kind == HD_LOAD) {
        hd_add(l, "<pack>.b64.b32", 1, value, word, next);
    } else if (a->bytes == 8) {
        hd_add(l, "<unpack>.b64.b32", 2, word, next, value);
    } else if (a->bytes == 4) {
        hd_add_copy(l, a->kind == HD_LOAD ? value : word, a->kind == HD_LOAD ? word : value,
                    a->type);
    } else if (a->kind == HD_LOAD) {
        hd_value field = value.file == HD_ROWS32 ? value : hd_temporary(l, HD_ROWS32);
        hd_add(l, hd_types[a->type].kind == 's' ? "bfe.s32" : "bfe.u32", 1, field, word, start,
               length);
        if (value.file != HD_ROWS32)
            hd_add_copy(l, value, field, a->type);
    } else {
        hd_value field = hd_resized(l, value, HD_ROWS32);
        hd_add(l, "bfi.b32", 1, word, field, word, start, length);
    }
}

static void select_parameter(hd_lowering *l, const access *a, const hd_term *name)
{
    const hd_symbol *parameter = name->symbol;
    uint64_t offset = name->value + a->address->value;
    /* A call's parameters are padded to words; a kernel's may be read across several. */
    uint64_t size = parameter->is_kernel_parameter
                        ? l->program->base.parameter_bytes - parameter->offset
                        : hd_round_up(parameter->size, 4);
    if (offset > size || a->bytes * a->elements > size - offset ||
        (offset % hd_min(a->bytes, 4) && !parameter->is_kernel_parameter))
        hd_lower_fail(l, HD_ERROR_INPUT, name->place,
                      "this access is misaligned or outside '%.200s'", parameter->name);
    if (a->kind != HD_LOAD && parameter->is_kernel_parameter)
        hd_lower_fail(l, HD_ERROR_INPUT, name->place, "a kernel's parameters can only be read");
    for (uint32_t i = 0; i < a->elements && !l->failed; i++, offset += a->bytes) {
        if (parameter->is_kernel_parameter)
            load_argument(l, a->values[1 + i], a, parameter->offset + offset);
        else
            move_parameter(l, a->values[1 + i], a, parameter->index, offset);
    }
}

/* Whether the load is of a known part of a .const variable, and there is room to note that. */
static bool is_constant_operand(const hd_lowering *l, const access *a, const hd_term *base)
{
    if (base->kind != HD_TERM_SYMBOL || base->symbol->space != HD_CONST || a->space != HD_CONST ||
        base->symbol->is_external || l->ptx->is_literal || l->ptx->loads_constants)
        return false;
    const uint64_t offset = base->value + a->address->value,
                   size = (uint64_t)a->bytes * a->elements;
    return a->kind == HD_LOAD && offset < base->symbol->size &&
           size <= base->symbol->size - offset &&
           (hd_symbol_address(l->ptx, base->symbol) + offset) % size == 0 &&
           l->program->constant_operand_count + a->elements <= MAX_CONSTANT_OPERANDS;
}

static void select_constant(hd_lowering *l, const access *a, const hd_term *name)
{
    hd_program *program = l->program;
    if (!program->constant_operands)
        program->constant_operands =
            hd_arena_alloc(&l->ptx->arena, MAX_CONSTANT_OPERANDS, sizeof(hd_range));
    hd_range *operands = program->constant_operands;
    if (!hd_lower_allocated(l, operands != NULL) || !operands)
        return;
    hd_range wanted = {hd_address_of(l, name).bits + a->address->value, a->bytes};
    for (uint32_t i = 0; i < a->elements; i++, wanted.start += a->bytes) {
        uint32_t number = 0;
        operands[program->constant_operand_count] = wanted;
        while (operands[number].start != wanted.start || operands[number].size != wanted.size)
            number++;
        program->constant_operand_count += number == program->constant_operand_count;
        load_argument(l, a->values[1 + i], a, hd_constant_operand_offset(&program->base, number));
    }
}

/* ---- Memory ---- */

static hd_node *add_access(hd_lowering *l, const access *a, uint64_t offset)
{
    hd_node *node = hd_add_values(l, "ld.b32", 0, a->values, a->count);
    uint8_t *choice = node->op.choice;
    memset(choice, 0, sizeof node->op.choice);
    node->results = (uint32_t)hd_low_bits(a->result_count) << 1;
    node->role = HD_ROLE_ACCESS;
    node->op.offset = (int64_t)offset;
    choice[HD_ACCESS_KIND] = (uint8_t)a->kind;
    choice[HD_ACCESS_SPACE] = (uint8_t)a->space;
    choice[HD_ACCESS_ELEMENT_BYTES] = (uint8_t)a->bytes;
    choice[HD_ACCESS_ELEMENTS] = (uint8_t)a->elements;
    choice[HD_ACCESS_VALUES] = (uint8_t)(1 + a->result_count);
    choice[HD_ACCESS_VALUE_COUNT] = (uint8_t)(a->count - 1 - a->result_count);
    choice[HD_ACCESS_WIDE_ADDRESS] = a->values[0].file == HD_ROWS64;
    choice[HD_ACCESS_SIGNED] = hd_types[a->type].kind == 's';
    choice[HD_ACCESS_HINT] = l->accesses++ % HD_ACCESS_HINTS;
    for (uint32_t i = 0; i < a->elements; i++)
        choice[HD_ACCESS_WIDE] |= (uint8_t)((a->values[1 + i].file == HD_ROWS64) << i);
    return node;
}

void hd_add_access(hd_lowering *l, hd_access_kind kind, hd_location where, hd_type type,
                   const hd_value *values, uint32_t count)
{
    access a = {.kind = kind,
                .space = where.space,
                .type = type,
                .bytes = hd_types[type].bits / 8,
                .elements = count,
                .values = {where.base},
                .result_count = kind == HD_LOAD ? count : 0,
                .count = 1 + count};
    memcpy(a.values + 1, values, count * sizeof *values);
    add_access(l, &a, where.offset);
}

void hd_add_frame_access(hd_lowering *l, hd_access_kind kind, uint64_t offset, hd_value word)
{
    hd_add_access(l, kind, (hd_location){l->routine->frame, offset, HD_LOCAL}, HD_B32, &word, 1);
}

/* Settles the space, and gives the value that the address's offset is added to. */
static hd_value read_base(hd_lowering *l, access *a, const hd_term *base)
{
    if (base->kind == HD_TERM_SYMBOL) {
        hd_space space = base->symbol->space;
        if (a->space != HD_GENERIC && a->space != space &&
            !(a->space == HD_PARAM && space == HD_LOCAL))
            hd_lower_fail(l, HD_ERROR_INPUT, base->place,
                          "'%.200s' is not in the state space of '%.200s'", base->symbol->name,
                          l->statement->spelling);
        a->space = space;
        return hd_address_of(l, base);
    }
    if (a->space == HD_PARAM && !l->routine->function->is_kernel && !hd_has(l, "param::entry"))
        a->space = HD_LOCAL; /* where a function's parameter goes when its address is taken */
    bool is_short = base->kind == HD_TERM_REGISTER && hd_types[base->type].bits <= 32;
    return hd_source_value(l, base, is_short ? HD_U32 : HD_U64, HD_EXACT);
}

hd_location hd_location_of(hd_lowering *l, const hd_term *term, hd_space space)
{
    access a = {.space = space};
    if (!hd_is_address(l, term))
        return (hd_location){0};
    const hd_value base = read_base(l, &a, term->items);
    return (hd_location){base, term->value, a.space};
}

void hd_set_location(hd_node *node, hd_location where)
{
    node->op.offset = (int64_t)where.offset;
    node->op.choice[HD_ACCESS_WIDE_ADDRESS] = where.base.file == HD_ROWS64;
    node->op.choice[HD_ADDRESS_IS_GENERIC] = where.space != HD_SHARED;
}

static void select_memory(hd_lowering *l, access *a)
{
    a->values[0] = read_base(l, a, a->address->items);
    bool is_both = hd_has(l, "acq_rel"), is_local = hd_has(l, "cta");
    bool acquires = is_both || hd_has(l, "acquire");
    if (is_both || hd_has(l, "release"))
        hd_add_values(l, is_local ? "fence.release.cta" : "fence.release.gpu", 0, NULL, 0);
    hd_atomic atomic = a->kind >= HD_ATOMIC ? atomic_of(l, a) : 0;
    hd_node *node = add_access(l, a, a->address->value);
    node->op.choice[HD_ACCESS_ATOMIC] = atomic;
    node->op.choice[HD_ACCESS_CACHING] = (uint8_t)caching_of(l, a);
    node->polls = a->result_count && (a->kind == HD_ATOMIC || acquires || hd_has(l, "volatile") ||
                                      hd_has(l, "relaxed") || hd_has(l, "cv"));
    node->is_ordered = node->polls || a->kind >= HD_ATOMIC || hd_has(l, "volatile") ||
                       hd_has(l, "relaxed") || hd_has(l, "release");
    node->is_read_only = hd_has(l, "nc");
    if (acquires) /* it reads the result, so that an atomic keeps one to wait for */
        hd_add(l, is_local ? "fence.acquire.cta" : "fence.acquire.gpu", 0, a->values[1]);
}

void hd_select_access(hd_lowering *l, const hd_match *match)
{
    const hd_statement *statement = l->statement;
    access a = {
        .kind = hd_is(statement, "st")     ? HD_STORE
                : hd_is(statement, "atom") ? HD_ATOMIC
                : hd_is(statement, "red")  ? HD_REDUCE
                                           : HD_LOAD,
        .space = hd_space_named(l),
        .type = (hd_type)match->types[0],
        .bytes = hd_types[match->types[0]].bits / 8,
        .elements = hd_has(l, "v2")   ? 2
                    : hd_has(l, "v4") ? 4
                    : hd_has(l, "v8") ? MAX_ELEMENTS
                                      : 1,
    };
    if (a.bytes * a.elements > HD_MAX_LANE_BYTES)
        hd_unsupported(l);
    if (a.type == HD_B128) { /* such a register is a vector of two */
        a.type = HD_B64;
        a.bytes /= 2;
        a.elements = 2;
    }
    if (l->failed || !read_operands(l, &a))
        return;
    const hd_term *base = a.address->items;
    if (base->kind == HD_TERM_SYMBOL && base->symbol->space == HD_PARAM && a.kind <= HD_STORE &&
        (a.space == HD_PARAM || a.space == HD_GENERIC))
        select_parameter(l, &a, base);
    else if (is_constant_operand(l, &a, base))
        select_constant(l, &a, base);
    else
        select_memory(l, &a);
}

/* ldmatrix and stmatrix. */
void hd_select_rows(hd_lowering *l, const hd_match *match)
{
    const bool loads = hd_is(l->statement, "ldmatrix");
    const hd_term *terms = l->statement->operands;
    if (!hd_takes(l, 2, 2) || !hd_is_address(l, &terms[loads]))
        return;
    access a = {
        .space = hd_space_named(l), .type = HD_B32, .elements = 1U << match->choice[0], .count = 1};
    const hd_term *elements = hd_elements(l, &terms[!loads], a.elements);
    for (uint32_t i = 0; elements && i < a.elements; i++)
        a.values[a.count++] =
            (loads ? hd_result_value : hd_source_value)(l, &elements[i], a.type, HD_EXACT);
    const hd_location where = hd_location_of(l, &terms[loads], a.space);
    a.values[0] = where.base;
    hd_node *node = hd_add_match(l, match, 0, a.values, a.count);
    node->results = loads ? (uint32_t)hd_low_bits(a.elements) << 1 : 0;
    hd_set_location(node, where);
}

/* cp.async. isa/instructions/asynchronous.c names the operands and choices. */
void hd_select_copy(hd_lowering *l, const hd_match *match)
{
    const hd_term *terms = l->statement->operands;
    const bool has_hint = hd_has(l, "L2::cache_hint");
    if (!hd_takes(l, 3, 4 + has_hint))
        return;
    const uint64_t size = terms[2].kind == HD_TERM_INTEGER ? terms[2].value : 0;
    if (size != 16 && (hd_has(l, "cg") || (size != 4 && size != 8)))
        hd_lower_fail(l, HD_ERROR_INPUT, terms[2].place,
                      "cp.async copies 4, 8 or 16 bytes, and with .cg only 16");
    const bool is_partial = l->statement->operand_count > 3U + has_hint;
    const bool ignores =
        is_partial && terms[3].kind == HD_TERM_REGISTER && terms[3].type == HD_PRED;
    const hd_location to = hd_location_of(l, &terms[0], HD_SHARED);
    const hd_location from = hd_location_of(l, &terms[1], HD_GLOBAL);
    const hd_value values[] = {
        to.base, hd_resized(l, from.base, HD_ROWS64), hd_constant(HD_ROWS64, from.offset),
        hd_source_value(l, &terms[2 + is_partial], ignores ? HD_PRED : HD_U32, HD_EXACT)};
    hd_node *node = hd_add_match(l, match, 0, values, HD_COUNT(values));
    node->op.choice[1] = (uint8_t)size;
    node->op.choice[2] = ignores;
    hd_set_location(node, to);
}

void hd_select_hint(hd_lowering *l, const hd_match *match)
{
    if (hd_takes(l, 1, 2))
        hd_add_match(l, match, 0, NULL, 0);
}
