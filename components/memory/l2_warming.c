/* Brings what a slice is about to touch into the host's cache, in two steps: before its partition's
 * turn the tags, and when the turn begins the data that they point to. It changes no result. */
#include "components/memory/l2_state.h"

enum { MOST = 24 /* packets */, USUAL_WINDOW = 64 /* cycles */ };

static void warm_set(const l2_state *s, const hd_packet *request)
{
    uint32_t set = hd_l2_set_of(s, request->header.address);
    hd_tags_prefetch(&s->tags, set);
    hd_prefetch_bytes(&s->lines[set], s->tags.ways * sizeof *s->lines);
    hd_prefetch_payload(request);
}

void hd_l2_warm(const void *self)
{
    const l2_state *s = self;
    hd_cycle end = s->component.domain->wake + USUAL_WINDOW;
    hd_prefetch_bytes(&s->count, sizeof *s - offsetof(l2_state, count));
    for (size_t i = 0, count = hd_in_count_before(&s->request, end, MOST); i < count; i++)
        warm_set(s, hd_in_at(&s->request, i));
    for (size_t i = 0, count = hd_in_count_before(&s->fill, end, MOST); i < count; i++) {
        const hd_packet *fill = hd_in_at(&s->fill, i);
        hd_prefetch_line(&s->lines[fill->header.tag]);
        hd_prefetch_line(&s->tags.words[fill->header.tag]);
        hd_prefetch_payload(fill);
    }
}

void hd_l2_warm_data(l2_state *s)
{
    s->warm_until = hd_window_end(&s->component);
    size_t count = hd_in_count_before(&s->request, s->warm_until, MOST);
    for (size_t i = 0, fills = hd_in_count_before(&s->fill, s->warm_until, MOST); i < fills; i++) {
        const hd_header *fill = hd_in_at(&s->fill, i);
        hd_prefetch_line(&s->waiting[s->lines[fill->tag].first]);
        hd_prefetch_bytes(hd_tags_data(&s->tags, fill->tag), HD_LINE);
    }
    /* The last have only just left the crossbar. */
    for (size_t i = count; i-- > count * 2 / 3;)
        warm_set(s, hd_in_at(&s->request, i));
    for (size_t i = 0; i < count; i++) {
        const hd_header *request = hd_in_at(&s->request, i);
        uint32_t set = hd_l2_set_of(s, request->address);
        uint32_t index = hd_tags_find(&s->tags, set, request->address);
        if (index == HD_NO_LINE && request->kind == HD_PACKET_WRITE)
            index = hd_tags_oldest(&s->tags, set);
        if (index != HD_NO_LINE)
            hd_prefetch_bytes(hd_tags_data(&s->tags, index), HD_LINE);
    }
}
