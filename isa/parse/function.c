/* Kernels and functions: their headers, and the statements of their bodies. */
#include "isa/parse/parser.h"

static void skip_to(hd_parser *p, const char *opener, const char *closer)
{
    for (size_t open = 1; open && !p->failed; hd_next_token(p)) {
        if (p->token.kind == HD_TOKEN_END)
            hd_expect(p, closer);
        open += hd_at(p, opener);
        open -= hd_at(p, closer);
    }
}

static uint32_t parse_u32(hd_parser *p)
{
    return (uint32_t)hd_parse_count(p, UINT32_MAX);
}

static void parse_file(hd_parser *p)
{
    hd_source_file file = {.number = p->first_file + parse_u32(p)};
    if (p->token.kind != HD_TOKEN_STRING) {
        hd_parser_expected(p, "a file name in quotes");
        return;
    }
    file.path = hd_arena_text(&p->ptx->arena, p->token.text + 1, p->token.length - 2);
    hd_parser_allocated(p, file.path && hd_list_push(&p->ptx->files, file));
    hd_next_token(p);
    while (hd_accept(p, ",")) /* time stamp and size */
        hd_parse_count(p, UINT64_MAX);
}

static void parse_location(hd_parser *p)
{
    p->origin.file = p->first_file + parse_u32(p);
    p->origin.line = parse_u32(p);
    parse_u32(p);
    while (hd_accept(p, ",")) {
        if (hd_accept(p, "function_name")) {
            hd_next_token(p);
            if (hd_accept(p, "+"))
                parse_u32(p);
        } else {
            hd_expect(p, "inlined_at");
            for (unsigned i = 0; i < 3; i++)
                parse_u32(p);
        }
    }
}

bool hd_parse_annotation(hd_parser *p)
{
    if (hd_accept(p, ".loc")) {
        parse_location(p);
    } else if (hd_accept(p, ".file")) {
        parse_file(p);
    } else if (hd_accept(p, ".pragma")) {
        for (; p->token.kind == HD_TOKEN_STRING || hd_at(p, ","); hd_next_token(p))
            if (memmem(p->token.text, p->token.length, "nounroll", strlen("nounroll")))
                p->forbids_unrolling = true;
        hd_expect(p, ";");
    } else if (hd_accept(p, ".section")) {
        hd_next_token(p);
        hd_expect(p, "{");
        skip_to(p, "{", "}");
    } else if (hd_accept(p, ".attribute")) { /* all memory is reachable as .managed asks */
        hd_expect(p, "(");
        skip_to(p, "(", ")");
    } else {
        return false;
    }
    return true;
}

static hd_symbols parse_parameters(hd_parser *p)
{
    size_t first = p->scoped.count;
    if (!hd_accept(p, "("))
        return (hd_symbols){0};
    if (!hd_at(p, ")")) {
        do
            hd_parse_parameter(p);
        while (hd_accept(p, ","));
    }
    hd_expect(p, ")");
    hd_symbols list = {.count = p->scoped.count - first};
    if (list.count)
        list.items = hd_parser_keep(p, p->scoped.items + first, list.count, sizeof *list.items);
    return list;
}

static hd_dim parse_extents(hd_parser *p)
{
    enum { LIMIT = 1024 };
    hd_dim extents = {(uint32_t)hd_parse_count(p, LIMIT * LIMIT), 1, 1};
    if (hd_accept(p, ","))
        extents.y = (uint32_t)hd_parse_count(p, LIMIT);
    if (hd_accept(p, ","))
        extents.z = (uint32_t)hd_parse_count(p, LIMIT);
    return extents;
}

static uint32_t volume(hd_dim extents)
{
    return (uint32_t)hd_min((uint64_t)extents.x * extents.y * extents.z, UINT32_MAX);
}

