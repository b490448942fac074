/* Hands out the numbers 1 to `size`, most recently returned first; 0 stands for none. */
#pragma once

#include "base/arena.h"
#include "ports/prefetch.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint16_t *returned;
    uint32_t returned_count, issued, size;
} hd_pool;

/* Returns the items that the numbers index, or NULL. */
static inline void *hd_pool_init(hd_pool *pool, uint64_t size, size_t item_size, hd_arena *arena)
{
    *pool = (hd_pool){.returned = hd_arena_alloc(arena, size, sizeof *pool->returned),
                      .size = (uint32_t)size};
    return pool->returned ? hd_arena_alloc(arena, size + 1, item_size) : NULL;
}

static inline uint32_t hd_pool_in_use(const hd_pool *pool)
{
    return pool->issued - pool->returned_count;
}

static inline bool hd_pool_has_room(const hd_pool *pool)
{
    return hd_pool_in_use(pool) < pool->size;
}

static inline uint16_t hd_pool_take(hd_pool *pool)
{
    return pool->returned_count ? pool->returned[--pool->returned_count] : (uint16_t)++pool->issued;
}

static inline void hd_pool_give(hd_pool *pool, uint32_t number)
{
    pool->returned[pool->returned_count++] = (uint16_t)number;
}

/* For the host's cache: the list of the numbers that will be taken next, */
static inline void hd_pool_prefetch(const hd_pool *pool)
{
    hd_prefetch_line(pool->returned + pool->returned_count);
    hd_prefetch_line(pool->returned + (pool->returned_count - hd_min(pool->returned_count, 24)));
}

/* and the first `bytes` of the items that `count` of them index. */
static inline void hd_pool_prefetch_items(const hd_pool *pool, size_t count, const void *items,
                                          size_t item_size, size_t bytes)
{
    for (size_t i = pool->returned_count, end = i - hd_min(i, count); i-- > end;)
        hd_prefetch_bytes((const char *)items + pool->returned[i] * item_size, bytes);
}
