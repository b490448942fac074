/* A GPU whose device memory is someone else's. */
#pragma once

#include "components/memory/bus_port.h"

#include <heddle/heddle.h>

hd_bus_port_options hd_bus_port_options_of(const hd_config *config);

/* The `memory` of a plugin points to a function that takes this. That makes the ports, which live
 * as long as the process. */
typedef struct hd_memory_request {
    const char *version; /* of Heddle, which decides all that follows */
    hd_error *error;
    const hd_config *config;
    const char *name; /* of the plugin */
    hd_bus_port **ports;
    void (*end)(void); /* an answer too: as in hd_bus */
} hd_memory_request;
