/* Launches, and what a program may ask about a kernel before it launches it. */
#include "base/bits.h"
#include "platforms/cuda/attributes.h"
#include "platforms/cuda/binaries.h"
#include "platforms/cuda/capture.h"
#include "platforms/cuda/per_thread.h"

#include <inttypes.h>

/* ---- Launching */

static uint64_t shared_left(const hd_kernel *kernel, uint64_t limit)
{
    return limit - hd_min(limit, kernel->shared_bytes);
}

static uint64_t max_dynamic_shared(const hd_cuda *cuda, const hd_cuda_function *function)
{
    return function->shared_is_set
               ? function->max_dynamic_shared
               : shared_left(function->kernel, hd_cuda_default_shared_bytes(cuda));
}

static cudaError_t check_shared(hd_cuda *cuda, const hd_cuda_function *function, uint64_t bytes)
{
    uint64_t allowed = max_dynamic_shared(cuda, function);
    /* What no opt-in would allow is for the GPU to refuse, with its own remedy. */
    if (bytes <= allowed ||
        bytes > shared_left(function->kernel, hd_cuda_parameter(cuda, "sm.max_shared_per_cta")))
        return cudaSuccess;
    hd_error error;
    hd_error_set(&error, HD_ERROR_LAUNCH_SHARED,
                 "kernel %s cannot be launched: it asks for %" PRIu64
                 " bytes of dynamic shared memory and may "
                 "have %" PRIu64 ". Raise cudaFuncAttributeMaxDynamicSharedMemorySize with "
                 "cudaFuncSetAttribute",
                 function->kernel->name, bytes, allowed);
    return hd_cuda_failed(cuda, &error);
}

cudaError_t hd_cuda_check_kernel(hd_cuda *device, const struct cudaKernelNodeParams *launch,
                                 const hd_kernel **kernel)
{
    hd_cuda_function *function;
    HD_CUDA_TRY(hd_cuda_find_function(device, launch->func, &function));
    *kernel = function->kernel;
    return check_shared(device, function, launch->sharedMemBytes);
}

cudaError_t hd_cuda_queue_kernel(hd_cuda_queue queue, const struct cudaKernelNodeParams *launch,
                                 const hd_cuda_hints *hints)
{
    hd_cuda *cuda = queue.device;
    hd_launch_request request = {
        .grid = {launch->gridDim.x, launch->gridDim.y, launch->gridDim.z},
        .block = {launch->blockDim.x, launch->blockDim.y, launch->blockDim.z},
        .dynamic_shared_bytes = launch->sharedMemBytes,
        .arguments = (const void *const *)launch->kernelParams,
        .stack_bytes = (uint32_t)hd_cuda_limit(cuda, cudaLimitStackSize),
        .cooperative = hints->cooperative,
    };
    HD_CUDA_TRY(hd_cuda_check_kernel(cuda, launch, &request.kernel));
    HD_CUDA_REQUIRE(request.arguments || request.kernel->parameter_count == 0,
                    cudaErrorInvalidValue);
    if (hints->window.num_bytes)
        hd_run_warn(cuda->run, "access-policy windows are not modelled: no line persists in L2, so "
                               "kernels are timed as if there were no window");
    hd_error error;
    return hd_stream_launch(cuda->gpu, queue.number, &request, &error)
               ? cudaSuccess
               : hd_cuda_failed(cuda, &error);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(config && (config->attrs || config->numAttrs == 0), cudaErrorInvalidValue);
    hd_cuda_stream *stream;
    HD_CUDA_TRY(hd_cuda_use_stream(cuda, config->stream, &stream));
    HD_CUDA_REQUIRE(stream->device == cuda, cudaErrorInvalidResourceHandle);
    hd_cuda_hints hints = stream->hints;
    for (unsigned i = 0; i < config->numAttrs; i++)
        HD_CUDA_TRY(
            hd_cuda_set_launch_attribute(&hints, config->attrs[i].id, &config->attrs[i].val));
    hd_cuda_work work = {.type = cudaGraphNodeTypeKernel,
                         .kernel = {(void *)func, config->gridDim, config->blockDim,
                                    (unsigned)hd_min(config->dynamicSmemBytes, UINT32_MAX), args,
                                    NULL}};
    return stream->capture ? hd_cuda_capture_work(stream, &work, &hints)
                           : hd_cuda_queue_kernel(hd_cuda_queue_of(stream), &work.kernel, &hints);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    return cudaLaunchKernelExC(&(cudaLaunchConfig_t){gridDim, blockDim, sharedMem, stream, NULL, 0},
                               func, args);
}

cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                        size_t sharedMem, cudaStream_t stream)
{
    cudaLaunchAttribute together = {.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
    return cudaLaunchKernelExC(
        &(cudaLaunchConfig_t){gridDim, blockDim, sharedMem, stream, &together, 1}, func, args);
}

HD_CUDA_STREAM_CALL(cudaLaunchCooperativeKernel,
                    (const void *func, dim3 grid, dim3 block, void **args, size_t shared,
                     cudaStream_t stream),
                    (func, grid, block, args, shared, stream))

/* ---- What nvcc makes of kernel<<<...>>>(...) */

HD_CUDA_EXPORT(unsigned, __cudaPushCallConfiguration,
               (dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream))
{
    hd_cuda_thread *thread = hd_cuda_this_thread();
    thread->pending[thread->pending_count++ % HD_COUNT(thread->pending)] = (cudaLaunchConfig_t){
        .gridDim = grid, .blockDim = block, .dynamicSmemBytes = shared_bytes, .stream = stream};
    return 0;
}

HD_CUDA_EXPORT(cudaError_t, __cudaPopCallConfiguration,
               (dim3 * grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream))
{
    hd_cuda_thread *thread = hd_cuda_this_thread();
    HD_CUDA_REQUIRE(thread->pending_count > 0, cudaErrorMissingConfiguration);
    const cudaLaunchConfig_t *config =
        &thread->pending[--thread->pending_count % HD_COUNT(thread->pending)];
    *grid = config->gridDim;
    *block = config->blockDim;
    *shared_bytes = config->dynamicSmemBytes;
    *stream = config->stream;
    return cudaSuccess;
}

/* nvcc asks once and keeps the answer, so this must work even after a fault. */
HD_CUDA_EXPORT(cudaError_t, __cudaGetKernel, (cudaKernel_t * kernel, const void *host))
{
    HD_CUDA_LOCK(cuda);
    HD_CUDA_REQUIRE(kernel, cudaErrorInvalidValue);
    HD_CUDA_REQUIRE(hd_cuda_is_function(cuda, host), cudaErrorInvalidDeviceFunction);
    *kernel = (cudaKernel_t)host;
    return cudaSuccess;
}

HD_CUDA_EXPORT(cudaError_t, __cudaLaunchKernel,
               (cudaKernel_t kernel, dim3 grid, dim3 block, void **args, size_t shared_bytes,
                cudaStream_t stream))
{
    return cudaLaunchKernel(kernel, grid, block, args, shared_bytes, stream);
}

HD_CUDA_EXPORT(cudaError_t, cudaGetKernel, (cudaKernel_t * kernelPtr, const void *entryFuncAddr))
{
    return __cudaGetKernel(kernelPtr, entryFuncAddr);
}

/* ---- Attributes */

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(attr, cudaErrorInvalidValue);
    hd_cuda_function *function;
    HD_CUDA_TRY(hd_cuda_find_function(cuda, func, &function));
    const hd_kernel *kernel = function->kernel;
    *attr = (struct cudaFuncAttributes){
        .sharedSizeBytes = kernel->shared_bytes,
        .localSizeBytes = kernel->local_bytes,
        .maxThreadsPerBlock = (int)hd_gpu_max_block_threads(cuda->gpu, kernel),
        .numRegs = (int)kernel->registers,
        .ptxVersion = (int)kernel->target,
        .binaryVersion = (int)hd_cuda_parameter(cuda, "gpu.compute_capability"),
        .maxDynamicSharedSizeBytes = (int)max_dynamic_shared(cuda, function),
        .preferredShmemCarveout = function->carveout,
    };
    return cudaSuccess;
}

