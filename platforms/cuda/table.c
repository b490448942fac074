#include "platforms/cuda/table.h"

#include <search.h>
#include <stdlib.h>

/* Ranges that overlap compare equal. */
static int compare(const void *left, const void *right)
{
    const hd_range *a = left, *b = right;
    if (a->start < b->start)
        return b->start - a->start < a->size ? 0 : -1;
    return a->start - b->start < b->size ? 0 : 1;
}

void *hd_table_add(hd_table *table, hd_range range, size_t bytes)
{
    hd_range *object = calloc(1, bytes);
    if (!object)
        return NULL;
    *object = range.size ? range : (hd_range){(uintptr_t)object, 1};
    if (!tsearch(object, &table->root, compare)) {
        free(object);
        return NULL;
    }
    return object;
}

void *hd_table_overlap(const hd_table *table, hd_range range)
{
    void **node = tfind(&range, &table->root, compare);
    return node ? *node : NULL;
}

void *hd_table_find(const hd_table *table, const void *address)
{
    return hd_table_overlap(table, (hd_range){(uintptr_t)address, 1});
}

void *hd_table_any(const hd_table *table)
{
    return hd_table_overlap(table, (hd_range){0, UINT64_MAX});
}

typedef struct {
    const hd_range *after;
    const void **next;
} successor_search;

/* Matches nothing, and notes the least of the later objects on its way down the tree. */
static int approach(const void *key, const void *object)
{
    const successor_search *search = key;
    if (search->after && ((const hd_range *)object)->start <= search->after->start)
        return 1;
    *search->next = object;
    return -1;
}

void *hd_table_next(const hd_table *table, const void *object)
{
    const void *next = NULL;
    (void)tfind(&(successor_search){object, &next}, &table->root, approach);
    return (void *)next;
}

void hd_table_remove(hd_table *table, void *object)
{
    tdelete(object, &table->root, compare);
    free(object);
}
