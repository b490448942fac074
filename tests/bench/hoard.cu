// The cost of memory that is allocated and not used: SCALE x 48 MiB, whose last word is written.
#include "../workloads/check.h"

__global__ void mark(int *word)
{
    *word = 1;
}

int main(int argc, char **argv)
{
    const size_t words = start("hoard", argc, argv) * (size_t{48} << 20) / sizeof(int);
    int *last = device_alloc<int>(words) + words - 1;
    mark<<<1, 1>>>(last);
    if (to_host(last, 1)[0] != 1)
        fail("the last word was not written");
    return pass();
}
