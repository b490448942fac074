/* Probes for the user's trace file. The kernel samples that at its own time, which is behind the
 * partitions', so their changes are held back, and the device is activated on each edge to let
 * them out. While the GPU is idle nothing is recorded, and it schedules nothing. */
#include "platforms/tlm/device_state.h"

#include <stdio.h>
#include <stdlib.h>

bool hd_tracer_open(hd_device *device, hd_error *error)
{
    hd_device_tracer *tracer = device->tracer;
    tracer->until = 0;
    tracer->waves = hd_gpu_open_waves(device->gpu, tracer->sink, &tracer->selection, error);
    return tracer->waves;
}

void hd_tracer_close(hd_device *device)
{
    if (device->tracer->waves)
        hd_waves_close(device->tracer->waves, &(hd_error){0});
    device->tracer->waves = NULL;
}

bool hd_device_trace(hd_device *device, const char *signals, const hd_wave_format *format,
                     void *sink, hd_error *error)
{
    if (strlen(signals) >= HD_WAVES_LIST)
        return hd_fail(error, HD_ERROR_INPUT, "the globs may have %d characters in all",
                       HD_WAVES_LIST - 1);
    device->tracer = malloc(sizeof *device->tracer);
    if (!device->tracer)
        return hd_fail_no_memory(error);
    *device->tracer = (hd_device_tracer){.sink = {"the trace file", format, sink}};
    snprintf(device->tracer->selection.signals, HD_WAVES_LIST, "%s", signals);
    if (hd_tracer_open(device, error))
        return true;
    free(device->tracer);
    device->tracer = NULL;
    return false;
}

static void advance(const hd_device *device, hd_time time, bool wanted)
{
    hd_error error;
    if (!hd_waves_advance(device->tracer->waves, time, wanted, &error))
        device->warn(device->context, "trace", error.message);
}

void hd_tracer_before_step(hd_device *device, hd_time now)
{
    enum { LAST_CYCLES = 2 }; /* in which rates fall back to 0 */
    const hd_machine *machine = &device->gpu->machine;
    if (!device->tracer->until)
        advance(device, now, false);
    advance(device, now, true);
    device->tracer->until =
        now + hd_engine_window(machine->engine) + hd_clock_edge(machine->core_clock, LAST_CYCLES);
}

/* A traced clock falls in the middle of its cycle. */
static hd_time next_half_edge(hd_engine *engine, uint64_t hz, hd_time now)
{
    const hd_clock *clock = hd_engine_clock(engine, hz);
    hd_cycle next = hd_clock_cycle(clock, now + 1);
    hd_time fall = hd_clock_edge(clock, next - 1) + clock->whole_period / 2;
    return fall > now ? fall : hd_clock_edge(clock, next);
}

hd_time hd_tracer_show(hd_device *device, hd_time now, hd_time next)
{
    const hd_gpu *gpu = device->gpu;
    bool goes_on = next != HD_NEVER || now < device->tracer->until;
    advance(device, now + 1, goes_on);
    if (!goes_on) {
        device->tracer->until = 0;
        return HD_NEVER;
    }
#define CLOCK(name, ...) \
    next = hd_min(next, next_half_edge(gpu->machine.engine, gpu->settings.clock.name, now));
    CLOCK_PARAMS(CLOCK)
#undef CLOCK
    return next;
}
