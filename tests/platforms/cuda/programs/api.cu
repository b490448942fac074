// The runtime API used correctly, or misused in ways that a program can recover from.
#include "cases.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <cstdint>
#include <numeric>
#include <random>
#include <thread>

int value_from_other_module();

__device__ int table[4] = {10, 20, 30, 40};
__constant__ int scale = 3;

// Appends a decimal digit, so that the result spells the order in which kernels ran.
__global__ void append(int *number, int digit)
{
    *number = *number * 10 + digit;
}
__global__ void scale_table()
{
    table[threadIdx.x] *= scale;
}
__global__ void halve(float *value)
{
    *value *= 0.5f;
}
__global__ void third(float *value)
{
    *value = 1.0f / 3.0f * *value;
}

__global__ void linger(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}

struct Mixed {
    char small;
    double wide;
    short rest[3];
};

__global__ void take_arguments(char a, Mixed b, float c, double *sum)
{
    *sum = a + b.small + b.wide + b.rest[2] + c + gridDim.y * 100 + blockDim.z * 1000;
}

__global__ __launch_bounds__(256) void use_shared(int *out, int last)
{
    __shared__ volatile int fixed[256];
    extern __shared__ volatile int dynamic[];
    fixed[threadIdx.x] = 3;
    dynamic[last] = 4;
    *out = fixed[threadIdx.x] + dynamic[last];
}

__device__ __noinline__ int recurse(int depth)
{
    volatile int frame[16];
    frame[depth & 15] = depth;
    return depth ? recurse(depth - 1) + frame[depth & 15] : 0;
}

__global__ void use_stack(int *out, int depth)
{
    *out = recurse(depth);
}

// ---- The device

CASE(there_is_one_device)
{
    int count, device, version;
    OK(cudaGetDeviceCount(&count));
    OK(cudaSetDevice(0));
    GIVES(cudaErrorInvalidDevice, cudaSetDevice(1));
    OK(cudaGetDevice(&device));
    OK(cudaRuntimeGetVersion(&version));
    EXPECT(count == 1 && device == 0 && version / 1000 == CUDART_VERSION / 1000);
}

CASE(the_driver_sees_the_runtimes_memory)
{
    int (*range_of)(int **start, size_t *size, const int *pointer);
    OK(cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", (void **)&range_of, 12000,
                                        cudaEnableDefault));
    int *memory = zeroed(3), *start;
    size_t size;
    EXPECT(range_of(&start, &size, memory + 2) == 0 && start == memory && size == 12);
}

