/* Brings what a slice is about to touch into the host's cache: first the tags, and then the data
 * that they point to. It changes no result. */
#include "base/clones.h"
#include "components/memory/l2_state.h"

void hd_l2_warm(const void *self, hd_warming_step step)
{
    enum { USUAL_MISSES = 8 }; /* in a turn */
    const l2_state *s = self;
    if (step == HD_FIRST_STEP) {
        hd_prefetch_bytes(&s->setup, sizeof *s - offsetof(l2_state, setup));
    } else if (hd_pool_in_use(&s->mshrs)) {
        hd_prefetch_bytes(s->next_waiting, hd_min(s->mshrs.issued, 256) * sizeof *s->next_waiting);
        hd_pool_prefetch_items(&s->mshrs, USUAL_MISSES, s->waiting, sizeof *s->waiting, 1);
    }
}

static void foresee_set(const l2_state *s, const hd_packet *request)
{
    uint32_t set = hd_l2_set_of(s, request->header.address);
    hd_tags_prefetch(&s->tags, set);
    hd_prefetch_line(&s->lines[set]);
    hd_prefetch_line(&s->lines[set + HD_GROUP]);
    hd_prefetch_payload(request);
}

static void foresee_data(const l2_state *s, const hd_header *request)
{
    uint32_t set = hd_l2_set_of(s, request->address);
    uint32_t line = hd_tags_find(&s->tags, set, request->address);
    if (line != HD_NO_LINE)
        hd_tags_prefetch_data(&s->tags, line, request->sectors);
    else if (request->kind == HD_PACKET_WRITE &&
             (line = hd_tags_oldest(&s->tags, set)) != HD_NO_LINE)
        hd_prefetch_bytes(hd_tags_data(&s->tags, line), HD_LINE);
}

static void foresee_fill(const l2_state *s, const hd_packet *fill, hd_warming_step step)
{
    const uint32_t line = fill->header.tag;
    if (step == HD_FIRST_STEP) {
        hd_prefetch_line(&s->lines[line]);
        hd_prefetch_line(&s->tags.words[line]);
        hd_prefetch_payload(fill);
    } else {
        hd_prefetch_line(&s->waiting[s->lines[line].first]);
        hd_tags_prefetch_data(&s->tags, line, fill->header.sectors);
    }
}

static HD_CLONED_WHOLE void foresee(const l2_state *s, const hd_in *in, const hd_forecast *forecast)
{
    const hd_entry *entry = forecast->entries, *end = entry + forecast->count;
    if (forecast->step == HD_FIRST_STEP)
        hd_pool_prefetch(&s->mshrs);
    if (in == &s->fill)
        for (; entry != end; entry++)
            foresee_fill(s, entry->message, forecast->step);
    else if (forecast->step == HD_FIRST_STEP)
        for (; entry != end; entry++)
            foresee_set(s, entry->message);
    else
        for (; entry != end; entry++)
            foresee_data(s, entry->message);
}

void hd_l2_foresee(const void *self, const hd_in *in, const hd_forecast *forecast)
{
    foresee(self, in, forecast);
}
