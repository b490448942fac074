/* Contexts, and each thread's stack of them. Not modelled: isolation. All contexts of a device
 * share its memory, streams and modules, and these are freed when the last of them goes. */
#include "platforms/cuda/driver/driver.h"

enum { MAX_DEPTH = 64, API_VERSION = 3020 };

typedef struct {
    hd_range handle;
    int device;
    unsigned flags;
    unsigned long long id;
    unsigned retained; /* of a primary context */
} context;

/* Part of the one state behind the CUDA libraries, and under its lock. */
static struct {
    context primary[HD_MAX_DEVICES];
    hd_table created;
    unsigned created_on[HD_MAX_DEVICES];
    unsigned long long created_so_far;
} contexts;

/* The device is kept here too, since another thread may destroy the context. */
static _Thread_local struct {
    struct {
        context *context;
        int device;
    } entries[MAX_DEPTH];
    size_t depth;
} stack;

static context *primary(int device)
{
    HD_CUDA_LOCK(cuda);
    context *found = &contexts.primary[device];
    found->device = device;
    found->id = 1 + (unsigned)device;
    return found;
}

static bool is_primary(const context *handle)
{
    for (int device = 0; device < HD_MAX_DEVICES; device++)
        if (handle == &contexts.primary[device])
            return true;
    return false;
}

static context *current(void)
{
    return stack.depth ? stack.entries[stack.depth - 1].context : NULL;
}

static void replace_current(context *next)
{
    stack.depth += stack.depth == 0;
    stack.entries[stack.depth - 1].context = next;
    stack.entries[stack.depth - 1].device = next->device;
}

int hd_driver_current_device(void)
{
    return stack.depth ? stack.entries[stack.depth - 1].device : -1;
}

void hd_driver_follow_runtime(void)
{
    hd_cuda_thread *thread = hd_cuda_this_thread();
    if (thread->admitted && thread->device != hd_driver_current_device())
        replace_current(primary(thread->device));
    thread->admitted = false;
}

CUcontext hd_driver_context_of(int device)
{
    return (CUcontext)(device == hd_driver_current_device() ? current() : primary(device));
}

/* NULL stands for the current one. */
static cudaError_t find(context **handle)
{
    HD_CUDA_LOCK(cuda);
    if (!*handle)
        *handle = current();
    if (is_primary(*handle) || (*handle && hd_table_find(&contexts.created, *handle) == *handle))
        return cudaSuccess;
    return *handle && *handle == current() ? cudaErrorContextIsDestroyed
                                           : cudaErrorDeviceUninitialized;
}

static bool primary_is_active(const hd_cuda *device)
{
    return contexts.primary[device->ordinal].retained || device->held_by_runtime;
}

/* Ends the work of a context that has gone. */
static cudaError_t vacate(int device)
{
    hd_cuda_this_thread()->device = device;
    bool unused;
    {
        HD_CUDA_ENTER_QUERY(cuda);
        unused = !primary_is_active(cuda) && !contexts.created_on[device];
    }
    return unused ? cudaDeviceReset() : cudaDeviceSynchronize();
}

/* ---- The stack */

HD_DRIVER_CALL(cuCtxPushCurrent_v2, (context * handle))
{
    HD_CUDA_REQUIRE(handle, cudaErrorInvalidValue);
    HD_CUDA_TRY(find(&handle));
    HD_CUDA_LOCK(cuda);
    if (stack.depth == MAX_DEPTH)
        return hd_cuda_warn(cuda, cudaErrorMemoryAllocation,
                            "a thread's stack holds %d contexts: pop some", MAX_DEPTH);
    stack.depth++;
    replace_current(handle);
    return cudaSuccess;
}

HD_DRIVER_CALL(cuCtxPopCurrent_v2, (context * *popped))
{
    HD_CUDA_REQUIRE(stack.depth, cudaErrorDeviceUninitialized);
    if (popped)
        *popped = current();
    stack.depth--;
    return cudaSuccess;
}

