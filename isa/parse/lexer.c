/* Cuts PTX text into tokens, and reports errors with their place. */
#include "isa/parse/parser.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void stop(hd_parser *p)
{
    p->failed = true;
    p->next = p->end;
    p->token = (hd_token){.kind = HD_TOKEN_END, .text = "", .place = p->token.place};
}

void hd_parser_fail(hd_parser *p, hd_place place, const char *format, ...)
{
    if (p->failed)
        return;
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    hd_error_set(p->error, HD_ERROR_INPUT, "%s:%u:%u: %s", p->ptx->name, place.line, place.column,
                 cause);
    stop(p);
}

void hd_parser_expected(hd_parser *p, const char *what)
{
    if (p->token.kind == HD_TOKEN_END)
        hd_parser_fail(p, p->token.place, "expected %s, but the text ends here", what);
    else
        hd_parser_fail(p, p->token.place, "expected %s, but found '%.*s'", what,
                       HD_TOKEN_TEXT(p->token));
}

void hd_parser_no_memory(hd_parser *p)
{
    if (p->failed)
        return;
    (void)hd_fail_no_memory(p->error);
    stop(p);
}

void *hd_parser_keep(hd_parser *p, const void *items, size_t count, size_t size)
{
    void *copy = hd_arena_alloc(&p->ptx->arena, count, size);
    if (hd_parser_allocated(p, copy != NULL) && items)
        memcpy(copy, items, count * size);
    return copy;
}

bool hd_parser_descend(hd_parser *p)
{
    if (p->nesting == HD_MAX_NESTING) {
        hd_parser_fail(p, p->token.place, "this is nested more than %d deep", HD_MAX_NESTING);
        return false;
    }
    p->nesting++;
    return true;
}

void hd_expect(hd_parser *p, const char *text)
{
    if (hd_accept(p, text))
        return;
    char quoted[32];
    snprintf(quoted, sizeof quoted, "'%s'", text);
    hd_parser_expected(p, quoted);
}

static char peek(const hd_parser *p, size_t ahead)
{
    return (size_t)(p->end - p->next) > ahead ? p->next[ahead] : '\0';
}

static hd_place here(const hd_parser *p)
{
    return (hd_place){p->line, (uint32_t)(p->next - p->line_start) + 1};
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$';
}

static bool at_line_end(const hd_parser *p)
{
    return *p->next == '\n' || (*p->next == '\r' && peek(p, 1) != '\n');
}

static void skip_character(hd_parser *p)
{
    if (at_line_end(p)) {
        p->line++;
        p->line_start = p->next + 1;
    }
    p->next++;
}

#define OPENER "CPTX_BEGIN"
#define CLOSER "CPTX_END"

/* GPGPU-Sim's way to hide PTX from ptxas: in a comment, what lies between a line that starts with
 * CPTX_BEGIN and the next CPTX_END is read after all. */
static void open_hidden_text(hd_parser *p, const char *close)
{
    p->hidden_end = memmem(p->next, (size_t)(close - p->next), CLOSER, strlen(CLOSER));
    if (p->hidden_end)
        p->next += strlen(OPENER);
    else
        hd_parser_fail(p, here(p), OPENER " needs a " CLOSER " before its comment ends");
}

static bool at_opener(const hd_parser *p, const char *close)
{
    return (size_t)(close - p->next) >= strlen(OPENER) && !memcmp(p->next, OPENER, strlen(OPENER));
}

/* Skips the first two characters unseen: they open the comment, or are those of CPTX_END. */
static void skip_block_comment(hd_parser *p)
{
    hd_place start = here(p);
    const char *close = memmem(p->next + 2, (size_t)(p->end - p->next - 2), "*/", 2);
    if (!close) {
        hd_parser_fail(p, start, "this comment never ends; close it with */");
        return;
    }
    p->next += 2;
    for (bool starts_line = true; p->next < close; skip_character(p)) {
        if (starts_line && at_opener(p, close)) {
            open_hidden_text(p, close);
            return;
        }
        starts_line = at_line_end(p) || (starts_line && (*p->next == ' ' || *p->next == '\t'));
    }
    p->next += 2;
}

static void skip_blanks(hd_parser *p)
{
    while (p->next < p->end) {
        char c = *p->next;
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            skip_character(p);
        } else if (c == '/' && peek(p, 1) == '/') {
            while (p->next < p->end && !at_line_end(p))
                p->next++;
        } else if ((c == '/' && peek(p, 1) == '*') || p->next == p->hidden_end) {
            skip_block_comment(p);
        } else {
            return;
        }
    }
}

static void scan_name(hd_parser *p, bool with_suffixes)
{
    for (p->next++;;) {
        char c = peek(p, 0);
        if (is_name_character(c) || (c == '.' && with_suffixes && is_name_character(peek(p, 1))))
            p->next++;
        else if (c == ':' && peek(p, 1) == ':')
            p->next += 2;
        else
            return;
    }
}

