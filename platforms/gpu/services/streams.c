/* The device runtime's streams and events. A stream orders only the work that is in it, so one of
 * the GPU's stands for it while it is busy, and is free for any other once it is idle. */
#include "platforms/gpu/services/call.h"

/* CUDA's own handles. Those that a kernel creates have its launch above their number. */
enum { DEFAULT, LEGACY, PER_THREAD, TAIL, FIRE_AND_FORGET };
enum { NUMBER_BITS = 32, NON_BLOCKING = 1, DISABLE_TIMING = 2 };

static uint64_t handle_of(const hd_call *call, uint64_t number)
{
    return call->caller.launch->id << NUMBER_BITS | number;
}

/* Whether the caller's kernel has created it, as one of `count`. */
static bool is_own(const hd_call *call, uint64_t handle, uint64_t count)
{
    return handle - handle_of(call, 0) < count;
}

static hd_device_stream name_of(const hd_call *call, uint64_t handle)
{
    enum { THREAD_BITS = 10 };
    const hd_caller *caller = &call->caller;
    hd_device_stream name = {.launch = caller->launch->id, .handle = handle};
    if (handle == DEFAULT)
        name.handle = caller->per_thread_stream ? PER_THREAD : LEGACY;
    if (name.handle == LEGACY)
        name.owner = caller->block_index;
    else if (name.handle == PER_THREAD)
        name.owner = caller->block_index << THREAD_BITS | caller->thread_index;
    return name;
}

/* An idle one, or else a new one. They tend to become idle in the order in which they were taken,
 * so a short search from where the last one ended is enough. */
static hd_device_stream *take_stream(const hd_call *call)
{
    enum { LONGEST_SEARCH = 64 };
    hd_services *services = call->services;
    const size_t count = services->streams.count;
    for (size_t i = 0; i < hd_min(count, LONGEST_SEARCH); i++) {
        hd_device_stream *each = &services->streams.items[services->next_to_reuse];
        services->next_to_reuse = (services->next_to_reuse + 1) % count;
        if (hd_stream_idle(call->gpu, each->stream))
            return each;
    }
    hd_device_stream made = {0};
    hd_error error;
    return hd_call_allocated(call, hd_stream_new(call->gpu, 0, false, &made.stream, &error) &&
                                       hd_list_push(&services->streams, made))
               ? &services->streams.items[count]
               : NULL;
}

static hd_stream stand_in_for(const hd_call *call, hd_parent *parent, hd_device_stream name)
{
    const uint64_t key[] = {name.handle, name.owner};
    hd_name *last = hd_names_add(&parent->stand_ins, &parent->arena, (const char *)key, sizeof key);
    if (!hd_call_allocated(call, last))
        return 0;
    if (last->value && name.handle != FIRE_AND_FORGET) {
        const hd_device_stream *known = &call->services->streams.items[(uintptr_t)last->value - 1];
        if (known->launch == name.launch && known->handle == name.handle &&
            known->owner == name.owner)
            return known->stream;
    }
    hd_device_stream *taken = take_stream(call);
    if (!taken)
        return 0;
    name.stream = taken->stream;
    *taken = name;
    last->value = (void *)(uintptr_t)(taken - call->services->streams.items + 1);
    hd_stream_state *streams = call->gpu->streams.items;
    streams[name.stream].priority = streams[call->gpu->running[call->account]->stream].priority;
    return name.stream;
}

hd_stream hd_device_stream_of(const hd_call *call, uint64_t handle)
{
    hd_parent *parent = hd_parent_of(call);
    if (!parent || (handle > FIRE_AND_FORGET && !is_own(call, handle, parent->streams)))
        return 0;
    hd_stream stream = stand_in_for(call, parent, name_of(call, handle));
    hd_error error;
    if (stream && handle == TAIL && !parent->tail) {
        if (!hd_call_allocated(call, hd_stream_await(call->gpu, stream, parent->gate, &error)))
            return 0;
        parent->tail = stream;
    }
    return stream;
}

uint64_t hd_serve_stream_create(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t result; uint32_t flags;);
    hd_parent *parent = hd_parent_of(call);
    return parent && a.flags == NON_BLOCKING
               ? hd_call_give(call, a.result, handle_of(call, parent->streams++), sizeof(uint64_t))
               : HD_CUDA_INVALID_VALUE;
}

uint64_t hd_serve_stream_destroy(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t stream;);
    const hd_parent *parent = hd_parent_of(call);
    return parent && is_own(call, a.stream, parent->streams) ? HD_CUDA_SUCCESS
                                                             : HD_CUDA_INVALID_HANDLE;
}

/* ---- Events */

static hd_device_event *find_event(const hd_call *call, uint64_t handle)
{
    const hd_parent *parent = hd_parent_of(call);
    if (!parent || !is_own(call, handle, parent->events.count))
        return NULL;
    hd_device_event *event = &parent->events.items[(uint32_t)handle];
    return event->destroyed ? NULL : event;
}

/* CUDA allows no events in the tail and fire-and-forget streams. */
static hd_stream stream_for_events(const hd_call *call, uint64_t handle)
{
    return handle == TAIL || handle == FIRE_AND_FORGET ? 0 : hd_device_stream_of(call, handle);
}

uint64_t hd_serve_event_create(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t result; uint32_t flags;);
    hd_parent *parent = hd_parent_of(call);
    if (!parent || a.flags != DISABLE_TIMING ||
        !hd_call_allocated(call, hd_list_push(&parent->events, (hd_device_event){0})))
        return HD_CUDA_INVALID_VALUE;
    return hd_call_give(call, a.result, handle_of(call, parent->events.count - 1),
                        sizeof(uint64_t));
}

uint64_t hd_serve_event_record(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t event; uint64_t stream;);
    hd_device_event *event = find_event(call, a.event);
    hd_stream stream = event ? stream_for_events(call, a.stream) : 0;
    if (!stream)
        return HD_CUDA_INVALID_HANDLE;
    hd_error error;
    hd_marker_free(event->marker);
    event->marker = hd_stream_mark(call->gpu, stream, &error);
    return hd_call_allocated(call, event->marker) ? HD_CUDA_SUCCESS : HD_CUDA_NO_MEMORY;
}

uint64_t hd_serve_stream_wait(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t stream; uint64_t event;);
    const hd_device_event *event = find_event(call, a.event);
    hd_stream stream = event ? stream_for_events(call, a.stream) : 0;
    if (!stream)
        return HD_CUDA_INVALID_HANDLE;
    hd_error error;
    bool ok = !event->marker || hd_stream_await(call->gpu, stream, event->marker, &error);
    return hd_call_allocated(call, ok) ? HD_CUDA_SUCCESS : HD_CUDA_NO_MEMORY;
}

uint64_t hd_serve_event_destroy(const hd_call *call)
{
    HD_ARGUMENTS(call, uint64_t event;);
    hd_device_event *event = find_event(call, a.event);
    if (!event)
        return HD_CUDA_INVALID_HANDLE;
    hd_marker_free(event->marker);
    *event = (hd_device_event){.destroyed = true};
    return HD_CUDA_SUCCESS;
}
