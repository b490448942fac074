/* Device memory as the host sees it: allocations, and reads and writes through the back door. */
#include "platforms/gpu/gpu_state.h"

#include <inttypes.h>
#include <stdlib.h>

/* As on hardware, allocations start on 512 bytes. Unlike there, at least as much lies unused
 * between two, so that running off the end of one is noticed. Loads may stray as far as real
 * programs' stencils do, which is a row or so. */
enum { ALIGNMENT = 512, LOAD_SLACK = 64 << 10, STORE_SLACK = 256 };

void hd_gpu_set_device(hd_gpu *gpu, unsigned ordinal)
{
    gpu->device = ordinal;
}

unsigned hd_gpu_device(const hd_gpu *gpu)
{
    return gpu->device;
}

/* The devices divide the first TiB of the address space among them. */
static hd_range heap_of(const hd_gpu *gpu)
{
    uint64_t share = 1024 / hd_max(gpu->settings.host.devices, 2) * HD_GIB;
    return (hd_range){HD_HEAP_BASE + gpu->device * share + 2 * HD_MIB, share - HD_GIB - 2 * HD_MIB};
}

static uint64_t after(hd_range allocation)
{
    return hd_round_up(allocation.start + allocation.size, ALIGNMENT) + ALIGNMENT;
}

/* How many allocations start at or before `address`. */
static size_t rank(const hd_gpu *gpu, hd_address address)
{
    size_t low = 0, high = gpu->allocations.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (gpu->allocations.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void publish_bounds(hd_gpu *gpu)
{
    bool strict = gpu->settings.memory.strict_bounds;
    gpu->bounds =
        (hd_bounds){gpu->allocations.items,   gpu->allocations.count, strict ? 0 : LOAD_SLACK,
                    strict ? 0 : STORE_SLACK, gpu->textures.items,    gpu->textures.count};
}

/* Moves `range` to the first gap that holds it, from before allocation `at` on. Returns its rank.
 */
static size_t first_fit(const hd_gpu *gpu, size_t at, hd_range *range)
{
    range->start = at ? after(gpu->allocations.items[at - 1]) : heap_of(gpu).start;
    for (; at < gpu->allocations.count && after(*range) > gpu->allocations.items[at].start; at++)
        range->start = after(gpu->allocations.items[at]);
    return at;
}

bool hd_memory_allocate(hd_gpu *gpu, uint64_t size, hd_address *address, hd_error *error)
{
    enum { GAPS_TRIED_FIRST = 1024 }; /* trying all would be slow for a program with very many */
    if (size == 0)
        return hd_fail(error, HD_ERROR_INPUT, "an allocation of 0 bytes; ask for at least 1");
    if (size > gpu->capacity - gpu->allocated)
        return hd_fail(error, HD_ERROR_NO_MEMORY,
                       "%" PRIu64 " bytes do not fit in the device's memory, which has %" PRIu64
                       " free; raise dram.size",
                       size, gpu->capacity - gpu->allocated);
    hd_range range = {.size = size};
    size_t at =
        first_fit(gpu, hd_max(gpu->allocations.count, GAPS_TRIED_FIRST) - GAPS_TRIED_FIRST, &range);
    if (after(range) > heap_of(gpu).start + heap_of(gpu).size)
        at = first_fit(gpu, 0, &range);
    if (after(range) > heap_of(gpu).start + heap_of(gpu).size)
        return hd_fail(error, HD_ERROR_NO_MEMORY,
                       "the device's address space has no gap of %" PRIu64
                       " bytes; release some allocations",
                       size);
    hd_range reachable = {range.start - LOAD_SLACK - HD_LINE,
                          size + 2 * (uint64_t)(LOAD_SLACK + HD_LINE)};
    if (!hd_storage_map(gpu->machine.storage, reachable) || !hd_list_push(&gpu->allocations, range))
        return hd_fail_no_memory(error);

    hd_range *items = gpu->allocations.items;
    memmove(&items[at + 1], &items[at], (gpu->allocations.count - 1 - at) * sizeof *items);
    items[at] = range;
    gpu->allocated += size;
    publish_bounds(gpu);
    *address = range.start;
    return true;
}

bool hd_memory_forgo_data(hd_gpu *gpu, hd_range range, hd_error *error)
{
    if (!hd_storage_fold(gpu->machine.storage) || !hd_list_push(&gpu->allocations, range))
        return hd_fail_no_memory(error);
    gpu->allocated = gpu->capacity;
    publish_bounds(gpu);
    return true;
}

bool hd_memory_release(hd_gpu *gpu, hd_address address, hd_error *error)
{
    hd_range *items = gpu->allocations.items;
    size_t next = rank(gpu, address);
    if (next == 0 || items[next - 1].start != address)
        return hd_fail(error, HD_ERROR_INPUT,
                       "0x%" PRIx64 " is not the start of an allocation; it may have been "
                       "released already",
                       address);
    hd_range range = items[next - 1];
    hd_machine_patch(&gpu->machine, &(hd_patch){.range = {range.start - STORE_SLACK,
                                                          range.size + 2 * (uint64_t)STORE_SLACK}});
    memmove(&items[next - 1], &items[next], (gpu->allocations.count-- - next) * sizeof *items);
    gpu->allocated -= range.size;
    publish_bounds(gpu);
    return true;
}

bool hd_memory_find(const hd_gpu *gpu, hd_address address, hd_range *allocation)
{
    size_t next = rank(gpu, address);
    if (next == 0 ||
        address - gpu->allocations.items[next - 1].start >= gpu->allocations.items[next - 1].size)
        return false;
    *allocation = gpu->allocations.items[next - 1];
    return true;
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
    if (access.range.size)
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
    if (copy->kind == HD_COPY_IN || (copy->kind == HD_COPY_FILL && copy->byte == 0)) {
        hd_machine_patch(
            machine, &(hd_patch){.range = {copy->to, copy->size}, .write_from = copy->host_from});
        return;
    }
    uint8_t buffer[16 << 10];
    memset(buffer, copy->byte, sizeof buffer);
    for (uint64_t done = 0; done < copy->size; done += sizeof buffer) {
        uint64_t size = hd_min(sizeof buffer, copy->size - done);
        if (copy->kind == HD_COPY_WITHIN)
            hd_machine_patch(machine,
                             &(hd_patch){.range = {copy->from + done, size}, .read_into = buffer});
        hd_machine_patch(machine,
                         &(hd_patch){.range = {copy->to + done, size}, .write_from = buffer});
    }
}
