/* How many threads a window is worth: by the work that the last one foretells and, unless the user
 * has chosen the number, by whether the host has cores to spare. It decides nothing but speed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    unsigned most;
    bool yields;   /* to other processes */
    uint64_t gain; /* the ticks of a window that make one more thread worth its cost */

    unsigned allowed;  /* by the host, for now */
    uint64_t expected; /* ticks of the next window that can run beside its busiest partition */
    uint64_t missed;   /* such ticks, while the workers had not been started */

    /* In nanoseconds. Since the last review: shared windows, and the workers' part in them. */
    uint64_t elapsed, asked;
    uint64_t cpu_time; /* of the workers, at that review */
    uint64_t patience, retry_at;
} hd_headcount;

hd_headcount hd_headcount_make(unsigned most, bool yields, uint64_t gain);

/* After every window: its ticks beside the busiest partition's, the messages that it sent between
 * partitions, and whether it was cut short. */
void hd_headcount_note_work(hd_headcount *headcount, uint64_t spare_ticks, uint64_t messages,
                            bool cut_short);
/* For the next window. Until workers have been `started`, 1 unless that would pay. */
unsigned hd_headcount_choose(hd_headcount *headcount, bool started, uint64_t now);
/* Whether threads should take single partitions from each other, whose state must then move. */
bool hd_headcount_balances(const hd_headcount *headcount, unsigned threads);
/* After a shared window. Says whether it is time for a review. */
bool hd_headcount_note_time(hd_headcount *headcount, unsigned threads, uint64_t nanoseconds);
/* Compares the CPU time that the workers have had with what was asked of them. */
void hd_headcount_review(hd_headcount *headcount, uint64_t cpu_time, uint64_t now);
