/* An SM without timing. Each tick gives every resident warp a quantum of instructions, so that
 * locks and waits between warps end, and accesses go straight to the storage. All such SMs must
 * therefore share one partition. */
#include "components/cluster/block.h"
#include "components/memory/storage.h"
#include "isa/texture/texture.h"

#define FUNCTIONAL_COUNTERS(X) /* name, unit, help */                                \
    X(warp_instructions, "instruction", "PTX instructions executed, as written")     \
    X(thread_instructions, "instruction", "Their active lanes whose guard was true") \
    X(ctas, "block", "Blocks started")

static_assert(HD_STORAGE_CHUNK == HD_CHUNK_BYTES, "steps use the storage's table of chunks");

enum {
    QUANTUM = 256 /* instructions of each warp in a tick, and cycles between ticks */,
    WORD = 4
};

typedef struct {
    hd_component component;
    hd_in dispatch;
    hd_out report, notice, service;
    hd_residents residents;
    const hd_storage *storage;
    void (*show)(const void *context, const hd_access *access);
    const void *context;
    hd_step step;
    uint64_t runnable; /* warp slots */
    hd_cycle next_turn, between_turns;
    hd_warp *warps[HD_MAX_WARPS];
    struct {
        FUNCTIONAL_COUNTERS(HD_FIELD)
    } count;
    hd_access access;
} functional_state;

static bool functional_init(void *self, const void *setup, hd_arena *arena)
{
    functional_state *s = self;
    const hd_functional_setup *given = setup;
    s->storage = given->storage;
    s->show = given->show;
    s->context = given->context;
    s->between_turns = s->component.type == &hd_fast_forward_sm ? 1 : QUANTUM;
    bool ok = hd_residents_init(&s->residents, &given->sm, arena);
    s->step = (hd_step){.clock_hz = s->component.clock->hz,
                        .access = &s->access,
                        .report = s->residents.notice,
                        .is_untimed = true,
                        .shows_performed = s->show != NULL};
    return ok;
}

static void functional_release(void *self)
{
    hd_residents_release(&((functional_state *)self)->residents);
}

static inline void move(const functional_state *s, uint64_t address, uint8_t *datum, size_t size)
{
    uint8_t *memory = hd_storage_at(s->storage, address);
    if (s->access.kind == HD_LOAD)
        hd_copy_datum(datum, memory, size);
    else
        hd_copy_datum(memory, datum, size);
}

/* Inlined, so that a constant size and direction leave a bare loop. */
static inline __attribute__((always_inline)) void
move_each(const hd_storage *storage, hd_access *access, hd_lanes lanes, size_t size, bool loads)
{
    HD_EACH_BIT(lane, lanes) {
        uint8_t *memory = hd_storage_at(storage, access->address[lane]),
                *datum = access->data + lane * size;
        hd_copy_datum(loads ? datum : memory, loads ? memory : datum, size);
    }
}

static void move_lanes(const hd_storage *storage, hd_access *access, hd_lanes lanes)
{
    bool loads = access->kind == HD_LOAD;
    if (loads && access->size == WORD)
        move_each(storage, access, lanes, WORD, true);
    else if (loads && access->size == HD_MAX_LANE_BYTES)
        move_each(storage, access, lanes, HD_MAX_LANE_BYTES, true);
    else
        move_each(storage, access, lanes, access->size, loads);
}

static __attribute__((noinline)) void fetch_texels(functional_state *s, const hd_block *block)
{
    hd_fetch fetch;
    hd_fetch_plan(&fetch, &s->access, block->launch->bounds);
    for (hd_texel *texel = fetch.texels; texel < fetch.texels + fetch.count; texel++)
        if (texel->address)
            move(s, texel->address, texel->data, texel->size);
    hd_fetch_filter(&fetch, s->access.data);
}

static void perform_access(functional_state *s, const hd_block *block, hd_warp *warp,
                           const hd_op *op, uint32_t events)
{
    hd_access *access = &s->access;
    size_t size = access->size;
    if (HD_UNLIKELY(access->caching == HD_CACHE_TEXTURE)) {
        fetch_texels(s, block);
        block->source->complete(warp, op, access->lanes, access->data);
        return;
    }
    if (s->show)
        s->show(s->context, access);
    if (access->kind >= HD_ATOMIC) {
        uint8_t old[HD_LANES * HD_MAX_LANE_BYTES];
        HD_EACH_BIT(lane, access->lanes)
            hd_atomic_apply(access->atomic, access->size,
                            hd_storage_at(s->storage, access->address[lane]),
                            access->data + lane * size * access->operands, old + lane * size);
        if (access->kind == HD_ATOMIC)
            block->source->complete(warp, op, access->lanes, old);
        return;
    }
    move_lanes(s->storage, access, access->lanes & ~access->local_lanes);
    uint64_t stride = hd_local_stride(s->residents.setup.sms, s->residents.setup.warp_slots);
    HD_EACH_BIT(lane, access->local_lanes)
        for (size_t word = 0; word * WORD < size; word++)
            move(s, access->address[lane] + word * stride, access->data + lane * size + word * WORD,
                 hd_min(size, WORD));
    if (events & HD_COPIES) /* at once, so that no warp ever awaits one */
        block->source->land_copy(warp, access->ticket, access->data);
    else if (access->kind == HD_LOAD)
        block->source->complete(warp, op, access->lanes, access->data);
}

