/* An SM's L1 data cache, and its constant cache: sectored and write-through. Lines are allocated
 * when data comes back, or when a store covers whole sectors. A read is answered in parts: the
 * sectors that hit at once, and the others as they arrive.
 * The coalescer has paid for tags and banks, so requests are served as they come.
 * Not modelled: write-back of local memory. */
#include "components/cluster/l1.h"

#include "components/pool.h"
#include "components/tags.h"
#include "components/user_policy.h"

#define CACHE_PARAMS(X, bytes, associativity, misses, queue,                            \
                     cycles) /* name, unit, default, min, max, help */                  \
    X(size, "byte", bytes, 0, 64 * HD_MIB, "Capacity in each SM; 0 for none")           \
    X(ways, "way", associativity, 1, 256, "Associativity")                              \
    X(latency, "cycle", cycles, 3, 10000, "From a load's issue to its use, on a hit")   \
    X(mshrs, "request", misses, 1, 4096, "Reads that can wait for L2")                  \
    X(request_queue, "packet", queue, 1, 4096,                                          \
      "Requests under way from the SM; a line a cycle takes twice the latency")         \
    X(response_queue, "packet", 32, 1, 4096, "Responses under way to the SM")           \
    X(miss_queue, "packet", 16, 1, 4096, "Requests between the cache and the crossbar") \
    X(invalidate_between_kernels, "bool", 1, 0, 1, "Otherwise tags survive, with fresh data")
#define L1_PARAMS(X)                               \
    CACHE_PARAMS(X, 128 * HD_KIB, 8, 512, 256, 28) \
    X(unified, "bool", 1, 0, 1,                    \
      "A kernel's shared memory is carved out of it, leaving at least a tenth")
#define CONSTANT_PARAMS(X)                                           \
    CACHE_PARAMS(X, 64 * HD_KIB, 4, 16, 80, 27)                      \
    X(near_size, "byte", 2 * HD_KIB, 0, 64 * HD_KIB,                 \
      "Of its first level, with lines of 64 bytes; 0 for one level") \
    X(far_latency, "cycle", 62, 0, 10000, "What a hit takes longer if it misses that level")

#define CACHE_COUNTERS(X) /* name, unit, help */                                                 \
    X(accesses, "sector", "Sectors looked up for loads")                                         \
    X(hits, "sector", "Those that were there")                                                   \
    X(misses, "sector", "Those that were not")                                                   \
    X(merged, "sector", "Misses on a sector that had been asked for already")                    \
    X(requests, "packet", "Requests sent to L2: misses, stores and all that bypasses the cache") \
    X(responses, "packet", "Responses taken from L2")
#define L1_COUNTERS(X)                                                   \
    CACHE_COUNTERS(X)                                                    \
    X(writes, "sector", "Sectors of stores that went through the cache") \
    X(write_hits, "sector", "Those that were there")

#define CACHE_PROBES(X) /* name, bits, unit, help */         \
    X(hits, 3, "sector/cycle", "Sectors that a load finds")  \
    X(misses, 3, "sector/cycle", "Sectors that it does not") \
    X(mshrs, 13, "request", "Reads that wait for L2")

/* A request to L2, which one or more of the SM's reads wait for. */
typedef struct {
    uint64_t address;
    uint16_t next;        /* in its bucket */
    uint16_t first, last; /* readers */
    /* Sectors that later reads may share and that will be kept. A store or an invalidation after
     * the request left makes its data too old for that. */
    uint8_t fresh;
} fetch;

typedef struct {
    uint32_t tag, id;
    hd_lanes lanes;
    uint16_t next;
    uint8_t sectors;
} reader;

enum { BUCKETS = 128, NEAR_LINE = 64 };

typedef struct {
    hd_component component;
    hd_in request, fill;
    hd_out response, miss;
    hd_return_path path;
    hd_tags tags;
    uint8_t *valid; /* sectors, for each line */
    bool holds_data;
    uint32_t unacknowledged; /* stores */
    fetch *fetches;
    reader *readers;
    hd_pool fetch_pool, reader_pool;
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
    uint16_t buckets[BUCKETS]; /* fetches, by line */
} cache_state;

