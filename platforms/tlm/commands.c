/* The command processor: reads the ring and what its entries point to over the bus, past L2, and
 * has the host's stream do each command before it reads the next.
 * Not modelled: prefetching of commands, the time that loading a module takes beyond reading it. */
#include "platforms/tlm/device_state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static_assert(sizeof(hd_ring_command) == 64, "the ring's format");

enum { MAX_PTX = 256 << 20, MAX_NAME = 64 << 10, MAX_ARGUMENTS = 32 << 10 };

/* What it is waiting for. */
typedef enum { DOORBELL, COMMAND, TEXT, ARGUMENTS, WORK, DRAIN } stage;

typedef struct {
    hd_component component;
    hd_in reply;
    hd_out request;
    hd_device *device;
    stage stage;
    hd_ring_command command;
    char *text;
    uint8_t *arguments;
    hd_patch fetch;
    uint64_t asked, answered, wanted; /* lines of a fetch, or bridges that are to drain */
    hd_module *modules[HD_DEVICE_MODULES];
    hd_error error;
} processor;

#define REFUSE(p, fault, ...) (hd_error_set(&(p)->error, HD_ERROR_INPUT, __VA_ARGS__), fault)

/* ---- Asking the bridges */

static void await(processor *p, stage next, uint64_t replies)
{
    p->stage = next;
    p->asked = p->answered = 0;
    p->wanted = replies;
}

static hd_device_fault fetch(processor *p, stage next, const char *what, hd_range range, void *into)
{
    if (!into)
        return REFUSE(p, HD_FAULT_COMMAND, "the host is out of memory");
    if (!hd_device_check_range(p->device, what, range, &p->error))
        return HD_FAULT_ADDRESS;
    p->fetch = (hd_patch){.range = range, .read_into = into};
    await(p, next, range.size ? hd_div_ceil(range.start % HD_LINE + range.size, HD_LINE) : 0);
    return HD_FAULT_NONE;
}

static void ask_for_line(processor *p)
{
    uint64_t line = (p->fetch.range.start / HD_LINE + p->asked) * HD_LINE;
    hd_bytes bytes = hd_bytes_in(p->fetch.range, line);
    hd_header header = {.address = line, .kind = HD_PACKET_READ};
    for (unsigned sector = 0; sector < HD_SECTORS; sector++)
        header.sectors |= (uint8_t)(bytes & hd_bytes_of_sectors(1U << sector) ? 1U << sector : 0);
    hd_send_packet(&p->request, 0, HD_PACKET_READ)->header = header;
}

/* Returns whether every reply has come. */
static bool exchange(processor *p)
{
    const uint32_t whole[HD_SECTORS] = {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};
    for (hd_packet *reply; (reply = hd_peek(&p->reply)); hd_take(&p->reply), p->answered++)
        if (reply->header.kind == HD_PACKET_DATA)
            hd_patch_line(&p->fetch, reply->header.address, reply->data, whole);
    for (; p->asked < p->wanted && hd_can_send(&p->request); p->asked++) {
        if (p->stage == DRAIN)
            hd_send_packet(&p->request, p->asked, HD_PACKET_FLUSH)->header =
                (hd_header){.kind = HD_PACKET_FLUSH};
        else
            ask_for_line(p);
    }
    return p->answered == p->wanted;
}

/* ---- Commands. Each gives its fault, with the cause in `error`. */

static hd_device_fault load(processor *p)
{
    char name[sizeof "module 65535"];
    snprintf(name, sizeof name, "module %" PRIu16, p->command.module);
    hd_module *module = hd_module_load(p->device->gpu, name, p->text, strlen(p->text), &p->error);
    if (!module && p->error.status == HD_ERROR_NO_MEMORY)
        return REFUSE(p, HD_FAULT_MODULE,
                      "the variables of %s do not fit in the window's reserved end; raise "
                      "RESERVED_SIZE",
                      name);
    p->modules[p->command.module] = module;
    return module ? HD_FAULT_NONE : HD_FAULT_MODULE;
}

static hd_device_fault find(processor *p)
{
    hd_range variable;
    if (!hd_ptx_variable(hd_module_ptx(p->modules[p->command.module]), p->text, &variable,
                         &p->error))
        return HD_FAULT_MODULE;
    hd_set_register64(p->device, HD_REG_RESULT, variable.start);
    return HD_FAULT_NONE;
}

