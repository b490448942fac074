/* A small driver for heddle::gpu, to run on a CPU model or in firmware. It is freestanding: it
 * reaches the machine only through the four functions that it is given.
 *
 * Commands are queued and done in order. Once one has failed, queueing does nothing, and
 * hd_driver_finish gives the fault. */
#ifndef HEDDLE_DRIVER_H
#define HEDDLE_DRIVER_H

#include <heddle/dim.h>
#include <heddle/registers.h>

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    void *context;
    uint32_t (*read_register)(void *context, uint32_t offset);
    void (*write_register)(void *context, uint32_t offset, uint32_t value);
    /* The data must be in memory, past the CPU's caches, when it returns. */
    void (*write_memory)(void *context, uint64_t bus_address, const void *data, size_t size);
    /* Lets some time pass. With `for_interrupt`, it may sleep until the interrupt is high. */
    void (*wait)(void *context, bool for_interrupt);
} hd_driver_platform;

/* The window starts with the ring, and then a scratch area for each entry's name and arguments. */
enum { HD_DRIVER_ENTRIES = 16, HD_DRIVER_SCRATCH = 8192, HD_DRIVER_ALIGNMENT = 256 };

typedef struct {
    hd_driver_platform platform;
    uint64_t bus_base, device_base, size, used;
    uint32_t tail, fence;
    hd_device_fault refusal; /* of a command that the driver itself could not queue */
} hd_driver;

static inline uint32_t hd_driver_read(const hd_driver *d, uint32_t offset)
{
    return d->platform.read_register(d->platform.context, offset);
}

static inline uint64_t hd_driver_read64(const hd_driver *d, uint32_t offset)
{
    uint64_t low = hd_driver_read(d, offset);
    return (uint64_t)hd_driver_read(d, offset + 4) << 32 | low;
}

static inline void hd_driver_write(const hd_driver *d, uint32_t offset, uint32_t value)
{
    d->platform.write_register(d->platform.context, offset, value);
}

static inline void hd_driver_write64(const hd_driver *d, uint32_t offset, uint64_t value)
{
    hd_driver_write(d, offset, (uint32_t)value);
    hd_driver_write(d, offset + 4, (uint32_t)(value >> 32));
}

/* Resets the GPU, and gives it `size` bytes of the bus from `base`. It keeps the last `reserved`
 * for modules' variables and threads' local memory. Modules and allocations start afresh. */
static inline hd_device_fault hd_driver_start(hd_driver *d, const hd_driver_platform *platform,
                                              uint64_t base, uint64_t size, uint64_t reserved)
{
    d->platform = *platform;
    d->bus_base = base;
    d->size = size - reserved;
    d->used = HD_DRIVER_ENTRIES * (sizeof(hd_ring_command) + HD_DRIVER_SCRATCH);
    d->tail = d->fence = 0;
    d->refusal = HD_FAULT_NONE;
    if (hd_driver_read(d, HD_REG_ID) != HD_DEVICE_ID ||
        hd_driver_read(d, HD_REG_VERSION) != HD_DEVICE_VERSION || d->size < d->used)
        return d->refusal = HD_FAULT_SETUP;
    hd_driver_write(d, HD_REG_CONTROL, HD_CONTROL_RESET);
    while (hd_driver_read(d, HD_REG_STATUS) == HD_DEVICE_RESETTING)
        platform->wait(platform->context, false);
    hd_driver_write(d, HD_REG_IRQ_STATUS, HD_IRQ_FENCE | HD_IRQ_FAULT);
    hd_driver_write64(d, HD_REG_MEMORY_BASE, base);
    hd_driver_write64(d, HD_REG_MEMORY_SIZE, size);
    hd_driver_write64(d, HD_REG_RESERVED_SIZE, reserved);
    hd_driver_write(d, HD_REG_RING_ENTRIES, HD_DRIVER_ENTRIES);
    hd_driver_write(d, HD_REG_CONTROL, HD_CONTROL_START);
    d->device_base = hd_driver_read64(d, HD_REG_DEVICE_BASE);
    return (hd_device_fault)hd_driver_read(d, HD_REG_FAULT);
}

