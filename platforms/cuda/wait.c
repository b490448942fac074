/* Letting simulated time pass. Devices that have work take turns of host.query_step, so that they
 * run side by side and can wait for each other. An idle device's clock stands still. */
#include "platforms/cuda/stream.h"

static int busy_devices(const hd_cuda *cuda)
{
    int count = 0;
    HD_CUDA_EACH_DEVICE(device, cuda)
        count += hd_gpu_busy(device->gpu);
    return count;
}

static cudaError_t take_turns(hd_cuda *cuda, hd_turn turn)
{
    hd_error error;
    HD_CUDA_EACH_DEVICE(device, cuda)
        if (!hd_gpu_take_turn(device->gpu, turn, &error))
            return hd_cuda_failed(device, &error);
    return cudaSuccess;
}

static bool is_done(const hd_cuda *cuda, const hd_marker *marker)
{
    return marker ? hd_marker_reached(marker, NULL) : !hd_gpu_busy(cuda->gpu);
}

/* Other threads get their calls in on the way: a kernel may be waiting for one of them. */
static cudaError_t wait_until(hd_cuda *cuda, const hd_marker *marker)
{
    hd_cuda_process *process = cuda->process;
    while (!is_done(cuda, marker)) {
        /* A step is never cut short, or results would depend on when another thread calls. */
        const bool one_step = busy_devices(cuda) > 1;
        hd_turn turn = {marker, one_step, one_step ? NULL : &process->contenders};
        HD_CUDA_TRY(take_turns(cuda, turn));
        if (!is_done(cuda, marker))
            HD_CUDA_TRY(hd_cuda_give_way(cuda));
    }
    return cudaSuccess;
}

cudaError_t hd_cuda_wait_for_device(hd_cuda *cuda)
{
    return wait_until(cuda, NULL);
}

cudaError_t hd_cuda_wait_for_marker(hd_cuda *cuda, hd_marker *marker)
{
    cudaError_t status = wait_until(cuda, hd_marker_keep(marker)); /* its owner may let go */
    hd_marker_free(marker);
    return status;
}

cudaError_t hd_cuda_wait_for_stream(hd_cuda *cuda, hd_stream stream)
{
    hd_marker *marker = NULL;
    HD_CUDA_TRY(hd_cuda_mark((hd_cuda_queue){cuda, stream}, &marker));
    cudaError_t status = wait_until(cuda, marker);
    hd_marker_free(marker);
    return status;
}

cudaError_t hd_cuda_wait_for_all_devices(hd_cuda *cuda)
{
    HD_CUDA_EACH_DEVICE(device, cuda)
        HD_CUDA_TRY(wait_until(device, NULL));
    return cudaSuccess;
}

cudaError_t hd_cuda_poll(hd_cuda *cuda)
{
    return take_turns(cuda, (hd_turn){.one_step = true});
}
