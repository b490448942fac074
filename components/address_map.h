/* Which L2 slice, and so which DRAM channel, holds an address. */
#pragma once

#include "components/packet.h"

typedef struct {
    uint64_t round; /* index / count */
    uint32_t place; /* below count */
} hd_spot;

/* Deals indices out to `count` places, which need not be a power of two. Each round gives one to
 * every place, but starts at a hashed one, so that no stride piles up in one place. */
static inline hd_spot hd_spread(uint64_t index, uint64_t count)
{
    uint64_t round = index / count;
    uint64_t start = ((round * UINT64_C(0x9e3779b97f4a7c15)) >> 32) * count >> 32;
    uint64_t place = index % count + start;
    return (hd_spot){round, (uint32_t)(place >= count ? place - count : place)};
}

typedef struct {
    uint32_t slices, slices_per_channel;
    uint32_t interleave_bits; /* 2^bits bytes in a row stay in one slice */
} hd_address_map;

static inline uint32_t hd_slice_of(const hd_address_map *map, uint64_t address)
{
    return hd_spread(address >> map->interleave_bits, map->slices).place;
}

static inline uint64_t hd_line_of_piece(const hd_address_map *map, uint64_t piece, uint64_t address)
{
    return (piece << map->interleave_bits | address % hd_bit(map->interleave_bits)) / HD_LINE;
}

/* The lines of one slice, and those of one channel, are numbered without gaps. */
static inline uint64_t hd_line_in_slice(const hd_address_map *map, uint64_t address)
{
    return hd_line_of_piece(map, (address >> map->interleave_bits) / map->slices, address);
}

static inline uint64_t hd_line_in_channel(const hd_address_map *map, uint64_t address)
{
    hd_spot spot = hd_spread(address >> map->interleave_bits, map->slices);
    return hd_line_of_piece(
        map, spot.round * map->slices_per_channel + spot.place % map->slices_per_channel, address);
}
