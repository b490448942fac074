/* A run as the report sees it: one JSON tree, which the readers fill, the analysis adds to, and the
 * text, CSV and HTML writers walk. main.c ends the program if the tree cannot be allocated.
 *
 *   run     path, gpu, mode, stop_reason, cycles, config {name: text}, counters {name: unit, help},
 *           kernels [], launches [], series; with a profile also reasons, line_columns, files []
 *   kernel  the launches of one name: name, label, sums {column or counter}, metrics {}, usage [],
 *           roofline, verdict, notes []; with a profile also stalls {reason}, lines [],
 *           source_lines [], latencies [], slow
 *
 * A number that is 0 is left out. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare their second argument */

/* Also declares ROW_index. */
#define EACH_ROW(rows, row)                                                  \
    for (size_t row##_index = 0, row##_more = 1; row##_more; row##_more = 0) \
        for (json_t * row; ((row) = json_array_get(rows, row##_index)); row##_index++)

#define EACH_COLUMN(object, name)                                                 \
    for (const char *name = json_object_iter_key(json_object_iter(object)); name; \
         (name) =                                                                 \
             json_object_iter_key(json_object_iter_next(object, json_object_key_to_iter(name))))

/* NOLINTEND(bugprone-macro-parentheses) */

/* These take a missing object or member for 0 or "". */
double hd_model_number(const json_t *object, const char *name);
json_int_t hd_model_integer(const json_t *object, const char *name);
const char *hd_model_text(const json_t *object, const char *name);
/* The row of `rows` that the object's member `name` numbers. */
json_t *hd_model_row(const json_t *rows, const json_t *object, const char *name);

/* The member, which is made if it is missing. */
json_t *hd_model_object(json_t *object, const char *name);
json_t *hd_model_array(json_t *object, const char *name);

void hd_model_add(json_t *sums, const char *name, json_int_t amount);
/* Adds the members of `row` that `columns` has a member for. */
void hd_model_add_columns(json_t *sums, const json_t *row, json_t *columns);
void hd_model_copy(json_t *to, const json_t *from, const char *name);

/* Bytes from a file as a string that is safe on a terminal: control characters but for line ends
 * and tabs become '?', and so does all that is not ASCII unless the whole is UTF-8. */
json_t *hd_model_string(const char *bytes, size_t length);

/* A numeric parameter of the run's GPU. */
double hd_model_parameter(const json_t *run, const char *name);

/* 0 if there is no whole. */
static inline double hd_share(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}