static void parse_attributes(hd_parser *p, hd_function *function)
{
    for (;;) {
        if (hd_accept(p, ".maxnreg")) {
            function->max_registers = parse_u32(p);
        } else if (hd_accept(p, ".maxntid")) {
            function->max_threads = volume(parse_extents(p));
        } else if (hd_accept(p, ".reqntid")) {
            function->required_block = parse_extents(p);
        } else if (hd_accept(p, ".minnctapersm") || hd_accept(p, ".maxnctapersm")) {
            function->min_blocks = parse_u32(p);
        } else if (hd_accept(p, ".reqnctapercluster")) {
            if (volume(parse_extents(p)) > 1)
                function->unsupported = ".reqnctapercluster";
        } else if (hd_accept(p, ".blocksareclusters")) {
            function->unsupported = ".blocksareclusters";
        } else if (hd_accept(p, ".maxclusterrank") || hd_accept(p, ".abi_preserve") ||
                   hd_accept(p, ".abi_preserve_control")) {
            parse_u32(p);
        } else if (!hd_accept(p, ".noreturn") && !hd_accept(p, ".explicitcluster") &&
                   !(hd_at(p, ".pragma") && hd_parse_annotation(p))) {
            return;
        }
    }
}

static hd_function *parse_prototype(hd_parser *p)
{
    hd_function prototype = {0}, *outer = p->function;
    p->function = &prototype;
    hd_scope scope = hd_open_scope(p);
    prototype.results = parse_parameters(p);
    hd_expect(p, "_");
    prototype.parameters = parse_parameters(p);
    parse_attributes(p, &prototype);
    hd_expect(p, ";");
    hd_close_scope(p, scope);
    p->function = outer;
    return hd_parser_keep(p, &prototype, 1, sizeof prototype);
}

static void parse_label(hd_parser *p, const hd_token *name)
{
    hd_symbol *label = hd_declare(p, name, HD_SYMBOL_LABEL);
    if (!label)
        return;
    label->index = (uint32_t)p->statements.count;
    if (hd_accept(p, ".callprototype")) {
        label->kind = HD_SYMBOL_PROTOTYPE;
        label->function = parse_prototype(p);
    } else if (hd_at(p, ".branchtargets") || hd_at(p, ".calltargets")) {
        bool are_labels = hd_at(p, ".branchtargets");
        hd_next_token(p);
        hd_term targets = are_labels ? hd_parse_labels(p) : hd_parse_operands(p, HD_TERM_LIST, ";");
        label->kind = HD_SYMBOL_TARGETS;
        label->targets = hd_parser_keep(p, &targets, 1, sizeof targets);
    }
}

/* Outside a call or a pair of brackets, a function's or parameter's name gives its address. */
static void note_addresses(hd_parser *p, const hd_term *operands)
{
    for (uint32_t i = 0; i < operands->count; i++) {
        if (operands->items[i].kind != HD_TERM_SYMBOL)
            continue;
        const char *name = operands->items[i].symbol->name;
        hd_symbol *symbol = hd_names_find(&p->ptx->symbols, name, strlen(name));
        if (symbol)
            symbol->address_taken = true;
        if (symbol && symbol->function)
            symbol->function->address_taken = true;
    }
}

static void parse_instruction(hd_parser *p, const hd_token *opcode, const hd_term *guard)
{
    hd_name *spelling = hd_names_add(&p->spellings, &p->ptx->arena, opcode->text, opcode->length);
    if (!hd_parser_allocated(p, spelling != NULL))
        return;
    p->in_call = !strcmp(spelling->name, "call") || !strncmp(spelling->name, "call.", 5);
    hd_term operands = hd_parse_operands(p, HD_TERM_LIST, ";");
    if (!p->in_call)
        note_addresses(p, &operands);
    hd_statement statement = {spelling->name, guard,     operands.items,      operands.count,
                              opcode->place,  p->origin, p->forbids_unrolling};
    p->forbids_unrolling = false;
    hd_parser_allocated(p, hd_list_push(&p->statements, statement));
}

