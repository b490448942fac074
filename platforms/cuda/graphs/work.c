/* What each kind of node keeps, and what it does when its graph is launched. */
#include "platforms/cuda/arrays.h"
#include "platforms/cuda/graphs/graph.h"
#include "platforms/cuda/memory.h"

#include <stdlib.h>
#include <string.h>

/* ---- Keeping */

/* The driver's other way to pass arguments: one buffer, laid out as the kernel takes them. */
static const uint8_t *packed_arguments(void *const *extra)
{
    enum { END, BUFFER };
    for (; extra && (uintptr_t)extra[0] != END; extra += 2)
        if ((uintptr_t)extra[0] == BUFFER)
            return extra[1];
    return NULL;
}

/* The pointers, and after them the values, are one allocation. */
static cudaError_t keep_kernel(hd_cuda *device, struct cudaKernelNodeParams *launch)
{
    const hd_kernel *kernel;
    HD_CUDA_TRY(hd_cuda_check_kernel(device, launch, &kernel));
    const uint8_t *packed = packed_arguments(launch->extra);
    HD_CUDA_REQUIRE(!kernel->parameter_count || !launch->kernelParams != !packed,
                    cudaErrorInvalidValue);
    const size_t table_bytes = hd_round_up((kernel->parameter_count + 1) * sizeof(void *), 16);
    void **pointers = calloc(1, table_bytes + kernel->parameter_bytes);
    HD_CUDA_REQUIRE(pointers, cudaErrorMemoryAllocation);
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const size_t offset = kernel->parameters[i].offset;
        pointers[i] = (uint8_t *)pointers + table_bytes + offset;
        memcpy(pointers[i], packed ? packed + offset : launch->kernelParams[i],
               kernel->parameters[i].size);
    }
    launch->kernelParams = pointers;
    launch->extra = NULL;
    return cudaSuccess;
}

static cudaError_t box_of(const hd_cuda_work *work, hd_cuda_box *box)
{
    box->kind = work->copy.parameters.kind;
    return hd_cuda_describe_copy(&work->copy.parameters, &box->to, &box->from, &box->extent);
}

static cudaError_t keep_child(hd_cuda *device, hd_cuda_work *work)
{
    hd_cuda_graph *given, *child;
    HD_CUDA_TRY(hd_cuda_find_graph(device, work->child.graph, &given));
    HD_CUDA_REQUIRE(!work->child.is_moved || !(given->is_child || given->in_capture),
                    cudaErrorInvalidValue);
    if (work->child.is_moved)
        child = given;
    else
        HD_CUDA_TRY(hd_cuda_clone_graph(given, &child));
    child->is_child = true;
    work->child.graph = (cudaGraph_t)child;
    work->child.is_moved = false;
    return cudaSuccess;
}

static cudaError_t reserve(hd_cuda *cuda, struct cudaMemAllocNodeParams *allocation)
{
    HD_CUDA_REQUIRE(allocation->bytesize &&
                        allocation->poolProps.allocType == cudaMemAllocationTypePinned,
                    cudaErrorInvalidValue);
    hd_cuda *device;
    hd_cuda_pool *pool;
    HD_CUDA_TRY(hd_cuda_find_location(cuda, allocation->poolProps.location, &device));
    HD_CUDA_TRY(hd_cuda_graph_pool(device, &pool));
    HD_CUDA_TRY(hd_cuda_grant_access(pool, allocation->accessDescs, allocation->accessDescCount));
    return hd_cuda_reserve(device, allocation->bytesize, &allocation->dptr);
}

/* One that has an address is a clone's. */
static cudaError_t keep_allocation(hd_cuda *cuda, struct cudaMemAllocNodeParams *allocation)
{
    if (allocation->dptr)
        HD_CUDA_REQUIRE(hd_cuda_hold(cuda, allocation->dptr), cudaErrorInvalidValue);
    else
        HD_CUDA_TRY(reserve(cuda, allocation));
    const size_t bytes = allocation->accessDescCount * sizeof *allocation->accessDescs;
    void *grants = bytes ? malloc(bytes) : NULL;
    if (bytes && !grants) {
        hd_cuda_let_go(cuda, allocation->dptr);
        return hd_cuda_raise(cudaErrorMemoryAllocation);
    }
    allocation->accessDescs = grants ? memcpy(grants, allocation->accessDescs, bytes) : NULL;
    return cudaSuccess;
}

