/* The energy meter: its counters are the others' times a price. docs/energy.md has the model. */
#pragma once

#include "platforms/config/config.h"
#include "ports/engine.h"

typedef struct {
    const hd_config *config;
    const hd_engine *engine;
} hd_energy_setup;

/* It has no ports, and reads the counters as they settle, so it must be added last. */
extern const hd_class hd_energy_meter;

/* Fills in the meter's part of one kernel's share of the counters. */
void hd_energy_price_share(hd_component *meter, uint64_t *share);
