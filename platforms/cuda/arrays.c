/* Making, describing and freeing arrays.
 * Not implemented: sparse arrays, deferred mapping, and compressed, planar or packed formats. */
#include "platforms/cuda/arrays.h"

#include "base/bits.h"
#include "platforms/cuda/attributes.h"

/* ---- Formats */

static cudaError_t kind_of(enum cudaChannelFormatKind kind, uint8_t *ours)
{
    if (kind <= cudaChannelFormatKindFloat)
        *ours = kind == cudaChannelFormatKindSigned     ? HD_TEXEL_SIGNED
                : kind == cudaChannelFormatKindUnsigned ? HD_TEXEL_UNSIGNED
                                                        : HD_TEXEL_FLOAT;
    else if (kind >= cudaChannelFormatKindUnsignedNormalized8X1 &&
             kind <= cudaChannelFormatKindSignedNormalized16X4)
        *ours = kind < cudaChannelFormatKindSignedNormalized8X1 ? HD_TEXEL_UNORM : HD_TEXEL_SNORM;
    else if (kind == cudaChannelFormatKindNone)
        return hd_cuda_raise(cudaErrorInvalidChannelDescriptor);
    else
        return hd_cuda_unsupported_number("the channel format kind", (int)kind);
    return cudaSuccess;
}

cudaError_t hd_cuda_texel_format(const struct cudaChannelFormatDesc *channels,
                                 hd_texel_format *format)
{
    HD_CUDA_REQUIRE(channels, cudaErrorInvalidValue);
    HD_CUDA_TRY(kind_of(channels->f, &format->kind));
    int bits = channels->x, count = channels->w ? 4 : channels->y ? 2 : 1;
    bool has_size = bits == 16 || (bits == 8 && format->kind != HD_TEXEL_FLOAT) ||
                    (bits == 32 && format->kind <= HD_TEXEL_FLOAT);
    HD_CUDA_REQUIRE(has_size && channels->y == (count > 1) * bits &&
                        channels->z == (count > 2) * bits && channels->w == channels->z,
                    cudaErrorInvalidChannelDescriptor);
    format->channels = (uint8_t)count;
    format->channel_bytes = (uint8_t)(bits / 8);
    return cudaSuccess;
}

/* ---- Shapes */

/* The attributes that bound each dimension, with 0 for one that must be absent. */
typedef struct {
    int width, height, depth;
} limits;

#define MAX(name) cudaDevAttrMaxTexture##name

static bool is_within(const hd_cuda *cuda, struct cudaExtent extent, limits most)
{
    const size_t sizes[] = {extent.width, extent.height, extent.depth};
    const int attributes[] = {most.width, most.height, most.depth};
    for (size_t i = 0; i < HD_COUNT(sizes); i++)
        if (attributes[i] ? sizes[i] - 1 >= (size_t)hd_cuda_attribute(cuda, attributes[i])
                          : sizes[i] != 0)
            return false;
    return true;
}

static limits limits_of(struct cudaExtent extent, unsigned flags, bool is_mipmapped)
{
    if (flags & cudaArrayCubemap)
        return (limits){MAX(CubemapWidth), MAX(CubemapWidth), MAX(CubemapLayeredLayers)};
    if (flags & cudaArrayLayered && extent.height)
        return (limits){MAX(2DLayeredWidth), MAX(2DLayeredHeight), MAX(2DLayeredLayers)};
    if (flags & cudaArrayLayered)
        return (limits){MAX(1DLayeredWidth), 0, MAX(1DLayeredLayers)};
    if (flags & cudaArrayTextureGather)
        return (limits){MAX(2DGatherWidth), MAX(2DGatherHeight), 0};
    if (extent.depth)
        return (limits){MAX(3DWidth), MAX(3DHeight), MAX(3DDepth)};
    if (extent.height)
        return is_mipmapped ? (limits){MAX(2DMipmappedWidth), MAX(2DMipmappedHeight), 0}
                            : (limits){MAX(2DWidth), MAX(2DHeight), 0};
    if (flags & cudaArraySurfaceLoadStore)
        return (limits){cudaDevAttrMaxSurface1DWidth, 0, 0};
    return (limits){is_mipmapped ? MAX(1DMipmappedWidth) : MAX(1DWidth), 0, 0};
}

