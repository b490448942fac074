/* Shows a plugin's distribution policy every place where a block could go. */
#include "components/distributor/policy.h"
#include "components/user_policy.h"

typedef struct hd_user_distribution {
    hd_user_policy *policy;
    hd_block_offer *offers;
    size_t count;
    /* It is not asked about the same offers twice, since how often that would happen depends on how
     * often the distributor is ticked. */
    bool declined;
} user_distribution;

bool hd_view_use_policy(hd_machine_view *view, size_t most_kernels, hd_user_policy *policy,
                        hd_arena *arena)
{
    view->user = hd_arena_alloc(arena, 1, sizeof *view->user);
    if (!view->user)
        return false;
    view->user->policy = policy;
    view->user->offers = hd_arena_alloc(
        arena, most_kernels * view->clusters * view->sms_per_cluster, sizeof *view->user->offers);
    return view->user->offers;
}

static bool can_take(const hd_machine_view *view, const hd_sm_view *sm,
                     const hd_kernel_slot *kernel)
{
    return hd_block_fits(kernel->job.needs, sm->room) &&
           (view->kernels_share_sms || !sm->resident || sm->kernel == kernel);
}

static bool same_offer(const hd_block_offer *a, const hd_block_offer *b)
{
    return a->launch == b->launch && a->sm == b->sm && a->resident_blocks == b->resident_blocks;
}

static void make_offers(const hd_machine_view *view, user_distribution *user)
{
    size_t count = 0;
    for (size_t i = 0; i < view->kernel_count; i++) {
        const hd_kernel_slot *kernel = view->kernels[i];
        for (uint32_t sm = 0; kernel->can_dispatch && sm < view->clusters * view->sms_per_cluster;
             sm++) {
            if (!can_take(view, &view->sms[sm], kernel))
                continue;
            hd_block_offer offer = {.kernel = kernel->job.launch->kernel->name,
                                    .launch = kernel->launch_id - 1,
                                    .block = kernel->dispatched,
                                    .blocks = hd_dim_count(kernel->job.launch->grid),
                                    .priority = kernel->job.priority,
                                    .sm = sm,
                                    .cluster = sm / view->sms_per_cluster,
                                    .resident_blocks = view->sms[sm].resident,
                                    .free_warps = view->sms[sm].room.warps};
            user->declined &= same_offer(&offer, &user->offers[count]);
            user->offers[count++] = offer;
        }
    }
    user->declined &= count == user->count;
    user->count = count;
}

static hd_kernel_slot *kernel_of(const hd_machine_view *view, const hd_block_offer *offer)
{
    hd_kernel_slot *const *kernel = view->kernels;
    while ((*kernel)->launch_id - 1 != offer->launch)
        kernel++;
    return *kernel;
}

hd_choice hd_user_choose_block(const hd_machine_view *view)
{
    user_distribution *user = view->user;
    make_offers(view, user);
    if (!user->count || user->declined)
        return (hd_choice){0};
    hd_account account = kernel_of(view, user->offers)->job.account;
    size_t pick = user->policy->pick(user->policy, account, user->offers, user->count);
    user->declined = pick == user->count;
    return user->declined
               ? (hd_choice){0}
               : (hd_choice){kernel_of(view, &user->offers[pick]), user->offers[pick].sm};
}
