/* What an SM shows in a waveform: its warps, its subcores and its load/store unit. */
#include "components/cluster/sm_state.h"

#define WARP_STATES "issue|ready|operand|unit|pipe_full|queue_full|load|fence|barrier|exited"
enum { ISSUE, READY, OPERAND, UNIT, PIPE_FULL, QUEUE_FULL, LOAD, FENCE, BARRIER, EXITED };

#define WARP_PROBES(X) /* name, bits, unit, help */                                    \
    X(state, 0, WARP_STATES, "What the warp does or waits for")                        \
    X(pc, 24, "line", "The PTX line of its next instruction; in a trace, the SASS PC") \
    X(mask, 32, "bits", "Its active lanes")                                            \
    X(block, 32, "index", "Its block's position in the grid, x fastest")

#define SUBCORE_PROBES(X) /* the units in the order of sm_unit */                  \
    X(warp, 6, "index", "The warp that the scheduler has chosen, while it issues") \
    X(int_busy, 1, "bool", "The integer unit can take no instruction")             \
    X(fp16_busy, 1, "bool", "Likewise the FP16 unit")                              \
    X(fp32_busy, 1, "bool", "Likewise the FP32 unit")                              \
    X(fp64_busy, 1, "bool", "Likewise the FP64 unit")                              \
    X(sfu_busy, 1, "bool", "Likewise the special function unit")                   \
    X(tensor_busy, 1, "bool", "Likewise the tensor unit")                          \
    X(control_busy, 1, "bool", "Likewise the unit for branches and barriers")      \
    X(lsu_busy, 1, "bool", "Likewise the way into the load/store unit")

#define SM_PROBES(X)                                                                    \
    X(blocks, 7, "block", "Resident blocks")                                            \
    X(bank_conflicts, 16, "cycle/cycle", "What conflicts add to this cycle's accesses") \
    X(shared_backlog, 16, "cycle", "Work that the shared-memory pipe has before it")    \
    X(memory_queue, 9, "instruction", "Accesses waiting for the coalescer")             \
    X(accesses, 13, "instruction", "Accesses to device memory in flight")

typedef struct {
    WARP_PROBES(HD_FIELD)
} warp_values;

typedef struct {
    SUBCORE_PROBES(HD_FIELD)
} subcore_values;

typedef struct {
    SM_PROBES(HD_FIELD)
} sm_values;

/* The cycle of its turn, or 0 if only other warps' issues put that off. */
static hd_cycle own_turn(const sm_state *s, const sm_subcore *subcore, const sm_warp *warp)
{
    const hd_cycle at = s->epoch + hd_turn_cycles(hd_turn_at(subcore->turns, warp->place));
    return at > subcore->issue_at ? at : 0;
}

/* A planned warp waits for its operands, then for room in the load/store unit, then for its unit or
 * its code, and then for its subcore. */
static uint64_t state_of_planned(const sm_state *s, const sm_warp *warp, hd_cycle now,
                                 hd_cycle *change)
{
    const hd_op *op = warp->op;
    const sm_subcore *subcore = &s->subcores[s->subcore_of[warp->slot]];
    const unsigned unit = hd_next_unit(s, warp->slot);
    hd_cycle ready = 0;
    for (size_t i = 0; i < HD_COUNT(op->sources); i++)
        ready = hd_max(ready, warp->scoreboard[op->sources[i]]);
    for (const uint16_t *entry = op->more_sources; entry && *entry; entry++)
        ready = hd_max(ready, warp->scoreboard[*entry]);
    if (hd_pending(ready + s->timing[op->cost].lead, now, change))
        return OPERAND;
    if (unit == UNIT_MEMORY && hd_is_queue_full(s))
        return QUEUE_FULL;
    if (unit >= UNIT_SHARED && hd_pending(hd_pipe_room_at(s), now, change))
        return PIPE_FULL;
    const hd_cycle free_at = hd_max(warp->not_before, subcore->unit_at[unit]);
    return hd_pending(hd_max(free_at, own_turn(s, subcore, warp)), now, change) ? UNIT : READY;
}

static uint64_t state_of(const sm_state *s, uint64_t slot, hd_cycle now, hd_cycle *change)
{
    if (s->planned & hd_bit(slot))
        return state_of_planned(s, &s->warps[slot], now, change);
    if (s->awaits_load & hd_bit(slot))
        return LOAD;
    return s->awaits_fence & hd_bit(slot) ? FENCE : BARRIER;
}

static hd_cycle read_warps(void *self, hd_cycle now, void *values, size_t parts)
{
    const sm_state *s = self;
    hd_cycle change = HD_NEVER;
    uint64_t issuing = 0;
    for (size_t i = 0; i < s->param.subcores; i++)
        if (hd_pending(s->subcores[i].issue_at, now, &change))
            issuing |= hd_bit(s->subcores[i].issued);

    memset(values, 0xFF, parts * sizeof(warp_values)); /* HD_NO_VALUE */
    HD_EACH_BIT(slot, s->residents.faulted ? 0 : s->residents.used_slots & hd_low_bits(parts)) {
        const sm_warp *warp = &s->warps[slot];
        warp_values *v = (warp_values *)values + slot;
        v->block = warp->block->placement.index;
        v->state = EXITED;
        if (warp->block->running & hd_bit(slot)) {
            hd_position position = warp->block->source->position(warp->warp);
            v->pc = position.pc;
            v->mask = position.lanes;
            v->state = state_of(s, slot, now, &change);
        }
        if (issuing & hd_bit(slot))
            v->state = ISSUE;
    }
    return change;
}

static hd_cycle read_subcores(void *self, hd_cycle now, void *values, size_t parts)
{
    const sm_state *s = self;
    hd_cycle change = HD_NEVER;
    for (size_t i = 0; i < parts; i++) {
        const sm_subcore *subcore = &s->subcores[i];
        subcore_values *v = (subcore_values *)values + i;
        uint64_t busy[UNIT_SHARED + 1];
        for (size_t unit = 0; unit <= UNIT_SHARED; unit++)
            busy[unit] = hd_pending(subcore->unit_at[unit], now, &change);
        busy[UNIT_FP32] |= busy[UNIT_INT_MUL];
        v->warp = hd_pending(subcore->issue_at, now, &change) ? subcore->issued : HD_NO_VALUE;
        memcpy((char *)v + offsetof(subcore_values, int_busy), busy + UNIT_INT,
               sizeof busy - UNIT_INT * sizeof *busy);
    }
    return change;
}

static hd_cycle read_sm(void *self, hd_cycle now, void *values, size_t parts)
{
    (void)parts;
    const sm_state *s = self;
    *(sm_values *)values = (sm_values){.blocks = hd_count_bits(s->residents.used_blocks),
                                       .bank_conflicts = s->count.bank_conflicts,
                                       .shared_backlog = s->pipe_at - hd_min(s->pipe_at, now),
                                       .memory_queue = s->lsu.waiting,
                                       .accesses = hd_pool_in_use(&s->lsu.pool)};
    return s->pipe_at > now ? now + 1 : HD_NEVER;
}

static size_t count_subcores(const void *self)
{
    return ((const sm_state *)self)->param.subcores;
}

static size_t count_warps(const void *self)
{
    return ((const sm_state *)self)->param.max_warps;
}

const hd_probe_set hd_sm_probes[] = {
    {HD_PROBES(SM_PROBES), .read = read_sm},
    {HD_PROBES(SUBCORE_PROBES), .read = read_subcores, .part = "subcore",
     .count_parts = count_subcores},
    {HD_PROBES(WARP_PROBES), .read = read_warps, .part = "warp", .count_parts = count_warps},
    {0},
};
