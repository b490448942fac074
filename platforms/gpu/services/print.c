/* printf and assert. The text is written at once: time passes only while the program waits, which
 * is when hardware's buffer is emptied too. Not modelled: that buffer's overflow. */
#include "platforms/gpu/services/call.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_ARGUMENTS = 32, MAX_FIELD = 1 << 20 };

#define FLAGS "#0-+ "
#define DIGITS "0123456789"

typedef struct {
    const hd_call *call;
    uint64_t list, used; /* the arguments, each at a multiple of its size; and bytes taken */
    int count;
} arguments;

typedef struct {
    char flags[sizeof FLAGS];
    const char *width, *precision; /* digits or a star; `precision` may be NULL */
    unsigned bits;                 /* of an integer */
    char letter;
    const char *end;
} conversion;

static uint64_t next_argument(arguments *list, size_t size)
{
    uint64_t value = 0, offset = hd_round_up(list->used, size);
    hd_call_read(list->call, &value, list->list + offset, size);
    list->used = offset + size;
    list->count++;
    return value;
}

static const char *after_number(const char *text)
{
    return text + (*text == '*' ? 1 : strspn(text, DIGITS));
}

/* What follows a percent sign. */
static conversion parse_conversion(const char *text)
{
    conversion c = {.width = text + strspn(text, FLAGS), .bits = 32};
    for (; text < c.width; text++)
        if (!strchr(c.flags, *text))
            c.flags[strlen(c.flags)] = *text;
    text = after_number(text);
    if (*text == '.') {
        c.precision = text + 1;
        text = after_number(c.precision);
    }
    for (; *text && strchr("hlLjzt", *text); text++)
        c.bits = *text != 'h' ? 64 : c.bits == 16 ? 8 : 16;
    c.letter = *text;
    c.end = *text ? text + 1 : text;
    return c;
}

static int number_at(const char *text, arguments *list)
{
    long number = *text == '*'           ? (int32_t)next_argument(list, 4)
                  : strspn(text, DIGITS) ? strtol(text, NULL, 10)
                                         : 0;
    return (int)(number > MAX_FIELD ? MAX_FIELD : number < -MAX_FIELD ? -MAX_FIELD : number);
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* ours, made from the parsed conversion */

static void print_conversion(const conversion *c, arguments *list)
{
    int width = number_at(c->width, list);
    int precision = c->precision ? number_at(c->precision, list) : -1;
    bool is_integer = strchr("diouxX", c->letter), is_signed = strchr("di", c->letter);
    bool is_word = c->letter == 'c' || (is_integer && c->bits < 64);
    uint64_t value = next_argument(list, is_word ? 4 : 8);
    if (hd_gpu_stopped(list->call->gpu))
        return;
    char format[32];
    (void)snprintf(format, sizeof format, "%%%s*.*%s%c", c->flags, is_integer ? "ll" : "",
                   c->letter);
    if (is_integer) {
        uint64_t sign = is_signed ? hd_bit(c->bits - 1) : 0;
        printf(format, width, precision,
               (long long)(((value & hd_low_bits(c->bits)) ^ sign) - sign));
    } else if (c->letter == 'c') {
        printf(format, width, -1, (int)value);
    } else if (c->letter == 'p') {
        printf(format, width, -1, (void *)(uintptr_t)value);
    } else if (c->letter == 's') {
        char *text = value ? hd_call_string(list->call, value, (size_t)precision) : NULL;
        printf(format, width, precision, text ? text : value ? "" : "(null)");
        free(text);
    } else {
        double real;
        memcpy(&real, &value, sizeof real);
        printf(format, width, precision, real);
    }
}

/* What is no conversion, or is one too many, comes out as it stands. */
static void print_formatted(const char *format, arguments *list)
{
    while (*format && !hd_gpu_stopped(list->call->gpu)) {
        const char *end = format + strcspn(format, "%");
        conversion c = {0};
        if (end == format) {
            c = parse_conversion(format + 1);
            end = c.end;
        }
        if (c.letter == '%')
            putchar('%');
        else if (c.letter && strchr("cdiouxXpeEfFgGaAs", c.letter) && list->count < MAX_ARGUMENTS)
            print_conversion(&c, list);
        else
            (void)fwrite(format, 1, (size_t)(end - format), stdout);
        format = end;
    }
}

/* Unlike C's, it returns the number of arguments that it took. */
uint64_t hd_serve_printf(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t format; uint64_t list;);
    char *format = a.format ? hd_call_string(call, a.format, SIZE_MAX) : NULL;
    if (!format)
        return (uint64_t)-1;
    arguments list = {.call = call, .list = a.list};
    hd_tell_printing(call->gpu);
    print_formatted(format, &list);
    if (hd_calling_lanes(call->caller.warp) >> call->caller.lane == 1)
        (void)fflush(stdout);
    free(format);
    return (uint64_t)list.count;
}

/* Hardware's line for each thread, and then the fault. */
uint64_t hd_serve_assert(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t condition; uint64_t file; uint32_t line; uint64_t function;);
    enum { CONDITION, FILE_NAME, FUNCTION, TEXTS };
    const uint64_t addresses[TEXTS] = {a.condition, a.file, a.function};
    char *read[TEXTS];
    const char *texts[TEXTS];
    for (size_t i = 0; i < TEXTS; i++) {
        read[i] = addresses[i] ? hd_call_string(call, addresses[i], MAX_FIELD) : NULL;
        texts[i] = read[i] ? read[i] : "?";
    }
    hd_dim block = call->caller.block, thread = call->caller.thread;
    hd_tell_printing(call->gpu);
    (void)fprintf(stderr,
                  "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
                  texts[FILE_NAME], a.line, texts[FUNCTION], block.x, block.y, block.z, thread.x,
                  thread.y, thread.z, texts[CONDITION]);
    hd_call_fault(call, HD_ERROR_ASSERTION, "assert(%.500s) failed at %.300s:%u", texts[CONDITION],
                  texts[FILE_NAME], a.line);
    for (size_t i = 0; i < TEXTS; i++)
        free(read[i]);
    return 0;
}
