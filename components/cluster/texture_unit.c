/* The SM's texture unit. A fetch waits its turn with loads and stores, and then asks L1 for each
 * line that its texels lie in, one a cycle. When all have come it joins the filter, which takes
 * quads of lanes in order.
 * Not modelled: the tiled layout of arrays, and the time that addressing takes. */
#include "components/cluster/texture_unit.h"

#include "base/error.h"

#include <stdlib.h>

enum { QUAD = 4, LAST = UINT16_MAX, UNSENT = 0 };

struct hd_texture_unit {
    hd_cycle filter_at; /* when the filter is free */
    hd_pool pool;
    uint16_t *numbers;   /* of the fetch that each flight has */
    hd_fetch *fetches;   /* not from the arena, so that only the parts in use take host memory */
    uint32_t next_texel; /* of the fetch that is being sent: the first that is not asked for */
};

static bool start(sm_state *s)
{
    hd_arena *arena = s->residents.arena;
    hd_texture_unit *unit = hd_arena_alloc(arena, 1, sizeof *unit);
    if (unit && hd_pool_init(&unit->pool, s->param.texture_queue, 1, arena) &&
        (unit->numbers = hd_arena_alloc(arena, s->param.max_accesses + 1, sizeof(uint16_t))) &&
        (unit->fetches = calloc(s->param.texture_queue + 1, sizeof *unit->fetches)))
        s->texture = unit;
    else
        s->residents.faulted = !hd_fail_no_memory(s->residents.notice);
    return s->texture;
}

void hd_texture_release(sm_state *s)
{
    if (s->texture)
        free(s->texture->fetches);
}

bool hd_texture_has_room(sm_state *s)
{
    return (s->texture || start(s)) && hd_pool_has_room(&s->texture->pool);
}

static hd_fetch *fetch_of(const sm_state *s, uint32_t flight)
{
    return &s->texture->fetches[s->texture->numbers[flight]];
}

static bool is_wanted(const hd_texel *texel)
{
    return texel->address && texel->next == UNSENT;
}

/* Returns whether any texel is left to ask for. */
static bool skip_to_wanted(hd_texture_unit *unit, const hd_fetch *fetch)
{
    while (unit->next_texel < fetch->count && !is_wanted(&fetch->texels[unit->next_texel]))
        unit->next_texel++;
    return unit->next_texel < fetch->count;
}

uint16_t hd_texture_begin(sm_state *s, const sm_queued *entry)
{
    hd_texture_unit *unit = s->texture;
    const sm_warp *warp = &s->warps[entry->slot];
    unit->numbers[s->lsu.flight] = hd_pool_take(&unit->pool);
    hd_fetch *fetch = fetch_of(s, s->lsu.flight);
    hd_fetch_plan(fetch, &entry->access, warp->block->launch->bounds);
    unit->next_texel = 0;
    skip_to_wanted(unit, fetch);
    uint16_t texels = 0;
    for (size_t i = 0; i < fetch->count; i++)
        texels += is_wanted(&fetch->texels[i]);
    hd_charge(&s->component, warp->account);
    s->count.texture_fetches++;
    s->count.texels += texels;
    return texels;
}

/* The texels of a line are chained, and the request's `lanes` is the number of the first. */
bool hd_texture_request(sm_state *s, hd_header *request)
{
    hd_fetch *fetch = fetch_of(s, s->lsu.flight);
    hd_texel *last = &fetch->texels[s->texture->next_texel];
    request->lanes = s->texture->next_texel;
    request->address = last->address / HD_LINE * HD_LINE;
    for (uint32_t i = request->lanes; i < fetch->count; i++) {
        uint64_t offset = fetch->texels[i].address - request->address;
        if (offset >= HD_LINE)
            continue;
        request->sectors |= (uint8_t)(1U << offset / HD_SECTOR);
        last->next = (uint16_t)i;
        last = &fetch->texels[i];
        last->next = LAST;
    }
    return skip_to_wanted(s->texture, fetch);
}

unsigned hd_texture_unpack(const sm_state *s, uint32_t flight, const hd_packet *response)
{
    hd_fetch *fetch = fetch_of(s, flight);
    hd_texel *texels = fetch->texels;
    unsigned count = 0;
    /* Or the host would wait for each link of the chain in turn. */
    hd_prefetch_bytes(&texels[response->header.lanes],
                      (fetch->count - response->header.lanes) * sizeof *texels);
    for (uint32_t i = response->header.lanes; i != LAST; i = texels[i].next) {
        size_t offset = texels[i].address % HD_LINE;
        if (response->header.sectors >> offset / HD_SECTOR & 1) {
            hd_copy_datum(texels[i].data, response->data + offset, texels[i].size);
            count++;
        }
    }
    return count;
}

/* A quad takes as many passes as the slowest of its lanes. */
static uint64_t filter_cycles(const sm_state *s, const hd_fetch *fetch)
{
    uint64_t passes = 0;
    for (size_t first = 0; first < HD_LANES; first += QUAD) {
        uint64_t most = 0;
        for (size_t lane = first; lane < first + QUAD; lane++)
            most = hd_max(most, fetch->lane[lane].passes);
        passes += QUAD * most;
    }
    return hd_div_ceil(passes, s->param.texture_rate);
}

hd_cycle hd_texture_filter(sm_state *s, uint32_t number)
{
    hd_texture_unit *unit = s->texture;
    sm_flight *flight = &s->lsu.flights[number];
    const hd_fetch *fetch = fetch_of(s, number);
    uint64_t cycles = filter_cycles(s, fetch);
    hd_fetch_filter(fetch, flight->data);
    hd_pool_give(&unit->pool, unit->numbers[number]);
    hd_charge(&s->component, s->warps[flight->slot].account);
    s->count.texture_cycles += cycles;
    unit->filter_at = hd_max(unit->filter_at, s->component.now) + cycles;
    return unit->filter_at + s->param.texture_latency;
}