static size_t near_lines(const cache_state *s)
{
    return s->constant.near_size / NEAR_LINE;
}

static bool cache_init(void *self, const void *setup, hd_arena *arena)
{
    cache_state *s = self;
    s->path = *(const hd_return_path *)setup;
    if (!hd_tags_init(&s->tags, s->param.size / HD_LINE, s->param.ways, s->component.type == &hd_l1,
                      arena))
        return false;
    if (s->component.type == &hd_constant_cache && near_lines(s) &&
        !(s->near = hd_arena_alloc(arena, near_lines(s), sizeof *s->near)))
        return false;
    s->valid = hd_arena_alloc(arena, hd_tags_count(&s->tags), sizeof *s->valid);
    s->fetches = hd_pool_init(&s->fetch_pool, s->param.mshrs, sizeof *s->fetches, arena);
    s->readers = hd_pool_init(&s->reader_pool, s->param.mshrs, sizeof *s->readers, arena);
    return s->valid && s->fetches && s->readers;
}

bool hd_l1_use_policy(hd_user_policy *policy, hd_arena *arena)
{
    return hd_tags_use_policy(&((cache_state *)policy->owner)->tags, policy, arena);
}

static uint16_t *bucket_of(cache_state *s, uint64_t address)
{
    return &s->buckets[hd_spread(address / HD_LINE, BUCKETS).place];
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
    for (size_t number = 1; number <= s->fetch_pool.issued; number++)
        s->fetches[number].fresh = 0;
}

static void invalidate(cache_state *s)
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
static void carve_out(cache_state *s, uint64_t bytes)
{
    enum { LEAST_PART = 10 };
    uint64_t left =
        hd_max(s->param.size - hd_min(bytes, s->param.size), s->param.size / LEAST_PART);
    uint32_t sets = (uint32_t)hd_max(left / HD_LINE / s->tags.ways, 1);
    if (sets == s->tags.sets)
        return;
    invalidate(s);
    if (s->tags.uses)
        memset(s->tags.words, 0, hd_tags_count(&s->tags) * sizeof *s->tags.words);
    s->tags.sets = sets;
}

/* Brings the sectors into the first level, and returns what that takes. */
static hd_cycle bring_near(cache_state *s, uint64_t address, unsigned sectors)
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

static void respond(cache_state *s, const reader *to, uint64_t address, const uint8_t *data,
                    uint8_t outcome, uint8_t l2_missed)
{
    hd_cycle delay = HD_UNLIKELY(s->near) ? bring_near(s, address, to->sectors) : 0;
    hd_packet *response = hd_send_to(&s->response, 0, delay);
    response->header = (hd_header){.address = address,
                                   .tag = to->tag,
                                   .id = to->id,
                                   .lanes = to->lanes,
                                   .kind = HD_PACKET_DATA,
                                   .sectors = to->sectors,
                                   .l1_outcome = outcome & 3U,
                                   .l2_missed = l2_missed & 0xFU};
    hd_copy_sectors(response->data, data, to->sectors);
}

static void address_to_l2(cache_state *s, hd_header *header)
{
    header->endpoint = s->path.endpoint;
    header->client = s->path.client;
    hd_charge(&s->component, header->account);
    s->count.requests++;
}

/* Takes `sectors` off the request, which stays in its port until none is left. */
static reader split_off(cache_state *s, hd_header *request, unsigned sectors)
{
    hd_charge(&s->component, request->account);
    s->count.accesses += hd_count_bits(sectors);
    request->sectors &= (uint8_t)~sectors;
    return (reader){.tag = request->tag,
                    .id = request->id,
                    .lanes = request->lanes,
                    .sectors = (uint8_t)sectors};
}

