/* Executable graphs: making, launching and updating them. A launch queues the nodes as ordinary
 * commands, with a queue of its own for each branch.
 * Not modelled: the shorter launch latency that kernels have in a graph. */
#include "platforms/cuda/graphs/graph.h"
#include "platforms/cuda/memory.h"

typedef struct {
    hd_range handle;
    hd_cuda_graph *graph;
    unsigned long long flags;
    hd_marker *finished; /* the end of its latest launch, or NULL */
} executable_graph;

static cudaError_t find(const hd_cuda *cuda, cudaGraphExec_t handle, executable_graph **found)
{
    *found = hd_table_find(&cuda->process->executables, handle);
    HD_CUDA_REQUIRE(*found, cudaErrorInvalidValue);
    return cudaSuccess;
}

/* ---- Making one */

static cudaError_t instantiate(hd_cuda *cuda, cudaGraph_t handle, unsigned long long flags,
                               cudaGraphExec_t *result)
{
    if (flags & cudaGraphInstantiateFlagDeviceLaunch)
        return hd_cuda_unsupported("cudaGraphInstantiateFlagDeviceLaunch");
    hd_cuda_graph *graph, *clone;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, handle, &graph));
    HD_CUDA_TRY(hd_cuda_check_bodies(graph, false));
    HD_CUDA_TRY(hd_cuda_clone_graph(graph, &clone));
    cudaError_t status = hd_cuda_sort_graph(clone);
    executable_graph *made =
        status ? NULL : hd_table_add(&cuda->process->executables, (hd_range){0}, sizeof *made);
    if (!made) {
        hd_cuda_free_graph(clone);
        return status ? status : hd_cuda_raise(cudaErrorMemoryAllocation);
    }
    made->graph = clone;
    made->flags = flags & ~(unsigned long long)cudaGraphInstantiateFlagUpload;
    *result = (cudaGraphExec_t)made;
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(pGraphExec && flags < 2ULL * cudaGraphInstantiateFlagUseNodePriority,
                    cudaErrorInvalidValue);
    return instantiate(cuda, graph, flags, pGraphExec);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags)
{
    return cudaGraphInstantiateWithFlags(pGraphExec, graph, flags);
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *instantiateParams)
{
    HD_CUDA_REQUIRE(instantiateParams, cudaErrorInvalidValue);
    cudaError_t status = cudaGraphInstantiateWithFlags(pGraphExec, graph, instantiateParams->flags);
    instantiateParams->errNode_out = NULL;
    instantiateParams->result_out =
        status ? cudaGraphInstantiateError : cudaGraphInstantiateSuccess;
    return status;
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t graphExec, unsigned long long *flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(flags, cudaErrorInvalidValue);
    executable_graph *executable;
    HD_CUDA_TRY(find(cuda, graphExec, &executable));
    *flags = executable->flags;
    return cudaSuccess;
}

/* A launch that is still queued goes on. */
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec)
{
    HD_CUDA_ENTER(cuda);
    executable_graph *executable;
    HD_CUDA_TRY(find(cuda, graphExec, &executable));
    hd_cuda_free_graph(executable->graph);
    hd_marker_free(executable->finished);
    hd_table_remove(&cuda->process->executables, executable);
    return cudaSuccess;
}

/* ---- Launching */

/* Where a graph's launch has got to. */
typedef struct {
    hd_cuda_queue trunk;
    bool trunk_is_taken;
    int priority;
    hd_marker *start;
} launch;

/* Behind the first of its dependencies that nothing else follows, or else at the head of a branch.
 */
static cudaError_t choose_queue(hd_cuda_node *node, launch *state)
{
    for (size_t i = 0; i < node->edges.count; i++) {
        hd_cuda_node *from = node->edges.items[i].from;
        if (!from->continued && from->device == node->device) {
            from->continued = true;
            node->queue = from->queue;
            return cudaSuccess;
        }
    }
    if (!state->trunk_is_taken && state->trunk.device == node->device) {
        state->trunk_is_taken = true;
        node->queue = state->trunk;
        return cudaSuccess;
    }
    HD_CUDA_TRY(hd_cuda_ensure_queue(node->device, state->priority, &node->own_queue));
    node->queue = (hd_cuda_queue){node->device, node->own_queue};
    return hd_cuda_await(node->queue, state->start);
}

static bool is_same(hd_cuda_queue a, hd_cuda_queue b)
{
    return a.device == b.device && a.number == b.number;
}

static cudaError_t wait_for_node(hd_cuda_queue queue, const hd_cuda_node *node)
{
    return is_same(queue, node->queue) ? cudaSuccess : hd_cuda_await(queue, node->done);
}

