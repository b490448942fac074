/* What every port shows in a waveform, beside the probes of its messages. */
#pragma once

#include "ports/port.h"

#define HD_INPUT_PROBES(X) /* name, bits, unit, help */                    \
    X(valid, 1, "bool", "A message has arrived, and is first in the port") \
    X(ready, 1, "bool", "The component takes it in this cycle")            \
    X(occupancy, 24, "message", "Messages that have arrived and wait")

#define HD_OUTPUT_PROBES(X)                                      \
    X(valid, 1, "bool", "The component sends in this cycle")     \
    X(ready, 1, "bool", "The port has a credit, so that it may") \
    X(occupancy, 16, "message", "Credits in use, before this cycle's")

typedef struct {
    HD_INPUT_PROBES(HD_FIELD)
} hd_port_values;

/* Their `read` is NULL: a port is looked at before and after its owner's tick. */
extern const hd_probe_set hd_input_probes, hd_output_probes;

/* A look at a port during one cycle. The probes of the message follow the port's own values. */
typedef struct {
    hd_in *in; /* one of the two */
    hd_out *out;
    const hd_probe_set *message; /* or NULL */
    uint32_t depth;              /* of an output */
    size_t held;                 /* by an input, before the tick */
} hd_port_look;

/* Before the machine has run. */
hd_port_look hd_port_look_at(void *port, bool is_input);
/* Returns when the next message or credit that is on its way shows. */
hd_cycle hd_port_look_before(hd_port_look *look, hd_cycle now, hd_port_values *values);
void hd_port_look_after(const hd_port_look *look, hd_cycle now, hd_port_values *values);
