#pragma once

#include "components/address_map.h"
#include "components/memory/storage.h"

typedef struct {
    hd_address_map map;
    uint32_t slice;
} hd_l2_setup;

extern const hd_class hd_l2;

/* The back door: applies a patch to the slice's lines, and to the data on its way from DRAM. */
void hd_l2_patch(hd_component *l2, const hd_patch *patch);
/* Its part of hd_machine_publish and hd_machine_reload. Dirty lines stay dirty, and cost DRAM a
 * write when they leave. */
bool hd_l2_publish(hd_component *l2, hd_range span, const hd_storage *storage);
void hd_l2_reload(hd_component *l2, hd_range span, const hd_storage *storage);

/* ---- For fast-forward, during which the storage alone holds the data, and only tags move. */

bool hd_l2_idle(const hd_component *l2);
/* Needs an idle slice. */
void hd_l2_touch(hd_component *l2, uint64_t line_address, unsigned sectors, bool writes);
