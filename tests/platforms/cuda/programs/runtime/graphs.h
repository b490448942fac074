// Graphs, built node by node and by capture.
#pragma once

#include "common.h"

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

using Node = cudaGraphNode_t;
using Nodes = std::vector<Node>;

static cudaGraph_t new_graph()
{
    cudaGraph_t graph;
    OK(cudaGraphCreate(&graph, 0));
    return graph;
}

static cudaKernelNodeParams one_thread(void *kernel, void **arguments)
{
    return {kernel, dim3(1), dim3(1), 0, arguments, nullptr};
}

static Node add_append(cudaGraph_t graph, Nodes after, int *value, int digit)
{
    void *arguments[] = {&value, &digit};
    cudaKernelNodeParams launch = one_thread((void *)append, arguments);
    Node node;
    OK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &launch));
    return node;
}

static cudaError_t connect(cudaGraph_t graph, Node from, Node to)
{
#if CUDART_VERSION < 13000
    return cudaGraphAddDependencies(graph, &from, &to, 1);
#else
    return cudaGraphAddDependencies(graph, &from, &to, nullptr, 1);
#endif
}

static size_t edges_of(cudaGraph_t graph)
{
    size_t count;
#if CUDART_VERSION < 13000
    OK(cudaGraphGetEdges(graph, nullptr, nullptr, &count));
#else
    OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
#endif
    return count;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0)
{
    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, graph, flags));
    return executable;
}

// What the graph makes of a value that starts as 0.
static int result_of(cudaGraphExec_t executable, int *value)
{
    *value = 0;
    OK(cudaGraphLaunch(executable, 0));
    OK(cudaStreamSynchronize(0));
    return *value;
}

