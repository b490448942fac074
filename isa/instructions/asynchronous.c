/* cp.async with its groups, prefetch, and mbarrier. isa/run/copies.c keeps what is pending. */
#include "isa/instructions/offsets.h"
#include "isa/run/copies.h"

#include <inttypes.h>

/* ---- cp.async ---- */

/* Lowering's operands. The fourth is the number of bytes to read, or a predicate for none. */
enum { DESTINATION, SOURCE, SOURCE_OFFSET, SOURCE_BYTES };
enum { PAST_L1, SIZE, IGNORES }; /* choices; lowering sets all but the first */

static uint32_t bytes_to_read(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane)
{
    if (op->choice[IGNORES])
        return hd_read_predicate(warp, op, SOURCE_BYTES) >> lane & 1 ? 0 : op->choice[SIZE];
    return hd_read32(warp, op, SOURCE_BYTES)->u[lane];
}

/* Whether the bytes are allocated. `range` remembers the allocation from lane to lane. */
static bool is_allocated(const hd_bounds *bounds, hd_range *range, uint64_t address, uint64_t size)
{
    if (!hd_range_holds(*range, address, size))
        *range = hd_allocation_at(bounds, address);
    return hd_range_holds(*range, address, size);
}

/* The usual case: every lane reads all its bytes, and from one allocation. */
static bool find_whole_sources(const hd_warp_state *warp, const hd_instruction *op, hd_copy *copy,
                               hd_access *access)
{
    const hd_row64 *sources = hd_read64(warp, op, SOURCE);
    const int64_t offset = hd_read64(warp, op, SOURCE_OFFSET)->s[0];
    const uint64_t first = sources->u[hd_lowest_bit(copy->lanes)] + (uint64_t)offset;
    const hd_lanes whole = op->choice[IGNORES]
                               ? ~hd_read_predicate(warp, op, SOURCE_BYTES)
                               : hd_lanes_with(hd_read32(warp, op, SOURCE_BYTES), copy->size);
    hd_range range = {0};
    hd_row32 offsets;
    if (copy->lanes & ~whole || !is_allocated(hd_block_of(warp)->bounds, &range, first, 1))
        return false;
    range = hd_window_around(range, first);
    if (!hd_find_offsets(&offsets, sources, true, offset, copy->lanes, range, copy->size))
        return false;
    HD_EACH_LANE(i)
        access->address[i] = range.start + offsets.u[i];
    memset(copy->kept, copy->size, sizeof copy->kept);
    access->lanes = copy->lanes;
    return true;
}

/* Only the bytes that are kept need be in bounds; a lane that keeps none reads nothing. */
static uint32_t find_sources(hd_warp_state *warp, const hd_instruction *op, hd_copy *copy,
                             hd_step *step)
{
    const hd_row64 *sources = hd_read64(warp, op, SOURCE);
    const uint64_t offset = hd_read64(warp, op, SOURCE_OFFSET)->u[0];
    hd_range range = {0};
    uint32_t events = 0;
    if (find_whole_sources(warp, op, copy, step->access))
        return 0;
    HD_EACH_BIT(lane, copy->lanes) {
        const uint64_t address = step->access->address[lane] = sources->u[lane] + offset;
        const uint32_t bytes = bytes_to_read(warp, op, lane);
        if (bytes > copy->size)
            return hd_fault(warp, op, lane, step, HD_ERROR_ILLEGAL_INSTRUCTION,
                            "cp.async of %u bytes has a source size of %u, which must not be more",
                            copy->size, bytes);
        if (!(copy->kept[lane] = (uint8_t)bytes))
            continue;
        if (address & (copy->size - 1U))
            return hd_fault(warp, op, lane, step, HD_ERROR_MISALIGNED,
                            "misaligned address: cp.async from 0x%" PRIx64 "; the address must be "
                            "a multiple of %u",
                            address, copy->size);
        step->access->lanes |= 1U << lane;
        if (!is_allocated(hd_block_of(warp)->bounds, &range, address, bytes))
            events |= hd_route_global(warp, op, lane, step, bytes);
        if (events & HD_FAULTED)
            return HD_FAULTED;
    }
    return events;
}

