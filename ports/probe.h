/* Probes: what a component, or a message, shows in a waveform. Each is one row in its owner.
 *
 * A probe is a function of the state and the cycle, and is read only while someone watches. */
#pragma once

#include "ports/clock.h"
#include "ports/param.h"

#include <stdbool.h>

#define HD_NO_VALUE UINT64_MAX /* a probe has nothing to show */

/* The unit decides how a value is shown:
 *   "a|b|c"       the word at that position          "text"    the string that it points to
 *   "bits"        in hexadecimal                     any other in decimal
 *   "UNIT/cycle"  the probe gives a running total, and what each cycle added is shown */
typedef struct {
    const char *name;
    unsigned bits; /* of a number */
    const char *unit, *help;
} hd_probe;

/* The probes of a whole, or of each of its like parts. A list of sets ends with a zeroed one. */
typedef struct hd_probe_set {
    const hd_probe *rows;
    size_t count;
    /* Fills a struct of HD_FIELDs for each of the first `parts` parts, as they are at the end of
     * cycle `now`. The component may have slept through that cycle, and may catch up as a needless
     * tick would. Returns the first cycle at which a value can change without a tick. */
    hd_cycle (*read)(void *self, hd_cycle now, void *values, size_t parts);
    const char *part; /* "warp" gives the scopes warp0, warp1...; NULL for the whole */
    size_t (*count_parts)(const void *self);
} hd_probe_set;

#define HD_PROBES(LIST) .rows = (const hd_probe[]){LIST(HD_ROW)}, .count = 0 LIST(HD_ONE)

/* For a probe that shows whether `until` is still to come: brings `change` forward to it. */
static inline bool hd_pending(hd_cycle until, hd_cycle now, hd_cycle *change)
{
    if (until > now && until < *change)
        *change = until;
    return until > now;
}
