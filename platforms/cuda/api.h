/* The toolkit's declarations, as exported symbols. Either toolkit's headers serve both libraries:
 * what differs between CUDA 12 and 13 is declared by us, in version.c and properties.c. */
#pragma once

#define CUDA_ENABLE_DEPRECATED

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

/* Begins the definition of an entry point that some or all toolkits do not declare for C. */
#define HD_CUDA_EXPORT(type, name, parameters)                   \
    __attribute__((visibility("default"))) type name parameters; \
    type name parameters

/* 12 or 13: which library this is. */
extern const int hd_cuda_major;
