/* Hands out parts of a range of addresses. It keeps its books on the host, out of kernels' reach.
 */
#pragma once

#include "isa/access.h"

enum { HD_HEAP_GRAIN = 16 }; /* the alignment that CUDA's malloc promises */

/* A zeroed one has no room. */
typedef struct {
    hd_range range;
    uint64_t *used, *last; /* a bit for each grain: it is in a piece, and it ends one */
    uint64_t next;         /* the grain where the search goes on */
    uint64_t pieces;
} hd_heap;

bool hd_heap_init(hd_heap *heap, hd_range range);
void hd_heap_release(hd_heap *heap);
/* `alignment` is a power of two. 0 if there is no room. */
uint64_t hd_heap_take(hd_heap *heap, uint64_t size, uint64_t alignment);
/* False unless a piece starts at `address`. */
bool hd_heap_give(hd_heap *heap, uint64_t address);
