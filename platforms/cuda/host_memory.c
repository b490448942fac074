/* What we allocate lies at fixed addresses, the same for the host and for kernels, so that runs
 * repeat. What the program registers lies anywhere, so kernels get another address for it.
 * Nothing is really locked. */
#include "platforms/cuda/host_memory.h"

#include "base/pages.h"
#include "components/memory/storage.h"
#include "platforms/cuda/capture.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096, SMALL_ALIGNMENT = 512, MARGIN = 2 << 20 /* for kernels' near misses */ };

static const hd_range host_space = {HD_HOST_BASE + MARGIN,
                                    HD_ALIAS_BASE - HD_HOST_BASE - 2 * (uint64_t)MARGIN};
static const hd_range alias_space = {HD_ALIAS_BASE, HD_LOCAL_BASE - HD_ALIAS_BASE};

/* ---- Finding blocks */

hd_cuda_host_block *hd_cuda_find_host_block(const hd_cuda *cuda, const void *pointer)
{
    uintptr_t address = (uintptr_t)pointer;
    if (address - alias_space.start >= alias_space.size)
        return hd_table_find(&cuda->process->host_blocks, pointer);
    HD_TABLE_EACH(hd_cuda_host_block, block, &cuda->process->host_blocks)
        if (address - block->on_device < block->range.size)
            return block;
    return NULL;
}

hd_cuda_host_block *hd_cuda_host_block_at(const hd_cuda *cuda, const void *pointer,
                                          hd_cuda_host_kind kind)
{
    hd_cuda_host_block *block = hd_table_find(&cuda->process->host_blocks, pointer);
    return block && block->kind == kind && block->range.start == (uintptr_t)pointer ? block : NULL;
}

bool hd_cuda_is_pinned(const hd_cuda *cuda, hd_range range)
{
    const hd_cuda_host_block *block =
        hd_table_find(&cuda->process->host_blocks, hd_cuda_pointer(range.start));
    return block && !hd_cuda_is_managed(block) &&
           range.size <= block->range.size - (range.start - block->range.start);
}

/* ---- Their addresses */

/* Whole chunks of the devices' storage, which cost nothing until they are written. */
static bool map_up_to(hd_cuda_process *process, hd_address end)
{
    uint64_t wanted = hd_round_up(end + MARGIN - HD_HOST_BASE, HD_STORAGE_CHUNK);
    if (wanted <= process->host_bytes_mapped)
        return true;
    void *start = hd_cuda_pointer(HD_HOST_BASE + process->host_bytes_mapped);
    if (mmap(start, wanted - process->host_bytes_mapped, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) != start)
        return false;
    process->host_bytes_mapped = wanted;
    return true;
}

hd_cuda_host_block *hd_cuda_new_host_block(hd_cuda *cuda, size_t size, hd_cuda_host_kind kind)
{
    hd_cuda_process *process = cuda->process;
    hd_range range = {.size = size};
    if (!hd_ranges_place(&process->host_addresses, host_space, size < PAGE ? SMALL_ALIGNMENT : PAGE,
                         &range) ||
        !map_up_to(process, range.start + size) || !hd_ranges_add(&process->host_addresses, range))
        return NULL;
    hd_cuda_host_block *block = hd_table_add(&process->host_blocks, range, sizeof *block);
    if (block)
        *block = (hd_cuda_host_block){.range = range, .kind = kind, .device = cuda->ordinal};
    else
        hd_ranges_remove(&process->host_addresses, range.start);
    return block;
}

/* It keeps its place in a page, and so its alignment. */
static bool find_alias(hd_cuda_process *process, hd_range registered, hd_address *alias)
{
    hd_range range = {.size = registered.start % PAGE + registered.size};
    if (!hd_ranges_place(&process->host_addresses, alias_space, HD_STORAGE_CHUNK, &range) ||
        !hd_ranges_add(&process->host_addresses, range))
        return false;
    *alias = range.start + registered.start % PAGE;
    return true;
}

bool hd_cuda_attach(hd_cuda *cuda, hd_cuda_host_block *block, hd_error *error)
{
    if (block->on_device)
        return true;
    if (block->kind != HD_CUDA_REGISTERED)
        block->on_device = block->range.start;
    else if (!find_alias(cuda->process, block->range, &block->on_device))
        return hd_fail(error, HD_ERROR_NO_MEMORY,
                       "kernels can reach about 1,000 registered ranges at a time; use "
                       "cudaHostAlloc, or register fewer and larger ones");
    HD_CUDA_EACH_DEVICE(device, cuda)
        if (!hd_memory_attach(device->gpu, (hd_range){block->on_device, block->range.size},
                              hd_cuda_pointer(block->range.start), error))
            return false;
    return true;
}

static void forget(hd_cuda *cuda, hd_cuda_host_block *block)
{
    if (block->on_device) {
        HD_CUDA_EACH_DEVICE(device, cuda)
            hd_memory_detach(device->gpu, (hd_range){block->on_device, block->range.size});
        hd_ranges_remove(&cuda->process->host_addresses, block->on_device);
    }
    if (block->kind != HD_CUDA_REGISTERED)
        hd_zero_pages(hd_cuda_pointer(block->range.start), block->range.size);
    free(block->pages);
    hd_table_remove(&cuda->process->host_blocks, block);
}

void hd_cuda_reset_host_memory(hd_cuda *cuda)
{
    HD_TABLE_EACH(hd_cuda_host_block, block, &cuda->process->host_blocks)
        if (block->device == cuda->ordinal && block->kind != HD_CUDA_VARIABLE)
            forget(cuda, block);
}