static hd_device_fault launch(processor *p)
{
    enum { MOST_PADDING = 16 };
    const hd_kernel *kernel =
        hd_ptx_kernel(hd_module_ptx(p->modules[p->command.module]), p->text, &p->error);
    if (!kernel)
        return HD_FAULT_MODULE;
    size_t count = kernel->parameter_count, given = p->command.launch.argument_size;
    size_t needed =
        count ? kernel->parameters[count - 1].offset + kernel->parameters[count - 1].size : 0;
    if (given < needed || given > hd_round_up(needed, MOST_PADDING))
        return REFUSE(p, HD_FAULT_LAUNCH,
                      "kernel %s takes %zu bytes of arguments, but was given %zu; lay them out as "
                      "a struct of its parameters",
                      kernel->name, needed, given);
    const void **arguments = calloc(count + 1, sizeof *arguments);
    for (size_t i = 0; arguments && i < count; i++)
        arguments[i] = p->arguments + kernel->parameters[i].offset;
    hd_launch_request request = {.kernel = kernel,
                                 .grid = p->command.launch.grid,
                                 .block = p->command.launch.block,
                                 .dynamic_shared_bytes = p->command.launch.shared_size,
                                 .arguments = arguments};
    bool queued = arguments ? hd_stream_launch(p->device->gpu, 0, &request, &p->error)
                            : hd_fail_no_memory(&p->error);
    free(arguments);
    return queued ? HD_FAULT_NONE : HD_FAULT_LAUNCH;
}

static hd_device_fault copy(processor *p)
{
    const hd_ring_command *c = &p->command;
    hd_gpu *gpu = p->device->gpu;
    bool queued =
        c->opcode == HD_RING_COPY
            ? hd_stream_copy(gpu, 0, c->copy.to, c->copy.from, c->copy.size, &p->error)
            : hd_stream_fill(gpu, 0, c->fill.to, (uint8_t)c->fill.byte, c->fill.size, &p->error);
    return queued ? HD_FAULT_NONE : HD_FAULT_ADDRESS;
}

static hd_device_fault flush(processor *p)
{
    hd_command *command = hd_stream_append(p->device->gpu, 0, COMMAND_COPY, 0, &p->error);
    if (command)
        command->copy = (hd_copy){.kind = HD_COPY_FLUSH};
    return command ? HD_FAULT_NONE : HD_FAULT_COMMAND;
}

static hd_device_fault execute(processor *p)
{
    await(p, WORK, 0);
    hd_wake(&p->device->gpu->host->component, p->component.now + 1);
    switch (p->command.opcode) {
    case HD_RING_LOAD:
        return load(p);
    case HD_RING_FIND:
        return find(p);
    case HD_RING_LAUNCH:
        return launch(p);
    case HD_RING_COPY:
    case HD_RING_FILL:
        return copy(p);
    case HD_RING_FLUSH:
        return flush(p);
    case HD_RING_FENCE:
        return HD_FAULT_NONE;
    default:
        return REFUSE(p, HD_FAULT_COMMAND,
                      "%" PRIu16 " is no opcode; check that the entry is written before the "
                      "doorbell rings, and is where RING_OFFSET says",
                      p->command.opcode);
    }
}

/* ---- Stages */

static hd_device_fault fetch_command(processor *p)
{
    const hd_device *device = p->device;
    uint64_t entry =
        hd_register(device, HD_REG_RING_HEAD) % hd_register(device, HD_REG_RING_ENTRIES);
    uint64_t offset = hd_register64(device, HD_REG_RING_OFFSET) + entry * sizeof p->command;
    return fetch(p, COMMAND, "the ring", (hd_range){device->bus.origin + offset, sizeof p->command},
                 &p->command);
}

static hd_device_fault fetch_text(processor *p)
{
    const hd_ring_command *c = &p->command;
    bool loads = c->opcode == HD_RING_LOAD;
    if (!loads && c->opcode != HD_RING_FIND && c->opcode != HD_RING_LAUNCH)
        return execute(p);
    if (c->module >= HD_DEVICE_MODULES || (!loads && !p->modules[c->module]))
        return REFUSE(p, HD_FAULT_COMMAND,
                      "there is no module %" PRIu16 "; load one first, with a number below %d",
                      c->module, HD_DEVICE_MODULES);
    if (c->text_size > (loads ? MAX_PTX : MAX_NAME))
        return REFUSE(p, HD_FAULT_COMMAND, "its text has %" PRIu32 " bytes; the most is %d",
                      c->text_size, loads ? MAX_PTX : MAX_NAME);
    free(p->text);
    p->text = calloc(c->text_size + 1, 1);
    return fetch(p, TEXT, "its text", (hd_range){c->text, c->text_size}, p->text);
}