cudaError_t hd_cuda_keep_work(hd_cuda *device, hd_cuda_work *work)
{
    hd_cuda_box box;
    switch (work->type) {
    case cudaGraphNodeTypeKernel:
        return keep_kernel(device, &work->kernel);
    case cudaGraphNodeTypeMemcpy:
        HD_CUDA_TRY(box_of(work, &box));
        return hd_cuda_check_copy(device, &box);
    case cudaGraphNodeTypeMemset:
        return hd_cuda_check_fill(device, &work->fill);
    case cudaGraphNodeTypeHost:
        HD_CUDA_REQUIRE(work->host.fn, cudaErrorInvalidValue);
        return cudaSuccess;
    case cudaGraphNodeTypeGraph:
        return keep_child(device, work);
    case cudaGraphNodeTypeEmpty:
        return cudaSuccess;
    case cudaGraphNodeTypeWaitEvent:
    case cudaGraphNodeTypeEventRecord:
        HD_CUDA_REQUIRE(hd_table_find(&device->process->events, work->event),
                        cudaErrorInvalidValue);
        return cudaSuccess;
    case cudaGraphNodeTypeMemAlloc:
        return keep_allocation(device, &work->allocation);
    case cudaGraphNodeTypeMemFree:
        HD_CUDA_REQUIRE(hd_cuda_hold(device, work->freed), cudaErrorInvalidValue);
        return cudaSuccess;
    case cudaGraphNodeTypeConditional:
        return hd_cuda_keep_bodies(device, &work->conditional);
    case cudaGraphNodeTypeExtSemaphoreSignal:
    case cudaGraphNodeTypeExtSemaphoreWait:
        return hd_cuda_unsupported("a graph node for an external semaphore");
    default:
        return hd_cuda_raise(cudaErrorInvalidValue);
    }
}

void hd_cuda_drop_work(hd_cuda *device, hd_cuda_work *work)
{
    if (work->type == cudaGraphNodeTypeKernel) {
        free(work->kernel.kernelParams);
    } else if (work->type == cudaGraphNodeTypeGraph) {
        hd_cuda_free_graph((hd_cuda_graph *)work->child.graph);
    } else if (work->type == cudaGraphNodeTypeConditional) {
        hd_cuda_drop_bodies(&work->conditional);
    } else if (work->type == cudaGraphNodeTypeMemAlloc) {
        free((void *)work->allocation.accessDescs);
        hd_cuda_let_go(device, work->allocation.dptr);
    } else if (work->type == cudaGraphNodeTypeMemFree) {
        hd_cuda_let_go(device, work->freed);
    }
}

cudaError_t hd_cuda_replace_work(hd_cuda_node *node, hd_cuda_work work)
{
    HD_CUDA_REQUIRE(work.type == node->work.type, cudaErrorInvalidValue);
    HD_CUDA_TRY(hd_cuda_keep_work(node->device, &work));
    hd_cuda_drop_work(node->device, &node->work);
    node->work = work;
    return cudaSuccess;
}

/* ---- Doing */

static cudaError_t queue_event(hd_cuda_queue queue, const hd_cuda_work *work)
{
    hd_cuda_event *event;
    HD_CUDA_TRY(hd_cuda_find_event(queue.device, work->event, &event));
    return work->type == cudaGraphNodeTypeEventRecord ? hd_cuda_record(queue, event)
                                                      : hd_cuda_await(queue, event->marker);
}

cudaError_t hd_cuda_queue_work(hd_cuda_queue queue, const hd_cuda_node *node)
{
    const hd_cuda_work *work = &node->work;
    hd_cuda_box box;
    switch (work->type) {
    case cudaGraphNodeTypeKernel:
        return hd_cuda_queue_kernel(queue, &work->kernel, &node->hints);
    case cudaGraphNodeTypeMemcpy:
        HD_CUDA_TRY(box_of(work, &box));
        return hd_cuda_queue_copy(queue, &box);
    case cudaGraphNodeTypeMemset:
        return hd_cuda_queue_fill(queue, &work->fill);
    case cudaGraphNodeTypeHost:
        return hd_cuda_queue_host_function(queue, work->host);
    case cudaGraphNodeTypeWaitEvent:
    case cudaGraphNodeTypeEventRecord:
        return queue_event(queue, work);
    case cudaGraphNodeTypeMemAlloc:
        return hd_cuda_make_live(queue.device, work->allocation.dptr);
    case cudaGraphNodeTypeMemFree:
        return hd_cuda_queue_free(queue, work->freed);
    default:
        return cudaSuccess;
    }
}
