/* The bridge from L2 to someone else's memory. It cuts each request into the transfers that the bus
 * takes, and lets them end in any order. Since a bus may reorder them too, a request waits while an
 * earlier one for its line is under way, unless both read.
 * Not modelled: address translation beyond the window, snooping, atomics on the bus. */
#include "components/memory/bridge.h"

#include "base/list.h"
#include "components/control.h"
#include "components/pool.h"
#include "ports/follower.h"

#include <inttypes.h>
#include <stdlib.h>

#define BUS_PARAMS(X) /* name, unit, default, min, max, help */                                   \
    X(ports, "socket", 1, 1, HD_MAX_BUS_PORTS, "Initiator sockets; L2 slices are dealt to them")  \
    X(timing, "approximate|loose", 0, 0, 1, "Non-blocking transport, or blocking")                \
    X(base, "byte", 0, 0, INT64_MAX, "Bus address of device memory, until a driver sets it")      \
    X(latency, "cycle", 64, 1, 10000, "Between L2 and a socket, each way")                        \
    X(outstanding, "request", 1024, 1, 16384, "Requests of up to a line under way at one socket") \
    X(min_length, "byte", 1, 1, HD_LINE, "Shortest transaction; a power of two")                  \
    X(max_length, "byte", HD_LINE, 1, HD_LINE, "Longest transaction; a power of two")             \
    X(byte_enables, "bool", 0, 0, 1, "Whether partial writes use byte enables")                   \
    X(debug, "bool", 1, 0, 1, "Whether the back door tries debug transport")                      \
    X(dmi, "bool", 1, 0, 1, "Whether loose timing takes the direct pointers that it is offered")  \
    X(response_time, "cycle", 0, 0, 10000, "From BEGIN_RESP to END_RESP")                         \
    X(early_completion, "bool", 0, 0, 1,                                                          \
      "Answer BEGIN_RESP with TLM_COMPLETED, and send no END_RESP")                               \
    X(timeout, "cycle", 2000000, 1, UINT64_C(1) << 40,                                            \
      "Wait for the oldest request's response, after which it counts as dropped")

#define BUS_COUNTERS(X) /* name, unit, help */                              \
    X(requests, "request", "Reads and writes served, of up to a line each") \
    X(transactions, "transaction", "Sent onto the bus")                     \
    X(bytes_read, "byte", "Length of those that read")                      \
    X(bytes_written, "byte", "Length of those that wrote")                  \
    X(wait, "cycle", "Time on the bus, summed over requests")

#define BUS_PROBES(X) /* name, bits, unit, help */      \
    X(outstanding, 15, "request", "Requests under way") \
    X(transactions, 16, "transaction/cycle", "Handed to the socket")

enum { BUCKETS = 4096, TICKET_BITS = 8 };

typedef struct {
    hd_header header;
    uint8_t data[HD_LINE];
    hd_bytes known;     /* the bytes of `data` that are as new as memory's, or newer */
    hd_bytes unwritten; /* those that are still to be sent */
    uint64_t address;   /* on the bus */
    hd_cycle began, ready;
    uint16_t transfers;    /* under way */
    uint16_t older, newer; /* among all requests */
    uint16_t next_in_bucket, next_ready;
    bool from_control;
} request;

typedef struct {
    hd_component component;
    hd_in request, control;
    hd_out response, reply, notice;
    hd_bridge_setup setup;
    hd_bus_port *port;
    request *requests; /* number 0 closes the ring of `older` and `newer` */
    hd_pool pool;
    uint16_t *buckets; /* of the requests, by line */
    uint16_t first_ready, last_ready;
    uint32_t writes;      /* among the requests */
    hd_cycle oldest_from; /* when the oldest became so */
    struct {
        HD_LIST(hd_range) ranges;
        size_t done;
        hd_cycle from;
    } backlog; /* what the back door has written to the mirror, and not yet to memory */
    hd_cycle fails_at;
    bool failed;
    hd_notice *failure;
    struct {
        BUS_COUNTERS(HD_FIELD)
    } count;
    struct {
        BUS_PARAMS(HD_FIELD)
    } param;
} bridge_state;

static bool writes(const hd_header *header)
{
    return header->kind == HD_PACKET_WRITE;
}

static uint32_t word_of(hd_bytes bytes, size_t sector)
{
    return (uint32_t)(bytes >> sector * HD_SECTOR);
}

