/* The C shim over the Accellera kernel, which owns time. */
#pragma once

#include "ports/clock.h"

#include <heddle/error.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An SC_METHOD with a time of its own, in picoseconds whatever the kernel's resolution. That time
 * stands at 0 until the process is run or released. */
typedef struct hd_process hd_process;

/* Returns when it should be called next, which may be `now` again, or HD_NEVER. */
typedef hd_time hd_activation(void *context, hd_time now);

hd_process *hd_process_new(hd_activation *activation, void *context, hd_error *error);
void hd_process_free(hd_process *process);

/* For a program that has no sc_main. Runs the kernel: the process is activated at `first`, and then
 * until it returns HD_NEVER, where its time stands again. Calls from several threads take turns. */
bool hd_process_run(hd_process *process, hd_time first, hd_error *error);
/* For such a program too: binds the ports of the modules that have been made. */
bool hd_kernel_elaborate(hd_error *error);

/* Under someone else's sc_start: from now on its time moves with the kernel's, starting at 0. */
void hd_process_release(hd_process *process);

hd_time hd_process_now(const hd_process *process);
/* Has it activated at `time` at the latest, if its time is moving. */
void hd_process_wake(hd_process *process, hd_time time);

/* The kernel's own time, which all processes share. */
hd_time hd_kernel_time(void);

#ifdef __cplusplus
}
#endif
