/* An SM's L1 data cache, and its constant cache: sectored and write-through. Lines are allocated
 * when data comes back, or when a store covers whole sectors. A read is answered in parts: the
 * sectors that hit at once, and the others as they arrive.
 * The coalescer has paid for tags and banks, so requests are served as they come.
 * Stores to local memory go through too, as hit rates in silicon's L2 show. */
#include "components/cluster/l1.h"

#include "base/clones.h"
#include "components/cluster/l1_declarations.h"
#include "components/cluster/write_buffer.h"
#include "components/pool.h"
#include "components/tags.h"
#include "components/user_policy.h"

/* A read of the SM's that waits for L2. The one that made the request also stands for it, until all
 * that share it have been served. A store that has joined another waits in one of these too. */
typedef struct {
    alignas(32) uint64_t address;
    uint32_t tag, id;
    hd_lanes lanes;
    uint16_t next_reader;
    uint8_t sectors; /* 0 once it has been served */
    /* Of a request: sectors that later reads may share and that will be kept. A store or an
     * invalidation after it left makes its data too old for that. */
    uint8_t fresh;
    uint16_t next_in_bucket, last_reader;
} reader;

/* A request to L2 keeps the SM's tag in its low bits, below a reader's number. */
enum { SM_TAG_BITS = 16 };
enum { BUCKET_BITS = 10, NEAR_LINE = 64 };

typedef struct {
    hd_component component;
    hd_in request, fill;
    hd_out response, miss;
    hd_return_path path;
    hd_tags tags;
    uint8_t *valid; /* sectors, for each line */
    bool holds_data;
    uint32_t unacknowledged; /* stores */
    reader *readers;
    hd_pool pool;
    hd_write_buffer buffer;
    bool is_buffers_turn; /* at the way to L2 */
    bool awaits_buffer;   /* the first request cannot go on until a store has left it */
    struct {
        L1_COUNTERS(HD_FIELD)
    } count;
    uint64_t *near; /* a constant cache's first level: the number of the line in each place */
    union {         /* they start alike */
        struct {
            L1_PARAMS(HD_FIELD)
        } param;
        struct {
            CONSTANT_PARAMS(HD_FIELD)
        } constant;
    };
    uint16_t buckets[1 << BUCKET_BITS]; /* fetches, by line */
} cache_state;

static size_t near_lines(const cache_state *s)
{
    return s->constant.near_size / NEAR_LINE;
}

static bool cache_init(void *self, const void *setup, hd_arena *arena)
{
    cache_state *s = self;
    s->path = *(const hd_return_path *)setup;
    if (!hd_tags_init(&s->tags, s->param.size / HD_LINE, s->param.ways, arena))
        return false;
    if (s->component.type == &hd_constant_cache && near_lines(s) &&
        !(s->near = hd_arena_alloc(arena, near_lines(s), sizeof *s->near)))
        return false;
    if (s->component.type == &hd_l1 &&
        !hd_write_buffer_init(&s->buffer, s->param.write_buffer, arena))
        return false;
    s->valid = hd_arena_alloc(arena, hd_tags_count(&s->tags), sizeof *s->valid);
    s->readers = hd_pool_init(&s->pool, s->param.mshrs, sizeof *s->readers, arena);
    return s->valid && s->readers;
}

bool hd_l1_use_policy(hd_user_policy *policy, hd_arena *arena)
{
    return hd_tags_use_policy(&((cache_state *)policy->owner)->tags, policy, arena);
}

static size_t bucket_of(uint64_t address)
{
    return address / HD_LINE * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS);
}

static uint32_t find(const cache_state *s, uint64_t address)
{
    return hd_tags_find(&s->tags, hd_tags_set(&s->tags, address / HD_LINE), address);
}

