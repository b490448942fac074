/* The names, their spelling and the spaces are GPGPU-Sim's, since scripts match them. Totals are
 * sums over kernels, as GPGPU-Sim's copies take no time and are not counted. */
#include "platforms/gpgpusim/stats.h"

#include "base/bits.h"
#include "platforms/config/config.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Accesses of one kind to one level of cache, in sectors. */
typedef struct {
    uint64_t all, hits;
    uint64_t pending; /* asked for already, which GPGPU-Sim counts as neither hit nor miss */
} accesses;

static uint64_t misses_of(accesses a)
{
    return a.all - a.hits - a.pending;
}

static void print_count(FILE *out, const char *name, uint64_t value)
{
    fprintf(out, "%s = %" PRIu64 "\n", name, value);
}

static void print_rate(FILE *out, const char *name, double value, const char *unit)
{
    fprintf(out, "%s = %12.4f%s\n", name, value, unit);
}

static void print_breakdown(FILE *out, const char *table, const char *kind, accesses a)
{
    const struct {
        const char *name;
        uint64_t count;
    } rows[] = {{"HIT", a.hits},
                {"HIT_RESERVED", a.pending},
                {"MISS", misses_of(a)},
                {"MSHR_HIT", a.pending},
                {"TOTAL_ACCESS", a.all}};
    for (size_t i = 0; i < HD_COUNT(rows); i++)
        fprintf(out, "\t%s[%s][%s] = %" PRIu64 "\n", table, kind, rows[i].name, rows[i].count);
}

static void print_cache(FILE *out, const char *level, const char *table, accesses reads,
                        accesses writes)
{
    uint64_t all = reads.all + writes.all, misses = misses_of(reads) + misses_of(writes);
    fprintf(out, "%s_total_cache_accesses = %" PRIu64 "\n", level, all);
    fprintf(out, "%s_total_cache_misses = %" PRIu64 "\n", level, misses);
    fprintf(out, "%s_total_cache_miss_rate = %.4f\n", level, hd_ratio(misses, all));
    fprintf(out, "%s_total_cache_pending_hits = %" PRIu64 "\n", level, reads.pending);
    print_breakdown(out, table, "GLOBAL_ACC_R", reads);
    print_breakdown(out, table, "GLOBAL_ACC_W", writes);
}

static void print_memory(FILE *out, const hd_tally *t)
{
    print_cache(out, "\tL1D", "Total_core_cache_stats_breakdown",
                (accesses){t->l1_accesses, t->l1_hits, t->l1_merged},
                (accesses){t->l1_writes, t->l1_write_hits, 0});
    /* Atomics are reads here too. A miss that asked DRAM for nothing found its sector on the way.
     */
    accesses reads = {t->l2_accesses - t->l2_writes, t->l2_hits - t->l2_write_hits, 0};
    reads.pending = misses_of(reads) - t->l2_fills;
    print_cache(out, "L2", "L2_cache_stats_breakdown", reads,
                (accesses){t->l2_writes, t->l2_write_hits, 0});
    print_count(out, "total dram reads", t->dram_reads);
    print_count(out, "total dram writes", t->dram_writes);
}

static double core_hertz(const hd_gpgpusim_stats *stats)
{
    return (double)hd_config_get(hd_gpu_config(stats->gpu), "clock.core");
}

static void print_timing(const hd_gpgpusim_stats *stats, const hd_tally *kernel)
{
    const hd_tally *total = &stats->total;
    FILE *out = stats->out;
    print_count(out, "gpu_sim_cycle", kernel->cycles);
    print_rate(out, "gpu_ipc", hd_ratio(kernel->thread_instructions, kernel->cycles), "");
    print_count(out, "gpu_tot_sim_cycle", total->cycles);
    print_rate(out, "gpu_tot_ipc", hd_ratio(total->thread_instructions, total->cycles), "");
    fprintf(out, "gpu_occupancy = %.4f%% \n",
            100 *
                hd_ratio(kernel->warp_cycles, hd_warp_capacity(stats->gpu, kernel->kernel_cycles)));
    fprintf(out, "gpu_tot_occupancy = %.4f%% \n",
            100 * hd_ratio(total->warp_cycles, hd_warp_capacity(stats->gpu, total->active_cycles)));
    double parallelism = hd_ratio(kernel->l2_accesses, kernel->cycles);
    double total_parallelism = hd_ratio(total->l2_accesses, total->cycles);
    double gigabytes = HD_SECTOR_BYTES * core_hertz(stats) / 1e9;
    print_rate(out, "partiton_level_parallism", parallelism, "");
    print_rate(out, "partiton_level_parallism_total ", total_parallelism, "");
    print_rate(out, "L2_BW ", parallelism * gigabytes, " GB/Sec");
    print_rate(out, "L2_BW_total ", total_parallelism * gigabytes, " GB/Sec");
    print_memory(out, total);
}

