/* A crossbar with a buffer at each input that all outputs share, so that a busy output holds up no
 * other until that buffer is full. Each output serves the oldest packet first. Requests and
 * responses have a crossbar each.
 * Not modelled: header flits, more than one stage, distance. */
#include "components/interconnect/crossbar.h"

#include "base/clones.h"

#define CROSSBAR_PARAMS(X) /* name, unit, default, min, max, help */         \
    X(latency, "cycle", 64, 1, 10000, "From an input to an output")          \
    X(request_width, "byte/cycle", 32, 1, 1024, "Payload out of a cluster")  \
    X(response_width, "byte/cycle", 64, 1, 1024, "Payload into a cluster")   \
    X(slice_request_width, "byte/cycle", 32, 1, 1024,                        \
      "Payload into an L2 slice, in a cycle of clock.l2")                    \
    X(slice_response_width, "byte/cycle", 32, 1, 1024, "Payload out of one") \
    X(input_queue, "packet", 192, 1, 4096,                                   \
      "Packets under way from one input; full rate takes "                   \
      "twice the latency")                                                   \
    X(output_queue, "packet", 16, 1, 4096, "Packets between a cluster's output and its caches")

#define CROSSBAR_COUNTERS(X) /* name, unit, help */  \
    X(packets, "packet", "Packets through the port") \
    X(flits, "cycle", "Cycles for which they occupied it")

typedef struct {
    hd_component component;
    hd_in in;
    hd_out out;
    hd_cycle free_at;
    hd_crossbar_setup setup;
    hd_divisor width;
    uint32_t owed; /* bytes beyond the last packet's whole flits; they delay one right behind it */
    struct {
        CROSSBAR_COUNTERS(HD_FIELD)
    } count;
    struct {
        CROSSBAR_PARAMS(HD_FIELD)
    } param;
} port_state;

static bool port_init(void *self, const void *setup, hd_arena *arena)
{
    (void)arena;
    port_state *s = self;
    s->setup = *(const hd_crossbar_setup *)setup;
    const uint64_t widths[] = {[HD_ROUTE_BY_ADDRESS] = s->param.request_width,
                               [HD_ROUTE_STRAIGHT] = s->param.slice_request_width,
                               [HD_ROUTE_BY_ENDPOINT] = s->param.slice_response_width,
                               [HD_ROUTE_BY_CLIENT] = s->param.response_width};
    s->width = hd_divisor_of(widths[s->setup.route]);
    return true;
}

static size_t next_hop(const port_state *s, const hd_header *header)
{
    switch (s->setup.route) {
    case HD_ROUTE_BY_ADDRESS:
        return hd_slice_of(&s->setup.map, header->address);
    case HD_ROUTE_BY_ENDPOINT:
        return header->endpoint;
    case HD_ROUTE_BY_CLIENT:
        return header->client;
    default:
        return 0;
    }
}

/* The head cuts through an input; the receiver waits for the tail to leave the output. */
static inline __attribute__((always_inline)) void forward(port_state *s, hd_cycle now,
                                                          bool is_output)
{
    const hd_header *header = hd_in_at(&s->in, 0);
    unsigned bytes = hd_payload_bytes(header) + (now == s->free_at ? s->owed : 0);
    const uint64_t flits = hd_max(hd_quotient(bytes, s->width), 1);
    s->owed = (uint32_t)(bytes - hd_min(flits * s->width.value, bytes));
    hd_charge(&s->component, header->account);
    s->count.packets++;
    s->count.flits += flits;
    s->free_at = now + flits;
    hd_forward(&s->in, &s->out, next_hop(s, header), is_output ? flits - 1 : 0);
}

static hd_cycle next_packet_at(const port_state *s)
{
    return hd_max(s->in.due, s->free_at);
}

static HD_CLONED_WHOLE hd_cycle input_tick(void *self, hd_cycle now)
{
    port_state *s = self;
    if (next_packet_at(s) <= now) {
        if (!hd_can_send(&s->out))
            return HD_NEVER;
        forward(s, now, false);
    }
    return next_packet_at(s);
}

/* One tick does as much of the window's work as there are credits for. */
static HD_CLONED_WHOLE hd_cycle output_tick(void *self, hd_cycle now)
{
    port_state *s = self;
    bool runs_ahead = s->in.far.remote && !s->component.watcher;
    hd_cycle end = hd_max(runs_ahead ? hd_window_end(&s->component) : 0, now + 1);
    hd_cycle at = hd_max(next_packet_at(s), now);
    for (; at < end; at = next_packet_at(s)) {
        s->component.now = at;
        if (!(at == now ? hd_can_send(&s->out) : hd_has_credit(&s->out)))
            break;
        forward(s, at, true);
    }
    s->component.now = now;
    return at == now ? HD_NEVER : at;
}

static void output_foresee(const void *self, const hd_in *in, const hd_forecast *forecast)
{
    (void)in;
    hd_foretell(&((const port_state *)self)->out, forecast);
}

#define CROSSBAR_PORT_CLASS                                                                  \
    .help = "The network between clusters and L2 slices", .size = sizeof(port_state),        \
    .params = HD_PARAMS(port_state, param, CROSSBAR_PARAMS),                                 \
    .counters = HD_COUNTERS(port_state, count, CROSSBAR_COUNTERS),                           \
    .ports = HD_PORTS(HD_IN(port_state, in, hd_packet), HD_OUT(port_state, out, hd_packet)), \
    .init = port_init

const hd_class hd_crossbar_input = {
    .name = "crossbar_input", .tick = input_tick, .may_trail = true, CROSSBAR_PORT_CLASS};
const hd_class hd_crossbar_output = {
    .name = "crossbar_output", .tick = output_tick, .foresee = output_foresee, CROSSBAR_PORT_CLASS};
