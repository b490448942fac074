/* Services: the functions that PTX may call without defining them, such as vprintf and malloc.
 * They share state across the GPU, so the host performs them. The calling warp reports HD_REQUESTS
 * once its block's stores have been performed, and stands still until it has its answer. */
#pragma once

#include "isa/ptx.h"

/* constant, name, 32-bit words of arguments, whether it stores through a pointer. A name that
 * starts with a capital follows "__cudaCDP2", and may end in "_ptsz". */
#define HD_SERVICES(X)                                                 \
    X(PRINTF, "vprintf", 4, false)                                     \
    X(ASSERT, "__assertfail", 9, false)                                \
    X(MALLOC, "malloc", 2, false)                                      \
    X(ALIGNED_MALLOC, "__cuda_syscall_aligned_malloc", 4, false)       \
    X(FREE, "free", 2, false)                                          \
    X(SET_CONDITION, "cudaGraphSetConditional", 3, false)              \
    X(CUDA_MALLOC, "Malloc", 4, true)                                  \
    X(CUDA_FREE, "Free", 2, false)                                     \
    X(GET_BUFFER, "GetParameterBuffer", 4, false)                      \
    X(GET_BUFFER_V2, "GetParameterBufferV2", 9, false)                 \
    X(LAUNCH, "LaunchDevice", 13, false)                               \
    X(LAUNCH_V2, "LaunchDeviceV2", 4, false)                           \
    X(STREAM_CREATE, "StreamCreateWithFlags", 3, true)                 \
    X(STREAM_DESTROY, "StreamDestroy", 2, false)                       \
    X(STREAM_WAIT, "StreamWaitEvent", 5, false)                        \
    X(EVENT_CREATE, "EventCreateWithFlags", 3, true)                   \
    X(EVENT_RECORD, "EventRecord", 4, false)                           \
    X(EVENT_RECORD_FLAGS, "EventRecordWithFlags", 5, false)            \
    X(EVENT_DESTROY, "EventDestroy", 2, false)                         \
    X(COPY, "MemcpyAsync", 9, false)                                   \
    X(COPY_2D, "Memcpy2DAsync", 15, false)                             \
    X(FILL, "MemsetAsync", 7, false)                                   \
    X(FILL_2D, "Memset2DAsync", 11, false)                             \
    X(LAST_ERROR, "GetLastError", 0, false)                            \
    X(PEEK_ERROR, "PeekAtLastError", 0, false)                         \
    X(ERROR_NAME, "GetErrorName", 1, true)                             \
    X(ERROR_STRING, "GetErrorString", 1, true)                         \
    X(DEVICE, "GetDevice", 2, true)                                    \
    X(DEVICE_COUNT, "GetDeviceCount", 2, true)                         \
    X(ATTRIBUTE, "DeviceGetAttribute", 4, true)                        \
    X(LIMIT, "DeviceGetLimit", 3, true)                                \
    X(CACHE_CONFIG, "DeviceGetCacheConfig", 2, true)                   \
    X(VERSION, "RuntimeGetVersion", 2, true)                           \
    X(KERNEL_ATTRIBUTES, "FuncGetAttributes", 4, true)                 \
    X(OCCUPANCY, "OccupancyMaxActiveBlocksPerMultiprocessor", 7, true) \
    X(OCCUPANCY_FLAGS, "OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", 8, true)

#define HD_SERVICE_CONSTANT(constant, ...) HD_SERVICE_##constant,
typedef enum { HD_SERVICES(HD_SERVICE_CONSTANT) HD_SERVICE_COUNT } hd_service;

enum { HD_MAX_SERVICE_WORDS = 16 };

/* One thread of a warp that waits for its answer. */
typedef struct {
    hd_warp *warp;
    unsigned lane;
    hd_service service;
    bool per_thread_stream;               /* what it means by stream 0 */
    uint32_t words[HD_MAX_SERVICE_WORDS]; /* its arguments, one after the other */
    const hd_launch *launch;
    uint64_t block_index, thread_index;
    hd_dim block, thread;
} hd_caller;

hd_lanes hd_calling_lanes(const hd_warp *warp);
hd_caller hd_caller_of(hd_warp *warp, unsigned lane);
void hd_caller_return(const hd_caller *caller, uint64_t value);
/* Describes a fault or warning as a step does, with the place of the call and the thread. */
void hd_caller_report(const hd_caller *caller, hd_error *report, hd_status status,
                      const char *cause);

/* The name of the kernel that has this address in the module's code, or NULL. */
const char *hd_ptx_kernel_at(const hd_ptx *ptx, uint64_t address);

/* Where the bytes from a generic address on are kept. */
typedef struct {
    uint64_t size;     /* how many follow each other there; 0 if the thread may not touch them */
    uint8_t *in_block; /* shared memory or parameters, */
    uint64_t address;  /* or else device memory */
} hd_whereabouts;

hd_whereabouts hd_caller_locate(const hd_caller *caller, uint64_t address, bool writes);
