/* Modules, and launches: checking that the GPU can run one, and queueing it. */
#include "isa/constants.h"
#include "platforms/gpu/assembler.h"
#include "platforms/gpu/gpu_state.h"

#include <inttypes.h>
#include <stdlib.h>

static void write_variable(void *gpu, uint64_t address, const void *data, size_t size)
{
    hd_machine_patch(&((hd_gpu *)gpu)->machine,
                     &(hd_patch){.range = {address, size}, .write_from = data});
}

static bool place(hd_gpu *gpu, hd_ptx *ptx, hd_error *error)
{
    hd_address base = 0;
    uint64_t bytes = hd_ptx_data_bytes(ptx);
    if (bytes && !hd_memory_allocate(gpu, bytes, &base, error))
        return false;
    if (bytes && gpu->machine.bus) { /* someone else's memory may hold anything */
        write_variable(gpu, base, NULL, bytes);
        if (hd_bus_is_mirrored(gpu->machine.bus)) /* a mirror misses what the CPU writes */
            hd_ptx_load_constants(ptx);
    }
    return hd_ptx_place(ptx, base, write_variable, gpu, error);
}

static bool prepare_lowering(const hd_gpu *gpu, hd_ptx *ptx, const char *name, const char *text,
                             size_t size, hd_error *error)
{
    const uint32_t machine = (uint32_t)gpu->settings.gpu.compute_capability;
    hd_ptx_set_machine(ptx, machine);
    if (!gpu->settings.ptx.lowering)
        hd_ptx_run_as_written(ptx);
    return gpu->settings.ptx.registers != HD_FROM_PTXAS ||
           hd_ask_ptxas(ptx, name, text, size, machine, error);
}

hd_module *hd_module_load(hd_gpu *gpu, const char *name, const char *ptx, size_t size,
                          hd_error *error)
{
    hd_ptx *parsed = hd_ptx_parse(name, ptx, size, error);
    if (parsed && prepare_lowering(gpu, parsed, name, ptx, size, error) &&
        place(gpu, parsed, error)) {
        hd_module *module = malloc(sizeof *module);
        if (module && hd_list_push(&gpu->modules, module)) {
            *module = (hd_module){gpu, parsed};
            return hd_profiler_add_module(gpu->profiler, parsed, name, ptx, size) ||
                           hd_fail_no_memory(error)
                       ? module
                       : NULL;
        }
        free(module);
        (void)hd_fail_no_memory(error);
    }
    hd_ptx_free(parsed);
    return NULL;
}

hd_ptx *hd_module_ptx(hd_module *module)
{
    return module->ptx;
}

/* CUDA's limits, the same from compute capability 3.0 on. */
enum { MAX_THREADS = 1024, MAX_LOCAL_BYTES = 512 << 10 };
static const hd_dim max_block = {1024, 1024, 64}, max_grid = {INT32_MAX, 65535, 65535};

#define DIM "(%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")"
#define DIM_VALUES(dim) (dim).x, (dim).y, (dim).z

static bool check_dim(const char *what, hd_dim dim, hd_dim most, hd_error *error)
{
    return (dim.x && dim.y && dim.z && dim.x <= most.x && dim.y <= most.y && dim.z <= most.z) ||
           hd_fail(error, HD_ERROR_LAUNCH_SHAPE,
                   "its %s is " DIM "; each size must be from 1 up to " DIM, what, DIM_VALUES(dim),
                   DIM_VALUES(most));
}

static bool check_shape(const hd_launch_request *request, hd_error *error)
{
    const hd_kernel *kernel = request->kernel;
    if (!check_dim("grid", request->grid, max_grid, error) ||
        !check_dim("block", request->block, max_block, error))
        return false;
    uint64_t threads = hd_dim_count(request->block);
    if (threads > MAX_THREADS)
        return hd_fail(error, HD_ERROR_LAUNCH_SHAPE,
                       "its blocks have %" PRIu64 " threads; use at most %d", threads, MAX_THREADS);
    if (kernel->max_threads && threads > kernel->max_threads)
        return hd_fail(error, HD_ERROR_LAUNCH_SHAPE,
                       "its blocks have %" PRIu64 " threads; use at most the %" PRIu32
                       " of its launch bounds (.maxntid)",
                       threads, kernel->max_threads);
    if (kernel->required_block.x &&
        memcmp(&kernel->required_block, &request->block, sizeof(hd_dim)) != 0)
        return hd_fail(error, HD_ERROR_LAUNCH_SHAPE,
                       "its block is " DIM "; use the " DIM " that it requires (.reqntid)",
                       DIM_VALUES(request->block), DIM_VALUES(kernel->required_block));
    return true;
}

