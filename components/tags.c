#include "components/tags.h"

bool hd_tags_init(hd_tags *tags, uint64_t lines, uint64_t ways, bool fills_up, hd_arena *arena)
{
    ways = hd_min(ways, lines);
    *tags = (hd_tags){.sets = ways ? (uint32_t)(lines / ways) : 1, .ways = (uint32_t)ways};
    while (hd_bit(tags->way_bits) < ways)
        tags->way_bits++;
    tags->words = hd_arena_alloc(arena, hd_tags_count(tags), sizeof *tags->words);
    tags->data =
        (fills_up ? hd_arena_alloc_dense : hd_arena_alloc)(arena, tags->sets * ways, HD_LINE);
    return tags->words && tags->data;
}

/* The count of uses is about to overflow, so all times are halved. */
void hd_tags_age(hd_tags *tags)
{
    for (uint64_t *word = tags->words; word != tags->words + hd_tags_count(tags); word++)
        if ((*word & HD_PINNED) != HD_PINNED)
            *word -= (*word & HD_PINNED) / 2;
    tags->uses = HD_PINNED / 2 + 1;
}

uint32_t hd_tags_victim(const hd_tags *tags, uint32_t set)
{
    uint64_t oldest = (uint64_t)HD_PINNED << 32; /* a time of use, above its line */
    for (uint32_t line = set, end = set + tags->ways; line < end; line++)
        oldest = hd_min(oldest, (tags->words[line] & HD_PINNED) << 32 | line);
    return oldest >> 32 == HD_PINNED ? HD_NO_LINE : (uint32_t)oldest;
}
