/* Allocating device memory, and finding a module's variables in it. */
#include "platforms/cuda/memory.h"

#include "platforms/cuda/attributes.h"
#include "platforms/cuda/binaries.h"
#include "platforms/cuda/capture.h"
#include "platforms/cuda/host_memory.h"

#include <string.h>

struct hd_cuda_allocation {
    hd_range range;
    hd_cuda *device;
    hd_cuda_pool *pool;  /* or NULL */
    unsigned holders;    /* nodes of graphs */
    bool live;           /* the program may use it */
    hd_cuda_queue freer; /* where its last free was queued, */
    hd_marker *unused;   /* and the point of that; or NULL */
};

static void count(hd_cuda_usage *usage, uint64_t size, bool up)
{
    usage->now = up ? usage->now + size : usage->now - size;
    usage->high = hd_max(usage->high, usage->now);
}

static void set_live(hd_cuda_allocation *allocation, bool live)
{
    if (allocation->pool && live != allocation->live)
        count(&allocation->pool->used, allocation->range.size, live);
    allocation->live = live;
}

static hd_cuda_allocation *allocation_at(const hd_cuda *cuda, const void *pointer)
{
    hd_cuda_allocation *found = hd_table_find(&cuda->process->allocations, pointer);
    return found && found->range.start == (uintptr_t)pointer ? found : NULL;
}

/* ---- Giving memory back */

static void release(hd_cuda_allocation *allocation)
{
    hd_error ignored; /* the address is right */
    set_live(allocation, false);
    if (allocation->pool)
        count(&allocation->pool->reserved, allocation->range.size, false);
    hd_memory_release(allocation->device->gpu, allocation->range.start, &ignored);
    hd_marker_free(allocation->unused);
    hd_table_remove(&allocation->device->process->allocations, allocation);
}

void hd_cuda_finish_releases(hd_cuda *device)
{
    size_t kept = 0;
    for (size_t i = 0; i < device->releases.count; i++) {
        hd_cuda_allocation *each = device->releases.items[i];
        if (hd_marker_reached(each->unused, NULL))
            release(each);
        else
            device->releases.items[kept++] = each;
    }
    device->releases.count = kept;
}

/* If the host has no memory to remember it by, it stays until the device is reset. */
static void release_when_unused(hd_cuda_allocation *allocation)
{
    if (allocation->live || allocation->holders)
        return;
    if (allocation->unused)
        (void)hd_list_push(&allocation->device->releases, allocation);
    else
        release(allocation);
}

void hd_cuda_reset_memory(hd_cuda *cuda)
{
    cuda->releases.count = 0;
    HD_TABLE_EACH(hd_cuda_allocation, each, &cuda->process->allocations)
        if (each->device == cuda)
            release(each);
}

static cudaError_t find_live(hd_cuda *cuda, const void *pointer, hd_cuda_allocation **allocation)
{
    *allocation = allocation_at(cuda, pointer);
    if (*allocation && (*allocation)->live)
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
    HD_CUDA_TRY(hd_cuda_check_unsafe_call(cuda));
    if (hd_cuda_host_block_at(cuda, devPtr, HD_CUDA_MANAGED))
        return hd_cuda_free_host_block(cuda, devPtr, HD_CUDA_MANAGED);
    hd_cuda_allocation *allocation;
    HD_CUDA_TRY(find_live(cuda, devPtr, &allocation));
    hd_cuda *owner = allocation->device;
    HD_CUDA_EACH_DEVICE(device, cuda)
        if (device == cuda || device == owner || owner->reached_by[device->ordinal])
            HD_CUDA_TRY(hd_cuda_wait_for_device(device));
    HD_CUDA_TRY(find_live(cuda, devPtr, &allocation)); /* other threads have had their turn */
    set_live(allocation, false);
    if (!allocation->holders)
        release(allocation);
    return cudaSuccess;
}

