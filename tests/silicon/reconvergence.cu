// Where the lanes of a warp run together. Each line gives a point in a kernel and the active masks
// seen there, in the order of their lowest lanes. CUDA promises none of this, but timing and
// careless programs both depend on it.
#include "device.h"

#include <algorithm>
#include <vector>

constexpr int lanes = 32, most_points = 4;

struct Trace {
    unsigned masks[most_points][lanes];
    unsigned values[lanes], contended;
    unsigned work[lanes];
    int lock;
};

__device__ __forceinline__ void mark(Trace *trace, int point)
{
    trace->masks[point][threadIdx.x] = __activemask();
}

// A loop that the compiler can neither predicate nor merge with another.
template <int salt> __device__ __forceinline__ void work(Trace *trace)
{
    volatile unsigned *cell = &trace->work[threadIdx.x];
#pragma unroll 1
    for (int i = 0; i < 2 + salt; i++)
        *cell = *cell * 3 + salt;
}

__global__ void if_else(Trace *trace)
{
    if (threadIdx.x % 4 == 0) {
        work<1>(trace);
        mark(trace, 0);
    } else {
        work<2>(trace);
        mark(trace, 1);
    }
    mark(trace, 2);
}

__global__ void nested_if(Trace *trace)
{
    if (threadIdx.x < 16) {
        if (threadIdx.x % 2)
            work<1>(trace);
        mark(trace, 0);
    }
    mark(trace, 1);
}

__global__ void short_circuit(Trace *trace)
{
    if (threadIdx.x < 8 || (work<1>(trace), threadIdx.x >= 24))
        mark(trace, 0);
    mark(trace, 1);
}

__global__ void uneven_loop(Trace *trace)
{
#pragma unroll 1
    for (int i = 0; i <= threadIdx.x / 8; i++)
        mark(trace, 0);
    mark(trace, 1);
}

__global__ void loop_with_break(Trace *trace)
{
#pragma unroll 1
    for (int i = 0; i < 3; i++) {
        if (i == threadIdx.x / 8) {
            work<1>(trace);
            mark(trace, 0);
            break;
        }
        work<2>(trace);
    }
    mark(trace, 1);
}

__global__ void loop_with_continue(Trace *trace)
{
#pragma unroll 1
    for (int i = 0; i < 4; i++) {
        mark(trace, 0);
        if ((threadIdx.x + i) % 2)
            continue;
        work<1>(trace);
    }
    mark(trace, 1);
}

__global__ void early_return(Trace *trace)
{
    if (threadIdx.x % 4 == 3)
        return;
    work<1>(trace);
    mark(trace, 0);
}

// The only point that all paths share is the kernel's end.
__global__ void return_inside_branch(Trace *trace)
{
    if (threadIdx.x < 16) {
        work<1>(trace);
        if (threadIdx.x % 2)
            return;
        work<2>(trace);
    }
    mark(trace, 0);
}

__global__ void return_inside_loop(Trace *trace)
{
#pragma unroll 1
    for (int i = 0; i <= threadIdx.x / 8; i++) {
        work<1>(trace);
        if (threadIdx.x == 8 * i)
            return;
    }
    mark(trace, 0);
}

__global__ void switch_with_fallthrough(Trace *trace)
{
    switch (threadIdx.x % 4) {
    case 0:
        work<1>(trace);
        [[fallthrough]];
    case 1:
        work<2>(trace);
        mark(trace, 0);
        break;
    case 2:
        work<3>(trace);
        break;
    }
    mark(trace, 1);
}

template <int salt> __device__ __noinline__ void callee(Trace *trace)
{
    mark(trace, 0);
    if (threadIdx.x < 8)
        return;
    work<salt>(trace);
}

__global__ void call_from_both_sides(Trace *trace)
{
    if (threadIdx.x % 2) {
        callee<1>(trace);
        work<2>(trace);
        mark(trace, 1);
    } else {
        work<3>(trace);
        callee<1>(trace);
    }
    mark(trace, 2);
}

