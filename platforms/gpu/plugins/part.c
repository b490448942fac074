#include "platforms/gpu/plugins/part.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

bool hd_part_blame(hd_part_state *s, hd_status status, const char *format, ...)
{
    if (hd_part_has_failed(s))
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(s->failure.message, sizeof s->failure.message, format, arguments);
    va_end(arguments);
    s->failure.status = status;
    hd_error_prepend(&s->failure, "plugin %s, part %" PRIu32 ", cycle %" PRIu64 ": ",
                     s->setup.plugin->name, s->part.index, s->part.now);
    return false;
}

bool hd_part_serves(const hd_part_state *s, uint64_t address)
{
    uint32_t slice = hd_slice_of(&s->setup.map, address);
    switch (hd_place_level(s->setup.plugin->place)) {
    case HD_EACH_SLICE:
        return slice == s->part.index;
    case HD_EACH_CHANNEL:
        return slice / s->setup.map.slices_per_channel.value == s->part.index;
    default:
        return true;
    }
}

bool hd_part_can_reach(const hd_part_state *s, uint64_t address)
{
    return address >= HD_HEAP_BASE && address < HD_MEMORY_END &&
           s->setup.storage->chunks[(address - HD_HEAP_BASE) >> HD_STORAGE_CHUNK_BITS] &&
           hd_part_serves(s, address);
}

/* ---- Calls that are not about messages */

static void fail(hd_part *part, const char *cause)
{
    hd_part_blame(hd_state_of_part(part), HD_ERROR_TRAP, "%s", cause);
}

static uint64_t setting(hd_part *part, const char *name)
{
    hd_part_state *s = hd_state_of_part(part);
    if (hd_config_has(s->setup.config, name))
        return hd_config_get(s->setup.config, name);
    return hd_part_blame(s, HD_ERROR_TRAP,
                         "it asked for \"%s\", which is no parameter; `heddle params` lists them",
                         name);
}

static uint8_t *memory(hd_part *part, uint64_t address)
{
    hd_part_state *s = hd_state_of_part(part);
    if (s->setup.plugin->place != HD_PLACE_DRAM)
        hd_part_blame(s, HD_ERROR_TRAP, "hd_part_memory is only for a part that replaces dram");
    else if (address % HD_LINE || !hd_part_can_reach(s, address))
        hd_part_blame(s, HD_ERROR_TRAP, "hd_part_memory: 0x%" PRIx64 " is no line of its channel",
                      address);
    else if (s->setup.storage->ignored_bits)
        return s->unkept;
    else
        return hd_storage_at(s->setup.storage, address);
    return NULL;
}

static void show_line(hd_part *part, uint64_t address, uint8_t *data, const uint32_t *known)
{
    hd_part_state *s = hd_state_of_part(part);
    if (s->patch)
        hd_patch_line(s->patch, address, data, known);
    else
        hd_part_blame(s, HD_ERROR_TRAP, "hd_part_show_line is only for `host_access`");
}

static const struct hd_part_calls calls = {
    .fail = fail,
    .setting = setting,
    .take = hd_messages_take,
    .can_send = hd_messages_can_send,
    .send = hd_messages_send,
    .answer = hd_messages_answer,
    .request = hd_messages_request,
    .release = hd_messages_release,
    .memory = memory,
    .show_line = show_line,
};

/* ---- Probes */

static void publish_probes(hd_part_state *s)
{
    memcpy(s->shown, s->probes, s->setup.plugin->probes.count * sizeof *s->shown);
}

/* A state that has no word shows as no value. */
static uint64_t value_to_show(const hd_probe *probe, uint64_t value)
{
    if (probe->bits)
        return strstr(probe->unit, "/cycle") ? value : value & hd_low_bits(probe->bits);
    const char *word = probe->unit;
    for (uint64_t i = 0; word && i < value; i++)
        word = strchr(word + 1, '|');
    return word ? value : HD_NO_VALUE;
}

static hd_cycle read_probes(void *self, hd_cycle now, void *values, size_t parts)
{
    (void)now, (void)parts;
    const hd_part_state *s = self;
    const hd_probe_set *probes = &s->setup.plugin->probes;
    for (size_t i = 0; i < probes->count; i++)
        ((uint64_t *)values)[i] = value_to_show(&probes->rows[i], s->shown[i]);
    return HD_NEVER;
}

/* ---- Policies */

static size_t ask(hd_part_state *s, void *candidates, size_t count)
{
    const hd_plugin *model = s->setup.plugin->model;
    switch (s->setup.plugin->role) {
    case HD_ROLE_WARPS:
        return model->pick_warp(&s->part, candidates, count);
    case HD_ROLE_BLOCKS:
        return model->pick_block(&s->part, candidates, count);
    case HD_ROLE_VICTIMS:
        return model->pick_victim(&s->part, candidates, count);
    default:
        return model->pick_request(&s->part, candidates, count);
    }
}

static bool is_any_sm_busy(const hd_block_offer *offers, size_t count, uint64_t sms)
{
    for (size_t i = 0; i < count; i++)
        if (offers[i].resident_blocks)
            return true;
    return count % sms != 0; /* an SM that is empty takes any kernel */
}

