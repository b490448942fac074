/* One warp's access to memory, and the layout of the device's address space. */
#pragma once

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HD_LANES = 32, HD_MAX_LANE_BYTES = 16 };
typedef uint32_t hd_lanes;
#define HD_ALL_LANES UINT32_MAX

/* Device addresses are the same in every run, and lie where Linux puts nothing of the host's. */
#define HD_HEAP_BASE UINT64_C(0x200000000000)  /* allocations, and modules' variables */
#define HD_HOST_BASE UINT64_C(0x210000000000)  /* managed and pinned: the host has it there too */
#define HD_ALIAS_BASE UINT64_C(0x218000000000) /* host memory that the program has registered */
#define HD_LOCAL_BASE UINT64_C(0x220000000000) /* where threads' local memory is kept */
#define HD_MEMORY_END UINT64_C(0x280000000000)
#define HD_SHARED_WINDOW UINT64_C(0x2f0100000000) /* generic addresses, 4 GiB each */
#define HD_LOCAL_WINDOW UINT64_C(0x2f0200000000)

/* The host holds device memory in chunks, which a table lists from HD_HEAP_BASE on. */
#define HD_CHUNK_BYTES (UINT64_C(1) << 28)

static inline uint8_t *hd_host_address(uint8_t *const *chunks, uint64_t address)
{
    return chunks[(address - HD_HEAP_BASE) / HD_CHUNK_BYTES] + address % HD_CHUNK_BYTES;
}

/* Local memory is interleaved by words, so that lanes at one offset coalesce: word w of the lanes
 * of one warp fills line number (w * all the GPU's warp slots + this warp's slot). */
static inline uint64_t hd_local_stride(uint32_t sms, uint32_t warp_slots)
{
    return (uint64_t)sms * warp_slots * HD_LANES * sizeof(uint32_t);
}

typedef enum {
    HD_LOAD,
    HD_STORE,
    HD_ATOMIC,
    HD_REDUCE /* an atomic with no result */
} hd_access_kind;

typedef enum {
    HD_CACHE_ALL,      /* L1 may serve it */
    HD_CACHE_L2,       /* .cg, .cv, volatile, atomic, or of GPU or system scope */
    HD_CACHE_CONSTANT, /* through the constant cache */
    HD_CACHE_TEXTURE,  /* a fetch, whose lanes isa/texture/texture.h describes */
} hd_caching;

/* An atomic operation with its type; only hd_atomic_apply looks inside. */
typedef uint8_t hd_atomic;

/* Replaces the `size` bytes at `memory` by the operation's result, and puts what was there in
 * `old`. `operand` holds one value, or for compare-and-swap two in a row. */
void hd_atomic_apply(hd_atomic atomic, unsigned size, uint8_t *memory, const uint8_t *operand,
                     uint8_t *old);

/* Every address is in bounds and aligned to `size`. A generic access may have lanes of each sort.
 */
typedef struct {
    hd_lanes shared_lanes; /* done already; `shared_offset` is there for bank conflicts */
    hd_lanes lanes;        /* for the pipeline to do, at `address` */
    hd_lanes local_lanes;  /* those of `lanes` whose words lie hd_local_stride() apart */
    uint8_t kind;          /* an hd_access_kind */
    uint8_t caching;       /* an hd_caching */
    uint8_t size;          /* bytes for each lane: 1, 2, 4, 8 or 16 */
    uint8_t operands;      /* values for each lane in `data`: 1, or 2 for compare-and-swap */
    hd_atomic atomic;
    uint32_t ticket; /* of a copy (HD_COPIES), and never 0 */
    alignas(64) uint32_t shared_offset[HD_LANES];
    uint64_t address[HD_LANES];
    /* Lane i's operands start at i * size * operands, and its result at i * size. */
    uint8_t data[HD_LANES * HD_MAX_LANE_BYTES * 2];
} hd_access;

typedef struct {
    uint64_t start, size;
} hd_range;

static inline bool hd_range_holds(hd_range range, uint64_t address, uint64_t size)
{
    return address - range.start < range.size && size <= range.size - (address - range.start);
}

/* What kernels may touch. It changes only while no kernel is being stepped. */
typedef struct {
    const hd_range *ranges; /* the live allocations, in rising order */
    size_t count;
    /* Hardware does not notice a near miss, and real programs have them. An access that lies at
     * most this many bytes outside an allocation goes ahead with a warning. */
    uint64_t load_slack, store_slack;
    const struct hd_texture *textures; /* by handle, from 1 */
    size_t texture_count;
} hd_bounds;
