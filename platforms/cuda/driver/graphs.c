/* Graphs and stream capture, where the driver's arguments are not the runtime's. */
#include "platforms/cuda/driver/driver.h"
#include "platforms/cuda/versioned.h"

#include <stdlib.h>
#include <string.h>

/* ---- Nodes' parameters */

/* The runtime's form of a node's parameters, and the memory that it borrows. */
typedef struct {
    struct cudaGraphNodeParams node;
    void **unpacked;
} converted;

static void release(converted *parameters)
{
    free(parameters->unpacked);
}

#define CONVERTED(name) converted name __attribute__((cleanup(release))) = {0}

_Static_assert(sizeof(CUgraphNodeParams) == sizeof(struct cudaGraphNodeParams),
               "all nodes but kernels and copies are laid out alike");

/* `kernel` is the later revisions' other way to name the function. */
static cudaError_t convert_kernel(const CUDA_KERNEL_NODE_PARAMS_v1 *from, const void *kernel,
                                  converted *to)
{
    HD_CUDA_REQUIRE(from && !(from->kernelParams && from->extra), cudaErrorInvalidValue);
    void *function = from->func ? from->func : (void *)kernel;
    if (from->extra)
        HD_CUDA_TRY(hd_driver_unpack_arguments(function, from->extra, &to->unpacked));
    to->node = (struct cudaGraphNodeParams){.type = cudaGraphNodeTypeKernel};
    to->node.kernel.func = function;
    to->node.kernel.gridDim = (dim3){from->gridDimX, from->gridDimY, from->gridDimZ};
    to->node.kernel.blockDim = (dim3){from->blockDimX, from->blockDimY, from->blockDimZ};
    to->node.kernel.sharedMemBytes = from->sharedMemBytes;
    to->node.kernel.kernelParams = from->extra ? to->unpacked : from->kernelParams;
    return cudaSuccess;
}

static cudaError_t convert_kernel_v1(const CUDA_KERNEL_NODE_PARAMS_v1 *from, converted *to)
{
    return convert_kernel(from, NULL, to);
}

static cudaError_t convert_kernel_v2(const CUDA_KERNEL_NODE_PARAMS_v2 *from, converted *to)
{
    CUDA_KERNEL_NODE_PARAMS_v1 start;
    HD_CUDA_REQUIRE(from, cudaErrorInvalidValue);
    memcpy(&start, from, sizeof start);
    return convert_kernel(&start, from->kern, to);
}

static cudaError_t convert_copy(const CUDA_MEMCPY3D *from, converted *to)
{
    to->node = (struct cudaGraphNodeParams){.type = cudaGraphNodeTypeMemcpy};
    return hd_driver_describe_copy(from, &to->node.memcpy.copyParams);
}

