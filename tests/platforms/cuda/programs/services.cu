// Separate compilation, printf, assert, malloc, cooperative grids and dynamic parallelism.
#include "cases.h"
#include "linked.h"

#include <cooperative_groups.h>

#include <cassert>

// In a kernel, whose failed assert fails the run.
#define SUCCEEDS(...) assert((__VA_ARGS__) == cudaSuccess)

static void finish()
{
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
}

// ---- Linking

static __device__ __noinline__ int scale(int value) // not linked.cu's
{
    return 3 * value;
}

__global__ void use_other_file(int *out)
{
    board[threadIdx.x] = threadIdx.x;
    __syncthreads();
    Shape *shape = new_square(threadIdx.x);
    assert(shape->area() == threadIdx.x * threadIdx.x);
    delete shape;
    if (threadIdx.x)
        return;
    assert(sum_of_board() == 31 * 32 / 2);
    assert(doubler(counter) == 2 * 7 && scale(counter) == 3 * 7 && offsets[0] == 10);
    assert(next_ticket<int>() == 41 && ticket_from_there() == 42);
    *out = 1;
    add_offset<<<1, 1>>>(out);
}

CASE(files_share_functions_variables_and_kernels)
{
    int seven = 7, *out = zeroed();
    OK(cudaMemcpyToSymbol(counter, &seven, sizeof seven));
    use_other_file<<<1, 32>>>(out);
    add_offset<<<1, 1>>>(out);
    EXPECT(fetch(out) == 1 + 20 + 20);
}

// ---- printf and assert

__host__ __device__ void print_samples(const char *text)
{
    printf("%d %+i %5u|%-5d|%05d % d %o %#x %X\n", -1, 2, 3U, 4, -5, 6, 8, 255, 0xABCDEF01);
    printf("%hhd %hhu %hd %hu %ld %llu %zu %lx\n", 200, 300, 40000, 70000, -(1L << 40), ~0ULL,
           sizeof(double), 1L << 63);
    printf("%f %.0f %10.3e %E %g %G %a %#.3g %lf %f\n", 1.5f, 2.5, 1234.5678, 1e-300, 1e-5, 1e20,
           0.75, 1.0, -0.0, 1e308 * 10);
    printf("%c%3c|%s|%8s|%-8s|%.2s|%*d|%-*d|%.*f|%p 100%%\n", 'a', 'b', text, text, text, text, 4,
           1, 4, 2, 2, 3.14159, (void *)0x1230);
}

__global__ void print_on_device(const char *global)
{
    __shared__ char shared[6];
    char local[6];
    for (int i = 0; i < 6; i++)
        local[(i + threadIdx.x) % 6] = shared[i] = global[i];
    print_samples(global);
    print_samples(shared);
    print_samples(local);
}

CASE(print_formats) // the first four lines are the host's, for the other twelve to match
{
    char *text = zeroed<char>(6);
    OK(cudaMemcpy(text, "hello", 6, up));
    print_samples("hello");
    print_on_device<<<1, 1>>>(text);
    finish();
}

__global__ void print_oddities(const char *format, const char *nothing)
{
    assert(printf("%d %s\n", 1, nothing) == 2);
    assert(printf("none\n") == 0);
    assert(printf(nothing, 1) == -1);
    printf(format, 5);
#define EIGHT 1, 1, 1, 1, 1, 1, 1, 1
#define D8 "%d%d%d%d%d%d%d%d"
    printf(D8 D8 D8 D8 "%d\n", EIGHT, EIGHT, EIGHT, EIGHT, 2);
}

CASE(print_what_c_leaves_open)
{
    static const char format[] = "%n %y %d %\n";
    char *text = zeroed<char>(sizeof format);
    OK(cudaMemcpy(text, format, sizeof format, up));
    print_oddities<<<1, 1>>>(text, nullptr);
    finish();
}

__global__ void print_place()
{
    printf("%d.%d\n", blockIdx.x, threadIdx.x);
}

CASE(print_from_many)
{
    print_place<<<5, 96>>>();
    finish();
}

__global__ void print_text(const char *text)
{
    printf("%s", text);
}

CASE(print_a_host_pointer)
{
    print_text<<<1, 1>>>((const char *)0x1230);
    GIVES(cudaErrorIllegalAddress, cudaDeviceSynchronize());
}

__global__ void insist(int limit)
{
    assert(threadIdx.x < limit);
}

CASE(fail_an_assertion)
{
    insist<<<1, 32>>>(32);
    finish();
    insist<<<1, 32>>>(30);
    GIVES(cudaErrorAssert, cudaDeviceSynchronize());
    GIVES(cudaErrorAssert, cudaDeviceSynchronize());
}

// ---- The heap

