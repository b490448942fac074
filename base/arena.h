/* Memory that is freed all at once. A zeroed hd_arena is empty and ready. */
#pragma once

#include <stddef.h>

typedef struct {
    char *next;
    size_t left;
} hd_arena_space;

typedef struct {
    struct hd_arena_chunk *chunks;
    hd_arena_space small, large, dense;
} hd_arena;

/* Zeroed memory for `count` items, or NULL. From 64 bytes up it starts on a cache line. Pages
 * that are never touched cost nothing, so a worst-case size is cheap. */
void *hd_arena_alloc(hd_arena *arena, size_t count, size_t size);
/* The same, for memory of which most will be used if any is. It comes in huge pages where the host
 * has them, which saves a fault and a TLB entry for every 4 KiB. */
void *hd_arena_alloc_dense(hd_arena *arena, size_t count, size_t size);
/* A terminated copy of `length` characters, or NULL. */
char *hd_arena_text(hd_arena *arena, const char *text, size_t length);
void hd_arena_free(hd_arena *arena);