static cudaError_t convert_any(const CUgraphNodeParams *from, converted *to)
{
    HD_CUDA_REQUIRE(from, cudaErrorInvalidValue);
    if (from->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return convert_kernel_v2((const void *)&from->kernel, to);
    if (from->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return convert_copy(&from->memcpy.copyParams, to);
    memcpy(&to->node, from, sizeof *from);
    return cudaSuccess;
}

/* The calls that change a node whose parameters are of `type`, in a graph and in an instance. */
#define SETTERS(set, set_in_instance, type, convert)                                            \
    HD_DRIVER_CALL(set, (CUgraphNode node, const type *from))                                   \
    {                                                                                           \
        CONVERTED(to);                                                                          \
        HD_CUDA_TRY(convert(from, &to));                                                        \
        return cudaGraphNodeSetParams(node, &to.node);                                          \
    }                                                                                           \
    HD_DRIVER_CALL(set_in_instance, (CUgraphExec instance, CUgraphNode node, const type *from)) \
    {                                                                                           \
        CONVERTED(to);                                                                          \
        HD_CUDA_TRY(convert(from, &to));                                                        \
        return cudaGraphExecNodeSetParams(instance, node, &to.node);                            \
    }

#define ADDER(add, type, convert)                                                            \
    HD_DRIVER_CALL(add, (CUgraphNode * node, CUgraph graph, const CUgraphNode *dependencies, \
                         size_t count, const type *from))                                    \
    {                                                                                        \
        CONVERTED(to);                                                                       \
        HD_CUDA_TRY(convert(from, &to));                                                     \
        return hd_cuda_add_node(node, graph, dependencies, NULL, count, &to.node);           \
    }

/* cuda.h renames these to their later revisions. */
#undef cuGraphAddKernelNode
#undef cuGraphKernelNodeSetParams
#undef cuGraphExecKernelNodeSetParams

ADDER(cuGraphAddKernelNode, CUDA_KERNEL_NODE_PARAMS_v1, convert_kernel_v1)
ADDER(cuGraphAddKernelNode_v2, CUDA_KERNEL_NODE_PARAMS_v2, convert_kernel_v2)
ADDER(cuGraphAddMemcpyNode, CUDA_MEMCPY3D, convert_copy)
SETTERS(cuGraphKernelNodeSetParams, cuGraphExecKernelNodeSetParams, CUDA_KERNEL_NODE_PARAMS_v1,
        convert_kernel_v1)
SETTERS(cuGraphKernelNodeSetParams_v2, cuGraphExecKernelNodeSetParams_v2,
        CUDA_KERNEL_NODE_PARAMS_v2, convert_kernel_v2)
SETTERS(cuGraphMemcpyNodeSetParams, cuGraphExecMemcpyNodeSetParams, CUDA_MEMCPY3D, convert_copy)
SETTERS(cuGraphNodeSetParams, cuGraphExecNodeSetParams, CUgraphNodeParams, convert_any)

HD_DRIVER_CALL(cuGraphAddNode_v2,
               (CUgraphNode * node, CUgraph graph, const CUgraphNode *dependencies,
                const cudaGraphEdgeData *data, size_t count, CUgraphNodeParams *from))
{
    CONVERTED(to);
    HD_CUDA_TRY(convert_any(from, &to));
    HD_CUDA_TRY(hd_cuda_add_node(node, graph, dependencies, data, count, &to.node));
    if (from->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        from->alloc.dptr = (uintptr_t)to.node.alloc.dptr;
    if (from->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        from->conditional.phGraph_out = to.node.conditional.phGraph_out;
    return cudaSuccess;
}

/* Like the context of a node, this one is taken to be the current one. */
HD_DRIVER_CALL(cuGraphConditionalHandleCreate, (cudaGraphConditionalHandle * handle, CUgraph graph,
                                                CUcontext context, unsigned value, unsigned flags))
{
    (void)context;
    return cudaGraphConditionalHandleCreate(handle, graph, value, flags);
}

HD_DRIVER_CALL(cuGraphKernelNodeGetParams_v2, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2 *to))
{
    HD_CUDA_REQUIRE(to, cudaErrorInvalidValue);
    struct cudaKernelNodeParams start;
    HD_CUDA_TRY(cudaGraphKernelNodeGetParams(node, &start));
    memcpy(to, &start, sizeof start);
    to->kern = start.func;
    to->ctx = hd_driver_context_of(hd_cuda_this_thread()->device);
    return cudaSuccess;
}

HD_DRIVER_CALL(cuGraphMemcpyNodeGetParams, (CUgraphNode node, CUDA_MEMCPY3D *to))
{
    struct cudaMemcpy3DParms from;
    HD_CUDA_TRY(cudaGraphMemcpyNodeGetParams(node, &from));
    size_t element = 1;
    if (from.srcArray || from.dstArray)
        HD_CUDA_TRY(
            hd_driver_element_bytes(from.srcArray ? from.srcArray : from.dstArray, &element));
#define END(end)                                                                              \
    .end##MemoryType = from.end##Array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED,         \
    .end##Array = (CUarray)from.end##Array, .end##Host = from.end##Ptr.ptr,                   \
    .end##Device = (uintptr_t)from.end##Ptr.ptr, .end##Pitch = from.end##Ptr.pitch,           \
    .end##Height = from.end##Ptr.ysize, .end##Y = from.end##Pos.y, .end##Z = from.end##Pos.z, \
    .end##XInBytes = from.end##Pos.x * (from.end##Array ? element : 1)
    const CUDA_MEMCPY3D copy = {END(src), END(dst), .WidthInBytes = from.extent.width * element,
                                .Height = from.extent.height, .Depth = from.extent.depth};
    return HD_DRIVER_ANSWER(to, copy);
}

/* ---- Revisions from before edges had data, and the like */

HD_DRIVER_CALL(cuGraphAddNode, (CUgraphNode * node, CUgraph graph, const CUgraphNode *dependencies,
                                size_t count, CUgraphNodeParams *from))
{
    return hd_cuGraphAddNode_v2(node, graph, dependencies, NULL, count, from);
}

HD_DRIVER_CALL(cuGraphAddDependencies,
               (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count))
{
    return hd_cuda_add_edges(graph, from, to, NULL, count);
}

HD_DRIVER_CALL(cuGraphRemoveDependencies,
               (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count))
{
    return hd_cuda_remove_edges(graph, from, to, NULL, count);
}

HD_DRIVER_CALL(cuGraphGetEdges, (CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count))
{
    return hd_cuda_get_edges(graph, from, to, NULL, count);
}

HD_DRIVER_CALL(cuGraphNodeGetDependencies, (CUgraphNode node, CUgraphNode *found, size_t *count))
{
    return hd_cuda_get_dependencies(node, found, NULL, count);
}

HD_DRIVER_CALL(cuGraphNodeGetDependentNodes, (CUgraphNode node, CUgraphNode *found, size_t *count))
{
    return hd_cuda_get_dependents(node, found, NULL, count);
}

HD_DRIVER_CALL(cuGraphInstantiate_v2, (CUgraphExec * instance, CUgraph graph))
{
    return cudaGraphInstantiateWithFlags(instance, graph, 0);
}

HD_DRIVER_CALL(cuStreamBeginCapture, (CUstream stream))
{
    return cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
}

HD_DRIVER_CALL(cuStreamGetCaptureInfo,
               (CUstream stream, enum cudaStreamCaptureStatus *status, unsigned long long *id))
{
    return hd_cuda_get_capture_info(stream, status, id, NULL, NULL, NULL, NULL);
}

HD_DRIVER_CALL(cuStreamGetCaptureInfo_v2,
               (CUstream stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
                CUgraph *graph, const CUgraphNode **dependencies, size_t *count))
{
    return hd_cuda_get_capture_info(stream, status, id, graph, dependencies, NULL, count);
}

HD_DRIVER_CALL(cuStreamUpdateCaptureDependencies,
               (CUstream stream, const CUgraphNode *dependencies, size_t count, unsigned flags))
{
    return hd_cuda_update_capture(stream, dependencies, NULL, count, flags);
}
