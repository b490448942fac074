/* Copies and fills in their most general form, a box of bytes, to which every variant reduces. */
#pragma once

#include "platforms/cuda/context.h"

/* One end of a transfer: where its first byte is, and how far apart rows and slices are. */
typedef struct {
    const void *start;
    size_t pitch, slice_pitch;
} hd_cuda_rows;

typedef enum {
    HD_CUDA_SYNC,  /* as cudaMemcpy: waits if either end is on the host */
    HD_CUDA_ASYNC, /* as cudaMemcpyAsync */
} hd_cuda_synchrony;

cudaError_t hd_cuda_copy(hd_cuda_rows to, hd_cuda_rows from, struct cudaExtent extent,
                         enum cudaMemcpyKind kind, cudaStream_t stream,
                         hd_cuda_synchrony synchrony);

/* Waits only if `to` is pinned host memory. */
cudaError_t hd_cuda_fill(hd_cuda_rows to, int value, struct cudaExtent extent, cudaStream_t stream);
