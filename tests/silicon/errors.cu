// What the runtime reports when a kernel faults or a call is misused, a line for each case.
// An error can be sticky, so each case runs in its own process: `errors NAME` runs one.
#include "device.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <cstring>

enum class Space { global, shared, local, constant };

__constant__ int constants[16];
__device__ int variable;
static char *buffer; // of buffer_size bytes, on the device
static char host[256];
constexpr size_t buffer_size = 256;
constexpr unsigned seconds_per_case = 20;

static void show(const char *label, cudaError_t status)
{
    std::printf(" %s=%s", label, cudaGetErrorName(status));
}

static void call(cudaError_t status)
{
    show("call", status);
}

__global__ void empty()
{
}
__global__ __launch_bounds__(64) void bounded()
{
}
__global__ void trap()
{
    __trap();
}
__global__ void assertion(int value)
{
    assert(value == 0);
}
__global__ void divide(int *out, int divisor)
{
    *out /= divisor;
}
__global__ void add_atomically(char *address)
{
    atomicAdd((int *)address, 1);
}

template <class T> __global__ void load(T *out, const char *address)
{
    *out = *(const T *)address;
}
template <class T> __global__ void store(char *address)
{
    *(T *)address = T{};
}

// Accesses a word `offset` bytes into an array of 64 bytes.
template <Space space> __global__ void access(int *out, int offset)
{
    __shared__ int shared[16];
    int local[16];
    if (space == Space::constant) {
        *out = *(int *)((char *)constants + offset);
        return;
    }
    int *array = space == Space::shared ? shared : local;
    for (int i = 0; i < 16; i++)
        array[i] = i;
    *(volatile int *)((char *)array + offset) = 1;
    *out = array[*out & 15];
}