HD_DRIVER_CALL(cuCtxSetCurrent, (context * handle))
{
    if (!handle) {
        stack.depth -= stack.depth > 0;
        return cudaSuccess;
    }
    HD_CUDA_TRY(find(&handle));
    replace_current(handle);
    return cudaSuccess;
}

HD_DRIVER_CALL(cuCtxGetCurrent, (context * *handle))
{
    return HD_DRIVER_ANSWER(handle, current());
}

/* ---- Contexts of the program's own */

HD_DRIVER_CALL(cuCtxCreate_v2, (context * *handle, unsigned flags, CUdevice device))
{
    HD_CUDA_ENTER_QUERY(cuda);
    hd_cuda *found;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, device, &found));
    HD_CUDA_REQUIRE(handle && !(flags & ~(unsigned)CU_CTX_FLAGS_MASK), cudaErrorInvalidValue);
    context *made = hd_table_add(&contexts.created, (hd_range){0}, sizeof *made);
    HD_CUDA_REQUIRE(made, cudaErrorMemoryAllocation);
    *made = (context){made->handle, device, flags, HD_MAX_DEVICES + ++contexts.created_so_far, 0};
    cudaError_t status = hd_cuCtxPushCurrent_v2(made);
    if (status != cudaSuccess) {
        hd_table_remove(&contexts.created, made);
        return status;
    }
    contexts.created_on[device]++;
    *handle = made;
    return cudaSuccess;
}

HD_DRIVER_CALL(cuCtxCreate_v3, (context * *handle, const void *affinities, int affinity_count,
                                unsigned flags, CUdevice device))
{
    if (affinities && affinity_count)
        return hd_cuda_unsupported("a context with execution affinity");
    return hd_cuCtxCreate_v2(handle, flags, device);
}

/* CUctxCreateParams, which CUDA 12.5 added. */
typedef struct {
    const void *affinities;
    int affinity_count;
    const void *graphics;
} create_parameters;

HD_DRIVER_CALL(cuCtxCreate_v4, (context * *handle, const create_parameters *wanted, unsigned flags,
                                CUdevice device))
{
    if (!wanted)
        return hd_cuCtxCreate_v2(handle, flags, device);
    if (wanted->graphics)
        return hd_cuda_unsupported("a context that is shared with graphics");
    return hd_cuCtxCreate_v3(handle, wanted->affinities, wanted->affinity_count, flags, device);
}

static cudaError_t forget(context *handle, int *device)
{
    HD_CUDA_ENTER_QUERY(cuda);
    HD_CUDA_REQUIRE(handle, cudaErrorInvalidValue);
    HD_CUDA_TRY(find(&handle));
    HD_CUDA_REQUIRE(!is_primary(handle), cudaErrorDeviceUninitialized);
    *device = handle->device;
    stack.depth -= handle == current();
    contexts.created_on[*device]--;
    hd_table_remove(&contexts.created, handle);
    return cudaSuccess;
}

HD_DRIVER_CALL(cuCtxDestroy_v2, (context * handle))
{
    int device;
    HD_CUDA_TRY(forget(handle, &device));
    return vacate(device);
}

/* ---- Primary contexts */

HD_DRIVER_CALL(cuDevicePrimaryCtxRetain, (context * *handle, CUdevice device))
{
    HD_CUDA_ENTER_QUERY(cuda);
    hd_cuda *found;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, device, &found));
    HD_CUDA_TRY(HD_DRIVER_ANSWER(handle, primary(device)));
    primary(device)->retained++;
    return cudaSuccess;
}

HD_DRIVER_CALL(cuDevicePrimaryCtxRelease_v2, (CUdevice device))
{
    {
        HD_CUDA_ENTER_QUERY(cuda);
        hd_cuda *found;
        HD_CUDA_TRY(hd_cuda_find_device(cuda, device, &found));
        HD_CUDA_REQUIRE(primary(device)->retained, cudaErrorDeviceUninitialized);
        primary(device)->retained--;
        if (primary_is_active(found))
            return cudaSuccess;
    }
    return vacate(device);
}

