/* Launch files: PTX, buffers, launches and expected results, with no host program.
 * docs/launch-files.md describes the format. */
#pragma once

#include "platforms/run/run.h"

/* Checks the whole file, and fails if it cannot be run. Otherwise runs it, tells the user what
 * came of it, and gives the exit status. */
bool hd_launch_file_run(const char *path, hd_config *config, const hd_run_options *options,
                        int *status, hd_error *error);
