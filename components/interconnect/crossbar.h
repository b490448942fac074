/* The crossbar is its ports: an input where packets enter, and an output where they leave. */
#pragma once

#include "components/address_map.h"

/* How a port picks the next hop. */
typedef enum {
    HD_ROUTE_BY_ADDRESS,  /* to the slice that holds the line */
    HD_ROUTE_BY_ENDPOINT, /* back to the cluster or copy engine */
    HD_ROUTE_BY_CLIENT,   /* back to a cache within the cluster */
    HD_ROUTE_STRAIGHT,
} hd_route;

typedef struct {
    hd_route route;
    hd_address_map map;
} hd_crossbar_setup;

extern const hd_class hd_crossbar_input, hd_crossbar_output;