/* ---- Failing. The first failure stands, and the bridge does nothing after it. */

#define FAIL(s, cycle, trouble, address, status, ...)        \
    do {                                                     \
        if (begin_failure(s, cycle, trouble, address))       \
            hd_error_set((s)->failure, status, __VA_ARGS__); \
    } while (0)

static bool begin_failure(bridge_state *s, hd_cycle cycle, hd_bus_trouble trouble, uint64_t address)
{
    if (s->setup.bus->trouble != HD_BUS_WORKS)
        return false;
    s->setup.bus->trouble = trouble;
    s->setup.bus->troubled = address;
    s->fails_at = cycle;
    return true;
}

static const char *verb(const request *r)
{
    return writes(&r->header) ? "write" : "read";
}

static void fail_outside(bridge_state *s, const request *r)
{
    FAIL(s, s->component.now, HD_BUS_OUTSIDE, r->header.address, HD_ERROR_ILLEGAL_ADDRESS,
         "%s: a %s of %s at 0x%" PRIx64 " does not fit in the window of %" PRIu64
         " bytes on the bus; raise dram.size or, in an SoC, MEMORY_SIZE and RESERVED_SIZE",
         s->port->name, verb(r), r->header.address >= HD_LOCAL_BASE ? "local memory" : "the line",
         r->header.address, s->setup.bus->size);
}

/* Returns when to look again. */
static hd_cycle watch_oldest(bridge_state *s, hd_cycle now)
{
    const request *r = &s->requests[s->requests[0].newer];
    if (!r->transfers)
        return HD_NEVER;
    if (now < s->oldest_from + s->param.timeout)
        return s->oldest_from + s->param.timeout;
    FAIL(s, now, HD_BUS_SILENT, r->address, HD_ERROR_DEADLOCK,
         "%s: no response to the %s of the line at bus address 0x%" PRIx64
         ", begun in cycle %" PRIu64 ", within bus.timeout=%" PRIu64
         " cycles; the target has dropped it, or needs a longer timeout",
         s->port->name, verb(r), r->address, r->began, s->param.timeout);
    return now + 1;
}

/* ---- Transfers */

static void mark_ready(bridge_state *s, uint16_t number)
{
    request *requests = s->requests;
    hd_cycle ready = requests[number].ready;
    uint16_t *link = s->first_ready && requests[s->last_ready].ready <= ready
                         ? &requests[s->last_ready].next_ready
                         : &s->first_ready;
    while (*link && requests[*link].ready <= ready)
        link = &requests[*link].next_ready;
    requests[number].next_ready = *link;
    s->last_ready = *link ? s->last_ready : number;
    *link = number;
}

static void take_data(request *r, hd_range run, const uint8_t *data)
{
    hd_bytes bytes = hd_bytes_at(run.start, run.size);
    if (HD_LIKELY(!(r->known & bytes)))
        memcpy(r->data + run.start, data, run.size);
    else
        for (size_t i = 0; i < run.size; i++)
            if (!(r->known >> (run.start + i) & 1))
                r->data[run.start + i] = data[i];
    r->known |= bytes;
}

static void finish_transfer(void *self, uint32_t ticket, const uint8_t *data, const char *refusal,
                            hd_time delay)
{
    bridge_state *s = self;
    uint16_t number = (uint16_t)(ticket >> 2 * TICKET_BITS);
    hd_range run = {(uint8_t)(ticket >> TICKET_BITS), (uint8_t)ticket};
    request *r = &s->requests[number];
    hd_cycle cycle = hd_follower_cycle(s->setup.engine, &s->component, delay);
    if (refusal) {
        FAIL(s, cycle, HD_BUS_REFUSED, r->address + run.start, HD_ERROR_ILLEGAL_ADDRESS,
             "%s: bus error: %s to a %s of %" PRIu64 " bytes at bus address 0x%" PRIx64
             "; check the window's base and size, and that the parameters bus.* suit the target",
             s->port->name, refusal, data ? "read" : "write", run.size, r->address + run.start);
        hd_follower_wake(s->setup.engine, &s->component, cycle);
        return;
    }
    if (data)
        take_data(r, run, data);
    r->ready = hd_max(r->ready, cycle);
    if (--r->transfers == 0) {
        mark_ready(s, number);
        hd_follower_wake(s->setup.engine, &s->component, r->ready);
    }
}

