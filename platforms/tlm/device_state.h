/* What the files that implement device.h share.
 *
 * Partitions run ahead of the kernel, so a register access never looks into the machine or acts on
 * it. It is posted to the command processor, which is outside all partitions, and acts
 * distributor.latency cycles later: by then every window that had begun is over. */
#pragma once

#include "platforms/gpu/gpu_state.h"
#include "platforms/gpu/waves.h"
#include "platforms/tlm/device.h"

#include <heddle/registers.h>

typedef enum { POST_DOORBELL, POST_RESUME, POST_SNAPSHOT, POST_RESET, POST_HOLD } hd_post_kind;

typedef struct {
    hd_cycle due;
    hd_post_kind kind;
    uint32_t value;
} hd_posted;

typedef struct {
    hd_wave_sink sink;
    hd_wave_selection selection;
    hd_waves *waves;
    hd_time until; /* how far the machine may have run; 0 while nothing is recorded */
} hd_device_tracer;

struct hd_device {
    char *stats;
    hd_config *config;
    unsigned flags, threads;
    void *context;
    void (*interrupt)(void *context, bool level);
    void (*warn)(void *context, const char *topic, const char *text);
    hd_process *process;
    hd_bus bus;
    hd_device_tracer *tracer; /* or NULL */

    /* A reset or a failure discards the GPU, and a new one takes its place, with its time at 0. */
    hd_gpu *gpu;
    bool started, discards;
    unsigned starts;

    uint8_t registers[HD_REG_END];
    HD_LIST(hd_posted) posted;
    uint64_t *counters; /* the snapshot */
    bool pin, held;     /* of reset: as it is, and as the command processor has seen it */
    bool cuts_short, draining;
    bool runs;     /* the command processor may take commands, */
    uint32_t tail; /* up to this one */
};

static inline uint32_t hd_register(const hd_device *device, uint32_t offset)
{
    uint32_t value;
    memcpy(&value, device->registers + offset, sizeof value);
    return value;
}

static inline uint64_t hd_register64(const hd_device *device, uint32_t offset)
{
    uint64_t value;
    memcpy(&value, device->registers + offset, sizeof value);
    return value;
}

static inline void hd_set_register(hd_device *device, uint32_t offset, uint32_t value)
{
    memcpy(device->registers + offset, &value, sizeof value);
}

static inline void hd_set_register64(hd_device *device, uint32_t offset, uint64_t value)
{
    memcpy(device->registers + offset, &value, sizeof value);
}

/* ---- device.c */

/* What START does, with the window and the ring as the registers give them. */
bool hd_device_open_memory(hd_device *device, hd_error *error);
/* Whether a range of device addresses lies in the driver's part of the window. */
bool hd_device_check_range(const hd_device *device, const char *what, hd_range range,
                           hd_error *error);
void hd_device_post(hd_device *device, hd_post_kind kind, uint32_t value, hd_time delay);
/* For the command processor's tick: does what has been posted, and sees to failures and resets.
 * Returns the cycle at which it has more to do. */
hd_cycle hd_device_attend(hd_device *device, hd_cycle now);

/* ---- registers.c */

void hd_registers_reset(hd_device *device);
void hd_device_raise(hd_device *device, uint32_t interrupts);
/* Gives the status, the fault's registers and the interrupt, and reports a warning. */
void hd_device_fail(hd_device *device, hd_device_status status, hd_device_fault fault,
                    const hd_error *cause);
/* Only in the command processor's tick. */
void hd_device_snapshot(hd_device *device);

/* ---- commands.c. Its setup is the device. */

extern const hd_class hd_command_processor;

/* ---- tracer.c, while there is a tracer */

bool hd_tracer_open(hd_device *device, hd_error *error);
void hd_tracer_close(hd_device *device);
void hd_tracer_before_step(hd_device *device, hd_time now);
/* With all done that is due by `now`, and the next step at `next`. Returns when to come back. */
hd_time hd_tracer_show(hd_device *device, hd_time now, hd_time next);