static bool read_digits(const char *text, size_t length, unsigned base, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned digit =
            (unsigned)(is_digit(text[i]) ? text[i] - '0' : (text[i] | 0x20) - 'a' + 10);
        if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return length > 0;
}

static bool read_decimal_float(const char *text, size_t length, hd_number *number)
{
    char copy[512], *end = NULL;
    if (length >= sizeof copy)
        return false;
    memcpy(copy, text, length);
    copy[length] = '\0';
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* the host program may have set another */
    if (!plain)
        return false;
    double value = strtod_l(copy, &end, plain);
    freelocale(plain);
    number->kind = HD_TERM_FLOAT64;
    memcpy(&number->bits, &value, sizeof value);
    return !*end;
}

static bool read_number(const char *text, size_t length, hd_number *number)
{
    int prefix = length > 2 && text[0] == '0' ? text[1] | 0x20 : 0;
    if (prefix == 'f' || prefix == 'd') {
        number->kind = prefix == 'f' ? HD_TERM_FLOAT32 : HD_TERM_FLOAT64;
        return length == (prefix == 'f' ? 10 : 18) &&
               read_digits(text + 2, length - 2, 16, &number->bits);
    }
    bool has_prefix = prefix == 'x' || prefix == 'b';
    for (size_t i = 0; i < length && !has_prefix; i++)
        if (text[i] == '.' || (text[i] | 0x20) == 'e')
            return read_decimal_float(text, length, number);

    bool has_suffix = (text[length - 1] | 0x20) == 'u';
    unsigned base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : text[0] == '0' ? 8 : 10;
    size_t skipped = has_prefix ? 2 : 0;
    bool ok = read_digits(text + skipped, length - skipped - has_suffix, base, &number->bits);
    number->kind = HD_TERM_INTEGER;
    number->is_unsigned = has_suffix || number->bits > INT64_MAX;
    return ok;
}

static void scan_number(hd_parser *p)
{
    const char *start = p->next;
    bool is_decimal = true;
    for (char c = peek(p, 0), before = 0;; before = c, p->next++, c = peek(p, 0)) {
        bool is_exponent_sign = (c == '+' || c == '-') && (before | 0x20) == 'e' && is_decimal;
        if (!is_name_character(c) && c != '.' && !is_exponent_sign)
            break;
        is_decimal &= is_digit(c) || c == '.' || (c | 0x20) == 'e';
    }
    p->token.length = (size_t)(p->next - start);
    if (!read_number(start, p->token.length, &p->token.number))
        hd_parser_fail(p, p->token.place, "'%.*s' is not a number that fits in 64 bits",
                       HD_TOKEN_TEXT(p->token));
}

static void scan_string(hd_parser *p)
{
    for (p->next++; p->next < p->end && *p->next != '"' && *p->next != '\n'; p->next++)
        p->next += *p->next == '\\' && (peek(p, 1) == '"' || peek(p, 1) == '\\');
    if (peek(p, 0) == '"')
        p->next++;
    else
        hd_parser_fail(p, p->token.place, "this string does not end on its line");
}

static void scan_mark(hd_parser *p)
{
    char c = *p->next, after = peek(p, 1);
    if (c == '#')
        hd_parser_fail(p, here(p), "preprocessor lines are not PTX; run the file through cpp -P");
    else if (!c || !strchr(",;[]{}()+-@!:<>=|&^~*/%?", c))
        hd_parser_fail(p, here(p), "unexpected byte 0x%02x; PTX is ASCII text", (uint8_t)c);
    else if ((after == c && strchr("<>&|", c)) || (after == '=' && strchr("<>=!", c)))
        p->next += 2;
    else
        p->next++;
}

void hd_next_token(hd_parser *p)
{
    skip_blanks(p);
    hd_token *token = &p->token;
    *token = (hd_token){.kind = HD_TOKEN_END, .text = p->next, .place = here(p)};
    if (p->next == p->end)
        return;
    char c = *p->next, after = peek(p, 1);
    if (is_digit(c) || (c == '.' && is_digit(after))) {
        token->kind = HD_TOKEN_NUMBER;
        scan_number(p);
    } else if (is_name_character(c) || ((c == '%' || c == '.') && is_name_character(after))) {
        token->kind = c == '.' ? HD_TOKEN_DIRECTIVE : HD_TOKEN_NAME;
        scan_name(p, c != '.');
    } else if (c == '"') {
        token->kind = HD_TOKEN_STRING;
        scan_string(p);
    } else {
        token->kind = HD_TOKEN_MARK;
        scan_mark(p);
    }
    if (!p->failed)
        token->length = (size_t)(p->next - token->text);
}
