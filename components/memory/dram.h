#pragma once

#include "components/address_map.h"
#include "components/memory/storage.h"

typedef struct {
    hd_address_map map;
    const hd_storage *storage;
} hd_dram_setup;

extern const hd_class hd_dram;

/* The back door: applies a patch to the writes that are on their way to this channel. */
void hd_dram_patch(hd_component *dram, const hd_patch *patch);
/* Applies those in `span` to the storage now. They still arrive, and then change nothing. */
void hd_dram_publish(hd_component *dram, hd_range span);
/* Whether no request is still on its way to it; writes in its queue are in the storage already. */
bool hd_dram_has_stored_all(const hd_component *dram);
