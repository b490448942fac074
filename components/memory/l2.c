/* One slice of L2: sectored, write-back, and the place where atomics happen. A write allocates
 * without reading; DRAM is asked only when a read needs bytes that are not known. Requests for one
 * line are served in the order in which they came. With no capacity, a line stays only while a
 * request needs it.
 * Not modelled: compression, eviction priorities. */
#include "base/clones.h"
#include "components/memory/l2_state.h"
#include "components/user_policy.h"

#define L2_PROBES(X) /* name, bits, unit, help */                       \
    X(hits, 3, "sector/cycle", "Sectors that a kernel's request finds") \
    X(misses, 3, "sector/cycle", "Sectors that it does not")            \
    X(mshrs, 13, "request", "Requests that wait for DRAM")              \
    X(atomic_busy, 1, "bool", "An atomic holds the slice")

static bool l2_init(void *self, const void *setup, hd_arena *arena)
{
    l2_state *s = self;
    s->setup = *(const hd_l2_setup *)setup;
    s->first_listed = HD_NO_LINE;
    uint64_t lines =
        s->param.size ? s->param.size / HD_LINE / s->setup.map.slices.value : s->param.mshrs;
    if (!hd_tags_init(&s->tags, lines, s->param.ways, arena))
        return false;
    s->dirty_ways = (uint32_t)hd_div_ceil(s->tags.ways * s->param.max_dirty, 100);
    s->lines = hd_arena_alloc_dense(arena, hd_tags_count(&s->tags), sizeof *s->lines);
    s->extras = hd_arena_alloc_sparse(arena, hd_tags_count(&s->tags), sizeof *s->extras);
    s->waiting = hd_pool_init(&s->mshrs, s->param.mshrs, sizeof *s->waiting, arena);
    s->waiting_whole = hd_arena_alloc_sparse(arena, s->param.mshrs + 1, sizeof *s->waiting_whole);
    s->next_waiting = hd_arena_alloc(arena, s->param.mshrs + 1, sizeof *s->next_waiting);
    return s->lines && s->extras && s->waiting && s->waiting_whole && s->next_waiting;
}

bool hd_l2_use_policy(hd_user_policy *policy, hd_arena *arena)
{
    return hd_tags_use_policy(&((l2_state *)policy->owner)->tags, policy, arena);
}

static bool in_use(const line_state *line)
{
    return line->awaited || line->first;
}

/* The sectors that a request needs and the line does not have. */
static unsigned lacking(const line_state *line, const hd_header *request)
{
    return request->kind == HD_PACKET_WRITE ? 0 : request->sectors & ~(unsigned)line->whole;
}

static inline void list_if_due(l2_state *s, uint32_t index)
{
    line_state *line = &s->lines[index];
    if (!(line->transient || line->to_clean) || line->listed || in_use(line))
        return;
    line->listed = true;
    s->extras[index].next_listed = HD_NO_LINE;
    *(s->first_listed == HD_NO_LINE ? &s->first_listed : &s->extras[s->last_listed].next_listed) =
        index;
    s->last_listed = index;
}

/* Line `index` is about to become dirty. */
static __attribute__((noinline)) void limit_dirty_lines(l2_state *s, uint32_t index)
{
    uint32_t set = hd_tags_set_of_line(&s->tags, index), dirty = 0, oldest = set;
    for (uint32_t i = set; i < set + s->tags.ways; i++)
        if (s->lines[i].dirty && !s->lines[i].to_clean &&
            (!dirty++ || hd_tags_last_use(&s->tags, i) < hd_tags_last_use(&s->tags, oldest)))
            oldest = i;
    if (dirty >= s->dirty_ways) {
        s->lines[oldest].to_clean = true;
        list_if_due(s, oldest);
    }
}

static hd_packet *ask_dram(l2_state *s, uint32_t index, hd_packet_kind kind, unsigned sectors)
{
    hd_packet *packet = hd_send_packet(&s->miss, 0, kind);
    packet->header = (hd_header){
        .address = hd_tags_address(&s->tags, index),
        .tag = index,
        .client = (uint8_t)hd_remainder(s->setup.slice, s->setup.map.slices_per_channel),
        .kind = (uint8_t)kind,
        .sectors = (uint8_t)sectors,
        .account = s->component.account,
    };
    return packet;
}

