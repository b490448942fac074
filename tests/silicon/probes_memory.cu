// Latency and bandwidth of shared memory, the constant cache, L1, L2 and DRAM; atomics and fences.
#include "probes.h"

#include <numeric>

constexpr int unrolled = 16, busy_warps = 16, line = 128;
constexpr int constant_words = 15 * KiB;

__constant__ unsigned constants[constant_words];

static size_t arena_size()
{
    return full ? 2048 * MiB : 32 * MiB;
}

static char *arena()
{
    static char *memory = device_alloc<char>(arena_size());
    return memory;
}

static int sm_count()
{
    return attribute(cudaDevAttrMultiProcessorCount);
}

template <class Step>
__device__ __forceinline__ void time_steps(Result *result, int warm_up, int rounds, Step step)
{
    time_block(result, warm_up, rounds, [&] {
#pragma unroll
        for (int i = 0; i < unrolled; i++)
            step(i);
    });
}

// Cycles for each warp's step, in one block.
template <class... Args>
static double step_cycles(int threads, void (*kernel)(Result *, int, Args...), Args... args)
{
    auto launch = [&](int rounds) { kernel<<<1, threads>>>(result(), rounds, args...); };
    return cycles_per_round(launch) / unrolled / ((threads + 31) / 32);
}

// Shared memory. Lane i accesses element i * stride.

__global__ void shared_latency(Result *result, int rounds, int stride)
{
    __shared__ unsigned words[32 * 32];
    unsigned address = __cvta_generic_to_shared(words + threadIdx.x * stride);
    words[threadIdx.x * stride] = address;
    time_steps(result, 1, rounds, [&](int) {
        asm volatile("ld.volatile.shared.u32 %0, [%0];" : "+r"(address));
    });
    result->sink[threadIdx.x] = address;
}

template <int bytes, bool store> __global__ void shared_rate(Result *result, int rounds, int stride)
{
    __shared__ uint4 elements[32 * 32];
    unsigned address = __cvta_generic_to_shared(elements) + threadIdx.x % 32 * stride * bytes;
    unsigned sum = threadIdx.x;
    time_steps(result, 1, rounds, [&](int) {
        unsigned x = 0, y = 0, z = 0, w = 0;
        if (store && bytes == 4)
            asm volatile("st.volatile.shared.u32 [%0], %1;" : : "r"(address), "r"(sum));
        else if (store)
            asm volatile("st.volatile.shared.v4.u32 [%0], {%1, %1, %1, %1};"
                         :
                         : "r"(address), "r"(sum));
        else if (bytes == 4)
            asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(x) : "r"(address));
        else if (bytes == 8)
            asm volatile("ld.volatile.shared.v2.u32 {%0, %1}, [%2];"
                         : "=r"(x), "=r"(y)
                         : "r"(address));
        else
            asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                         : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                         : "r"(address));
        sum += x ^ y ^ z ^ w;
    });
    result->sink[threadIdx.x] = sum;
}

static void probe_shared()
{
    auto by_stride = [](const char *name, int warps, void (*kernel)(Result *, int, int)) {
        for (int stride : {0, 1, 2, 4, 8, 16, 32})
            report(name, stride, "cycles", [&] { return step_cycles(32 * warps, kernel, stride); });
    };
    by_stride("shared.latency_by_stride", 1, shared_latency);
    by_stride("shared.load32_interval_by_stride", busy_warps, shared_rate<4, false>);
    by_stride("shared.load64_interval_by_stride", busy_warps, shared_rate<8, false>);
    by_stride("shared.load128_interval_by_stride", busy_warps, shared_rate<16, false>);
    by_stride("shared.store32_interval_by_stride", busy_warps, shared_rate<4, true>);
    by_stride("shared.store128_interval_by_stride", busy_warps, shared_rate<16, true>);
}

// Constant memory. Each word holds the byte offset of the next.

__global__ void constant_latency(Result *result, int rounds, int warm_up, int distinct)
{
    unsigned offset = threadIdx.x % distinct * 4;
    time_steps(result, warm_up, rounds,
               [&](int) { offset = *(const unsigned *)((const char *)constants + offset); });
    result->sink[threadIdx.x] = offset;
}

static double chase_constants(int bytes, int distinct)
{
    constexpr int stride = 64;
    std::vector<unsigned> links(bytes / 4);
    for (size_t i = 0; i < links.size(); i++)
        links[i] = (4 * i + stride) % bytes;
    CHECK(cudaMemcpyToSymbol(constants, links.data(), bytes));
    return step_cycles(32, constant_latency, bytes / stride / unrolled, distinct);
}

static void probe_constant()
{
    for (size_t bytes : {1 * KiB, 2 * KiB, 4 * KiB, 16 * KiB, 32 * KiB, 60 * KiB})
        report("constant.latency_by_bytes", bytes, "cycles",
               [&] { return chase_constants(bytes, 1); });
    for (int distinct : {2, 4, 16})
        report("constant.latency_by_addresses", distinct, "cycles",
               [&] { return chase_constants(KiB, distinct); });
}

