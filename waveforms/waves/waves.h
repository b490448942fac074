/* Waveforms: the probes and ports of chosen components, written as VCD or FST. */
#pragma once

#include "ports/component.h"
#include "waveforms/waves/format.h"

typedef struct hd_waves hd_waves;

/* Paths are dotted, and give the scopes. */
typedef struct {
    char path[64];
    hd_component *component;
} hd_placed_component;

typedef struct {
    const char *name;
    const hd_clock *clock;
} hd_named_clock;

/* A file whose name ends in .vcd or .fst; or with a format, something that is open already, for
 * which `path` is only a name. */
typedef struct {
    const char *path;
    const hd_wave_format *format;
    void *file;
} hd_wave_sink;

typedef struct {
    hd_wave_sink sink;
    const char *version; /* of Heddle */
    /* Globs with commas between them. One selects the signals in whose path it matches some whole
     * names, so "sm0" selects a scope. */
    const char *signals, *featured; /* what is recorded, and what a viewer shows first */
    hd_time from, to;               /* nothing outside is recorded */
    const hd_named_clock *clocks;
    size_t clock_count;
    const hd_placed_component *components; /* those of one scope together; none has run yet */
    size_t component_count;
} hd_waves_plan;

/* Fails as hd_waves_open does if a glob selects nothing, and touches no file. */
bool hd_waves_check_globs(const hd_waves_plan *plan, hd_error *error);
/* Touches no file unless every glob selects something. */
hd_waves *hd_waves_open(const hd_waves_plan *plan, hd_error *error);
/* Before every step of the engine: writes what happened before `now`. `wanted` holds from the time
 * of the call before this one. */
bool hd_waves_advance(hd_waves *waves, hd_time now, bool wanted, hd_error *error);
/* Hands a VCD file's text to the system, so that it outlives a crash of the program. */
bool hd_waves_flush(hd_waves *waves, hd_error *error);
bool hd_waves_recorded_any(const hd_waves *waves);
/* Has a viewer open on this stretch, if it is the first such that was recorded. */
void hd_waves_focus(hd_waves *waves, hd_time from, hd_time to);
/* Completes the dump, writes a GTKWave layout beside it, and frees `waves`. */
bool hd_waves_close(hd_waves *waves, hd_error *error);