/* A dirty line needs room in `miss`. */
static void write_back(l2_state *s, uint32_t index)
{
    line_state *line = &s->lines[index];
    if (line->dirty) {
        hd_packet *write = ask_dram(s, index, HD_PACKET_WRITE, line->dirty);
        hd_l2_known_bytes(s, index, write->written);
        HD_EACH_BIT(sector, line->dirty & ~line->unpublished & 0xFU)
            write->written[sector] = 0;
        memcpy(write->data, hd_tags_data(&s->tags, index), HD_LINE);
        s->count.writebacks += hd_count_bits(line->dirty);
    }
    line->dirty = 0;
    line->unpublished = 0;
    line->to_clean = false;
}

void hd_l2_evict(l2_state *s, uint32_t index)
{
    write_back(s, index);
    if (s->lines[index].copied)
        hd_l2_drop_copy(s, index);
    s->lines[index] = (line_state){.listed = s->lines[index].listed};
    hd_tags_drop(&s->tags, index);
}

static inline void after_use(l2_state *s, uint32_t index)
{
    const line_state *line = &s->lines[index];
    hd_tags_touch(&s->tags, index, in_use(line));
    if (line->to_clean && !line->listed && !in_use(line) && hd_can_send(&s->miss))
        write_back(s, index);
    list_if_due(s, index);
}

static void note_written_bytes(l2_state *s, uint32_t index, const hd_packet *write)
{
    line_state *line = &s->lines[index];
    line->whole |= (uint8_t)hd_whole_sectors(write->written);
    if (!(write->header.sectors & ~line->whole))
        return;
    uint32_t *known = s->extras[index].known;
    for (size_t sector = 0; sector < HD_SECTORS; sector++)
        known[sector] = write->written[sector] | (line->has_parts ? known[sector] : 0);
    line->has_parts = true;
    line->whole |= (uint8_t)hd_whole_sectors(known);
}

static hd_packet *respond(l2_state *s, const hd_header *request, hd_packet_kind kind,
                          hd_cycle delay)
{
    hd_packet *response =
        delay ? hd_send_to(&s->response, 0, delay) : hd_send_packet(&s->response, 0, kind);
    response->header = *request;
    response->header.kind = (uint8_t)kind;
    s->count.responses++;
    return response;
}

static hd_cycle delay_for(l2_state *s, uint32_t index, const hd_header *request)
{
    return request->flags & HD_FAR ? hd_l2_cross(s, index, request) : 0;
}

/* For these two the line lacks nothing, and `response` has room. */

static void serve_read(l2_state *s, uint32_t index, const hd_header *request)
{
    hd_packet *response = respond(s, request, HD_PACKET_DATA, delay_for(s, index, request));
    hd_copy_sectors(response->data, hd_tags_data(&s->tags, index), request->sectors);
}

static void serve_change(l2_state *s, uint32_t index, const hd_packet *request)
{
    const hd_header *header = &request->header;
    line_state *line = &s->lines[index];
    uint8_t *data = hd_tags_data(&s->tags, index);
    const hd_cycle delay = delay_for(s, index, header);
    if (s->dirty_ways < s->tags.ways && !line->dirty && !(header->flags & HD_WRITE_THROUGH))
        limit_dirty_lines(s, index);
    line->dirty |= header->sectors;
    line->unpublished |= header->sectors & 0xFU;
    if (header->kind == HD_PACKET_WRITE) {
        hd_write_line(data, request);
        note_written_bytes(s, index, request);
        if (header->flags & HD_WRITE_THROUGH)
            line->to_clean = true;
        respond(s, header, HD_PACKET_DONE, delay);
        return;
    }
    uint8_t unwanted[HD_LINE], *old = unwanted;
    if (header->kind == HD_PACKET_ATOMIC)
        old = respond(s, header, HD_PACKET_OLD_VALUES, delay + s->param.atomic_latency)->data;
    else
        respond(s, header, HD_PACKET_DONE, delay);
    hd_l2_apply_atomics(s, data, request, old);
}

/* ---- Stages. Each returns whether it did anything. */

