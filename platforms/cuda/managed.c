/* Managed memory. It never migrates, so prefetches and advice are checked, kept and read back, and
 * change no timing. */
#include "platforms/cuda/host_memory.h"
#include "platforms/cuda/stream.h"
#include "platforms/cuda/versioned.h"

#include <stdlib.h>

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(devPtr && (flags == cudaMemAttachGlobal || flags == cudaMemAttachHost),
                    cudaErrorInvalidValue);
    return hd_cuda_allocate_host_block(cuda, size, HD_CUDA_MANAGED, flags, devPtr);
}

bool hd_cuda_bind_variable(hd_cuda *cuda, hd_module *module, const char *name,
                           hd_cuda_host_block *block, hd_error *error)
{
    hd_range placed;
    hd_error unused;
    if (!hd_ptx_variable(hd_module_ptx(module), name, &placed, &unused))
        return hd_cuda_attach(cuda, block, error); /* no kernel uses it */
    if (!block->on_device &&
        !hd_memory_read(cuda->gpu, hd_cuda_pointer(block->range.start), placed.start,
                        hd_min(placed.size, block->range.size), error))
        return false;
    hd_ptx_move_variable(hd_module_ptx(module), name, block->range.start);
    return hd_cuda_attach(cuda, block, error);
}

/* The host and every device may always use all of it. */
cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *devPtr, size_t length,
                                     unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_stream *object;
    HD_CUDA_TRY(hd_cuda_use_live_stream(cuda, stream, &object));
    const hd_cuda_host_block *block = hd_cuda_find_host_block(cuda, devPtr);
    HD_CUDA_REQUIRE(hd_cuda_is_managed(block) && (!length || length == block->range.size),
                    cudaErrorInvalidValue);
    HD_CUDA_REQUIRE(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
                        (flags == cudaMemAttachSingle && object->queue != 0),
                    cudaErrorInvalidValue);
    return cudaSuccess;
}

/* ---- Advice, page by page */

enum { PAGE = 4096 };

/* A place is 0 for none, and otherwise its device's number less cudaInvalidDeviceId. */
enum { NOWHERE, ON_HOST, ON_FIRST_DEVICE };

struct hd_cuda_page {
    uint8_t read_mostly, preferred, prefetched;
    uint16_t accessed_by; /* a bit for each place */
};

typedef struct {
    hd_cuda_page *first, *end;
} pages;

static cudaError_t find_pages(hd_cuda *cuda, const void *pointer, size_t size, pages *found)
{
    hd_cuda_host_block *block = hd_cuda_find_host_block(cuda, pointer);
    HD_CUDA_REQUIRE(hd_cuda_is_managed(block), cudaErrorInvalidValue);
    uint64_t offset = (uintptr_t)pointer - block->range.start;
    HD_CUDA_REQUIRE(size && size <= hd_round_up(block->range.size, PAGE) - offset,
                    cudaErrorInvalidValue);
    if (!block->pages)
        block->pages = calloc(hd_div_ceil(block->range.size, PAGE), sizeof *block->pages);
    HD_CUDA_REQUIRE(block->pages, cudaErrorMemoryAllocation);
    *found = (pages){block->pages + offset / PAGE, block->pages + hd_div_ceil(offset + size, PAGE)};
    return cudaSuccess;
}

static cudaError_t find_place(const hd_cuda *cuda, struct cudaMemLocation location, uint8_t *place)
{
    HD_CUDA_REQUIRE(location.type != cudaMemLocationTypeInvalid &&
                        location.type <= cudaMemLocationTypeHostNumaCurrent,
                    cudaErrorInvalidValue);
    *place = ON_HOST;
    if (location.type != cudaMemLocationTypeDevice)
        return cudaSuccess;
    hd_cuda *device;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, location.id, &device));
    *place = (uint8_t)(ON_FIRST_DEVICE + device->ordinal);
    return cudaSuccess;
}

cudaError_t hd_cuda_prefetch(const void *pointer, size_t size, struct cudaMemLocation location,
                             unsigned flags, cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(flags == 0, cudaErrorInvalidValue);
    hd_cuda_stream *object;
    pages span;
    uint8_t place;
    HD_CUDA_TRY(hd_cuda_use_live_stream(cuda, stream, &object));
    HD_CUDA_TRY(find_pages(cuda, pointer, size, &span));
    HD_CUDA_TRY(find_place(cuda, location, &place));
    for (hd_cuda_page *page = span.first; page < span.end; page++)
        page->prefetched = place;
    return cudaSuccess;
}

