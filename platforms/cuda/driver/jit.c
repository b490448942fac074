/* The JIT's inputs and options, and cuLink*. Linking only gathers PTX: its faults, and names that
 * nothing defines, show when the result is loaded. */
#include "platforms/cuda/driver/jit.h"

#include "platforms/config/file.h"
#include "platforms/cuda/fatbin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Options */

cudaError_t hd_jit_check_options(hd_jit_options options)
{
    HD_CUDA_REQUIRE(!options.count || (options.names && options.values), cudaErrorInvalidValue);
    for (unsigned i = 0; i < options.count; i++)
        if (options.names[i] == CU_JIT_GLOBAL_SYMBOL_COUNT && options.values[i])
            return hd_cuda_unsupported("CU_JIT_GLOBAL_SYMBOL_COUNT");
    return cudaSuccess;
}

static void **value_of(hd_jit_options options, CUjit_option name)
{
    for (unsigned i = 0; i < options.count; i++)
        if (options.names[i] == name)
            return &options.values[i];
    return NULL;
}

/* The size goes in as the buffer's, and comes out as the text's. */
static void write_log(void *const *buffer, void **size, const char *text)
{
    if (!buffer || !*buffer || !size || !(unsigned)(uintptr_t)*size)
        return;
    (void)snprintf(*buffer, (unsigned)(uintptr_t)*size, "%s", text);
    *size = hd_cuda_pointer(strlen(*buffer));
}

void hd_jit_report(hd_jit_options options, const hd_error *failure)
{
    write_log(value_of(options, CU_JIT_INFO_LOG_BUFFER),
              value_of(options, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES), "");
    write_log(value_of(options, CU_JIT_ERROR_LOG_BUFFER),
              value_of(options, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES),
              failure ? failure->message : "");
    void **milliseconds = value_of(options, CU_JIT_WALL_TIME);
    if (milliseconds)
        *milliseconds = NULL; /* 0.0f: the host's work takes no simulated time */
}

/* ---- Inputs */

static cudaError_t code_for(const hd_error *error)
{
    switch (error->status) {
    case HD_ERROR_NOT_FOUND:
        return cudaErrorNoKernelImageForDevice;
    case HD_ERROR_INPUT:
        return cudaErrorInvalidKernelImage;
    default:
        return hd_cuda_error_for(error->status);
    }
}

cudaError_t hd_jit_read(hd_cuda *cuda, hd_jit_input input, FILE *ptx, hd_error *error)
{
    char *contents = NULL;
    if (input.path) {
        input.image = contents =
            hd_file_read(input.path, HD_FATBIN_MAX_PTX_BYTES >> 20, &input.size, error);
        if (!contents)
            return hd_cuda_warn(cuda, cudaErrorFileNotFound, "%s", error->message);
    }
    uint32_t target = (uint32_t)hd_cuda_parameter(cuda, "gpu.compute_capability");
    bool found = hd_image_read(input.image, input.size, target, ptx, error);
    free(contents);
    if (found)
        return cudaSuccess;
    if (input.path)
        hd_error_prepend(error, "%s: ", input.path);
    return hd_cuda_refuse(cuda, code_for(error), error);
}

/* ---- Linking */

typedef struct {
    hd_range handle;
    hd_jit_options options; /* which the program keeps valid */
    FILE *ptx;              /* writes to `text`; NULL once complete */
    char *text;
    size_t size;
} link_state;

static hd_table links; /* part of the one state behind the CUDA libraries */

HD_DRIVER_CALL(cuLinkCreate_v2,
               (unsigned count, const CUjit_option *names, void **values, link_state **handle))
{
    hd_jit_options options = {count, names, values};
    HD_CUDA_TRY(hd_jit_check_options(options));
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(handle, cudaErrorInvalidValue);
    link_state *link = hd_table_add(&links, (hd_range){0}, sizeof *link);
    HD_CUDA_REQUIRE(link, cudaErrorMemoryAllocation);
    link->options = options;
    link->ptx = open_memstream(&link->text, &link->size);
    if (!link->ptx) {
        hd_table_remove(&links, link);
        return cudaErrorMemoryAllocation;
    }
    *handle = link;
    return cudaSuccess;
}

/* An input says what it is by its first bytes, so the type that the program states is not used. */
static cudaError_t add(const void *handle, hd_jit_input input)
{
    HD_CUDA_ENTER(cuda);
    link_state *link = hd_table_find(&links, handle);
    HD_CUDA_REQUIRE(link, cudaErrorInvalidResourceHandle);
    HD_CUDA_REQUIRE(link->ptx && (input.path || (input.image && input.size)),
                    cudaErrorInvalidValue);
    hd_error error;
    cudaError_t status = hd_jit_read(cuda, input, link->ptx, &error);
    if (status != cudaSuccess)
        hd_jit_report(link->options, &error);
    return status;
}

HD_DRIVER_CALL(cuLinkAddData_v2,
               (const void *handle, CUjitInputType type, const void *image, size_t size))
{
    (void)type;
    return add(handle, (hd_jit_input){.image = image, .size = size});
}

HD_DRIVER_CALL(cuLinkAddFile_v2, (const void *handle, CUjitInputType type, const char *path))
{
    (void)type;
    return add(handle, (hd_jit_input){.path = path});
}

HD_DRIVER_CALL(cuLinkComplete, (const void *handle, void **image, size_t *size))
{
    HD_CUDA_ENTER(cuda);
    link_state *link = hd_table_find(&links, handle);
    HD_CUDA_REQUIRE(link, cudaErrorInvalidResourceHandle);
    if (link->ptx) {
        bool written = fclose(link->ptx) == 0;
        link->ptx = NULL;
        HD_CUDA_REQUIRE(written, cudaErrorMemoryAllocation);
        hd_jit_report(link->options, NULL);
    }
    if (size)
        *size = link->size + 1;
    return HD_DRIVER_ANSWER(image, link->text);
}

HD_DRIVER_CALL(cuLinkDestroy, (const void *handle))
{
    HD_CUDA_ENTER_QUERY(cuda);
    link_state *link = hd_table_find(&links, handle);
    HD_CUDA_REQUIRE(link, cudaErrorInvalidResourceHandle);
    if (link->ptx)
        (void)fclose(link->ptx);
    free(link->text);
    hd_table_remove(&links, link);
    return cudaSuccess;
}
