/* Parameters and counters: each is one row in its component, from which all else derives. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define HD_KIB UINT64_C(1024)
#define HD_MIB (1024 * HD_KIB)
#define HD_GIB (1024 * HD_MIB)
#define HD_MHZ UINT64_C(1000000)

/* Every value is an integer. The unit decides how it is spelt:
 *   "byte"     4096, 4KiB, 1.5MiB, 40GB       "Hz"      1.53GHz, 877MHz
 *   "byte/s"   12GB/s                         "bool"    true, false
 *   "a|b|c"    one of these words, stored as its position
 *   any other  a plain count, of that unit */
typedef struct {
    const char *name, *unit;
    uint64_t initial, min, max;
    const char *help;
} hd_param;

typedef struct {
    const char *name, *unit, *help;
} hd_counter;

/* A list of rows expands into a struct of uint64_t fields, and into a table in the same order. */
#define HD_FIELD(name, ...) uint64_t name;
#define HD_ROW(name, ...) {#name, __VA_ARGS__},
#define HD_ONE(...) +1 /* NOLINT(bugprone-macro-parentheses): a term of a sum */

typedef struct {
    const hd_param *rows;
    size_t count;
    size_t offset; /* of the fields in the component's state */
} hd_param_table;

typedef struct {
    const hd_counter *rows;
    size_t count;
    size_t offset;
} hd_counter_table;

#define HD_PARAMS(type, member, LIST)                                            \
    {                                                                            \
        (const hd_param[]){LIST(HD_ROW)}, 0 LIST(HD_ONE), offsetof(type, member) \
    }
#define HD_COUNTERS(type, member, LIST)                                            \
    {                                                                              \
        (const hd_counter[]){LIST(HD_ROW)}, 0 LIST(HD_ONE), offsetof(type, member) \
    }

/* Reads and range-checks a value. The message gives cause and remedy; the caller adds the place. */
bool hd_param_parse(const hd_param *param, const char *text, uint64_t *value, hd_error *error);

enum { HD_PARAM_TEXT = 48 };

/* Spells a value exactly, as a person would, so that hd_param_parse reads it back. */
void hd_param_format(const hd_param *param, uint64_t value, char text[HD_PARAM_TEXT]);

/* The instances of one kind of component, as observers see them. */
typedef struct {
    const char *name; /* "sm", "l2" */
    const hd_counter *counters;
    size_t counter_count;
    size_t instances;
    const uint64_t *const *values; /* values[instance][counter]: live, and never falling */
    /* These two are as of the last time that the machine was settled. */
    const uint64_t *totals;     /* of each counter, over the instances */
    const uint64_t *changed_in; /* for each instance, a number that rises when its values may have.
                                 * It then passes all earlier numbers, of any instance. */
} hd_counter_group;

/* Live, unlike `totals`. */
static inline uint64_t hd_counter_total(const hd_counter_group *group, size_t counter)
{
    uint64_t total = 0;
    for (size_t instance = 0; instance < group->instances; instance++)
        total += group->values[instance][counter];
    return total;
}
