/* The GPU's table of texture and surface objects. */
#pragma once

#include "isa/texture/texture.h"
#include "platforms/gpu/gpu.h"

/* Gives the handle by which kernels name a copy of `texture`: the lowest that is free, from 1. */
bool hd_texture_add(hd_gpu *gpu, const hd_texture *texture, uint64_t *handle, hd_error *error);
void hd_texture_remove(hd_gpu *gpu, uint64_t handle);