static bool has_slices(unsigned flags)
{
    return flags & (cudaArrayLayered | cudaArrayCubemap);
}

static bool is_valid(const hd_cuda *cuda, struct cudaExtent extent, unsigned flags,
                     bool is_mipmapped)
{
    const unsigned known = cudaArrayLayered | cudaArraySurfaceLoadStore | cudaArrayCubemap |
                           cudaArrayTextureGather | cudaArrayColorAttachment;
    if (flags & ~known || (flags & cudaArrayTextureGather && extent.depth))
        return false;
    if (flags & cudaArrayCubemap &&
        (extent.width != extent.height || extent.depth % HD_CUBE_FACES ||
         (extent.depth > HD_CUBE_FACES && !(flags & cudaArrayLayered))))
        return false;
    return is_within(cuda, extent, limits_of(extent, flags, is_mipmapped)) ||
           (!has_slices(flags) &&
            is_within(cuda, extent, (limits){MAX(3DWidthAlt), MAX(3DHeightAlt), MAX(3DDepthAlt)}));
}

static size_t halved(size_t size, uint32_t times)
{
    return size ? hd_max(size >> times, 1) : 0;
}

/* Lays level `level` of the array out from `base`. */
static hd_cuda_array level_of(const hd_cuda_array *array, uint32_t level, uint64_t base)
{
    hd_cuda_array part = *array;
    part.extent =
        (struct cudaExtent){halved(array->extent.width, level), halved(array->extent.height, level),
                            halved(array->extent.depth, has_slices(array->flags) ? 0 : level)};
    uint64_t pitch =
                 hd_round_up(part.extent.width * hd_texel_bytes(array->format), HD_MAX_TEXEL_BYTES),
             rows = hd_max(part.extent.height, 1), slices = hd_max(part.extent.depth, 1);
    part.image = (hd_image){
        base, pitch, pitch * rows, {(uint32_t)part.extent.width, (uint32_t)rows, (uint32_t)slices}};
    part.memory = (hd_range){base, pitch * rows * slices};
    part.is_level = array->level_count;
    part.level_count = 0;
    return part;
}

static uint64_t end_of(const hd_cuda_array *level)
{
    return hd_round_up(level->memory.start + level->memory.size, HD_CUDA_PITCH_ALIGNMENT);
}

/* ---- Making and freeing */

static hd_cuda_array *keep(hd_cuda *cuda, hd_cuda_array array)
{
    hd_cuda_array *kept = hd_table_add(&cuda->arrays, (hd_range){0}, sizeof *kept);
    if (kept) {
        array.handle = kept->handle;
        *kept = array;
    }
    return kept;
}

static void destroy(hd_cuda *cuda, hd_cuda_array *array)
{
    hd_error ignored; /* it fails only if the GPU has stopped */
    hd_memory_release(cuda->gpu, array->memory.start, &ignored);
    for (uint32_t i = 0; i < array->level_count && array->levels[i]; i++)
        hd_table_remove(&cuda->arrays, array->levels[i]);
    hd_table_remove(&cuda->arrays, array);
}

void hd_cuda_reset_arrays(hd_cuda *cuda)
{
    for (hd_cuda_array *array; (array = hd_table_any(&cuda->arrays));) {
        array->level_count = 0; /* each level has its own turn */
        if (array->is_level)
            hd_table_remove(&cuda->arrays, array);
        else
            destroy(cuda, array);
    }
}

static cudaError_t allocate(hd_cuda *cuda, hd_cuda_array like, void **handle)
{
    hd_error error;
    for (uint32_t i = 0; i < hd_max(like.level_count, 1); i++) {
        hd_cuda_array level = level_of(&like, i, like.memory.size);
        like.memory.size = end_of(&level);
    }
    if (!hd_memory_allocate(cuda->gpu, like.memory.size, &like.memory.start, &error))
        return hd_cuda_warn(cuda, cudaErrorMemoryAllocation, "%s", error.message);
    uint64_t base = like.memory.start;
    hd_cuda_array *array = keep(cuda, like.level_count ? like : level_of(&like, 0, base));
    if (!array) {
        hd_memory_release(cuda->gpu, base, &error);
        return hd_cuda_raise(cudaErrorMemoryAllocation);
    }
    for (uint32_t i = 0; i < like.level_count; i++) {
        if (!(array->levels[i] = keep(cuda, level_of(&like, i, base)))) {
            destroy(cuda, array);
            return hd_cuda_raise(cudaErrorMemoryAllocation);
        }
        base = end_of(array->levels[i]);
    }
    *handle = array;
    return cudaSuccess;
}

