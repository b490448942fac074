/* Declarations of registers, variables and parameters, and initial values. */
#include "isa/parse/parser.h"

#include <ctype.h>
#include <inttypes.h>

enum { MAX_DIMENSIONS = 8, MAX_ALIGNMENT = 1 << 16 };

/* An array's extents, and last a vector's. An extent of 0 follows from the initial value. */
typedef struct {
    uint64_t extents[MAX_DIMENSIONS + 1];
    unsigned count;
} shape;

static const struct {
    const char *directive;
    hd_space space;
} spaces[] = {{".reg", HD_REG},       {".param", HD_PARAM},  {".local", HD_LOCAL},
              {".shared", HD_SHARED}, {".const", HD_CONST},  {".global", HD_GLOBAL},
              {".tex", HD_OPAQUE},    {".sstarr", HD_SHARED}};

static hd_space space_at(const hd_parser *p)
{
    for (size_t i = 0; i < HD_COUNT(spaces); i++)
        if (hd_at(p, spaces[i].directive))
            return spaces[i].space;
    return HD_GENERIC;
}

bool hd_at_state_space(const hd_parser *p)
{
    return space_at(p) != HD_GENERIC;
}

static uint32_t parse_alignment(hd_parser *p)
{
    hd_place place = p->token.place;
    uint64_t alignment = hd_parse_count(p, MAX_ALIGNMENT);
    if (hd_count_bits(alignment) != 1)
        hd_parser_fail(p, place, "an alignment must be a power of two");
    return (uint32_t)alignment;
}

/* What a pointer parameter points to is only a hint. */
static void skip_pointee(hd_parser *p)
{
    if (hd_at_state_space(p))
        hd_next_token(p);
    if (hd_accept(p, ".align"))
        parse_alignment(p);
}

static void parse_qualifier(hd_parser *p, hd_symbol *like)
{
    hd_type type = hd_type_named(p->token.text + 1, p->token.length - 1);
    if (type) {
        like->type = type;
        hd_next_token(p);
    } else if (hd_accept(p, ".align")) {
        like->alignment = parse_alignment(p);
    } else if (hd_at(p, ".v2") || hd_at(p, ".v4")) {
        like->vector = (uint32_t)(p->token.text[2] - '0');
        hd_next_token(p);
    } else if (hd_accept(p, ".ptr")) {
        skip_pointee(p);
    } else if (hd_accept(p, ".texref") || hd_accept(p, ".samplerref") || hd_accept(p, ".surfref")) {
        like->type = HD_B64;
        like->space = like->space == HD_PARAM ? HD_PARAM : HD_OPAQUE;
    } else if (!hd_at(p, ".attribute") || !hd_parse_annotation(p)) {
        hd_parser_expected(p, "a type such as .b32");
    }
}

/* All that comes before the name. */
static hd_symbol parse_qualifiers(hd_parser *p)
{
    hd_symbol like = {.space = space_at(p), .vector = 1, .is_sstarr = hd_at(p, ".sstarr")};
    hd_place place = p->token.place;
    hd_next_token(p);
    while (p->token.kind == HD_TOKEN_DIRECTIVE)
        parse_qualifier(p, &like);
    if (!like.type)
        hd_parser_expected(p, "a type such as .b32");
    if (like.type == HD_PRED && like.space != HD_REG)
        hd_parser_fail(p, place, "a predicate must be in the .reg state space");
    if (like.type == HD_B128 && like.space == HD_REG) { /* kept as a vector of its halves */
        if (like.vector > 1)
            hd_parser_fail(p, place, "a vector may have at most 128 bits");
        like.type = HD_B64;
        like.vector = 2;
    }
    like.size = hd_max(1, hd_types[like.type].bits / 8) * like.vector;
    like.alignment = (uint32_t)hd_max(like.alignment, like.size);
    return like;
}

