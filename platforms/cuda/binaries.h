/* The kernels and variables that the program registers, found by the host's address for them.
 * A binary is decompressed and parsed when one of its symbols is first used. */
#pragma once

#include "platforms/cuda/context.h"

typedef struct {
    const hd_kernel *kernel;
    bool shared_is_set; /* by cudaFuncSetAttribute */
    uint32_t max_dynamic_shared;
    int carveout; /* percent, or -1 */
} hd_cuda_function;

/* The host's address for a kernel also serves as its cudaKernel_t and cudaFunction_t. */
bool hd_cuda_is_function(const hd_cuda *cuda, const void *host);
cudaError_t hd_cuda_find_function(hd_cuda *cuda, const void *host, hd_cuda_function **function);
cudaError_t hd_cuda_find_variable(hd_cuda *cuda, const void *host, hd_range *variable);

/* For PTX that the program loads while it runs. Takes the text; NULL if there is no memory. */
hd_cuda_binary *hd_cuda_add_binary(char *text);
/* Makes `handle` stand for a kernel, as the host's address for one does. Keeps `name`. */
void hd_cuda_add_function(hd_cuda_binary *binary, const void *handle, const char *name);
void hd_cuda_remove_binary(hd_cuda_binary *binary);
/* Loads it on this device, if that is still to do. A failure is refused, and described. */
cudaError_t hd_cuda_load_binary(hd_cuda *cuda, hd_cuda_binary *binary, hd_ptx **ptx,
                                hd_error *error);
