/* A hash table from names to pointers. A zeroed one is empty; its memory is the arena's. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    const char *name; /* a terminated copy */
    void *value;
    uint32_t length, hash;
} hd_name;

typedef struct {
    hd_name *entries;
    size_t count, capacity;
} hd_names;

/* The name's value, or NULL. */
void *hd_names_find(const hd_names *names, const char *name, size_t length);
/* The name's entry, valid until the next call; a new one has no value. NULL if out of memory. */
hd_name *hd_names_add(hd_names *names, hd_arena *arena, const char *name, size_t length);
