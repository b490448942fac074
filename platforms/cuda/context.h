/* The state behind the CUDA library, and how an entry point gets at it.
 *
 * A function here that returns a CUDA error has already made it the thread's last error. */
#pragma once

#include "base/bits.h"
#include "base/error.h"
#include "base/list.h"
#include "platforms/cuda/api.h"
#include "platforms/cuda/table.h"
#include "platforms/gpu/devices.h"
#include "platforms/gpu/ranges.h"
#include "platforms/run/run.h"

typedef struct hd_cuda_allocation hd_cuda_allocation;
typedef struct hd_cuda_binary hd_cuda_binary;
typedef struct hd_cuda_callback hd_cuda_callback;
typedef struct hd_cuda_pool hd_cuda_pool;
typedef struct hd_cuda_stream hd_cuda_stream;

enum { HD_CUDA_LIMITS = cudaLimitPersistingL2CacheSize + 1 };

/* What the program may set, and cudaDeviceReset undoes. */
typedef struct {
    unsigned flags;
    enum cudaFuncCache cache;
    bool limit_is_set[HD_CUDA_LIMITS];
    size_t limits[HD_CUDA_LIMITS];
    hd_cuda_pool *pool;         /* the current one; NULL for the default */
    bool peers[HD_MAX_DEVICES]; /* to which it has enabled access */
} hd_cuda_settings;

typedef struct hd_cuda_process hd_cuda_process;

/* One device and what the program has made on it: CUDA's primary context. */
typedef struct {
    hd_cuda_process *process;
    int ordinal;
    hd_run *run; /* NULL until the first call that needs a GPU */
    hd_gpu *gpu;
    cudaError_t fault; /* what stopped the GPU */
    hd_cuda_settings settings;
    bool held_by_runtime; /* a runtime call has used it, and not only driver calls */

    hd_table arrays, textures;
    HD_LIST(hd_cuda_allocation *) releases; /* to give back once their streams get there */
    bool reached_by[HD_MAX_DEVICES];        /* whose kernels may use its memory */

    /* Each is NULL or 0 before its first use. */
    hd_cuda_stream *legacy_stream;
    hd_stream errands; /* a queue for the copies that other devices' streams ask of it */
    hd_cuda_pool *default_pool, *graph_pool;
} hd_cuda;

/* What all devices share. */
struct hd_cuda_process {
    hd_cuda devices[HD_MAX_DEVICES];
    int device_count;        /* 0 until their runs have started */
    cudaError_t unavailable; /* the runs did not start, have ended, or are the parent process's */
    uint64_t calls;          /* entry points that have returned */
    bool exiting;
    atomic_uint contenders; /* threads that are waiting for the lock */
    atomic_uint entries;    /* how often one of them has got it */
    unsigned giving_way;    /* threads in a wait that have let go of it */
    double left_at;         /* when the lock was last given up */
    double program_seconds; /* for which it has been free */

    hd_cuda_binary *binaries; /* the newest first */
    unsigned binaries_registered;
    hd_table symbols, streams, events, allocations, pools;
    hd_table graphs, nodes, executables, captures, user_objects;
    uint64_t last_id; /* of a node or a capture */

    hd_table host_blocks;
    hd_ranges host_addresses;   /* that devices know them by */
    uint64_t host_bytes_mapped; /* from HD_HOST_BASE on */

    hd_cuda_callback *first_callback, *last_callback; /* queued, and yet to run */
    bool watching_callbacks;
};

/* Declares `device` as each of the devices in turn. */
#define HD_CUDA_EACH_DEVICE(device, cuda)                                                     \
    for (hd_cuda *device = (cuda)->process->devices; /* NOLINT(bugprone-macro-parentheses) */ \
         (device) < (cuda)->process->devices + (cuda)->process->device_count; (device)++)

typedef struct {
    int device;              /* the current one */
    bool admitted;           /* it has made a runtime call that needs a device */
    const char *driver_call; /* the name of the one in progress, or NULL */
    cudaError_t last_error;
    bool in_per_thread_call;                    /* stream 0 means cudaStreamPerThread */
    hd_cuda_stream *own_stream[HD_MAX_DEVICES]; /* cudaStreamPerThread, once it has been used */
    enum cudaStreamCaptureMode capture_mode;
    /* A kernel's arguments may launch kernels, so <<<...>>> nests. The stack wraps around, since
     * an argument that throws leaves its entry behind. */
    cudaLaunchConfig_t pending[32];
    size_t pending_count;
} hd_cuda_thread;

hd_cuda_thread *hd_cuda_this_thread(void);

/* ---- Entering */

/* Gives the thread's current device. Takes the one lock, and swaps the program's floating-point
 * environment and locale for the default ones. The same thread may take it again. */
hd_cuda *hd_cuda_lock(void);
void hd_cuda_unlock(hd_cuda *const *cuda);
/* In a wait: lets a thread that is waiting for the lock have it first. */
cudaError_t hd_cuda_give_way(hd_cuda *cuda);
/* Calls the program's own code, in the program's environment. That may not call CUDA. */
void hd_cuda_call_program(void (*function)(void *), void *argument);

