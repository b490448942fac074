/* Texture and surface objects. */
#include "platforms/gpu/textures.h"

#include "base/bits.h"
#include "platforms/cuda/arrays.h"
#include "platforms/cuda/attributes.h"

#include <string.h>

/* CUDA 13's descriptors go on after these bytes, where CUDA 12's end. */
#define BYTES_THROUGH(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))
enum {
    RESOURCE_BYTES = BYTES_THROUGH(struct cudaResourceDesc, res.pitch2D),
    VIEW_BYTES = BYTES_THROUGH(struct cudaResourceViewDesc, lastLayer),
};

/* What the program gave, for it to ask about. */
typedef struct {
    hd_range handle;
    hd_texture_use use;
    struct cudaResourceDesc resource;
    struct cudaTextureDesc sampler;
    struct cudaResourceViewDesc view;
    bool has_view;
} object;

/* ---- Resources */

static cudaError_t describe_array(hd_cuda *cuda, const void *handle, bool is_mipmapped,
                                  hd_texture *texture)
{
    hd_cuda_array *array;
    HD_CUDA_TRY(hd_cuda_find_array(cuda, handle, is_mipmapped, &array));
    if (array->device != cuda->ordinal)
        return hd_cuda_warn(cuda, cudaErrorInvalidValue,
                            "a texture or surface on device %d cannot use an array of device %d",
                            cuda->ordinal, array->device);
    texture->memory = array->memory;
    texture->format = array->format;
    texture->is_layered = array->flags & cudaArrayLayered;
    texture->is_cube = array->flags & cudaArrayCubemap;
    texture->is_mipmapped = is_mipmapped;
    texture->level_count = is_mipmapped ? array->level_count : 1;
    for (uint32_t i = 0; i < texture->level_count; i++)
        texture->levels[i] = (is_mipmapped ? array->levels[i] : array)->image;
    return cudaSuccess;
}

static bool is_within(const hd_cuda *cuda, size_t value, int attribute)
{
    return value && value <= (size_t)hd_cuda_attribute(cuda, attribute);
}

static cudaError_t describe_memory(hd_cuda *cuda, const void *start, size_t width, size_t height,
                                   size_t pitch, hd_texture *texture)
{
    hd_range allocation,
        memory = {(uintptr_t)start, (height - 1) * pitch + width * hd_texel_bytes(texture->format)};
    if (memory.start % HD_CUDA_PITCH_ALIGNMENT)
        return hd_cuda_warn(cuda, cudaErrorInvalidValue,
                            "a texture at %p is not aligned to %d bytes", start,
                            HD_CUDA_PITCH_ALIGNMENT);
    if (!hd_memory_find(cuda->gpu, memory.start, &allocation) ||
        memory.start + memory.size > allocation.start + allocation.size)
        return hd_cuda_warn(cuda, cudaErrorInvalidValue,
                            "a texture of %zu bytes at %p does not lie in one allocation",
                            (size_t)memory.size, start);
    texture->memory = memory;
    texture->level_count = 1;
    texture->levels[0] = (hd_image){memory.start, pitch, 0, {(uint32_t)width, (uint32_t)height, 1}};
    return cudaSuccess;
}

