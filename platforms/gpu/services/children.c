/* Launches from a kernel. It asks for a buffer, stores the child's arguments there, and launches.
 */
#include "platforms/gpu/services/call.h"

#include <stdlib.h>

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t kernel;
    hd_dim grid, block;
    uint32_t shared_bytes;
} plan;

/* A buffer's plan waits in the bytes before it. */
enum { PLAN_BYTES = 64 };
static_assert(sizeof(plan) <= PLAN_BYTES, "");

const hd_kernel *hd_call_kernel(const hd_call *call, uint64_t address)
{
    hd_module *const *module = call->gpu->modules.items;
    while (!hd_ptx_owns((*module)->ptx, call->caller.launch->kernel))
        module++;
    const char *name = hd_ptx_kernel_at((*module)->ptx, address);
    hd_error error;
    const hd_kernel *kernel = name ? hd_ptx_kernel((*module)->ptx, name, &error) : NULL;
    if (name && !kernel)
        hd_host_stop(call->gpu, &error);
    return kernel;
}

static uint64_t new_buffer(const hd_call *call, uint64_t size, plan planned)
{
    uint64_t start = hd_take_buffer(call, PLAN_BYTES + hd_min(size, UINT32_MAX), PLAN_BYTES);
    if (start && hd_call_write(call, start, &planned, sizeof planned))
        return start + PLAN_BYTES;
    hd_call_raise(call, HD_CUDA_TOO_MANY_LAUNCHES);
    return 0;
}

uint64_t hd_serve_buffer(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t alignment; uint64_t size;); /* CUDA too always aligns to 64 */
    return new_buffer(call, a.size, (plan){0});
}

uint64_t hd_serve_buffer_v2(const hd_call *call)
{
    HD_ARGUMENTS(call, plan planned;);
    const hd_kernel *kernel = hd_call_kernel(call, a.planned.kernel);
    if (kernel)
        return new_buffer(call, kernel->parameter_bytes, a.planned);
    hd_call_raise(call, HD_CUDA_INVALID_FUNCTION);
    return 0;
}

static uint64_t refuse(const hd_call *call, const hd_error *error)
{
    hd_call_warn(call, "%s", error->message);
    return error->status == HD_ERROR_LAUNCH_SHAPE    ? HD_CUDA_INVALID_CONFIGURATION
           : error->status == HD_ERROR_LAUNCH_SHARED ? HD_CUDA_INVALID_VALUE
                                                     : HD_CUDA_OUT_OF_RESOURCES;
}

static uint64_t queue(const hd_call *call, hd_launch_request request, uint64_t buffer,
                      hd_stream stream)
{
    const hd_kernel *kernel = request.kernel;
    const void **arguments =
        malloc(kernel->parameter_count * sizeof *arguments + kernel->parameter_bytes + 1);
    if (!hd_call_allocated(call, arguments))
        return HD_CUDA_NO_MEMORY;
    char *bytes = (char *)(arguments + kernel->parameter_count);
    for (size_t i = 0; i < kernel->parameter_count; i++)
        arguments[i] = bytes + kernel->parameters[i].offset;
    request.arguments = arguments;
    uint64_t status = HD_CUDA_SUCCESS;
    hd_error error;
    if (!hd_call_read(call, bytes, buffer, kernel->parameter_bytes))
        status = HD_CUDA_INVALID_VALUE;
    else if (hd_stream_launch(call->gpu, stream, &request, &error))
        hd_parent_awaits(call, stream);
    else
        status = refuse(call, &error);
    free(arguments);
    return status;
}

static uint64_t launch(const hd_call *call, plan planned, uint64_t buffer, uint64_t handle)
{
    hd_launch_request request = {
        .kernel = hd_call_kernel(call, planned.kernel),
        .grid = planned.grid,
        .block = planned.block,
        .dynamic_shared_bytes = planned.shared_bytes,
        .stack_bytes = (uint32_t)hd_call_limit(call, HD_LIMIT_STACK, 0),
        .parent = call->caller.launch->id,
    };
    if (!request.kernel)
        return HD_CUDA_INVALID_FUNCTION;
    hd_stream stream = hd_device_stream_of(call, handle);
    return stream ? queue(call, request, buffer, stream) : HD_CUDA_INVALID_HANDLE;
}

/* Its bytes stay as they are until another call is served. */
static bool give_back(const hd_call *call, uint64_t buffer)
{
    return hd_heap_give(&call->services->buffers, buffer - PLAN_BYTES);
}

uint64_t hd_serve_launch(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t kernel; uint64_t buffer; hd_dim grid; hd_dim block;
                 uint32_t shared_bytes; uint64_t stream;);
    if (a.buffer && !give_back(call, a.buffer))
        return HD_CUDA_INVALID_VALUE;
    return launch(call, (plan){a.kernel, a.grid, a.block, a.shared_bytes}, a.buffer, a.stream);
}

uint64_t hd_serve_launch_v2(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t buffer; uint64_t stream;);
    plan planned;
    if (!give_back(call, a.buffer) ||
        !hd_call_read(call, &planned, a.buffer - PLAN_BYTES, sizeof planned))
        return HD_CUDA_INVALID_VALUE;
    return launch(call, planned, a.buffer, a.stream);
}
