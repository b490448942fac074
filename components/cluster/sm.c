/* The SM's pipeline: subcores that each issue one instruction a cycle, in order within a warp, when
 * the scoreboard and the unit allow. An instruction computes as it issues; the scoreboard then
 * holds its dependants back. A warp that must wait is put aside until that cycle, and costs
 * nothing. Not modelled: register banks, and the cycle that a result takes to another unit. */
#include "components/cluster/sm_profile.h"
#include "components/cluster/texture_unit.h"
#include "ports/solo.h"

enum { TENSOR_STEP_LATENCY = 2 }; /* on V100, A100 and H200 alike */

static void set_timing(sm_state *s)
{
#define TIMING(cost, unit, latency, interval, pause)                                \
    s->timing[cost] = (sm_timing)                                                   \
    {                                                                               \
        (uint16_t)(latency), (uint16_t)(interval), (uint16_t)(pause), 0, unit, unit \
    }
    const __typeof__(s->param) *p = &s->param;
    TIMING(HD_COST_INT, UNIT_INT, p->int_latency, p->int_interval, 0);
    TIMING(HD_COST_INT_MUL, UNIT_FP32, p->int_mul_latency, p->fp32_interval, 0);
    TIMING(HD_COST_FP16, UNIT_FP16, p->fp16_latency, p->fp16_interval, 0);
    TIMING(HD_COST_FP32, UNIT_FP32, p->fp32_latency, p->fp32_interval, 0);
    TIMING(HD_COST_FP64, UNIT_FP64, p->fp64_latency, p->fp64_interval, 0);
    TIMING(HD_COST_SFU, UNIT_SFU, p->sfu_latency, p->sfu_interval, 0);
    TIMING(HD_COST_CONVERT, UNIT_SFU, p->convert_latency, p->sfu_interval, 0);
    TIMING(HD_COST_POPC, UNIT_SFU, p->popc_latency, p->sfu_interval, 0);
    TIMING(HD_COST_TENSOR, UNIT_TENSOR, p->tensor_latency, p->tensor_interval, 0);
    TIMING(HD_COST_SPECIAL, UNIT_CONTROL, p->special_latency, p->int_interval, 0);
    TIMING(HD_COST_CONTROL, UNIT_CONTROL, p->control_latency, p->int_interval,
           p->control_latency - 1);
    TIMING(HD_COST_SHUFFLE, UNIT_SHARED, p->shuffle_latency, p->lsu_interval, 0);
    TIMING(HD_COST_SHARED, UNIT_SHARED, p->int_latency, p->lsu_interval, 0);
    TIMING(HD_COST_MEMORY, UNIT_MEMORY, p->int_latency, p->lsu_interval, 0);
#undef TIMING
    s->timing[HD_COST_CONTROL].lead = (uint16_t)p->guard_latency;
    if (p->int_mul_interval > p->fp32_interval) {
        s->timing[HD_COST_INT_MUL].unit = UNIT_INT_MUL;
        s->timing[HD_COST_INT_MUL].interval = (uint16_t)p->int_mul_interval;
    }
}

static bool sm_init(void *self, const void *setup, hd_arena *arena)
{
    sm_state *s = self;
    set_timing(s);
    s->far_due = HD_NEVER;
    s->ages = hd_ages_by_slot();
    for (size_t slot = 0; slot < HD_MAX_WARPS; slot++) {
        s->subcore_of[slot] = (uint8_t)(slot % s->param.subcores);
        s->subcores[s->subcore_of[slot]].scheduler.warps |= hd_bit(slot);
    }
    if (!hd_residents_init(&s->residents, setup, arena))
        return false;
    s->step = (hd_step){.clock_hz = s->component.clock->hz, .report = s->residents.notice};
    return hd_lsu_init(s, arena);
}

static void sm_release(void *self)
{
    sm_state *s = self;
    hd_residents_release(&s->residents);
    hd_texture_release(s);
    if (s->profile)
        hd_profile_release(s);
}

/* ---- Waiting */

static __attribute__((noinline)) void park_far(sm_state *s, uint64_t warps, hd_cycle until)
{
    s->far |= warps;
    s->far_due = hd_min(s->far_due, until);
    HD_EACH_BIT(slot, warps)
        s->warps[slot].not_before = until;
}

