/* The SM's way to device memory: a queue of accesses, which leave in order through the coalescer,
 * the gathering of their answers, and fences. */
#include "components/cluster/sm_profile.h"
#include "components/cluster/subcore.h"
#include "components/cluster/texture_unit.h"
#include "isa/fence.h"

/* The queue has one spare entry, into which steps describe their accesses. */
static uint32_t queue_index(const sm_state *s, uint32_t position)
{
    uint32_t index = s->lsu.first + position, entries = (uint32_t)s->param.memory_queue + 1;
    return index >= entries ? index - entries : index;
}

static void offer_spare_entry(sm_state *s)
{
    s->step.access = &s->lsu.queue[queue_index(s, s->lsu.waiting)].access;
}

bool hd_lsu_init(sm_state *s, hd_arena *arena)
{
    s->lsu.queue = hd_arena_alloc(arena, s->param.memory_queue + 1, sizeof *s->lsu.queue);
    s->lsu.flights =
        hd_pool_init(&s->lsu.pool, s->param.max_accesses, sizeof *s->lsu.flights, arena);
    s->lsu.wide_data =
        hd_arena_alloc_sparse(arena, s->param.max_accesses + 1, sizeof *s->lsu.wide_data);
    if (!s->lsu.queue || !s->lsu.flights || !s->lsu.wide_data)
        return false;
    while (hd_bit(s->lsu.tag_bank_bits) < s->param.l1_lookups)
        s->lsu.tag_bank_bits++;
    offer_spare_entry(s);
    return true;
}

static void hold_unit_for_atomic(sm_state *s, uint64_t slot)
{
    hd_cycle *unit_at = s->subcores[s->subcore_of[slot]].unit_at;
    unit_at[UNIT_SHARED] = unit_at[UNIT_MEMORY] =
        hd_max(unit_at[UNIT_MEMORY], s->component.now + s->param.atomic_issue);
}

void hd_lsu_accept(sm_state *s, uint64_t slot, const hd_op *op, uint32_t events)
{
    sm_warp *warp = &s->warps[slot];
    assert(s->lsu.waiting < s->param.memory_queue);
    sm_queued *entry = &s->lsu.queue[queue_index(s, s->lsu.waiting++)];
    entry->op = op;
    entry->issued = s->component.now;
    entry->sequence = s->lsu.sequence++;
    entry->slot = (uint8_t)slot;
    entry->ticket = events & HD_COPIES ? entry->access.ticket : 0;
    offer_spare_entry(s);

    unsigned kind = entry->access.kind;
    s->count.loads += kind == HD_LOAD;
    s->count.stores += kind == HD_STORE;
    if (kind >= HD_ATOMIC) {
        s->count.atomics++;
        hold_unit_for_atomic(s, slot);
    }
    warp->block->in_flight++;
    warp->block->stores += kind != HD_LOAD;
    if (!hd_returns_data(kind))
        hd_store_posted(&s->residents, warp->account);
    if (hd_returns_data(kind) && !entry->ticket) {
        warp->loads++;
        hd_sm_set_results(warp, op, HD_NEVER);
    }
}

void hd_lsu_dequeue(sm_state *s)
{
    sm_load_store *lsu = &s->lsu;
    const sm_queued *entry = &lsu->queue[lsu->first];
    if (HD_UNLIKELY(s->profile))
        hd_profile_sent(s, entry);
    if (!hd_returns_data(entry->access.kind)) { /* its block need not wait for the answer */
        hd_block *block = s->warps[entry->slot].block;
        block->in_flight--;
        hd_check_block(&s->residents, block);
    }
    if (hd_is_queue_full(s))
        hd_reopen_queue(s);
    lsu->flight = 0;
    lsu->waiting--;
    /* An empty queue starts over, in warm memory. */
    lsu->first = lsu->waiting ? queue_index(s, 1) : 0;
    offer_spare_entry(s);
}

/* ---- Fences */

static __attribute__((noinline)) void pass_fence(sm_state *s, uint64_t slot)
{
    if (s->warps[slot].acquires) {
        s->lsu.to_invalidate[TO_L1] = HD_PACKET_INVALIDATE;
        hd_wake(&s->component, s->component.now + 1);
    }
    s->awaits_fence &= ~hd_bit(slot);
    if (s->profile)
        hd_profile_fence(s, slot);
    hd_sm_plan(s, slot, s->warps[slot].not_before);
}

static uint64_t least_release_time(const sm_state *s, const sm_warp *warp, uint32_t events)
{
    uint64_t on_chip = s->param.fence_latency + (warp->earlier_stores ? s->param.flush_latency : 0);
    return hd_max(on_chip, events & HD_REACHES_HOST ? s->param.system_fence_latency : 0);
}

/* A release waits for the stores of the whole block, since a barrier may have ordered them first.
 */
