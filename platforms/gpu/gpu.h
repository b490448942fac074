/* What Heddle's own front ends need of a GPU beyond the public API: streams, timed copies,
 * markers and observers.
 *
 * Commands are queued at once; simulated time moves only in hd_gpu_wait, hd_gpu_wait_for and
 * hd_gpu_poll. Once the run has stopped, each of those and each command fails with the same error.
 */
#pragma once

#include "isa/ptx.h"
#include "ports/kernel_record.h"

#include <heddle/heddle.h>

/* hd_gpu_new and hd_gpu_set_threads in one. */
hd_gpu *hd_gpu_new_with_threads(const hd_config *config, unsigned flags, unsigned threads,
                                hd_error *error);
const hd_config *hd_gpu_config(const hd_gpu *gpu);
unsigned hd_gpu_flags(const hd_gpu *gpu);

/* ---- Memory and modules */

/* The allocation that holds `address`, if any. */
bool hd_memory_find(const hd_gpu *gpu, hd_address address, hd_range *allocation);
/* Whether the address lies where this GPU allocates, and not with the host or a peer. */
bool hd_memory_owns(const hd_gpu *gpu, hd_address address);
uint64_t hd_memory_used(const hd_gpu *gpu);
/* For a new GPU whose kernels have addresses but no data: `range` becomes its one allocation, and
 * memory keeps no contents, so that the footprint costs the host nothing. */
bool hd_memory_forgo_data(hd_gpu *gpu, hd_range range, hd_error *error);

/* Placed and initialised: ask it for kernels and variables. */
hd_ptx *hd_module_ptx(hd_module *module);

/* ---- Streams. Stream 0 exists, and follows CUDA's legacy rule: its commands wait for the earlier
 * ones of every blocking stream, and theirs for its. Numbers are never reused. */

typedef uint32_t hd_stream;

/* As in CUDA, a lower `priority` goes first. A stream with nothing queued costs nothing. */
bool hd_stream_new(hd_gpu *gpu, int priority, bool blocking, hd_stream *stream, hd_error *error);

typedef struct {
    const hd_kernel *kernel;
    hd_dim grid, block;
    uint64_t dynamic_shared_bytes;
    const void *const *arguments; /* one for each of the kernel's parameters; copied */
    uint32_t stack_bytes;         /* for each thread; 0 means memory.stack_size */
    bool cooperative; /* all its blocks are resident at once, and may wait for each other */
    uint64_t parent;  /* the id of the launch that asks for this one; 0 if the host does */
} hd_launch_request;

bool hd_stream_launch(hd_gpu *gpu, hd_stream stream, const hd_launch_request *request,
                      hd_error *error);

/* Host memory must stay valid until the command is done. Device ranges are checked now. */
bool hd_stream_copy_in(hd_gpu *gpu, hd_stream stream, hd_address to, const void *from,
                       uint64_t size, hd_error *error);
bool hd_stream_copy_out(hd_gpu *gpu, hd_stream stream, void *to, hd_address from, uint64_t size,
                        hd_error *error);
bool hd_stream_copy(hd_gpu *gpu, hd_stream stream, hd_address to, hd_address from, uint64_t size,
                    hd_error *error);
bool hd_stream_fill(hd_gpu *gpu, hd_stream stream, hd_address to, uint8_t byte, uint64_t size,
                    hd_error *error);
/* Each byte gets the one of `word` that its address, modulo 4, selects. */
bool hd_stream_fill_words(hd_gpu *gpu, hd_stream stream, hd_address to, uint32_t word,
                          uint64_t size, hd_error *error);

/* Calls `function` in stream order, from inside a wait; it must not call the GPU. If the run stops
 * first, it is called with `reached` false when the GPU is freed. */
bool hd_stream_call(hd_gpu *gpu, hd_stream stream, void (*function)(void *context, bool reached),
                    void *context, hd_error *error);

/* A point in a stream, reached when the commands before it are done. */
typedef struct hd_marker hd_marker;