__device__ void (*callees[])(Trace *) = {callee<2>, callee<3>};

__global__ void indirect_call(Trace *trace)
{
    callees[threadIdx.x % 2](trace);
    mark(trace, 1);
}

__device__ __noinline__ void descend(Trace *trace, int depth)
{
    if (depth)
        descend(trace, depth - 1);
    mark(trace, 0);
}

__global__ void recursion(Trace *trace)
{
    descend(trace, threadIdx.x / 8);
    mark(trace, 1);
}

__global__ void syncwarp_on_both_sides(Trace *trace)
{
    if (threadIdx.x < 16) {
        work<1>(trace);
        __syncwarp();
        work<2>(trace);
        mark(trace, 0);
    } else {
        __syncwarp();
        work<3>(trace);
        mark(trace, 1);
    }
    mark(trace, 2);
}

__global__ void spin_lock(Trace *trace)
{
    while (atomicCAS(&trace->lock, 0, 1)) {
    }
    work<1>(trace);
    atomicExch(&trace->lock, 0);
    mark(trace, 0);
    __syncwarp();
    mark(trace, 1);
}

// The order in which one atomic serves its lanes: each gets its predecessor's lane plus one.
__global__ void order_of_exchanges(Trace *trace)
{
    trace->values[threadIdx.x] = atomicExch(&trace->contended, threadIdx.x + 1) + 1;
}

__global__ void order_of_shared_exchanges(Trace *trace)
{
    __shared__ unsigned cell;
    cell = 0;
    __syncwarp();
    trace->values[threadIdx.x] = atomicExch(&cell, threadIdx.x + 1) + 1;
}

// Which lane wins when all store to one address: in global memory, then in shared.
__global__ void winners_of_stores(Trace *trace)
{
    __shared__ volatile unsigned in_shared;
    volatile unsigned &in_global = trace->contended;
    in_global = threadIdx.x;
    in_shared = threadIdx.x;
    __syncwarp();
    if (threadIdx.x < 2)
        trace->values[threadIdx.x] = (threadIdx.x ? in_shared : in_global) + 1;
}

static void observe(const char *name, void (*kernel)(Trace *))
{
    static Trace *on_device = device_alloc<Trace>(1);
    Trace trace = {};
    CHECK(cudaMemcpy(on_device, &trace, sizeof trace, cudaMemcpyHostToDevice));
    kernel<<<1, lanes>>>(on_device);
    CHECK(cudaMemcpy(&trace, on_device, sizeof trace, cudaMemcpyDeviceToHost));

    for (int point = 0; point < most_points; point++) {
        std::vector<unsigned> seen;
        for (unsigned mask : trace.masks[point])
            if (mask && !std::count(seen.begin(), seen.end(), mask))
                seen.push_back(mask);
        if (seen.empty())
            continue;
        std::printf("%s %d:", name, point);
        for (unsigned mask : seen)
            std::printf(" %08x", mask);
        std::printf("\n");
    }
    // Values are stored plus one, so that zero can mean none.
    if (!trace.values[0])
        return;
    std::printf("%s:", name);
    for (unsigned value : trace.values)
        if (value)
            std::printf(" %u", value - 1);
    std::printf("\n");
}

#define OBSERVE(kernel) observe(#kernel, kernel)

int main()
{
    OBSERVE(if_else);
    OBSERVE(nested_if);
    OBSERVE(short_circuit);
    OBSERVE(uneven_loop);
    OBSERVE(loop_with_break);
    OBSERVE(loop_with_continue);
    OBSERVE(early_return);
    OBSERVE(return_inside_branch);
    OBSERVE(return_inside_loop);
    OBSERVE(switch_with_fallthrough);
    OBSERVE(call_from_both_sides);
    OBSERVE(indirect_call);
    OBSERVE(recursion);
    OBSERVE(syncwarp_on_both_sides);
    OBSERVE(spin_lock);
    OBSERVE(order_of_exchanges);
    OBSERVE(order_of_shared_exchanges);
    OBSERVE(winners_of_stores);
}
