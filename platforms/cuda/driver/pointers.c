/* Allocating, where the driver differs from the runtime, and questions about a pointer. */
#include "platforms/cuda/driver/driver.h"
#include "platforms/cuda/host_memory.h"
#include "platforms/cuda/versioned.h"

#include <string.h>

HD_DRIVER_CALL(cuMemAlloc_v2, (void **pointer, size_t size))
{
    HD_CUDA_REQUIRE(size, cudaErrorInvalidValue);
    return cudaMalloc(pointer, size);
}

static struct cudaMemLocation location_of(CUdevice device)
{
    return device == CU_DEVICE_CPU ? (struct cudaMemLocation){cudaMemLocationTypeHost, 0}
                                   : (struct cudaMemLocation){cudaMemLocationTypeDevice, device};
}

HD_DRIVER_CALL(cuMemAdvise,
               (const void *pointer, size_t size, enum cudaMemoryAdvise advice, CUdevice device))
{
    return hd_cuda_advise(pointer, size, advice, location_of(device));
}

HD_DRIVER_CALL(cuMemPrefetchAsync,
               (const void *pointer, size_t size, CUdevice device, CUstream stream))
{
    return hd_cuda_prefetch(pointer, size, location_of(device), 0, stream);
}

/* ---- Pools, named by their place */

static cudaError_t check_pool(const CUmemLocation *location, CUmemAllocationType type)
{
    HD_CUDA_REQUIRE(location, cudaErrorInvalidValue);
    if (location->type != CU_MEM_LOCATION_TYPE_DEVICE || type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return hd_cuda_unsupported("a pool of host or managed memory");
    return cudaSuccess;
}

HD_DRIVER_CALL(cuMemGetDefaultMemPool,
               (CUmemoryPool * pool, const CUmemLocation *location, CUmemAllocationType type))
{
    HD_CUDA_TRY(check_pool(location, type));
    return cudaDeviceGetDefaultMemPool(pool, location->id);
}

HD_DRIVER_CALL(cuMemGetMemPool,
               (CUmemoryPool * pool, const CUmemLocation *location, CUmemAllocationType type))
{
    HD_CUDA_TRY(check_pool(location, type));
    return cudaDeviceGetMemPool(pool, location->id);
}

HD_DRIVER_CALL(cuMemSetMemPool,
               (const CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool))
{
    HD_CUDA_TRY(check_pool(location, type));
    return cudaDeviceSetMemPool(location->id, pool);
}

/* ---- Ranges */

static cudaError_t find_range(const void *pointer, hd_range *range)
{
    HD_CUDA_ENTER_QUERY(cuda);
    const hd_cuda_host_block *block = hd_cuda_find_host_block(cuda, pointer);
    const hd_cuda *owner = hd_cuda_owner_of(cuda, pointer);
    if (block) {
        *range = block->range;
        if ((uintptr_t)pointer - range->start >= range->size)
            range->start = block->on_device;
        return cudaSuccess;
    }
    HD_CUDA_REQUIRE(owner && hd_memory_find(owner->gpu, (uintptr_t)pointer, range),
                    cudaErrorSymbolNotFound);
    return cudaSuccess;
}

HD_DRIVER_CALL(cuMemGetAddressRange_v2, (CUdeviceptr * start, size_t *size, const void *pointer))
{
    hd_range range;
    HD_CUDA_TRY(find_range(pointer, &range));
    if (start)
        *start = range.start;
    if (size)
        *size = range.size;
    return cudaSuccess;
}

/* ---- Attributes */

typedef struct {
    bool known;
    struct cudaPointerAttributes runtime;
    hd_range range;
} pointer_facts;

typedef struct {
    uint64_t value;
    size_t bytes; /* 0 for an attribute that has no meaning here */
} answer;

static cudaError_t find_facts(const void *pointer, pointer_facts *facts)
{
    *facts = (pointer_facts){0};
    HD_CUDA_TRY(cudaPointerGetAttributes(&facts->runtime, pointer));
    facts->known = facts->runtime.type != cudaMemoryTypeUnregistered;
    return facts->known ? find_range(pointer, &facts->range) : cudaSuccess;
}

static answer answer_to(CUpointer_attribute attribute, const pointer_facts *facts)
{
    const enum cudaMemoryType type = facts->runtime.type;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return (answer){facts->known ? (uintptr_t)hd_driver_context_of(facts->runtime.device) : 0,
                        sizeof(CUcontext)};
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return (answer){type == cudaMemoryTypeManaged ? cudaMemoryTypeDevice : type, sizeof(int)};
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return (answer){(uintptr_t)facts->runtime.devicePointer, sizeof(void *)};
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return (answer){(uintptr_t)facts->runtime.hostPointer, sizeof(void *)};
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return (answer){type == cudaMemoryTypeManaged, sizeof(int)};
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return (answer){(uint32_t)facts->runtime.device, sizeof(int)};
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        return (answer){facts->range.start, sizeof(void *)};
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        return (answer){facts->range.size, sizeof(size_t)};
    case CU_POINTER_ATTRIBUTE_MAPPED:
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return (answer){facts->known, sizeof(int)};
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return (answer){facts->known ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : 0, sizeof(int)};
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
        return (answer){false, sizeof(int)};
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return (answer){CU_MEM_HANDLE_TYPE_NONE, sizeof(uint64_t)};
    default:
        return (answer){0};
    }
}

static cudaError_t write_answer(void *place, CUpointer_attribute attribute,
                                const pointer_facts *facts)
{
    HD_CUDA_REQUIRE(place, cudaErrorInvalidValue);
    answer found = answer_to(attribute, facts);
    if (!found.bytes)
        return hd_cuda_unsupported_number("the CUpointer_attribute", (int)attribute);
    memcpy(place, &found.value, found.bytes); /* CUDA's hosts are little-endian */
    return cudaSuccess;
}

HD_DRIVER_CALL(cuPointerGetAttribute,
               (void *place, CUpointer_attribute attribute, const void *pointer))
{
    pointer_facts facts;
    HD_CUDA_TRY(find_facts(pointer, &facts));
    HD_CUDA_REQUIRE(facts.known, cudaErrorInvalidValue);
    HD_CUDA_REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || facts.runtime.hostPointer,
                    cudaErrorInvalidValue);
    return write_answer(place, attribute, &facts);
}

/* Unlike the call above, it has answers for a pointer that CUDA does not know. */
HD_DRIVER_CALL(cuPointerGetAttributes, (unsigned count, const CUpointer_attribute *attributes,
                                        void *const *places, const void *pointer))
{
    HD_CUDA_REQUIRE(attributes && places, cudaErrorInvalidValue);
    pointer_facts facts;
    HD_CUDA_TRY(find_facts(pointer, &facts));
    for (unsigned i = 0; i < count; i++)
        HD_CUDA_TRY(write_answer(places[i], attributes[i], &facts));
    return cudaSuccess;
}
