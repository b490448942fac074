/* A copy engine: does one copy at a time, a line at a time, through the crossbar and L2, where it
 * competes with running kernels. It is its own crossbar port. What comes from the host is written
 * through to DRAM, so that no kernel pays for writing it back.
 * Not modelled: staging of pageable host memory, sharing of the host link between engines. */
#include "components/memory/copy_engine.h"

#include "base/clones.h"
#include "components/pool.h"

HD_DEFINE_MESSAGE(hd_copy);

#define GB UINT64_C(1000000000)

#define COPY_PARAMS(X) /* name, unit, default, min, max, help */                         \
    X(engines, "engine", 2, 1, 3,                                                        \
      "With 2, copies to the host have their own; with 3, so have "                      \
      "copies and fills within the device")                                              \
    X(latency, "cycle", 2000, 0, 10000000, "Before a copy moves its first byte")         \
    X(host_bandwidth, "byte/s", 12 * GB, GB / 1000, 100000 * GB, "To or from the host")  \
    X(device_bandwidth, "byte/s", 900 * GB, GB / 1000, 100000 * GB, "Within the device") \
    X(burst, "byte", 32 * HD_KIB, 128, HD_MIB,                                           \
      "Bytes that leave together, when the last is due; fewer are slower to simulate")   \
    X(queue, "packet", 1024, 1, 16384, "Lines under way at once")                        \
    X(fill_l2, "bool", 1, 0, 1, "Whether copied lines stay in L2")                       \
    X(timed, "bool", 1, 0, 1,                                                            \
      "Otherwise copies take no time, move no tag and are quick to simulate")

#define COPY_COUNTERS(X) /* name, unit, help */               \
    X(bytes_in, "byte", "Copied from the host")               \
    X(bytes_out, "byte", "Copied to the host")                \
    X(bytes_within, "byte", "Copied or filled in the device") \
    X(requests, "packet", "Requests sent to L2")              \
    X(responses, "packet", "Responses taken")

/* The part of a copy that lies in one line at each end. */
typedef struct {
    uint64_t offset; /* in the copy */
    uint32_t size;
    uint16_t next; /* among those that were read and are still to be written */
} piece;

enum { PACE_BITS = 16 }; /* time is paced in fractions of a cycle */

typedef struct {
    hd_component component;
    hd_in job, response;
    hd_out done, request;
    hd_copy_setup setup;
    piece *pieces;
    uint8_t (*read)[HD_LINE]; /* the bytes of those */
    hd_pool pool;
    uint16_t first_read, last_read;
    bool working;
    uint64_t begun, total; /* bytes; slices for a flush */
    uint64_t pace;         /* for each byte */
    uint64_t next_at;      /* when the next burst may begin, in fractions */
    uint64_t burst_end;    /* in the copy */
    hd_cycle burst_at;
    struct {
        COPY_COUNTERS(HD_FIELD)
    } count;
    struct {
        COPY_PARAMS(HD_FIELD)
    } param;
} copy_state;

static bool copy_init(void *self, const void *setup, hd_arena *arena)
{
    copy_state *s = self;
    s->setup = *(const hd_copy_setup *)setup;
    s->pieces = hd_pool_init(&s->pool, s->param.queue, sizeof *s->pieces, arena);
    s->read = hd_arena_alloc(arena, s->param.queue + 1, sizeof *s->read);
    return s->pieces && s->read;
}

static void begin_job(copy_state *s, const hd_copy *job, hd_cycle now)
{
    bool crosses = job->kind == HD_COPY_IN || job->kind == HD_COPY_OUT;
    hd_journal_begin(s->setup.journal, 0, job->ticket, 0);
    s->working = true;
    s->begun = s->burst_end = 0;
    s->total = job->kind == HD_COPY_FLUSH ? s->setup.map.slices.value : job->size;
    s->pace = (s->component.clock->hz << PACE_BITS) /
              (crosses ? s->param.host_bandwidth : s->param.device_bandwidth);
    s->next_at = (now + s->param.latency) << PACE_BITS;
}

static hd_packet *send_to_slice(copy_state *s, uint32_t slice, hd_packet_kind kind, uint16_t number)
{
    hd_packet *packet = hd_send_packet(&s->request, slice, kind);
    packet->header =
        (hd_header){.tag = number,
                    .id = hd_request_id(HD_LAST_SOURCE - s->component.instance, s->count.requests),
                    .endpoint = s->setup.endpoint,
                    .kind = (uint8_t)kind,
                    .flags = HD_FOR_COPY | (s->param.fill_l2 ? 0 : HD_TRANSIENT)};
    s->count.requests++;
    return packet;
}

/* Returns where the piece's bytes go in a write. */
static uint8_t *send_piece(copy_state *s, hd_packet_kind kind, uint64_t base, uint16_t number)
{
    const piece *p = &s->pieces[number];
    uint64_t address = base + p->offset, start = address % HD_LINE;
    hd_packet *packet = send_to_slice(s, hd_slice_of(&s->setup.map, address), kind, number);
    packet->header.address = address - start;
    if (kind == HD_PACKET_WRITE && ((const hd_copy *)hd_peek(&s->job))->kind == HD_COPY_IN)
        packet->header.flags |= HD_WRITE_THROUGH;
    if (kind == HD_PACKET_READ) {
        packet->header.sectors = hd_sectors_of_bytes(start, p->size);
        return NULL;
    }
    hd_choose_bytes(packet, start, p->size);
    return packet->data + start;
}

