/* A growing array, for set-up and other cold paths. A zeroed list is empty; free its `items`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define HD_LIST(type)           \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Appends a value. False when the host is out of memory, with the list unchanged. */
#define hd_list_push(list, ...)                                            \
    (hd_list_reserve(&(list)->items, &(list)->capacity, (list)->count + 1, \
                     sizeof(__typeof__(*(list)->items))) &&                \
     ((list)->items[(list)->count] = (__VA_ARGS__), (list)->count++, true))

/* `items` is the address of the list's pointer. */
bool hd_list_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);