template <class Calls> static cudaGraph_t capture(cudaStream_t stream, Calls calls)
{
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    calls();
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

// Takes one ticket as it starts, and one as it ends.
static __global__ void take_tickets(int *next, int *tickets, int delay)
{
    tickets[0] = atomicAdd(next, 1);
    while (delay--)
        atomicAdd(next, 0);
    tickets[1] = atomicAdd(next, 1);
}

CASE(graph_nodes_of_random_shapes_start_after_their_dependencies_end)
{
    constexpr int NODES = 12;
    std::mt19937 random(3);
    int *next = zeroed(), *tickets = managed(2 * NODES);
    for (int round = 0; round < 4; round++) {
        cudaGraph_t graph = new_graph();
        Node nodes[NODES];
        for (int i = 0; i < NODES; i++) {
            int *mine = tickets + 2 * i, delay = random() % 40;
            void *arguments[] = {&next, &mine, &delay};
            cudaKernelNodeParams launch = one_thread((void *)take_tickets, arguments);
            OK(cudaGraphAddKernelNode(&nodes[i], graph, nullptr, 0, &launch));
        }
        std::vector<std::pair<int, int>> edges; // from later nodes to earlier ones
        for (int from = 0; from < NODES; from++)
            for (int to = 0; to < from; to++)
                if (random() % 5 == 0) {
                    OK(connect(graph, nodes[from], nodes[to]));
                    edges.push_back({from, to});
                }
        EXPECT(edges_of(graph) == edges.size());
        cudaGraphExec_t executable = instantiate(graph);
        OK(cudaGraphDestroy(graph));
        cudaStream_t second = new_stream(cudaStreamNonBlocking);
        OK(cudaGraphLaunch(executable, new_stream(cudaStreamNonBlocking)));
        OK(cudaGraphLaunch(executable, second));
        OK(cudaGraphExecDestroy(executable));
        OK(cudaStreamSynchronize(second));
        for (auto [from, to] : edges)
            EXPECT(tickets[2 * from + 1] < tickets[2 * to]);
        EXPECT(*std::min_element(tickets, tickets + 2 * NODES) == (4 * round + 2) * NODES);
    }
}

CASE(graph_branches_run_at_once)
{
    int *words = zeroed(64), *result = words + 32;
    cudaGraph_t graph = new_graph();
    void *arguments[] = {&words, &result};
    cudaKernelNodeParams launch = one_thread((void *)wait_for, arguments);
    Node waiter;
    OK(cudaGraphAddKernelNode(&waiter, graph, nullptr, 0, &launch));
    add_append(graph, {}, words, 6);
    OK(cudaGraphLaunch(instantiate(graph), 0));
    EXPECT(fetch(result) == 6);
}

__device__ int stored;

CASE(graph_nodes_of_every_kind_do_their_work_at_each_launch)
{
    int *device = zeroed(4), input = 0, output[4];
    cudaEvent_t event = new_event();
    cudaGraph_t graph = new_graph(), child = new_graph();
    add_append(child, {add_append(child, {}, device, 2)}, device, 3);
    const cudaMemsetParams fill = {device + 1, 8, 0xABCD, 2, 2, 2};
    const cudaHostNodeParams call = {[](void *value) { ++*(int *)value; }, &input};
    Node n[9];
    OK(cudaGraphAddHostNode(&n[0], graph, nullptr, 0, &call));
    OK(cudaGraphAddMemcpyNodeToSymbol(&n[1], graph, &n[0], 1, stored, &input, 4, 0, up));
    OK(cudaGraphAddMemcpyNodeFromSymbol(&n[2], graph, &n[1], 1, device, stored, 4, 0,
                                        cudaMemcpyDeviceToDevice));
    OK(cudaGraphAddChildGraphNode(&n[3], graph, &n[2], 1, child));
    OK(cudaGraphAddMemsetNode(&n[4], graph, nullptr, 0, &fill));
    OK(cudaGraphAddEmptyNode(&n[5], graph, &n[3], 2));
    OK(cudaGraphAddEventWaitNode(&n[6], graph, &n[5], 1, new_event()));
    OK(cudaGraphAddMemcpyNode1D(&n[7], graph, &n[6], 1, output, device, sizeof output, down));
    OK(cudaGraphAddEventRecordNode(&n[8], graph, &n[7], 1, event));
    OK(cudaGraphDestroy(child));
    cudaGraphExec_t executable = instantiate(graph);
    for (int expected : {123, 223}) {
        OK(cudaGraphLaunch(executable, new_stream()));
        OK(cudaEventSynchronize(event));
        EXPECT(output[0] == expected && output[2] == 0);
        EXPECT(output[1] == (int)0xABCDABCD && output[3] == output[1]);
    }
    cudaMemsetParams kept;
    OK(cudaGraphMemsetNodeGetParams(n[4], &kept));
    EXPECT(kept.value == fill.value && kept.dst == fill.dst);
    GIVES(cudaErrorInvalidValue, cudaGraphMemsetNodeGetParams(n[0], &kept));

    OK(cudaGraphDebugDotPrint(graph, "graph.dot", cudaGraphDebugDotFlagsVerbose));
    std::stringstream dot;
    dot << std::ifstream("graph.dot").rdbuf();
    const std::string text = dot.str();
    size_t arrows = 0;
    for (size_t at = 0; (at = text.find(" -> ", at + 1)) != text.npos;)
        arrows++;
    EXPECT(arrows == 8 + 1 && text.find("append") != text.npos);
}

CASE(graph_clones_and_executables_change_independently)
{
    int *value = managed(), nine = 9;
    cudaGraph_t graph = new_graph(), clone;
    Node first = add_append(graph, {}, value, 1), second = add_append(graph, {first}, value, 2);
    cudaGraphExec_t executable = instantiate(graph);
    OK(cudaGraphClone(&clone, graph));
    void *arguments[] = {&value, &nine};
    cudaKernelNodeParams launch = one_thread((void *)append, arguments);
    Node twin;
    OK(cudaGraphNodeFindInClone(&twin, first, clone));
    OK(cudaGraphKernelNodeSetParams(twin, &launch));
    EXPECT(result_of(executable, value) == 12);
    OK(cudaGraphExecKernelNodeSetParams(executable, second, &launch));
    EXPECT(result_of(executable, value) == 19);
    cudaGraphExecUpdateResultInfo verdict;
    OK(cudaGraphExecUpdate(executable, clone, &verdict));
    EXPECT(result_of(executable, value) == 92);
    OK(cudaGraphNodeSetEnabled(executable, second, 0));
    EXPECT(result_of(executable, value) == 9);
    OK(cudaGraphDestroyNode(twin));
    EXPECT(edges_of(clone) == 0);
    GIVES(cudaErrorGraphExecUpdateFailure, cudaGraphExecUpdate(executable, clone, &verdict));
    EXPECT(verdict.result == cudaGraphExecUpdateErrorTopologyChanged);
    GIVES(cudaErrorInvalidValue, connect(graph, first, second));
    OK(connect(graph, second, first));
    GIVES(cudaErrorInvalidValue, cudaGraphInstantiate(&executable, graph));
}

CASE(graph_memory_is_live_from_a_launch_to_its_free)
{
    int *value = managed(), *scratch, *kept;
    cudaStream_t stream = new_stream();
    cudaGraph_t graph = capture(stream, [&] {
        OK(cudaMallocAsync(&scratch, 256, stream));
        OK(cudaMallocAsync(&kept, 512, stream));
        OK(cudaMemsetAsync(scratch, 0, 256, stream));
        append<<<1, 1, 0, stream>>>(scratch, 7);
        add<<<1, 1, 0, stream>>>(value, scratch, 1);
        OK(cudaFreeAsync(scratch, stream));
    });
    auto figure = [](cudaGraphMemAttributeType which) {
        uint64_t bytes;
        OK(cudaDeviceGetGraphMemAttribute(0, which, &bytes));
        return bytes;
    };
    cudaGraphExec_t plain = instantiate(graph);
    cudaGraphExec_t freeing = instantiate(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    OK(cudaGraphDestroy(graph));
    GIVES(cudaErrorInvalidValue, cudaFree(kept));
    EXPECT(result_of(plain, value) == 7 && figure(cudaGraphMemAttrUsedMemCurrent) == 512);
    GIVES(cudaErrorInvalidValue, cudaGraphLaunch(plain, stream));
    EXPECT(result_of(freeing, value) == 7);
    OK(cudaFree(kept));
    EXPECT(result_of(plain, value) == 7);
    OK(cudaGraphExecDestroy(plain));
    OK(cudaGraphExecDestroy(freeing));
    EXPECT(figure(cudaGraphMemAttrReservedMemCurrent) == 512);
    OK(cudaFree(kept));
    EXPECT(figure(cudaGraphMemAttrReservedMemCurrent) == 0);
}

CASE(graph_keeps_a_user_object_until_its_last_launch_ends)
{
    int *value = managed();
    cudaGraph_t graph = new_graph();
    add_append(graph, {}, value, 1);
    cudaUserObject_t object;
    OK(cudaUserObjectCreate(
        &object, value, [](void *data) { *(int *)data = *(int *)data * 10 + 2; }, 1,
        cudaUserObjectNoDestructorSync));
    OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    cudaGraphExec_t executable = instantiate(graph);
    OK(cudaGraphDestroy(graph));
    OK(cudaGraphLaunch(executable, 0));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaDeviceSynchronize());
    EXPECT(*value == 12);
}

CASE(capture_forks_and_joins_by_events_and_runs_nothing)
{
    int *values = managed(64), *other = values + 32;
    cudaStream_t origin = cudaStreamPerThread, side = new_stream();
    cudaEvent_t event = new_event();
    cudaGraph_t graph = capture(origin, [&] {
        append<<<1, 1, 0, origin>>>(values, 1);
        OK(cudaMemcpyAsync(other, values, sizeof(int), cudaMemcpyDefault, origin));
        OK(cudaEventRecord(event, origin));
        OK(cudaStreamWaitEvent(side, event));
        append<<<1, 1, 0, side>>>(other, 2);
        append<<<1, 1, 0, origin>>>(values, 3);
        OK(cudaEventRecord(event, side));
        OK(cudaStreamWaitEvent(origin, event));
        add<<<1, 1, 0, origin>>>(values, other, 1);
    });
    OK(cudaDeviceSynchronize());
    cudaStreamCaptureStatus status;
    OK(cudaStreamGetCaptureInfo(side, &status));
    EXPECT(*values == 0 && status == cudaStreamCaptureStatusNone && edges_of(graph) == 5);
    EXPECT(result_of(instantiate(graph), values) == 13 + 12);
}

CASE(capture_takes_a_node_that_the_program_adds)
{
    int *value = managed();
    cudaStream_t stream = new_stream();
    cudaGraph_t graph = new_graph(), ended;
    Node first = add_append(graph, {}, value, 1);
    OK(cudaStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1,
                                     cudaStreamCaptureModeGlobal));
    append<<<1, 1, 0, stream>>>(value, 2);
    cudaStreamCaptureStatus status;
    const Node *last;
    size_t count;
#if CUDART_VERSION < 13000
    OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &last, &count));
    Node added = add_append(graph, {last, last + count}, value, 3);
    OK(cudaStreamUpdateCaptureDependencies(stream, &added, 1, cudaStreamSetCaptureDependencies));