/* No levels makes a plain array. */
static cudaError_t make(void **handle, const struct cudaChannelFormatDesc *channels,
                        struct cudaExtent extent, unsigned flags, uint32_t levels)
{
    hd_cuda_array like = {.extent = extent, .flags = flags};
    HD_CUDA_TRY(hd_cuda_texel_format(channels, &like.format));
    if (flags & (cudaArraySparse | cudaArrayDeferredMapping))
        return hd_cuda_unsupported("a sparse array, or one with deferred mapping");
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(handle && is_valid(cuda, extent, flags, levels), cudaErrorInvalidValue);
    like.device = cuda->ordinal;
    like.channels = *channels;
    size_t longest = extent.width | extent.height | (has_slices(flags) ? 0 : extent.depth);
    while (like.level_count < levels && longest >> like.level_count)
        like.level_count++;
    return allocate(cuda, like, handle);
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                              struct cudaExtent extent, unsigned int flags)
{
    return make((void **)array, desc, extent, flags, 0);
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                            size_t width, size_t height, unsigned int flags)
{
    return cudaMalloc3DArray(array, desc, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmappedArray,
                                     const struct cudaChannelFormatDesc *desc,
                                     struct cudaExtent extent, unsigned int numLevels,
                                     unsigned int flags)
{
    return make((void **)mipmappedArray, desc, extent, flags, (uint32_t)hd_max(numLevels, 1));
}

cudaError_t hd_cuda_find_array(hd_cuda *cuda, const void *handle, bool is_mipmapped,
                               hd_cuda_array **array)
{
    HD_CUDA_EACH_DEVICE(device, cuda)
        if ((*array = hd_table_find(&device->arrays, handle)) &&
            ((*array)->level_count != 0) == is_mipmapped)
            return cudaSuccess;
    return hd_cuda_raise(cudaErrorInvalidResourceHandle);
}

/* Like cudaFree, it first waits for all work. */
static cudaError_t free_array(const void *handle, bool is_mipmapped)
{
    HD_CUDA_ENTER(cuda);
    if (!handle)
        return cudaSuccess;
    hd_cuda_array *array;
    HD_CUDA_TRY(hd_cuda_find_array(cuda, handle, is_mipmapped, &array));
    HD_CUDA_REQUIRE(!array->is_level, cudaErrorInvalidValue);
    hd_cuda *owner = &cuda->process->devices[array->device];
    HD_CUDA_TRY(hd_cuda_wait_for_device(owner));
    destroy(owner, array);
    return cudaSuccess;
}

cudaError_t cudaFreeArray(cudaArray_t array)
{
    return free_array(array, false);
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmappedArray)
{
    return free_array(mipmappedArray, true);
}

/* ---- Queries */

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t *levelArray,
                                       cudaMipmappedArray_const_t mipmappedArray,
                                       unsigned int level)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_array *array;
    HD_CUDA_TRY(hd_cuda_find_array(cuda, mipmappedArray, true, &array));
    HD_CUDA_REQUIRE(levelArray && level < array->level_count, cudaErrorInvalidValue);
    *levelArray = (cudaArray_t)array->levels[level];
    return cudaSuccess;
}

cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *desc, struct cudaExtent *extent,
                             unsigned int *flags, cudaArray_t array)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_array *found;
    HD_CUDA_TRY(hd_cuda_find_array(cuda, array, false, &found));
    if (desc)
        *desc = found->channels;
    if (extent)
        *extent = found->extent;
    if (flags)
        *flags = found->flags;
    return cudaSuccess;
}

cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *desc, cudaArray_const_t array)
{
    HD_CUDA_REQUIRE(desc, cudaErrorInvalidValue);
    return cudaArrayGetInfo(desc, NULL, NULL, (cudaArray_t)array);
}
