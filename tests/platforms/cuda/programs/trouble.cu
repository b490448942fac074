// Cases whose outcome is what Heddle says and how it ends the run. Each checks what CUDA tells it.
#include "cases.h"

#include <semaphore.h>
#include <sys/resource.h>
#include <unistd.h>

__global__ void store(int *address, int value)
{
    *address = value;
}

__global__ void report_target(int *target)
{
#ifdef __CUDA_ARCH__
    *target = __CUDA_ARCH__;
#endif
}

__global__ void use_bulk_copy()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.commit_group;");
#endif
}

__global__ void wait_for_ever(volatile int *flag)
{
    while (!*flag)
        continue;
}

// Each warp waits at a barrier that the other never reaches.
__global__ void miss_each_other()
{
    asm volatile("bar.sync %0, 64;" ::"r"(threadIdx.x / 32));
}

CASE(print_target)
{
    int *target = zeroed();
    report_target<<<1, 1>>>(target);
    std::printf("target %d\n", fetch(target));
}

CASE(print_device)
{
    cudaDeviceProp p;
    OK(cudaGetDeviceProperties(&p, 0));
    std::printf("%s: %d SMs at %d kHz, %d bytes of L2, %zu of memory\n", p.name,
                p.multiProcessorCount, attribute(cudaDevAttrClockRate), p.l2CacheSize,
                p.totalGlobalMem);
}

CASE(print_error_names)
{
    for (int code = 0; code <= cudaErrorApiFailureBase; code++)
        std::printf("%d %s\n", code, cudaGetErrorName((cudaError_t)code));
}

CASE(no_ptx)
{
    store<<<1, 1>>>(zeroed(), 1);
    GIVES(cudaErrorNoKernelImageForDevice, cudaGetLastError());
}

CASE(wild_address)
{
    cudaError_t heard = cudaSuccess;
    store<<<1, 1>>>((int *)0x1230, 1);
    auto note = [](cudaStream_t, cudaError_t status, void *to) { *(cudaError_t *)to = status; };
    OK(cudaStreamAddCallback(0, note, &heard, 0));
    GIVES(cudaErrorIllegalAddress, cudaDeviceSynchronize());
    GIVES(cudaErrorIllegalAddress, heard);
}

CASE(misaligned_address)
{
    store<<<1, 1>>>((int *)(zeroed<char>(8) + 2), 1);
    GIVES(cudaErrorMisalignedAddress, cudaDeviceSynchronize());
}

CASE(unnoticed_fault)
{
    store<<<1, 1>>>(nullptr, 1);
}

CASE(refused_launches)
{
    int *value = zeroed();
    store<<<1, 2048>>>(value, 1);
    EXPECT(cudaGetLastError() != cudaSuccess);
    store<<<1, 1, 50000>>>(value, 2);
    GIVES(cudaErrorInvalidValue, cudaGetLastError());
    EXPECT(fetch(value) == 0);
    store<<<1, 1>>>(value, 3);
    EXPECT(fetch(value) == 3);
}

CASE(block_too_large_for_the_sm)
{
    store<<<1, 1024>>>(zeroed(), 1);
    GIVES(cudaErrorLaunchOutOfResources, cudaGetLastError());
}

CASE(unsupported_instruction)
{
    use_bulk_copy<<<1, 1>>>();
    GIVES(cudaErrorNotSupported, cudaGetLastError());
    print_target();
}

CASE(set_an_access_policy)
{
    cudaDeviceProp device;
    OK(cudaGetDeviceProperties(&device, 0));
    std::printf("%d persist of %d\n", device.persistingL2CacheMaxSize,
                device.accessPolicyMaxWindowSize);
    OK(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, device.persistingL2CacheMaxSize));
    cudaStreamAttrValue policy;
    policy.accessPolicyWindow = {zeroed(), sizeof(int), 1, cudaAccessPropertyPersisting,
                                 cudaAccessPropertyStreaming};
    OK(cudaStreamSetAttribute(0, cudaStreamAttributeAccessPolicyWindow, &policy));
    print_target();
    OK(cudaCtxResetPersistingL2Cache());
}

CASE(unsupported_function)
{
    cudaIpcMemHandle_t handle;
    GIVES(cudaErrorNotSupported, cudaIpcGetMemHandle(&handle, zeroed()));
    GIVES(cudaErrorNotSupported, cudaGetLastError());
}

CASE(copy_past_the_end)
{
    char host[12];
    GIVES(cudaErrorInvalidValue, cudaMemcpy(host, zeroed(2) + 1, sizeof host, down));
}

CASE(endless_kernel)
{
    wait_for_ever<<<1, 1>>>(zeroed());
    std::puts("launched");
    if (std::getenv("FLUSH"))
        std::fflush(stdout);
    cudaDeviceSynchronize();
}

CASE(endless_host)
{
    print_target();
    std::fflush(stdout);
    for (;;)
        pause();
}

CASE(deadlock)
{
    miss_each_other<<<1, 64>>>();
    cudaDeviceSynchronize();
}

CASE(exit_with_work_in_flight)
{
    store<<<3, 32>>>(zeroed(), 1);
    std::exit(7);
}

CASE(wait_for_a_callback_outside_cuda)
{
    sem_t done;
    sem_init(&done, 0, 0);
    store<<<1, 1>>>(zeroed(), 1);
    OK(cudaLaunchHostFunc(
        0, [](void *semaphore) { sem_post((sem_t *)semaphore); }, &done));
    sem_wait(&done);
}

static long peak_kib()
{
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

CASE(sparse_memory)
{
    print_target(); // so that the simulator's own memory is in use already
    long before = peak_kib();
    constexpr size_t words = 10000000000, pieces = 256, piece_bytes = 4096;
    int *huge;
    OK(cudaMalloc(&huge, words * sizeof(int)));
    for (size_t i = 0; i < pieces; i++)
        OK(cudaMemset(huge + i * (words / pieces), 1, piece_bytes));
    store<<<1, 1>>>(huge + words - 1, 9);
    EXPECT(fetch(huge + words / 2) == 0x01010101 && fetch(huge + words - 1) == 9);
    OK(cudaFree(huge));
    std::printf("grew by %ld KiB\n", peak_kib() - before);
}

int main(int argc, char **argv)
{
    return run_case(argc, argv);
}
