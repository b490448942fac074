/* Allocations in an address space: a sorted list of ranges that do not overlap. */
#pragma once

#include "base/list.h"
#include "isa/access.h"

/* A zeroed one is empty; free its `items`. */
typedef HD_LIST(hd_range) hd_ranges;

/* The one that holds `address`, or NULL. */
const hd_range *hd_ranges_find(const hd_ranges *ranges, uint64_t address);

/* Moves `range` to a gap in `space`, without adding it. At least `alignment` bytes lie unused
 * between two ranges, so that running off the end of one is noticed. False if there is no gap. */
bool hd_ranges_place(const hd_ranges *ranges, hd_range space, uint64_t alignment, hd_range *range);

/* False if the host is out of memory. */
bool hd_ranges_add(hd_ranges *ranges, hd_range range);
/* Removes the one that holds `address`, if any. */
void hd_ranges_remove(hd_ranges *ranges, uint64_t address);
