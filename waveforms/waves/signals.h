/* The signals of a dump, and their selection by globs. */
#pragma once

#include "base/arena.h"
#include "base/list.h"
#include "ports/probe.h"

#define HD_UNRECORDED (HD_NO_VALUE - 1)
#define HD_TOP_SCOPE "gpu"

enum { HD_MAX_SIGNAL_PATH = 160 };

typedef struct {
    const char *path; /* dotted, from the top scope */
    const hd_probe *probe;
    const char **states; /* their names, if the probe has any */
    unsigned bits;       /* 0 for text and states */
    uint64_t shown;      /* the latest value written */
} hd_signal;

typedef struct {
    const char *pattern; /* for fnmatch, and for a path with a dot at each end */
    const char *start;   /* what comes before its first wildcard */
    bool used;
} hd_glob;

typedef HD_LIST(hd_glob) hd_globs;

/* A zeroed one is empty. */
typedef struct {
    HD_LIST(hd_signal) list;
    hd_globs selection, featured;
    hd_arena arena;
    bool out_of_memory;
} hd_signals;

enum { HD_UNSELECTED = -1 };

/* Zeroed memory; on failure NULL, and `signals` remembers. So do the other functions. */
void *hd_signals_alloc(hd_signals *signals, size_t count, size_t size);
void hd_signals_parse_globs(hd_signals *signals, const char *text, hd_globs *globs);
/* Marks those that match as used. */
bool hd_globs_match(hd_globs *globs, const char *path);
/* Adds the probe's signal if it is selected. Gives its index, or HD_UNSELECTED. */
int32_t hd_signals_offer(hd_signals *signals, const char *scope, const hd_probe *probe);
/* After the last offer: fails if memory ran out, or a glob selected nothing. */
bool hd_signals_check(const hd_signals *signals, hd_error *error);
void hd_signals_free(hd_signals *signals);
