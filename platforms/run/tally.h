/* The counters that reports are made of: one kernel's, a sum over kernels, or the whole run's. */
#pragma once

#include "platforms/gpu/gpu.h"

#include <heddle/plugin.h> /* HD_SECTOR_BYTES */

#define HD_TALLY_COUNTERS(X) /* field, counter */     \
    X(warp_instructions, "sm.warp_instructions")      \
    X(thread_instructions, "sm.thread_instructions")  \
    X(ctas_dispatched, "distributor.ctas_dispatched") \
    X(ctas_completed, "distributor.ctas_completed")   \
    X(active_cycles, "sm.active_cycles")              \
    X(kernel_cycles, "sm.kernel_cycles")              \
    X(warp_cycles, "sm.warp_cycles")                  \
    X(bank_conflicts, "sm.bank_conflicts")            \
    X(l1_accesses, "l1.accesses")                     \
    X(l1_hits, "l1.hits")                             \
    X(l1_merged, "l1.merged")                         \
    X(l1_writes, "l1.writes")                         \
    X(l1_write_hits, "l1.write_hits")                 \
    X(l2_accesses, "l2.accesses")                     \
    X(l2_hits, "l2.hits")                             \
    X(l2_writes, "l2.writes")                         \
    X(l2_write_hits, "l2.write_hits")                 \
    X(l2_fills, "l2.fills")                           \
    X(dram_reads, "dram.reads")                       \
    X(dram_writes, "dram.writes")                     \
    X(dram_busy, "dram.busy")                         \
    X(sm_energy, "energy.sm")                         \
    X(l1_energy, "energy.l1")                         \
    X(l2_energy, "energy.l2")                         \
    X(dram_energy, "energy.dram")                     \
    X(idle_energy, "energy.idle")

typedef struct {
    uint64_t launches, cycles;
    uint64_t estimated, skipped; /* launches */
    HD_TALLY_COUNTERS(HD_FIELD)
} hd_tally;

hd_tally hd_tally_of_kernel(const hd_gpu *gpu, const hd_kernel_record *record);
/* So far, copies included; without `launches`. */
hd_tally hd_tally_of_run(const hd_gpu *gpu);
void hd_tally_add(hd_tally *sum, const hd_tally *more);
hd_tally hd_tally_since(const hd_tally *now, const hd_tally *before);

double hd_tally_seconds(const hd_gpu *gpu, const hd_tally *tally);
/* Its events, and for each of its cycles the idle energy of a cycle of the `run`. */
double hd_tally_joules(const hd_tally *tally, const hd_tally *run);

/* 0 if there is no whole. */
double hd_ratio(uint64_t part, uint64_t whole);
/* Achieved occupancy is warp_cycles over this: the warps that the SMs could have held in
 * `sm_cycles`, which is kernel_cycles for kernels and active_cycles for the GPU as a whole. */
uint64_t hd_warp_capacity(const hd_gpu *gpu, uint64_t sm_cycles);
