/* Which texels a sample needs, and the weight of each. The rounding of coordinates and weights in
 * one and two dimensions is an H200's (tests/silicon). A line is a plane of one row, sampled at
 * y = 0, as it is there. Not modelled: anisotropic filtering. */
#include "base/bits.h"
#include "isa/texture/cube.h"
#include "isa/texture/texture.h"

#include <string.h>

enum { FRACTION_BITS = 8, ONE = 1 << FRACTION_BITS, OUTSIDE = -1 };

typedef struct {
    hd_fetch *fetch;
    const hd_texture *texture;
    const hd_image *image;
    hd_sample sample;
    bool is_normalized;
    uint64_t first_slice; /* of the layer */
    unsigned face;
} sampler;

/* A texel along one axis, and the share of the next, in 256ths. */
typedef struct {
    int64_t index, fraction;
} position;

static int64_t clamped(int64_t index, int64_t size)
{
    return index < 0 ? 0 : index < size ? index : size - 1;
}

static int64_t modulo(int64_t index, int64_t size)
{
    return (index % size + size) % size;
}

static inline int64_t addressed(const sampler *s, int64_t index, unsigned axis)
{
    int64_t size = s->image->size[axis];
    if (index >= 0 && index < size)
        return index;
    hd_address_mode mode = s->texture->is_seamless ? HD_CLAMP : s->texture->address_modes[axis];
    if (mode == HD_BORDER)
        return OUTSIDE;
    if (mode == HD_CLAMP || !s->is_normalized)
        return clamped(index, size);
    if (mode == HD_WRAP)
        return modulo(index, size);
    index = modulo(index, 2 * size);
    return index < size ? index : 2 * size - 1 - index;
}

static inline position position_on(const sampler *s, unsigned axis, bool blends)
{
    const float far = 0x1p30F; /* every float beyond it is a whole number of periods */
    float at = s->sample.at[axis];
    at = isnan(at) ? 0 : at < -far ? -far : at > far ? far : at;
    if (s->is_normalized)
        at *= (float)s->image->size[axis];
    if (!blends)
        return (position){(int64_t)floorf(at) + s->sample.offset[axis], 0};
    int64_t fixed = (int64_t)floor((double)at * ONE + 0.5) - ONE / 2;
    return (position){(fixed >> FRACTION_BITS) + s->sample.offset[axis], fixed & (ONE - 1)};
}

static hd_texel *add_texel(const sampler *s, float weight)
{
    hd_texel *texel = &s->fetch->texels[s->fetch->count++];
    *texel = (hd_texel){.weight = weight, .size = (uint8_t)hd_texel_bytes(s->texture->format)};
    return texel;
}

/* Moves a texel that lies off its face to the face that is there. Off a corner, where there is
 * none, it takes one of the three that meet. */
static __attribute__((noinline)) void cross_seam(const sampler *s, int64_t at[2], unsigned *face)
{
    float size = (float)s->image->size[0], direction[3];
    hd_face from = hd_cube_face(*face);
    for (unsigned axis = 0; axis < 3; axis++)
        direction[from.axis[axis]] =
            from.sign[axis] * (axis < 2 ? (float)(2 * at[axis] + 1) / size - 1 : 1);
    *face = hd_face_toward(direction);
    for (unsigned axis = 0; axis < 2; axis++)
        at[axis] = (int64_t)(hd_face_coordinate(hd_cube_face(*face), direction, axis) * size);
}

static void tap(const sampler *s, int64_t x, int64_t y, int64_t z, float weight, bool blends)
{
    const hd_image *image = s->image;
    int64_t at[2] = {x, y};
    unsigned face = s->face;
    if (blends && s->texture->is_seamless && s->sample.shape == HD_SAMPLE_CUBE &&
        ((uint64_t)x >= image->size[0] || (uint64_t)y >= image->size[1]))
        cross_seam(s, at, &face);
    x = addressed(s, at[0], 0);
    y = addressed(s, at[1], 1);
    z = s->sample.shape == HD_SAMPLE_VOLUME
            ? addressed(s, z, 2)
            : clamped((int64_t)s->first_slice + face, image->size[2]);
    hd_texel *texel = add_texel(s, weight);
    if (x == OUTSIDE || y == OUTSIDE || z == OUTSIDE)
        hd_texel_encode(s->texture->format, s->texture->border, texel->data);
    else
        texel->address =
            hd_image_address(image, (uint64_t)x * texel->size, (uint64_t)y, (uint64_t)z);
}

/* The four weights have eight fraction bits too: one is rounded, and the others make up the sum. */
static void tap_square(const sampler *s, position x, position y, int64_t z, float share)
{
    int64_t both = (x.fraction * y.fraction + ONE / 2) / ONE;
    const int64_t weights[] = {ONE - x.fraction - y.fraction + both, x.fraction - both,
                               y.fraction - both, both};
    const hd_image *image = s->image;
    if (s->sample.shape == HD_SAMPLE_PLANE && (uint64_t)x.index < image->size[0] - 1 &&
        (uint64_t)y.index < image->size[1] - 1) { /* as most are: no address mode matters */
        const uint64_t size = hd_texel_bytes(s->texture->format);
        const uint64_t corner =
            hd_image_address(image, (uint64_t)x.index * size, (uint64_t)y.index, s->first_slice);
        for (size_t i = 0; i < 4; i++)
            if (weights[i])
                add_texel(s, share * (float)weights[i] / ONE)->address =
                    corner + i % 2 * size + i / 2 * image->pitch;
        return;
    }
    for (int i = 0; i < 4; i++)
        if (weights[i])
            tap(s, x.index + i % 2, y.index + i / 2, z, share * (float)weights[i] / ONE, true);
}

