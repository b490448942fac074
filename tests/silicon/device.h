// Common to the programs that measure a GPU: error checking, and the header of a data file.
#pragma once

#include <cuda_runtime.h>

#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

[[noreturn]] __attribute__((format(printf, 1, 2))) inline void die(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    std::vfprintf(stderr, format, args);
    va_end(args);
    std::fputc('\n', stderr);
    std::exit(2);
}

#define CHECK(...)                                                                             \
    do {                                                                                       \
        cudaError_t status_ = (__VA_ARGS__);                                                   \
        if (status_ != cudaSuccess)                                                            \
            die("%s:%d: %s: %s", __FILE__, __LINE__, #__VA_ARGS__, cudaGetErrorName(status_)); \
    } while (0)

inline int attribute(cudaDeviceAttr which)
{
    int value;
    CHECK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

template <class T> T *device_alloc(size_t count)
{
    void *memory;
    CHECK(cudaMalloc(&memory, count * sizeof(T)));
    return static_cast<T *>(memory);
}

// Says where the data that follows came from. Readers skip lines that begin with '#'.
inline void write_header(FILE *file)
{
    cudaDeviceProp device;
    int driver;
    CHECK(cudaGetDeviceProperties(&device, 0));
    CHECK(cudaDriverGetVersion(&driver));
    std::fprintf(file, "# format_version: 1\n# device: %s\n", device.name);
    std::fprintf(file, "# compute_capability: %d.%d\n", device.major, device.minor);
    std::fprintf(file, "# core_clock_khz: %d\n", attribute(cudaDevAttrClockRate));
    std::fprintf(file, "# memory_clock_khz: %d\n", attribute(cudaDevAttrMemoryClockRate));
    std::fprintf(file, "# driver_cuda_version: %d.%d\n", driver / 1000, driver % 1000 / 10);
    std::fprintf(file, "# toolkit: %d.%d.%d\n", __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__,
                 __CUDACC_VER_BUILD__);
}

// SplitMix64. Integer arithmetic alone, so that every host draws the same inputs.
struct Random {
    uint64_t state;

    uint64_t next()
    {
        uint64_t z = state += 0x9e3779b97f4a7c15;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        return z ^ z >> 31;
    }
    int below(int limit)
    {
        return (int)(next() % limit);
    }
    int between(int low, int high)
    {
        return low + below(high - low + 1);
    }
};
