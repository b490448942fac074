// Common to the timing probes: arguments, the output table, and two ways to time.
#pragma once

#include "device.h"

#include <algorithm>
#include <cstring>
#include <vector>

constexpr size_t KiB = 1 << 10, MiB = 1 << 20;

// Without --full, probes keep to sizes and repeats that a simulator finishes in seconds.
inline bool full;
inline const char *name_prefix = "";

inline void start_probes(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!std::strcmp(argv[i], "--full"))
            full = true;
        else if (*argv[i] != '-')
            name_prefix = argv[i];
        else
            die("usage: %s [--full] [START_OF_PROBE_NAME]", argv[0]);
    }
    std::printf("probe,parameter,value,unit\n");
}

// The median of several runs, which on hardware drops a cold first one.
template <class Measure> double median_of(Measure measure)
{
    std::vector<double> values(full ? 5 : 1);
    for (double &value : values)
        value = measure();
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

template <class Measure>
void report(const char *name, size_t parameter, const char *unit, Measure measure)
{
    if (std::strncmp(name, name_prefix, std::strlen(name_prefix)))
        return;
    std::printf("%s,%zu,%.2f,%s\n", name, parameter, median_of(measure), unit);
    std::fflush(stdout);
}

// Where a kernel leaves its time, and a value that keeps its work from being optimised away.
struct Result {
    unsigned cycles;
    uint64_t sink[1024];
};

inline Result *result()
{
    static Result *on_device = device_alloc<Result>(1);
    return on_device;
}

inline double fetch_cycles()
{
    unsigned cycles;
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(&cycles, &result()->cycles, sizeof cycles, cudaMemcpyDeviceToHost));
    return cycles;
}

__device__ __forceinline__ unsigned now()
{
    unsigned cycles;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(cycles) : : "memory");
    return cycles;
}

// Times `rounds` calls of body in all threads of the block, after `warm_up` calls that fill caches.
// One loop serves both, so that the timed code is the code that was warmed.
template <class Body>
__device__ __forceinline__ void time_block(Result *result, int warm_up, int rounds, Body body)
{
    unsigned start = 0;
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        __syncthreads();
        start = now();
#pragma unroll 1
        for (int left = pass ? rounds : warm_up; left > 0; left--)
            body();
    }
    __syncthreads();
    if (threadIdx.x == 0)
        result->cycles = now() - start;
}

// Cycles for each round of launch(rounds). The difference of two runs cancels fixed costs.
template <class Launch> double cycles_per_round(Launch launch)
{
    const int rounds = full ? 32 : 2;
    launch(rounds);
    double once = fetch_cycles();
    launch(2 * rounds);
    return (fetch_cycles() - once) / rounds;
}

static __global__ void spin(unsigned cycles)
{
    for (unsigned start = now(); now() - start < cycles;) {
    }
}

// Device time of what `work` queues. The GPU is kept busy meanwhile, to hide the host's share.
template <class Work> double microseconds(Work work)
{
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    if (full)
        spin<<<1, 1>>>(2000000);
    CHECK(cudaEventRecord(start));
    work();
    CHECK(cudaEventRecord(end));
    CHECK(cudaEventSynchronize(end));
    CHECK(cudaGetLastError());
    float milliseconds;
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(end));
    return milliseconds * 1e3;
}
