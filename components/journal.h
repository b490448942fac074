/* A component's notes on when its pieces of work begin and end, for the host to collect. Each has
 * its own, so that partitions share nothing. Until the host asks for them, none are taken. */
#pragma once

#include "base/list.h"
#include "ports/port.h"

typedef struct {
    hd_time time;
    const void *subject; /* what begins; NULL when the work in `place` ends */
    uint64_t index;      /* which part of the subject */
    uint32_t place;      /* among those in which the component works at once */
} hd_journal_entry;

typedef struct {
    bool kept;
    bool incomplete; /* the host ran out of memory */
    const hd_component *author;
    HD_LIST(hd_journal_entry) entries;
} hd_journal;

/* Both are called in the author's tick, and accept a NULL journal. */

static inline void hd_journal_begin(hd_journal *journal, uint32_t place, const void *subject,
                                    uint64_t index)
{
    if (!journal || !journal->kept)
        return;
    hd_time time = hd_clock_edge(journal->author->clock, journal->author->now);
    if (!hd_list_push(&journal->entries, (hd_journal_entry){time, subject, index, place}))
        journal->incomplete = true;
}

static inline void hd_journal_end(hd_journal *journal, uint32_t place)
{
    hd_journal_begin(journal, place, NULL, 0);
}
