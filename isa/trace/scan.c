#include "isa/trace/scan.h"

#include "base/bits.h"

enum { SHOWN = 40 };

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool hd_scan_words(hd_text *text, const char *words)
{
    hd_text rest = *text;
    for (; *words; words++) {
        if (*words == ' ')
            hd_scan_blanks(&rest);
        else if (lower(*rest.at++) != lower(*words))
            return false;
    }
    hd_scan_blanks(&rest);
    *text = rest;
    return true;
}

bool hd_scan_triple(hd_text *text, uint32_t *x, uint32_t *y, uint32_t *z)
{
    uint32_t *parts[] = {x, y, z};
    hd_text rest = *text;
    for (size_t i = 0; i < HD_COUNT(parts); i++) {
        uint64_t value;
        if ((i && !hd_scan_words(&rest, ",")) || !hd_scan_decimal(&rest, &value) ||
            value > UINT32_MAX)
            return false;
        *parts[i] = (uint32_t)value;
    }
    *text = rest;
    return true;
}

bool hd_scan_fail(const hd_text *text, const char *what, hd_error *error)
{
    if (hd_scan_done(text))
        return hd_fail(error, HD_ERROR_INPUT,
                       "expected %s, but the %s ends; is the file cut short?", what,
                       text->at ? "line" : "file");
    char shown[SHOWN + 1] = {0};
    for (size_t i = 0; i < SHOWN && text->at + i < text->end; i++)
        shown[i] = (char)(text->at[i] >= ' ' && text->at[i] <= '~' ? text->at[i] : '?');
    return hd_fail(error, HD_ERROR_INPUT, "expected %s, but found `%s`", what, shown);
}