static uint32_t registers_of(const hd_gpu *gpu, const hd_kernel *kernel)
{
    return (uint32_t)hd_min(kernel->registers,
                            hd_config_get(gpu->config, "sm.max_registers_per_thread"));
}

static bool find_needs(const hd_gpu *gpu, const hd_kernel *kernel, uint32_t threads,
                       uint64_t dynamic_bytes, hd_resources *needs, hd_error *error)
{
    const hd_resources *sm = &gpu->machine.sm;
    uint64_t most_shared =
        hd_min(hd_config_get(gpu->config, "sm.max_shared_per_cta"), sm->shared_bytes);
    if (dynamic_bytes > most_shared || kernel->shared_bytes + dynamic_bytes > most_shared)
        return hd_fail(error, HD_ERROR_LAUNCH_SHARED,
                       "a block needs %" PRIu32 " bytes of static and %" PRIu64
                       " of dynamic shared memory, but may have %" PRIu64
                       " in all; use less, or raise "
                       "sm.shared_memory and sm.max_shared_per_cta",
                       kernel->shared_bytes, dynamic_bytes, most_shared);
    uint32_t registers = registers_of(gpu, kernel);
    uint64_t shared =
        kernel->shared_bytes + dynamic_bytes + hd_config_get(gpu->config, "sm.reserved_shared");
    *needs = hd_block_needs(threads, registers, (uint32_t)shared, *sm,
                            (uint32_t)hd_config_get(gpu->config, "sm.subcores"));
    if (needs->warps > sm->warps)
        return hd_fail(error, HD_ERROR_LAUNCH_RESOURCES,
                       "a block of %" PRIu32 " threads needs %" PRIu32
                       " warps, but an SM holds %" PRIu32
                       "; use smaller blocks, or raise sm.max_warps",
                       threads, needs->warps, sm->warps);
    if (needs->registers > sm->registers)
        return hd_fail(error, HD_ERROR_LAUNCH_RESOURCES,
                       "a block of %" PRIu32 " threads with %" PRIu32
                       " registers each needs %" PRIu32 " registers, but an SM has %" PRIu32
                       "; use smaller "
                       "blocks, raise sm.registers, or lower sm.max_registers_per_thread",
                       threads, registers, needs->registers, sm->registers);
    return true;
}

uint32_t hd_gpu_resident_blocks(const hd_gpu *gpu, const hd_kernel *kernel, uint32_t threads,
                                uint64_t dynamic_shared_bytes)
{
    hd_error too_big;
    hd_resources needs;
    if (!threads || threads > MAX_THREADS ||
        !find_needs(gpu, kernel, threads, dynamic_shared_bytes, &needs, &too_big))
        return 0;
    return hd_blocks_that_fit(needs, gpu->machine.sm);
}

uint32_t hd_gpu_max_block_threads(const hd_gpu *gpu, const hd_kernel *kernel)
{
    if (kernel->required_block.x)
        return (uint32_t)hd_dim_count(kernel->required_block);
    uint32_t threads = MAX_THREADS;
    if (kernel->max_threads)
        threads = (uint32_t)hd_min(threads, kernel->max_threads);
    while (threads > 0 && hd_gpu_resident_blocks(gpu, kernel, threads, 0) == 0)
        threads = (threads - 1) / HD_LANES * HD_LANES;
    return threads;
}

/* Cooperative groups leave the workspace as they found it, so a stream's grids can share one. */
static bool prepare_cooperation(hd_gpu *gpu, hd_stream stream, const hd_launch_request *request,
                                hd_resources needs, hd_error *error)
{
    uint64_t blocks = hd_dim_count(request->grid);
    uint64_t room = (uint64_t)hd_blocks_that_fit(needs, gpu->machine.sm) * gpu->machine.sms;
    if (blocks > room)
        return hd_fail(error, HD_ERROR_LAUNCH_RESIDENCY,
                       "a cooperative grid must be resident at once, but it has %" PRIu64
                       " blocks and the GPU holds %" PRIu64 "; size it by an occupancy query",
                       blocks, room);
    return stream >= gpu->streams.count || gpu->streams.items[stream].workspace ||
           hd_memory_allocate(gpu, HD_LINE, &gpu->streams.items[stream].workspace, error);
}