/* `line` is what find() gives for the address. */
static void keep(cache_state *s, uint32_t line, uint64_t address, const uint8_t *data,
                 unsigned sectors)
{
    if (line == HD_NO_LINE) {
        line = hd_tags_victim(&s->tags, hd_tags_set(&s->tags, address / HD_LINE));
        hd_tags_assign(&s->tags, line, address);
        s->valid[line] = 0;
    }
    hd_copy_sectors(hd_tags_data(&s->tags, line), data, sectors);
    s->valid[line] |= (uint8_t)sectors;
    s->holds_data = true;
    hd_tags_touch(&s->tags, line, false);
}

static void spoil_all_fetches(cache_state *s)
{
    for (size_t number = 1; number <= s->pool.issued; number++)
        s->readers[number].fresh = 0;
}

static __attribute__((noinline)) void invalidate(cache_state *s)
{
    if (s->holds_data)
        memset(s->valid, 0, hd_tags_count(&s->tags));
    if (s->holds_data && s->tags.user) /* unlike LRU, it might never evict the empty lines */
        memset(s->tags.words, 0, hd_tags_count(&s->tags) * sizeof *s->tags.words);
    if (s->holds_data && s->near)
        memset(s->near, 0, near_lines(s) * sizeof *s->near);
    s->holds_data = false;
    spoil_all_fetches(s);
}

/* Gives up whole sets. Lines would then belong in others, so a change empties the cache. */
static __attribute__((noinline)) void carve_out(cache_state *s, uint64_t bytes)
{
    enum { LEAST_PART = 10 };
    uint64_t left =
        hd_max(s->param.size - hd_min(bytes, s->param.size), s->param.size / LEAST_PART);
    uint32_t sets = (uint32_t)hd_max(left / HD_LINE / s->tags.ways, 1);
    if (sets == s->tags.sets.value)
        return;
    invalidate(s);
    if (s->tags.uses)
        memset(s->tags.words, 0, hd_tags_count(&s->tags) * sizeof *s->tags.words);
    s->tags.sets = hd_divisor_of(sets);
}

/* Brings the sectors into the first level, and returns what that takes. */
static __attribute__((noinline)) hd_cycle bring_near(cache_state *s, uint64_t address,
                                                     unsigned sectors)
{
    hd_cycle delay = 0;
    HD_EACH_BIT(sector, sectors) {
        uint64_t number = (address + sector * HD_SECTOR) / NEAR_LINE;
        uint64_t *place = &s->near[number % near_lines(s)];
        delay = *place == number ? delay : s->constant.far_latency;
        *place = number;
    }
    return delay;
}

static inline hd_cycle delay_for(cache_state *s, uint64_t address, unsigned sectors)
{
    return HD_UNLIKELY(s->near) ? bring_near(s, address, sectors) : 0;
}

/* Sends some sectors of a line, under a copy of `header`. */
static inline hd_header *respond(cache_state *s, const hd_header *header, const uint8_t *data,
                                 unsigned sectors)
{
    hd_packet *response = hd_send_to(&s->response, 0, delay_for(s, header->address, sectors));
    response->header = *header;
    response->header.kind = HD_PACKET_DATA;
    response->header.sectors = (uint8_t)sectors;
    hd_copy_sectors(response->data, data, sectors);
    return &response->header;
}

static void address_to_reader(hd_header *header, const reader *r, bool asked_for_it)
{
    header->tag = r->tag;
    header->id = r->id;
    header->lanes = r->lanes;
    header->sectors = r->sectors;
    if (!asked_for_it)
        header->l1_outcome = HD_L1_MERGED;
}

static void address_to_l2(cache_state *s, hd_header *header)
{
    header->endpoint = s->path.endpoint;
    header->client = s->path.client;
    s->is_buffers_turn = true;
    hd_charge(&s->component, header->account);
    s->count.requests++;
}

/* Takes `sectors` off the request, which stays in its port until none is left. */
static void split_off(cache_state *s, hd_header *request, unsigned sectors)
{
    hd_charge(&s->component, request->account);
    s->count.accesses += hd_count_bits(sectors);
    request->sectors &= (uint8_t)~sectors;
}

