/* suld, sust and sured: ordinary accesses, once coordinates have become addresses. */
#include "isa/texture/instructions.h"

#include <inttypes.h>

enum { TRAP = 1, CLAMP, ZERO };               /* HD_SURFACE_BOUNDARY; to trap is also the default */
enum { CACHE_GLOBAL = 2, CACHE_NOTHING = 4 }; /* HD_SURFACE_OPERATION of a load or store */

static size_t value_bytes(const hd_instruction *op)
{
    return hd_types[op->types[0]].bits / 8;
}

static void *value_at(const hd_warp_state *warp, const hd_instruction *op, size_t index,
                      uint64_t lane)
{
    char *row = hd_locate(warp, op->operands[HD_TEX_VALUES + index]);
    return row + lane * hd_max(value_bytes(op), sizeof(uint32_t));
}

static void complete(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                     const uint8_t *data)
{
    size_t bytes = value_bytes(op), count = op->choice[HD_SURFACE_VALUES];
    for (size_t k = 0; k < count; k++) {
        HD_EACH_BIT(lane, op->operands[HD_TEX_VALUES + k] ? lanes : 0) {
            memset(value_at(warp, op, k, lane), 0, sizeof(uint32_t));
            memcpy(value_at(warp, op, k, lane), data + (lane * count + k) * bytes, bytes);
        }
    }
}

const hd_completion hd_surface_completion = {.complete = complete};

static bool is_formatted(const hd_instruction *op, hd_access_kind kind)
{
    return kind == HD_STORE && op->choice[HD_SURFACE_IN_TEXELS];
}

static hd_access *describe(const hd_step *step, const hd_instruction *op, hd_access_kind kind,
                           hd_texel_format format)
{
    static const hd_atomic reductions[] = {HD_ATOMIC_ADD, HD_ATOMIC_MIN, HD_ATOMIC_MAX,
                                           HD_ATOMIC_AND, HD_ATOMIC_OR};
    unsigned operation = op->choice[HD_SURFACE_OPERATION];
    bool is_signed = op->choice[HD_SURFACE_IN_TEXELS] ? format.kind == HD_TEXEL_SIGNED
                                                      : hd_types[op->types[0]].kind == 's';
    bool passes_l1 = kind == HD_REDUCE || operation == CACHE_GLOBAL || operation == CACHE_NOTHING;
    unsigned size = is_formatted(op, kind)
                        ? hd_texel_bytes(format)
                        : (unsigned)value_bytes(op) * op->choice[HD_SURFACE_VALUES];
    hd_access *access = hd_start_access(step, kind, passes_l1 ? HD_CACHE_L2 : HD_CACHE_ALL, size);
    access->atomic = (hd_atomic)(reductions[operation] | (is_signed ? HD_ATOMIC_SIGNED : 0));
    return access;
}

static void pack(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane,
                 hd_access *access, hd_texel_format format)
{
    uint8_t *data = access->data + lane * access->size;
    uint32_t channels[HD_CHANNELS] = {0};
    bool encodes = is_formatted(op, access->kind);
    for (size_t k = 0; k < op->choice[HD_SURFACE_VALUES]; k++)
        memcpy((encodes ? (uint8_t *)channels : data) + k * value_bytes(op),
               value_at(warp, op, k, lane), value_bytes(op));
    if (encodes)
        hd_texel_encode(format, channels, data);
}

/* Adds the lane to the access, unless it is outside and may be dropped. Gives the step's events. */
static uint32_t place_lane(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane,
                           hd_step *step, const hd_texture *surface)
{
    hd_access *access = step->access;
    const hd_image *image = surface->levels;
    int64_t size = access->size, at[3];
    for (unsigned axis = 0; axis < 3; axis++)
        at[axis] = (int32_t)hd_lane32(warp, op, HD_TEX_AT + axis, lane);
    at[0] *= op->choice[HD_SURFACE_IN_TEXELS] ? size : 1;
    at[2] += hd_lane32(warp, op, HD_TEX_LAYER, lane);
    if (at[0] % size)
        return hd_fault(warp, op, lane, step, HD_ERROR_MISALIGNED,
                        "misaligned address: a surface access of %u bytes at x = %" PRId64
                        "; x counts bytes, so multiply it by the size of the element",
                        access->size, at[0]);
    const int64_t row_bytes = (int64_t)image->size[0] * hd_texel_bytes(surface->format);
    const int64_t last[] = {row_bytes / size * size - size, image->size[1] - 1, image->size[2] - 1};
    unsigned boundary = op->choice[HD_SURFACE_BOUNDARY];
    for (unsigned axis = 0; axis < 3; axis++) {
        if (at[axis] >= 0 && at[axis] <= last[axis])
            continue;
        if (boundary <= TRAP)
            return hd_fault(warp, op, lane, step, HD_ERROR_ILLEGAL_ADDRESS,
                            "illegal address: (%" PRId64 ", %" PRId64 ", %" PRId64 ") is outside a "
                            "surface of %" PRId64 " bytes by %u by %u; check the coordinates, or "
                            "use the boundary mode clamp or zero",
                            at[0], at[1], at[2], row_bytes, image->size[1], image->size[2]);
        if (boundary == ZERO || last[axis] < 0)
            return 0;
        at[axis] = at[axis] < 0 ? 0 : last[axis];
    }
    access->address[lane] =
        hd_image_address(image, (uint64_t)at[0], (uint64_t)at[1], (uint64_t)at[2]);
    access->lanes |= 1U << lane;
    return 0;
}

uint32_t hd_access_surface(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                           hd_step *step, hd_access_kind kind)
{
    static const uint8_t zeros[HD_LANES * HD_MAX_LANE_BYTES];
    const hd_texture *surfaces[HD_LANES];
    if (!hd_find_textures(warp, op, lanes, step, HD_SURFACE, surfaces))
        return HD_FAULTED;
    hd_texel_format format = surfaces[hd_lowest_bit(lanes)]->format;
    hd_access *access = describe(step, op, kind, format);
    HD_EACH_BIT(lane, lanes) {
        if (op->choice[HD_SURFACE_IN_TEXELS] &&
            memcmp(&format, &surfaces[lane]->format, sizeof format) != 0)
            return hd_fault(warp, op, lane, step, HD_ERROR_UNSUPPORTED,
                            "the lanes of one sust.p or sured.p name surfaces of different "
                            "formats, which is not implemented");
        if (place_lane(warp, op, lane, step, surfaces[lane]))
            return HD_FAULTED;
        if (kind != HD_LOAD)
            pack(warp, op, lane, access, format);
    }
    if (kind == HD_LOAD)
        complete(warp, op, lanes & ~access->lanes, zeros);
    return access->lanes ? HD_ACCESSED : 0;
}
