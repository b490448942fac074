/* Where a scheduler's cycles go when it issues nothing.
 *
 * Such a gap is booked once, when a warp ends it, and to that warp: it is the one whose wait the
 * others could not hide. A warp's waits end in a fixed order (whatever its last instruction held it
 * for, loads, other operands, its unit, room in a pipe), so the gap splits at the ends of those. */
#include "components/cluster/sm_profile.h"

#include <stdlib.h>

/* The cycles that are still to be explained. */
typedef struct {
    hd_cycle start, end;
} gap;

/* Takes those before `until`, and returns how many they are. */
static inline uint64_t take(gap *g, hd_cycle until)
{
    hd_cycle start = g->start;
    g->start = hd_max(start, hd_min(until, g->end));
    return g->start - start;
}

static uint32_t launch_name(uint64_t id, hd_account account)
{
    return (uint32_t)id * HD_ACCOUNTS + account;
}

/* `otherwise` stands in for an operation whose launch has ended. */
static inline hd_op_profile *find(const sm_state *s, op_name name, hd_op_profile *otherwise)
{
    hd_account account = name.launch % HD_ACCOUNTS;
    const hd_launch_profile *launch = &s->profile->launches[account];
    bool lasts = launch_name(launch->id, account) == name.launch && name.index < launch->op_count;
    return lasts ? &launch->ops[name.index] : otherwise;
}

/* ---- A warp's waits, in order */

static void charge_hold(hd_op_profile *ops, const warp_waits *waits, uint64_t cycles)
{
    hd_op_profile *holder = &ops[waits->holder];
    if (waits->held_by == HELD_BY_BARRIER)
        holder->barrier += cycles;
    else if (waits->held_by == HELD_BY_FENCE)
        holder->fence += cycles;
    else
        holder->branch += cycles;
}

static void charge_loads(sm_state *s, uint64_t slot, hd_op_profile *waiter, gap *g)
{
    warp_waits *waits = &s->profile->warps[slot];
    if (HD_UNLIKELY(s->awaits_load & hd_bit(slot))) {
        uint64_t cycles = take(g, HD_NEVER);
        waiter->memory_dependency += cycles;
        waits->owed += cycles;
    } else if (waits->load.until > g->start) {
        uint64_t cycles = take(g, waits->load.until);
        waiter->memory_dependency += cycles;
        find(s, waits->load.op, waiter)->caused += cycles;
    }
}

static uint16_t latest_source(const hd_cycle *scoreboard, const hd_op *op)
{
    uint16_t latest = op->sources[0];
    for (size_t i = 1; i < HD_COUNT(op->sources); i++)
        latest = scoreboard[op->sources[i]] > scoreboard[latest] ? op->sources[i] : latest;
    for (const uint16_t *entry = op->more_sources; entry && *entry; entry++)
        latest = scoreboard[*entry] > scoreboard[latest] ? *entry : latest;
    return latest;
}

static void charge_operands(sm_state *s, uint64_t slot, hd_op_profile *waiter, gap *g)
{
    const sm_warp *warp = &s->warps[slot];
    uint16_t entry = latest_source(warp->scoreboard, warp->warp->op);
    uint64_t cycles = take(g, warp->scoreboard[entry] + s->timing[warp->warp->op->cost].lead);
    if (!cycles)
        return;
    const warp_waits *waits = &s->profile->warps[slot];
    const op_delay *shared = &waits->shared_results[entry];
    /* The first test saves most reads of a line that the host no longer has in its cache. */
    if (warp->scoreboard[entry] <= waits->plain_from && shared->until == warp->scoreboard[entry]) {
        waiter->shared_dependency += cycles;
        find(s, shared->op, waiter)->caused += cycles;
    } else {
        waiter->execution_dependency += cycles;
    }
}

/* Shares the cycles before `until` among those who kept the pipe full in each, and returns their
 * number. The earliest user that is remembered answers for those before it. */
static inline uint64_t charge_pipe(sm_state *s, const pipe_history *pipe, hd_op_profile *waiter,
                                   gap *g, hd_cycle until)
{
    hd_cycle start = g->start;
    uint64_t cycles = take(g, until);
    hd_cycle end = g->start;
    for (uint32_t age = 1; end > start; age++) {
        const op_delay *user = &pipe->users[(pipe->count - age) % PIPE_HISTORY];
        const op_delay *before = &pipe->users[(pipe->count - age - 1) % PIPE_HISTORY];
        hd_cycle from = age < PIPE_HISTORY ? hd_max(start, before->until) : start;
        if (from < end) {
            find(s, user->op, waiter)->caused += end - from;
            end = from;
        }
    }
    return cycles;
}

static void charge_unit(sm_state *s, const sm_subcore *subcore, uint64_t slot,
                        hd_op_profile *waiter, gap *g)
{
    const hd_sm_profile *profile = s->profile;
    unsigned unit = hd_next_unit(s, slot);
    waiter->unit_busy += take(g, unit < UNIT_SHARED ? HD_NEVER : subcore->unit_at[unit]);
    if (unit == UNIT_MEMORY)
        waiter->memory_pipe_full +=
            charge_pipe(s, &profile->memory_pipe, waiter, g,
                        hd_is_queue_full(s) ? HD_NEVER : profile->queue_full_until);
    if (g->start < g->end)
        waiter->shared_pipe_full += charge_pipe(s, &profile->shared_pipe, waiter, g, HD_NEVER);
}

static gap unbooked(const sm_state *s, size_t subcore, hd_cycle end)
{
    return (gap){hd_max(s->subcores[subcore].issue_at, s->profile->booked[subcore]), end};
}

