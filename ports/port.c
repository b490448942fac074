#include "ports/port.h"

#include <string.h>

/* A queue slides along its array, and moves back once the gap behind it is this long and longer
 * than itself. So a deep queue that stays short also stays in the host's cache. */
enum { LEAST_GAP = 32 };

size_t hd_queue_room(size_t most)
{
    return 2 * most + LEAST_GAP;
}

void hd_queue_insert(hd_queue *queue, hd_entry entry)
{
    hd_entry *entries = queue->entries;
    uint32_t count = queue->tail - queue->head;
    if (HD_UNLIKELY(queue->head >= LEAST_GAP && queue->head >= count)) {
        memcpy(entries, entries + queue->head, count * sizeof *entries);
        queue->head = 0;
        queue->tail = count;
    }
    uint32_t at = queue->tail++;
    for (; at > queue->head && entries[at - 1].order > entry.order; at--)
        entries[at] = entries[at - 1];
    entries[at] = entry;

    hd_cycle due = entry.order >> HD_SENDER_BITS;
    if (due < queue->due) {
        queue->due = due;
        if (queue->wakes)
            hd_wake(queue->owner, due);
    }
}

bool hd_out_reclaim(hd_out *out)
{
    hd_queue *credits = &out->credits;
    while (credits->due <= credits->owner->now)
        out->free_slots[out->free_count++] = hd_queue_pop(credits).slot;
    if (!out->free_count && out->fresh_count) {
        out->free_slots[out->free_count++] = out->fresh;
        out->fresh += out->type->size;
        out->fresh_count--;
    }
    credits->wakes = !out->free_count;
    if (credits->wakes)
        hd_wake(credits->owner, credits->due);
    return out->free_count;
}
