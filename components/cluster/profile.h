/* The profile: what SMs note about each operation of the kernels that are running. No model reads
 * it, and all its entries are sums, so the order in which SMs add to them changes nothing. */
#pragma once

#include "isa/warp.h"
#include "ports/component.h"
#include "ports/profile_record.h"

/* Four to each doubling, up to 2^17 cycles; the last has no upper end. */
enum { HD_LATENCY_BINS = 65 };

static inline unsigned hd_latency_bin(uint64_t cycles)
{
    unsigned shift = 61 - (unsigned)__builtin_clzll(cycles | 4);
    return (unsigned)hd_min(4 * (uint64_t)shift + (cycles >> shift), HD_LATENCY_BINS - 1);
}

/* The least latency in a bin. */
static inline uint64_t hd_latency_bin_start(unsigned bin)
{
    return bin < 4 ? bin : bin == HD_LATENCY_BINS ? UINT64_MAX : (4ULL + bin % 4) << (bin / 4 - 1);
}

/* `warp_instructions` stays 0, since it follows from `executions`. */
typedef struct {
    HD_LINE_COUNTS(HD_FIELD)
    uint64_t *latencies; /* HD_LATENCY_BINS, or NULL before its first load lands */
} hd_op_profile;

/* There is one for each account. A zeroed one is unused. */
typedef struct {
    uint64_t id;        /* the launch's, once a block has started */
    hd_op_profile *ops; /* by hd_op.index */
    uint32_t op_count;
    uint64_t no_warp;
} hd_launch_profile;

/* False if the host is out of memory. */
bool hd_launch_profile_reach(hd_launch_profile *profile, uint32_t op_count);
/* Likewise. */
bool hd_launch_profile_add(hd_launch_profile *sum, const hd_launch_profile *part);
void hd_launch_profile_clear(hd_launch_profile *profile);

/* Has an idle SM add to `launches`, which has HD_ACCOUNTS entries. False if out of memory. */
bool hd_sm_start_profile(hd_component *sm, hd_launch_profile *launches);
/* Books the cycles before `now` in which a scheduler had no warp. */
void hd_sm_settle_profile(hd_component *sm, hd_cycle now);
/* For a run that has stopped: also books the gaps that no warp has ended. */
void hd_sm_end_profile(hd_component *sm, hd_cycle now);
