/* User objects: the program's own resources, kept alive by the graphs that need them. */
#include "platforms/cuda/graphs/graph.h"

#include <limits.h>
#include <stdlib.h>

struct hd_cuda_user_object {
    hd_range handle;
    hd_cuda_process *process;
    cudaHostFn_t destroy;
    void *data;
    uint64_t references;
};

static cudaError_t find(const hd_cuda *cuda, cudaUserObject_t handle, unsigned count,
                        hd_cuda_user_object **object)
{
    *object = hd_table_find(&cuda->process->user_objects, handle);
    HD_CUDA_REQUIRE(*object && (*object)->references && count && count <= INT_MAX,
                    cudaErrorInvalidValue);
    return cudaSuccess;
}

/* Graphs may still name an object that the program has released too often, so it is only emptied.
 */
static void release(hd_cuda_user_object *object, uint64_t count)
{
    if (!object->references || !count)
        return;
    object->references -= hd_min(count, object->references);
    if (!object->references && !object->process->exiting)
        hd_cuda_call_program(object->destroy, object->data);
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t *object_out, void *ptr, cudaHostFn_t destroy,
                                 unsigned initialRefcount, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(object_out && destroy && initialRefcount && initialRefcount <= INT_MAX &&
                        flags == cudaUserObjectNoDestructorSync,
                    cudaErrorInvalidValue);
    hd_cuda_user_object *made =
        hd_table_add(&cuda->process->user_objects, (hd_range){0}, sizeof *made);
    HD_CUDA_REQUIRE(made, cudaErrorMemoryAllocation);
    *made = (hd_cuda_user_object){made->handle, cuda->process, destroy, ptr, initialRefcount};
    *object_out = (cudaUserObject_t)made;
    return cudaSuccess;
}

cudaError_t cudaUserObjectRetain(cudaUserObject_t object, unsigned count)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_user_object *found;
    HD_CUDA_TRY(find(cuda, object, count, &found));
    found->references += count;
    return cudaSuccess;
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_user_object *found;
    HD_CUDA_TRY(find(cuda, object, count, &found));
    HD_CUDA_REQUIRE(count <= found->references, cudaErrorInvalidValue);
    release(found, count);
    return cudaSuccess;
}

/* ---- The references that graphs hold */

static hd_cuda_holding *holding_of(const hd_cuda_graph *graph, const hd_cuda_user_object *object)
{
    for (size_t i = 0; i < graph->holdings.count; i++)
        if (graph->holdings.items[i].object == object)
            return &graph->holdings.items[i];
    return NULL;
}

static cudaError_t hold(hd_cuda_graph *graph, hd_cuda_holding more, bool is_moved)
{
    hd_cuda_holding *holding = holding_of(graph, more.object);
    if (holding)
        holding->count += more.count;
    else
        HD_CUDA_REQUIRE(hd_list_push(&graph->holdings, more), cudaErrorMemoryAllocation);
    if (!is_moved)
        more.object->references += more.count;
    return cudaSuccess;
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(flags <= cudaGraphUserObjectMove, cudaErrorInvalidValue);
    hd_cuda_graph *holder;
    hd_cuda_user_object *found;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, graph, &holder));
    HD_CUDA_TRY(find(cuda, object, count, &found));
    return hold(holder, (hd_cuda_holding){found, count}, flags);
}

cudaError_t cudaGraphReleaseUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_graph *holder;
    hd_cuda_user_object *found;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, graph, &holder));
    HD_CUDA_TRY(find(cuda, object, count, &found));
    hd_cuda_holding *holding = holding_of(holder, found);
    HD_CUDA_REQUIRE(holding && count <= holding->count, cudaErrorInvalidValue);
    holding->count -= count;
    release(found, count);
    return cudaSuccess;
}

cudaError_t hd_cuda_share_holdings(hd_cuda_graph *to, const hd_cuda_graph *from)
{
    for (size_t i = 0; i < from->holdings.count; i++)
        HD_CUDA_TRY(hold(to, from->holdings.items[i], false));
    return cudaSuccess;
}

void hd_cuda_drop_holdings(hd_cuda_graph *graph)
{
    for (size_t i = 0; i < graph->holdings.count; i++)
        release(graph->holdings.items[i].object, graph->holdings.items[i].count);
    free(graph->holdings.items);
    graph->holdings = (__typeof__(graph->holdings)){0};
}

static void release_after_launch(void *object, bool reached)
{
    if (reached)
        release(object, 1);
}

cudaError_t hd_cuda_hold_until(hd_cuda_queue queue, const hd_cuda_graph *graph)
{
    hd_error error;
    for (size_t i = 0; i < graph->holdings.count; i++) {
        hd_cuda_user_object *object = graph->holdings.items[i].object;
        if (!graph->holdings.items[i].count)
            continue;
        if (!hd_stream_call(queue.device->gpu, queue.number, release_after_launch, object, &error))
            return hd_cuda_failed(queue.device, &error);
        object->references++;
    }
    return cudaSuccess;
}
