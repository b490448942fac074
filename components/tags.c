#include "components/tags.h"

bool hd_tags_init(hd_tags *tags, uint64_t lines, uint64_t ways, bool fills_up, hd_arena *arena)
{
    ways = hd_min(ways, lines);
    *tags = (hd_tags){.attend_at = HD_PINNED,
                      .sets = ways ? (uint32_t)(lines / ways) : 1,
                      .ways = (uint16_t)ways,
                      .way_bits = HD_GROUP_BITS};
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
