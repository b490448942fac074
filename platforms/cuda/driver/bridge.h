/* Between libcuda.so.1 and the libcudart that does its work, so that both have one context.
 *
 * Each argument of an implemented call is an integer or a pointer, and none has more than eleven.
 * The C ABIs of x86-64 and AArch64 give each such argument a word of its own and let a callee
 * ignore the rest, so one signature passes any call through. */
#pragma once

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { HD_DRIVER_VERSION = 13000 };

#define HD_DRIVER_PARAMETERS                                                                   \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, \
        uintptr_t h, uintptr_t i, uintptr_t j, uintptr_t k
#define HD_DRIVER_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k

typedef int hd_driver_function(HD_DRIVER_PARAMETERS);

typedef enum {
#define ENTRY(symbol, since, variant, needs, function) HD_DRIVER_##symbol,
#include "platforms/cuda/driver/entry_points.h"
    HD_DRIVER_ENTRY_POINTS
} hd_driver_entry_point;

typedef struct {
    hd_driver_entry_point entry_point;
    bool per_thread; /* stream 0 means the thread's own */
    const char *name;
} hd_driver_request;

typedef enum {
    HD_NEEDS_NOTHING,
    HD_NEEDS_INIT,    /* cuInit, or a runtime call, came before */
    HD_NEEDS_CONTEXT, /* the thread has a current one */
} hd_driver_precondition;

typedef struct {
    hd_driver_precondition needs;
    hd_driver_function *serve; /* NULL if it is not implemented */
} hd_driver_handler;

extern const hd_driver_handler hd_driver_handlers[HD_DRIVER_ENTRY_POINTS];

/* What each libcudart gives from its function __cudaHeddleDriver. */
typedef struct {
    bool (*in_use)(void); /* the program has registered kernels with it, or called it */
    int (*call)(const hd_driver_request *request, HD_DRIVER_PARAMETERS);
} hd_driver_bridge;

/* Opens a library in the calling library's own folder, and so never NVIDIA's of that name. */
static inline void *hd_driver_open_beside(const char *file, int flags)
{
    static const char anchor = 0;
    Dl_info self;
    if (!dladdr(&anchor, &self))
        return NULL;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s%s", (int)(basename(self.dli_fname) - self.dli_fname),
                   self.dli_fname, file);
    return dlopen(path, flags);
}
