/* cudaDeviceProp. Its layout differs between CUDA versions and a toolkit declares only its own, so
 * it is written from a table: after the name and the memory size, every field is an attribute. */
#include "base/bits.h"
#include "platforms/config/config.h"
#include "platforms/cuda/attributes.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    int attribute;
    uint8_t bytes;
    bool dropped_in_13;
} field;

/* clang-format off */
#define INT(name) {cudaDevAttr##name, sizeof(int), false}
#define SIZE(name) {cudaDevAttr##name, sizeof(size_t), false}
#define OLD(name) {cudaDevAttr##name, sizeof(int), true}

/* In order. The fields that follow these are all 0. */
static const field fields[] = {
    SIZE(MaxSharedMemoryPerBlock), INT(MaxRegistersPerBlock), INT(WarpSize), SIZE(MaxPitch),
    INT(MaxThreadsPerBlock), INT(MaxBlockDimX), INT(MaxBlockDimY), INT(MaxBlockDimZ),
    INT(MaxGridDimX), INT(MaxGridDimY), INT(MaxGridDimZ),
    OLD(ClockRate), SIZE(TotalConstantMemory),
    INT(ComputeCapabilityMajor), INT(ComputeCapabilityMinor),
    SIZE(TextureAlignment), SIZE(TexturePitchAlignment),
    OLD(GpuOverlap), INT(MultiProcessorCount), OLD(KernelExecTimeout), INT(Integrated),
    INT(CanMapHostMemory), OLD(ComputeMode),

    INT(MaxTexture1DWidth), INT(MaxTexture1DMipmappedWidth), OLD(MaxTexture1DLinearWidth),
    INT(MaxTexture2DWidth), INT(MaxTexture2DHeight),
    INT(MaxTexture2DMipmappedWidth), INT(MaxTexture2DMipmappedHeight),
    INT(MaxTexture2DLinearWidth), INT(MaxTexture2DLinearHeight), INT(MaxTexture2DLinearPitch),
    INT(MaxTexture2DGatherWidth), INT(MaxTexture2DGatherHeight),
    INT(MaxTexture3DWidth), INT(MaxTexture3DHeight), INT(MaxTexture3DDepth),
    INT(MaxTexture3DWidthAlt), INT(MaxTexture3DHeightAlt), INT(MaxTexture3DDepthAlt),
    INT(MaxTextureCubemapWidth), INT(MaxTexture1DLayeredWidth), INT(MaxTexture1DLayeredLayers),
    INT(MaxTexture2DLayeredWidth), INT(MaxTexture2DLayeredHeight), INT(MaxTexture2DLayeredLayers),
    INT(MaxTextureCubemapLayeredWidth), INT(MaxTextureCubemapLayeredLayers),

    INT(MaxSurface1DWidth), INT(MaxSurface2DWidth), INT(MaxSurface2DHeight),
    INT(MaxSurface3DWidth), INT(MaxSurface3DHeight), INT(MaxSurface3DDepth),
    INT(MaxSurface1DLayeredWidth), INT(MaxSurface1DLayeredLayers),
    INT(MaxSurface2DLayeredWidth), INT(MaxSurface2DLayeredHeight), INT(MaxSurface2DLayeredLayers),
    INT(MaxSurfaceCubemapWidth),
    INT(MaxSurfaceCubemapLayeredWidth), INT(MaxSurfaceCubemapLayeredLayers),
    SIZE(SurfaceAlignment),

    INT(ConcurrentKernels), INT(EccEnabled), INT(PciBusId), INT(PciDeviceId), INT(PciDomainId),
    INT(TccDriver), INT(AsyncEngineCount), INT(UnifiedAddressing),
    OLD(MemoryClockRate), INT(GlobalMemoryBusWidth), INT(L2CacheSize),
    INT(MaxPersistingL2CacheSize), INT(MaxThreadsPerMultiProcessor),
    INT(StreamPrioritiesSupported), INT(GlobalL1CacheSupported), INT(LocalL1CacheSupported),
    SIZE(MaxSharedMemoryPerMultiprocessor), INT(MaxRegistersPerMultiprocessor),
    INT(ManagedMemory), INT(IsMultiGpuBoard), INT(MultiGpuBoardGroupID),
    INT(HostNativeAtomicSupported), OLD(SingleToDoublePrecisionPerfRatio),
    INT(PageableMemoryAccess), INT(ConcurrentManagedAccess), INT(ComputePreemptionSupported),
    INT(CanUseHostPointerForRegisteredMem), INT(CooperativeLaunch),
    {96, sizeof(int), true}, /* CooperativeMultiDeviceLaunch, which CUDA 13 does not name */
    SIZE(MaxSharedMemoryPerBlockOptin), INT(PageableMemoryAccessUsesHostPageTables),
    INT(DirectManagedMemAccessFromHost), INT(MaxBlocksPerMultiprocessor),
    INT(MaxAccessPolicyWindowSize), SIZE(ReservedSharedMemoryPerBlock),

    INT(HostRegisterSupported), INT(SparseCudaArraySupported), INT(HostRegisterReadOnlySupported),
    INT(TimelineSemaphoreInteropSupported), INT(MemoryPoolsSupported),
};
/* clang-format on */

static const size_t layout_bytes[] = {[HD_CUDA_11] = 728, [HD_CUDA_12] = 1032, [HD_CUDA_13] = 1008};

_Static_assert(sizeof(struct cudaDeviceProp) == (CUDART_VERSION < 13000 ? 1032 : 1008),
               "this toolkit's cudaDeviceProp has a layout that the table does not know");

static void write_fields(const hd_cuda *cuda, char *properties, hd_cuda_layout layout)
{
    size_t at = offsetof(struct cudaDeviceProp, sharedMemPerBlock);
    for (size_t i = 0; i < HD_COUNT(fields) && at < layout_bytes[layout]; i++) {
        if (fields[i].dropped_in_13 && layout == HD_CUDA_13)
            continue;
        size_t value = (size_t)hd_cuda_attribute(cuda, fields[i].attribute);
        at = hd_round_up(at, fields[i].bytes);
        memcpy(properties + at, &value, fields[i].bytes); /* CUDA's hosts are little-endian */
        at += fields[i].bytes;
    }
}

cudaError_t hd_cuda_get_properties(void *properties, int device, hd_cuda_layout layout)
{
    HD_CUDA_ENTER_QUERY(cuda);
    HD_CUDA_REQUIRE(properties, cudaErrorInvalidValue);
    hd_cuda *asked;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, device, &asked));
    /* Every layout begins alike. */
    struct cudaDeviceProp start = {.totalGlobalMem = hd_cuda_parameter(cuda, "dram.size")};
    snprintf(start.uuid.bytes, sizeof start.uuid.bytes, "Heddle device %c", '0' + device);
    snprintf(start.name, sizeof start.name, "Heddle %s", hd_config_name(hd_gpu_config(cuda->gpu)));
    memset(properties, 0, layout_bytes[layout]);
    memcpy(properties, &start, offsetof(struct cudaDeviceProp, sharedMemPerBlock));
    write_fields(asked, properties, layout);
    return cudaSuccess;
}
