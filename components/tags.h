/* The tags and data of a set-associative cache with hashed sets, and LRU replacement or a
 * plugin's. */
#pragma once

#include "components/address_map.h"

#define HD_NO_LINE UINT32_MAX

/* A line's tag is one word, so that a set takes one or two lines of the host's cache: its number in
 * device memory, from 1, above the time of its last use. An empty line's is 0. */
#define HD_TAG_ORIGIN (HD_HEAP_BASE - HD_LINE)
enum { HD_USE_BITS = 26, HD_PINNED = (1 << HD_USE_BITS) - 1 };
static_assert(2 * (HD_MEMORY_END - HD_TAG_ORIGIN) / HD_LINE <= UINT64_MAX >> HD_USE_BITS,
              "room for the tags of copies in L2");

typedef struct hd_user_replacement hd_user_replacement;
struct hd_user_policy;

/* A set is searched in groups of ways, as vectors. */
enum { HD_GROUP_BITS = 3, HD_GROUP = 1 << HD_GROUP_BITS };

/* Lines are numbered set by set, each set starting at a power of two and a whole group. */
typedef struct {
    uint64_t *words;
    uint32_t uses;
    uint32_t attend_at; /* from this count on, a use needs hd_tags_attend */
    hd_divisor sets;
    uint16_t ways;
    uint8_t way_bits;
    uint8_t unused_bands;      /* a bit for each */
    hd_user_replacement *user; /* or NULL */
    /* The data, in bands of ways. A band moves into huge pages when it first comes into use, so the
     * host zeroes only as much as a program fills. */
    uint8_t *bands[HD_GROUP];
    size_t band_bytes;
    hd_arena *arena;
} hd_tags;

/* Holds `lines` lines, rounded down to whole sets; with fewer than `ways`, one smaller set. */
bool hd_tags_init(hd_tags *tags, uint64_t lines, uint64_t ways, hd_arena *arena);

/* ---- user_replacement.c */

bool hd_tags_use_policy(hd_tags *tags, struct hd_user_policy *policy, hd_arena *arena);
void hd_user_note_use(const hd_tags *tags, uint32_t line);
/* Of a full set in which some line is not pinned. */
uint32_t hd_user_victim(const hd_tags *tags, uint32_t set);

/* ---- Looking up */

/* One more than the highest line's number. */
static inline uint32_t hd_tags_count(const hd_tags *tags)
{
    return tags->sets.value << tags->way_bits;
}

/* The first line of the set for line number `number`. */
static inline uint32_t hd_tags_set(const hd_tags *tags, uint64_t number)
{
    return hd_spread(number, tags->sets).place << tags->way_bits;
}

static inline uint32_t hd_tags_set_of_line(const hd_tags *tags, uint32_t line)
{
    return line >> tags->way_bits << tags->way_bits;
}

static inline void hd_tags_prefetch(const hd_tags *tags, uint32_t set)
{
    hd_prefetch_line(&tags->words[set]);
    if (tags->ways > HD_GROUP)
        hd_prefetch_line(&tags->words[set + HD_GROUP]);
}

static inline uint32_t hd_tags_find(const hd_tags *tags, uint32_t set, uint64_t address)
{
    uint64_t key = (address - HD_TAG_ORIGIN) / HD_LINE;
    uint64_t found = 0; /* one more than its number */
    uint32_t group = set;
    do {
        const uint64_t *words = &tags->words[group];
        uint64_t place = 0;
#pragma GCC unroll 1
        for (size_t way = 0; way < HD_GROUP; way++)
            place |= -(uint64_t)(words[way] >> HD_USE_BITS == key) & (way + 1);
        found = place ? group + place : found;
    } while ((group += HD_GROUP) < set + tags->ways);
    return (uint32_t)found - 1;
}

static inline bool hd_tags_holds(const hd_tags *tags, uint32_t line)
{
    return tags->words[line];
}

