/* What differs between libcudart.so.12 and libcudart.so.13; compiled once for each. */
#include "platforms/cuda/attributes.h"

const int hd_cuda_major = HD_CUDA_MAJOR;

/* Begins a definition under a C name of our own, since toolkits' headers declare these symbols
 * each in their own way, or rename them. */
#define EXPORT_AS(symbol, parameters)                                                           \
    __attribute__((visibility("default"))) cudaError_t as_##symbol parameters __asm__(#symbol); \
    cudaError_t as_##symbol parameters

#undef cudaGetDeviceProperties

#if HD_CUDA_MAJOR == 13

EXPORT_AS(cudaGetDeviceProperties, (void *properties, int device))
{
    return hd_cuda_get_properties(properties, device, HD_CUDA_13);
}

#else

EXPORT_AS(cudaGetDeviceProperties, (void *properties, int device))
{
    return hd_cuda_get_properties(properties, device, HD_CUDA_11);
}

EXPORT_AS(cudaGetDeviceProperties_v2, (void *properties, int device))
{
    return hd_cuda_get_properties(properties, device, HD_CUDA_12);
}

EXPORT_AS(cudaEventElapsedTime_v2, (float *milliseconds, cudaEvent_t start, cudaEvent_t end))
{
    return cudaEventElapsedTime(milliseconds, start, end);
}

/* The old names of cudaDevice... calls. */

EXPORT_AS(cudaThreadSynchronize, (void))
{
    return cudaDeviceSynchronize();
}

EXPORT_AS(cudaThreadExit, (void))
{
    return cudaDeviceReset();
}

EXPORT_AS(cudaThreadGetLimit, (size_t * value, enum cudaLimit limit))
{
    return cudaDeviceGetLimit(value, limit);
}

EXPORT_AS(cudaThreadSetLimit, (enum cudaLimit limit, size_t value))
{
    return cudaDeviceSetLimit(limit, value);
}

EXPORT_AS(cudaThreadGetCacheConfig, (enum cudaFuncCache * preference))
{
    return cudaDeviceGetCacheConfig(preference);
}

EXPORT_AS(cudaThreadSetCacheConfig, (enum cudaFuncCache preference))
{
    return cudaDeviceSetCacheConfig(preference);
}

#endif
