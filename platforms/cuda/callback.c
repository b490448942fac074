/* Host functions in a stream. They run on whichever thread is waiting for the GPU. */
#include "platforms/cuda/capture.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 1 };

struct hd_cuda_callback {
    hd_cuda_callback *previous, *next;
    hd_cuda *cuda;
    cudaHostFn_t host_function;    /* either this, */
    cudaStreamCallback_t callback; /* or this, which also hears of a fault */
    cudaStream_t stream;
    void *data;
};

static void invoke(void *context)
{
    const hd_cuda_callback *entry = context;
    if (entry->callback)
        entry->callback(entry->stream, entry->cuda->fault, entry->data);
    else if (!entry->cuda->fault)
        entry->host_function(entry->data);
}

static void unlink_entry(hd_cuda_callback *entry)
{
    *(entry->previous ? &entry->previous->next : &entry->cuda->process->first_callback) =
        entry->next;
    *(entry->next ? &entry->next->previous : &entry->cuda->process->last_callback) =
        entry->previous;
}

static void on_reached(void *context, bool reached)
{
    hd_cuda_callback *entry = context;
    unlink_entry(entry);
    /* By the time the program exits, the data that it meant for the callback is gone. */
    if (reached && !entry->cuda->process->exiting)
        hd_cuda_call_program(invoke, entry);
    free(entry);
}

void hd_cuda_abandon_callbacks(hd_cuda *cuda)
{
    if (cuda->process->exiting)
        return;
    for (hd_cuda_callback *entry = cuda->process->first_callback; entry; entry = entry->next)
        hd_cuda_call_program(invoke, entry);
}

/* Simulated time passes only inside CUDA calls, so a program that waits for a callback by its own
 * means would wait for ever. If it has made no call since `*calls`, we wait in its place. Gives
 * whether there is still something to watch. */
static bool watch_once(uint64_t *calls)
{
    HD_CUDA_LOCK(cuda);
    bool usable = !cuda->process->unavailable && !cuda->fault;
    if (usable && cuda->process->first_callback && cuda->process->calls == *calls &&
        !cuda->process->giving_way) {
        hd_run_warn(cuda->run, "the program seems to wait for a stream callback outside CUDA, so "
                               "the GPU runs on; cycle counts may depend on the host's speed");
        while (usable && cuda->process->first_callback)
            usable = hd_cuda_poll(cuda) == cudaSuccess;
    }
    *calls = cuda->process->calls + 1; /* this visit counts as one */
    cuda->process->watching_callbacks = usable && cuda->process->first_callback;
    return cuda->process->watching_callbacks;
}

static void *watch(void *unused)
{
    for (uint64_t calls = 0; watch_once(&calls);)
        sleep(PATIENCE_SECONDS);
    return unused;
}

static bool start_watching(hd_cuda *cuda)
{
    pthread_t thread;
    if (!cuda->process->watching_callbacks && pthread_create(&thread, NULL, watch, NULL) == 0) {
        pthread_detach(thread);
        cuda->process->watching_callbacks = true;
    }
    return cuda->process->watching_callbacks;
}

static cudaError_t enqueue(hd_cuda_queue queue, hd_cuda_callback wanted)
{
    hd_cuda *cuda = queue.device;
    HD_CUDA_REQUIRE(start_watching(cuda), cudaErrorOperatingSystem);
    hd_cuda_callback *entry = malloc(sizeof *entry);
    HD_CUDA_REQUIRE(entry, cudaErrorMemoryAllocation);
    *entry = wanted;
    entry->cuda = cuda;
    entry->previous = cuda->process->last_callback;
    *(entry->previous ? &entry->previous->next : &cuda->process->first_callback) = entry;
    cuda->process->last_callback = entry;
    hd_error error;
    if (hd_stream_call(cuda->gpu, queue.number, on_reached, entry, &error))
        return cudaSuccess;
    on_reached(entry, false);
    return hd_cuda_failed(cuda, &error);
}

cudaError_t hd_cuda_queue_host_function(hd_cuda_queue queue, struct cudaHostNodeParams call)
{
    return enqueue(queue, (hd_cuda_callback){.host_function = call.fn, .data = call.userData});
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(fn, cudaErrorInvalidValue);
    hd_cuda_stream *object;
    HD_CUDA_TRY(hd_cuda_use_stream(cuda, stream, &object));
    hd_cuda_work work = {.type = cudaGraphNodeTypeHost, .host = {fn, userData}};
    return object->capture ? hd_cuda_capture_work(object, &work, NULL)
                           : hd_cuda_queue_host_function(hd_cuda_queue_of(object), work.host);
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void *userData, unsigned flags)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(callback && flags == 0, cudaErrorInvalidValue);
    hd_cuda_stream *object;
    HD_CUDA_TRY(hd_cuda_use_live_stream(cuda, stream, &object));
    return enqueue(hd_cuda_queue_of(object),
                   (hd_cuda_callback){.callback = callback, .stream = stream, .data = userData});
}
