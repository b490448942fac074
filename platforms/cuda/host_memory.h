/* Memory that the host and the devices both use: pinned, registered and managed. */
#pragma once

#include "platforms/cuda/context.h"

typedef enum {
    HD_CUDA_PINNED,
    HD_CUDA_REGISTERED,
    HD_CUDA_MANAGED,
    HD_CUDA_VARIABLE, /* __managed__ */
} hd_cuda_host_kind;

typedef struct hd_cuda_page hd_cuda_page;

typedef struct {
    hd_range range;       /* for the host */
    hd_address on_device; /* where kernels find it; 0 until they can */
    hd_cuda_host_kind kind;
    unsigned flags;
    int device;          /* that was current when it was made */
    hd_cuda_page *pages; /* the advice about managed memory; NULL until there is any */
} hd_cuda_host_block;

/* The block that holds a byte, by the host's address for it or the devices'; or NULL. */
hd_cuda_host_block *hd_cuda_find_host_block(const hd_cuda *cuda, const void *pointer);
/* The block of that kind that starts there, or NULL. */
hd_cuda_host_block *hd_cuda_host_block_at(const hd_cuda *cuda, const void *pointer,
                                          hd_cuda_host_kind kind);

static inline bool hd_cuda_is_managed(const hd_cuda_host_block *block)
{
    return block && block->kind >= HD_CUDA_MANAGED;
}

/* A zeroed block that no device knows yet, or NULL. It needs no GPU. */
hd_cuda_host_block *hd_cuda_new_host_block(hd_cuda *cuda, size_t size, hd_cuda_host_kind kind);
/* Lets every device use it, unless they can already. */
bool hd_cuda_attach(hd_cuda *cuda, hd_cuda_host_block *block, hd_error *error);

/* As cudaMallocHost and cudaMallocManaged. */
cudaError_t hd_cuda_allocate_host_block(hd_cuda *cuda, size_t size, hd_cuda_host_kind kind,
                                        unsigned flags, void **pointer);
/* Waits first, since queued work may use it. */
cudaError_t hd_cuda_free_host_block(hd_cuda *cuda, const void *pointer, hd_cuda_host_kind kind);

cudaError_t hd_cuda_describe_host_pointer(hd_cuda *cuda, hd_cuda_host_block *block,
                                          const void *pointer,
                                          struct cudaPointerAttributes *attributes);

/* Before any kernel of a newly loaded module is found: moves its __managed__ variable `name` to the
 * block. The first module to do so gives the block its initial value. */
bool hd_cuda_bind_variable(hd_cuda *cuda, hd_module *module, const char *name,
                           hd_cuda_host_block *block, hd_error *error);
