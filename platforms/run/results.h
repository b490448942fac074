/* What a run has produced, as the summary and the JSON file report it. */
#pragma once

#include "base/list.h"
#include "platforms/gpu/gpu.h"

#include <stdio.h>

/* The memory system's counters that the summary shows, in sectors. */
typedef struct {
    uint64_t l1_hits, l1_accesses, l2_hits, l2_accesses, dram_reads, dram_writes;
} hd_traffic;

typedef struct {
    hd_kernel_record record; /* without its counters */
    hd_traffic traffic;
} hd_kernel_result;

typedef struct {
    hd_gpu *gpu;
    HD_LIST(hd_kernel_result) kernels; /* in launch order, once closed */
    uint64_t warp_instructions, thread_instructions;
    double seconds;
} hd_results;

bool hd_results_add(hd_results *results, const hd_kernel_record *record, hd_error *error);
void hd_results_close(hd_results *results, double seconds);

/* One counter of a group, summed over the instances. */
uint64_t hd_counter_total(const hd_counter_group *group, size_t counter);
/* Of the whole run, copies included. */
hd_traffic hd_results_traffic(const hd_results *results);

void hd_results_print(const hd_results *results, FILE *out);
bool hd_results_write_json(const hd_results *results, const char *path, hd_error *error);
