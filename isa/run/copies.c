#include "isa/run/copies.h"

#include <stdlib.h>

/* A warp's run of polls that found one object as it was. */
typedef struct {
    uint64_t object, first, last; /* its bits, and the times */
    uint32_t offset;
    hd_lanes lanes;
} vigil;

struct hd_copies {
    vigil vigil;
    uint64_t committed, awaited; /* groups */
    uint32_t last_ticket, count, capacity;
    hd_copy pending[]; /* oldest first, and never starting with an arrival */
};

/* From the lowest bit on: is_valid, the three counts, and the phase, where hardware has it too. */
enum { COUNT_BITS = 20, EXPECTED = 1, PENDING = 21, TRANSACTIONS = 41, PHASE = 63 };

hd_mbarrier hd_mbarrier_at(const void *memory)
{
    uint64_t bits = 0;
    memcpy(&bits, memory, sizeof bits);
    return (hd_mbarrier){bits & 1, bits >> PHASE, bits >> EXPECTED & HD_MAX_ARRIVALS,
                         bits >> PENDING & HD_MAX_ARRIVALS,
                         (uint32_t)(bits >> TRANSACTIONS & hd_low_bits(COUNT_BITS + 1))};
}

void hd_mbarrier_put(void *memory, hd_mbarrier barrier)
{
    const uint64_t bits = barrier.is_valid |
                          (barrier.expected & hd_low_bits(COUNT_BITS)) << EXPECTED |
                          (barrier.pending & hd_low_bits(COUNT_BITS)) << PENDING |
                          (barrier.transactions & hd_low_bits(COUNT_BITS + 1)) << TRANSACTIONS |
                          (uint64_t)barrier.phase << PHASE;
    memcpy(memory, &bits, sizeof bits);
}

void hd_mbarrier_update(uint8_t *memory, int32_t pending, int32_t transactions)
{
    hd_mbarrier barrier = hd_mbarrier_at(memory);
    barrier.pending += (uint32_t)pending;
    barrier.transactions += (uint32_t)transactions;
    barrier.transactions &= (uint32_t)hd_low_bits(COUNT_BITS + 1);
    if (!barrier.pending && !barrier.transactions) {
        barrier.phase = !barrier.phase;
        barrier.pending = barrier.expected;
    }
    hd_mbarrier_put(memory, barrier);
}

/* Makes room for one more. */
static struct hd_copies *reserve(hd_paths *paths)
{
    enum { FIRST_CAPACITY = 4 };
    struct hd_copies *copies = paths->copies;
    if (!copies || copies->count == copies->capacity) {
        uint32_t capacity = copies ? 2 * copies->capacity : FIRST_CAPACITY;
        if (!(copies = realloc(copies, sizeof *copies + capacity * sizeof(hd_copy))))
            return NULL;
        if (!paths->copies)
            *copies = (struct hd_copies){0};
        copies->capacity = capacity;
        paths->copies = copies;
    }
    return copies;
}

static hd_copy *append(hd_paths *paths, const hd_copy *copy)
{
    struct hd_copies *copies = reserve(paths);
    return copies ? memcpy(&copies->pending[copies->count++], copy, sizeof *copy) : NULL;
}

static void drop(struct hd_copies *copies, hd_copy *copy)
{
    memmove(copy, copy + 1, (size_t)(&copies->pending[--copies->count] - copy) * sizeof *copy);
}

bool hd_start_copy(hd_warp_state *warp, hd_copy *copy)
{
    hd_paths *paths = hd_paths_of(warp);
    hd_copy *kept = append(paths, copy);
    if (!kept)
        return false;
    struct hd_copies *copies = paths->copies;
    copies->last_ticket = copies->last_ticket % (HD_PREFETCH_TICKET - 1) + 1;
    copy->ticket = kept->ticket = copies->last_ticket;
    copy->group = kept->group = copies->committed;
    return true;
}

static void arrive(const hd_warp_state *warp, const hd_copy *arrival)
{
    HD_EACH_BIT(lane, arrival->lanes)
        hd_mbarrier_update(hd_block_of(warp)->shared + arrival->offsets[lane], -1, 0);
}

