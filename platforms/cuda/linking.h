/* Separate compilation: the device code of several object files, as one module. */
#pragma once

#include "platforms/cuda/fatbin.h"

typedef struct {
    const void *image;
    size_t available; /* bytes that may be read */
} hd_fatbin;

/* As hd_fatbin_ptx, with each object's PTX after the other's, which is how hd_ptx_parse takes what
 * it is to link. Objects that hold none are left out, and counted in `without_ptx`. */
char *hd_link_fatbins(const hd_fatbin *objects, size_t count, uint32_t target, size_t *without_ptx,
                      hd_error *error);
