/* A graph's shape: changing its edges, listing them, and putting its nodes in order. */
#include "platforms/cuda/graphs/graph.h"
#include "platforms/cuda/versioned.h"

#include <stdlib.h>
#include <string.h>

static hd_cuda_edge *find_edge(const hd_cuda_node *from, const hd_cuda_node *to)
{
    for (size_t i = 0; i < to->edges.count; i++)
        if (to->edges.items[i].from == from)
            return &to->edges.items[i];
    return NULL;
}

cudaError_t hd_cuda_add_edge(hd_cuda_node *from, hd_cuda_node *to, const cudaGraphEdgeData *data)
{
    HD_CUDA_REQUIRE(from != to && !find_edge(from, to), cudaErrorInvalidValue);
    HD_CUDA_REQUIRE(
        hd_list_push(&to->edges, (hd_cuda_edge){from, data ? *data : (cudaGraphEdgeData){0}}),
        cudaErrorMemoryAllocation);
    return cudaSuccess;
}

static cudaError_t check_ends(const hd_cuda *cuda, cudaGraph_t graph, const cudaGraphNode_t *from,
                              const cudaGraphNode_t *to, size_t count)
{
    hd_cuda_graph *found;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, graph, &found));
    HD_CUDA_TRY(hd_cuda_check_nodes(found, from, count));
    return hd_cuda_check_nodes(found, to, count);
}

cudaError_t hd_cuda_add_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                              const cudaGraphNode_t *to, const cudaGraphEdgeData *data,
                              size_t count)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_TRY(check_ends(cuda, graph, from, to, count));
    for (size_t i = 0; i < count; i++)
        HD_CUDA_TRY(hd_cuda_add_edge((hd_cuda_node *)from[i], (hd_cuda_node *)to[i],
                                     data ? &data[i] : NULL));
    return cudaSuccess;
}

static bool has_data(const hd_cuda_edge *edge, const cudaGraphEdgeData *data)
{
    return memcmp(&edge->data, data ? data : &(cudaGraphEdgeData){0}, sizeof edge->data) == 0;
}

cudaError_t hd_cuda_remove_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                                 const cudaGraphNode_t *to, const cudaGraphEdgeData *data,
                                 size_t count)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_TRY(check_ends(cuda, graph, from, to, count));
    for (size_t i = 0; i < count; i++) {
        hd_cuda_node *node = (hd_cuda_node *)to[i];
        hd_cuda_edge *edge = find_edge((hd_cuda_node *)from[i], node);
        HD_CUDA_REQUIRE(edge && has_data(edge, data ? &data[i] : NULL), cudaErrorInvalidValue);
        memmove(edge, edge + 1,
                (size_t)(&node->edges.items[--node->edges.count] - edge) * sizeof *edge);
    }
    return cudaSuccess;
}

/* ---- Listing. With no arrays the program asks how many there are. Otherwise it gets as many as
 * fit, and NULL in the places that are left. */

typedef struct {
    cudaGraphNode_t *from, *to;
    cudaGraphEdgeData *data;
    size_t room, count;
    bool lossy; /* an edge has data, and the program no array for it */
} listing;

static void put(listing *list, size_t at, const hd_cuda_edge *edge, const hd_cuda_node *to)
{
    if (list->from)
        list->from[at] = (cudaGraphNode_t)edge->from;
    if (list->to)
        list->to[at] = (cudaGraphNode_t)to;
    if (list->data)
        list->data[at] = edge->data;
}

static void note(listing *list, const hd_cuda_edge *edge, const hd_cuda_node *to)
{
    if ((list->from || list->to) && list->count < list->room) {
        put(list, list->count, edge, to);
        list->lossy = list->lossy || (!list->data && !has_data(edge, NULL));
    }
    list->count++;
}

static cudaError_t finish(listing *list, size_t *count)
{
    const bool fills = list->from || list->to;
    for (size_t i = list->count; fills && i < list->room; i++)
        put(list, i, &(hd_cuda_edge){0}, NULL);
    *count = fills ? hd_min(list->count, list->room) : list->count;
    HD_CUDA_REQUIRE(!list->lossy, cudaErrorLossyQuery);
    return cudaSuccess;
}

