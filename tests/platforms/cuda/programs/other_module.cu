// A second fat binary, whose variable has the same name as one in api.cu.
#include "cases.h"

static __device__ int table[2] = {70, 7};

static __global__ void add(int *sum)
{
    *sum = table[0] + table[1];
}

int value_from_other_module()
{
    int *sum = zeroed();
    add<<<1, 1>>>(sum);
    return fetch(sum);
}
