/* Devices: choosing one, its settings, waiting for it and resetting it. */
#include "base/bits.h"
#include "platforms/cuda/attributes.h"
#include "platforms/cuda/capture.h"
#include "platforms/gpu/services/services.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PCI_BUS_ID "0000:%02x:00.0" /* device n is on bus n + 1 */

/* Checks a call that names a device, and whose other arguments are `valid` or not. */
static cudaError_t check(int device, bool valid)
{
    HD_CUDA_ENTER_QUERY(cuda);
    HD_CUDA_REQUIRE(valid, cudaErrorInvalidValue);
    hd_cuda *found;
    return hd_cuda_find_device(cuda, device, &found);
}

static cudaError_t answer(int *result, int value)
{
    HD_CUDA_TRY(check(0, result));
    *result = value;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    HD_CUDA_ENTER_QUERY(cuda);
    HD_CUDA_REQUIRE(count, cudaErrorInvalidValue);
    *count = cuda->process->device_count;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    return answer(device, hd_cuda_this_thread()->device);
}

cudaError_t cudaSetDevice(int device)
{
    HD_CUDA_TRY(check(device, true));
    hd_cuda_this_thread()->device = device;
    return cudaSuccess;
}

cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *prop)
{
    HD_CUDA_TRY(check(0, prop));
    return answer(device, 0);
}

cudaError_t cudaSetValidDevices(int *device_arr, int len)
{
    HD_CUDA_TRY(check(0, len == 0 || (len > 0 && device_arr)));
    for (int i = 0; i < len; i++)
        HD_CUDA_TRY(check(device_arr[i], true));
    return cudaSuccess;
}

/* The last minor release of each whose entry points we export. */
cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    return answer(runtimeVersion, hd_cuda_major == 12 ? 12080 : 13000);
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    return answer(driverVersion, 13000);
}

cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    HD_CUDA_TRY(check(device, pciBusId && len > 0));
    snprintf(pciBusId, (size_t)len, PCI_BUS_ID, device + 1);
    return cudaSuccess;
}

/* From [domain:]bus:device[.function], in hexadecimal. */
cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *pciBusId)
{
    HD_CUDA_TRY(check(0, device && pciBusId && strchr(pciBusId, ':')));
    const char *bus =
        strchr(pciBusId, ':') == strrchr(pciBusId, ':') ? pciBusId : strchr(pciBusId, ':') + 1;
    const int ordinal = (int)hd_min(strtoul(bus, NULL, 16), HD_MAX_DEVICES + 1) - 1;
    HD_CUDA_TRY(check(ordinal, true));
    return answer(device, ordinal);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    HD_CUDA_ENTER(cuda);
    if (leastPriority)
        *leastPriority = HD_CUDA_LEAST_PRIORITY;
    if (greatestPriority)
        *greatestPriority = HD_CUDA_GREATEST_PRIORITY;
    return cudaSuccess;
}

/* ---- Settings. They are kept and read back; only the stack size changes the simulation. */

static cudaError_t set_flags(int ordinal, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda *device;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, ordinal, &device));
    HD_CUDA_REQUIRE(!(flags & ~(unsigned)cudaDeviceMask) &&
                        hd_count_bits(flags & cudaDeviceScheduleMask) <= 1,
                    cudaErrorInvalidValue);
    device->settings.flags = flags;
    return cudaSuccess;
}

cudaError_t cudaSetDeviceFlags(unsigned flags)
{
    return set_flags(hd_cuda_this_thread()->device, flags);
}

cudaError_t cudaGetDeviceFlags(unsigned *flags)
{
    HD_CUDA_ENTER_QUERY(cuda);
    HD_CUDA_REQUIRE(flags, cudaErrorInvalidValue);
    *flags = cuda->settings.flags;
    return cudaSuccess;
}

cudaError_t cudaInitDevice(int device, unsigned deviceFlags, unsigned flags)
{
    HD_CUDA_TRY(check(device, flags <= cudaInitDeviceFlagsAreValid));
    return flags ? set_flags(device, deviceFlags) : cudaSuccess;
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache cacheConfig)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(cacheConfig <= cudaFuncCachePreferEqual, cudaErrorInvalidValue);
    cuda->settings.cache = cacheConfig;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *pCacheConfig)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(pCacheConfig, cudaErrorInvalidValue);
    *pCacheConfig = cuda->settings.cache;
    return cudaSuccess;
}

