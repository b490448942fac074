/* Operands, in every shape that any instruction takes. What they must be is checked in lowering. */
#include "isa/parse/parser.h"
#include "isa/special.h"

#include <stdio.h>

#define SPECIAL_INFO(constant, name, count, bits, varies) {name, count, bits, HD_BY_##varies},
const hd_special_info hd_specials[HD_SPECIAL_COUNT] = {HD_SPECIALS(SPECIAL_INFO)};

/* A name cut at its first dot. */
typedef struct {
    const char *text;
    size_t length, suffix_length; /* the suffix counts its dot */
} dotted;

/* 0 to 3 for .x to .w or .r to .a, and else 4. */
static uint32_t component_of(dotted name)
{
    static const char letters[] = "xyzwrgba";
    const char *found =
        name.suffix_length == 2 ? strchr(letters, name.text[name.length + 1]) : NULL;
    return found ? (uint32_t)(found - letters) % 4 : 4;
}

static bool is_special(const hd_special_info *special, dotted name)
{
    size_t at = 0;
    for (const char *wanted = special->name; *wanted; wanted++) {
        size_t start = at;
        unsigned number = 0;
        while (*wanted == '#' && at < name.length && at < start + 2 && name.text[at] >= '0' &&
               name.text[at] <= '9')
            number = 10 * number + (unsigned)(name.text[at++] - '0');
        if (*wanted != '#' && at < name.length && name.text[at] == *wanted)
            at++;
        if (at == start || number >= special->count)
            return false;
    }
    return at == name.length &&
           (special->count == 3 ? component_of(name) < 4 : !name.suffix_length);
}

static bool find_special(dotted name, hd_term *term)
{
    for (unsigned i = 0; i < HD_SPECIAL_COUNT; i++) {
        if (is_special(&hd_specials[i], name)) {
            term->kind = HD_TERM_SPECIAL;
            term->value = i;
            term->count = component_of(name) % 4;
            if (term->count == 3) /* the unused fourth component reads as 0 */
                *term = (hd_term){.kind = HD_TERM_INTEGER, .place = term->place};
            return true;
        }
    }
    return false;
}

static void name_register(hd_parser *p, const hd_symbol *symbol, uint32_t member, dotted name,
                          hd_term *term)
{
    term->kind = HD_TERM_REGISTER;
    term->type = (uint8_t)symbol->type;
    term->value = symbol->index + member * symbol->vector;
    if (symbol->vector > 1 && component_of(name) < symbol->vector) {
        term->value += component_of(name);
    } else if (name.suffix_length) {
        term->kind = HD_TERM_PART;
        term->selector =
            hd_arena_text(&p->ptx->arena, name.text + name.length + 1, name.suffix_length - 1);
        hd_parser_allocated(p, term->selector != NULL);
    } else if (symbol->vector > 1) {
        hd_term items[4] = {*term, *term, *term, *term};
        for (unsigned i = 0; i < symbol->vector; i++)
            items[i].value += i;
        term->kind = HD_TERM_VECTOR;
        term->count = symbol->vector;
        term->items = hd_parser_keep(p, items, term->count, sizeof *items);
    }
}

static hd_term parse_name(hd_parser *p)
{
    hd_token token = p->token;
    hd_term term = {.kind = HD_TERM_SYMBOL, .place = token.place};
    if (hd_accept(p, "_"))
        return (hd_term){.kind = HD_TERM_SINK, .place = token.place};
    hd_next_token(p);
    const char *dot = memchr(token.text, '.', token.length);
    dotted name = {token.text, dot ? (size_t)(dot - token.text) : token.length, 0};
    name.suffix_length = token.length - name.length;

    uint32_t member = 0;
    const hd_symbol *symbol = hd_look_up(p, name.text, name.length, &member);
    if (symbol && symbol->space == HD_REG)
        name_register(p, symbol, member, name, &term);
    else if (symbol && symbol->kind != HD_SYMBOL_LABEL && !dot)
        term.symbol = symbol;
    else if (!find_special(name, &term))
        term.symbol = hd_await_label(p, &token);

    if (term.kind == HD_TERM_SYMBOL && symbol && hd_accept(p, "[")) {
        term.value = hd_parse_integer(p) * (hd_types[symbol->type].bits / 8) * symbol->vector;
        hd_expect(p, "]");
    }
    if (term.kind == HD_TERM_SYMBOL && (hd_at(p, "+") || hd_at(p, "-")))
        term.value += hd_parse_integer(p);
    return term;
}

/* Turns the terms from `first` on into the items of one. */
static hd_term gather(hd_parser *p, hd_term term, size_t first)
{
    term.count = (uint32_t)(p->terms.count - first);
    if (term.count)
        term.items = hd_parser_keep(p, p->terms.items + first, term.count, sizeof term);
    p->terms.count = first;
    return p->failed ? (hd_term){0} : term;
}

static void push(hd_parser *p, hd_term term)
{
    hd_parser_allocated(p, hd_list_push(&p->terms, term));
}

