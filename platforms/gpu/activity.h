/* What a timed GPU spends its time on: kernels, blocks, copies, and the waits before them. */
#pragma once

#include "components/memory/copy_engine.h"
#include "isa/warp.h"
#include "platforms/gpu/gpu.h"
#include "ports/clock.h"

typedef enum {
    HD_WAIT_FOR_SLOT,   /* a kernel has reached a distributor whose slots are all taken */
    HD_LAUNCH_LATENCY,  /* it has a slot */
    HD_WAIT_FOR_SM,     /* it could start, but no SM takes its first block */
    HD_KERNEL,          /* from its first block's dispatch until its last is reported */
    HD_BLOCK,           /* holds a place on an SM */
    HD_WAIT_FOR_ENGINE, /* a copy has reached an engine that is busy */
    HD_COPY,            /* holds an engine */
} hd_activity_kind;

/* Its pointers hold only during the call that tells of it. */
typedef struct {
    hd_activity_kind kind;
    hd_time begin, end;
    bool cut_short;                 /* by the end of the run */
    hd_stream stream;               /* not for a block */
    uint32_t unit, place;           /* a block's SM and its place there; a copy's engine */
    uint64_t block;                 /* its index in the grid */
    const hd_launch *launch;        /* for a kernel, its waits and its blocks */
    const hd_kernel_record *record; /* for a kernel */
    const hd_copy *copy;            /* for a copy and its wait */
} hd_activity;

/* Calls come in an order that depends on the program and the configuration alone. */
typedef struct {
    void *context;
    /* Once it is over. A wait that took no time is left out. */
    void (*ended)(void *context, const hd_activity *activity);
    /* Whenever a block comes to an SM or leaves it. */
    void (*resident)(void *context, uint32_t sm, hd_time time, uint32_t blocks);
} hd_activity_watcher;

/* Once, before any work. The last call to the watcher comes before any observer's `finish`. */
bool hd_gpu_watch_activities(hd_gpu *gpu, const hd_activity_watcher *watcher, hd_error *error);
