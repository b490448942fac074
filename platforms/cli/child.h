/* Running another program to its end, and passing Ctrl-C and SIGTERM on to it. */
#pragma once

#include "platforms/run/exit_status.h"
#include "platforms/run/handover.h"

#include <signal.h>

typedef struct {
    int exit_status;  /* if it was not killed */
    int killed_by;    /* a signal, or 0 */
    int interruption; /* the signal that `heddle` itself was sent, or 0 */
} hd_child_end;

/* SIGCHLD and the requests to stop, but for those that are ignored, as under nohup. */
sigset_t hd_child_signals(void);

/* Runs `command`, without a shell, with `output` as its standard output. Waits for it, and for
 * every process that joins `handover`, which may be closed. Fails with HD_ERROR_NOT_FOUND if there
 * is no such command. */
bool hd_child_run(char *const *command, int output, const hd_handover *handover, hd_child_end *end,
                  hd_error *error);
