/* shfl.sync, vote.sync and the like, where the members come on different paths and even to
 * different instructions. A parked lane's registers stay as they are, so each is read in place. */
#include "isa/run/paths.h"

static bool needs_whole_warp(const hd_instruction *op)
{
    return ((const hd_collective *)op->detail)->mask == HD_WHOLE_WARP;
}

static uint32_t mask_of(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane)
{
    const hd_collective *collective = op->detail;
    return needs_whole_warp(op) ? HD_ALL_LANES : hd_read32(warp, op, collective->mask)->u[lane];
}

hd_lanes hd_awaited_lanes(const hd_warp_state *warp)
{
    const hd_paths *paths = hd_paths_of(warp);
    hd_lanes awaited = 0;
    for (const hd_path *path = paths->parked; path < paths->parked + paths->parked_count; path++)
        HD_EACH_BIT(lane, path->state == HD_AT_MEETING ? path->lanes : 0)
            awaited |= mask_of(warp, path->op, lane);
    return awaited;
}

/* The lanes that are parked at an instruction like `op`, with this member mask. */
static hd_lanes lanes_waiting(const hd_warp_state *warp, const hd_instruction *op, uint32_t mask)
{
    const hd_paths *paths = hd_paths_of(warp);
    hd_lanes lanes = 0;
    for (const hd_path *path = paths->parked; path < paths->parked + paths->parked_count; path++) {
        if (path->state != HD_AT_MEETING || path->op->detail != op->detail ||
            memcmp(path->op->choice, op->choice, sizeof op->choice) ||
            (needs_whole_warp(op) && path->op != op))
            continue;
        HD_EACH_BIT(lane, path->lanes)
            lanes |= (hd_lanes)(mask_of(warp, path->op, lane) == mask) << lane;
    }
    return lanes;
}

static uint32_t hold(hd_warp_state *warp, const hd_collective *collective, hd_lanes present,
                     uint32_t mask, hd_step *step)
{
    hd_paths *paths = hd_paths_of(warp);
    hd_path parties[HD_LANES];
    size_t count = 0;
    for (const hd_path *path = paths->parked; path < paths->parked + paths->parked_count; path++)
        if (path->lanes & present)
            parties[count++] = (hd_path){path->op, path->lanes & present, HD_READY};
    hd_unpark(paths, present);

    hd_row32 masks;
    HD_EACH_LANE(i)
        masks.u[i] = mask;
    union {
        hd_row64 wide;
        hd_row32 narrow;
        hd_lanes lanes;
    } values = {0};
    for (const hd_path *party = parties; party < parties + count; party++) {
        if (collective->file == HD_PREDICATES)
            values.lanes |= hd_read_predicate(warp, party->op, collective->value) & party->lanes;
        else if (collective->file == HD_ROWS32)
            hd_merge32(&values.narrow, hd_read32(warp, party->op, collective->value), party->lanes);
        else if (collective->file == HD_ROWS64)
            hd_merge64(&values.wide, hd_read64(warp, party->op, collective->value), party->lanes);
    }
    hd_meeting meeting = {present, &masks, &values};
    uint32_t events = 0;
    for (const hd_path *party = parties; party < parties + count; party++) {
        events |= collective->perform(warp, party->op, party->lanes, &meeting, step);
        hd_place_lanes(warp, party->op + 1, party->lanes);
    }
    return events;
}

uint32_t hd_hold_meetings(hd_warp_state *warp, hd_step *step)
{
    const hd_paths *paths = hd_paths_of(warp);
    uint32_t events = 0;
    hd_lanes seen = 0;
    for (uint32_t i = 0; i < paths->parked_count;) {
        hd_path path = paths->parked[i];
        if (path.state != HD_AT_MEETING || !(path.lanes & ~seen)) {
            i++;
            continue;
        }
        uint32_t mask = mask_of(warp, path.op, hd_lowest_bit(path.lanes & ~seen));
        hd_lanes present = lanes_waiting(warp, path.op, mask);
        seen |= present;
        if (!(mask & warp->base.live & ~present))
            events |= hold(warp, path.op->detail, present, mask, step);
    }
    return events;
}
