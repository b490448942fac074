/* Brings what an SM will touch in the next window into the host's cache. Each loop reads what the
 * one before has asked for, so that the host waits once for all of it. */
#include "components/cluster/foresight.h"
#include "components/cluster/sm_state.h"

typedef struct {
    const sm_flight *items[2 * HD_MOST_FORESEEN];
    size_t count;
} flight_list;

/* The port may also hold packets of other SMs and of plugins, whose tags can be anything. */
static void warm_flights(const sm_state *s, const hd_in *in, flight_list *loads)
{
    for (size_t i = 0, count = hd_foreseen(in); i < count; i++) {
        const hd_header *header = hd_in_at(in, i);
        uint64_t number = (header->tag & hd_low_bits(HD_SM_TAG_BITS)) >> PART_BITS;
        if (!number || number > s->lsu.pool.issued)
            continue;
        const sm_flight *flight = &s->lsu.flights[number];
        hd_prefetch_line(flight);
        if (header->kind == HD_PACKET_DATA || header->kind == HD_PACKET_READ) {
            hd_prefetch_bytes(flight->offsets, HD_HOST_LINE + HD_LINE);
            loads->items[loads->count++] = flight;
        }
    }
}

/* Returns the warps that loads may wake. */
static uint64_t warm_loads(const sm_state *s)
{
    flight_list loads;
    loads.count = 0;
    warm_flights(s, s->from_l2, &loads);
    if (!s->l1_request.far.remote)
        warm_flights(s, s->l1_request.receivers[0].port, &loads);
    uint64_t warps = 0;
    for (size_t i = 0; i < loads.count; i++)
        warps |= hd_bit(loads.items[i]->slot);
    return warps & s->running;
}

void hd_sm_warm(const void *self)
{
    const sm_state *s = self;
    if (!s->residents.used_blocks)
        return;
    hd_prefetch_bytes(&s->step, offsetof(sm_state, subcores) - offsetof(sm_state, step));
    hd_prefetch_bytes(s->subcores, s->param.subcores * sizeof *s->subcores);
    uint64_t planned = 0;
    for (size_t unit = 0; unit < UNITS; unit++)
        planned |= s->wants[unit];
    HD_EACH_BIT(slot, planned)
        hd_prefetch_line(&s->warps[slot]);
    uint64_t warps = planned | (hd_pool_in_use(&s->lsu.pool) ? warm_loads(s) : 0);
    HD_EACH_BIT(slot, warps) {
        hd_prefetch_line(s->warps[slot].warp);
        hd_prefetch_bytes(s->warps[slot].scoreboard, 3 * HD_HOST_LINE);
    }
}
