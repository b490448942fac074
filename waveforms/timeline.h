/* A timeline in the Trace Event Format, which Perfetto reads. It is written as it comes, an event
 * to a line, and keeps nothing. docs/timeline.md describes the file. */
#pragma once

#include "base/error.h"
#include "ports/clock.h"

#include <stddef.h>

typedef struct hd_timeline hd_timeline;

/* The format calls them a process and a thread. */
typedef struct {
    uint32_t group, row;
} hd_track;

/* Something that a viewer shows of a selected event. A list of them ends with a NULL name. */
typedef struct {
    const char *name; /* needs no escaping */
    const char *text; /* if NULL, the value is `number` */
    double number;
} hd_detail;

typedef struct {
    hd_track track;
    const char *category, *name;
    hd_time begin, end;
    const hd_detail *details;
} hd_slice;

/* `about` describes the run. */
hd_timeline *hd_timeline_open(const char *path, const hd_detail *about, hd_error *error);

/* These remember a failure, for the three below to report. Any bytes may be in a text. */
void hd_timeline_name_group(hd_timeline *timeline, uint32_t group, const char *name);
void hd_timeline_name_track(hd_timeline *timeline, hd_track track, const char *name);
/* The slices of one track must not overlap. */
void hd_timeline_slice(hd_timeline *timeline, const hd_slice *slice);
/* A moment: its `end` is not used. */
void hd_timeline_instant(hd_timeline *timeline, const hd_slice *slice);
/* The counter called `name` has this value from `time` on. The detail's name is its unit. */
void hd_timeline_counter(hd_timeline *timeline, uint32_t group, const char *name, hd_time time,
                         hd_detail value);

bool hd_timeline_check(const hd_timeline *timeline, hd_error *error);
/* Makes the file readable up to here, should the process die. */
bool hd_timeline_flush(hd_timeline *timeline, hd_error *error);
/* Frees it, even on failure. */
bool hd_timeline_close(hd_timeline *timeline, hd_error *error);
