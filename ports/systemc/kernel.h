/* The C shim over the Accellera kernel, which owns time. */
#pragma once

#include "ports/clock.h"

#include <heddle/error.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An SC_METHOD. */
typedef struct hd_process hd_process;

/* Returns the picoseconds until it should be called again, or HD_NEVER to stop. */
typedef hd_time hd_activation(void *context);

hd_process *hd_process_new(hd_activation *activation, void *context, hd_error *error);
void hd_process_free(hd_process *process);

/* Runs the kernel: the process is activated `delay` picoseconds from now, and then until it stops.
 * Calls from several threads take turns. */
bool hd_process_run(hd_process *process, hd_time delay, hd_error *error);

/* The kernel's own time, which all processes share. */
hd_time hd_kernel_time(void);

#ifdef __cplusplus
}
#endif
