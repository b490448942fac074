/* What the files that implement gpu.h share. */
#pragma once

#include "base/list.h"
#include "components/memory/copy_engine.h"
#include "platforms/gpu/fast_forward.h"
#include "platforms/gpu/gpu.h"
#include "platforms/gpu/machine.h"
#include "platforms/gpu/profiler.h"
#include "platforms/gpu/ranges.h"
#include "platforms/gpu/services/services.h"
#include "ports/systemc/kernel.h"

#include <stdatomic.h>

struct hd_module {
    hd_gpu *gpu;
    hd_ptx *ptx;
};

struct hd_marker {
    uint32_t references;
    const hd_gpu *gpu; /* that reaches it */
    bool reached;
    hd_time time;
};

typedef enum {
    COMMAND_LAUNCH,
    COMMAND_COPY,
    COMMAND_CALL,
    COMMAND_MARK,
    COMMAND_AWAIT
} command_kind;

typedef struct hd_command {
    struct hd_command *next; /* in its stream */
    uint64_t sequence;       /* among all commands */
    hd_stream stream;
    command_kind kind;
    bool started;
    bool awaits_engine; /* as far as hd_activities_collect has seen */
    hd_cycle sent;      /* to the distributor or a copy engine */
    union {
        struct {
            hd_launch launch; /* its id counts launches from 1 */
            hd_resources needs;
            uint32_t registers;
            uint64_t parent; /* as in hd_launch_request */
            bool flushed;
            bool skipped, estimated, held; /* by fast-forward; held since `sent` */
        } kernel;
        hd_copy copy;
        struct {
            void (*function)(void *context, bool reached);
            void *context;
        } call;
        hd_marker *marker;
    };
    alignas(16) uint8_t arguments[];
} hd_command;

typedef struct {
    hd_command *first, *last;
    int priority;
    bool blocking;
    hd_stream behind;     /* the next in the backlog, or 0 */
    hd_address workspace; /* of its cooperative grids, or 0 before the first */
} hd_stream_state;

/* The host, as the machine sees it. */
typedef struct {
    hd_component component;
    hd_in report, notice, copied, service;
    hd_out job, copy, answer;
    hd_gpu *gpu;
} hd_host;

/* What the host is waiting for. With neither, for all work. */
typedef struct {
    const hd_marker *marker;
    hd_cycle deadline;
    const atomic_uint *waiting; /* as in hd_turn */
} hd_goal;

typedef struct {
    hd_address from;               /* the lowest shared address; 0 while nothing is shared */
    bool held;                     /* the caches are up to date, and may be ahead of the storage */
    bool cached;                   /* L2 had shared lines when it last yielded */
    hd_gpu *peers[HD_MAX_DEVICES]; /* those that reach this GPU's allocations */
} hd_sharing;

typedef struct hd_activities hd_activities;
typedef struct hd_services hd_services;

struct hd_gpu {
    hd_config *config;
    hd_settings settings;
    unsigned flags;
    hd_machine machine;
    hd_host *host;
    hd_process *process;

    unsigned device;
    hd_ranges allocations; /* its own, and those of others that it may use */
    hd_sharing sharing;
    hd_bounds bounds;
    uint64_t allocated, capacity;
    HD_LIST(hd_module *) modules;
    HD_LIST(struct hd_texture) textures;
    size_t first_free_texture; /* or one before it */

    HD_LIST(hd_stream_state) streams;
    HD_LIST(hd_stream) busy_streams; /* in the order in which they got work */
    struct {
        hd_stream first, last; /* `first` is 0 if there is none */
    } backlog; /* streams that are left out of those while a child launch waits for an account */
    uint64_t commands, seen_commands; /* queued so far, and by the last tick of the host */
    uint64_t launches, kernels_sent, kernels_ended;
    hd_command *running[HD_ACCOUNTS]; /* kernels that the distributor has been sent */
    bool flushes_l2, times_copies;
    hd_services *services; /* NULL until a kernel calls for one */
    hd_cuda_facts cuda_facts;
    HD_LIST(uint32_t) conditions; /* of graphs' conditional nodes */
    uint64_t copies_under_way;
    hd_fast_forward *fast_forward; /* NULL unless the machine has an untimed side */

    hd_time now; /* on this GPU's own axis, which stands still while the host runs */
    hd_goal goal;
    bool paused;
    hd_cycle sampled; /* the cycle of the last sample */
    atomic_bool interrupted;
    hd_error stop; /* HD_OK while the run can go on */
    const char *stop_reason;
    bool finished;

    HD_LIST(hd_observer) observers;
    hd_profiler *profiler;     /* or NULL */
    hd_error observer_failure; /* the first */
    hd_activities *activities; /* NULL unless they are watched */
    HD_LIST(char *) warned_places;
    uint64_t *kernel_counters; /* one kernel's share, for its record */
};

