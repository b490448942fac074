/* The distribution policy: clusters take turns, and so do the SMs within each. The most urgent
 * priority goes first. Within it the distributor stays with one kernel while that has blocks left,
 * and then goes round-robin. */
#include "components/distributor/policy.h"

#include <string.h>

static hd_kernel_slot *select_kernel(const hd_machine_view *view)
{
    hd_kernel_slot *best = NULL;
    for (size_t i = 0; i < view->kernel_count; i++) {
        hd_kernel_slot *kernel = view->kernels[(view->current + i) % view->kernel_count];
        if (kernel->can_dispatch && (!best || kernel->job.priority < best->job.priority))
            best = kernel;
    }
    return best;
}

/* An SM that may not mix kernels keeps to its own, and drains before it takes another. */
static const hd_kernel_slot *kernel_for(const hd_machine_view *view, const hd_sm_view *sm,
                                        const hd_kernel_slot *selected)
{
    if (view->kernels_share_sms)
        return selected;
    if (sm->kernel && sm->kernel->launch_id == sm->launch_id && sm->kernel->can_dispatch &&
        sm->kernel->job.priority <= selected->job.priority)
        return sm->kernel;
    return sm->resident ? NULL : selected;
}

static uint32_t after(uint32_t index, uint32_t count)
{
    return index + 1 == count ? 0 : index + 1;
}

/* The first cluster from `from` on that may have room, or a number past the last. */
static uint32_t next_open(const hd_machine_view *view, uint32_t from)
{
    for (; from < view->clusters; from = (from / 64 + 1) * 64) {
        uint64_t open = ~view->full[from / 64] >> from % 64;
        if (open)
            return from + hd_lowest_bit(open);
    }
    return from;
}

static hd_choice choose_in_cluster(hd_machine_view *view, uint32_t cluster,
                                   const hd_kernel_slot *selected)
{
    uint32_t member = view->next_sm[cluster];
    for (uint32_t i = 0; i < view->sms_per_cluster; i++) {
        uint32_t sm = cluster * view->sms_per_cluster + member;
        const hd_kernel_slot *kernel = kernel_for(view, &view->sms[sm], selected);
        member = after(member, view->sms_per_cluster);
        if (!kernel || !hd_block_fits(kernel->job.needs, view->sms[sm].room))
            continue;
        view->next_sm[cluster] = member;
        view->next_cluster = after(cluster, view->clusters);
        for (view->current = 0; view->kernels[view->current] != kernel;)
            view->current++;
        return (hd_choice){view->kernels[view->current], sm};
    }
    view->full[cluster / 64] |= hd_bit(cluster % 64);
    return (hd_choice){0};
}

hd_choice hd_choose_block(hd_machine_view *view)
{
    if (view->user)
        return hd_user_choose_block(view);
    const hd_kernel_slot *selected = select_kernel(view);
    if (selected && selected != view->refused)
        memset(view->full, 0, hd_div_ceil(view->clusters, 64) * sizeof *view->full);
    view->refused = selected;
    hd_choice choice = {0};
    while (selected && !choice.kernel) {
        uint32_t cluster = next_open(view, view->next_cluster);
        if (cluster >= view->clusters && (cluster = next_open(view, 0)) >= view->clusters)
            break;
        choice = choose_in_cluster(view, cluster, selected);
    }
    return choice;
}