void hd_repeat_word(uint8_t *to, uint32_t word, uint64_t address, size_t size)
{
    if (word >> 8 == (word & 0xFFFFFF)) /* its bytes are all alike */
        memset(to, (uint8_t)word, size);
    else
        for (size_t i = 0; i < size; i++)
            to[i] = (uint8_t)(word >> (address + i) % sizeof word * 8);
}

static void begin_piece(copy_state *s, const hd_copy *job)
{
    uint16_t number = hd_pool_take(&s->pool);
    if (job->kind == HD_COPY_FLUSH) {
        send_to_slice(s, (uint32_t)s->begun++, HD_PACKET_FLUSH, number);
        return;
    }
    uint64_t size = s->total - s->begun;
    if (job->kind != HD_COPY_OUT)
        size = hd_min(size, HD_LINE - (job->to + s->begun) % HD_LINE);
    if (job->kind == HD_COPY_OUT || job->kind == HD_COPY_WITHIN)
        size = hd_min(size, HD_LINE - (job->from + s->begun) % HD_LINE);
    s->pieces[number].offset = s->begun;
    s->pieces[number].size = (uint32_t)size;

    if (job->kind == HD_COPY_IN)
        memcpy(send_piece(s, HD_PACKET_WRITE, job->to, number), job->host_from + s->begun, size);
    else if (job->kind == HD_COPY_FILL)
        hd_repeat_word(send_piece(s, HD_PACKET_WRITE, job->to, number), job->word,
                       job->to + s->begun, size);
    else
        send_piece(s, HD_PACKET_READ, job->from, number);
    *(job->kind == HD_COPY_IN    ? &s->count.bytes_in
      : job->kind == HD_COPY_OUT ? &s->count.bytes_out
                                 : &s->count.bytes_within) += size;
    s->begun += size;
}

static void begin_burst(copy_state *s, hd_cycle now)
{
    uint64_t size = hd_min(s->total - s->burst_end, s->param.burst);
    s->burst_end += size;
    s->next_at = hd_max(s->next_at, now << PACE_BITS) + size * s->pace;
    s->burst_at = (s->next_at - hd_min(size, HD_LINE) * s->pace) >> PACE_BITS;
}

/* Responses are always taken at once: waiting for room to write them could lock the crossbar. */
static void take_response(copy_state *s, const hd_copy *job, const hd_packet *response)
{
    uint16_t number = (uint16_t)response->header.tag;
    piece *p = &s->pieces[number];
    const uint8_t *bytes = response->data + (job->from + p->offset) % HD_LINE;
    s->count.responses++;
    if (response->header.kind == HD_PACKET_DATA && job->kind == HD_COPY_WITHIN) {
        memcpy(s->read[number], bytes, p->size);
        p->next = 0;
        *(s->first_read ? &s->pieces[s->last_read].next : &s->first_read) = number;
        s->last_read = number;
        return;
    }
    if (response->header.kind == HD_PACKET_DATA)
        memcpy(job->host_to + p->offset, bytes, p->size);
    hd_pool_give(&s->pool, number);
}

/* The job stays in its port until it is done. */
static HD_CLONED_WHOLE hd_cycle copy_tick(void *self, hd_cycle now)
{
    copy_state *s = self;
    const hd_copy *job = hd_peek(&s->job);
    if (!job)
        return HD_NEVER;
    if (!s->working)
        begin_job(s, job, now);

    for (const hd_packet *response; (response = hd_peek(&s->response)); hd_take(&s->response))
        take_response(s, job, response);
    while (s->first_read && hd_can_send(&s->request)) {
        const piece *p = &s->pieces[s->first_read];
        memcpy(send_piece(s, HD_PACKET_WRITE, job->to, s->first_read), s->read[s->first_read],
               p->size);
        s->first_read = p->next;
    }
    while (s->begun < s->total && hd_pool_has_room(&s->pool)) {
        if (s->begun >= s->burst_end)
            begin_burst(s, now);
        if (s->burst_at > now)
            return s->burst_at;
        if (!hd_can_send(&s->request))
            return HD_NEVER;
        begin_piece(s, job);
    }

    if (hd_pool_in_use(&s->pool) || !hd_can_send(&s->done))
        return HD_NEVER;
    *(hd_copy *)hd_send(&s->done) = *job;
    hd_take(&s->job);
    hd_journal_end(s->setup.journal, 0);
    s->working = false;
    return hd_again(&s->job, now + 1);
}

const hd_class hd_copy_engine = {
    .name = "copy",
    .help = "Copy engines; cycles are those of clock.interconnect",
    .size = sizeof(copy_state),
    .params = HD_PARAMS(copy_state, param, COPY_PARAMS),
    .counters = HD_COUNTERS(copy_state, count, COPY_COUNTERS),
    .ports =
        HD_PORTS(HD_IN(copy_state, job, hd_copy), HD_OUT(copy_state, done, hd_copy),
                 HD_OUT(copy_state, request, hd_packet), HD_IN(copy_state, response, hd_packet)),
    .init = copy_init,
    .tick = copy_tick,
};
