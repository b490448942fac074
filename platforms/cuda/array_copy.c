/* 3D copies, and all that go to or from an array. */
#include "base/bits.h"
#include "platforms/cuda/arrays.h"
#include "platforms/cuda/per_thread.h"

typedef enum cudaMemcpyKind direction;

/* It may be called from inside another entry point. */
static cudaError_t look_up(cudaArray_const_t handle, hd_image *image, size_t *texel_bytes)
{
    HD_CUDA_LOCK(cuda);
    hd_cuda_array *array;
    HD_CUDA_TRY(hd_cuda_find_array(cuda, handle, false, &array));
    *image = array->image;
    *texel_bytes = hd_texel_bytes(array->format);
    return cudaSuccess;
}

static bool fits(size_t start, size_t length, size_t room)
{
    return start <= room && length <= room - start;
}

/* One end of a copy of `extent` from `corner`, both with their widths in bytes. */
static cudaError_t array_rows(cudaArray_const_t array, struct cudaPos corner,
                              struct cudaExtent extent, hd_cuda_rows *rows)
{
    hd_image image;
    size_t texel_bytes;
    HD_CUDA_TRY(look_up(array, &image, &texel_bytes));
    HD_CUDA_REQUIRE(fits(corner.x, extent.width, image.size[0] * texel_bytes) &&
                        fits(corner.y, extent.height, image.size[1]) &&
                        fits(corner.z, extent.depth, image.size[2]),
                    cudaErrorInvalidValue);
    *rows = (hd_cuda_rows){hd_cuda_pointer(hd_image_address(&image, corner.x, corner.y, corner.z)),
                           image.pitch, image.slice_pitch};
    return cudaSuccess;
}

/* ---- Boxes */

static cudaError_t describe_end(cudaArray_const_t array, struct cudaPitchedPtr pitched,
                                struct cudaPos corner, struct cudaExtent extent, size_t texel_bytes,
                                hd_cuda_rows *rows)
{
    HD_CUDA_REQUIRE(!array != !pitched.ptr, cudaErrorInvalidValue);
    if (array) {
        HD_CUDA_REQUIRE(!__builtin_mul_overflow(corner.x, texel_bytes, &corner.x),
                        cudaErrorInvalidValue);
        return array_rows(array, corner, extent, rows);
    }
    size_t slice_pitch = pitched.pitch * pitched.ysize;
    size_t offset = corner.z * slice_pitch + corner.y * pitched.pitch + corner.x;
    *rows = (hd_cuda_rows){hd_cuda_pointer((uintptr_t)pitched.ptr + offset), pitched.pitch,
                           slice_pitch};
    return cudaSuccess;
}

cudaError_t hd_cuda_describe_copy(const struct cudaMemcpy3DParms *p, hd_cuda_rows *to,
                                  hd_cuda_rows *from, struct cudaExtent *extent)
{
    HD_CUDA_REQUIRE(p, cudaErrorInvalidValue);
    hd_image image;
    size_t to_bytes = 1, from_bytes = 1;
    if (p->dstArray)
        HD_CUDA_TRY(look_up(p->dstArray, &image, &to_bytes));
    if (p->srcArray)
        HD_CUDA_TRY(look_up(p->srcArray, &image, &from_bytes));
    size_t texel_bytes = hd_max(to_bytes, from_bytes);
    *extent = p->extent;
    HD_CUDA_REQUIRE((to_bytes == from_bytes || !p->dstArray || !p->srcArray) &&
                        !__builtin_mul_overflow(extent->width, texel_bytes, &extent->width),
                    cudaErrorInvalidValue);
    HD_CUDA_TRY(describe_end(p->dstArray, p->dstPtr, p->dstPos, *extent, texel_bytes, to));
    return describe_end(p->srcArray, p->srcPtr, p->srcPos, *extent, texel_bytes, from);
}

static cudaError_t copy_box(const struct cudaMemcpy3DParms *p, cudaStream_t stream,
                            hd_cuda_synchrony synchrony)
{
    hd_cuda_rows to, from;
    struct cudaExtent extent;
    HD_CUDA_TRY(hd_cuda_describe_copy(p, &to, &from, &extent));
    return hd_cuda_copy(to, from, extent, p->kind, stream, synchrony);
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *p)
{
    return copy_box(p, NULL, HD_CUDA_SYNC);
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *p, cudaStream_t stream)
{
    return copy_box(p, stream, HD_CUDA_ASYNC);
}

static cudaError_t check_devices(int first, int second)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda *device;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, first, &device));
    return hd_cuda_find_device(cuda, second, &device);
}

cudaError_t cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *p, cudaStream_t stream)
{
    HD_CUDA_REQUIRE(p, cudaErrorInvalidValue);
    HD_CUDA_TRY(check_devices(p->srcDevice, p->dstDevice));
    return cudaMemcpy3DAsync(&(struct cudaMemcpy3DParms){p->srcArray, p->srcPos, p->srcPtr,
                                                         p->dstArray, p->dstPos, p->dstPtr,
                                                         p->extent, cudaMemcpyDeviceToDevice},
                             stream);
}

cudaError_t cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *p)
{
    return cudaMemcpy3DPeerAsync(p, NULL);
}

/* ---- Planes and runs of bytes */

/* One end: a place in an array, or else memory with a pitch. */
typedef struct {
    bool is_array;
    const void *start;
    size_t x, y, pitch;
} end;

typedef struct {
    end to, from;
    direction kind;
    cudaStream_t stream;
    hd_cuda_synchrony synchrony;
} route;

static end in_array(cudaArray_const_t array, size_t x, size_t y)
{
    return (end){true, array, x, y, 0};
}

static end in_memory(const void *start, size_t pitch)
{
    return (end){.start = start, .pitch = pitch};
}

