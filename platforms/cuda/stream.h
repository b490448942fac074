/* Streams and events, for the calls that put work into a stream. */
#pragma once

#include "platforms/cuda/context.h"

typedef struct hd_cuda_capture hd_cuda_capture;
typedef struct hd_cuda_node hd_cuda_node;
typedef HD_LIST(hd_cuda_node *) hd_cuda_nodes;

/* The attributes of a stream, a launch or a kernel node. Only `cooperative` changes a launch. */
typedef struct {
    struct cudaAccessPolicyWindow window;
    cudaLaunchMemSyncDomainMap domain_map;
    int cooperative, priority, synchronization, domain, carveout;
} hd_cuda_hints;

cudaError_t hd_cuda_set_launch_attribute(hd_cuda_hints *hints, cudaLaunchAttributeID id,
                                         const cudaLaunchAttributeValue *value);
cudaError_t hd_cuda_get_hint(const hd_cuda_hints *hints, cudaLaunchAttributeID id,
                             cudaLaunchAttributeValue *value);

struct hd_cuda_stream {
    hd_range handle;
    hd_cuda *device;
    hd_stream queue;
    unsigned flags;
    hd_cuda_hints hints;
    hd_cuda_capture *capture; /* or NULL */
    hd_cuda_nodes frontier;   /* what the next captured node will depend on */
};

/* For a question about the stream. The default streams are those of `cuda`. */
cudaError_t hd_cuda_look_up_stream(hd_cuda *cuda, cudaStream_t handle, hd_cuda_stream **stream);
/* For work that becomes a node if the stream has a `capture`. */
cudaError_t hd_cuda_use_stream(hd_cuda *cuda, cudaStream_t handle, hd_cuda_stream **stream);
/* For what cannot be captured. */
cudaError_t hd_cuda_use_live_stream(hd_cuda *cuda, cudaStream_t handle, hd_cuda_stream **stream);

/* One of a GPU's queues: a stream's, or one that the program does not see. */
typedef struct {
    hd_cuda *device;
    hd_stream number;
} hd_cuda_queue;

static inline hd_cuda_queue hd_cuda_queue_of(const hd_cuda_stream *stream)
{
    return (hd_cuda_queue){stream->device, stream->queue};
}

/* Replaces `*marker`, which may be NULL, by a mark at the end of the queue. */
cudaError_t hd_cuda_mark(hd_cuda_queue queue, hd_marker **marker);
/* Holds what is queued later until the marker, if there is one, is reached. */
cudaError_t hd_cuda_await(hd_cuda_queue queue, hd_marker *marker);
/* Likewise, until all that `leader` now holds is done. */
cudaError_t hd_cuda_follow(hd_cuda_queue queue, hd_cuda_queue leader);
/* Makes `*number` a new non-blocking queue, if it is 0. */
cudaError_t hd_cuda_ensure_queue(hd_cuda *device, int priority, hd_stream *number);

cudaError_t hd_cuda_queue_host_function(hd_cuda_queue queue, struct cudaHostNodeParams call);

typedef struct {
    hd_range handle;
    hd_cuda *device;
    unsigned flags;
    hd_marker *marker;      /* of its latest record; NULL until then */
    uint64_t capture;       /* unless it is 0, the latest record was in the capture of this id, */
    hd_cuda_nodes frontier; /* after these */
} hd_cuda_event;

cudaError_t hd_cuda_find_event(const hd_cuda *cuda, cudaEvent_t handle, hd_cuda_event **event);
cudaError_t hd_cuda_record(hd_cuda_queue queue, hd_cuda_event *event);
