/* Defines the names that `nvcc --default-stream per-thread` calls. Each is the plain call, with
 * stream 0 meaning the thread's own. */
#pragma once

#include "platforms/cuda/context.h"

#define HD_CUDA_LIST(...) __VA_ARGS__

#define HD_CUDA_VARIANT(name, suffix, parameters, arguments) \
    HD_CUDA_EXPORT(cudaError_t, name##suffix, parameters)    \
    {                                                        \
        hd_cuda_thread *thread = hd_cuda_this_thread();      \
        thread->in_per_thread_call = true;                   \
        cudaError_t result = name arguments;                 \
        thread->in_per_thread_call = false;                  \
        return result;                                       \
    }

#define HD_CUDA_STREAM_CALL(name, parameters, arguments) \
    HD_CUDA_VARIANT(name, _ptsz, parameters, arguments)

/* A transfer, and its Async twin. */
#define HD_CUDA_TRANSFER(name, parameters, arguments)                                   \
    HD_CUDA_VARIANT(name, _ptds, parameters, arguments)                                 \
    HD_CUDA_VARIANT(name##Async, _ptsz, (HD_CUDA_LIST parameters, cudaStream_t stream), \
                    (HD_CUDA_LIST arguments, stream))
