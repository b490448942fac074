/* Device memory as the host sees it: allocations, and reads and writes through the back door. */
#include "platforms/gpu/gpu_state.h"

#include <inttypes.h>
#include <stdlib.h>

/* As on hardware, allocations start on 512 bytes. Loads may stray as far as real programs' stencils
 * do, which is a row or so. */
enum { ALIGNMENT = 512, LOAD_SLACK = 64 << 10, STORE_SLACK = 256 };
/* Allocations of these sizes are mostly used whole. A larger one may be a pool that is not. */
enum { LEAST_DENSE = 16 << 10, MOST_DENSE = 128 << 20 };

void hd_gpu_set_device(hd_gpu *gpu, unsigned ordinal)
{
    gpu->device = ordinal;
}

unsigned hd_gpu_device(const hd_gpu *gpu)
{
    return gpu->device;
}

/* The devices divide the addresses below HD_HOST_BASE among them. */
static hd_range heap_of(const hd_gpu *gpu)
{
    uint64_t share =
        (HD_HOST_BASE - HD_HEAP_BASE) / HD_GIB / hd_max(gpu->settings.host.devices, 2) * HD_GIB;
    return (hd_range){HD_HEAP_BASE + gpu->device * share + 2 * HD_MIB, share - HD_GIB - 2 * HD_MIB};
}

bool hd_memory_owns(const hd_gpu *gpu, hd_address address)
{
    return address - heap_of(gpu).start < heap_of(gpu).size;
}

hd_range hd_memory_reachable(hd_range allocation)
{
    return (hd_range){allocation.start - LOAD_SLACK - HD_LINE,
                      allocation.size + 2 * (uint64_t)(LOAD_SLACK + HD_LINE)};
}

static void publish_bounds(hd_gpu *gpu)
{
    bool strict = gpu->settings.memory.strict_bounds;
    gpu->bounds =
        (hd_bounds){gpu->allocations.items,   gpu->allocations.count, strict ? 0 : LOAD_SLACK,
                    strict ? 0 : STORE_SLACK, gpu->textures.items,    gpu->textures.count};
}

bool hd_memory_admit(hd_gpu *gpu, hd_range range)
{
    bool added = hd_ranges_add(&gpu->allocations, range);
    publish_bounds(gpu);
    return added;
}

void hd_memory_bar(hd_gpu *gpu, hd_address start)
{
    hd_ranges_remove(&gpu->allocations, start);
    publish_bounds(gpu);
}

bool hd_memory_allocate(hd_gpu *gpu, uint64_t size, hd_address *address, hd_error *error)
{
    if (size == 0)
        return hd_fail(error, HD_ERROR_INPUT, "an allocation of 0 bytes; ask for at least 1");
    if (size > gpu->capacity - gpu->allocated)
        return hd_fail(error, HD_ERROR_NO_MEMORY,
                       "%" PRIu64 " bytes do not fit in the device's memory, which has %" PRIu64
                       " free; raise %s",
                       size, gpu->capacity - gpu->allocated,
                       gpu->machine.front ? "RESERVED_SIZE" : "dram.size");
    hd_range range = {.size = size};
    if (!hd_ranges_place(&gpu->allocations, heap_of(gpu), ALIGNMENT, &range))
        return hd_fail(error, HD_ERROR_NO_MEMORY,
                       "the device's address space has no gap of %" PRIu64
                       " bytes; release some allocations",
                       size);
    if (!hd_storage_map(gpu->machine.storage, hd_memory_reachable(range)) ||
        !hd_memory_admit(gpu, range))
        return hd_fail_no_memory(error);
    if (size >= LEAST_DENSE && size <= MOST_DENSE)
        hd_storage_expect_use(gpu->machine.storage, range);
    gpu->allocated += size;
    *address = range.start;
    return hd_sharing_announce(gpu, range, true) || hd_fail_no_memory(error);
}

bool hd_memory_forgo_data(hd_gpu *gpu, hd_range range, hd_error *error)
{
    if (!hd_storage_fold(gpu->machine.storage) || !hd_memory_admit(gpu, range))
        return hd_fail_no_memory(error);
    gpu->allocated = gpu->capacity;
    if (gpu->machine.bus)
        gpu->machine.bus->wraps = true;
    return true;
}

