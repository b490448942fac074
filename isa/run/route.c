/* Works out where each lane's access goes, and finds the ones that go nowhere. */
#include "isa/run/paths.h"

#include <inttypes.h>

typedef struct {
    hd_warp_state *warp;
    const hd_instruction *op;
    hd_step *step;
    hd_access *access;
    const hd_block *block;
    uint8_t *results;
    hd_lanes served;
} routing;

uint32_t hd_find_range(const hd_bounds *bounds, uint64_t address)
{
    size_t low = 0;
    for (size_t count = bounds->count; count > 1; count -= count / 2)
        low += bounds->ranges[low + count / 2].start <= address ? count / 2 : 0;
    return (uint32_t)low;
}

hd_range hd_allocation_at(const hd_bounds *bounds, uint64_t address)
{
    const hd_range range =
        bounds->count ? bounds->ranges[hd_find_range(bounds, address)] : (hd_range){0};
    return hd_range_holds(range, address, 1) ? range : (hd_range){0};
}

static const char *verb(const routing *r)
{
    return r->access->kind == HD_LOAD ? "load" : r->access->kind == HD_STORE ? "store" : "atomic";
}

static uint64_t slack(const routing *r)
{
    return r->access->kind == HD_LOAD ? r->block->bounds->load_slack
                                      : r->block->bounds->store_slack;
}

/* How far the farthest byte lies outside the range; 0 if none does. */
static uint64_t overshoot(hd_range range, uint64_t address, uint64_t size)
{
    if (address < range.start)
        return range.start - address;
    uint64_t last = address + (size - 1) - range.start;
    return last < range.size ? 0 : hd_max(last - range.size + 1, 1);
}

static uint32_t route_global(routing *r, uint64_t lane, uint64_t address, uint64_t size)
{
    const hd_bounds *bounds = r->block->bounds;
    hd_range nearest = {0};
    uint64_t distance = UINT64_MAX;
    for (size_t first = hd_find_range(bounds, address), i = first;
         i < hd_min(first + 2, bounds->count); i++) {
        if (overshoot(bounds->ranges[i], address, size) < distance) {
            nearest = bounds->ranges[i];
            distance = overshoot(nearest, address, size);
        }
    }
    r->access->lanes |= 1U << lane;
    if (!distance)
        return 0;
    if (address < HD_HEAP_BASE || address >= HD_LOCAL_BASE || !bounds->count)
        return hd_fault(r->warp, r->op, lane, r->step, HD_ERROR_ILLEGAL_ADDRESS,
                        "illegal address: %s of %" PRIu64 " bytes at 0x%" PRIx64 ", which is not "
                        "device memory; check for a null, uninitialised or host pointer",
                        verb(r), size, address);
    /* Beside registered memory lies the host program's own. */
    bool is_near = distance <= slack(r) && nearest.start < HD_ALIAS_BASE;
    return (is_near ? hd_warn : hd_fault)(
        r->warp, r->op, lane, r->step, HD_ERROR_ILLEGAL_ADDRESS,
        "%s: %s of %" PRIu64 " bytes at 0x%" PRIx64 " reaches %" PRIu64 " bytes %s the allocation "
        "of %" PRIu64 " bytes at 0x%" PRIx64 "; check the index, and that the memory was not freed",
        is_near ? "out of bounds" : "illegal address", verb(r), size, address, distance,
        address < nearest.start ? "before" : "past", nearest.size, nearest.start);
}

static uint32_t route_shared(routing *r, uint64_t lane, uint32_t offset)
{
    hd_access *access = r->access;
    size_t size = access->size;
    uint8_t *result = r->results + lane * size;
    uint64_t distance = overshoot((hd_range){0, r->block->shared_bytes}, offset, size);
    r->served |= 1U << lane;
    if (distance) {
        bool is_near = distance <= slack(r);
        memset(result, 0, size);
        return (is_near ? hd_warn : hd_fault)(
            r->warp, r->op, lane, r->step, HD_ERROR_ILLEGAL_ADDRESS,
            "%s: %s of %zu bytes at shared address 0x%x, but the block has %u bytes of shared "
            "memory; check the index and the launch's dynamic shared size",
            is_near ? "out of bounds" : "illegal address", verb(r), size, offset,
            r->block->shared_bytes);
    }
    uint8_t *memory = r->block->shared + offset;
    const uint8_t *operand = access->data + lane * size * access->operands;
    access->shared_lanes |= 1U << lane;
    access->shared_offset[lane] = offset;
    if (access->kind == HD_LOAD)
        memcpy(result, memory, size);
    else if (access->kind == HD_STORE)
        memcpy(memory, operand, size);
    else
        hd_atomic_apply(access->atomic | HD_ATOMIC_IN_SHARED, access->size, memory, operand,
                        result);
    return 0;
}