static inline uint16_t remember(cache_state *s, const hd_header *request, unsigned sectors)
{
    uint16_t number = hd_pool_take(&s->pool);
    /* Field by field: the host would stall on copying a structure that it has just put together. */
    reader *r = memset(&s->readers[number], 0, sizeof *r);
    r->address = request->address;
    r->tag = request->tag;
    r->id = request->id;
    r->lanes = request->lanes;
    r->sectors = (uint8_t)sectors;
    return number;
}

static inline uint16_t add_reader(cache_state *s, hd_header *request, unsigned sectors)
{
    uint16_t number = remember(s, request, sectors);
    split_off(s, request, sectors);
    s->count.misses += hd_count_bits(sectors);
    return number;
}

/* Requests for one line stay in order. */
static bool can_go_to_l2(cache_state *s, const hd_header *request)
{
    s->awaits_buffer = hd_buffered_write(&s->buffer, request->address);
    return hd_can_send(&s->miss) && !s->awaits_buffer;
}

static void serve_misses(cache_state *s, hd_header *request)
{
    uint16_t *bucket = &s->buckets[bucket_of(request->address)];
    for (uint16_t number = *bucket; number; number = s->readers[number].next_in_bucket) {
        reader *fetch = &s->readers[number];
        unsigned shared = fetch->address == request->address ? fetch->fresh & request->sectors : 0;
        if (shared && hd_pool_has_room(&s->pool)) {
            uint16_t added = add_reader(s, request, shared);
            s->readers[fetch->last_reader].next_reader = added;
            fetch->last_reader = added;
            s->count.merged += hd_count_bits(shared);
        }
    }
    if (!request->sectors || !hd_pool_has_room(&s->pool) || !can_go_to_l2(s, request))
        return;
    hd_header *miss = &hd_send_packet(&s->miss, 0, HD_PACKET_READ)->header;
    *miss = *request;
    uint16_t number = add_reader(s, request, request->sectors);
    reader *fetch = &s->readers[number];
    fetch->fresh = miss->sectors;
    fetch->last_reader = number;
    fetch->next_in_bucket = *bucket;
    *bucket = number;
    miss->tag = (uint32_t)number << SM_TAG_BITS | (uint16_t)request->tag;
    miss->l1_outcome = HD_L1_MISSED;
    address_to_l2(s, miss);
}

static void store(cache_state *s, uint32_t line, const hd_packet *request)
{
    unsigned sectors = request->header.sectors, whole = hd_whole_sectors(request->written);
    s->count.writes += hd_count_bits(sectors);
    if (line != HD_NO_LINE) {
        s->count.write_hits += hd_count_bits(sectors & s->valid[line]);
        if (whole != sectors)
            hd_write_line(hd_tags_data(&s->tags, line), request);
    }
    if (whole)
        keep(s, line, request->header.address, request->data, whole);
}

/* These return whether the request has left its port. */

static bool serve_read(cache_state *s, hd_packet *packet)
{
    hd_header *request = &packet->header;
    uint32_t line = find(s, request->address);
    unsigned hits = line == HD_NO_LINE ? 0 : s->valid[line] & request->sectors;
    if (hits) {
        if (!hd_can_send(&s->response))
            return false;
        respond(s, request, hd_tags_data(&s->tags, line), hits)->l1_outcome = HD_L1_HIT;
        split_off(s, request, hits);
        s->count.hits += hd_count_bits(hits);
        hd_tags_touch(&s->tags, line, false);
    }
    if (request->sectors && hd_pool_has_room(&s->pool))
        serve_misses(s, request);
    if (request->sectors)
        return false;
    hd_take(&s->request);
    return true;
}

/* A plain store updates the cache. Whatever goes past it leaves no older copy behind. */
static void note_passing(cache_state *s, hd_packet *request)
{
    hd_header *header = &request->header;
    hd_charge(&s->component, header->account);
    for (uint16_t number = s->buckets[bucket_of(header->address)]; number;
         number = s->readers[number].next_in_bucket)
        if (s->readers[number].address == header->address)
            s->readers[number].fresh &= (uint8_t)~header->sectors;
    uint32_t line = find(s, header->address);
    if (header->kind == HD_PACKET_WRITE && !(header->flags & HD_PAST_L1) && s->tags.ways)
        store(s, line, request);
    else if (line != HD_NO_LINE)
        s->valid[line] &= (uint8_t)~header->sectors;
    header->flags |= HD_PAST_L1;
}

