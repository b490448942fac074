#pragma once

#include "platforms/cuda/api.h"

/* Begins a definition under a C name of our own, since toolkits' headers declare these symbols
 * each in their own way, or rename them. */
#define HD_CUDA_EXPORT_AS(symbol, parameters)                                                   \
    __attribute__((visibility("default"))) cudaError_t as_##symbol parameters __asm__(#symbol); \
    cudaError_t as_##symbol parameters
