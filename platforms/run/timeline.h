#pragma once

#include "platforms/gpu/gpu.h"

/* Writes a timed GPU's run to `path` as it goes, and completes the file in hd_gpu_finish. Call it
 * before any work. */
bool hd_gpu_write_timeline(hd_gpu *gpu, const char *path, hd_error *error);
