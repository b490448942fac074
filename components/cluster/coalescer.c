/* Makes an access into one request for each line that it touches, and is then busy for as long as
 * L1 takes over them: either its tags, at a line a cycle in each of a few banks, or its data, whose
 * banks are those of shared memory (RRZE-HPC/gpu-benches, gpu-strides). Not modelled: address
 * translation. */
#include "components/cluster/lane_masks.h"
#include "components/cluster/sm_profile.h"
#include "components/cluster/texture_unit.h"

enum { WORD = 4, LOW_BITS_OF_BYTES = 0x01010101 };

static unsigned local_parts(unsigned size)
{
    return (unsigned)hd_div_ceil(size, LOCAL_WORD);
}

static inline sm_flight *take_flight(sm_state *s, const sm_queued *entry)
{
    sm_load_store *lsu = &s->lsu;
    lsu->flight = hd_pool_take(&lsu->pool);
    sm_flight *flight = &lsu->flights[lsu->flight];
    flight->op = entry->op;
    flight->issued = entry->issued;
    flight->sequence = entry->sequence;
    flight->slot = entry->slot;
    flight->block = s->warps[entry->slot].block;
    flight->account = s->warps[entry->slot].account;
    flight->passes_after = 0;
    flight->ticket = entry->ticket;
    flight->lanes = entry->access.lanes;
    flight->kind = entry->access.kind;
    flight->size = entry->access.size;
    const bool is_wide = flight->size > WORD || entry->access.caching == HD_CACHE_TEXTURE;
    flight->data = is_wide ? lsu->wide_data[lsu->flight] : flight->row;
    return flight;
}

static inline hd_lanes following_lanes(const hd_access *access)
{
    /* The last lane is compared with whatever lies after it, and then dropped. The host would
     * stall on a copy of the whole row. */
    const char *addresses = (const char *)access + offsetof(hd_access, address);
    uint32_t steps[HD_LANES];
    for (size_t lane = 0; lane < HD_LANES; lane++) {
        uint64_t next = 0;
        memcpy(&next, addresses + (lane + 1) * sizeof next, sizeof next);
        steps[lane] = (uint32_t)(next - access->address[lane]);
    }
    return hd_lanes_with(steps, UINT32_MAX, access->size) << 1;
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

    sm_flight *flight = take_flight(s, entry);
    flight->missing =
        (uint16_t)(hd_count_bits(access->lanes) +
                   hd_count_bits(access->local_lanes) * (local_parts(access->size) - 1));
    /* The heap and local memory each span under 2^32 lines, so these tell lines apart. */
    uint32_t low[HD_LANES];
    for (size_t lane = 0; lane < HD_LANES; lane++) {
        lsu->lines[lane] = (uint32_t)(access->address[lane] / HD_LINE);
        low[lane] = (uint32_t)access->address[lane];
    }
    for (size_t lane = 0; lane < HD_LANES; lane++)
        flight->offsets[lane] = low[lane] % HD_LINE;
    hd_lanes odd = hd_lanes_with(low, HD_SECTOR, HD_SECTOR),
             upper = hd_lanes_with(low, 2 * HD_SECTOR, 2 * HD_SECTOR);
    for (size_t half = 0; half < 2; half++) {
        const hd_lanes lanes = half ? upper : ~upper;
        flight->lanes_in[half][0] = 0;
        flight->lanes_in[half][1] = lanes & ~odd;
        flight->lanes_in[half][2] = lanes & odd;
        flight->lanes_in[half][3] = lanes;
    }
    flight->follow = access->local_lanes && access->size > LOCAL_WORD ? 0 : following_lanes(access);
}

static void pack_run(hd_packet *packet, const hd_access *access, const sm_flight *flight)
{
    size_t first = hd_lowest_bit(packet->header.lanes), start = flight->offsets[first];
    size_t size = (size_t)hd_count_bits(packet->header.lanes) * access->size;
    hd_choose_bytes(packet, start, size);
    memcpy(packet->data + start, access->data + first * access->size, size);
}

static inline uint8_t sectors_of(const sm_flight *flight, hd_lanes lanes)
{
    unsigned sectors = 0;
    for (unsigned sector = 0; sector < HD_SECTORS; sector++)
        sectors |= (unsigned)((lanes & flight->lanes_in[sector / 2][1 + sector % 2]) != 0)
                   << sector;
    return (uint8_t)sectors;
}

