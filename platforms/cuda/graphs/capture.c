/* Stream capture. Each stream in a capture has a frontier: the nodes that its next one will follow.
 * An event takes a copy of that, and a stream that waits for the event adds the copy to its own. */
#include "platforms/cuda/capture.h"

#include "platforms/cuda/graphs/graph.h"
#include "platforms/cuda/versioned.h"

#include <stdlib.h>

struct hd_cuda_capture {
    hd_range handle;
    uint64_t id;
    hd_cuda_graph *graph;
    bool owns_graph, is_spoiled;
    enum cudaStreamCaptureMode mode;
    const hd_cuda_thread *thread;           /* that began it */
    HD_LIST(hd_cuda_stream *) streams;      /* the one in which it began comes first */
    hd_cuda_nodes branch_ends;              /* the frontiers of the streams that have left */
    HD_LIST(cudaGraphEdgeData) plain_edges; /* zeros, for cudaStreamGetCaptureInfo to point at */
};

hd_cuda_capture *hd_cuda_find_capture(const hd_cuda *cuda, uint64_t id)
{
    HD_TABLE_EACH(hd_cuda_capture, capture, &cuda->process->captures)
        if (capture->id == id)
            return capture;
    return NULL;
}

cudaError_t hd_cuda_spoil_capture(hd_cuda_capture *capture, cudaError_t code)
{
    capture->is_spoiled = true;
    return hd_cuda_raise(code);
}

/* ---- What a capture forbids */

static bool has_stream_on(const hd_cuda_capture *capture, const hd_cuda *device, bool blocking_only)
{
    for (size_t i = 0; i < capture->streams.count; i++) {
        const hd_cuda_stream *stream = capture->streams.items[i];
        if (stream->device == device && !(blocking_only && stream->flags == cudaStreamNonBlocking))
            return true;
    }
    return false;
}

static bool is_legacy(const hd_cuda_stream *stream)
{
    return stream == stream->device->legacy_stream;
}

/* Work in the legacy stream would have to wait for a blocking stream's, which is not being done. */
static hd_cuda_capture *capture_holding_legacy(const hd_cuda_stream *stream)
{
    HD_TABLE_EACH(hd_cuda_capture, capture, &stream->device->process->captures)
        if (is_legacy(stream) && has_stream_on(capture, stream->device, true))
            return capture;
    return NULL;
}

cudaError_t hd_cuda_check_capture(const hd_cuda_stream *stream)
{
    hd_cuda_capture *holder = capture_holding_legacy(stream);
    if (holder)
        return hd_cuda_spoil_capture(holder, cudaErrorStreamCaptureImplicit);
    HD_CUDA_REQUIRE(!stream->capture || !stream->capture->is_spoiled,
                    cudaErrorStreamCaptureInvalidated);
    return cudaSuccess;
}

cudaError_t hd_cuda_check_unsafe_call(const hd_cuda *cuda)
{
    const hd_cuda_thread *thread = hd_cuda_this_thread();
    if (thread->capture_mode == cudaStreamCaptureModeRelaxed)
        return cudaSuccess;
    HD_TABLE_EACH(hd_cuda_capture, capture, &cuda->process->captures)
        if (capture->thread == thread ? capture->mode != cudaStreamCaptureModeRelaxed
                                      : capture->mode == cudaStreamCaptureModeGlobal &&
                                            thread->capture_mode == cudaStreamCaptureModeGlobal)
            return hd_cuda_spoil_capture(capture, cudaErrorStreamCaptureUnsupported);
    return cudaSuccess;
}

cudaError_t hd_cuda_check_device_wait(const hd_cuda *cuda)
{
    HD_TABLE_EACH(hd_cuda_capture, capture, &cuda->process->captures)
        if (has_stream_on(capture, cuda, false))
            return hd_cuda_spoil_capture(capture, cudaErrorStreamCaptureUnsupported);
    return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
    HD_CUDA_REQUIRE(mode && *mode <= cudaStreamCaptureModeRelaxed, cudaErrorInvalidValue);
    hd_cuda_thread *thread = hd_cuda_this_thread();
    const enum cudaStreamCaptureMode before = thread->capture_mode;
    thread->capture_mode = *mode;
    *mode = before;
    return cudaSuccess;
}

/* ---- Frontiers */

static cudaError_t unite(hd_cuda_nodes *set, hd_cuda_node *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = 0;
        while (at < set->count && set->items[at] != nodes[i])
            at++;
        HD_CUDA_REQUIRE(at < set->count || hd_list_push(set, nodes[i]), cudaErrorMemoryAllocation);
    }
    return cudaSuccess;
}

static cudaError_t append_node(hd_cuda_stream *stream, hd_cuda_work *work,
                               const hd_cuda_hints *hints)
{
    hd_cuda_node *node;
    HD_CUDA_TRY(hd_cuda_new_node(stream->capture->graph, stream->device, work, &node));
    if (hints)
        node->hints = *hints;
    for (size_t i = 0; i < stream->frontier.count; i++)
        HD_CUDA_TRY(hd_cuda_add_edge(stream->frontier.items[i], node, NULL));
    stream->frontier.count = 0;
    return unite(&stream->frontier, &node, 1);
}