static bool map_local_memory(hd_gpu *gpu, const hd_launch_request *request, uint32_t *bytes,
                             hd_error *error)
{
    const hd_kernel *kernel = request->kernel;
    uint64_t stride = hd_local_stride(gpu->machine.sms, gpu->machine.sm.warps);
    /* The coalescer tells lines apart by 32 bits. */
    uint64_t most = hd_min(MAX_LOCAL_BYTES, (HD_LINE * hd_bit(32)) / stride * sizeof(uint32_t));
    if (kernel->local_bytes > most)
        return hd_fail(error, HD_ERROR_LAUNCH_RESOURCES,
                       "a thread needs %" PRIu32 " bytes of local memory, but may "
                       "have %" PRIu64 "; use smaller local arrays",
                       kernel->local_bytes, most);
    uint64_t stack = request->stack_bytes ? request->stack_bytes : gpu->settings.memory.stack_size;
    if (!kernel->needs_stack)
        stack = 0;
    *bytes = (uint32_t)hd_min(hd_round_up(kernel->local_bytes + stack, HD_MAX_LANE_BYTES), most);
    return hd_storage_map(gpu->machine.storage,
                          (hd_range){HD_LOCAL_BASE, *bytes / sizeof(uint32_t) * stride}) ||
           hd_fail_no_memory(error);
}

bool hd_stream_launch(hd_gpu *gpu, hd_stream stream, const hd_launch_request *request,
                      hd_error *error)
{
    const hd_kernel *kernel = request->kernel;
    hd_resources needs;
    uint32_t local_bytes = 0;
    if (!hd_gpu_check_running(gpu, error))
        return false;
    if (!check_shape(request, error) ||
        !find_needs(gpu, kernel, (uint32_t)hd_dim_count(request->block),
                    request->dynamic_shared_bytes, &needs, error) ||
        !map_local_memory(gpu, request, &local_bytes, error) ||
        (request->cooperative && !prepare_cooperation(gpu, stream, request, needs, error))) {
        hd_error_prepend(error, "kernel %s cannot be launched: ", kernel->name);
        return false;
    }
    hd_command *command = hd_stream_append(
        gpu, stream, COMMAND_LAUNCH,
        hd_constant_operand_offset(kernel, hd_constant_operands_of(kernel).count), error);
    if (!command)
        return false;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        memcpy(command->arguments + kernel->parameters[i].offset, request->arguments[i],
               kernel->parameters[i].size);
    command->kernel.needs = needs;
    command->kernel.parent = request->parent;
    command->kernel.flushed = request->parent; /* a child finds L2 as its parent left it */
    command->kernel.skipped = hd_fast_forward_skips(gpu, request);
    command->kernel.registers = registers_of(gpu, kernel);
    command->kernel.launch = (hd_launch){
        .kernel = kernel,
        .grid = request->grid,
        .block = request->block,
        .shared_bytes = (uint32_t)(kernel->shared_bytes + request->dynamic_shared_bytes),
        .local_bytes = local_bytes,
        .arguments = command->arguments,
        .bounds = &gpu->bounds,
        .id = ++gpu->launches,
        .workspace = request->cooperative ? gpu->streams.items[stream].workspace : 0,
    };
    return true;
}

bool hd_module_launch(hd_module *module, const char *kernel, hd_dim grid, hd_dim block,
                      uint32_t shared_bytes, const void *const *arguments, size_t argument_count,
                      hd_error *error)
{
    hd_launch_request request = {.kernel = hd_ptx_kernel(module->ptx, kernel, error),
                                 .grid = grid,
                                 .block = block,
                                 .dynamic_shared_bytes = shared_bytes,
                                 .arguments = arguments};
    if (!request.kernel)
        return false;
    if (argument_count != request.kernel->parameter_count)
        return hd_fail(error, HD_ERROR_INPUT,
                       "kernel %s takes %" PRIu32 " arguments, but was given %zu", kernel,
                       request.kernel->parameter_count, argument_count);
    return hd_stream_launch(module->gpu, 0, &request, error);
}
