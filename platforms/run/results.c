#include "platforms/run/results.h"

#include <stdlib.h>
#include <string.h>

uint64_t hd_counter_total(const hd_counter_group *group, size_t counter)
{
    uint64_t total = 0;
    for (size_t instance = 0; instance < group->instances; instance++)
        total += group->values[instance][counter];
    return total;
}

/* A counter's value in a kernel's `share` or, without one, in the whole run. */
static uint64_t count_of(const hd_gpu *gpu, const uint64_t *share, const char *group,
                         const char *counter)
{
    size_t group_count, first = 0;
    const hd_counter_group *groups = hd_gpu_counter_groups(gpu, &group_count);
    for (size_t g = 0; g < group_count; first += groups[g++].counter_count) {
        if (strcmp(groups[g].name, group) != 0)
            continue;
        for (size_t c = 0; c < groups[g].counter_count; c++)
            if (strcmp(groups[g].counters[c].name, counter) == 0)
                return share ? share[first + c] : hd_counter_total(&groups[g], c);
    }
    return 0;
}

static hd_traffic traffic_of(const hd_gpu *gpu, const uint64_t *share)
{
    return (hd_traffic){
        .l1_hits = count_of(gpu, share, "l1", "hits"),
        .l1_accesses = count_of(gpu, share, "l1", "accesses"),
        .l2_hits = count_of(gpu, share, "l2", "hits"),
        .l2_accesses = count_of(gpu, share, "l2", "accesses"),
        .dram_reads = count_of(gpu, share, "dram", "reads"),
        .dram_writes = count_of(gpu, share, "dram", "writes"),
    };
}

hd_traffic hd_results_traffic(const hd_results *results)
{
    return traffic_of(results->gpu, NULL);
}

bool hd_results_add(hd_results *results, const hd_kernel_record *record, hd_error *error)
{
    hd_kernel_result kernel = {.record = *record};
    if (record->counters)
        kernel.traffic = traffic_of(results->gpu, record->counters);
    kernel.record.counters = NULL;
    results->warp_instructions += record->warp_instructions;
    results->thread_instructions += record->thread_instructions;
    return hd_list_push(&results->kernels, kernel) || hd_fail_no_memory(error);
}

static int by_launch(const void *left, const void *right)
{
    const hd_kernel_result *a = left, *b = right;
    return (a->record.launch > b->record.launch) - (a->record.launch < b->record.launch);
}

void hd_results_close(hd_results *results, double seconds)
{
    results->seconds = seconds;
    if (results->kernels.count)
        qsort(results->kernels.items, results->kernels.count, sizeof *results->kernels.items,
              by_launch);
}