static bool pass_through(cache_state *s, hd_packet *request)
{
    hd_header *header = &request->header;
    if (!can_go_to_l2(s, header))
        return false;
    address_to_l2(s, header);
    s->unacknowledged += header->kind == HD_PACKET_WRITE || header->kind == HD_PACKET_REDUCE;
    note_passing(s, request);
    hd_forward(&s->request, &s->miss, 0, 0);
    return true;
}

/* The stores that join another are chained from the top of its tag. */
static bool serve_write(cache_state *s, hd_packet *request)
{
    hd_header *header = &request->header;
    hd_packet *earlier = hd_buffered_write(&s->buffer, header->address);
    if (earlier) {
        s->awaits_buffer =
            !hd_pool_has_room(&s->pool) || earlier->header.account != header->account;
        if (s->awaits_buffer)
            return false;
        uint16_t number = remember(s, header, header->sectors);
        s->readers[number].next_reader = (uint16_t)(earlier->header.tag >> SM_TAG_BITS);
        earlier->header.tag = (uint32_t)number << SM_TAG_BITS | (uint16_t)earlier->header.tag;
        note_passing(s, request);
        hd_merge_write(earlier, request);
    } else if (hd_whole_sectors(request->written) == header->sectors || !s->buffer.size ||
               (!s->buffer.count && !s->param.write_hold && hd_can_send(&s->miss))) {
        return pass_through(s, request);
    } else {
        s->awaits_buffer = s->buffer.count == s->buffer.size;
        if (s->awaits_buffer)
            return false;
        s->unacknowledged++;
        note_passing(s, request);
        hd_buffer_write(&s->buffer, request, s->component.now + s->param.write_hold);
    }
    hd_take(&s->request);
    return true;
}

static bool send_buffered(cache_state *s)
{
    if (!s->buffer.count || (hd_buffer_due(&s->buffer) > s->component.now && !s->awaits_buffer) ||
        !hd_can_send(&s->miss))
        return false;
    hd_packet *write = hd_send(&s->miss);
    *write = *hd_unbuffer_write(&s->buffer);
    address_to_l2(s, &write->header);
    s->is_buffers_turn = s->awaits_buffer = false;
    return true;
}

static bool serve(cache_state *s, hd_packet *request)
{
    const hd_header *header = &request->header;
    if (header->kind == HD_PACKET_READ && !(header->flags & HD_PAST_L1) && s->tags.ways)
        return serve_read(s, request);
    if (header->kind == HD_PACKET_WRITE && !(header->flags & HD_PAST_L1))
        return serve_write(s, request);
    if (header->kind != HD_PACKET_INVALIDATE && header->kind != HD_PACKET_NEW_KERNEL)
        return pass_through(s, request);
    if (header->kind == HD_PACKET_INVALIDATE || s->param.invalidate_between_kernels)
        invalidate(s);
    if (s->component.type == &hd_l1 && s->param.unified && s->tags.ways)
        carve_out(s, header->tag);
    hd_take(&s->request);
    return true;
}

static void end_fetch(cache_state *s, uint32_t number)
{
    uint16_t *link = &s->buckets[bucket_of(s->readers[number].address)];
    while (*link != number)
        link = &s->readers[*link].next_in_bucket;
    *link = s->readers[number].next_in_bucket;
    hd_pool_give(&s->pool, number);
}

static void count_response(cache_state *s, const hd_header *response)
{
    hd_charge(&s->component, response->account);
    s->count.responses++;
}