/* `until` is after now. */
static inline void park(sm_state *s, uint64_t warps, hd_cycle until)
{
    if (HD_UNLIKELY(until - s->component.now >= WHEEL)) {
        park_far(s, warps, until);
        return;
    }
    s->wheel[until % WHEEL] |= warps;
    s->wheel_used |= hd_bit(until % WHEEL);
}

static __attribute__((noinline)) void unpark_far(sm_state *s, hd_cycle now)
{
    s->far_due = HD_NEVER;
    HD_EACH_BIT(slot, s->far) {
        if (s->warps[slot].not_before > now) {
            s->far_due = hd_min(s->far_due, s->warps[slot].not_before);
        } else {
            s->far &= ~hd_bit(slot);
            s->ready |= hd_bit(slot);
        }
    }
}

/* Those of `warps` that are ready, or will be next cycle, wait until `until`, which the wheel
 * reaches. Later ones find out when they are picked, which costs the host a mispredicted branch. */
static inline void hold_back(sm_state *s, uint64_t warps, hd_cycle now, hd_cycle until)
{
    uint64_t next = (now + 1) % WHEEL, then = until % WHEEL;
    uint64_t held = warps & (s->ready | s->wheel[next]);
    s->ready &= ~held;
    s->wheel[next] &= ~held;
    s->wheel[then] |= held;
    s->wheel_used |= (uint64_t)(held != 0) << then;
}

static inline void unpark(sm_state *s, hd_cycle now)
{
    s->ready |= s->wheel[now % WHEEL];
    s->wheel[now % WHEEL] = 0;
    s->wheel_used &= ~hd_bit(now % WHEEL);
    if (HD_UNLIKELY(s->far_due <= now))
        unpark_far(s, now);
}

static inline hd_cycle next_unpark(const sm_state *s, hd_cycle now)
{
    uint64_t turn = (now + 1) % WHEEL;
    uint64_t ahead = s->wheel_used >> turn | s->wheel_used << (-turn % WHEEL);
    return hd_min(ahead ? now + 1 + hd_lowest_bit(ahead) : HD_NEVER, s->far_due);
}

/* ---- The scoreboard. Results come in order except for loads, so only a load can delay a write. */

static __attribute__((noinline)) hd_cycle more_operands_ready(const hd_cycle *scoreboard,
                                                              const hd_op *op)
{
    hd_cycle ready = 0;
    for (const uint16_t *entry = op->more_sources; entry && *entry; entry++)
        ready = hd_max(ready, scoreboard[*entry]);
    for (const uint16_t *entry = op->more_results; entry && *entry; entry++)
        ready = scoreboard[*entry] == HD_NEVER ? HD_NEVER : ready;
    return ready;
}

/* Returns when the warp can issue, or HD_NEVER if it must wait for a load. */
static inline __attribute__((always_inline)) hd_cycle plan(sm_state *s, const sm_subcore *subcore,
                                                           sm_warp *warp, uint64_t bit)
{
    hd_cycle earliest = warp->not_before;
    const hd_op *op = warp->op = warp->warp->op;
    const hd_cycle *scoreboard = warp->scoreboard;
    hd_cycle at = hd_max(hd_max(scoreboard[op->sources[0]], scoreboard[op->sources[1]]),
                         hd_max(scoreboard[op->sources[2]], scoreboard[op->sources[3]]));
    if (HD_UNLIKELY(op->has_more))
        at = hd_max(at, more_operands_ready(scoreboard, op));
    if (warp->loads && (hd_max(at, scoreboard[op->result]) == HD_NEVER || op->drains)) {
        s->awaits_load |= bit;
        return HD_NEVER;
    }
    if (HD_UNLIKELY(s->is_cold))
        earliest = hd_fetch_arrival(s, op, hd_max(earliest, s->component.now));
    const sm_timing *timing = &s->timing[op->cost];
    hd_prefetch_rows(warp->warp, op);
    const uint64_t unit = timing->unit;
    at = hd_max(hd_max(at + timing->lead, earliest), subcore->unit_at[unit]);
    s->wants[unit] |= bit;
    s->next_unit[warp->slot] = (uint8_t)unit;
    return at;
}