static cudaError_t describe_resource(hd_cuda *cuda, const struct cudaResourceDesc *resource,
                                     hd_texture *texture)
{
    if (resource->resType == cudaResourceTypeArray)
        return describe_array(cuda, resource->res.array.array, false, texture);
    if (resource->resType == cudaResourceTypeMipmappedArray)
        return describe_array(cuda, resource->res.mipmap.mipmap, true, texture);
    if (resource->resType == cudaResourceTypeLinear) {
        size_t width = resource->res.linear.sizeInBytes / hd_texel_bytes(texture->format);
        HD_CUDA_REQUIRE(is_within(cuda, width, cudaDevAttrMaxTexture1DLinearWidth),
                        cudaErrorInvalidValue);
        return describe_memory(cuda, resource->res.linear.devPtr, width, 1, 0, texture);
    }
    size_t width = resource->res.pitch2D.width, height = resource->res.pitch2D.height;
    size_t pitch = resource->res.pitch2D.pitchInBytes;
    HD_CUDA_REQUIRE(
        resource->resType == cudaResourceTypePitch2D &&
            is_within(cuda, width, cudaDevAttrMaxTexture2DLinearWidth) &&
            is_within(cuda, height, cudaDevAttrMaxTexture2DLinearHeight) &&
            is_within(cuda, pitch, cudaDevAttrMaxTexture2DLinearPitch) &&
            pitch >= width * hd_texel_bytes(texture->format) &&
            !(pitch % (size_t)hd_cuda_attribute(cuda, cudaDevAttrTexturePitchAlignment)),
        cudaErrorInvalidValue);
    return describe_memory(cuda, resource->res.pitch2D.devPtr, width, height, pitch, texture);
}

/* ---- Views and samplers */

/* The formats come in threes, of 1, 2 and 4 channels. */
static hd_texel_format format_of_view(enum cudaResourceViewFormat view)
{
    static const hd_texel_format formats[] = {{HD_TEXEL_UNSIGNED, 0, 1}, {HD_TEXEL_SIGNED, 0, 1},
                                              {HD_TEXEL_UNSIGNED, 0, 2}, {HD_TEXEL_SIGNED, 0, 2},
                                              {HD_TEXEL_UNSIGNED, 0, 4}, {HD_TEXEL_SIGNED, 0, 4},
                                              {HD_TEXEL_FLOAT, 0, 2},    {HD_TEXEL_FLOAT, 0, 4}};
    hd_texel_format format = formats[(view - 1) / 3];
    format.channels = (uint8_t)(1 << (view - 1) % 3);
    return format;
}

static cudaError_t apply_view(const struct cudaResourceViewDesc *view, hd_texture *texture)
{
    hd_texel_format format = view->format ? format_of_view(view->format) : texture->format;
    const uint32_t *size = texture->levels[0].size;
    uint32_t faces = texture->is_cube ? HD_CUBE_FACES : 1;
    HD_CUDA_REQUIRE(
        hd_texel_bytes(format) == hd_texel_bytes(texture->format) && view->width == size[0] &&
            hd_max(view->height, 1) == size[1] && hd_max(view->depth, 1) == size[2] &&
            view->firstMipmapLevel <= view->lastMipmapLevel &&
            view->lastMipmapLevel < texture->level_count && view->firstLayer <= view->lastLayer &&
            view->lastLayer < (texture->is_layered ? size[2] / faces : 1),
        cudaErrorInvalidValue);
    texture->format = format;
    texture->level_count = view->lastMipmapLevel - view->firstMipmapLevel + 1;
    for (uint32_t i = 0; i < texture->level_count; i++) {
        hd_image *image = &texture->levels[i];
        *image = texture->levels[view->firstMipmapLevel + i];
        image->base += image->slice_pitch * faces * view->firstLayer;
        if (texture->is_layered)
            image->size[2] = faces * (view->lastLayer - view->firstLayer + 1);
    }
    return cudaSuccess;
}

static uint8_t kind_as_read(hd_texel_format format, const struct cudaTextureDesc *sampler)
{
    if (sampler->readMode == cudaReadModeNormalizedFloat && format.channel_bytes < 4 &&
        format.kind <= HD_TEXEL_SIGNED)
        format.kind = format.kind == HD_TEXEL_SIGNED ? HD_TEXEL_SNORM : HD_TEXEL_UNORM;
    return sampler->sRGB && format.kind == HD_TEXEL_UNORM && format.channel_bytes == 1
               ? HD_TEXEL_SRGB
               : format.kind;
}