/* Serves one of the fill's readers. The last gets the packet itself. */
static void serve_fill(cache_state *s, hd_packet *fill)
{
    hd_header *header = &fill->header;
    uint32_t number = header->tag >> SM_TAG_BITS;
    reader *fetch = &s->readers[number];
    if (fetch->fresh)
        keep(s, find(s, fetch->address), fetch->address, fill->data, fetch->fresh);
    fetch->fresh = 0;
    reader *to = fetch->sectors ? fetch : &s->readers[fetch->next_reader];
    bool is_last = !to->next_reader;
    address_to_reader(is_last ? header : respond(s, header, fill->data, to->sectors), to,
                      to == fetch);
    if (to != fetch) {
        hd_pool_give(&s->pool, fetch->next_reader);
        fetch->next_reader = to->next_reader;
    }
    fetch->sectors = 0;
    hd_prefetch_line(&s->readers[s->readers[fetch->next_reader].next_reader]);
    if (!is_last)
        return;
    end_fetch(s, number);
    count_response(s, header);
    hd_forward(&s->fill, &s->response, 0, delay_for(s, header->address, header->sectors));
}

/* Answers the stores that joined this one, as far as the port has room. Returns whether it still
 * has. */
static bool acknowledge_joined(cache_state *s, hd_header *done)
{
    for (uint32_t number; (number = done->tag >> SM_TAG_BITS);) {
        const reader *joined = &s->readers[number];
        hd_header *response = &hd_send_packet(&s->response, 0, HD_PACKET_DONE)->header;
        *response = *done;
        address_to_reader(response, joined, false);
        done->tag = (uint32_t)joined->next_reader << SM_TAG_BITS | (uint16_t)done->tag;
        hd_pool_give(&s->pool, number);
        if (!hd_can_send(&s->response))
            return false;
    }
    return true;
}

static bool take_from_l2(cache_state *s)
{
    hd_packet *packet = hd_peek(&s->fill);
    if (!packet || !hd_can_send(&s->response))
        return false;
    if (!(packet->header.flags & HD_PAST_L1)) {
        serve_fill(s, packet);
        return true;
    }
    if (!acknowledge_joined(s, &packet->header))
        return false;
    count_response(s, &packet->header);
    s->unacknowledged -= packet->header.kind == HD_PACKET_DONE;
    hd_forward(&s->fill, &s->response, 0, 0);
    return true;
}

/* ---- The host's cache */

static void foresee_lookup(const cache_state *s, const hd_packet *packet)
{
    const hd_header *header = &packet->header;
    hd_prefetch_payload(packet);
    if (header->kind == HD_PACKET_DONE)
        return;
    uint32_t set = hd_tags_set(&s->tags, header->address / HD_LINE);
    hd_tags_prefetch(&s->tags, set);
    hd_prefetch_line(&s->valid[set]);
    hd_prefetch_line(&s->buckets[bucket_of(header->address)]);
    if (header->kind == HD_PACKET_DATA)
        hd_prefetch_line(&s->readers[header->tag >> SM_TAG_BITS]);
}

/* Where a line is, or will be kept. */
static void foresee_data(const cache_state *s, const hd_header *header)
{
    if (header->flags & HD_PAST_L1)
        return;
    uint32_t set = hd_tags_set(&s->tags, header->address / HD_LINE);
    uint32_t line = hd_tags_find(&s->tags, set, header->address);
    if (line == HD_NO_LINE && header->kind != HD_PACKET_READ)
        line = hd_tags_oldest(&s->tags, set);
    hd_tags_prefetch_data(&s->tags, line == HD_NO_LINE ? 0 : line, header->sectors);
    hd_prefetch_line(&s->readers[s->buckets[bucket_of(header->address)]]);
    if (header->kind == HD_PACKET_DATA)
        hd_prefetch_line(&s->readers[s->readers[header->tag >> SM_TAG_BITS].next_reader]);
}

