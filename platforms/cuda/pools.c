/* Memory pools. They draw on the device's memory as cudaMalloc does, and keep the books. */
#include "platforms/cuda/memory.h"

#include <string.h>

static cudaError_t ensure_pool(hd_cuda *device, hd_cuda_pool **pool)
{
    if (*pool)
        return cudaSuccess;
    hd_cuda_pool *made = hd_table_add(&device->process->pools, (hd_range){0}, sizeof *made);
    HD_CUDA_REQUIRE(made, cudaErrorMemoryAllocation);
    made->device = device;
    made->access[device->ordinal] = cudaMemAccessFlagsProtReadWrite;
    made->settings[cudaMemPoolReuseFollowEventDependencies] = 1;
    made->settings[cudaMemPoolReuseAllowOpportunistic] = 1;
    made->settings[cudaMemPoolReuseAllowInternalDependencies] = 1;
    *pool = made;
    return cudaSuccess;
}

cudaError_t hd_cuda_current_pool(hd_cuda *device, hd_cuda_pool **pool)
{
    HD_CUDA_TRY(ensure_pool(device, &device->default_pool));
    *pool = device->settings.pool ? device->settings.pool : device->default_pool;
    return cudaSuccess;
}

cudaError_t hd_cuda_graph_pool(hd_cuda *device, hd_cuda_pool **pool)
{
    HD_CUDA_TRY(ensure_pool(device, &device->graph_pool));
    *pool = device->graph_pool;
    return cudaSuccess;
}

cudaError_t hd_cuda_find_pool(const hd_cuda *cuda, cudaMemPool_t handle, hd_cuda_pool **pool)
{
    *pool = hd_table_find(&cuda->process->pools, handle);
    HD_CUDA_REQUIRE(*pool && !(*pool)->destroyed, cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t hd_cuda_find_location(const hd_cuda *cuda, struct cudaMemLocation location,
                                  hd_cuda **device)
{
    HD_CUDA_REQUIRE(location.type == cudaMemLocationTypeDevice, cudaErrorInvalidValue);
    return hd_cuda_find_device(cuda, location.id, device);
}

/* ---- Making and choosing */

static cudaError_t check_kind(const struct cudaMemLocation *location,
                              enum cudaMemAllocationType type)
{
    HD_CUDA_REQUIRE(location && type != cudaMemAllocationTypeInvalid, cudaErrorInvalidValue);
    if (type != cudaMemAllocationTypePinned || location->type > cudaMemLocationTypeDevice)
        return hd_cuda_unsupported("a pool of host or managed memory");
    HD_CUDA_REQUIRE(location->type == cudaMemLocationTypeDevice, cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool, const struct cudaMemPoolProps *poolProps)
{
    HD_CUDA_REQUIRE(memPool && poolProps, cudaErrorInvalidValue);
    HD_CUDA_TRY(check_kind(&poolProps->location, poolProps->allocType));
    HD_CUDA_ENTER(cuda);
    hd_cuda *device;
    hd_cuda_pool *pool = NULL;
    HD_CUDA_TRY(hd_cuda_find_location(cuda, poolProps->location, &device));
    HD_CUDA_TRY(ensure_pool(device, &pool));
    pool->most_bytes = poolProps->maxSize;
    *memPool = (cudaMemPool_t)pool;
    return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_find_pool(cuda, memPool, &pool));
    HD_CUDA_REQUIRE(pool != pool->device->default_pool, cudaErrorInvalidValue);
    pool->destroyed = true;
    if (pool->device->settings.pool == pool)
        pool->device->settings.pool = NULL;
    return cudaSuccess;
}

static cudaError_t get_pool(cudaMemPool_t *handle, int ordinal, bool is_default)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(handle, cudaErrorInvalidValue);
    hd_cuda *device;
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, ordinal, &device));
    HD_CUDA_TRY(hd_cuda_current_pool(device, &pool));
    *handle = (cudaMemPool_t)(is_default ? device->default_pool : pool);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *memPool, int device)
{
    return get_pool(memPool, device, true);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *memPool, int device)
{
    return get_pool(memPool, device, false);
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t memPool)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_find_pool(cuda, memPool, &pool));
    HD_CUDA_REQUIRE(pool->device->ordinal == device, cudaErrorInvalidValue);
    pool->device->settings.pool = pool;
    return cudaSuccess;
}

HD_CUDA_EXPORT(cudaError_t, cudaMemGetDefaultMemPool,
               (cudaMemPool_t * memPool, struct cudaMemLocation *location,
                enum cudaMemAllocationType type))
{
    HD_CUDA_TRY(check_kind(location, type));
    return get_pool(memPool, location->id, true);
}

HD_CUDA_EXPORT(cudaError_t, cudaMemGetMemPool,
               (cudaMemPool_t * memPool, struct cudaMemLocation *location,
                enum cudaMemAllocationType type))
{
    HD_CUDA_TRY(check_kind(location, type));
    return get_pool(memPool, location->id, false);
}

HD_CUDA_EXPORT(cudaError_t, cudaMemSetMemPool,
               (struct cudaMemLocation * location, enum cudaMemAllocationType type,
                cudaMemPool_t memPool))
{
    HD_CUDA_TRY(check_kind(location, type));
    return cudaDeviceSetMemPool(location->id, memPool);
}

/* ---- Attributes. The three that allow reuse are ints, and the rest have 64 bits. */