cudaError_t hd_cuda_advise(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                           struct cudaMemLocation location)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(advice && advice <= cudaMemAdviseUnsetAccessedBy, cudaErrorInvalidValue);
    pages span;
    uint8_t place = NOWHERE;
    HD_CUDA_TRY(find_pages(cuda, pointer, size, &span));
    if (advice == cudaMemAdviseSetPreferredLocation || advice >= cudaMemAdviseSetAccessedBy)
        HD_CUDA_TRY(find_place(cuda, location, &place));
    for (hd_cuda_page *page = span.first; page < span.end; page++) {
        if (advice <= cudaMemAdviseUnsetReadMostly)
            page->read_mostly = advice == cudaMemAdviseSetReadMostly;
        else if (advice <= cudaMemAdviseUnsetPreferredLocation)
            page->preferred = place;
        else if (advice == cudaMemAdviseSetAccessedBy)
            page->accessed_by |= (uint16_t)hd_bit(place);
        else
            page->accessed_by &= (uint16_t)~hd_bit(place);
    }
    return cudaSuccess;
}

/* What holds for every one of the pages. */
static hd_cuda_page common_to(pages span)
{
    hd_cuda_page common = *span.first;
    for (const hd_cuda_page *page = span.first; page < span.end; page++) {
        common.read_mostly &= page->read_mostly;
        common.accessed_by &= page->accessed_by;
        if (page->preferred != common.preferred)
            common.preferred = NOWHERE;
        if (page->prefetched != common.prefetched)
            common.prefetched = NOWHERE;
    }
    return common;
}

static int id_of(uint64_t place)
{
    return (int)place + cudaInvalidDeviceId;
}

static int type_of(uint8_t place)
{
    return place == NOWHERE   ? cudaMemLocationTypeInvalid
           : place == ON_HOST ? cudaMemLocationTypeHost
                              : cudaMemLocationTypeDevice;
}

static void list_places(uint16_t places, int *ids, size_t room)
{
    for (size_t i = 0; i < room; i++, places &= (uint16_t)(places - 1))
        ids[i] = id_of(places ? hd_lowest_bit(places) : NOWHERE);
}

cudaError_t cudaMemRangeGetAttribute(void *data, size_t dataSize,
                                     enum cudaMemRangeAttribute attribute, const void *devPtr,
                                     size_t count)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(data && dataSize && dataSize % sizeof(int) == 0, cudaErrorInvalidValue);
    pages span;
    HD_CUDA_TRY(find_pages(cuda, devPtr, count, &span));
    const hd_cuda_page page = common_to(span);
    if (attribute == cudaMemRangeAttributeAccessedBy) {
        list_places(page.accessed_by, data, dataSize / sizeof(int));
        return cudaSuccess;
    }
    const int values[] = {
        [cudaMemRangeAttributeReadMostly] = page.read_mostly,
        [cudaMemRangeAttributePreferredLocation] = id_of(page.preferred),
        [cudaMemRangeAttributePreferredLocationId] = id_of(page.preferred),
        [cudaMemRangeAttributePreferredLocationType] = type_of(page.preferred),
        [cudaMemRangeAttributeLastPrefetchLocation] = id_of(page.prefetched),
        [cudaMemRangeAttributeLastPrefetchLocationId] = id_of(page.prefetched),
        [cudaMemRangeAttributeLastPrefetchLocationType] = type_of(page.prefetched),
    };
    HD_CUDA_REQUIRE(attribute && (size_t)attribute < HD_COUNT(values) && dataSize == sizeof(int),
                    cudaErrorInvalidValue);
    *(int *)data = values[attribute];
    return cudaSuccess;
}

cudaError_t cudaMemRangeGetAttributes(void **data, size_t *dataSizes,
                                      enum cudaMemRangeAttribute *attributes, size_t numAttributes,
                                      const void *devPtr, size_t count)
{
    HD_CUDA_REQUIRE(data && dataSizes && attributes, cudaErrorInvalidValue);
    for (size_t i = 0; i < numAttributes; i++)
        HD_CUDA_TRY(cudaMemRangeGetAttribute(data[i], dataSizes[i], attributes[i], devPtr, count));
    return cudaSuccess;
}
