/* CUDA arrays. Each is rows of texels in device memory, so its copies are ordinary ones. */
#pragma once

#include "isa/texture/texture.h"
#include "platforms/cuda/transfer.h"

/* Behind a cudaArray_t or a cudaMipmappedArray_t. */
typedef struct hd_cuda_array {
    hd_range handle;
    int device;
    struct cudaChannelFormatDesc channels;
    struct cudaExtent extent; /* as the program gave it, with 0 for a dimension that it lacks */
    unsigned flags;
    hd_texel_format format;
    hd_range memory;
    hd_image image; /* unless it is mipmapped */
    bool is_level;
    uint32_t level_count; /* 0 unless it is mipmapped */
    struct hd_cuda_array *levels[HD_MAX_LEVELS];
} hd_cuda_array;

/* Of any device. */
cudaError_t hd_cuda_find_array(hd_cuda *cuda, const void *handle, bool is_mipmapped,
                               hd_cuda_array **array);
cudaError_t hd_cuda_texel_format(const struct cudaChannelFormatDesc *channels,
                                 hd_texel_format *format);

/* The arguments of hd_cuda_copy for a 3D copy, with or without arrays. */
cudaError_t hd_cuda_describe_copy(const struct cudaMemcpy3DParms *p, hd_cuda_rows *to,
                                  hd_cuda_rows *from, struct cudaExtent *extent);
