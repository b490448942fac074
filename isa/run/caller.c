/* A warp that waits for a service, as the host's back door sees it. */
#include "isa/run/paths.h"
#include "isa/run/request.h"
#include "isa/service.h"

/* The warp stands at the fence that follows its request. */
static const hd_instruction *request_of(const hd_warp *warp)
{
    return (const hd_instruction *)warp->op - 1;
}

hd_lanes hd_calling_lanes(const hd_warp *warp)
{
    return hd_guarded_lanes((const hd_warp_state *)warp, request_of(warp));
}

hd_caller hd_caller_of(hd_warp *warp, unsigned lane)
{
    const hd_warp_state *state = (const hd_warp_state *)warp;
    const hd_instruction *op = request_of(warp);
    const hd_block *block = hd_block_of(state);
    hd_caller caller = {.warp = warp,
                        .lane = lane,
                        .service = (hd_service)op->choice[HD_REQUEST_SERVICE],
                        .per_thread_stream = op->choice[HD_REQUEST_PER_THREAD],
                        .launch = block->launch,
                        .block_index = block->placement.index,
                        .thread_index = hd_paths_of(state)->index * HD_LANES + lane,
                        .block = block->id};
    caller.thread = hd_point_at(block->launch->block, caller.thread_index);
    for (unsigned i = 0; i < op->choice[HD_REQUEST_WORDS]; i++)
        caller.words[i] = hd_read32(state, op, HD_REQUEST_RESULTS + i)->u[lane];
    return caller;
}

void hd_caller_return(const hd_caller *caller, uint64_t value)
{
    for (unsigned i = 0; i < HD_REQUEST_RESULTS; i++) {
        hd_row32 *row = hd_result((hd_warp_state *)caller->warp, request_of(caller->warp), i);
        row->u[caller->lane] = (uint32_t)(value >> 32 * i);
    }
}

void hd_caller_report(const hd_caller *caller, hd_error *report, hd_status status,
                      const char *cause)
{
    hd_fault((const hd_warp_state *)caller->warp, request_of(caller->warp), caller->lane,
             &(hd_step){.report = report}, status, "%s", cause);
}

static hd_whereabouts within(const uint8_t *bytes, uint64_t size, uint32_t offset)
{
    return offset < size ? (hd_whereabouts){size - offset, (uint8_t *)bytes + offset, 0}
                         : (hd_whereabouts){0};
}

static hd_whereabouts in_allocation(const hd_bounds *bounds, uint64_t address)
{
    const hd_range range = hd_allocation_at(bounds, address);
    return (hd_whereabouts){range.size ? range.start + range.size - address : 0, NULL, address};
}

hd_whereabouts hd_caller_locate(const hd_caller *caller, uint64_t address, bool writes)
{
    const hd_warp_state *warp = (const hd_warp_state *)caller->warp;
    const hd_launch *launch = caller->launch;
    uint32_t offset = (uint32_t)address;
    switch (address & -HD_WINDOW_BYTES) {
    case HD_SHARED_WINDOW:
        return within(hd_block_of(warp)->shared, launch->shared_bytes, offset);
    case HD_ARGUMENT_WINDOW:
        return within(launch->arguments, writes ? 0 : launch->kernel->parameter_bytes, offset);
    case HD_LOCAL_WINDOW:
        return (hd_whereabouts){offset < launch->local_bytes ? 4 - offset % 4 : 0, NULL,
                                hd_local_address(hd_local_layout_of(warp), caller->lane, offset)};
    default:
        return in_allocation(launch->bounds, address);
    }
}