cudaError_t hd_cuda_queue_free(hd_cuda_queue queue, const void *pointer)
{
    hd_cuda_allocation *allocation;
    HD_CUDA_TRY(find_live(queue.device, pointer, &allocation));
    HD_CUDA_TRY(hd_cuda_mark(queue, &allocation->unused));
    allocation->freer = queue;
    set_live(allocation, false);
    release_when_unused(allocation);
    return cudaSuccess;
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_stream *stream;
    HD_CUDA_TRY(hd_cuda_use_stream(cuda, hStream, &stream));
    if (!devPtr)
        return cudaSuccess;
    hd_cuda_work work = {.type = cudaGraphNodeTypeMemFree, .freed = devPtr};
    return stream->capture ? hd_cuda_capture_work(stream, &work, NULL)
                           : hd_cuda_queue_free(hd_cuda_queue_of(stream), devPtr);
}

/* ---- Taking memory */

static bool try_to_allocate(hd_cuda *device, const hd_cuda_pool *pool, uint64_t size,
                            hd_address *address, hd_error *error)
{
    hd_cuda_finish_releases(device);
    if (pool && pool->most_bytes && size > pool->most_bytes - pool->reserved.now)
        return hd_fail(error, HD_ERROR_NO_MEMORY, "the memory pool has reached its maxSize");
    return hd_memory_allocate(device->gpu, size, address, error);
}

/* It is not yet live. If memory is short, this waits for the frees that are queued. */
static cudaError_t allocate(hd_cuda *device, hd_cuda_pool *pool, uint64_t size, void **pointer)
{
    hd_address address;
    hd_error error;
    while (!try_to_allocate(device, pool, size, &address, &error)) {
        if (device->releases.count == 0)
            return hd_cuda_warn(device, cudaErrorMemoryAllocation, "%s", error.message);
        HD_CUDA_TRY(hd_cuda_wait_for_marker(device, device->releases.items[0]->unused));
    }
    hd_cuda_allocation *added =
        hd_table_add(&device->process->allocations, (hd_range){address, size}, sizeof *added);
    if (!added) {
        hd_memory_release(device->gpu, address, &error);
        return hd_cuda_raise(cudaErrorMemoryAllocation);
    }
    added->device = device;
    added->pool = pool;
    if (pool)
        count(&pool->reserved, size, true);
    *pointer = hd_cuda_pointer(address);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(devPtr, cudaErrorInvalidValue);
    HD_CUDA_TRY(hd_cuda_check_unsafe_call(cuda));
    *devPtr = NULL;
    if (size == 0)
        return cudaSuccess;
    HD_CUDA_TRY(allocate(cuda, NULL, size, devPtr));
    return hd_cuda_make_live(cuda, *devPtr);
}

/* What a stream has freed it may have again at once, since its work is in order. */
static void *reuse(hd_cuda_pool *pool, hd_cuda_queue queue, size_t size)
{
    hd_cuda_allocation **freed = pool->device->releases.items;
    for (size_t i = pool->device->releases.count; i-- > 0;) {
        const hd_cuda_allocation *each = freed[i];
        if (each->pool != pool || each->range.size != size || each->freer.device != queue.device ||
            each->freer.number != queue.number)
            continue;
        memmove(&freed[i], &freed[i + 1], (--pool->device->releases.count - i) * sizeof *freed);
        return hd_cuda_pointer(each->range.start);
    }
    return NULL;
}

