/* Modules and libraries, which are one thing here. Each is a binary like those that nvcc's code
 * registers, so its kernels work wherever the runtime takes one, and on every device. */
#include "platforms/cuda/binaries.h"
#include "platforms/cuda/driver/grid_sync.h"
#include "platforms/cuda/driver/jit.h"

#include <stdlib.h>
#include <string.h>

/* The address of each name is that kernel's handle, and the address after them the module's. */
typedef struct {
    hd_range handles;
    hd_cuda_binary *binary;
    const char **names;
    size_t count;
} module;

static hd_table modules; /* part of the one state behind the CUDA libraries */

static const void *handle_of(const module *loaded)
{
    return &loaded->names[loaded->count];
}

static cudaError_t find(const void *handle, module **found)
{
    *found = hd_table_find(&modules, handle);
    HD_CUDA_REQUIRE(*found && handle_of(*found) == handle, cudaErrorInvalidResourceHandle);
    return cudaSuccess;
}

/* ---- Loading */

static cudaError_t read_binary(hd_cuda *cuda, hd_jit_input input, hd_cuda_binary **binary,
                               hd_error *error)
{
    char *text = NULL;
    size_t size;
    FILE *ptx = open_memstream(&text, &size);
    HD_CUDA_REQUIRE(ptx, cudaErrorMemoryAllocation);
    cudaError_t status = hd_jit_read(cuda, input, ptx, error);
    if (fflush(ptx) == 0 && strstr(text, HD_GRID_SYNC_FUNCTION))
        (void)fputs(hd_grid_sync_ptx, ptx);
    if (fclose(ptx) != 0 && status == cudaSuccess)
        status = hd_cuda_raise(cudaErrorMemoryAllocation);
    if (status != cudaSuccess) {
        free(text);
        return status;
    }
    *binary = hd_cuda_add_binary(text);
    HD_CUDA_REQUIRE(*binary, cudaErrorMemoryAllocation);
    return cudaSuccess;
}

static cudaError_t add_module(hd_cuda *cuda, hd_cuda_binary *binary, const void **handle,
                              hd_error *error)
{
    hd_ptx *ptx;
    HD_CUDA_TRY(hd_cuda_load_binary(cuda, binary, &ptx, error));
    size_t count = hd_ptx_kernel_count(ptx);
    const char **names = calloc(count + 1, sizeof *names);
    hd_range handles = {(uintptr_t)names, (count + 1) * sizeof *names};
    module *added = names ? hd_table_add(&modules, handles, sizeof *added) : NULL;
    if (!added) {
        free(names);
        return hd_cuda_raise(cudaErrorMemoryAllocation);
    }
    *added = (module){handles, binary, names, count};
    for (size_t i = 0; i < count; i++) {
        names[i] = hd_ptx_kernel_name(ptx, i);
        hd_cuda_add_function(binary, &names[i], names[i]);
    }
    *handle = handle_of(added);
    return cudaSuccess;
}

static cudaError_t load(const void **handle, hd_jit_input input, hd_jit_options options)
{
    HD_CUDA_TRY(hd_jit_check_options(options));
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(handle && (input.path || input.image), cudaErrorInvalidValue);
    hd_error error;
    (void)hd_fail_no_memory(&error); /* unless a step says otherwise */
    hd_cuda_binary *binary = NULL;
    cudaError_t status = read_binary(cuda, input, &binary, &error);
    if (status == cudaSuccess)
        status = add_module(cuda, binary, handle, &error);
    if (status != cudaSuccess && binary)
        hd_cuda_remove_binary(binary);
    hd_jit_report(options, status == cudaSuccess ? NULL : &error);
    return status;
}

HD_DRIVER_CALL(cuModuleLoadDataEx, (const void **handle, const void *image, unsigned count,
                                    const CUjit_option *names, void **values))
{
    return load(handle, (hd_jit_input){.image = image, .size = HD_IMAGE_UNKNOWN_SIZE},
                (hd_jit_options){count, names, values});
}

HD_DRIVER_CALL(cuModuleLoadData, (const void **handle, const void *image))
{
    return hd_cuModuleLoadDataEx(handle, image, 0, NULL, NULL);
}

HD_DRIVER_CALL(cuModuleLoad, (const void **handle, const char *path))
{
    return load(handle, (hd_jit_input){.path = path}, (hd_jit_options){0});
}

/* These two also take options of the library's own, which change nothing that a program sees. */
HD_DRIVER_CALL(cuLibraryLoadData, (const void **handle, const void *image,
                                   const CUjit_option *names, void **values, unsigned count))
{
    return hd_cuModuleLoadDataEx(handle, image, count, names, values);
}