static cudaError_t apply_sampler(const struct cudaTextureDesc *sampler, bool is_linear_memory,
                                 hd_texture *texture)
{
    HD_CUDA_REQUIRE(sampler->readMode <= cudaReadModeNormalizedFloat, cudaErrorInvalidValue);
    texture->format.kind = kind_as_read(texture->format, sampler);
    for (size_t axis = 0; axis < HD_COUNT(texture->address_modes); axis++) {
        HD_CUDA_REQUIRE(is_linear_memory || sampler->addressMode[axis] <= cudaAddressModeBorder,
                        cudaErrorInvalidValue);
        texture->address_modes[axis] =
            is_linear_memory ? HD_BORDER : (uint8_t)sampler->addressMode[axis];
    }
    if (is_linear_memory)
        return cudaSuccess;
    HD_CUDA_REQUIRE(sampler->filterMode <= cudaFilterModeLinear &&
                        sampler->mipmapFilterMode <= cudaFilterModeLinear &&
                        (texture->is_cube || !sampler->seamlessCubemap),
                    cudaErrorInvalidValue);
    texture->blends_texels = sampler->filterMode == cudaFilterModeLinear;
    texture->blends_levels = sampler->mipmapFilterMode == cudaFilterModeLinear;
    HD_CUDA_REQUIRE(!texture->blends_texels || texture->format.kind > HD_TEXEL_SIGNED,
                    cudaErrorInvalidFilterSetting);
    texture->is_normalized = sampler->normalizedCoords || texture->is_mipmapped;
    texture->is_seamless = sampler->seamlessCubemap;
    memcpy(texture->border, sampler->borderColor, sizeof texture->border);
    texture->level_bias = sampler->mipmapLevelBias;
    texture->min_level = sampler->minMipmapLevelClamp;
    texture->max_level = sampler->maxMipmapLevelClamp;
    return cudaSuccess;
}

/* ---- Making and destroying */

static cudaError_t create(unsigned long long *handle, object like)
{
    hd_texture texture = {.use = like.use};
    enum cudaResourceType type = like.resource.resType;
    bool is_memory = type == cudaResourceTypeLinear || type == cudaResourceTypePitch2D;
    if (is_memory) /* the two start alike */
        HD_CUDA_TRY(hd_cuda_texel_format(&like.resource.res.linear.desc, &texture.format));
    if (like.view.format > cudaResViewFormatFloat4)
        return hd_cuda_unsupported_number("the resource view format", (int)like.view.format);
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(handle && !(is_memory && like.has_view), cudaErrorInvalidValue);
    HD_CUDA_TRY(describe_resource(cuda, &like.resource, &texture));
    if (like.has_view)
        HD_CUDA_TRY(apply_view(&like.view, &texture));
    if (like.use == HD_TEXTURE)
        HD_CUDA_TRY(apply_sampler(&like.sampler, type == cudaResourceTypeLinear, &texture));

    hd_error error;
    like.handle.size = 1;
    if (!hd_texture_add(cuda->gpu, &texture, &like.handle.start, &error))
        return hd_cuda_raise(cudaErrorMemoryAllocation);
    object *kept = hd_table_add(&cuda->textures, like.handle, sizeof *kept);
    if (!kept) {
        hd_texture_remove(cuda->gpu, like.handle.start);
        return hd_cuda_raise(cudaErrorMemoryAllocation);
    }
    *kept = like;
    *handle = like.handle.start;
    return cudaSuccess;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *pTexObject,
                                    const struct cudaResourceDesc *pResDesc,
                                    const struct cudaTextureDesc *pTexDesc,
                                    const struct cudaResourceViewDesc *pResViewDesc)
{
    HD_CUDA_REQUIRE(pResDesc && pTexDesc, cudaErrorInvalidValue);
    object like = {.use = HD_TEXTURE, .sampler = *pTexDesc, .has_view = pResViewDesc};
    memcpy(&like.resource, pResDesc, RESOURCE_BYTES);
    if (pResViewDesc)
        memcpy(&like.view, pResViewDesc, VIEW_BYTES);
    return create(pTexObject, like);
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *pSurfObject,
                                    const struct cudaResourceDesc *pResDesc)
{
    HD_CUDA_REQUIRE(pResDesc && pResDesc->resType == cudaResourceTypeArray, cudaErrorInvalidValue);
    object like = {.use = HD_SURFACE};
    memcpy(&like.resource, pResDesc, RESOURCE_BYTES);
    return create(pSurfObject, like);
}

