/* The calls whose arguments differ between CUDA 12 and 13, in their fullest form, which is 13's.
 * version.c exports them. */
#pragma once

#include "platforms/cuda/api.h"

cudaError_t hd_cuda_prefetch(const void *pointer, size_t size, struct cudaMemLocation location,
                             unsigned flags, cudaStream_t stream);
cudaError_t hd_cuda_advise(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                           struct cudaMemLocation location);
/* `failed` gets the number of the copy that did, or SIZE_MAX. */
cudaError_t hd_cuda_copy_batch(void *const *to, const void *const *from, const size_t *sizes,
                               size_t count, size_t *failed, cudaStream_t stream);

/* Wherever they take edge data, it may be NULL. */

cudaError_t hd_cuda_add_node(cudaGraphNode_t *node, cudaGraph_t graph,
                             const cudaGraphNode_t *dependencies, const cudaGraphEdgeData *data,
                             size_t count, struct cudaGraphNodeParams *parameters);
cudaError_t hd_cuda_add_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                              const cudaGraphNode_t *to, const cudaGraphEdgeData *data,
                              size_t count);
cudaError_t hd_cuda_remove_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                                 const cudaGraphNode_t *to, const cudaGraphEdgeData *data,
                                 size_t count);
cudaError_t hd_cuda_get_edges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              cudaGraphEdgeData *data, size_t *count);
cudaError_t hd_cuda_get_dependencies(cudaGraphNode_t node, cudaGraphNode_t *dependencies,
                                     cudaGraphEdgeData *data, size_t *count);
cudaError_t hd_cuda_get_dependents(cudaGraphNode_t node, cudaGraphNode_t *dependents,
                                   cudaGraphEdgeData *data, size_t *count);

cudaError_t hd_cuda_get_capture_info(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **dependencies,
                                     const cudaGraphEdgeData **data, size_t *count);
cudaError_t hd_cuda_update_capture(cudaStream_t stream, const cudaGraphNode_t *dependencies,
                                   const cudaGraphEdgeData *data, size_t count, unsigned flags);
