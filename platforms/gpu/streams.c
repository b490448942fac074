/* Streams: queues of commands, each of which starts when the one before it is done. */
#include "isa/constants.h"
#include "platforms/gpu/gpu_state.h"

#include <inttypes.h>
#include <stdlib.h>

bool hd_stream_new(hd_gpu *gpu, int priority, bool blocking, hd_stream *stream, hd_error *error)
{
    *stream = (hd_stream)gpu->streams.count;
    return hd_list_push(&gpu->streams,
                        (hd_stream_state){.priority = priority, .blocking = blocking}) ||
           hd_fail_no_memory(error);
}

bool hd_stream_idle(const hd_gpu *gpu, hd_stream stream)
{
    return stream >= gpu->streams.count || !gpu->streams.items[stream].first;
}

hd_command *hd_stream_append(hd_gpu *gpu, hd_stream stream, command_kind kind,
                             size_t argument_bytes, hd_error *error)
{
    if (!hd_gpu_check_running(gpu, error))
        return NULL;
    if (stream >= gpu->streams.count) {
        hd_error_set(error, HD_ERROR_INPUT, "there is no stream %" PRIu32 "; create it first",
                     stream);
        return NULL;
    }
    hd_stream_state *state = &gpu->streams.items[stream];
    hd_command *command = calloc(1, sizeof *command + argument_bytes);
    if (!command || (!state->first && !hd_list_push(&gpu->busy_streams, stream))) {
        free(command);
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    command->sequence = gpu->commands++;
    command->stream = stream;
    command->kind = kind;
    *(state->first ? &state->last->next : &state->first) = command;
    state->last = command;
    return command;
}

/* Takes it off the list of busy streams, if it is there. */
static void strike_off(hd_gpu *gpu, hd_stream stream)
{
    hd_stream *busy = gpu->busy_streams.items;
    size_t at = 0;
    while (at < gpu->busy_streams.count && busy[at] != stream)
        at++;
    if (at < gpu->busy_streams.count)
        memmove(&busy[at], &busy[at + 1], (--gpu->busy_streams.count - at) * sizeof *busy);
}

void hd_stream_retire(hd_gpu *gpu, hd_command *command, bool reached)
{
    hd_stream_state *state = &gpu->streams.items[command->stream];
    state->first = command->next;
    if (!state->first)
        strike_off(gpu, command->stream);
    bool host_acts = reached && (command->kind == COMMAND_CALL ||
                                 (command->kind == COMMAND_COPY && command->copy.host_to));
    if (host_acts)
        hd_sharing_yield(gpu);
    if (command->kind == COMMAND_CALL)
        command->call.function(command->call.context, reached);
    if (host_acts)
        hd_sharing_resume(gpu);
    if (command->kind == COMMAND_MARK || command->kind == COMMAND_AWAIT)
        hd_marker_free(command->marker);
    free(command);
}

/* ---- Queueing */

static bool queue_copy(hd_gpu *gpu, hd_stream stream, hd_copy copy, hd_error *error)
{
    bool writes = copy.kind != HD_COPY_OUT,
         reads = copy.kind == HD_COPY_OUT || copy.kind == HD_COPY_WITHIN;
    if (!hd_gpu_check_running(gpu, error) ||
        (writes && !hd_memory_check(gpu, copy.to, copy.size, error)) ||
        (reads && !hd_memory_check(gpu, copy.from, copy.size, error)))
        return false;
    if (!copy.size)
        return true;
    hd_command *command = hd_stream_append(gpu, stream, COMMAND_COPY, 0, error);
    if (command)
        command->copy = copy;
    return command;
}

bool hd_stream_copy_in(hd_gpu *gpu, hd_stream stream, hd_address to, const void *from,
                       uint64_t size, hd_error *error)
{
    return queue_copy(gpu, stream,
                      (hd_copy){.kind = HD_COPY_IN, .to = to, .host_from = from, .size = size},
                      error);
}

bool hd_stream_copy_out(hd_gpu *gpu, hd_stream stream, void *to, hd_address from, uint64_t size,
                        hd_error *error)
{
    return queue_copy(gpu, stream,
                      (hd_copy){.kind = HD_COPY_OUT, .host_to = to, .from = from, .size = size},
                      error);
}

bool hd_stream_copy(hd_gpu *gpu, hd_stream stream, hd_address to, hd_address from, uint64_t size,
                    hd_error *error)
{
    return queue_copy(gpu, stream,
                      (hd_copy){.kind = HD_COPY_WITHIN, .to = to, .from = from, .size = size},
                      error);
}

bool hd_stream_fill(hd_gpu *gpu, hd_stream stream, hd_address to, uint8_t byte, uint64_t size,
                    hd_error *error)
{
    return hd_stream_fill_words(gpu, stream, to, byte * 0x01010101U, size, error);
}

bool hd_stream_fill_words(hd_gpu *gpu, hd_stream stream, hd_address to, uint32_t word,
                          uint64_t size, hd_error *error)
{
    return queue_copy(gpu, stream,
                      (hd_copy){.kind = HD_COPY_FILL, .to = to, .word = word, .size = size}, error);
}

bool hd_stream_call(hd_gpu *gpu, hd_stream stream, void (*function)(void *context, bool reached),
                    void *context, hd_error *error)
{
    hd_command *command = hd_stream_append(gpu, stream, COMMAND_CALL, 0, error);
    if (command) {
        command->call.function = function;
        command->call.context = context;
    }
    return command;
}

static bool queue_marker(hd_gpu *gpu, hd_stream stream, command_kind kind, hd_marker *marker,
                         hd_error *error)
{
    hd_command *command = hd_stream_append(gpu, stream, kind, 0, error);
    if (command)
        command->marker = hd_marker_keep(marker);
    return command;
}

hd_marker *hd_marker_new(const hd_gpu *gpu)
{
    hd_marker *marker = malloc(sizeof *marker);
    if (marker)
        *marker = (hd_marker){.references = 1, .gpu = gpu};
    return marker;
}

void hd_marker_reach(hd_marker *marker)
{
    marker->reached = true;
    marker->time = marker->gpu->now;
}

hd_marker *hd_stream_mark(hd_gpu *gpu, hd_stream stream, hd_error *error)
{
    hd_marker *marker = hd_marker_new(gpu);
    if (marker ? queue_marker(gpu, stream, COMMAND_MARK, marker, error) : hd_fail_no_memory(error))
        return marker;
    free(marker);
    return NULL;
}

hd_marker *hd_marker_keep(hd_marker *marker)
{
    if (marker)
        marker->references++;
    return marker;
}

bool hd_stream_await(hd_gpu *gpu, hd_stream stream, hd_marker *marker, hd_error *error)
{
    return queue_marker(gpu, stream, COMMAND_AWAIT, marker, error);
}

bool hd_marker_reached(const hd_marker *marker, uint64_t *picoseconds)
{
    if (marker->reached && picoseconds)
        *picoseconds = marker->time;
    return marker->reached;
}

void hd_marker_free(hd_marker *marker)
{
    if (marker && --marker->references == 0)
        free(marker);
}

/* ---- Starting */

static bool held_by_default_stream_rule(const hd_gpu *gpu, const hd_command *command)
{
    const hd_stream_state *streams = gpu->streams.items;
    if (command->stream != 0)
        return streams[command->stream].blocking && streams[0].first &&
               streams[0].first->sequence < command->sequence;
    for (size_t i = 0; i < gpu->busy_streams.count; i++) {
        const hd_stream_state *other = &streams[gpu->busy_streams.items[i]];
        if (other->blocking && other->first->sequence < command->sequence)
            return true;
    }
    return false;
}

uint32_t hd_copy_engine_for(const hd_gpu *gpu, hd_copy_kind kind)
{
    size_t direction = kind == HD_COPY_IN ? 0 : kind == HD_COPY_OUT ? 1 : 2;
    return (uint32_t)(direction % gpu->machine.copy_engines.count);
}

static bool may_time(hd_gpu *gpu)
{
    return !gpu->fast_forward || hd_fast_forward_allows_timing(gpu);
}

static void send_copy(hd_gpu *gpu, hd_command *command, hd_copy copy)
{
    if (!hd_can_send(&gpu->host->copy) || !may_time(gpu))
        return;
    hd_sharing_take_for_copy(gpu, command);
    gpu->copies_under_way++;
    copy.ticket = command;
    *(hd_copy *)hd_send_to(&gpu->host->copy, hd_copy_engine_for(gpu, copy.kind), 0) = copy;
    command->started = command->awaits_engine = true;
    command->sent = gpu->host->component.now;
}

/* Whether a kernel must wait for one that is being extrapolated. */
static bool hold(hd_gpu *gpu, hd_command *command)
{
    if (!gpu->fast_forward || command->kernel.skipped ||
        !hd_fast_forward_fills_gpu(gpu, gpu->streams.items[command->stream].priority))
        return false;
    if (!command->kernel.held)
        command->sent = gpu->host->component.now;
    return command->kernel.held = true;
}

static bool has_free_account(const hd_gpu *gpu)
{
    return gpu->kernels_sent - gpu->kernels_ended < HD_ACCOUNTS - 1;
}

static void read_constant_operands(const hd_gpu *gpu, hd_command *command)
{
    const hd_kernel *kernel = command->kernel.launch.kernel;
    const hd_constant_operands operands = hd_constant_operands_of(kernel);
    for (uint32_t i = 0; i < operands.count; i++)
        hd_machine_patch(
            &gpu->machine,
            &(hd_patch){.range = operands.items[i],
                        .read_into = command->arguments + hd_constant_operand_offset(kernel, i)});
}

static void send_kernel(hd_gpu *gpu, hd_command *command)
{
    uint64_t most = gpu->settings.limits.max_kernels;
    if (most && command->kernel.launch.id > most && !command->kernel.parent)
        return;
    bool skipped = command->kernel.skipped;
    if (gpu->flushes_l2 && !command->kernel.flushed && !skipped) {
        send_copy(gpu, command, (hd_copy){.kind = HD_COPY_FLUSH});
        return;
    }
    if (hold(gpu, command) || !has_free_account(gpu) || !hd_can_send(&gpu->host->job) ||
        !(skipped || may_time(gpu)))
        return;
    size_t account = HD_NO_ACCOUNT + 1;
    while (gpu->running[account])
        account++;
    gpu->kernels_sent++;
    read_constant_operands(gpu, command);
    /* Write-backs may have been charged to the account after its last kernel ended. */
    hd_engine_close_account(gpu->machine.engine, (hd_account)account, gpu->kernel_counters);
    hd_sharing_take_for(gpu, command);
    if (!command->kernel.held)
        command->sent = gpu->host->component.now;
    hd_job job = {.launch = &command->kernel.launch,
                  .needs = command->kernel.needs,
                  .end_block = hd_dim_count(command->kernel.launch.grid),
                  .waited = gpu->host->component.now - command->sent,
                  .priority = gpu->streams.items[command->stream].priority,
                  .account = (hd_account)account,
                  .is_child = command->kernel.parent,
                  .is_cold = gpu->flushes_l2 && !command->kernel.parent};
    if (!gpu->fast_forward || !hd_fast_forward_takes(gpu, &job, skipped)) {
        hd_machine_refresh_caches(&gpu->machine);
        *(hd_job *)hd_send(&gpu->host->job) = job;
    }
    gpu->running[account] = command;
    hd_profiler_add_launch(gpu->profiler, (hd_account)account);
    command->started = true;
}

/* Returns whether the command is done already. */
static bool start(hd_gpu *gpu, hd_command *command)
{
    switch (command->kind) {
    case COMMAND_LAUNCH:
        send_kernel(gpu, command);
        return false;
    case COMMAND_COPY:
        if (!gpu->times_copies || hd_fast_forward_skips_copies(gpu)) {
            hd_sharing_take_for_copy(gpu, command);
            hd_memory_copy_now(gpu, &command->copy);
            return true;
        }
        send_copy(gpu, command, command->copy);
        return false;
    case COMMAND_MARK:
        hd_marker_reach(command->marker);
        return true;
    case COMMAND_AWAIT:
        return command->marker->reached;
    default:
        return true;
    }
}

bool hd_streams_await_peer(const hd_gpu *gpu)
{
    bool awaits = false;
    for (size_t i = 0; i < gpu->busy_streams.count; i++) {
        const hd_command *command = gpu->streams.items[gpu->busy_streams.items[i]].first;
        if (command->started)
            return false;
        awaits = awaits || (command->kind == COMMAND_AWAIT && command->marker->gpu != gpu);
    }
    return awaits;
}

/* A grid can launch any number of children at once, each in a stream of its own. Those that cannot
 * be sent wait in a line, so that no tick has to look at them. */
static bool joins_backlog(hd_gpu *gpu, const hd_command *command)
{
    if (has_free_account(gpu) || command->kind != COMMAND_LAUNCH || !command->kernel.parent)
        return false;
    hd_stream_state *streams = gpu->streams.items;
    *(gpu->backlog.first ? &streams[gpu->backlog.last].behind : &gpu->backlog.first) =
        command->stream;
    gpu->backlog.last = command->stream;
    streams[command->stream].behind = 0;
    strike_off(gpu, command->stream);
    return true;
}

void hd_streams_call_up(hd_gpu *gpu)
{
    const hd_stream first = gpu->backlog.first;
    if (!first)
        return;
    gpu->backlog.first = gpu->streams.items[first].behind;
    hd_error error;
    if (!hd_list_push(&gpu->busy_streams, first) && !hd_fail_no_memory(&error))
        hd_host_stop(gpu, &error);
}

void hd_streams_advance(hd_gpu *gpu)
{
    for (bool progress = true; progress;) {
        const bool had_account = has_free_account(gpu);
        progress = false;
        for (size_t i = 0; i < gpu->busy_streams.count;) {
            hd_command *command = gpu->streams.items[gpu->busy_streams.items[i]].first;
            if (!command->started && joins_backlog(gpu, command))
                continue;
            if (!command->started && !held_by_default_stream_rule(gpu, command) &&
                start(gpu, command)) {
                hd_stream_retire(gpu, command, true);
                progress = true;
            } else {
                i++;
            }
        }
        /* Who joins the backlog must not depend on whether there is another tick soon. */
        progress = progress || had_account != has_free_account(gpu);
    }
}
