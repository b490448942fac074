/* Virtual memory management, on a GPU that has no page tables: a reservation is an allocation, and
 * a handle's contents move into it while they are mapped there.
 *
 * Not modelled: faults on addresses that are reserved but unmapped or without access, one handle
 * mapped twice at a time, and handles shared with other processes. */
#include "base/bits.h"
#include "platforms/cuda/driver/driver.h"

#include <stdlib.h>

enum { GRANULARITY = 2 << 20 };

typedef struct {
    hd_range range;
    void *allocation; /* which has room to align the range */
} reservation;

typedef struct {
    hd_range handle;
    CUmemAllocationProp properties;
    size_t size;
    unsigned references;
    bool mapped;
    void *contents; /* what it held when it was last unmapped */
} physical_memory;

typedef struct {
    hd_range range;
    physical_memory *memory;
    CUmemAccess_flags access[HD_MAX_DEVICES];
} mapping;

/* Part of the one state behind the CUDA libraries. */
static hd_table reservations, handles, mappings;

static bool is_whole(size_t size)
{
    return size && size % GRANULARITY == 0;
}

HD_DRIVER_CALL(cuMemGetAllocationGranularity, (size_t * granularity))
{
    return HD_DRIVER_ANSWER(granularity, GRANULARITY);
}

/* ---- Addresses. The one that the program would like is only a hint. */

HD_DRIVER_CALL(cuMemAddressReserve, (CUdeviceptr * start, size_t size, size_t alignment))
{
    HD_CUDA_REQUIRE(start && is_whole(size) && !(alignment & (alignment - 1)),
                    cudaErrorInvalidValue);
    alignment = hd_max(alignment, GRANULARITY);
    void *allocation;
    HD_CUDA_REQUIRE(size + alignment > size, cudaErrorMemoryAllocation);
    HD_CUDA_TRY(cudaMalloc(&allocation, size + alignment));
    HD_CUDA_ENTER(cuda);
    hd_range range = {hd_round_up((uintptr_t)allocation, alignment), size};
    /* Those that a reset of the device has freed. */
    for (void *stale; (stale = hd_table_overlap(&reservations, range));)
        hd_table_remove(&reservations, stale);
    for (void *stale; (stale = hd_table_overlap(&mappings, range));)
        hd_table_remove(&mappings, stale);
    reservation *added = hd_table_add(&reservations, range, sizeof *added);
    HD_CUDA_REQUIRE(added, cudaErrorMemoryAllocation);
    added->allocation = allocation;
    *start = range.start;
    return cudaSuccess;
}

HD_DRIVER_CALL(cuMemAddressFree, (CUdeviceptr start, size_t size))
{
    void *allocation;
    {
        HD_CUDA_ENTER(cuda);
        reservation *found = hd_table_find(&reservations, hd_cuda_pointer(start));
        HD_CUDA_REQUIRE(found && found->range.start == start && found->range.size == size &&
                            !hd_table_overlap(&mappings, found->range),
                        cudaErrorInvalidValue);
        allocation = found->allocation;
        hd_table_remove(&reservations, found);
    }
    return cudaFree(allocation);
}

/* ---- Handles */

HD_DRIVER_CALL(cuMemCreate,
               (physical_memory * *handle, size_t size, const CUmemAllocationProp *properties))
{
    HD_CUDA_REQUIRE(handle && is_whole(size) && properties, cudaErrorInvalidValue);
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return hd_cuda_unsupported("cuMemCreate of host memory");
    HD_CUDA_ENTER(cuda);
    hd_cuda *device;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, properties->location.id, &device));
    HD_CUDA_REQUIRE(size <= hd_cuda_parameter(device, "dram.size"), cudaErrorMemoryAllocation);
    physical_memory *made = hd_table_add(&handles, (hd_range){0}, sizeof *made);
    HD_CUDA_REQUIRE(made, cudaErrorMemoryAllocation);
    *made = (physical_memory){made->handle, *properties, size, .references = 1};
    *handle = made;
    return cudaSuccess;
}

static cudaError_t find_handle(const void *handle, physical_memory **memory)
{
    *memory = hd_table_find(&handles, handle);
    HD_CUDA_REQUIRE(*memory && (*memory)->references, cudaErrorInvalidValue);
    return cudaSuccess;
}

static void free_if_unused(physical_memory *memory)
{
    if (memory->references || memory->mapped)
        return;
    free(memory->contents);
    hd_table_remove(&handles, memory);
}

HD_DRIVER_CALL(cuMemRelease, (const void *handle))
{
    HD_CUDA_ENTER_QUERY(cuda);
    physical_memory *memory;
    HD_CUDA_TRY(find_handle(handle, &memory));
    memory->references--;
    free_if_unused(memory);
    return cudaSuccess;
}

HD_DRIVER_CALL(cuMemRetainAllocationHandle, (physical_memory * *handle, const void *address))
{
    HD_CUDA_ENTER(cuda);
    mapping *found = hd_table_find(&mappings, address);
    HD_CUDA_REQUIRE(handle && found, cudaErrorInvalidValue);
    found->memory->references++;
    *handle = found->memory;
    return cudaSuccess;
}

