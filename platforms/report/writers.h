/* The report's three forms. Each takes {runs [one or two], changes if there are two}, and leaves
 * errors in the stream for the caller to find. */
#pragma once

#include "platforms/report/model.h"

#include <stdio.h>

typedef void hd_writer(FILE *out, const json_t *report);

hd_writer hd_write_text, hd_write_html;

/* The writer of one CSV table, or NULL if there is none of that name. */
hd_writer *hd_csv_writer(const char *table);

/* The members of `row` that `columns` has a member for, in that order. */
void hd_csv_print_row(FILE *out, json_t *columns, const json_t *row);

/* These take the tree of sweep.h. */
hd_writer hd_write_sweep_text, hd_write_sweep_html;

/* Whether the build found the charting library. */
bool hd_html_has_charts(void);
