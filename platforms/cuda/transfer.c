/* Follows "API synchronization behavior" in the CUDA Runtime API manual. A copy between devices is
 * done by the engine of one of them, to which the other's memory is like the host's.
 * Not modelled: a strided transfer as one command; the copy engine gets one for each row. */
#include "platforms/cuda/transfer.h"

#include "components/memory/copy_engine.h"
#include "platforms/cuda/capture.h"
#include "platforms/cuda/host_memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- Boxes */

static bool is_empty(struct cudaExtent extent)
{
    return !extent.width || !extent.height || !extent.depth;
}

/* From the first byte to the last. False if that does not fit in the address space. */
static bool span_of(hd_cuda_rows rows, struct cudaExtent extent, hd_range *span)
{
    uint64_t slices, end;
    span->start = (uintptr_t)rows.start;
    return !__builtin_mul_overflow(extent.depth - 1, rows.slice_pitch, &slices) &&
           !__builtin_mul_overflow(extent.height - 1, rows.pitch, &span->size) &&
           !__builtin_add_overflow(span->size, slices, &span->size) &&
           !__builtin_add_overflow(span->size, extent.width, &span->size) &&
           !__builtin_add_overflow(span->start, span->size, &end);
}

static uintptr_t row_at(hd_cuda_rows rows, struct cudaExtent extent, size_t row)
{
    return (uintptr_t)rows.start + row / extent.height * rows.slice_pitch +
           row % extent.height * rows.pitch;
}

/* Makes one row of those that follow each other without a gap at both ends. */
static struct cudaExtent merge_rows(hd_cuda_rows to, hd_cuda_rows from, struct cudaExtent extent)
{
    if (extent.height > 1 && (to.pitch != extent.width || from.pitch != extent.width))
        return extent;
    size_t slice = extent.width * extent.height;
    if (to.slice_pitch != slice || from.slice_pitch != slice)
        return (struct cudaExtent){slice, 1, extent.depth};
    return (struct cudaExtent){slice * extent.depth, 1, 1};
}

static bool rows_overlap(hd_cuda_rows rows, struct cudaExtent extent)
{
    return rows.pitch < extent.width ||
           (extent.depth > 1 && rows.slice_pitch / rows.pitch < extent.height);
}

/* ---- Where the ends are */

typedef enum {
    PAGEABLE,
    PINNED,
    SHARED, /* the host has it too, and each device as its own: managed, or a registered alias */
    DEVICE,
} place;

typedef struct {
    hd_cuda_rows rows;
    place where;
    hd_cuda *device; /* whose engine finds it in device memory; NULL for the host's */
} end;

/* A fill has no `from`. */
typedef struct {
    end to, from;
    struct cudaExtent extent;
    uint32_t word;
} transfer;

static cudaError_t check_device_span(hd_cuda *cuda, hd_range span, const char *action)
{
    hd_range allocation;
    if (!hd_memory_find(cuda->gpu, span.start, &allocation))
        return hd_cuda_warn(cuda, cudaErrorInvalidValue,
                            "cannot %s 0x%" PRIx64 ", which is not allocated device memory", action,
                            span.start);
    uint64_t left = allocation.size - (span.start - allocation.start);
    if (span.size > left)
        return hd_cuda_warn(cuda, cudaErrorInvalidValue,
                            "cannot %s 0x%" PRIx64 ": that takes %" PRIu64
                            " bytes, and the allocation ends after %" PRIu64,
                            action, span.start, span.size, left);
    return cudaSuccess;
}

/* With unified addressing the pointer decides. The direction that the program states only rules
 * out pageable memory where it says there is a device. */
static cudaError_t find_end(hd_cuda *cuda, hd_cuda_rows rows, struct cudaExtent extent,
                            bool said_device, const char *action, end *found)
{
    hd_range span;
    HD_CUDA_REQUIRE(rows.start && span_of(rows, extent, &span), cudaErrorInvalidValue);
    hd_cuda *owner = hd_cuda_owner_of(cuda, rows.start);
    *found = (end){rows, hd_cuda_is_pinned(cuda, span) ? PINNED : PAGEABLE, NULL};
    if (found->where == PINNED ||
        !(said_device || (span.start >= HD_HEAP_BASE && span.start < HD_MEMORY_END)))
        return cudaSuccess;
    *found = (end){rows, owner ? DEVICE : SHARED, owner ? owner : cuda};
    return check_device_span(found->device, span, action);
}