static void start_transfers(bridge_state *s, uint16_t number, hd_bytes bytes, bool writing)
{
    request *r = &s->requests[number];
    hd_range runs[HD_LINE];
    uint16_t count = 0;
    while (bytes)
        runs[count++] = hd_bytes_take(&bytes, s->param.max_length);
    r->transfers = count; /* first, since each may finish at once */
    s->count.transactions += count;
    for (const hd_range *run = runs; run != runs + count; run++) {
        *(writing ? &s->count.bytes_written : &s->count.bytes_read) += run->size;
        s->port->start(s->port,
                       &(hd_transfer){
                           .address = r->address + run->start,
                           .length = (uint32_t)run->size,
                           .ticket = (uint32_t)number << 2 * TICKET_BITS |
                                     (uint32_t)(run->start << TICKET_BITS | run->size),
                           .written = writing ? r->data + run->start : NULL,
                           .partial = writing && (~r->known & hd_bytes_at(run->start, run->size)),
                           .enabled = r->known >> run->start,
                       });
    }
}

/* Without byte enables, the bytes that a transfer must carry beside the written ones are read
 * first. */
static void start_writing(bridge_state *s, uint16_t number)
{
    request *r = &s->requests[number];
    size_t granule = s->param.min_length;
    if (s->param.byte_enables)
        granule = hd_max(granule, hd_min(HD_SECTOR, s->param.max_length));
    hd_bytes bytes = hd_bytes_widened(r->unwritten, granule);
    if (!s->param.byte_enables && (bytes & ~r->known)) {
        start_transfers(s, number, hd_bytes_widened(bytes & ~r->known, granule), false);
    } else {
        r->unwritten = 0;
        start_transfers(s, number, bytes, true);
    }
}

/* ---- Requests */

static uint16_t *bucket_of(const bridge_state *s, uint64_t line)
{
    return &s->buckets[hd_spread(line / HD_LINE, hd_divisor_of(BUCKETS)).place];
}

static bool may_begin(const bridge_state *s, const hd_header *header)
{
    for (uint16_t at = *bucket_of(s, header->address); at; at = s->requests[at].next_in_bucket)
        if (s->requests[at].header.address == header->address &&
            (writes(header) || writes(&s->requests[at].header)))
            return false;
    return hd_pool_has_room(&s->pool);
}

static uint16_t enrol(bridge_state *s, const hd_packet *packet)
{
    uint16_t number = hd_pool_take(&s->pool), *bucket = bucket_of(s, packet->header.address);
    request *requests = s->requests, *r = &requests[number];
    *r = (request){.header = packet->header,
                   .began = s->component.now,
                   .older = requests[0].older,
                   .next_in_bucket = *bucket};
    *bucket = requests[r->older].newer = requests[0].older = number;
    s->oldest_from = r->older ? s->oldest_from : r->began;
    if (writes(&r->header)) {
        memcpy(r->data, packet->data, HD_LINE);
        HD_EACH_BIT(sector, r->header.sectors)
            r->known |= (hd_bytes)packet->written[sector] << sector * HD_SECTOR;
        r->unwritten = r->known;
        s->writes++;
    }
    return number;
}

static void begin(bridge_state *s, const hd_packet *packet, bool from_control)
{
    hd_bus *bus = s->setup.bus;
    uint64_t line = packet->header.address;
    uint16_t number = enrol(s, packet);
    request *r = &s->requests[number];
    r->from_control = from_control;
    hd_charge(&s->component, r->header.account);
    if (hd_is_device_memory(line) && !hd_bus_place(bus, line, &r->address)) {
        fail_outside(s, r);
        return;
    }
    if (writes(&r->header) && (!hd_is_device_memory(line) || hd_bus_is_mirrored(bus)))
        hd_storage_write(bus->storage, line, packet->data, r->header.sectors, packet->written);
    if (!hd_is_device_memory(line)) {
        r->unwritten = 0;
        r->ready = s->component.now + 1;
        mark_ready(s, number);
    } else if (writes(&r->header)) {
        start_writing(s, number);
    } else {
        start_transfers(
            s, number,
            hd_bytes_widened(hd_bytes_of_sectors(r->header.sectors), s->param.min_length), false);
    }
}

