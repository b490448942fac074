/* Conditional nodes: if, while and switch. What to run is known only when the launch gets there, so
 * a call in the stream decides, queues the body, and at last lets the node's queue go on.
 * Not modelled: any time for the decision. */
#include "platforms/cuda/graphs/graph.h"
#include "platforms/gpu/services/services.h"

#include <stdlib.h>

enum { SWITCH = 2 }; /* which older toolkits do not name */

/* ---- Conditions */

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *pHandle_out,
                                             cudaGraph_t graph, unsigned defaultLaunchValue,
                                             unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(pHandle_out && flags <= cudaGraphCondAssignDefault, cudaErrorInvalidValue);
    hd_cuda_graph *owner;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, graph, &owner));
    const hd_cuda_default made = {cuda, hd_gpu_new_condition(cuda->gpu), defaultLaunchValue};
    HD_CUDA_REQUIRE(made.handle && (!flags || hd_list_push(&owner->defaults, made)),
                    cudaErrorMemoryAllocation);
    *pHandle_out = made.handle;
    return cudaSuccess;
}

cudaError_t hd_cuda_copy_defaults(hd_cuda_graph *to, const hd_cuda_graph *from)
{
    to->defaults.count = 0;
    for (size_t i = 0; i < from->defaults.count; i++)
        HD_CUDA_REQUIRE(hd_list_push(&to->defaults, from->defaults.items[i]),
                        cudaErrorMemoryAllocation);
    return cudaSuccess;
}

static cudaError_t queue_call(hd_cuda_queue queue, void (*function)(void *, bool), void *context)
{
    hd_error error;
    return hd_stream_call(queue.device->gpu, queue.number, function, context, &error)
               ? cudaSuccess
               : hd_cuda_failed(queue.device, &error);
}

static void assign(void *context, bool reached)
{
    hd_cuda_default *given = context;
    if (reached)
        *hd_gpu_condition(given->device->gpu, given->handle) = given->value;
    free(given);
}

static cudaError_t queue_default(hd_cuda_queue queue, hd_cuda_default given)
{
    hd_cuda_default *kept = malloc(sizeof *kept);
    HD_CUDA_REQUIRE(kept, cudaErrorMemoryAllocation);
    *kept = given;
    const cudaError_t status = queue_call(queue, assign, kept);
    if (status)
        free(kept);
    return status;
}

cudaError_t hd_cuda_queue_defaults(hd_cuda_queue queue, const hd_cuda_graph *graph)
{
    for (size_t i = 0; i < graph->defaults.count; i++)
        HD_CUDA_TRY(queue_default(queue, graph->defaults.items[i]));
    for (size_t i = 0; i < graph->nodes.count; i++)
        HD_CUDA_EACH_INNER(inner, graph->nodes.items[i])
            HD_CUDA_TRY(hd_cuda_queue_defaults(queue, inner));
    return cudaSuccess;
}

/* ---- Bodies */

void hd_cuda_drop_bodies(const struct cudaConditionalNodeParams *conditional)
{
    for (size_t i = 0; i < conditional->size; i++)
        hd_cuda_free_graph((hd_cuda_graph *)conditional->phGraph_out[i]);
    free(conditional->phGraph_out);
}

cudaError_t hd_cuda_keep_bodies(hd_cuda *device, struct cudaConditionalNodeParams *conditional)
{
    static const unsigned most_bodies[] = {
        [cudaGraphCondTypeIf] = 2, [cudaGraphCondTypeWhile] = 1, [SWITCH] = UINT16_MAX};
    const struct cudaConditionalNodeParams given = *conditional;
    HD_CUDA_REQUIRE((unsigned)given.type <= SWITCH && given.size &&
                        given.size <= most_bodies[given.type] &&
                        hd_gpu_condition(device->gpu, given.handle),
                    cudaErrorInvalidValue);
    conditional->phGraph_out = calloc(given.size, sizeof(cudaGraph_t));
    HD_CUDA_REQUIRE(conditional->phGraph_out, cudaErrorMemoryAllocation);
    for (conditional->size = 0; conditional->size < given.size; conditional->size++) {
        hd_cuda_graph *body;
        const cudaError_t status =
            given.phGraph_out
                ? hd_cuda_clone_graph((hd_cuda_graph *)given.phGraph_out[conditional->size], &body)
                : hd_cuda_new_graph(device, &body);
        if (status) {
            hd_cuda_drop_bodies(conditional);
            return status;
        }
        body->is_child = true;
        conditional->phGraph_out[conditional->size] = (cudaGraph_t)body;
    }
    return cudaSuccess;
}

