/* A warp scheduler that starts accesses to memory as early as it can. Otherwise it stays with one
 * warp for as long as that can issue, and then takes the oldest. */
#include <heddle/plugin.h>

enum { MAX_LOADS };
static const hd_plugin_param params[] = {
    {"max_loads", "instruction", 4, 0, 256, "A warp with this many in flight is not preferred"},
    {0},
};

enum { PICKS, OVERTAKES };
static const hd_plugin_counter counters[] = {
    {"picks", "instruction", "Choices made"},
    {"overtakes", "instruction", "Those in which an access went ahead of another warp's turn"},
    {0},
};

enum { READY };
static const hd_plugin_probe probes[] = {
    {"ready", 7, "warp", "Warps that the latest choice was among"},
    {0},
};

static size_t pick_warp(hd_part *self, const hd_ready_warp *warps, size_t count)
{
    uint32_t *last = (uint32_t *)self->state + warps->subcore;
    size_t in_turn = 0, access = count;
    for (size_t i = count; i-- > 0;) {
        if (warps[i].slot == *last)
            in_turn = i;
        if (warps[i].next == HD_NEXT_MEMORY && warps[i].loads < self->params[MAX_LOADS])
            access = i;
    }
    size_t pick = access < count ? access : in_turn;
    *last = warps[pick].slot;
    self->counters[PICKS]++;
    self->counters[OVERTAKES] += pick != in_turn;
    self->probes[READY] = count;
    return pick;
}

HD_PLUGIN(memory_first) = {
    .api = HD_PLUGIN_API,
    .help = "A warp scheduler that prefers accesses to memory",
    .state_size = 8 * sizeof(uint32_t), /* for each subcore, the warp that issued last */
    .params = params,
    .counters = counters,
    .probes = probes,
    .pick_warp = pick_warp,
};
