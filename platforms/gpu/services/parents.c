/* Kernels that use the device runtime. One is complete when its blocks have ended, then all that it
 * queued, and then its tail. It gives up its slot in the distributor after the first of these. */
#include "platforms/gpu/services/call.h"

#include <inttypes.h>
#include <stdlib.h>

hd_parent *hd_parent_of(const hd_call *call)
{
    hd_parent **parent = &call->services->parents[call->account];
    if (*parent)
        return *parent;
    hd_marker *gate = hd_marker_new(call->gpu);
    if (!hd_call_allocated(call, gate && (*parent = malloc(sizeof **parent)))) {
        free(gate);
        return NULL;
    }
    **parent = (hd_parent){.services = call->services, .gate = gate};
    return *parent;
}

void hd_parent_free(hd_parent *parent)
{
    if (!parent)
        return;
    for (size_t i = 0; i < parent->events.count; i++)
        hd_marker_free(parent->events.items[i].marker);
    hd_marker_free(parent->gate);
    hd_arena_free(&parent->arena);
    free(parent->events.items);
    free(parent);
}

/* ---- Completion */

static void open_gate_if_due(hd_parent *parent)
{
    if (!parent->ended || parent->unfinished)
        return;
    hd_marker_reach(parent->gate);
    hd_parent_free(parent);
}

static void note_finished(void *context, bool reached)
{
    (void)reached; /* if not, the GPU is being freed, and the parent must go with it */
    hd_parent *parent = context;
    parent->services->pending--;
    parent->unfinished--;
    open_gate_if_due(parent);
}

void hd_parent_awaits(const hd_call *call, hd_stream stream)
{
    enum { USUAL_LIMIT = 2048 };
    hd_parent *parent = hd_parent_of(call);
    hd_error error;
    if (!parent || stream == parent->tail ||
        !hd_call_allocated(call, hd_stream_call(call->gpu, stream, note_finished, parent, &error)))
        return;
    parent->unfinished++;
    /* How many are pending depends on timing, so it would be rash to refuse. */
    uint64_t limit = hd_call_limit(call, HD_LIMIT_PENDING_LAUNCHES, USUAL_LIMIT);
    if (call->services->pending++ == limit)
        hd_call_warn(call,
                     "more than %" PRIu64 " child launches are pending, which hardware may refuse; "
                     "raise cudaLimitDevRuntimePendingLaunchCount",
                     limit);
}

bool hd_services_outlast(hd_gpu *gpu, hd_account account)
{
    hd_parent *parent = gpu->services ? gpu->services->parents[account] : NULL;
    if (!parent)
        return false;
    hd_marker *complete = parent->gate;
    hd_error error;
    if (!parent->tail)
        complete->references++;
    else if (!(complete = hd_stream_mark(gpu, parent->tail, &error)))
        hd_host_stop(gpu, &error);
    gpu->services->parents[account] = NULL;
    parent->ended = true;
    open_gate_if_due(parent);
    if (!complete)
        return false;
    hd_command *command = gpu->running[account];
    command->kind = COMMAND_AWAIT;
    command->marker = complete;
    command->started = false;
    return true;
}

/* ---- Each thread's last error */

static hd_name *error_entry(const hd_call *call)
{
    const uint64_t thread[] = {call->caller.block_index, call->caller.thread_index};
    hd_parent *parent = hd_parent_of(call);
    hd_name *entry =
        parent ? hd_names_add(&parent->errors, &parent->arena, (const char *)thread, sizeof thread)
               : NULL;
    return hd_call_allocated(call, entry) ? entry : NULL;
}

uint64_t hd_call_raise(const hd_call *call, uint64_t status)
{
    hd_name *entry = status ? error_entry(call) : NULL;
    if (entry)
        entry->value = (void *)(uintptr_t)status;
    return status;
}

uint64_t hd_serve_last_error(const hd_call *call)
{
    const hd_parent *parent = call->services->parents[call->account];
    hd_name *entry = parent && parent->errors.count ? error_entry(call) : NULL;
    uint64_t status = entry ? (uintptr_t)entry->value : HD_CUDA_SUCCESS;
    if (entry && call->caller.service == HD_SERVICE_LAST_ERROR)
        entry->value = NULL;
    return status;
}