cudaError_t hd_cuda_capture_work(hd_cuda_stream *stream, hd_cuda_work *work,
                                 const hd_cuda_hints *hints)
{
    cudaError_t status = append_node(stream, work, hints);
    return status ? hd_cuda_spoil_capture(stream->capture, status) : cudaSuccess;
}

cudaError_t hd_cuda_capture_record(hd_cuda_stream *stream, hd_cuda_event *event)
{
    event->capture = stream->capture->id;
    event->frontier.count = 0;
    return unite(&event->frontier, stream->frontier.items, stream->frontier.count);
}

static cudaError_t join(hd_cuda_stream *stream, hd_cuda_capture *capture)
{
    HD_CUDA_REQUIRE(hd_list_push(&capture->streams, stream), cudaErrorMemoryAllocation);
    stream->capture = capture;
    stream->frontier.count = 0;
    return cudaSuccess;
}

cudaError_t hd_cuda_capture_wait(hd_cuda_stream *stream, const hd_cuda_event *event)
{
    if (!event->capture)
        return event->marker
                   ? hd_cuda_spoil_capture(stream->capture, cudaErrorStreamCaptureIsolation)
                   : cudaSuccess;
    hd_cuda_capture *capture = hd_cuda_find_capture(stream->device, event->capture);
    HD_CUDA_REQUIRE(capture, cudaErrorInvalidValue);
    if (is_legacy(stream))
        return hd_cuda_spoil_capture(capture, cudaErrorStreamCaptureImplicit);
    if (!stream->capture)
        HD_CUDA_TRY(join(stream, capture));
    if (stream->capture != capture) {
        capture->is_spoiled = true;
        return hd_cuda_spoil_capture(stream->capture, cudaErrorStreamCaptureMerge);
    }
    return unite(&stream->frontier, event->frontier.items, event->frontier.count);
}

/* The edges become plain ones, which wait for no less. */
cudaError_t hd_cuda_update_capture(cudaStream_t stream, const cudaGraphNode_t *dependencies,
                                   const cudaGraphEdgeData *data, size_t count, unsigned flags)
{
    (void)data;
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(flags <= cudaStreamSetCaptureDependencies, cudaErrorInvalidValue);
    hd_cuda_stream *object;
    HD_CUDA_TRY(hd_cuda_use_stream(cuda, stream, &object));
    HD_CUDA_REQUIRE(object->capture, cudaErrorIllegalState);
    HD_CUDA_TRY(hd_cuda_check_nodes(object->capture->graph, dependencies, count));
    if (flags == cudaStreamSetCaptureDependencies)
        object->frontier.count = 0;
    return unite(&object->frontier, (hd_cuda_node *const *)dependencies, count);
}

/* ---- Beginning and ending */

static void end(hd_cuda_capture *capture, bool keeps_graph)
{
    hd_cuda_process *process = capture->graph->device->process;
    for (size_t i = 0; i < capture->streams.count; i++)
        capture->streams.items[i]->capture = NULL;
    capture->graph->in_capture = false;
    if (capture->owns_graph && !keeps_graph)
        hd_cuda_free_graph(capture->graph);
    free(capture->streams.items);
    free(capture->branch_ends.items);
    free(capture->plain_edges.items);
    hd_table_remove(&process->captures, capture);
}

/* Into a new graph, if none is given. */
static cudaError_t begin(hd_cuda *cuda, cudaStream_t handle, hd_cuda_graph *given,
                         enum cudaStreamCaptureMode mode)
{
    HD_CUDA_REQUIRE(mode <= cudaStreamCaptureModeRelaxed, cudaErrorInvalidValue);
    hd_cuda_stream *stream;
    HD_CUDA_TRY(hd_cuda_look_up_stream(cuda, handle, &stream));
    HD_CUDA_REQUIRE(!is_legacy(stream), cudaErrorStreamCaptureUnsupported);
    HD_CUDA_REQUIRE(!stream->capture && !(given && given->in_capture), cudaErrorIllegalState);
    hd_cuda_graph *graph = given;
    if (!given)
        HD_CUDA_TRY(hd_cuda_new_graph(cuda, &graph));
    hd_cuda_capture *capture =
        hd_table_add(&cuda->process->captures, (hd_range){0}, sizeof *capture);
    HD_CUDA_REQUIRE(capture, cudaErrorMemoryAllocation);
    *capture = (hd_cuda_capture){.handle = capture->handle,
                                 .id = ++cuda->process->last_id,
                                 .graph = graph,
                                 .owns_graph = !given,
                                 .mode = mode,
                                 .thread = hd_cuda_this_thread()};
    graph->in_capture = true;
    cudaError_t status = join(stream, capture);
    if (status)
        end(capture, false);
    return status;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    HD_CUDA_ENTER(cuda);
    return begin(cuda, stream, NULL, mode);
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t *dependencies,
                                          const cudaGraphEdgeData *dependencyData,
                                          size_t numDependencies, enum cudaStreamCaptureMode mode)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_graph *into;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, graph, &into));
    HD_CUDA_TRY(hd_cuda_check_nodes(into, dependencies, numDependencies));
    HD_CUDA_TRY(begin(cuda, stream, into, mode));
    return hd_cuda_update_capture(stream, dependencies, dependencyData, numDependencies,
                                  cudaStreamSetCaptureDependencies);
}

