/* Device attributes: some follow from the configuration, the rest are those of every GPU since
 * Volta (the CUDA Programming Guide's table of technical specifications, and an H100). */
#include "platforms/cuda/attributes.h"

#include "base/bits.h"

#include <limits.h>

static const int fixed[HD_CUDA_LAST_ATTRIBUTE + 1] = {
    [cudaDevAttrMaxThreadsPerBlock] = HD_CUDA_MAX_BLOCK_THREADS,
    [cudaDevAttrMaxBlockDimX] = HD_CUDA_MAX_BLOCK_THREADS,
    [cudaDevAttrMaxBlockDimY] = HD_CUDA_MAX_BLOCK_THREADS,
    [cudaDevAttrMaxBlockDimZ] = 64,
    [cudaDevAttrMaxGridDimX] = INT_MAX,
    [cudaDevAttrMaxGridDimY] = 65535,
    [cudaDevAttrMaxGridDimZ] = 65535,
    [cudaDevAttrTotalConstantMemory] = 65536,
    [cudaDevAttrWarpSize] = HD_LANES,
    [cudaDevAttrMaxPitch] = INT_MAX,
    [cudaDevAttrTextureAlignment] = HD_CUDA_PITCH_ALIGNMENT,
    [cudaDevAttrTexturePitchAlignment] = 32,
    [cudaDevAttrSurfaceAlignment] = HD_CUDA_PITCH_ALIGNMENT,
    [cudaDevAttrCooperativeLaunch] = 1,
    [cudaDevAttrGpuOverlap] = 1,
    [cudaDevAttrAsyncEngineCount] = 1,
    [cudaDevAttrUnifiedAddressing] = 1,
    [102] = 1, /* CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED */
    [cudaDevAttrStreamPrioritiesSupported] = 1,
    [cudaDevAttrGlobalL1CacheSupported] = 1,
    [cudaDevAttrLocalL1CacheSupported] = 1,
    [cudaDevAttrSingleToDoublePrecisionPerfRatio] = 2,
    [cudaDevAttrCanMapHostMemory] = 1,
    [cudaDevAttrManagedMemory] = 1,
    [cudaDevAttrConcurrentManagedAccess] = 1,
    [cudaDevAttrMemoryPoolsSupported] = 1,
    [cudaDevAttrHostRegisterSupported] = 1,
    [cudaDevAttrHostRegisterReadOnlySupported] = 1,

    [cudaDevAttrMaxTexture1DWidth] = 131072,
    [cudaDevAttrMaxTexture1DMipmappedWidth] = 32768,
    [cudaDevAttrMaxTexture1DLinearWidth] = 1 << 28,
    [cudaDevAttrMaxTexture1DLayeredWidth] = 32768,
    [cudaDevAttrMaxTexture1DLayeredLayers] = 2048,
    [cudaDevAttrMaxTexture2DWidth] = 131072,
    [cudaDevAttrMaxTexture2DHeight] = 65536,
    [cudaDevAttrMaxTexture2DMipmappedWidth] = 32768,
    [cudaDevAttrMaxTexture2DMipmappedHeight] = 32768,
    [cudaDevAttrMaxTexture2DLinearWidth] = 131072,
    [cudaDevAttrMaxTexture2DLinearHeight] = 65000,
    [cudaDevAttrMaxTexture2DLinearPitch] = 2097120,
    [cudaDevAttrMaxTexture2DGatherWidth] = 32768,
    [cudaDevAttrMaxTexture2DGatherHeight] = 32768,
    [cudaDevAttrMaxTexture2DLayeredWidth] = 32768,
    [cudaDevAttrMaxTexture2DLayeredHeight] = 32768,
    [cudaDevAttrMaxTexture2DLayeredLayers] = 2048,
    [cudaDevAttrMaxTexture3DWidth] = 16384,
    [cudaDevAttrMaxTexture3DHeight] = 16384,
    [cudaDevAttrMaxTexture3DDepth] = 16384,
    [cudaDevAttrMaxTexture3DWidthAlt] = 8192,
    [cudaDevAttrMaxTexture3DHeightAlt] = 8192,
    [cudaDevAttrMaxTexture3DDepthAlt] = 32768,
    [cudaDevAttrMaxTextureCubemapWidth] = 32768,
    [cudaDevAttrMaxTextureCubemapLayeredWidth] = 32768,
    [cudaDevAttrMaxTextureCubemapLayeredLayers] = 2046,
    [cudaDevAttrMaxSurface1DWidth] = 32768,
    [cudaDevAttrMaxSurface1DLayeredWidth] = 32768,
    [cudaDevAttrMaxSurface1DLayeredLayers] = 2048,
    [cudaDevAttrMaxSurface2DWidth] = 131072,
    [cudaDevAttrMaxSurface2DHeight] = 65536,
    [cudaDevAttrMaxSurface2DLayeredWidth] = 32768,
    [cudaDevAttrMaxSurface2DLayeredHeight] = 32768,
    [cudaDevAttrMaxSurface2DLayeredLayers] = 2048,
    [cudaDevAttrMaxSurface3DWidth] = 16384,
    [cudaDevAttrMaxSurface3DHeight] = 16384,
    [cudaDevAttrMaxSurface3DDepth] = 16384,
    [cudaDevAttrMaxSurfaceCubemapWidth] = 32768,
    [cudaDevAttrMaxSurfaceCubemapLayeredWidth] = 32768,
    [cudaDevAttrMaxSurfaceCubemapLayeredLayers] = 2046,
};

