/* Graphs. A cudaGraph_t and a cudaGraphNode_t point at these, and an executable graph is a clone.
 * Not implemented: external semaphores, and launches from the device. */
#pragma once

#include "platforms/cuda/work.h"

typedef struct hd_cuda_graph hd_cuda_graph;
typedef struct hd_cuda_user_object hd_cuda_user_object;

/* Whatever its data says, it waits for all of `from`. */
typedef struct {
    hd_cuda_node *from;
    cudaGraphEdgeData data;
} hd_cuda_edge;

struct hd_cuda_node {
    hd_range handle;
    hd_cuda_graph *graph;
    size_t index;        /* in the graph */
    uint64_t id, origin; /* its own, and that of the node that it is a clone of */
    HD_LIST(hd_cuda_edge) edges;
    hd_cuda *device;
    hd_cuda_work work; /* it owns the arguments, the inner graphs and the grants of access */
    hd_cuda_hints hints;

    /* In an executable graph. */
    bool disabled;
    hd_stream own_queue;  /* for the branch that it starts, or 0 */
    hd_stream body_queue; /* likewise, for a conditional node's bodies */
    hd_cuda_queue queue;  /* in the latest launch, */
    hd_marker *done;      /* its end there, */
    bool continued;       /* and whether a later node follows it in that queue */
};

typedef struct {
    hd_cuda_user_object *object;
    uint64_t count;
} hd_cuda_holding;

/* What each launch of a graph sets one of its conditions to. */
typedef struct {
    hd_cuda *device;
    uint64_t handle;
    uint32_t value;
} hd_cuda_default;

struct hd_cuda_graph {
    hd_range handle;
    hd_cuda *device;     /* any, to reach the process by */
    hd_cuda_nodes nodes; /* in the order in which they were added */
    hd_cuda_nodes order; /* each after its dependencies, once hd_cuda_sort_graph has run */
    HD_LIST(hd_cuda_holding) holdings;
    HD_LIST(hd_cuda_default) defaults;
    bool is_child, in_capture;
};

/* ---- graph.c */

cudaError_t hd_cuda_find_graph(const hd_cuda *cuda, cudaGraph_t handle, hd_cuda_graph **graph);
cudaError_t hd_cuda_find_node(const hd_cuda *cuda, cudaGraphNode_t handle, hd_cuda_node **node);
/* All `count` must be nodes of the graph. */
cudaError_t hd_cuda_check_nodes(const hd_cuda_graph *graph, const cudaGraphNode_t *nodes,
                                size_t count);

cudaError_t hd_cuda_new_graph(hd_cuda *cuda, hd_cuda_graph **graph);
cudaError_t hd_cuda_clone_graph(const hd_cuda_graph *original, hd_cuda_graph **clone);
void hd_cuda_free_graph(hd_cuda_graph *graph);

/* A node for `device` with a copy of the work. A new allocation gets its address, in both. */
cudaError_t hd_cuda_new_node(hd_cuda_graph *graph, hd_cuda *device, hd_cuda_work *work,
                             hd_cuda_node **node);
/* The clone of `original` in a graph or its children, or NULL. */
hd_cuda_node *hd_cuda_find_clone(const hd_cuda_graph *graph, const hd_cuda_node *original);
cudaError_t hd_cuda_add_edge(hd_cuda_node *from, hd_cuda_node *to, const cudaGraphEdgeData *data);

/* Its children too. Fails if there is a cycle. */
cudaError_t hd_cuda_sort_graph(hd_cuda_graph *graph);

/* The graphs inside a node are a child graph, or the bodies of a conditional one. NULL after the
 * last. */
static inline hd_cuda_graph *hd_cuda_inner_graph(const hd_cuda_work *work, size_t index)
{
    if (work->type == cudaGraphNodeTypeConditional && index < work->conditional.size)
        return (hd_cuda_graph *)work->conditional.phGraph_out[index];
    return work->type == cudaGraphNodeTypeGraph && !index ? (hd_cuda_graph *)work->child.graph
                                                          : NULL;
}

/* Declares `inner` as each of those in turn, and `inner_index` as its number. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration */
#define HD_CUDA_EACH_INNER(inner, node)                                                       \
    for (size_t inner##_index = 0; hd_cuda_inner_graph(&(node)->work, inner##_index);         \
         inner##_index++)                                                                     \
        for (hd_cuda_graph *inner = hd_cuda_inner_graph(&(node)->work, inner##_index); inner; \
             inner = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- work.c */

/* Checks the work, and replaces what it points at by copies of its own. */
cudaError_t hd_cuda_keep_work(hd_cuda *device, hd_cuda_work *work);
void hd_cuda_drop_work(hd_cuda *device, hd_cuda_work *work);
/* The node keeps its type, and stays as it was if this fails. */
cudaError_t hd_cuda_replace_work(hd_cuda_node *node, hd_cuda_work work);
/* For any node that has no graph inside. */
cudaError_t hd_cuda_queue_work(hd_cuda_queue queue, const hd_cuda_node *node);

/* ---- conditional.c */

/* Gives a new node empty bodies, and one that has bodies clones of them. */
cudaError_t hd_cuda_keep_bodies(hd_cuda *device, struct cudaConditionalNodeParams *conditional);
void hd_cuda_drop_bodies(const struct cudaConditionalNodeParams *conditional);
/* Whether the bodies in a graph, at any depth, hold only what CUDA allows there. */
cudaError_t hd_cuda_check_bodies(const hd_cuda_graph *graph, bool is_in_body);
/* Replaces the defaults of `to`. */
cudaError_t hd_cuda_copy_defaults(hd_cuda_graph *to, const hd_cuda_graph *from);
/* Those of its inner graphs too. */
cudaError_t hd_cuda_queue_defaults(hd_cuda_queue queue, const hd_cuda_graph *graph);
cudaError_t hd_cuda_queue_conditional(hd_cuda_node *node, int priority);

/* ---- executable.c */

/* The graph is sorted. `trunk` goes on when all of it is done. */
cudaError_t hd_cuda_queue_graph(const hd_cuda_graph *graph, hd_cuda_queue trunk, int priority);

cudaError_t hd_cuda_set_executable_work(cudaGraphExec_t executable, cudaGraphNode_t node,
                                        hd_cuda_work work);

/* ---- user_objects.c */

/* `to` holds each object of `from` as many times more. */
cudaError_t hd_cuda_share_holdings(hd_cuda_graph *to, const hd_cuda_graph *from);
void hd_cuda_drop_holdings(hd_cuda_graph *graph);
/* Keeps the graph's objects until the queue gets here. */
cudaError_t hd_cuda_hold_until(hd_cuda_queue queue, const hd_cuda_graph *graph);