// Global latency: one thread follows a random cycle through the lines of a footprint.

__global__ void link_lines(char *base, const unsigned *order, unsigned lines)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < lines)
        *(char **)(base + (size_t)order[i] * line) = base + (size_t)order[(i + 1) % lines] * line;
}

template <bool use_l1> __global__ void chase(Result *result, int rounds, int warm_up, char *at)
{
    time_steps(result, warm_up, rounds, [&](int) {
        if (use_l1)
            asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(at));
        else
            asm volatile("ld.global.cg.u64 %0, [%0];" : "+l"(at));
    });
    result->sink[0] = (uint64_t)at;
}

static void link_cycle(size_t bytes)
{
    std::vector<unsigned> order(bytes / line);
    std::iota(order.begin(), order.end(), 0);
    Random random{3};
    for (size_t i = order.size() - 1; i > 0; i--)
        std::swap(order[i], order[random.below(i + 1)]);
    unsigned *on_device = device_alloc<unsigned>(order.size());
    CHECK(cudaMemcpy(on_device, order.data(), order.size() * 4, cudaMemcpyHostToDevice));
    link_lines<<<(order.size() + 255) / 256, 256>>>(arena(), on_device, order.size());
    CHECK(cudaFree(on_device));
}

// Bandwidth: the grid sweeps a footprint in 16-byte pieces, bypassing L1.

enum class Sweep { read, write, copy };

template <Sweep kind> __global__ void sweep(Result *result, uint4 *data, unsigned count, int passes)
{
    const unsigned threads = gridDim.x * blockDim.x, first = blockIdx.x * blockDim.x + threadIdx.x;
    uint4 value = {};
    unsigned sum = 0;
    for (int pass = 0; pass < passes; pass++) {
#pragma unroll 4
        for (unsigned i = first; i < count; i += threads) {
            if (kind != Sweep::write)
                value = __ldcg(data + i);
            if (kind != Sweep::read)
                __stcg(data + count + i, value);
            sum += value.x ^ value.y ^ value.z ^ value.w;
        }
    }
    if (sum == 1)
        result->sink[0] = sum;
}

template <Sweep kind> static double sweep_microseconds(int blocks, size_t bytes, int passes)
{
    return microseconds(
        [&] { sweep<kind><<<blocks, 1024>>>(result(), (uint4 *)arena(), bytes / 16, passes); });
}

// Too slow for a simulator, which should be told to start each kernel with cold caches instead.
static void evict_l2()
{
    if (!full)
        return;
    uint4 *upper_half = (uint4 *)(arena() + arena_size() / 2);
    sweep<Sweep::read><<<2 * sm_count(), 1024>>>(result(), upper_half, arena_size() / 2 / 16, 1);
}

template <bool use_l1> static double chase_cycles(size_t bytes, bool warm)
{
    const int lap = bytes / line / unrolled, rounds = warm && full ? 256 : 16;
    link_cycle(bytes);
    if (!warm)
        evict_l2();
    chase<use_l1><<<1, 1>>>(result(), rounds, warm ? lap : 0, arena());
    return fetch_cycles() / rounds / unrolled;
}

static void probe_latency()
{
    std::vector<size_t> footprints = {16 * KiB, 512 * KiB};
    if (full) {
        footprints.clear();
        for (int size : {16, 64, 128, 192, 224, 256, 320, 512})
            footprints.push_back(size * KiB);
        for (int size : {1, 4, 16, 20, 24, 28, 32, 40, 48, 64, 128})
            footprints.push_back(size * MiB);
    }
    for (size_t bytes : footprints)
        report("global.latency_by_bytes", bytes, "cycles",
               [&] { return chase_cycles<true>(bytes, true); });
    report("l2.latency", 64 * KiB, "cycles", [] { return chase_cycles<false>(64 * KiB, true); });
    report("dram.latency", MiB, "cycles", [] { return chase_cycles<false>(MiB, false); });
}

// Lane i reads 4 bytes at i * stride. The offset is zero, which the compiler must not know.
__global__ void l1_rate(Result *result, int rounds, char *base, int stride, int offset)
{
    char *at = base + threadIdx.x % 32 * stride;
    unsigned sum = 0;
    time_steps(result, 1, rounds, [&](int i) {
        sum += __ldca((unsigned *)(at + i * 4 * KiB));
        if (i == unrolled - 1)
            at += offset;
    });
    result->sink[threadIdx.x] = sum;
}

// Bytes moved in each microsecond by further passes over a footprint, as GB/s.
template <Sweep kind> static double steady_rate(int blocks, size_t bytes, int passes)
{
    // So that both start with the same in L2, whichever of its partitions their blocks are near.
    for (int launch = 0; launch < 2; launch++)
        sweep_microseconds<kind>(blocks, bytes, 1);
    double once = sweep_microseconds<kind>(blocks, bytes, passes);
    double twice = sweep_microseconds<kind>(blocks, bytes, 2 * passes);
    return bytes * passes * (kind == Sweep::copy ? 2 : 1) / (twice - once) / 1e3;
}

