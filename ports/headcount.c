#include "ports/headcount.h"

#include "base/bits.h"

enum { WORK_FOR_MESSAGE = 2, WORK_FOR_PARTITION = 3 }; /* the least, as a rule */
enum { START_COST = 64 };                              /* of a few workers, in units of `gain` */

#define MILLISECOND UINT64_C(1000000)
#define REVIEW_PERIOD (20 * MILLISECOND)
#define MOST_PATIENCE (2000 * MILLISECOND)

hd_headcount hd_headcount_make(unsigned most, bool yields, uint64_t gain)
{
    return (hd_headcount){.most = most, .yields = yields, .gain = gain, .allowed = most};
}

void hd_headcount_note_work(hd_headcount *h, uint64_t spare, uint64_t messages, bool cut_short)
{
    h->so_far += spare;
    h->expected =
        hd_max(hd_max(spare, WORK_FOR_MESSAGE * messages), cut_short ? h->expected / 2 : 0);
}

bool hd_headcount_is_worth_it(hd_headcount *h, uint64_t due)
{
    h->expected = hd_max(h->expected, WORK_FOR_PARTITION * due);
    return h->expected >= h->gain && h->so_far >= START_COST * h->gain;
}

unsigned hd_headcount_choose(hd_headcount *h, uint64_t now)
{
    if (h->retry_at && now >= h->retry_at) {
        h->allowed = (unsigned)hd_min(2 * (uint64_t)h->allowed, h->most);
        h->retry_at = 0;
    }
    return h->gain ? (unsigned)hd_min(1 + h->expected / h->gain, h->allowed) : h->allowed;
}

bool hd_headcount_note_time(hd_headcount *h, unsigned threads, uint64_t nanoseconds)
{
    h->elapsed += nanoseconds;
    h->asked += (threads - 1) * nanoseconds;
    return h->elapsed >= REVIEW_PERIOD;
}

/* A worker spins while it waits, so on a free core it has all the time that is asked of it. One
 * that shares its core has half, and holds up the others whenever it loses it. */
void hd_headcount_review(hd_headcount *h, uint64_t cpu_time, uint64_t now)
{
    uint64_t had = cpu_time - hd_min(h->cpu_time, cpu_time);
    if (h->yields && 4 * had < 3 * h->asked) {
        h->allowed = (unsigned)hd_min(1 + had / h->elapsed, h->allowed);
        h->patience = hd_min(hd_max(4 * h->patience, REVIEW_PERIOD / 2), MOST_PATIENCE);
        h->retry_at = now + h->patience;
    } else if (!h->retry_at) {
        h->patience /= 2;
        h->retry_at = h->allowed < h->most ? now + h->patience : 0;
    }
    h->cpu_time = cpu_time;
    h->elapsed = h->asked = 0;
}
