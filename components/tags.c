#include "components/tags.h"

bool hd_tags_init(hd_tags *tags, uint64_t lines, uint64_t ways, hd_arena *arena)
{
    ways = hd_min(ways, lines);
    *tags = (hd_tags){.sets = ways ? (uint32_t)(lines / ways) : 1, .ways = (uint32_t)ways};
    size_t count = hd_tags_count(tags);
    tags->addresses = hd_arena_alloc(arena, count, sizeof *tags->addresses);
    tags->last_use = hd_arena_alloc(arena, count, sizeof *tags->last_use);
    tags->data = hd_arena_alloc(arena, count, sizeof *tags->data);
    tags->unused_data = hd_arena_alloc(arena, count, HD_LINE);
    return tags->addresses && tags->last_use && tags->data && tags->unused_data;
}

uint32_t hd_tags_victim(const hd_tags *tags, uint32_t set)
{
    uint32_t victim = HD_NO_LINE;
    uint64_t oldest = UINT64_MAX;
    for (uint32_t line = set; line < set + tags->ways; line++) {
        victim = tags->last_use[line] < oldest ? line : victim;
        oldest = hd_min(oldest, tags->last_use[line]);
    }
    return victim;
}

void hd_tags_assign(hd_tags *tags, uint32_t line, uint64_t address)
{
    tags->addresses[line] = address;
    if (!tags->data[line]) {
        tags->data[line] = tags->unused_data;
        tags->unused_data += HD_LINE;
    }
}
