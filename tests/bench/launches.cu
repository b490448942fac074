// The cost of a launch: SCALE x 10,000 of a kernel whose one thread counts them.
#include "../workloads/check.h"

__global__ void count(int *total)
{
    ++*total;
}

int main(int argc, char **argv)
{
    const int launches = 10000 * start("launches", argc, argv);
    int *total = to_device(std::vector<int>(1));
    for (int i = 0; i < launches; i++)
        count<<<1, 1>>>(total);
    const int counted = to_host(total, 1)[0];
    if (counted != launches)
        fail("%d launches counted to %d", launches, counted);
    return pass();
}
