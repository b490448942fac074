#include "platforms/gpu/ranges.h"

#include "base/bits.h"

#include <string.h>

/* How many start at or before `address`. */
static size_t rank(const hd_ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const hd_range *hd_ranges_find(const hd_ranges *ranges, uint64_t address)
{
    size_t next = rank(ranges, address);
    const hd_range *before = next ? &ranges->items[next - 1] : NULL;
    return before && address - before->start < before->size ? before : NULL;
}

static uint64_t after(hd_range range, uint64_t alignment)
{
    return hd_round_up(range.start + range.size, alignment) + alignment;
}

/* Tries the gaps from the one before range number `at` on. */
static bool first_fit(const hd_ranges *ranges, size_t at, hd_range space, uint64_t alignment,
                      hd_range *range)
{
    const uint64_t end = space.start + space.size;
    range->start = at ? hd_max(after(ranges->items[at - 1], alignment), space.start) : space.start;
    for (; at < ranges->count && after(*range, alignment) > ranges->items[at].start; at++)
        range->start = after(ranges->items[at], alignment);
    return after(*range, alignment) <= end;
}

bool hd_ranges_place(const hd_ranges *ranges, hd_range space, uint64_t alignment, hd_range *range)
{
    enum { GAPS_TRIED_FIRST = 1024 }; /* trying all would be slow for a program with very many */
    size_t first = rank(ranges, space.start - 1), end = rank(ranges, space.start + space.size - 1);
    return range->size <= space.size &&
           (first_fit(ranges, end - hd_min(end - first, GAPS_TRIED_FIRST), space, alignment,
                      range) ||
            first_fit(ranges, first, space, alignment, range));
}

bool hd_ranges_add(hd_ranges *ranges, hd_range range)
{
    size_t at = rank(ranges, range.start);
    if (!hd_list_push(ranges, range))
        return false;
    memmove(&ranges->items[at + 1], &ranges->items[at], (ranges->count - 1 - at) * sizeof range);
    ranges->items[at] = range;
    return true;
}

void hd_ranges_remove(hd_ranges *ranges, uint64_t address)
{
    if (!hd_ranges_find(ranges, address))
        return;
    size_t next = rank(ranges, address);
    memmove(&ranges->items[next - 1], &ranges->items[next],
            (ranges->count-- - next) * sizeof *ranges->items);
}