static inline uint64_t hd_tags_address(const hd_tags *tags, uint32_t line)
{
    return (tags->words[line] >> HD_USE_BITS) * HD_LINE + HD_TAG_ORIGIN;
}

static inline uint32_t hd_tags_last_use(const hd_tags *tags, uint32_t line)
{
    return tags->words[line] & HD_PINNED;
}

static inline unsigned hd_tags_band(const hd_tags *tags, uint32_t line)
{
    return (line >> (tags->way_bits - HD_GROUP_BITS)) % HD_GROUP;
}

static inline uint8_t *hd_tags_data(const hd_tags *tags, uint32_t line)
{
    const unsigned low_bits = tags->way_bits - HD_GROUP_BITS; /* of a way, within its band */
    const size_t place = (line >> tags->way_bits << low_bits) + line % (1U << low_bits);
    return tags->bands[hd_tags_band(tags, line)] + place * HD_LINE;
}

static inline void hd_tags_prefetch_data(const hd_tags *tags, uint32_t line, unsigned sectors)
{
    const uint8_t *data = hd_tags_data(tags, line);
    hd_prefetch_line(data + (sectors & 0x3 ? 0 : HD_HOST_LINE));
    hd_prefetch_line(data + (sectors & 0xC ? HD_HOST_LINE : 0));
}

void hd_tags_attend(hd_tags *tags, uint32_t line);

/* A pinned line is never the victim. */
static inline void hd_tags_touch(hd_tags *tags, uint32_t line, bool pinned)
{
    if (HD_UNLIKELY(++tags->uses >= tags->attend_at))
        hd_tags_attend(tags, line);
    tags->words[line] =
        (tags->words[line] & ~(uint64_t)HD_PINNED) | (pinned ? HD_PINNED : tags->uses);
}

/* Until it is next touched. */
static inline void hd_tags_pin(hd_tags *tags, uint32_t line)
{
    tags->words[line] |= HD_PINNED;
}

/* An empty line of the set, else the least recently used, or HD_NO_LINE if all are pinned. */
static inline uint32_t hd_tags_oldest(const hd_tags *tags, uint32_t set)
{
    uint64_t oldest = (uint64_t)HD_PINNED << 32; /* a time of use, above its line */
    for (uint32_t group = set, end = set + tags->ways; group < end; group += HD_GROUP) {
        const uint64_t *words = &tags->words[group];
        uint32_t least = UINT32_MAX;
#pragma GCC unroll 1
        for (int32_t way = 0, ways = (int32_t)(end - group); way < HD_GROUP; way++) {
            uint32_t rank = ((uint32_t)words[way] & HD_PINNED) << HD_GROUP_BITS | (uint32_t)way;
            rank |= -(uint32_t)(way >= ways);
            least = rank < least ? rank : least;
        }
        oldest =
            hd_min(oldest, (uint64_t)(least >> HD_GROUP_BITS) << 32 | (group + least % HD_GROUP));
    }
    return oldest >> 32 == HD_PINNED ? HD_NO_LINE : (uint32_t)oldest;
}

/* The line that the set gives up: that one, unless a plugin chooses. */
static inline uint32_t hd_tags_victim(const hd_tags *tags, uint32_t set)
{
    uint32_t line = hd_tags_oldest(tags, set);
    if (HD_UNLIKELY(tags->user) && line != HD_NO_LINE && hd_tags_holds(tags, line))
        return hd_user_victim(tags, set);
    return line;
}

void hd_tags_open_band(hd_tags *tags, unsigned band);

static inline void hd_tags_assign(hd_tags *tags, uint32_t line, uint64_t address)
{
    if (HD_UNLIKELY(tags->unused_bands >> hd_tags_band(tags, line) & 1))
        hd_tags_open_band(tags, hd_tags_band(tags, line));
    tags->words[line] = (address - HD_TAG_ORIGIN) / HD_LINE << HD_USE_BITS;
}

static inline void hd_tags_drop(hd_tags *tags, uint32_t line)
{
    tags->words[line] = 0;
}
