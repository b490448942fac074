/* How many threads a window is worth: by the work that the last one foretells and, unless the user
 * has chosen the number, by whether the host has cores to spare. It decides nothing but speed.
 *
 * Work is counted in cycles of components. It is spare if it lies outside the busiest partition. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    unsigned most;
    bool yields;   /* to other processes */
    uint64_t gain; /* the spare work of a window that makes one more thread worth its cost */

    unsigned allowed;          /* by the host, for now */
    uint64_t expected, so_far; /* spare work: of the next window, and of all before it */

    /* In nanoseconds. Since the last review: shared windows, and the workers' part in them. */
    uint64_t elapsed, asked;
    uint64_t cpu_time; /* of the workers, at that review */
    uint64_t patience, retry_at;
} hd_headcount;

hd_headcount hd_headcount_make(unsigned most, bool yields, uint64_t gain);

/* After every window, with the messages that it sent between partitions. */
void hd_headcount_note_work(hd_headcount *headcount, uint64_t spare, uint64_t messages,
                            bool cut_short);
/* Whether the next window, in which at least `due` partitions run, pays for a second thread. */
bool hd_headcount_is_worth_it(hd_headcount *headcount, uint64_t due);
/* How many it gets, if so. */
unsigned hd_headcount_choose(hd_headcount *headcount, uint64_t now);
/* After a shared window. Says whether it is time for a review. */
bool hd_headcount_note_time(hd_headcount *headcount, unsigned threads, uint64_t nanoseconds);
/* Compares the CPU time that the workers have had with what was asked of them. */
void hd_headcount_review(hd_headcount *headcount, uint64_t cpu_time, uint64_t now);
