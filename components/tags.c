#include "components/tags.h"

bool hd_tags_init(hd_tags *tags, uint64_t lines, uint64_t ways, hd_arena *arena)
{
    ways = hd_min(ways, lines);
    *tags = (hd_tags){.attend_at = HD_PINNED,
                      .sets = hd_divisor_of(ways ? lines / ways : 1),
                      .ways = (uint16_t)ways,
                      .way_bits = HD_GROUP_BITS,
                      .unused_bands = UINT8_MAX,
                      .arena = arena};
    while (hd_bit(tags->way_bits) < ways)
        tags->way_bits++;
    tags->words = hd_arena_alloc(arena, hd_tags_count(tags), sizeof *tags->words);
    tags->band_bytes = (size_t)hd_tags_count(tags) / HD_GROUP * HD_LINE;
    uint8_t *data = hd_arena_alloc_sparse(arena, HD_GROUP, tags->band_bytes);
    for (size_t band = 0; data && band < HD_GROUP; band++)
        tags->bands[band] = data + band * tags->band_bytes;
    return tags->words && data;
}

/* If there is no memory for the move, the band stays where it is. */
void hd_tags_open_band(hd_tags *tags, unsigned band)
{
    uint8_t *data = hd_arena_alloc_dense(tags->arena, 1, tags->band_bytes);
    tags->bands[band] = data ? data : tags->bands[band];
    tags->unused_bands &= (uint8_t)~hd_bit(band);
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
