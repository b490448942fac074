/* Each kind of image, linking, and what a module holds. */
#include "tests/platforms/cuda/driver/rig.h"

#include <stdio.h>
#include <stdlib.h>

enum { SCALED = 3 * 40 + 100, MOST_IMAGE_BYTES = 1 << 16 };

/* As kernels.cu's scale, but for the function that it calls. */
static const char caller[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                             ".extern .func (.param .b32 y) shifted(.param .b32 x);\n"
                             ".visible .entry caller(.param .u8 unused, .param .u64 values) {\n"
                             "  .reg .b32 %r; .reg .b64 %p; .param .b32 x; .param .b32 y;\n"
                             "  st.param.b32 [x], 5;\n"
                             "  call (y), shifted, (x);\n"
                             "  ld.param.b32 %r, [y];\n"
                             "  ld.param.u64 %p, [values];\n"
                             "  st.b32 [%p + 160], %r;\n"
                             "}";

static int run_kernel_of(CUmodule module, const char *name)
{
    CUfunction kernel;
    OK(cuModuleGetFunction(&kernel, module, name));
    return run_scale(kernel);
}

/* To be freed. */
static char *read_image(const char *path, size_t *size)
{
    char *image = calloc(MOST_IMAGE_BYTES, 1);
    FILE *file = fopen(path, "rb");
    *size = fread(image, 1, MOST_IMAGE_BYTES, file);
    OK(fclose(file));
    assert_in_range(*size, 1, MOST_IMAGE_BYTES - 1);
    return image;
}

static void images_load_from_files_and_from_memory(void **state)
{
    (void)state;
    static const char *const paths[] = {IMAGES "/kernels.fatbin", IMAGES "/debug.fatbin",
                                        IMAGES "/with_lines.cubin"};
    for (size_t i = 0; i < 3; i++) {
        CUmodule from_file, from_memory;
        size_t size;
        char *image = read_image(paths[i], &size);
        OK(cuModuleLoad(&from_file, paths[i]));
        OK(cuModuleLoadData(&from_memory, image));
        free(image);
        assert_int_equal(run_kernel_of(from_file, "scale"), SCALED);
        assert_int_equal(run_kernel_of(from_memory, "scale"), SCALED);
    }
    CUmodule module;
    GIVES(CUDA_ERROR_FILE_NOT_FOUND, cuModuleLoad(&module, IMAGES "/absent"));
}

static void assert_refused(CUresult result, const void *image, const char *cause)
{
    char log[512];
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, as_pointer(sizeof log)};
    CUmodule module;
    GIVES(result, cuModuleLoadDataEx(&module, image, 2, names, values));
    assert_contains(log, cause);
    assert_int_equal((uintptr_t)values[1], strlen(log));
}

static void the_log_says_why_an_image_is_refused(void **state)
{
    (void)state;
    size_t size;
    char *cubin = read_image(IMAGES "/without_lines.cubin", &size);
    assert_refused(CUDA_ERROR_NO_BINARY_FOR_GPU, cubin, "-lineinfo");
    free(cubin);
    assert_refused(CUDA_ERROR_INVALID_PTX, ".version 8.0\n.target sm_75\n.nonsense", ".ptx:3:");
}

static void linking_takes_ptx_objects_and_archives(void **state)
{
    (void)state;
    static const struct {
        CUjitInputType type;
        const char *path;
    } inputs[] = {{CU_JIT_INPUT_OBJECT, IMAGES "/kernels.o"},
                  {CU_JIT_INPUT_LIBRARY, IMAGES "/kernels.a"}};
    for (size_t i = 0; i < 2; i++) {
        CUlinkState link;
        CUmodule module;
        void *image;
        OK(cuLinkCreate(0, NULL, NULL, &link));
        OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)caller, strlen(caller), "", 0, NULL,
                         NULL));
        OK(cuLinkAddFile(link, inputs[i].type, inputs[i].path, 0, NULL, NULL));
        OK(cuLinkComplete(link, &image, NULL));
        OK(cuModuleLoadData(&module, image));
        OK(cuLinkDestroy(link));
        GIVES(CUDA_ERROR_INVALID_HANDLE, cuLinkDestroy(link));
        assert_int_equal(run_kernel_of(module, "caller"), 5 + 100);
    }
}

