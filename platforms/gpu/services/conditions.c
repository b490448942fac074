/* The values by which kernels steer a graph's conditional nodes. */
#include "platforms/gpu/services/call.h"

#include <inttypes.h>

static uint64_t first_handle(const hd_gpu *gpu)
{
    return (uint64_t)(gpu->device + 1) << 32;
}

uint64_t hd_gpu_new_condition(hd_gpu *gpu)
{
    return hd_list_push(&gpu->conditions, 0) ? first_handle(gpu) + gpu->conditions.count - 1 : 0;
}

uint32_t *hd_gpu_condition(const hd_gpu *gpu, uint64_t handle)
{
    const uint64_t index = handle - first_handle(gpu);
    return index < gpu->conditions.count ? &gpu->conditions.items[index] : NULL;
}

uint64_t hd_serve_set_condition(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t handle; uint32_t value;);
    uint32_t *condition = hd_gpu_condition(call->gpu, a.handle);
    if (condition)
        *condition = a.value;
    else
        hd_call_fault(call, HD_ERROR_ILLEGAL_ADDRESS,
                      "illegal address: cudaGraphSetConditional is given 0x%" PRIx64
                      ", which cudaGraphConditionalHandleCreate did not make on this device",
                      a.handle);
    return 0;
}
