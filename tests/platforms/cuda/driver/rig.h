/* The driver API's tests run in one process, linked with Heddle's libcuda and libcudart. */
#pragma once

#include "tests/testing.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#define GIVES(result, call) assert_int_equal(call, result)
#define OK(call) GIVES(0, call)

/* Each case starts with the primary context current. */
int enter_primary_context(void **state);
#define CASE(name) cmocka_unit_test_setup(name, enter_primary_context)

int test_contexts(void);
int test_memory(void);
int test_modules(void);
int test_work(void);

/* Of kernels.cu, in a module of its own. */
CUfunction load_kernel(const char *name);
CUdeviceptr allocate(size_t size);
int word_at(CUdeviceptr array, size_t index);
/* Runs kernels.cu's `scale` with a factor of 3, and gives what the thread numbered 40 wrote. */
int run_scale(CUfunction scale);

static inline void *as_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}
