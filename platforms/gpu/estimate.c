#include "platforms/gpu/estimate.h"

#include "base/list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool hd_estimate_plan(hd_job *job, uint64_t wave, uint64_t least)
{
    /* The first wave starts all at once and with cold caches, so it is never measured. */
    uint64_t measured = hd_max(least, 2 * wave), blocks = job->end_block;
    if (blocks < measured || blocks - measured < 2 * wave)
        return false;
    measured += (blocks - measured) % wave;
    job->end_block = measured + wave;
    /* The later half, in whole waves: blocks tend to end in bursts, a wave apart. */
    job->marks[0] = measured - measured / wave / 2 * wave;
    job->marks[1] = measured;
    return true;
}

/* One counter in an account: where its instances are, and their sum. */
typedef struct {
    const hd_counter_group *group;
    const hd_counter *counter;
    size_t first;
    uint64_t sum;
} column;

typedef HD_LIST(column) columns;

static bool list_columns(columns *list, const hd_engine *engine, const uint64_t *account)
{
    size_t count = 0, start = 0;
    const hd_counter_group *groups = hd_engine_groups(engine, &count);
    for (const hd_counter_group *group = groups; group != groups + count; group++) {
        for (size_t index = 0; index < group->counter_count; index++) {
            column c = {group, &group->counters[index], start + index, 0};
            for (size_t i = 0; i < group->instances; i++)
                c.sum += account[c.first + i * group->counter_count];
            if (!hd_list_push(list, c))
                return false;
        }
        start += group->instances * group->counter_count;
    }
    return true;
}

static bool is_called(const column *c, const char *group, const char *counter)
{
    return strcmp(c->group->name, group) == 0 && (!counter || !strcmp(c->counter->name, counter));
}

static uint64_t sum_of(const columns *list, const char *group, const char *counter)
{
    for (size_t i = 0; i < list->count; i++)
        if (is_called(&list->items[i], group, counter))
            return list->items[i].sum;
    return 0;
}

typedef struct {
    uint64_t blocks, warp_instructions, thread_instructions;
    double samples; /* how many times the sample's work that is */
} rest;

static uint64_t amount_for(const column *c, const rest *r)
{
    if (is_called(c, "fast_forward", NULL) || is_called(c, "distributor", "kernels") ||
        is_called(c, "dram", "refreshes"))
        return 0;
    if (is_called(c, "sm", "warp_instructions"))
        return r->warp_instructions;
    if (is_called(c, "sm", "thread_instructions"))
        return r->thread_instructions;
    if (strcmp(c->counter->unit, "block") == 0)
        return r->blocks;
    return (uint64_t)((double)c->sum * r->samples);
}

/* Shares an amount among the instances as the sample did, and loses nothing to rounding. */
static void share_out(const column *c, const uint64_t *account, uint64_t amount, uint64_t *total)
{
    uint64_t counted = 0, given = 0;
    for (size_t i = 0; c->sum && i < c->group->instances; i++) {
        size_t at = c->first + i * c->group->counter_count;
        counted += account[at];
        total[at] = (uint64_t)((__uint128_t)amount * counted / c->sum) - given;
        given += total[at];
    }
}

static rest find_rest(const columns *list, const hd_job *sample)
{
    rest r = {.blocks = hd_dim_count(sample->launch->grid) - sample->end_block,
              .warp_instructions = sum_of(list, "fast_forward", "warp_instructions"),
              .thread_instructions = sum_of(list, "fast_forward", "thread_instructions")};
    /* Instructions and not blocks are the measure, since blocks may differ. */
    r.samples =
        (double)r.warp_instructions / (double)hd_max(sum_of(list, "sm", "warp_instructions"), 1);
    return r;
}

static hd_cycle cycles_of(const rest *r, const hd_job *sample, const hd_job_report *report)
{
    double for_a_block = (double)(report->marked[1] - report->marked[0]) /
                         (double)(sample->marks[1] - sample->marks[0]);
    return (hd_cycle)fmin(r->samples * (double)sample->end_block * for_a_block, 0x1p42);
}

bool hd_estimate_make(hd_estimate *estimate, hd_engine *engine, const hd_job *sample,
                      const hd_job_report *report)
{
    const uint64_t *account = hd_engine_account(engine, sample->account);
    size_t width = hd_engine_account_width(engine);
    columns list = {0};
    uint64_t *room = list_columns(&list, engine, account) ? calloc(3 * width, sizeof *room) : NULL;
    if (room) {
        rest r = find_rest(&list, sample);
        *estimate = (hd_estimate){.from = report->ended,
                                  .until = report->ended + cycles_of(&r, sample, report),
                                  .total = room,
                                  .added = room + width,
                                  .step = room + 2 * width};
        for (const column *c = list.items; c != list.items + list.count; c++)
            share_out(c, account, amount_for(c, &r), estimate->total);
    }
    free(list.items);
    return room;
}

void hd_estimate_count(hd_estimate *estimate, hd_engine *engine, hd_account account, hd_cycle now)
{
    bool is_over = now >= estimate->until;
    double part =
        is_over ? 1 : (double)(now - estimate->from) / (double)(estimate->until - estimate->from);
    for (size_t i = 0, width = hd_engine_account_width(engine); i < width; i++) {
        uint64_t due = is_over ? estimate->total[i] : (uint64_t)((double)estimate->total[i] * part);
        estimate->step[i] = due - estimate->added[i];
        estimate->added[i] = due;
    }
    hd_engine_add_counts(engine, account, estimate->step);
}

void hd_estimate_release(hd_estimate *estimate)
{
    free(estimate->total);
    *estimate = (hd_estimate){0};
}