static void parse_statement(hd_parser *p)
{
    const hd_term *guard = NULL;
    if (hd_accept(p, "@")) {
        hd_term term = hd_parse_operand(p);
        guard = hd_parser_keep(p, &term, 1, sizeof term);
    }
    hd_token name = p->token;
    if (name.kind != HD_TOKEN_NAME) {
        hd_parser_expected(p, guard ? "an instruction" : "an instruction, a declaration or '}'");
        return;
    }
    hd_next_token(p);
    if (!guard && hd_accept(p, ":"))
        parse_label(p, &name);
    else
        parse_instruction(p, &name, guard);
}

/* What follows an opening brace. */
static void parse_block(hd_parser *p)
{
    if (!hd_parser_descend(p))
        return;
    hd_scope scope = hd_open_scope(p);
    while (!p->failed && !hd_accept(p, "}")) {
        bool is_external = hd_accept(p, ".extern");
        if (hd_accept(p, "{"))
            parse_block(p);
        else if (p->token.kind == HD_TOKEN_DIRECTIVE && hd_at_state_space(p))
            hd_parse_variables(p, is_external);
        else if (!hd_accept(p, ";") && !hd_parse_annotation(p))
            parse_statement(p);
    }
    hd_close_scope(p, scope);
    p->nesting--;
}

/* The symbol of the function that the current token names, made on first sight. */
static hd_symbol *declare_function(hd_parser *p)
{
    if (p->token.kind != HD_TOKEN_NAME)
        hd_parser_expected(p, "the function's name");
    uint32_t depth = p->depth;
    p->depth = 0; /* the results' scope is open already */
    hd_symbol *symbol = hd_declare(p, &p->token, HD_SYMBOL_FUNCTION);
    p->depth = depth;
    hd_next_token(p);
    if (!symbol || symbol->function)
        return symbol;
    hd_function fresh = {.name = symbol->name, .index = (uint32_t)p->ptx->functions.count};
    symbol->function = hd_parser_keep(p, &fresh, 1, sizeof fresh);
    hd_parser_allocated(p, hd_list_push(&p->ptx->functions, symbol->function));
    return symbol;
}

static void parse_body(hd_parser *p, hd_function *function)
{
    p->statements.count = 0;
    p->origin = (hd_origin){0};
    hd_expect(p, "{");
    parse_block(p);
    hd_spill_parameters(p, function->results);
    hd_spill_parameters(p, function->parameters);
    function->is_defined = true;
    function->statement_count = (uint32_t)p->statements.count;
    function->statements =
        hd_parser_keep(p, p->statements.items, p->statements.count, sizeof(hd_statement));
}

static void keep_function(hd_parser *p, hd_symbol *symbol, hd_function parsed)
{
    hd_function *function = symbol->function;
    bool was_defined = function->is_defined;
    if (was_defined && !(parsed.is_defined && hd_prevails(p, symbol, parsed.place)))
        return;
    symbol->is_weak = p->linkage == HD_WEAK;
    parsed.name = function->name;
    parsed.index = function->index;
    parsed.address_taken = function->address_taken;
    parsed.alias_of = parsed.is_defined ? NULL : function->alias_of;
    *function = parsed;
    if (parsed.is_kernel && parsed.is_defined && !was_defined)
        hd_parser_allocated(p, hd_list_push(&p->ptx->kernels, function));
}

void hd_parse_function(hd_parser *p)
{
    hd_function parsed = {
        .place = p->token.place, .is_kernel = hd_at(p, ".entry"), .frame_alignment = 1};
    hd_next_token(p);
    if (hd_at(p, ".attribute"))
        hd_parse_annotation(p);
    p->function = &parsed;
    hd_scope scope = hd_open_scope(p);
    if (!parsed.is_kernel)
        parsed.results = parse_parameters(p);
    hd_symbol *symbol = declare_function(p);
    parsed.parameters = parse_parameters(p);
    parse_attributes(p, &parsed);
    if (!hd_accept(p, ";"))
        parse_body(p, &parsed);
    hd_close_scope(p, scope);
    p->function = NULL;
    if (symbol && !p->failed)
        keep_function(p, symbol, parsed);
}
