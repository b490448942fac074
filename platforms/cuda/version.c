/* What differs between libcudart.so.12 and libcudart.so.13; compiled once for each. */
#include "platforms/cuda/attributes.h"
#include "platforms/cuda/export_as.h"
#include "platforms/cuda/versioned.h"

const int hd_cuda_major = HD_CUDA_MAJOR;

/* Defines a symbol as one `call`, and the next macro its per-thread twin as well. */
#define FORWARD(symbol, parameters, call) \
    HD_CUDA_EXPORT_AS(symbol, parameters) \
    {                                     \
        return call;                      \
    }

#define STREAM_FORWARD(symbol, parameters, call)           \
    FORWARD(symbol, parameters, call)                      \
    HD_CUDA_EXPORT_AS(symbol##_ptsz, parameters)           \
    {                                                      \
        hd_cuda_this_thread()->in_per_thread_call = true;  \
        cudaError_t result = call;                         \
        hd_cuda_this_thread()->in_per_thread_call = false; \
        return result;                                     \
    }

#undef cudaGetDeviceProperties
#undef cudaStreamGetCaptureInfo

#define UNUSED __attribute__((unused))

typedef cudaGraphNode_t node;
typedef cudaGraphEdgeData edge;
typedef enum cudaStreamCaptureStatus capture_status;

/* The forms that CUDA 12 added with a suffix, and that have the plain names in CUDA 13. */
#define FULL_FORMS(v2, v3)                                                                         \
    STREAM_FORWARD(cudaMemPrefetchAsync##v2,                                                       \
                   (const void *pointer, size_t size, struct cudaMemLocation location,             \
                    unsigned flags, cudaStream_t stream),                                          \
                   hd_cuda_prefetch(pointer, size, location, flags, stream))                       \
    FORWARD(cudaMemAdvise##v2,                                                                     \
            (const void *pointer, size_t size, enum cudaMemoryAdvise advice,                       \
             struct cudaMemLocation location),                                                     \
            hd_cuda_advise(pointer, size, advice, location))                                       \
    FORWARD(cudaGraphAddNode##v2,                                                                  \
            (node * made, cudaGraph_t graph, const node *nodes, const edge *data, size_t count,    \
             struct cudaGraphNodeParams *parameters),                                              \
            hd_cuda_add_node(made, graph, nodes, data, count, parameters))                         \
    FORWARD(cudaGraphAddDependencies##v2,                                                          \
            (cudaGraph_t graph, const node *from, const node *to, const edge *data, size_t count), \
            hd_cuda_add_edges(graph, from, to, data, count))                                       \
    FORWARD(cudaGraphRemoveDependencies##v2,                                                       \
            (cudaGraph_t graph, const node *from, const node *to, const edge *data, size_t count), \
            hd_cuda_remove_edges(graph, from, to, data, count))                                    \
    FORWARD(cudaGraphGetEdges##v2,                                                                 \
            (cudaGraph_t graph, node * from, node * to, edge * data, size_t * count),              \
            hd_cuda_get_edges(graph, from, to, data, count))                                       \
    FORWARD(cudaGraphNodeGetDependencies##v2,                                                      \
            (node of, node * nodes, edge * data, size_t * count),                                  \
            hd_cuda_get_dependencies(of, nodes, data, count))                                      \
    FORWARD(cudaGraphNodeGetDependentNodes##v2,                                                    \
            (node of, node * nodes, edge * data, size_t * count),                                  \
            hd_cuda_get_dependents(of, nodes, data, count))                                        \
    STREAM_FORWARD(                                                                                \
        cudaStreamUpdateCaptureDependencies##v2,                                                   \
        (cudaStream_t stream, const node *nodes, const edge *data, size_t count, unsigned flags),  \
        hd_cuda_update_capture(stream, nodes, data, count, flags))                                 \
    STREAM_FORWARD(cudaStreamGetCaptureInfo##v3,                                                   \
                   (cudaStream_t stream, capture_status * status, unsigned long long *id,          \
                    cudaGraph_t *graph, const node **nodes, const edge **data, size_t *count),     \
                   hd_cuda_get_capture_info(stream, status, id, graph, nodes, data, count))

#if HD_CUDA_MAJOR == 13

FULL_FORMS(, )

STREAM_FORWARD(cudaMemcpyBatchAsync,
               (void *const *to, const void *const *from, const size_t *sizes, size_t count,
                UNUSED void *hints, UNUSED size_t *hint_starts, UNUSED size_t hint_count,
                cudaStream_t stream),
               hd_cuda_copy_batch(to, from, sizes, count, &(size_t){0}, stream))

FORWARD(cudaGetDeviceProperties, (void *properties, int device),
        hd_cuda_get_properties(properties, device, HD_CUDA_13))

#else

FULL_FORMS(_v2, _v3)

static struct cudaMemLocation location_of(int device)
{
    return device == cudaCpuDeviceId ? (struct cudaMemLocation){cudaMemLocationTypeHost, 0}
                                     : (struct cudaMemLocation){cudaMemLocationTypeDevice, device};
}

STREAM_FORWARD(cudaMemPrefetchAsync,
               (const void *pointer, size_t size, int device, cudaStream_t stream),
               hd_cuda_prefetch(pointer, size, location_of(device), 0, stream))
FORWARD(cudaMemAdvise, (const void *pointer, size_t size, enum cudaMemoryAdvise advice, int device),
        hd_cuda_advise(pointer, size, advice, location_of(device)))
STREAM_FORWARD(cudaMemcpyBatchAsync,
               (void *const *to, const void *const *from, const size_t *sizes, size_t count,
                UNUSED void *hints, UNUSED size_t *hint_starts, UNUSED size_t hint_count,
                size_t *failed, cudaStream_t stream),
               hd_cuda_copy_batch(to, from, sizes, count, failed ? failed : &(size_t){0}, stream))
FORWARD(cudaGraphAddNode,
        (node * made, cudaGraph_t graph, const node *nodes, size_t count,
         struct cudaGraphNodeParams *parameters),
        hd_cuda_add_node(made, graph, nodes, NULL, count, parameters))
FORWARD(cudaGraphAddDependencies,
        (cudaGraph_t graph, const node *from, const node *to, size_t count),
        hd_cuda_add_edges(graph, from, to, NULL, count))
FORWARD(cudaGraphRemoveDependencies,
        (cudaGraph_t graph, const node *from, const node *to, size_t count),
        hd_cuda_remove_edges(graph, from, to, NULL, count))
FORWARD(cudaGraphGetEdges, (cudaGraph_t graph, node *from, node *to, size_t *count),
        hd_cuda_get_edges(graph, from, to, NULL, count))
FORWARD(cudaGraphNodeGetDependencies, (node of, node *nodes, size_t *count),
        hd_cuda_get_dependencies(of, nodes, NULL, count))
FORWARD(cudaGraphNodeGetDependentNodes, (node of, node *nodes, size_t *count),
        hd_cuda_get_dependents(of, nodes, NULL, count))
STREAM_FORWARD(cudaStreamUpdateCaptureDependencies,
               (cudaStream_t stream, const node *nodes, size_t count, unsigned flags),
               hd_cuda_update_capture(stream, nodes, NULL, count, flags))
STREAM_FORWARD(cudaStreamGetCaptureInfo,
               (cudaStream_t stream, capture_status *status, unsigned long long *id),
               hd_cuda_get_capture_info(stream, status, id, NULL, NULL, NULL, NULL))
STREAM_FORWARD(cudaStreamGetCaptureInfo_v2,
               (cudaStream_t stream, capture_status *status, unsigned long long *id,
                cudaGraph_t *graph, const node **nodes, size_t *count),
               hd_cuda_get_capture_info(stream, status, id, graph, nodes, NULL, count))

FORWARD(cudaGetDeviceProperties, (void *properties, int device),
        hd_cuda_get_properties(properties, device, HD_CUDA_11))
FORWARD(cudaGetDeviceProperties_v2, (void *properties, int device),
        hd_cuda_get_properties(properties, device, HD_CUDA_12))
FORWARD(cudaEventElapsedTime_v2, (float *milliseconds, cudaEvent_t start, cudaEvent_t end),
        cudaEventElapsedTime(milliseconds, start, end))

/* The old names of cudaDevice... calls. */

FORWARD(cudaThreadSynchronize, (void), cudaDeviceSynchronize())
FORWARD(cudaThreadExit, (void), cudaDeviceReset())
FORWARD(cudaThreadGetLimit, (size_t * value, enum cudaLimit limit),
        cudaDeviceGetLimit(value, limit))
FORWARD(cudaThreadSetLimit, (enum cudaLimit limit, size_t value), cudaDeviceSetLimit(limit, value))
FORWARD(cudaThreadGetCacheConfig, (enum cudaFuncCache * preference),
        cudaDeviceGetCacheConfig(preference))
FORWARD(cudaThreadSetCacheConfig, (enum cudaFuncCache preference),
        cudaDeviceSetCacheConfig(preference))

#endif
