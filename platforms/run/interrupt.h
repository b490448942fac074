/* Ctrl-C and SIGTERM stop the GPU instead of the process, so that outputs can be completed.
 * A signal that the program handles or ignores is left to it. */
#pragma once

#include "platforms/gpu/gpu.h"

void hd_interrupt_watch(hd_gpu *gpu);
/* See hd_run_on_interrupt. */
bool hd_interrupt_call(void (*end)(void *context), void *context);
/* The signal that came, or 0. */
int hd_interrupt_signal(void);
void hd_interrupt_forget(const hd_gpu *gpu);
