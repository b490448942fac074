#include "ports/port_probes.h"

const hd_probe_set hd_input_probes = {HD_PROBES(HD_INPUT_PROBES)};
const hd_probe_set hd_output_probes = {HD_PROBES(HD_OUTPUT_PROBES)};

hd_port_look hd_port_look_at(void *port, bool is_input)
{
    hd_in *in = port;
    hd_out *out = port;
    return is_input
               ? (hd_port_look){.in = in, .message = in->type->probes}
               : (hd_port_look){.out = out, .message = out->type->probes, .depth = out->credits};
}

static void show_message(const hd_port_look *look, void *message, hd_cycle now,
                         hd_port_values *port)
{
    uint64_t *values = (uint64_t *)(port + 1);
    port->valid = message != NULL;
    if (look->message && message)
        look->message->read(message, now, values, 1);
    else
        for (size_t i = 0; look->message && i < look->message->count; i++)
            values[i] = HD_NO_VALUE;
}

/* Messages from other partitions may still be unsorted, but none that could be the first. */
static hd_cycle look_at_input(hd_port_look *look, hd_cycle now, hd_port_values *values)
{
    const hd_in *in = look->in;
    hd_cycle next = HD_NEVER;
    uint64_t arrived = 0;
    look->held = hd_in_count(in);
    for (uint32_t at = in->head; at != in->tail; at++)
        arrived += !hd_pending(hd_due(in->entries[at]), now, &next);
    values->occupancy = arrived;
    show_message(look, arrived ? hd_in_at(in, 0) : NULL, now, values);
    return next;
}

static hd_cycle look_at_output(const hd_port_look *look, hd_cycle now, hd_port_values *values)
{
    hd_out *out = look->out;
    hd_cycle next = HD_NEVER;
    uint64_t credits = out->credits;
    for (uint32_t i = out->first; i < out->end; i++)
        credits += !hd_pending(out->returning[i], now, &next);
    values->ready = credits != 0;
    values->occupancy = look->depth - credits;
    out->sent = NULL;
    return next;
}

hd_cycle hd_port_look_before(hd_port_look *look, hd_cycle now, hd_port_values *values)
{
    return look->in ? look_at_input(look, now, values) : look_at_output(look, now, values);
}

void hd_port_look_after(const hd_port_look *look, hd_cycle now, hd_port_values *values)
{
    if (look->in)
        values->ready = hd_in_count(look->in) < look->held;
    else
        show_message(look, look->out->sent, now, values);
}
