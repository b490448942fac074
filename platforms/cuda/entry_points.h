/* NVIDIA's runtime inside an executable or a shared library, where nvcc puts it by default. Its
 * entry points are local symbols, and can be overwritten in memory with jumps. The file is not
 * changed. This is also part of the loader's audit library, so it needs no CUDA header. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define HD_REGISTER_FAT_BINARY "__cudaRegisterFatBinary"

typedef struct {
    const char *path;
    uintptr_t base; /* where it is loaded */
} hd_object;

bool hd_has_device_code(hd_object object);
/* Gives 12 or 13, or 0 if it carries no runtime. False if it carries one that cannot be served. */
bool hd_find_static_runtime(hd_object object, int *major, hd_error *error);

/* Where an entry point is to lead, or NULL to leave it. dlsym is such a function. */
typedef void *hd_replacement(void *context, const char *name);

bool hd_redirect_entry_points(hd_object object, hd_replacement *replacement, void *context,
                              hd_error *error);

/* Tells the user why the runtime in `name` cannot be served, and the remedy. */
void hd_explain_static_runtime(const char *kind, const char *name, const hd_error *error);
