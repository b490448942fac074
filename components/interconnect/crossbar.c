/* A crossbar with a buffer at each input that all outputs share, so that a busy output holds up no
 * other until that buffer is full. Each output serves the oldest packet first. Requests and
 * responses have a crossbar each.
 * Not modelled: header flits, more than one stage, distance. */
#include "components/interconnect/crossbar.h"

#define CROSSBAR_PARAMS(X) /* name, unit, default, min, max, help */          \
    X(latency, "cycle", 64, 1, 10000, "From an input to an output")           \
    X(request_width, "byte/cycle", 32, 1, 1024, "Payload out of a cluster")   \
    X(response_width, "byte/cycle", 64, 1, 1024, "Payload into a cluster")    \
    X(slice_width, "byte/cycle", 32, 1, 1024,                                 \
      "Payload through an L2 slice's port, each way, in a cycle of clock.l2") \
    X(input_queue, "packet", 192, 1, 4096,                                    \
      "Packets under way from one input; full rate takes "                    \
      "twice the latency")                                                    \
    X(output_queue, "packet", 16, 1, 4096, "Packets between a cluster's output and its caches")

#define CROSSBAR_COUNTERS(X) /* name, unit, help */  \
    X(packets, "packet", "Packets through the port") \
    X(flits, "cycle", "Cycles for which they occupied it")

enum { LOOK_AHEAD = 2 }; /* packets, for the host's cache */

typedef struct {
    hd_component component;
    hd_in in;
    hd_out out;
    hd_cycle free_at;
    hd_crossbar_setup setup;
    uint32_t width;
    uint32_t
        owed; /* bytes beyond the last packet's whole flits, which delay one that follows at once */
    bool is_output;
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
    s->width = (uint32_t)(s->setup.route == HD_ROUTE_BY_ADDRESS  ? s->param.request_width
                          : s->setup.route == HD_ROUTE_BY_CLIENT ? s->param.response_width
                                                                 : s->param.slice_width);
    s->is_output = s->component.type == &hd_crossbar_output;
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

static hd_cycle port_tick(void *self, hd_cycle now)
{
    port_state *s = self;
    const hd_packet *packet = hd_peek(&s->in);
    if (!packet)
        return HD_NEVER;
    if (now < s->free_at)
        return s->free_at;
    if (!hd_can_send(&s->out))
        return HD_NEVER;

    unsigned bytes = hd_payload_bytes(&packet->header) + (now == s->free_at ? s->owed : 0);
    unsigned flits = bytes <= s->width ? 1 : bytes / s->width;
    s->owed = bytes <= s->width ? 0 : bytes % s->width;
    hd_charge(&s->component, packet->header.account);
    s->count.packets++;
    s->count.flits += flits;
    s->free_at = now + flits;
    /* The head cuts through an input; the receiver waits for the tail to leave the output. */
    hd_forward(&s->in, &s->out, next_hop(s, &packet->header), s->is_output ? flits - 1 : 0);
    if (s->is_output && hd_in_count(&s->in) > LOOK_AHEAD)
        hd_prefetch_payload(hd_in_at(&s->in, LOOK_AHEAD));
    return hd_again(&s->in, s->free_at);
}

#define CROSSBAR_PORT_CLASS                                                                  \
    .help = "The network between clusters and L2 slices", .size = sizeof(port_state),        \
    .params = HD_PARAMS(port_state, param, CROSSBAR_PARAMS),                                 \
    .counters = HD_COUNTERS(port_state, count, CROSSBAR_COUNTERS),                           \
    .ports = HD_PORTS(HD_IN(port_state, in, hd_packet), HD_OUT(port_state, out, hd_packet)), \
    .init = port_init, .tick = port_tick

const hd_class hd_crossbar_input = {.name = "crossbar_input", CROSSBAR_PORT_CLASS};
const hd_class hd_crossbar_output = {.name = "crossbar_output", CROSSBAR_PORT_CLASS};
