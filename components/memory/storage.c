#include "components/memory/storage.h"

#include "base/pages.h"

#include <sys/mman.h>

#define CHUNK_BYTES hd_bit(HD_STORAGE_CHUNK_BITS)

static size_t chunk_of(uint64_t address)
{
    return (address - HD_HEAP_BASE) / CHUNK_BYTES;
}

bool hd_storage_map(hd_storage *storage, hd_range range)
{
    size_t end = hd_div_ceil(range.start + range.size - HD_HEAP_BASE, CHUNK_BYTES);
    storage->chunk_limit = hd_max(storage->chunk_limit, end);
    for (size_t i = chunk_of(range.start); i < end; i++) {
        if (storage->chunks[i])
            continue;
        void *chunk = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (chunk == MAP_FAILED)
            return false;
        madvise(chunk, CHUNK_BYTES, MADV_NOHUGEPAGE); /* or one byte touched would cost 2 MiB */
        storage->chunks[i] = chunk;
    }
    return true;
}

void hd_storage_expect_use(const hd_storage *storage, hd_range range)
{
    uint64_t end = hd_round_up(range.start + range.size, HD_HUGE_PAGE);
    for (uint64_t at = range.start / HD_HUGE_PAGE * HD_HUGE_PAGE, size = 0; at < end; at += size) {
        size = hd_min(end - at, CHUNK_BYTES - at % CHUNK_BYTES);
        madvise(hd_storage_at(storage, at), size, MADV_HUGEPAGE);
    }
}

bool hd_storage_fold(hd_storage *storage)
{
    enum { KEPT_BITS = 16 };
    if (!hd_storage_map(storage, (hd_range){HD_HEAP_BASE, 1}))
        return false;
    for (size_t i = 1; i < HD_COUNT(storage->chunks); i++)
        storage->chunks[i] = storage->chunks[0];
    storage->ignored_bits = ~hd_low_bits(KEPT_BITS);
    return true;
}

void hd_storage_free(hd_storage *storage)
{
    for (size_t i = 0; i < (storage->ignored_bits ? 1 : storage->chunk_limit); i++)
        if (storage->chunks[i] && !storage->borrowed[i])
            munmap(storage->chunks[i], CHUNK_BYTES);
}

static void lend(hd_storage *storage, size_t i, uint8_t *chunk)
{
    if (storage->chunks[i] && !storage->borrowed[i])
        munmap(storage->chunks[i], CHUNK_BYTES);
    storage->chunks[i] = chunk;
    storage->borrowed[i] = chunk != NULL;
}

void hd_storage_borrow(hd_storage *storage, hd_range range, void *bytes)
{
    for (size_t i = chunk_of(range.start); i <= chunk_of(range.start + range.size - 1); i++) {
        lend(storage, i,
             (uint8_t *)((uintptr_t)bytes + HD_HEAP_BASE + i * CHUNK_BYTES - range.start));
        if (range.start >= HD_ALIAS_BASE)
            storage->aliases[i - chunk_of(HD_ALIAS_BASE)] = range;
    }
}

void hd_storage_borrow_from(hd_storage *storage, const hd_storage *owner, hd_range range)
{
    for (size_t i = chunk_of(range.start); i <= chunk_of(range.start + range.size - 1); i++)
        lend(storage, i, owner->chunks[i]);
}

void hd_storage_give_back(hd_storage *storage, hd_range range)
{
    for (size_t i = chunk_of(range.start); i <= chunk_of(range.start + range.size - 1); i++) {
        lend(storage, i, NULL);
        storage->aliases[i - chunk_of(HD_ALIAS_BASE)].size = 0;
    }
    (void)hd_storage_map(storage, range); /* address space alone, which does not run out */
}

/* A sector at the edge of an alias also holds bytes that the host may be changing. */
static uint32_t bytes_inside(const hd_storage *storage, uint64_t sector)
{
    hd_range alias = storage->aliases[chunk_of(sector) - chunk_of(HD_ALIAS_BASE)];
    uint64_t start = hd_max(alias.start, sector);
    uint64_t end = hd_min(alias.start + alias.size, sector + HD_SECTOR);
    return start < end ? (uint32_t)(hd_low_bits(end - start) << (start - sector)) : 0;
}

