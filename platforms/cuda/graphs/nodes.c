/* The calls that each kind of node has to itself. All come down to the same four. */
#include "platforms/cuda/export_as.h"
#include "platforms/cuda/graphs/graph.h"
#include "platforms/cuda/per_thread.h"
#include "platforms/cuda/transfer.h"
#include "platforms/cuda/versioned.h"

#include <string.h>

static cudaError_t add(cudaGraphNode_t *node, cudaGraph_t graph,
                       const cudaGraphNode_t *dependencies, size_t count, hd_cuda_work *work)
{
    return hd_cuda_add_node(node, graph, dependencies, NULL, count,
                            (struct cudaGraphNodeParams *)work);
}

static cudaError_t find_typed(const hd_cuda *cuda, cudaGraphNode_t handle,
                              enum cudaGraphNodeType type, hd_cuda_node **node)
{
    HD_CUDA_TRY(hd_cuda_find_node(cuda, handle, node));
    HD_CUDA_REQUIRE((*node)->work.type == type, cudaErrorInvalidValue);
    return cudaSuccess;
}

static cudaError_t get(cudaGraphNode_t handle, enum cudaGraphNodeType type, size_t offset,
                       size_t size, void *answer)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(answer, cudaErrorInvalidValue);
    hd_cuda_node *node;
    HD_CUDA_TRY(find_typed(cuda, handle, type, &node));
    memcpy(answer, (const char *)&node->work + offset, size);
    return cudaSuccess;
}

#define GET(node, Kind, member, answer)                                \
    get(node, cudaGraphNodeType##Kind, offsetof(hd_cuda_work, member), \
        sizeof(__typeof__(((hd_cuda_work *)NULL)->member)), answer)

static bool can_change(enum cudaGraphNodeType type)
{
    return type != cudaGraphNodeTypeMemAlloc && type != cudaGraphNodeTypeMemFree &&
           type != cudaGraphNodeTypeConditional;
}

static cudaError_t set(cudaGraphNode_t handle, hd_cuda_work work)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_node *node;
    HD_CUDA_TRY(hd_cuda_find_node(cuda, handle, &node));
    HD_CUDA_REQUIRE(can_change(work.type), cudaErrorNotSupported);
    return hd_cuda_replace_work(node, work);
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *nodeParams)
{
    HD_CUDA_REQUIRE(nodeParams, cudaErrorInvalidValue);
    return set(node, *(hd_cuda_work *)nodeParams);
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t graphExec, cudaGraphNode_t node,
                                       struct cudaGraphNodeParams *nodeParams)
{
    HD_CUDA_REQUIRE(nodeParams, cudaErrorInvalidValue);
    HD_CUDA_REQUIRE(can_change(nodeParams->type), cudaErrorNotSupported);
    return hd_cuda_set_executable_work(graphExec, node, *(hd_cuda_work *)nodeParams);
}

/* ---- Adding, setting, and setting in an executable graph. `describe` is a statement that makes
 * `work` of the `parameters`. */

#define WORK(Kind, ...) ((hd_cuda_work){.type = cudaGraphNodeType##Kind, __VA_ARGS__})

#define ADD_CALL(name, parameters, describe)                                               \
    HD_CUDA_EXPORT_AS(name, (cudaGraphNode_t * node, cudaGraph_t graph,                    \
                             const cudaGraphNode_t *dependencies, size_t dependency_count, \
                             HD_CUDA_LIST parameters))                                     \
    {                                                                                      \
        hd_cuda_work work;                                                                 \
        describe;                                                                          \
        return add(node, graph, dependencies, dependency_count, &work);                    \
    }

#define EXEC_CALL(name, parameters, describe)                                                      \
    HD_CUDA_EXPORT_AS(name,                                                                        \
                      (cudaGraphExec_t executable, cudaGraphNode_t node, HD_CUDA_LIST parameters)) \
    {                                                                                              \
        hd_cuda_work work;                                                                         \
        describe;                                                                                  \
        return hd_cuda_set_executable_work(executable, node, work);                                \
    }

