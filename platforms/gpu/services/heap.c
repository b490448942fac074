#include "platforms/gpu/services/heap.h"

#include "base/bits.h"

#include <stdlib.h>

static uint64_t grains_of(const hd_heap *heap)
{
    return heap->range.size / HD_HEAP_GRAIN;
}

bool hd_heap_init(hd_heap *heap, hd_range range)
{
    size_t words = range.size / HD_HEAP_GRAIN / 64 + 1;
    uint64_t *bits = calloc(2 * words, sizeof *bits);
    if (bits)
        *heap = (hd_heap){.range = range, .used = bits, .last = bits + words};
    return bits;
}

void hd_heap_release(hd_heap *heap)
{
    free(heap->used);
    *heap = (hd_heap){0};
}

static bool is_set(const uint64_t *bits, uint64_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

/* The first bit in [from, end) that has `value`, or `end`. */
static uint64_t find(const uint64_t *bits, bool value, uint64_t from, uint64_t end)
{
    for (; from < end; from = hd_round_up(from + 1, 64)) {
        uint64_t found = (value ? bits[from / 64] : ~bits[from / 64]) >> from % 64;
        if (found)
            return hd_min(from + hd_lowest_bit(found), end);
    }
    return end;
}

static void flip_piece(hd_heap *heap, uint64_t first, uint64_t end)
{
    for (uint64_t at = first; at < end; at = hd_round_up(at + 1, 64))
        heap->used[at / 64] ^= hd_low_bits(end - at) << at % 64;
    heap->last[(end - 1) / 64] ^= hd_bit((end - 1) % 64);
}

static uint64_t take_from(hd_heap *heap, uint64_t at, uint64_t grains, uint64_t alignment)
{
    const uint64_t base = heap->range.start, end = grains_of(heap);
    for (;;) {
        at = find(heap->used, false, at, end);
        at = (hd_round_up(base + at * HD_HEAP_GRAIN, alignment) - base) / HD_HEAP_GRAIN;
        if (at + grains > end)
            return 0;
        uint64_t taken = find(heap->used, true, at, at + grains);
        if (taken == at + grains)
            break;
        at = taken;
    }
    flip_piece(heap, at, at + grains);
    heap->next = at + grains;
    heap->pieces++;
    return base + at * HD_HEAP_GRAIN;
}

uint64_t hd_heap_take(hd_heap *heap, uint64_t size, uint64_t alignment)
{
    if (size > heap->range.size || alignment > heap->range.size)
        return 0;
    uint64_t grains = hd_max(hd_div_ceil(size, HD_HEAP_GRAIN), 1);
    uint64_t address = take_from(heap, heap->next, grains, alignment);
    return address ? address : take_from(heap, 0, grains, alignment);
}

bool hd_heap_give(hd_heap *heap, uint64_t address)
{
    uint64_t offset = address - heap->range.start, first = offset / HD_HEAP_GRAIN;
    if (offset % HD_HEAP_GRAIN || first >= grains_of(heap) || !is_set(heap->used, first) ||
        (first && is_set(heap->used, first - 1) && !is_set(heap->last, first - 1)))
        return false;
    flip_piece(heap, first, find(heap->last, true, first, grains_of(heap)) + 1);
    if (--heap->pieces == 0)
        heap->next = 0;
    return true;
}