static shape parse_shape(hd_parser *p, hd_symbol *symbol)
{
    shape s = {0};
    while (s.count < MAX_DIMENSIONS && symbol->space != HD_REG && hd_accept(p, "[")) {
        uint64_t extent = hd_at(p, "]") ? 0 : hd_parse_integer(p);
        hd_expect(p, "]");
        if ((extent || s.count) &&
            (!extent || __builtin_mul_overflow(symbol->size, extent, &symbol->size) ||
             symbol->size > HD_MAX_DATA_BYTES))
            hd_parser_fail(p, symbol->place, "an array's size must be 1 to %" PRIu64 " bytes",
                           HD_MAX_DATA_BYTES);
        s.extents[s.count++] = extent;
        symbol->is_array = true;
    }
    if (s.count == MAX_DIMENSIONS && hd_at(p, "["))
        hd_parser_fail(p, symbol->place, "an array may have at most %d dimensions", MAX_DIMENSIONS);
    if (symbol->vector > 1)
        s.extents[s.count++] = symbol->vector;
    return s;
}

static void add_initial_bytes(hd_parser *p, hd_initial initial, uint64_t bits)
{
    hd_ptx *ptx = p->ptx;
    initial.start = ptx->initial_bytes.count;
    for (unsigned i = 0; i < initial.size; i++)
        hd_parser_allocated(
            p, hd_list_push(&ptx->initial_bytes, (uint8_t)(i < 8 ? bits >> 8 * i : 0)));
    hd_initial *last = ptx->initials.count ? &ptx->initials.items[ptx->initials.count - 1] : NULL;
    if (last && !last->target && last->variable == initial.variable &&
        last->offset + last->size == initial.offset)
        last->size += initial.size;
    else
        hd_parser_allocated(p, hd_list_push(&ptx->initials, initial));
}

static void parse_initial_address(hd_parser *p, hd_initial initial)
{
    bool is_generic = hd_accept(p, "generic");
    if (is_generic)
        hd_expect(p, "(");
    hd_symbol *target = hd_names_find(&p->ptx->symbols, p->token.text, p->token.length);
    if (!target || !(target->kind == HD_SYMBOL_FUNCTION || target->space == HD_GLOBAL ||
                     target->space == HD_CONST)) {
        hd_parser_expected(p, "a function, or a .global or .const variable, declared earlier");
        return;
    }
    hd_next_token(p);
    if (is_generic)
        hd_expect(p, ")");
    if (target->function)
        target->function->address_taken = true;
    initial.target = target;
    initial.size = hd_min(initial.size, sizeof(uint64_t));
    initial.addend = hd_at(p, "+") || hd_at(p, "-") ? hd_parse_integer(p) : 0;
    hd_parser_allocated(p, hd_list_push(&p->ptx->initials, initial));
}

static bool at_address(const hd_parser *p)
{
    return p->token.kind == HD_TOKEN_NAME && !hd_at(p, "WARP_SZ");
}

static void parse_initial_value(hd_parser *p, hd_initial initial)
{
    if (at_address(p)) {
        parse_initial_address(p, initial);
        return;
    }
    hd_place place = p->token.place;
    hd_number number = hd_parse_expression(p);
    uint64_t bits = 0;
    if (number.bits && hd_accept(p, "(")) { /* 0xFF00(x) picks a byte of x */
        initial.shift = hd_lowest_bit(number.bits);
        if (at_address(p))
            parse_initial_address(p, initial);
        else
            add_initial_bytes(p, initial, (hd_parse_integer(p) & number.bits) >> initial.shift);
        hd_expect(p, ")");
    } else if (hd_term_bits(&(hd_term){.kind = (uint8_t)number.kind, .value = number.bits},
                            initial.variable->type, &bits)) {
        add_initial_bytes(p, initial, bits);
    } else {
        hd_parser_fail(p, place, "this is no .%s value", hd_types[initial.variable->type].name);
    }
}

