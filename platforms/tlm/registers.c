/* The register map. STATUS holds IDLE while the ring is on, and reads as BUSY if that has work. */
#include "platforms/run/tally.h"
#include "platforms/tlm/device_state.h"

#include <inttypes.h>
#include <stdio.h>

enum { NAME_BYTES = HD_REG_FAULT_TEXT - HD_REG_COUNTER_NAME };

static void update_interrupt(const hd_device *device)
{
    device->interrupt(device->context, hd_register(device, HD_REG_IRQ_STATUS) &
                                           hd_register(device, HD_REG_IRQ_ENABLE));
}

void hd_device_raise(hd_device *device, uint32_t interrupts)
{
    hd_set_register(device, HD_REG_IRQ_STATUS, hd_register(device, HD_REG_IRQ_STATUS) | interrupts);
    update_interrupt(device);
}

static void set_fault(hd_device *device, hd_device_fault fault, const char *text)
{
    char *registers = (char *)device->registers + HD_REG_FAULT_TEXT;
    size_t room = HD_REG_END - HD_REG_FAULT_TEXT;
    memset(registers, 0, room);
    memcpy(registers, text, strnlen(text, room - 1));
    hd_set_register(device, HD_REG_FAULT, fault);
    hd_set_register64(device, HD_REG_FAULT_ADDRESS, 0);
}

void hd_device_fail(hd_device *device, hd_device_status status, hd_device_fault fault,
                    const hd_error *cause)
{
    device->runs = false;
    hd_set_register(device, HD_REG_STATUS, status);
    set_fault(device, fault, cause->message);
    hd_device_raise(device, HD_IRQ_FAULT);
    device->warn(device->context, "fault", cause->message);
}

/* ---- Counters, numbered through all groups */

/* The group of the counter, whose number becomes the one in that group; NULL past the last. */
static const hd_counter_group *group_of(const hd_device *device, size_t *number)
{
    size_t count = 0;
    const hd_counter_group *groups =
        device->gpu ? hd_gpu_counter_groups(device->gpu, &count) : NULL;
    for (size_t i = 0; i < count; *number -= groups[i++].counter_count)
        if (*number < groups[i].counter_count)
            return &groups[i];
    return NULL;
}

static bool name_counter(const hd_device *device, size_t number, char name[NAME_BYTES])
{
    const hd_counter_group *group = group_of(device, &number);
    memset(name, 0, NAME_BYTES);
    if (group)
        snprintf(name, NAME_BYTES, "%s.%s", group->name, group->counters[number].name);
    return group;
}

static void show_counter(hd_device *device)
{
    uint32_t number = hd_register(device, HD_REG_COUNTER_SELECT);
    bool exists = name_counter(device, number, (char *)device->registers + HD_REG_COUNTER_NAME);
    hd_set_register64(device, HD_REG_COUNTER_VALUE,
                      exists && device->counters ? device->counters[number] : 0);
}

void hd_device_snapshot(hd_device *device)
{
    hd_gpu *gpu = device->gpu;
    hd_engine_settle(gpu->machine.engine, gpu->now);
    size_t count = 0;
    const hd_counter_group *groups = hd_gpu_counter_groups(gpu, &count);
    uint64_t *total = device->counters;
    for (const hd_counter_group *group = groups; group != groups + count; group++)
        for (size_t i = 0; i < group->counter_count; i++)
            *total++ = hd_counter_total(group, i);
    hd_set_register64(device, HD_REG_CYCLES, gpu->machine.front->now);
    show_counter(device);
}

bool hd_device_counter(const hd_device *device, const char *name, uint64_t *value, hd_error *error)
{
    char candidate[NAME_BYTES];
    for (size_t i = 0; name_counter(device, i, candidate); i++) {
        if (strcmp(candidate, name) == 0) {
            *value = device->counters[i];
            return true;
        }
    }
    return hd_fail(error, HD_ERROR_NOT_FOUND,
                   "this GPU has no counter '%s'; the manual's page on parameters lists them",
                   name);
}

/* ---- Reading and writing */

void hd_registers_reset(hd_device *device)
{
    const hd_gpu *gpu = device->gpu;
    size_t count = 0, counters = 0;
    const hd_counter_group *groups = hd_gpu_counter_groups(gpu, &count);
    for (size_t i = 0; i < count; i++)
        counters += groups[i].counter_count;
    memset(device->registers, 0, sizeof device->registers);
    hd_set_register(device, HD_REG_ID, HD_DEVICE_ID);
    hd_set_register(device, HD_REG_VERSION, HD_DEVICE_VERSION);
    hd_set_register(device, HD_REG_SMS, gpu->machine.sms);
    hd_set_register(device, HD_REG_CLOCK_KHZ, (uint32_t)(gpu->settings.clock.core / 1000));
    hd_set_register(device, HD_REG_IRQ_ENABLE, HD_IRQ_FENCE | HD_IRQ_FAULT);
    hd_set_register64(device, HD_REG_MEMORY_BASE, hd_config_get(device->config, "bus.base"));
    hd_set_register(device, HD_REG_COUNTERS, (uint32_t)counters);
    show_counter(device);
    device->tail = 0;
    update_interrupt(device);
}