static void wait_for(cache_state *s, fetch *f, hd_header *request, unsigned sectors)
{
    uint16_t number = hd_pool_take(&s->reader_pool);
    s->readers[number] = split_off(s, request, sectors);
    s->count.misses += hd_count_bits(sectors);
    *(f->first ? &s->readers[f->last].next : &f->first) = number;
    f->last = number;
}

static void serve_misses(cache_state *s, hd_packet *packet)
{
    hd_header *request = &packet->header;
    uint16_t *bucket = bucket_of(s, request->address);
    for (uint16_t number = *bucket; number; number = s->fetches[number].next) {
        fetch *f = &s->fetches[number];
        unsigned shared = f->address == request->address ? f->fresh & request->sectors : 0;
        if (shared && hd_pool_has_room(&s->reader_pool)) {
            wait_for(s, f, request, shared);
            s->count.merged += hd_count_bits(shared);
        }
    }
    if (!request->sectors || !hd_pool_has_room(&s->reader_pool) || !hd_can_send(&s->miss))
        return;
    uint16_t number = hd_pool_take(&s->fetch_pool); /* there are never more than readers */
    s->fetches[number] =
        (fetch){.address = request->address, .next = *bucket, .fresh = request->sectors};
    *bucket = number;
    hd_packet *miss = hd_send_packet(&s->miss, 0, HD_PACKET_READ);
    miss->header = *request;
    miss->header.tag = number;
    miss->header.l1_outcome = HD_L1_MISSED;
    address_to_l2(s, &miss->header);
    wait_for(s, &s->fetches[number], request, request->sectors);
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
        reader to = split_off(s, request, hits);
        respond(s, &to, request->address, hd_tags_data(&s->tags, line), HD_L1_HIT, 0);
        s->count.hits += hd_count_bits(hits);
        hd_tags_touch(&s->tags, line, false);
    }
    if (request->sectors)
        serve_misses(s, packet);
    if (request->sectors)
        return false;
    hd_take(&s->request);
    return true;
}

/* A plain store updates the cache. Whatever goes past it leaves no older copy behind. */
static bool pass_through(cache_state *s, hd_packet *request)
{
    hd_header *header = &request->header;
    if (!hd_can_send(&s->miss))
        return false;
    address_to_l2(s, header);
    s->unacknowledged += header->kind == HD_PACKET_WRITE || header->kind == HD_PACKET_REDUCE;

    for (uint16_t number = *bucket_of(s, header->address); number; number = s->fetches[number].next)
        if (s->fetches[number].address == header->address)
            s->fetches[number].fresh &= (uint8_t)~header->sectors;
    uint32_t line = find(s, header->address);
    if (header->kind == HD_PACKET_WRITE && !(header->flags & HD_PAST_L1) && s->tags.ways)
        store(s, line, request);
    else if (line != HD_NO_LINE)
        s->valid[line] &= (uint8_t)~header->sectors;

    header->flags |= HD_PAST_L1;
    hd_forward(&s->request, &s->miss, 0, 0);
    return true;
}

static bool serve(cache_state *s, hd_packet *request)
{
    const hd_header *header = &request->header;
    if (header->kind == HD_PACKET_READ && !(header->flags & HD_PAST_L1) && s->tags.ways)
        return serve_read(s, request);
    if (header->kind != HD_PACKET_INVALIDATE && header->kind != HD_PACKET_NEW_KERNEL)
        return pass_through(s, request);
    if (header->kind == HD_PACKET_INVALIDATE || s->param.invalidate_between_kernels)
        invalidate(s);
    if (s->component.type == &hd_l1 && s->param.unified && s->tags.ways)
        carve_out(s, header->tag);
    hd_take(&s->request);
    return true;
}

