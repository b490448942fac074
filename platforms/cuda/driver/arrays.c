/* Arrays, textures and surfaces: the driver's descriptors, to and from the runtime's. */
#include "base/bits.h"
#include "platforms/cuda/driver/driver.h"

#include <limits.h>
#include <string.h>

/* ---- Formats */

static const struct {
    CUarray_format format;
    enum cudaChannelFormatKind kind;
    int bits;
} formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, cudaChannelFormatKindUnsigned, 8},
    {CU_AD_FORMAT_UNSIGNED_INT16, cudaChannelFormatKindUnsigned, 16},
    {CU_AD_FORMAT_UNSIGNED_INT32, cudaChannelFormatKindUnsigned, 32},
    {CU_AD_FORMAT_SIGNED_INT8, cudaChannelFormatKindSigned, 8},
    {CU_AD_FORMAT_SIGNED_INT16, cudaChannelFormatKindSigned, 16},
    {CU_AD_FORMAT_SIGNED_INT32, cudaChannelFormatKindSigned, 32},
    {CU_AD_FORMAT_HALF, cudaChannelFormatKindFloat, 16},
    {CU_AD_FORMAT_FLOAT, cudaChannelFormatKindFloat, 32},
};

static cudaError_t to_channels(CUarray_format format, unsigned count,
                               struct cudaChannelFormatDesc *channels)
{
    HD_CUDA_REQUIRE(count == 1 || count == 2 || count == 4, cudaErrorInvalidValue);
    for (size_t i = 0; i < HD_COUNT(formats); i++) {
        if (formats[i].format != format)
            continue;
        int bits = formats[i].bits;
        *channels = (struct cudaChannelFormatDesc){bits, count > 1 ? bits : 0, count > 2 ? bits : 0,
                                                   count > 2 ? bits : 0, formats[i].kind};
        return cudaSuccess;
    }
    return hd_cuda_unsupported_number("the CUarray_format", (int)format);
}

static cudaError_t from_channels(struct cudaChannelFormatDesc channels, CUarray_format *format,
                                 unsigned *count)
{
    for (size_t i = 0; i < HD_COUNT(formats); i++) {
        if (formats[i].kind != channels.f || formats[i].bits != channels.x)
            continue;
        *format = formats[i].format;
        *count = (unsigned)((channels.x + channels.y + channels.z + channels.w) / channels.x);
        return cudaSuccess;
    }
    return hd_cuda_unsupported_number("the cudaChannelFormatKind", (int)channels.f);
}

/* ---- Arrays. The two APIs number their flags alike. */

cudaError_t hd_driver_element_bytes(cudaArray_t array, size_t *bytes)
{
    struct cudaChannelFormatDesc channels;
    HD_CUDA_TRY(cudaArrayGetInfo(&channels, NULL, NULL, array));
    *bytes = (size_t)(channels.x + channels.y + channels.z + channels.w) / CHAR_BIT;
    return cudaSuccess;
}

static struct cudaExtent extent_of(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    return (struct cudaExtent){shape->Width, shape->Height, shape->Depth};
}

HD_DRIVER_CALL(cuArray3DCreate_v2, (cudaArray_t * array, const CUDA_ARRAY3D_DESCRIPTOR *shape))
{
    HD_CUDA_REQUIRE(shape, cudaErrorInvalidValue);
    struct cudaChannelFormatDesc channels;
    HD_CUDA_TRY(to_channels(shape->Format, shape->NumChannels, &channels));
    return cudaMalloc3DArray(array, &channels, extent_of(shape), shape->Flags);
}

HD_DRIVER_CALL(cuArrayCreate_v2, (cudaArray_t * array, const CUDA_ARRAY_DESCRIPTOR *shape))
{
    HD_CUDA_REQUIRE(shape, cudaErrorInvalidValue);
    return hd_cuArray3DCreate_v2(array,
                                 &(CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0,
                                                            shape->Format, shape->NumChannels, 0});
}

HD_DRIVER_CALL(cuMipmappedArrayCreate, (cudaMipmappedArray_t * array,
                                        const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels))
{
    HD_CUDA_REQUIRE(shape, cudaErrorInvalidValue);
    struct cudaChannelFormatDesc channels;
    HD_CUDA_TRY(to_channels(shape->Format, shape->NumChannels, &channels));
    return cudaMallocMipmappedArray(array, &channels, extent_of(shape), levels, shape->Flags);
}

