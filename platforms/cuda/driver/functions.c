/* Launches, and questions about a kernel. A CUfunction, a CUkernel and the runtime's address for a
 * kernel are one handle. */
#include "base/bits.h"
#include "platforms/cuda/binaries.h"
#include "platforms/cuda/driver/driver.h"

#include <stdlib.h>

/* ---- Launching */

cudaError_t hd_driver_unpack_arguments(const void *function, void *const *extra, void ***arguments)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_function *found;
    HD_CUDA_TRY(hd_cuda_find_function(cuda, function, &found));
    const hd_kernel *kernel = found->kernel;
    char *buffer = NULL;
    size_t size = 0;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        bool is_size = extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE;
        HD_CUDA_REQUIRE(extra[1] && (is_size || extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER),
                        cudaErrorInvalidValue);
        if (is_size)
            size = *(const size_t *)extra[1];
        else
            buffer = extra[1];
    }
    if (kernel->parameter_count) {
        const hd_parameter *last = &kernel->parameters[kernel->parameter_count - 1];
        if (!buffer || size < last->offset + last->size)
            return hd_cuda_warn(cuda, cudaErrorInvalidValue,
                                "kernel %s takes %u bytes of arguments, and `extra` gives %zu",
                                kernel->name, last->offset + last->size, buffer ? size : 0);
    }
    *arguments = calloc(kernel->parameter_count + 1, sizeof **arguments);
    HD_CUDA_REQUIRE(*arguments, cudaErrorMemoryAllocation);
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        (*arguments)[i] = buffer + kernel->parameters[i].offset;
    return cudaSuccess;
}

_Static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute), "they are laid out alike");

HD_DRIVER_CALL(cuLaunchKernelEx, (const CUlaunchConfig *config, const void *function,
                                  void **arguments, void *const *extra))
{
    HD_CUDA_REQUIRE(config && !(arguments && extra), cudaErrorInvalidValue);
    const cudaLaunchConfig_t launch = {
        .gridDim = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .blockDim = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .dynamicSmemBytes = config->sharedMemBytes,
        .stream = config->hStream,
        .attrs = (cudaLaunchAttribute *)config->attrs,
        .numAttrs = config->numAttrs,
    };
    void **unpacked = NULL;
    if (extra)
        HD_CUDA_TRY(hd_driver_unpack_arguments(function, extra, &unpacked));
    cudaError_t status = cudaLaunchKernelExC(&launch, function, extra ? unpacked : arguments);
    free(unpacked);
    return status;
}

HD_DRIVER_CALL(cuLaunchKernel,
               (const void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                CUstream stream, void **arguments, void *const *extra))
{
    const CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x, block_y,
                                   block_z, shared_bytes, stream, NULL,    0};
    return hd_cuLaunchKernelEx(&config, function, arguments, extra);
}

HD_DRIVER_CALL(cuLaunchCooperativeKernel,
               (const void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                CUstream stream, void **arguments))
{
    return cudaLaunchCooperativeKernel(function, (dim3){grid_x, grid_y, grid_z},
                                       (dim3){block_x, block_y, block_z}, arguments, shared_bytes,
                                       stream);
}

/* ---- Attributes */

HD_DRIVER_CALL(cuFuncGetAttribute,
               (int *value, CUfunction_attribute attribute, const void *function))
{
    struct cudaFuncAttributes all;
    HD_CUDA_TRY(cudaFuncGetAttributes(&all, function));
    const int values[CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE + 1] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = all.maxThreadsPerBlock,
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = (int)all.sharedSizeBytes,
        [CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES] = (int)all.constSizeBytes,
        [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = (int)all.localSizeBytes,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = all.numRegs,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = all.ptxVersion,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = all.binaryVersion,
        [CU_FUNC_ATTRIBUTE_CACHE_MODE_CA] = all.cacheModeCA,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = all.maxDynamicSharedSizeBytes,
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = all.preferredShmemCarveout,
    };
    HD_CUDA_REQUIRE((unsigned)attribute < HD_COUNT(values), cudaErrorInvalidValue);
    return HD_DRIVER_ANSWER(value, values[attribute]);
}

HD_DRIVER_CALL(cuKernelGetAttribute,
               (int *value, CUfunction_attribute attribute, const void *kernel, CUdevice device))
{
    HD_CUDA_TRY(cudaSetDevice(device));
    return hd_cuFuncGetAttribute(value, attribute, kernel);
}

HD_DRIVER_CALL(cuKernelSetAttribute,
               (enum cudaFuncAttribute attribute, int value, const void *kernel, CUdevice device))
{
    HD_CUDA_TRY(cudaSetDevice(device));
    return cudaFuncSetAttribute(kernel, attribute, value);
}

HD_DRIVER_CALL(set_kernel_attribute,
               (const void *kernel, enum cudaFuncAttribute attribute, int value, int device))
{
    const int current = hd_cuda_this_thread()->device;
    cudaError_t status = hd_cuKernelSetAttribute(attribute, value, kernel, device);
    hd_cuda_this_thread()->device = current;
    return status;
}
HD_DRIVER_EXPORT_AS(set_kernel_attribute, cudaKernelSetAttributeForDevice)

/* Lowers the kernel, if that is still to do. */
HD_DRIVER_CALL(cuFuncLoad, (const void *function))
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_function *found;
    return hd_cuda_find_function(cuda, function, &found);
}

/* Asking makes it so: no program can tell that from eager loading. */
HD_DRIVER_CALL(cuFuncIsLoaded, (int *is_loaded, const void *function))
{
    HD_CUDA_TRY(hd_cuFuncLoad(function));
    return HD_DRIVER_ANSWER(is_loaded, 1);
}

HD_DRIVER_CALL(cuKernelGetFunction, (const void **function, const void *kernel))
{
    HD_CUDA_TRY(hd_cuFuncLoad(kernel));
    return HD_DRIVER_ANSWER(function, kernel);
}
HD_DRIVER_EXPORT_AS(cuKernelGetFunction, cudaGetFuncBySymbol)

/* ---- Occupancy */

/* The largest block size of those that keep the most threads on an SM. */
HD_DRIVER_CALL(cuOccupancyMaxPotentialBlockSizeWithFlags,
               (int *grid_size, int *block_size, const void *function,
                CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes, int limit,
                unsigned flags))
{
    HD_CUDA_REQUIRE(grid_size && block_size && limit >= 0, cudaErrorInvalidValue);
    int most, sms;
    HD_CUDA_TRY(hd_cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    HD_CUDA_TRY(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount,
                                       hd_cuda_this_thread()->device));
    *grid_size = *block_size = 0;
    for (int threads = limit && limit < most ? limit : most; threads > 0;
         threads = (threads - 1) / HD_LANES * HD_LANES) {
        int blocks;
        HD_CUDA_TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
            &blocks, function, threads, shared_bytes_for ? shared_bytes_for(threads) : shared_bytes,
            flags));
        if ((int64_t)blocks * sms * threads > (int64_t)*grid_size * *block_size) {
            *grid_size = blocks * sms;
            *block_size = threads;
        }
    }
    return cudaSuccess;
}

HD_DRIVER_CALL(cuOccupancyMaxPotentialBlockSize,
               (int *grid_size, int *block_size, const void *function,
                CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes, int limit))
{
    return hd_cuOccupancyMaxPotentialBlockSizeWithFlags(grid_size, block_size, function,
                                                        shared_bytes_for, shared_bytes, limit, 0);
}