__global__ void allocate(int **arrays)
{
    int thread = blockIdx.x * blockDim.x + threadIdx.x, count = thread % 13 + 1;
    arrays[thread] = new int[count];
    assert(arrays[thread] && (size_t)arrays[thread] % 16 == 0);
    for (int i = 0; i < count; i++)
        arrays[thread][i] = thread;
}

__global__ void check_and_free(int **arrays)
{
    int thread = gridDim.x * blockDim.x - 1 - (blockIdx.x * blockDim.x + threadIdx.x);
    for (int i = 0; i <= thread % 13; i++)
        assert(arrays[thread][i] == thread);
    delete[] arrays[thread];
}

__global__ void try_malloc(size_t size, void **out, bool keep)
{
    *out = __nv_aligned_device_malloc(size, 256);
    if (!keep)
        free(*out);
}

static bool malloc_gives(size_t size, bool keep = false)
{
    void **out = zeroed<void *>();
    try_malloc<<<1, 1>>>(size, out, keep);
    EXPECT((size_t)fetch(out) % 256 == 0);
    return fetch(out);
}

CASE(the_heap_outlives_a_kernel_and_has_its_limit)
{
    int **arrays = zeroed<int *>(4 * 64);
    OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 16));
    allocate<<<4, 64>>>(arrays);
    EXPECT(!malloc_gives(1 << 16));
    GIVES(cudaErrorInvalidValue, cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 20));
    check_and_free<<<4, 64>>>(arrays);
    EXPECT(malloc_gives(1 << 16) && !malloc_gives((1 << 16) + 1));
    OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 20));
    EXPECT(malloc_gives(1 << 20, true));
    OK(cudaDeviceReset());
    EXPECT(malloc_gives(8 << 20));
}

__global__ void free_twice(void *volatile *kept)
{
    *kept = malloc(8);
    free(*kept);
    free(*kept);
}

CASE(free_a_pointer_twice)
{
    free_twice<<<1, 1>>>(zeroed<void *>());
    GIVES(cudaErrorIllegalAddress, cudaDeviceSynchronize());
}

// ---- Cooperative grids

// In each round every block takes its neighbour's number, and adds 1.
__global__ void pass_along(int *numbers, int rounds)
{
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    assert(grid.is_valid());
    int number = blockIdx.x;
    for (int round = 0; round < rounds; round++) {
        numbers[blockIdx.x] = number;
        grid.sync();
        number = numbers[(blockIdx.x + 1) % gridDim.x] + 1;
        grid.sync();
    }
    numbers[blockIdx.x] = number;
}

static int blocks_that_fit(int threads)
{
    int blocks;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, pass_along, threads, 0));
    return blocks * attribute(cudaDevAttrMultiProcessorCount);
}

CASE(two_full_grids_each_meet_at_their_barrier)
{
    EXPECT(attribute(cudaDevAttrCooperativeLaunch));
    int blocks = blocks_that_fit(256), rounds = 3, *numbers[] = {zeroed(blocks), zeroed(blocks)};
    void *arguments[] = {&numbers[0], &rounds};
    OK(cudaLaunchCooperativeKernel(pass_along, blocks, 256, arguments, 0, new_stream()));
    cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative};
    cooperative.val.cooperative = 1;
    cudaLaunchConfig_t config = {dim3(blocks), dim3(256), 0, nullptr, &cooperative, 1};
    OK(cudaStreamCreateWithPriority(&config.stream, cudaStreamDefault, -1));
    OK(cudaLaunchKernelEx(&config, pass_along, numbers[1], rounds));
    for (int *each : numbers)
        for (int block = 0; block < blocks; block++)
            EXPECT(fetch(each + block) == (block + rounds) % blocks + rounds);
}

CASE(launch_too_large_a_cooperative_grid)
{
    int blocks = blocks_that_fit(256) + 1, rounds = 1, *numbers = zeroed(blocks);
    void *arguments[] = {&numbers, &rounds};
    GIVES(cudaErrorCooperativeLaunchTooLarge,
          cudaLaunchCooperativeKernel(pass_along, blocks, 256, arguments));
}

// ---- Dynamic parallelism

// The digits of a log give the order in which kernels ended.
__global__ void append(int *log, int digit, int delay = 0)
{
    for (long long start = clock64(); clock64() - start < delay;)
        continue;
    *log = 10 * *log + digit;
}

constexpr int LONG = 20000; // cycles

__global__ void append_below(int *log, int digit)
{
    append<<<1, 1, 0, cudaStreamFireAndForget>>>(log, digit, LONG);
}