static hd_device_fault fetch_arguments(processor *p)
{
    const hd_ring_command *c = &p->command;
    if (c->opcode != HD_RING_LAUNCH)
        return execute(p);
    if (c->launch.argument_size > MAX_ARGUMENTS)
        return REFUSE(p, HD_FAULT_LAUNCH, "its arguments have %" PRIu32 " bytes; the most is %d",
                      c->launch.argument_size, MAX_ARGUMENTS);
    return fetch(p, ARGUMENTS, "its block of arguments",
                 (hd_range){c->launch.arguments, c->launch.argument_size}, p->arguments);
}

static void retire(processor *p)
{
    hd_device *device = p->device;
    await(p, DOORBELL, 0);
    hd_set_register(device, HD_REG_RING_HEAD, hd_register(device, HD_REG_RING_HEAD) + 1);
    if (p->command.opcode != HD_RING_FENCE)
        return;
    hd_device_snapshot(device);
    hd_set_register(device, HD_REG_FENCE, p->command.fence);
    hd_device_raise(device, HD_IRQ_FENCE);
}

static hd_device_fault next_stage(processor *p)
{
    bool drains = p->command.opcode == HD_RING_FLUSH || p->command.opcode == HD_RING_FENCE;
    switch (p->stage) {
    case DOORBELL:
        return fetch_command(p);
    case COMMAND:
        return fetch_text(p);
    case TEXT:
        return fetch_arguments(p);
    case ARGUMENTS:
        return execute(p);
    default:
        if (p->stage == WORK && drains)
            await(p, DRAIN, p->device->gpu->machine.bridges.count);
        else
            retire(p);
        return HD_FAULT_NONE;
    }
}

static bool has_command(processor *p)
{
    hd_device *device = p->device;
    uint32_t head = hd_register(device, HD_REG_RING_HEAD),
             entries = hd_register(device, HD_REG_RING_ENTRIES);
    if (device->tail - head <= entries)
        return device->tail != head;
    hd_error_set(&p->error, HD_ERROR_INPUT,
                 "RING_TAIL is %" PRIu32 " and RING_HEAD %" PRIu32 ", in a ring of %" PRIu32
                 " entries; the tail counts every command so far, and must wait for room",
                 device->tail, head, entries);
    hd_device_fail(device, HD_DEVICE_FAILED, HD_FAULT_SETUP, &p->error);
    return false;
}

static bool may_go_on(processor *p)
{
    if (!p->device->runs)
        return false;
    if (p->stage == DOORBELL)
        return has_command(p);
    const hd_gpu *gpu = p->device->gpu;
    if (p->stage != WORK)
        return exchange(p);
    if (gpu->busy_streams.count || hd_parts_drained(&gpu->machine.parts))
        return !gpu->busy_streams.count;
    /* A plugin's part still holds a write. The host sees if it fails, and wakes us in any case. */
    hd_wake(&gpu->host->component, p->component.now + 1);
    return false;
}

static hd_cycle processor_tick(void *self, hd_cycle now)
{
    processor *p = self;
    hd_cycle wake = hd_device_attend(p->device, now);
    while (may_go_on(p)) {
        hd_device_fault fault = next_stage(p);
        if (fault == HD_FAULT_NONE)
            continue;
        await(p, DOORBELL, 0);
        hd_error_prepend(&p->error, "command %" PRIu32 ": ",
                         hd_register(p->device, HD_REG_RING_HEAD));
        hd_device_snapshot(p->device);
        hd_device_fail(p->device, HD_DEVICE_HALTED, fault, &p->error);
    }
    return wake;
}

static bool processor_init(void *self, const void *setup, hd_arena *arena)
{
    processor *p = self;
    p->device = (hd_device *)setup;
    p->arguments = hd_arena_alloc(arena, MAX_ARGUMENTS, 1);
    return p->arguments;
}

static void processor_release(void *self)
{
    free(((processor *)self)->text);
}

const hd_class hd_command_processor = {
    .name = "commands",
    .size = sizeof(processor),
    .ports = HD_PORTS(HD_OUT(processor, request, hd_packet), HD_IN(processor, reply, hd_packet)),
    .init = processor_init,
    .tick = processor_tick,
    .release = processor_release,
};
