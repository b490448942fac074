// The fixed cost of a simulation: one launch of a kernel that does nothing.
#include "../workloads/check.h"

__global__ void empty()
{
}

int main(int argc, char **argv)
{
    start("empty", argc, argv);
    empty<<<1, 1>>>();
    CHECK(cudaDeviceSynchronize());
    return pass();
}