void hd_sm_plan(sm_state *s, uint64_t slot, hd_cycle earliest)
{
    s->warps[slot].not_before = earliest;
    hd_cycle at = plan(s, &s->subcores[s->subcore_of[slot]], &s->warps[slot], hd_bit(slot));
    if (at <= s->component.now)
        s->ready |= hd_bit(slot);
    else if (at != HD_NEVER)
        park(s, hd_bit(slot), at);
}

void hd_sm_set_results(const sm_warp *warp, const hd_op *op, hd_cycle ready)
{
    warp->scoreboard[op->result] = ready;
    for (const uint16_t *entry = op->more_results; entry && *entry; entry++)
        warp->scoreboard[*entry] = ready;
    warp->scoreboard[HD_NO_RESULT] = 0;
}

/* ---- Issue */

/* The shared-memory pipe takes instructions in order. Returns when this one starts. */
static hd_cycle use_pipe(sm_state *s, uint64_t cycles, hd_cycle now)
{
    s->pipe_at = hd_max(s->pipe_at, now) + cycles;
    return s->pipe_at - cycles;
}

static __attribute__((noinline)) void take_access(sm_state *s, uint64_t slot, const hd_op *op,
                                                  uint32_t events)
{
    const hd_cycle now = s->component.now;
    const hd_access *access = s->step.access;
    if (access->shared_lanes) {
        hd_bank_cost cost =
            hd_recall_shared_cost(&s->bank_memo, access, (unsigned)s->param.shared_banks);
        bool is_atomic = access->kind >= HD_ATOMIC;
        uint64_t each = is_atomic ? s->param.shared_atomic_interval : 1;
        uint64_t latency = (is_atomic ? s->param.shared_atomic_latency : s->param.shared_latency) +
                           (cost.passes - 1) * hd_max(each, s->param.conflict_latency);
        s->count.shared_accesses++;
        s->count.bank_conflicts += (cost.passes - cost.least) * each;
        hd_sm_set_results(&s->warps[slot], op, use_pipe(s, cost.passes * each, now) + latency);
        if (HD_UNLIKELY(s->profile))
            hd_profile_shared(s, slot, op, (cost.passes - cost.least) * each);
    }
    if (access->lanes)
        hd_lsu_accept(s, slot, op, events);
}

/* One unit counts the arrivals at all barriers, in turn. */
static void arrive_at_barrier(sm_state *s, const sm_warp *warp, uint32_t events, hd_cycle now)
{
    hd_cycle counted = hd_max(s->barrier_at, now);
    s->barrier_at = counted + s->param.barrier_interval;
    if (!(events & HD_WAKES))
        return;
    s->released_at = counted + s->param.barrier_latency;
    HD_EACH_BIT(index, s->step.woken)
        hd_sm_plan(s, warp->block->placement.slot[index], s->released_at);
}

static inline void jump(sm_state *s, sm_subcore *subcore, sm_warp *warp)
{
    warp->not_before = hd_max(warp->not_before, s->component.now + s->param.branch_latency);
    /* A warp that keeps looping loses its seniority, or it could starve the one it waits for. */
    if (HD_UNLIKELY(++warp->jumps == 0) && s->param.scheduler == HD_GREEDY_THEN_OLDEST) {
        hd_make_youngest(&s->ages, warp->slot);
        subcore->scheduler.last = 0;
    }
}

/* Does what a step asked for. Returns whether the warp simply goes on. */
static __attribute__((noinline)) bool follow_events(sm_state *s, sm_subcore *subcore, sm_warp *warp,
                                                    const hd_op *op, uint32_t events)
{
    const hd_cycle now = s->component.now;
    const uint64_t slot = warp->slot;
    if (HD_UNLIKELY(events & HD_FAULTED)) {
        s->residents.faulted = true;
        s->ready = 0;
        return false;
    }
    if (events & HD_WARNED)
        hd_report_warning(&s->residents, &s->notice, op);
    if (events & HD_ACCESSED)
        take_access(s, slot, op, events);
    if (events & HD_JUMPED)
        jump(s, subcore, warp);
    if (HD_UNLIKELY(events & HD_SLEEPS))
        warp->not_before = hd_max(warp->not_before, now + s->step.sleep);
    if (events & (HD_WAITS | HD_WAKES))
        arrive_at_barrier(s, warp, events, now);
    if (events & HD_EXITED) {
        hd_sm_end_warp(s, slot);
    } else if (events & (HD_RELEASES | HD_ACQUIRES)) {
        hd_lsu_fence(s, slot, events);
    } else if (events & HD_AWAITS_COPIES) {
        warp->awaits_copies = true;
        s->awaits_load |= hd_bit(slot);
    } else if (!(events & HD_WAITS)) {
        return true;
    } else if (HD_UNLIKELY(events & HD_REQUESTS)) {
        hd_request_service(&s->service, warp->block, warp->warp, slot);
    }
    return false;
}

