/* Running a host program, or its source, against Heddle's CUDA libraries. */
#pragma once

#include "platforms/run/run.h"

/* Fails if the command cannot be started. Otherwise gives the exit status for `heddle run`. */
bool hd_program_run(char **command, const hd_config *config, const hd_run_options *options,
                    int *status, hd_error *error);
