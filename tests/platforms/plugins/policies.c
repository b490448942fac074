/* Policies for the tests: copies of Heddle's own, and others whose effect can be worked out. */
#include <heddle/plugin.h>

static const hd_plugin_counter counters[] = {{"picks", "choice", "Times it was asked"}, {0}};

static size_t next_in_turn(hd_part *self, const hd_ready_warp *warps, size_t count)
{
    uint32_t *first = (uint32_t *)self->state + warps->subcore;
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if ((warps[i].slot - *first) % 64 < (warps[best].slot - *first) % 64)
            best = i;
    *first = warps[best].slot + 1;
    self->counters[0]++;
    return best;
}

HD_PLUGIN(round_robin) = {.api = HD_PLUGIN_API,
                          .state_size = 8 * sizeof(uint32_t),
                          .counters = counters,
                          .pick_warp = next_in_turn};

static size_t fill_last_sm(hd_part *self, const hd_block_offer *offers, size_t count)
{
    const hd_block_offer *last = &offers[count - 1];
    self->counters[0]++;
    return last->sm == self->params[0] && last->resident_blocks < self->params[1] ? count - 1
                                                                                  : count;
}

static const hd_plugin_param block_params[] = {
    {"sm", "index", 1, 0, 100, "The only SM that gets blocks"},
    {"blocks", "block", 1, 1, 32, "At a time"},
    {0},
};
HD_PLUGIN(one_sm) = {
    .api = HD_PLUGIN_API, .params = block_params, .counters = counters, .pick_block = fill_last_sm};

enum { LRU, MRU, FIFO, LFU, SECOND_CHANCE };

/* The note is the count of uses at which the line last had its second chance. */
static size_t give_second_chance(hd_cached_line *lines, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (lines[i].uses == lines[i].note)
            return i;
        lines[i].note = lines[i].uses;
    }
    return 0;
}

static size_t pick_victim(hd_part *self, hd_cached_line *lines, size_t count)
{
    uint64_t rule = self->params[0];
    self->counters[0]++;
    if (rule == SECOND_CHANCE)
        return give_second_chance(lines, count);
    size_t best = rule == MRU ? count - 1 : 0;
    for (size_t i = 0; i < count; i++)
        if ((rule == FIFO && lines[i].filled_at < lines[best].filled_at) ||
            (rule == LFU && lines[i].uses < lines[best].uses))
            best = i;
    return best;
}

static const hd_plugin_param victim_params[] = {
    {"rule", "lru|mru|fifo|lfu|second_chance", LRU, 0, 0, "Which line goes"}, {0}};
HD_PLUGIN(victims) = {.api = HD_PLUGIN_API,
                      .params = victim_params,
                      .counters = counters,
                      .pick_victim = pick_victim};

static size_t pick_request(hd_part *self, const hd_queued_request *requests, size_t count)
{
    self->counters[0]++;
    for (size_t i = 0; self->params[0] && i < count; i++)
        if (requests[i].row_is_open)
            return i;
    return 0;
}

static const hd_plugin_param request_params[] = {
    {"hits_first", "bool", 1, 0, 1, "Whether a request to the open row overtakes"}, {0}};
HD_PLUGIN(requests) = {.api = HD_PLUGIN_API,
                       .params = request_params,
                       .counters = counters,
                       .pick_request = pick_request};
