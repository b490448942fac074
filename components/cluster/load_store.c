/* The SM's way to device memory: a queue of accesses, a coalescer that makes one request a cycle
 * for each line that an access touches, and the gathering of answers. Accesses leave in order. Not
 * modelled: address translation. */
#include "components/cluster/sm_profile.h"
#include "components/cluster/texture_unit.h"

/* An access goes in parts: its global lanes, and then its local lanes a word at a time. A request's
 * tag says which. */
enum { GLOBAL_PART = 0, TEXTURE_PART = 7, PART_BITS = 3, WORD = 4 };

static unsigned part_size(unsigned size, unsigned part)
{
    return part == GLOBAL_PART ? size : (unsigned)hd_min(size, WORD);
}

static size_t part_start(unsigned part)
{
    return part == GLOBAL_PART ? 0 : (part - 1) * (size_t)WORD;
}

static unsigned local_parts(unsigned size)
{
    return (unsigned)hd_div_ceil(size, WORD);
}

static bool returns_data(unsigned kind)
{
    return kind == HD_LOAD || kind == HD_ATOMIC;
}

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
    if (!s->lsu.queue || !s->lsu.flights)
        return false;
    offer_spare_entry(s);
    return true;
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
    s->count.atomics += kind >= HD_ATOMIC;
    warp->block->in_flight++;
    warp->block->stores += kind != HD_LOAD;
    if (returns_data(kind) && !entry->ticket) {
        warp->loads++;
        hd_sm_set_results(warp, op, HD_NEVER);
    }
}

/* ---- Fences */

static void pass_fence(sm_state *s, uint64_t slot)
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

/* A release waits for the stores of the whole block, since a barrier may have ordered them first.
 */
void hd_lsu_fence(sm_state *s, uint64_t slot, uint32_t events)
{
    sm_warp *warp = &s->warps[slot];
    warp->acquires = events & HD_ACQUIRES;
    warp->earlier_stores = (uint16_t)(events & HD_RELEASES ? warp->block->stores : 0);
    warp->fence_sequence = s->lsu.sequence;
    if (warp->earlier_stores)
        s->awaits_fence |= hd_bit(slot);
    else
        pass_fence(s, slot);
}

/* ---- Requests */

/* The lanes whose value, of which only the `bits` count, is `wanted`. */
static inline hd_lanes lanes_with(const uint32_t *values, uint32_t bits, uint32_t wanted)
{
#define FOUR_LANES(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
    static const hd_lanes each[HD_LANES] = {FOUR_LANES(0),  FOUR_LANES(4),  FOUR_LANES(8),
                                            FOUR_LANES(12), FOUR_LANES(16), FOUR_LANES(20),
                                            FOUR_LANES(24), FOUR_LANES(28)};
#undef FOUR_LANES
    hd_lanes lanes = 0;
    for (size_t lane = 0; lane < HD_LANES; lane++)
        lanes |= -(uint32_t)((values[lane] & bits) == wanted) & each[lane];
    return lanes;
}

static inline sm_flight *take_flight(sm_load_store *lsu, const sm_queued *entry)
{
    lsu->flight = hd_pool_take(&lsu->pool);
    sm_flight *flight = &lsu->flights[lsu->flight];
    flight->op = entry->op;
    flight->issued = entry->issued;
    flight->sequence = entry->sequence;
    flight->slot = entry->slot;
    flight->ticket = entry->ticket;
    flight->lanes = entry->access.lanes;
    flight->kind = entry->access.kind;
    flight->size = entry->access.size;
    return flight;
}

