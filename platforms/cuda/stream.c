/* Streams: CUDA's handles for the GPU's numbered queues. */
#include "platforms/cuda/attributes.h"
#include "platforms/cuda/capture.h"

#include <stdlib.h>

/* ---- Finding one */

/* The default streams are in no table: the program has no handle to destroy them by. */
static cudaError_t ensure_default(hd_cuda *cuda, bool is_legacy, hd_cuda_stream **stream)
{
    if (*stream)
        return cudaSuccess;
    hd_stream queue = 0;
    hd_error error;
    if (!is_legacy && !hd_stream_new(cuda->gpu, 0, true, &queue, &error))
        return hd_cuda_failed(cuda, &error);
    *stream = malloc(sizeof **stream);
    HD_CUDA_REQUIRE(*stream, cudaErrorMemoryAllocation);
    **stream = (hd_cuda_stream){.device = cuda, .queue = queue};
    return cudaSuccess;
}

cudaError_t hd_cuda_look_up_stream(hd_cuda *cuda, cudaStream_t handle, hd_cuda_stream **stream)
{
    hd_cuda_thread *thread = hd_cuda_this_thread();
    if (!handle)
        handle = thread->in_per_thread_call ? cudaStreamPerThread : cudaStreamLegacy;
    if (handle == cudaStreamLegacy || handle == cudaStreamPerThread) {
        bool is_legacy = handle == cudaStreamLegacy;
        hd_cuda_stream **own =
            is_legacy ? &cuda->legacy_stream : &thread->own_stream[cuda->ordinal];
        HD_CUDA_TRY(ensure_default(cuda, is_legacy, own));
        *stream = *own;
    } else {
        *stream = hd_table_find(&cuda->process->streams, handle);
    }
    HD_CUDA_REQUIRE(*stream, cudaErrorInvalidResourceHandle);
    return cudaSuccess;
}

cudaError_t hd_cuda_use_stream(hd_cuda *cuda, cudaStream_t handle, hd_cuda_stream **stream)
{
    HD_CUDA_TRY(hd_cuda_look_up_stream(cuda, handle, stream));
    return hd_cuda_check_capture(*stream);
}

cudaError_t hd_cuda_use_live_stream(hd_cuda *cuda, cudaStream_t handle, hd_cuda_stream **stream)
{
    HD_CUDA_TRY(hd_cuda_use_stream(cuda, handle, stream));
    if ((*stream)->capture)
        return hd_cuda_spoil_capture((*stream)->capture, cudaErrorStreamCaptureUnsupported);
    return cudaSuccess;
}

/* ---- Ordering queues */

cudaError_t hd_cuda_mark(hd_cuda_queue queue, hd_marker **marker)
{
    hd_error error;
    hd_marker *mark = hd_stream_mark(queue.device->gpu, queue.number, &error);
    if (!mark)
        return hd_cuda_failed(queue.device, &error);
    hd_marker_free(*marker);
    *marker = mark;
    return cudaSuccess;
}

cudaError_t hd_cuda_await(hd_cuda_queue queue, hd_marker *marker)
{
    hd_error error;
    if (marker && !hd_stream_await(queue.device->gpu, queue.number, marker, &error))
        return hd_cuda_failed(queue.device, &error);
    return cudaSuccess;
}

cudaError_t hd_cuda_follow(hd_cuda_queue queue, hd_cuda_queue leader)
{
    hd_marker *marker = NULL;
    HD_CUDA_TRY(hd_cuda_mark(leader, &marker));
    cudaError_t status = hd_cuda_await(queue, marker);
    hd_marker_free(marker);
    return status;
}

cudaError_t hd_cuda_ensure_queue(hd_cuda *device, int priority, hd_stream *number)
{
    hd_error error;
    if (!*number && !hd_stream_new(device->gpu, priority, false, number, &error))
        return hd_cuda_failed(device, &error);
    return cudaSuccess;
}

/* ---- A stream's life */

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
    hd_cuda_stream *object = hd_table_add(&cuda->process->streams, (hd_range){0}, sizeof *object);
    HD_CUDA_REQUIRE(object, cudaErrorMemoryAllocation);
    *object = (hd_cuda_stream){.handle = object->handle,
                               .device = cuda,
                               .queue = queue,
                               .flags = flags,
                               .hints.priority = priority};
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

static void destroy(hd_cuda_stream *object)
{
    hd_cuda_leave_capture(object);
    free(object->frontier.items);
    hd_table_remove(&object->device->process->streams, object);
}

/* Work that is still queued goes on. */
cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_stream *object = hd_table_find(&cuda->process->streams, stream);
    HD_CUDA_REQUIRE(object, cudaErrorInvalidResourceHandle);
    destroy(object);
    return cudaSuccess;
}

void hd_cuda_reset_streams(hd_cuda *cuda)
{
    HD_TABLE_EACH(hd_cuda_stream, each, &cuda->process->streams)
        if (each->device == cuda)
            destroy(each);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_stream *object;
    HD_CUDA_TRY(hd_cuda_use_live_stream(cuda, stream, &object));
    return hd_cuda_wait_for_stream(object->device, object->queue);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_stream *object;
    HD_CUDA_TRY(hd_cuda_use_live_stream(cuda, stream, &object));
    HD_CUDA_TRY(hd_cuda_poll(cuda));
    return hd_stream_idle(object->device->gpu, object->queue) ? cudaSuccess : cudaErrorNotReady;
}

/* ---- Questions about a stream. `answer` is where the caller will put its own. */

static cudaError_t describe(cudaStream_t stream, const void *answer, hd_cuda_stream *copy)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(answer, cudaErrorInvalidValue);
    hd_cuda_stream *object;
    HD_CUDA_TRY(hd_cuda_look_up_stream(cuda, stream, &object));
    *copy = *object;
    return cudaSuccess;
}

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned *flags)
{
    hd_cuda_stream object;
    HD_CUDA_TRY(describe(hStream, flags, &object));
    *flags = object.flags;
    return cudaSuccess;
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int *priority)
{
    hd_cuda_stream object;
    HD_CUDA_TRY(describe(hStream, priority, &object));
    *priority = object.hints.priority;
    return cudaSuccess;
}

/* The number that Heddle's own reports give the stream, with its device's in the upper half. */
cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long *streamId)
{
    hd_cuda_stream object;
    HD_CUDA_TRY(describe(hStream, streamId, &object));
    *streamId = (uint64_t)object.device->ordinal << 32 | object.queue;
    return cudaSuccess;
}

HD_CUDA_EXPORT(cudaError_t, cudaStreamGetDevice, (cudaStream_t hStream, int *device))
{
    hd_cuda_stream object;
    HD_CUDA_TRY(describe(hStream, device, &object));
    *device = object.device->ordinal;
    return cudaSuccess;
}
