/* Streams: CUDA's handles for the GPU's numbered queues. */
#include "platforms/cuda/attributes.h"

typedef struct {
    hd_range handle;
    hd_stream queue;
    unsigned flags;
    int priority;
} stream_object;

static cudaError_t find_object(hd_cuda *cuda, cudaStream_t handle, stream_object *found)
{
    hd_cuda_thread *thread = hd_cuda_this_thread();
    if (handle == cudaStreamPerThread || (!handle && thread->in_per_thread_call)) {
        hd_error error;
        hd_stream *own = &thread->own_stream[cuda->ordinal];
        if (!*own && !hd_stream_new(cuda->gpu, 0, true, own, &error))
            return hd_cuda_failed(cuda, &error);
        *found = (stream_object){.queue = *own};
    } else if (!handle || handle == cudaStreamLegacy) {
        *found = (stream_object){.queue = 0};
    } else {
        const stream_object *object = hd_table_find(&cuda->process->streams, handle);
        HD_CUDA_REQUIRE(object, cudaErrorInvalidResourceHandle);
        *found = *object;
    }
    return cudaSuccess;
}

cudaError_t hd_cuda_find_stream(hd_cuda *cuda, cudaStream_t handle, hd_stream *stream)
{
    stream_object object = {0};
    HD_CUDA_TRY(find_object(cuda, handle, &object));
    *stream = object.queue;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(pStream && flags <= cudaStreamNonBlocking, cudaErrorInvalidValue);
    if (priority > HD_CUDA_LEAST_PRIORITY)
        priority = HD_CUDA_LEAST_PRIORITY;
    if (priority < HD_CUDA_GREATEST_PRIORITY)
        priority = HD_CUDA_GREATEST_PRIORITY;
    hd_stream queue;
    hd_error error;
    if (!hd_stream_new(cuda->gpu, priority, flags != cudaStreamNonBlocking, &queue, &error))
        return hd_cuda_failed(cuda, &error);
    stream_object *object = hd_table_add(&cuda->process->streams, (hd_range){0}, sizeof *object);
    HD_CUDA_REQUIRE(object, cudaErrorMemoryAllocation);
    *object = (stream_object){object->handle, queue, flags, priority};
    *pStream = (cudaStream_t)object;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    return cudaStreamCreateWithPriority(pStream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream)
{
    return cudaStreamCreateWithPriority(pStream, cudaStreamDefault, 0);
}

/* Work that is still queued goes on. */
cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    stream_object *object = hd_table_find(&cuda->process->streams, stream);
    HD_CUDA_REQUIRE(object, cudaErrorInvalidResourceHandle);
    hd_table_remove(&cuda->process->streams, object);
    return cudaSuccess;
}

void hd_cuda_reset_streams(hd_cuda *cuda)
{
    for (stream_object *each; (each = hd_table_any(&cuda->process->streams));)
        hd_table_remove(&cuda->process->streams, each);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    hd_stream queue;
    HD_CUDA_TRY(hd_cuda_find_stream(cuda, stream, &queue));
    return hd_cuda_wait_for_stream(cuda, queue);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    hd_stream queue;
    HD_CUDA_TRY(hd_cuda_find_stream(cuda, stream, &queue));
    HD_CUDA_TRY(hd_cuda_poll(cuda));
    return hd_stream_idle(cuda->gpu, queue) ? cudaSuccess : cudaErrorNotReady;
}

/* ---- Questions about a stream. `answer` is where the caller will put its own. */

static cudaError_t describe(cudaStream_t stream, const void *answer, stream_object *object)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(answer, cudaErrorInvalidValue);
    return find_object(cuda, stream, object);
}

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned *flags)
{
    stream_object object = {0};
    HD_CUDA_TRY(describe(hStream, flags, &object));
    *flags = object.flags;
    return cudaSuccess;
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int *priority)
{
    stream_object object = {0};
    HD_CUDA_TRY(describe(hStream, priority, &object));
    *priority = object.priority;
    return cudaSuccess;
}

/* The number that Heddle's own reports give the stream. */
cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long *streamId)
{
    stream_object object = {0};
    HD_CUDA_TRY(describe(hStream, streamId, &object));
    *streamId = object.queue;
    return cudaSuccess;
}

HD_CUDA_EXPORT(cudaError_t, cudaStreamGetDevice, (cudaStream_t hStream, int *device))
{
    stream_object object;
    HD_CUDA_TRY(describe(hStream, device, &object));
    *device = 0;
    return cudaSuccess;
}

/* Libraries ask this before ordinary work. No capture can have begun. */
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *pCaptureStatus)
{
    stream_object object;
    HD_CUDA_TRY(describe(stream, pCaptureStatus, &object));
    *pCaptureStatus = cudaStreamCaptureStatusNone;
    return cudaSuccess;
}