static void tap_level(sampler *s, uint32_t level, float share)
{
    bool blends = s->texture->blends_texels;
    s->image = &s->texture->levels[level];
    position x = position_on(s, 0, blends), y = position_on(s, 1, blends), z = {0};
    if (s->sample.shape == HD_SAMPLE_VOLUME)
        z = position_on(s, 2, blends);
    if (blends)
        tap_square(s, x, y, z.index, share * (float)(ONE - z.fraction) / ONE);
    else
        tap(s, x.index, y.index, z.index, share, false);
    if (z.fraction)
        tap_square(s, x, y, z.index + 1, share * (float)z.fraction / ONE);
}

/* Returns how many levels it blends. */
static unsigned tap_levels(sampler *s)
{
    if (s->texture->level_count == 1) {
        tap_level(s, 0, 1);
        return 1;
    }
    uint32_t fixed = (uint32_t)(s->sample.level * ONE + 0.5F);
    if (!s->texture->blends_levels)
        fixed = (fixed + ONE / 2) / ONE * ONE;
    float share = (float)(fixed % ONE) / ONE;
    tap_level(s, fixed / ONE, 1 - share);
    if (fixed % ONE)
        tap_level(s, fixed / ONE + 1, share);
    return fixed % ONE ? 2 : 1;
}

/* Anticlockwise from the lower left. */
static void gather(const sampler *s)
{
    int64_t x = position_on(s, 0, true).index, y = position_on(s, 1, true).index;
    for (int i = 0; i < 4; i++)
        tap(s, x + (i == 1 || i == 2), y + (i < 2), 0, 1, true);
}

static void tap_index(sampler *s)
{
    const hd_image *image = &s->texture->levels[(uint32_t)s->sample.level];
    hd_texel *texel = add_texel(s, 1);
    uint64_t at[3];
    for (unsigned axis = 0; axis < 3; axis++) {
        at[axis] = (uint64_t)((int64_t)s->sample.index[axis] + s->sample.offset[axis]) +
                   (axis == 2 ? s->first_slice : 0);
        if (at[axis] >= image->size[axis])
            return;
    }
    texel->address = hd_image_address(image, at[0] * texel->size, at[1], at[2]);
}

static void choose_slice(sampler *s)
{
    uint64_t faces = s->sample.shape == HD_SAMPLE_CUBE ? HD_CUBE_FACES : 1;
    if (s->sample.layer)
        s->first_slice = hd_min(s->sample.layer, hd_div_ceil(s->image->size[2], faces) - 1) * faces;
    if (s->sample.shape != HD_SAMPLE_CUBE)
        return;
    const hd_sample direction = s->sample;
    s->face = hd_face_toward(direction.at);
    s->is_normalized = true;
    for (unsigned axis = 0; axis < 2; axis++)
        s->sample.at[axis] = hd_face_coordinate(hd_cube_face(s->face), direction.at, axis);
}

/* Returns its passes through the filter, which hands on 64 bits in one if it need not blend. */
static uint64_t plan_lane(sampler *s)
{
    uint64_t bytes = hd_texel_bytes(s->texture->format), plain = hd_div_ceil(bytes, 8);
    choose_slice(s);
    if (s->sample.kind == HD_SAMPLE_INDEX) {
        tap_index(s);
        return plain;
    }
    if (s->sample.kind >= HD_SAMPLE_GATHER) {
        gather(s);
        return plain;
    }
    uint64_t slices = s->sample.shape == HD_SAMPLE_VOLUME ? 2 : 1;
    return tap_levels(s) * (s->texture->blends_texels ? slices * hd_div_ceil(bytes, 4) : plain);
}

void hd_fetch_plan(hd_fetch *fetch, const hd_access *access, const hd_bounds *bounds)
{
    fetch->lanes = access->lanes;
    fetch->count = 0;
    memset(fetch->lane, 0, sizeof fetch->lane);
    HD_EACH_BIT(lane, access->lanes) {
        sampler s = {.fetch = fetch,
                     .texture = hd_texture_of(bounds, access->address[lane], HD_TEXTURE)};
        memcpy(&s.sample, access->data + lane * sizeof s.sample, sizeof s.sample);
        /* The host may have destroyed the texture, or replaced it, since the instruction issued. */
        if (!s.texture || s.sample.level > (float)(s.texture->level_count - 1))
            continue;
        s.image = s.texture->levels;
        s.is_normalized = s.texture->is_normalized;
        uint32_t first = fetch->count;
        fetch->lane[lane].passes = (uint8_t)plan_lane(&s);
        fetch->lane[lane].count = (uint8_t)(fetch->count - first);
        fetch->lane[lane].format = s.texture->format;
        fetch->lane[lane].kind = s.sample.kind;
    }
}