HD_EVENT_HANDLER(start_copy)
{
    hd_access *access = step->access;
    hd_copy copy = {.lanes = lanes, .size = op->choice[SIZE]};
    const hd_shared_use use = {"cp.async", DESTINATION, HD_LOAD, copy.size};
    uint32_t events = hd_find_shared(warp, op, lanes, step, use);
    if (events & HD_FAULTED || (events |= find_sources(warp, op, &copy, step)) & HD_FAULTED)
        return HD_FAULTED;
    if (!access->lanes) {
        HD_EACH_BIT(lane, lanes)
            memset(hd_block_of(warp)->shared + access->shared_offset[lane], 0, copy.size);
        return events;
    }
    memcpy(copy.offsets, access->shared_offset, sizeof copy.offsets);
    if (!hd_start_copy(warp, &copy))
        return hd_fault_no_memory(warp, op, step);
    access->caching = op->choice[PAST_L1] ? HD_CACHE_L2 : HD_CACHE_ALL;
    access->ticket = copy.ticket;
    return events | HD_COPIES;
}

HD_EVENT_HANDLER(commit_group)
{
    hd_commit_copies(warp);
    return 0;
}

HD_EVENT_HANDLER(wait_group)
{
    uint32_t groups = hd_read32(warp, op, 0)->u[hd_lowest_bit(lanes)];
    return hd_await_copies(warp, groups) ? HD_AWAITS_COPIES : 0;
}

HD_EVENT_HANDLER(wait_all)
{
    hd_commit_copies(warp);
    return hd_await_copies(warp, 0) ? HD_AWAITS_COPIES : 0;
}

/* ---- prefetch: a load of one sector that lands nowhere. Other addresses are passed over. ---- */

HD_EVENT_HANDLER(prefetch)
{
    hd_access *access =
        hd_start_access(step, HD_LOAD, op->choice[0] ? HD_CACHE_L2 : HD_CACHE_ALL, 1);
    hd_range range = {0};
    HD_EACH_BIT(lane, lanes) {
        access->address[lane] = hd_address_in(warp, op, 0, lane);
        if (is_allocated(hd_block_of(warp)->bounds, &range, access->address[lane], 1))
            access->lanes |= 1U << lane;
    }
    access->ticket = HD_PREFETCH_TICKET;
    return access->lanes ? HD_ACCESSED | HD_COPIES : 0;
}

/* ---- mbarrier ---- */

static uint8_t *object_of(const hd_warp_state *warp, const hd_step *step, uint64_t lane)
{
    return hd_block_of(warp)->shared + step->access->shared_offset[lane];
}

/* Lanes that name one object share a pass through the banks. */
static uint32_t find_memory(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                            hd_step *step, unsigned operand)
{
    const hd_shared_use use = {"mbarrier", operand, HD_LOAD, HD_MBARRIER_BYTES};
    return hd_find_shared(warp, op, lanes, step, use);
}

static uint32_t find_objects(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                             hd_step *step, unsigned operand)
{
    uint32_t events = find_memory(warp, op, lanes, step, operand);
    HD_EACH_BIT(lane, events & HD_FAULTED ? 0 : lanes)
        if (!hd_mbarrier_at(object_of(warp, step, lane)).is_valid)
            events |= hd_warn(warp, op, lane, step, HD_ERROR_ILLEGAL_INSTRUCTION,
                              "the mbarrier at shared address 0x%x is not initialised; put a "
                              "barrier between mbarrier.init and other threads' use of it",
                              step->access->shared_offset[lane]);
    return events;
}

HD_EVENT_HANDLER(initialise)
{
    uint32_t events = find_memory(warp, op, lanes, step, 0);
    HD_EACH_BIT(lane, events & HD_FAULTED ? 0 : lanes) {
        const uint32_t count = hd_read32(warp, op, 1)->u[lane];
        if (!count || count > HD_MAX_ARRIVALS)
            return hd_fault(warp, op, lane, step, HD_ERROR_ILLEGAL_INSTRUCTION,
                            "mbarrier.init with a count of %u; it must be 1 to %d", count,
                            HD_MAX_ARRIVALS);
        const hd_mbarrier barrier = {.is_valid = true, .expected = count, .pending = count};
        hd_mbarrier_put(object_of(warp, step, lane), barrier);
    }
    return events;
}

