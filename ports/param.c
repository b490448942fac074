/* How parameter values are spelt. All arithmetic is exact, and no locale has a say. */
#include "ports/param.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef unsigned __int128 wide;

typedef struct {
    const char *text;
    uint64_t scale;
} suffix;

/* Each list goes from large to small, and ends with the plain unit. */
static const suffix byte_suffixes[] = {
    {"TiB", 1024 * HD_GIB}, {"TB", 1000000000000}, {"GiB", HD_GIB},
    {"GB", 1000000000},     {"MiB", HD_MIB},       {"MB", 1000000},
    {"KiB", HD_KIB},        {"kB", 1000},          {"B", 1},
};
static const suffix rate_suffixes[] = {
    {"TB/s", 1000000000000}, {"GiB/s", HD_GIB}, {"GB/s", 1000000000}, {"MiB/s", HD_MIB},
    {"MB/s", 1000000},       {"KiB/s", HD_KIB}, {"kB/s", 1000},       {"B/s", 1},
};
static const suffix hertz_suffixes[] = {
    {"GHz", 1000 * HD_MHZ}, {"MHz", HD_MHZ}, {"kHz", 1000}, {"Hz", 1}};
static const suffix count_suffixes[] = {{"G", 1000000000}, {"M", 1000000}, {"k", 1000}, {"", 1}};

typedef struct {
    const char *unit;
    const suffix *suffixes;
    const char *example;
} spelling;

static const spelling spellings[] = {
    {"byte", byte_suffixes, "a size such as 4096, 64KiB or 1.5MiB"},
    {"byte/s", rate_suffixes, "a rate such as 12GB/s"},
    {"Hz", hertz_suffixes, "a frequency such as 877MHz or 1.53GHz"},
    {NULL, count_suffixes, "a whole number such as 8, 5000 or 10k"},
};

static const spelling *spelling_of(const hd_param *param)
{
    const spelling *s = spellings;
    while (s->unit && strcmp(s->unit, param->unit) != 0)
        s++;
    return s;
}

/* The words of a choice, with bars between them; NULL for a number. */
static const char *words_of(const hd_param *param)
{
    if (strcmp(param->unit, "bool") == 0)
        return "false|true";
    return strchr(param->unit, '|') ? param->unit : NULL;
}

static bool find_word(const char *words, const char *text, uint64_t *position)
{
    for (uint64_t i = 0;; i++) {
        size_t length = strcspn(words, "|");
        if (length == strlen(text) && strncasecmp(words, text, length) == 0) {
            *position = i;
            return true;
        }
        if (!words[length])
            return false;
        words += length + 1;
    }
}

static bool parse_word(const hd_param *param, const char *text, uint64_t *value, hd_error *error)
{
    if (strcmp(param->unit, "bool") == 0) {
        if (!find_word("false|true|no|yes|off|on|0|1", text, value))
            return hd_fail(error, HD_ERROR_INPUT, "\"%s\" is neither true nor false", text);
        *value %= 2;
        return true;
    }
    return find_word(param->unit, text, value) ||
           hd_fail(error, HD_ERROR_INPUT, "\"%s\" is not one of %s", text, param->unit);
}

/* digits x 10^exponent. The digits saturate above any 64-bit value. */
typedef struct {
    wide digits;
    int exponent;
} decimal;

#define SATURATED ((wide)1 << 80)

/* Gives how many digits there were. */
static int read_digits(const char **text, unsigned base, wide *digits)
{
    int count = 0;
    for (;; (*text)++) {
        int c = tolower((unsigned char)**text);
        if (c == '_' && count)
            continue;
        if (!(base == 16 ? isxdigit(c) : isdigit(c)))
            return count;
        if (*digits < SATURATED)
            *digits = *digits * base + (unsigned)(isdigit(c) ? c - '0' : c - 'a' + 10);
        count++;
    }
}

static int read_exponent(const char **text)
{
    if (tolower((unsigned char)**text) != 'e')
        return 0;
    const char *at = *text + 1;
    int sign = *at == '-' ? -1 : 1;
    at += *at == '-' || *at == '+';
    wide size = 0;
    if (!read_digits(&at, 10, &size))
        return 0;
    *text = at;
    return sign * (int)(size > 1000 ? 1000 : size);
}

