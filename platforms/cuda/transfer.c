/* Follows "API synchronization behavior" in the CUDA Runtime API manual. Not modelled: a strided
 * transfer as one command; the copy engine gets one for each row. */
#include "platforms/cuda/transfer.h"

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

/* ---- Copies */

typedef enum { PAGEABLE, PINNED, DEVICE } place;

/* With unified addressing the pointer decides. The direction that the program states only rules
 * out pageable memory where it says there is a device. */
static cudaError_t find_place(hd_cuda *cuda, hd_cuda_rows rows, struct cudaExtent extent,
                              bool said_device, const char *action, place *where)
{
    hd_range span;
    HD_CUDA_REQUIRE(rows.start && span_of(rows, extent, &span), cudaErrorInvalidValue);
    if (hd_cuda_is_pinned(cuda, span))
        *where = PINNED;
    else if (said_device || hd_cuda_is_device_address(rows.start))
        *where = DEVICE;
    else
        *where = PAGEABLE;
    return *where == DEVICE ? check_device_span(cuda, span, action) : cudaSuccess;
}

static void copy_on_host(hd_cuda_rows to, hd_cuda_rows from, struct cudaExtent extent)
{
    for (size_t row = 0; row < extent.height * extent.depth; row++)
        memmove(hd_cuda_pointer(row_at(to, extent, row)),
                hd_cuda_pointer(row_at(from, extent, row)), extent.width);
}

static bool queue_row(hd_gpu *gpu, hd_stream queue, uintptr_t to, uintptr_t from, size_t size,
                      hd_error *error)
{
    if (!hd_cuda_is_device_address(hd_cuda_pointer(from)))
        return hd_stream_copy_in(gpu, queue, to, hd_cuda_pointer(from), size, error);
    if (!hd_cuda_is_device_address(hd_cuda_pointer(to)))
        return hd_stream_copy_out(gpu, queue, hd_cuda_pointer(to), from, size, error);
    return hd_stream_copy(gpu, queue, to, from, size, error);
}

static cudaError_t queue_rows(hd_cuda *cuda, hd_stream queue, hd_cuda_rows to, hd_cuda_rows from,
                              struct cudaExtent extent)
{
    extent = merge_rows(to, from, extent);
    hd_error error;
    for (size_t row = 0; row < extent.height * extent.depth; row++)
        if (!queue_row(cuda->gpu, queue, row_at(to, extent, row), row_at(from, extent, row),
                       extent.width, &error))
            return hd_cuda_failed(cuda, &error);
    return cudaSuccess;
}

static void free_staging(void *buffer, bool reached)
{
    (void)reached;
    free(buffer);
}

/* The program may reuse pageable memory as soon as the call returns. */
static cudaError_t queue_staged(hd_cuda *cuda, hd_stream queue, hd_cuda_rows to, hd_cuda_rows from,
                                struct cudaExtent extent)
{
    void *buffer = malloc(extent.width * extent.height * extent.depth);
    HD_CUDA_REQUIRE(buffer, cudaErrorMemoryAllocation);
    hd_cuda_rows staged = {buffer, extent.width, extent.width * extent.height};
    copy_on_host(staged, from, extent);
    cudaError_t status = queue_rows(cuda, queue, to, staged, extent);
    hd_error error;
    if (hd_stream_call(cuda->gpu, queue, free_staging, buffer, &error))
        return status;
    HD_CUDA_TRY(hd_cuda_wait_for_device(cuda));
    free(buffer);
    return status;
}

static bool rows_overlap(hd_cuda_rows rows, struct cudaExtent extent)
{
    return rows.pitch < extent.width ||
           (extent.depth > 1 && rows.slice_pitch / rows.pitch < extent.height);
}

cudaError_t hd_cuda_copy(hd_cuda_rows to, hd_cuda_rows from, struct cudaExtent extent,
                         enum cudaMemcpyKind kind, cudaStream_t stream, hd_cuda_synchrony synchrony)
{
    HD_CUDA_ENTER(cuda);
    HD_CUDA_REQUIRE(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    hd_stream queue;
    HD_CUDA_TRY(hd_cuda_find_stream(cuda, stream, &queue));
    if (is_empty(extent))
        return cudaSuccess;
    HD_CUDA_REQUIRE(!rows_overlap(to, extent) && !rows_overlap(from, extent),
                    cudaErrorInvalidPitchValue);
    bool within = kind == cudaMemcpyDeviceToDevice;
    place target, source;
    HD_CUDA_TRY(
        find_place(cuda, to, extent, within || kind == cudaMemcpyHostToDevice, "copy to", &target));
    HD_CUDA_TRY(find_place(cuda, from, extent, within || kind == cudaMemcpyDeviceToHost,
                           "copy from", &source));

    if (target != DEVICE && source != DEVICE) {
        HD_CUDA_TRY(hd_cuda_wait_for_stream(cuda, queue));
        copy_on_host(to, from, extent);
        return cudaSuccess;
    }
    if (synchrony == HD_CUDA_ASYNC && source == PAGEABLE)
        return queue_staged(cuda, queue, to, from, extent);
    HD_CUDA_TRY(queue_rows(cuda, queue, to, from, extent));
    bool waits = synchrony == HD_CUDA_SYNC ? target != source : target == PAGEABLE;
    return waits ? hd_cuda_wait_for_stream(cuda, queue) : cudaSuccess;
}

/* ---- Fills */

cudaError_t hd_cuda_fill(hd_cuda_rows to, int value, struct cudaExtent extent, cudaStream_t stream)
{
    HD_CUDA_ENTER(cuda);
    hd_stream queue;
    HD_CUDA_TRY(hd_cuda_find_stream(cuda, stream, &queue));
    if (is_empty(extent))
        return cudaSuccess;
    HD_CUDA_REQUIRE(!rows_overlap(to, extent), cudaErrorInvalidValue);
    place target;
    HD_CUDA_TRY(find_place(cuda, to, extent, true, "fill", &target));
    if (target == PINNED)
        HD_CUDA_TRY(hd_cuda_wait_for_stream(cuda, queue));
    extent = merge_rows(to, to, extent);
    hd_error error;
    for (size_t row = 0; row < extent.height * extent.depth; row++) {
        uintptr_t start = row_at(to, extent, row);
        if (target == PINNED)
            memset(hd_cuda_pointer(start), value, extent.width);
        else if (!hd_stream_fill(cuda->gpu, queue, start, (uint8_t)value, extent.width, &error))
            return hd_cuda_failed(cuda, &error);
    }
    return cudaSuccess;
}
