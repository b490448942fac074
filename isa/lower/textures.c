/* Texture and surface instructions: their many shapes become one list of operands. */
#include "isa/lower/select.h"
#include "isa/texture/instructions.h"

typedef struct {
    hd_value values[HD_TEX_OPERANDS];
    uint32_t result_count;
    unsigned dimensions;
    bool is_layered;
} operands;

static operands operands_for(unsigned geometry)
{
    static const uint8_t dimensions[] = {[HD_1D] = 1,  [HD_2D] = 2,   [HD_3D] = 3,   [HD_A1D] = 1,
                                         [HD_A2D] = 2, [HD_CUBE] = 3, [HD_ACUBE] = 3};
    operands o = {.dimensions = dimensions[geometry],
                  .is_layered = geometry == HD_A1D || geometry == HD_A2D || geometry == HD_ACUBE};
    for (size_t i = HD_TEX_AT; i < HD_TEX_OPERANDS; i++)
        o.values[i] = hd_constant(HD_ROWS32, 0);
    return o;
}

static void refuse(hd_lowering *l, const hd_term *term, const char *what)
{
    hd_lower_fail(l, HD_ERROR_UNSUPPORTED, term->place,
                  "'%.200s' with %s is not implemented, so kernel %s cannot run",
                  l->statement->spelling, what, l->program->base.name);
}

/* A vector may have spare elements, up to four. NULL after an error. */
static const hd_term *padded_elements(hd_lowering *l, const hd_term *term, uint32_t count)
{
    bool is_padded = term->kind == HD_TERM_VECTOR && term->count > count && term->count <= 4;
    return is_padded ? term->items : hd_elements(l, term, count);
}

static void read_vector(hd_lowering *l, operands *o, size_t first, const hd_term *term,
                        hd_type type)
{
    const hd_term *elements = padded_elements(l, term, o->dimensions);
    for (size_t i = 0; elements && i < o->dimensions; i++)
        o->values[first + i] = hd_source_value(l, &elements[i], type, HD_EXACT);
}

static bool read_handle(hd_lowering *l, operands *o, const hd_term *term, uint32_t items)
{
    if (term->kind == HD_TERM_ADDRESS && term->count == items + 1 && items > 1)
        refuse(l, term, "a separate sampler");
    else if (term->kind != HD_TERM_ADDRESS || term->count != items || term->value)
        hd_lower_fail(l, HD_ERROR_INPUT, term->place, "'%.200s' needs [handle%s] here",
                      l->statement->spelling, items > 1 ? ", coordinates" : "");
    else
        o->values[HD_TEX_HANDLE] = hd_source_value(l, term->items, HD_U64, HD_EXACT);
    return !l->failed;
}

static void read_place(hd_lowering *l, operands *o, const hd_term *term, hd_type type)
{
    const hd_term *elements =
        read_handle(l, o, term, 2)
            ? padded_elements(l, &term->items[1], o->dimensions + o->is_layered)
            : NULL;
    if (elements && o->is_layered)
        o->values[HD_TEX_LAYER] = hd_source_value(l, elements++, HD_U32, HD_EXACT);
    for (size_t i = 0; elements && i < o->dimensions; i++)
        o->values[HD_TEX_AT + i] = hd_source_value(l, &elements[i], type, HD_EXACT);
}

static void read_values(hd_lowering *l, operands *o, const hd_term *term, uint32_t count,
                        hd_type type, bool are_results)
{
    const hd_term *elements = hd_elements(l, term, count);
    hd_fit fit = hd_types[type].bits < 32 ? HD_OR_WIDER : HD_EXACT;
    for (size_t i = 0; elements && i < count; i++) {
        hd_value value =
            (are_results ? hd_result_value : hd_source_value)(l, &elements[i], type, fit);
        if (value.file != hd_file_of(type))
            refuse(l, &elements[i], "a register of 64 bits");
        o->values[HD_TEX_VALUES + i] = value;
    }
    o->result_count = are_results ? count : 0;
}

static hd_node *add_node(hd_lowering *l, const hd_match *match, const operands *o)
{
    hd_node *node = hd_add_match(l, match, 0, o->values, HD_TEX_OPERANDS);
    node->results = (uint32_t)hd_low_bits(o->result_count) << HD_TEX_VALUES;
    node->has_optional_results = match->form->cost == HD_COST_MEMORY;
    return node;
}

void hd_select_texture(hd_lowering *l, const hd_match *match)
{
    unsigned mode = hd_is(l->statement, "tex") ? match->choice[HD_TEX_MODE] : 0;
    uint32_t least = mode == HD_BY_GRADIENT ? 4 : mode == HD_BY_LEVEL ? 3 : 2;
    if (!hd_takes(l, least, least + 2))
        return;
    const hd_term *terms = l->statement->operands, *end = terms + l->statement->operand_count;
    const hd_term *extra = terms + least;
    hd_type type = (hd_type)match->types[0], coordinate = (hd_type)match->types[1];
    bool is_pair = terms->kind == HD_TERM_PAIR;
    operands o = operands_for(match->choice[HD_TEX_GEOMETRY]);
    read_values(l, &o, is_pair ? terms->items : terms, type == HD_F16X2 ? 2 : 4, type, true);
    read_place(l, &o, &terms[1], coordinate);
    if (mode == HD_BY_LEVEL)
        o.values[HD_TEX_LEVEL] = hd_source_value(l, &terms[2], coordinate, HD_EXACT);
    for (size_t i = 0; mode == HD_BY_GRADIENT && i < 2; i++)
        read_vector(l, &o, HD_TEX_GRADIENTS + 3 * i, &terms[2 + i], HD_F32);
    if (extra < end && extra->kind == HD_TERM_VECTOR && match->choice[HD_TEX_GEOMETRY] < HD_CUBE)
        read_vector(l, &o, HD_TEX_OFFSETS, extra++, HD_S32);
    if (extra < end)
        refuse(l, extra, extra->kind == HD_TERM_VECTOR ? "this offset" : "a depth to compare");
    add_node(l, match, &o);
    if (is_pair) /* whether the texels were resident, which only those of sparse arrays are not */
        hd_add_copy(l, hd_result_value(l, &terms->items[1], HD_PRED, HD_EXACT),
                    hd_constant(HD_PREDICATES, 1), HD_PRED);
}

void hd_select_surface(hd_lowering *l, const hd_match *match)
{
    if (!hd_takes(l, 2, 2))
        return;
    const hd_term *terms = l->statement->operands;
    bool loads = hd_is(l->statement, "suld");
    uint8_t count = hd_has(l, "v4") ? 4 : hd_has(l, "v2") ? 2 : 1;
    operands o = operands_for(match->choice[HD_TEX_GEOMETRY]);
    read_values(l, &o, &terms[!loads], count, (hd_type)match->types[0], loads);
    read_place(l, &o, &terms[loads], HD_S32);
    add_node(l, match, &o)->op.choice[HD_SURFACE_VALUES] = count;
}

void hd_select_texture_query(hd_lowering *l, const hd_match *match)
{
    uint32_t count = hd_has(l, "level") ? 3 : 2;
    if (!hd_takes(l, count, count))
        return;
    const hd_term *terms = l->statement->operands;
    operands o = operands_for(HD_1D);
    read_values(l, &o, terms, 1, HD_B32, true);
    read_handle(l, &o, &terms[1], 1);
    if (count == 3)
        o.values[HD_TEX_LEVEL] = hd_source_value(l, &terms[2], HD_U32, HD_EXACT);
    add_node(l, match, &o);
}