/* Banks have been four bytes wide since Maxwell, whatever the program asks for. */
cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig config)
{
    return check(0, config <= cudaSharedMemBankSizeEightByte);
}

cudaError_t cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *pConfig)
{
    HD_CUDA_TRY(check(0, pConfig));
    *pConfig = cudaSharedMemBankSizeFourByte;
    return cudaSuccess;
}

size_t hd_cuda_limit(const hd_cuda *cuda, enum cudaLimit limit)
{
    static const size_t defaults[HD_CUDA_LIMITS] = {
        [cudaLimitPrintfFifoSize] = 1 << 20,
        [cudaLimitDevRuntimeSyncDepth] = 2,
        [cudaLimitDevRuntimePendingLaunchCount] = 2048,
        [cudaLimitMaxL2FetchGranularity] = 64,
    };
    if (cuda->settings.limit_is_set[limit])
        return cuda->settings.limits[limit];
    if (limit == cudaLimitMallocHeapSize)
        return hd_cuda_parameter(cuda, "memory.heap_size");
    return limit == cudaLimitStackSize ? hd_cuda_parameter(cuda, "memory.stack_size")
                                       : defaults[limit];
}

cudaError_t cudaDeviceGetLimit(size_t *pValue, enum cudaLimit limit)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(pValue, cudaErrorInvalidValue);
    HD_CUDA_REQUIRE((unsigned)limit < HD_CUDA_LIMITS, cudaErrorUnsupportedLimit);
    *pValue = hd_cuda_limit(cuda, limit);
    return cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
    enum { STACK_ALIGNMENT = 16, MAX_STACK = 512 * 1024 };
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE((unsigned)limit < HD_CUDA_LIMITS, cudaErrorUnsupportedLimit);
    if (limit == cudaLimitStackSize) {
        HD_CUDA_REQUIRE(value <= MAX_STACK, cudaErrorInvalidValue);
        value = hd_round_up(value, STACK_ALIGNMENT);
    }
    if (limit == cudaLimitMallocHeapSize) {
        HD_CUDA_TRY(hd_cuda_wait_for_device(cuda));
        HD_CUDA_REQUIRE(!hd_gpu_heap_in_use(cuda->gpu), cudaErrorInvalidValue);
        hd_gpu_drop_heap(cuda->gpu);
    }
    cuda->settings.limit_is_set[limit] = true;
    cuda->settings.limits[limit] = value;
    return cudaSuccess;
}

/* ---- Waiting and resetting */

cudaError_t cudaDeviceSynchronize(void)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_TRY(hd_cuda_check_device_wait(cuda));
    return hd_cuda_wait_for_device(cuda);
}

/* The run, its clock and its counters go on; so does a fault. */
cudaError_t cudaDeviceReset(void)
{
    HD_CUDA_ENTER_QUERY(cuda);
    if (!cuda->fault)
        hd_cuda_wait_for_device(cuda); /* a fault is the next call's to report */
    hd_cuda_reset_events(cuda);
    hd_cuda_reset_streams(cuda);
    hd_cuda_reset_peers(cuda);
    hd_cuda_reset_textures(cuda);
    hd_cuda_reset_arrays(cuda);
    hd_cuda_reset_memory(cuda);
    hd_cuda_reset_host_memory(cuda);
    hd_cuda_reset_binaries(cuda);
    hd_gpu_drop_heap(cuda->gpu);
    cuda->settings = (hd_cuda_settings){0};
    hd_cuda_this_thread()->last_error = cudaSuccess;
    return cudaSuccess;
}

/* As on hardware with no profiler attached, these do nothing: Heddle measures the whole run. */
HD_CUDA_EXPORT(cudaError_t, cudaProfilerStart, (void))
{
    return check(0, true);
}

HD_CUDA_EXPORT(cudaError_t, cudaProfilerStop, (void))
{
    return check(0, true);
}
