/* cudaGraphDebugDotPrint: a graph as Graphviz input. Any flag adds the nodes' parameters. */
#include "platforms/cuda/graphs/graph.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const kinds[] = {
    [cudaGraphNodeTypeKernel] = "KERNEL",
    [cudaGraphNodeTypeMemcpy] = "MEMCPY",
    [cudaGraphNodeTypeMemset] = "MEMSET",
    [cudaGraphNodeTypeHost] = "HOST",
    [cudaGraphNodeTypeGraph] = "GRAPH",
    [cudaGraphNodeTypeEmpty] = "EMPTY",
    [cudaGraphNodeTypeWaitEvent] = "EVENT_WAIT",
    [cudaGraphNodeTypeEventRecord] = "EVENT_RECORD",
    [cudaGraphNodeTypeMemAlloc] = "MEM_ALLOC",
    [cudaGraphNodeTypeMemFree] = "MEM_FREE",
    [cudaGraphNodeTypeConditional] = "CONDITIONAL",
};

static void print_parameters(FILE *file, const hd_cuda_work *work)
{
    const struct cudaKernelNodeParams *launch = &work->kernel;
    const struct cudaExtent *extent = &work->copy.parameters.extent;
    if (work->type == cudaGraphNodeTypeKernel)
        fprintf(file, "\\n<<<(%u,%u,%u),(%u,%u,%u),%u>>>", launch->gridDim.x, launch->gridDim.y,
                launch->gridDim.z, launch->blockDim.x, launch->blockDim.y, launch->blockDim.z,
                launch->sharedMemBytes);
    else if (work->type == cudaGraphNodeTypeMemcpy)
        fprintf(file, "\\n%zu x %zu x %zu", extent->width, extent->height, extent->depth);
    else if (work->type == cudaGraphNodeTypeMemset)
        fprintf(file, "\\n%zu x %zu of 0x%0*x", work->fill.width, work->fill.height,
                2 * (int)work->fill.elementSize, work->fill.value);
    else if (work->type == cudaGraphNodeTypeMemAlloc)
        fprintf(file, "\\n%zu bytes at %p", work->allocation.bytesize, work->allocation.dptr);
    else if (work->type == cudaGraphNodeTypeMemFree)
        fprintf(file, "\\n%p", work->freed);
}

/* A name in PTX needs no quoting. */
static void print_node(FILE *file, const hd_cuda_node *node, bool verbose)
{
    fprintf(file, "n%" PRIu64 " [label=\"%zu %s", node->id, node->index, kinds[node->work.type]);
    const hd_kernel *kernel;
    if (node->work.type == cudaGraphNodeTypeKernel &&
        hd_cuda_check_kernel(node->device, &node->work.kernel, &kernel) == cudaSuccess)
        fprintf(file, "\\n%s", kernel->name);
    if (verbose)
        print_parameters(file, &node->work);
    fputs("\"];\n", file);
}

static void print_graph(FILE *file, const hd_cuda_graph *graph, bool verbose)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const hd_cuda_node *node = graph->nodes.items[i];
        const bool is_cluster = hd_cuda_inner_graph(&node->work, 0);
        if (is_cluster)
            fprintf(file, "subgraph cluster_%" PRIu64 " {\n", node->id);
        print_node(file, node, verbose);
        HD_CUDA_EACH_INNER(inner, node)
            print_graph(file, inner, verbose);
        if (is_cluster)
            fputs("}\n", file);
        for (size_t e = 0; e < node->edges.count; e++)
            fprintf(file, "n%" PRIu64 " -> n%" PRIu64 ";\n", node->edges.items[e].from->id,
                    node->id);
    }
}

cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char *path, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(path, cudaErrorInvalidValue);
    hd_cuda_graph *found;
    HD_CUDA_TRY(hd_cuda_find_graph(cuda, graph, &found));
    FILE *file = fopen(path, "we");
    if (file) {
        fputs("digraph dot {\nnode [shape=box];\n", file);
        print_graph(file, found, flags);
        fputs("}\n", file);
        const bool written = !ferror(file);
        if (fclose(file) == 0 && written)
            return cudaSuccess;
    }
    return hd_cuda_warn(cuda, cudaErrorOperatingSystem, "cannot write %s: %s", path,
                        strerror(errno));
}
