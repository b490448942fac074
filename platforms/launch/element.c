#include "platforms/launch/element.h"

#include "base/bits.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const hd_element_type types[] = {
    {"u8", "uint8", 'u', 1, 0},     {"u16", "uint16", 'u', 2, 0},    {"u32", "uint32", 'u', 4, 0},
    {"u64", "uint64", 'u', 8, 0},   {"s8", "int8", 's', 1, 0},       {"s16", "int16", 's', 2, 0},
    {"s32", "int32", 's', 4, 0},    {"s64", "int64", 's', 8, 0},     {"b8", "b8", 'b', 1, 0},
    {"b16", "b16", 'b', 2, 0},      {"b32", "b32", 'b', 4, 0},       {"b64", "b64", 'b', 8, 0},
    {"f16", "float16", 'f', 2, 10}, {"bf16", "bfloat16", 'f', 2, 7}, {"f32", "float32", 'f', 4, 23},
    {"f64", "float64", 'f', 8, 52},
};

static bool answers_to(const hd_element_type *type, const char *name)
{
    bool spelt_with_i = type->kind == 's' && tolower((unsigned char)*name) == 'i' &&
                        strcmp(name + 1, type->name + 1) == 0;
    return spelt_with_i || strcasecmp(name, type->name) == 0 || strcasecmp(name, type->alias) == 0;
}

const hd_element_type *hd_element_type_named(const char *name, hd_error *error)
{
    for (size_t i = 0; i < HD_COUNT(types); i++)
        if (answers_to(&types[i], name))
            return &types[i];
    hd_error_set(error, HD_ERROR_INPUT, "unknown type \"%.100s\"; the types are", name);
    for (size_t i = 0; i < HD_COUNT(types); i++)
        hd_error_append(error, " %s", types[i].name);
    return NULL;
}

const hd_element_type *hd_element_type_of(char kind, unsigned size)
{
    for (size_t i = 0; i < HD_COUNT(types); i++)
        if (types[i].kind == kind && types[i].size == size)
            return &types[i];
    return NULL;
}

/* ---- IEEE 754 formats of any width */

static uint64_t sign_bit(const hd_element_type *type)
{
    return hd_bit(8 * type->size - 1);
}

static uint64_t infinity_bits(const hd_element_type *type)
{
    return sign_bit(type) - hd_bit((unsigned)type->fraction_bits);
}

/* The exponent of the smallest normal number, which the subnormal ones share. */
static int least_exponent(const hd_element_type *type)
{
    return 1 - (int)(infinity_bits(type) >> (unsigned)type->fraction_bits) / 2;
}

static uint64_t encode_float(const hd_element_type *type, double value)
{
    uint64_t sign = signbit(value) ? sign_bit(type) : 0, infinity = infinity_bits(type);
    if (isnan(value))
        return infinity | hd_bit((unsigned)type->fraction_bits - 1);
    if (isinf(value))
        return sign | infinity;
    int least = least_exponent(type), exponent = value == 0 ? least : ilogb(value);
    exponent = exponent < least ? least : exponent;
    /* The significand's leading 1, and a carry out of rounding, add to the exponent field. */
    uint64_t significand = (uint64_t)rint(ldexp(fabs(value), type->fraction_bits - exponent));
    uint64_t field = (uint64_t)(exponent - least) << (unsigned)type->fraction_bits;
    return sign | hd_min(field + significand, infinity);
}

static double decode_float(const hd_element_type *type, uint64_t bits)
{
    unsigned shift = (unsigned)type->fraction_bits;
    uint64_t magnitude = bits & (sign_bit(type) - 1);
    double value = magnitude == infinity_bits(type) ? INFINITY : NAN;
    if (magnitude < infinity_bits(type)) {
        uint64_t steps = hd_max(magnitude >> shift, 1) - 1;
        value = ldexp((double)(magnitude - (steps << shift)),
                      least_exponent(type) + (int)steps - type->fraction_bits);
    }
    return bits & sign_bit(type) ? -value : value;
}

/* ---- Text */

static const char *after_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

