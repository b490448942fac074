/* Starting the driver, and questions about a device. A CUdevice is the runtime's ordinal. */
#include "platforms/cuda/attributes.h"
#include "platforms/cuda/driver/bridge.h"
#include "platforms/cuda/driver/driver.h"

HD_DRIVER_CALL(cuInit, (unsigned flags))
{
    HD_CUDA_REQUIRE(flags == 0, cudaErrorInvalidValue);
    HD_CUDA_ENTER_QUERY(cuda);
    return cudaSuccess;
}

HD_DRIVER_CALL(cuDriverGetVersion, (int *version))
{
    return HD_DRIVER_ANSWER(version, HD_DRIVER_VERSION);
}

static cudaError_t describe(CUdevice device, struct cudaDeviceProp *properties)
{
    return hd_cuda_get_properties(properties, device, CUDART_VERSION / 1000);
}

HD_DRIVER_CALL(cuDeviceGet, (CUdevice * device, int ordinal))
{
    HD_CUDA_ENTER_QUERY(cuda);
    hd_cuda *found;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, ordinal, &found));
    return HD_DRIVER_ANSWER(device, ordinal);
}

HD_DRIVER_CALL(cuDeviceGetName, (char *name, int size, CUdevice device))
{
    struct cudaDeviceProp properties;
    HD_CUDA_TRY(describe(device, &properties));
    HD_CUDA_REQUIRE(name && size > 0, cudaErrorInvalidValue);
    (void)snprintf(name, (size_t)size, "%s", properties.name);
    return cudaSuccess;
}

HD_DRIVER_CALL(cuDeviceGetUuid_v2, (cudaUUID_t * uuid, CUdevice device))
{
    struct cudaDeviceProp properties;
    HD_CUDA_TRY(describe(device, &properties));
    return HD_DRIVER_ANSWER(uuid, properties.uuid);
}

HD_DRIVER_CALL(cuDeviceTotalMem_v2, (size_t * bytes, CUdevice device))
{
    struct cudaDeviceProp properties;
    HD_CUDA_TRY(describe(device, &properties));
    return HD_DRIVER_ANSWER(bytes, properties.totalGlobalMem);
}

HD_DRIVER_CALL(cuDeviceComputeCapability, (int *major, int *minor, CUdevice device))
{
    HD_CUDA_TRY(cudaDeviceGetAttribute(major, cudaDevAttrComputeCapabilityMajor, device));
    return cudaDeviceGetAttribute(minor, cudaDevAttrComputeCapabilityMinor, device);
}