/* Serves one of the fill's readers, and returns whether that was the last. */
static bool serve_fill(cache_state *s, hd_packet *fill)
{
    uint32_t number = fill->header.tag;
    fetch *f = &s->fetches[number];
    if (f->fresh)
        keep(s, find(s, f->address), f->address, fill->data, f->fresh);
    f->fresh = 0;
    const reader *first = &s->readers[f->first];
    respond(s, first, f->address, fill->data, fill->header.l1_outcome, fill->header.l2_missed);
    fill->header.l1_outcome = HD_L1_MERGED; /* only the first reader asked for it */
    hd_pool_give(&s->reader_pool, f->first);
    f->first = first->next;
    if (f->first)
        return false;

    uint16_t *link = bucket_of(s, f->address);
    while (*link != number)
        link = &s->fetches[*link].next;
    *link = f->next;
    hd_pool_give(&s->fetch_pool, number);
    return true;
}

static bool take_from_l2(cache_state *s)
{
    hd_packet *packet = hd_peek(&s->fill);
    if (!packet || !hd_can_send(&s->response))
        return false;
    bool passes = packet->header.flags & HD_PAST_L1;
    if (!passes && !serve_fill(s, packet))
        return true;
    hd_charge(&s->component, packet->header.account);
    s->count.responses++;
    s->unacknowledged -= packet->header.kind == HD_PACKET_DONE;
    if (passes)
        hd_forward(&s->fill, &s->response, 0, 0);
    else
        hd_take(&s->fill);
    return true;
}

/* For the host's cache: the tags of a request that is some way off, and then its data. */
static void look_ahead(const cache_state *s)
{
    enum { NEAR = 2, FAR = 5 };
    if (hd_in_count(&s->request) <= NEAR)
        return;
    const hd_header *header = hd_in_at(&s->request, NEAR);
    uint32_t line = header->kind == HD_PACKET_READ ? find(s, header->address) : HD_NO_LINE;
    if (line != HD_NO_LINE)
        hd_prefetch_bytes(hd_tags_data(&s->tags, line), HD_LINE);
    if (hd_in_count(&s->request) > FAR) {
        uint32_t set = hd_tags_set(
            &s->tags, ((const hd_header *)hd_in_at(&s->request, FAR))->address / HD_LINE);
        hd_tags_prefetch(&s->tags, set);
        hd_prefetch_line(&s->valid[set]);
    }
}

static hd_cycle cache_tick(void *self, hd_cycle now)
{
    cache_state *s = self;
    bool filled = take_from_l2(s);
    for (hd_packet *request; (request = hd_peek(&s->request)) && serve(s, request);)
        look_ahead(s);
    return filled && hd_peek(&s->fill) ? now + 1 : HD_NEVER;
}

/* Fills come unannounced, so a cache that expects many has all its tags at hand. */
static void cache_warm(const void *self)
{
    enum { MOST_PER_FETCH = 256 /* bytes */ };
    const cache_state *s = self;
    size_t bytes = hd_tags_count(&s->tags) * sizeof *s->tags.words;
    hd_prefetch_bytes(&s->fetch_pool, sizeof *s - offsetof(cache_state, fetch_pool));
    if (bytes > (size_t)hd_pool_in_use(&s->fetch_pool) * MOST_PER_FETCH)
        return;
    hd_prefetch_bytes(s->tags.words, bytes);
    hd_prefetch_bytes(s->valid, hd_tags_count(&s->tags));
    hd_prefetch_bytes(s->fetches, s->fetch_pool.issued * sizeof *s->fetches);
    hd_prefetch_bytes(s->readers, s->reader_pool.issued * sizeof *s->readers);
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
    } v = {s->count.hits, s->count.misses, hd_pool_in_use(&s->reader_pool)};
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
    .probes = cache_probes, .init = cache_init, .tick = cache_tick, .warm = cache_warm

const hd_class hd_l1 = {
    .name = "l1", .help = "Each SM's data cache", CACHE_CLASS(L1_PARAMS, L1_COUNTERS)};
const hd_class hd_constant_cache = {.name = "constant",
                                    .help = "Each SM's constant cache",
                                    CACHE_CLASS(CONSTANT_PARAMS, CACHE_COUNTERS)};
