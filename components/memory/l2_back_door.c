/* The host's ways into an L2 slice, none of which takes time. */
#include "components/memory/l2_state.h"

static void patch_line(const l2_state *s, uint32_t index, const hd_patch *patch)
{
    uint32_t known[HD_SECTORS];
    hd_l2_known_bytes(s, index, known);
    hd_patch_line(patch, hd_tags_address(&s->tags, index), hd_tags_data(&s->tags, index), known);
}

void hd_l2_patch(hd_component *l2, const hd_patch *patch)
{
    enum { FEW_LINES = 16 }; /* beyond that, going through all tags is quicker than looking up */
    l2_state *s = (l2_state *)l2;
    const uint32_t nothing[HD_SECTORS] = {0};
    for (size_t i = 0; i < hd_in_count(&s->fill); i++) {
        hd_packet *fill = hd_in_at(&s->fill, i);
        hd_patch_line(patch, fill->header.address, fill->data, nothing);
    }
    uint64_t start = patch->range.start / HD_LINE * HD_LINE;
    uint64_t size = patch->range.start + patch->range.size - start;
    if (size > (uint64_t)FEW_LINES * HD_LINE) {
        for (uint32_t i = 0; i < hd_tags_count(&s->tags); i++)
            if (hd_tags_address(&s->tags, i) - start < size)
                patch_line(s, i, patch);
        return;
    }
    for (uint64_t address = start; address < start + size; address += HD_LINE) {
        if (hd_slice_of(&s->setup.map, address) != s->setup.slice)
            continue;
        uint32_t i = hd_tags_find(&s->tags, hd_l2_set_of(s, address), address);
        if (i != HD_NO_LINE)
            patch_line(s, i, patch);
    }
}

/* The first line from `index` on that holds an address in `span`, or HD_NO_LINE. */
static uint32_t next_in_span(const l2_state *s, hd_range span, uint32_t index)
{
    for (uint32_t count = hd_tags_count(&s->tags); index < count; index++)
        if (hd_tags_address(&s->tags, index) - span.start < span.size &&
            hd_tags_holds(&s->tags, index))
            return index;
    return HD_NO_LINE;
}

bool hd_l2_publish(hd_component *l2, hd_range span, const hd_storage *storage)
{
    l2_state *s = (l2_state *)l2;
    const uint32_t first = next_in_span(s, span, 0);
    for (uint32_t i = first; i != HD_NO_LINE; i = next_in_span(s, span, i + 1)) {
        line_state *line = &s->lines[i];
        if (!line->unpublished)
            continue;
        uint32_t known[HD_SECTORS];
        hd_l2_known_bytes(s, i, known);
        hd_storage_write(storage, hd_tags_address(&s->tags, i), hd_tags_data(&s->tags, i),
                         line->unpublished, known);
        line->unpublished = 0;
    }
    return first != HD_NO_LINE;
}

void hd_l2_reload(hd_component *l2, hd_range span, const hd_storage *storage)
{
    l2_state *s = (l2_state *)l2;
    for (size_t i = 0; i < hd_in_count(&s->fill); i++) {
        hd_packet *fill = hd_in_at(&s->fill, i);
        if (fill->header.address - span.start < span.size)
            hd_storage_read(storage, fill->header.address, fill->data, fill->header.sectors);
    }
    for (uint32_t i = next_in_span(s, span, 0); i != HD_NO_LINE; i = next_in_span(s, span, i + 1))
        hd_storage_read(storage, hd_tags_address(&s->tags, i), hd_tags_data(&s->tags, i),
                        (unsigned)hd_low_bits(HD_SECTORS));
}

bool hd_l2_idle(const hd_component *l2)
{
    const l2_state *s = (const l2_state *)l2;
    return !hd_in_count(&s->request) && !hd_in_count(&s->fill) && !hd_pool_in_use(&s->mshrs) &&
           s->first_listed == HD_NO_LINE;
}

void hd_l2_touch(hd_component *l2, uint64_t line_address, unsigned sectors, bool writes)
{
    l2_state *s = (l2_state *)l2;
    if (!s->param.size)
        return;
    uint32_t set = hd_l2_set_of(s, line_address), index = hd_tags_find(&s->tags, set, line_address);
    if (index == HD_NO_LINE) {
        index = hd_tags_oldest(&s->tags, set);
        hd_tags_assign(&s->tags, index, line_address);
        s->lines[index] = (line_state){0};
    }
    s->lines[index].whole |= (uint8_t)sectors;
    s->lines[index].dirty |= (uint8_t)(writes ? sectors : 0);
    hd_tags_touch(&s->tags, index, false);
}