static bool is_alias(uint64_t address)
{
    return address >= HD_ALIAS_BASE && address < HD_LOCAL_BASE;
}

void hd_storage_read(const hd_storage *storage, uint64_t address, uint8_t *data, unsigned sectors)
{
    if (!is_alias(address)) {
        hd_copy_sectors(data, hd_storage_at(storage, address), sectors);
        return;
    }
    HD_EACH_BIT(sector, sectors) {
        memset(data + sector * HD_SECTOR, 0, HD_SECTOR);
        hd_copy_bytes(data, hd_storage_at(storage, address), sector,
                      bytes_inside(storage, address + sector * HD_SECTOR));
    }
}

void hd_storage_write(const hd_storage *storage, uint64_t address, const uint8_t *data,
                      unsigned sectors, const uint32_t bytes[HD_SECTORS])
{
    if (storage->ignored_bits)
        return; /* all channels share its pages, and no one wants the data */
    unsigned whole = is_alias(address) ? 0 : hd_whole_sectors(bytes) & sectors;
    hd_copy_sectors(hd_storage_at(storage, address), data, whole);
    HD_EACH_BIT(sector, sectors & ~whole)
        hd_copy_bytes(hd_storage_at(storage, address), data, sector,
                      is_alias(address)
                          ? bytes[sector] & bytes_inside(storage, address + sector * HD_SECTOR)
                          : bytes[sector]);
}

void hd_storage_patch(const hd_storage *storage, const hd_patch *patch)
{
    for (uint64_t done = 0, size = 0; done < patch->range.size; done += size) {
        uint64_t address = patch->range.start + done;
        size = hd_min(patch->range.size - done, CHUNK_BYTES - address % CHUNK_BYTES);
        if (patch->read_into)
            memcpy(patch->read_into + done, hd_storage_at(storage, address), size);
        else if (patch->write_from)
            memcpy(hd_storage_at(storage, address), patch->write_from + done, size);
        else
            hd_zero_pages(hd_storage_at(storage, address), size);
    }
}

void hd_patch_line(const hd_patch *patch, uint64_t address, uint8_t *data,
                   const uint32_t known[HD_SECTORS])
{
    uint64_t start = hd_max(address, patch->range.start);
    uint64_t end = hd_min(address + HD_LINE, patch->range.start + patch->range.size);
    if (start >= end)
        return;
    size_t in_line = start - address, in_patch = start - patch->range.start, size = end - start;
    if (patch->read_into) {
        uint8_t line[HD_LINE];
        memcpy(line + in_line, patch->read_into + in_patch, size);
        for (size_t sector = 0; sector < HD_SECTORS; sector++)
            hd_copy_bytes(line, data, sector, known[sector]);
        memcpy(patch->read_into + in_patch, line + in_line, size);
    } else if (patch->write_from) {
        memcpy(data + in_line, patch->write_from + in_patch, size);
    } else {
        memset(data + in_line, 0, size);
    }
}

void hd_patch_writes(const hd_in *in, const hd_patch *patch)
{
    for (size_t i = 0; i < hd_in_count(in); i++) {
        hd_packet *packet = hd_in_at(in, i);
        if (packet->header.kind == HD_PACKET_WRITE)
            hd_patch_line(patch, packet->header.address, packet->data, packet->written);
    }
}

void hd_publish_writes(const hd_in *in, const hd_storage *storage, hd_range span)
{
    for (size_t i = 0; i < hd_in_count(in); i++) {
        hd_packet *packet = hd_in_at(in, i);
        const hd_header *header = &packet->header;
        if (header->kind == HD_PACKET_WRITE && header->address - span.start < span.size) {
            hd_storage_write(storage, header->address, packet->data, header->sectors,
                             packet->written);
            memset(packet->written, 0, sizeof packet->written);
        }
    }
}
