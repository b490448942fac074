/* Linking. A text may hold several PTX files in a row, each starting with its .version. Each is a
 * unit, whose names are its own unless they are .visible, .weak, .common or .extern. */
#include "isa/parse/parser.h"

void hd_parse_linkage(hd_parser *p)
{
    for (p->linkage = HD_INTERNAL;;) {
        if (hd_accept(p, ".extern"))
            p->linkage = HD_EXTERNAL;
        else if (hd_accept(p, ".weak") || hd_accept(p, ".common"))
            p->linkage = p->linkage == HD_EXTERNAL ? HD_EXTERNAL : HD_WEAK;
        else if (hd_accept(p, ".visible"))
            p->linkage = p->linkage == HD_INTERNAL ? HD_VISIBLE : p->linkage;
        else
            return;
    }
}

bool hd_link_symbol(hd_parser *p, hd_symbol *earlier)
{
    if (earlier->unit != p->unit && (earlier->is_internal || p->linkage == HD_INTERNAL)) {
        if (!earlier->is_internal)
            hd_parser_allocated(p, hd_list_push(&p->hidden, earlier));
        return false;
    }
    earlier->unit = p->unit;
    earlier->is_internal &= p->linkage == HD_INTERNAL;
    return true;
}

bool hd_prevails(hd_parser *p, const hd_symbol *earlier, hd_place place)
{
    if (p->linkage != HD_WEAK && !earlier->is_weak)
        hd_parser_fail(p, place, "'%.200s' was already defined on line %u", earlier->name,
                       earlier->function ? earlier->function->place.line : earlier->place.line);
    return p->linkage != HD_WEAK;
}

void hd_end_unit(hd_parser *p)
{
    while (p->hidden.count) {
        hd_symbol *symbol = p->hidden.items[--p->hidden.count];
        hd_name *entry =
            hd_names_add(&p->ptx->symbols, &p->ptx->arena, symbol->name, strlen(symbol->name));
        if (hd_parser_allocated(p, entry != NULL))
            entry->value = symbol;
    }
    for (size_t i = 0; i < p->ptx->files.count; i++)
        p->first_file = (uint32_t)hd_max(p->first_file, p->ptx->files.items[i].number + 1);
    p->unit++;
}
