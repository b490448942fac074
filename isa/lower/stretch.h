/* A stretch of code that the same lanes run, as the scheduler sees it: items, each a node or a
 * bundle, and which of them must come before which. */
#pragma once

#include "isa/lower/lower.h"

/* Longer code is cut into several stretches, which keeps the scheduler's time linear. */
enum { HD_MAX_ITEMS = 192, HD_ITEM_WORDS = HD_MAX_ITEMS / 64, HD_MAX_LOCALS = 2048 };

typedef struct {
    uint64_t words[HD_ITEM_WORDS];
} hd_item_set;

/* Runs the next statement for each member, in rising order. */
#define HD_EACH_ITEM(item, set)                                                        \
    for (unsigned item##_word = 0; item##_word < HD_ITEM_WORDS; item##_word++)         \
        for (uint64_t item##_left = (set).words[item##_word], item;                    \
             item##_left &&                                                            \
             ((item) = 64 * (uint64_t)item##_word + hd_lowest_bit(item##_left), true); \
             item##_left &= item##_left - 1)

static inline bool hd_has_item(const hd_item_set *set, uint64_t item)
{
    return set->words[item / 64] >> item % 64 & 1;
}

typedef struct {
    uint32_t first, end;        /* nodes */
    hd_item_set later, readers; /* must follow it; and those of them that need its result */
    uint32_t awaited;           /* items that it must follow */
} hd_item;

/* A register that the stretch mentions. */
typedef struct {
    uint32_t number;
    uint32_t writer, write; /* the last item and node to write it, or HD_NOWHERE */
    hd_item_set mentions;
} hd_local;

typedef struct {
    const hd_node *node;
    uint32_t item, spaces;
    uint32_t base_write; /* the node that last wrote its address register, or HD_NOWHERE */
} hd_touch;

typedef struct {
    hd_routine *routine;
    uint32_t *local_numbers; /* by register; stale unless that local says the same */
    uint32_t item_count, local_count, touch_count, store_count;
    uint32_t last_skip, last_fetch; /* items, or HD_NOWHERE */
    hd_item items[HD_MAX_ITEMS];
    hd_local locals[HD_MAX_LOCALS];
    hd_touch touches[HD_MAX_LOCALS]; /* all accesses to memory */
    hd_touch stores[HD_MAX_LOCALS];  /* those that are not plain loads */
} hd_stretch;

/* Finds the stretch that starts at this node. It has no items if the node cannot move. */
void hd_find_stretch(hd_stretch *s, uint32_t first);