static void probe_bandwidth()
{
    for (int stride : {0, 4, 8, 16, 32, 64, 128})
        report("l1.load32_interval_by_byte_stride", stride, "cycles",
               [&] { return step_cycles(32 * busy_warps, l1_rate, arena(), stride, 0); });

    const int blocks = 2 * sm_count(), passes = full ? 50 : 1;
    report("l2.one_sm_read", MiB, "GB/s", [&] { return steady_rate<Sweep::read>(1, MiB, passes); });
    report("l2.one_sm_write", MiB, "GB/s",
           [&] { return steady_rate<Sweep::write>(1, MiB, passes); });
    for (size_t bytes : {4 * MiB, 16 * MiB}) {
        if (!full && bytes > 4 * MiB)
            break;
        report("l2.read", bytes, "GB/s",
               [&] { return steady_rate<Sweep::read>(blocks, bytes, passes); });
        report("l2.write", bytes, "GB/s",
               [&] { return steady_rate<Sweep::write>(blocks, bytes, passes); });
    }
    for (size_t bytes : {4 * MiB, 16 * MiB})
        report("dram.cold_read_kernel", bytes, "us", [&] {
            evict_l2();
            return sweep_microseconds<Sweep::read>(blocks, bytes, 1);
        });
    if (!full)
        return;
    const size_t bytes = arena_size() / 2;
    report("dram.read", bytes, "GB/s", [&] { return steady_rate<Sweep::read>(blocks, bytes, 1); });
    report("dram.write", bytes, "GB/s",
           [&] { return steady_rate<Sweep::write>(blocks, bytes, 1); });
    report("dram.copy", bytes, "GB/s", [&] { return steady_rate<Sweep::copy>(blocks, bytes, 1); });
}

// Atomics. Thread i adds to word i * stride, so a stride of 0 makes all collide.

template <bool in_shared, bool dependent>
__global__ void atomics(Result *result, int rounds, unsigned *global, int stride)
{
    __shared__ unsigned shared[32 * busy_warps];
    unsigned *word = in_shared ? shared + threadIdx.x * stride
                               : global + (blockIdx.x * blockDim.x + threadIdx.x) * stride;
    unsigned value = threadIdx.x;
    time_steps(result, 1, rounds, [&](int) {
        unsigned old = atomicAdd(word, value);
        if (dependent)
            value = old;
    });
    result->sink[threadIdx.x] = value;
}

static double global_atomic_rate(int stride)
{
    const int blocks = sm_count(), threads = 128, rounds = full ? 32 : 1;
    auto time = [&](int count) {
        return microseconds([&] {
            atomics<false, false>
                <<<blocks, threads>>>(result(), count, (unsigned *)arena(), stride);
        });
    };
    double once = time(rounds);
    return 1e-3 * blocks * threads * rounds * unrolled / (time(2 * rounds) - once);
}

static void probe_atomics()
{
    unsigned *words = (unsigned *)arena();
    report("atomic.shared_latency", 1, "cycles",
           [&] { return step_cycles(1, atomics<true, true>, words, 1); });
    // The distance to an address's L2 slice varies, so take the mean over many.
    const int addresses = full ? 64 : 4;
    report("atomic.global_latency", 1, "cycles", [&] {
        double sum = 0;
        for (int i = 0; i < addresses; i++)
            sum += step_cycles(1, atomics<false, true>, words + i * 1056, 1);
        return sum / addresses;
    });
    for (int stride : {0, 1})
        report("atomic.shared_interval_by_stride", stride, "cycles",
               [&] { return step_cycles(32 * busy_warps, atomics<true, false>, words, stride); });
    for (int stride : {0, 1, 8, 32})
        report("atomic.global_rate_by_stride", stride, "lanes/ns",
               [&] { return global_atomic_rate(stride); });
}

enum class Scope { block, gpu, system };

template <Scope scope> __global__ void fences(Result *result, int rounds, int stores)
{
    time_steps(result, 1, rounds, [&](int i) {
        if (stores)
            *(volatile uint64_t *)result->sink = i;
        if (scope == Scope::block)
            __threadfence_block();
        else if (scope == Scope::gpu)
            __threadfence();
        else
            __threadfence_system();
    });
}

static void probe_fences()
{
    auto by_stores = [](const char *name, void (*kernel)(Result *, int, int)) {
        for (int stores : {0, 1})
            report(name, stores, "cycles", [&] { return step_cycles(1, kernel, stores); });
    };
    by_stores("fence.block_by_stores", fences<Scope::block>);
    by_stores("fence.gpu_by_stores", fences<Scope::gpu>);
    by_stores("fence.system_by_stores", fences<Scope::system>);
}

int main(int argc, char **argv)
{
    start_probes(argc, argv);
    probe_shared();
    probe_constant();
    probe_latency();
    probe_bandwidth();
    probe_atomics();
    probe_fences();
}