void hd_profile_gap(sm_state *s, const sm_subcore *subcore, uint64_t slot, hd_cycle end)
{
    gap g = unbooked(s, s->subcore_of[slot], end);
    hd_op_profile *ops = s->profile->launches[s->warps[slot].account].ops;
    const warp_waits *waits = &s->profile->warps[slot];
    if (waits->held_until > g.start)
        charge_hold(ops, waits, take(&g, waits->held_until));
    if (g.start >= g.end)
        return;
    hd_op_profile *waiter = &ops[s->warps[slot].warp->op->index];
    charge_loads(s, slot, waiter, &g);
    if (g.start < g.end)
        charge_operands(s, slot, waiter, &g);
    if (g.start < g.end)
        charge_unit(s, subcore, slot, waiter, &g);
}

/* ---- Gaps that no warp ends */

void hd_sm_settle_profile(hd_component *sm, hd_cycle now)
{
    sm_state *s = (sm_state *)sm;
    hd_sm_profile *profile = s->profile;
    for (size_t i = 0; i < s->param.subcores; i++) {
        if (profile->running & s->subcores[i].warps)
            continue;
        gap g = unbooked(s, i, now);
        uint64_t cycles = take(&g, now);
        profile->booked[i] = g.start;
        if (profile->running)
            profile->launches[s->warps[hd_lowest_bit(profile->running)].account].no_warp += cycles;
    }
}

static uint64_t oldest_of(const sm_state *s, uint64_t warps)
{
    uint64_t oldest = hd_lowest_bit(warps);
    HD_EACH_BIT(slot, warps)
        oldest = hd_rank_of(s, slot) < hd_rank_of(s, oldest) ? slot : oldest;
    return oldest;
}

/* The oldest warp of each scheduler among `warps` stands in for the one that would end its gap. */
static void cut_gaps(sm_state *s, uint64_t warps, hd_cycle end)
{
    hd_sm_settle_profile(&s->component, end);
    for (size_t i = 0; i < s->param.subcores; i++) {
        const sm_subcore *subcore = &s->subcores[i];
        uint64_t waiting = s->profile->running & subcore->warps;
        if (waiting && (warps & subcore->warps)) {
            hd_profile_gap(s, subcore, oldest_of(s, waiting), end);
            s->profile->booked[i] = hd_max(s->profile->booked[i], end);
            HD_EACH_BIT(slot, waiting)
                s->profile->warps[slot].plain_from =
                    hd_max(s->profile->warps[slot].plain_from, end);
        }
    }
}

void hd_sm_end_profile(hd_component *sm, hd_cycle now)
{
    cut_gaps((sm_state *)sm, UINT64_MAX, now);
}

/* ---- Noting what warps wait for */

static bool start_warp(warp_waits *waits, const hd_block *block, hd_cycle first)
{
    uint32_t entries = block->launch->kernel->scoreboard_entries;
    if (entries > waits->capacity) {
        op_delay *larger = reallocarray(waits->shared_results, entries, sizeof *larger);
        if (!larger)
            return false;
        waits->shared_results = larger;
        waits->capacity = entries;
    }
    memset(waits->shared_results, 0, entries * sizeof *waits->shared_results);
    *waits = (warp_waits){.plain_from = first,
                          .launch = launch_name(block->launch->id, block->account),
                          .capacity = waits->capacity,
                          .shared_results = waits->shared_results};
    return true;
}

void hd_profile_block(sm_state *s, const hd_block *block)
{
    const hd_kernel *kernel = block->launch->kernel;
    hd_launch_profile *launch = &s->profile->launches[block->account];
    launch->id = block->launch->id;
    bool ok = hd_launch_profile_reach(launch, kernel->source->count_ops(kernel));
    HD_EACH_BIT(slot, block->slots)
        ok = ok && start_warp(&s->profile->warps[slot], block, s->component.now + 1);
    if (!ok) {
        hd_profile_no_memory(s);
        return;
    }
    /* A new warp may end a gap, but cannot explain the part from before it came. */
    cut_gaps(s, block->slots, s->component.now + 1);
    s->profile->running |= block->slots;
}

void hd_profile_sync(sm_state *s, uint64_t slot, uint32_t events)
{
    hd_sm_profile *profile = s->profile;
    warp_waits *waits = &profile->warps[slot];
    const sm_warp *warp = &s->warps[slot];
    if (events & HD_EXITED) {
        hd_sm_settle_profile(&s->component, s->component.now + 1);
        profile->running &= ~hd_bit(slot);
    } else if (s->awaits_fence & hd_bit(slot)) {
        waits->held_until = HD_NEVER;
        waits->held_by = HELD_BY_FENCE;
    } else if (events & HD_WAITS) {
        waits->held_until = HD_NEVER;
        waits->held_by = HELD_BY_BARRIER;
    }
    if (events & HD_WAKES)
        HD_EACH_BIT(index, s->step.woken)
            profile->warps[warp->block->placement.slot[index]].held_until = s->released_at;
}

void hd_profile_fence(sm_state *s, uint64_t slot)
{
    s->profile->warps[slot].held_until = hd_max(s->component.now, s->warps[slot].not_before);
}

void hd_profile_awaited(sm_state *s, const sm_flight *flight)
{
    warp_waits *waits = &s->profile->warps[flight->slot];
    if (s->awaits_load & hd_bit(flight->slot))
        return;
    hd_cycle ready = s->component.now + (flight->ticket ? 0 : flight->passes_after);
    waits->load = hd_delay_by(s, flight->slot, flight->op, ready);
    waits->plain_from = hd_max(waits->plain_from, ready);
    hd_profile_of(s, flight->slot, flight->op)->caused += waits->owed;
    waits->owed = 0;
}