/* Reads the values for dimension `level` onward. Gives the number of items at that level. */
static uint64_t parse_initial_values(hd_parser *p, const hd_symbol *variable, const shape *s,
                                     unsigned level, uint64_t offset)
{
    uint64_t stride = hd_types[variable->type].bits / 8, count = 0;
    if (level == s->count) {
        parse_initial_value(p,
                            (hd_initial){.variable = variable, .offset = offset, .size = stride});
        return 1;
    }
    for (unsigned inner = level + 1; inner < s->count; inner++)
        stride *= s->extents[inner];
    hd_expect(p, "{");
    do {
        if (hd_at(p, "}"))
            break;
        if (s->extents[level] ? count == s->extents[level] : count * stride >= HD_MAX_DATA_BYTES)
            hd_parser_fail(p, p->token.place, "too many values for '%.200s'", variable->name);
        parse_initial_values(p, variable, s, level + 1, offset + count++ * stride);
    } while (hd_accept(p, ","));
    hd_expect(p, "}");
    return count;
}

static void parse_initialiser(hd_parser *p, hd_symbol *symbol, const shape *s)
{
    bool is_unsized = symbol->is_array && !s->extents[0];
    if (!hd_accept(p, "=")) {
        symbol->size = is_unsized ? 0 : symbol->size;
    } else if (symbol->space == HD_OPAQUE) {
        while (p->token.kind != HD_TOKEN_END && !hd_at(p, ";"))
            hd_next_token(p);
    } else if (symbol->is_external) {
        hd_parser_fail(p, symbol->place, "an .extern variable gets its value where it is defined");
    } else if (symbol->space == HD_GLOBAL || symbol->space == HD_CONST) {
        uint64_t count = parse_initial_values(p, symbol, s, 0, 0);
        symbol->size *= is_unsized ? count : 1;
    } else {
        hd_parser_fail(p, symbol->place, "only .global and .const variables take initial values");
    }
}

/* Puts the symbol after the `used` units of some space, and gives the new total. */
static uint64_t reserve(hd_parser *p, hd_symbol *symbol, uint64_t used, uint64_t limit,
                        const char *what)
{
    symbol->offset = hd_round_up(used, symbol->alignment);
    if (symbol->offset + symbol->size > limit)
        hd_parser_fail(p, symbol->place, "%s take more than the limit of %" PRIu64 " bytes", what,
                       limit);
    return symbol->offset + symbol->size;
}

static void reserve_registers(hd_parser *p, hd_symbol *symbol, uint64_t count)
{
    symbol->index = p->function->register_count;
    if (symbol->index + count > HD_MAX_REGISTERS)
        hd_parser_fail(p, symbol->place, "a function may declare at most %d registers",
                       HD_MAX_REGISTERS);
    p->function->register_count += (uint32_t)count;
}

static void reserve_frame(hd_parser *p, hd_symbol *symbol)
{
    hd_function *function = p->function;
    function->frame_bytes = (uint32_t)reserve(p, symbol, function->frame_bytes, HD_MAX_FRAME_BYTES,
                                              "the local variables");
    function->frame_alignment = (uint32_t)hd_max(function->frame_alignment, symbol->alignment);
}

void hd_spill_parameters(hd_parser *p, hd_symbols parameters)
{
    for (size_t i = 0; i < parameters.count && !p->failed; i++) {
        hd_symbol *symbol = parameters.items[i];
        if (symbol->address_taken && !symbol->is_kernel_parameter) {
            symbol->space = HD_LOCAL;
            symbol->alignment = (uint32_t)hd_max(symbol->alignment, sizeof(uint32_t));
            symbol->size = hd_round_up(symbol->size, sizeof(uint32_t));
            reserve_frame(p, symbol);
        }
    }
}

