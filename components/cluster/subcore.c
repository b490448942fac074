#include "components/cluster/subcore.h"

#include "components/cluster/warp_scheduler.h"

enum { LSU_MASK = HD_TURN_UNIT ^ UNIT_SHARED ^ UNIT_MEMORY };
static_assert((UNIT_SHARED ^ UNIT_MEMORY) == 1 && NO_UNIT < (int)NONE_BARRED,
              "they are bits of a turn");

static size_t count_places(const sm_state *s)
{
    return (size_t)s->turn_groups * HD_TURNS;
}

static inline hd_turn_time time_of(const sm_state *s, hd_cycle cycle)
{
    return hd_turn_time_of(cycle - s->epoch);
}

void hd_init_subcores(sm_state *s)
{
    const uint64_t subcores = s->param.subcores;
    s->turn_groups = (uint32_t)hd_div_ceil(HD_MAX_WARPS, subcores * HD_TURNS);
    s->last_in_lsu = HD_MAX_SUBCORES - 1;
    s->barred = NONE_BARRED;
    for (size_t i = 0; i < HD_MAX_SUBCORES; i++) {
        sm_subcore *subcore = &s->subcores[i];
        subcore->next = hd_turn_of(HD_NO_TURN, NO_UNIT);
        subcore->unit_at[NO_UNIT] = HD_NEVER;
        for (size_t place = 0; place < count_places(s); place++) {
            const size_t slot = (place * subcores + i) % HD_MAX_WARPS; /* any, for a spare place */
            const size_t tag = place << HD_TURN_RANK_SHIFT | slot << HD_TURN_SLOT_SHIFT;
            hd_set_turn(subcore->turns, place, hd_turn_of(HD_NO_TURN, (unsigned)tag));
        }
    }
    for (size_t slot = 0; slot < HD_MAX_WARPS; slot++) {
        s->subcore_of[slot] = (uint8_t)(slot % subcores);
        s->subcores[slot % subcores].warps |= hd_bit(slot);
    }
}

void hd_move_epoch(sm_state *s, hd_cycle now)
{
    const hd_cycle epoch = now - now % (HD_TURN_REACH + 1); /* whichever cycles were ticked */
    for (sm_subcore *subcore = s->subcores; subcore < s->subcores + s->param.subcores; subcore++) {
        subcore->next = hd_turn_after(subcore->next, epoch - s->epoch);
        for (size_t i = 0; i < count_places(s); i++)
            hd_set_turn(subcore->turns, i,
                        hd_turn_after(hd_turn_at(subcore->turns, i), epoch - s->epoch));
    }
    s->epoch = epoch;
}

/* Has the subcore look at its warps again at that time. */
static void doubt(sm_subcore *subcore, hd_turn_time time)
{
    subcore->next = hd_winning_ties(hd_turn_of(time, NO_UNIT));
}

void hd_demote(sm_state *s, sm_warp *warp)
{
    sm_subcore *subcore = &s->subcores[s->subcore_of[warp->slot]];
    hd_make_youngest(subcore->turns, s->turn_groups, warp->place);
    doubt(subcore, (hd_turn_time)(subcore->next >> HD_TURN_TAG_BITS));
}

void hd_reopen_queue(sm_state *s)
{
    s->barred = NONE_BARRED;
    for (size_t i = 0; i < s->param.subcores; i++)
        doubt(&s->subcores[i], time_of(s, s->component.now));
}

static HD_CLONED bool reconsider(sm_state *s, sm_subcore *subcore, hd_cycle now)
{
    const hd_cycle start = hd_max(now, subcore->issue_at);
    const hd_cycle lsu_at = hd_max(subcore->unit_at[UNIT_SHARED], hd_pipe_room_at(s));
    const hd_delay delay = {.all = time_of(s, start),
                            .rivals = time_of(s, hd_max(start, lsu_at)),
                            .tag = UNIT_SHARED,
                            .unit_mask = LSU_MASK,
                            .barred = s->barred};
    for (;;) {
        subcore->next = hd_delay_turns(subcore->turns, s->turn_groups, delay);
        if (subcore->last) {
            const hd_turn greedy = hd_turn_at(subcore->turns, s->warps[subcore->issued].place);
            if ((greedy & HD_TURN_UNIT) != s->barred)
                hd_offer_turn(subcore, greedy, subcore->last);
        }
        if (!hd_has_come(s, subcore->next, now))
            return false;
        if (hd_can_issue(s, subcore, subcore->next, now))
            return true;
        sm_warp *late = &s->warps[hd_turn_slot(subcore->next)];
        const unsigned unit = hd_next_unit(s, late->slot);
        hd_give_turn(s, subcore, late, unit,
                     hd_max(hd_max(start, late->not_before), subcore->unit_at[unit]), 0);
    }
}

bool hd_reconsider(sm_state *s, sm_subcore *subcore, hd_cycle now)
{
    return reconsider(s, subcore, now);
}

unsigned hd_pick(const sm_state *s, const sm_subcore *subcore, hd_cycle now)
{
    uint64_t able = 0;
    for (size_t place = 0; place < count_places(s); place++) {
        const hd_turn turn = hd_turn_at(subcore->turns, place);
        if (hd_has_come(s, turn, now) && hd_can_issue(s, subcore, turn, now))
            able |= hd_bit(hd_turn_slot(turn));
    }
    switch (s->param.scheduler) {
    case HD_LOOSE_ROUND_ROBIN:
        return hd_next_in_turn(able, subcore->last);
    case HD_TWO_LEVEL:
        return hd_two_level(able, subcore->last, s->param.scheduler_group * s->param.subcores);
    default:
        return hd_sm_ask_scheduler(s, able);
    }
}