/* Any result will do but a crash, or a read past the end under ASan. */
static void damaged_images_are_survived(void **state)
{
    (void)state;
    static const char *const paths[] = {IMAGES "/kernels.a", IMAGES "/with_lines.cubin"};
    uint64_t seed = 1;
    int refused = 0;
    for (size_t round = 0; round < 100; round++) {
        size_t size;
        char *image = read_image(paths[round % 2], &size);
        size = round % 5 ? size : random_between(&seed, 1, size);
        image = realloc(image, size);
        for (int i = 0; i < 40; i++)
            image[random_next(&seed) % size] = (char)random_next(&seed);
        CUlinkState link;
        OK(cuLinkCreate(0, NULL, NULL, &link));
        refused += cuLinkAddData(link, CU_JIT_INPUT_CUBIN, image, size, "", 0, NULL, NULL) != 0;
        OK(cuLinkDestroy(link));
        free(image);
    }
    assert_in_range(refused, 1, 99);
}

static void each_module_has_variables_of_its_own(void **state)
{
    (void)state;
    CUmodule changed, other;
    CUdeviceptr offset;
    size_t size;
    OK(cuModuleLoad(&changed, IMAGES "/kernels.fatbin"));
    OK(cuModuleLoad(&other, IMAGES "/kernels.fatbin"));
    OK(cuModuleGetGlobal(&offset, &size, changed, "offset"));
    assert_int_equal(size, sizeof(int));
    OK(cuMemsetD8(offset, 0, size));
    assert_int_equal(run_kernel_of(changed, "scale"), SCALED - 100);
    assert_int_equal(run_kernel_of(other, "scale"), SCALED);
    GIVES(CUDA_ERROR_NOT_FOUND, cuModuleGetGlobal(&offset, &size, changed, "absent"));
}

static void the_host_reaches_a_managed_variable(void **state)
{
    (void)state;
    CUmodule module;
    CUfunction visit = load_kernel("visit");
    CUdeviceptr address;
    OK(cuFuncGetModule(&module, visit));
    OK(cuModuleGetGlobal(&address, NULL, module, "visits"));
    int *visits = as_pointer(address);
    visits[0] += 10;
    OK(cuLaunchKernel(visit, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    OK(cuCtxSynchronize());
    assert_int_equal(visits[1], 5 + 4 + 10);
}

static void an_unloaded_module_takes_its_kernels_with_it(void **state)
{
    (void)state;
    CUmodule module;
    CUfunction scale;
    int threads;
    OK(cuModuleLoad(&module, IMAGES "/kernels.fatbin"));
    GIVES(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&scale, module, "absent"));
    OK(cuModuleGetFunction(&scale, module, "scale"));
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuModuleUnload((CUmodule)scale));
    OK(cuModuleUnload(module));
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuModuleUnload(module));
    GIVES(CUDA_ERROR_INVALID_HANDLE,
          cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, scale));
}

static void a_library_outlives_a_reset_and_the_runtime_launches_its_kernels(void **state)
{
    (void)state;
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    OK(cuLibraryLoadFromFile(&library, IMAGES "/kernels.fatbin", NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "scale"));
    OK(cudaDeviceReset());
    OK(cuKernelGetFunction(&function, kernel));
    assert_int_equal(run_scale(function), SCALED);

    char factor = 2;
    CUdeviceptr values = allocate(8 * sizeof(int));
    OK(cudaLaunchKernel(kernel, (dim3){1, 1, 1}, (dim3){8, 1, 1}, (void *[]){&factor, &values}, 0,
                        NULL));
    assert_int_equal(word_at(values, 7), 2 * 7 + 100);
    OK(cuLibraryUnload(library));
}

int test_modules(void)
{
    const struct CMUnitTest tests[] = {
        CASE(images_load_from_files_and_from_memory),
        CASE(the_log_says_why_an_image_is_refused),
        CASE(linking_takes_ptx_objects_and_archives),
        CASE(damaged_images_are_survived),
        CASE(each_module_has_variables_of_its_own),
        CASE(the_host_reaches_a_managed_variable),
        CASE(an_unloaded_module_takes_its_kernels_with_it),
        CASE(a_library_outlives_a_reset_and_the_runtime_launches_its_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