bool hd_arrive_after_copies(hd_warp_state *warp, const hd_copy *arrival)
{
    hd_paths *paths = hd_paths_of(warp);
    if (paths->copies && paths->copies->count)
        return append(paths, arrival) != NULL;
    arrive(warp, arrival);
    return true;
}

void hd_commit_copies(hd_warp_state *warp)
{
    struct hd_copies *copies = hd_paths_of(warp)->copies;
    if (copies) /* groups before the first copy are complete, and need no number */
        copies->committed++;
}

static bool must_wait(const struct hd_copies *copies)
{
    return copies->count && copies->pending[0].group < copies->awaited;
}

bool hd_await_copies(hd_warp_state *warp, uint32_t groups)
{
    struct hd_copies *copies = hd_paths_of(warp)->copies;
    if (!copies)
        return false;
    copies->awaited = copies->committed - hd_min(groups, copies->committed);
    return must_wait(copies);
}

static void write_copy(uint8_t *shared, const hd_copy *copy, const uint8_t *data)
{
    HD_EACH_BIT(lane, copy->lanes) {
        uint8_t *to = shared + copy->offsets[lane];
        const size_t kept = copy->kept[lane];
        if (kept == HD_MAX_LANE_BYTES) {
            memcpy(to, data + lane * HD_MAX_LANE_BYTES, HD_MAX_LANE_BYTES);
        } else {
            memcpy(to, data + lane * copy->size, kept);
            memset(to + kept, 0, copy->size - kept);
        }
    }
}

bool hd_land_copy(hd_warp *base, uint32_t ticket, const uint8_t *data)
{
    const hd_warp_state *warp = (const hd_warp_state *)base;
    struct hd_copies *copies = hd_paths_of(warp)->copies;
    if (ticket == HD_PREFETCH_TICKET)
        return copies && must_wait(copies);
    hd_copy *copy = copies->pending;
    while (copy->ticket != ticket)
        copy++;
    write_copy(hd_block_of(warp)->shared, copy, data);
    drop(copies, copy);
    while (copies->count && !copies->pending[0].ticket) {
        arrive(warp, copies->pending);
        drop(copies, copies->pending);
    }
    return must_wait(copies);
}

/* ---- Waits that seem not to end */

static uint64_t object_at(const hd_block *block, uint32_t offset)
{
    uint64_t bits = 0;
    memcpy(&bits, block->shared + offset, sizeof bits);
    return bits;
}

static bool has_long_polled(const hd_warp_state *warp)
{
    enum { PATIENCE = 100000 }; /* cycles */
    const hd_paths *paths = hd_paths_of(warp);
    if (!paths->copies || paths->copies->count)
        return false;
    const vigil *kept = &paths->copies->vigil;
    hd_lanes ready = warp->base.active;
    for (uint32_t i = 0; i < paths->parked_count; i++)
        ready |= paths->parked[i].state == HD_READY ? paths->parked[i].lanes : 0;
    return kept->last - kept->first > PATIENCE && !(ready & ~kept->lanes) &&
           kept->object == object_at(hd_block_of(warp), kept->offset);
}

bool hd_note_miss(hd_warp_state *warp, uint32_t offset, hd_lanes lanes, uint64_t now)
{
    hd_block *block = hd_block_of(warp);
    struct hd_copies *copies = reserve(hd_paths_of(warp));
    if (!copies)
        return false;
    vigil *kept = &copies->vigil;
    const uint64_t object = object_at(block, offset);
    if (!kept->lanes || kept->offset != offset || kept->object != object)
        *kept = (vigil){.object = object, .first = now, .offset = offset};
    kept->last = now;
    kept->lanes |= lanes;
    if (!has_long_polled(warp))
        return false;
    uint32_t others = block->live_warps;
    for (unsigned i = 0; i < HD_ALL_BARRIERS; i++)
        others &= ~block->barriers[i].waiting;
    HD_EACH_BIT(index, others)
        if (!has_long_polled(hd_warp_at(block, index)))
            return false;
    return true;
}

void hd_note_hit(hd_warp_state *warp)
{
    struct hd_copies *copies = hd_paths_of(warp)->copies;
    if (copies)
        copies->vigil = (vigil){0};
}
