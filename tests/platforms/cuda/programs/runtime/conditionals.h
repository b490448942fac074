// Graphs that branch and loop.
#pragma once

#include "graphs.h"

using Condition = cudaGraphConditionalHandle;

static __global__ void set_condition(Condition condition, const int *value)
{
    cudaGraphSetConditional(condition, *value);
}

static __global__ void count_round(Condition condition, int *rounds, int every)
{
    cudaGraphSetConditional(condition, ++*rounds % every);
}

static Condition new_condition(cudaGraph_t graph, unsigned value)
{
    Condition condition;
    OK(cudaGraphConditionalHandleCreate(&condition, graph, value, cudaGraphCondAssignDefault));
    return condition;
}

static cudaError_t add_node(Node *node, cudaGraph_t graph, Nodes after, cudaGraphNodeParams *work)
{
#if CUDART_VERSION < 13000
    return cudaGraphAddNode(node, graph, after.data(), after.size(), work);
#else
    return cudaGraphAddNode(node, graph, after.data(), nullptr, after.size(), work);
#endif
}

enum Kind { IF, WHILE, SWITCH };

struct Conditional {
    Node node;
    cudaGraph_t *bodies;
};

static Conditional add_conditional(cudaGraph_t graph, Nodes after, Condition condition, Kind kind,
                                   unsigned bodies, cudaError_t status = cudaSuccess)
{
    cudaGraphNodeParams work = {cudaGraphNodeTypeConditional};
    work.conditional = {condition, cudaGraphConditionalNodeType(kind), bodies};
    Node node = nullptr;
    GIVES(status, add_node(&node, graph, after, &work));
    return {node, work.conditional.phGraph_out};
}

static Node add_kernel(cudaGraph_t graph, Nodes after, void *kernel, std::vector<void *> arguments)
{
    cudaKernelNodeParams launch = one_thread(kernel, arguments.data());
    Node node;
    OK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &launch));
    return node;
}

CASE(a_kernel_chooses_the_body_of_an_if_or_a_switch)
{
    const struct {
        Kind kind;
        unsigned bodies;
        int results[4];
    } forms[] = {{IF, 1, {9, 19, 19, 19}}, {IF, 2, {29, 19, 19, 19}}, {SWITCH, 3, {19, 29, 39, 9}}};
    int *value = managed(), *choice = managed();
    for (const auto &form : forms) {
        cudaGraph_t graph = new_graph();
        Condition condition = new_condition(graph, 1);
        Node chooser = add_kernel(graph, {}, (void *)set_condition, {&condition, &choice});
        auto [node, bodies] = add_conditional(graph, {chooser}, condition, form.kind, form.bodies);
        for (unsigned i = 0; i < form.bodies; i++)
            add_append(bodies[i], {}, value, i + 1);
        add_append(graph, {node}, value, 9);
        cudaGraphExec_t executable = instantiate(graph);
        OK(cudaGraphDestroy(graph));
        for (*choice = 0; *choice < 4; ++*choice)
            EXPECT(result_of(executable, value) == form.results[*choice]);
    }
}

// Twice: `digit`, then 7 under a nested condition. The body is captured.
static cudaGraph_t new_loop(int *value, int digit)
{
    cudaGraph_t graph = new_graph(), same;
    Condition goes_on = new_condition(graph, 1);
    cudaGraph_t body = add_conditional(graph, {}, goes_on, WHILE, 1).bodies[0];
    int *rounds = zeroed();
    cudaStream_t stream = new_stream();
    OK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                     cudaStreamCaptureModeGlobal));
    count_round<<<1, 1, 0, stream>>>(goes_on, rounds, 2);
    GIVES(cudaErrorIllegalState, cudaGraphDestroy(graph));
    OK(cudaStreamEndCapture(stream, &same));
    Node first = add_append(body, {}, value, digit);
    add_append(add_conditional(body, {first}, new_condition(body, 1), IF, 1).bodies[0], {}, value,
               7);
    return graph;
}

CASE(a_queued_loop_outlives_an_update_and_its_graph)
{
    int *value = managed();
    cudaGraph_t ones = new_loop(value, 1), twos = new_loop(value, 2);
    cudaGraphExec_t executable = instantiate(ones);
    EXPECT(result_of(executable, value) == 1717);
    *value = 0;
    OK(cudaGraphLaunch(executable, 0));
    cudaGraphExecUpdateResultInfo info;
    OK(cudaGraphExecUpdate(executable, twos, &info));
    OK(cudaGraphLaunch(executable, 0));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(ones));
    OK(cudaGraphDestroy(twos));
    OK(cudaDeviceSynchronize());
    EXPECT(*value == 17172727);
}

CASE(conditional_nodes_are_checked)
{
    cudaGraph_t graph = new_graph();
    Condition condition = new_condition(graph, 0);
    add_conditional(graph, {}, condition + 1, IF, 1, cudaErrorInvalidValue);
    add_conditional(graph, {}, condition, IF, 3, cudaErrorInvalidValue);
    add_conditional(graph, {}, condition, WHILE, 2, cudaErrorInvalidValue);
    add_conditional(graph, {}, condition, SWITCH, 0, cudaErrorInvalidValue);
    cudaGraph_t body = add_conditional(graph, {}, condition, IF, 1).bodies[0];
    GIVES(cudaErrorInvalidValue, cudaGraphDestroy(body));
    Node node;
    OK(cudaGraphAddEventRecordNode(&node, body, nullptr, 0, new_event()));
    cudaGraphExec_t executable;
    GIVES(cudaErrorInvalidValue, cudaGraphInstantiate(&executable, graph, 0));
}

CASE(a_loop_without_a_kernel_fails)
{
    cudaGraph_t graph = new_graph();
    add_conditional(graph, {}, new_condition(graph, 1), WHILE, 1);
    OK(cudaGraphLaunch(instantiate(graph), 0));
    OK(cudaDeviceSynchronize());
    GIVES(cudaErrorInvalidValue, cudaGetLastError());
}

CASE(a_condition_that_does_not_exist_fails)
{
    set_condition<<<1, 1>>>(0, zeroed());
    GIVES(cudaErrorIllegalAddress, cudaDeviceSynchronize());
}
