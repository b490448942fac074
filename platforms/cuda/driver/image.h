/* Finding the PTX in whatever a program hands to the driver as code. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

/* For an image that the program gives without a size. */
#define HD_IMAGE_UNKNOWN_SIZE SIZE_MAX

/* Writes the PTX of an image: PTX itself, a fat binary, a cubin with line information, or a host
 * object or archive with device code. One module follows another, as hd_ptx_parse takes what it is
 * to link. HD_ERROR_NOT_FOUND means that there is machine code and no PTX. */
bool hd_image_read(const void *image, size_t size, uint32_t compute_capability, FILE *ptx,
                   hd_error *error);