static cudaError_t set_function_attribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_function *function;
    HD_CUDA_TRY(hd_cuda_find_function(cuda, func, &function));
    if (attr == cudaFuncAttributePreferredSharedMemoryCarveout) {
        HD_CUDA_REQUIRE(value >= -1 && value <= 100, cudaErrorInvalidValue);
        function->carveout = value;
        return cudaSuccess;
    }
    HD_CUDA_REQUIRE(attr == cudaFuncAttributeMaxDynamicSharedMemorySize, cudaErrorInvalidValue);
    uint64_t most = shared_left(function->kernel, hd_cuda_parameter(cuda, "sm.max_shared_per_cta"));
    if (value < 0 || (uint64_t)value > most)
        return hd_cuda_warn(cuda, cudaErrorInvalidValue,
                            "%s cannot have %d bytes of dynamic shared memory: "
                            "sm.max_shared_per_cta leaves it %" PRIu64,
                            function->kernel->name, value, most);
    function->shared_is_set = true;
    function->max_dynamic_shared = (uint32_t)value;
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    if (attr >= cudaFuncAttributeClusterDimMustBeSet && attr < cudaFuncAttributeMax)
        return hd_cuda_unsupported("thread-block clusters");
    return set_function_attribute(func, attr, value);
}

/* The next two state preferences, which hardware too may ignore. */
static cudaError_t accept_preference(const void *func, bool valid)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(hd_cuda_is_function(cuda, func), cudaErrorInvalidDeviceFunction);
    HD_CUDA_REQUIRE(valid, cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t cudaFuncSetCacheConfig(const void *func, enum cudaFuncCache cacheConfig)
{
    return accept_preference(func, cacheConfig <= cudaFuncCachePreferEqual);
}

cudaError_t cudaFuncSetSharedMemConfig(const void *func, enum cudaSharedMemConfig config)
{
    return accept_preference(func, config <= cudaSharedMemBankSizeEightByte);
}

HD_CUDA_EXPORT(cudaError_t, cudaFuncGetName, (const char **name, const void *func))
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(name, cudaErrorInvalidValue);
    hd_cuda_function *function;
    HD_CUDA_TRY(hd_cuda_find_function(cuda, func, &function));
    *name = function->kernel->name;
    return cudaSuccess;
}

HD_CUDA_EXPORT(cudaError_t, cudaFuncGetParamInfo,
               (const void *func, size_t paramIndex, size_t *paramOffset, size_t *paramSize))
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_function *function;
    HD_CUDA_TRY(hd_cuda_find_function(cuda, func, &function));
    HD_CUDA_REQUIRE(paramOffset && paramIndex < function->kernel->parameter_count,
                    cudaErrorInvalidValue);
    *paramOffset = function->kernel->parameters[paramIndex].offset;
    if (paramSize)
        *paramSize = function->kernel->parameters[paramIndex].size;
    return cudaSuccess;
}

/* ---- Occupancy */

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, const void *func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize,
                                                                   unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(numBlocks && blockSize > 0 && flags <= cudaOccupancyDisableCachingOverride,
                    cudaErrorInvalidValue);
    hd_cuda_function *function;
    HD_CUDA_TRY(hd_cuda_find_function(cuda, func, &function));
    *numBlocks = 0;
    if (blockSize <= HD_CUDA_MAX_BLOCK_THREADS &&
        dynamicSMemSize <= max_dynamic_shared(cuda, function))
        *numBlocks = (int)hd_gpu_resident_blocks(cuda->gpu, function->kernel, (uint32_t)blockSize,
                                                 dynamicSMemSize);
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                          int blockSize, size_t dynamicSMemSize)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        numBlocks, func, blockSize, dynamicSMemSize, cudaOccupancyDefault);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *dynamicSmemSize, const void *func,
                                                      int numBlocks, int blockSize)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(dynamicSmemSize && numBlocks > 0 && blockSize > 0, cudaErrorInvalidValue);
    hd_cuda_function *function;
    HD_CUDA_TRY(hd_cuda_find_function(cuda, func, &function));
    uint64_t fits = 0, too_much = max_dynamic_shared(cuda, function) + 1;
    while (too_much - fits > 1) {
        uint64_t bytes = (fits + too_much) / 2;
        if (hd_gpu_resident_blocks(cuda->gpu, function->kernel, (uint32_t)blockSize, bytes) >=
            (uint32_t)numBlocks)
            fits = bytes;
        else
            too_much = bytes;
    }
    *dynamicSmemSize = fits;
    return cudaSuccess;
}
