/* A policy that a plugin supplies, as the component that asks it sees it. It is a part of that
 * component: in its partition, and on its clock. */
#pragma once

#include "ports/component.h"

#include <heddle/plugin.h>

typedef struct hd_user_policy hd_user_policy;
struct hd_user_policy {
    hd_component *owner;
    /* Gives a position in `candidates`, an array of the policy's own type in <heddle/plugin.h>. It
     * is always a valid one, even from a policy that has failed. */
    size_t (*pick)(hd_user_policy *policy, hd_account account, void *candidates, size_t count);
};

/* Each has the owner ask the policy from now on. False if memory ran out. */
bool hd_sm_use_policy(hd_user_policy *policy, hd_arena *arena);
bool hd_distributor_use_policy(hd_user_policy *policy, hd_arena *arena);
bool hd_l1_use_policy(hd_user_policy *policy, hd_arena *arena);
bool hd_l2_use_policy(hd_user_policy *policy, hd_arena *arena);
bool hd_dram_use_policy(hd_user_policy *policy, hd_arena *arena);