/* A fill stays in its port while the requests that waited for it are served, one a cycle. */
static bool take_fill(l2_state *s, hd_packet *fill)
{
    if (!hd_can_send(&s->response))
        return false;
    uint32_t index = fill->header.tag;
    line_state *line = &s->lines[index];
    unsigned fresh = fill->header.sectors & ~(unsigned)line->whole;
    if (line->has_parts)
        HD_EACH_BIT(sector, fresh)
            hd_copy_bytes(hd_tags_data(&s->tags, index), fill->data, sector,
                          ~s->extras[index].known[sector]);
    else
        hd_copy_sectors(hd_tags_data(&s->tags, index), fill->data, fresh);
    line->whole |= (uint8_t)fresh;
    line->awaited &= ~fill->header.sectors & 0xFU;
    fill->header.sectors = 0;

    uint16_t first = line->first;
    if (first && !lacking(line, &s->waiting[first].header)) {
        hd_charge(&s->component, s->waiting[first].header.account);
        if (s->waiting[first].header.kind == HD_PACKET_READ)
            serve_read(s, index, &s->waiting[first].header);
        else
            serve_change(s, index, &s->waiting_whole[first]);
        line->first = s->next_waiting[first];
        hd_pool_give(&s->mshrs, first);
    }
    if (!line->first || lacking(line, &s->waiting[line->first].header)) {
        after_use(s, index);
        hd_take(&s->fill);
    }
    return true;
}

static __attribute__((noinline)) bool tidy_listed_line(l2_state *s)
{
    uint32_t index = s->first_listed;
    line_state *line = &s->lines[index];
    if ((line->transient || line->to_clean) && !in_use(line)) {
        if (line->dirty && !hd_can_send(&s->miss))
            return false;
        if (line->transient)
            hd_l2_evict(s, index);
        else
            write_back(s, index);
    }
    line->listed = false;
    s->first_listed = s->extras[index].next_listed;
    return true;
}

/* Writes back one line a cycle. Lines that a running kernel is waiting for stay. */
static __attribute__((noinline)) bool flush(l2_state *s, const hd_header *request)
{
    if (!hd_can_send(&s->miss) || !hd_can_send(&s->response))
        return false;
    hd_charge(&s->component, request->account);
    while (s->flushed < hd_tags_count(&s->tags)) {
        uint32_t index = s->flushed++;
        if (!hd_tags_holds(&s->tags, index) || in_use(&s->lines[index]))
            continue;
        bool was_dirty = s->lines[index].dirty;
        hd_l2_evict(s, index);
        if (was_dirty)
            return true;
    }
    s->flushed = 0;
    s->count.requests++;
    respond(s, request, HD_PACKET_DONE, 0);
    hd_take(&s->request);
    return true;
}

static void count_request(l2_state *s, const line_state *line, hd_header *request)
{
    unsigned sectors = hd_count_bits(request->sectors);
    s->count.requests++;
    if (request->flags & HD_FOR_COPY) {
        s->count.copy_accesses += sectors;
        return;
    }
    unsigned present = line->whole;
    if (request->kind == HD_PACKET_WRITE) {
        present |= line->dirty;
        s->count.writes += sectors;
        s->count.write_hits += hd_count_bits(request->sectors & present);
    } else if (request->kind != HD_PACKET_READ) {
        s->count.atomics += sectors;
    }
    s->count.accesses += sectors;
    s->count.hits += hd_count_bits(request->sectors & present);
    const unsigned missed = request->sectors & ~present;
    s->count.misses += hd_count_bits(missed);
    if (missed) /* the host would stall on copying a header that it has just changed */
        request->l2_missed = missed & 0xFU;
}

static void wait_on_line(l2_state *s, uint32_t index, const hd_packet *request, unsigned to_fetch)
{
    line_state *line = &s->lines[index];
    uint16_t number = hd_pool_take(&s->mshrs);
    s->waiting[number].header = request->header;
    if (request->header.kind != HD_PACKET_READ)
        s->waiting_whole[number] = *request;
    s->next_waiting[number] = 0;
    *(line->first ? &s->next_waiting[line->last] : &line->first) = number;
    line->last = number;
    if (to_fetch) {
        ask_dram(s, index, HD_PACKET_READ, to_fetch)->header.id = request->header.id;
        line->awaited |= to_fetch & 0xFU;
        s->count.fills += hd_count_bits(to_fetch);
    }
}

