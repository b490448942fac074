/* Allocating device memory, and finding a module's variables in it. */
#include "base/bits.h"
#include "platforms/cuda/attributes.h"
#include "platforms/cuda/binaries.h"

static void release(hd_cuda *cuda, hd_address address)
{
    hd_error ignored; /* it fails only if the GPU has stopped */
    hd_memory_release(cuda->gpu, address, &ignored);
}

/* Gives back what cudaFreeAsync left, as far as the streams have got, or all of it. */
static void finish_releases(hd_cuda *cuda, bool all)
{
    size_t kept = 0;
    for (size_t i = 0; i < cuda->releases.count; i++) {
        hd_cuda_release each = cuda->releases.items[i];
        uint64_t when;
        if (all || hd_marker_reached(each.unused, &when)) {
            release(cuda, each.address);
            hd_marker_free(each.unused);
        } else {
            cuda->releases.items[kept++] = each;
        }
    }
    cuda->releases.count = kept;
}

void hd_cuda_reset_memory(hd_cuda *cuda)
{
    finish_releases(cuda, true);
    for (hd_range *each; (each = hd_table_any(&cuda->allocations));) {
        release(cuda, each->start);
        hd_table_remove(&cuda->allocations, each);
    }
}

static cudaError_t allocate(hd_cuda *cuda, void **pointer, uint64_t size)
{
    HD_CUDA_REQUIRE(pointer, cudaErrorInvalidValue);
    *pointer = NULL;
    if (size == 0)
        return cudaSuccess;
    finish_releases(cuda, false);
    hd_address address;
    hd_error error;
    while (!hd_memory_allocate(cuda->gpu, size, &address, &error)) {
        if (cuda->releases.count == 0)
            return hd_cuda_warn(cuda, cudaErrorMemoryAllocation, "%s", error.message);
        HD_CUDA_TRY(hd_cuda_wait_for_marker(cuda, cuda->releases.items[0].unused));
        finish_releases(cuda, false);
    }
    if (!hd_table_add(&cuda->allocations, (hd_range){address, size}, sizeof(hd_range))) {
        release(cuda, address);
        return hd_cuda_raise(cudaErrorMemoryAllocation);
    }
    *pointer = hd_cuda_pointer(address);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    HD_CUDA_ENTER(cuda);
    return allocate(cuda, devPtr, size);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream)
{
    HD_CUDA_ENTER(cuda);
    hd_stream queue;
    HD_CUDA_TRY(hd_cuda_find_stream(cuda, hStream, &queue));
    return allocate(cuda, devPtr, size);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitchedDevPtr, struct cudaExtent extent)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(pitchedDevPtr, cudaErrorInvalidValue);
    size_t pitch = hd_round_up(extent.width, HD_CUDA_PITCH_ALIGNMENT), size;
    HD_CUDA_REQUIRE(pitch >= extent.width && !__builtin_mul_overflow(pitch, extent.height, &size) &&
                        !__builtin_mul_overflow(size, extent.depth, &size),
                    cudaErrorMemoryAllocation);
    *pitchedDevPtr = (struct cudaPitchedPtr){NULL, pitch, extent.width, extent.height};
    return allocate(cuda, &pitchedDevPtr->ptr, size);
}

cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height)
{
    HD_CUDA_REQUIRE(devPtr && pitch, cudaErrorInvalidValue);
    struct cudaPitchedPtr pitched;
    HD_CUDA_TRY(cudaMalloc3D(&pitched, (struct cudaExtent){width, height, 1}));
    *devPtr = pitched.ptr;
    *pitch = pitched.pitch;
    return cudaSuccess;
}

static cudaError_t find_allocation(hd_cuda *cuda, const void *pointer, hd_range **allocation)
{
    *allocation = hd_table_find(&cuda->allocations, pointer);
    if (*allocation && (*allocation)->start == (uintptr_t)pointer)
        return cudaSuccess;
    hd_cuda_warn(cuda, cudaErrorInvalidValue,
                 "cannot free %p: cudaMalloc did not give it, or it is free already", pointer);
    return cudaErrorInvalidValue;
}

/* Like hardware's, it first waits for all work, any of which may use the memory. */
cudaError_t cudaFree(void *devPtr)
{
    HD_CUDA_ENTER(cuda);
    if (!devPtr)
        return cudaSuccess;
    hd_range *allocation;
    HD_CUDA_TRY(find_allocation(cuda, devPtr, &allocation));
    HD_CUDA_TRY(hd_cuda_wait_for_device(cuda));
    release(cuda, allocation->start);
    hd_table_remove(&cuda->allocations, allocation);
    return cudaSuccess;
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    HD_CUDA_ENTER(cuda);
    hd_stream queue;
    HD_CUDA_TRY(hd_cuda_find_stream(cuda, hStream, &queue));
    if (!devPtr)
        return cudaSuccess;
    hd_range *allocation;
    HD_CUDA_TRY(find_allocation(cuda, devPtr, &allocation));
    hd_error error;
    hd_marker *marker = hd_stream_mark(cuda->gpu, queue, &error);
    if (!marker)
        return hd_cuda_failed(cuda, &error);
    if (!hd_list_push(&cuda->releases, (hd_cuda_release){allocation->start, marker})) {
        hd_marker_free(marker);
        return hd_cuda_raise(cudaErrorMemoryAllocation);
    }
    hd_table_remove(&cuda->allocations, allocation);
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    HD_CUDA_ENTER(cuda);
    finish_releases(cuda, false);
    uint64_t size = hd_cuda_parameter(cuda, "dram.size");
    if (free)
        *free = size - hd_min(size, hd_memory_used(cuda->gpu));
    if (total)
        *total = size;
    return cudaSuccess;
}

/* Field by field, since CUDA 13's structure is longer than CUDA 12's. */
cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr)
{
    HD_CUDA_ENTER_QUERY(cuda);
    HD_CUDA_REQUIRE(attributes, cudaErrorInvalidValue);
    hd_range allocation;
    bool on_device = hd_memory_find(cuda->gpu, (uintptr_t)ptr, &allocation);
    bool pinned = hd_cuda_is_pinned(cuda, (hd_range){(uintptr_t)ptr, 1});
    attributes->type = on_device ? cudaMemoryTypeDevice
                       : pinned  ? cudaMemoryTypeHost
                                 : cudaMemoryTypeUnregistered;
    attributes->device = on_device || pinned ? 0 : cudaInvalidDeviceId;
    attributes->devicePointer = on_device ? (void *)ptr : NULL;
    attributes->hostPointer = on_device ? NULL : (void *)ptr;
    return cudaSuccess;
}

static cudaError_t locate(const void *symbol, const void *answer, hd_range *variable)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(answer, cudaErrorInvalidValue);
    return hd_cuda_find_variable(cuda, symbol, variable);
}

cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol)
{
    hd_range variable;
    HD_CUDA_TRY(locate(symbol, devPtr, &variable));
    *devPtr = hd_cuda_pointer(variable.start);
    return cudaSuccess;
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol)
{
    hd_range variable;
    HD_CUDA_TRY(locate(symbol, size, &variable));
    *size = variable.size;
    return cudaSuccess;
}

/* It has no way to fail, and the calls that take its result say what is missing. */
struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind f)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, f};
}