hd_marker *hd_stream_mark(hd_gpu *gpu, hd_stream stream, hd_error *error);
/* Holds the stream's later commands until the marker is reached. */
bool hd_stream_await(hd_gpu *gpu, hd_stream stream, hd_marker *marker, hd_error *error);
bool hd_stream_idle(const hd_gpu *gpu, hd_stream stream);
/* If it has been reached, also gives when, in simulated picoseconds. */
bool hd_marker_reached(const hd_marker *marker, uint64_t *picoseconds);
/* Safe while commands still refer to it. */
void hd_marker_free(hd_marker *marker);

/* Simulates until the marker is reached. */
bool hd_gpu_wait_for(hd_gpu *gpu, const hd_marker *marker, hd_error *error);
/* Simulates one fixed step, if there is work: what a query costs. */
bool hd_gpu_poll(hd_gpu *gpu, hd_error *error);

/* How many such blocks one SM holds at a time; 0 if it cannot hold one. */
uint32_t hd_gpu_resident_blocks(const hd_gpu *gpu, const hd_kernel *kernel, uint32_t threads,
                                uint64_t dynamic_shared_bytes);

/* The largest block that the kernel can be launched with. */
uint32_t hd_gpu_max_block_threads(const hd_gpu *gpu, const hd_kernel *kernel);

/* ---- Watching a run */

/* Any function may be NULL. One that fails stops the run with its error. */
typedef struct {
    void *context;
    /* Every stats.interval cycles, and at the end of the run, with the counters up to date. */
    bool (*sample)(void *context, uint64_t cycle, hd_error *error);
    /* Likewise every stats.print_interval cycles, if that is not 0. */
    bool (*report)(void *context, hd_error *error);
    /* Often while the GPU works, in functional mode too. Counters of cycles may lag. */
    bool (*pulse)(void *context, hd_error *error);
    /* Before each window and each turn of the host, with all before that time simulated. */
    bool (*step)(void *context, uint64_t picoseconds, hd_error *error);
    /* When a kernel ends, or is cut short by the end of the run: not always in launch order. */
    bool (*kernel)(void *context, const hd_kernel_record *record, hd_error *error);
    /* Once for each place and cause. */
    void (*warning)(void *context, const char *text);
    /* Before a kernel's own text is written to standard output or standard error. */
    bool (*printing)(void *context, hd_error *error);
    /* Whenever the host resumes after a wait: nothing more will happen until it waits again. */
    bool (*idle)(void *context, hd_error *error);
    /* Last, and exactly once, even after a failure. */
    bool (*finish)(void *context, const char *stop_reason, hd_error *error);
} hd_observer;

bool hd_gpu_observe(hd_gpu *gpu, const hd_observer *observer, hd_error *error);

/* Has hd_gpu_write_stats also write where each scheduler cycle went. Call it on a timed GPU, before
 * that and before the first module is loaded, but after hd_gpu_set_threads. */
bool hd_gpu_profile(hd_gpu *gpu, hd_error *error);

/* They live as long as the GPU, and are up to date whenever the host or an observer runs. */
const hd_counter_group *hd_gpu_counter_groups(const hd_gpu *gpu, size_t *count);

typedef struct {
    const hd_counter_group *group; /* NULL if there is no such counter */
    size_t index;                  /* in the group */
    size_t column;                 /* among all groups' */
} hd_counter_place;

/* By its full name, such as "l2.hits". */
hd_counter_place hd_gpu_find_counter(const hd_gpu *gpu, const char *name);

/* Makes the wait in progress, or the next one, stop the run. Safe in a signal handler. */
void hd_gpu_interrupt(hd_gpu *gpu);
/* Why the run stopped, or NULL while it can go on. */
const hd_error *hd_gpu_stopped(const hd_gpu *gpu);
/* "finished", "fault", "deadlock", "interrupted", or a limit's name. */
const char *hd_gpu_stop_reason(const hd_gpu *gpu);
/* Component ticks so far: the simulator's effort, and no property of the GPU. */
uint64_t hd_gpu_ticks(const hd_gpu *gpu);
/* The most host threads that it uses, and the wall-clock time in which it has used several. */
unsigned hd_gpu_threads(const hd_gpu *gpu);
double hd_gpu_parallel_seconds(const hd_gpu *gpu);
