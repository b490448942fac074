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

enum { MOST_DEALT = 1024, BIN_BITS = 6 };

/* Deals entries into bins by their cycle, which leaves next to nothing for sinking to do. */
static void deal(hd_entry *entries, size_t count)
{
    hd_entry copies[MOST_DEALT];
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        copies[i] = entries[i];
        least = hd_min(least, entries[i].order);
        most = hd_max(most, entries[i].order);
    }
    least = least >> HD_SENDER_BITS << HD_SENDER_BITS;
    unsigned shift = HD_SENDER_BITS;
    while ((most - least) >> shift >> BIN_BITS)
        shift++;
    uint16_t ends[1 << BIN_BITS] = {0};
    for (size_t i = 0; i < count; i++)
        ends[(copies[i].order - least) >> shift]++;
    uint16_t sum = 0;
    for (size_t bin = 0; bin < HD_COUNT(ends); bin++)
        ends[bin] = sum += ends[bin];
    for (size_t i = count; i-- > 0;)
        entries[--ends[(copies[i].order - least) >> shift]] = copies[i];
}

void hd_in_sort(hd_in *in)
{
    enum { FEW = 10 };
    if (in->tail - in->sorted > FEW)
        deal(in->entries + in->sorted, hd_min(in->tail - in->sorted, MOST_DEALT));
    for (uint32_t at = (uint32_t)hd_max(in->sorted, in->head + 1); at < in->tail; at++)
        if (in->entries[at - 1].order > in->entries[at].order)
            sink(in, at, in->entries[at]);
    close_gap(in);
    in->sorted = in->tail;
}

/* ---- Credits are looked at only when none is left, so returning one costs a store. */

size_t hd_out_room(size_t depth)
{
    return depth + LEAST_GAP;
}

/* Those of one receiver come in order, so the few that are still on their way are the last. */
static inline void sort_from_one(hd_out *out, hd_cycle now)
{
    uint32_t shown = out->end;
    while (shown > out->sorted && out->returning[shown - 1] > now)
        shown--;
    if (shown > out->sorted) {
        out->credits = shown - out->first;
        out->first = shown;
    }
    out->sorted = out->end;
}

static __attribute__((noinline)) void sort_from_many(hd_out *out, hd_cycle now)
{
    hd_cycle *returning = out->returning;
    const uint32_t first = out->first, end = out->end;
    uint32_t kept = out->sorted;
    for (uint32_t i = kept; i < end; i++) {
        hd_cycle due = returning[kept] = returning[i];
        kept += due > now;
    }
    for (uint32_t i = out->sorted; i < kept; i++) {
        hd_cycle due = returning[i];
        uint32_t at = i;
        for (; at > first && returning[at - 1] > due; at--)
            returning[at] = returning[at - 1];
        returning[at] = due;
    }
    out->credits = end - kept;
    out->sorted = out->end = kept;
}

static inline void sort_credits(hd_out *out, hd_cycle now)
{
    if (out->receiver_count == 1)
        sort_from_one(out, now);
    else
        sort_from_many(out, now);
}

static __attribute__((noinline)) void move_back(hd_out *out)
{
    out->sorted = out->end -= out->first;
    memmove(out->returning, out->returning + out->first, out->end * sizeof(hd_cycle));
    out->first = 0;
}

static inline bool collect(hd_out *out)
{
    const hd_cycle now = out->owner->now;
    if (out->sorted != out->end)
        sort_credits(out, now);
    uint32_t first = out->first, end = out->end;
    while (first < end && out->returning[first] <= now)
        first++;
    out->credits += first - out->first;
    out->first = first;
    if (first == end)
        out->first = out->sorted = out->end = 0;
    else if (first >= LEAST_GAP)
        move_back(out);
    return out->credits;
}

bool hd_out_collect(hd_out *out)
{
    return collect(out);
}

bool hd_out_reclaim(hd_out *out)
{
    hd_component *owner = out->owner;
    const bool trails = out->far.trails && owner->desk->lets_trail;
    out->blocked = out->wakes = false;
    if (trails && out->first == out->end)
        hd_out_hurry(out, hd_clock_edge(owner->clock, owner->now));
    if (collect(out))
        return true;
    out->blocked = true;
    out->wakes = !trails;
    if (out->first != out->end)
        hd_wake(owner, out->returning[out->first]);
    else if (trails)
        hd_out_await(out, hd_clock_edge(owner->clock, owner->now));
    return false;
}
