/* Plugins that are wrong, each in one way. */
#include <heddle/plugin.h>

#define MISTAKES \
    "forgets|hoards|releases|ignores|one_way|twice|readdresses|stands|reaches|refuses|asks|keeps"
enum {
    FORGETS,
    HOARDS,
    RELEASES,
    IGNORES,
    ONE_WAY,
    TWICE,
    READDRESSES,
    STANDS,
    REACHES,
    REFUSES,
    ASKS,
    KEEPS
};

static void start(hd_part *self)
{
    if (self->params[0] == REFUSES && hd_part_setting(self, "dram.channels") == 2)
        hd_part_fail(self, "two channels are too few");
    if (self->params[0] == ASKS)
        hd_part_setting(self, "l2.colour");
}

static void mishandle(hd_part *self, hd_message *request)
{
    switch (self->params[0]) {
    case RELEASES:
        hd_part_release(self, request);
        break;
    case TWICE:
        hd_part_send(self, request);
        hd_part_send(self, request);
        break;
    case READDRESSES:
        request->address += HD_LINE_BYTES;
        hd_part_send(self, request);
        break;
    case REACHES:
        hd_part_answer(self, request, hd_part_memory(self, request->address));
        break;
    case ONE_WAY:
    case KEEPS:
        hd_part_send(self, request);
        break;
    default:
        break;
    }
}

static uint64_t tick(hd_part *self)
{
    uint64_t mistake = self->params[0];
    hd_message *request = mistake == IGNORES ? NULL : hd_part_take(self, HD_DOWN);
    if (request)
        mishandle(self, request);
    if (mistake == KEEPS)
        hd_part_take(self, HD_UP);
    if (mistake == HOARDS)
        return self->now + 100000;
    return mistake == STANDS ? self->now : HD_ASLEEP;
}

HD_PLUGIN(wrong) = {
    .api = HD_PLUGIN_API,
    .params = (const hd_plugin_param[]){{"mistake", MISTAKES, FORGETS, 0, 0, ""}, {0}},
    .start = start,
    .tick = tick,
};

static size_t pick_too_far(hd_part *self, const hd_ready_warp *warps, size_t count)
{
    (void)self, (void)warps;
    return count;
}

HD_PLUGIN(too_far) = {.api = HD_PLUGIN_API, .pick_warp = pick_too_far};
HD_PLUGIN(future) = {.api = HD_PLUGIN_API + 1, .tick = tick};
HD_PLUGIN(empty) = {.api = HD_PLUGIN_API};
HD_PLUGIN(both) = {.api = HD_PLUGIN_API, .tick = tick, .pick_warp = pick_too_far};
HD_PLUGIN(range) = {.api = HD_PLUGIN_API,
                    .params = (const hd_plugin_param[]){{"depth", "packet", 0, 1, 8, ""}, {0}},
                    .tick = tick};
HD_PLUGIN(spelling) = {.api = HD_PLUGIN_API,
                       .counters = (const hd_plugin_counter[]){{"a/b", "packet", ""}, {0}},
                       .tick = tick};
HD_PLUGIN(repeats) = {
    .api = HD_PLUGIN_API,
    .counters = (const hd_plugin_counter[]){{"hits", "packet", ""}, {"hits", "packet", ""}, {0}},
    .tick = tick};
HD_PLUGIN(wide) = {.api = HD_PLUGIN_API,
                   .probes = (const hd_plugin_probe[]){{"data", 128, "bits", ""}, {0}},
                   .tick = tick};