void hd_lsu_fence(sm_state *s, uint64_t slot, uint32_t events)
{
    sm_warp *warp = &s->warps[slot];
    warp->acquires = events & HD_ACQUIRES;
    warp->earlier_stores = (uint16_t)(events & HD_RELEASES ? warp->block->stores : 0);
    warp->fence_sequence = s->lsu.sequence;
    if (events & HD_RELEASES)
        warp->not_before =
            hd_max(warp->not_before, s->component.now + least_release_time(s, warp, events));
    if (warp->earlier_stores)
        s->awaits_fence |= hd_bit(slot);
    else
        pass_fence(s, slot);
}

/* ---- Landing */

static hd_lanes lanes_in_sectors(const sm_flight *flight, unsigned sectors)
{
    return flight->lanes_in[0][sectors % 4] | flight->lanes_in[1][sectors / 4 % 4];
}

static inline void gather(uint8_t *to, size_t stride, size_t size, hd_lanes lanes,
                          const uint8_t *offsets, const uint8_t *line)
{
    if (lanes == HD_ALL_LANES && size == LOCAL_WORD)
        for (size_t lane = 0; lane < HD_LANES; lane++)
            memcpy(to + lane * stride, line + offsets[lane], LOCAL_WORD);
    else
        HD_EACH_BIT(lane, lanes)
            hd_copy_datum(to + lane * stride, line + offsets[lane], size);
}

/* Returns how many lanes it answered: those of the request that lie in the sectors that came. */
static unsigned unpack_data(sm_flight *flight, const hd_packet *response)
{
    const hd_header *header = &response->header;
    hd_lanes lanes = header->lanes & lanes_in_sectors(flight, header->sectors);
    size_t first = hd_lowest_bit(lanes), count = hd_count_bits(lanes);
    if (count > 1 && hd_is_run(flight, lanes)) {
        memcpy(flight->data + first * flight->size, response->data + flight->offsets[first],
               count * flight->size);
        return (unsigned)count;
    }
    unsigned part = header->tag & (unsigned)hd_low_bits(PART_BITS);

    uint8_t *data = flight->data + hd_part_start(part);
    size_t stride = flight->size, size = hd_part_size(flight->size, part);
    if (size == LOCAL_WORD)
        gather(data, stride, LOCAL_WORD, lanes, flight->offsets, response->data);
    else if (size == 1)
        gather(data, stride, 1, lanes, flight->offsets, response->data);
    else
        gather(data, stride, size, lanes, flight->offsets, response->data);
    return (unsigned)count;
}

static unsigned unpack(sm_flight *flight, const hd_packet *response)
{
    if (response->header.kind == HD_PACKET_DATA)
        return unpack_data(flight, response);
    if (response->header.kind == HD_PACKET_OLD_VALUES) {
        const uint8_t *old = response->data;
        HD_EACH_BIT(lane, response->header.lanes) {
            hd_copy_datum(flight->data + lane * flight->size, old, flight->size);
            old += flight->size;
        }
    }
    return hd_count_bits(response->header.lanes);
}

static inline void end_wait(sm_state *s, const sm_flight *flight)
{
    s->awaits_load &= ~hd_bit(flight->slot);
    hd_sm_plan(s, flight->slot, s->warps[flight->slot].not_before);
    if (HD_UNLIKELY(s->profile))
        hd_profile_awaited(s, flight);
}

static __attribute__((noinline)) void land_copy(sm_state *s, const sm_flight *flight,
                                                const uint8_t *data)
{
    sm_warp *warp = &s->warps[flight->slot];
    bool must_wait = warp->block->source->land_copy(warp->warp, flight->ticket, data);
    if (warp->awaits_copies && !must_wait) {
        warp->awaits_copies = false;
        end_wait(s, flight);
    }
}

static void count_store_for_fences(sm_state *s, const sm_flight *flight)
{
    hd_block *block = flight->block;
    if (flight->sequence < block->first_access)
        return;
    block->stores--;
    HD_EACH_BIT(slot, block->running ? s->awaits_fence & block->slots : 0) {
        sm_warp *warp = &s->warps[slot];
        if (flight->sequence < warp->fence_sequence && --warp->earlier_stores == 0)
            pass_fence(s, slot);
    }
}

/* Its results can be read from cycle `ready`. */
static inline void land(sm_state *s, const sm_flight *flight, const uint8_t *data, hd_cycle ready)
{
    sm_warp *warp = &s->warps[flight->slot];
    hd_block *block = flight->block;
    if (flight->kind == HD_LOAD) {
        hd_charge(&s->component, flight->account);
        s->count.load_cycles += s->component.now + flight->passes_after - flight->issued;
    } else {
        count_store_for_fences(s, flight);
    }
    if (!hd_returns_data(flight->kind)) {
        hd_store_acknowledged(&s->residents, flight->account);
        return;
    }
    if (HD_UNLIKELY(flight->ticket)) {
        land_copy(s, flight, data);
    } else {
        block->source->complete(warp->warp, flight->op, flight->lanes, data);
        hd_sm_set_results(warp, flight->op, ready);
        warp->loads--;
        if (s->awaits_load & hd_bit(flight->slot) && !warp->awaits_copies)
            end_wait(s, flight);
    }
    block->in_flight--;
    hd_check_block(&s->residents, block);
}

