/* Watches one component or clock, and gathers the changes of its selected signals in time order.
 *
 * A watcher stands in for the component's tick, so that nothing else need know of it. It never has
 * the component ticked: cycles that were slept through are looked at afterwards, at just those
 * where a probe or port says that something changes. */
#pragma once

#include "waveforms/waves/signals.h"
#include "waveforms/waves/waves.h"

typedef struct {
    hd_time time;
    uint64_t value;
    int32_t signal;
} hd_change;

typedef struct hd_probe_group hd_probe_group;

typedef struct {
    HD_LIST(hd_change) changes; /* the reader empties it */
    size_t written;             /* the reader's place */
    bool out_of_memory;

    const hd_clock *clock;
    hd_cycle next, stop; /* the first cycle not looked at, and the first never to be */

    /* Of a component: */
    hd_component *component;
    hd_cycle (*tick)(void *self, hd_cycle now);
    hd_probe_group *groups;
    size_t group_count;
    bool resumes; /* the cycle before `next` was not looked at */

    /* Of a clock: */
    int32_t signal;
    bool counts; /* shows the cycle's number, not the clock's level */
} hd_watcher;

/* These give NULL if nothing is selected. */
hd_watcher *hd_watch_component(hd_signals *signals, const hd_placed_component *placed);
hd_watcher *hd_watch_clock(hd_signals *signals, const hd_named_clock *clock, bool counts);

/* Records from `from` until `to`, beginning with every value. An empty stretch stops it. */
void hd_watcher_record(hd_watcher *watcher, hd_time from, hd_time to);
/* Gathers the changes before `end`, up to which the component has run. */
void hd_watcher_catch_up(hd_watcher *watcher, hd_time end);
/* Gives the component its tick back. */
void hd_watcher_release(hd_watcher *watcher);
