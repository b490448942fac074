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

/* If the message cites a line of PTX, tells the user how to see that PTX. */
void hd_cuda_say_where_ptx_is(const hd_cuda *cuda, const hd_error *error);
