/* Events: each holds the marker of its latest record, and so reports simulated time. */
#include "platforms/cuda/context.h"

typedef struct {
    hd_range handle;
    unsigned flags;
    hd_marker *marker; /* NULL until recorded */
} event_object;

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    const unsigned known = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
    HD_CUDA_REQUIRE(event && !(flags & ~known), cudaErrorInvalidValue);
    HD_CUDA_REQUIRE(!(flags & cudaEventInterprocess) || (flags & cudaEventDisableTiming),
                    cudaErrorInvalidValue);
    event_object *object = hd_table_add(&cuda->process->events, (hd_range){0}, sizeof *object);
    HD_CUDA_REQUIRE(object, cudaErrorMemoryAllocation);
    object->flags = flags;
    *event = (cudaEvent_t)object;
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

static void destroy(hd_cuda *cuda, event_object *object)
{
    hd_marker_free(object->marker);
    hd_table_remove(&cuda->process->events, object);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    HD_CUDA_ENTER(cuda);
    event_object *object = hd_table_find(&cuda->process->events, event);
    HD_CUDA_REQUIRE(object, cudaErrorInvalidResourceHandle);
    destroy(cuda, object);
    return cudaSuccess;
}

void hd_cuda_reset_events(hd_cuda *cuda)
{
    for (event_object *each; (each = hd_table_any(&cuda->process->events));)
        destroy(cuda, each);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    event_object *object = hd_table_find(&cuda->process->events, event);
    HD_CUDA_REQUIRE(object, cudaErrorInvalidResourceHandle);
    hd_stream queue;
    HD_CUDA_TRY(hd_cuda_find_stream(cuda, stream, &queue));
    hd_error error;
    hd_marker *marker = hd_stream_mark(cuda->gpu, queue, &error);
    if (!marker)
        return hd_cuda_failed(cuda, &error);
    hd_marker_free(object->marker);
    object->marker = marker;
    return cudaSuccess;
}

/* The one flag is for streams that are being captured. */
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    HD_CUDA_REQUIRE(flags == cudaEventRecordDefault, cudaErrorInvalidValue);
    return cudaEventRecord(event, stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(flags == cudaEventWaitDefault, cudaErrorInvalidValue);
    const event_object *object = hd_table_find(&cuda->process->events, event);
    HD_CUDA_REQUIRE(object, cudaErrorInvalidResourceHandle);
    hd_stream queue;
    HD_CUDA_TRY(hd_cuda_find_stream(cuda, stream, &queue));
    hd_error error;
    if (object->marker && !hd_stream_await(cuda->gpu, queue, object->marker, &error))
        return hd_cuda_failed(cuda, &error);
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    HD_CUDA_ENTER(cuda);
    const event_object *object = hd_table_find(&cuda->process->events, event);
    HD_CUDA_REQUIRE(object, cudaErrorInvalidResourceHandle);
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
    const event_object *object = hd_table_find(&cuda->process->events, event);
    HD_CUDA_REQUIRE(object, cudaErrorInvalidResourceHandle);
    uint64_t picoseconds;
    return object->marker ? query(cuda, object->marker, &picoseconds) : cudaSuccess;
}

static bool is_timed(const event_object *object)
{
    return object && object->marker && !(object->flags & cudaEventDisableTiming);
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(ms, cudaErrorInvalidValue);
    const event_object *first = hd_table_find(&cuda->process->events, start);
    const event_object *last = hd_table_find(&cuda->process->events, end);
    HD_CUDA_REQUIRE(is_timed(first) && is_timed(last), cudaErrorInvalidResourceHandle);
    uint64_t from, to;
    HD_CUDA_TRY(query(cuda, first->marker, &from));
    HD_CUDA_TRY(query(cuda, last->marker, &to));
    *ms = (float)((double)(int64_t)(to - from) * 1e-9);
    return cudaSuccess;
}
