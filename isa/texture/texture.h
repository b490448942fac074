/* Textures and surfaces: what a handle stands for, and the two halves of a texture unit's work.
 *
 * A fetch is a load with HD_CACHE_TEXTURE, whose access holds a handle in each lane's `address` and
 * an hd_sample in its `data`. The pipeline has hd_fetch_plan list the texels, reads those from
 * memory, and has hd_fetch_filter make of them what the load returns. */
#pragma once

#include "isa/access.h"

enum {
    HD_MAX_LEVELS = 16,
    HD_CHANNELS = 4,
    HD_MAX_TEXEL_BYTES = 16,
    HD_MAX_LANE_TEXELS = 16, /* the corners of a cube, in each of two levels */
    HD_CUBE_FACES = 6,
};

typedef enum {
    HD_TEXEL_UNSIGNED,
    HD_TEXEL_SIGNED,
    HD_TEXEL_FLOAT,
    HD_TEXEL_UNORM, /* integers of 8 or 16 bits that read as 0 to 1, */
    HD_TEXEL_SNORM, /* or as -1 to 1 */
    HD_TEXEL_SRGB,  /* likewise, of 8 bits; the first three channels are not linear */
} hd_texel_kind;

typedef struct {
    uint8_t kind;     /* an hd_texel_kind */
    uint8_t channels; /* 1, 2 or 4 */
    uint8_t channel_bytes;
} hd_texel_format;

static inline unsigned hd_texel_bytes(hd_texel_format format)
{
    return (unsigned)format.channels * format.channel_bytes;
}

/* One level. Its slices are its depth, or its layers, or their faces. */
typedef struct {
    uint64_t base, pitch, slice_pitch; /* multiples of HD_MAX_TEXEL_BYTES */
    uint32_t size[3];                  /* texels, rows and slices: at least 1 of each */
} hd_image;

typedef enum { HD_WRAP, HD_CLAMP, HD_MIRROR, HD_BORDER } hd_address_mode;
typedef enum { HD_NO_TEXTURE, HD_TEXTURE, HD_SURFACE } hd_texture_use;

typedef struct hd_texture {
    hd_texture_use use;
    hd_range memory; /* holds all the levels */
    hd_texel_format format;
    bool is_layered, is_cube, is_mipmapped;
    /* How it is sampled. A surface has none of this. */
    bool is_normalized, is_seamless;
    bool blends_texels, blends_levels;
    uint8_t address_modes[3];
    uint32_t border[HD_CHANNELS]; /* floats, or for an integer format integers */
    float level_bias, min_level, max_level;

    uint32_t level_count;
    hd_image levels[HD_MAX_LEVELS];
} hd_texture;

/* NULL unless the handle stands for one of that use. */
static inline const hd_texture *hd_texture_of(const hd_bounds *bounds, uint64_t handle,
                                              hd_texture_use use)
{
    return handle - 1 < bounds->texture_count && bounds->textures[handle - 1].use == use
               ? &bounds->textures[handle - 1]
               : NULL;
}

static inline uint64_t hd_image_address(const hd_image *image, uint64_t byte, uint64_t row,
                                        uint64_t slice)
{
    return image->base + slice * image->slice_pitch + row * image->pitch + byte;
}

/* ---- Fetches ---- */

typedef enum {
    HD_SAMPLE_FILTER,
    HD_SAMPLE_INDEX,  /* integer coordinates: one texel, or zeros outside */
    HD_SAMPLE_GATHER, /* one channel of four texels; add the channel's number */
} hd_sample_kind;

typedef enum { HD_SAMPLE_PLANE, HD_SAMPLE_VOLUME, HD_SAMPLE_CUBE } hd_sample_shape;

/* What one lane asks for. */
typedef struct __attribute__((may_alias)) {
    union {
        float at[3];
        int32_t index[3];
    };
    uint32_t layer;
    float level; /* with the texture's bias and limits applied */
    int8_t offset[3];
    uint8_t kind, shape;
} hd_sample;

typedef struct {
    uint64_t address; /* 0 for the border, whose `data` is there from the start */
    float weight;
    uint16_t next; /* the pipeline's own */
    uint8_t size;
    uint8_t data[HD_MAX_TEXEL_BYTES];
} hd_texel;

typedef struct {
    hd_lanes lanes;
    uint32_t count;
    struct {
        hd_texel_format format;
        uint8_t kind;   /* an hd_sample_kind */
        uint8_t count;  /* of texels, which follow those of the lane before */
        uint8_t passes; /* through a filter that blends four texels of 32 bits at a time */
    } lane[HD_LANES];
    hd_texel texels[HD_LANES * HD_MAX_LANE_TEXELS];
} hd_fetch;

void hd_fetch_plan(hd_fetch *fetch, const hd_access *access, const hd_bounds *bounds);
/* Gives each lane four channels of 32 bits, laid out as hd_access.data. */
void hd_fetch_filter(const hd_fetch *fetch, uint8_t *results);

/* Turns channels, which are floats unless the format is of plain integers, into a texel. */
void hd_texel_encode(hd_texel_format format, const uint32_t channels[HD_CHANNELS], uint8_t *texel);
