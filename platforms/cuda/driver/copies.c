/* Copies and fills, each put in the runtime's terms. */
#include "platforms/cuda/driver/driver.h"
#include "platforms/cuda/transfer.h"
#include "platforms/cuda/versioned.h"

/* Defines a call and its Async twin. `body` may use `stream` and `synchrony`. */
#define LIST(...) __VA_ARGS__
#define TWINS(symbol, async_symbol, parameters, body)                \
    HD_DRIVER_CALL(symbol, parameters)                               \
    {                                                                \
        CUstream stream = NULL;                                      \
        const hd_cuda_synchrony synchrony = HD_CUDA_SYNC;            \
        return body;                                                 \
    }                                                                \
    HD_DRIVER_CALL(async_symbol, (LIST parameters, CUstream stream)) \
    {                                                                \
        const hd_cuda_synchrony synchrony = HD_CUDA_ASYNC;           \
        return body;                                                 \
    }

/* ---- Linear memory */

static cudaError_t copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                        CUstream stream, hd_cuda_synchrony synchrony)
{
    return synchrony == HD_CUDA_SYNC ? cudaMemcpy(to, from, size, kind)
                                     : cudaMemcpyAsync(to, from, size, kind, stream);
}

#define LINEAR(symbol, async_symbol, kind)                                 \
    TWINS(symbol, async_symbol, (void *to, const void *from, size_t size), \
          copy(to, from, size, kind, stream, synchrony))

LINEAR(cuMemcpy, cuMemcpyAsync, cudaMemcpyDefault)
LINEAR(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, cudaMemcpyHostToDevice)
LINEAR(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, cudaMemcpyDeviceToHost)
LINEAR(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, cudaMemcpyDeviceToDevice)

/* The addresses say whose memory it is. */
TWINS(cuMemcpyPeer, cuMemcpyPeerAsync,
      (void *to, CUcontext to_context __attribute__((unused)), const void *from,
       CUcontext from_context __attribute__((unused)), size_t size),
      copy(to, from, size, cudaMemcpyDeviceToDevice, stream, synchrony))

/* The attributes are hints, and permissions to read the sources early. */
HD_DRIVER_CALL(cuMemcpyBatchAsync, (void *const *to, const void *const *from, const size_t *sizes,
                                    size_t count, const void *attributes, const size_t *starts,
                                    size_t attribute_count, size_t *failed, CUstream stream))
{
    (void)attributes, (void)starts, (void)attribute_count;
    return hd_cuda_copy_batch(to, from, sizes, count, failed, stream);
}

HD_DRIVER_CALL(cuMemcpyBatchAsync_v2,
               (void *const *to, const void *const *from, const size_t *sizes, size_t count,
                const void *attributes, const size_t *starts, size_t attribute_count,
                CUstream stream))
{
    size_t failed;
    return hd_cuMemcpyBatchAsync(to, from, sizes, count, attributes, starts, attribute_count,
                                 &failed, stream);
}

/* ---- Boxes and arrays */

/* One end of a CUDA_MEMCPY3D. */
typedef struct {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    struct cudaPos at;
    size_t pitch, height;
} box_end;

/* The runtime counts an array's columns in elements, and the driver in bytes. */
static cudaError_t describe_end(box_end end, struct cudaExtent bytes, cudaArray_t *array,
                                struct cudaPitchedPtr *pointer, struct cudaPos *at, size_t *width)
{
    *at = end.at;
    if (end.type == CU_MEMORYTYPE_ARRAY) {
        size_t element;
        *array = (cudaArray_t)end.array;
        HD_CUDA_TRY(hd_driver_element_bytes(*array, &element));
        HD_CUDA_REQUIRE(at->x % element == 0 && bytes.width % element == 0, cudaErrorInvalidValue);
        at->x /= element;
        *width = bytes.width / element;
        return cudaSuccess;
    }
    HD_CUDA_REQUIRE(end.type >= CU_MEMORYTYPE_HOST && end.type <= CU_MEMORYTYPE_UNIFIED,
                    cudaErrorInvalidValue);
    pointer->ptr = end.type == CU_MEMORYTYPE_HOST ? (void *)end.host : hd_cuda_pointer(end.device);
    pointer->xsize = pointer->pitch = end.pitch ? end.pitch : at->x + bytes.width;
    pointer->ysize = end.height ? end.height : at->y + bytes.height;
    return cudaSuccess;
}

