/* What a run has produced, as the summary and the JSON file report it. */
#pragma once

#include "base/list.h"
#include "platforms/run/tally.h"

#include <stdio.h>

typedef struct {
    hd_kernel_record record; /* without its counters */
    hd_tally tally;
} hd_kernel_result;

typedef struct {
    hd_gpu *gpu;
    HD_LIST(hd_kernel_result) kernels; /* in launch order, once closed */
    HD_LIST(hd_tally) streams;         /* by number; sums over their kernels, if any */
    uint64_t warp_instructions, thread_instructions;
    hd_tally total; /* of the run, once closed */
    double seconds, program_seconds;
} hd_results;

bool hd_results_add(hd_results *results, const hd_kernel_record *record, hd_error *error);
void hd_results_close(hd_results *results, double seconds);
void hd_results_free(hd_results *results);

void hd_results_print(const hd_results *results, FILE *out);
/* The line of runtime statistics, about the cycles `since` the last. Brings that up to date. */
void hd_results_print_interval(const hd_results *results, hd_tally *since, FILE *out);
bool hd_results_write_json(const hd_results *results, const char *path, hd_error *error);