static cudaError_t queue_node(hd_cuda_node *node, launch *state)
{
    node->continued = false;
    HD_CUDA_TRY(choose_queue(node, state));
    for (size_t i = 0; i < node->edges.count; i++)
        HD_CUDA_TRY(wait_for_node(node->queue, node->edges.items[i].from));
    if (node->work.type == cudaGraphNodeTypeGraph)
        HD_CUDA_TRY(
            hd_cuda_queue_graph(hd_cuda_inner_graph(&node->work, 0), node->queue, state->priority));
    else if (node->work.type == cudaGraphNodeTypeConditional)
        HD_CUDA_TRY(hd_cuda_queue_conditional(node, state->priority));
    else if (!node->disabled)
        HD_CUDA_TRY(hd_cuda_queue_work(node->queue, node));
    return hd_cuda_mark(node->queue, &node->done);
}

/* Even after a failure the trunk waits for all that was queued. */
cudaError_t hd_cuda_queue_graph(const hd_cuda_graph *graph, hd_cuda_queue trunk, int priority)
{
    launch state = {.trunk = trunk, .priority = priority};
    cudaError_t status = hd_cuda_mark(trunk, &state.start);
    size_t queued = 0;
    while (!status && queued < graph->order.count)
        status = queue_node(graph->order.items[queued++], &state);
    hd_marker_free(state.start);
    for (size_t i = 0; i < queued; i++)
        if (status || !graph->order.items[i]->continued)
            HD_CUDA_TRY(wait_for_node(trunk, graph->order.items[i]));
    return status ? status : hd_cuda_hold_until(trunk, graph);
}

static bool has_live_allocation(const hd_cuda_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const hd_cuda_node *node = graph->nodes.items[i];
        if (node->work.type == cudaGraphNodeTypeMemAlloc &&
            hd_cuda_is_live(node->device, node->work.allocation.dptr))
            return true;
        HD_CUDA_EACH_INNER(inner, node)
            if (has_live_allocation(inner))
                return true;
    }
    return false;
}

/* Launches of one executable graph follow each other, whatever their streams. */
cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    executable_graph *executable;
    hd_cuda_stream *object;
    HD_CUDA_TRY(find(cuda, graphExec, &executable));
    HD_CUDA_TRY(hd_cuda_use_live_stream(cuda, stream, &object));
    if (!(executable->flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) &&
        has_live_allocation(executable->graph))
        return hd_cuda_warn(cuda, cudaErrorInvalidValue,
                            "a graph is launched again while memory that it allocated is in use: "
                            "free that, or use cudaGraphInstantiateFlagAutoFreeOnLaunch");
    const hd_cuda_queue trunk = hd_cuda_queue_of(object);
    HD_CUDA_TRY(hd_cuda_await(trunk, executable->finished));
    HD_CUDA_TRY(hd_cuda_queue_defaults(trunk, executable->graph));
    HD_CUDA_TRY(hd_cuda_queue_graph(executable->graph, trunk, object->hints.priority));
    return hd_cuda_mark(trunk, &executable->finished);
}

/* A launch has nothing to prepare. */
cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    executable_graph *executable;
    hd_cuda_stream *object;
    HD_CUDA_TRY(find(cuda, graphExec, &executable));
    return hd_cuda_use_live_stream(cuda, stream, &object);
}

/* ---- Updating. Nodes are paired in the order in which they were added. */

typedef cudaGraphExecUpdateResultInfo verdict;

static verdict compare_graphs(const hd_cuda_graph *old, const hd_cuda_graph *given);

static verdict compare_nodes(const hd_cuda_node *old, const hd_cuda_node *given)
{
    cudaGraphNode_t culprit = (cudaGraphNode_t)given;
    if (old->edges.count != given->edges.count)
        return (verdict){cudaGraphExecUpdateErrorTopologyChanged, culprit, NULL};
    for (size_t i = 0; i < given->edges.count; i++) {
        hd_cuda_node *from = given->edges.items[i].from;
        if (from->index != old->edges.items[i].from->index)
            return (verdict){cudaGraphExecUpdateErrorTopologyChanged, culprit,
                             (cudaGraphNode_t)from};
    }
    if (old->work.type != given->work.type)
        return (verdict){cudaGraphExecUpdateErrorNodeTypeChanged, culprit, NULL};
    if (given->work.type == cudaGraphNodeTypeKernel && old->device != given->device)
        return (verdict){cudaGraphExecUpdateErrorUnsupportedFunctionChange, culprit, NULL};
    if (given->work.type == cudaGraphNodeTypeConditional &&
        (old->work.conditional.type != given->work.conditional.type ||
         old->work.conditional.size != given->work.conditional.size ||
         old->device != given->device))
        return (verdict){cudaGraphExecUpdateErrorParametersChanged, culprit, NULL};
    HD_CUDA_EACH_INNER(inner, old) {
        const verdict found = compare_graphs(inner, hd_cuda_inner_graph(&given->work, inner_index));
        if (found.result)
            return found;
    }
    return (verdict){0};
}

