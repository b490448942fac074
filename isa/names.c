#include "isa/names.h"

#include <stdbool.h>
#include <string.h>

static uint32_t hash_of(const char *name, size_t length)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)name[i]) * 16777619U;
    return hash ^ hash >> 16;
}

static hd_name *probe(const hd_names *names, const char *name, size_t length, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        hd_name *entry = &names->entries[i & (names->capacity - 1)];
        if (!entry->name ||
            (entry->hash == hash && entry->length == length && !memcmp(entry->name, name, length)))
            return entry;
    }
}

static bool grow(hd_names *names, hd_arena *arena)
{
    hd_names larger = {.count = names->count, .capacity = names->count ? 4 * names->capacity : 64};
    larger.entries = hd_arena_alloc(arena, larger.capacity, sizeof(hd_name));
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < names->capacity; i++) {
        const hd_name *entry = &names->entries[i];
        if (entry->name)
            *probe(&larger, entry->name, entry->length, entry->hash) = *entry;
    }
    *names = larger;
    return true;
}

void *hd_names_find(const hd_names *names, const char *name, size_t length)
{
    return names->count ? probe(names, name, length, hash_of(name, length))->value : NULL;
}

hd_name *hd_names_add(hd_names *names, hd_arena *arena, const char *name, size_t length)
{
    if (2 * names->count >= names->capacity && !grow(names, arena))
        return NULL;
    uint32_t hash = hash_of(name, length);
    hd_name *entry = probe(names, name, length, hash);
    if (entry->name)
        return entry;
    *entry = (hd_name){hd_arena_text(arena, name, length), NULL, (uint32_t)length, hash};
    names->count++;
    return entry->name ? entry : NULL;
}
