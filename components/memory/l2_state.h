/* What the files of an L2 slice share. */
#pragma once

#include "components/memory/l2.h"
#include "components/pool.h"
#include "components/tags.h"

#define L2_PARAMS(X) /* name, unit, default, min, max, help */                                    \
    X(size, "byte", 6 * HD_MIB, 0, 4 * HD_GIB, "Capacity of all slices together; 0 for no L2")    \
    X(slices_per_channel, "slice", 2, 1, 16, "Slices in front of each DRAM channel")              \
    X(interleave, "byte", 256, 128, 64 * HD_KIB, "Run of addresses in one slice; a power of two") \
    X(ways, "way", 16, 1, 256, "Associativity")                                                   \
    X(latency, "cycle", 44, 1, 10000, "From a request to its response, on a hit")                 \
    X(miss_latency, "cycle", 1, 1, 10000, "From a slice to its DRAM channel")                     \
    X(mshrs, "request", 192, 1, 4096, "Requests that can wait for DRAM in one slice")             \
    X(partitions, "partition", 1, 1, 2, "With 2, half of the slices are far from each cluster")   \
    X(far_latency, "cycle", 150, 0, 10000, "Added to a request that goes to the other partition") \
    X(far_width, "byte/cycle", 12, 1, 1024, "A slice's share of the link between partitions")     \
    X(fetch_size, "byte", 32, 32, 128, "The least that a miss reads from DRAM; a power of two")   \
    X(max_dirty, "percent", 100, 1, 100,                                                          \
      "Of a set; beyond it the oldest dirty line is written back")                                \
    X(atomic_latency, "cycle", 32, 0, 10000, "Added to an atomic that returns a value")           \
    X(atomic_interval, "cycle/100", 165, 100, 100000,                                             \
      "For each sector of an atomic; on the line of the one before, a cycle")                     \
    X(atomic_turn, "cycle/100", 125, 100, 100000, "Between integer atomics on one word")          \
    X(float_atomic_turn, "cycle/100", 300, 100, 100000, "Between floating-point ones")            \
    X(request_queue, "packet", 128, 1, 4096,                                                      \
      "Requests under way from the crossbar; full rate takes twice the latency")                  \
    X(response_queue, "packet", 64, 1, 4096,                                                      \
      "Responses waiting for the crossbar, or held by the two latencies above")                   \
    X(miss_queue, "packet", 32, 1, 4096,                                                          \
      "Requests between a slice and its DRAM channel; full rate takes twice the latency")         \
    X(flush_between_kernels, "bool", 0, 0, 1,                                                     \
      "Start each kernel with cold caches, as a profiler does")

#define L2_COUNTERS(X) /* name, unit, help */                                       \
    X(requests, "packet", "Requests taken")                                         \
    X(responses, "packet", "Responses sent")                                        \
    X(accesses, "sector", "Sectors that kernels read, wrote or changed atomically") \
    X(hits, "sector", "Those that were there")                                      \
    X(misses, "sector", "Those that were not, or were still on their way")          \
    X(writes, "sector", "Accesses that were writes")                                \
    X(write_hits, "sector", "Hits among those")                                     \
    X(atomics, "sector", "Accesses that were atomic")                               \
    X(far_accesses, "sector", "Accesses that came from the other partition")        \
    X(copy_accesses, "sector", "Sectors that copy engines read or wrote")           \
    X(fills, "sector", "Sectors asked of DRAM")                                     \
    X(writebacks, "sector", "Sectors written to DRAM")

/* Small, so that the host fetches a whole set's with its tags. What few lines need is apart. */
typedef struct {
    uint16_t first, last;    /* waiting requests, oldest first */
    uint8_t whole, dirty;    /* sectors: all of whose bytes are known; that were changed; */
    uint8_t awaited : 4;     /* that DRAM has been asked for; */
    uint8_t unpublished : 4; /* that are dirty, and whose bytes the storage lacks */
    bool has_parts : 1;      /* line_extra.known is in use */
    bool transient : 1;      /* to leave as soon as nothing needs it */
    bool to_clean : 1;       /* to be written back as soon as nothing needs it */
    bool listed : 1;         /* is in the list of lines of those two kinds */
    bool copied : 1;         /* the other partition may have a copy */
} line_state;

typedef struct {
    uint32_t known[HD_SECTORS]; /* bytes that were written, in sectors that are not whole */
    uint32_t next_listed;
} line_extra;

typedef struct {
    alignas(HD_BRIEF_BYTES) hd_header header;
} waiting_request;

typedef struct {
    hd_component component;
    hd_in request, fill;
    hd_out response, miss;
    hd_l2_setup setup;
    hd_tags tags;
    line_state *lines;
    line_extra *extras;
    waiting_request *waiting;
    hd_packet *waiting_whole; /* those with data, which few are */
    uint16_t *next_waiting;
    hd_pool mshrs;
    uint32_t first_listed, last_listed;
    uint32_t flushed; /* lines that the flush in progress has passed */
    hd_cycle free_at;
    uint64_t atomics_end;  /* in hundredths of a cycle */
    uint64_t atomics_line; /* the latest one's address */
    uint64_t link_end;     /* in bytes: cycles times far_width */
    uint32_t dirty_ways;   /* the most in a set */
    struct {
        L2_COUNTERS(HD_FIELD)
    } count;
    struct {
        L2_PARAMS(HD_FIELD)
    } param;
} l2_state;

static inline uint32_t hd_l2_set_of(const l2_state *s, uint64_t address)
{
    return hd_tags_set(&s->tags, hd_line_in_slice(&s->setup.map, address));
}

/* The bytes of a line that hold the current value. */
static inline void hd_l2_known_bytes(const l2_state *s, uint32_t index, uint32_t bytes[HD_SECTORS])
{
    const line_state *line = &s->lines[index];
    for (size_t sector = 0; sector < HD_SECTORS; sector++)
        bytes[sector] =
            -(line->whole >> sector & 1U) | (line->has_parts ? s->extras[index].known[sector] : 0);
}

/* Empties a line that is not in use. A dirty one needs room in `miss`. */
void hd_l2_evict(l2_state *s, uint32_t index);

/* ---- l2_atomics.c */

/* Changes the line's `data`, gives what was there in `old`, and holds the slice for as long. */
void hd_l2_apply_atomics(l2_state *s, uint8_t *data, const hd_packet *request, uint8_t *old);

/* ---- l2_partitions.c */

/* Whether a request that has just come for line `index` needs the link between partitions. */
bool hd_l2_crosses(l2_state *s, uint32_t index, const hd_header *request);
/* When it is served: gives the cycles that the link adds to its response. */
hd_cycle hd_l2_cross(l2_state *s, uint32_t index, const hd_header *request);
void hd_l2_drop_copy(l2_state *s, uint32_t index);

/* ---- l2_warming.c */

void hd_l2_warm(const void *self, hd_warming_step step);
void hd_l2_foresee(const void *self, const hd_in *in, const hd_forecast *forecast);
