/* The names that `nvcc --default-stream per-thread` calls. Each is the plain call, with stream 0
 * meaning the thread's own. */
#include "platforms/cuda/context.h"

#define LIST(...) __VA_ARGS__

#define VARIANT(name, suffix, parameters, arguments)      \
    HD_CUDA_EXPORT(cudaError_t, name##suffix, parameters) \
    {                                                     \
        hd_cuda_thread *thread = hd_cuda_this_thread();   \
        thread->in_per_thread_call = true;                \
        cudaError_t result = name arguments;              \
        thread->in_per_thread_call = false;               \
        return result;                                    \
    }

#define STREAM_CALL(name, parameters, arguments) VARIANT(name, _ptsz, parameters, arguments)

/* A transfer, and its Async twin. */
#define TRANSFER(name, parameters, arguments)   \
    VARIANT(name, _ptds, parameters, arguments) \
    VARIANT(name##Async, _ptsz, (LIST parameters, cudaStream_t stream), (LIST arguments, stream))

typedef enum cudaMemcpyKind direction;

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **args,
                               size_t shared_bytes, cudaStream_t stream);
#if CUDART_VERSION < 12080
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device);
#endif

STREAM_CALL(__cudaLaunchKernel,
            (cudaKernel_t kernel, dim3 grid, dim3 block, void **args, size_t shared_bytes,
             cudaStream_t stream),
            (kernel, grid, block, args, shared_bytes, stream))
STREAM_CALL(cudaLaunchKernel,
            (const void *kernel, dim3 grid, dim3 block, void **args, size_t shared_bytes,
             cudaStream_t stream),
            (kernel, grid, block, args, shared_bytes, stream))
STREAM_CALL(cudaLaunchKernelExC,
            (const cudaLaunchConfig_t *config, const void *kernel, void **args),
            (config, kernel, args))
STREAM_CALL(cudaLaunchHostFunc, (cudaStream_t stream, cudaHostFn_t function, void *data),
            (stream, function, data))
STREAM_CALL(cudaStreamAddCallback,
            (cudaStream_t stream, cudaStreamCallback_t callback, void *data, unsigned flags),
            (stream, callback, data, flags))
STREAM_CALL(cudaStreamSynchronize, (cudaStream_t stream), (stream))
STREAM_CALL(cudaStreamQuery, (cudaStream_t stream), (stream))
STREAM_CALL(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned flags),
            (stream, event, flags))
STREAM_CALL(cudaStreamGetFlags, (cudaStream_t stream, unsigned *flags), (stream, flags))
STREAM_CALL(cudaStreamGetPriority, (cudaStream_t stream, int *priority), (stream, priority))
STREAM_CALL(cudaStreamGetId, (cudaStream_t stream, unsigned long long *id), (stream, id))
STREAM_CALL(cudaStreamGetDevice, (cudaStream_t stream, int *device), (stream, device))
STREAM_CALL(cudaStreamIsCapturing, (cudaStream_t stream, enum cudaStreamCaptureStatus *status),
            (stream, status))
STREAM_CALL(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), (event, stream))
STREAM_CALL(cudaEventRecordWithFlags, (cudaEvent_t event, cudaStream_t stream, unsigned flags),
            (event, stream, flags))
STREAM_CALL(cudaMallocAsync, (void **pointer, size_t size, cudaStream_t stream),
            (pointer, size, stream))
STREAM_CALL(cudaFreeAsync, (void *pointer, cudaStream_t stream), (pointer, stream))
TRANSFER(cudaMemcpy, (void *to, const void *from, size_t count, direction kind),
         (to, from, count, kind))
TRANSFER(cudaMemcpy2D,
         (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
          size_t height, direction kind),
         (to, to_pitch, from, from_pitch, width, height, kind))
TRANSFER(cudaMemcpy3D, (const struct cudaMemcpy3DParms *copy), (copy))
TRANSFER(cudaMemcpyToSymbol,
         (const void *symbol, const void *from, size_t count, size_t offset, direction kind),
         (symbol, from, count, offset, kind))
TRANSFER(cudaMemcpyFromSymbol,
         (void *to, const void *symbol, size_t count, size_t offset, direction kind),
         (to, symbol, count, offset, kind))
TRANSFER(cudaMemset, (void *to, int value, size_t count), (to, value, count))
TRANSFER(cudaMemset2D, (void *to, size_t pitch, int value, size_t width, size_t height),
         (to, pitch, value, width, height))
TRANSFER(cudaMemset3D, (struct cudaPitchedPtr to, int value, struct cudaExtent extent),
         (to, value, extent))