/* Starts the run if need be. Questions about the device are answered even after a fault. */
cudaError_t hd_cuda_admit(hd_cuda *cuda, bool despite_fault);

/* Returns from the caller if `call` gives an error. */
#define HD_CUDA_TRY(call)              \
    do {                               \
        cudaError_t failure_ = (call); \
        if (failure_ != cudaSuccess)   \
            return failure_;           \
    } while (0)

/* Returns `code` from the caller unless `condition` holds. */
#define HD_CUDA_REQUIRE(condition, code) \
    do {                                 \
        if (!(condition))                \
            return hd_cuda_raise(code);  \
    } while (0)

/* Each declares the context under the given name, locked until the end of the block. */
#define HD_CUDA_LOCK(cuda) \
    hd_cuda *const cuda __attribute__((cleanup(hd_cuda_unlock), unused)) = hd_cuda_lock()
#define HD_CUDA_ENTER(cuda) \
    HD_CUDA_LOCK(cuda);     \
    HD_CUDA_TRY(hd_cuda_admit(cuda, false))
#define HD_CUDA_ENTER_QUERY(cuda) \
    HD_CUDA_LOCK(cuda);           \
    HD_CUDA_TRY(hd_cuda_admit(cuda, true))

/* Finds a device by the number that the program gave. */
cudaError_t hd_cuda_find_device(const hd_cuda *cuda, int ordinal, hd_cuda **device);

uint64_t hd_cuda_parameter(const hd_cuda *cuda, const char *name);

/* ---- Failing */

static inline cudaError_t hd_cuda_raise(cudaError_t code)
{
    hd_cuda_this_thread()->last_error = code;
    return code;
}

/* For what the program may well expect and handle: a warning, and the run goes on unharmed. */
cudaError_t hd_cuda_warn(hd_cuda *cuda, cudaError_t code, const char *format, ...) HD_PRINTF(3, 4);
/* For work that will not be done: tells the user, and fails the run. */
cudaError_t hd_cuda_refuse(hd_cuda *cuda, cudaError_t code, const hd_error *error);
/* For any failure of the GPU. Does not return if a limit, deadlock or interrupt stopped it. */
cudaError_t hd_cuda_failed(hd_cuda *cuda, const hd_error *error);
/* Refuses a function, or one use of it, by name. */
cudaError_t hd_cuda_unsupported(const char *what);
cudaError_t hd_cuda_unsupported_number(const char *what, int number);
/* What hardware reports in the same case. */
cudaError_t hd_cuda_error_for(hd_status status);
/* What the driver API calls the same error. */
const char *hd_cuda_driver_error_name(cudaError_t code);

/* ---- Letting simulated time pass, on all devices. Other threads' calls come in during a wait, so
 * what they can destroy must be found again after it. */

cudaError_t hd_cuda_wait_for_device(hd_cuda *cuda);
cudaError_t hd_cuda_wait_for_stream(hd_cuda *cuda, hd_stream stream);
cudaError_t hd_cuda_wait_for_marker(hd_cuda *cuda, hd_marker *marker);
cudaError_t hd_cuda_wait_for_all_devices(hd_cuda *cuda);
cudaError_t hd_cuda_poll(hd_cuda *cuda);

/* ---- Between the parts of the API */

/* Whether all of the range is page-locked host memory. */
bool hd_cuda_is_pinned(const hd_cuda *cuda, hd_range range);
/* The device in whose memory the address lies, allocated or not; or NULL. */
hd_cuda *hd_cuda_owner_of(const hd_cuda *cuda, const void *pointer);
size_t hd_cuda_limit(const hd_cuda *cuda, enum cudaLimit limit);
void hd_cuda_offer_device_runtime(hd_cuda *cuda);
/* Tells the callbacks that will now never be reached. */
void hd_cuda_abandon_callbacks(hd_cuda *cuda);

/* For cudaDeviceReset, with the GPU idle or stopped. */
void hd_cuda_reset_binaries(hd_cuda *cuda);
void hd_cuda_reset_arrays(hd_cuda *cuda);
void hd_cuda_reset_textures(hd_cuda *cuda);
void hd_cuda_reset_memory(hd_cuda *cuda);
void hd_cuda_reset_host_memory(hd_cuda *cuda);
void hd_cuda_reset_streams(hd_cuda *cuda);
void hd_cuda_reset_events(hd_cuda *cuda);
void hd_cuda_reset_peers(hd_cuda *cuda);

static inline void *hd_cuda_pointer(hd_address address)
{
    return (void *)(uintptr_t)address;
}

/* One that only devices can use, whether or not anything is allocated there. */
static inline bool hd_cuda_is_device_address(const void *pointer)
{
    const uintptr_t address = (uintptr_t)pointer;
    return (address >= HD_HEAP_BASE && address < HD_HOST_BASE) ||
           (address >= HD_ALIAS_BASE && address < HD_MEMORY_END);
}