static cudaError_t list_nodes(cudaGraph_t graph, bool roots_only, cudaGraphNode_t *nodes,
                              size_t *count)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(count, cudaErrorInvalidValue);
    hd_cuda_graph *found;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, graph, &found));
    listing list = {.to = nodes, .room = *count};
    for (size_t i = 0; i < found->nodes.count; i++)
        if (!roots_only || !found->nodes.items[i]->edges.count)
            note(&list, &(hd_cuda_edge){0}, found->nodes.items[i]);
    return finish(&list, count);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *numNodes)
{
    return list_nodes(graph, false, nodes, numNodes);
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *pRootNodes,
                                  size_t *pNumRootNodes)
{
    return list_nodes(graph, true, pRootNodes, pNumRootNodes);
}

/* The edges into `nodes`: all, or those that come from `only`. */
static cudaError_t list_edges(const hd_cuda_nodes *nodes, const hd_cuda_node *only, listing list,
                              size_t *count)
{
    HD_CUDA_REQUIRE(count && (list.from || list.to || !list.data), cudaErrorInvalidValue);
    list.room = *count;
    for (size_t i = 0; i < nodes->count; i++) {
        const hd_cuda_node *node = nodes->items[i];
        for (size_t e = 0; e < node->edges.count; e++)
            if (!only || node->edges.items[e].from == only)
                note(&list, &node->edges.items[e], node);
    }
    return finish(&list, count);
}

cudaError_t hd_cuda_get_edges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              cudaGraphEdgeData *data, size_t *count)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_graph *found;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, graph, &found));
    return list_edges(&found->nodes, NULL, (listing){.from = from, .to = to, .data = data}, count);
}

cudaError_t hd_cuda_get_dependencies(cudaGraphNode_t node, cudaGraphNode_t *dependencies,
                                     cudaGraphEdgeData *data, size_t *count)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_node *found;
    HD_CUDA_TRY(hd_cuda_find_node(cuda, node, &found));
    return list_edges(&(hd_cuda_nodes){.items = &found, .count = 1}, NULL,
                      (listing){.from = dependencies, .data = data}, count);
}

cudaError_t hd_cuda_get_dependents(cudaGraphNode_t node, cudaGraphNode_t *dependents,
                                   cudaGraphEdgeData *data, size_t *count)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_node *found;
    HD_CUDA_TRY(hd_cuda_find_node(cuda, node, &found));
    return list_edges(&found->graph->nodes, found, (listing){.to = dependents, .data = data},
                      count);
}

/* ---- Sorting: depth first, without recursion, since a graph may be one very long chain */

typedef struct {
    enum { UNSEEN, OPEN, PLACED } state;
    size_t edges_followed;
    hd_cuda_node *reached_from;
} visit;

static cudaError_t place_with_dependencies(hd_cuda_node *node, visit *visits)
{
    while (node) {
        visit *at = &visits[node->index];
        at->state = OPEN;
        if (at->edges_followed == node->edges.count) {
            at->state = PLACED;
            HD_CUDA_REQUIRE(hd_list_push(&node->graph->order, node), cudaErrorMemoryAllocation);
            node = at->reached_from;
            continue;
        }
        hd_cuda_node *next = node->edges.items[at->edges_followed++].from;
        if (visits[next->index].state == OPEN)
            return hd_cuda_warn(node->device, cudaErrorInvalidValue,
                                "a graph's dependencies form a cycle");
        if (visits[next->index].state == UNSEEN) {
            visits[next->index].reached_from = node;
            node = next;
        }
    }
    return cudaSuccess;
}

cudaError_t hd_cuda_sort_graph(hd_cuda_graph *graph)
{
    visit *visits = calloc(graph->nodes.count + 1, sizeof *visits);
    HD_CUDA_REQUIRE(visits, cudaErrorMemoryAllocation);
    graph->order.count = 0;
    cudaError_t status = cudaSuccess;
    for (size_t i = 0; !status && i < graph->nodes.count; i++) {
        hd_cuda_node *node = graph->nodes.items[i];
        if (visits[i].state == UNSEEN)
            status = place_with_dependencies(node, visits);
        HD_CUDA_EACH_INNER(inner, node)
            status = status ? status : hd_cuda_sort_graph(inner);
    }
    free(visits);
    return status;
}
