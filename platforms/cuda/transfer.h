/* Copies and fills in their most general form, a box of bytes, to which every variant reduces. */
#pragma once

#include "platforms/cuda/stream.h"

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

/* Waits only in the default stream, and if the host can read `to`. */
cudaError_t hd_cuda_fill(hd_cuda_rows to, int value, struct cudaExtent extent, cudaStream_t stream);
/* With elements of 1, 2 or 4 bytes. The extent's width is still in bytes. */
cudaError_t hd_cuda_fill_elements(hd_cuda_rows to, uint32_t value, unsigned element_bytes,
                                  struct cudaExtent extent, cudaStream_t stream);

/* Where part of a variable is. `host_kind` is the direction that means the other end is the host.
 */
cudaError_t hd_cuda_locate_symbol(const void *symbol, size_t offset, size_t count,
                                  enum cudaMemcpyKind kind, enum cudaMemcpyKind host_kind,
                                  void **pointer);

/* ---- For graphs, whose transfers use the host's memory when their turn comes, and never wait */

typedef struct {
    hd_cuda_rows to, from;
    struct cudaExtent extent;
    enum cudaMemcpyKind kind;
} hd_cuda_box;

struct cudaMemcpy3DParms hd_cuda_copy_parameters(const hd_cuda_box *box);
cudaError_t hd_cuda_check_copy(hd_cuda *cuda, const hd_cuda_box *box);
cudaError_t hd_cuda_queue_copy(hd_cuda_queue queue, const hd_cuda_box *box);
cudaError_t hd_cuda_check_fill(hd_cuda *cuda, const struct cudaMemsetParams *fill);
cudaError_t hd_cuda_queue_fill(hd_cuda_queue queue, const struct cudaMemsetParams *fill);
