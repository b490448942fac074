#include "platforms/gpu/machine.h"
#include "platforms/gpu/plugins/part.h"

typedef struct hd_part_set {
    hd_part_setup setup;
    const hd_class *type;
    const hd_clock *clock;
    hd_part_state **parts;
    size_t added, placed;
    bool out_of_memory;
} part_set;

#define EACH_SET(set, parts)                                                                 \
    for (part_set * (set) = (parts)->sets; (set) && (set) != (parts)->sets + (parts)->count; \
         (set)++)

static bool open_set(hd_machine *machine, const hd_config *config, const hd_loaded_plugin *plugin)
{
    const hd_address_map *map = &machine->map;
    const struct {
        uint32_t count;
        const char *clock;
    } levels[] =
        {
            [HD_EACH_SM] = {machine->sms, "clock.core"},
            [HD_EACH_SLICE] = {map->slices.value, "clock.l2"},
            [HD_EACH_CHANNEL] = {map->slices.value / map->slices_per_channel.value, "clock.dram"},
            [HD_EACH_GPU] = {1, "clock.core"},
        },
      level = levels[hd_place_level(plugin->place)];
    part_set *set = &machine->parts.sets[machine->parts.count++];
    *set = (part_set){
        .setup = {plugin, config, machine->storage, *map, level.count},
        .type = hd_part_class(plugin, &machine->arena),
        .clock = hd_engine_clock(machine->engine, hd_config_get(config, level.clock)),
        .parts = hd_arena_alloc(&machine->arena, level.count, sizeof(hd_part_state *)),
    };
    return set->type && set->parts;
}

bool hd_parts_open(hd_machine *machine, const hd_config *config, bool timed)
{
    if (!hd_config_plugin(config, 0))
        return true;
    machine->parts.sets = hd_arena_alloc(&machine->arena, HD_MAX_PLUGINS, sizeof(part_set));
    bool ok = machine->parts.sets;
    const hd_loaded_plugin *plugin;
    for (size_t i = 0; ok && (plugin = hd_config_plugin(config, i)); i++)
        if (timed ? plugin->role != HD_ROLE_MEMORY : plugin->role == HD_ROLE_BLOCKS)
            ok = open_set(machine, config, plugin);
    return ok;
}

static void add_part(hd_machine *machine, part_set *set)
{
    const uint64_t *params = hd_config_group(set->setup.config, set->setup.plugin->name);
    set->parts[set->added++] =
        (hd_part_state *)hd_engine_add(machine->engine, set->type, set->clock, params, &set->setup);
}

void hd_parts_add_followers(hd_machine *machine)
{
    EACH_SET(set, &machine->parts) {
        if (set->setup.plugin->role != HD_ROLE_COMPONENT || !set->setup.plugin->model->in_step)
            continue;
        hd_engine_open_follower(machine->engine);
        while (set->added < set->setup.count)
            add_part(machine, set);
    }
}

/* NULL once the engine has run out of memory. */
static hd_component *place_part(hd_machine *machine, part_set *set, hd_return_path path)
{
    if (set->placed == set->added)
        add_part(machine, set);
    hd_part_state *part = set->parts[set->placed++];
    if (part)
        part->path = path;
    return (hd_component *)part;
}

static part_set *set_at(const hd_parts *parts, hd_place place)
{
    EACH_SET(set, parts)
        if (set->setup.plugin->place == place)
            return set;
    return NULL;
}

bool hd_parts_replace(hd_machine *machine, hd_place place, hd_return_path path, hd_component **part)
{
    part_set *set = set_at(&machine->parts, place);
    if (set)
        *part = place_part(machine, set, path);
    return set;
}

static bool use_policy(hd_place place, hd_user_policy *policy, hd_arena *arena)
{
    switch (place) {
    case HD_PLACE_SM_SCHEDULER:
        return hd_sm_use_policy(policy, arena);
    case HD_PLACE_DISTRIBUTOR_POLICY:
        return hd_distributor_use_policy(policy, arena);
    case HD_PLACE_L2_REPLACEMENT:
        return hd_l2_use_policy(policy, arena);
    case HD_PLACE_DRAM_SCHEDULER:
        return hd_dram_use_policy(policy, arena);
    default:
        return hd_l1_use_policy(policy, arena);
    }
}