static void retire(bridge_state *s, uint16_t number)
{
    request *requests = s->requests, *r = &requests[number];
    uint16_t *link = bucket_of(s, r->header.address);
    while (*link != number)
        link = &requests[*link].next_in_bucket;
    *link = r->next_in_bucket;
    requests[r->older].newer = r->newer;
    requests[r->newer].older = r->older;
    s->oldest_from = r->older ? s->oldest_from : s->component.now;
    s->writes -= writes(&r->header);
    s->count.requests++;
    s->count.wait += s->component.now - r->began;
    hd_pool_give(&s->pool, number);
}

static bool respond(bridge_state *s, const request *r)
{
    hd_out *out = r->from_control ? &s->reply : &s->response;
    if (!hd_can_send(out))
        return false;
    hd_packet *response = hd_send_to(
        out, r->from_control ? 0 : hd_slice_of(&s->setup.map, r->header.address) / s->param.ports,
        0);
    response->header = r->header;
    response->header.kind = HD_PACKET_DATA;
    if (hd_is_device_memory(r->header.address))
        hd_copy_sectors(response->data, r->data, r->header.sectors);
    else
        hd_storage_read(s->setup.bus->storage, r->header.address, response->data,
                        r->header.sectors);
    return true;
}

/* ---- Stages */

static void take_ready(bridge_state *s, hd_cycle now)
{
    for (uint16_t number; (number = s->first_ready) && s->requests[number].ready <= now;) {
        const request *r = &s->requests[number];
        if (!writes(&r->header) && !respond(s, r))
            return;
        s->first_ready = r->next_ready;
        hd_charge(&s->component, r->header.account);
        if (r->unwritten)
            start_writing(s, number);
        else
            retire(s, number);
    }
}

/* Returns whether it is empty. */
static bool work_off_backlog(bridge_state *s)
{
    if (s->component.now < s->backlog.from)
        return false;
    while (s->backlog.done < s->backlog.ranges.count) {
        hd_range *range = &s->backlog.ranges.items[s->backlog.done];
        uint64_t offset = range->start % HD_LINE, size = hd_min(range->size, HD_LINE - offset);
        hd_packet write = {.header = {.address = range->start - offset, .kind = HD_PACKET_WRITE}};
        if (hd_slice_of(&s->setup.map, range->start) % s->param.ports == s->setup.port) {
            if (!may_begin(s, &write.header))
                return false;
            hd_choose_bytes(&write, offset, size);
            memcpy(write.data, hd_storage_at(s->setup.bus->storage, write.header.address), HD_LINE);
            begin(s, &write, false);
        }
        *range = (hd_range){range->start + size, range->size - size};
        s->backlog.done += !range->size;
    }
    s->backlog.done = s->backlog.ranges.count = 0;
    return true;
}

static void take_requests(bridge_state *s)
{
    const hd_packet *packet = NULL;
    for (; (packet = hd_peek(&s->request)) && may_begin(s, &packet->header); hd_take(&s->request))
        begin(s, packet, false);
    for (; (packet = hd_peek(&s->control)); hd_take(&s->control)) {
        if (packet->header.kind == HD_PACKET_READ && may_begin(s, &packet->header))
            begin(s, packet, true);
        else if (packet->header.kind == HD_PACKET_FLUSH && !s->writes && !hd_peek(&s->request) &&
                 hd_can_send(&s->reply))
            hd_send_packet(&s->reply, 0, HD_PACKET_DONE)->header =
                (hd_header){.kind = HD_PACKET_DONE};
        else
            return;
    }
}

static hd_cycle bridge_tick(void *self, hd_cycle now)
{
    bridge_state *s = self;
    hd_cycle wake = HD_NEVER;
    if (now < s->fails_at) {
        take_ready(s, now);
        if (work_off_backlog(s))
            take_requests(s);
        wake = watch_oldest(s, now);
    }
    if (now >= s->fails_at) {
        if (!s->failed)
            *(hd_notice *)hd_send(&s->notice) = *s->failure;
        s->failed = true;
        return HD_NEVER;
    }
    if (s->first_ready && s->requests[s->first_ready].ready > now)
        wake = hd_min(wake, s->requests[s->first_ready].ready);
    return hd_min(hd_min(wake, s->fails_at), now < s->backlog.from ? s->backlog.from : HD_NEVER);
}

/* ---- The back door */