__global__ void order_children(int *logs)
{
    append_below<<<1, 1, 0, cudaStreamTailLaunch>>>(logs, 3);
    append<<<1, 1, 0, cudaStreamTailLaunch>>>(logs, 4);
    append_below<<<1, 1>>>(logs, 1);
    append<<<1, 1>>>(logs, 2);

    __shared__ cudaStream_t first;
    cudaStream_t second;
    cudaEvent_t event;
    SUCCEEDS(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    SUCCEEDS(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    SUCCEEDS(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    append<<<1, 1, 0, first>>>(logs + 1, 1, LONG);
    SUCCEEDS(cudaEventRecord(event, first));
    SUCCEEDS(cudaStreamWaitEvent(second, event, 0));
    append<<<1, 1, 0, second>>>(logs + 1, 2);
    SUCCEEDS(cudaEventDestroy(event));
    SUCCEEDS(cudaStreamDestroy(first));
    SUCCEEDS(cudaStreamDestroy(second));
    SUCCEEDS(cudaGetLastError());
}

CASE(streams_events_and_tails_order_children)
{
    int *logs = zeroed(2);
    order_children<<<1, 1>>>(logs);
    append<<<1, 1>>>(logs, 5);
    EXPECT(fetch(logs) == 12345 && fetch(logs + 1) == 12);
}

__global__ void count_down(int *launches, int depth, int fan_out)
{
    atomicAdd(launches, 1);
    for (int i = 0; depth && i < fan_out; i++)
        count_down<<<1, 1, 0, fan_out == 1 ? cudaStreamTailLaunch : cudaStreamFireAndForget>>>(
            launches, depth - 1, fan_out);
}

CASE(more_children_than_the_distributor_has_slots)
{
    int *launches = zeroed(2);
    count_down<<<1, 1>>>(launches, 300, 1);
    count_down<<<1, 1>>>(launches + 1, 2, 20);
    EXPECT(fetch(launches) == 301 && fetch(launches + 1) == 1 + 20 + 400);
}

// Each block's own stream keeps its order while thousands of others wait for the distributor.
__global__ void append_twice(int *values)
{
    append<<<1, 1>>>(values + blockIdx.x, 1);
    append<<<1, 1>>>(values + blockIdx.x, 2);
}

CASE(children_that_must_wait_keep_their_order)
{
    std::vector<int> values(1000);
    int *device = zeroed(values.size());
    append_twice<<<values.size(), 1>>>(device);
    OK(cudaMemcpy(values.data(), device, values.size() * sizeof(int), down));
    EXPECT(values == std::vector<int>(values.size(), 12));
}

__global__ void move_memory(char *out)
{
    char *scratch;
    SUCCEEDS(cudaMalloc(&scratch, 8));
    SUCCEEDS(cudaMemsetAsync(scratch, 'a', 8));
    SUCCEEDS(cudaMemset2DAsync(scratch + 1, 4, 'b', 2, 2));
    SUCCEEDS(cudaMemcpyAsync(out, scratch, 8, cudaMemcpyDeviceToDevice));
    SUCCEEDS(cudaMemcpy2DAsync(out + 8, 2, scratch, 4, 2, 2, cudaMemcpyDeviceToDevice));
    SUCCEEDS(cudaMalloc(&scratch, 8));
    SUCCEEDS(cudaFree(scratch));
}

CASE(a_kernel_queues_copies_and_fills)
{
    char *out = zeroed<char>(13), got[13];
    move_memory<<<1, 1>>>(out);
    OK(cudaMemcpy(got, out, sizeof got, down));
    EXPECT(!std::strcmp(got, "abbaabbaabab"));
}

__global__ void ask(int sms, int blocks, int registers)
{
    int value = -1;
    size_t limit;
    cudaFuncAttributes attributes;
    assert(!cudaGetDevice(&value) && value == 0);
    assert(!cudaGetDeviceCount(&value) && value == 1);
    assert(!cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0) && value == sms);
    assert(!cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount) && limit == 4096);
    assert(!cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, pass_along, 256, 0) &&
           value * sms == blocks);
    assert(!cudaFuncGetAttributes(&attributes, pass_along) && attributes.numRegs == registers);

    append<<<1, threadIdx.x ? 2048 : 1>>>(&counter, 0);
    cudaError_t wanted = threadIdx.x ? cudaErrorInvalidConfiguration : cudaSuccess;
    assert(cudaPeekAtLastError() == wanted && cudaGetLastError() == wanted && !cudaGetLastError());
    printf("%s: %s\n", cudaGetErrorName(wanted), cudaGetErrorString(wanted));
    assert(cudaStreamDestroy((cudaStream_t)0x1230) == cudaErrorInvalidResourceHandle);
}

CASE(a_kernel_is_told_what_the_host_is)
{
    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, pass_along));
    OK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 4096));
    ask<<<1, 2>>>(attribute(cudaDevAttrMultiProcessorCount), blocks_that_fit(256),
                  attributes.numRegs);
    finish();
}

int main(int argc, char **argv)
{
    return run_case(argc, argv);
}
