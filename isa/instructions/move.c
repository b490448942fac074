/* mov, special registers and address spaces. Rows in angle brackets are lowering's own. */
#include "isa/run/paths.h"

HD_HANDLER(move_predicate)
{
    hd_write_predicate(warp, op, 0, lanes, hd_read_predicate(warp, op, 1));
}

HD_HANDLER(move_32)
{
    hd_write32(warp, op, 0, lanes, hd_read32(warp, op, 1));
}

HD_HANDLER(move_64)
{
    hd_write64(warp, op, 0, lanes, hd_read64(warp, op, 1));
}

HD_HANDLER(narrow)
{
    const hd_row64 *a = hd_read64(warp, op, 1);
    hd_row32 d;
    HD_EACH_LANE(i)
        d.u[i] = (uint32_t)a->u[i];
    hd_write32(warp, op, 0, lanes, &d);
}

HD_HANDLER(widen)
{
    const hd_row32 *a = hd_read32(warp, op, 1);
    uint64_t sign = op->types[0] == HD_S32 ? 1U << 31 : 0;
    hd_row64 d;
    HD_EACH_LANE(i)
        d.u[i] = (a->u[i] ^ sign) - sign;
    hd_write64(warp, op, 0, lanes, &d);
}

/* ---- Packing: the types are the whole's and the parts' ---- */

HD_HANDLER(pack)
{
    const unsigned whole = hd_types[op->types[0]].bits, part = hd_types[op->types[1]].bits;
    hd_row32 words[2];
    for (unsigned bit = 0, k = 1; bit < whole; bit += part, k++)
        hd_append_bits(&words[bit / 32], hd_read32(warp, op, k), bit % 32);
    if (whole == 64) {
        hd_row64 d;
        hd_join_words(&d, &words[0], &words[1]);
        hd_write64(warp, op, 0, lanes, &d);
    } else {
        hd_write32(warp, op, 0, lanes, words);
    }
}

HD_HANDLER(unpack)
{
    const unsigned whole = hd_types[op->types[0]].bits, part = hd_types[op->types[1]].bits;
    const void *source = hd_locate(warp, op->operands[whole >> hd_lowest_bit(part)]);
    hd_row32 words[2];
    if (whole == 64)
        hd_split_words(&words[0], &words[1], source);
    else
        hd_merge32(words, source, HD_ALL_LANES);
    for (unsigned bit = 0, k = 0; bit < whole; bit += part, k++) {
        hd_row32 d;
        for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
            d.vectors[i] = words[bit / 32].vectors[i] >> bit % 32 & UINT32_MAX >> (32 - part);
        hd_write32(warp, op, k, lanes, &d);
    }
}

/* ---- Special registers: choice 0 is the hd_special, and choice 1 the component ---- */

HD_HANDLER(read_thread_id)
{
    const hd_block *block = hd_block_of(warp);
    const hd_divisor width = block->width, height = block->height;
    const uint32_t first = hd_paths_of(warp)->index * HD_LANES;
    hd_row32 d;
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++) {
        const hd_vector thread = first + hd_lane_numbers(i);
        const hd_vector row = thread * width.reciprocal >> HD_RECIPROCAL_BITS;
        const hd_vector plane = row * height.reciprocal >> HD_RECIPROCAL_BITS;
        const hd_vector at[] = {thread - row * width.value, row - plane * height.value, plane};
        d.vectors[i] = at[op->choice[1]];
    }
    hd_write32(warp, op, 0, lanes, &d);
}

HD_HANDLER(read_lane)
{
    hd_special special = (hd_special)op->choice[0];
    uint32_t below = special == HD_SPECIAL_LANEMASK_LT || special == HD_SPECIAL_LANEMASK_LE;
    uint32_t above = special == HD_SPECIAL_LANEMASK_GT || special == HD_SPECIAL_LANEMASK_GE;
    uint32_t equal = special != HD_SPECIAL_LANEMASK_LT && special != HD_SPECIAL_LANEMASK_GT;
    hd_row32 d;
    HD_EACH_LANE(i) {
        uint32_t mask = (-below & ((1U << i) - 1)) | equal << i | (-above & ~1U << i);
        d.u[i] = special == HD_SPECIAL_LANEID ? i : mask;
    }
    hd_write32(warp, op, 0, lanes, &d);
}

static uint32_t place_of(const hd_warp_state *warp, const hd_instruction *op)
{
    const hd_block *block = hd_block_of(warp);
    switch (op->choice[0]) {
    case HD_SPECIAL_WARPID:
        return block->placement.slot[hd_paths_of(warp)->index];
    case HD_SPECIAL_NWARPID:
        return block->placement.warp_slots;
    case HD_SPECIAL_SMID:
        return block->placement.sm;
    case HD_SPECIAL_NSMID:
        return block->placement.sms;
    default: /* %ctaid, which is also %clusterid */
        return hd_component(block->id, op->choice[1]);
    }
}

HD_HANDLER(read_place)
{
    hd_write_word(warp, op, 0, lanes, place_of(warp, op));
}

HD_EVENT_HANDLER(read_time)
{
    const hd_special special = (hd_special)op->choice[0];
    uint64_t value = step->clock;
    if (special >= HD_SPECIAL_GLOBALTIMER)
        value = (uint64_t)((unsigned __int128)value * 1000000000 / hd_max(step->clock_hz, 1));
    if (special == HD_SPECIAL_CLOCK_HI || special == HD_SPECIAL_GLOBALTIMER_HI)
        value >>= 32;
    if (hd_specials[special].bits == 64) {
        hd_row64 d;
        hd_fill_slot(&d, HD_ROWS64, value);
        hd_write64(warp, op, 0, lanes, &d);
    } else {
        hd_write_word(warp, op, 0, lanes, (uint32_t)value);
    }
    return 0;
}

