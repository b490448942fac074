/* A GPU as a device in an SoC: registers, a command ring, an interrupt and a reset. It runs under
 * someone else's sc_start, and this is all that the sc_module needs of it. */
#pragma once

#include "components/memory/bus_port.h"
#include "waveforms/waves/format.h"

#include <heddle/heddle.h>

typedef struct hd_device hd_device;

typedef struct {
    const hd_config *config;
    unsigned flags;            /* of hd_gpu_new */
    unsigned threads;          /* of hd_gpu_set_threads */
    const char *stats;         /* a path, or NULL */
    hd_bus_port *const *ports; /* bus.ports of them, which outlive the device */
    void *context;
    void (*interrupt)(void *context, bool level);
    void (*warn)(void *context, const char *topic, const char *text);
} hd_device_plan;

/* During elaboration. Keeps copies of what the plan points to. */
hd_device *hd_device_new(const hd_device_plan *plan, hd_error *error);
/* Also then, at most once: shows the probes that the globs select to `sink`, each change at its
 * true time. */
bool hd_device_trace(hd_device *device, const char *signals, const hd_wave_format *format,
                     void *sink, hd_error *error);
/* When the simulation starts, and when it ends. */
void hd_device_start(hd_device *device);
void hd_device_finish(hd_device *device);
void hd_device_free(hd_device *device);

/* `offset` is a multiple of 4 below HD_REG_END. A write comes `delay` picoseconds from now. */
uint32_t hd_device_read(const hd_device *device, uint32_t offset);
void hd_device_write(hd_device *device, uint32_t offset, uint32_t value, hd_time delay);
/* Whenever the reset pin changes. */
void hd_device_hold_reset(hd_device *device, bool held);

/* As of the last snapshot. */
bool hd_device_counter(const hd_device *device, const char *name, uint64_t *value, hd_error *error);