HD_DRIVER_CALL(cuDevicePrimaryCtxReset_v2, (CUdevice device))
{
    HD_CUDA_TRY(cudaSetDevice(device));
    bool shared;
    {
        HD_CUDA_LOCK(cuda);
        shared = contexts.created_on[device] > 0;
    }
    return shared ? cudaDeviceSynchronize() : cudaDeviceReset();
}

HD_DRIVER_CALL(cuDevicePrimaryCtxSetFlags_v2, (CUdevice device, unsigned flags))
{
    HD_CUDA_TRY(cudaSetDevice(device));
    return cudaSetDeviceFlags(flags);
}

HD_DRIVER_CALL(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *active))
{
    HD_CUDA_TRY(cudaSetDevice(device));
    HD_CUDA_TRY(cudaGetDeviceFlags(flags));
    HD_CUDA_LOCK(cuda);
    return HD_DRIVER_ANSWER(active, primary_is_active(cuda));
}

/* ---- Questions and settings */

HD_DRIVER_CALL(cuCtxGetDevice_v2, (CUdevice * device, context *handle))
{
    HD_CUDA_TRY(find(&handle));
    return HD_DRIVER_ANSWER(device, handle->device);
}

HD_DRIVER_CALL(cuCtxGetDevice, (CUdevice * device))
{
    return hd_cuCtxGetDevice_v2(device, NULL);
}

HD_DRIVER_CALL(cuCtxGetId, (context * handle, unsigned long long *id))
{
    HD_CUDA_TRY(find(&handle));
    return HD_DRIVER_ANSWER(id, handle->id);
}

HD_DRIVER_CALL(cuCtxGetApiVersion, (context * handle, unsigned *version))
{
    HD_CUDA_TRY(find(&handle));
    return HD_DRIVER_ANSWER(version, API_VERSION);
}

HD_DRIVER_CALL(cuCtxGetFlags, (unsigned *flags))
{
    context *handle = NULL;
    HD_CUDA_TRY(find(&handle));
    return is_primary(handle) ? cudaGetDeviceFlags(flags) : HD_DRIVER_ANSWER(flags, handle->flags);
}

HD_DRIVER_CALL(cuCtxSetFlags, (unsigned flags))
{
    context *handle = NULL;
    HD_CUDA_TRY(find(&handle));
    HD_CUDA_REQUIRE(!(flags & ~(unsigned)CU_CTX_FLAGS_MASK), cudaErrorInvalidValue);
    handle->flags = flags;
    return is_primary(handle) ? cudaSetDeviceFlags(flags) : cudaSuccess;
}

HD_DRIVER_CALL(cuCtxSynchronize_v2, (context * handle))
{
    HD_CUDA_TRY(find(&handle));
    HD_CUDA_TRY(cudaSetDevice(handle->device));
    return cudaDeviceSynchronize();
}

HD_DRIVER_CALL(cuCtxEnablePeerAccess, (context * peer, unsigned flags))
{
    HD_CUDA_TRY(find(&peer));
    return peer->device == hd_driver_current_device() && peer != current()
               ? cudaSuccess /* they share their memory anyway */
               : cudaDeviceEnablePeerAccess(peer->device, flags);
}

HD_DRIVER_CALL(cuCtxDisablePeerAccess, (context * peer))
{
    HD_CUDA_TRY(find(&peer));
    return peer->device == hd_driver_current_device() && peer != current()
               ? cudaSuccess
               : cudaDeviceDisablePeerAccess(peer->device);
}

cudaError_t hd_cudaStreamGetDevice(cudaStream_t stream, int *device) __asm__("cudaStreamGetDevice");

HD_DRIVER_CALL(cuStreamGetCtx, (CUstream stream, CUcontext *handle))
{
    int device;
    HD_CUDA_TRY(hd_cudaStreamGetDevice(stream, &device));
    return HD_DRIVER_ANSWER(handle, hd_driver_context_of(device));
}

HD_DRIVER_CALL(cuStreamGetCtx_v2, (CUstream stream, CUcontext *handle, void **green_context))
{
    if (green_context)
        *green_context = NULL;
    return hd_cuStreamGetCtx(stream, handle);
}
