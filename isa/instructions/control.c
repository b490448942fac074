/* Branches, calls, the stack, and barriers. Where lanes part, isa/run/paths.c takes over. */
#include "isa/run/paths.h"

#include <inttypes.h>

HD_INLINE uint32_t note_iteration(hd_warp_state *warp, hd_loop loop, uint32_t events)
{
    if (loop && warp->base.active != warp->base.live && !(events & HD_FAULTED))
        hd_note_iteration(warp, loop);
    return events;
}

HD_CONTROL_HANDLER(branch)
{
    uint32_t events = lanes == warp->base.active ? hd_advance(warp, op->detail, HD_JUMPED, step)
                                                 : hd_branch(warp, op, lanes, step);
    return note_iteration(warp, (hd_loop)op->choice[HD_LOOP_CHOICE], events);
}

/* Stands for a branch that ptxas would turn into guards, so fetching goes straight on. */
HD_CONTROL_HANDLER(skip)
{
    return lanes == warp->base.active ? hd_advance(warp, op->detail, 0, step)
                                      : hd_branch(warp, op, lanes, step) & ~(uint32_t)HD_JUMPED;
}

HD_CONTROL_HANDLER(branch_indexed)
{
    const hd_row32 *index = hd_read32(warp, op, 0);
    hd_row64 keys;
    HD_EACH_LANE(i)
        keys.u[i] = index->u[i];
    uint32_t events = hd_dispatch(warp, op, lanes, &keys, false, step);
    return note_iteration(warp, (hd_loop)op->choice[HD_LOOP_CHOICE], events);
}

HD_CONTROL_HANDLER(call)
{
    return hd_dispatch(warp, op, lanes, hd_read64(warp, op, 0), true, step);
}

HD_CONTROL_HANDLER(return_from_call)
{
    return hd_return(warp, op, lanes, step);
}

HD_CONTROL_HANDLER(exit_thread)
{
    return hd_exit(warp, op, lanes, step);
}

HD_EVENT_HANDLER(trap)
{
    return hd_fault(warp, op, hd_lowest_bit(lanes), step, HD_ERROR_TRAP,
                    "the kernel stopped itself with %s; look at the condition that leads here",
                    op->choice[0] ? "brkpt" : "trap");
}

/* See isa/service.h. */
HD_EVENT_HANDLER(request_service)
{
    return HD_REQUESTS | HD_WAITS;
}

/* The whole warp sleeps, as long as the lane that asks for least. */
HD_EVENT_HANDLER(nanosleep_step)
{
    enum { LONGEST = 1000000, PER_SECOND = 1000000000 };
    uint64_t nanoseconds = LONGEST;
    HD_EACH_BIT(i, lanes)
        nanoseconds = hd_min(nanoseconds, hd_read32(warp, op, 0)->u[i]);
    step->sleep = (uint32_t)hd_div_ceil(nanoseconds * step->clock_hz, PER_SECOND);
    return HD_SLEEPS;
}

/* No monitor counts pmevent. A kernel starts only once those that it depends on have ended, which
 * is all that griddepcontrol can ask for. */
HD_EVENT_HANDLER(nothing)
{
    return 0;
}

/* ---- The stack, which grows upward in local memory ---- */

HD_EVENT_HANDLER(allocate)
{
    const hd_row32 *top = hd_read32(warp, op, 1);
    const bool is_wide = op->types[0] == HD_U64;
    uint64_t alignment = hd_max((uint64_t)op->offset, 8);
    uint32_t limit = hd_block_of(warp)->launch->local_bytes;
    hd_row64 start = {0};
    hd_row32 short_start = {0}, end = {0};
    HD_EACH_BIT(i, lanes) {
        uint64_t size = is_wide ? hd_read64(warp, op, 3)->u[i] : hd_read32(warp, op, 3)->u[i];
        start.u[i] = (top->u[i] + alignment - 1) & -alignment;
        if (size > limit || start.u[i] + size > limit)
            return hd_fault(warp, op, i, step, HD_ERROR_STACK_OVERFLOW,
                            "stack overflow: %" PRIu64 " more bytes do not fit above the %u of %u "
                            "in use; recurse less, or raise cudaLimitStackSize",
                            size, top->u[i], limit);
        short_start.u[i] = (uint32_t)start.u[i];
        end.u[i] = (uint32_t)(start.u[i] + size);
    }
    if (is_wide)
        hd_write64(warp, op, 2, lanes, &start);
    else
        hd_write32(warp, op, 2, lanes, &short_start);
    hd_write32(warp, op, 0, lanes, &end);
    return 0;
}

static bool refine_allocate(hd_decoding *decoding)
{
    uint64_t alignment = decoding->constants >> 4 & 1 ? decoding->value[4] : 8;
    decoding->op->offset = (int64_t)alignment;
    return hd_count_bits(alignment) == 1;
}

/* ---- Barriers ---- */