static cudaError_t allocate_in_order(hd_cuda_stream *stream, hd_cuda_pool *pool, size_t size,
                                     void **pointer)
{
    HD_CUDA_REQUIRE(pointer, cudaErrorInvalidValue);
    *pointer = NULL;
    if (size == 0)
        return cudaSuccess;
    if (stream->capture) {
        hd_cuda_work work = {.type = cudaGraphNodeTypeMemAlloc, .allocation.bytesize = size};
        work.allocation.poolProps.allocType = cudaMemAllocationTypePinned;
        work.allocation.poolProps.location =
            (struct cudaMemLocation){cudaMemLocationTypeDevice, pool->device->ordinal};
        HD_CUDA_TRY(hd_cuda_capture_work(stream, &work, NULL));
        *pointer = work.allocation.dptr;
        return cudaSuccess;
    }
    *pointer = reuse(pool, hd_cuda_queue_of(stream), size);
    if (!*pointer)
        HD_CUDA_TRY(allocate(pool->device, pool, size, pointer));
    return hd_cuda_make_live(pool->device, *pointer);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_stream *stream;
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_use_stream(cuda, hStream, &stream));
    HD_CUDA_TRY(hd_cuda_current_pool(stream->device, &pool));
    return allocate_in_order(stream, pool, size, devPtr);
}

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_stream *object;
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_use_stream(cuda, stream, &object));
    HD_CUDA_TRY(hd_cuda_find_pool(cuda, memPool, &pool));
    return allocate_in_order(object, pool, size, ptr);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitchedDevPtr, struct cudaExtent extent)
{
    HD_CUDA_REQUIRE(pitchedDevPtr, cudaErrorInvalidValue);
    size_t pitch = hd_round_up(extent.width, HD_CUDA_PITCH_ALIGNMENT), size;
    HD_CUDA_REQUIRE(pitch >= extent.width && !__builtin_mul_overflow(pitch, extent.height, &size) &&
                        !__builtin_mul_overflow(size, extent.depth, &size),
                    cudaErrorMemoryAllocation);
    *pitchedDevPtr = (struct cudaPitchedPtr){NULL, pitch, extent.width, extent.height};
    return cudaMalloc(&pitchedDevPtr->ptr, size);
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

/* ---- For graphs, which may outlive a reset of the device */

cudaError_t hd_cuda_reserve(hd_cuda *device, size_t size, void **pointer)
{
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_graph_pool(device, &pool));
    HD_CUDA_TRY(allocate(device, pool, size, pointer));
    allocation_at(device, *pointer)->holders++;
    return cudaSuccess;
}

bool hd_cuda_hold(const hd_cuda *cuda, const void *pointer)
{
    hd_cuda_allocation *allocation = allocation_at(cuda, pointer);
    if (!allocation || allocation->pool != allocation->device->graph_pool || !allocation->pool ||
        !(allocation->holders || allocation->live))
        return false;
    allocation->holders++;
    return true;
}

void hd_cuda_let_go(const hd_cuda *cuda, const void *pointer)
{
    hd_cuda_allocation *allocation = allocation_at(cuda, pointer);
    if (allocation && allocation->holders) {
        allocation->holders--;
        release_when_unused(allocation);
    }
}

bool hd_cuda_is_live(const hd_cuda *cuda, const void *pointer)
{
    const hd_cuda_allocation *allocation = allocation_at(cuda, pointer);
    return allocation && allocation->live;
}

cudaError_t hd_cuda_make_live(const hd_cuda *cuda, const void *pointer)
{
    hd_cuda_allocation *allocation = allocation_at(cuda, pointer);
    HD_CUDA_REQUIRE(allocation, cudaErrorInvalidValue);
    set_live(allocation, true);
    return cudaSuccess;
}

/* ---- Questions */

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_finish_releases(cuda);
    uint64_t size = hd_cuda_parameter(cuda, "dram.size");
    if (free)
        *free = size - hd_min(size, hd_memory_used(cuda->gpu));
    if (total)
        *total = size;
    return cudaSuccess;
}

hd_cuda *hd_cuda_owner_of(const hd_cuda *cuda, const void *pointer)
{
    HD_CUDA_EACH_DEVICE(device, cuda)
        if (hd_memory_owns(device->gpu, (uintptr_t)pointer))
            return device;
    return NULL;
}

/* Field by field, since CUDA 13's structure is longer than CUDA 12's. */
cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr)
{
    HD_CUDA_ENTER_QUERY(cuda);
    HD_CUDA_REQUIRE(attributes, cudaErrorInvalidValue);
    hd_cuda_host_block *block = hd_cuda_find_host_block(cuda, ptr);
    if (block)
        return hd_cuda_describe_host_pointer(cuda, block, ptr, attributes);
    const hd_cuda *owner = hd_cuda_owner_of(cuda, ptr);
    hd_range allocation;
    bool on_device = owner && hd_memory_find(owner->gpu, (uintptr_t)ptr, &allocation);
    attributes->type = on_device ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
    attributes->device = on_device ? owner->ordinal : cudaInvalidDeviceId;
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