HD_DRIVER_CALL(cuArray3DGetDescriptor_v2, (CUDA_ARRAY3D_DESCRIPTOR * shape, cudaArray_t array))
{
    HD_CUDA_REQUIRE(shape, cudaErrorInvalidValue);
    struct cudaChannelFormatDesc channels;
    struct cudaExtent extent;
    HD_CUDA_TRY(cudaArrayGetInfo(&channels, &extent, &shape->Flags, array));
    shape->Width = extent.width;
    shape->Height = extent.height;
    shape->Depth = extent.depth;
    return from_channels(channels, &shape->Format, &shape->NumChannels);
}

HD_DRIVER_CALL(cuArrayGetDescriptor_v2, (CUDA_ARRAY_DESCRIPTOR * shape, cudaArray_t array))
{
    CUDA_ARRAY3D_DESCRIPTOR full;
    HD_CUDA_TRY(hd_cuArray3DGetDescriptor_v2(&full, array));
    return HD_DRIVER_ANSWER(
        shape, ((CUDA_ARRAY_DESCRIPTOR){full.Width, full.Height, full.Format, full.NumChannels}));
}

/* ---- Resources */

static cudaError_t to_resource(const CUDA_RESOURCE_DESC *from, struct cudaResourceDesc *to)
{
    HD_CUDA_REQUIRE(from && !from->flags, cudaErrorInvalidValue);
    *to = (struct cudaResourceDesc){.resType = (enum cudaResourceType)from->resType};
    switch (from->resType) {
    case CU_RESOURCE_TYPE_ARRAY:
        to->res.array.array = (cudaArray_t)from->res.array.hArray;
        return cudaSuccess;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        to->res.mipmap.mipmap = (cudaMipmappedArray_t)from->res.mipmap.hMipmappedArray;
        return cudaSuccess;
    case CU_RESOURCE_TYPE_LINEAR:
        to->res.linear.devPtr = hd_cuda_pointer(from->res.linear.devPtr);
        to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
        return to_channels(from->res.linear.format, from->res.linear.numChannels,
                           &to->res.linear.desc);
    case CU_RESOURCE_TYPE_PITCH2D:
        to->res.pitch2D.devPtr = hd_cuda_pointer(from->res.pitch2D.devPtr);
        to->res.pitch2D.width = from->res.pitch2D.width;
        to->res.pitch2D.height = from->res.pitch2D.height;
        to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
        return to_channels(from->res.pitch2D.format, from->res.pitch2D.numChannels,
                           &to->res.pitch2D.desc);
    default:
        return cudaErrorInvalidValue;
    }
}

static cudaError_t from_resource(const struct cudaResourceDesc *from, CUDA_RESOURCE_DESC *to)
{
    HD_CUDA_REQUIRE(to, cudaErrorInvalidValue);
    *to = (CUDA_RESOURCE_DESC){.resType = (CUresourcetype)from->resType};
    switch (from->resType) {
    case cudaResourceTypeArray:
        to->res.array.hArray = (CUarray)from->res.array.array;
        return cudaSuccess;
    case cudaResourceTypeMipmappedArray:
        to->res.mipmap.hMipmappedArray = (CUmipmappedArray)from->res.mipmap.mipmap;
        return cudaSuccess;
    case cudaResourceTypeLinear:
        to->res.linear.devPtr = (uintptr_t)from->res.linear.devPtr;
        to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
        return from_channels(from->res.linear.desc, &to->res.linear.format,
                             &to->res.linear.numChannels);
    default:
        to->res.pitch2D.devPtr = (uintptr_t)from->res.pitch2D.devPtr;
        to->res.pitch2D.width = from->res.pitch2D.width;
        to->res.pitch2D.height = from->res.pitch2D.height;
        to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
        return from_channels(from->res.pitch2D.desc, &to->res.pitch2D.format,
                             &to->res.pitch2D.numChannels);
    }
}

/* ---- Textures */

static cudaError_t channels_of(const struct cudaResourceDesc *resource,
                               struct cudaChannelFormatDesc *channels)
{
    if (resource->resType == cudaResourceTypeLinear ||
        resource->resType == cudaResourceTypePitch2D) {
        *channels = resource->res.linear.desc; /* where a pitched one has it too */
        return cudaSuccess;
    }
    cudaArray_t array = resource->res.array.array;
    if (resource->resType == cudaResourceTypeMipmappedArray)
        HD_CUDA_TRY(cudaGetMipmappedArrayLevel(&array, resource->res.mipmap.mipmap, 0));
    return cudaArrayGetInfo(channels, NULL, NULL, array);
}