/* Returns whether the warp can go on. */
static bool follow_events(functional_state *s, hd_block *block, uint64_t slot, const hd_op *op,
                          uint32_t events)
{
    if (events & HD_FAULTED) {
        s->residents.faulted = true;
        return false;
    }
    if (events & HD_WARNED)
        hd_report_warning(&s->residents, &s->notice, op);
    if (events & HD_ACCESSED && s->access.lanes)
        perform_access(s, block, s->warps[slot], op, events);
    if (events & HD_PERFORMED)
        s->show(s->context, &s->access);
    if (events & (HD_WAITS | HD_EXITED))
        s->runnable &= ~hd_bit(slot);
    if (events & HD_REQUESTS)
        hd_request_service(&s->service, block, s->warps[slot], slot);
    if (events & HD_WAKES)
        HD_EACH_BIT(index, s->step.woken)
            s->runnable |= hd_bit(block->placement.slot[index]);
    if (events & HD_EXITED) {
        block->running &= ~hd_bit(slot);
        hd_check_block(&s->residents, block);
    }
    return !(events & (HD_WAITS | HD_EXITED | HD_SLEEPS));
}

/* Returns how much of its quantum it used. */
static uint64_t run_warp(functional_state *s, hd_block *block, uint64_t slot)
{
    hd_warp *warp = s->warps[slot];
    uint64_t steps = 0, instructions = 0, threads = 0;
    s->step.further_instructions = 0;
    for (bool goes_on = true; goes_on && steps + s->step.further_instructions < QUANTUM; steps++) {
        const hd_op *op = warp->op;
        instructions += op->instructions;
        s->step.clock++;
        hd_outcome outcome = op->step(warp, op, &s->step);
        threads += outcome.thread_instructions;
        if (outcome.events & ~(uint32_t)HD_JUMPED)
            goes_on = follow_events(s, block, slot, op, outcome.events);
    }
    s->count.warp_instructions += instructions + s->step.further_instructions;
    s->count.thread_instructions += threads;
    return steps + s->step.further_instructions;
}

/* A block keeps its turn across barriers, while its state is in the host's cache. */
static void run_block(functional_state *s, hd_block *block)
{
    uint64_t budget = (uint64_t)QUANTUM * hd_count_bits(block->running);
    for (uint64_t steps = 0; steps < budget && s->runnable & block->slots;) {
        hd_charge(&s->component, block->account);
        HD_EACH_BIT(slot, s->runnable & block->slots) {
            if (s->residents.faulted)
                return;
            steps += run_warp(s, block, slot);
        }
    }
}

static void take_dispatch(functional_state *s, const hd_dispatch *dispatch)
{
    if (!dispatch->launch) {
        s->runnable |= hd_bit(dispatch->index);
        return;
    }
    hd_warp *warps[HD_MAX_BLOCK_WARPS];
    void *nothing = NULL;
    const hd_block *block = hd_start_block(&s->residents, dispatch, warps, 0, &nothing);
    if (!block)
        return;
    size_t index = 0;
    HD_EACH_BIT(slot, block->slots)
        s->warps[slot] = warps[index++];
    s->runnable |= block->slots;
    hd_charge(&s->component, block->account);
    s->count.ctas++;
}

static hd_cycle functional_tick(void *self, hd_cycle now)
{
    functional_state *s = self;
    hd_residents *residents = &s->residents;
    for (const hd_dispatch *dispatch; !residents->faulted && (dispatch = hd_peek(&s->dispatch));
         hd_take(&s->dispatch))
        take_dispatch(s, dispatch);
    if (s->runnable && !residents->faulted && now >= s->next_turn) {
        s->next_turn = now + s->between_turns;
        s->step.clock = hd_max(s->step.clock, now);
        s->step.chunks = s->storage->ignored_bits ? NULL : s->storage->chunks;
        HD_EACH_BIT(index, residents->used_blocks)
            run_block(s, &residents->blocks[index]);
    }
    if (residents->faulted) {
        hd_report_fault(residents, &s->notice);
        return HD_NEVER;
    }
    hd_report_blocks(residents, &s->report);
    return hd_min(hd_report_instructions(residents, &s->report, s->count.thread_instructions, now),
                  s->runnable ? s->next_turn : HD_NEVER);
}

static void functional_describe(const void *self, hd_error *report)
{
    const functional_state *s = self;
    HD_EACH_BIT(index, s->residents.used_blocks)
        HD_EACH_BIT(slot, s->residents.blocks[index].running)
            hd_describe_warp(&s->residents.blocks[index], s->warps[slot], slot, report);
}

#define FUNCTIONAL_CLASS                                                               \
    .size = sizeof(functional_state),                                                  \
    .counters = HD_COUNTERS(functional_state, count, FUNCTIONAL_COUNTERS),             \
    .ports = HD_PORTS(HD_IN(functional_state, dispatch, hd_dispatch),                  \
                      HD_OUT(functional_state, report, hd_sm_report),                  \
                      HD_OUT(functional_state, notice, hd_notice),                     \
                      HD_OUT(functional_state, service, hd_service_request)),          \
    .init = functional_init, .tick = functional_tick, .describe = functional_describe, \
    .release = functional_release

const hd_class hd_functional_sm = {
    .name = "sm", .help = "Streaming multiprocessors, without timing", FUNCTIONAL_CLASS};
const hd_class hd_fast_forward_sm = {
    .name = "fast_forward", .help = "The SMs that run what is not timed", FUNCTIONAL_CLASS};
