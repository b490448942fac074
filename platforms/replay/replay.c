/* Goes through the list twice: first to find what is wrong before any time is spent, and then to
 * queue its commands, a bounded number ahead of the GPU. */
#include "platforms/replay/replay.h"

#include "base/bits.h"
#include "base/list.h"
#include "isa/trace/trace.h"
#include "platforms/config/config.h"
#include "platforms/replay/list.h"
#include "platforms/run/output.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { LOOKAHEAD = 256, LEGACY_STREAM = 1 /* cudaStreamLegacy, another name for 0 */ };

typedef struct {
    uint64_t recorded;
    hd_stream stream;
} stream_name;

typedef struct {
    hd_run *run;
    hd_gpu *gpu;
    const hd_run_options *options;
    uint64_t kernel_limit, kernels, largest_copy;
    void *zeros; /* what copies bring: never written, so it takes no memory */
    void *names; /* a tree of the kernels' names, which the results refer to */
    HD_LIST(stream_name) streams;
    hd_marker *ends[LOOKAHEAD]; /* of the latest commands */
    uint64_t queued;
} replay;

static bool is_past_limit(const replay *r)
{
    return r->kernel_limit && r->kernels >= r->kernel_limit;
}

static bool launch(replay *r, const hd_trace *trace, hd_stream stream, hd_error *error)
{
    hd_launch_request request = {.kernel = &trace->kernel,
                                 .grid = trace->grid,
                                 .block = trace->block,
                                 .stack_bytes = HD_TRACE_LOCAL_BYTES};
    return hd_stream_launch(r->gpu, stream, &request, error);
}

/* ---- Checking */

/* The launch of a block that no SM can hold is sure to be refused, and says why. */
static bool check_fit(replay *r, const hd_trace *trace, hd_error *error)
{
    uint64_t threads = (uint64_t)trace->block.x * trace->block.y * trace->block.z;
    return hd_gpu_resident_blocks(r->gpu, &trace->kernel, (uint32_t)hd_min(threads, UINT32_MAX),
                                  0) ||
           launch(r, trace, 0, error);
}

static bool check_copy(replay *r, const hd_listed *copy, hd_error *error)
{
    uint64_t most = hd_min(hd_config_get(hd_gpu_config(r->gpu), "dram.size"), HD_TRACE_SPAN);
    if (copy->kind == HD_LISTED_COPY_OUT)
        hd_run_warn(r->run, "MemcpyDtoH lines are not replayed");
    r->largest_copy = hd_max(r->largest_copy, copy->size);
    return copy->size <= most ||
           hd_fail(error, HD_ERROR_INPUT,
                   "a copy of %" PRIu64 " bytes, to a device that has %" PRIu64 "; raise dram.size",
                   copy->size, most);
}

static bool check(void *context, const hd_listed *entry, hd_error *error)
{
    replay *r = context;
    if (entry->kind != HD_LISTED_KERNEL)
        return check_copy(r, entry, error);
    if (!hd_output_spares(r->options, entry->path, error))
        return false;
    if (is_past_limit(r))
        return true;
    r->kernels++;
    hd_trace *trace = hd_trace_new(entry->path, error);
    bool ok = trace && check_fit(r, trace, error);
    hd_trace_free(trace);
    return ok;
}