static hd_term parse_address(hd_parser *p, hd_place place)
{
    hd_term address = {.kind = HD_TERM_ADDRESS, .place = place};
    size_t first = p->terms.count;
    push(p, hd_parse_operand(p));
    if (hd_at(p, "+") || hd_at(p, "-"))
        address.value = hd_parse_integer(p);
    while (hd_accept(p, ","))
        push(p, hd_parse_operand(p));
    hd_expect(p, "]");
    hd_accept(p, ".unified");
    return gather(p, address, first);
}

static bool at_name(const hd_parser *p)
{
    return p->token.kind == HD_TOKEN_NAME && !hd_at(p, "WARP_SZ");
}

/* Whether the token after this one is a name, so that no constant expression starts here. */
static bool name_follows(const hd_parser *p)
{
    hd_error ignored;
    hd_parser ahead = *p;
    ahead.error = &ignored;
    hd_next_token(&ahead);
    return at_name(&ahead);
}

static hd_term parse_term(hd_parser *p)
{
    hd_place place = p->token.place;
    if (at_name(p))
        return parse_name(p);
    if (hd_accept(p, "["))
        return parse_address(p, place);
    if (hd_accept(p, "{"))
        return hd_parse_operands(p, HD_TERM_VECTOR, "}");
    if ((hd_at(p, "!") || hd_at(p, "-")) && name_follows(p)) {
        bool is_not = hd_at(p, "!");
        hd_next_token(p);
        hd_term term = hd_parse_operand(p);
        term.negated = is_not;
        if (is_not)
            return term;
        if (term.kind != HD_TERM_REGISTER && term.kind != HD_TERM_PART)
            hd_parser_fail(p, place, "only a register or a number can have a minus sign");
        term.kind = HD_TERM_PART;
        term.count = 1;
        return term;
    }
    hd_number number = hd_parse_expression(p);
    return (hd_term){.kind = (uint8_t)number.kind, .value = number.bits, .place = place};
}

hd_term hd_parse_operand(hd_parser *p)
{
    if (!hd_parser_descend(p))
        return (hd_term){0};
    hd_term term = parse_term(p);
    if (hd_accept(p, "|")) {
        size_t first = p->terms.count;
        push(p, term);
        push(p, parse_term(p));
        term = gather(p, (hd_term){.kind = HD_TERM_PAIR, .place = term.place}, first);
    }
    p->nesting--;
    return p->failed ? (hd_term){0} : term;
}

/* The manual does not say so, but ptxas takes a register plus a constant as a source. */
static hd_term parse_sum(hd_parser *p)
{
    hd_term term = hd_parse_operand(p);
    if (term.kind != HD_TERM_REGISTER || !hd_at(p, "+"))
        return term;
    size_t first = p->terms.count;
    push(p, term);
    return gather(p,
                  (hd_term){.kind = HD_TERM_SUM, .place = term.place, .value = hd_parse_integer(p)},
                  first);
}

static void push_label_series(hd_parser *p, hd_token stem)
{
    enum { MOST = 1 << 16 };
    char name[256];
    const uint64_t count = hd_parse_count(p, MOST);
    hd_expect(p, ">");
    for (unsigned i = 0; i < count && !p->failed; i++) {
        snprintf(name, sizeof name, "%.*s%u", (int)hd_min(stem.length, sizeof name), stem.text, i);
        const hd_token label = {.text = name, .length = strlen(name), .place = stem.place};
        push(p, (hd_term){.kind = HD_TERM_SYMBOL,
                          .place = stem.place,
                          .symbol = hd_await_label(p, &label)});
    }
}

hd_term hd_parse_labels(hd_parser *p)
{
    hd_term list = {.kind = HD_TERM_LIST, .place = p->token.place};
    size_t first = p->terms.count;
    do {
        const hd_token name = p->token;
        if (name.kind != HD_TOKEN_NAME)
            hd_parser_expected(p, "a label");
        hd_next_token(p);
        if (hd_accept(p, "<"))
            push_label_series(p, name);
        else if (!p->failed)
            push(p, (hd_term){.kind = HD_TERM_SYMBOL,
                              .place = name.place,
                              .symbol = hd_await_label(p, &name)});
    } while (hd_accept(p, ","));
    hd_expect(p, ";");
    return gather(p, list, first);
}

hd_term hd_parse_operands(hd_parser *p, hd_term_kind kind, const char *closer)
{
    hd_term list = {.kind = (uint8_t)kind, .place = p->token.place};
    size_t first = p->terms.count;
    if (!hd_at(p, closer)) {
        do {
            bool is_list = p->in_call && *closer == ';' && hd_accept(p, "(");
            push(p, is_list ? hd_parse_operands(p, HD_TERM_LIST, ")") : parse_sum(p));
        } while (hd_accept(p, ","));
    }
    hd_expect(p, closer);
    return gather(p, list, first);
}
