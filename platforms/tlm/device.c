/* A device's life: its GPU, its place in the kernel, failures and resets. */
#include "platforms/run/output.h"
#include "platforms/tlm/device_state.h"
#include "ports/follower.h"

#include <inttypes.h>
#include <stdlib.h>

static void on_warning(void *context, const char *text)
{
    const hd_device *device = context;
    device->warn(device->context, "kernel", text);
}

/* The command processor is ticked just after the host, and so sees at once what that has done. */
static bool on_pulse(void *context, hd_error *error)
{
    (void)error;
    const hd_gpu *gpu = ((hd_device *)context)->gpu;
    hd_wake(gpu->machine.front, gpu->host->component.now);
    return true;
}

static bool make_gpu(hd_device *device, hd_error *error)
{
    hd_attachment attachment = {&device->bus, &hd_command_processor, device, device->process,
                                device->threads};
    device->gpu = hd_gpu_new_attached(device->config, device->flags, &attachment, error);
    return device->gpu &&
           hd_gpu_observe(
               device->gpu,
               &(hd_observer){.context = device, .pulse = on_pulse, .warning = on_warning},
               error) &&
           (!device->tracer || hd_tracer_open(device, error));
}

void hd_device_finish(hd_device *device)
{
    hd_error error;
    if (!device->gpu || device->gpu->finished)
        return;
    if (device->gpu->busy_streams.count)
        hd_gpu_interrupt(device->gpu);
    if (!hd_gpu_finish(device->gpu, &error))
        device->warn(device->context, "statistics", error.message);
}

static void free_gpu(hd_device *device)
{
    hd_device_finish(device);
    if (device->tracer)
        hd_tracer_close(device);
    hd_gpu_free(device->gpu);
    device->gpu = NULL;
}

static void give_up_on_bus(const hd_device *device)
{
    for (hd_bus_port *const *port = device->bus.ports; *port; port++)
        (*port)->give_up(*port);
}

static void replace_gpu(hd_device *device)
{
    hd_cycle now = device->gpu->machine.front->now;
    for (size_t i = 0; i < device->posted.count; i++)
        device->posted.items[i].due -= now;
    free_gpu(device);
    if (device->bus.trouble == HD_BUS_SILENT)
        give_up_on_bus(device);
    device->started = device->discards = false;
    hd_process_release(device->process);
    hd_error error;
    if (make_gpu(device, &error))
        return;
    free_gpu(device);
    hd_error_prepend(&error, "the GPU cannot be built again, and stays failed: ");
    hd_device_fail(device, HD_DEVICE_FAILED, HD_FAULT_SETUP, &error);
}

static hd_time activate(void *context, hd_time now)
{
    hd_device *device = context;
    hd_engine *engine = device->gpu->machine.engine;
    if (!device->tracer || hd_engine_next(engine) == now) {
        if (device->tracer)
            hd_tracer_before_step(device, now);
        device->gpu->now = now;
        hd_engine_step(engine, now);
    }
    if (device->discards) {
        replace_gpu(device);
        return device->gpu ? 0 : HD_NEVER;
    }
    hd_time next = hd_engine_next(engine);
    return device->tracer && next != now ? hd_tracer_show(device, now, next) : next;
}

static bool build(hd_device *device, const hd_device_plan *plan, hd_error *error)
{
    device->stats = plan->stats ? strdup(plan->stats) : NULL;
    if (plan->stats && !device->stats)
        return hd_fail_no_memory(error);
    /* The driver's memory is one allocation, beyond which nothing may stray. */
    if (!(device->config = hd_config_copy(plan->config, error)) ||
        !hd_config_set(device->config, "memory.strict_bounds", "true", error) ||
        !(device->process = hd_process_new(activate, device, error)))
        return false;
    memcpy(device->bus.ports, plan->ports,
           hd_config_get(device->config, "bus.ports") * sizeof *plan->ports);
    if (!make_gpu(device, error))
        return false;
    hd_registers_reset(device);
    device->counters = calloc(hd_register(device, HD_REG_COUNTERS), sizeof *device->counters);
    return device->counters || hd_fail_no_memory(error);
}

