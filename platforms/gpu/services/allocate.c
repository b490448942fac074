/* malloc and free, and so new and delete. The heap is allocated when it is first used. Not
 * modelled: hardware's own headers in it, so it holds a little more. */
#include "platforms/gpu/services/call.h"

#include <inttypes.h>

enum { BUFFER_BYTES = 32 * HD_MIB }; /* a few lines for every thread that can be resident */

static uint64_t take(const hd_call *call, hd_heap *heap, uint64_t heap_bytes, uint64_t size,
                     uint64_t alignment)
{
    hd_range range = {.size = heap_bytes};
    hd_error error;
    if (!heap->range.size && heap_bytes) {
        if (hd_memory_allocate(call->gpu, range.size, &range.start, &error))
            hd_call_allocated(call, hd_heap_init(heap, range));
        else
            hd_call_fault(call, error.status, "no room for its heap: %s", error.message);
    }
    return hd_heap_take(heap, size, alignment);
}

uint64_t hd_take_buffer(const hd_call *call, uint64_t size, uint64_t alignment)
{
    return take(call, &call->services->buffers, BUFFER_BYTES, size, alignment);
}

static uint64_t allocate(const hd_call *call, uint64_t size, uint64_t alignment)
{
    uint64_t bytes = hd_call_limit(call, HD_LIMIT_HEAP, call->gpu->settings.memory.heap_size);
    uint64_t address = take(call, &call->services->heap, bytes, size, alignment);
    if (!address && !hd_gpu_stopped(call->gpu))
        hd_call_warn(call,
                     "malloc gives NULL, since its heap of %" PRIu64 " bytes has no room for "
                     "%" PRIu64 "; raise cudaLimitMallocHeapSize or memory.heap_size",
                     bytes, size);
    return address;
}

uint64_t hd_serve_malloc(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t size; uint64_t alignment;); /* 0 from plain malloc */
    return hd_count_bits(a.alignment) > 1
               ? 0
               : allocate(call, a.size, hd_max(a.alignment, HD_HEAP_GRAIN));
}

uint64_t hd_serve_cuda_malloc(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t result; uint64_t size;);
    if (!a.result)
        return HD_CUDA_INVALID_VALUE;
    uint64_t address = allocate(call, a.size, HD_HEAP_GRAIN);
    return address ? hd_call_give(call, a.result, address, sizeof address) : HD_CUDA_NO_MEMORY;
}

uint64_t hd_serve_free(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t address;);
    if (a.address && !hd_heap_give(&call->services->heap, a.address))
        hd_call_fault(call, HD_ERROR_ILLEGAL_ADDRESS,
                      "illegal address: free of 0x%" PRIx64 ", which no kernel got from malloc or "
                      "new, or which was freed before",
                      a.address);
    return HD_CUDA_SUCCESS;
}

bool hd_gpu_heap_in_use(const hd_gpu *gpu)
{
    return gpu->services && gpu->services->heap.pieces;
}

void hd_gpu_drop_heap(hd_gpu *gpu)
{
    hd_heap *heap = gpu->services ? &gpu->services->heap : NULL;
    hd_error impossible;
    if (heap && heap->range.size && hd_memory_release(gpu, heap->range.start, &impossible))
        hd_heap_release(heap);
}
