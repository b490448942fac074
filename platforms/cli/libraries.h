/* Heddle's own libraries: lib/heddle/, beside the bin/ that holds this executable. */
#pragma once

#include "platforms/cli/simulator.h"

#include <limits.h>

/* Fails if there is no such library, and says where it should be. */
bool hd_library_find(const char *name, char path[PATH_MAX], hd_error *error);

const hd_simulator *hd_library_load_simulator(hd_error *error);
