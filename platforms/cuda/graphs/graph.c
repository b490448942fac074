/* A graph's life, and its nodes'. */
#include "platforms/cuda/graphs/graph.h"

#include "platforms/cuda/versioned.h"

#include <stdlib.h>

cudaError_t hd_cuda_find_graph(const hd_cuda *cuda, cudaGraph_t handle, hd_cuda_graph **graph)
{
    *graph = hd_table_find(&cuda->process->graphs, handle);
    HD_CUDA_REQUIRE(*graph, cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t hd_cuda_find_node(const hd_cuda *cuda, cudaGraphNode_t handle, hd_cuda_node **node)
{
    *node = hd_table_find(&cuda->process->nodes, handle);
    HD_CUDA_REQUIRE(*node, cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t hd_cuda_check_nodes(const hd_cuda_graph *graph, const cudaGraphNode_t *nodes,
                                size_t count)
{
    HD_CUDA_REQUIRE(nodes || !count, cudaErrorInvalidValue);
    for (size_t i = 0; i < count; i++) {
        hd_cuda_node *node;
        HD_CUDA_TRY(hd_cuda_find_node(graph->device, nodes[i], &node));
        HD_CUDA_REQUIRE(node->graph == graph, cudaErrorInvalidValue);
    }
    return cudaSuccess;
}

/* ---- Nodes */

static void free_node(hd_cuda_node *node)
{
    hd_cuda_drop_work(node->device, &node->work);
    hd_marker_free(node->done);
    free(node->edges.items);
    hd_table_remove(&node->device->process->nodes, node);
}

cudaError_t hd_cuda_new_node(hd_cuda_graph *graph, hd_cuda *device, hd_cuda_work *work,
                             hd_cuda_node **node)
{
    hd_cuda_work kept = *work;
    HD_CUDA_TRY(hd_cuda_keep_work(device, &kept));
    hd_cuda_node *made = hd_table_add(&device->process->nodes, (hd_range){0}, sizeof *made);
    if (!made || !hd_list_push(&graph->nodes, made)) {
        hd_cuda_drop_work(device, &kept);
        if (made)
            hd_table_remove(&device->process->nodes, made);
        return hd_cuda_raise(cudaErrorMemoryAllocation);
    }
    *made = (hd_cuda_node){.handle = made->handle,
                           .graph = graph,
                           .index = graph->nodes.count - 1,
                           .id = ++device->process->last_id,
                           .device = device,
                           .work = kept};
    if (work->type == cudaGraphNodeTypeMemAlloc)
        work->allocation.dptr = kept.allocation.dptr;
    *node = made;
    return cudaSuccess;
}

static void remove_node(hd_cuda_node *node)
{
    hd_cuda_nodes *nodes = &node->graph->nodes;
    size_t kept = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        hd_cuda_node *other = nodes->items[i];
        size_t edges = 0;
        for (size_t e = 0; e < other->edges.count; e++)
            if (other->edges.items[e].from != node)
                other->edges.items[edges++] = other->edges.items[e];
        other->edges.count = edges;
        other->index = kept;
        if (other != node)
            nodes->items[kept++] = other;
    }
    nodes->count = kept;
    free_node(node);
}

cudaError_t hd_cuda_add_node(cudaGraphNode_t *node, cudaGraph_t graph,
                             const cudaGraphNode_t *dependencies, const cudaGraphEdgeData *data,
                             size_t count, struct cudaGraphNodeParams *parameters)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(node && parameters, cudaErrorInvalidValue);
    hd_cuda_work *work = (hd_cuda_work *)parameters;
    hd_cuda_graph *into;
    hd_cuda_node *made;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, graph, &into));
    HD_CUDA_TRY(hd_cuda_check_nodes(into, dependencies, count));
    HD_CUDA_REQUIRE(work->type != cudaGraphNodeTypeGraph || work->child.graph != graph,
                    cudaErrorInvalidValue);
    if (work->type == cudaGraphNodeTypeMemAlloc)
        work->allocation.dptr = NULL;
    if (work->type == cudaGraphNodeTypeConditional)
        work->conditional.phGraph_out = NULL;
    HD_CUDA_TRY(hd_cuda_new_node(into, cuda, work, &made));
    if (work->type == cudaGraphNodeTypeConditional)
        work->conditional = made->work.conditional;
    cudaError_t status = cudaSuccess;
    for (size_t i = 0; !status && i < count; i++)
        status = hd_cuda_add_edge((hd_cuda_node *)dependencies[i], made, data ? &data[i] : NULL);
    if (status)
        remove_node(made);
    else
        *node = (cudaGraphNode_t)made;
    return status;
}