enum { BARRIER, THREADS, VOTE };             /* operands */
enum { SYNC, ARRIVE, REDUCE, OWN, CLUSTER }; /* choice 0; the last two have barriers of their own */

HD_CONTROL_HANDLER(barrier)
{
    hd_paths *paths = hd_paths_of(warp);
    unsigned first = hd_lowest_bit(lanes);
    hd_arrival arrival = {.barrier = hd_read32(warp, op, BARRIER)->u[first],
                          .threads = hd_read32(warp, op, THREADS)->u[first],
                          .waits = op->choice[0] != ARRIVE && op->choice[0] != CLUSTER};
    if (HD_UNLIKELY(arrival.barrier >= HD_BARRIERS || arrival.threads % HD_LANES) &&
        op->choice[0] < OWN)
        return hd_fault(warp, op, first, step, HD_ERROR_ILLEGAL_INSTRUCTION,
                        "barrier %u with %u threads; the number must be below %d, and the threads "
                        "a multiple of %d",
                        arrival.barrier, arrival.threads, HD_BARRIERS, HD_LANES);
    if (op->choice[0] == REDUCE) {
        arrival.voters = hd_count_bits(lanes);
        arrival.votes = hd_count_bits(hd_read_predicate(warp, op, VOTE) & lanes);
    }
    if (HD_LIKELY(lanes == warp->base.live)) {
        paths->last_barrier = op;
        return hd_advance(warp, op + 1, hd_barrier_arrive(warp, &arrival, step), step);
    }

    if (!hd_lanes_at_barrier(paths))
        paths->arrival = (hd_arrival){.barrier = arrival.barrier};
    if (paths->arrival.barrier != arrival.barrier)
        return hd_fault(
            warp, op, first, step, HD_ERROR_DEADLOCK,
            "deadlock: it is at barrier %u while lanes of its warp are at barrier %u on "
            "line %u; a warp's threads must use the same barrier",
            arrival.barrier, paths->arrival.barrier, paths->last_barrier->base.line);
    arrival.voters += paths->arrival.voters;
    arrival.votes += paths->arrival.votes;
    paths->arrival = arrival;
    paths->last_barrier = op;
    return hd_park(warp, op, lanes, HD_AT_BARRIER, step);
}

HD_EVENT_HANDLER(await_cluster)
{
    hd_paths_of(warp)->last_barrier = op;
    return hd_barrier_wait(warp, HD_CLUSTER_BARRIER);
}

HD_HANDLER(count_votes)
{
    hd_write_word(warp, op, 0, lanes, hd_paths_of(warp)->votes);
}

HD_HANDLER(combine_votes)
{
    const hd_paths *paths = hd_paths_of(warp);
    bool value = op->choice[2] ? paths->votes > 0 : paths->votes == paths->voters;
    hd_write_predicate(warp, op, 0, lanes, -(hd_lanes)value);
}

HD_FAMILY(control, HD_FORM("bra.uni?", NULL, branch, CONTROL, 1, 1),
          HD_FORM("brx.idx.uni?", NULL, branch_indexed, CONTROL, 1, 1),
          HD_FORM("call.uni?", NULL, call, CONTROL, 1, 1),
          HD_FORM("ret.uni?", NULL, return_from_call, CONTROL, 1, 1),
          HD_FORM("exit", NULL, exit_thread, CONTROL, 1, 1),
          HD_FORM("trap|brkpt", NULL, trap, CONTROL, 1, 1),
          HD_FORM("nanosleep.u32", "u32", nanosleep_step, CONTROL, 1, 1),
          HD_FORM("griddepcontrol.launch_dependents|wait", "", nothing, CONTROL, 1, 1),
          HD_FORM("pmevent.mask?", "u32", nothing, INT, 1, 1),
          HD_FORM("alloca.u32|u64", "=stack stack =T T", allocate, INT, 2, 2,
                  .refine = refine_allocate),
          HD_FORM("alloca.u32|u64", "=stack stack =T T u32", allocate, INT, 2, 2,
                  .refine = refine_allocate),
          HD_FORM("bar|barrier.cta?.sync|arrive.aligned?", NULL, barrier, CONTROL, 1, 1),
          HD_FORM("bar|barrier.cta?.red.popc.aligned?.u32", NULL, count_votes, SPECIAL, 1, 1),
          HD_FORM("bar|barrier.cta?.red.and|or.aligned?.pred", NULL, combine_votes, SPECIAL, 1, 1),
          HD_FORM("barrier.cluster.arrive.release|relaxed?.aligned?", NULL, barrier, CONTROL, 1, 1),
          HD_FORM("barrier.cluster.wait.acquire?.aligned?", "", await_cluster, CONTROL, 1, 1),
          HD_FORM("<skip>", NULL, skip, SPECIAL, 1, 1),
          HD_FORM("<request>", NULL, request_service, CONTROL, 1, 1),
          HD_FORM("<barrier>.sync|arrive|red|own|cluster", NULL, barrier, CONTROL, 1, 1));
