/* Trace-driven runs: the copies and kernels of an Accel-Sim kernelslist.g. See docs/traces.md. */
#pragma once

#include "platforms/run/run.h"

/* Checks the list and each kernel's header, and fails if they cannot be run. Otherwise replays
 * them, tells the user what came of it, and gives the exit status. */
bool hd_replay_run(const char *path, hd_config *config, const hd_run_options *options, int *status,
                   hd_error *error);