CASE(properties_agree_with_attributes)
{
    struct {
        cudaDeviceProp p;
        int guard = 0x5a5a;
    } got;
    OK(cudaGetDeviceProperties(&got.p, 0));
    const cudaDeviceProp &p = got.p;
    size_t free, total;
    OK(cudaMemGetInfo(&free, &total));
    EXPECT(got.guard == 0x5a5a && !std::strncmp(p.name, "Heddle ", 7) && p.totalGlobalMem == total);
#define SAME(field, which) EXPECT(p.field > 0 && (int)p.field == attribute(cudaDevAttr##which))
    SAME(sharedMemPerBlock, MaxSharedMemoryPerBlock);
    SAME(warpSize, WarpSize);
    SAME(maxGridSize[2], MaxGridDimZ);
    SAME(totalConstMem, TotalConstantMemory);
    SAME(major, ComputeCapabilityMajor);
    SAME(multiProcessorCount, MultiProcessorCount);
    SAME(maxTexture2DLinear[2], MaxTexture2DLinearPitch);
    SAME(maxSurfaceCubemapLayered[1], MaxSurfaceCubemapLayeredLayers);
    SAME(memoryBusWidth, GlobalMemoryBusWidth);
    SAME(l2CacheSize, L2CacheSize);
    SAME(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
    SAME(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
    SAME(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
    SAME(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
    SAME(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
    SAME(hostRegisterReadOnlySupported, HostRegisterReadOnlySupported);
#if CUDART_VERSION < 13000
    SAME(clockRate, ClockRate);
    SAME(memoryClockRate, MemoryClockRate);
#endif
}

CASE(a_raised_stack_limit_allows_deeper_recursion)
{
    size_t limit;
    int *sum = zeroed();
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 32 << 10));
    OK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    use_stack<<<1, 1>>>(sum, 100);
    EXPECT(limit == 32 << 10 && fetch(sum) == 5050);
}

CASE(reset_frees_everything_and_restores_variables)
{
    size_t before, after, total;
    OK(cudaMemGetInfo(&before, &total));
    int *memory = zeroed(1 << 18), second;
    cudaStream_t stream = new_stream();
    scale_table<<<1, 4>>>();
    OK(cudaDeviceReset());
    OK(cudaMemGetInfo(&after, &total));
    EXPECT(before - after < 1 << 16);
    GIVES(cudaErrorInvalidValue, cudaFree(memory));
    GIVES(cudaErrorInvalidResourceHandle, cudaStreamQuery(stream));
    scale_table<<<1, 4>>>();
    OK(cudaMemcpyFromSymbol(&second, table, sizeof second, sizeof(int)));
    EXPECT(second == 20 * 3);
}

CASE(the_last_error_belongs_to_its_thread)
{
    GIVES(cudaErrorInvalidDevice, cudaSetDevice(5));
    std::thread([] { OK(cudaGetLastError()); }).join();
    OK(cudaDeviceSynchronize());
    GIVES(cudaErrorInvalidDevice, cudaPeekAtLastError());
    GIVES(cudaErrorInvalidDevice, cudaGetLastError());
    OK(cudaGetLastError());
    EXPECT(!std::strcmp(cudaGetErrorName(cudaErrorNotReady), "cudaErrorNotReady"));
    EXPECT(!std::strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));
}

// ---- Memory

CASE(allocations_are_aligned_and_accounted_for)
{
    size_t before, during, after, total;
    void *memory, *too_much;
    OK(cudaMemGetInfo(&before, &total));
    OK(cudaMalloc(&memory, 1 << 20));
    OK(cudaMemGetInfo(&during, &total));
    GIVES(cudaErrorMemoryAllocation, cudaMalloc(&too_much, total));
    GIVES(cudaErrorMemoryAllocation, cudaMalloc(&too_much, SIZE_MAX));
    OK(cudaFree(memory));
    OK(cudaMemGetInfo(&after, &total));
    EXPECT((uintptr_t)memory % 256 == 0 && before - during == 1 << 20 && after == before);
}

CASE(stream_ordered_memory_lives_until_its_stream_frees_it)
{
    size_t free, total;
    cudaStream_t stream = new_stream();
    int *result = zeroed(), *large;
    OK(cudaMemGetInfo(&free, &total));
    for (int round = 1; round <= 3; round++) { // no two of them fit at once
        OK(cudaMallocAsync(&large, free / 4 * 3, stream));
        OK(cudaMemcpyAsync(large, result, sizeof(int), cudaMemcpyDefault, stream));
        append<<<1, 1, 0, stream>>>(large, round);
        OK(cudaMemcpyAsync(result, large, sizeof(int), cudaMemcpyDefault, stream));
        OK(cudaFreeAsync(large, stream));
    }
    OK(cudaStreamSynchronize(stream));
    EXPECT(fetch(result) == 123);
}

static cudaMemoryType type_of(const void *pointer)
{
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

CASE(pointers_know_where_they_point)
{
    static int plain[64];
    int *device = zeroed(64), *pinned;
    OK(cudaMallocHost(&pinned, 256));
    EXPECT(type_of(device + 63) == cudaMemoryTypeDevice &&
           type_of(pinned + 1) == cudaMemoryTypeHost);
    OK(cudaHostRegister(plain, sizeof plain, 0));
    GIVES(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(plain + 8, 4, 0));
    EXPECT(type_of(plain) == cudaMemoryTypeHost);
    OK(cudaHostUnregister(plain));
    GIVES(cudaErrorHostMemoryNotRegistered, cudaHostUnregister(plain));
    OK(cudaFreeHost(pinned));
    EXPECT(type_of(plain) == cudaMemoryTypeUnregistered);
}

CASE(copies_go_every_way)
{
    std::vector<int> start(1000), middle(1000), end(1000);
    std::iota(start.begin(), start.end(), 7);
    int *first = zeroed(1000), *second = zeroed(1000);
    for (bool say : {true, false}) {
        auto kind = [=](cudaMemcpyKind stated) { return say ? stated : cudaMemcpyDefault; };
        start[999]++;
        OK(cudaMemcpy(first, start.data(), 4000, kind(up)));
        OK(cudaMemcpy(second, first, 4000, kind(cudaMemcpyDeviceToDevice)));
        OK(cudaMemcpy(middle.data(), second, 4000, kind(down)));
        OK(cudaMemcpy(end.data(), middle.data(), 4000, kind(cudaMemcpyHostToHost)));
        EXPECT(end == start);
    }
}

// Against a model on the host, with boxes that do and do not span whole rows and slices.
CASE(random_boxes_are_copied_and_filled_exactly)
{
    constexpr size_t side = 4;
    cudaPitchedPtr device;
    OK(cudaMalloc3D(&device, make_cudaExtent(side, side, side)));
    EXPECT(device.pitch == 512);
    std::vector<char> model(device.pitch * side * side), got(model.size()),
        source(side * side * side);
    OK(cudaMemset(device.ptr, 0, model.size()));
    std::mt19937 random(1);
    for (int round = 0; round < 60; round++) {
        device.pitch = round % 2 ? 512 : side;
        for (char &byte : source)
            byte = (char)random();
        auto length = [&] { return random() % 2 ? side : 1 + random() % side; };
        cudaExtent box = {length(), length(), length()};
        auto corner = [&] {
            return cudaPos{random() % (side - box.width + 1), random() % (side - box.height + 1),
                           random() % (side - box.depth + 1)};
        };
        cudaPos from = corner(), to = corner();
        cudaMemcpy3DParms copy = {
            nullptr, from, {source.data(), side, side, side}, nullptr, to, device, box, up};
        bool fill = round % 3 == 0;
        size_t start = (to.z * side + to.y) * device.pitch + to.x;
        if (fill)
            OK(cudaMemset3D({(char *)device.ptr + start, device.pitch, side, side}, round, box));
        else
            OK(round % 3 == 1 ? cudaMemcpy3D(&copy) : cudaMemcpy3DAsync(&copy));
        for (size_t z = 0; z < box.depth; z++)
            for (size_t y = 0; y < box.height; y++)
                for (size_t x = 0; x < box.width; x++)
                    model[start + (z * side + y) * device.pitch + x] =
                        fill ? round
                             : source[((from.z + z) * side + from.y + y) * side + from.x + x];
        OK(cudaMemcpy(got.data(), device.ptr, got.size(), down));
        EXPECT(got == model);
    }
}

CASE(two_dimensional_transfers_skip_the_padding)
{
    char *device, text[] = "........";
    size_t pitch;
    OK(cudaMallocPitch(&device, &pitch, 3, 2));
    OK(cudaMemcpy2D(device, pitch, "abcdef", 3, 3, 2, up));
    OK(cudaMemset2D(device + 1, pitch, '-', 1, 2));
    OK(cudaMemcpy2DAsync(text, 4, device, pitch, 3, 2, down));
    EXPECT(!std::strcmp(text, "a-c.d-f."));
    GIVES(cudaErrorInvalidValue, cudaMemcpy2D(device, pitch, text, 1, 1, 3, up));
    GIVES(cudaErrorInvalidValue, cudaMemset2D(device, SIZE_MAX / 2, 0, 1, 4));
}

CASE(pageable_memory_is_done_with_when_an_async_copy_returns)
{
    cudaStream_t stream = new_stream();
    int *device = zeroed(), value = 4;
    linger<<<1, 1, 0, stream>>>(2000);
    OK(cudaMemcpyAsync(device, &value, sizeof value, up, stream));
    value = 9;
    append<<<1, 1, 0, stream>>>(device, 2);
    OK(cudaMemcpyAsync(&value, device, sizeof value, down, stream));
    EXPECT(value == 42);
}

CASE(pinned_memory_is_read_and_written_in_stream_order)
{
    cudaStream_t stream = new_stream();
    int *device = zeroed(2), *pinned;
    OK(cudaMallocHost(&pinned, sizeof *pinned));
    *pinned = 5;
    append<<<1, 1, 0, stream>>>(device, 7);
    OK(cudaMemcpyAsync(pinned, device, sizeof *pinned, down, stream));
    OK(cudaMemcpyAsync(device + 1, pinned, sizeof *pinned, up, stream));
    EXPECT(*pinned == 5);
    OK(cudaStreamSynchronize(stream));
    EXPECT(*pinned == 7 && fetch(device + 1) == 7);
}

CASE(symbols_are_found_in_each_module)
{
    int five = 5, last, *address;
    size_t size;
    OK(cudaMemcpyToSymbol(scale, &five, sizeof five));
    OK(cudaMemcpyToSymbolAsync(table, &five, sizeof five, 3 * sizeof(int)));
    scale_table<<<1, 4>>>();
    OK(cudaMemcpyFromSymbol(&last, table, sizeof last, 3 * sizeof(int)));
    OK(cudaGetSymbolAddress((void **)&address, table));
    OK(cudaGetSymbolSize(&size, table));
    EXPECT(last == 25 && fetch(address + 1) == 100 && size == 16);
    GIVES(cudaErrorInvalidValue, cudaFree(address));
    EXPECT(value_from_other_module() == 77);
}

// ---- Launches

static int launch_and_give(int *number, int digit)
{
    append<<<1, 1>>>(number, 1);
    return digit;
}

CASE(every_way_to_launch_passes_the_arguments)
{
    double *sum = zeroed<double>(3), *second = sum + 1;
    char a = 1;
    Mixed b = {2, 0.5, {0, 0, 4}};
    float c = 0.25f;
    void *arguments[] = {&a, &b, &c, &second};
    take_arguments<<<dim3(1, 2), dim3(1, 1, 3)>>>(a, b, c, sum);
    OK(cudaLaunchKernel((void *)take_arguments, dim3(1, 3), dim3(1, 1, 4), arguments, 0, 0));
    cudaLaunchConfig_t config = {dim3(1, 4), dim3(1, 1, 5)};
    OK(cudaLaunchKernelEx(&config, take_arguments, a, b, c, sum + 2));
    EXPECT(fetch(sum) == 3207.75 && fetch(sum + 1) == 4307.75 && fetch(sum + 2) == 5407.75);

    int *number = zeroed();
    append<<<1, 1>>>(number, launch_and_give(number, 2));
    EXPECT(fetch(number) == 12);
}

CASE(a_kernel_may_opt_in_to_more_shared_memory)
{
    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, use_shared));
    EXPECT(attributes.sharedSizeBytes == 1024 && attributes.maxThreadsPerBlock == 256);
    EXPECT(attributes.maxDynamicSharedSizeBytes == 47 << 10 && attributes.ptxVersion == 75);
    int most = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - 1024, *out = zeroed();
    auto which = cudaFuncAttributeMaxDynamicSharedMemorySize;
    GIVES(cudaErrorInvalidValue, cudaFuncSetAttribute(use_shared, which, most + 1));
    OK(cudaFuncSetAttribute(use_shared, which, most));
    use_shared<<<1, 1, most>>>(out, most / 4 - 1);
    EXPECT(fetch(out) == 7);
}

// A V100's SM holds 32 blocks, 2,048 threads and 96 KiB of shared memory.
CASE(occupancy_follows_the_scarcest_resource)
{
    int blocks, grid, threads;
    size_t bytes;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, append, 32, 0));
    EXPECT(blocks == 32);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, append, 600, 0));
    EXPECT(blocks == 3);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, use_shared, 32, 19 << 10));
    EXPECT(blocks == 4);
    OK(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, use_shared, 4, 32));
    EXPECT(bytes == 23 << 10);
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &threads, append));
    EXPECT(threads == 1024 && grid == 2 * attribute(cudaDevAttrMultiProcessorCount));
}