/* What differs for an operation that is not one plain machine instruction. Returns the cycles to
 * its result. */
static __attribute__((noinline)) uint64_t occupy_longer(sm_state *s, sm_subcore *subcore,
                                                        const hd_op *op)
{
    const sm_timing *timing = &s->timing[op->cost];
    const hd_cycle now = s->component.now;
    const uint64_t count = op->count,
                   busy = (uint64_t)(op->count + op->extra_passes) * timing->interval;
    uint64_t latency = hd_max((uint64_t)op->chain * timing->latency,
                              timing->latency + hd_max(busy, timing->interval) - timing->interval);
    subcore->issue_at = now + count;
    subcore->unit_at[timing->unit] = now + busy;
    if (timing->unit == UNIT_TENSOR) {
        subcore->issue_at = now + hd_div_ceil(count, s->param.tensor_steps);
        latency = hd_max(latency, timing->latency + TENSOR_STEP_LATENCY * (count - 1));
    }
    return latency;
}

/* Takes the subcore's issue slots and its unit, and notes when the result will be there. */
static inline void occupy(sm_state *s, sm_subcore *subcore, sm_warp *warp, const hd_op *op,
                          uint64_t bit)
{
    const sm_timing *timing = &s->timing[op->cost];
    uint64_t latency = timing->latency;
    if (HD_UNLIKELY((op->count | op->chain) != 1 || op->extra_passes)) {
        latency = occupy_longer(s, subcore, op);
    } else {
        subcore->issue_at = s->component.now + 1;
        subcore->unit_at[timing->unit] = s->component.now + timing->interval;
    }
    const hd_cycle now = s->component.now;
    const uint64_t unit = timing->unit, free_at = subcore->unit_at[unit];
    uint64_t rivals = s->wants[unit] &= ~bit;
    if (unit >= UNIT_SHARED) {
        subcore->unit_at[UNIT_SHARED] = subcore->unit_at[UNIT_MEMORY] = free_at;
        rivals = s->wants[UNIT_SHARED] | s->wants[UNIT_MEMORY];
        s->last_in_lsu = bit;
        if (op->cost == HD_COST_SHUFFLE)
            latency += use_pipe(s, 1, now) - now;
    }
    warp->scoreboard[op->result] = now + latency;
    warp->not_before = subcore->issue_at + timing->pause;
    (&s->count.int_issues)[timing->counted_as - UNIT_INT] += op->count;
    s->ready &= ~bit;
    if (HD_LIKELY(free_at - (now + 1) < WHEEL - 1))
        hold_back(s, rivals & subcore->scheduler.warps, now, free_at);
}

/* Returns the step's events. Kept apart from its callers, so that the compiler has the registers.
 */
static __attribute__((noinline)) uint32_t issue(sm_state *s, sm_subcore *subcore, sm_warp *warp,
                                                uint64_t bit)
{
    hd_charge(&s->component, warp->account);
    const hd_op *op = warp->op;
    s->count.warp_instructions += op->instructions;
    subcore->scheduler.last = bit;
    subcore->issued = warp->slot;
    occupy(s, subcore, warp, op, bit);
    if (HD_UNLIKELY(op->has_more))
        hd_sm_set_results(warp, op, warp->scoreboard[op->result]);

    hd_outcome outcome = op->step(warp->warp, op, &s->step);
    s->count.thread_instructions += outcome.thread_instructions;
    if (outcome.events == HD_ACCESSED)
        take_access(s, warp->slot, op, HD_ACCESSED);
    else if (outcome.events && !follow_events(s, subcore, warp, op, outcome.events))
        return outcome.events;
    hd_cycle next = plan(s, subcore, warp, bit);
    if (next != HD_NEVER)
        park(s, bit, next);
    return outcome.events;
}

