/* Texture and surface instructions. Their work, which goes a lane at a time, is in isa/texture/. */
#include "isa/texture/instructions.h"

HD_EVENT_HANDLER(sample)
{
    return hd_sample_texture(warp, op, lanes, step,
                             op->types[1] == HD_S32 ? HD_SAMPLE_INDEX : HD_SAMPLE_FILTER);
}

HD_EVENT_HANDLER(gather)
{
    return hd_sample_texture(warp, op, lanes, step, HD_SAMPLE_GATHER + op->choice[HD_TEX_MODE]);
}

HD_EVENT_HANDLER(load)
{
    return hd_access_surface(warp, op, lanes, step, HD_LOAD);
}

HD_EVENT_HANDLER(store)
{
    return hd_access_surface(warp, op, lanes, step, HD_STORE);
}

HD_EVENT_HANDLER(reduce)
{
    return hd_access_surface(warp, op, lanes, step, HD_REDUCE);
}

HD_EVENT_HANDLER(query_texture)
{
    return hd_query_texture(warp, op, lanes, step, HD_TEXTURE);
}

HD_EVENT_HANDLER(query_surface)
{
    return hd_query_texture(warp, op, lanes, step, HD_SURFACE);
}

/* A texture object holds its sampler, so no handle is that of a sampler alone. */
HD_HANDLER(is_type)
{
    static const hd_texture_use uses[] = {HD_TEXTURE, HD_SURFACE};
    const hd_bounds *bounds = hd_block_of(warp)->bounds;
    hd_lanes found = 0;
    HD_EACH_BIT(i, op->choice[0] < HD_COUNT(uses) ? lanes : 0)
        if (hd_texture_of(bounds, hd_read64(warp, op, 1)->u[i], uses[op->choice[0]]))
            found |= 1U << i;
    hd_write_predicate(warp, op, 0, lanes, found);
}

static bool refine_sample(hd_decoding *decoding)
{
    hd_instruction *op = decoding->op;
    op->detail = &hd_texture_completion;
    return op->types[1] == HD_F32 || op->choice[HD_TEX_GEOMETRY] < HD_CUBE;
}

static bool refine_gather(hd_decoding *decoding)
{
    unsigned geometry = decoding->op->choice[HD_TEX_GEOMETRY];
    return refine_sample(decoding) && (geometry == HD_2D || geometry >= HD_A2D);
}

static bool refine_surface(hd_decoding *decoding)
{
    hd_instruction *op = decoding->op;
    unsigned bits = hd_types[op->types[0]].bits;
    op->detail = &hd_surface_completion;
    if (op->choice[HD_SURFACE_IN_TEXELS] && op->base.step != reduce)
        return op->base.step == store && bits == 32;
    return bits * op->choice[HD_SURFACE_VALUES] <= 8 * HD_MAX_LANE_BYTES;
}

#define TEX "tex" HD_TEXTURE_GEOMETRIES ".base|level|grad?"
#define SURFACE HD_SURFACE_GEOMETRIES ".trap|clamp|zero?.b|p"
#define DATA ".v2|v4?.b8|b16|b32|b64"

HD_FAMILY(texture,
          HD_FORM(TEX ".v4.u32|s32|f16|f32.s32|f32", NULL, sample, MEMORY, 1, 1,
                  .refine = refine_sample),
          HD_FORM(TEX ".v2.f16x2.s32|f32", NULL, sample, MEMORY, 1, 1, .refine = refine_sample),
          HD_FORM("tld4" HD_TEXTURE_GEOMETRIES ".r|g|b|a.v4.u32|s32|f32.f32", NULL, gather, MEMORY,
                  1, 1, .refine = refine_gather),
          HD_FORM("suld" SURFACE ".ca|cg|cs|cv?" DATA, NULL, load, MEMORY, 1, 1,
                  .refine = refine_surface),
          HD_FORM("sust" SURFACE ".wb|cg|cs|wt?" DATA, NULL, store, MEMORY, 1, 1,
                  .refine = refine_surface),
          HD_FORM("sured" SURFACE ".add|min|max|and|or.u32|u64|s32|s64|b32|b64", NULL, reduce,
                  MEMORY, 1, 1, .refine = refine_surface),
          HD_FORM("txq" HD_TEXTURE_QUERIES ".b32", NULL, query_texture, SPECIAL, 1, 1),
          HD_FORM("txq.width|height|depth.level.b32", NULL, query_texture, SPECIAL, 1, 1),
          HD_FORM("suq" HD_SURFACE_QUERIES ".b32", NULL, query_surface, SPECIAL, 1, 1),
          HD_FORM("istypep.texref|surfref|samplerref", "=pred u64", is_type, INT, 1, 1));
