/* Asks NVIDIA's assembler how many registers a module's kernels need. */
#pragma once

#include "isa/ptx.h"

/* `text` is what `ptx` was parsed from. */
bool hd_ask_ptxas(hd_ptx *ptx, const char *name, const char *text, size_t size,
                  uint32_t compute_capability, hd_error *error);
