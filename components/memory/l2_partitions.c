/* An L2 in two partitions. Even clusters are near the first half of the slices, and odd ones near
 * the second. A request for the other half takes longer and shares a narrow link, and a read leaves
 * a copy in the reader's partition, so that the next one is near.
 *
 * The data stays in the line's own slice, so nothing can go stale, and a copy is only a tag. The
 * partitions are alike and so is their traffic, so that tag takes its way in the same set, and not
 * in a slice of the other partition.
 * Not modelled: a second port for a copied line, the time to invalidate a copy, atomics' share of
 * the link (l2.atomic_interval includes it). */
#include "components/memory/l2_state.h"

/* All slices share the link, so one may get this many bytes ahead of its share before it waits. */
enum { BURST = 8192 };

/* A copy's tag is beyond the end of memory, where the back door never looks. */
static uint64_t copy_address(const l2_state *s, uint32_t index)
{
    return hd_tags_address(&s->tags, index) - HD_HEAP_BASE + HD_MEMORY_END;
}

static uint32_t find_copy(const l2_state *s, uint32_t index)
{
    return s->lines[index].copied ? hd_tags_find(&s->tags, hd_tags_set_of_line(&s->tags, index),
                                                 copy_address(s, index))
                                  : HD_NO_LINE;
}

void hd_l2_drop_copy(l2_state *s, uint32_t index)
{
    uint32_t copy = find_copy(s, index);
    s->lines[index].copied = false;
    if (copy != HD_NO_LINE)
        hd_l2_evict(s, copy);
}

/* Nothing waits for a copy: there is none if the set has no line to give up just now. */
static uint32_t make_copy(l2_state *s, uint32_t index)
{
    hd_tags_pin(&s->tags, index);
    uint32_t copy = hd_tags_victim(&s->tags, hd_tags_set_of_line(&s->tags, index));
    if (copy == HD_NO_LINE || (s->lines[copy].dirty && !hd_can_send(&s->miss)))
        return HD_NO_LINE;
    hd_l2_evict(s, copy);
    hd_tags_assign(&s->tags, copy, copy_address(s, index));
    s->lines[index].copied = true;
    return copy;
}

static void keep_copy(l2_state *s, uint32_t index, unsigned sectors)
{
    uint32_t copy = find_copy(s, index);
    if (copy == HD_NO_LINE && (copy = make_copy(s, index)) == HD_NO_LINE)
        return;
    s->lines[copy].whole |= (uint8_t)sectors;
    hd_tags_touch(&s->tags, copy, false);
}

static bool is_far(const l2_state *s, const hd_header *request)
{
    return !(request->flags & HD_FOR_COPY) &&
           request->endpoint % 2 != (2 * s->setup.slice >= s->setup.map.slices.value);
}

bool hd_l2_crosses(l2_state *s, uint32_t index, const hd_header *request)
{
    bool far = is_far(s, request);
    if (request->kind != HD_PACKET_READ) {
        /* A store from the copy's side passes through it, and keeps it up to date. */
        if (!far || request->kind != HD_PACKET_WRITE)
            hd_l2_drop_copy(s, index);
        return far;
    }
    uint32_t copy = far ? find_copy(s, index) : HD_NO_LINE;
    if (copy == HD_NO_LINE || request->sectors & ~s->lines[copy].whole)
        return far;
    hd_tags_touch(&s->tags, copy, false);
    return false;
}

hd_cycle hd_l2_cross(l2_state *s, uint32_t index, const hd_header *request)
{
    uint64_t sectors = hd_count_bits(request->sectors), width = s->param.far_width;
    s->count.far_accesses += sectors;
    if (request->kind == HD_PACKET_ATOMIC || request->kind == HD_PACKET_REDUCE)
        return s->param.far_latency;
    if (request->kind == HD_PACKET_READ && !s->lines[index].transient)
        keep_copy(s, index, request->sectors);
    uint64_t start = hd_max(s->link_end, s->component.now * width);
    s->link_end = start + sectors * HD_SECTOR;
    uint64_t backlog = start - s->component.now * width;
    return s->param.far_latency + (backlog > BURST ? (backlog - BURST) / width : 0);
}
