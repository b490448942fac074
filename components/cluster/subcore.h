/* Which of a subcore's warps issues next, and when. A warp that is planned has a turn, and the
 * subcore keeps the least as `next`. Whatever it issues delays the others at once. */
#pragma once

#include "components/cluster/sm_state.h"

enum { NONE_BARRED = HD_TURN_UNIT };

void hd_init_subcores(sm_state *s);
/* For when `now` is more than HD_TURN_REACH after the epoch. */
void hd_move_epoch(sm_state *s, hd_cycle now);
/* Makes it the youngest of its subcore. */
void hd_demote(sm_state *s, sm_warp *warp);
/* As a full queue gets room. */
void hd_reopen_queue(sm_state *s);
/* For a next turn that cannot issue: works it out anew, and says whether one can now. */
bool hd_reconsider(sm_state *s, sm_subcore *subcore, hd_cycle now);
/* The choice of a policy other than greedy-then-oldest, when some warp can issue. */
unsigned hd_pick(const sm_state *s, const sm_subcore *subcore, hd_cycle now);

static inline bool hd_has_come(const sm_state *s, hd_turn turn, hd_cycle now)
{
    return turn < hd_turn_of((hd_turn_time)(2 * (now + 1 - s->epoch)), 0);
}

/* The warp that issued last goes before its elders. */
static inline void hd_offer_turn(sm_subcore *subcore, hd_turn turn, uint64_t bit)
{
    subcore->next =
        hd_first_turn(subcore->next, subcore->last == bit ? hd_winning_ties(turn) : turn);
}

/* `at` is no earlier than the subcore can issue. */
static inline void hd_give_turn(const sm_state *s, sm_subcore *subcore, sm_warp *warp,
                                unsigned unit, hd_cycle at, uint64_t bit)
{
    if (HD_UNLIKELY(at - s->epoch > HD_LATEST_TURN)) {
        warp->not_before = at;
        at = s->epoch + HD_LATEST_TURN;
        unit = NO_UNIT;
    }
    const unsigned tag = hd_turn_at(subcore->turns, warp->place) & (HD_TURN_RANK | HD_TURN_SLOT);
    const hd_turn turn = hd_turn_of((hd_turn_time)(2 * (at - s->epoch) + 1), tag | unit);
    hd_set_turn(subcore->turns, warp->place, turn);
    hd_offer_turn(subcore, turn, bit);
}

/* A turn that has come knows nothing of what the whole SM shares, or of very long waits. */
static inline bool hd_can_issue(const sm_state *s, const sm_subcore *subcore, hd_turn turn,
                                hd_cycle now)
{
    const unsigned unit = turn & HD_TURN_UNIT;
    return subcore->unit_at[unit] <= now &&
           (unit < UNIT_SHARED || (unit != s->barred && s->pipe_at < now + s->param.shared_queue));
}

/* Ends the subcore's next turn, and holds it for `slots` cycles and its unit for `busy`. */
static inline __attribute__((always_inline)) void hd_take_turn(sm_state *s, sm_subcore *subcore,
                                                               hd_turn turn, uint64_t slots,
                                                               uint64_t busy, uint64_t rivals)
{
    const unsigned time = turn >> HD_TURN_TAG_BITS | 1, unit = turn & HD_TURN_UNIT;
    const hd_delay delay = {.all = (hd_turn_time)(time + 2 * slots),
                            .rivals = (hd_turn_time)(time + 2 * rivals),
                            .tag = (uint16_t)turn,
                            .unit_mask = s->units[unit].mask,
                            .ends_turn = true,
                            .barred = s->barred};
    subcore->next = hd_delay_turns(subcore->turns, s->turn_groups, delay);
    subcore->issue_at = s->component.now + slots;
    subcore->unit_at[unit] = subcore->unit_at[s->units[unit].twin] = s->component.now + busy;
}
