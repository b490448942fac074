/* What a front end may tell the services that kernels call: printf, malloc, the device runtime. */
#pragma once

#include "isa/service.h"

#include <heddle/heddle.h>

/* CUDA's numbers. */
enum { HD_LIMIT_STACK = 0, HD_LIMIT_HEAP = 2, HD_LIMIT_PENDING_LAUNCHES = 4 };

/* What only a CUDA library knows. Without one, a kernel that asks faults. */
typedef struct {
    void *context;
    /* For the services ATTRIBUTE, LIMIT, CACHE_CONFIG and VERSION. False if `key` is not valid. */
    bool (*number)(void *context, hd_service service, int key, uint64_t *value);
    /* For ERROR_NAME and ERROR_STRING. The text lasts for ever. */
    const char *(*text)(hd_service service, int code);
} hd_cuda_facts;

void hd_gpu_set_cuda_facts(hd_gpu *gpu, hd_cuda_facts facts);

/* Whether kernels hold memory from malloc. */
bool hd_gpu_heap_in_use(const hd_gpu *gpu);
/* Gives malloc's heap back, with all that is in it. The next malloc makes a new one. */
void hd_gpu_drop_heap(hd_gpu *gpu);

/* A value for kernels to set with cudaGraphSetConditional. Gives its handle, or 0 if the host is
 * out of memory. It lasts as long as the GPU. */
uint64_t hd_gpu_new_condition(hd_gpu *gpu);
/* Where the value is until the next is made, or NULL if the handle is not one of this GPU's. */
uint32_t *hd_gpu_condition(const hd_gpu *gpu, uint64_t handle);
