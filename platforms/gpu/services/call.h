/* What the services share. Each runs in the host's tick, with the whole machine at one time, so
 * calls are served in the order of (time, SM, warp's turn, lane). */
#pragma once

#include "isa/names.h"
#include "platforms/gpu/gpu_state.h"
#include "platforms/gpu/services/heap.h"

/* The values of cudaError_t that the device runtime gives. */
enum {
    HD_CUDA_SUCCESS = 0,
    HD_CUDA_INVALID_VALUE = 1,
    HD_CUDA_NO_MEMORY = 2,
    HD_CUDA_INVALID_CONFIGURATION = 9,
    HD_CUDA_INVALID_PITCH = 12,
    HD_CUDA_INVALID_DIRECTION = 21,
    HD_CUDA_TOO_MANY_LAUNCHES = 69,
    HD_CUDA_INVALID_FUNCTION = 98,
    HD_CUDA_INVALID_DEVICE = 101,
    HD_CUDA_UNSUPPORTED_LIMIT = 215,
    HD_CUDA_INVALID_HANDLE = 400,
    HD_CUDA_OUT_OF_RESOURCES = 701,
};

typedef struct {
    hd_marker *marker; /* NULL until it is recorded */
    bool destroyed;
} hd_device_event;

/* A kernel that has called the device runtime. It lasts until what it queued is done. */
typedef struct {
    hd_services *services;
    bool ended;          /* its own blocks have */
    uint64_t unfinished; /* pieces of work that it queued, not counting its tail's */
    hd_marker *gate;     /* reached after both, which lets its tail go */
    hd_stream tail;      /* or 0 */
    uint32_t streams;    /* that it has created */
    HD_LIST(hd_device_event) events;
    hd_names stand_ins; /* for each stream's name, 1 + where in hd_services it was last */
    hd_names errors;    /* threads' last ones */
    hd_arena arena;
} hd_parent;

/* Which of a grid's streams one of the GPU's stands for, as long as it is busy. */
typedef struct {
    uint64_t launch, handle, owner; /* the owner is a block or a thread */
    hd_stream stream;
} hd_device_stream;

struct hd_services {
    hd_heap heap;    /* malloc's */
    hd_heap buffers; /* for children's arguments, and texts */
    hd_parent *parents[HD_ACCOUNTS];
    HD_LIST(hd_device_stream) streams;
    size_t next_to_reuse; /* of those */
    uint64_t pending;     /* pieces of work in those */
    hd_names texts;       /* in device memory, by themselves */
    hd_arena arena;
};

typedef struct {
    hd_gpu *gpu;
    hd_services *services;
    hd_account account;
    hd_caller caller;
} hd_call;

/* Declares `a`, whose members are the call's arguments. */
#define HD_ARGUMENTS(call, members)                            \
    struct __attribute__((packed, aligned(4))) {               \
        members /* NOLINT(bugprone-macro-parentheses) */       \
    } a;                                                       \
    static_assert(sizeof a <= sizeof(call)->caller.words, ""); \
    memcpy(&a, (call)->caller.words, sizeof a)

/* Gives what the function returns. */
typedef uint64_t hd_server(const hd_call *call);

/* ---- serve.c. Whatever fails here has stopped the run. */

void hd_call_fault(const hd_call *call, hd_status status, const char *format, ...) HD_PRINTF(3, 4);
void hd_call_warn(const hd_call *call, const char *format, ...) HD_PRINTF(2, 3);
/* Passes `ok` on; false stands for an allocation that failed. */
static inline bool hd_call_allocated(const hd_call *call, bool ok)
{
    if (!ok)
        hd_call_fault(call, HD_ERROR_NO_MEMORY, "the host is out of memory");
    return ok;
}

/* At the caller's generic addresses. */
bool hd_call_read(const hd_call *call, void *to, uint64_t from, size_t size);
bool hd_call_write(const hd_call *call, uint64_t to, const void *from, size_t size);
/* At most `most` characters of a C string, for the caller to free; or NULL. */
char *hd_call_string(const hd_call *call, uint64_t address, size_t most);
/* Stores a result where the caller asked for it, and gives the CUDA status. */
uint64_t hd_call_give(const hd_call *call, uint64_t to, uint64_t value, size_t size);
/* One of CUDA's limits, or `otherwise` if there is no CUDA library to ask. */
uint64_t hd_call_limit(const hd_call *call, int limit, uint64_t otherwise);

/* ---- print.c */

hd_server hd_serve_printf, hd_serve_assert;

/* ---- allocate.c */

hd_server hd_serve_malloc, hd_serve_free, hd_serve_cuda_malloc;
/* Memory for the device runtime itself, or 0. */
uint64_t hd_take_buffer(const hd_call *call, uint64_t size, uint64_t alignment);

/* ---- parents.c */

/* The caller's kernel, or NULL after a fault. */
hd_parent *hd_parent_of(const hd_call *call);
void hd_parent_free(hd_parent *parent);
/* Makes `status`, unless it is success, the thread's last error. */
uint64_t hd_call_raise(const hd_call *call, uint64_t status);
hd_server hd_serve_last_error;
/* Has the caller's kernel outlast what is now in the stream. */
void hd_parent_awaits(const hd_call *call, hd_stream stream);

/* ---- streams.c */

/* The GPU's stream that stands for `handle` now, or 0 if the handle is not valid. */
hd_stream hd_device_stream_of(const hd_call *call, uint64_t handle);
hd_server hd_serve_stream_create, hd_serve_stream_destroy, hd_serve_stream_wait,
    hd_serve_event_create, hd_serve_event_record, hd_serve_event_destroy;

/* ---- children.c */

/* The kernel at that address in the caller's module, or NULL. */
const hd_kernel *hd_call_kernel(const hd_call *call, uint64_t address);
hd_server hd_serve_buffer, hd_serve_buffer_v2, hd_serve_launch, hd_serve_launch_v2;

/* ---- conditions.c */

hd_server hd_serve_set_condition;

/* ---- transfers.c */

hd_server hd_serve_copy, hd_serve_copy_2d, hd_serve_fill, hd_serve_fill_2d;

/* ---- queries.c */

hd_server hd_serve_device, hd_serve_number, hd_serve_text, hd_serve_kernel_attributes,
    hd_serve_occupancy;
