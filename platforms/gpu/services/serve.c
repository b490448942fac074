/* Takes warps' requests for services, and has each thread's served. */
#include "platforms/gpu/services/call.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const struct {
    hd_server *serve;
    bool gives_status; /* which, unless it is success, becomes the thread's last error */
} servers[HD_SERVICE_COUNT] = {
    [HD_SERVICE_PRINTF] = {hd_serve_printf, false},
    [HD_SERVICE_ASSERT] = {hd_serve_assert, false},
    [HD_SERVICE_MALLOC] = {hd_serve_malloc, false},
    [HD_SERVICE_ALIGNED_MALLOC] = {hd_serve_malloc, false},
    [HD_SERVICE_FREE] = {hd_serve_free, false},
    [HD_SERVICE_SET_CONDITION] = {hd_serve_set_condition, false},
    [HD_SERVICE_CUDA_MALLOC] = {hd_serve_cuda_malloc, true},
    [HD_SERVICE_CUDA_FREE] = {hd_serve_free, true},
    [HD_SERVICE_GET_BUFFER] = {hd_serve_buffer, false},
    [HD_SERVICE_GET_BUFFER_V2] = {hd_serve_buffer_v2, false},
    [HD_SERVICE_LAUNCH] = {hd_serve_launch, true},
    [HD_SERVICE_LAUNCH_V2] = {hd_serve_launch_v2, true},
    [HD_SERVICE_STREAM_CREATE] = {hd_serve_stream_create, true},
    [HD_SERVICE_STREAM_DESTROY] = {hd_serve_stream_destroy, true},
    [HD_SERVICE_STREAM_WAIT] = {hd_serve_stream_wait, true},
    [HD_SERVICE_EVENT_CREATE] = {hd_serve_event_create, true},
    [HD_SERVICE_EVENT_RECORD] = {hd_serve_event_record, true},
    [HD_SERVICE_EVENT_RECORD_FLAGS] = {hd_serve_event_record, true},
    [HD_SERVICE_EVENT_DESTROY] = {hd_serve_event_destroy, true},
    [HD_SERVICE_COPY] = {hd_serve_copy, true},
    [HD_SERVICE_COPY_2D] = {hd_serve_copy_2d, true},
    [HD_SERVICE_FILL] = {hd_serve_fill, true},
    [HD_SERVICE_FILL_2D] = {hd_serve_fill_2d, true},
    [HD_SERVICE_LAST_ERROR] = {hd_serve_last_error, false},
    [HD_SERVICE_PEEK_ERROR] = {hd_serve_last_error, false},
    [HD_SERVICE_ERROR_NAME] = {hd_serve_text, false},
    [HD_SERVICE_ERROR_STRING] = {hd_serve_text, false},
    [HD_SERVICE_DEVICE] = {hd_serve_device, true},
    [HD_SERVICE_DEVICE_COUNT] = {hd_serve_device, true},
    [HD_SERVICE_ATTRIBUTE] = {hd_serve_number, true},
    [HD_SERVICE_LIMIT] = {hd_serve_number, true},
    [HD_SERVICE_CACHE_CONFIG] = {hd_serve_number, true},
    [HD_SERVICE_VERSION] = {hd_serve_number, true},
    [HD_SERVICE_KERNEL_ATTRIBUTES] = {hd_serve_kernel_attributes, true},
    [HD_SERVICE_OCCUPANCY] = {hd_serve_occupancy, true},
    [HD_SERVICE_OCCUPANCY_FLAGS] = {hd_serve_occupancy, true},
};

static void serve_warp(hd_gpu *gpu, const hd_service_request *request)
{
    if (!gpu->services)
        gpu->services = calloc(1, sizeof *gpu->services);
    HD_EACH_BIT(lane, hd_calling_lanes(request->warp)) {
        hd_call call = {gpu, gpu->services, request->account,
                        hd_caller_of(request->warp, (unsigned)lane)};
        hd_service service = call.caller.service;
        /* Every thread whose assertion fails gets to say so. */
        if (!hd_call_allocated(&call, gpu->services) ||
            (hd_gpu_stopped(gpu) && service != HD_SERVICE_ASSERT))
            return;
        uint64_t value = servers[service].serve(&call);
        hd_caller_return(&call.caller,
                         servers[service].gives_status ? hd_call_raise(&call, value) : value);
    }
}

