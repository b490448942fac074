/* tex and tld4: from registers to each lane's hd_sample, and from the filter back to registers. */
#include "isa/instructions/halves.h"
#include "isa/texture/cube.h"
#include "isa/texture/instructions.h"

#include <assert.h>

static_assert(HD_LANES * sizeof(hd_sample) <= sizeof((hd_access *)0)->data, "");

/* In texels of the first level, squared. */
static double length_of(const hd_texture *texture, const hd_sample *sample, const float gradient[3])
{
    const uint32_t *size = texture->levels[0].size;
    double sum = 0;
    for (unsigned axis = 0; axis < 3; axis++) {
        double step = gradient[axis] * (texture->is_normalized ? (double)size[axis] : 1);
        if (sample->shape == HD_SAMPLE_CUBE) { /* the derivative of hd_face_coordinate */
            hd_face face = hd_cube_face(hd_face_toward(sample->at));
            double out = hd_face_component(face, sample->at, 2);
            step = (hd_face_component(face, gradient, axis) * out -
                    (double)hd_face_component(face, sample->at, axis) *
                        hd_face_component(face, gradient, 2)) /
                   (2 * out * out) * size[0];
        }
        sum += step * step;
    }
    return sum;
}

static float level_by_gradient(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane,
                               const hd_texture *texture, const hd_sample *sample)
{
    double longest = 0;
    for (unsigned first = HD_TEX_GRADIENTS; first < HD_TEX_OPERANDS; first += 3) {
        float gradient[3];
        for (unsigned axis = 0; axis < 3; axis++)
            gradient[axis] = hd_read32(warp, op, first + axis)->f[lane];
        longest = fmax(longest, length_of(texture, sample, gradient));
    }
    return (float)(log2(longest) / 2);
}

static float level_of(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane,
                      const hd_texture *texture, const hd_sample *sample)
{
    const hd_row32 *given = hd_read32(warp, op, HD_TEX_LEVEL);
    unsigned mode = op->choice[HD_TEX_MODE];
    if (texture->level_count == 1 || mode < HD_BY_LEVEL || sample->kind >= HD_SAMPLE_GATHER)
        return 0;
    float level = (float)given->s[lane];
    if (sample->kind == HD_SAMPLE_FILTER) {
        level = mode == HD_BY_LEVEL ? given->f[lane]
                                    : level_by_gradient(warp, op, lane, texture, sample);
        level = fminf(fmaxf(level + texture->level_bias, texture->min_level), texture->max_level);
    }
    return fminf(fmaxf(level, 0), (float)(texture->level_count - 1));
}

/* An offset has four bits. */
static int8_t offset_of(uint32_t bits)
{
    return (int8_t)((int)((bits & 15) ^ 8) - 8);
}

uint32_t hd_sample_texture(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                           hd_step *step, hd_sample_kind kind)
{
    const hd_texture *textures[HD_LANES];
    if (!hd_find_textures(warp, op, lanes, step, HD_TEXTURE, textures))
        return HD_FAULTED;
    unsigned geometry = op->choice[HD_TEX_GEOMETRY];
    hd_access *access = hd_start_access(step, HD_LOAD, HD_CACHE_TEXTURE,
                                        hd_texel_bytes(textures[hd_lowest_bit(lanes)]->format));
    uint8_t shape = geometry >= HD_CUBE ? HD_SAMPLE_CUBE
                    : geometry == HD_3D ? HD_SAMPLE_VOLUME
                                        : HD_SAMPLE_PLANE;
    const hd_row32 *rows[HD_TEX_GRADIENTS];
    for (unsigned i = HD_TEX_AT; i < HD_TEX_GRADIENTS; i++)
        rows[i] = hd_read32(warp, op, i);
    memcpy(access->address, hd_read64(warp, op, HD_TEX_HANDLE), sizeof access->address);
    HD_EACH_BIT(lane, lanes) {
        hd_sample *sample = (hd_sample *)access->data + lane;
        for (unsigned axis = 0; axis < 3; axis++) {
            sample->index[axis] = rows[HD_TEX_AT + axis]->s[lane];
            sample->offset[axis] = offset_of(rows[HD_TEX_OFFSETS + axis]->u[lane]);
        }
        sample->kind = (uint8_t)kind;
        sample->shape = shape;
        sample->layer = rows[HD_TEX_LAYER]->u[lane];
        sample->level = level_of(warp, op, lane, textures[lane], sample);
    }
    access->lanes = lanes;
    return HD_ACCESSED;
}

static uint32_t channel_of(const uint8_t *data, size_t lane, size_t channel)
{
    uint32_t bits = 0;
    memcpy(&bits, data + (lane * HD_CHANNELS + channel) * sizeof bits, sizeof bits);
    return bits;
}

static uint32_t half_of(const uint8_t *data, size_t lane, size_t channel)
{
    return hd_to_f16(hd_float(channel_of(data, lane, channel)));
}

static void complete(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                     const uint8_t *data)
{
    const hd_type type = op->types[0];
    for (size_t k = 0; k < HD_CHANNELS; k++) {
        if (!op->operands[HD_TEX_VALUES + k])
            continue;
        hd_row32 *result = hd_result(warp, op, HD_TEX_VALUES + (unsigned)k);
        HD_EACH_BIT(lane, lanes) {
            if (type == HD_F16X2)
                result->u[lane] = half_of(data, lane, 2 * k) | half_of(data, lane, 2 * k + 1) << 16;
            else
                result->u[lane] =
                    type == HD_F16 ? half_of(data, lane, k) : channel_of(data, lane, k);
        }
    }
}

const hd_completion hd_texture_completion = {.complete = complete};
