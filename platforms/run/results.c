#include "platforms/run/results.h"

#include <stdlib.h>

bool hd_results_add(hd_results *results, const hd_kernel_record *record, hd_error *error)
{
    hd_kernel_result kernel = {*record, hd_tally_of_kernel(results->gpu, record)};
    kernel.record.counters = NULL;
    while (results->streams.count <= record->stream)
        if (!hd_list_push(&results->streams, (hd_tally){0}))
            return hd_fail_no_memory(error);
    hd_tally_add(&results->streams.items[record->stream], &kernel.tally);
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
    results->total = hd_tally_of_run(results->gpu);
    for (size_t i = 0; i < results->kernels.count; i++) {
        results->total.estimated += results->kernels.items[i].record.estimated;
        results->total.skipped += results->kernels.items[i].record.skipped;
    }
    if (results->kernels.count)
        qsort(results->kernels.items, results->kernels.count, sizeof *results->kernels.items,
              by_launch);
}

void hd_results_free(hd_results *results)
{
    free(results->kernels.items);
    free(results->streams.items);
}
