/* Names and their scopes. The module's table holds each name's innermost meaning. */
#include "isa/parse/parser.h"

#include <ctype.h>

hd_scope hd_open_scope(hd_parser *p)
{
    p->depth++;
    return (hd_scope){p->scoped.count, p->awaited.count};
}

/* Labels may be used before they are defined, so they are looked up as their scope closes. */
static void resolve_labels(hd_parser *p, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < p->awaited.count; i++) {
        hd_symbol *awaited = p->awaited.items[i];
        const hd_symbol *found =
            hd_names_find(&p->ptx->symbols, awaited->name, strlen(awaited->name));
        if (found && found->depth == p->depth && found->kind != HD_SYMBOL_VARIABLE)
            *awaited = *found;
        else if (p->depth > 1)
            p->awaited.items[kept++] = awaited;
        else
            hd_parser_fail(p, awaited->place, "'%.200s' is not declared", awaited->name);
    }
    p->awaited.count = kept;
}

void hd_close_scope(hd_parser *p, hd_scope scope)
{
    resolve_labels(p, scope.awaited);
    while (p->scoped.count > scope.scoped) {
        const hd_symbol *symbol = p->scoped.items[--p->scoped.count];
        hd_name *entry =
            hd_names_add(&p->ptx->symbols, &p->ptx->arena, symbol->name, strlen(symbol->name));
        if (hd_parser_allocated(p, entry != NULL))
            entry->value = symbol->shadowed;
    }
    p->depth--;
}

hd_symbol *hd_declare(hd_parser *p, const hd_token *name, hd_symbol_kind kind)
{
    if (p->failed)
        return NULL;
    hd_name *entry = hd_names_add(&p->ptx->symbols, &p->ptx->arena, name->text, name->length);
    if (!hd_parser_allocated(p, entry != NULL))
        return NULL;
    hd_symbol *earlier = entry->value;
    if (earlier && earlier->depth == p->depth && strcmp(entry->name, "_") &&
        (p->depth || hd_link_symbol(p, earlier))) {
        if (!p->depth && earlier->kind == kind)
            return earlier;
        hd_parser_fail(p, name->place, "'%.200s' was already declared on line %u", entry->name,
                       earlier->place.line);
        return NULL;
    }
    hd_symbol fresh = {.name = entry->name,
                       .place = name->place,
                       .kind = kind,
                       .shadowed = earlier,
                       .depth = p->depth,
                       .unit = p->unit,
                       .is_internal = p->linkage == HD_INTERNAL};
    hd_symbol *symbol = hd_parser_keep(p, &fresh, 1, sizeof fresh);
    if (!symbol || (p->depth && !hd_parser_allocated(p, hd_list_push(&p->scoped, symbol))))
        return NULL;
    entry->value = symbol;
    return symbol;
}

hd_symbol *hd_look_up(const hd_parser *p, const char *name, size_t length, uint32_t *member)
{
    hd_symbol *best = hd_names_find(&p->ptx->symbols, name, length);
    while (best && best->series)
        best = best->shadowed;
    *member = 0;
    uint32_t number = 0;
    for (uint32_t scale = 1; length > 1 && scale <= HD_MAX_REGISTERS; scale *= 10) {
        char digit = name[--length];
        if (digit < '0' || digit > '9')
            break;
        number += (uint32_t)(digit - '0') * scale;
        if (!p->has_numbered_series && isdigit((unsigned char)name[length - 1]))
            continue;
        hd_symbol *series = hd_names_find(&p->ptx->symbols, name, length);
        while (series && series->series <= number)
            series = series->shadowed;
        if (series && (!best || series->depth > best->depth)) {
            best = series;
            *member = number;
        }
    }
    return best;
}

hd_symbol *hd_await_label(hd_parser *p, const hd_token *name)
{
    hd_symbol fresh = {.name = hd_arena_text(&p->ptx->arena, name->text, name->length),
                       .place = name->place,
                       .kind = HD_SYMBOL_LABEL};
    hd_symbol *symbol = hd_parser_keep(p, &fresh, 1, sizeof fresh);
    return hd_parser_allocated(p, fresh.name && symbol && hd_list_push(&p->awaited, symbol))
               ? symbol
               : NULL;
}