cudaError_t hd_cuda_check_bodies(const hd_cuda_graph *graph, bool is_in_body)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const hd_cuda_node *node = graph->nodes.items[i];
        const enum cudaGraphNodeType type = node->work.type;
        if (is_in_body && type > cudaGraphNodeTypeMemset && type != cudaGraphNodeTypeEmpty &&
            !hd_cuda_inner_graph(&node->work, 0))
            return hd_cuda_warn(
                node->device, cudaErrorInvalidValue,
                "the body of a conditional node may hold only kernel, copy, memset, "
                "empty, child graph and conditional nodes");
        HD_CUDA_EACH_INNER(inner, node)
            HD_CUDA_TRY(
                hd_cuda_check_bodies(inner, is_in_body || type == cudaGraphNodeTypeConditional));
    }
    return cudaSuccess;
}

/* ---- Running */

/* One launch's visit to a node. It has its own bodies, since the program may update or destroy the
 * graph meanwhile. */
typedef struct {
    struct cudaConditionalNodeParams conditional;
    hd_cuda_queue queue; /* of the bodies; idle whenever a launch gets to the node */
    int priority;
    hd_marker *gate;                    /* for which the node's own queue waits */
    hd_marker *round_start, *round_end; /* of a loop's latest */
} visit;

static void leave(visit *state)
{
    hd_cuda_drop_bodies(&state->conditional);
    hd_marker_free(state->gate);
    hd_marker_free(state->round_start);
    hd_marker_free(state->round_end);
    free(state);
}

static void finish(void *context, bool reached)
{
    visit *state = context;
    if (reached)
        hd_marker_reach(state->gate);
    leave(state);
}

/* The body to run now, or NULL. */
static hd_cuda_graph *choose(const visit *state)
{
    const struct cudaConditionalNodeParams *conditional = &state->conditional;
    const uint32_t value = *hd_gpu_condition(state->queue.device->gpu, conditional->handle);
    const uint32_t index = (unsigned)conditional->type == SWITCH ? value : !value;
    return index < conditional->size ? (hd_cuda_graph *)conditional->phGraph_out[index] : NULL;
}

/* After a round that took no time the simulator would spin, with no limit or Ctrl-C to end it. */
static cudaError_t check_progress(const visit *state)
{
    uint64_t start, end;
    if (!state->round_end || !hd_marker_reached(state->round_start, &start) ||
        !hd_marker_reached(state->round_end, &end) || start != end)
        return cudaSuccess;
    static const hd_error endless = {HD_ERROR_INPUT,
                                     "the body of a graph's while node ran no kernel, so the loop "
                                     "cannot end; call cudaGraphSetConditional in it"};
    return hd_cuda_refuse(state->queue.device, cudaErrorInvalidValue, &endless);
}

static cudaError_t queue_body(visit *state, hd_cuda_graph *body)
{
    HD_CUDA_TRY(check_progress(state));
    HD_CUDA_TRY(hd_cuda_sort_graph(body));
    HD_CUDA_TRY(hd_cuda_mark(state->queue, &state->round_start));
    HD_CUDA_TRY(hd_cuda_queue_graph(body, state->queue, state->priority));
    return hd_cuda_mark(state->queue, &state->round_end);
}

static void decide(void *context, bool reached)
{
    visit *state = context;
    hd_cuda_graph *body = reached ? choose(state) : NULL;
    if (body) {
        const bool repeats = queue_body(state, body) == cudaSuccess &&
                             state->conditional.type == cudaGraphCondTypeWhile;
        if (queue_call(state->queue, repeats ? decide : finish, state) == cudaSuccess)
            return;
    }
    finish(state, reached);
}

static cudaError_t begin_visit(visit *state, hd_cuda_queue outer)
{
    state->gate = hd_marker_new(outer.device->gpu);
    HD_CUDA_REQUIRE(state->gate, cudaErrorMemoryAllocation);
    return queue_call(outer, decide, state);
}

cudaError_t hd_cuda_queue_conditional(hd_cuda_node *node, int priority)
{
    HD_CUDA_TRY(hd_cuda_ensure_queue(node->device, priority, &node->body_queue));
    visit *state = malloc(sizeof *state);
    HD_CUDA_REQUIRE(state, cudaErrorMemoryAllocation);
    *state = (visit){.conditional = node->work.conditional,
                     .queue = {node->device, node->body_queue},
                     .priority = priority};
    cudaError_t status = hd_cuda_keep_bodies(node->device, &state->conditional);
    if (status)
        free(state);
    else if ((status = begin_visit(state, node->queue)))
        leave(state);
    else
        status = hd_cuda_await(node->queue, state->gate);
    return status;
}
