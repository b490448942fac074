/* The device code that nvcc puts in a program: getting its PTX out, and showing that to the user.
 * `code` is what the program's start-up code registers. */
#pragma once

#include "platforms/cuda/context.h"

/* The name of the program or library that holds it. */
const char *hd_device_code_file(const void *code);
/* Its PTX for this device, to be freed. Linked objects that have none are counted. */
char *hd_device_code_ptx(const hd_cuda *cuda, const void *code, size_t *objects_without_ptx,
                         hd_error *error);
/* Tells the module of that PTX what the machine code beside it shows. */
void hd_device_code_describe(const hd_cuda *cuda, const void *code, hd_ptx *ptx);

/* Writes it to HEDDLE_PTX_DIR, if that is set. */
void hd_cuda_save_ptx(const hd_cuda *cuda, const char *name, const char *text);
/* If the message cites a line of PTX, tells the user how to see that PTX. */
void hd_cuda_say_where_ptx_is(const hd_cuda *cuda, const hd_error *error);