HD_EVENT_HANDLER(invalidate)
{
    uint32_t events = find_memory(warp, op, lanes, step, 0);
    HD_EACH_BIT(lane, events & HD_FAULTED ? 0 : lanes) {
        hd_mbarrier barrier = hd_mbarrier_at(object_of(warp, step, lane));
        barrier.is_valid = false;
        hd_mbarrier_put(object_of(warp, step, lane), barrier);
    }
    return events;
}

HD_EVENT_HANDLER(count_transactions)
{
    uint32_t events = find_objects(warp, op, lanes, step, 0);
    HD_EACH_BIT(lane, events & HD_FAULTED ? 0 : lanes) {
        const uint32_t count = hd_read32(warp, op, 1)->u[lane];
        hd_mbarrier_update(object_of(warp, step, lane), 0,
                           (int32_t)(op->choice[0] ? -count : count));
    }
    return events;
}

enum { DROPS, COUNTS }; /* choices of an arrival */
enum { ARRIVALS, TRANSACTIONS, NO_COMPLETE };

/* `counts` is NULL for one arrival. */
static uint32_t arrive(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_step *step,
                       const hd_row32 *counts)
{
    const uint32_t events = find_objects(warp, op, lanes, step, 1);
    if (events & HD_FAULTED)
        return events;
    const bool expects = op->choice[COUNTS] == TRANSACTIONS;
    hd_row64 states = {0};
    HD_EACH_BIT(lane, lanes) {
        uint8_t *object = object_of(warp, step, lane);
        hd_mbarrier barrier = hd_mbarrier_at(object);
        const uint32_t count = counts ? counts->u[lane] : 1, arrivals = expects ? 1 : count;
        if (barrier.is_valid && arrivals > barrier.pending)
            return hd_fault(warp, op, lane, step, HD_ERROR_ILLEGAL_INSTRUCTION,
                            "%u arrivals at an mbarrier that waits for %u; check the count that "
                            "it was initialised with",
                            arrivals, barrier.pending);
        hd_mbarrier_put(&states.u[lane], barrier);
        barrier.expected -= op->choice[DROPS] ? arrivals : 0;
        hd_mbarrier_put(object, barrier);
        hd_mbarrier_update(object, (int32_t)-arrivals, expects ? (int32_t)count : 0);
    }
    hd_write64(warp, op, 0, lanes, &states);
    return events;
}

HD_EVENT_HANDLER(arrive_once)
{
    return arrive(warp, op, lanes, step, NULL);
}

HD_EVENT_HANDLER(arrive_counted)
{
    return arrive(warp, op, lanes, step, hd_read32(warp, op, 2));
}

/* A block's threads share an L1, so to release it is enough that loads have landed. */
static bool refine_release(hd_decoding *decoding)
{
    decoding->op->base.drains = true;
    return true;
}

static bool refine_single(hd_decoding *decoding)
{
    return decoding->op->choice[COUNTS] == ARRIVALS && refine_release(decoding);
}

HD_EVENT_HANDLER(arrive_after_copies)
{
    const uint32_t events = find_objects(warp, op, lanes, step, 0);
    if (events & HD_FAULTED)
        return events;
    HD_EACH_BIT(lane, op->choice[0] ? 0 : lanes)
        hd_mbarrier_update(object_of(warp, step, lane), 1, 0);
    hd_copy arrival = {.lanes = lanes};
    memcpy(arrival.offsets, step->access->shared_offset, sizeof arrival.offsets);
    return hd_arrive_after_copies(warp, &arrival) ? events : hd_fault_no_memory(warp, op, step);
}

enum { BY_PARITY = 4 }; /* a choice after the pattern's */

static uint32_t miss(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_step *step)
{
    const unsigned lane = hd_lowest_bit(lanes);
    const uint32_t offset = step->access->shared_offset[lane];
    if (!hd_note_miss(warp, offset, lanes, step->clock))
        return HD_SLEEPS;
    const hd_mbarrier barrier = hd_mbarrier_at(object_of(warp, step, lane));
    return HD_SLEEPS |
           hd_warn(
               warp, op, lane, step, HD_ERROR_DEADLOCK,
               "probable deadlock: every warp of the block has long been waiting, this one for "
               "the mbarrier at shared address 0x%x, which lacks %u of its %u arrivals%s; check "
               "its count and the phase that is waited for. Ctrl-C ends the run",
               offset, barrier.pending, barrier.expected,
               barrier.transactions ? " and has transactions outstanding" : "");
}

