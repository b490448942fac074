/* Handlers for .sync.aligned instructions, which the 32 lanes of a warp perform as one. */
#pragma once

#include "isa/run/paths.h"

/* Defines the handler `name`, and `name`_refine for its row. The body that follows sees `warp`,
 * `op` and `step`, and gives the step's events. Lanes that come early wait for the others; a
 * meeting calls `name`_perform for each path, and the one with the first lane does the work. */
#define HD_ALIGNED_HANDLER(name, opcode)                                                          \
    static uint32_t name##_work(hd_warp_state *warp, const hd_instruction *op, hd_step *step);    \
    static uint32_t name##_perform(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, \
                                   const hd_meeting *meeting, hd_step *step)                      \
    {                                                                                             \
        if (meeting->present != HD_ALL_LANES)                                                     \
            return hd_fault_partial_warp(warp, op, meeting->present, step, opcode);               \
        return lanes & 1 ? name##_work(warp, op, step) : 0;                                       \
    }                                                                                             \
    HD_CONTROL_HANDLER(name)                                                                      \
    {                                                                                             \
        if (HD_UNLIKELY(lanes != warp->base.live))                                                \
            return hd_park(warp, op, lanes, HD_AT_MEETING, step);                                 \
        uint32_t events = name##_perform(warp, op, lanes, &(hd_meeting){.present = lanes}, step); \
        return events & HD_FAULTED ? events : hd_advance(warp, op + 1, events, step);             \
    }                                                                                             \
    static bool name##_refine(hd_decoding *decoding)                                              \
    {                                                                                             \
        static const hd_collective collective = {0, HD_WHOLE_WARP, HD_FILES, name##_perform};     \
        decoding->op->detail = &collective;                                                       \
        return true;                                                                              \
    }                                                                                             \
    static uint32_t name##_work(hd_warp_state *warp, const hd_instruction *op,                    \
                                hd_step *step HD_UNUSED)
