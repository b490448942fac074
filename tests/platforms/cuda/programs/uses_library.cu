// The program and library.cu each have a runtime of their own, and must still share the GPU.
#include "cases.h"

extern "C" void add_on_device(int *to, int amount);

__global__ void triple(int *value)
{
    *value *= 3;
}

int main()
{
    int *value = zeroed();
    add_on_device(value, 5);
    triple<<<1, 1>>>(value);
    add_on_device(value, 1);
    EXPECT(fetch(value) == 16);
    std::puts("PASS");
}