static bool is_hexadecimal(const char *digits)
{
    return strncasecmp(digits, "0x", 2) == 0;
}

bool hd_element_is_integer_text(const char *text)
{
    const char *digits = after_sign(text);
    bool hexadecimal = is_hexadecimal(digits);
    digits += hexadecimal ? 2 : 0;
    return *digits &&
           !digits[strspn(digits, hexadecimal ? "0123456789abcdefABCDEF" : "0123456789")];
}

static bool fail_range(const hd_element_type *type, const char *text, hd_error *error)
{
    return hd_fail(error, HD_ERROR_INPUT, "%.100s does not fit in %s", text, type->name);
}

static bool parse_integer(const hd_element_type *type, const char *text, uint64_t *bits,
                          hd_error *error)
{
    if (!hd_element_is_integer_text(text))
        return hd_fail(error, HD_ERROR_INPUT, "\"%.100s\" is not an integer, which %s needs", text,
                       type->name);
    const char *digits = after_sign(text);
    bool negative = *text == '-';
    errno = 0;
    uint64_t magnitude = strtoull(digits, NULL, is_hexadecimal(digits) ? 16 : 10);
    uint64_t mask = hd_low_bits(8 * type->size), most = type->kind == 's' ? mask / 2 : mask;
    if (negative)
        most = type->kind == 'u' ? 0 : sign_bit(type);
    if (errno || magnitude > most)
        return fail_range(type, text, error);
    *bits = (negative ? 0 - magnitude : magnitude) & mask;
    return true;
}

static bool parse_float(const hd_element_type *type, const char *text, uint64_t *bits,
                        hd_error *error)
{
    const char *digits = after_sign(text);
    digits += *digits == '.' && isalpha((unsigned char)digits[1]); /* YAML's .inf and .nan */
    char *end;
    double value = strtod(digits, &end);
    if (end == digits || *end || digits != after_sign(digits))
        return hd_fail(error, HD_ERROR_INPUT, "\"%.100s\" is not a number", text);
    *bits = encode_float(type, *text == '-' ? -value : value);
    return !isinf(decode_float(type, *bits)) || isalpha((unsigned char)*digits) ||
           fail_range(type, text, error);
}

bool hd_element_parse(const hd_element_type *type, const char *text, uint64_t *bits,
                      hd_error *error)
{
    return (type->kind == 'f' ? parse_float : parse_integer)(type, text, bits, error);
}

/* Large buffers are mostly f32, for which the host has an instruction. */
static uint64_t from_double(const hd_element_type *type, double value)
{
    if (type->size != sizeof(float))
        return encode_float(type, value);
    union {
        float value;
        uint32_t bits;
    } single = {(float)value};
    return single.bits;
}

uint64_t hd_element_from_index(const hd_element_type *type, uint64_t index)
{
    return type->kind == 'f' ? from_double(type, (double)index)
                             : index & hd_low_bits(8 * type->size);
}

uint64_t hd_element_from_random(const hd_element_type *type, uint64_t random)
{
    if (type->kind != 'f')
        return random >> (64 - 8 * type->size);
    unsigned precision = (unsigned)type->fraction_bits + 1;
    return from_double(type, (double)(random >> (64 - precision)) / (double)hd_bit(precision));
}

long double hd_element_value(const hd_element_type *type, uint64_t bits)
{
    if (type->kind == 'f')
        return decode_float(type, bits);
    bool negative = type->kind == 's' && (bits & sign_bit(type));
    return negative ? (long double)bits - 2 * (long double)sign_bit(type) : (long double)bits;
}

void hd_element_format(const hd_element_type *type, uint64_t bits, char text[HD_ELEMENT_TEXT])
{
    long double value = hd_element_value(type, bits);
    snprintf(text, HD_ELEMENT_TEXT, "%.20Lg", value);
    for (int digits = 6; type->kind == 'f' && digits <= 17; digits++) {
        snprintf(text, HD_ELEMENT_TEXT, "%.*Lg", digits, value);
        if (encode_float(type, strtod(text, NULL)) == bits)
            return;
    }
}
