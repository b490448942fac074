/* cp.async and mbarrier objects: what goes on in shared memory behind a warp's back. As in
 * hardware, groups of copies belong to the warp, which can only make a thread wait longer than it
 * must. */
#pragma once

#include "isa/run/paths.h"

/* What an mbarrier object's 64 bits hold. They are also the state that an arrival gives. */
typedef struct {
    bool is_valid, phase;
    uint32_t expected, pending; /* arrivals: of each phase, and still to come in this one */
    uint32_t transactions;      /* may be negative, and wraps */
} hd_mbarrier;

enum { HD_MBARRIER_BYTES = 8, HD_MAX_ARRIVALS = (1 << 20) - 1 };

hd_mbarrier hd_mbarrier_at(const void *memory);
void hd_mbarrier_put(void *memory, hd_mbarrier barrier);
/* Changes the object's counts, and starts the next phase if nothing is pending then. */
void hd_mbarrier_update(uint8_t *memory, int32_t pending, int32_t transactions);

/* Lanes have found a phase of the object at `offset` incomplete, at the time `now`. Gives whether
 * the block seems stuck: for long, none of its warps has done anything but wait. That is no proof,
 * since a loop that polls may have another way out. */
bool hd_note_miss(hd_warp_state *warp, uint32_t offset, hd_lanes lanes, uint64_t now);
/* Some have found theirs complete. */
void hd_note_hit(hd_warp_state *warp);

/* A copy whose data is on its way, or an arrival at mbarriers that waits for the copies before it.
 */
typedef struct {
    uint64_t group;
    uint32_t ticket; /* 0 for an arrival */
    hd_lanes lanes;
    uint8_t size, kept[HD_LANES]; /* the bytes after those kept become zeros */
    uint32_t offsets[HD_LANES];   /* in shared memory */
} hd_copy;

/* Each of these is false if the host is out of memory. The first fills in group and ticket. */
bool hd_start_copy(hd_warp_state *warp, hd_copy *copy);
bool hd_arrive_after_copies(hd_warp_state *warp, const hd_copy *arrival);

void hd_commit_copies(hd_warp_state *warp);
/* Whether the warp must wait until at most `groups` committed groups are pending. */
bool hd_await_copies(hd_warp_state *warp, uint32_t groups);
/* As hd_source.land_copy. */
bool hd_land_copy(hd_warp *base, uint32_t ticket, const uint8_t *data);

/* The ticket of a prefetch, which lands nowhere. */
#define HD_PREFETCH_TICKET UINT32_MAX
