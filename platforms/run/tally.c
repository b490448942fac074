#include "platforms/run/tally.h"

#include "platforms/config/config.h"

#include <string.h>

uint64_t hd_counter_total(const hd_counter_group *group, size_t counter)
{
    uint64_t total = 0;
    for (size_t instance = 0; instance < group->instances; instance++)
        total += group->values[instance][counter];
    return total;
}

/* A counter's value in a kernel's `share` or, without one, in the whole run. Functional mode lacks
 * most counters, which then read 0. */
static uint64_t count_of(const hd_gpu *gpu, const uint64_t *share, const char *name)
{
    size_t group_count = 0, first = 0, length = strcspn(name, ".");
    const hd_counter_group *groups = hd_gpu_counter_groups(gpu, &group_count);
    for (size_t g = 0; g < group_count; first += groups[g++].counter_count) {
        if (strncmp(groups[g].name, name, length) != 0 || groups[g].name[length])
            continue;
        for (size_t c = 0; c < groups[g].counter_count; c++)
            if (strcmp(groups[g].counters[c].name, name + length + 1) == 0)
                return share ? share[first + c] : hd_counter_total(&groups[g], c);
    }
    return 0;
}

static hd_tally tally_of(const hd_gpu *gpu, const uint64_t *share, uint64_t cycles)
{
#define READ(field, name) .field = count_of(gpu, share, name),
    hd_tally tally = {.launches = share != NULL, .cycles = cycles, HD_TALLY_COUNTERS(READ)};
#undef READ
    /* A TLM memory stands for DRAM. */
    tally.dram_reads += count_of(gpu, share, "bus.bytes_read") / HD_SECTOR_BYTES;
    tally.dram_writes += count_of(gpu, share, "bus.bytes_written") / HD_SECTOR_BYTES;
    return tally;
}

hd_tally hd_tally_of_kernel(const hd_gpu *gpu, const hd_kernel_record *record)
{
    hd_tally tally = tally_of(gpu, record->counters, record->cycles);
    tally.estimated = record->estimated;
    tally.skipped = record->skipped;
    /* The counters of the timed SMs lack a skipped launch. */
    tally.ctas_completed = record->ctas_completed;
    tally.warp_instructions = record->warp_instructions;
    tally.thread_instructions = record->thread_instructions;
    return tally;
}

hd_tally hd_tally_of_run(const hd_gpu *gpu)
{
    return tally_of(gpu, NULL, hd_gpu_cycles(gpu));
}

void hd_tally_add(hd_tally *sum, const hd_tally *more)
{
#define ADD(field, name) sum->field += more->field;
    ADD(launches, "")
    ADD(cycles, "")
    ADD(estimated, "")
    ADD(skipped, "")
    HD_TALLY_COUNTERS(ADD)
#undef ADD
}

hd_tally hd_tally_since(const hd_tally *now, const hd_tally *before)
{
#define GROWTH(field, name) .field = now->field - before->field,
    return (hd_tally){GROWTH(launches, "") GROWTH(cycles, "") HD_TALLY_COUNTERS(GROWTH)};
#undef GROWTH
}

double hd_tally_seconds(const hd_gpu *gpu, const hd_tally *tally)
{
    return hd_ratio(tally->cycles, hd_config_get(hd_gpu_config(gpu), "clock.core"));
}

double hd_tally_joules(const hd_tally *tally, const hd_tally *run)
{
    uint64_t events = tally->sm_energy + tally->l1_energy + tally->l2_energy + tally->dram_energy;
    return 1e-12 *
           ((double)events + (double)run->idle_energy * hd_ratio(tally->cycles, run->cycles));
}

double hd_ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

uint64_t hd_warp_capacity(const hd_gpu *gpu, uint64_t sm_cycles)
{
    return sm_cycles * hd_config_get(hd_gpu_config(gpu), "sm.max_warps");
}
