/* Devices and contexts, and how they are shared with the runtime. The first cases rely on coming
 * before any other call. */
#include "tests/platforms/cuda/driver/rig.h"

#include <pthread.h>

static CUcontext current(void)
{
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    return context;
}

static size_t free_bytes(void)
{
    size_t free, total;
    OK(cuMemGetInfo(&free, &total));
    return free;
}

static void calls_need_cuInit_and_then_a_context(void **state)
{
    (void)state;
    int count, version;
    CUdeviceptr memory;
    OK(cuDriverGetVersion(&version));
    assert_int_equal(version, 13000);
    GIVES(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGetCount(&count));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuInit(1));
    OK(cuInit(0));
    OK(cuDeviceGetCount(&count));
    assert_int_equal(count, 1);
    assert_null(current());
    GIVES(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc(&memory, 4));
}

static CUcontext create(unsigned flags)
{
    CUresult (*create_v2)(CUcontext *, unsigned, CUdevice);
    OK(cuGetProcAddress("cuCtxCreate", (void **)&create_v2, 3020, 0, NULL));
    CUcontext context;
    OK(create_v2(&context, flags, 0));
    return context;
}

static void contexts_stack_and_the_last_one_frees_the_memory(void **state)
{
    (void)state;
    CUcontext first = create(0), second = create(CU_CTX_SCHED_YIELD), popped;
    const size_t before = free_bytes();
    CUdeviceptr memory = allocate(1 << 20);
    unsigned flags;
    OK(cuCtxGetFlags(&flags));
    assert_int_equal(flags, CU_CTX_SCHED_YIELD);
    OK(cuCtxPopCurrent(&popped));
    assert_ptr_equal(popped, second);
    assert_ptr_equal(current(), first);
    OK(cuCtxDestroy(first));
    assert_null(current());
    GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxSetCurrent(first));
    OK(cuCtxPushCurrent(second));
    assert_int_equal(word_at(memory, 0), 0);
    OK(cuCtxDestroy(second));
    GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxPopCurrent(&popped));

    CUcontext third = create(0);
    assert_int_equal(free_bytes(), before);
    OK(cuCtxDestroy(third));
}

static void the_primary_context_is_active_while_retained(void **state)
{
    (void)state;
    CUcontext primary, again;
    unsigned flags;
    int active;
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuDevicePrimaryCtxRetain(&again, 0));
    assert_ptr_equal(primary, again);
    assert_null(current());
    GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxDestroy(primary));
    for (int left = 1; left >= 0; left--) {
        OK(cuDevicePrimaryCtxRelease(0));
        OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
        assert_int_equal(active, left);
    }
    GIVES(CUDA_ERROR_INVALID_CONTEXT, cuDevicePrimaryCtxRelease(0));
    GIVES(CUDA_ERROR_INVALID_DEVICE, cuDevicePrimaryCtxRetain(&primary, 1));
}

static void *note_current(void *context)
{
    cuCtxGetCurrent(context);
    return NULL;
}

static void the_runtime_makes_the_primary_context_current_on_its_thread(void **state)
{
    (void)state;
    void *memory;
    OK(cudaMalloc(&memory, sizeof(int)));
    CUcontext primary, elsewhere = current();
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    assert_ptr_equal(current(), primary);
    OK(cuDevicePrimaryCtxRelease(0)); /* the runtime still holds it, and its memory */
    OK(cuMemcpyHtoD((uintptr_t)memory, &(int){7}, sizeof(int)));
    int word;
    OK(cudaMemcpy(&word, memory, sizeof word, cudaMemcpyDeviceToHost));
    assert_int_equal(word, 7);

    pthread_t thread;
    OK(pthread_create(&thread, NULL, note_current, &elsewhere));
    OK(pthread_join(thread, NULL));
    assert_null(elsewhere);
}

static void an_error_of_the_driver_is_not_the_runtimes(void **state)
{
    (void)state;
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree(12));
    OK(cudaGetLastError());
    const char *text;
    OK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
    assert_string_equal(text, "out of memory");
    GIVES(CUDA_ERROR_INVALID_VALUE, cuGetErrorName((CUresult)12345, &text));
    assert_null(text);
}

static void the_device_is_a_v100(void **state)
{
    (void)state;
    char name[10];
    int sms;
    CUdevice device;
    OK(cuCtxGetDevice(&device));
    OK(cuDeviceGetName(name, sizeof name, device));
    assert_string_equal(name, "Heddle v1");
    OK(cuDeviceGetAttribute(&sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
    assert_int_equal(sms, 80);
    GIVES(CUDA_ERROR_INVALID_DEVICE, cuDeviceGet(&device, 1));
}

int test_contexts(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_need_cuInit_and_then_a_context),
        cmocka_unit_test(contexts_stack_and_the_last_one_frees_the_memory),
        cmocka_unit_test(the_primary_context_is_active_while_retained),
        cmocka_unit_test(the_runtime_makes_the_primary_context_current_on_its_thread),
        CASE(an_error_of_the_driver_is_not_the_runtimes),
        CASE(the_device_is_a_v100),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
