/* Keeps the history of a cache's lines, and shows a full set to a plugin's replacement policy. */
#include "components/tags.h"
#include "components/user_policy.h"

struct hd_user_replacement {
    hd_user_policy *policy;
    hd_cached_line *lines;
    hd_cached_line *candidates; /* room for a set */
    /* A cache that cannot evict at once asks again, and must not be given a second opinion: how
     * often it asks depends on how often it is ticked. */
    uint32_t chosen;
};

bool hd_tags_use_policy(hd_tags *tags, hd_user_policy *policy, hd_arena *arena)
{
    hd_user_replacement *user = tags->user = hd_arena_alloc(arena, 1, sizeof *user);
    if (!user)
        return false;
    *user = (hd_user_replacement){
        .policy = policy,
        .lines = hd_arena_alloc(arena, hd_tags_count(tags), sizeof *user->lines),
        .candidates = hd_arena_alloc(arena, tags->ways + 1, sizeof *user->candidates),
        .chosen = HD_NO_LINE,
    };
    tags->attend_at = 0;
    return user->lines && user->candidates;
}

/* A line that has just been assigned has no time of use. One that is pinned is being filled. */
void hd_user_note_use(const hd_tags *tags, uint32_t line)
{
    hd_user_replacement *user = tags->user;
    hd_cached_line *history = &user->lines[line];
    hd_cycle now = user->policy->owner->now;
    if (!hd_tags_last_use(tags, line)) {
        *history = (hd_cached_line){.address = hd_tags_address(tags, line),
                                    .filled_at = now,
                                    .set = line >> tags->way_bits,
                                    .way = line & (uint32_t)hd_low_bits(tags->way_bits)};
    } else if (hd_tags_last_use(tags, line) != HD_PINNED) {
        history->uses++;
    }
    history->used_at = now;
    if (user->chosen == line)
        user->chosen = HD_NO_LINE;
}

static size_t gather(const hd_tags *tags, uint32_t set)
{
    hd_cached_line *candidates = tags->user->candidates;
    size_t count = 0;
    for (uint32_t line = set; line < set + tags->ways; line++) {
        if (hd_tags_last_use(tags, line) == HD_PINNED)
            continue;
        size_t at = count++;
        for (; at &&
               hd_tags_last_use(tags, set + candidates[at - 1].way) > hd_tags_last_use(tags, line);
             at--)
            candidates[at] = candidates[at - 1];
        candidates[at] = tags->user->lines[line];
    }
    return count;
}

uint32_t hd_user_victim(const hd_tags *tags, uint32_t set)
{
    hd_user_replacement *user = tags->user;
    if (user->chosen - set < tags->ways && hd_tags_last_use(tags, user->chosen) != HD_PINNED)
        return user->chosen;
    size_t count = gather(tags, set);
    size_t pick =
        user->policy->pick(user->policy, user->policy->owner->account, user->candidates, count);
    for (size_t i = 0; i < count; i++)
        user->lines[set + user->candidates[i].way].note = user->candidates[i].note;
    user->chosen = set + user->candidates[pick].way;
    return user->chosen;
}
