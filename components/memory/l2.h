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

/* ---- For fast-forward, during which the storage alone holds the data, and only tags move. */

bool hd_l2_idle(const hd_component *l2);
/* Each needs an idle slice. Dirty lines stay dirty, so that their write-backs are timed later. */
void hd_l2_hand_over(hd_component *l2, const hd_storage *storage);
void hd_l2_touch(hd_component *l2, uint64_t line_address, unsigned sectors, bool writes);
void hd_l2_take_back(hd_component *l2, const hd_storage *storage);