bool hd_memory_release(hd_gpu *gpu, hd_address address, hd_error *error)
{
    hd_range range;
    if (!hd_memory_find(gpu, address, &range) || range.start != address)
        return hd_fail(error, HD_ERROR_INPUT,
                       "0x%" PRIx64 " is not the start of an allocation; it may have been "
                       "released already",
                       address);
    hd_machine_patch(&gpu->machine, &(hd_patch){.range = {range.start - STORE_SLACK,
                                                          range.size + 2 * (uint64_t)STORE_SLACK}});
    hd_memory_bar(gpu, address);
    hd_sharing_announce(gpu, range, false);
    gpu->allocated -= range.size;
    return true;
}

bool hd_memory_find(const hd_gpu *gpu, hd_address address, hd_range *allocation)
{
    const hd_range *found = hd_ranges_find(&gpu->allocations, address);
    if (found)
        *allocation = *found;
    return found;
}

uint64_t hd_memory_used(const hd_gpu *gpu)
{
    return gpu->allocated;
}

bool hd_memory_check(const hd_gpu *gpu, hd_address address, uint64_t size, hd_error *error)
{
    hd_range allocation;
    if (size == 0)
        return true;
    if (!hd_memory_find(gpu, address, &allocation))
        return hd_fail(error, HD_ERROR_INPUT,
                       "0x%" PRIx64 " is not in any allocation of device memory; check "
                       "the pointer and the direction of the copy",
                       address);
    uint64_t room = allocation.start + allocation.size - address;
    return size <= room || hd_fail(error, HD_ERROR_INPUT,
                                   "%" PRIu64 " bytes at 0x%" PRIx64 " run past the end of their "
                                   "allocation, which has %" PRIu64 " left; check the size",
                                   size, address, room);
}

static bool patch(hd_gpu *gpu, hd_patch access, hd_error *error)
{
    if (!hd_memory_check(gpu, access.range.start, access.range.size, error))
        return false;
    if (hd_sharing_covers(gpu, access.range.start) && !gpu->sharing.held)
        hd_storage_patch(gpu->machine.storage, &access); /* the caches may be behind */
    else if (access.range.size)
        hd_machine_patch(&gpu->machine, &access);
    return true;
}

bool hd_memory_write(hd_gpu *gpu, hd_address to, const void *from, size_t size, hd_error *error)
{
    return patch(gpu, (hd_patch){.range = {to, size}, .write_from = from}, error);
}

bool hd_memory_read(hd_gpu *gpu, void *to, hd_address from, size_t size, hd_error *error)
{
    return patch(gpu, (hd_patch){.range = {from, size}, .read_into = to}, error);
}

void hd_memory_copy_now(hd_gpu *gpu, const hd_copy *copy)
{
    const hd_machine *machine = &gpu->machine;
    if (copy->kind == HD_COPY_OUT) {
        hd_machine_patch(
            machine, &(hd_patch){.range = {copy->from, copy->size}, .read_into = copy->host_to});
        return;
    }
    if (copy->kind == HD_COPY_IN || (copy->kind == HD_COPY_FILL && copy->word == 0)) {
        hd_machine_patch(
            machine, &(hd_patch){.range = {copy->to, copy->size}, .write_from = copy->host_from});
        return;
    }
    uint8_t buffer[16 << 10];
    hd_repeat_word(buffer, copy->word, copy->to, hd_min(sizeof buffer, copy->size));
    for (uint64_t done = 0; done < copy->size; done += sizeof buffer) {
        uint64_t size = hd_min(sizeof buffer, copy->size - done);
        if (copy->kind == HD_COPY_WITHIN)
            hd_machine_patch(machine,
                             &(hd_patch){.range = {copy->from + done, size}, .read_into = buffer});
        hd_machine_patch(machine,
                         &(hd_patch){.range = {copy->to + done, size}, .write_from = buffer});
    }
}
