/* The SM's pipeline: subcores that each issue one instruction a cycle, in order within a warp, when
 * the scoreboard and the unit allow. An instruction computes as it issues; the scoreboard then
 * holds its dependants back. Each subcore knows the cycle of its next issue (subcore.h), so waiting
 * costs nothing. Not modelled: register banks, and the cycle that a result takes to another unit.
 */
#include "components/cluster/sm_profile.h"
#include "components/cluster/subcore.h"
#include "components/cluster/texture_unit.h"
#include "ports/solo.h"

/* With no more than these and the default policy, the issue loop is shorter. */
enum { USUAL_SUBCORES = 4 };
typedef enum { USUAL, USUAL_WITH_PROFILE, UNUSUAL } loop_kind;

enum { TENSOR_STEP_LATENCY = 2 }; /* on V100, A100 and H200 alike */

static void set_units(sm_state *s)
{
    const __typeof__(s->param) *p = &s->param;
    const uint64_t intervals[UNITS] = {
        [UNIT_INT_MUL] = p->int_mul_interval, [UNIT_INT] = p->int_interval,
        [UNIT_FP16] = p->fp16_interval,       [UNIT_FP32] = p->fp32_interval,
        [UNIT_FP64] = p->fp64_interval,       [UNIT_SFU] = p->sfu_interval,
        [UNIT_TENSOR] = p->tensor_interval,   [UNIT_CONTROL] = p->int_interval,
        [UNIT_SHARED] = p->lsu_interval,      [UNIT_MEMORY] = p->lsu_interval};
    for (unsigned unit = 0; unit < UNITS; unit++) {
        const unsigned twin = unit < UNIT_SHARED ? unit : UNIT_SHARED + UNIT_MEMORY - unit;
        s->units[unit] = (sm_unit_timing){.interval = (uint16_t)intervals[unit],
                                          .mask = (uint16_t)(HD_TURN_UNIT ^ unit ^ twin),
                                          .twin = (uint16_t)twin,
                                          .counted_as = (uint16_t)unit};
    }
    s->units[UNIT_INT_MUL].counted_as = UNIT_FP32;
}

static void set_timing(sm_state *s)
{
#define TIMING(cost, unit, latency)     \
    s->timing[cost] = (sm_timing)       \
    {                                   \
        unit, (uint16_t)(latency), 0, 0 \
    }
    const __typeof__(s->param) *p = &s->param;
    TIMING(HD_COST_INT, UNIT_INT, p->int_latency);
    TIMING(HD_COST_INT_MUL, p->int_mul_interval > p->fp32_interval ? UNIT_INT_MUL : UNIT_FP32,
           p->int_mul_latency);
    TIMING(HD_COST_FP16, UNIT_FP16, p->fp16_latency);
    TIMING(HD_COST_FP32, UNIT_FP32, p->fp32_latency);
    TIMING(HD_COST_FP64, UNIT_FP64, p->fp64_latency);
    TIMING(HD_COST_SFU, UNIT_SFU, p->sfu_latency);
    TIMING(HD_COST_CONVERT, UNIT_SFU, p->convert_latency);
    TIMING(HD_COST_POPC, UNIT_SFU, p->popc_latency);
    TIMING(HD_COST_TENSOR, UNIT_TENSOR, p->tensor_latency);
    TIMING(HD_COST_SPECIAL, UNIT_CONTROL, p->special_latency);
    TIMING(HD_COST_CONTROL, UNIT_CONTROL, p->control_latency);
    TIMING(HD_COST_SHUFFLE, UNIT_SHARED, p->shuffle_latency);
    TIMING(HD_COST_SHARED, UNIT_SHARED, p->int_latency);
    TIMING(HD_COST_MEMORY, UNIT_MEMORY, p->int_latency);
#undef TIMING
    s->timing[HD_COST_CONTROL].pause = (uint16_t)(p->control_latency - 1);
    s->timing[HD_COST_CONTROL].lead = (uint16_t)p->guard_latency;
}

static bool sm_init(void *self, const void *setup, hd_arena *arena)
{
    sm_state *s = self;
    set_units(s);
    set_timing(s);
    hd_init_subcores(s);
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

/* Gives the warp its next turn, unless it must wait for a load. */
static inline __attribute__((always_inline)) void
plan(sm_state *s, sm_subcore *subcore, sm_warp *warp, uint64_t bit, hd_cycle free_at)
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
        s->planned &= ~bit;
        return;
    }
    if (HD_UNLIKELY(s->is_cold))
        earliest = hd_fetch_arrival(s, op, hd_max(earliest, s->component.now));
    const sm_timing *timing = &s->timing[op->cost];
    hd_prefetch_rows(warp->warp, op);
    earliest = hd_max(hd_max(earliest, free_at), subcore->unit_at[timing->unit]);
    hd_give_turn(s, subcore, warp, timing->unit, hd_max(at + timing->lead, earliest), bit);
}

