/* What the distributor shows its policy, and asks of it. */
#pragma once

#include "components/control.h"

typedef struct {
    hd_job job;
    uint64_t launch_id, blocks, dispatched;
    bool can_dispatch; /* its launch latency is over, and it has blocks left */
    uint32_t carve_out;
    uint32_t draining; /* SMs that still wait for its stores to be acknowledged */
    hd_cycle ready_at;
    hd_job_report report;
} hd_kernel_slot;

typedef struct {
    hd_resources room;
    uint32_t resident; /* blocks */
    /* Of the last block that it was given. The slot may have gone to another launch since. */
    const hd_kernel_slot *kernel;
    uint64_t launch_id;
} hd_sm_view;

typedef struct {
    hd_kernel_slot **kernels; /* those that hold a slot, in the order in which they took it */
    size_t kernel_count;
    hd_sm_view *sms; /* cluster by cluster */
    uint32_t clusters, sms_per_cluster;
    bool kernels_share_sms;

    struct hd_user_distribution *user; /* a plugin's policy, or NULL */

    /* The policy's own memory. */
    size_t current; /* in `kernels`: the last issued from or, if that has left, the next */
    uint32_t next_cluster;
    uint32_t *next_sm; /* for each cluster */
    /* A bit for each cluster that had no room when `refused` was selected, and has not changed. */
    uint64_t *full;
    const hd_kernel_slot *refused; /* NULL once any kernel's `can_dispatch` has changed */
} hd_machine_view;

typedef struct {
    hd_kernel_slot *kernel; /* NULL if no block can go */
    uint32_t sm;
} hd_choice;

/* Picks the next block, which must fit. Its choice may not depend on how often it was asked. */
hd_choice hd_choose_block(hd_machine_view *view);

static inline void hd_note_room(hd_machine_view *view, uint32_t sm)
{
    uint32_t cluster = sm / view->sms_per_cluster;
    view->full[cluster / 64] &= ~hd_bit(cluster % 64);
}

static inline bool hd_block_fits(hd_resources needs, hd_resources room)
{
    return needs.warps <= room.warps && needs.blocks <= room.blocks &&
           needs.registers <= room.registers && needs.shared_bytes <= room.shared_bytes;
}

/* ---- user_distribution.c */

struct hd_user_policy;

bool hd_view_use_policy(hd_machine_view *view, size_t most_kernels, struct hd_user_policy *policy,
                        hd_arena *arena);
hd_choice hd_user_choose_block(const hd_machine_view *view);