static bool prepare(replay *r, const char *path, hd_error *error)
{
    if (!hd_kernel_list_read(path, check, r, error))
        return false;
    if (!r->kernels)
        return hd_fail(error, HD_ERROR_INPUT, "%s: lists no kernel, such as kernel-1.traceg", path);
    r->kernels = 0;
    void *zeros = mmap(NULL, r->largest_copy + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (zeros == MAP_FAILED)
        return hd_fail_no_memory(error);
    r->zeros = zeros;
    return hd_memory_forgo_data(r->gpu, (hd_range){HD_HEAP_BASE, HD_TRACE_SPAN}, error);
}

/* ---- Queueing */

/* A trace does not say how a stream was created; a blocking one keeps more dependences. */
static bool find_stream(replay *r, uint64_t recorded, hd_stream *stream, hd_error *error)
{
    *stream = 0;
    if (recorded <= LEGACY_STREAM)
        return true;
    for (size_t i = 0; i < r->streams.count; i++) {
        *stream = r->streams.items[i].stream;
        if (r->streams.items[i].recorded == recorded)
            return true;
    }
    return hd_stream_new(r->gpu, 0, true, stream, error) &&
           (hd_list_push(&r->streams, (stream_name){recorded, *stream}) ||
            hd_fail_no_memory(error));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool keep_name(replay *r, hd_kernel *kernel, hd_error *error)
{
    char *copy = strdup(kernel->name);
    char **kept = copy ? tsearch(copy, &r->names, compare_names) : NULL;
    if (!kept || *kept != copy)
        free(copy);
    if (!kept)
        return hd_fail_no_memory(error);
    kernel->name = *kept;
    return true; /* NOLINT(clang-analyzer-unix.Malloc): the tree holds the copy */
}

static void free_trace(void *trace, bool reached)
{
    (void)reached;
    hd_trace_free(trace);
}

static bool queue_kernel(replay *r, const char *path, hd_stream *stream, hd_error *error)
{
    hd_trace *trace = hd_trace_new(path, error);
    if (!trace)
        return false;
    r->kernels++;
    /* After a failure nothing more is simulated, so a launch that was queued never starts. */
    bool ok = keep_name(r, &trace->kernel, error) && find_stream(r, trace->stream, stream, error) &&
              launch(r, trace, *stream, error) &&
              hd_stream_call(r->gpu, *stream, free_trace, trace, error);
    if (!ok)
        hd_trace_free(trace);
    return ok;
}

/* The tracer records only synchronous copies, which belong to stream 0. */
static bool queue_copy(replay *r, const hd_listed *copy, hd_error *error)
{
    uint64_t start = copy->address % HD_TRACE_SPAN;
    uint64_t before_wrap = hd_min(copy->size, HD_TRACE_SPAN - start);
    return hd_stream_copy_in(r->gpu, 0, HD_HEAP_BASE + start, r->zeros, before_wrap, error) &&
           hd_stream_copy_in(r->gpu, 0, HD_HEAP_BASE, r->zeros, copy->size - before_wrap, error);
}

static bool queue(void *context, const hd_listed *entry, hd_error *error)
{
    replay *r = context;
    bool is_kernel = entry->kind == HD_LISTED_KERNEL;
    bool is_timed = !(hd_gpu_flags(r->gpu) & HD_GPU_FUNCTIONAL);
    if (is_past_limit(r) || !(is_kernel || (entry->kind == HD_LISTED_COPY_IN && is_timed)))
        return true;
    hd_marker **end = &r->ends[r->queued++ % LOOKAHEAD];
    if (*end && !hd_gpu_wait_for(r->gpu, *end, error))
        return false;
    hd_marker_free(*end);
    *end = NULL;
    hd_stream stream = 0;
    return (is_kernel ? queue_kernel(r, entry->path, &stream, error)
                      : queue_copy(r, entry, error)) &&
           (*end = hd_stream_mark(r->gpu, stream, error));
}

static int execute(replay *r, const char *path)
{
    hd_error error;
    /* Why the GPU stopped is told when the run finishes, and is no fault of the list's. */
    if (!(hd_kernel_list_read(path, queue, r, &error) && hd_gpu_wait(r->gpu, &error)) &&
        !hd_gpu_stopped(r->gpu))
        hd_run_fail(r->run, &error);
    return hd_run_finish(r->run);
}

bool hd_replay_run(const char *path, hd_config *config, const hd_run_options *options, int *status,
                   hd_error *error)
{
    replay r = {.run = hd_run_new(config, options, error), .options = options};
    if (!r.run)
        return false;
    r.gpu = hd_run_gpu(r.run);
    r.kernel_limit = hd_config_get(config, "limits.max_kernels");
    bool ok = prepare(&r, path, error) && hd_run_open_outputs(r.run, error);
    if (ok)
        *status = execute(&r, path);

    for (size_t i = 0; i < LOOKAHEAD; i++)
        hd_marker_free(r.ends[i]);
    hd_run_free(r.run);
    if (r.zeros)
        munmap(r.zeros, r.largest_copy + 1);
    tdestroy(r.names, free);
    free(r.streams.items);
    return ok;
}