HD_DRIVER_CALL(cuMemGetAllocationPropertiesFromHandle,
               (CUmemAllocationProp * properties, const void *handle))
{
    HD_CUDA_ENTER(cuda);
    physical_memory *memory;
    HD_CUDA_TRY(find_handle(handle, &memory));
    return HD_DRIVER_ANSWER(properties, memory->properties);
}

/* ---- Mappings */

/* Gives the device that holds the address, once it is idle. */
static cudaError_t wait_for_owner(hd_cuda *cuda, hd_address address, hd_cuda **owner)
{
    *owner = hd_cuda_owner_of(cuda, hd_cuda_pointer(address));
    HD_CUDA_REQUIRE(*owner, cudaErrorInvalidValue);
    return hd_cuda_wait_for_device(*owner);
}

HD_DRIVER_CALL(cuMemMap, (CUdeviceptr start, size_t size, size_t offset, const void *handle))
{
    HD_CUDA_ENTER(cuda);
    physical_memory *memory;
    HD_CUDA_TRY(find_handle(handle, &memory));
    const reservation *room = hd_table_find(&reservations, hd_cuda_pointer(start));
    const hd_range range = {start, size};
    HD_CUDA_REQUIRE(room && start % GRANULARITY == 0 && size == memory->size && !offset &&
                        size <= room->range.start + room->range.size - start &&
                        !hd_table_overlap(&mappings, range),
                    cudaErrorInvalidValue);
    hd_error error;
    if (memory->mapped) {
        hd_error_set(&error, HD_ERROR_UNSUPPORTED,
                     "cuMemMap: Heddle cannot map one handle at two addresses; unmap it first");
        return hd_cuda_refuse(cuda, cudaErrorNotSupported, &error);
    }
    if (memory->contents) {
        hd_cuda *owner;
        HD_CUDA_TRY(wait_for_owner(cuda, start, &owner));
        if (!hd_memory_write(owner->gpu, start, memory->contents, size, &error))
            return hd_cuda_failed(owner, &error);
    }
    mapping *added = hd_table_add(&mappings, range, sizeof *added);
    HD_CUDA_REQUIRE(added, cudaErrorMemoryAllocation);
    added->memory = memory;
    memory->mapped = true;
    return cudaSuccess;
}

static cudaError_t unmap(hd_cuda *cuda, mapping *mapped)
{
    physical_memory *memory = mapped->memory;
    hd_cuda *owner;
    HD_CUDA_TRY(wait_for_owner(cuda, mapped->range.start, &owner));
    if (memory->references) {
        if (!memory->contents)
            memory->contents = malloc(memory->size);
        HD_CUDA_REQUIRE(memory->contents, cudaErrorMemoryAllocation);
        hd_error error;
        if (!hd_memory_read(owner->gpu, memory->contents, mapped->range.start, memory->size,
                            &error))
            return hd_cuda_failed(owner, &error);
    }
    memory->mapped = false;
    free_if_unused(memory);
    hd_table_remove(&mappings, mapped);
    return cudaSuccess;
}

/* Whether the range is exactly one or more mappings. */
static bool is_mapped(hd_range range)
{
    hd_address at = range.start;
    while (at - range.start < range.size) {
        const mapping *next = hd_table_find(&mappings, hd_cuda_pointer(at));
        if (!next || next->range.start != at)
            return false;
        at += next->range.size;
    }
    return range.size && at - range.start == range.size;
}

HD_DRIVER_CALL(cuMemUnmap, (CUdeviceptr start, size_t size))
{
    HD_CUDA_ENTER(cuda);
    const hd_range range = {start, size};
    HD_CUDA_REQUIRE(is_mapped(range), cudaErrorInvalidValue);
    for (mapping *each; (each = hd_table_overlap(&mappings, range));)
        HD_CUDA_TRY(unmap(cuda, each));
    return cudaSuccess;
}

HD_DRIVER_CALL(cuMemSetAccess,
               (CUdeviceptr start, size_t size, const CUmemAccessDesc *rights, size_t count))
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(rights && count && is_mapped((hd_range){start, size}), cudaErrorInvalidValue);
    for (size_t i = 0; i < count; i++) {
        hd_cuda *device;
        HD_CUDA_TRY(hd_cuda_find_device(cuda, rights[i].location.id, &device));
        for (hd_address at = start; at < start + size;) {
            mapping *each = hd_table_find(&mappings, hd_cuda_pointer(at));
            each->access[device->ordinal] = rights[i].flags;
            at += each->range.size;
        }
    }
    return cudaSuccess;
}

HD_DRIVER_CALL(cuMemGetAccess,
               (unsigned long long *flags, const CUmemLocation *location, const void *address))
{
    HD_CUDA_ENTER(cuda);
    const mapping *found = hd_table_find(&mappings, address);
    HD_CUDA_REQUIRE(found && location, cudaErrorInvalidValue);
    hd_cuda *device;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, location->id, &device));
    return HD_DRIVER_ANSWER(flags, found->access[device->ordinal]);
}
