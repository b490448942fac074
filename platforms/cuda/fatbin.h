/* Reads the container in which nvcc puts a source file's device code, for one or more targets. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { HD_FATBIN_MAX_PTX_BYTES = 1 << 30 };

#define HD_FATBIN_REMEDY                                                                           \
    "Add `-gencode arch=compute_75,code=compute_75` (or a later target), or -lineinfo, to nvcc's " \
    "flags"
#define HD_FATBIN_NO_PTX \
    "the binary holds machine code but no PTX, which is what Heddle runs. " HD_FATBIN_REMEDY

/* The PTX that best suits a GPU of compute capability `target` (70 for 7.0): the newest that is no
 * newer than the GPU, or else the oldest, or else what a cubin lists. Reads at most `available`
 * bytes of `image`.
 *
 * The text is terminated, and is the caller's to free. HD_ERROR_NOT_FOUND means there is no PTX. */
char *hd_fatbin_ptx(const void *image, size_t available, uint32_t target, hd_error *error);

typedef enum { HD_CUBIN_REGISTERS, HD_CUBIN_FRAME_BYTES } hd_cubin_figure;
typedef void hd_register_sink(void *context, const char *function, hd_cubin_figure figure,
                              uint32_t value);

/* Tells each function's register count and frame size, if there is a cubin that such a GPU would
 * run. */
void hd_fatbin_registers(const void *image, size_t available, uint32_t target,
                         hd_register_sink *take, void *context);
