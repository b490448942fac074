/* Takes fields off the front of a line. Each function also takes the blanks after its field, and
 * leaves the line as it was if the field is not there. Traces run to billions of numbers, for which
 * strtoull would take longer than the simulation. */
#pragma once

#include "isa/trace/lines.h"

#include <string.h>

static inline bool hd_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static inline void hd_scan_blanks(hd_text *text)
{
    while (hd_is_blank(*text->at))
        text->at++;
}

static inline bool hd_scan_done(const hd_text *text)
{
    return text->at == text->end;
}

/* A number ends at a blank, a comma, a parenthesis or the end, which all sort before the digits. */
static inline bool hd_scan_end_number(hd_text *text, const char *first, const char *end,
                                      size_t most_digits)
{
    if ((size_t)(end - first) - 1 >= most_digits || (unsigned char)*end > ',')
        return false;
    text->at = end;
    hd_scan_blanks(text);
    return true;
}

/* With or without 0x. */
static inline bool hd_scan_hex(hd_text *text, uint64_t *value)
{
    static const uint8_t successor[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
    };
    const char *first = text->at + (text->at[0] == '0' && (text->at[1] | ' ') == 'x' ? 2 : 0);
    const char *at = first;
    uint64_t sum = 0;
    for (unsigned digit; (digit = successor[(unsigned char)*at]); at++)
        sum = sum * 16 + digit - 1;
    *value = sum;
    return hd_scan_end_number(text, first, at, 16);
}

static inline bool hd_scan_digits(hd_text *text, const char *first, uint64_t *value)
{
    const char *at = first;
    uint64_t sum = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *value = sum;
    return hd_scan_end_number(text, first, at, 19);
}

static inline bool hd_scan_decimal(hd_text *text, uint64_t *value)
{
    return hd_scan_digits(text, text->at, value);
}

/* In two's complement. */
static inline bool hd_scan_signed(hd_text *text, uint64_t *value)
{
    bool negative = *text->at == '-';
    bool found = hd_scan_digits(text, text->at + negative, value);
    *value = negative ? -*value : *value;
    return found;
}

/* Fixed text, in any letter case. A space in `words` stands for any number of blanks. */
bool hd_scan_words(hd_text *text, const char *words);
/* Three numbers with commas between them. */
bool hd_scan_triple(hd_text *text, uint32_t *x, uint32_t *y, uint32_t *z);

/* Says that `what` should have come next, and what did. Always false. */
bool hd_scan_fail(const hd_text *text, const char *what, hd_error *error);