static uint32_t route_local(routing *r, uint64_t lane, uint32_t offset)
{
    uint32_t limit = r->block->launch->local_bytes;
    if (r->access->kind >= HD_ATOMIC)
        return hd_fault(r->warp, r->op, lane, r->step, HD_ERROR_ILLEGAL_ADDRESS,
                        "illegal address: atomic at local address 0x%x; atomics work only on "
                        "global and shared memory",
                        offset);
    if ((uint64_t)offset + r->access->size > limit)
        return hd_fault(r->warp, r->op, lane, r->step, HD_ERROR_ILLEGAL_ADDRESS,
                        "illegal address: %s of %u bytes at local address 0x%x, but the thread has "
                        "%u bytes of local memory; check the index",
                        verb(r), r->access->size, offset, limit);
    r->access->address[lane] = hd_local_address(hd_local_layout_of(r->warp), lane, offset);
    r->access->lanes |= 1U << lane;
    r->access->local_lanes |= 1U << lane;
    return 0;
}

static uint32_t route_argument(routing *r, uint64_t lane, uint32_t offset)
{
    const hd_launch *launch = r->block->launch;
    size_t size = r->access->size;
    if (r->access->kind != HD_LOAD || offset + size > launch->kernel->parameter_bytes)
        return hd_fault(
            r->warp, r->op, lane, r->step, HD_ERROR_ILLEGAL_ADDRESS,
            "illegal address: %s of %zu bytes at parameter address 0x%x; the kernel has "
            "%u bytes of parameters, and can only read them",
            verb(r), size, offset, launch->kernel->parameter_bytes);
    memcpy(r->results + lane * size, launch->arguments + offset, size);
    r->served |= 1U << lane;
    return 0;
}

static hd_space space_of(uint64_t generic_address)
{
    uint64_t window = generic_address & -HD_WINDOW_BYTES;
    if (window == HD_SHARED_WINDOW)
        return HD_SHARED;
    return window == HD_LOCAL_WINDOW      ? HD_LOCAL
           : window == HD_ARGUMENT_WINDOW ? HD_PARAM
                                          : HD_GLOBAL;
}

static uint32_t route_lane(routing *r, uint64_t lane)
{
    uint64_t address = r->access->address[lane];
    unsigned size = r->access->size;
    if (address & (size - 1))
        return hd_fault(r->warp, r->op, lane, r->step, HD_ERROR_MISALIGNED,
                        "misaligned address: %s of %u bytes at 0x%" PRIx64 "; the address must be "
                        "a multiple of %u, so check pointer casts and offsets",
                        verb(r), size, address, size);
    hd_space space = (hd_space)r->op->choice[HD_ACCESS_SPACE];
    switch (space == HD_GENERIC ? space_of(address) : space) {
    case HD_SHARED:
        return route_shared(r, lane, (uint32_t)address);
    case HD_LOCAL:
        return route_local(r, lane, (uint32_t)address);
    case HD_PARAM:
        return route_argument(r, lane, (uint32_t)address);
    default:
        return route_global(r, lane, address, size);
    }
}

uint32_t hd_route(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_step *step,
                  uint8_t *results, hd_lanes *served)
{
    routing r = {warp, op, step, step->access, hd_block_of(warp), results, 0};
    uint32_t events = 0;
    HD_EACH_BIT(lane, lanes) {
        events |= route_lane(&r, lane);
        if (events & HD_FAULTED)
            return HD_FAULTED;
    }
    *served = r.served;
    return r.access->lanes | r.access->shared_lanes ? events | HD_ACCESSED : events;
}

uint32_t hd_route_global(hd_warp_state *warp, const hd_instruction *op, uint64_t lane,
                         hd_step *step, unsigned size)
{
    routing r = {warp, op, step, step->access, hd_block_of(warp), NULL, 0};
    return route_global(&r, lane, r.access->address[lane], size);
}

uint32_t hd_route_shared(const hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                         hd_step *step, hd_shared_use use)
{
    const uint32_t bytes = hd_block_of(warp)->shared_bytes;
    hd_access *access = step->access;
    HD_EACH_BIT(lane, lanes) {
        uint64_t offset = hd_address_in(warp, op, use.operand, lane);
        offset = op->choice[HD_ADDRESS_IS_GENERIC] ? offset - HD_SHARED_WINDOW : (uint32_t)offset;
        if (offset >= bytes || bytes - offset < use.size)
            return hd_fault(warp, op, lane, step, HD_ERROR_ILLEGAL_ADDRESS,
                            "illegal address: these %u bytes of %s are not within the block's %u "
                            "bytes of shared memory; check the index, and the state space",
                            use.size, use.opcode, bytes);
        if (offset & (use.size - 1))
            return hd_fault(warp, op, lane, step, HD_ERROR_MISALIGNED,
                            "misaligned address: %s at shared address 0x%x; the address must be a "
                            "multiple of %u",
                            use.opcode, (uint32_t)offset, use.size);
        access->shared_offset[lane] = (uint32_t)offset;
    }
    return HD_ACCESSED;
}