void hd_services_serve(hd_host *host)
{
    hd_gpu *gpu = host->gpu;
    hd_cycle delay =
        hd_gpu_is_functional(gpu) || host != gpu->host ? 0 : gpu->settings.host.service_latency;
    for (const hd_service_request *request;
         (request = hd_peek(&host->service)) && hd_can_send(&host->answer);
         hd_take(&host->service)) {
        serve_warp(gpu, request);
        if (!hd_gpu_stopped(gpu))
            *(hd_dispatch *)hd_send_to(&host->answer, request->sm, delay) =
                (hd_dispatch){.index = request->slot};
    }
}

void hd_services_free(hd_services *services)
{
    if (!services)
        return;
    for (size_t account = 0; account < HD_ACCOUNTS; account++)
        hd_parent_free(services->parents[account]);
    hd_heap_release(&services->heap);
    hd_heap_release(&services->buffers);
    hd_arena_free(&services->arena);
    free(services->streams.items);
    free(services);
}

void hd_gpu_set_cuda_facts(hd_gpu *gpu, hd_cuda_facts facts)
{
    gpu->cuda_facts = facts;
}

uint64_t hd_call_limit(const hd_call *call, int limit, uint64_t otherwise)
{
    const hd_cuda_facts *facts = &call->gpu->cuda_facts;
    uint64_t value = 0;
    return facts->number && facts->number(facts->context, HD_SERVICE_LIMIT, limit, &value)
               ? value
               : otherwise;
}

/* ---- Failing */

HD_PRINTF(4, 0)
static void describe(const hd_call *call, hd_error *report, hd_status status, const char *format,
                     va_list arguments)
{
    char cause[sizeof report->message];
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    hd_caller_report(&call->caller, report, status, cause);
}

void hd_call_fault(const hd_call *call, hd_status status, const char *format, ...)
{
    hd_error fault;
    va_list arguments;
    va_start(arguments, format);
    describe(call, &fault, status, format, arguments);
    va_end(arguments);
    hd_host_stop(call->gpu, &fault);
}

void hd_call_warn(const hd_call *call, const char *format, ...)
{
    hd_error warning;
    va_list arguments;
    va_start(arguments, format);
    describe(call, &warning, HD_OK, format, arguments);
    va_end(arguments);
    hd_tell_warning(call->gpu, warning.message);
}

/* ---- The caller's memory */

/* Moves the first run of the bytes, in the direction that is not NULL. Gives its size, or 0. */
static size_t move_run(const hd_call *call, uint64_t address, size_t size, void *read_into,
                       const void *write_from)
{
    hd_whereabouts at = hd_caller_locate(&call->caller, address, write_from);
    size = hd_min(size, at.size);
    if (!size)
        hd_call_fault(call, HD_ERROR_ILLEGAL_ADDRESS,
                      "illegal address: the function that is called here %s 0x%" PRIx64
                      ", which is not device memory; check its pointers, and any format",
                      write_from ? "writes" : "reads", address);
    else if (at.in_block)
        memcpy(write_from ? at.in_block : read_into, write_from ? write_from : at.in_block, size);
    else
        hd_machine_patch(&call->gpu->machine, &(hd_patch){.range = {at.address, size},
                                                          .read_into = read_into,
                                                          .write_from = write_from});
    return size;
}

bool hd_call_read(const hd_call *call, void *to, uint64_t from, size_t size)
{
    for (size_t done = 0, run; done < size; done += run)
        if (!(run = move_run(call, from + done, size - done, (char *)to + done, NULL)))
            return false;
    return true;
}

bool hd_call_write(const hd_call *call, uint64_t to, const void *from, size_t size)
{
    for (size_t done = 0, run; done < size; done += run)
        if (!(run = move_run(call, to + done, size - done, NULL, (const char *)from + done)))
            return false;
    return true;
}

uint64_t hd_call_give(const hd_call *call, uint64_t to, uint64_t value, size_t size)
{
    return to && hd_call_write(call, to, &value, size) ? HD_CUDA_SUCCESS : HD_CUDA_INVALID_VALUE;
}

char *hd_call_string(const hd_call *call, uint64_t address, size_t most)
{
    HD_LIST(char) text = {0};
    while (hd_call_allocated(
        call, hd_list_reserve(&text.items, &text.capacity, text.count + HD_LINE + 1, 1))) {
        char *next = text.items + text.count;
        size_t wanted = hd_min(HD_LINE - (address + text.count) % HD_LINE, most - text.count);
        size_t run = wanted ? move_run(call, address + text.count, wanted, next, NULL) : 0;
        if (wanted && !run)
            break;
        next[run] = '\0';
        if (!wanted || strlen(next) < run)
            return text.items;
        text.count += run;
    }
    free(text.items);
    return NULL;
}
