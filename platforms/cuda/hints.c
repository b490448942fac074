/* The attributes of streams, launches and kernel nodes. */
#include "platforms/cuda/stream.h"

#include <string.h>

enum { CARVEOUT = 14 }; /* which older toolkits do not name */

typedef struct {
    size_t offset, size; /* in hd_cuda_hints */
} hint;

#define HINT(member)                                                             \
    {                                                                            \
        offsetof(hd_cuda_hints, member), sizeof(((hd_cuda_hints *)NULL)->member) \
    }

static const hint hints_by_id[] = {
    [cudaLaunchAttributeAccessPolicyWindow] = HINT(window),
    [cudaLaunchAttributeCooperative] = HINT(cooperative),
    [cudaLaunchAttributeSynchronizationPolicy] = HINT(synchronization),
    [cudaLaunchAttributePriority] = HINT(priority),
    [cudaLaunchAttributeMemSyncDomainMap] = HINT(domain_map),
    [cudaLaunchAttributeMemSyncDomain] = HINT(domain),
    [CARVEOUT] = HINT(carveout),
};

static bool is_hint(cudaLaunchAttributeID id)
{
    return (size_t)id < HD_COUNT(hints_by_id) && hints_by_id[id].size;
}

static cudaError_t find_hint(cudaLaunchAttributeID id, const void *value, hint *found)
{
    HD_CUDA_REQUIRE(value && is_hint(id), cudaErrorInvalidValue);
    *found = hints_by_id[id];
    return cudaSuccess;
}

static cudaError_t set_hint(hd_cuda_hints *hints, cudaLaunchAttributeID id,
                            const cudaLaunchAttributeValue *value)
{
    hint found;
    HD_CUDA_TRY(find_hint(id, value, &found));
    memcpy((char *)hints + found.offset, value, found.size);
    return cudaSuccess;
}

cudaError_t hd_cuda_get_hint(const hd_cuda_hints *hints, cudaLaunchAttributeID id,
                             cudaLaunchAttributeValue *value)
{
    hint found;
    HD_CUDA_TRY(find_hint(id, value, &found));
    memcpy(value, (const char *)hints + found.offset, found.size);
    return cudaSuccess;
}

cudaError_t hd_cuda_set_launch_attribute(hd_cuda_hints *hints, cudaLaunchAttributeID id,
                                         const cudaLaunchAttributeValue *value)
{
    switch (id) {
    /* Permissions that hardware is free not to use. */
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributeProgrammaticStreamSerialization:
        return cudaSuccess;
    case cudaLaunchAttributeClusterDimension:
        return (value->clusterDim.x | value->clusterDim.y | value->clusterDim.z) > 1
                   ? hd_cuda_unsupported("thread-block clusters")
                   : cudaSuccess;
    default:
        return is_hint(id) ? set_hint(hints, id, value)
                           : hd_cuda_unsupported_number("the cudaLaunchAttributeID", (int)id);
    }
}

cudaError_t cudaStreamGetAttribute(cudaStream_t hStream, cudaLaunchAttributeID attr,
                                   cudaLaunchAttributeValue *value_out)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_stream *stream;
    HD_CUDA_TRY(hd_cuda_look_up_stream(cuda, hStream, &stream));
    return hd_cuda_get_hint(&stream->hints, attr, value_out);
}

cudaError_t cudaStreamSetAttribute(cudaStream_t hStream, cudaLaunchAttributeID attr,
                                   const cudaLaunchAttributeValue *value)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_stream *stream;
    HD_CUDA_TRY(hd_cuda_look_up_stream(cuda, hStream, &stream));
    HD_CUDA_REQUIRE(attr != cudaLaunchAttributeCooperative, cudaErrorInvalidValue);
    return set_hint(&stream->hints, attr, value);
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t dst, cudaStream_t src)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_stream *to, *from;
    HD_CUDA_TRY(hd_cuda_look_up_stream(cuda, dst, &to));
    HD_CUDA_TRY(hd_cuda_look_up_stream(cuda, src, &from));
    to->hints = from->hints;
    return cudaSuccess;
}

/* No line persists in L2, so there is none to reset. */
cudaError_t cudaCtxResetPersistingL2Cache(void)
{
    HD_CUDA_ENTER(cuda);
    return cudaSuccess;
}