static __attribute__((noinline)) void issue_and_profile(sm_state *s, sm_subcore *subcore,
                                                        uint64_t slot, hd_cycle now)
{
    const hd_op *op = s->warps[slot].warp->op;
    hd_op_profile *profile = hd_profile_of(s, slot, op);
    if (now > subcore->issue_at && !hd_profile_plain_gap(s, subcore, slot, profile, now))
        hd_profile_gap(s, subcore, slot, now);
    const uint64_t earlier = s->count.thread_instructions;
    const uint32_t events = issue(s, subcore, &s->warps[slot], hd_bit(slot));
    profile->executions++;
    profile->issued += subcore->issue_at - now;
    profile->thread_instructions += s->count.thread_instructions - earlier;
    if (events || op->cost >= HD_COST_CONTROL)
        hd_profile_effects(s, slot, op, events);
}

static inline unsigned pick(const sm_state *s, const sm_subcore *subcore, uint64_t ready)
{
    uint64_t last = subcore->scheduler.last;
    if (HD_LIKELY(s->param.scheduler == HD_GREEDY_THEN_OLDEST))
        return hd_greedy_then_oldest(ready, last, &s->ages);
    switch (s->param.scheduler) {
    case HD_LOOSE_ROUND_ROBIN:
        return hd_next_in_turn(ready, last);
    case HD_TWO_LEVEL:
        return hd_two_level(ready, last, s->param.scheduler_group * s->param.subcores);
    default:
        return hd_sm_ask_scheduler(s, subcore, ready);
    }
}

/* Puts aside, in all subcores at once, the warps for which the load/store unit has no room. */
static inline void hold_for_lsu(sm_state *s, hd_cycle now)
{
    if (HD_UNLIKELY(s->lsu.waiting == s->param.memory_queue)) {
        s->awaits_queue |= s->ready & s->wants[UNIT_MEMORY];
        s->ready &= ~s->wants[UNIT_MEMORY];
    }
    if (HD_LIKELY(s->pipe_at < now + s->param.shared_queue))
        return;
    uint64_t held = s->ready & (s->wants[UNIT_SHARED] | s->wants[UNIT_MEMORY]);
    s->ready &= ~held;
    if (held)
        park(s, held, s->pipe_at + 1 - s->param.shared_queue);
}

static inline __attribute__((always_inline)) void schedule(sm_state *s, sm_subcore *subcore,
                                                           uint64_t ready, hd_cycle now)
{
    do {
        unsigned slot = pick(s, subcore, ready), unit = s->next_unit[slot];
        if (HD_LIKELY(subcore->unit_at[unit] <= now)) {
            if (HD_UNLIKELY(s->profile))
                issue_and_profile(s, subcore, slot, now);
            else
                issue(s, subcore, &s->warps[slot], hd_bit(slot));
            if (unit >= UNIT_SHARED)
                hold_for_lsu(s, now);
            return;
        }
        /* Whoever else wants that unit must wait as long. */
        s->ready &= ~(ready & s->wants[unit]);
        park(s, ready & s->wants[unit], subcore->unit_at[unit]);
        ready &= ~s->wants[unit];
    } while (ready);
}

/* Subcores take turns at being first, so that none starves the others of the load/store unit. */
static inline __attribute__((always_inline)) void schedule_all(sm_state *s, hd_cycle now)
{
    s->step.clock = now;
    hold_for_lsu(s, now);
    uint64_t first = s->last_in_lsu;
    for (uint64_t left = s->ready; left; left &= s->ready) {
        sm_subcore *subcore = &s->subcores[s->subcore_of[hd_next_in_turn(left, first)]];
        uint64_t ready = left & subcore->scheduler.warps;
        left &= ~ready;
        if (HD_LIKELY(subcore->issue_at <= now)) {
            schedule(s, subcore, ready, now);
        } else {
            s->ready &= ~ready;
            park(s, ready, subcore->issue_at);
        }
    }
}