HD_DRIVER_CALL(cuLibraryLoadFromFile, (const void **handle, const char *path,
                                       const CUjit_option *names, void **values, unsigned count))
{
    return load(handle, (hd_jit_input){.path = path}, (hd_jit_options){count, names, values});
}

/* Kernels in flight belong to the GPU, and go on. */
HD_DRIVER_CALL(cuModuleUnload, (const void *handle))
{
    HD_CUDA_ENTER_QUERY(cuda);
    module *loaded;
    HD_CUDA_TRY(find(handle, &loaded));
    hd_cuda_remove_binary(loaded->binary);
    free(loaded->names);
    hd_table_remove(&modules, loaded);
    return cudaSuccess;
}

HD_DRIVER_CALL(cuModuleGetLoadingMode, (CUmoduleLoadingMode * mode))
{
    return HD_DRIVER_ANSWER(mode, CU_MODULE_LAZY_LOADING);
}

/* ---- What is in one */

HD_DRIVER_CALL(cuModuleGetFunction, (const void **function, const void *handle, const char *name))
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(function && name, cudaErrorInvalidValue);
    module *loaded;
    HD_CUDA_TRY(find(handle, &loaded));
    for (size_t i = 0; i < loaded->count; i++) {
        if (strcmp(loaded->names[i], name) != 0)
            continue;
        hd_cuda_function *lowered;
        HD_CUDA_TRY(hd_cuda_find_function(cuda, &loaded->names[i], &lowered));
        *function = &loaded->names[i];
        return cudaSuccess;
    }
    return hd_cuda_warn(cuda, cudaErrorSymbolNotFound,
                        "the module has no kernel %s; a C++ kernel goes by its mangled name", name);
}

/* Programs look for variables that may well be absent, so that is not worth a warning. */
HD_DRIVER_CALL(cuModuleGetGlobal_v2,
               (CUdeviceptr * address, size_t *size, const void *handle, const char *name))
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(name, cudaErrorInvalidValue);
    module *loaded;
    hd_ptx *ptx;
    hd_range variable;
    hd_error error;
    HD_CUDA_TRY(find(handle, &loaded));
    HD_CUDA_TRY(hd_cuda_load_binary(cuda, loaded->binary, &ptx, &error));
    HD_CUDA_REQUIRE(hd_ptx_variable(ptx, name, &variable, &error), cudaErrorSymbolNotFound);
    if (address)
        *address = variable.start;
    if (size)
        *size = variable.size;
    return cudaSuccess;
}

HD_DRIVER_CALL(cuModuleGetFunctionCount, (unsigned *count, const void *handle))
{
    HD_CUDA_ENTER(cuda);
    module *loaded;
    HD_CUDA_TRY(find(handle, &loaded));
    return HD_DRIVER_ANSWER(count, (unsigned)loaded->count);
}

HD_DRIVER_CALL(cuModuleEnumerateFunctions,
               (const void **functions, unsigned room, const void *handle))
{
    HD_CUDA_ENTER(cuda);
    module *loaded;
    HD_CUDA_TRY(find(handle, &loaded));
    for (size_t i = 0; i < room && i < loaded->count; i++)
        HD_CUDA_TRY(HD_DRIVER_ANSWER(functions ? &functions[i] : NULL, &loaded->names[i]));
    return cudaSuccess;
}

/* Given a module or a library, it gives that. */
HD_DRIVER_CALL(cuFuncGetModule, (const void **handle, const void *function))
{
    HD_CUDA_ENTER(cuda);
    const module *loaded = hd_table_find(&modules, function);
    HD_CUDA_REQUIRE(loaded, cudaErrorInvalidResourceHandle);
    return HD_DRIVER_ANSWER(handle, handle_of(loaded));
}

HD_DRIVER_EXPORT_AS(cuLibraryLoadData, cudaLibraryLoadData)
HD_DRIVER_EXPORT_AS(cuLibraryLoadFromFile, cudaLibraryLoadFromFile)
HD_DRIVER_EXPORT_AS(cuModuleUnload, cudaLibraryUnload)
HD_DRIVER_EXPORT_AS(cuModuleGetFunction, cudaLibraryGetKernel)
HD_DRIVER_EXPORT_AS(cuModuleGetGlobal_v2, cudaLibraryGetGlobal)
HD_DRIVER_EXPORT_AS(cuModuleGetGlobal_v2, cudaLibraryGetManaged)
HD_DRIVER_EXPORT_AS(cuModuleGetFunctionCount, cudaLibraryGetKernelCount)
HD_DRIVER_EXPORT_AS(cuModuleEnumerateFunctions, cudaLibraryEnumerateKernels)