// ---- Streams and events

CASE(streams_remember_how_they_were_made)
{
    int least, greatest, priority;
    unsigned flags;
    cudaStream_t stream;
    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
    OK(cudaStreamGetPriority(stream, &priority));
    OK(cudaStreamGetFlags(stream, &flags));
    EXPECT(greatest < least && priority == greatest && flags == cudaStreamNonBlocking);
    int *number = zeroed();
    append<<<1, 1, 0, stream>>>(number, 8);
    OK(cudaStreamDestroy(stream));
    GIVES(cudaErrorInvalidResourceHandle, cudaStreamSynchronize(stream));
    OK(cudaDeviceSynchronize());
    EXPECT(fetch(number) == 8);
}

// The order of a kernel held up in `slow`, which appends 1, and a later one in `fast`: 12 or 21.
static int order(cudaStream_t slow, cudaStream_t fast, cudaEvent_t link = nullptr)
{
    int *number = zeroed();
    linger<<<1, 1, 0, slow>>>(50000);
    append<<<1, 1, 0, slow>>>(number, 1);
    if (link) {
        OK(cudaEventRecord(link, slow));
        OK(cudaStreamWaitEvent(fast, link));
        OK(cudaEventDestroy(link));
    }
    append<<<1, 1, 0, fast>>>(number, 2);
    OK(cudaDeviceSynchronize());
    return fetch(number);
}