__global__ void atomic_on_local(int *out, bool use_local)
{
    int local = 0;
    int *volatile address = use_local ? &local : out;
    *out = atomicAdd(address, 1);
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

__global__ void linger(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        __nanosleep(1000);
}

static cudaEvent_t new_event(unsigned flags = 0)
{
    cudaEvent_t event;
    CHECK(cudaEventCreateWithFlags(&event, flags));
    return event;
}

static cudaEvent_t recorded_event(unsigned flags = 0)
{
    cudaEvent_t event = new_event(flags);
    CHECK(cudaEventRecord(event));
    return event;
}

static void elapsed(cudaEvent_t start, cudaEvent_t end)
{
    float milliseconds;
    call(cudaEventElapsedTime(&milliseconds, start, end));
}

static void query_busy_device()
{
    cudaEvent_t start = new_event(), end = new_event();
    CHECK(cudaEventRecord(start));
    linger<<<1, 1>>>(5000000);
    CHECK(cudaEventRecord(end));
    call(cudaStreamQuery(0));
    call(cudaEventQuery(end));
    elapsed(start, end);
}

static void allow_shared(int bytes)
{
    call(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
}

struct Case {
    const char *name;
    void (*run)();
};

#define CASE(name, ...)            \
    {                              \
#name, [] { __VA_ARGS__; } \
    }
#define WORDS ((int *)buffer)
constexpr cudaMemcpyKind to_device = cudaMemcpyHostToDevice, to_host = cudaMemcpyDeviceToHost;

static const Case cases[] = {
    CASE(no_fault, empty<<<1, 1>>>()),
    CASE(global_load_null, load<<<1, 1>>>(WORDS, nullptr)),
    CASE(global_store_null, store<int><<<1, 1>>>(nullptr)),
    CASE(global_load_far, load<<<1, 1>>>(WORDS, buffer + (1ll << 36))),
    CASE(global_store_far, store<int><<<1, 1>>>(buffer + (1ll << 36))),
    CASE(global_load_just_past_end, load<<<1, 1>>>(WORDS, buffer + buffer_size)),
    CASE(global_store_just_past_end, store<int><<<1, 1>>>(buffer + buffer_size)),
    CASE(global_load_1MiB_past_end, load<<<1, 1>>>(WORDS, buffer + (1 << 20))),
    CASE(global_store_after_free, cudaFree(buffer), store<int><<<1, 1>>>(buffer)),
    CASE(global_load_host_pointer, load<<<1, 1>>>(WORDS, host)),
    CASE(global_load_misaligned, load<<<1, 1>>>(WORDS, buffer + 2)),
    CASE(global_store_misaligned, store<int><<<1, 1>>>(buffer + 1)),
    CASE(global_vector_misaligned, load<<<1, 1>>>((int4 *)buffer, buffer + 8)),
    CASE(global_far_and_misaligned, store<int><<<1, 1>>>(buffer + (1ll << 36) + 1)),
    CASE(atomic_misaligned, add_atomically<<<1, 1>>>(buffer + 2)),
    CASE(atomic_null, add_atomically<<<1, 1>>>(nullptr)),
    CASE(atomic_on_local, atomic_on_local<<<1, 1>>>(WORDS, true)),
    CASE(shared_misaligned, access<Space::shared><<<1, 1>>>(WORDS, 2)),
    CASE(shared_just_past_end, access<Space::shared><<<1, 1>>>(WORDS, 64)),
    CASE(shared_4KiB_past_end, access<Space::shared><<<1, 1>>>(WORDS, 4096)),
    CASE(shared_far, access<Space::shared><<<1, 1>>>(WORDS, 1 << 20)),
    CASE(local_misaligned, access<Space::local><<<1, 1>>>(WORDS, 2)),
    CASE(local_just_past_end, access<Space::local><<<1, 1>>>(WORDS, 64)),
    CASE(local_far, access<Space::local><<<1, 1>>>(WORDS, -(1 << 20))),
    CASE(constant_misaligned, access<Space::constant><<<1, 1>>>(WORDS, 2)),
    CASE(constant_past_end, access<Space::constant><<<1, 1>>>(WORDS, 4096)),
    CASE(trap, trap<<<1, 1>>>()),
    CASE(assertion, assertion<<<1, 1>>>(1)),
    CASE(division_by_zero, divide<<<1, 1>>>(WORDS, 0)),
    CASE(stack_shallow, use_stack<<<1, 1>>>(WORDS, 4)),
    CASE(stack_overflow, use_stack<<<1, 1>>>(WORDS, 1000)),
    CASE(stack_raised, call(cudaDeviceSetLimit(cudaLimitStackSize, 8192)),
         use_stack<<<1, 1>>>(WORDS, 50)),
    CASE(copy_after_fault, trap<<<1, 1>>>(), call(cudaMemcpy(host, buffer, 4, to_host))),
    CASE(free_after_fault, trap<<<1, 1>>>(), call(cudaDeviceSynchronize()), call(cudaFree(buffer))),
    CASE(reset_after_fault, trap<<<1, 1>>>(), call(cudaDeviceSynchronize()),
         call(cudaDeviceReset())),

    CASE(launch_empty_grid, empty<<<0, 1>>>()),
    CASE(launch_empty_block, empty<<<1, 0>>>()),
    CASE(launch_1025_threads, empty<<<1, 1025>>>()),
    CASE(launch_33x32_threads, empty<<<1, dim3(33, 32)>>>()),
    CASE(launch_block_z_65, empty<<<1, dim3(1, 1, 65)>>>()),
    CASE(launch_grid_y_65536, empty<<<dim3(1, 65536), 1>>>()),
    CASE(launch_beyond_bounds, bounded<<<1, 128>>>()),
    CASE(launch_host_function, call(cudaLaunchKernel((void *)call, 1, 1, nullptr, 0, 0))),
    CASE(launch_48KiB_shared, empty<<<1, 1, 48 << 10>>>()),
    CASE(launch_49KiB_shared, empty<<<1, 1, 49 << 10>>>()),
    CASE(launch_49KiB_shared_allowed, allow_shared(49 << 10), empty<<<1, 1, 49 << 10>>>()),
    CASE(allow_1MiB_shared, allow_shared(1 << 20)),
    CASE(error_outlasts_good_launch, empty<<<0, 1>>>(), empty<<<1, 1>>>()),
    CASE(later_error_replaces_earlier, cudaSetDevice(99), cudaFree(buffer + 4)),

    CASE(malloc_zero, call(cudaMalloc(&buffer, 0)), std::printf(" null=%d", !buffer)),
    CASE(malloc_huge, call(cudaMalloc(&buffer, 1ull << 50))),
    CASE(malloc_into_null, call(cudaMalloc((void **)nullptr, 4))),
    CASE(free_null, call(cudaFree(nullptr))),
    CASE(free_twice, call(cudaFree(buffer)), call(cudaFree(buffer))),
    CASE(free_interior, call(cudaFree(buffer + 4))),
    CASE(free_host_pointer, call(cudaFree(host))),
    CASE(free_host_of_device_pointer, call(cudaFreeHost(buffer))),
    CASE(copy_nothing_from_null, call(cudaMemcpy(nullptr, nullptr, 0, to_device))),
    CASE(copy_to_null, call(cudaMemcpy(nullptr, host, 4, to_device))),
    CASE(copy_from_null, call(cudaMemcpy(buffer, nullptr, 4, to_device))),
    CASE(copy_past_end, call(cudaMemcpy(buffer + 4, host, buffer_size, to_device))),
    CASE(copy_wrong_direction, call(cudaMemcpy(host, buffer, 4, to_device))),
    CASE(copy_device_to_device_as_upload, call(cudaMemcpy(buffer, buffer + 8, 4, to_device))),
    CASE(copy_unknown_direction, call(cudaMemcpy(buffer, host, 4, (cudaMemcpyKind)7))),
    CASE(copy_default_direction, call(cudaMemcpy(host, buffer, 4, cudaMemcpyDefault))),
    CASE(copy_pitch_below_width, call(cudaMemcpy2D(buffer, 4, host, 8, 8, 2, to_device))),
    CASE(memset_past_end, call(cudaMemset(buffer, 0, buffer_size + 1))),
    CASE(memset_host_pointer, call(cudaMemset(host, 0, 4))),
    CASE(symbol_unknown, call(cudaMemcpyToSymbol(host, host, 4))),
    CASE(symbol_past_end, call(cudaMemcpyToSymbol(variable, host, 8))),
    CASE(device_unknown, call(cudaSetDevice(99))),
    CASE(attribute_unknown, call(cudaDeviceGetAttribute((int *)host, (cudaDeviceAttr)9999, 0))),

    CASE(event_query_unrecorded, call(cudaEventQuery(new_event()))),
    CASE(event_sync_unrecorded, call(cudaEventSynchronize(new_event()))),
    CASE(event_wait_unrecorded, call(cudaStreamWaitEvent(0, new_event()))),
    CASE(event_elapsed_unrecorded, elapsed(new_event(), new_event())),
    CASE(event_elapsed_untimed,
         elapsed(recorded_event(cudaEventDisableTiming), recorded_event(cudaEventDisableTiming))),
    CASE(event_record_null, call(cudaEventRecord(nullptr))),
    CASE(event_destroy_null, call(cudaEventDestroy(nullptr))),
    CASE(event_unknown_flags, call(cudaEventCreateWithFlags((cudaEvent_t *)host, 0x100))),
    CASE(stream_destroy_default, call(cudaStreamDestroy(0))),
    CASE(stream_unknown_flags, call(cudaStreamCreateWithFlags((cudaStream_t *)host, 0x100))),
    CASE(stream_query_idle, call(cudaStreamQuery(0))),
    CASE(stream_query_busy, query_busy_device()),
};

// `last` follows the case at once, `cleared` follows the wait, and `later` is an unrelated call.
static void run_case(const Case &test)
{
    buffer = device_alloc<char>(buffer_size);
    std::printf("%s:", test.name);
    test.run();
    show("last", cudaGetLastError());
    show("sync", cudaDeviceSynchronize());
    cudaGetLastError();
    show("cleared", cudaGetLastError());
    void *memory;
    show("later", cudaMalloc(&memory, 4));
    std::printf("\n");
}

int main(int argc, char **argv)
{
    for (const Case &test : cases) {
        if (argc > 1) {
            if (std::strcmp(argv[1], test.name))
                continue;
            run_case(test);
            return 0;
        }
        std::fflush(stdout);
        pid_t child = fork();
        if (child == 0) {
            alarm(seconds_per_case);
            execl("/proc/self/exe", argv[0], test.name, nullptr);
            die("errors: cannot start itself again");
        }
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0)
            die("errors: cannot start a process");
        if (WIFSIGNALED(status))
            std::printf("%s: signal %d\n", test.name, WTERMSIG(status));
    }
    if (argc > 1)
        die("errors: no case named %s", argv[1]);
}