static cudaError_t find(hd_cuda *cuda, uint64_t handle, hd_texture_use use, object **found)
{
    *found = hd_table_find(&cuda->textures, hd_cuda_pointer(handle));
    HD_CUDA_REQUIRE(*found && (*found)->use == use, cudaErrorInvalidValue);
    return cudaSuccess;
}

static void forget(hd_cuda *cuda, object *gone)
{
    hd_texture_remove(cuda->gpu, gone->handle.start);
    hd_table_remove(&cuda->textures, gone);
}

void hd_cuda_reset_textures(hd_cuda *cuda)
{
    for (object *each; (each = hd_table_any(&cuda->textures));)
        forget(cuda, each);
}

/* It first waits for all work, any of which may use the object. */
static cudaError_t destroy(uint64_t handle, hd_texture_use use)
{
    HD_CUDA_ENTER(cuda);
    if (!handle)
        return cudaSuccess;
    object *found;
    HD_CUDA_TRY(find(cuda, handle, use, &found));
    HD_CUDA_TRY(hd_cuda_wait_for_device(cuda));
    forget(cuda, found);
    return cudaSuccess;
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texObject)
{
    return destroy(texObject, HD_TEXTURE);
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surfObject)
{
    return destroy(surfObject, HD_SURFACE);
}

/* ---- Queries */

static cudaError_t recall(uint64_t handle, hd_texture_use use, void *answer, size_t offset,
                          size_t bytes)
{
    HD_CUDA_ENTER(cuda);
    object *found;
    HD_CUDA_TRY(find(cuda, handle, use, &found));
    HD_CUDA_REQUIRE(answer && (found->has_view || offset != offsetof(object, view)),
                    cudaErrorInvalidValue);
    memcpy(answer, (const char *)found + offset, bytes);
    return cudaSuccess;
}

cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *pResDesc,
                                             cudaTextureObject_t texObject)
{
    return recall(texObject, HD_TEXTURE, pResDesc, offsetof(object, resource), RESOURCE_BYTES);
}

cudaError_t cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *pTexDesc,
                                            cudaTextureObject_t texObject)
{
    return recall(texObject, HD_TEXTURE, pTexDesc, offsetof(object, sampler), sizeof *pTexDesc);
}

cudaError_t cudaGetTextureObjectResourceViewDesc(struct cudaResourceViewDesc *pResViewDesc,
                                                 cudaTextureObject_t texObject)
{
    return recall(texObject, HD_TEXTURE, pResViewDesc, offsetof(object, view), VIEW_BYTES);
}

cudaError_t cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *pResDesc,
                                             cudaSurfaceObject_t surfObject)
{
    return recall(surfObject, HD_SURFACE, pResDesc, offsetof(object, resource), RESOURCE_BYTES);
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *maxWidthInElements,
                                                 const struct cudaChannelFormatDesc *fmtDesc,
                                                 int device)
{
    hd_texel_format format;
    int width;
    HD_CUDA_REQUIRE(maxWidthInElements, cudaErrorInvalidValue);
    HD_CUDA_TRY(hd_cuda_texel_format(fmtDesc, &format));
    HD_CUDA_TRY(cudaDeviceGetAttribute(&width, cudaDevAttrMaxTexture1DLinearWidth, device));
    *maxWidthInElements = (size_t)width;
    return cudaSuccess;
}