static inline bool hd_gpu_is_functional(const hd_gpu *gpu)
{
    return gpu->flags & HD_GPU_FUNCTIONAL;
}

/* ---- gpu.c */

/* For a GPU in an SoC: what hd_machine has under the same names, and the process, not the GPU's
 * own, that will step its engine. Nobody may wait for such a GPU. */
typedef struct {
    hd_bus *bus;
    const hd_class *front_class;
    const void *front_setup;
    hd_process *process;
    unsigned threads; /* of hd_gpu_set_threads */
} hd_attachment;

hd_gpu *hd_gpu_new_attached(const hd_config *config, unsigned flags,
                            const hd_attachment *attachment, hd_error *error);

/* False, with the reason, once the run has stopped. */
bool hd_gpu_check_running(const hd_gpu *gpu, hd_error *error);

/* ---- memory.c */

bool hd_memory_check(const hd_gpu *gpu, hd_address address, uint64_t size, hd_error *error);
/* Does a copy at once, through the back door. */
void hd_memory_copy_now(hd_gpu *gpu, const hd_copy *copy);

/* All that an access near the allocation may touch. */
hd_range hd_memory_reachable(hd_range allocation);
/* Lets kernels use a range whose storage is there, or no longer. */
bool hd_memory_admit(hd_gpu *gpu, hd_range range);
void hd_memory_bar(hd_gpu *gpu, hd_address start);

/* ---- sharing.c */

bool hd_sharing_covers(const hd_gpu *gpu, hd_address address);
/* Before anyone else uses shared memory. */
void hd_sharing_yield(hd_gpu *gpu);
/* After that: for the commands that are under way, and for each that starts. */
void hd_sharing_resume(hd_gpu *gpu);
void hd_sharing_take_for(hd_gpu *gpu, const hd_command *command);
/* A copy goes to the host's memory past the caches, so the GPU yields first. */
void hd_sharing_take_for_copy(hd_gpu *gpu, const hd_command *command);
/* Tells peers that an allocation has come or gone. False if the host is out of memory. */
bool hd_sharing_announce(hd_gpu *owner, hd_range allocation, bool exists);

/* ---- streams.c */

/* A zeroed command with room for `argument_bytes`, already at the end of its stream. */
hd_command *hd_stream_append(hd_gpu *gpu, hd_stream stream, command_kind kind,
                             size_t argument_bytes, hd_error *error);
uint32_t hd_copy_engine_for(const hd_gpu *gpu, hd_copy_kind kind);
/* Whether no kernel runs, and a stream waits for another GPU. */
bool hd_streams_await_peer(const hd_gpu *gpu);
/* For an account that has become free: the first of the backlog is a busy stream again. */
void hd_streams_call_up(hd_gpu *gpu);
/* Starts every command that may start. Only the host's tick calls this. */
void hd_streams_advance(hd_gpu *gpu);
/* Removes the first command of its stream. */
void hd_stream_retire(hd_gpu *gpu, hd_command *command, bool reached);

/* ---- host.c */

extern const hd_class hd_host_class;
/* For a deadlock or a fault. The first reason stands. */
void hd_host_stop(hd_gpu *gpu, const hd_error *cause);
void hd_host_stop_interrupted(hd_gpu *gpu);
bool hd_host_has_messages(const hd_host *host);
void hd_host_take_messages(hd_host *host);
void hd_host_end_kernel(hd_gpu *gpu, const hd_job_report *report);

/* ---- services/ */

/* Answers the warps whose requests have arrived. */
void hd_services_serve(hd_host *host);
/* For a kernel whose blocks have ended. If it may have children, turns its command into a wait for
 * them and returns true. */
bool hd_services_outlast(hd_gpu *gpu, hd_account account);
/* After the streams' commands. */
void hd_services_free(hd_services *services);

/* ---- activity.c. Except for the last, only while gpu->activities is there. */

/* Reads the journals. It must come before the commands that they speak of are retired. */
void hd_activities_collect(hd_gpu *gpu);
void hd_activities_kernel(hd_gpu *gpu, const hd_job_report *report, const hd_kernel_record *record);
/* Ends the blocks, copies and waits that are under way. */
void hd_activities_cut_short(hd_gpu *gpu);
void hd_activities_free(hd_activities *activities);

/* ---- observers.c. Each stops the run if an observer fails. */

void hd_tell_sample(hd_gpu *gpu);
void hd_tell_report(hd_gpu *gpu);
void hd_tell_pulse(hd_gpu *gpu);
void hd_tell_step(hd_gpu *gpu);
void hd_tell_kernel(hd_gpu *gpu, const hd_job_report *report);
void hd_tell_warning(hd_gpu *gpu, const char *text);
void hd_tell_printing(hd_gpu *gpu);
void hd_tell_idle(hd_gpu *gpu);