static enum cudaMemcpyKind kind_of(CUmemorytype from, CUmemorytype to)
{
    if (from == CU_MEMORYTYPE_UNIFIED || to == CU_MEMORYTYPE_UNIFIED)
        return cudaMemcpyDefault;
    if (from == CU_MEMORYTYPE_HOST)
        return to == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
    return to == CU_MEMORYTYPE_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

cudaError_t hd_driver_describe_copy(const CUDA_MEMCPY3D *copy, struct cudaMemcpy3DParms *described)
{
    HD_CUDA_REQUIRE(copy && !copy->srcLOD && !copy->dstLOD, cudaErrorInvalidValue);
    const struct cudaExtent bytes = {copy->WidthInBytes, copy->Height, copy->Depth};
    const box_end from = {copy->srcMemoryType,
                          copy->srcHost,
                          copy->srcDevice,
                          copy->srcArray,
                          {copy->srcXInBytes, copy->srcY, copy->srcZ},
                          copy->srcPitch,
                          copy->srcHeight};
    const box_end to = {copy->dstMemoryType,
                        copy->dstHost,
                        copy->dstDevice,
                        copy->dstArray,
                        {copy->dstXInBytes, copy->dstY, copy->dstZ},
                        copy->dstPitch,
                        copy->dstHeight};
    *described = (struct cudaMemcpy3DParms){.extent = bytes, .kind = kind_of(from.type, to.type)};
    HD_CUDA_TRY(describe_end(from, bytes, &described->srcArray, &described->srcPtr,
                             &described->srcPos, &described->extent.width));
    return describe_end(to, bytes, &described->dstArray, &described->dstPtr, &described->dstPos,
                        &described->extent.width);
}

static cudaError_t copy_box(const CUDA_MEMCPY3D *box, CUstream stream, hd_cuda_synchrony synchrony)
{
    struct cudaMemcpy3DParms described;
    HD_CUDA_TRY(hd_driver_describe_copy(box, &described));
    return synchrony == HD_CUDA_SYNC ? cudaMemcpy3D(&described)
                                     : cudaMemcpy3DAsync(&described, stream);
}

static cudaError_t copy_plane(const CUDA_MEMCPY2D *plane, CUstream stream,
                              hd_cuda_synchrony synchrony)
{
    HD_CUDA_REQUIRE(plane, cudaErrorInvalidValue);
#define END(end)                                                              \
    .end##MemoryType = plane->end##MemoryType, .end##Host = plane->end##Host, \
    .end##Device = plane->end##Device, .end##Array = plane->end##Array,       \
    .end##XInBytes = plane->end##XInBytes, .end##Y = plane->end##Y,           \
    .end##Pitch = plane->end##Pitch
    const CUDA_MEMCPY3D box = {END(src), END(dst), .WidthInBytes = plane->WidthInBytes,
                               .Height = plane->Height, .Depth = 1};
    return copy_box(&box, stream, synchrony);
}

TWINS(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D *box),
      copy_box(box, stream, synchrony))
TWINS(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D *plane),
      copy_plane(plane, stream, synchrony))

/* Part of a one-dimensional array. */
#define ROW(...)                                                   \
    &(CUDA_MEMCPY3D)                                               \
    {                                                              \
        __VA_ARGS__, .WidthInBytes = size, .Height = 1, .Depth = 1 \
    }
#define ARRAY(end, array, offset) \
    .end##MemoryType = CU_MEMORYTYPE_ARRAY, .end##Array = (array), .end##XInBytes = (offset)
#define ADDRESS(end, address) .end##MemoryType = CU_MEMORYTYPE_UNIFIED, .end##Device = (address)

TWINS(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2,
      (CUarray to, size_t offset, CUdeviceptr from, size_t size),
      copy_box(ROW(ARRAY(dst, to, offset), ADDRESS(src, from)), stream, synchrony))
TWINS(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2,
      (CUdeviceptr to, CUarray from, size_t offset, size_t size),
      copy_box(ROW(ADDRESS(dst, to), ARRAY(src, from, offset)), stream, synchrony))

HD_DRIVER_CALL(cuMemcpyAtoA_v2,
               (CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size))
{
    return hd_cuMemcpy3D_v2(ROW(ARRAY(dst, to, to_offset), ARRAY(src, from, from_offset)));
}

/* ---- Fills. The plain calls do not wait either, so the twins differ only in the stream. */

static cudaError_t fill(hd_cuda_rows to, unsigned value, unsigned element_bytes, size_t width,
                        size_t height, CUstream stream)
{
    HD_CUDA_REQUIRE(!__builtin_mul_overflow(width, element_bytes, &width) &&
                        (uintptr_t)to.start % element_bytes == 0,
                    cudaErrorInvalidValue);
    if (height == 1)
        to.pitch = width;
    return hd_cuda_fill_elements(to, value, element_bytes, (struct cudaExtent){width, height, 1},
                                 stream);
}

#define FILLS(bits)                                                                               \
    TWINS(                                                                                        \
        cuMemsetD##bits##_v2, cuMemsetD##bits##Async,                                             \
        (void *to, uint##bits##_t value, size_t count),                                           \
        ((void)synchrony, fill((hd_cuda_rows){to, 0, 0}, value, sizeof value, count, 1, stream))) \
    TWINS(cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async,                                       \
          (void *to, size_t pitch, uint##bits##_t value, size_t width, size_t height),            \
          ((void)synchrony,                                                                       \
           fill((hd_cuda_rows){to, pitch, 0}, value, sizeof value, width, height, stream)))

FILLS(8)
FILLS(16)
FILLS(32)

/* The flags can only leave out a fence, which stream order gives anyway. */
HD_DRIVER_CALL(cuStreamWriteValue32_v2, (CUstream stream, void *to, uint32_t value))
{
    return hd_cuMemsetD32Async(to, value, 1, stream);
}

HD_DRIVER_CALL(cuStreamWriteValue64_v2, (CUstream stream, void *to, uint64_t value))
{
    HD_CUDA_REQUIRE((uintptr_t)to % sizeof value == 0, cudaErrorInvalidValue);
    HD_CUDA_TRY(hd_cuStreamWriteValue32_v2(stream, to, (uint32_t)value));
    return hd_cuStreamWriteValue32_v2(stream, (uint32_t *)to + 1, (uint32_t)(value >> 32));
}
