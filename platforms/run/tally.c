#include "platforms/run/tally.h"

#include "platforms/config/config.h"

/* A counter's value in a kernel's `share` or, without one, in the whole run. Functional mode lacks
 * most counters, which then read 0. */
static uint64_t count_of(const hd_gpu *gpu, const uint64_t *share, const char *name)
{
    hd_counter_place place = hd_gpu_find_counter(gpu, name);
    if (!place.group)
        return 0;
    return share ? share[place.column] : hd_counter_total(place.group, place.index);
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
