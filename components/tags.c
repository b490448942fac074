#include "components/tags.h"

bool hd_tags_init(hd_tags *tags, uint64_t lines, uint64_t ways, bool fills_up, hd_arena *arena)
{
    ways = hd_min(ways, lines);
    *tags = (hd_tags){.attend_at = HD_PINNED,
                      .sets = ways ? (uint32_t)(lines / ways) : 1,
                      .ways = (uint16_t)ways};
    while (hd_bit(tags->way_bits) < ways)
        tags->way_bits++;
    tags->words = hd_arena_alloc(arena, hd_tags_count(tags), sizeof *tags->words);
    tags->data =
        (fills_up ? hd_arena_alloc_dense : hd_arena_alloc)(arena, tags->sets * ways, HD_LINE);
    return tags->words && tags->data;
}

/* The count of uses is about to overflow, so all times are halved. */
static void age(hd_tags *tags)
{
    for (uint64_t *word = tags->words; word != tags->words + hd_tags_count(tags); word++)
        if ((*word & HD_PINNED) != HD_PINNED)
            *word -= (*word & HD_PINNED) / 2;
    tags->uses = HD_PINNED / 2 + 1;
}

void hd_tags_attend(hd_tags *tags, uint32_t line)
{
    if (tags->user)
        hd_user_note_use(tags, line);
    if (tags->uses == HD_PINNED)
        age(tags);
}

uint32_t hd_tags_oldest(const hd_tags *tags, uint32_t set)
{
    uint64_t oldest = (uint64_t)HD_PINNED << 32; /* a time of use, above its line */
    for (uint32_t line = set, end = set + tags->ways; line < end; line++)
        oldest = hd_min(oldest, (tags->words[line] & HD_PINNED) << 32 | line);
    return oldest >> 32 == HD_PINNED ? HD_NO_LINE : (uint32_t)oldest;
}

uint32_t hd_tags_victim(const hd_tags *tags, uint32_t set)
{
    uint32_t line = hd_tags_oldest(tags, set);
    if (HD_UNLIKELY(tags->user) && line != HD_NO_LINE && hd_tags_holds(tags, line))
        return hd_user_victim(tags, set);
    return line;
}
