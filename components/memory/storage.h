/* The bytes of device memory. They cost host memory only where they have been written. */
#pragma once

#include "components/packet.h"

enum {
    HD_STORAGE_CHUNK_BITS = 28,
    HD_STORAGE_CHUNK = 1 << HD_STORAGE_CHUNK_BITS,
    HD_STORAGE_CHUNKS = (HD_MEMORY_END - HD_HEAP_BASE) / HD_STORAGE_CHUNK,
};

/* A zeroed hd_storage is empty. Each DRAM channel touches only its own addresses. */
typedef struct hd_storage {
    uint8_t *chunks[HD_STORAGE_CHUNKS];
    size_t chunk_limit;    /* none from here on is there */
    uint64_t ignored_bits; /* of addresses: none, unless it is folded */
    bool borrowed[HD_STORAGE_CHUNKS];
    hd_range
        aliases[(HD_LOCAL_BASE - HD_ALIAS_BASE) / HD_STORAGE_CHUNK]; /* what each chunk holds */
} hd_storage;

/* Makes a range usable. False if the host has no address space left. */
bool hd_storage_map(hd_storage *storage, hd_range range);
/* A hint that most of a mapped range will be written, so that huge pages pay. */
void hd_storage_expect_use(const hd_storage *storage, hd_range range);
/* Makes every address of an empty storage usable, and lets them all share a few pages. */
bool hd_storage_fold(hd_storage *storage);
void hd_storage_free(hd_storage *storage);

/* Makes the chunks of `range` someone else's memory, in which the range starts at `bytes`. */
void hd_storage_borrow(hd_storage *storage, hd_range range, void *bytes);
void hd_storage_borrow_from(hd_storage *storage, const hd_storage *owner, hd_range range);
/* For an alias. Lines of it that caches still hold read as zeros. */
void hd_storage_give_back(hd_storage *storage, hd_range range);

/* Reads a line's `sectors`. The bytes beside an alias are not ours, and read as zeros. */
void hd_storage_read(const hd_storage *storage, uint64_t address, uint8_t *data, unsigned sectors);
/* Writes the chosen `bytes` of a line's `sectors`, but none beside an alias. */
void hd_storage_write(const hd_storage *storage, uint64_t address, const uint8_t *data,
                      unsigned sectors, const uint32_t bytes[HD_SECTORS]);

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
/* Applies the patch to the writes that a port holds. */
void hd_patch_writes(const hd_in *in, const hd_patch *patch);
/* Does those of them that lie in `span` now, and leaves them with nothing to write. */
void hd_publish_writes(const hd_in *in, const hd_storage *storage, hd_range span);
