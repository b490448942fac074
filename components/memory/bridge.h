#pragma once

#include "components/address_map.h"
#include "components/memory/bus.h"
#include "ports/engine.h"

typedef struct {
    hd_engine *engine;
    hd_bus *bus;
    hd_address_map map;
    uint32_t port; /* it serves the slices whose number leaves this remainder, in rising order */
} hd_bridge_setup;

/* It belongs in a follower. `control` takes reads that go past L2, and a FLUSH, which `reply`
 * answers once every write that has arrived is in memory. */
extern const hd_class hd_bridge;

/* The back door, for all the bridges of a bus: applies a patch to the memory, and to the data on
 * its way there and back. */
void hd_bridges_patch(hd_component *const *bridges, size_t count, const hd_patch *patch);
/* As hd_dram_publish, for a span of the host's memory. */
void hd_bridge_publish(hd_component *bridge, hd_range span);