static void begin_flight(sm_state *s, const sm_queued *entry)
{
    sm_load_store *lsu = &s->lsu;
    const hd_access *access = &entry->access;
    lsu->lanes_left = access->lanes & ~access->local_lanes;
    lsu->part = GLOBAL_PART;
    if (!lsu->lanes_left) {
        lsu->lanes_left = access->local_lanes;
        lsu->part++;
    }

    sm_flight *flight = take_flight(lsu, entry);
    flight->missing =
        (uint16_t)(hd_count_bits(access->lanes) +
                   hd_count_bits(access->local_lanes) * (local_parts(access->size) - 1));
    /* The heap and local memory each span under 2^32 lines, so these tell lines apart. */
    uint32_t low[HD_LANES], out_of_order = access->local_lanes | ~access->lanes;
    for (size_t lane = 0; lane < HD_LANES; lane++) {
        lsu->lines[lane] = (uint32_t)(access->address[lane] / HD_LINE);
        low[lane] = (uint32_t)access->address[lane];
    }
    for (uint32_t lane = 0; lane < HD_LANES; lane++)
        out_of_order |= (low[lane] - lane * access->size) ^ low[0];
    for (size_t lane = 0; lane < HD_LANES; lane++)
        flight->offsets[lane] = low[lane] % HD_LINE;
    hd_lanes odd = lanes_with(low, HD_SECTOR, HD_SECTOR),
             upper = lanes_with(low, 2 * HD_SECTOR, 2 * HD_SECTOR);
    memcpy(flight->sector_lanes,
           (hd_lanes[]){~upper & ~odd, ~upper & odd, upper & ~odd, upper & odd},
           sizeof flight->sector_lanes);
    flight->in_order =
        !out_of_order && lsu->lines[HD_LANES - 1] - lsu->lines[0] <= HD_MAX_LANE_BYTES;
}

/* Lanes that lie in order in a line are one run of bytes. */
static void pack_run(hd_packet *packet, const hd_access *access, const sm_flight *flight)
{
    size_t first = hd_lowest_bit(packet->header.lanes), start = flight->offsets[first];
    size_t size = (size_t)hd_count_bits(packet->header.lanes) * access->size;
    hd_choose_bytes(packet, start, size);
    memcpy(packet->data + start, access->data + first * access->size, size);
}

static void pack_lanes(hd_packet *packet, const hd_access *access, const sm_flight *flight,
                       unsigned part)
{
    unsigned sectors = 0, size = part_size(access->size, part);
    for (unsigned sector = 0; sector < HD_SECTORS; sector++)
        sectors |= (unsigned)((packet->header.lanes & flight->sector_lanes[sector]) != 0) << sector;
    packet->header.sectors = (uint8_t)sectors;
    if (access->kind != HD_STORE)
        return;
    memset(packet->written, 0, sizeof packet->written);
    HD_EACH_BIT(lane, packet->header.lanes) {
        unsigned offset = flight->offsets[lane];
        packet->written[offset / HD_SECTOR] |= ((1U << size) - 1) << offset % HD_SECTOR;
        hd_copy_datum(packet->data + offset, access->data + lane * access->size + part_start(part),
                      size);
    }
}

/* Takes as many of the lanes as the packet has room for. */
static void pack_atomics(hd_packet *packet, const hd_access *access, const sm_flight *flight)
{
    hd_header *header = &packet->header;
    size_t bytes = (size_t)access->size * access->operands;
    hd_lanes taken = 0;
    header->atomic = access->atomic;
    header->size = access->size;
    header->operands = access->operands;
    HD_EACH_BIT(lane, header->lanes) {
        if ((header->count + 1U) * bytes > HD_LINE)
            break;
        hd_copy_datum(packet->data + header->count * bytes, access->data + lane * bytes, bytes);
        packet->offsets[header->count++] = flight->offsets[lane];
        header->sectors |= (uint8_t)(1U << flight->offsets[lane] / HD_SECTOR);
        taken |= (hd_lanes)hd_bit(lane);
    }
    header->lanes = taken;
}

static const uint8_t packet_kinds[] = {[HD_LOAD] = HD_PACKET_READ,
                                       [HD_STORE] = HD_PACKET_WRITE,
                                       [HD_ATOMIC] = HD_PACKET_ATOMIC,
                                       [HD_REDUCE] = HD_PACKET_REDUCE};

static inline void count_request(sm_state *s, const sm_queued *entry, const hd_header *request)
{
    hd_charge(&s->component, request->account);
    s->count.requests++;
    s->count.sectors += hd_count_bits(request->sectors);
    if (HD_UNLIKELY(s->profile))
        hd_profile_request(s, entry, request);
}