static bool refine_special(hd_decoding *decoding)
{
    hd_instruction *op = decoding->op;
    hd_variation varies = hd_specials[op->choice[0]].varies;
    if (varies == HD_BY_THREAD)
        op->compute = op->choice[0] == HD_SPECIAL_TID ? read_thread_id : read_lane;
    else if (varies == HD_BY_TIME)
        op->base.cost = HD_COST_CONTROL;
    else
        op->compute = read_place;
    return true;
}

/* ---- Address spaces ---- */

HD_HANDLER(is_in_space)
{
    static const hd_range spaces[] = {{HD_HEAP_BASE, HD_SHARED_WINDOW - HD_HEAP_BASE},
                                      {HD_LOCAL_WINDOW, HD_WINDOW_BYTES},
                                      {HD_ARGUMENT_WINDOW, HD_WINDOW_BYTES},
                                      {HD_ARGUMENT_WINDOW, HD_WINDOW_BYTES},
                                      {HD_SHARED_WINDOW, HD_WINDOW_BYTES}};
    hd_range space = spaces[hd_min(op->choice[0], HD_COUNT(spaces) - 1)];
    const hd_row64 *a = hd_read64(warp, op, 1);
    hd_row32 inside;
    HD_EACH_LANE(i)
        inside.s[i] = -(a->u[i] - space.start < space.size);
    hd_write_predicate(warp, op, 0, lanes, hd_lanes_of_row(&inside));
}

/* The detail lists the constants, and ends in an empty range. */
HD_HANDLER(is_constant)
{
    const hd_row64 *a = hd_read64(warp, op, 1);
    hd_row32 inside = {0};
    for (const hd_range *range = op->detail; range->size; range++)
        HD_EACH_LANE(i)
            inside.s[i] |= -(a->u[i] - range->start < range->size);
    hd_write_predicate(warp, op, 0, lanes, hd_lanes_of_row(&inside));
}

/* ---- Each block is the whole of its cluster ---- */

HD_EVENT_HANDLER(map_address)
{
    const hd_row32 *ranks = hd_read32(warp, op, 2);
    HD_EACH_BIT(i, lanes)
        if (ranks->u[i])
            return hd_fault(warp, op, i, step, HD_ERROR_ILLEGAL_INSTRUCTION,
                            "mapa names block %u of a cluster that has only block 0; clusters of "
                            "several blocks are not implemented",
                            ranks->u[i]);
    if (op->types[0] == HD_U64)
        hd_write64(warp, op, 0, lanes, hd_read64(warp, op, 1));
    else
        hd_write32(warp, op, 0, lanes, hd_read32(warp, op, 1));
    return 0;
}

HD_HANDLER(block_rank)
{
    hd_write_word(warp, op, 0, lanes, 0);
}

#define PRIORITIES                                                         \
    ".L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged" \
    ".L2::evict_first|L2::evict_unchanged?"

HD_FAMILY(
    move, HD_FORM("mov.pred", NULL, move_predicate, INT, 1, 1),
    HD_FORM("mov.v2|v4?.b16|u16|s16|f16|b32|u32|s32|f32|f16x2", NULL, move_32, INT, 1, 1),
    HD_FORM("mov.v2|v4?.b64|u64|s64|f64", NULL, move_64, INT, 2, 1),
    HD_FORM("mov.b128", NULL, move_64, INT, 4, 1),
    HD_FORM("cvta.to?.global|const|local|shared|shared::cta|shared::cluster|param|param::entry"
            ".u32|u64",
            NULL, move_64, INT, 2, 1),
    HD_FORM("isspacep.global|local|param|param::entry|shared|shared::cta|shared::cluster",
            "=pred u64", is_in_space, INT, 1, 1),
    HD_FORM("isspacep.const", NULL, is_constant, INT, 2, 2),
    HD_FORM("mapa.shared::cluster?.u32|u64", "=T T u32", map_address, INT, 1, 1),
    HD_FORM("getctarank.shared::cluster?.u32|u64", "=u32 T", block_rank, INT, 1, 1),
    HD_FORM("createpolicy.fractional|range.global?" PRIORITIES ".b64", NULL, move_64, INT, 2, 1),
    HD_FORM("createpolicy.cvt.L2.b64", NULL, move_64, INT, 2, 1),
    HD_FORM("stacksave.u32", "=T stack", move_32, INT, 1, 1),
    HD_FORM("stackrestore.u32", "=stack T", move_32, INT, 1, 1),
    HD_FORM("stacksave.u64", "=T stack", widen, INT, 1, 1),
    HD_FORM("stackrestore.u64", "=stack T", narrow, INT, 1, 1),
    HD_FORM("<narrow>", NULL, narrow, INT, 1, 1),
    HD_FORM("<widen>.u32|s32", NULL, widen, INT, 1, 1),
    HD_FORM("<pack>.b16|b32|b64.b8|b16|b32", NULL, pack, INT, 1, 1),
    HD_FORM("<unpack>.b16|b32|b64.b8|b16|b32", NULL, unpack, INT, 1, 1),
    HD_FORM("<special>", NULL, read_time, SPECIAL, 1, 1, .refine = refine_special));
