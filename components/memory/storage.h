/* The bytes of device memory. They cost host memory only where they have been written. */
#pragma once

#include "components/packet.h"

enum { HD_STORAGE_CHUNK_BITS = 28 };

/* A zeroed hd_storage is empty. Each DRAM channel touches only its own addresses. */
typedef struct hd_storage {
    uint8_t *chunks[(HD_MEMORY_END - HD_HEAP_BASE) >> HD_STORAGE_CHUNK_BITS];
    size_t chunk_limit;    /* none from here on is there */
    uint64_t ignored_bits; /* of addresses: none, unless it is folded */
} hd_storage;

/* Makes a range usable. False if the host has no address space left. */
bool hd_storage_map(hd_storage *storage, hd_range range);
/* Makes every address of an empty storage usable, and lets them all share a few pages. */
bool hd_storage_fold(hd_storage *storage);
void hd_storage_free(hd_storage *storage);

static inline uint8_t *hd_storage_at(const hd_storage *storage, uint64_t address)
{
    return storage->chunks[(address - HD_HEAP_BASE) >> HD_STORAGE_CHUNK_BITS] +
           (address & hd_low_bits(HD_STORAGE_CHUNK_BITS) & ~storage->ignored_bits);
}

/* An access through the host's back door: it takes no time, and moves no tag. With neither
 * pointer, it writes zeros. */
typedef struct {
    hd_range range;
    uint8_t *read_into;
    const uint8_t *write_from;
} hd_patch;

void hd_storage_patch(const hd_storage *storage, const hd_patch *patch);
/* Applies the patch to a copy of the line at `address`. Only the `known` bytes are read. */
void hd_patch_line(const hd_patch *patch, uint64_t address, uint8_t *data,
                   const uint32_t known[HD_SECTORS]);