/* ---- Allocating and registering */

cudaError_t hd_cuda_allocate_host_block(hd_cuda *cuda, size_t size, hd_cuda_host_kind kind,
                                        unsigned flags, void **pointer)
{
    HD_CUDA_TRY(hd_cuda_check_unsafe_call(cuda));
    *pointer = NULL;
    if (size == 0)
        return cudaSuccess;
    hd_cuda_host_block *block = hd_cuda_new_host_block(cuda, size, kind);
    HD_CUDA_REQUIRE(block, cudaErrorMemoryAllocation);
    block->flags = flags;
    hd_error error;
    if (!hd_cuda_attach(cuda, block, &error)) {
        forget(cuda, block);
        return hd_cuda_failed(cuda, &error);
    }
    *pointer = hd_cuda_pointer(block->range.start);
    return cudaSuccess;
}

cudaError_t hd_cuda_free_host_block(hd_cuda *cuda, const void *pointer, hd_cuda_host_kind kind)
{
    const cudaError_t if_unknown =
        kind == HD_CUDA_REGISTERED ? cudaErrorHostMemoryNotRegistered : cudaErrorInvalidValue;
    HD_CUDA_REQUIRE(hd_cuda_host_block_at(cuda, pointer, kind), if_unknown);
    HD_CUDA_TRY(hd_cuda_check_unsafe_call(cuda));
    HD_CUDA_TRY(hd_cuda_wait_for_all_devices(cuda));
    hd_cuda_host_block *block = hd_cuda_host_block_at(cuda, pointer, kind);
    HD_CUDA_REQUIRE(block, if_unknown); /* other threads have had their turn */
    forget(cuda, block);
    return cudaSuccess;
}

/* With unified addressing all pinned memory is portable and mapped, whatever the flags say. */
cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    const unsigned known = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
    HD_CUDA_REQUIRE(pHost && !(flags & ~known), cudaErrorInvalidValue);
    return hd_cuda_allocate_host_block(cuda, size, HD_CUDA_PINNED, flags, pHost);
}

cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    return cudaHostAlloc(ptr, size, cudaHostAllocDefault);
}

cudaError_t cudaFreeHost(void *ptr)
{
    HD_CUDA_ENTER(cuda);
    return ptr ? hd_cuda_free_host_block(cuda, ptr, HD_CUDA_PINNED) : cudaSuccess;
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    const unsigned known = cudaHostRegisterPortable | cudaHostRegisterMapped |
                           cudaHostRegisterIoMemory | cudaHostRegisterReadOnly;
    hd_range range = {(uintptr_t)ptr, size};
    HD_CUDA_REQUIRE(ptr && size && size <= UINT64_MAX - range.start && !(flags & ~known) &&
                        !hd_cuda_is_device_address(ptr),
                    cudaErrorInvalidValue);
    HD_CUDA_REQUIRE(!hd_table_overlap(&cuda->process->host_blocks, range),
                    cudaErrorHostMemoryAlreadyRegistered);
    HD_CUDA_REQUIRE(range.start - HD_HOST_BASE >= HD_ALIAS_BASE - HD_HOST_BASE,
                    cudaErrorInvalidValue); /* it has been freed */
    hd_cuda_host_block *block = hd_table_add(&cuda->process->host_blocks, range, sizeof *block);
    HD_CUDA_REQUIRE(block, cudaErrorMemoryAllocation);
    *block = (hd_cuda_host_block){
        .range = range, .kind = HD_CUDA_REGISTERED, .flags = flags, .device = cuda->ordinal};
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *ptr)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(ptr, cudaErrorInvalidValue);
    return hd_cuda_free_host_block(cuda, ptr, HD_CUDA_REGISTERED);
}

/* ---- Questions */

cudaError_t hd_cuda_describe_host_pointer(hd_cuda *cuda, hd_cuda_host_block *block,
                                          const void *pointer,
                                          struct cudaPointerAttributes *attributes)
{
    hd_error error;
    if (block->kind == HD_CUDA_REGISTERED && !hd_cuda_attach(cuda, block, &error))
        return hd_cuda_warn(cuda, cudaErrorMemoryAllocation, "%s", error.message);
    hd_address on_device = block->on_device ? block->on_device : block->range.start;
    uint64_t offset =
        (uintptr_t)pointer - (hd_cuda_is_device_address(pointer) ? on_device : block->range.start);
    attributes->type = hd_cuda_is_managed(block) ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
    attributes->device = block->device;
    attributes->devicePointer = hd_cuda_pointer(on_device + offset);
    attributes->hostPointer = hd_cuda_pointer(block->range.start + offset);
    return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_host_block *block = hd_table_find(&cuda->process->host_blocks, pHost);
    HD_CUDA_REQUIRE(pDevice && block && flags == 0, cudaErrorInvalidValue);
    struct cudaPointerAttributes attributes = {0};
    HD_CUDA_TRY(hd_cuda_describe_host_pointer(cuda, block, pHost, &attributes));
    *pDevice = attributes.devicePointer;
    return cudaSuccess;
}

cudaError_t cudaHostGetFlags(unsigned *pFlags, void *pHost)
{
    HD_CUDA_ENTER(cuda);
    const hd_cuda_host_block *block = hd_table_find(&cuda->process->host_blocks, pHost);
    HD_CUDA_REQUIRE(pFlags && block && !hd_cuda_is_managed(block), cudaErrorInvalidValue);
    *pFlags = block->flags;
    return cudaSuccess;
}
