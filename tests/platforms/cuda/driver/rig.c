#include "tests/platforms/cuda/driver/rig.h"

int enter_primary_context(void **state)
{
    (void)state;
    CUcontext primary;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&primary, 0) || cuCtxSetCurrent(primary);
}

CUfunction load_kernel(const char *name)
{
    CUmodule module;
    CUfunction kernel;
    OK(cuModuleLoad(&module, IMAGES "/kernels.fatbin"));
    OK(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

CUdeviceptr allocate(size_t size)
{
    CUdeviceptr memory;
    OK(cuMemAlloc(&memory, size));
    OK(cuMemsetD8(memory, 0, size));
    return memory;
}

int word_at(CUdeviceptr array, size_t index)
{
    int word;
    OK(cuMemcpyDtoH(&word, array + index * sizeof word, sizeof word));
    return word;
}

int run_scale(CUfunction scale)
{
    char factor = 3;
    CUdeviceptr values = allocate(64 * sizeof(int));
    OK(cuLaunchKernel(scale, 2, 1, 1, 32, 1, 1, 0, NULL, (void *[]){&factor, &values}, NULL));
    return word_at(values, 40);
}

int main(void)
{
    return test_contexts() + test_modules() + test_memory() + test_work();
}
