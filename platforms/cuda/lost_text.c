/* nvcc leaves an empty line for each comment, so inline assembly that was only a comment leaves
 * three, with the two that mark its ends. Its operands leave a second trace: nvcc's own code hardly
 * ever computes a register that nothing reads, or reads one that nothing writes. */
#include "platforms/cuda/lost_text.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define GAP "\n\n\n\n"
#define FUNCTION_END "\n}\n"

enum { KINDS = 3, NUMBERS = 4096 /* registers of a kind that are followed */ };
enum { WRITTEN = 1, USED = 2 };

/* The place in a table of the %r, %rd or %f register whose name is at `name`, or -1. */
static long register_index(const char *name)
{
    static const char *const prefixes[KINDS] = {"%r", "%rd", "%f"};
    for (long kind = 0; kind < KINDS; kind++) {
        const size_t length = strlen(prefixes[kind]);
        if (strncmp(name, prefixes[kind], length) != 0 || !isdigit((unsigned char)name[length]))
            continue;
        const long number = strtol(name + length, NULL, 10);
        return number < NUMBERS ? kind * NUMBERS + number : -1;
    }
    return -1;
}

/* An instruction with a side effect or several results may well have a result that nothing reads.
 */
static bool may_waste_results(const char *at)
{
    return *at == '{' || *at == '|' || !strncmp(at, "atom.", strlen("atom.")) ||
           !strncmp(at, ".sync", strlen(".sync")) || !strncmp(at, ".volatile", strlen(".volatile"));
}

static bool has_loose_register(const char *start, const char *end)
{
    uint8_t roles[KINDS * NUMBERS] = {0}, role = WRITTEN;
    bool in_vector = false;
    for (const char *at = start; at < end; at++) {
        in_vector = *at == '{' || (in_vector && !strchr("};\n", *at));
        if (*at == ';' || *at == '\n')
            role = WRITTEN;
        else if (*at == '[' || (*at == ',' && !in_vector))
            role = USED;
        else if (role == WRITTEN && may_waste_results(at))
            role = WRITTEN | USED;
        const long index = *at == '%' ? register_index(at) : -1;
        if (index >= 0)
            roles[index] |= role;
    }
    return memchr(roles, WRITTEN, sizeof roles) || memchr(roles, USED, sizeof roles);
}

static size_t line_of(const char *text, const char *place)
{
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

/* Inner scopes close as functions do, so a function ends at the last brace before the next. */
static const char *end_of_function(const char *body, const char *next)
{
    const char *end = body;
    for (const char *at = body;
         (at = memmem(at, (size_t)(next - at), FUNCTION_END, strlen(FUNCTION_END))); at++)
        end = at;
    return end;
}

static const char *next_function(const char *at)
{
    for (; *at; at++)
        if (*at == '.' && (!strncmp(at, ".entry ", strlen(".entry ")) ||
                           !strncmp(at, ".func ", strlen(".func "))))
            break;
    return at;
}

size_t hd_line_of_lost_text(const char *ptx)
{
    if (strstr(ptx, "CPTX_BEGIN"))
        return 0; /* the comments are there */
    for (const char *start = next_function(ptx), *next; *start; start = next) {
        next = next_function(start + 1);
        const char *end = end_of_function(start, next);
        const char *gap = memmem(start, (size_t)(end - start), GAP, strlen(GAP));
        if (gap && has_loose_register(start, end))
            return line_of(ptx, gap + 1);
    }
    return 0;
}
