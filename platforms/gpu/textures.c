#include "platforms/gpu/textures.h"

#include "platforms/gpu/gpu_state.h"

bool hd_texture_add(hd_gpu *gpu, const hd_texture *texture, uint64_t *handle, hd_error *error)
{
    size_t index = gpu->first_free_texture;
    while (index < gpu->textures.count && gpu->textures.items[index].use)
        index++;
    if (index == gpu->textures.count && !hd_list_push(&gpu->textures, *texture))
        return hd_fail_no_memory(error);
    gpu->textures.items[index] = *texture;
    gpu->bounds.textures = gpu->textures.items;
    gpu->bounds.texture_count = gpu->textures.count;
    *handle = gpu->first_free_texture = index + 1;
    return true;
}

void hd_texture_remove(hd_gpu *gpu, uint64_t handle)
{
    gpu->textures.items[handle - 1].use = HD_NO_TEXTURE;
    gpu->first_free_texture = hd_min(gpu->first_free_texture, handle - 1);
}
