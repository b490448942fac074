/* Copies and fills that a kernel queues. The copy engines do them, a row at a time. */
#include "platforms/gpu/services/call.h"

enum { WITHIN_DEVICE = 3, BY_ADDRESS = 4 }; /* of cudaMemcpyKind */

typedef struct {
    uint64_t to, to_pitch, from, from_pitch, width, height;
    bool fills;
    uint8_t byte;
} transfer;

static uint64_t queue(const hd_call *call, transfer t, uint64_t handle)
{
    if (t.height > 1 && (t.width > t.to_pitch || (!t.fills && t.width > t.from_pitch)))
        return HD_CUDA_INVALID_PITCH;
    hd_stream stream = hd_device_stream_of(call, handle);
    if (!stream)
        return HD_CUDA_INVALID_HANDLE;
    hd_error error;
    bool ok = true;
    for (uint64_t row = 0; ok && t.width && row < t.height; row++) {
        uint64_t to = t.to + row * t.to_pitch, from = t.from + row * t.from_pitch;
        ok = t.fills ? hd_stream_fill(call->gpu, stream, to, t.byte, t.width, &error)
                     : hd_stream_copy(call->gpu, stream, to, from, t.width, &error);
    }
    hd_parent_awaits(call, stream);
    if (!ok)
        hd_call_warn(call, "%s", error.message);
    return ok ? HD_CUDA_SUCCESS : HD_CUDA_INVALID_VALUE;
}

static uint64_t copy(const hd_call *call, transfer t, uint32_t kind, uint64_t stream)
{
    return kind == WITHIN_DEVICE || kind == BY_ADDRESS ? queue(call, t, stream)
                                                       : HD_CUDA_INVALID_DIRECTION;
}

uint64_t hd_serve_copy(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t to; uint64_t from; uint64_t size; uint32_t kind; uint64_t stream;);
    return copy(call, (transfer){.to = a.to, .from = a.from, .width = a.size, .height = 1}, a.kind,
                a.stream);
}

uint64_t hd_serve_copy_2d(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t to; uint64_t to_pitch; uint64_t from; uint64_t from_pitch;
                 uint64_t width; uint64_t height; uint32_t kind; uint64_t stream;);
    transfer t = {a.to, a.to_pitch, a.from, a.from_pitch, a.width, a.height, false, 0};
    return copy(call, t, a.kind, a.stream);
}

uint64_t hd_serve_fill(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t to; uint32_t byte; uint64_t size; uint64_t stream;);
    return queue(call, (transfer){a.to, 0, 0, 0, a.size, 1, true, (uint8_t)a.byte}, a.stream);
}

uint64_t hd_serve_fill_2d(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t to; uint64_t pitch; uint32_t byte; uint64_t width; uint64_t height;
                 uint64_t stream;);
    transfer t = {a.to, a.pitch, 0, 0, a.width, a.height, true, (uint8_t)a.byte};
    return queue(call, t, a.stream);
}