/* try_wait may give up at any time, and here does so at once. */
HD_EVENT_HANDLER(test_phase)
{
    const uint32_t events = find_objects(warp, op, lanes, step, 1);
    if (events & HD_FAULTED)
        return events;
    hd_lanes complete = 0;
    HD_EACH_BIT(lane, lanes) {
        const unsigned phase = op->choice[BY_PARITY]
                                   ? hd_read32(warp, op, 2)->u[lane] & 1
                                   : hd_mbarrier_at(&hd_read64(warp, op, 2)->u[lane]).phase;
        complete |= (hd_lanes)(hd_mbarrier_at(object_of(warp, step, lane)).phase != phase) << lane;
    }
    hd_write_predicate(warp, op, 0, lanes, complete);
    step->sleep = 0;
    if (!complete)
        return events | miss(warp, op, lanes, step);
    hd_note_hit(warp);
    return events;
}

static bool refine_parity(hd_decoding *decoding)
{
    decoding->op->choice[BY_PARITY] = true;
    return true;
}

HD_HANDLER(pending_count)
{
    const hd_row64 *states = hd_read64(warp, op, 1);
    hd_row32 d;
    HD_EACH_LANE(i)
        d.u[i] = hd_mbarrier_at(&states->u[i]).pending;
    hd_write32(warp, op, 0, lanes, &d);
}

#define OBJECT ".shared|shared::cta|shared::cluster?.b64"
#define ARRIVE "mbarrier.arrive|arrive_drop.expect_tx|noComplete?.release|relaxed?.cta|cluster?"
#define WAIT "mbarrier.test_wait|try_wait.acquire|relaxed?.cta|cluster?" OBJECT

HD_FAMILY(
    asynchronous,
    HD_FORM("cp.async.ca|cg.shared|shared::cta.global.L2::cache_hint?.L2::64B|L2::128B|L2::256B?",
            NULL, start_copy, MEMORY, 1, 1),
    HD_FORM("cp.async.commit_group", "", commit_group, INT, 1, 1),
    HD_FORM("cp.async.wait_group", "u32", wait_group, CONTROL, 1, 1),
    HD_FORM("cp.async.wait_all", "", wait_all, CONTROL, 1, 1),
    HD_FORM("prefetch.L1|L2|L2::evict_last|L2::evict_normal.global|local?", "[]", prefetch, MEMORY,
            1, 1),
    HD_FORM("prefetchu.L1", "[]", prefetch, MEMORY, 1, 1),
    HD_FORM("cp.async.mbarrier.arrive.noinc?" OBJECT, "[]", arrive_after_copies, SHARED, 1, 1),
    HD_FORM("mbarrier.init" OBJECT, "[] u32", initialise, SHARED, 1, 1),
    HD_FORM("mbarrier.inval" OBJECT, "[]", invalidate, SHARED, 1, 1),
    HD_FORM(ARRIVE OBJECT, "=T []", arrive_once, SHARED, 1, 1, .refine = refine_single),
    HD_FORM(ARRIVE OBJECT, "=T [] u32", arrive_counted, SHARED, 1, 1, .refine = refine_release),
    HD_FORM("mbarrier.expect_tx|complete_tx.relaxed?.cta|cluster?" OBJECT, "[] u32",
            count_transactions, SHARED, 1, 1),
    HD_FORM(WAIT, "=pred [] T", test_phase, SHARED, 1, 1),
    HD_FORM(WAIT, "=pred [] T u32", test_phase, SHARED, 1, 1),
    HD_FORM(WAIT ".parity", "=pred [] u32", test_phase, SHARED, 1, 1, .refine = refine_parity),
    HD_FORM(WAIT ".parity", "=pred [] u32 u32", test_phase, SHARED, 1, 1, .refine = refine_parity),
    HD_FORM("mbarrier.pending_count.b64", "=u32 T", pending_count, INT, 2, 2));
