/* The one message of the memory system: a request or response about one line, with its data. */
#pragma once

#include "isa/access.h"
#include "ports/component.h"

#include <string.h>

enum { HD_LINE = 128, HD_SECTOR = 32, HD_SECTORS = 4 };

typedef enum {
    HD_PACKET_READ,       /* answered by DATA */
    HD_PACKET_WRITE,      /* answered by DONE, except from DRAM */
    HD_PACKET_ATOMIC,     /* answered by OLD_VALUES */
    HD_PACKET_REDUCE,     /* answered by DONE */
    HD_PACKET_FLUSH,      /* has an L2 slice write back and drop everything; answered by DONE */
    HD_PACKET_INVALIDATE, /* has an L1 drop everything; not answered */
    HD_PACKET_NEW_KERNEL, /* the same, unless the L1 is set to keep its tags */
    HD_PACKET_DATA,
    HD_PACKET_OLD_VALUES,
    HD_PACKET_DONE,
} hd_packet_kind;

enum {
    HD_PAST_L1 = 1 << 0,       /* L1 neither serves nor keeps it */
    HD_TRANSIENT = 1 << 1,     /* L2 does not keep it */
    HD_WRITE_THROUGH = 1 << 2, /* L2 passes it on to DRAM at once */
    HD_FOR_COPY = 1 << 3,      /* a copy engine's, and counted apart */
    HD_FAR = 1 << 4,           /* it came from L2's other partition */
};

/* What L1 made of the sectors in a response. */
typedef enum { HD_L1_PASSED, HD_L1_HIT, HD_L1_MISSED, HD_L1_MERGED } hd_l1_outcome;

/* A response repeats its request's header, but for the kind and for where it was served. */
typedef struct {
    uint64_t address;  /* of the line */
    uint32_t tag;      /* the requester's own */
    hd_lanes lanes;    /* likewise */
    uint32_t id;       /* of the request that caused it, or 0; only waveforms read it */
    uint16_t endpoint; /* the way back: the crossbar's port, */
    uint8_t client;    /* and the requester behind it */
    uint8_t kind, flags, sectors;
    hd_account account;
    hd_atomic atomic; /* atomics: `count` elements, each `operands` values of `size` bytes */
    uint8_t size, operands, count;
    uint8_t l1_outcome : 2;         /* an hd_l1_outcome */
    uint8_t l2_missed : HD_SECTORS; /* the sectors that L2 did not have */
} hd_header;

typedef struct {
    hd_header header;
    /* The line's bytes, each in its place; for atomics the elements, packed. */
    alignas(HD_SECTOR) uint8_t data[HD_LINE];
    union {
        uint32_t written[HD_SECTORS]; /* a write's bytes, sector by sector */
        uint8_t offsets[HD_LANES];    /* where in the line each element of an atomic goes */
    };
} hd_packet;
HD_MESSAGE(hd_packet);
static_assert(sizeof(hd_header) <= HD_BRIEF_BYTES && sizeof(hd_packet) % HD_HOST_LINE == 0, "");

/* Sends a packet. One of a kind that has no payload gets no room for it. */
static inline hd_packet *hd_send_packet(hd_out *out, size_t destination, hd_packet_kind kind)
{
    return kind == HD_PACKET_READ || kind == HD_PACKET_DONE ? hd_send_brief(out, destination)
                                                            : hd_send_to(out, destination, 0);
}

enum { HD_SEQUENCE_BITS = 20, HD_LAST_SOURCE = 0xFFF };

/* The id of a source's request after `earlier` others. SMs are the sources from 0 up, and copy
 * engines those from the last down. */
static inline uint32_t hd_request_id(uint32_t source, uint64_t earlier)
{
    return source << HD_SEQUENCE_BITS | (uint32_t)(earlier % hd_low_bits(HD_SEQUENCE_BITS) + 1);
}

static inline uint32_t hd_next_request_id(uint32_t id)
{
    const uint32_t last = (uint32_t)hd_low_bits(HD_SEQUENCE_BITS);
    return (id & last) == last ? id - last + 1 : id + 1;
}

/* Where a requester's responses go. */
typedef struct {
    uint16_t endpoint;
    uint8_t client;
} hd_return_path;

/* The bytes that a packet occupies on a wire, beside its header. */
static inline unsigned hd_payload_bytes(const hd_header *header)
{
    switch (header->kind) {
    case HD_PACKET_WRITE:
    case HD_PACKET_DATA:
        return hd_count_bits(header->sectors) * HD_SECTOR;
    case HD_PACKET_ATOMIC:
    case HD_PACKET_REDUCE:
        return header->count * (header->size * header->operands + 1U); /* each with its offset */
    case HD_PACKET_OLD_VALUES:
        return (unsigned)header->count * header->size;
    default:
        return 0;
    }
}

static inline void hd_prefetch_payload(const hd_packet *packet)
{
    if (packet->header.kind != HD_PACKET_READ && packet->header.kind != HD_PACKET_DONE) {
        hd_prefetch_line(packet->data + (packet->header.sectors & 0x6 ? HD_SECTOR : 0));
        hd_prefetch_line(packet->header.sectors & 0x8 || packet->header.kind != HD_PACKET_DATA
                             ? packet->offsets
                             : packet->data);
    }
}

/* The sectors in which every byte is set. */
static inline unsigned hd_whole_sectors(const uint32_t bytes[HD_SECTORS])
{
    unsigned sectors = 0;
    for (unsigned i = 0; i < HD_SECTORS; i++)
        sectors |= (unsigned)(bytes[i] == UINT32_MAX) << i;
    return sectors;
}

static inline void hd_copy_sectors(uint8_t *to, const uint8_t *from, unsigned sectors)
{
    if (sectors == hd_low_bits(HD_SECTORS))
        memcpy(to, from, HD_LINE);
    else
        HD_EACH_BIT(sector, sectors)
            memcpy(to + sector * HD_SECTOR, from + sector * HD_SECTOR, HD_SECTOR);
}

/* Copies one lane's value. A size that the compiler knows makes a move of what would be a call. */
static inline void hd_copy_datum(uint8_t *to, const uint8_t *from, size_t size)
{
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 1)
        *to = *from;
    else if (size == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, size);
}

static inline uint8_t hd_sectors_of_bytes(size_t start, size_t size)
{
    return (uint8_t)((2U << (start + size - 1) / HD_SECTOR) - (1U << start / HD_SECTOR));
}

/* Makes a write of `size` bytes of its line, from `start`. */
static inline void hd_choose_bytes(hd_packet *packet, size_t start, size_t size)
{
    __uint128_t bytes = ~(__uint128_t)0 >> (HD_LINE - size) << start;
    for (unsigned sector = 0; sector < HD_SECTORS; sector++)
        packet->written[sector] = (uint32_t)(bytes >> sector * HD_SECTOR);
    packet->header.sectors = hd_sectors_of_bytes(start, size);
}

/* Copies the chosen bytes of one sector of a line. */
void hd_copy_bytes(uint8_t *to, const uint8_t *from, size_t sector, uint32_t bytes);

/* Applies a write to a line. */
static inline void hd_write_line(uint8_t *line, const hd_packet *write)
{
    unsigned whole = hd_whole_sectors(write->written) & write->header.sectors;
    hd_copy_sectors(line, write->data, whole);
    HD_EACH_BIT(sector, write->header.sectors & ~whole)
        hd_copy_bytes(line, write->data, sector, write->written[sector]);
}
