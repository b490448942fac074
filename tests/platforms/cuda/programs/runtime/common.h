// What the cases of this program have in common.
#pragma once

#include "../cases.h"

// No two steps commute, so the digits of the result spell the order in which they ran.
static __global__ void append(int *value, int digit)
{
    *value = *value * 10 + digit;
}

static __global__ void add(int *to, const int *from, int count)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += blockDim.x * gridDim.x)
        to[i] += from[i];
}

static __global__ void wait_for(volatile int *flag, int *result)
{
    while (!*flag)
        continue;
    *result = *flag;
}

inline int *managed(size_t count = 1)
{
    int *memory;
    OK(cudaMallocManaged(&memory, count * sizeof(int)));
    std::memset(memory, 0, count * sizeof(int));
    return memory;
}

inline cudaEvent_t new_event()
{
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    return event;
}
