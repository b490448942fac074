/* Which L2 slice, and so which DRAM channel, holds an address. */
#pragma once

#include "base/divisor.h"
#include "components/packet.h"

typedef struct {
    uint64_t round; /* index / count */
    uint32_t place; /* below count */
} hd_spot;

/* Deals indices out to places, whose count need not be a power of two. Each round gives one to
 * every place, but starts at a hashed one, so that no stride piles up in one place. */
static inline hd_spot hd_spread(uint64_t index, hd_divisor places)
{
    const uint64_t round = hd_quotient(index, places), count = places.value;
    uint64_t start = ((round * UINT64_C(0x9e3779b97f4a7c15)) >> 32) * count >> 32;
    uint64_t place = index - round * count + start;
    return (hd_spot){round, (uint32_t)(place >= count ? place - count : place)};
}

typedef struct {
    hd_divisor slices, slices_per_channel;
    uint32_t interleave_bits; /* 2^bits bytes in a row stay in one slice */
} hd_address_map;

static inline hd_address_map hd_address_map_of(uint64_t channels, uint64_t slices_per_channel,
                                               uint64_t interleave)
{
    return (hd_address_map){hd_divisor_of(channels * slices_per_channel),
                            hd_divisor_of(slices_per_channel), hd_lowest_bit(interleave)};
}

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
    return hd_line_of_piece(map, hd_quotient(address >> map->interleave_bits, map->slices),
                            address);
}

static inline uint64_t hd_line_in_channel(const hd_address_map *map, uint64_t address)
{
    hd_spot spot = hd_spread(address >> map->interleave_bits, map->slices);
    const hd_divisor slices = map->slices_per_channel;
    return hd_line_of_piece(map, spot.round * slices.value + hd_remainder(spot.place, slices),
                            address);
}
