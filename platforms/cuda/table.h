/* Objects found by an address that the program hands us: a pointer, a symbol or a handle. A stale
 * or wild one is simply not found. Each object starts with the hd_range that it answers to. */
#pragma once

#include "isa/access.h"

typedef struct {
    void *root; /* NULL when empty */
} hd_table;

/* A zeroed object of `bytes` bytes for `range`, which must overlap no other; NULL if the host is
 * out of memory. With an empty range the object answers to its own address, as a handle does. */
void *hd_table_add(hd_table *table, hd_range range, size_t bytes);
/* An object whose range overlaps this one, or NULL. */
void *hd_table_overlap(const hd_table *table, hd_range range);
void *hd_table_find(const hd_table *table, const void *address);
/* Some object, or NULL if there is none. */
void *hd_table_any(const hd_table *table);
/* The next object by address, the first if `object` is NULL, or NULL after the last. */
void *hd_table_next(const hd_table *table, const void *object);
/* Frees the object. */
void hd_table_remove(hd_table *table, void *object);

/* Declares `object` as each in turn. The next statement may remove that one. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration */
#define HD_TABLE_EACH(type, object, table)                           \
    for (type * object, *object##_next = hd_table_next(table, NULL); \
         (object = object##_next) && (object##_next = hd_table_next(table, object), true);)
/* NOLINTEND(bugprone-macro-parentheses) */
