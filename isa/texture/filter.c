/* Texel formats, and the blending of texels. As on an H200, unsigned normalised channels are
 * widened to 16 bits, and their blend is rounded to 16 bits. */
#include "base/bits.h"
#include "isa/instructions/halves.h"
#include "isa/texture/texture.h"

enum { UNORM_ONE = 0xffff, ALPHA = 3 };

static bool is_integer(hd_texel_format format)
{
    return format.kind <= HD_TEXEL_SIGNED;
}

static bool is_signed(hd_texel_format format)
{
    return format.kind == HD_TEXEL_SIGNED || format.kind == HD_TEXEL_SNORM;
}

static int64_t greatest(hd_texel_format format)
{
    return (int64_t)hd_low_bits(8U * format.channel_bytes - is_signed(format));
}

static uint32_t encode_channel(hd_texel_format format, uint32_t bits)
{
    if (format.kind == HD_TEXEL_FLOAT)
        return format.channel_bytes == 2 ? hd_to_f16(hd_float(bits)) : bits;
    double most = (double)greatest(format),
           value = is_signed(format) ? (double)(int32_t)bits : bits;
    if (!is_integer(format))
        value = isnan(hd_float(bits)) ? 0 : rint(hd_float(bits) * most);
    double least = is_signed(format) ? -most - is_integer(format) : 0;
    return (uint32_t)(int64_t)fmin(fmax(value, least), most);
}

void hd_texel_encode(hd_texel_format format, const uint32_t channels[HD_CHANNELS], uint8_t *texel)
{
    for (size_t i = 0; i < format.channels; i++) {
        uint32_t bits = encode_channel(format, channels[i]);
        memcpy(texel + i * format.channel_bytes, &bits, format.channel_bytes);
    }
}

/* Extended to 32 bits. */
static uint32_t bits_of(hd_texel_format format, const hd_texel *texel, size_t channel)
{
    uint32_t bits = 0, sign = (uint32_t)is_signed(format) << (8 * format.channel_bytes - 1);
    memcpy(&bits, texel->data + channel * format.channel_bytes, sizeof bits); /* always fits */
    return ((bits & (uint32_t)hd_low_bits(8 * (uint64_t)format.channel_bytes)) ^ sign) - sign;
}

static double linear_light(double value)
{
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

/* For HD_TEXEL_UNORM a whole number, of which UNORM_ONE is 1. */
static double value_of(hd_texel_format format, const hd_texel *texel, size_t channel)
{
    uint32_t bits = bits_of(format, texel, channel);
    switch (format.kind) {
    case HD_TEXEL_UNORM:
        return format.channel_bytes == 1 ? bits * 0x101 : bits;
    case HD_TEXEL_SNORM:
        return fmax((int32_t)bits / (double)greatest(format), -1);
    case HD_TEXEL_SRGB: /* a border colour is linear already */
        return channel == ALPHA || !texel->address ? bits / 255.0 : linear_light(bits / 255.0);
    default:
        return format.channel_bytes == 2 ? hd_from_f16(bits) : hd_float(bits);
    }
}

static uint32_t blend(hd_texel_format format, const hd_texel *texels, size_t count, size_t channel)
{
    if (channel >= format.channels)
        return channel != ALPHA ? 0 : is_integer(format) ? 1 : hd_float_bits(1);
    if (is_integer(format) || (count == 1 && format.channel_bytes == 4))
        return bits_of(format, texels, channel);
    double sum = -0.0;
    for (size_t i = 0; i < count; i++)
        sum += texels[i].weight * value_of(format, &texels[i], channel);
    if (format.kind == HD_TEXEL_UNORM)
        sum = floor(sum + 0.5) / UNORM_ONE;
    return isnan(sum) ? INT32_MAX : hd_float_bits((float)sum);
}

/* The commonest case: one texel, whose channels need no conversion. */
static void copy_words(hd_texel_format format, const hd_texel *texel, uint8_t *result)
{
    const uint32_t absent[HD_CHANNELS] = {[ALPHA] = is_integer(format) ? 1 : hd_float_bits(1)};
    for (size_t i = 0; i < HD_CHANNELS; i++)
        memcpy(result + 4 * i,
               i < format.channels ? (const void *)(texel->data + 4 * i) : &absent[i], 4);
}

/* The next commonest: floats of 32 bits, blended. */
static void blend_words(hd_texel_format format, const hd_texel *texels, size_t count,
                        uint8_t *result)
{
    memcpy(result, (const float[HD_CHANNELS]){[ALPHA] = 1}, HD_CHANNELS * sizeof(float));
    for (size_t channel = 0; channel < format.channels; channel++) {
        double sum = -0.0;
        for (size_t i = 0; i < count; i++) {
            float value = 0;
            memcpy(&value, texels[i].data + channel * sizeof value, sizeof value);
            sum += texels[i].weight * (double)value;
        }
        const float blended = hd_canonical((float)sum);
        memcpy(result + channel * sizeof blended, &blended, sizeof blended);
    }
}

void hd_fetch_filter(const hd_fetch *fetch, uint8_t *results)
{
    const hd_texel *texels = fetch->texels;
    HD_EACH_BIT(lane, fetch->lanes) {
        hd_texel_format format = fetch->lane[lane].format;
        size_t count = fetch->lane[lane].count, kind = fetch->lane[lane].kind;
        uint8_t *result = results + lane * HD_CHANNELS * sizeof(uint32_t);
        if (count == 1 && format.channel_bytes == 4) {
            copy_words(format, texels++, result);
            continue;
        }
        if (count && kind == HD_SAMPLE_FILTER && format.kind == HD_TEXEL_FLOAT &&
            format.channel_bytes == 4) {
            blend_words(format, texels, count, result);
            texels += count;
            continue;
        }
        for (size_t i = 0; i < HD_CHANNELS; i++) {
            uint32_t bits = !count ? 0
                            : kind >= HD_SAMPLE_GATHER
                                ? blend(format, &texels[i], 1, kind - HD_SAMPLE_GATHER)
                                : blend(format, texels, count, i);
            memcpy(result + i * sizeof bits, &bits, sizeof bits);
        }
        texels += count;
    }
}
