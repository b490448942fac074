/* The order in which a subcore's warps can issue. Each has a turn: one word with, from the top, the
 * time from which it can, its rank by age, its slot, and the unit that it wants. So the least turn
 * is that of the oldest of the first, and one pass of vector code delays all and finds it. */
#pragma once

#include "base/bits.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>

typedef uint32_t hd_turn;

/* The upper half of a turn: twice the cycles since some epoch, and 1 unless it wins ties. */
typedef uint16_t hd_turn_time;
enum {
    HD_NO_TURN = UINT16_MAX,
    /* Cycles. A turn that is taken is no further on than this, and nor is a delay from it. */
    HD_TURN_REACH = HD_NO_TURN / 4,
    HD_LATEST_TURN = 2 * HD_TURN_REACH,
};

/* The lower half, its tag. */
enum {
    HD_TURN_UNIT = 0xf,
    HD_TURN_SLOT_SHIFT = 4,
    HD_TURN_SLOT = 0x3f << HD_TURN_SLOT_SHIFT,
    HD_TURN_RANK_SHIFT = 10,
    HD_TURN_RANK = 0x3f << HD_TURN_RANK_SHIFT, /* 0 for the oldest */
    HD_TURN_TAG_BITS = 16,
};

/* A subcore has as many of these as its warps need. */
enum { HD_TURNS = 16 };
typedef struct {
    alignas(HD_HOST_LINE) hd_turn_time times[HD_TURNS];
    uint16_t tags[HD_TURNS];
} hd_turns;

static inline hd_turn_time hd_turn_time_of(uint64_t cycles)
{
    return (hd_turn_time)(2 * hd_min(cycles, HD_LATEST_TURN) + 1);
}

static inline hd_turn hd_turn_of(hd_turn_time time, unsigned tag)
{
    return (hd_turn)time << HD_TURN_TAG_BITS | tag;
}

static inline hd_turn hd_turn_at(const hd_turns *turns, size_t place)
{
    return hd_turn_of(turns[place / HD_TURNS].times[place % HD_TURNS],
                      turns[place / HD_TURNS].tags[place % HD_TURNS]);
}

static inline void hd_set_turn(hd_turns *turns, size_t place, hd_turn turn)
{
    turns[place / HD_TURNS].times[place % HD_TURNS] = (hd_turn_time)(turn >> HD_TURN_TAG_BITS);
    turns[place / HD_TURNS].tags[place % HD_TURNS] = (uint16_t)turn;
}

/* Since the epoch. Over HD_LATEST_TURN for a warp that has none. */
static inline unsigned hd_turn_cycles(hd_turn turn)
{
    return turn >> (HD_TURN_TAG_BITS + 1);
}

static inline unsigned hd_turn_slot(hd_turn turn)
{
    return (turn & HD_TURN_SLOT) >> HD_TURN_SLOT_SHIFT;
}

static inline hd_turn hd_winning_ties(hd_turn turn)
{
    return turn & ~hd_turn_of(1, 0);
}

static inline hd_turn hd_first_turn(hd_turn a, hd_turn b)
{
    return a < b ? a : b;
}

typedef struct {
    hd_turn_time all, rivals; /* for all turns, and for those with the unit of `tag` */
    uint16_t tag, unit_mask;  /* which has the bits that tell units apart */
    bool ends_turn;           /* in the slot of `tag` */
    uint16_t barred;          /* a unit whose turns stay, but cannot be first */
} hd_delay;

/* Makes turns no earlier than `delay` says, and returns the least. */
static inline __attribute__((always_inline)) hd_turn hd_delay_turns(hd_turns *turns, size_t count,
                                                                    hd_delay delay)
{
    hd_turn first = UINT32_MAX;
    do {
#pragma GCC unroll 1
        for (size_t i = 0; i < HD_TURNS; i++) {
            const uint16_t tag = turns->tags[i], differs = tag ^ delay.tag;
            hd_turn_time time = differs & delay.unit_mask ? delay.all : delay.rivals;
            time = turns->times[i] > time ? turns->times[i] : time;
            time |= delay.ends_turn && !(differs & HD_TURN_SLOT) ? HD_NO_TURN : 0;
            turns->times[i] = time;
            time |= (tag & HD_TURN_UNIT) == delay.barred ? HD_NO_TURN : 0;
            first = hd_first_turn(first, hd_turn_of(time, tag));
        }
        turns++;
    } while (HD_UNLIKELY(--count));
    return first;
}

static inline void hd_make_youngest(hd_turns *turns, size_t count, size_t place)
{
    const uint16_t rank = hd_turn_at(turns, place) & HD_TURN_RANK;
    for (hd_turns *some = turns; some < turns + count; some++)
        for (size_t i = 0; i < HD_TURNS; i++)
            if ((some->tags[i] & HD_TURN_RANK) > rank)
                some->tags[i] -= 1 << HD_TURN_RANK_SHIFT;
    hd_set_turn(turns, place,
                hd_turn_at(turns, place) - rank +
                    ((hd_turn)(count * HD_TURNS - 1) << HD_TURN_RANK_SHIFT));
}

/* For an epoch that is so many cycles later. */
static inline hd_turn hd_turn_after(hd_turn turn, uint64_t cycles)
{
    return hd_turn_cycles(turn) > HD_LATEST_TURN
               ? turn
               : turn - hd_turn_of((hd_turn_time)(2 * hd_min(hd_turn_cycles(turn), cycles)), 0);
}
