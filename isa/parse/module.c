/* The top level of a PTX file. */
#include "isa/parse/parser.h"

#include <stdlib.h>

static void parse_target(hd_parser *p)
{
    do {
        const hd_token *token = &p->token;
        if (token->kind != HD_TOKEN_NAME)
            hd_parser_expected(p, "a target such as sm_75");
        bool is_sm = token->length > 3 && !memcmp(token->text, "sm_", 3);
        if (is_sm)
            p->ptx->target = 0;
        for (size_t i = 3; is_sm && i < hd_min(token->length, 7); i++)
            if (token->text[i] >= '0' && token->text[i] <= '9')
                p->ptx->target = 10 * p->ptx->target + (uint32_t)(token->text[i] - '0');
        hd_next_token(p);
    } while (hd_accept(p, ","));
}

static void parse_header(hd_parser *p)
{
    if (!hd_accept(p, ".version"))
        hd_parser_expected(p, "'.version', with which PTX starts");
    if (p->token.kind != HD_TOKEN_NUMBER)
        hd_parser_expected(p, "a version such as 8.0");
    hd_next_token(p);
    hd_expect(p, ".target");
    parse_target(p);
}

static void parse_address_size(hd_parser *p)
{
    hd_place place = p->token.place;
    if (hd_parse_count(p, UINT32_MAX) != 64)
        hd_parser_fail(p, place, "only .address_size 64 is supported; compile with -m64");
}

static hd_function *parse_function_name(hd_parser *p)
{
    const hd_symbol *symbol = hd_names_find(&p->ptx->symbols, p->token.text, p->token.length);
    if (!symbol || !symbol->function) {
        hd_parser_expected(p, "a function that was declared earlier");
        return NULL;
    }
    hd_next_token(p);
    return symbol->function;
}

static void parse_alias(hd_parser *p)
{
    hd_function *alias = parse_function_name(p);
    hd_expect(p, ",");
    const hd_function *original = parse_function_name(p);
    hd_expect(p, ";");
    if (alias && !alias->is_defined)
        alias->alias_of = original;
}

static void parse_declaration(hd_parser *p)
{
    hd_parse_linkage(p);
    if (hd_at(p, ".entry") || hd_at(p, ".func"))
        hd_parse_function(p);
    else if (hd_at_state_space(p))
        hd_parse_variables(p, p->linkage == HD_EXTERNAL);
    else
        hd_parser_expected(p, "a kernel, a function or a variable");
}

static void parse_unit(hd_parser *p)
{
    parse_header(p);
    while (p->token.kind != HD_TOKEN_END && !hd_at(p, ".version")) {
        if (hd_accept(p, ".address_size"))
            parse_address_size(p);
        else if (hd_accept(p, ".target"))
            parse_target(p);
        else if (hd_accept(p, ".alias"))
            parse_alias(p);
        else if (!hd_accept(p, ";") && !hd_parse_annotation(p))
            parse_declaration(p);
    }
    hd_end_unit(p);
}

static void parse_module(hd_parser *p)
{
    hd_next_token(p);
    do
        parse_unit(p);
    while (p->token.kind != HD_TOKEN_END);
}

static bool parse_text(hd_ptx *ptx, const char *text, size_t size, hd_error *error)
{
    while (size && !text[size - 1]) /* fat binaries pad their PTX */
        size--;
    size_t mark = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
    hd_parser p = {.ptx = ptx,
                   .error = error,
                   .next = text + mark,
                   .end = text + size,
                   .line_start = text + mark,
                   .line = 1};
    parse_module(&p);
    free(p.hidden.items);
    free(p.scoped.items);
    free(p.awaited.items);
    free(p.terms.items);
    free(p.statements.items);
    return !p.failed;
}

hd_ptx *hd_ptx_parse_at(hd_level level, const char *name, const char *text, size_t size,
                        hd_error *error)
{
    if (size > HD_MAX_TEXT_BYTES) {
        hd_error_set(error, HD_ERROR_INPUT, "%s: more than 1 GiB of PTX; split the module", name);
        return NULL;
    }
    hd_ptx *ptx = calloc(1, sizeof *ptx);
    if (ptx) {
        ptx->level = level;
        ptx->name = hd_arena_text(&ptx->arena, name, strlen(name));
    }
    if (ptx && ptx->name ? parse_text(ptx, size ? text : "", size, error)
                         : hd_fail_no_memory(error))
        return ptx;
    hd_ptx_free(ptx);
    return NULL;
}