/* The crossbar tells each cache of what is coming for all. */
static HD_CLONED_WHOLE void cache_foresee(const void *self, const hd_in *in,
                                          const hd_forecast *forecast)
{
    const cache_state *s = self;
    hd_entry own[HD_MOST_FORESEEN];
    hd_forecast answers = {own, 0, forecast->end, forecast->step};
    if (in == &s->fill && !s->miss.sent)
        return;
    hd_pool_prefetch(&s->pool);
    for (size_t i = 0; i < forecast->count; i++) {
        const hd_packet *packet = forecast->entries[i].message;
        if (in == &s->fill && packet->header.client != s->path.client)
            continue;
        own[answers.count++] = forecast->entries[i];
        if (forecast->step == HD_FIRST_STEP)
            foresee_lookup(s, packet);
        else
            foresee_data(s, &packet->header);
    }
    if (in == &s->fill)
        hd_foretell(&s->response, &answers);
}

static void cache_warm(const void *self, hd_warming_step step)
{
    enum { USUAL_MISSES = 16 }; /* in a turn */
    const cache_state *s = self;
    if (!s->miss.sent)
        return;
    if (step == HD_FIRST_STEP)
        hd_prefetch_bytes(&s->path, offsetof(cache_state, buckets) - offsetof(cache_state, path));
    else
        hd_pool_prefetch_items(&s->pool, hd_min(hd_pool_in_use(&s->pool) + 2, USUAL_MISSES),
                               s->readers, sizeof *s->readers, 1);
}

/* ---- The component */

static bool serve_first(cache_state *s)
{
    hd_packet *request = hd_peek(&s->request);
    return request && serve(s, request);
}

static HD_CLONED_WHOLE hd_cycle cache_tick(void *self, hd_cycle now)
{
    cache_state *s = self;
    bool filled = take_from_l2(s);
    if (s->is_buffers_turn)
        send_buffered(s);
    while (serve_first(s) || send_buffered(s))
        continue;
    if (filled && hd_peek(&s->fill))
        return now + 1;
    return hd_buffer_due(&s->buffer) > now ? hd_buffer_due(&s->buffer) : HD_NEVER;
}

void hd_l1_refresh(hd_component *cache, hd_line_reader *read, void *context)
{
    cache_state *s = (cache_state *)cache;
    if (s->param.invalidate_between_kernels)
        return;
    /* Memory is older than this cache while a running kernel's stores are on their way. */
    if (s->unacknowledged)
        invalidate(s);
    spoil_all_fetches(s);
    for (uint32_t line = 0; s->holds_data && line < hd_tags_count(&s->tags); line++)
        if (s->valid[line])
            read(context, hd_tags_address(&s->tags, line), hd_tags_data(&s->tags, line));
}

static hd_cycle read_cache(void *self, hd_cycle now, void *values, size_t parts)
{
    (void)now, (void)parts;
    const cache_state *s = self;
    struct {
        CACHE_PROBES(HD_FIELD)
    } v = {s->count.hits, s->count.misses, hd_pool_in_use(&s->pool)};
    memcpy(values, &v, sizeof v);
    return HD_NEVER;
}

static const hd_probe_set cache_probes[] = {{HD_PROBES(CACHE_PROBES), .read = read_cache}, {0}};

#define CACHE_CLASS(PARAMS, COUNTERS)                                                              \
    .size = sizeof(cache_state), .params = HD_PARAMS(cache_state, param, PARAMS),                  \
    .counters = HD_COUNTERS(cache_state, count, COUNTERS),                                         \
    .ports =                                                                                       \
        HD_PORTS(HD_IN(cache_state, request, hd_packet), HD_OUT(cache_state, response, hd_packet), \
                 HD_OUT(cache_state, miss, hd_packet), HD_IN(cache_state, fill, hd_packet)),       \
    .probes = cache_probes, .init = cache_init, .tick = cache_tick, .warm = cache_warm,            \
    .foresee = cache_foresee

const hd_class hd_l1 = {
    .name = "l1", .help = "Each SM's data cache", CACHE_CLASS(L1_PARAMS, L1_COUNTERS)};
const hd_class hd_constant_cache = {.name = "constant",
                                    .help = "Each SM's constant cache",
                                    CACHE_CLASS(CONSTANT_PARAMS, CACHE_COUNTERS)};