static cudaError_t plan_copy(hd_cuda *cuda, const hd_cuda_box *box, transfer *plan)
{
    HD_CUDA_REQUIRE(!rows_overlap(box->to, box->extent) && !rows_overlap(box->from, box->extent),
                    cudaErrorInvalidPitchValue);
    bool within = box->kind == cudaMemcpyDeviceToDevice;
    *plan = (transfer){.extent = box->extent};
    HD_CUDA_TRY(find_end(cuda, box->to, box->extent, within || box->kind == cudaMemcpyHostToDevice,
                         "copy to", &plan->to));
    return find_end(cuda, box->from, box->extent, within || box->kind == cudaMemcpyDeviceToHost,
                    "copy from", &plan->from);
}

static cudaError_t plan_fill(hd_cuda *cuda, const struct cudaMemsetParams *fill, transfer *plan)
{
    const unsigned size = fill->elementSize;
    HD_CUDA_REQUIRE((size == 1 || size == 2 || size == 4) && (uintptr_t)fill->dst % size == 0 &&
                        fill->width <= SIZE_MAX / size,
                    cudaErrorInvalidValue);
    const uint32_t ones = (uint32_t)hd_low_bits(size * 8);
    *plan = (transfer){.extent = {fill->width * size, fill->height, 1},
                       .word = (fill->value & ones) * (UINT32_MAX / ones)};
    hd_cuda_rows rows = {fill->dst, fill->height > 1 ? fill->pitch : plan->extent.width, 0};
    HD_CUDA_REQUIRE(!is_empty(plan->extent) && !rows_overlap(rows, plan->extent) &&
                        rows.pitch % size == 0,
                    cudaErrorInvalidValue);
    return find_end(cuda, rows, plan->extent, true, "fill", &plan->to);
}

/* ---- Within the host */

static void do_on_host(const transfer *plan)
{
    const struct cudaExtent extent = plan->extent;
    for (size_t row = 0; row < extent.height * extent.depth; row++) {
        hd_address to = row_at(plan->to.rows, extent, row);
        if (plan->from.rows.start)
            memmove(hd_cuda_pointer(to), hd_cuda_pointer(row_at(plan->from.rows, extent, row)),
                    extent.width);
        else
            hd_repeat_word(hd_cuda_pointer(to), plan->word, to, extent.width);
    }
}

static void finish_on_host(void *plan, bool reached)
{
    if (reached)
        do_on_host(plan);
    free(plan);
}

static cudaError_t queue_on_host(hd_cuda_queue queue, const transfer *plan)
{
    transfer *kept = malloc(sizeof *kept);
    HD_CUDA_REQUIRE(kept, cudaErrorMemoryAllocation);
    *kept = *plan;
    hd_error error;
    if (hd_stream_call(queue.device->gpu, queue.number, finish_on_host, kept, &error))
        return cudaSuccess;
    free(kept);
    return hd_cuda_failed(queue.device, &error);
}

/* ---- By a copy engine */

static bool is_within(const end *side, const hd_cuda *device)
{
    return side->where == SHARED || side->device == device;
}

/* Cuts `size` down to the bytes that lie in a row there. */
static void *outside(const end *side, hd_address address, uint64_t *size)
{
    return side->device ? hd_memory_expose(side->device->gpu, address, size)
                        : hd_cuda_pointer(address);
}

static bool queue_row(hd_cuda_queue queue, const transfer *plan, hd_address to, hd_address from,
                      uint64_t size, hd_error *error)
{
    hd_gpu *gpu = queue.device->gpu;
    const bool inward = is_within(&plan->to, queue.device);
    if (!plan->from.rows.start)
        return hd_stream_fill_words(gpu, queue.number, to, plan->word, size, error);
    if (inward && is_within(&plan->from, queue.device))
        return hd_stream_copy(gpu, queue.number, to, from, size, error);
    for (uint64_t done = 0, piece; done < size; done += piece) {
        piece = size - done;
        void *bytes = inward ? outside(&plan->from, from + done, &piece)
                             : outside(&plan->to, to + done, &piece);
        if (inward ? !hd_stream_copy_in(gpu, queue.number, to + done, bytes, piece, error)
                   : !hd_stream_copy_out(gpu, queue.number, bytes, from + done, piece, error))
            return false;
    }
    return true;
}

