#include "ports/port.h"

#include <string.h>

/* An input slides along its array, and moves back once the gap behind it is this long and longer
 * than itself. So a deep queue that stays short also stays in the host's cache. */
enum { LEAST_GAP = 16 };

size_t hd_in_room(size_t most)
{
    return 3 * most + LEAST_GAP;
}

static inline void close_gap(hd_in *in)
{
    uint32_t count = in->tail - in->head;
    if (HD_UNLIKELY(in->head >= LEAST_GAP && in->head >= count)) {
        memcpy(in->entries, in->entries + in->head, count * sizeof *in->entries);
        in->head = 0;
        in->tail = count;
    }
}

/* Entries come nearly in order, so few have to move. */
static inline void sink(hd_in *in, uint32_t at, hd_entry entry)
{
    hd_entry *entries = in->entries;
    for (uint32_t head = in->head; at > head && entries[at - 1].order > entry.order; at--)
        entries[at] = entries[at - 1];
    entries[at] = entry;
}

void hd_in_insert(hd_in *in, hd_entry entry)
{
    close_gap(in);
    sink(in, in->tail++, entry);
    in->limit = 2 * (in->tail - in->head) + LEAST_GAP;
    if (hd_due(entry) < in->due) {
        in->due = hd_due(entry);
        hd_wake(in->owner, in->due);
    }
}

void hd_in_outgrow(hd_in *in)
{
    in->entries = memcpy(in->roomy, in->entries, in->tail * sizeof *in->entries);
    in->limit = UINT32_MAX;
}

void hd_in_sort(hd_in *in)
{
    for (uint32_t at = in->sorted; at < in->tail; at++)
        sink(in, at, in->entries[at]);
    close_gap(in);
    in->sorted = in->tail;
}

/* Credits are looked at only when none is left, so returning one costs a store. */
bool hd_out_reclaim(hd_out *out)
{
    hd_cycle now = out->owner->now, soonest = HD_NEVER, *returning = out->returning;
    uint32_t left = 0;
    for (uint32_t i = 0, count = out->returning_count; i < count; i++) {
        hd_cycle due = returning[left] = returning[i];
        left += due > now;
        soonest = hd_min(soonest, due);
    }
    out->credits = out->returning_count - left;
    out->returning_count = left;
    out->blocked = !out->credits;
    if (out->blocked)
        hd_wake(out->owner, soonest);
    return out->credits;
}
