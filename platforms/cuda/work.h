/* One piece of work, described so that a graph can keep it. */
#pragma once

#include "platforms/cuda/stream.h"

/* Laid out like cudaGraphNodeParams, but with the types that the older calls take. */
typedef struct {
    enum cudaGraphNodeType type;
    int reserved[3];
    union {
        struct cudaKernelNodeParams kernel;
        struct {
            int flags, reserved[3];
            struct cudaMemcpy3DParms parameters;
        } copy;
        struct cudaMemsetParams fill;
        struct cudaHostNodeParams host;
        struct {
            cudaGraph_t graph;
            int is_moved; /* and not to be cloned */
        } child;
        struct cudaConditionalNodeParams conditional;
        cudaEvent_t event;
        struct cudaMemAllocNodeParams allocation;
        void *freed;
    };
} hd_cuda_work;

_Static_assert(sizeof(hd_cuda_work) <= sizeof(struct cudaGraphNodeParams) &&
                   offsetof(hd_cuda_work, copy.parameters) ==
                       offsetof(struct cudaGraphNodeParams, memcpy.copyParams),
               "hd_cuda_work is no longer like cudaGraphNodeParams");

/* Finds the kernel, and checks what can be known of its launch before that is queued. */
cudaError_t hd_cuda_check_kernel(hd_cuda *device, const struct cudaKernelNodeParams *launch,
                                 const hd_kernel **kernel);
cudaError_t hd_cuda_queue_kernel(hd_cuda_queue queue, const struct cudaKernelNodeParams *launch,
                                 const hd_cuda_hints *hints);