/* After a fault the SM does nothing but tell the host. */
static hd_cycle stand_still(sm_state *s)
{
    hd_report_fault(&s->residents, &s->notice);
    return HD_NEVER;
}

/* Returns the next cycle with work, but for messages. */
static inline __attribute__((always_inline)) hd_cycle run_cycle(sm_state *s, hd_cycle now)
{
    hd_residents *residents = &s->residents;
    unpark(s, now);
    if (hd_lsu_has_work(&s->lsu) && s->lsu.free_at <= now)
        hd_lsu_send(s);
    uint64_t queued = s->lsu.sequence;

    if (s->ready)
        schedule_all(s, now);

    if (HD_UNLIKELY(residents->ended_blocks | residents->drained_count))
        hd_report_blocks(residents, &s->report);
    bool started = s->dispatch.due <= now && !residents->faulted;
    if (HD_UNLIKELY(started)) {
        hd_sm_take_dispatch(s, hd_peek(&s->dispatch));
        hd_take(&s->dispatch);
    }
    if (HD_UNLIKELY(residents->faulted))
        return stand_still(s);
    hd_cycle wake = HD_NEVER;
    if (HD_UNLIKELY(residents->setup.reports_instructions))
        wake = hd_report_instructions(residents, &s->report, s->count.thread_instructions, now);
    if (s->ready || started)
        return now + 1;
    /* Otherwise the coalescer is blocked, and a credit or an answer will wake the SM. */
    if (hd_lsu_has_work(&s->lsu) && (s->lsu.free_at > now || queued != s->lsu.sequence))
        wake = hd_min(wake, hd_max(s->lsu.free_at, now + 1));
    return hd_min(wake, next_unpark(s, now));
}

static hd_cycle sm_tick(void *self, hd_cycle now)
{
    sm_state *s = self;
    if (HD_UNLIKELY(s->residents.faulted))
        return stand_still(s);
    if (s->l1_response.due <= now)
        hd_lsu_take_responses(s, &s->l1_response);
    if (s->constant_response.due <= now)
        hd_lsu_take_responses(s, &s->constant_response);
    const hd_cycle until = hd_alone_until(&s->component);
    while ((now = run_cycle(s, now)) < hd_min(until, s->component.domain->wake))
        s->component.now = now;
    return now;
}

static bool sm_settle(void *self, hd_cycle now)
{
    hd_sm_book_occupancy(self, now);
    return ((sm_state *)self)->residents.used_blocks;
}

static void sm_describe(const void *self, hd_error *report)
{
    const sm_state *s = self;
    HD_EACH_BIT(slot, s->residents.used_slots) {
        const sm_warp *warp = &s->warps[slot];
        if (!(warp->block->running & hd_bit(slot)))
            continue;
        hd_describe_warp(warp->block, warp->warp, slot, report);
        if (s->awaits_load & hd_bit(slot))
            hd_error_append(report, ", waiting for a load");
        else if (s->awaits_fence & hd_bit(slot))
            hd_error_append(report, ", waiting for stores at a fence");
        else if (s->awaits_queue & hd_bit(slot))
            hd_error_append(report, ", waiting for room in sm.memory_queue");
    }
}

const hd_class hd_sm = {
    .name = "sm",
    .help = "Streaming multiprocessors; cycles are those of clock.core",
    .size = sizeof(sm_state),
    .params = HD_PARAMS(sm_state, param, SM_PARAMS),
    .counters = HD_COUNTERS(sm_state, count, SM_COUNTERS),
    .ports = HD_PORTS(
        HD_IN(sm_state, dispatch, hd_dispatch), HD_OUT(sm_state, report, hd_sm_report),
        HD_OUT(sm_state, notice, hd_notice), HD_OUT(sm_state, l1_request, hd_packet),
        HD_IN(sm_state, l1_response, hd_packet), HD_OUT(sm_state, constant_request, hd_packet),
        HD_IN(sm_state, constant_response, hd_packet),
        HD_OUT(sm_state, service, hd_service_request)),
    .probes = hd_sm_probes,
    .init = sm_init,
    .tick = sm_tick,
    .warm = hd_sm_warm,
    .settle = sm_settle,
    .describe = sm_describe,
    .release = sm_release,
};
