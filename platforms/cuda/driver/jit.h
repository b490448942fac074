/* What loading a module and linking have in common: reading images, and the JIT's options. */
#pragma once

#include "platforms/cuda/driver/driver.h"
#include "platforms/cuda/driver/image.h"

/* The program's own arrays, into which the results go. Options for ptxas have no effect. */
typedef struct {
    unsigned count;
    const CUjit_option *names;
    void **values;
} hd_jit_options;

/* Code in memory or, if `path` is not NULL, in a file. */
typedef struct {
    const char *path;
    const void *image;
    size_t size;
} hd_jit_input;

cudaError_t hd_jit_check_options(hd_jit_options options);
/* Fills in the logs and their sizes. `failure` is NULL after a success. */
void hd_jit_report(hd_jit_options options, const hd_error *failure);

/* Writes the input's PTX. A failure is refused, and described in `error`. */
cudaError_t hd_jit_read(hd_cuda *cuda, hd_jit_input input, FILE *ptx, hd_error *error);