void hd_parts_advise(hd_machine *machine, hd_place place, hd_component *owner)
{
    part_set *set = set_at(&machine->parts, place);
    hd_part_state *part =
        set ? (hd_part_state *)place_part(machine, set, (hd_return_path){0}) : NULL;
    if (!part || !owner)
        return;
    part->policy.owner = owner;
    set->out_of_memory |= !use_policy(place, &part->policy, &machine->arena);
}

const hd_loaded_plugin *hd_parts_plugin_of(const hd_parts *parts, const hd_component *component)
{
    EACH_SET(set, parts)
        if (component && component->type == set->type)
            return set->setup.plugin;
    return NULL;
}

/* A link that is made longer is also made deep enough to keep its rate. */
static hd_link lengthen(hd_link link, const hd_loaded_plugin *plugin)
{
    if (!plugin || plugin->latency <= link.latency)
        return link;
    return (hd_link){plugin->latency, hd_max(link.depth, 2 * plugin->latency)};
}

static void connect(hd_machine *machine, const hd_terminal *from, const hd_terminal *to)
{
    hd_link link = lengthen(from->link, hd_parts_plugin_of(&machine->parts, from->sender));
    link = lengthen(link, hd_parts_plugin_of(&machine->parts, to->receiver));
    hd_engine_connect(machine->engine, from->sender, from->output, to->receiver, to->input, link);
}

/* Each way, the link's own latency comes first, and then a cycle for each part. */
void hd_parts_join(hd_machine *machine, hd_place place, hd_return_path path, hd_terminal requester,
                   hd_terminal server)
{
    EACH_SET(set, &machine->parts) {
        if (set->setup.plugin->place != place)
            continue;
        hd_component *part = place_part(machine, set, path);
        hd_terminal above = {part, part, "response", "request", {1, server.link.depth}};
        hd_link onward = {1, requester.link.depth};
        /* The way to a bridge leaves the partition, so its latency must stay there: the window. */
        if (machine->bus && place == HD_PLACE_L2_MISS && !set->setup.plugin->model->in_step) {
            onward.latency = requester.link.latency;
            requester.link.latency = 1;
        }
        connect(machine, &requester, &above);
        connect(machine, &above, &requester);
        requester = (hd_terminal){part, part, "miss", "fill", onward};
    }
    connect(machine, &requester, &server);
    connect(machine, &server, &requester);
}

static bool check_part(const hd_part_state *part, hd_error *error)
{
    if (hd_part_has_failed(part))
        *error = part->failure;
    return !hd_part_has_failed(part);
}

bool hd_parts_start(hd_machine *machine, hd_error *error)
{
    EACH_SET(set, &machine->parts) {
        if (set->out_of_memory)
            return hd_fail_no_memory(error);
        if (set->placed < set->setup.count)
            return hd_fail(error, HD_ERROR_INPUT,
                           "plugin %s has no place in this GPU, whose memory is not Heddle's DRAM; "
                           "remove it, or insert it at l2.miss",
                           set->setup.plugin->name);
        for (size_t i = 0; i < set->added; i++) {
            hd_part_start(set->parts[i]);
            if (!check_part(set->parts[i], error)) {
                error->status = HD_ERROR_INPUT;
                return false;
            }
        }
    }
    return true;
}

bool hd_parts_check(const hd_parts *parts, hd_error *error)
{
    EACH_SET(set, parts)
        for (size_t i = 0; i < set->added; i++)
            if (!check_part(set->parts[i], error))
                return false;
    return true;
}

bool hd_parts_drained(const hd_parts *parts)
{
    EACH_SET(set, parts)
        for (size_t i = 0; i < set->added; i++)
            if (hd_pool_in_use(&set->parts[i]->pool) || hd_in_count(&set->parts[i]->request))
                return false;
    return true;
}

static void patch_set(const part_set *set, const hd_patch *patch)
{
    bool is_one_line = patch->range.start % HD_LINE + patch->range.size <= HD_LINE;
    for (size_t i = 0; i < set->added; i++)
        if (!is_one_line || hd_part_serves(set->parts[i], patch->range.start))
            hd_messages_patch(set->parts[i], patch);
}

void hd_parts_patch(const hd_parts *parts, hd_place lowest, hd_place highest, const hd_patch *patch)
{
    for (size_t place = lowest + 1; parts->count && place-- > highest;)
        for (size_t i = parts->count; i-- > 0;)
            if (parts->sets[i].setup.plugin->place == place)
                patch_set(&parts->sets[i], patch);
}
