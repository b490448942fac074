/* How texture and surface instructions are lowered, and the work behind their table rows. */
#pragma once

#include "isa/run/block.h"
#include "isa/texture/texture.h"

/* Operands. Lowering gives 0 for each source that is not written, and leaves out the results that
 * nobody reads. */
enum {
    HD_TEX_HANDLE,
    HD_TEX_VALUES,                           /* results, or what goes to a surface */
    HD_TEX_AT = HD_TEX_VALUES + HD_CHANNELS, /* x, y, z */
    HD_TEX_LAYER = HD_TEX_AT + 3,
    HD_TEX_LEVEL,
    HD_TEX_OFFSETS,                        /* x, y, z */
    HD_TEX_GRADIENTS = HD_TEX_OFFSETS + 3, /* likewise, twice */
    HD_TEX_OPERANDS = HD_TEX_GRADIENTS + 2 * 3
};

/* The first choice of all but queries. */
#define HD_SURFACE_GEOMETRIES ".1d|2d|3d|a1d|a2d"
#define HD_TEXTURE_GEOMETRIES HD_SURFACE_GEOMETRIES "|cube|acube"
enum { HD_1D, HD_2D, HD_3D, HD_A1D, HD_A2D, HD_CUBE, HD_ACUBE };
enum { HD_TEX_GEOMETRY };

/* The second of tex. That of tld4 is its channel. */
enum { HD_TEX_MODE = 1 };
enum { HD_BY_LEVEL = 2, HD_BY_GRADIENT };

/* Those of surface instructions. Lowering sets the last to the number of values. */
enum { HD_SURFACE_BOUNDARY = 1, HD_SURFACE_IN_TEXELS, HD_SURFACE_OPERATION, HD_SURFACE_VALUES };

/* The first choice of txq and suq. */
#define HD_SHARED_QUERIES ".width|height|depth|channel_data_type|channel_order|array_size"
#define HD_TEXTURE_QUERIES                                                            \
    HD_SHARED_QUERIES "|normalized_coords|num_mipmap_levels|num_samples|filter_mode|" \
                      "addr_mode_0|addr_mode_1|addr_mode_2"
#define HD_SURFACE_QUERIES HD_SHARED_QUERIES "|memory_layout"

/* One lane's operand of 32 bits or fewer. */
static inline uint32_t hd_lane32(const hd_warp_state *warp, const hd_instruction *op,
                                 unsigned index, uint64_t lane)
{
    return hd_read32(warp, op, index)->u[lane];
}

/* handles.c: what each lane's handle stands for. False, with the fault reported, if one stands for
 * nothing of that use, or for memory that was freed. */
bool hd_find_textures(const hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                      hd_step *step, hd_texture_use use, const hd_texture *textures[HD_LANES]);

/* Each of these gives the step's events. */
uint32_t hd_query_texture(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                          hd_step *step, hd_texture_use use); /* handles.c */
uint32_t hd_sample_texture(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                           hd_step *step, hd_sample_kind kind); /* sample.c */
uint32_t hd_access_surface(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                           hd_step *step, hd_access_kind kind); /* surface.c */

extern const hd_completion hd_texture_completion, hd_surface_completion;