#else
    OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &last, nullptr, &count));
    Node added = add_append(graph, {last, last + count}, value, 3);
    OK(cudaStreamUpdateCaptureDependencies(stream, &added, nullptr, 1,
                                           cudaStreamSetCaptureDependencies));
#endif
    append<<<1, 1, 0, stream>>>(value, 4);
    OK(cudaStreamEndCapture(stream, &ended));
    EXPECT(ended == graph && edges_of(graph) == 3 && result_of(instantiate(graph), value) == 1234);
}

CASE(capture_is_invalidated_by_what_the_manual_forbids)
{
    int *value = zeroed();
    cudaStream_t stream = new_stream(), side = new_stream();
    cudaEvent_t before = new_event(), inside = new_event();
    OK(cudaEventRecord(before, side));
    cudaGraph_t graph;
    auto spoils = [&](cudaError_t code, auto call) {
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        OK(cudaEventRecord(inside, stream));
        GIVES(code, call());
        GIVES(cudaErrorStreamCaptureInvalidated, cudaMemsetAsync(value, 0, 4, stream));
        GIVES(cudaErrorStreamCaptureInvalidated, cudaStreamEndCapture(stream, &graph));
        EXPECT(!graph);
    };
    spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaStreamSynchronize(stream); });
    spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaDeviceSynchronize(); });
    spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaFree(value); });
    spoils(cudaErrorStreamCaptureImplicit,
           [&] { return cudaMemsetAsync(value, 0, 4, cudaStreamLegacy); });
    spoils(cudaErrorCapturedEvent, [&] { return cudaEventQuery(inside); });
    spoils(cudaErrorStreamCaptureIsolation, [&] { return cudaStreamWaitEvent(stream, before); });

    GIVES(cudaErrorStreamCaptureUnsupported,
          cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    OK(cudaMalloc(&value, 4));
    OK(cudaEventRecord(inside, stream));
    OK(cudaStreamWaitEvent(side, inside));
    append<<<1, 1, 0, side>>>(value, 1);
    GIVES(cudaErrorStreamCaptureUnjoined, cudaStreamEndCapture(stream, &graph));
    GIVES(cudaErrorIllegalState, cudaStreamEndCapture(stream, &graph));
    OK(cudaStreamSynchronize(side));
}