static cudaError_t queue_rows(hd_cuda_queue queue, const transfer *plan)
{
    const hd_cuda_rows to = plan->to.rows, from = plan->from.rows.start ? plan->from.rows : to;
    const struct cudaExtent extent = merge_rows(to, from, plan->extent);
    hd_error error;
    for (size_t row = 0; row < extent.height * extent.depth; row++)
        if (!queue_row(queue, plan, row_at(to, extent, row), row_at(from, extent, row),
                       extent.width, &error))
            return hd_cuda_failed(queue.device, &error);
    return cudaSuccess;
}

/* If neither end is on the queue's device, one that has an end does the work meanwhile. */
static cudaError_t queue_transfer(hd_cuda_queue queue, const transfer *plan)
{
    if (is_within(&plan->to, queue.device) || is_within(&plan->from, queue.device))
        return queue_rows(queue, plan);
    hd_cuda *other = plan->from.device ? plan->from.device : plan->to.device;
    if (!other)
        return queue_on_host(queue, plan);
    HD_CUDA_TRY(hd_cuda_ensure_queue(other, 0, &other->errands));
    const hd_cuda_queue errands = {other, other->errands};
    HD_CUDA_TRY(hd_cuda_follow(errands, queue));
    HD_CUDA_TRY(queue_rows(errands, plan));
    return hd_cuda_follow(queue, errands);
}

static void free_staging(void *buffer, bool reached)
{
    (void)reached;
    free(buffer);
}

/* The program may reuse pageable memory as soon as the call returns. */
static cudaError_t queue_staged(hd_cuda_queue queue, transfer plan)
{
    const struct cudaExtent extent = plan.extent;
    void *buffer = malloc(extent.width * extent.height * extent.depth);
    HD_CUDA_REQUIRE(buffer, cudaErrorMemoryAllocation);
    const end staged = {{buffer, extent.width, extent.width * extent.height}, PAGEABLE, NULL};
    do_on_host(&(transfer){.to = staged, .from = plan.from, .extent = extent});
    plan.from = staged;
    cudaError_t status = queue_transfer(queue, &plan);
    hd_error error;
    if (hd_stream_call(queue.device->gpu, queue.number, free_staging, buffer, &error))
        return status;
    HD_CUDA_TRY(hd_cuda_wait_for_device(queue.device));
    free(buffer);
    return status;
}

/* A call that names no stream is also in order with the legacy streams of the devices it touches.
 */
static cudaError_t queue_between_devices(hd_cuda_queue queue, const transfer *plan)
{
    hd_cuda *const touched[] = {plan->to.device, plan->from.device};
    for (size_t i = 0; i < HD_COUNT(touched); i++)
        if (touched[i] && touched[i] != queue.device)
            HD_CUDA_TRY(hd_cuda_follow(queue, (hd_cuda_queue){touched[i], 0}));
    HD_CUDA_TRY(queue_transfer(queue, plan));
    for (size_t i = 0; i < HD_COUNT(touched); i++)
        if (touched[i] && touched[i] != queue.device)
            HD_CUDA_TRY(hd_cuda_follow((hd_cuda_queue){touched[i], 0}, queue));
    return cudaSuccess;
}

/* ---- Copies */

