/* Page-locked host memory. Nothing is really locked: what matters is that copies to and from it
 * are asynchronous. Not modelled: kernels' direct access to it (mapped memory). */
#include "platforms/cuda/context.h"

#include <sys/mman.h>

typedef struct {
    hd_range range;
    unsigned flags;
    bool ours; /* allocated, not registered */
} pinned_memory;

bool hd_cuda_is_pinned(const hd_cuda *cuda, hd_range range)
{
    const pinned_memory *memory =
        hd_table_find(&cuda->process->pinned, hd_cuda_pointer(range.start));
    return memory && range.size <= memory->range.size - (range.start - memory->range.start);
}

static bool remember(hd_cuda *cuda, pinned_memory memory)
{
    pinned_memory *added = hd_table_add(&cuda->process->pinned, memory.range, sizeof memory);
    if (added)
        *added = memory;
    return added != NULL;
}

static void forget(hd_cuda *cuda, pinned_memory *memory)
{
    if (memory->ours)
        munmap(hd_cuda_pointer(memory->range.start), memory->range.size);
    hd_table_remove(&cuda->process->pinned, memory);
}

void hd_cuda_reset_host_memory(hd_cuda *cuda)
{
    for (pinned_memory *each; (each = hd_table_any(&cuda->process->pinned));)
        forget(cuda, each);
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    if (flags & cudaHostAllocMapped)
        return hd_cuda_unsupported("cudaHostAllocMapped");
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(pHost &&
                        !(flags & ~(unsigned)(cudaHostAllocPortable | cudaHostAllocWriteCombined)),
                    cudaErrorInvalidValue);
    *pHost = NULL;
    if (size == 0)
        return cudaSuccess;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    HD_CUDA_REQUIRE(pages != MAP_FAILED, cudaErrorMemoryAllocation);
    hd_range range = {(uintptr_t)pages, size};
    /* Fresh pages overlap only what the program registered, and then freed without telling us. */
    for (pinned_memory *stale; (stale = hd_table_overlap(&cuda->process->pinned, range));)
        hd_table_remove(&cuda->process->pinned, stale);
    if (!remember(cuda, (pinned_memory){range, flags, true})) {
        munmap(pages, size);
        return hd_cuda_raise(cudaErrorMemoryAllocation);
    }
    *pHost = pages;
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    return cudaHostAlloc(ptr, size, cudaHostAllocDefault);
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags)
{
    if (flags & cudaHostRegisterMapped)
        return hd_cuda_unsupported("cudaHostRegisterMapped");
    HD_CUDA_ENTER(cuda);
    const unsigned known =
        cudaHostRegisterPortable | cudaHostRegisterIoMemory | cudaHostRegisterReadOnly;
    HD_CUDA_REQUIRE(ptr && size && !(flags & ~known) && !hd_cuda_is_device_address(ptr),
                    cudaErrorInvalidValue);
    hd_range range = {(uintptr_t)ptr, size};
    HD_CUDA_REQUIRE(!hd_table_overlap(&cuda->process->pinned, range),
                    cudaErrorHostMemoryAlreadyRegistered);
    HD_CUDA_REQUIRE(remember(cuda, (pinned_memory){range, flags, false}),
                    cudaErrorMemoryAllocation);
    return cudaSuccess;
}

/* Waits first, since a queued copy may use the memory. */
static cudaError_t give_up(const void *pointer, bool ours, cudaError_t if_unknown)
{
    HD_CUDA_ENTER(cuda);
    if (!pointer)
        return ours ? cudaSuccess : hd_cuda_raise(cudaErrorInvalidValue);
    pinned_memory *memory = hd_table_find(&cuda->process->pinned, pointer);
    HD_CUDA_REQUIRE(memory && memory->ours == ours && memory->range.start == (uintptr_t)pointer,
                    if_unknown);
    HD_CUDA_TRY(hd_cuda_wait_for_device(cuda));
    forget(cuda, memory);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *ptr)
{
    return give_up(ptr, true, cudaErrorInvalidValue);
}

cudaError_t cudaHostUnregister(void *ptr)
{
    return give_up(ptr, false, cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaHostGetFlags(unsigned *pFlags, void *pHost)
{
    HD_CUDA_ENTER(cuda);
    const pinned_memory *memory = hd_table_find(&cuda->process->pinned, pHost);
    HD_CUDA_REQUIRE(pFlags && memory, cudaErrorInvalidValue);
    *pFlags = memory->flags;
    return cudaSuccess;
}
