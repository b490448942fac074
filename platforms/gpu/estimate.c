#include "platforms/gpu/estimate.h"

#include "base/list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool hd_estimate_plan(hd_job *job, uint64_t wave, uint64_t least)
{
    /* The first wave starts all at once and with cold caches, and the second still finds room for
     * its writes in L2. Later ones swing about their mean, so one would not do. */
    uint64_t measured = hd_max(least, 4 * wave), blocks = job->end_block;
    if (blocks < measured || blocks - measured < 2 * wave)
        return false;
    measured += (blocks - measured) % wave;
    job->end_block = measured + wave;
    /* The later half, in whole waves: blocks tend to end in bursts, a wave apart. */
    job->marks[0] = measured - measured / wave / 2 * wave;
    job->marks[1] = measured;
    return true;
}

bool hd_estimate_mark(hd_estimate *estimate, hd_engine *engine, hd_account account, hd_cycle now)
{
    size_t width = hd_engine_account_width(engine);
    if (!estimate->steady) {
        uint64_t *room = calloc(4 * width, sizeof *room);
        if (!room)
            return false;
        estimate->steady = room;
        estimate->total = room + width;
        estimate->added = room + 2 * width;
        estimate->step = room + 3 * width;
    }
    /* The first mark leaves the counts so far, and the second their growth. */
    const uint64_t *counts = hd_engine_account(engine, account);
    for (size_t i = 0; i < width; i++)
        estimate->steady[i] = counts[i] - estimate->steady[i];
    estimate->steady_cycles = now - estimate->steady_cycles;
    return true;
}

/* One counter in an account. */
typedef struct {
    const hd_counter_group *group;
    const hd_counter *counter;
    size_t first;
    uint64_t whole, steady; /* sums over its instances */
} column;

typedef HD_LIST(column) columns;

static bool list_columns(columns *list, const hd_engine *engine, const uint64_t *whole,
                         const uint64_t *steady)
{
    size_t count = 0, start = 0;
    const hd_counter_group *groups = hd_engine_groups(engine, &count);
    for (const hd_counter_group *group = groups; group != groups + count; group++) {
        size_t end = start + group->instances * group->counter_count;
        for (size_t index = 0; index < group->counter_count; index++) {
            column c = {group, &group->counters[index], start + index, 0, 0};
            for (size_t at = c.first; at < end; at += group->counter_count) {
                c.whole += whole[at];
                c.steady += steady[at];
            }
            if (!hd_list_push(list, c))
                return false;
        }
        start = end;
    }
    return true;
}

static bool is_called(const column *c, const char *group, const char *counter)
{
    return strcmp(c->group->name, group) == 0 && (!counter || !strcmp(c->counter->name, counter));
}

static column find(const columns *list, const char *group, const char *counter)
{
    for (size_t i = 0; i < list->count; i++)
        if (is_called(&list->items[i], group, counter))
            return list->items[i];
    return (column){0};
}

/* The blocks that were left out. */
typedef struct {
    uint64_t blocks, warp_instructions, thread_instructions;
    double repeats; /* how many times they do the work of the steady state */
} rest;

static rest find_rest(const columns *list)
{
    rest r = {.blocks = find(list, "fast_forward", "ctas").whole,
              .warp_instructions = find(list, "fast_forward", "warp_instructions").whole,
              .thread_instructions = find(list, "fast_forward", "thread_instructions").whole};
    /* Instructions and not blocks are the measure, since blocks may differ. */
    r.repeats = (double)r.warp_instructions /
                (double)hd_max(find(list, "sm", "warp_instructions").steady, 1);
    return r;
}

static uint64_t amount_for(const column *c, const rest *r)
{
    if (is_called(c, "fast_forward", NULL) || is_called(c, "dram", "refreshes"))
        return 0;
    if (is_called(c, "sm", "warp_instructions"))
        return r->warp_instructions;
    if (is_called(c, "sm", "thread_instructions"))
        return r->thread_instructions;
    if (strcmp(c->counter->unit, "block") == 0)
        return r->blocks;
    return (uint64_t)((double)c->steady * r->repeats);
}

/* Shares an amount among the instances as the sample did, and loses nothing to rounding. */
static void share_out(const column *c, const uint64_t *whole, uint64_t amount, uint64_t *total)
{
    uint64_t counted = 0, given = 0;
    for (size_t i = 0; c->whole && i < c->group->instances; i++) {
        size_t at = c->first + i * c->group->counter_count;
        counted += whole[at];
        total[at] = (uint64_t)((__uint128_t)amount * counted / c->whole) - given;
        given += total[at];
    }
}

bool hd_estimate_make(hd_estimate *estimate, hd_engine *engine, hd_account account, hd_cycle ended)
{
    const uint64_t *whole = hd_engine_account(engine, account);
    columns list = {0};
    bool ok = list_columns(&list, engine, whole, estimate->steady);
    if (ok) {
        rest r = find_rest(&list);
        estimate->from = ended;
        estimate->until =
            ended + (hd_cycle)fmin((double)estimate->steady_cycles * r.repeats, 0x1p42);
        for (const column *c = list.items; c != list.items + list.count; c++)
            share_out(c, whole, amount_for(c, &r), estimate->total);
    }
    free(list.items);
    return ok;
}

uint64_t hd_estimate_due(const hd_estimate *estimate, uint64_t amount, hd_cycle now)
{
    if (now >= estimate->until || !amount)
        return amount;
    return (uint64_t)((__uint128_t)amount * (now - estimate->from) /
                      (estimate->until - estimate->from));
}

void hd_estimate_count(hd_estimate *estimate, hd_engine *engine, hd_account account, hd_cycle now)
{
    for (size_t i = 0, width = hd_engine_account_width(engine); i < width; i++) {
        uint64_t due = hd_estimate_due(estimate, estimate->total[i], now);
        estimate->step[i] = due - estimate->added[i];
        estimate->added[i] = due;
    }
    hd_engine_add_counts(engine, account, estimate->step);
}

void hd_estimate_release(hd_estimate *estimate)
{
    free(estimate->steady);
    *estimate = (hd_estimate){0};
}