void hd_sm_plan(sm_state *s, uint64_t slot, hd_cycle earliest)
{
    sm_subcore *subcore = &s->subcores[s->subcore_of[slot]];
    s->warps[slot].not_before = earliest;
    s->planned |= hd_bit(slot);
    plan(s, subcore, &s->warps[slot], hd_bit(slot), hd_max(s->component.now, subcore->issue_at));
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

static inline void use_banks(sm_state *s, const sm_warp *warp, const hd_op *op, hd_bank_cost cost,
                             bool is_atomic)
{
    const uint64_t passes = cost.passes, each = is_atomic ? s->param.shared_atomic_interval : 1;
    const uint64_t latency =
        (is_atomic ? s->param.shared_atomic_latency : s->param.shared_latency) +
        (passes - 1) * hd_max(each, s->param.conflict_latency);
    s->count.shared_accesses++;
    s->count.bank_conflicts += (passes - cost.least) * each;
    hd_sm_set_results(warp, op, use_pipe(s, passes * each, s->component.now) + latency);
    if (HD_UNLIKELY(s->profile))
        hd_profile_shared(s, warp->slot, op, (passes - cost.least) * each);
}

static __attribute__((noinline)) void take_access(sm_state *s, uint64_t slot, const hd_op *op,
                                                  uint32_t events)
{
    const hd_access *access = s->step.access;
    if (access->shared_lanes) {
        hd_bank_cost cost =
            hd_recall_shared_cost(&s->bank_memo, access, (unsigned)s->param.shared_banks);
        if (op->pattern)
            s->warps[slot].patterns[op->pattern - 1] = cost;
        use_banks(s, &s->warps[slot], op, cost, access->kind >= HD_ATOMIC);
    }
    if (access->lanes) {
        hd_lsu_accept(s, slot, op, events);
        s->barred = hd_is_queue_full(s) ? UNIT_MEMORY : NONE_BARRED;
    }
}

/* Does the step of an operation that has a `distance`. */
static inline uint32_t pass_over(sm_state *s, const sm_warp *warp, const hd_op *op)
{
    warp->warp->op = (const hd_op *)((const char *)op + op->distance);
    s->count.thread_instructions += hd_count_bits(warp->warp->active) * op->instructions;
    if (!op->pattern)
        return 0;
    use_banks(s, warp, op, warp->patterns[op->pattern - 1], false);
    return HD_ACCESSED;
}

/* One unit counts the arrivals at all barriers, in turn. */
static void arrive_at_barrier(sm_state *s, const sm_warp *warp, uint32_t events, hd_cycle now)
{
    hd_cycle counted = hd_max(s->barrier_at, now);
    s->barrier_at = counted + s->param.barrier_interval;
    if (!(events & HD_WAKES))
        return;
    s->released_at = counted + s->param.barrier_latency;
    hd_sm_warm_warps(s, warp->block->running & ~s->planned);
    HD_EACH_BIT(index, s->step.woken)
        hd_sm_plan(s, warp->block->placement.slot[index], s->released_at);
}

static inline void jump(sm_state *s, sm_subcore *subcore, sm_warp *warp)
{
    warp->not_before = hd_max(warp->not_before, s->component.now + s->param.branch_latency);
    /* A warp that keeps looping loses its seniority, or it could starve the one it waits for. */
    if (HD_UNLIKELY(++warp->jumps == 0) && s->param.scheduler == HD_GREEDY_THEN_OLDEST) {
        hd_demote(s, warp);
        subcore->last = 0;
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
    if (events & (HD_WAITS | HD_EXITED | HD_RELEASES | HD_ACQUIRES | HD_AWAITS_COPIES))
        s->planned &= ~hd_bit(slot);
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

/* For an operation that is not one plain machine instruction. Returns the cycles to its result. */
static HD_CLONED uint64_t occupy_longer(sm_state *s, sm_subcore *subcore, const hd_op *op)
{
    const sm_timing *timing = &s->timing[op->cost];
    const uint64_t interval = s->units[timing->unit].interval;
    const uint64_t busy = (uint64_t)(op->count + op->extra_passes) * interval;
    uint64_t slots = op->count;
    uint64_t latency = hd_max((uint64_t)op->chain * timing->latency,
                              timing->latency + hd_max(busy, interval) - interval);
    if (timing->unit == UNIT_TENSOR) {
        latency = hd_max(latency, timing->latency + TENSOR_STEP_LATENCY * (slots - 1));
        slots = hd_div_ceil(slots, s->param.tensor_steps);
    }
    hd_take_turn(s, subcore, subcore->next, slots, busy,
                 hd_min(hd_max(slots, busy), HD_TURN_REACH));
    return latency;
}

/* Takes the subcore's issue slots and its unit, and notes when the result will be there. */
static inline __attribute__((always_inline)) void
occupy(sm_state *s, sm_subcore *subcore, hd_turn turn, sm_warp *warp, const hd_op *op)
{
    const sm_unit_timing *unit = &s->units[turn & HD_TURN_UNIT];
    const sm_timing *timing = &s->timing[op->cost];
    uint64_t latency = timing->latency;
    (&s->count.int_issues)[unit->counted_as - UNIT_INT] += op->count;
    if (HD_UNLIKELY((op->count | op->chain) != 1 || op->extra_passes))
        latency = occupy_longer(s, subcore, op);
    else
        hd_take_turn(s, subcore, turn, 1, unit->interval, unit->interval);
    const hd_cycle now = s->component.now;
    warp->scoreboard[op->result] =
        latency + (HD_UNLIKELY(op->cost == HD_COST_SHUFFLE) ? use_pipe(s, 1, now) : now);
    warp->not_before = subcore->issue_at + timing->pause;
}

/* Of the subcore's next turn. Returns the step's events. */
static HD_CLONED uint32_t issue(sm_state *s, sm_subcore *subcore, hd_turn turn, sm_warp *warp)
{
    hd_charge(&s->component, warp->account);
    const hd_op *op = warp->op;
    s->count.warp_instructions += op->instructions;
    subcore->last = hd_bit(warp->slot);
    subcore->issued = warp->slot;
    occupy(s, subcore, turn, warp, op);
    if (HD_UNLIKELY(op->has_more))
        hd_sm_set_results(warp, op, warp->scoreboard[op->result]);

    hd_outcome outcome;
    if (op->distance) {
        outcome.events = pass_over(s, warp, op);
    } else {
        s->step.clock = s->component.now;
        outcome = op->step(warp->warp, op, &s->step);
        s->count.thread_instructions += outcome.thread_instructions;
        if (outcome.events == HD_ACCESSED)
            take_access(s, warp->slot, op, HD_ACCESSED);
        else if (outcome.events && !follow_events(s, subcore, warp, op, outcome.events))
            return outcome.events;
    }
    plan(s, subcore, warp, hd_bit(warp->slot), 0);
    return outcome.events;
}

static inline __attribute__((always_inline)) uint32_t
issue_and_profile(sm_state *s, sm_subcore *subcore, uint64_t slot, hd_cycle now)
{
    const hd_op *op = s->warps[slot].op;
    hd_op_profile *profile = hd_profile_of(s, slot, op);
    if (now > subcore->issue_at && !hd_profile_plain_gap(s, subcore, slot, profile, now))
        hd_profile_gap(s, subcore, slot, now);
    const uint64_t earlier = s->count.thread_instructions;
    const uint32_t events = issue(s, subcore, subcore->next, &s->warps[slot]);
    profile->executions++;
    profile->issued += subcore->issue_at - now;
    profile->thread_instructions += s->count.thread_instructions - earlier;
    if (events || op->cost >= HD_COST_CONTROL)
        hd_profile_effects(s, slot, op, events);
    return events;
}

static __attribute__((noinline)) uint32_t issue_unusually(sm_state *s, sm_subcore *subcore,
                                                          hd_cycle now)
{
    if (s->param.scheduler != HD_GREEDY_THEN_OLDEST)
        subcore->next = hd_turn_at(subcore->turns, s->warps[hd_pick(s, subcore, now)].place);
    const unsigned slot = hd_turn_slot(subcore->next);
    if ((subcore->next & HD_TURN_UNIT) >= UNIT_SHARED)
        s->last_in_lsu = s->subcore_of[slot];
    return s->profile ? issue_and_profile(s, subcore, slot, now)
                      : issue(s, subcore, subcore->next, &s->warps[slot]);
}

/* Subcores take turns at being first, so that none starves the others of the load/store unit. */
static inline __attribute__((always_inline)) void issue_all(sm_state *s, hd_cycle now,
                                                            size_t subcores, loop_kind kind)
{
    uint64_t due = 0;
    for (size_t i = subcores; i--;)
        due = 2 * due + hd_has_come(s, s->subcores[i].next, now);
    const uint64_t one_round = hd_low_bits(subcores) << (s->last_in_lsu + 1) % subcores;
    HD_EACH_BIT(i, (due | due << subcores) & one_round) {
        sm_subcore *subcore = &s->subcores[i % subcores];
        if (HD_UNLIKELY(!hd_can_issue(s, subcore, subcore->next, now)) &&
            !hd_reconsider(s, subcore, now))
            continue;
        if (kind != UNUSUAL)
            s->last_in_lsu = (subcore->next & HD_TURN_UNIT) >= UNIT_SHARED
                                 ? (uint32_t)(i % subcores)
                                 : s->last_in_lsu;
        const unsigned slot = hd_turn_slot(subcore->next);
        const uint32_t events = kind == USUAL ? issue(s, subcore, subcore->next, &s->warps[slot])
                                : kind == USUAL_WITH_PROFILE
                                    ? issue_and_profile(s, subcore, slot, now)
                                    : issue_unusually(s, subcore, now);
        if (events & HD_FAULTED)
            return;
    }
}

static inline hd_cycle next_issue(const sm_state *s, size_t subcores)
{
    hd_turn first = s->subcores[0].next;
    for (size_t i = 1; i < subcores; i++)
        first = hd_first_turn(first, s->subcores[i].next);
    return hd_turn_cycles(first) > HD_LATEST_TURN ? HD_NEVER : s->epoch + hd_turn_cycles(first);
}

/* After a fault the SM does nothing but tell the host. */
static hd_cycle stand_still(sm_state *s)
{
    hd_report_fault(&s->residents, &s->notice);
    return HD_NEVER;
}

/* Returns the next cycle with work, but for messages. */
static inline __attribute__((always_inline)) hd_cycle run_cycle(sm_state *s, hd_cycle now,
                                                                loop_kind kind)
{
    hd_residents *residents = &s->residents;
    const size_t subcores = kind == UNUSUAL ? HD_MAX_SUBCORES : USUAL_SUBCORES;
    if (hd_lsu_has_work(&s->lsu) && s->lsu.free_at <= now)
        hd_lsu_send(s);
    uint64_t queued = s->lsu.sequence;

    issue_all(s, now, subcores, kind);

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
    if (HD_UNLIKELY(started))
        return now + 1;
    /* Otherwise the coalescer is blocked, and a credit or an answer will wake the SM. */
    if (hd_lsu_has_work(&s->lsu) && (s->lsu.free_at > now || queued != s->lsu.sequence))
        wake = hd_min(wake, hd_max(s->lsu.free_at, now + 1));
    return hd_min(wake, next_issue(s, subcores));
}

static inline __attribute__((always_inline)) hd_cycle run_cycles(sm_state *s, hd_cycle now,
                                                                 loop_kind kind)
{
    const hd_cycle until = hd_min(hd_alone_until(&s->component), s->epoch + HD_TURN_REACH + 1);
    while ((now = run_cycle(s, now, kind)) < hd_min(until, s->component.domain->wake))
        s->component.now = now;
    return now;
}

static HD_CLONED hd_cycle sm_tick(void *self, hd_cycle now)
{
    sm_state *s = self;
    if (HD_UNLIKELY(s->residents.faulted))
        return stand_still(s);
    if (HD_UNLIKELY(now - s->epoch > HD_TURN_REACH))
        hd_move_epoch(s, now);
    if (s->l1_response.due <= now)
        hd_lsu_take_responses(s, &s->l1_response);
    if (s->constant_response.due <= now)
        hd_lsu_take_responses(s, &s->constant_response);
    if (HD_UNLIKELY(s->param.subcores > USUAL_SUBCORES ||
                    s->param.scheduler != HD_GREEDY_THEN_OLDEST))
        return run_cycles(s, now, UNUSUAL);
    return HD_UNLIKELY(s->profile) ? run_cycles(s, now, USUAL_WITH_PROFILE)
                                   : run_cycles(s, now, USUAL);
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
        else if (s->planned & hd_bit(slot) && hd_next_unit(s, slot) == s->barred)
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
    .foresee = hd_lsu_foresee,
    .settle = sm_settle,
    .describe = sm_describe,
    .release = sm_release,
};