/* A write that is on the bus may land after the patch, so its patched bytes are sent again. */
static void patch_request(request *r, const hd_patch *patch)
{
    hd_bytes bytes = hd_bytes_in(patch->range, r->header.address);
    if (!bytes || (patch->read_into && !writes(&r->header)))
        return;
    const uint32_t known[HD_SECTORS] = {word_of(r->known, 0), word_of(r->known, 1),
                                        word_of(r->known, 2), word_of(r->known, 3)};
    hd_patch_line(patch, r->header.address, r->data, known);
    if (patch->read_into)
        return;
    r->known |= bytes;
    if (writes(&r->header) && hd_is_device_memory(r->header.address))
        r->unwritten |= bytes;
}

static hd_cycle wake_next(bridge_state *s)
{
    hd_cycle cycle = hd_follower_cycle(s->setup.engine, &s->component, 0);
    hd_follower_wake(s->setup.engine, &s->component, cycle);
    return cycle;
}

static void patch_bridge(bridge_state *s, const hd_patch *patch)
{
    for (uint16_t at = s->requests[0].newer; at; at = s->requests[at].newer)
        patch_request(&s->requests[at], patch);
    hd_patch_writes(&s->request, patch);
    if (patch->read_into || !hd_is_device_memory(patch->range.start) ||
        !hd_bus_is_mirrored(s->setup.bus))
        return;
    s->backlog.from = wake_next(s);
    if (!hd_list_push(&s->backlog.ranges, patch->range))
        FAIL(s, s->backlog.from, HD_BUS_REFUSED, 0, HD_ERROR_NO_MEMORY,
             "the host is out of memory");
}

void hd_bridges_patch(hd_component *const *bridges, size_t count, const hd_patch *patch)
{
    bridge_state *first = (bridge_state *)bridges[0];
    uint64_t refused = 0;
    if (!hd_bus_patch(first->setup.bus, patch, &refused))
        FAIL(first, wake_next(first), HD_BUS_REFUSED, refused, HD_ERROR_ILLEGAL_ADDRESS,
             "%s: debug transport was refused at bus address 0x%" PRIx64
             "; check the window's base and size, or set bus.debug=false",
             first->port->name, refused);
    for (size_t i = 0; i < count; i++)
        patch_bridge((bridge_state *)bridges[i], patch);
}

void hd_bridge_publish(hd_component *bridge, hd_range span)
{
    const bridge_state *s = (bridge_state *)bridge;
    hd_publish_writes(&s->request, s->setup.bus->storage, span);
}

/* ---- The class */

static bool bridge_init(void *self, const void *setup, hd_arena *arena)
{
    bridge_state *s = self;
    s->setup = *(const hd_bridge_setup *)setup;
    s->port = s->setup.bus->ports[s->setup.port];
    s->port->finish = finish_transfer;
    s->port->user = s;
    s->fails_at = HD_NEVER;
    s->requests = hd_pool_init(&s->pool, s->param.outstanding, sizeof *s->requests, arena);
    s->buckets = hd_arena_alloc(arena, BUCKETS, sizeof *s->buckets);
    s->failure = hd_arena_alloc(arena, 1, sizeof *s->failure);
    return s->requests && s->buckets && s->failure;
}

static void bridge_release(void *self)
{
    bridge_state *s = self;
    s->port->abandon(s->port);
    free(s->backlog.ranges.items);
}

static hd_cycle read_bridge(void *self, hd_cycle now, void *values, size_t parts)
{
    (void)now, (void)parts;
    const bridge_state *s = self;
    struct {
        BUS_PROBES(HD_FIELD)
    } v = {hd_pool_in_use(&s->pool), s->count.transactions};
    memcpy(values, &v, sizeof v);
    return HD_NEVER;
}

const hd_class hd_bridge = {
    .name = "bus",
    .help = "The way to a TLM memory, where one takes the place of DRAM; cycles are those of "
            "clock.core",
    .size = sizeof(bridge_state),
    .params = HD_PARAMS(bridge_state, param, BUS_PARAMS),
    .counters = HD_COUNTERS(bridge_state, count, BUS_COUNTERS),
    .ports =
        HD_PORTS(HD_IN(bridge_state, request, hd_packet), HD_OUT(bridge_state, response, hd_packet),
                 HD_IN(bridge_state, control, hd_packet), HD_OUT(bridge_state, reply, hd_packet),
                 HD_OUT(bridge_state, notice, hd_notice)),
    .probes = (const hd_probe_set[]){{HD_PROBES(BUS_PROBES), .read = read_bridge}, {0}},
    .init = bridge_init,
    .tick = bridge_tick,
    .release = bridge_release,
};