static void give_storage(hd_parser *p, hd_symbol *symbol)
{
    hd_function *function = p->function;
    if (symbol->space == HD_SHARED) {
        symbol->index = p->ptx->shared_variables++;
        if (symbol->is_sstarr)
            *(function ? &function->sstarr : &p->ptx->sstarr) = symbol;
    } else if (symbol->space == HD_GLOBAL || symbol->space == HD_CONST) {
        if (!symbol->is_external)
            p->ptx->data_bytes =
                reserve(p, symbol, p->ptx->data_bytes, HD_MAX_DATA_BYTES, "the module's variables");
    } else if (symbol->space == HD_OPAQUE) {
        return;
    } else if (!function) {
        hd_parser_fail(p, symbol->place, "'%.200s' must be declared in a function", symbol->name);
    } else if (symbol->space == HD_REG) {
        reserve_registers(p, symbol, hd_max(symbol->series, 1) * symbol->vector);
    } else if (symbol->space == HD_LOCAL) {
        reserve_frame(p, symbol);
    } else if (symbol->is_kernel_parameter) {
        function->parameter_bytes = (uint32_t)reserve(p, symbol, function->parameter_bytes,
                                                      HD_MAX_PARAMETER_BYTES, "the parameters");
    } else {
        reserve(p, symbol, 0, HD_MAX_PARAMETER_BYTES, "the parameters");
        reserve_registers(p, symbol, hd_div_ceil(symbol->size, sizeof(uint32_t)));
    }
}

static void drop_initial_values(hd_ptx *ptx, const hd_symbol *variable)
{
    size_t kept = 0;
    for (size_t i = 0; i < ptx->initials.count; i++)
        if (ptx->initials.items[i].variable != variable)
            ptx->initials.items[kept++] = ptx->initials.items[i];
    ptx->initials.count = kept;
}

/* Whether `again` takes the place of the earlier declaration. If not, its values are skipped. */
static bool redeclare(hd_parser *p, hd_symbol *earlier, const hd_symbol *again)
{
    if (again->is_external) {
        if (earlier->is_external)
            earlier->alignment = (uint32_t)hd_max(earlier->alignment, again->alignment);
        return false;
    }
    if (earlier->space != again->space || (earlier->is_internal && !earlier->is_external))
        hd_parser_fail(p, again->place, "'%.200s' was already declared on line %u", earlier->name,
                       earlier->place.line);
    if (earlier->is_external)
        return true;
    if (hd_prevails(p, earlier, again->place) ||
        (earlier->is_weak && again->size > earlier->size)) { /* as .common asks */
        drop_initial_values(p->ptx, earlier);
        return true;
    }
    while (p->token.kind != HD_TOKEN_END && !hd_at(p, ";"))
        hd_next_token(p);
    return false;
}

static hd_symbol *parse_declarator(hd_parser *p, hd_symbol like)
{
    hd_token name = p->token;
    if (name.kind != HD_TOKEN_NAME)
        hd_parser_expected(p, "a name");
    hd_symbol *symbol = hd_declare(p, &name, HD_SYMBOL_VARIABLE);
    if (!symbol)
        return NULL;
    hd_next_token(p);
    like.name = symbol->name;
    like.place = name.place;
    like.shadowed = symbol->shadowed;
    like.depth = symbol->depth;
    like.unit = symbol->unit;
    like.is_internal = symbol->is_internal;
    like.is_weak = p->linkage == HD_WEAK;
    if (like.space == HD_REG && hd_accept(p, "<")) {
        p->has_numbered_series |= isdigit((unsigned char)like.name[strlen(like.name) - 1]) != 0;
        like.series = (uint32_t)hd_parse_count(p, HD_MAX_REGISTERS);
        hd_expect(p, ">");
    }
    shape s = parse_shape(p, &like);
    if (symbol->type && !redeclare(p, symbol, &like))
        return symbol;
    *symbol = like;
    parse_initialiser(p, symbol, &s);
    if (!p->failed)
        give_storage(p, symbol);
    return symbol;
}

void hd_parse_variables(hd_parser *p, bool is_external)
{
    hd_symbol like = parse_qualifiers(p);
    like.is_external = is_external;
    do
        parse_declarator(p, like);
    while (hd_accept(p, ","));
    hd_expect(p, ";");
}

hd_symbol *hd_parse_parameter(hd_parser *p)
{
    bool is_kernel = p->function->is_kernel;
    if (!hd_at(p, ".param") && (is_kernel || !hd_at(p, ".reg")))
        hd_parser_expected(p, "'.param'");
    hd_symbol like = parse_qualifiers(p);
    like.is_kernel_parameter = is_kernel;
    return parse_declarator(p, like);
}
