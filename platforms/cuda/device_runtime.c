/* Answers what kernels ask of the device runtime as the host's runtime would. */
#include "platforms/cuda/attributes.h"
#include "platforms/gpu/services/services.h"
#include <assert.h>

static_assert(HD_LIMIT_STACK == (int)cudaLimitStackSize &&
                  HD_LIMIT_HEAP == (int)cudaLimitMallocHeapSize &&
                  HD_LIMIT_PENDING_LAUNCHES == (int)cudaLimitDevRuntimePendingLaunchCount,
              "");

static bool number(void *context, hd_service service, int key, uint64_t *value)
{
    const hd_cuda *cuda = context;
    int version = 0;
    if (service == HD_SERVICE_ATTRIBUTE && key > 0 && key <= HD_CUDA_LAST_ATTRIBUTE)
        *value = (uint64_t)hd_cuda_attribute(cuda, key);
    else if (service == HD_SERVICE_LIMIT && (unsigned)key < HD_CUDA_LIMITS)
        *value = hd_cuda_limit(cuda, (enum cudaLimit)key);
    else if (service == HD_SERVICE_CACHE_CONFIG)
        *value = cuda->settings.cache;
    else if (service == HD_SERVICE_VERSION && cudaRuntimeGetVersion(&version) == cudaSuccess)
        *value = (uint64_t)version;
    else
        return false;
    return true;
}

static const char *text(hd_service service, int code)
{
    return (service == HD_SERVICE_ERROR_NAME ? cudaGetErrorName
                                             : cudaGetErrorString)((cudaError_t)code);
}

void hd_cuda_offer_device_runtime(hd_cuda *cuda)
{
    hd_gpu_set_cuda_facts(cuda->gpu, (hd_cuda_facts){cuda, number, text});
}
