/* Events: each holds the marker of its latest record, and so reports simulated time. */
#include "platforms/cuda/capture.h"

#include <stdlib.h>

cudaError_t hd_cuda_find_event(const hd_cuda *cuda, cudaEvent_t handle, hd_cuda_event **event)
{
    *event = hd_table_find(&cuda->process->events, handle);
    HD_CUDA_REQUIRE(*event, cudaErrorInvalidResourceHandle);
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    const unsigned known = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
    HD_CUDA_REQUIRE(event && !(flags & ~known), cudaErrorInvalidValue);
    HD_CUDA_REQUIRE(!(flags & cudaEventInterprocess) || (flags & cudaEventDisableTiming),
                    cudaErrorInvalidValue);
    hd_cuda_event *object = hd_table_add(&cuda->process->events, (hd_range){0}, sizeof *object);
    HD_CUDA_REQUIRE(object, cudaErrorMemoryAllocation);
    object->device = cuda;
    object->flags = flags;
    *event = (cudaEvent_t)object;
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

static void destroy(hd_cuda_event *object)
{
    hd_marker_free(object->marker);
    free(object->frontier.items);
    hd_table_remove(&object->device->process->events, object);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_event *object;
    HD_CUDA_TRY(hd_cuda_find_event(cuda, event, &object));
    destroy(object);
    return cudaSuccess;
}

void hd_cuda_reset_events(hd_cuda *cuda)
{
    HD_TABLE_EACH(hd_cuda_event, each, &cuda->process->events)
        if (each->device == cuda)
            destroy(each);
}

/* ---- In a stream. The one flag makes a capture keep the event itself, as a node. */

cudaError_t hd_cuda_record(hd_cuda_queue queue, hd_cuda_event *event)
{
    event->capture = 0;
    return hd_cuda_mark(queue, &event->marker);
}

static cudaError_t capture_node(hd_cuda_stream *stream, enum cudaGraphNodeType type,
                                cudaEvent_t event)
{
    HD_CUDA_REQUIRE(stream->capture, cudaErrorIllegalState);
    return hd_cuda_capture_work(stream, &(hd_cuda_work){.type = type, .event = event}, NULL);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(flags <= cudaEventRecordExternal, cudaErrorInvalidValue);
    hd_cuda_event *object;
    hd_cuda_stream *into;
    HD_CUDA_TRY(hd_cuda_find_event(cuda, event, &object));
    HD_CUDA_TRY(hd_cuda_use_stream(cuda, stream, &into));
    HD_CUDA_REQUIRE(object->device == into->device, cudaErrorInvalidResourceHandle);
    if (flags)
        return capture_node(into, cudaGraphNodeTypeEventRecord, event);
    return into->capture ? hd_cuda_capture_record(into, object)
                         : hd_cuda_record(hd_cuda_queue_of(into), object);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(flags <= cudaEventWaitExternal, cudaErrorInvalidValue);
    hd_cuda_event *object;
    hd_cuda_stream *waiter;
    HD_CUDA_TRY(hd_cuda_find_event(cuda, event, &object));
    HD_CUDA_TRY(hd_cuda_use_stream(cuda, stream, &waiter));
    if (flags)
        return capture_node(waiter, cudaGraphNodeTypeWaitEvent, event);
    return waiter->capture || object->capture
               ? hd_cuda_capture_wait(waiter, object)
               : hd_cuda_await(hd_cuda_queue_of(waiter), object->marker);
}

/* ---- From the host, for which a captured record never happens */

static cudaError_t find_recorded(const hd_cuda *cuda, cudaEvent_t event, hd_cuda_event **object)
{
    HD_CUDA_TRY(hd_cuda_find_event(cuda, event, object));
    if (!(*object)->capture)
        return cudaSuccess;
    hd_cuda_capture *capture = hd_cuda_find_capture(cuda, (*object)->capture);
    return capture ? hd_cuda_spoil_capture(capture, cudaErrorCapturedEvent)
                   : hd_cuda_raise(cudaErrorInvalidValue);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_event *object;
    HD_CUDA_TRY(find_recorded(cuda, event, &object));
    return object->marker ? hd_cuda_wait_for_marker(cuda, object->marker) : cudaSuccess;
}

/* Time passes in a query that would say no, so that a loop of them ends. */
static cudaError_t query(hd_cuda *cuda, const hd_marker *marker, uint64_t *picoseconds)
{
    if (hd_marker_reached(marker, picoseconds))
        return cudaSuccess;
    HD_CUDA_TRY(hd_cuda_poll(cuda));
    return hd_marker_reached(marker, picoseconds) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_event *object;
    HD_CUDA_TRY(find_recorded(cuda, event, &object));
    return object->marker ? query(cuda, object->marker, NULL) : cudaSuccess;
}

static bool is_timed(const hd_cuda_event *object)
{
    return object->marker && !(object->flags & cudaEventDisableTiming);
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(ms, cudaErrorInvalidValue);
    hd_cuda_event *first, *last;
    HD_CUDA_TRY(find_recorded(cuda, start, &first));
    HD_CUDA_TRY(find_recorded(cuda, end, &last));
    HD_CUDA_REQUIRE(is_timed(first) && is_timed(last) && first->device == last->device,
                    cudaErrorInvalidResourceHandle);
    uint64_t from, to;
    HD_CUDA_TRY(query(cuda, first->marker, &from));
    HD_CUDA_TRY(query(cuda, last->marker, &to));
    *ms = (float)((double)(int64_t)(to - from) * 1e-9);
    return cudaSuccess;
}
