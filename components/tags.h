/* The tags and data of a set-associative cache with hashed sets and LRU replacement. */
#pragma once

#include "components/address_map.h"

enum { HD_NO_LINE = UINT32_MAX };

typedef struct {
    uint64_t *addresses; /* for each line; 0 when it is empty */
    uint64_t *last_use;  /* 0 when empty */
    uint8_t **data;      /* handed out on first use, so that the host pays only for lines in use */
    uint8_t *unused_data;
    uint64_t uses;
    uint32_t sets, ways;
} hd_tags;

/* Holds `lines` lines, rounded down to whole sets; with fewer than `ways`, one smaller set. */
bool hd_tags_init(hd_tags *tags, uint64_t lines, uint64_t ways, hd_arena *arena);

static inline uint32_t hd_tags_count(const hd_tags *tags)
{
    return tags->sets * tags->ways;
}

/* The first line of the set for line number `number`. */
static inline uint32_t hd_tags_set(const hd_tags *tags, uint64_t number)
{
    return hd_spread(number, tags->sets).place * tags->ways;
}

static inline uint32_t hd_tags_find(const hd_tags *tags, uint32_t set, uint64_t address)
{
    uint32_t found = HD_NO_LINE;
    for (uint32_t line = set; line < set + tags->ways; line++)
        found = tags->addresses[line] == address ? line : found;
    return found;
}

/* A pinned line is never the victim. */
static inline void hd_tags_touch(hd_tags *tags, uint32_t line, bool pinned)
{
    tags->last_use[line] = pinned ? UINT64_MAX : ++tags->uses;
}

/* The line that the set would give up, or HD_NO_LINE if all are pinned. */
uint32_t hd_tags_victim(const hd_tags *tags, uint32_t set);
void hd_tags_assign(hd_tags *tags, uint32_t line, uint64_t address);

static inline void hd_tags_drop(hd_tags *tags, uint32_t line)
{
    tags->addresses[line] = 0;
    tags->last_use[line] = 0;
}
