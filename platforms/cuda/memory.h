/* Allocations of device memory, and the pools that they are counted in. */
#pragma once

#include "platforms/cuda/stream.h"

typedef struct {
    uint64_t now, high;
} hd_cuda_usage;

/* Not modelled: memory that a pool keeps beyond what its streams may still be using. */
struct hd_cuda_pool {
    hd_range handle;
    hd_cuda *device;
    bool destroyed;      /* it stays, since its allocations may outlive it */
    uint64_t most_bytes; /* 0 for no limit */
    uint64_t settings[cudaMemPoolAttrReleaseThreshold + 1];
    enum cudaMemAccessFlags access[HD_MAX_DEVICES];
    hd_cuda_usage used;     /* by the program, in the order of its calls */
    hd_cuda_usage reserved; /* until the streams get to the frees */
};

/* Each makes its pool at the first call. */
cudaError_t hd_cuda_current_pool(hd_cuda *device, hd_cuda_pool **pool);
cudaError_t hd_cuda_graph_pool(hd_cuda *device, hd_cuda_pool **pool);
cudaError_t hd_cuda_find_pool(const hd_cuda *cuda, cudaMemPool_t handle, hd_cuda_pool **pool);
cudaError_t hd_cuda_find_location(const hd_cuda *cuda, struct cudaMemLocation location,
                                  hd_cuda **device);
cudaError_t hd_cuda_grant_access(hd_cuda_pool *pool, const struct cudaMemAccessDesc *grants,
                                 size_t count);

/* Lets the kernels of `device` use the memory of `owner`, or not, as peer access and pools ask. */
cudaError_t hd_cuda_update_reach(hd_cuda *device, hd_cuda *owner);

/* Gives back the memory whose stream has got to its cudaFreeAsync. */
void hd_cuda_finish_releases(hd_cuda *device);

/* ---- A graph's allocation keeps its address and its memory while any node holds it. It is live
 * from the launch of its node to its free. */

cudaError_t hd_cuda_reserve(hd_cuda *device, size_t size, void **pointer);
/* False if it is no graph's allocation. */
bool hd_cuda_hold(const hd_cuda *cuda, const void *pointer);
void hd_cuda_let_go(const hd_cuda *cuda, const void *pointer);
bool hd_cuda_is_live(const hd_cuda *cuda, const void *pointer);
cudaError_t hd_cuda_make_live(const hd_cuda *cuda, const void *pointer);

/* As cudaFreeAsync, for any allocation. */
cudaError_t hd_cuda_queue_free(hd_cuda_queue queue, const void *pointer);
