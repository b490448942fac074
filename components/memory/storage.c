#include "components/memory/storage.h"

#include <sys/mman.h>
#include <unistd.h>

#define CHUNK_BYTES hd_bit(HD_STORAGE_CHUNK_BITS)

bool hd_storage_map(hd_storage *storage, hd_range range)
{
    size_t end = hd_div_ceil(range.start + range.size - HD_HEAP_BASE, CHUNK_BYTES);
    storage->chunk_limit = hd_max(storage->chunk_limit, end);
    for (size_t i = (range.start - HD_HEAP_BASE) / CHUNK_BYTES; i < end; i++) {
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
        if (storage->chunks[i])
            munmap(storage->chunks[i], CHUNK_BYTES);
}

/* Whole pages go back to the host, and read as zeros from then on. */
static void zero(uint8_t *bytes, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t before = hd_min(-(uintptr_t)bytes % page, size);
    size_t pages = (size - before) / page * page;
    memset(bytes, 0, before);
    if (pages)
        madvise(bytes + before, pages, MADV_DONTNEED);
    memset(bytes + before + pages, 0, size - before - pages);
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
            zero(hd_storage_at(storage, address), size);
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
