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