CASE(streams_wait_for_each_other_only_as_cuda_says)
{
    cudaStream_t blocking = new_stream(), free = new_stream(cudaStreamNonBlocking);
    cudaEvent_t link;
    OK(cudaEventCreate(&link));
    EXPECT(order(blocking, cudaStreamLegacy) == 12 && order(cudaStreamLegacy, blocking) == 12);
    EXPECT(order(free, cudaStreamLegacy) == 21 && order(blocking, cudaStreamPerThread) == 21);
    EXPECT(order(cudaStreamLegacy, cudaStreamPerThread) == 12 && order(free, blocking, link) == 12);
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    EXPECT(order(blocking, 0) == 21 && order(cudaStreamPerThread, 0) == 12);
#else
    EXPECT(order(blocking, 0) == 12);
#endif
}

static float timed_linger(long long cycles)
{
    cudaEvent_t start, end;
    float milliseconds;
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    OK(cudaEventRecord(start));
    linger<<<1, 1>>>(cycles);
    OK(cudaEventRecord(end));
    GIVES(cudaErrorNotReady, cudaEventQuery(end));
    usleep(2000); // the host's time must not count
    OK(cudaEventSynchronize(end));
    OK(cudaEventElapsedTime(&milliseconds, start, end));
    return milliseconds;
}