static void coalesce(sm_state *s, const sm_queued *entry, hd_packet *packet)
{
    sm_load_store *lsu = &s->lsu;
    const hd_access *access = &entry->access;
    const sm_flight *flight = &lsu->flights[lsu->flight];
    const hd_sm_setup *setup = &s->residents.setup;
    unsigned first = hd_lowest_bit(lsu->lanes_left);
    packet->header = (hd_header){
        .address = access->address[first] / HD_LINE * HD_LINE +
                   part_start(lsu->part) / WORD * hd_local_stride(setup->sms, setup->warp_slots),
        .tag = (uint32_t)lsu->flight << PART_BITS | lsu->part,
        .lanes = lanes_with(lsu->lines, UINT32_MAX, lsu->lines[first]) & lsu->lanes_left,
        .id = hd_request_id(setup->index, s->count.requests),
        .kind = packet_kinds[access->kind],
        .flags = access->caching == HD_CACHE_L2 ? HD_PAST_L1 : 0,
        .account = s->warps[entry->slot].account,
    };
    if (access->kind >= HD_ATOMIC)
        pack_atomics(packet, access, flight);
    else if (flight->in_order && access->kind == HD_STORE)
        pack_run(packet, access, flight);
    else
        pack_lanes(packet, access, flight, lsu->part);
    lsu->lanes_left &= ~packet->header.lanes;
    count_request(s, entry, &packet->header);
}

static void finish_part(sm_state *s, const hd_access *access)
{
    sm_load_store *lsu = &s->lsu;
    if (access->local_lanes && lsu->part < local_parts(access->size)) {
        lsu->part++;
        lsu->lanes_left = access->local_lanes;
        return;
    }
    if (HD_UNLIKELY(s->profile))
        hd_profile_sent(s, &lsu->queue[lsu->first]);
    lsu->flight = 0;
    lsu->waiting--;
    lsu->first =
        lsu->waiting ? queue_index(s, 1) : 0; /* an empty queue starts over, in warm memory */
    offer_spare_entry(s);
    s->ready |= s->awaits_queue;
    s->awaits_queue = 0;
}

static hd_out *port_to(sm_state *s, bool constant_cache)
{
    return constant_cache ? &s->constant_request : &s->l1_request;
}

static bool send_invalidation(sm_state *s)
{
    size_t cache = s->lsu.to_invalidate[TO_L1] ? TO_L1 : TO_CONSTANT;
    hd_out *port = port_to(s, cache == TO_CONSTANT);
    if (!hd_can_send(port))
        return false;
    ((hd_packet *)hd_send(port))->header = (hd_header){.kind = s->lsu.to_invalidate[cache]};
    s->lsu.to_invalidate[cache] = 0;
    return true;
}

static void land_fetch(sm_state *s, uint32_t number);

static __attribute__((noinline)) bool send_fetch(sm_state *s, const sm_queued *entry)
{
    sm_load_store *lsu = &s->lsu;
    if (!lsu->flight) {
        if (!hd_texture_has_room(s))
            return false;
        sm_flight *flight = take_flight(lsu, entry);
        flight->missing = hd_texture_begin(s, entry);
        if (!flight->missing) { /* all of it is border */
            land_fetch(s, lsu->flight);
            finish_part(s, &entry->access);
            return true;
        }
    }
    hd_header *request = &hd_send_packet(&s->l1_request, 0, HD_PACKET_READ)->header;
    *request = (hd_header){.tag = (uint32_t)lsu->flight << PART_BITS | TEXTURE_PART,
                           .id = hd_request_id(s->residents.setup.index, s->count.requests),
                           .kind = HD_PACKET_READ,
                           .account = s->warps[entry->slot].account};
    bool has_more = hd_texture_request(s, request);
    count_request(s, entry, request);
    s->pipe_at = hd_max(s->pipe_at, s->component.now) + 1;
    if (!has_more)
        finish_part(s, &entry->access);
    return true;
}

bool hd_lsu_send(sm_state *s)
{
    sm_load_store *lsu = &s->lsu;
    if (HD_UNLIKELY(lsu->to_invalidate[TO_L1] | lsu->to_invalidate[TO_CONSTANT]))
        return send_invalidation(s);
    const sm_queued *entry = &lsu->queue[lsu->first];
    hd_out *port = port_to(s, entry->access.caching == HD_CACHE_CONSTANT);
    if (!(lsu->flight || hd_pool_has_room(&lsu->pool)) || !hd_can_send(port))
        return false;
    if (HD_UNLIKELY(entry->access.caching == HD_CACHE_TEXTURE))
        return send_fetch(s, entry);
    if (!lsu->flight)
        begin_flight(s, entry);
    coalesce(s, entry, hd_send_packet(port, 0, packet_kinds[entry->access.kind]));
    s->pipe_at = hd_max(s->pipe_at, s->component.now) + 1; /* L1 and shared memory are one array */
    if (!lsu->lanes_left)
        finish_part(s, &entry->access);
    return true;
}

