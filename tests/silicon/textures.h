// The textures that the tex rows sample: 8 by 4 texels of one channel.
#pragma once

#include "forms.h"

#define REGISTER_texture REGISTER_b64
#define REGISTER_texels REGISTER_b32
#define REGISTER_fraction REGISTER_b32
#define LAST_texture resource

namespace kind
{
constexpr Kind texture = none;
// Coordinates that fall inside the texture, and outside it on both sides.
constexpr Kind texels{Kind::moderate, 32, 8, 1, 3}, fraction{Kind::moderate, 32, 8, 1, 1};
} // namespace kind

// Texels are whole numbers, so that a filtered result shows the weights exactly.
// A failure is left for cudaGetLastError, so that it costs only the form that needs the texture.
template <class Texel, int dimensions, cudaTextureFilterMode filter, cudaTextureAddressMode mode,
          bool normalized>
uint64_t make_texture()
{
    constexpr int width = 8, height = 4;
    Texel texels[width * height];
    Random random{2};
    for (Texel &texel : texels)
        texel = random.below(256);

    cudaChannelFormatDesc channel = cudaCreateChannelDesc<Texel>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaMallocArray(&resource.res.array.array, &channel, width, dimensions == 2 ? height : 0);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels, width * sizeof(Texel),
                        width * sizeof(Texel), dimensions == 2 ? height : 1,
                        cudaMemcpyHostToDevice);

    cudaTextureDesc sampler = {{mode, mode, mode}, filter};
    sampler.readMode = sizeof(Texel) == 1 ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
    sampler.normalizedCoords = normalized;
    cudaTextureObject_t texture = 0;
    cudaCreateTextureObject(&texture, &resource, &sampler, nullptr);
    return texture;
}