HD_DRIVER_CALL(cuTexObjectCreate,
               (cudaTextureObject_t * texture, const CUDA_RESOURCE_DESC *source,
                const CUDA_TEXTURE_DESC *wanted, const struct cudaResourceViewDesc *view))
{
    HD_CUDA_REQUIRE(wanted, cudaErrorInvalidValue);
    struct cudaResourceDesc resource;
    struct cudaChannelFormatDesc channels;
    HD_CUDA_TRY(to_resource(source, &resource));
    HD_CUDA_TRY(channels_of(&resource, &channels));
    /* The driver makes floats of narrow integers unless it is told not to. */
    bool normalises = !(wanted->flags & CU_TRSF_READ_AS_INTEGER) &&
                      channels.f != cudaChannelFormatKindFloat && channels.x < 32;
    struct cudaTextureDesc sampler = {
        .filterMode = (enum cudaTextureFilterMode)wanted->filterMode,
        .readMode = normalises ? cudaReadModeNormalizedFloat : cudaReadModeElementType,
        .sRGB = !!(wanted->flags & CU_TRSF_SRGB),
        .normalizedCoords = !!(wanted->flags & CU_TRSF_NORMALIZED_COORDINATES),
        .maxAnisotropy = wanted->maxAnisotropy,
        .mipmapFilterMode = (enum cudaTextureFilterMode)wanted->mipmapFilterMode,
        .mipmapLevelBias = wanted->mipmapLevelBias,
        .minMipmapLevelClamp = wanted->minMipmapLevelClamp,
        .maxMipmapLevelClamp = wanted->maxMipmapLevelClamp,
        .disableTrilinearOptimization = !!(wanted->flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
        .seamlessCubemap = !!(wanted->flags & CU_TRSF_SEAMLESS_CUBEMAP),
    };
    memcpy(sampler.addressMode, wanted->addressMode, sizeof sampler.addressMode);
    memcpy(sampler.borderColor, wanted->borderColor, sizeof sampler.borderColor);
    return cudaCreateTextureObject(texture, &resource, &sampler, view);
}

HD_DRIVER_CALL(cuTexObjectGetTextureDesc, (CUDA_TEXTURE_DESC * to, cudaTextureObject_t texture))
{
    HD_CUDA_REQUIRE(to, cudaErrorInvalidValue);
    struct cudaTextureDesc from;
    HD_CUDA_TRY(cudaGetTextureObjectTextureDesc(&from, texture));
    *to = (CUDA_TEXTURE_DESC){
        .filterMode = (CUfilter_mode)from.filterMode,
        .flags = (from.readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0U) |
                 (from.normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0U) |
                 (from.sRGB ? CU_TRSF_SRGB : 0U) |
                 (from.disableTrilinearOptimization ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0U) |
                 (from.seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0U),
        .maxAnisotropy = from.maxAnisotropy,
        .mipmapFilterMode = (CUfilter_mode)from.mipmapFilterMode,
        .mipmapLevelBias = from.mipmapLevelBias,
        .minMipmapLevelClamp = from.minMipmapLevelClamp,
        .maxMipmapLevelClamp = from.maxMipmapLevelClamp,
    };
    memcpy(to->addressMode, from.addressMode, sizeof to->addressMode);
    memcpy(to->borderColor, from.borderColor, sizeof to->borderColor);
    return cudaSuccess;
}

HD_DRIVER_CALL(cuTexObjectGetResourceDesc, (CUDA_RESOURCE_DESC * to, cudaTextureObject_t texture))
{
    struct cudaResourceDesc resource;
    HD_CUDA_TRY(cudaGetTextureObjectResourceDesc(&resource, texture));
    return from_resource(&resource, to);
}

/* ---- Surfaces */

HD_DRIVER_CALL(cuSurfObjectCreate,
               (cudaSurfaceObject_t * surface, const CUDA_RESOURCE_DESC *source))
{
    struct cudaResourceDesc resource;
    HD_CUDA_TRY(to_resource(source, &resource));
    return cudaCreateSurfaceObject(surface, &resource);
}

HD_DRIVER_CALL(cuSurfObjectGetResourceDesc, (CUDA_RESOURCE_DESC * to, cudaSurfaceObject_t surface))
{
    struct cudaResourceDesc resource;
    HD_CUDA_TRY(cudaGetSurfaceObjectResourceDesc(&resource, surface));
    return from_resource(&resource, to);
}
