/* How the configured GPU describes itself to a CUDA program. */
#pragma once

#include "platforms/cuda/context.h"

enum {
    HD_CUDA_MAX_BLOCK_THREADS = 1024,
    HD_CUDA_PITCH_ALIGNMENT = 512,
    HD_CUDA_LEAST_PRIORITY = 0,
    HD_CUDA_GREATEST_PRIORITY = -5,
    HD_CUDA_LAST_ATTRIBUTE = 147, /* of CUDA 13.0 */
};

/* By its number in cudaDeviceAttr. A feature that Heddle lacks reads as 0. */
int hd_cuda_attribute(const hd_cuda *cuda, int attribute);

/* What a block may have without cudaFuncSetAttribute. */
uint64_t hd_cuda_default_shared_bytes(const hd_cuda *cuda);

/* The forms of cudaDeviceProp. CUDA 12's library also serves CUDA 11's, under the old name. */
typedef enum { HD_CUDA_11 = 11, HD_CUDA_12, HD_CUDA_13 } hd_cuda_layout;

cudaError_t hd_cuda_get_properties(void *properties, int device, hd_cuda_layout layout);