static void print_speed(const hd_gpgpusim_stats *stats, double seconds)
{
    enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };
    unsigned whole = seconds < 1 ? 1 : (unsigned)seconds;
    double cycle_rate = (double)stats->total.cycles / seconds;
    fprintf(stats->out, "gpgpu_simulation_time = %u days, %u hrs, %u min, %u sec (%u sec)\n",
            whole / DAY, whole % DAY / HOUR, whole % HOUR / MINUTE, whole % MINUTE, whole);
    fprintf(stats->out, "gpgpu_simulation_rate = %.0f (inst/sec)\n",
            (double)stats->total.thread_instructions / seconds);
    if (stats->total.cycles)
        fprintf(stats->out,
                "gpgpu_simulation_rate = %.0f (cycle/sec)\ngpgpu_silicon_slowdown = %.0fx\n",
                cycle_rate, core_hertz(stats) / cycle_rate);
}

/* Counts the cycles of a kernel that no other has had. Kernels are reported as they end, so only
 * the latest spans can overlap it. */
static bool add_span(hd_gpgpusim_stats *stats, hd_cycle_span span)
{
    while (stats->busy.count && stats->busy.items[stats->busy.count - 1].end >= span.start) {
        hd_cycle_span last = stats->busy.items[--stats->busy.count];
        stats->total.cycles -= last.end - last.start;
        span = (hd_cycle_span){hd_min(span.start, last.start), hd_max(span.end, last.end)};
    }
    stats->total.cycles += span.end - span.start;
    return hd_list_push(&stats->busy, span);
}

void hd_gpgpusim_stats_begin(const hd_gpgpusim_stats *stats)
{
    fprintf(stats->out, "*** Heddle, with statistics in GPGPU-Sim's format [build heddle-%s] ***\n",
            hd_version());
    fflush(stats->out); /* or a child that the program forks would print it again */
}

bool hd_gpgpusim_stats_kernel(hd_gpgpusim_stats *stats, const hd_kernel_record *record,
                              double seconds, hd_error *error)
{
    if (record->skipped)
        return true;
    FILE *out = stats->out;
    hd_tally kernel = hd_tally_of_kernel(stats->gpu, record);
    hd_tally_add(&stats->total, &kernel);
    stats->total.cycles -= kernel.cycles;
    if (!add_span(stats, (hd_cycle_span){record->queued_cycle, record->end_cycle}))
        return hd_fail_no_memory(error);
    stats->cut_short |= record->ctas_completed < record->ctas;

    fprintf(out, "\nkernel_name = %s \nkernel_launch_uid = %" PRIu64 " \n", record->name,
            record->launch + 1);
    print_count(out, "kernel_stream_id", record->stream);
    if (record->estimated)
        print_count(out, "kernel_estimated", 1);
    print_count(out, "gpu_sim_insn", kernel.thread_instructions);
    print_count(out, "gpu_tot_sim_insn", stats->total.thread_instructions);
    print_count(out, "gpu_tot_issued_cta", stats->total.ctas_dispatched);
    print_count(out, "gpgpu_n_tot_thrd_icount", stats->total.thread_instructions);
    print_count(out, "gpgpu_n_tot_w_icount", stats->total.warp_instructions);
    if (!(hd_gpu_flags(stats->gpu) & HD_GPU_FUNCTIONAL))
        print_timing(stats, &kernel);
    print_speed(stats, seconds);
    return fflush(out) == 0 ||
           hd_fail(error, HD_ERROR_IO, "--gpgpusim-stats: cannot write to standard output");
}

void hd_gpgpusim_stats_end(const hd_gpgpusim_stats *stats, bool succeeded)
{
    if (strcmp(hd_gpu_stop_reason(stats->gpu), "deadlock") == 0)
        fputs("GPGPU-Sim uArch: ERROR ** deadlock detected\n", stats->out);
    if (succeeded && stats->cut_short)
        fputs("GPGPU-Sim: ** break due to reaching the maximum cycles (or instructions) **\n",
              stats->out);
    if (succeeded)
        fputs("GPGPU-Sim: *** exit detected ***\n", stats->out);
}

void hd_gpgpusim_stats_free(hd_gpgpusim_stats *stats)
{
    free(stats->busy.items);
}