cudaError_t hd_cuda_check_copy(hd_cuda *cuda, const hd_cuda_box *box)
{
    HD_CUDA_REQUIRE(box->kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    HD_CUDA_REQUIRE(!is_empty(box->extent), cudaErrorInvalidValue);
    transfer plan;
    return plan_copy(cuda, box, &plan);
}

cudaError_t hd_cuda_queue_copy(hd_cuda_queue queue, const hd_cuda_box *box)
{
    transfer plan;
    HD_CUDA_TRY(plan_copy(queue.device, box, &plan));
    return queue_transfer(queue, &plan);
}

static struct cudaPitchedPtr pitched(hd_cuda_rows rows, struct cudaExtent extent)
{
    return (struct cudaPitchedPtr){(void *)rows.start, rows.pitch, extent.width,
                                   rows.pitch && extent.depth > 1 ? rows.slice_pitch / rows.pitch
                                                                  : extent.height};
}

struct cudaMemcpy3DParms hd_cuda_copy_parameters(const hd_cuda_box *box)
{
    return (struct cudaMemcpy3DParms){.dstPtr = pitched(box->to, box->extent),
                                      .srcPtr = pitched(box->from, box->extent),
                                      .extent = box->extent,
                                      .kind = box->kind};
}

static bool must_wait(const transfer *plan, hd_cuda_synchrony synchrony)
{
    if (synchrony == HD_CUDA_SYNC)
        return plan->to.where != DEVICE || plan->from.where != DEVICE;
    return plan->to.where == PAGEABLE || (!plan->to.device && !plan->from.device);
}

cudaError_t hd_cuda_copy(hd_cuda_rows to, hd_cuda_rows from, struct cudaExtent extent,
                         enum cudaMemcpyKind kind, cudaStream_t stream, hd_cuda_synchrony synchrony)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    hd_cuda_stream *object;
    HD_CUDA_TRY(synchrony == HD_CUDA_SYNC ? hd_cuda_use_live_stream(cuda, stream, &object)
                                          : hd_cuda_use_stream(cuda, stream, &object));
    if (is_empty(extent))
        return cudaSuccess;
    const hd_cuda_box box = {to, from, extent, kind};
    if (object->capture) {
        hd_cuda_work work = {.type = cudaGraphNodeTypeMemcpy,
                             .copy.parameters = hd_cuda_copy_parameters(&box)};
        return hd_cuda_capture_work(object, &work, NULL);
    }
    const hd_cuda_queue queue = hd_cuda_queue_of(object);
    transfer plan;
    HD_CUDA_TRY(plan_copy(queue.device, &box, &plan));
    const bool waits = must_wait(&plan, synchrony);
    if (!waits && plan.from.where == PAGEABLE)
        return queue_staged(queue, plan);
    HD_CUDA_TRY(synchrony == HD_CUDA_SYNC ? queue_between_devices(queue, &plan)
                                          : queue_transfer(queue, &plan));
    return waits ? hd_cuda_wait_for_stream(queue.device, queue.number) : cudaSuccess;
}

/* ---- Fills */

cudaError_t hd_cuda_check_fill(hd_cuda *cuda, const struct cudaMemsetParams *fill)
{
    transfer plan;
    return plan_fill(cuda, fill, &plan);
}

cudaError_t hd_cuda_queue_fill(hd_cuda_queue queue, const struct cudaMemsetParams *fill)
{
    transfer plan;
    HD_CUDA_TRY(plan_fill(queue.device, fill, &plan));
    return queue_transfer(queue, &plan);
}

static cudaError_t fill_slice(hd_cuda_stream *stream, const struct cudaMemsetParams *fill)
{
    hd_cuda_work work = {.type = cudaGraphNodeTypeMemset, .fill = *fill};
    return stream->capture ? hd_cuda_capture_work(stream, &work, NULL)
                           : hd_cuda_queue_fill(hd_cuda_queue_of(stream), fill);
}

cudaError_t hd_cuda_fill_elements(hd_cuda_rows to, uint32_t value, unsigned element_bytes,
                                  struct cudaExtent extent, cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda_stream *object;
    HD_CUDA_TRY(hd_cuda_use_stream(cuda, stream, &object));
    if (is_empty(extent))
        return cudaSuccess;
    HD_CUDA_REQUIRE(!rows_overlap(to, extent), cudaErrorInvalidValue);
    end target;
    HD_CUDA_TRY(find_end(object->device, to, extent, true, "fill", &target));
    if (to.slice_pitch == to.pitch * extent.height)
        extent = (struct cudaExtent){extent.width, extent.height * extent.depth, 1};
    for (size_t slice = 0; slice < extent.depth; slice++)
        HD_CUDA_TRY(fill_slice(
            object, &(struct cudaMemsetParams){
                        hd_cuda_pointer(row_at(to, extent, slice * extent.height)), to.pitch, value,
                        element_bytes, extent.width / element_bytes, extent.height}));
    const bool waits = !stream && !object->capture && target.where != DEVICE;
    return waits ? hd_cuda_wait_for_stream(object->device, object->queue) : cudaSuccess;
}

cudaError_t hd_cuda_fill(hd_cuda_rows to, int value, struct cudaExtent extent, cudaStream_t stream)
{
    return hd_cuda_fill_elements(to, (uint8_t)value, 1, extent, stream);
}
