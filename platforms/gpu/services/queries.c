/* What a kernel may ask the device runtime. */
#include "platforms/gpu/devices.h"
#include "platforms/gpu/services/call.h"

static const hd_cuda_facts *facts_for(const hd_call *call)
{
    if (call->gpu->cuda_facts.number)
        return &call->gpu->cuda_facts;
    hd_call_fault(call, HD_ERROR_UNSUPPORTED,
                  "only a CUDA program's kernels can ask for attributes, limits, versions and the "
                  "names of errors; pass the value as an argument");
    return NULL;
}

uint64_t hd_serve_device(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t result;);
    uint64_t value = call->caller.service == HD_SERVICE_DEVICE ? hd_gpu_device(call->gpu)
                                                               : call->gpu->settings.host.devices;
    return hd_call_give(call, a.result, value, sizeof(int32_t));
}

uint64_t hd_serve_number(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t result; int32_t key; uint32_t device;);
    const hd_cuda_facts *facts = facts_for(call);
    hd_service service = call->caller.service;
    bool is_limit = service == HD_SERVICE_LIMIT;
    uint64_t value = 0;
    if (a.device >= call->gpu->settings.host.devices) /* they are all alike */
        return HD_CUDA_INVALID_DEVICE;
    if (!facts || !facts->number(facts->context, service, a.key, &value))
        return is_limit ? HD_CUDA_UNSUPPORTED_LIMIT : HD_CUDA_INVALID_VALUE;
    return hd_call_give(call, a.result, value, is_limit ? sizeof(uint64_t) : sizeof(int32_t));
}

uint64_t hd_serve_text(const hd_call *call)
{
    HD_ARGUMENTS(call, int32_t code;);
    const hd_cuda_facts *facts = facts_for(call);
    if (!facts)
        return 0;
    const char *text = facts->text(call->caller.service, a.code);
    size_t size = strlen(text) + 1;
    hd_name *entry = hd_names_add(&call->services->texts, &call->services->arena, text, size);
    if (!hd_call_allocated(call, entry))
        return 0;
    if (!entry->value) {
        uint64_t address = hd_take_buffer(call, size, HD_HEAP_GRAIN);
        if (address && hd_call_write(call, address, text, size))
            entry->value = (void *)(uintptr_t)address;
    }
    return (uintptr_t)entry->value;
}

uint64_t hd_serve_kernel_attributes(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t result; uint64_t kernel;);
    const hd_kernel *kernel = hd_call_kernel(call, a.kernel);
    if (!kernel)
        return HD_CUDA_INVALID_FUNCTION;
    /* The start of cudaFuncAttributes, which is all that the device runtime fills. */
    const struct {
        uint64_t shared_bytes, constant_bytes, local_bytes;
        uint32_t max_threads, registers, ptx_version, binary_version;
    } attributes = {
        .shared_bytes = kernel->shared_bytes,
        .local_bytes = kernel->local_bytes,
        .max_threads = hd_gpu_max_block_threads(call->gpu, kernel),
        .registers = kernel->registers,
        .ptx_version = kernel->target,
        .binary_version = (uint32_t)call->gpu->settings.gpu.compute_capability,
    };
    return a.result && hd_call_write(call, a.result, &attributes, sizeof attributes)
               ? HD_CUDA_SUCCESS
               : HD_CUDA_INVALID_VALUE;
}

uint64_t hd_serve_occupancy(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t result; uint64_t kernel; int32_t threads; uint64_t shared_bytes;);
    const hd_kernel *kernel = hd_call_kernel(call, a.kernel);
    if (!kernel || a.threads <= 0)
        return kernel ? HD_CUDA_INVALID_VALUE : HD_CUDA_INVALID_FUNCTION;
    uint32_t blocks =
        hd_gpu_resident_blocks(call->gpu, kernel, (uint32_t)a.threads, a.shared_bytes);
    return hd_call_give(call, a.result, blocks, sizeof blocks);
}