/* ---- Responses */

static hd_lanes lanes_in_sectors(const sm_flight *flight, unsigned sectors)
{
    hd_lanes lanes = 0;
    for (unsigned sector = 0; sector < HD_SECTORS; sector++)
        lanes |= flight->sector_lanes[sector] & -(sectors >> sector & 1);
    return lanes;
}

static inline void gather(uint8_t *to, size_t stride, size_t size, hd_lanes lanes,
                          const uint8_t *offsets, const uint8_t *line)
{
    HD_EACH_BIT(lane, lanes)
        hd_copy_datum(to + lane * stride, line + offsets[lane], size);
}

/* Returns how many lanes it answered: those of the request that lie in the sectors that came. */
static unsigned unpack_data(sm_flight *flight, const hd_packet *response)
{
    const hd_header *header = &response->header;
    hd_lanes lanes = header->lanes & lanes_in_sectors(flight, header->sectors);
    size_t first = hd_lowest_bit(header->lanes), count = hd_count_bits(header->lanes);
    if (flight->in_order && lanes == header->lanes) {
        memcpy(flight->data + first * flight->size, response->data + flight->offsets[first],
               count * flight->size);
        return (unsigned)count;
    }
    unsigned part = header->tag & (unsigned)hd_low_bits(PART_BITS);

    uint8_t *data = flight->data + part_start(part);
    size_t stride = flight->size, size = part_size(flight->size, part);
    if (size == WORD)
        gather(data, stride, WORD, lanes, flight->offsets, response->data);
    else if (size == 1)
        gather(data, stride, 1, lanes, flight->offsets, response->data);
    else
        gather(data, stride, size, lanes, flight->offsets, response->data);
    return hd_count_bits(lanes);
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

static void land_copy(sm_state *s, const sm_flight *flight)
{
    sm_warp *warp = &s->warps[flight->slot];
    bool must_wait = warp->block->source->land_copy(warp->warp, flight->ticket, flight->data);
    if (warp->awaits_copies && !must_wait) {
        warp->awaits_copies = false;
        end_wait(s, flight);
    }
}

/* Its results can be read from cycle `ready`. */
static inline void land(sm_state *s, const sm_flight *flight, hd_cycle ready)
{
    hd_cycle now = s->component.now;
    sm_warp *warp = &s->warps[flight->slot];
    hd_block *block = warp->block;
    if (flight->kind == HD_LOAD) {
        hd_charge(&s->component, warp->account);
        s->count.load_cycles += now - flight->issued;
    } else {
        block->stores--;
        HD_EACH_BIT(slot, s->awaits_fence & block->slots)
            if (flight->sequence < s->warps[slot].fence_sequence &&
                --s->warps[slot].earlier_stores == 0)
                pass_fence(s, slot);
    }
    if (HD_UNLIKELY(flight->ticket)) {
        land_copy(s, flight);
    } else if (returns_data(flight->kind)) {
        block->source->complete(warp->warp, flight->op, flight->lanes, flight->data);
        hd_sm_set_results(warp, flight->op, ready);
        warp->loads--;
        if (s->awaits_load & hd_bit(flight->slot) && !warp->awaits_copies)
            end_wait(s, flight);
    }
    block->in_flight--;
    hd_check_block(&s->residents, block);
}

static void land_fetch(sm_state *s, uint32_t number)
{
    land(s, &s->lsu.flights[number], hd_texture_filter(s, number));
    hd_pool_give(&s->lsu.pool, number);
}

void hd_lsu_take_responses(sm_state *s, hd_in *port)
{
    for (const hd_packet *response; (response = hd_peek(port)); hd_take(port)) {
        uint32_t number = response->header.tag >> PART_BITS;
        sm_flight *flight = &s->lsu.flights[number];
        bool is_fetch = (response->header.tag & hd_low_bits(PART_BITS)) == TEXTURE_PART;
        flight->missing -= (uint16_t)(HD_UNLIKELY(is_fetch) ? hd_texture_unpack(s, number, response)
                                                            : unpack(flight, response));
        if (HD_UNLIKELY(s->profile))
            hd_profile_response(s, flight, &response->header);
        if (HD_UNLIKELY(is_fetch) && !flight->missing) {
            land_fetch(s, number);
        } else if (!flight->missing) {
            land(s, flight, s->component.now);
            hd_pool_give(&s->lsu.pool, number);
        }
    }
}