static void pack_lanes(hd_packet *packet, const hd_access *access, const sm_flight *flight,
                       unsigned part)
{
    const unsigned size = hd_part_size(access->size, part);
    packet->header.sectors = sectors_of(flight, packet->header.lanes);
    memset(packet->written, 0, sizeof packet->written);
    HD_EACH_BIT(lane, packet->header.lanes) {
        unsigned offset = flight->offsets[lane];
        packet->written[offset / HD_SECTOR] |= ((1U << size) - 1) << offset % HD_SECTOR;
        hd_copy_datum(packet->data + offset,
                      access->data + lane * access->size + hd_part_start(part), size);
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
    s->count.requests++;
    s->count.sectors += hd_count_bits(request->sectors);
    if (HD_UNLIKELY(s->profile))
        hd_profile_request(s, entry, request);
}

/* Lanes go through the banks in groups of 128 bytes, even if they share their addresses. */
static unsigned lanes_in_a_group(unsigned size)
{
    return HD_LINE >> hd_lowest_bit(hd_max(size, WORD));
}

/* Adds the words that a group of lanes wants of one line, and returns their banks. A wide access's
 * other words are in step with its first. */
static inline uint32_t add_words(sm_load_store *lsu, uint32_t line, size_t group, size_t together)
{
    uint32_t banks = 0, *counts = lsu->banks[group].counts;
    for (size_t lane = group * together; lane < (group + 1) * together; lane++)
        banks |= -(uint32_t)(lsu->lines[lane] == line) & lsu->bank_of[lane];
#pragma GCC unroll 1
    for (uint32_t i = 0; i < HD_COUNT(lsu->banks->counts); i++)
        counts[i] += banks >> i & LOW_BITS_OF_BYTES;
    return banks;
}

/* For each request of a part that makes several. Returns the sectors that are wanted of the line.
 */
static inline uint8_t count_bank_words(sm_load_store *lsu, uint32_t line, unsigned together)
{
    uint32_t banks = 0;
    if (HD_LIKELY(together == HD_LANES))
        banks = add_words(lsu, line, 0, HD_LANES);
    else
        for (size_t group = 0; group * together < HD_LANES; group++)
            banks |= add_words(lsu, line, group, together);
    /* A sector is a byte of that mask. The product gathers a bit of each. */
    uint32_t used = (banks | ((banks & 0x7F7F7F7F) + 0x7F7F7F7F)) >> 7 & LOW_BITS_OF_BYTES;
    return (uint8_t)(used * 0x10204080 >> 28);
}

/* A tag's bank is the XOR of the digits of its line's number. Also for each of several requests. */
static inline void count_lookup(sm_load_store *lsu, uint32_t line)
{
    const unsigned digit = lsu->tag_bank_bits;
    uint64_t folded = line;
    folded ^= folded >> 8 * digit;
    folded ^= folded >> 4 * digit;
    folded ^= folded >> 2 * digit;
    folded ^= folded >> digit;
    const uint8_t lookups = ++lsu->lookups[folded & (hd_bit(digit) - 1)];
    lsu->most_lookups = (uint8_t)hd_max(lsu->most_lookups, lookups);
}

static inline void note_banks(sm_load_store *lsu, const sm_flight *flight)
{
    for (size_t lane = 0; lane < HD_LANES; lane++)
        lsu->bank_of[lane] = (uint32_t)((lsu->lanes_left & hd_lane_bits[lane]) != 0)
                             << flight->offsets[lane] / WORD;
}

static __attribute__((noinline)) void pack(hd_packet *packet, const hd_access *access,
                                           const sm_flight *flight, unsigned part)
{
    if (access->kind >= HD_ATOMIC)
        pack_atomics(packet, access, flight);
    else if (access->size == hd_part_size(access->size, part) &&
             hd_is_run(flight, packet->header.lanes))
        pack_run(packet, access, flight);
    else
        pack_lanes(packet, access, flight, part);
}

/* Sends the part's requests for as long as the port has room, which it has for the first. */
static inline void coalesce(sm_state *s, const sm_queued *entry, hd_out *port)
{
    sm_load_store *lsu = &s->lsu;
    const hd_access *access = &entry->access;
    const sm_flight *flight = &lsu->flights[lsu->flight];
    const hd_sm_setup *setup = &s->residents.setup;
    const unsigned part = lsu->part, together = lanes_in_a_group(hd_part_size(access->size, part));
    const uint64_t shift =
        part == GLOBAL_PART ? 0 : (part - 1U) * hd_local_stride(setup->sms, setup->warp_slots);
    const uint8_t kind = packet_kinds[access->kind];
    const uint8_t flags = access->caching == HD_CACHE_L2 ? HD_PAST_L1 : 0;
    const uint32_t tag = (uint32_t)lsu->flight << PART_BITS | part;
    uint32_t id = hd_request_id(setup->index, s->count.requests);
    hd_entry sent[HD_LANES];
    size_t count = 0;
    hd_charge(&s->component, flight->account);
    do {
        const unsigned first = hd_lowest_bit(lsu->lanes_left);
        const uint32_t line = lsu->lines[first];
        hd_lanes lanes = hd_lanes_with(lsu->lines, UINT32_MAX, line) & lsu->lanes_left;
        hd_packet *packet = hd_send_packet(port, 0, kind);
        hd_header *header = memset(&packet->header, 0, sizeof *header);
        header->address = access->address[first] / HD_LINE * HD_LINE + shift;
        header->tag = tag;
        header->lanes = lanes;
        header->id = id;
        header->kind = kind;
        header->flags = flags;
        header->account = flight->account;
        if (kind != HD_PACKET_READ) {
            pack(packet, access, flight, part);
            lanes = header->lanes;
        }
        const bool is_only = !lsu->requests && lanes == lsu->lanes_left;
        if (!lsu->requests && !is_only)
            note_banks(lsu, flight);
        if (!is_only)
            count_lookup(lsu, line);
        uint8_t sectors =
            is_only ? sectors_of(flight, lanes) : count_bank_words(lsu, line, together);
        if (kind == HD_PACKET_READ)
            header->sectors = sectors;
        lsu->lanes_left &= ~lanes;
        lsu->requests++;
        count_request(s, entry, header);
        id = hd_next_request_id(id);
        sent[count++] = (hd_entry){.message = packet};
    } while (lsu->lanes_left && hd_can_send(port));
    hd_foretell(port, &(hd_forecast){sent, count, HD_NEVER, HD_FIRST_STEP});
}

/* ---- Time */

static unsigned busiest_bank(const sm_bank_words *words)
{
    const uint8_t *counts = (const uint8_t *)words->counts;
    uint8_t most = 0;
    for (size_t bank = 0; bank < sizeof words->counts; bank++)
        most = counts[bank] > most ? counts[bank] : most;
    return most;
}

static unsigned bank_passes(const sm_load_store *lsu, hd_lanes lanes, unsigned size)
{
    unsigned passes = 0, together = lanes_in_a_group(size);
    const sm_bank_words *words = lsu->banks;
    for (uint64_t left = lanes; left; left >>= together, words++)
        passes += lsu->requests > 1 ? busiest_bank(words) : (left & hd_low_bits(together)) != 0;
    return passes;
}

/* Returns the cycles that the part takes. */
static uint64_t occupy_l1(sm_state *s, const hd_access *access)
{
    sm_load_store *lsu = &s->lsu;
    const hd_cycle now = s->component.now;
    const hd_lanes lanes =
        lsu->part == GLOBAL_PART ? access->lanes & ~access->local_lanes : access->local_lanes;
    uint64_t passes = bank_passes(lsu, lanes, hd_part_size(access->size, lsu->part));
    s->pipe_at = hd_max(s->pipe_at, now) + passes;

    const uint64_t cycles = hd_max(passes, lsu->most_lookups);
    lsu->free_at = now + cycles;
    s->count.l1_cycles += cycles;
    return cycles;
}

typedef struct {
    uint64_t addresses, most_lanes_on_one;
} address_spread;

static address_spread spread_of(const hd_access *access)
{
    uint32_t low[HD_LANES];
    for (size_t lane = 0; lane < HD_LANES; lane++)
        low[lane] = (uint32_t)access->address[lane];
    address_spread spread = {0};
    for (hd_lanes left = access->lanes; left; spread.addresses++) {
        hd_lanes same = left & hd_lanes_with(low, UINT32_MAX, low[hd_lowest_bit(left)]);
        spread.most_lanes_on_one = hd_max(spread.most_lanes_on_one, hd_count_bits(same));
        left &= ~same;
    }
    return spread;
}

/* This holds up later accesses. The atomic's own answer is late by its turns in L2. */
static __attribute__((noinline)) void pace_atomics(sm_state *s, const hd_access *access)
{
    enum { CYCLE = 100 };
    uint64_t lines = hd_div_ceil(s->lsu.requests * s->param.atomic_interval, CYCLE);
    uint64_t turns =
        s->param.atomic_turn ? spread_of(access).most_lanes_on_one * s->param.atomic_turn : 0;
    s->lsu.free_at = hd_max(s->lsu.free_at, s->component.now + hd_max(lines, turns));
}

/* The constant cache serves one address at a time. Returns the cycles that the load takes. */
static uint64_t occupy_constant_cache(sm_state *s, const hd_access *access)
{
    const uint64_t addresses = spread_of(access).addresses;
    s->lsu.free_at = s->component.now + addresses;
    return 1 + (addresses - 1) * s->param.constant_replay;
}

static void finish_part(sm_state *s, const hd_access *access)
{
    sm_load_store *lsu = &s->lsu;
    sm_flight *flight = &lsu->flights[lsu->flight];
    uint64_t cycles = access->caching == HD_CACHE_CONSTANT ? occupy_constant_cache(s, access)
                                                           : occupy_l1(s, access);
    flight->passes_after = (uint16_t)(cycles - 1);
    if (HD_UNLIKELY(access->kind >= HD_ATOMIC))
        pace_atomics(s, access);
    if (lsu->requests > 1) {
        memset(lsu->banks, 0, sizeof lsu->banks);
        memset(lsu->lookups, 0, sizeof lsu->lookups);
        lsu->most_lookups = 0;
    }
    lsu->requests = 0;
    if (access->local_lanes && lsu->part < local_parts(access->size)) {
        lsu->part++;
        lsu->lanes_left = access->local_lanes;
    } else {
        hd_lsu_dequeue(s);
    }
}

/* ---- Sending */

static void take_one_cycle(sm_state *s)
{
    s->lsu.free_at = s->component.now + 1;
}

static hd_out *port_to(sm_state *s, bool constant_cache)
{
    return constant_cache ? &s->constant_request : &s->l1_request;
}

static __attribute__((noinline)) void send_invalidation(sm_state *s)
{
    size_t cache = s->lsu.to_invalidate[TO_L1] ? TO_L1 : TO_CONSTANT;
    hd_out *port = port_to(s, cache == TO_CONSTANT);
    if (!hd_can_send(port))
        return;
    ((hd_packet *)hd_send(port))->header =
        (hd_header){.kind = s->lsu.to_invalidate[cache], .tag = s->lsu.carve_out};
    s->lsu.to_invalidate[cache] = 0;
    take_one_cycle(s);
}

static __attribute__((noinline)) void send_fetch(sm_state *s, const sm_queued *entry)
{
    sm_load_store *lsu = &s->lsu;
    if (!lsu->flight && !hd_texture_has_room(s))
        return;
    take_one_cycle(s);
    if (!lsu->flight) {
        sm_flight *flight = take_flight(s, entry);
        flight->missing = hd_texture_begin(s, entry);
        if (!flight->missing) { /* all of it is border */
            hd_lsu_land_fetch(s, lsu->flight);
            hd_lsu_dequeue(s);
            return;
        }
    }
    hd_header *request = &hd_send_packet(&s->l1_request, 0, HD_PACKET_READ)->header;
    *request = (hd_header){.tag = (uint32_t)lsu->flight << PART_BITS | TEXTURE_PART,
                           .id = hd_request_id(s->residents.setup.index, s->count.requests),
                           .kind = HD_PACKET_READ,
                           .account = s->warps[entry->slot].account};
    bool has_more = hd_texture_request(s, request);
    hd_charge(&s->component, request->account);
    count_request(s, entry, request);
    s->pipe_at = hd_max(s->pipe_at, s->component.now) + 1;
    if (!has_more)
        hd_lsu_dequeue(s);
}

static HD_CLONED_WHOLE void send_first(sm_state *s)
{
    sm_load_store *lsu = &s->lsu;
    if (HD_UNLIKELY(lsu->to_invalidate[TO_L1] | lsu->to_invalidate[TO_CONSTANT])) {
        send_invalidation(s);
        return;
    }
    const sm_queued *entry = &lsu->queue[lsu->first];
    hd_out *port = port_to(s, entry->access.caching == HD_CACHE_CONSTANT);
    if (!(lsu->flight || hd_pool_has_room(&lsu->pool)) || !hd_can_send(port))
        return;
    if (HD_UNLIKELY(entry->access.caching == HD_CACHE_TEXTURE)) {
        send_fetch(s, entry);
        return;
    }
    if (!lsu->flight)
        begin_flight(s, entry);
    coalesce(s, entry, port);
    if (!lsu->lanes_left)
        finish_part(s, &entry->access);
}

void hd_lsu_send(sm_state *s)
{
    send_first(s);
}
