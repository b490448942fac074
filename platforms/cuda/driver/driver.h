/* The driver API's side of the runtime library. Its calls use the runtime's handles and error
 * codes; dispatch.c turns a code into a CUresult on the way out. */
#pragma once

#include "platforms/cuda/context.h"

#include <cuda.h>

/* Begins the definition of what an OWN row of entry_points.h calls. */
#define HD_DRIVER_CALL(symbol, parameters) \
    cudaError_t hd_##symbol parameters;    \
    cudaError_t hd_##symbol parameters

/* Exports a call that is defined above as the runtime's too, which takes the same arguments. */
#define HD_DRIVER_EXPORT_AS(symbol, name)                   \
    extern __typeof__(hd_##symbol) hd_##name __asm__(#name) \
        __attribute__((alias("hd_" #symbol), visibility("default")));

CUresult hd_driver_result(cudaError_t code);

/* ---- Contexts */

/* As on hardware, a runtime call makes its device's primary context current if no context of that
 * device is. Call this before anything else in each driver call. */
void hd_driver_follow_runtime(void);
/* The device of the thread's current context, or -1. */
int hd_driver_current_device(void);
/* The context that stands for a device's resources: the current one if it is that device's. */
CUcontext hd_driver_context_of(int device);

/* ---- Between the parts of the API */

cudaError_t hd_driver_describe_copy(const CUDA_MEMCPY3D *copy, struct cudaMemcpy3DParms *described);
cudaError_t hd_driver_element_bytes(cudaArray_t array, size_t *bytes);

/* Points at each of a kernel's arguments in the buffer that `extra` names. Free the result. */
cudaError_t hd_driver_unpack_arguments(const void *function, void *const *extra, void ***arguments);

/* Gives an answer, unless the program gave no place for it. */
#define HD_DRIVER_ANSWER(place, value)                        \
    ((place) ? (*(place) = (value), (cudaError_t)cudaSuccess) \
             : hd_cuda_raise(cudaErrorInvalidValue))
