/* What a waveform file's name says. The command asks, and must not load the writers to learn it. */
#pragma once

#include "base/error.h"

/* Whether this build can write a file of that name. */
bool hd_waves_check_path(const char *path, hd_error *error);
bool hd_waves_path_is_fst(const char *path);