#define CALLS(adder, setter, parameters, describe)                                        \
    ADD_CALL(cudaGraphAdd##adder, parameters, describe)                                   \
    EXEC_CALL(cudaGraphExec##setter, parameters, describe)                                \
    HD_CUDA_EXPORT_AS(cudaGraph##setter, (cudaGraphNode_t node, HD_CUDA_LIST parameters)) \
    {                                                                                     \
        hd_cuda_work work;                                                                \
        describe;                                                                         \
        return set(node, work);                                                           \
    }

#define STRUCTURE_CALLS(Kind, tag, member)                                                         \
    CALLS(Kind##Node, Kind##NodeSetParams, (const struct tag *given),                              \
          HD_CUDA_REQUIRE(given, cudaErrorInvalidValue);                                           \
          work = WORK(Kind, .member = *given))                                                     \
    HD_CUDA_EXPORT_AS(cudaGraph##Kind##NodeGetParams, (cudaGraphNode_t node, struct tag * answer)) \
    {                                                                                              \
        return GET(node, Kind, member, answer);                                                    \
    }

STRUCTURE_CALLS(Kernel, cudaKernelNodeParams, kernel)
STRUCTURE_CALLS(Memcpy, cudaMemcpy3DParms, copy.parameters)
STRUCTURE_CALLS(Memset, cudaMemsetParams, fill)
STRUCTURE_CALLS(Host, cudaHostNodeParams, host)

CALLS(EventRecordNode, EventRecordNodeSetEvent, (cudaEvent_t event),
      work = WORK(EventRecord, .event = event))
CALLS(EventWaitNode, EventWaitNodeSetEvent, (cudaEvent_t event),
      work = WORK(WaitEvent, .event = event))

ADD_CALL(cudaGraphAddChildGraphNode, (cudaGraph_t child), work = WORK(Graph, .child.graph = child))
EXEC_CALL(cudaGraphExecChildGraphNodeSetParams, (cudaGraph_t child),
          work = WORK(Graph, .child.graph = child))
ADD_CALL(cudaGraphAddMemFreeNode, (void *pointer), work = WORK(MemFree, .freed = pointer))

static hd_cuda_work linear_copy(const void *to, const void *from, size_t count,
                                enum cudaMemcpyKind kind)
{
    const hd_cuda_box box = {{to, count, 0}, {from, count, 0}, {count, 1, 1}, kind};
    return WORK(Memcpy, .copy.parameters = hd_cuda_copy_parameters(&box));
}

CALLS(MemcpyNode1D, MemcpyNodeSetParams1D,
      (void *to, const void *from, size_t count, enum cudaMemcpyKind kind),
      work = linear_copy(to, from, count, kind))
CALLS(MemcpyNodeToSymbol, MemcpyNodeSetParamsToSymbol,
      (const void *symbol, const void *from, size_t count, size_t offset, enum cudaMemcpyKind kind),
      void *to;
      HD_CUDA_TRY(hd_cuda_locate_symbol(symbol, offset, count, kind, cudaMemcpyHostToDevice, &to));
      work = linear_copy(to, from, count, kind))
CALLS(MemcpyNodeFromSymbol, MemcpyNodeSetParamsFromSymbol,
      (void *to, const void *symbol, size_t count, size_t offset, enum cudaMemcpyKind kind),
      void *from;
      HD_CUDA_TRY(hd_cuda_locate_symbol(symbol, offset, count, kind, cudaMemcpyDeviceToHost,
                                        &from));
      work = linear_copy(to, from, count, kind))

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                  const cudaGraphNode_t *pDependencies, size_t numDependencies)
{
    return add(pGraphNode, graph, pDependencies, numDependencies,
               &(hd_cuda_work){.type = cudaGraphNodeTypeEmpty});
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                     const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                     struct cudaMemAllocNodeParams *nodeParams)
{
    HD_CUDA_REQUIRE(nodeParams, cudaErrorInvalidValue);
    hd_cuda_work work = WORK(MemAlloc, .allocation = *nodeParams);
    HD_CUDA_TRY(add(pGraphNode, graph, pDependencies, numDependencies, &work));
    nodeParams->dptr = work.allocation.dptr;
    return cudaSuccess;
}

/* ---- Reading the other kinds back */

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *pGraph)
{
    return GET(node, Graph, child.graph, pGraph);
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t *event_out)
{
    return GET(node, EventRecord, event, event_out);
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t *event_out)
{
    return GET(node, WaitEvent, event, event_out);
}

cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node,
                                           struct cudaMemAllocNodeParams *params_out)
{
    return GET(node, MemAlloc, allocation, params_out);
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void *dptr_out)
{
    return GET(node, MemFree, freed, dptr_out);
}

/* ---- A kernel node's attributes */

cudaError_t cudaGraphKernelNodeGetAttribute(cudaGraphNode_t hNode, cudaLaunchAttributeID attr,
                                            cudaLaunchAttributeValue *value_out)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_node *node;
    HD_CUDA_TRY(find_typed(cuda, hNode, cudaGraphNodeTypeKernel, &node));
    return hd_cuda_get_hint(&node->hints, attr, value_out);
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t hNode, cudaLaunchAttributeID attr,
                                            const cudaLaunchAttributeValue *value)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(value, cudaErrorInvalidValue);
    hd_cuda_node *node;
    HD_CUDA_TRY(find_typed(cuda, hNode, cudaGraphNodeTypeKernel, &node));
    return hd_cuda_set_launch_attribute(&node->hints, attr, value);
}

/* CUDA 12's header swaps the names, and means the same. */
HD_CUDA_EXPORT_AS(cudaGraphKernelNodeCopyAttributes, (cudaGraphNode_t hDst, cudaGraphNode_t hSrc))
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_node *to, *from;
    HD_CUDA_TRY(find_typed(cuda, hDst, cudaGraphNodeTypeKernel, &to));
    HD_CUDA_TRY(find_typed(cuda, hSrc, cudaGraphNodeTypeKernel, &from));
    to->hints = from->hints;
    return cudaSuccess;
}