static bool read_number(const char **text, decimal *number)
{
    *text += **text == '+';
    if (strncasecmp(*text, "0x", 2) == 0) {
        *text += 2;
        return read_digits(text, 16, &number->digits) > 0;
    }
    int before = read_digits(text, 10, &number->digits), after = 0;
    if (**text == '.') {
        (*text)++;
        after = read_digits(text, 10, &number->digits);
    }
    number->exponent = read_exponent(text) - after;
    return before + after > 0 && (number->digits < SATURATED || !after);
}

/* 0 if `text` is no suffix of this parameter. The unit's own name is one, as in "20 cycles". */
static uint64_t scale_of(const hd_param *param, const char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(param->unit);
    if (!*text || (strncasecmp(text, param->unit, length) == 0 &&
                   (!text[length] || strcasecmp(text + length, "s") == 0)))
        return 1;
    for (const suffix *s = spelling_of(param)->suffixes;; s++) {
        if (strcasecmp(text, s->text) == 0)
            return s->scale;
        if (s->scale == 1)
            return 0;
    }
}

static bool fail_range(const hd_param *param, const char *text, hd_error *error)
{
    char min[HD_PARAM_TEXT], max[HD_PARAM_TEXT];
    hd_param_format(param, param->min, min);
    hd_param_format(param, param->max, max);
    return hd_fail(error, HD_ERROR_INPUT, "%s is outside %s..%s", text, min, max);
}

static bool parse_number(const hd_param *param, const char *text, uint64_t *value, hd_error *error)
{
    const char *rest = text + (*text == '-');
    decimal number = {0};
    uint64_t scale = read_number(&rest, &number) ? scale_of(param, rest) : 0;
    if (!scale)
        return hd_fail(error, HD_ERROR_INPUT, "cannot read \"%s\"; write %s", text,
                       spelling_of(param)->example);
    wide result = number.digits * scale;
    for (; number.exponent > 0 && result < SATURATED; number.exponent--)
        result *= 10;
    for (; number.exponent < 0; number.exponent++, result /= 10)
        if (result % 10)
            return hd_fail(error, HD_ERROR_INPUT, "%s is not a whole number (unit: %s)", text,
                           param->unit);
    if ((*text == '-' && result) || result < param->min || result > param->max)
        return fail_range(param, text, error);
    *value = (uint64_t)result;
    return true;
}

bool hd_param_parse(const hd_param *param, const char *text, uint64_t *value, hd_error *error)
{
    char trimmed[128];
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (length >= sizeof trimmed)
        return hd_fail(error, HD_ERROR_INPUT, "\"%.20s...\" is too long for a value", text);
    snprintf(trimmed, sizeof trimmed, "%.*s", (int)length, text);
    return words_of(param) ? parse_word(param, trimmed, value, error)
                           : parse_number(param, trimmed, value, error);
}

/* With the largest suffix that needs no more than two decimals. */
static bool format_scaled(const suffix *s, uint64_t value, char text[HD_PARAM_TEXT])
{
    while (s->scale > 1 && (value < s->scale || (wide)value * 100 % s->scale))
        s++;
    if (s->scale <= 1)
        return false;
    uint64_t whole = value / s->scale, hundredths = value % s->scale * 100 / s->scale;
    if (!hundredths)
        snprintf(text, HD_PARAM_TEXT, "%" PRIu64 "%s", whole, s->text);
    else if (hundredths % 10 == 0)
        snprintf(text, HD_PARAM_TEXT, "%" PRIu64 ".%" PRIu64 "%s", whole, hundredths / 10, s->text);
    else
        snprintf(text, HD_PARAM_TEXT, "%" PRIu64 ".%02" PRIu64 "%s", whole, hundredths, s->text);
    return true;
}

void hd_param_format(const hd_param *param, uint64_t value, char text[HD_PARAM_TEXT])
{
    const char *words = words_of(param);
    const spelling *s = spelling_of(param);
    if (strcmp(param->unit, "text") == 0) {
        *text = '\0'; /* the configuration holds it */
    } else if (words) {
        for (; value && strchr(words, '|'); value--)
            words = strchr(words, '|') + 1;
        snprintf(text, HD_PARAM_TEXT, "%.*s", (int)strcspn(words, "|"), words);
    } else if (!s->unit || !format_scaled(s->suffixes, value, text)) {
        snprintf(text, HD_PARAM_TEXT, "%" PRIu64, value);
    }
}
