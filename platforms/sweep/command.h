/* Starting other programs, never through a shell. A command is a JSON array of words. */
#pragma once

#include "base/error.h"
#include "platforms/sweep/path.h"

#include <jansson.h>
#include <signal.h>

/* The `heddle` command that belongs to this program. */
hd_path hd_heddle_path(void);

/* The words as `execv` takes them. Free the array, which points into the command. */
char **hd_command_words(const json_t *command);

/* Runs the command to its end, and gives its standard output, to be freed; NULL if it failed.
 * `interruption`, which may be NULL, gets the signal that told us to stop meanwhile, if one did. */
char *hd_command_output(const json_t *command, int *interruption, hd_error *error);

/* Holds back SIGCHLD and the requests to stop, for hd_await_signal. */
sigset_t hd_hold_signals(void);
/* The signal, or 0 when the time is up. */
int hd_await_signal(const sigset_t *signals, double seconds);