static size_t bytes_of(enum cudaMemPoolAttr attribute)
{
    return attribute < cudaMemPoolAttrReleaseThreshold ? sizeof(int) : sizeof(uint64_t);
}

static cudaError_t get_attribute(hd_cuda_pool *pool, enum cudaMemPoolAttr attribute, void *value)
{
    HD_CUDA_REQUIRE(value && attribute && attribute <= cudaMemPoolAttrUsedMemHigh,
                    cudaErrorInvalidValue);
    hd_cuda_finish_releases(pool->device);
    const uint64_t figures[] = {pool->reserved.now, pool->reserved.high, pool->used.now,
                                pool->used.high};
    memcpy(value,
           attribute < cudaMemPoolAttrReservedMemCurrent
               ? &pool->settings[attribute]
               : &figures[attribute - cudaMemPoolAttrReservedMemCurrent],
           bytes_of(attribute));
    return cudaSuccess;
}

static cudaError_t set_attribute(hd_cuda_pool *pool, enum cudaMemPoolAttr attribute,
                                 const void *value)
{
    HD_CUDA_REQUIRE(value && attribute, cudaErrorInvalidValue);
    if (attribute < cudaMemPoolAttrReservedMemCurrent) {
        memcpy(&pool->settings[attribute], value, bytes_of(attribute));
        return cudaSuccess;
    }
    bool of_use = attribute == cudaMemPoolAttrUsedMemHigh;
    HD_CUDA_REQUIRE((of_use || attribute == cudaMemPoolAttrReservedMemHigh) &&
                        *(const uint64_t *)value == 0,
                    cudaErrorInvalidValue);
    hd_cuda_usage *usage = of_use ? &pool->used : &pool->reserved;
    usage->high = usage->now;
    return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_find_pool(cuda, memPool, &pool));
    return get_attribute(pool, attr, value);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_find_pool(cuda, memPool, &pool));
    return set_attribute(pool, attr, value);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep)
{
    (void)minBytesToKeep;
    HD_CUDA_ENTER(cuda);
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_find_pool(cuda, memPool, &pool));
    hd_cuda_finish_releases(pool->device);
    return cudaSuccess;
}

/* ---- Access from other devices */

cudaError_t hd_cuda_grant_access(hd_cuda_pool *pool, const struct cudaMemAccessDesc *grants,
                                 size_t count)
{
    HD_CUDA_REQUIRE(grants || !count, cudaErrorInvalidValue);
    for (size_t i = 0; i < count; i++) {
        hd_cuda *device;
        HD_CUDA_TRY(hd_cuda_find_location(pool->device, grants[i].location, &device));
        if (device == pool->device) {
            HD_CUDA_REQUIRE(grants[i].flags == cudaMemAccessFlagsProtReadWrite,
                            cudaErrorInvalidDevice);
            continue;
        }
        pool->access[device->ordinal] = grants[i].flags;
        HD_CUDA_TRY(hd_cuda_update_reach(device, pool->device));
    }
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool, const struct cudaMemAccessDesc *descList,
                                 size_t count)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_find_pool(cuda, memPool, &pool));
    return hd_cuda_grant_access(pool, descList, count);
}

cudaError_t cudaMemPoolGetAccess(enum cudaMemAccessFlags *flags, cudaMemPool_t memPool,
                                 struct cudaMemLocation *location)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(flags && location, cudaErrorInvalidValue);
    hd_cuda *device;
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_find_pool(cuda, memPool, &pool));
    HD_CUDA_TRY(hd_cuda_find_location(cuda, *location, &device));
    *flags = pool->access[device->ordinal];
    return cudaSuccess;
}

/* ---- The pool of a device's graphs */

static cudaError_t find_graph_figure(hd_cuda *cuda, int ordinal,
                                     enum cudaGraphMemAttributeType attr, hd_cuda_pool **pool,
                                     enum cudaMemPoolAttr *figure)
{
    static const enum cudaMemPoolAttr figures[] = {
        [cudaGraphMemAttrUsedMemCurrent] = cudaMemPoolAttrUsedMemCurrent,
        [cudaGraphMemAttrUsedMemHigh] = cudaMemPoolAttrUsedMemHigh,
        [cudaGraphMemAttrReservedMemCurrent] = cudaMemPoolAttrReservedMemCurrent,
        [cudaGraphMemAttrReservedMemHigh] = cudaMemPoolAttrReservedMemHigh,
    };
    hd_cuda *device;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, ordinal, &device));
    HD_CUDA_REQUIRE((size_t)attr < HD_COUNT(figures), cudaErrorInvalidValue);
    *figure = figures[attr];
    return hd_cuda_graph_pool(device, pool);
}

cudaError_t cudaDeviceGetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attr,
                                           void *value)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_pool *pool;
    enum cudaMemPoolAttr figure;
    HD_CUDA_TRY(find_graph_figure(cuda, device, attr, &pool, &figure));
    return get_attribute(pool, figure, value);
}

cudaError_t cudaDeviceSetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attr,
                                           void *value)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_pool *pool;
    enum cudaMemPoolAttr figure;
    HD_CUDA_TRY(find_graph_figure(cuda, device, attr, &pool, &figure));
    return set_attribute(pool, figure, value);
}

cudaError_t cudaDeviceGraphMemTrim(int device)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda *found;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, device, &found));
    hd_cuda_finish_releases(found);
    return cudaSuccess;
}
