// A program made of named cases: `PROGRAM NAME` runs one, and `PROGRAM --list` names them all.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

inline void expect(bool holds, int line, const char *text, const char *detail = "is false")
{
    if (holds)
        return;
    std::printf("FAIL line %d: %s: %s\n", line, text, detail);
    std::exit(2);
}

inline void expect_status(cudaError_t wanted, cudaError_t got, int line, const char *text)
{
    expect(got == wanted, line, text, cudaGetErrorName(got));
}

#define EXPECT(...) expect((__VA_ARGS__), __LINE__, #__VA_ARGS__)
#define GIVES(wanted, ...) expect_status(wanted, (__VA_ARGS__), __LINE__, #__VA_ARGS__)
#define OK(...) GIVES(cudaSuccess, __VA_ARGS__)

struct Case {
    const char *name;
    void (*run)();
    Case *next;
    static inline Case *all;
    Case(const char *name, void (*run)()) : name(name), run(run), next(all)
    {
        all = this;
    }
};

#define CASE(name)                        \
    static void name();                   \
    static Case name##_case(#name, name); \
    static void name()

constexpr cudaMemcpyKind up = cudaMemcpyHostToDevice, down = cudaMemcpyDeviceToHost;

template <class T = int> T *zeroed(size_t count = 1)
{
    T *memory;
    OK(cudaMalloc(&memory, count * sizeof(T)));
    OK(cudaMemset(memory, 0, count * sizeof(T)));
    OK(cudaDeviceSynchronize());
    return memory;
}

template <class T> T fetch(const T *device)
{
    T value;
    OK(cudaMemcpy(&value, device, sizeof value, down));
    return value;
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamDefault)
{
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

inline int attribute(cudaDeviceAttr which)
{
    int value;
    OK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

inline int run_case(int argc, char **argv)
{
    EXPECT(argc == 2);
    bool list = !std::strcmp(argv[1], "--list");
    for (Case *each = Case::all; each; each = each->next) {
        if (list)
            std::puts(each->name);
        if (std::strcmp(argv[1], each->name))
            continue;
        each->run();
        std::puts("PASS");
        return 0;
    }
    return !list;
}