void hd_cuda_leave_capture(hd_cuda_stream *stream)
{
    hd_cuda_capture *capture = stream->capture;
    if (!capture)
        return;
    if (stream == capture->streams.items[0]) {
        end(capture, false);
        return;
    }
    if (unite(&capture->branch_ends, stream->frontier.items, stream->frontier.count))
        capture->is_spoiled = true;
    size_t at = 1;
    while (capture->streams.items[at] != stream)
        at++;
    capture->streams.items[at] = capture->streams.items[--capture->streams.count];
    stream->capture = NULL;
}

/* Whether the first stream has waited for the work of all others, which have left. */
static cudaError_t check_joined(const hd_cuda_capture *capture)
{
    hd_cuda_graph *graph = capture->graph;
    if (!capture->branch_ends.count)
        return cudaSuccess;
    HD_CUDA_TRY(hd_cuda_sort_graph(graph));
    bool *awaited = calloc(graph->nodes.count, sizeof *awaited);
    HD_CUDA_REQUIRE(awaited, cudaErrorMemoryAllocation);
    const hd_cuda_nodes *frontier = &capture->streams.items[0]->frontier;
    for (size_t i = 0; i < frontier->count; i++)
        awaited[frontier->items[i]->index] = true;
    for (size_t i = graph->order.count; i-- > 0;) {
        const hd_cuda_node *node = graph->order.items[i];
        for (size_t e = 0; awaited[node->index] && e < node->edges.count; e++)
            awaited[node->edges.items[e].from->index] = true;
    }
    bool joined = true;
    for (size_t i = 0; i < capture->branch_ends.count; i++)
        joined = joined && awaited[capture->branch_ends.items[i]->index];
    free(awaited);
    HD_CUDA_REQUIRE(joined, cudaErrorStreamCaptureUnjoined);
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    HD_CUDA_ENTER(cuda);
    if (pGraph)
        *pGraph = NULL;
    hd_cuda_stream *object;
    HD_CUDA_TRY(hd_cuda_look_up_stream(cuda, stream, &object));
    hd_cuda_capture *capture = object->capture;
    HD_CUDA_REQUIRE(capture, cudaErrorIllegalState);
    if (object != capture->streams.items[0])
        return hd_cuda_spoil_capture(capture, cudaErrorStreamCaptureUnmatched);
    HD_CUDA_REQUIRE(capture->mode == cudaStreamCaptureModeRelaxed ||
                        capture->thread == hd_cuda_this_thread(),
                    cudaErrorStreamCaptureWrongThread);
    while (capture->streams.count > 1)
        hd_cuda_leave_capture(capture->streams.items[1]);
    cudaError_t status = capture->is_spoiled ? hd_cuda_raise(cudaErrorStreamCaptureInvalidated)
                                             : check_joined(capture);
    if (pGraph && !status)
        *pGraph = (cudaGraph_t)capture->graph;
    end(capture, pGraph && !status);
    return status;
}

/* ---- Questions */

cudaError_t hd_cuda_get_capture_info(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **dependencies,
                                     const cudaGraphEdgeData **data, size_t *count)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(status, cudaErrorInvalidValue);
    hd_cuda_stream *object;
    HD_CUDA_TRY(hd_cuda_look_up_stream(cuda, stream, &object));
    HD_CUDA_REQUIRE(!capture_holding_legacy(object), cudaErrorStreamCaptureImplicit);
    hd_cuda_capture *capture = object->capture;
    *status = !capture              ? cudaStreamCaptureStatusNone
              : capture->is_spoiled ? cudaStreamCaptureStatusInvalidated
                                    : cudaStreamCaptureStatusActive;
    if (!capture)
        return cudaSuccess;
    while (data && capture->plain_edges.count < object->frontier.count)
        HD_CUDA_REQUIRE(hd_list_push(&capture->plain_edges, (cudaGraphEdgeData){0}),
                        cudaErrorMemoryAllocation);
    if (id)
        *id = capture->id;
    if (graph)
        *graph = (cudaGraph_t)capture->graph;
    if (dependencies)
        *dependencies = (const cudaGraphNode_t *)object->frontier.items;
    if (data)
        *data = capture->plain_edges.items;
    if (count)
        *count = object->frontier.count;
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *pCaptureStatus)
{
    return hd_cuda_get_capture_info(stream, pCaptureStatus, NULL, NULL, NULL, NULL, NULL);
}