hd_device *hd_device_new(const hd_device_plan *plan, hd_error *error)
{
    hd_device *device = malloc(sizeof *device);
    if (device)
        *device = (hd_device){.flags = plan->flags,
                              .threads = plan->threads,
                              .context = plan->context,
                              .interrupt = plan->interrupt,
                              .warn = plan->warn};
    if (device ? build(device, plan, error) : hd_fail_no_memory(error))
        return device;
    hd_device_free(device);
    return NULL;
}

void hd_device_start(hd_device *device)
{
    hd_process_release(device->process);
    hd_process_wake(device->process, 0);
}

void hd_device_free(hd_device *device)
{
    if (!device)
        return;
    free_gpu(device);
    hd_process_free(device->process);
    hd_config_free(device->config);
    free(device->tracer);
    free(device->posted.items);
    free(device->counters);
    free(device->stats);
    free(device);
}

/* ---- Memory */

static uint64_t drivers_size(const hd_device *device)
{
    return hd_register64(device, HD_REG_MEMORY_SIZE) - hd_register64(device, HD_REG_RESERVED_SIZE);
}

bool hd_device_check_range(const hd_device *device, const char *what, hd_range range,
                           hd_error *error)
{
    uint64_t offset = range.start - device->bus.origin, size = drivers_size(device);
    return !range.size || (offset < size && range.size <= size - offset) ||
           hd_fail(error, HD_ERROR_ILLEGAL_ADDRESS,
                   "%s, %" PRIu64 " bytes at 0x%" PRIx64 ", is not within the %" PRIu64
                   " bytes at device address 0x%" PRIx64 "; add DEVICE_BASE to an offset in the "
                   "window, and leave its reserved end alone",
                   what, range.size, range.start, size, device->bus.origin);
}

static bool check_setup(const hd_device *device, hd_error *error)
{
    uint64_t base = hd_register64(device, HD_REG_MEMORY_BASE),
             size = hd_register64(device, HD_REG_MEMORY_SIZE),
             reserved = hd_register64(device, HD_REG_RESERVED_SIZE),
             ring = hd_register64(device, HD_REG_RING_OFFSET);
    uint32_t entries = hd_register(device, HD_REG_RING_ENTRIES);
    if ((base | size | reserved) % HD_LINE || reserved >= size || size > 448 * HD_GIB ||
        base + (size - 1) < base)
        return hd_fail(error, HD_ERROR_INPUT,
                       "MEMORY_BASE, MEMORY_SIZE and RESERVED_SIZE are 0x%" PRIx64 ", %" PRIu64
                       " and %" PRIu64 "; give multiples of %d, and a window of at most 448 GiB "
                       "that is larger than its reserved part",
                       base, size, reserved, HD_LINE);
    if (hd_count_bits(entries) != 1 || ring % sizeof(hd_ring_command) || ring >= size - reserved ||
        entries > (size - reserved - ring) / sizeof(hd_ring_command))
        return hd_fail(error, HD_ERROR_INPUT,
                       "RING_OFFSET and RING_ENTRIES are %" PRIu64 " and %" PRIu32
                       "; give a multiple of 64 and a power of two, within the first %" PRIu64
                       " bytes of the window",
                       ring, entries, size - reserved);
    return true;
}

/* Each start after the first has a file of its own. */
static bool open_stats(hd_device *device, hd_error *error)
{
    char *path = hd_output_numbered(device->stats, device->starts++);
    bool opened = path ? hd_gpu_write_stats(device->gpu, path, error) : hd_fail_no_memory(error);
    free(path);
    return opened;
}

/* The driver's part is the GPU's first allocation, so that its own come after it. */
bool hd_device_open_memory(hd_device *device, hd_error *error)
{
    hd_bus *bus = &device->bus;
    if (!check_setup(device, error))
        return false;
    device->started = true;
    bus->base = hd_register64(device, HD_REG_MEMORY_BASE);
    bus->size = device->gpu->capacity = hd_register64(device, HD_REG_MEMORY_SIZE);
    if (!hd_memory_allocate(device->gpu, drivers_size(device), &bus->origin, error))
        return false;
    hd_set_register64(device, HD_REG_DEVICE_BASE, bus->origin);
    if ((!hd_config_get(device->config, "l1.invalidate_between_kernels") ||
         !hd_config_get(device->config, "constant.invalidate_between_kernels")) &&
        hd_bus_is_mirrored(bus))
        return hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "a cache that keeps its tags between kernels is refreshed by debug "
                       "transport, which this bus lacks; set *.invalidate_between_kernels=true");
    return !device->stats || open_stats(device, error);
}

