/* NumPy's .npy files (numpy.lib.format, versions 1 to 3), taken as flat arrays. */
#pragma once

#include "platforms/launch/element.h"

#include <stdio.h>

enum { HD_NPY_MIB = 4096 };

typedef struct {
    const hd_element_type *type;
    uint64_t count;
    const uint8_t *data; /* inside the file's bytes */
} hd_npy;

/* `bytes` has a terminator after `size`. The message names no file. */
bool hd_npy_parse(const char *bytes, size_t size, hd_npy *array, hd_error *error);

/* The type that stands for `type` in a file: NumPy has neither bf16 nor untyped bits. */
const hd_element_type *hd_npy_type(const hd_element_type *type);

/* The elements follow it, as they lie in memory. */
void hd_npy_write_header(FILE *file, const hd_element_type *type, uint64_t count);