uint64_t hd_cuda_default_shared_bytes(const hd_cuda *cuda)
{
    return hd_min(48 * 1024, hd_cuda_parameter(cuda, "sm.max_shared_per_cta"));
}

static bool has_access_policies(const hd_cuda *cuda)
{
    return hd_cuda_parameter(cuda, "gpu.compute_capability") >= 80;
}

static uint64_t value_of(const hd_cuda *cuda, int attribute)
{
    switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor:
        return hd_cuda_parameter(cuda, "gpu.compute_capability") / 10;
    case cudaDevAttrComputeCapabilityMinor:
        return hd_cuda_parameter(cuda, "gpu.compute_capability") % 10;
    case cudaDevAttrMultiProcessorCount:
        return hd_cuda_parameter(cuda, "gpu.clusters") * hd_cuda_parameter(cuda, "cluster.sms");
    case cudaDevAttrClockRate:
        return hd_cuda_parameter(cuda, "clock.core") / 1000;
    case cudaDevAttrMemoryClockRate:
        return hd_cuda_parameter(cuda, "clock.dram") / 1000;
    case cudaDevAttrGlobalMemoryBusWidth:
        return hd_cuda_parameter(cuda, "dram.channels") *
               hd_cuda_parameter(cuda, "dram.bus_width") * CHAR_BIT;
    case cudaDevAttrL2CacheSize:
        return hd_cuda_parameter(cuda, "l2.size");
    case cudaDevAttrMaxPersistingL2CacheSize:
        return has_access_policies(cuda) ? hd_cuda_parameter(cuda, "l2.size") / 8 * 5 : 0;
    case cudaDevAttrMaxAccessPolicyWindowSize:
        return has_access_policies(cuda) ? 128 * HD_MIB : 0;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
        return hd_cuda_parameter(cuda, "sm.max_warps") * HD_LANES;
    case cudaDevAttrMaxBlocksPerMultiprocessor:
        return hd_cuda_parameter(cuda, "sm.max_ctas");
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor:
        return hd_cuda_parameter(cuda, "sm.registers");
    case cudaDevAttrReservedSharedMemoryPerBlock:
        return hd_cuda_parameter(cuda, "sm.reserved_shared");
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
        return hd_cuda_parameter(cuda, "sm.shared_memory");
    case cudaDevAttrMaxSharedMemoryPerBlock:
        return hd_cuda_default_shared_bytes(cuda);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
        return hd_cuda_parameter(cuda, "sm.max_shared_per_cta");
    case cudaDevAttrPciBusId:
        return (uint64_t)cuda->ordinal + 1;
    case cudaDevAttrConcurrentKernels:
        return hd_cuda_parameter(cuda, "distributor.max_concurrent_kernels") > 1;
    default:
        return (uint64_t)fixed[attribute];
    }
}

int hd_cuda_attribute(const hd_cuda *cuda, int attribute)
{
    return (int)hd_min(value_of(cuda, attribute), INT_MAX);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    HD_CUDA_ENTER_QUERY(cuda);
    hd_cuda *asked;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, device, &asked));
    HD_CUDA_REQUIRE(value && attr > 0 && (unsigned)attr <= HD_CUDA_LAST_ATTRIBUTE,
                    cudaErrorInvalidValue);
    *value = hd_cuda_attribute(asked, (int)attr);
    return cudaSuccess;
}