/* ---- What is posted */

void hd_device_post(hd_device *device, hd_post_kind kind, uint32_t value, hd_time delay)
{
    if (!device->gpu)
        return;
    const hd_machine *machine = &device->gpu->machine;
    hd_cycle due = hd_follower_cycle(machine->engine, machine->front, delay) +
                   hd_config_get(device->config, "distributor.latency");
    if (device->posted.count)
        due = hd_max(due, device->posted.items[device->posted.count - 1].due);
    if (hd_list_push(&device->posted, (hd_posted){due, kind, value}))
        hd_follower_wake(machine->engine, machine->front, due);
    else
        device->warn(device->context, "registers", "the host is out of memory; a write was lost");
}

static void do_posted(hd_device *device, hd_posted posted)
{
    switch (posted.kind) {
    case POST_DOORBELL:
        device->tail = posted.value;
        break;
    case POST_RESUME:
        device->runs = hd_register(device, HD_REG_STATUS) == HD_DEVICE_IDLE;
        break;
    case POST_SNAPSHOT:
        hd_device_snapshot(device);
        break;
    case POST_RESET:
        device->discards = device->started;
        device->draining = true;
        break;
    case POST_HOLD:
        device->held = posted.value;
        break;
    }
}

static hd_device_fault fault_of(const hd_device *device, const hd_error *stop)
{
    switch (device->bus.trouble) {
    case HD_BUS_OUTSIDE:
        return HD_FAULT_ADDRESS;
    case HD_BUS_REFUSED:
        return HD_FAULT_BUS_ERROR;
    case HD_BUS_SILENT:
        return HD_FAULT_BUS_TIMEOUT;
    default:
        return stop->status == HD_ERROR_ILLEGAL_ADDRESS ? HD_FAULT_ADDRESS
               : stop->status == HD_ERROR_DEADLOCK      ? HD_FAULT_DEADLOCK
                                                        : HD_FAULT_KERNEL;
    }
}

static void take_failure(hd_device *device, const hd_error *stop)
{
    device->discards = true;
    if (hd_register(device, HD_REG_STATUS) == HD_DEVICE_RESETTING)
        return;
    hd_device_snapshot(device);
    hd_device_fail(device, HD_DEVICE_FAILED, fault_of(device, stop), stop);
    if (device->bus.trouble != HD_BUS_WORKS)
        hd_set_register64(device, HD_REG_FAULT_ADDRESS, device->bus.troubled);
}

static bool bus_is_busy(const hd_device *device)
{
    for (hd_bus_port *const *port = device->bus.ports; *port; port++)
        if ((*port)->busy(*port))
            return true;
    return false;
}

/* A reset lasts until the old GPU's writes can no longer land on what software does next. */
static hd_cycle drain(hd_device *device, hd_cycle now)
{
    if (device->held || device->posted.count)
        return HD_NEVER;
    if (bus_is_busy(device) && now < hd_config_get(device->config, "bus.timeout"))
        return now + 1;
    give_up_on_bus(device);
    memset(device->counters, 0, hd_register(device, HD_REG_COUNTERS) * sizeof *device->counters);
    hd_registers_reset(device);
    if (device->cuts_short)
        hd_device_fail(device, HD_DEVICE_STOPPED, HD_FAULT_RESET,
                       &(hd_error){HD_ERROR_INTERRUPTED, "a reset has cut commands short"});
    device->draining = device->cuts_short = false;
    return HD_NEVER;
}

hd_cycle hd_device_attend(hd_device *device, hd_cycle now)
{
    hd_posted *posted = device->posted.items;
    size_t done = 0;
    while (done < device->posted.count && posted[done].due <= now)
        do_posted(device, posted[done++]);
    if (done)
        memmove(posted, posted + done, (device->posted.count -= done) * sizeof *posted);
    const hd_error *stop = hd_gpu_stopped(device->gpu);
    if (stop)
        take_failure(device, stop);
    hd_cycle wake = device->draining && !device->discards ? drain(device, now) : HD_NEVER;
    return device->posted.count ? hd_min(wake, device->posted.items[0].due) : wake;
}