/* A device address, or 0 if there is no room. Nothing is freed until the next start. */
static inline uint64_t hd_driver_allocate(hd_driver *d, uint64_t size)
{
    uint64_t offset = (d->used + HD_DRIVER_ALIGNMENT - 1) & ~(uint64_t)(HD_DRIVER_ALIGNMENT - 1);
    if (offset > d->size || size > d->size - offset)
        return 0;
    d->used = offset + size;
    return d->device_base + offset;
}

/* Where the CPU finds a device address. */
static inline uint64_t hd_driver_bus_address(const hd_driver *d, uint64_t address)
{
    return address - d->device_base + d->bus_base;
}

static inline void hd_driver_put(const hd_driver *d, uint64_t to, const void *data, size_t size)
{
    if (size)
        d->platform.write_memory(d->platform.context, hd_driver_bus_address(d, to), data, size);
}

/* Whether commands are being done. */
static inline bool hd_driver_runs(const hd_driver *d)
{
    uint32_t status = hd_driver_read(d, HD_REG_STATUS);
    return status == HD_DEVICE_IDLE || status == HD_DEVICE_BUSY;
}

static inline bool hd_driver_await_room(const hd_driver *d)
{
    while (!d->refusal && hd_driver_runs(d)) {
        if (d->tail - hd_driver_read(d, HD_REG_RING_HEAD) < HD_DRIVER_ENTRIES)
            return true;
        d->platform.wait(d->platform.context, false);
    }
    return false;
}

/* A command with all else zero. */
static inline hd_ring_command hd_driver_command(hd_ring_opcode opcode, uint16_t module)
{
    hd_ring_command command;
    for (size_t i = 0; i < sizeof command; i++)
        ((unsigned char *)&command)[i] = 0;
    command.opcode = (uint16_t)opcode;
    command.module = module;
    return command;
}

static inline void hd_driver_submit(hd_driver *d, const hd_ring_command *command)
{
    if (!hd_driver_await_room(d))
        return;
    hd_driver_put(d, d->device_base + d->tail % HD_DRIVER_ENTRIES * sizeof *command, command,
                  sizeof *command);
    hd_driver_write(d, HD_REG_RING_TAIL, ++d->tail);
}

/* Submits a command that needs a name and perhaps arguments, which go into its scratch area. */
static inline void hd_driver_submit_named(hd_driver *d, hd_ring_command *command, const char *name,
                                          const void *arguments, size_t size)
{
    while (name[command->text_size])
        command->text_size++;
    if (size > HD_DRIVER_SCRATCH || command->text_size > HD_DRIVER_SCRATCH - size)
        d->refusal = HD_FAULT_COMMAND;
    if (!hd_driver_await_room(d))
        return;
    command->launch.arguments = d->device_base + HD_DRIVER_ENTRIES * sizeof *command +
                                (uint64_t)(d->tail % HD_DRIVER_ENTRIES) * HD_DRIVER_SCRATCH;
    command->launch.argument_size = (uint32_t)size;
    command->text = command->launch.arguments + size;
    hd_driver_put(d, command->launch.arguments, arguments, size);
    hd_driver_put(d, command->text, name, command->text_size);
    hd_driver_submit(d, command);
}

/* `module` is a number below HD_DEVICE_MODULES, by which later commands name it. */
static inline void hd_driver_load(hd_driver *d, uint16_t module, const char *ptx, uint32_t size)
{
    hd_ring_command command = hd_driver_command(HD_RING_LOAD, module);
    command.text = hd_driver_allocate(d, size);
    command.text_size = size;
    if (command.text)
        hd_driver_put(d, command.text, ptx, size);
    else
        d->refusal = HD_FAULT_ADDRESS;
    hd_driver_submit(d, &command);
}

/* After hd_driver_finish, HD_REG_RESULT has the device address of the module's variable. */
static inline void hd_driver_find(hd_driver *d, uint16_t module, const char *variable)
{
    hd_ring_command command = hd_driver_command(HD_RING_FIND, module);
    hd_driver_submit_named(d, &command, variable, variable, 0);
}