/* What a miss on `sectors` asks of DRAM. */
static unsigned to_be_fetched(const l2_state *s, const line_state *line, unsigned sectors)
{
    sectors &= ~(unsigned)line->awaited;
    if (!sectors || s->param.fetch_size == HD_SECTOR)
        return sectors;
    unsigned pairs = sectors | (sectors & 0x5) << 1 | (sectors & 0xA) >> 1;
    return (s->param.fetch_size == HD_LINE ? 0xF : pairs) &
           ~(unsigned)(line->awaited | line->whole);
}

static bool access_line(l2_state *s, uint32_t index, hd_packet *request)
{
    const line_state *line = &s->lines[index];
    unsigned needed = lacking(line, &request->header);
    unsigned to_fetch = to_be_fetched(s, line, needed);
    bool waits = needed || line->first;
    if (waits ? !hd_pool_has_room(&s->mshrs) || (to_fetch && !hd_can_send(&s->miss))
              : !hd_can_send(&s->response))
        return false;
    hd_charge(&s->component, request->header.account);
    count_request(s, line, &request->header);
    if (s->param.partitions > 1 && hd_l2_crosses(s, index, &request->header))
        request->header.flags |= HD_FAR;
    if (waits)
        wait_on_line(s, index, request, to_fetch);
    else if (request->header.kind == HD_PACKET_READ)
        serve_read(s, index, &request->header);
    else
        serve_change(s, index, request);
    after_use(s, index);
    hd_take(&s->request);
    return true;
}

/* HD_NO_LINE if the set can give up none just now. */
static uint32_t allocate(l2_state *s, uint32_t set, const hd_header *request)
{
    uint32_t index = hd_tags_victim(&s->tags, set);
    if (index == HD_NO_LINE || (s->lines[index].dirty && !hd_can_send(&s->miss)))
        return HD_NO_LINE;
    hd_charge(&s->component, request->account);
    hd_l2_evict(s, index);
    hd_tags_assign(&s->tags, index, request->address);
    s->lines[index].transient = !s->param.size || (request->flags & HD_TRANSIENT);
    return index;
}

static bool take_request(l2_state *s, hd_packet *request)
{
    const hd_header *header = &request->header;
    if (header->kind == HD_PACKET_FLUSH)
        return flush(s, header);
    uint32_t set = hd_l2_set_of(s, header->address);
    uint32_t index = hd_tags_find(&s->tags, set, header->address);
    const bool is_new = index == HD_NO_LINE;
    if (is_new && (index = allocate(s, set, header)) == HD_NO_LINE)
        return false;
    return access_line(s, index, request) || is_new;
}

static HD_CLONED_WHOLE hd_cycle l2_tick(void *self, hd_cycle now)
{
    l2_state *s = self;
    if (now < s->free_at)
        return s->free_at;
    bool worked = s->first_listed != HD_NO_LINE && tidy_listed_line(s);
    hd_packet *packet = hd_peek(&s->fill);
    if (packet)
        worked |= take_fill(s, packet);
    else if ((packet = hd_peek(&s->request)))
        worked |= take_request(s, packet);
    bool more = hd_peek(&s->fill) || hd_peek(&s->request) || s->first_listed != HD_NO_LINE;
    return worked && more ? now + 1 : HD_NEVER;
}

static hd_cycle read_l2(void *self, hd_cycle now, void *values, size_t parts)
{
    (void)parts;
    const l2_state *s = self;
    hd_cycle change = HD_NEVER;
    struct {
        L2_PROBES(HD_FIELD)
    } v = {s->count.hits, s->count.misses, hd_pool_in_use(&s->mshrs),
           hd_pending(s->free_at, now, &change)};
    memcpy(values, &v, sizeof v);
    return change;
}

const hd_class hd_l2 = {
    .name = "l2",
    .help = "The L2 cache, in slices; cycles are those of clock.l2",
    .size = sizeof(l2_state),
    .params = HD_PARAMS(l2_state, param, L2_PARAMS),
    .counters = HD_COUNTERS(l2_state, count, L2_COUNTERS),
    .ports = HD_PORTS(HD_IN(l2_state, request, hd_packet), HD_OUT(l2_state, response, hd_packet),
                      HD_OUT(l2_state, miss, hd_packet), HD_IN(l2_state, fill, hd_packet)),
    .probes = (const hd_probe_set[]){{HD_PROBES(L2_PROBES), .read = read_l2}, {0}},
    .init = l2_init,
    .tick = l2_tick,
    .warm = hd_l2_warm,
    .foresee = hd_l2_foresee,
};