static bool is_being_captured(const hd_cuda_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        HD_CUDA_EACH_INNER(inner, graph->nodes.items[i])
            if (is_being_captured(inner))
                return true;
    return graph->in_capture;
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_node *found;
    HD_CUDA_TRY(hd_cuda_find_node(cuda, node, &found));
    HD_CUDA_REQUIRE(!found->graph->in_capture, cudaErrorInvalidValue);
    HD_CUDA_EACH_INNER(inner, found)
        HD_CUDA_REQUIRE(!is_being_captured(inner), cudaErrorInvalidValue);
    remove_node(found);
    return cudaSuccess;
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *pType)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(pType, cudaErrorInvalidValue);
    hd_cuda_node *found;
    HD_CUDA_TRY(hd_cuda_find_node(cuda, node, &found));
    *pType = found->work.type;
    return cudaSuccess;
}

/* ---- Graphs */

cudaError_t hd_cuda_new_graph(hd_cuda *cuda, hd_cuda_graph **graph)
{
    *graph = hd_table_add(&cuda->process->graphs, (hd_range){0}, sizeof **graph);
    HD_CUDA_REQUIRE(*graph, cudaErrorMemoryAllocation);
    (*graph)->device = cuda;
    return cudaSuccess;
}

void hd_cuda_free_graph(hd_cuda_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        free_node(graph->nodes.items[i]);
    hd_cuda_drop_holdings(graph);
    free(graph->nodes.items);
    free(graph->order.items);
    free(graph->defaults.items);
    hd_table_remove(&graph->device->process->graphs, graph);
}

cudaError_t cudaGraphCreate(cudaGraph_t *pGraph, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(pGraph && flags == 0, cudaErrorInvalidValue);
    hd_cuda_graph *graph;
    HD_CUDA_TRY(hd_cuda_new_graph(cuda, &graph));
    *pGraph = (cudaGraph_t)graph;
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_graph *found;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, graph, &found));
    HD_CUDA_REQUIRE(!found->is_child, cudaErrorInvalidValue);
    HD_CUDA_REQUIRE(!is_being_captured(found), cudaErrorIllegalState);
    hd_cuda_free_graph(found);
    return cudaSuccess;
}

/* ---- Clones */

static cudaError_t copy_into(hd_cuda_graph *clone, const hd_cuda_graph *original)
{
    for (size_t i = 0; i < original->nodes.count; i++) {
        hd_cuda_node *node = original->nodes.items[i], *made;
        HD_CUDA_TRY(hd_cuda_new_node(clone, node->device, &node->work, &made));
        made->origin = node->id;
        made->hints = node->hints;
    }
    for (size_t i = 0; i < clone->nodes.count; i++) {
        const hd_cuda_node *node = original->nodes.items[i];
        for (size_t e = 0; e < node->edges.count; e++) {
            hd_cuda_edge edge = node->edges.items[e];
            edge.from = clone->nodes.items[edge.from->index];
            HD_CUDA_REQUIRE(hd_list_push(&clone->nodes.items[i]->edges, edge),
                            cudaErrorMemoryAllocation);
        }
    }
    HD_CUDA_TRY(hd_cuda_copy_defaults(clone, original));
    return hd_cuda_share_holdings(clone, original);
}

cudaError_t hd_cuda_clone_graph(const hd_cuda_graph *original, hd_cuda_graph **clone)
{
    HD_CUDA_TRY(hd_cuda_new_graph(original->device, clone));
    cudaError_t status = copy_into(*clone, original);
    if (status)
        hd_cuda_free_graph(*clone);
    return status;
}

cudaError_t cudaGraphClone(cudaGraph_t *pGraphClone, cudaGraph_t originalGraph)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(pGraphClone, cudaErrorInvalidValue);
    hd_cuda_graph *original, *clone;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, originalGraph, &original));
    HD_CUDA_TRY(hd_cuda_clone_graph(original, &clone));
    *pGraphClone = (cudaGraph_t)clone;
    return cudaSuccess;
}

/* It is most likely still where the original is, so the search starts there. */
hd_cuda_node *hd_cuda_find_clone(const hd_cuda_graph *graph, const hd_cuda_node *original)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        hd_cuda_node *node = graph->nodes.items[(original->index + i) % graph->nodes.count];
        if (node->origin == original->id)
            return node;
        HD_CUDA_EACH_INNER(inner, node) {
            hd_cuda_node *found = hd_cuda_find_clone(inner, original);
            if (found)
                return found;
        }
    }
    return NULL;
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *pNode, cudaGraphNode_t originalNode,
                                     cudaGraph_t clonedGraph)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_node *original;
    hd_cuda_graph *graph;
    HD_CUDA_TRY(hd_cuda_find_node(cuda, originalNode, &original));
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, clonedGraph, &graph));
    hd_cuda_node *clone = hd_cuda_find_clone(graph, original);
    HD_CUDA_REQUIRE(pNode && clone, cudaErrorInvalidValue);
    *pNode = (cudaGraphNode_t)clone;
    return cudaSuccess;
}