static cudaError_t rows_of(end e, struct cudaExtent extent, hd_cuda_rows *rows)
{
    if (e.is_array)
        return array_rows(e.start, (struct cudaPos){e.x, e.y, 0}, extent, rows);
    *rows = (hd_cuda_rows){hd_cuda_pointer((uintptr_t)e.start + e.x), e.pitch, 0};
    return cudaSuccess;
}

static cudaError_t copy_plane(route r, size_t width, size_t height)
{
    HD_CUDA_REQUIRE(r.kind != cudaMemcpyHostToHost &&
                        !(r.to.is_array && r.kind == cudaMemcpyDeviceToHost) &&
                        !(r.from.is_array && r.kind == cudaMemcpyHostToDevice),
                    cudaErrorInvalidMemcpyDirection);
    struct cudaExtent extent = {width, height, 1};
    hd_cuda_rows to, from;
    HD_CUDA_TRY(rows_of(r.to, extent, &to));
    HD_CUDA_TRY(rows_of(r.from, extent, &from));
    return hd_cuda_copy(to, from, extent, r.kind, r.stream, r.synchrony);
}

/* Gives the length of a row: for memory, one without end. */
static cudaError_t measure(end e, size_t count, size_t *row)
{
    hd_image image;
    *row = SIZE_MAX;
    if (!e.is_array)
        return cudaSuccess;
    HD_CUDA_TRY(look_up(e.start, &image, row));
    *row *= image.size[0];
    HD_CUDA_REQUIRE(e.x < *row && e.y < image.size[1] &&
                        fits(e.y * *row + e.x, count, image.size[1] * *row),
                    cudaErrorInvalidValue);
    return cudaSuccess;
}

static void advance(end *e, size_t row, size_t bytes)
{
    e->y += (e->x + bytes) / row;
    e->x = (e->x + bytes) % row;
}

/* In an array a run goes on from the end of one row to the start of the next. */
static cudaError_t copy_run(route r, size_t count)
{
    size_t to_row, from_row;
    HD_CUDA_TRY(measure(r.to, count, &to_row));
    HD_CUDA_TRY(measure(r.from, count, &from_row));
    while (count) {
        size_t width = hd_min(count, hd_min(to_row - r.to.x, from_row - r.from.x));
        bool in_whole_rows =
            (!r.to.is_array || width == to_row) && (!r.from.is_array || width == from_row);
        size_t height = in_whole_rows ? count / width : 1;
        r.to.pitch = r.from.pitch = width;
        HD_CUDA_TRY(copy_plane(r, width, height));
        advance(&r.to, to_row, width * height);
        advance(&r.from, from_row, width * height);
        count -= width * height;
    }
    return cudaSuccess;
}

/* Defines a copy, its Async twin, and their names for per-thread streams. */
#define COPY(name, parameters, arguments, function, to, from, ...)                    \
    cudaError_t name parameters                                                       \
    {                                                                                 \
        return function((route){to, from, kind, NULL, HD_CUDA_SYNC}, __VA_ARGS__);    \
    }                                                                                 \
    cudaError_t name##Async(HD_CUDA_LIST parameters, cudaStream_t stream)             \
    {                                                                                 \
        return function((route){to, from, kind, stream, HD_CUDA_ASYNC}, __VA_ARGS__); \
    }                                                                                 \
    HD_CUDA_TRANSFER(name, parameters, arguments)

COPY(cudaMemcpy2DToArray,
     (cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t spitch, size_t width,
      size_t height, direction kind),
     (dst, wOffset, hOffset, src, spitch, width, height, kind), copy_plane,
     in_array(dst, wOffset, hOffset), in_memory(src, spitch), width, height)
COPY(cudaMemcpy2DFromArray,
     (void *dst, size_t dpitch, cudaArray_const_t src, size_t wOffset, size_t hOffset, size_t width,
      size_t height, direction kind),
     (dst, dpitch, src, wOffset, hOffset, width, height, kind), copy_plane, in_memory(dst, dpitch),
     in_array(src, wOffset, hOffset), width, height)
COPY(cudaMemcpyToArray,
     (cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t count,
      direction kind),
     (dst, wOffset, hOffset, src, count, kind), copy_run, in_array(dst, wOffset, hOffset),
     in_memory(src, 0), count)
COPY(cudaMemcpyFromArray,
     (void *dst, cudaArray_const_t src, size_t wOffset, size_t hOffset, size_t count,
      direction kind),
     (dst, src, wOffset, hOffset, count, kind), copy_run, in_memory(dst, 0),
     in_array(src, wOffset, hOffset), count)

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                     cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                     size_t width, size_t height, direction kind)
{
    return copy_plane((route){in_array(dst, wOffsetDst, hOffsetDst),
                              in_array(src, wOffsetSrc, hOffsetSrc), kind, NULL, HD_CUDA_SYNC},
                      width, height);
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                   cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                   size_t count, direction kind)
{
    return copy_run((route){in_array(dst, wOffsetDst, hOffsetDst),
                            in_array(src, wOffsetSrc, hOffsetSrc), kind, NULL, HD_CUDA_SYNC},
                    count);
}

HD_CUDA_VARIANT(cudaMemcpy2DArrayToArray, _ptds,
                (cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                 size_t from_y, size_t width, size_t height, direction kind),
                (to, to_x, to_y, from, from_x, from_y, width, height, kind))
HD_CUDA_VARIANT(cudaMemcpyArrayToArray, _ptds,
                (cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                 size_t from_y, size_t count, direction kind),
                (to, to_x, to_y, from, from_x, from_y, count, kind))
HD_CUDA_TRANSFER(cudaMemcpy3DPeer, (const struct cudaMemcpy3DPeerParms *copy), (copy))
