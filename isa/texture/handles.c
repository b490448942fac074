/* From handles to textures, and the queries txq and suq.
 * Not modelled: the cache of descriptors, which here always hits. */
#include "isa/texture/instructions.h"

#include <inttypes.h>

static bool is_allocated(const hd_bounds *bounds, hd_range memory)
{
    return hd_range_holds(hd_allocation_at(bounds, memory.start), memory.start, memory.size);
}

bool hd_find_textures(const hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                      hd_step *step, hd_texture_use use, const hd_texture *textures[HD_LANES])
{
    const hd_bounds *bounds = hd_block_of(warp)->bounds;
    const hd_row64 *handles = hd_read64(warp, op, HD_TEX_HANDLE);
    const char *noun = use == HD_TEXTURE ? "texture" : "surface";
    const unsigned first = hd_lowest_bit(lanes);
    HD_EACH_BIT(lane, lanes) {
        if (lane != first && handles->u[lane] == handles->u[first]) {
            textures[lane] = textures[first];
            continue;
        }
        const hd_texture *texture = textures[lane] = hd_texture_of(bounds, handles->u[lane], use);
        if (!texture) {
            hd_fault(warp, op, lane, step, HD_ERROR_ILLEGAL_ADDRESS,
                     "illegal address: 0x%" PRIx64 " is not a %s object; check that it was "
                     "created, and not yet destroyed",
                     handles->u[lane], noun);
            return false;
        }
        if (!is_allocated(bounds, texture->memory)) {
            hd_fault(warp, op, lane, step, HD_ERROR_ILLEGAL_ADDRESS,
                     "illegal address: the memory of %s object 0x%" PRIx64 " was freed; keep it "
                     "for as long as the object is used",
                     noun, handles->u[lane]);
            return false;
        }
    }
    return true;
}

/* ---- Queries, in the order of HD_TEXTURE_QUERIES ---- */

enum {
    DEPTH = 2,
    DATA_TYPE,
    CHANNEL_ORDER,
    ARRAY_SIZE,
    NORMALIZED, /* for a surface, whether its layout is linear: that of an array is not */
    LEVELS,
    SAMPLES,
    FILTER,
    ADDRESS_MODE
};

/* PTX knows only OpenCL's numbers for formats. */
static uint32_t data_type(hd_texel_format format)
{
    static const uint32_t narrowest[] = {
        [HD_TEXEL_UNSIGNED] = 0x10DA, [HD_TEXEL_SIGNED] = 0x10D7, [HD_TEXEL_FLOAT] = 0x10DD - 1,
        [HD_TEXEL_UNORM] = 0x10D2,    [HD_TEXEL_SNORM] = 0x10D0,  [HD_TEXEL_SRGB] = 0x10D2};
    return narrowest[format.kind] + hd_lowest_bit(format.channel_bytes);
}

static uint32_t answer(const hd_texture *texture, unsigned query, uint32_t level)
{
    static const uint32_t orders[] = {[1] = 0x10B0, [2] = 0x10B2, [4] = 0x10B5};
    static const uint32_t modes[] = {
        [HD_WRAP] = 0, [HD_MIRROR] = 1, [HD_CLAMP] = 3, [HD_BORDER] = 4};
    const uint32_t *size = texture->levels[hd_min(level, texture->level_count - 1)].size;
    switch (query) {
    case DEPTH:
        return texture->is_layered || texture->is_cube ? 1 : size[DEPTH];
    case DATA_TYPE:
        return data_type(texture->format);
    case CHANNEL_ORDER:
        return orders[texture->format.channels];
    case ARRAY_SIZE:
        return texture->is_layered ? size[DEPTH] / (texture->is_cube ? HD_CUBE_FACES : 1) : 0;
    case NORMALIZED:
        return texture->is_normalized;
    case LEVELS:
        return texture->is_mipmapped ? texture->level_count : 0;
    case SAMPLES:
        return 0;
    case FILTER:
        return texture->blends_texels;
    default:
        return query < DEPTH ? size[query] : modes[texture->address_modes[query - ADDRESS_MODE]];
    }
}

uint32_t hd_query_texture(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                          hd_step *step, hd_texture_use use)
{
    const hd_texture *textures[HD_LANES];
    if (!hd_find_textures(warp, op, lanes, step, use, textures))
        return HD_FAULTED;
    hd_row32 answers = {0};
    HD_EACH_BIT(lane, lanes)
        answers.u[lane] =
            answer(textures[lane], op->choice[0], hd_lane32(warp, op, HD_TEX_LEVEL, lane));
    hd_write32(warp, op, HD_TEX_VALUES, lanes, &answers);
    return 0;
}
