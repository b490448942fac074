/* The per-thread names of launches, streams, events and transfers. */
#include "platforms/cuda/per_thread.h"

typedef enum cudaMemcpyKind direction;

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **args,
                               size_t shared_bytes, cudaStream_t stream);
#if CUDART_VERSION < 12080
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device);
#endif

HD_CUDA_STREAM_CALL(__cudaLaunchKernel,
                    (cudaKernel_t kernel, dim3 grid, dim3 block, void **args, size_t shared_bytes,
                     cudaStream_t stream),
                    (kernel, grid, block, args, shared_bytes, stream))
HD_CUDA_STREAM_CALL(cudaLaunchKernel,
                    (const void *kernel, dim3 grid, dim3 block, void **args, size_t shared_bytes,
                     cudaStream_t stream),
                    (kernel, grid, block, args, shared_bytes, stream))
HD_CUDA_STREAM_CALL(cudaLaunchKernelExC,
                    (const cudaLaunchConfig_t *config, const void *kernel, void **args),
                    (config, kernel, args))
HD_CUDA_STREAM_CALL(cudaLaunchHostFunc, (cudaStream_t stream, cudaHostFn_t function, void *data),
                    (stream, function, data))
HD_CUDA_STREAM_CALL(cudaStreamAddCallback,
                    (cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                     unsigned flags),
                    (stream, callback, data, flags))
HD_CUDA_STREAM_CALL(cudaStreamSynchronize, (cudaStream_t stream), (stream))
HD_CUDA_STREAM_CALL(cudaStreamQuery, (cudaStream_t stream), (stream))
HD_CUDA_STREAM_CALL(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned flags),
                    (stream, event, flags))
HD_CUDA_STREAM_CALL(cudaStreamGetFlags, (cudaStream_t stream, unsigned *flags), (stream, flags))
HD_CUDA_STREAM_CALL(cudaStreamGetPriority, (cudaStream_t stream, int *priority), (stream, priority))
HD_CUDA_STREAM_CALL(cudaStreamGetId, (cudaStream_t stream, unsigned long long *id), (stream, id))
HD_CUDA_STREAM_CALL(cudaStreamGetDevice, (cudaStream_t stream, int *device), (stream, device))
HD_CUDA_STREAM_CALL(cudaStreamIsCapturing,
                    (cudaStream_t stream, enum cudaStreamCaptureStatus *status), (stream, status))
HD_CUDA_STREAM_CALL(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), (event, stream))
HD_CUDA_STREAM_CALL(cudaEventRecordWithFlags,
                    (cudaEvent_t event, cudaStream_t stream, unsigned flags),
                    (event, stream, flags))
HD_CUDA_STREAM_CALL(cudaMallocAsync, (void **pointer, size_t size, cudaStream_t stream),
                    (pointer, size, stream))
HD_CUDA_STREAM_CALL(cudaFreeAsync, (void *pointer, cudaStream_t stream), (pointer, stream))
HD_CUDA_TRANSFER(cudaMemcpy, (void *to, const void *from, size_t count, direction kind),
                 (to, from, count, kind))
HD_CUDA_TRANSFER(cudaMemcpy2D,
                 (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                  size_t height, direction kind),
                 (to, to_pitch, from, from_pitch, width, height, kind))
HD_CUDA_TRANSFER(cudaMemcpy3D, (const struct cudaMemcpy3DParms *copy), (copy))
HD_CUDA_TRANSFER(cudaMemcpyToSymbol,
                 (const void *symbol, const void *from, size_t count, size_t offset,
                  direction kind),
                 (symbol, from, count, offset, kind))
HD_CUDA_TRANSFER(cudaMemcpyFromSymbol,
                 (void *to, const void *symbol, size_t count, size_t offset, direction kind),
                 (to, symbol, count, offset, kind))
HD_CUDA_TRANSFER(cudaMemset, (void *to, int value, size_t count), (to, value, count))
HD_CUDA_TRANSFER(cudaMemset2D, (void *to, size_t pitch, int value, size_t width, size_t height),
                 (to, pitch, value, width, height))
HD_CUDA_TRANSFER(cudaMemset3D, (struct cudaPitchedPtr to, int value, struct cudaExtent extent),
                 (to, value, extent))
HD_CUDA_STREAM_CALL(cudaMallocFromPoolAsync,
                    (void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream),
                    (pointer, size, pool, stream))
HD_CUDA_STREAM_CALL(cudaStreamAttachMemAsync,
                    (cudaStream_t stream, void *pointer, size_t size, unsigned flags),
                    (stream, pointer, size, flags))
HD_CUDA_STREAM_CALL(cudaStreamGetAttribute,
                    (cudaStream_t stream, cudaLaunchAttributeID id,
                     cudaLaunchAttributeValue *value),
                    (stream, id, value))
HD_CUDA_STREAM_CALL(cudaStreamSetAttribute,
                    (cudaStream_t stream, cudaLaunchAttributeID id,
                     const cudaLaunchAttributeValue *value),
                    (stream, id, value))
HD_CUDA_STREAM_CALL(cudaStreamCopyAttributes, (cudaStream_t to, cudaStream_t from), (to, from))
HD_CUDA_STREAM_CALL(cudaStreamBeginCapture, (cudaStream_t stream, enum cudaStreamCaptureMode mode),
                    (stream, mode))
HD_CUDA_STREAM_CALL(cudaStreamBeginCaptureToGraph,
                    (cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t *nodes,
                     const cudaGraphEdgeData *data, size_t count, enum cudaStreamCaptureMode mode),
                    (stream, graph, nodes, data, count, mode))
HD_CUDA_STREAM_CALL(cudaStreamEndCapture, (cudaStream_t stream, cudaGraph_t *graph),
                    (stream, graph))
HD_CUDA_STREAM_CALL(cudaGraphInstantiateWithParams,
                    (cudaGraphExec_t * executable, cudaGraph_t graph,
                     cudaGraphInstantiateParams *parameters),
                    (executable, graph, parameters))
HD_CUDA_STREAM_CALL(cudaGraphLaunch, (cudaGraphExec_t executable, cudaStream_t stream),
                    (executable, stream))
HD_CUDA_STREAM_CALL(cudaGraphUpload, (cudaGraphExec_t executable, cudaStream_t stream),
                    (executable, stream))