static verdict compare_graphs(const hd_cuda_graph *old, const hd_cuda_graph *given)
{
    if (old->nodes.count != given->nodes.count)
        return (verdict){.result = cudaGraphExecUpdateErrorTopologyChanged};
    verdict found = {0};
    for (size_t i = 0; !found.result && i < given->nodes.count; i++)
        found = compare_nodes(old->nodes.items[i], given->nodes.items[i]);
    return found;
}

/* The two have one shape. */
static cudaError_t take_work(hd_cuda_graph *old, const hd_cuda_graph *given)
{
    for (size_t i = 0; i < given->nodes.count; i++) {
        hd_cuda_node *node = old->nodes.items[i];
        const hd_cuda_node *source = given->nodes.items[i];
        HD_CUDA_EACH_INNER(inner, node)
            HD_CUDA_TRY(take_work(inner, hd_cuda_inner_graph(&source->work, inner_index)));
        if (node->work.type == cudaGraphNodeTypeConditional)
            node->work.conditional.handle = source->work.conditional.handle;
        else if (node->work.type != cudaGraphNodeTypeGraph)
            HD_CUDA_TRY(hd_cuda_replace_work(node, source->work));
        node->hints = source->hints;
    }
    HD_CUDA_TRY(hd_cuda_copy_defaults(old, given));
    hd_cuda_drop_holdings(old);
    return hd_cuda_share_holdings(old, given);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                cudaGraphExecUpdateResultInfo *resultInfo)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(resultInfo, cudaErrorInvalidValue);
    *resultInfo = (verdict){.result = cudaGraphExecUpdateError};
    executable_graph *executable;
    hd_cuda_graph *graph;
    HD_CUDA_TRY(find(cuda, hGraphExec, &executable));
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, hGraph, &graph));
    *resultInfo = compare_graphs(executable->graph, graph);
    if (!resultInfo->result && take_work(executable->graph, graph) != cudaSuccess)
        resultInfo->result = cudaGraphExecUpdateErrorParametersChanged;
    HD_CUDA_REQUIRE(!resultInfo->result, cudaErrorGraphExecUpdateFailure);
    return cudaSuccess;
}

/* ---- Updating one node, which the program names by its original */

static cudaError_t find_node(const hd_cuda *cuda, cudaGraphExec_t handle, cudaGraphNode_t node,
                             hd_cuda_node **clone)
{
    executable_graph *executable;
    hd_cuda_node *original;
    HD_CUDA_TRY(find(cuda, handle, &executable));
    HD_CUDA_TRY(hd_cuda_find_node(cuda, node, &original));
    *clone = hd_cuda_find_clone(executable->graph, original);
    HD_CUDA_REQUIRE(*clone, cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t hd_cuda_set_executable_work(cudaGraphExec_t executable, cudaGraphNode_t node,
                                        hd_cuda_work work)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_node *clone;
    HD_CUDA_TRY(find_node(cuda, executable, node, &clone));
    if (work.type != cudaGraphNodeTypeGraph || clone->work.type != work.type)
        return hd_cuda_replace_work(clone, work);
    hd_cuda_graph *old = hd_cuda_inner_graph(&clone->work, 0), *child;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, work.child.graph, &child));
    HD_CUDA_REQUIRE(!compare_graphs(old, child).result, cudaErrorInvalidValue);
    return take_work(old, child);
}

static cudaError_t find_switchable(const hd_cuda *cuda, cudaGraphExec_t handle,
                                   cudaGraphNode_t node, hd_cuda_node **clone)
{
    HD_CUDA_TRY(find_node(cuda, handle, node, clone));
    HD_CUDA_REQUIRE((*clone)->work.type <= cudaGraphNodeTypeMemset, cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                    unsigned isEnabled)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_node *clone;
    HD_CUDA_TRY(find_switchable(cuda, hGraphExec, hNode, &clone));
    clone->disabled = !isEnabled;
    return cudaSuccess;
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                    unsigned *isEnabled)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(isEnabled, cudaErrorInvalidValue);
    hd_cuda_node *clone;
    HD_CUDA_TRY(find_switchable(cuda, hGraphExec, hNode, &clone));
    *isEnabled = !clone->disabled;
    return cudaSuccess;
}
