/* What the simulator sends to the HDF5 writer, over a socket on the writer's standard input.
 *
 * A message is a header and then numbers (uint64_t) and terminated strings, with no padding. The
 * writer answers HD_STATS_BEGIN and HD_STATS_END with an hd_error, HD_OK for success. If it fails
 * at any other time it sends one unasked, and exits. */
#pragma once

#include <stdint.h>
#include <time.h>

typedef enum {
    /* The strings of hd_stats_run; the number of groups; for each its name, instances and number
     * of counters; for each of those its name, unit and help. */
    HD_STATS_BEGIN,
    HD_STATS_SAMPLE,        /* the cycle, then any number of hd_stats_change */
    HD_STATS_KERNEL,        /* the name, HD_KERNEL_FIELDS, then its share of each counter */
    HD_STATS_BEGIN_PROFILE, /* the number of schedulers */
    HD_STATS_FILE,          /* its number, then the strings of hd_profile_file */
    /* The name and HD_PROFILE_KERNEL_FIELDS; the number of lines, and those; likewise the bins. */
    HD_STATS_PROFILE,
    HD_STATS_END, /* the stop reason */
} hd_stats_kind;

typedef struct {
    uint32_t kind;
    uint32_t size; /* of what follows */
} hd_stats_header;

/* Half of one counter's increment, where that half is not zero: the upper one nearly always is. */
typedef struct {
    uint32_t upper : 1;
    uint32_t cell : 31; /* counted by group, then instance, then counter */
    uint32_t amount;
} hd_stats_change;

/* The host's clock decides when data moves on, never what the data is. */
static inline uint64_t hd_stats_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}