CASE(events_measure_simulated_time)
{
    double cycles = (timed_linger(300000) - timed_linger(100000)) * attribute(cudaDevAttrClockRate);
    EXPECT(cycles > 198000 && cycles < 202000);
}

CASE(a_loop_of_queries_ends)
{
    linger<<<1, 1>>>(100000);
    int polls = 0;
    while (cudaStreamQuery(0) == cudaErrorNotReady)
        polls++;
    EXPECT(polls > 0);
    OK(cudaGetLastError());
}

CASE(callbacks_run_in_stream_order_and_may_not_call_cuda)
{
    cudaStream_t stream = new_stream();
    int *device = zeroed(), *pinned;
    OK(cudaMallocHost(&pinned, sizeof *pinned));
    append<<<1, 1, 0, stream>>>(device, 1);
    OK(cudaMemcpyAsync(pinned, device, sizeof *pinned, down, stream));
    OK(cudaLaunchHostFunc(
        stream, [](void *data) { *(int *)data = *(int *)data * 10 + 2; }, pinned));
    auto callback = [](cudaStream_t, cudaError_t status, void *data) {
        OK(status);
        GIVES(cudaErrorNotPermitted, cudaDeviceSynchronize());
        *(int *)data = *(int *)data * 10 + 3;
    };
    OK(cudaStreamAddCallback(stream, callback, pinned, 0));
    OK(cudaMemcpyAsync(device, pinned, sizeof *pinned, up, stream));
    append<<<1, 1, 0, stream>>>(device, 4);
    OK(cudaStreamSynchronize(stream));
    EXPECT(fetch(device) == 1234);
}

// ---- The process

CASE(threads_share_the_gpu)
{
    std::vector<std::thread> threads;
    for (int digit = 1; digit <= 4; digit++)
        threads.emplace_back([digit] {
            int *number = zeroed();
            for (int i = 0; i < 5; i++)
                append<<<1, 1, 0, cudaStreamPerThread>>>(number, digit);
            OK(cudaStreamSynchronize(cudaStreamPerThread));
            EXPECT(fetch(number) == 11111 * digit);
            OK(cudaFree(number));
        });
    for (std::thread &thread : threads)
        thread.join();
}

CASE(a_forked_child_cannot_use_its_parents_gpu)
{
    int *number = zeroed(), status;
    append<<<1, 1>>>(number, 6);
    if (fork() == 0) {
        GIVES(cudaErrorInitializationError, cudaDeviceSynchronize());
        std::exit(0);
    }
    EXPECT(wait(&status) > 0 && status == 0 && fetch(number) == 6);
}

// One build of this program is linked with -ffast-math, which sets flush-to-zero too.
CASE(the_hosts_floating_point_mode_does_not_reach_the_gpu)
{
    uint32_t *bits = zeroed<uint32_t>(2), inputs[] = {0x00000008, 0x40400000}; // denormal, 3
    OK(cudaMemcpy(bits, inputs, sizeof inputs, up));
    std::fesetround(FE_UPWARD);
    halve<<<1, 1>>>((float *)bits);
    third<<<1, 1>>>((float *)bits + 1);
    EXPECT(fetch(bits) == 0x00000004 && fetch(bits + 1) == 0x3f800000);
    EXPECT(std::fegetround() == FE_UPWARD);
}

// Made before main, and gone after it.
static struct Outside {
    int *number = nullptr;
    Outside()
    {
        if (!std::getenv("OUTSIDE_MAIN"))
            return;
        number = zeroed();
        append<<<1, 1>>>(number, 1);
    }
    ~Outside()
    {
        if (!number)
            return;
        append<<<1, 1>>>(number, 2);
        std::printf("after main: %d\n", fetch(number));
        OK(cudaFree(number));
    }
} outside;

int main(int argc, char **argv)
{
    return run_case(argc, argv);
}
