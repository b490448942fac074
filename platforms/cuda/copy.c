/* The many spellings of cudaMemcpy and cudaMemset. */
#include "platforms/cuda/binaries.h"
#include "platforms/cuda/transfer.h"
#include "platforms/cuda/versioned.h"

static hd_cuda_rows plane(const void *start, size_t pitch)
{
    return (hd_cuda_rows){start, pitch, 0};
}

static hd_cuda_rows volume(struct cudaPitchedPtr pitched)
{
    return (hd_cuda_rows){pitched.ptr, pitched.pitch, pitched.pitch * pitched.ysize};
}

static struct cudaExtent area(size_t width, size_t height)
{
    return (struct cudaExtent){width, height, 1};
}

/* ---- Linear and 2-D copies */

static cudaError_t copy_bytes(void *to, const void *from, size_t count, enum cudaMemcpyKind kind,
                              cudaStream_t stream, hd_cuda_synchrony synchrony)
{
    return hd_cuda_copy(plane(to, count), plane(from, count), area(count, 1), kind, stream,
                        synchrony);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    return copy_bytes(dst, src, count, kind, NULL, HD_CUDA_SYNC);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    return copy_bytes(dst, src, count, kind, stream, HD_CUDA_ASYNC);
}

static cudaError_t check_devices(int to, int from)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda *device;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, to, &device));
    return hd_cuda_find_device(cuda, from, &device);
}

/* The pointers say where they are. */
cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice,
                                size_t count, cudaStream_t stream)
{
    HD_CUDA_TRY(check_devices(dstDevice, srcDevice));
    return cudaMemcpyAsync(dst, src, count, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpyPeer(void *dst, int dstDevice, const void *src, int srcDevice, size_t count)
{
    HD_CUDA_TRY(check_devices(dstDevice, srcDevice));
    return cudaMemcpy(dst, src, count, cudaMemcpyDeviceToDevice);
}

/* In order, which the batch's attributes can only relax. */
cudaError_t hd_cuda_copy_batch(void *const *to, const void *const *from, const size_t *sizes,
                               size_t count, size_t *failed, cudaStream_t stream)
{
    *failed = SIZE_MAX;
    HD_CUDA_REQUIRE(to && from && sizes, cudaErrorInvalidValue);
    for (*failed = 0; *failed < count; ++*failed)
        HD_CUDA_TRY(
            cudaMemcpyAsync(to[*failed], from[*failed], sizes[*failed], cudaMemcpyDefault, stream));
    *failed = SIZE_MAX;
    return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                         size_t height, enum cudaMemcpyKind kind)
{
    return hd_cuda_copy(plane(dst, dpitch), plane(src, spitch), area(width, height), kind, NULL,
                        HD_CUDA_SYNC);
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    return hd_cuda_copy(plane(dst, dpitch), plane(src, spitch), area(width, height), kind, stream,
                        HD_CUDA_ASYNC);
}

/* ---- Symbols */

cudaError_t hd_cuda_locate_symbol(const void *symbol, size_t offset, size_t count,
                                  enum cudaMemcpyKind kind, enum cudaMemcpyKind host_kind,
                                  void **pointer)
{
    HD_CUDA_ENTER(cuda);
    hd_range variable;
    HD_CUDA_TRY(hd_cuda_find_variable(cuda, symbol, &variable));
    HD_CUDA_REQUIRE(offset <= variable.size && count <= variable.size - offset,
                    cudaErrorInvalidValue);
    HD_CUDA_REQUIRE(kind == host_kind || kind == cudaMemcpyDeviceToDevice ||
                        kind == cudaMemcpyDefault,
                    cudaErrorInvalidMemcpyDirection);
    *pointer = hd_cuda_pointer(variable.start + offset);
    return cudaSuccess;
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset,
                               enum cudaMemcpyKind kind)
{
    void *to;
    HD_CUDA_TRY(hd_cuda_locate_symbol(symbol, offset, count, kind, cudaMemcpyHostToDevice, &to));
    return cudaMemcpy(to, src, count, kind);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *to;
    HD_CUDA_TRY(hd_cuda_locate_symbol(symbol, offset, count, kind, cudaMemcpyHostToDevice, &to));
    return cudaMemcpyAsync(to, src, count, kind, stream);
}

cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset,
                                 enum cudaMemcpyKind kind)
{
    void *from;
    HD_CUDA_TRY(hd_cuda_locate_symbol(symbol, offset, count, kind, cudaMemcpyDeviceToHost, &from));
    return cudaMemcpy(dst, from, count, kind);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *dst, const void *symbol, size_t count, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *from;
    HD_CUDA_TRY(hd_cuda_locate_symbol(symbol, offset, count, kind, cudaMemcpyDeviceToHost, &from));
    return cudaMemcpyAsync(dst, from, count, kind, stream);
}

/* ---- Fills */

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr pitchedDevPtr, int value,
                              struct cudaExtent extent, cudaStream_t stream)
{
    return hd_cuda_fill(volume(pitchedDevPtr), value, extent, stream);
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr pitchedDevPtr, int value, struct cudaExtent extent)
{
    return cudaMemset3DAsync(pitchedDevPtr, value, extent, NULL);
}

cudaError_t cudaMemset2DAsync(void *devPtr, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream)
{
    return hd_cuda_fill(plane(devPtr, pitch), value, area(width, height), stream);
}

cudaError_t cudaMemset2D(void *devPtr, size_t pitch, int value, size_t width, size_t height)
{
    return cudaMemset2DAsync(devPtr, pitch, value, width, height, NULL);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    return cudaMemset2DAsync(devPtr, count, value, count, 1, stream);
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    return cudaMemsetAsync(devPtr, value, count, NULL);
}
