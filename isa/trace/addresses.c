#include "isa/trace/addresses.h"

#include "base/bits.h"
#include "isa/trace/trace.h"

/* Shared and local memory each appear in a window of this size, aligned to it. */
enum { WINDOW = 1 << 24, WORD = sizeof(uint32_t) };

static void unpack(const hd_record *record, uint64_t *address)
{
    if (record->is_strided && record->lanes == HD_ALL_LANES) {
        uint64_t next = record->address[0], stride = record->address[1];
        for (size_t lane = 0; lane < HD_LANES; lane++, next += stride)
            address[lane] = next;
        return;
    }
    for (size_t lane = 0; lane < HD_LANES; lane++)
        address[lane] = 0;
    size_t rank = 0;
    HD_EACH_BIT(lane, record->words ? record->lanes : 0) {
        address[lane] = record->is_strided ? record->address[0] + rank * record->address[1]
                                           : record->address[rank];
        rank++;
    }
}

static hd_lanes lanes_in_window(const uint64_t *address, uint64_t window)
{
    hd_lanes lanes = 0;
    for (size_t lane = 0; window && lane < HD_LANES; lane++)
        lanes |= (hd_lanes)(address[lane] - window < WINDOW) << lane;
    return lanes;
}

void hd_record_access(const hd_record *record, const hd_address_view *view, hd_access *access)
{
    const hd_sass *sass = record->sass;
    uint64_t address[HD_LANES], aligned = -(uint64_t)sass->size;
    unpack(record, address);
    hd_lanes lanes = record->lanes & sass->address_lanes;
    hd_lanes shared = sass->space == HD_SASS_SHARED ? lanes : 0;
    hd_lanes local = sass->space == HD_SASS_LOCAL ? lanes : 0;
    if (sass->space == HD_SASS_GENERIC) {
        shared = lanes & lanes_in_window(address, view->shared_window);
        if (sass->kind < HD_ATOMIC)
            local = lanes & ~shared & lanes_in_window(address, view->local_window);
    }
    access->shared_lanes = shared;
    access->lanes = lanes & ~shared;
    access->local_lanes = local;
    access->kind = sass->kind;
    access->caching = sass->caching;
    access->size = sass->size;
    access->operands = sass->operands;
    access->atomic = 0; /* without data, one operation is as good as another */

    if (shared)
        for (size_t lane = 0; lane < HD_LANES; lane++)
            access->shared_offset[lane] = (uint32_t)(address[lane] & aligned & (WINDOW - 1));
    if (access->lanes)
        for (size_t lane = 0; lane < HD_LANES; lane++)
            access->address[lane] = HD_HEAP_BASE + (address[lane] & aligned & (HD_TRACE_SPAN - 1));
    HD_EACH_BIT(lane, local) {
        uint64_t offset = address[lane] & aligned & view->local_mask;
        access->address[lane] =
            view->local_base + offset / WORD * view->local_stride + lane * WORD + offset % WORD;
    }
}
