/* Stream capture, as the calls that queue work meet it. */
#pragma once

#include "platforms/cuda/work.h"

/* Makes a node of the work, after the stream's frontier. An allocation gets its address. */
cudaError_t hd_cuda_capture_work(hd_cuda_stream *stream, hd_cuda_work *work,
                                 const hd_cuda_hints *hints);
cudaError_t hd_cuda_capture_record(hd_cuda_stream *stream, hd_cuda_event *event);
/* For when the stream, the event or both are in a capture. */
cudaError_t hd_cuda_capture_wait(hd_cuda_stream *stream, const hd_cuda_event *event);

/* NULL if it has ended. */
hd_cuda_capture *hd_cuda_find_capture(const hd_cuda *cuda, uint64_t id);
/* Invalidates it, and gives `code`. */
cudaError_t hd_cuda_spoil_capture(hd_cuda_capture *capture, cudaError_t code);
/* Before a stream is destroyed. */
void hd_cuda_leave_capture(hd_cuda_stream *stream);

/* Whether the stream may be given work, */
cudaError_t hd_cuda_check_capture(const hd_cuda_stream *stream);
/* the thread may make a call that no graph could repeat, such as cudaMalloc, */
cudaError_t hd_cuda_check_unsafe_call(const hd_cuda *cuda);
/* and anyone may wait for the whole device. */
cudaError_t hd_cuda_check_device_wait(const hd_cuda *cuda);