/* Waiting for other offers makes sense only while a block is running. */
static bool may_wait(hd_part_state *s, const hd_block_offer *offers, size_t count)
{
    const hd_config *config = s->setup.config;
    uint64_t sms = hd_config_get(config, "gpu.clusters") * hd_config_get(config, "cluster.sms");
    return is_any_sm_busy(offers, count, sms) ||
           hd_part_blame(s, HD_ERROR_DEADLOCK,
                         "it declined every block although all SMs are empty, so none can start");
}

static size_t pick(hd_user_policy *policy, hd_account account, void *candidates, size_t count)
{
    hd_part_state *s = (hd_part_state *)((char *)policy - offsetof(hd_part_state, policy));
    const hd_loaded_plugin *plugin = s->setup.plugin;
    if (hd_part_has_failed(s))
        return 0;
    s->part.now = policy->owner->now;
    if (plugin->counters.count)
        hd_charge(&s->component, account);
    if (plugin->probes.count)
        hd_wake(&s->component, s->part.now); /* its turn comes after its owner's */
    size_t choice = ask(s, candidates, count);
    if (choice < count)
        return choice;
    if (choice == count && plugin->role == HD_ROLE_BLOCKS && may_wait(s, candidates, count))
        return choice;
    return hd_part_blame(s, HD_ERROR_TRAP, "%s returned %zu, but the last position is %zu",
                         hd_role_member(plugin->role), choice, count - 1);
}

static hd_cycle policy_tick(void *self, hd_cycle now)
{
    (void)now;
    publish_probes(self);
    return HD_NEVER;
}

/* ---- Components */

static hd_cycle component_tick(void *self, hd_cycle now)
{
    hd_part_state *s = self;
    if (hd_part_has_failed(s))
        return HD_NEVER;
    s->part.now = now;
    hd_cycle wake = s->setup.plugin->model->tick(&s->part);
    publish_probes(s);
    if (wake <= now)
        hd_part_blame(s, HD_ERROR_TRAP,
                      "tick returned %" PRIu64 "; return a later cycle, or HD_ASLEEP", wake);
    wake = hd_messages_review(s, wake);
    return hd_part_has_failed(s) ? HD_NEVER : wake;
}

/* ---- A part's life */

static bool part_init(void *self, const void *setup, hd_arena *arena)
{
    hd_part_state *s = self;
    s->setup = *(const hd_part_setup *)setup;
    s->policy.pick = pick;
    s->part = (hd_part){
        .state = hd_arena_alloc(arena, 1, hd_max(s->setup.plugin->model->state_size, HD_HOST_LINE)),
        .params = s->params,
        .counters = s->counters,
        .probes = s->probes,
        .hz = s->component.clock->hz,
        .index = s->component.instance,
        .count = s->setup.count,
        .calls = &calls,
    };
    return s->part.state &&
           (s->setup.plugin->role != HD_ROLE_COMPONENT || hd_messages_init(s, arena));
}

void hd_part_start(hd_part_state *s)
{
    s->started = true;
    if (s->setup.plugin->model->start)
        s->setup.plugin->model->start(&s->part);
    publish_probes(s);
}

/* A policy counts in its owner's ticks, and a model may count whenever it is called. */
static bool part_settle(void *self, hd_cycle now)
{
    (void)self, (void)now;
    return true;
}

static void part_release(void *self)
{
    hd_part_state *s = self;
    if (s->started && s->setup.plugin->model->stop)
        s->setup.plugin->model->stop(&s->part);
}

const hd_class *hd_part_class(const hd_loaded_plugin *plugin, hd_arena *arena)
{
    static const hd_port_row ports[] = {
        HD_IN(hd_part_state, request, hd_packet), HD_OUT(hd_part_state, response, hd_packet),
        HD_OUT(hd_part_state, miss, hd_packet), HD_IN(hd_part_state, fill, hd_packet)};
    hd_class *type = hd_arena_alloc(arena, 1, sizeof *type);
    hd_probe_set *probes = hd_arena_alloc(arena, 2, sizeof *probes);
    if (!type || !probes)
        return NULL;
    *probes = plugin->probes;
    probes->read = read_probes;
    bool is_component = plugin->role == HD_ROLE_COMPONENT;
    size_t port_count = plugin->place == HD_PLACE_DRAM ? 2 : HD_COUNT(ports);
    *type = (hd_class){
        .name = plugin->name,
        .help = plugin->help,
        .size = sizeof(hd_part_state),
        .params = {plugin->params.rows, plugin->params.count, offsetof(hd_part_state, params)},
        .counters = {plugin->counters.rows, plugin->counters.count,
                     offsetof(hd_part_state, counters)},
        .ports = {ports, is_component ? port_count : 0},
        .tick = is_component ? component_tick : policy_tick,
        .is_called = !is_component,
        .probes = probes->count ? probes : NULL,
        .init = part_init,
        .settle = part_settle,
        .release = part_release,
    };
    return type;
}