/* `arguments` is a struct of the kernel's parameters. */
static inline void hd_driver_launch(hd_driver *d, uint16_t module, const char *kernel, hd_dim grid,
                                    hd_dim block, uint32_t shared_size, const void *arguments,
                                    size_t size)
{
    hd_ring_command command = hd_driver_command(HD_RING_LAUNCH, module);
    command.launch.grid = grid;
    command.launch.block = block;
    command.launch.shared_size = shared_size;
    hd_driver_submit_named(d, &command, kernel, arguments, size);
}

static inline void hd_driver_copy(hd_driver *d, uint64_t to, uint64_t from, uint64_t size)
{
    hd_ring_command command = hd_driver_command(HD_RING_COPY, 0);
    command.copy.to = to;
    command.copy.from = from;
    command.copy.size = size;
    hd_driver_submit(d, &command);
}

static inline void hd_driver_fill(hd_driver *d, uint64_t to, uint8_t byte, uint64_t size)
{
    hd_ring_command command = hd_driver_command(HD_RING_FILL, 0);
    command.fill.to = to;
    command.fill.byte = byte;
    command.fill.size = size;
    hd_driver_submit(d, &command);
}

/* Waits for all commands. If none failed, their results are in memory and the GPU's caches are
 * empty, so that the CPU may read and write anything. */
static inline hd_device_fault hd_driver_finish(hd_driver *d)
{
    hd_ring_command flush = hd_driver_command(HD_RING_FLUSH, 0);
    hd_ring_command fence = hd_driver_command(HD_RING_FENCE, 0);
    fence.fence = ++d->fence;
    hd_driver_submit(d, &flush);
    hd_driver_submit(d, &fence);
    while (!d->refusal) {
        /* An interrupt that comes after this read stays high, and so ends the wait. */
        uint32_t raised = hd_driver_read(d, HD_REG_IRQ_STATUS);
        if (raised)
            hd_driver_write(d, HD_REG_IRQ_STATUS, raised);
        uint32_t status = hd_driver_read(d, HD_REG_STATUS);
        if (status == HD_DEVICE_BUSY || status == HD_DEVICE_RESETTING) {
            d->platform.wait(d->platform.context, status == HD_DEVICE_BUSY);
            continue;
        }
        hd_driver_write(d, HD_REG_IRQ_STATUS, HD_IRQ_FENCE | HD_IRQ_FAULT);
        return status == HD_DEVICE_STOPPED ? HD_FAULT_RESET
                                           : (hd_device_fault)hd_driver_read(d, HD_REG_FAULT);
    }
    return d->refusal;
}

/* After a command was refused: skips it, and goes on with those that were queued behind it. False
 * if only hd_driver_start will help. */
static inline bool hd_driver_resume(hd_driver *d)
{
    d->refusal = HD_FAULT_NONE;
    if (hd_driver_read(d, HD_REG_STATUS) != HD_DEVICE_HALTED)
        return hd_driver_runs(d);
    hd_driver_write(d, HD_REG_CONTROL, HD_CONTROL_RESUME);
    return true;
}

/* Reads HD_REG_FAULT_TEXT or HD_REG_COUNTER_NAME, cut to `size` bytes with the closing zero. */
static inline void hd_driver_read_text(const hd_driver *d, uint32_t offset, char *text, size_t size)
{
    uint32_t word = 0;
    for (uint32_t i = 0; i < size; i++, word >>= 8) {
        word = i % 4 ? word : hd_driver_read(d, offset + i);
        text[i] = (char)(i + 1 < size ? word & 0xFF : 0);
        if (!text[i])
            return;
    }
}

/* A counter such as "l2.hits", as of the last fence or fault. False if there is none such. */
static inline bool hd_driver_counter(const hd_driver *d, const char *name, uint64_t *value)
{
    for (uint32_t i = 0, count = hd_driver_read(d, HD_REG_COUNTERS); i < count; i++) {
        char found[HD_REG_FAULT_TEXT - HD_REG_COUNTER_NAME];
        size_t same = 0;
        hd_driver_write(d, HD_REG_COUNTER_SELECT, i);
        hd_driver_read_text(d, HD_REG_COUNTER_NAME, found, sizeof found);
        while (found[same] && found[same] == name[same])
            same++;
        if (found[same] == name[same]) {
            *value = hd_driver_read64(d, HD_REG_COUNTER_VALUE);
            return true;
        }
    }
    return false;
}

#endif
