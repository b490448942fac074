/* Stores of parts of sectors that wait in L1, for a while or for the crossbar, oldest first. A
 * later store to one of their lines joins them, as the fields of an array of structures do on
 * silicon. */
#pragma once

#include "components/packet.h"

typedef struct {
    uint32_t first, count, size;
    hd_packet *packets;
    uint64_t *addresses;
    hd_cycle *due;
} hd_write_buffer;

static inline bool hd_write_buffer_init(hd_write_buffer *buffer, uint64_t size, hd_arena *arena)
{
    *buffer = (hd_write_buffer){.size = (uint32_t)size,
                                .packets =
                                    hd_arena_alloc_sparse(arena, size + 1, sizeof *buffer->packets),
                                .addresses = hd_arena_alloc(arena, size + 1, sizeof(uint64_t)),
                                .due = hd_arena_alloc(arena, size + 1, sizeof(hd_cycle))};
    return buffer->packets && buffer->addresses && buffer->due;
}

/* The store to that line, of which there is at most one, or NULL. */
static inline hd_packet *hd_buffered_write(const hd_write_buffer *buffer, uint64_t address)
{
    for (uint32_t i = 0; buffer->count && i < buffer->size; i++)
        if (buffer->addresses[i] == address)
            return &buffer->packets[i];
    return NULL;
}

/* There must be room. */
static inline void hd_buffer_write(hd_write_buffer *buffer, const hd_packet *write, hd_cycle due)
{
    uint32_t place = (buffer->first + buffer->count++) % buffer->size;
    buffer->packets[place] = *write;
    buffer->addresses[place] = write->header.address;
    buffer->due[place] = due;
}

/* When the oldest should leave. */
static inline hd_cycle hd_buffer_due(const hd_write_buffer *buffer)
{
    return buffer->count ? buffer->due[buffer->first] : HD_NEVER;
}

/* Takes the oldest out. It lasts until the next is put in. */
static inline const hd_packet *hd_unbuffer_write(hd_write_buffer *buffer)
{
    uint32_t place = buffer->first;
    buffer->addresses[place] = 0;
    buffer->first = --buffer->count ? (place + 1) % buffer->size : 0;
    return &buffer->packets[place];
}

static inline void hd_merge_write(hd_packet *into, const hd_packet *write)
{
    hd_write_line(into->data, write);
    into->header.sectors |= write->header.sectors;
    for (size_t sector = 0; sector < HD_SECTORS; sector++)
        into->written[sector] |= write->written[sector];
}