uint32_t hd_device_read(const hd_device *device, uint32_t offset)
{
    uint32_t value = hd_register(device, offset);
    if (offset == HD_REG_STATUS && value == HD_DEVICE_IDLE &&
        hd_register(device, HD_REG_RING_HEAD) != hd_register(device, HD_REG_RING_TAIL))
        return HD_DEVICE_BUSY;
    return value;
}

static void start(hd_device *device)
{
    hd_error error;
    set_fault(device, HD_FAULT_NONE, "");
    device->runs = true;
    hd_set_register(device, HD_REG_STATUS, HD_DEVICE_IDLE);
    if (!hd_device_open_memory(device, &error))
        hd_device_fail(device, HD_DEVICE_FAILED, HD_FAULT_SETUP, &error);
}

static void resume(hd_device *device, hd_time delay)
{
    set_fault(device, HD_FAULT_NONE, "");
    hd_set_register(device, HD_REG_RING_HEAD, hd_register(device, HD_REG_RING_HEAD) + 1);
    hd_set_register(device, HD_REG_STATUS, HD_DEVICE_IDLE);
    hd_device_post(device, POST_RESUME, 0, delay);
}

static void reset(hd_device *device, hd_time delay)
{
    device->cuts_short |= hd_device_read(device, HD_REG_STATUS) == HD_DEVICE_BUSY;
    device->runs = false;
    hd_set_register(device, HD_REG_STATUS, HD_DEVICE_RESETTING);
    hd_set_register(device, HD_REG_IRQ_STATUS, 0);
    update_interrupt(device);
    hd_device_post(device, POST_RESET, 0, delay);
}

void hd_device_hold_reset(hd_device *device, bool held)
{
    if (held == device->pin || !device->gpu)
        return;
    device->pin = held;
    hd_device_post(device, POST_HOLD, held, 0);
    if (held)
        reset(device, 0);
}

static bool control(hd_device *device, uint32_t value, hd_time delay)
{
    uint32_t status = hd_register(device, HD_REG_STATUS);
    if (value == HD_CONTROL_START && status == HD_DEVICE_STOPPED)
        start(device);
    else if (value == HD_CONTROL_RESUME && status == HD_DEVICE_HALTED)
        resume(device, delay);
    else if (value == HD_CONTROL_RESET)
        reset(device, delay);
    else if (value == HD_CONTROL_SNAPSHOT && status != HD_DEVICE_FAILED)
        hd_device_post(device, POST_SNAPSHOT, 0, delay);
    else
        return false;
    return true;
}

/* Returns whether the register takes that write now. */
static bool write_register(hd_device *device, uint32_t offset, uint32_t value, hd_time delay)
{
    uint32_t status = hd_register(device, HD_REG_STATUS);
    if (status == HD_DEVICE_RESETTING || !device->gpu)
        return offset == HD_REG_CONTROL && value == HD_CONTROL_RESET;
    switch (offset) {
    case HD_REG_CONTROL:
        return control(device, value, delay);
    case HD_REG_IRQ_STATUS:
    case HD_REG_IRQ_ENABLE:
        hd_set_register(device, offset,
                        offset == HD_REG_IRQ_STATUS ? hd_register(device, offset) & ~value
                                                    : value & (HD_IRQ_FENCE | HD_IRQ_FAULT));
        update_interrupt(device);
        return true;
    case HD_REG_RING_TAIL:
        if (status == HD_DEVICE_STOPPED)
            return false;
        hd_set_register(device, offset, value);
        hd_device_post(device, POST_DOORBELL, value, delay);
        return true;
    case HD_REG_COUNTER_SELECT:
        hd_set_register(device, offset, value);
        show_counter(device);
        return true;
    default:
        if (status != HD_DEVICE_STOPPED || offset < HD_REG_MEMORY_BASE ||
            offset > HD_REG_RING_ENTRIES)
            return false;
        hd_set_register(device, offset, value);
        return true;
    }
}

void hd_device_write(hd_device *device, uint32_t offset, uint32_t value, hd_time delay)
{
    if (write_register(device, offset, value, delay))
        return;
    hd_error warning;
    hd_error_set(&warning, HD_OK,
                 "a write of 0x%" PRIx32 " to the register at 0x%" PRIx32 " is ignored: it is "
                 "read-only, or takes no such write while STATUS is %" PRIu32,
                 value, offset, hd_device_read(device, HD_REG_STATUS));
    device->warn(device->context, "registers", warning.message);
}