void hd_lsu_land_fetch(sm_state *s, uint32_t flight)
{
    land(s, &s->lsu.flights[flight], s->lsu.flights[flight].data, hd_texture_filter(s, flight));
    hd_pool_give(&s->lsu.pool, flight);
}

/* Whether a whole line answers all lanes in order, so that its data can land as it is. */
static bool is_whole_row(const sm_flight *flight, const hd_header *response)
{
    return response->kind == HD_PACKET_DATA && response->sectors == hd_low_bits(HD_SECTORS) &&
           response->lanes == HD_ALL_LANES && hd_is_run(flight, HD_ALL_LANES) &&
           flight->size == LOCAL_WORD;
}

static __attribute__((noinline)) void take_texels(sm_state *s, uint32_t number,
                                                  const hd_packet *response)
{
    sm_flight *flight = &s->lsu.flights[number];
    flight->missing -= (uint16_t)hd_texture_unpack(s, number, response);
    if (s->profile)
        hd_profile_response(s, flight, &response->header);
    if (!flight->missing)
        hd_lsu_land_fetch(s, number);
}

/* ---- The host's cache */

/* On its way through L2, a tag has more bits. */
static const sm_flight *flight_of(const sm_state *s, const hd_header *response)
{
    return &s->lsu.flights[(uint16_t)response->tag >> PART_BITS];
}

static void foresee_flight(const sm_flight *flight, const hd_header *response)
{
    hd_prefetch_bytes(flight, offsetof(sm_flight, row));
    hd_prefetch_line(flight->row + hd_lowest_bit(response->lanes | 1U << 31) * LOCAL_WORD);
}

static void foresee_landing(const sm_state *s, const sm_flight *flight)
{
    const sm_warp *warp = &s->warps[flight->slot];
    hd_prefetch_line(flight->block);
    if (!hd_returns_data(flight->kind))
        return;
    hd_prefetch_bytes(flight->data, (size_t)HD_LANES * flight->size);
    hd_prefetch_line(warp->warp);
    hd_prefetch_line(&warp->scoreboard[flight->op->result]);
    hd_prefetch_rows(warp->warp, flight->op);
}

void hd_lsu_foresee(const void *self, const hd_in *in, const hd_forecast *forecast)
{
    const sm_state *s = self;
    const sm_flight *last = NULL;
    for (size_t i = 0; in != &s->dispatch && i < forecast->count; i++) {
        const hd_header *response = forecast->entries[i].message;
        const sm_flight *flight = flight_of(s, response);
        if (forecast->step == HD_FIRST_STEP)
            foresee_flight(flight, response);
        else if (flight != last && flight->missing)
            foresee_landing(s, last = flight);
    }
}

void hd_lsu_warm(const sm_state *s)
{
    enum { USUAL_ACCESSES = 3 }; /* in a turn */
    const sm_load_store *lsu = &s->lsu;
    const size_t described = offsetof(sm_queued, access.data);
    if (!hd_pool_in_use(&lsu->pool))
        return;
    hd_prefetch_bytes(&lsu->queue[lsu->first], described);
    if (lsu->waiting)
        hd_prefetch_bytes(&lsu->queue[queue_index(s, lsu->waiting)], described);
    hd_pool_prefetch_items(&lsu->pool, USUAL_ACCESSES, lsu->flights, sizeof *lsu->flights,
                           offsetof(sm_flight, row));
}

/* ---- Taking responses */

static HD_CLONED_WHOLE void take_responses(sm_state *s, hd_in *port)
{
    for (const hd_packet *response; (response = hd_peek(port)); hd_take(port)) {
        /* Not all were foreseen: one fill may answer many. */
        hd_prefetch_bytes(flight_of(s, hd_in_at(port, hd_in_count(port) - 1)),
                          offsetof(sm_flight, row));
        uint32_t number = response->header.tag >> PART_BITS;
        if (HD_UNLIKELY((response->header.tag & hd_low_bits(PART_BITS)) == TEXTURE_PART)) {
            take_texels(s, number, response);
            continue;
        }
        sm_flight *flight = &s->lsu.flights[number];
        bool is_whole = is_whole_row(flight, &response->header);
        flight->missing -= (uint16_t)(is_whole ? HD_LANES : unpack(flight, response));
        if (HD_UNLIKELY(s->profile))
            hd_profile_response(s, flight, &response->header);
        if (!flight->missing) {
            land(s, flight, is_whole ? response->data : flight->data,
                 s->component.now + flight->passes_after);
            hd_pool_give(&s->lsu.pool, number);
        }
    }
}

void hd_lsu_take_responses(sm_state *s, hd_in *port)
{
    take_responses(s, port);
}
