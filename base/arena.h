/* Memory that is freed all at once. A zeroed hd_arena is empty and ready. Threads may
 * allocate from one at the same time. */
#pragma once

#include <pthread.h>
#include <stddef.h>

typedef struct {
    char *next;
    size_t left;
} hd_arena_space;

typedef struct {
    pthread_mutex_t lock;
    struct hd_arena_chunk *chunks;
    size_t taken;
    hd_arena_space young, small, dense, sparse;
} hd_arena;

/* Zeroed memory for `count` items, or NULL. From 64 bytes up it starts on a cache line. What is
 * never touched of a large size costs nothing, so a worst case is cheap. */
void *hd_arena_alloc(hd_arena *arena, size_t count, size_t size);
/* The same, for memory of which most will be used if any is. Even a large size then comes in huge
 * pages. */
void *hd_arena_alloc_dense(hd_arena *arena, size_t count, size_t size);
/* The same, for memory that most runs hardly touch, whatever its size. */
void *hd_arena_alloc_sparse(hd_arena *arena, size_t count, size_t size);
/* A terminated copy of `length` characters, or NULL. */
char *hd_arena_text(hd_arena *arena, const char *text, size_t length);
void hd_arena_free(hd_arena *arena);
