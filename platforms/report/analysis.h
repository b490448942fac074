/* What the report concludes. Every rule looks at counters and parameters, and none at a name. */
#pragma once

#include "platforms/report/model.h"

/* Adds the figures and the findings to a run that has been read. */
void hd_analyse(json_t *run);

/* {config [{name, before, after}], kernels [{label, before, after}]}, where a kernel's `before`
 * and `after` are its positions in the two runs, or null. */
json_t *hd_compare(const json_t *before, const json_t *after);

/* ---- Its parts */

/* {metric: {label, unit, help}}. A kernel lacks the metrics that mean nothing for it. */
json_t *hd_metric_columns(void);
void hd_measure(const json_t *run, json_t *kernel);
/* Read and written, there or in the TLM memory that stands for it. */
double hd_dram_bytes(const json_t *sums);

void hd_find_bottleneck(const json_t *run, json_t *kernel);
void hd_find_slow_line(const json_t *run, json_t *kernel);

/* The text of the line's place in the "ptx" or the "source", without its indent, or "". */
const char *hd_line_text(const json_t *run, const json_t *line, const char *level);
