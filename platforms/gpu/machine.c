/* Wiring. The partitions are the distributor, each copy engine, each cluster, and each DRAM channel
 * with its L2 slices. Every link between two of them is the crossbar's or the distributor's, so the
 * shorter of those latencies is the window. */
#include "platforms/gpu/machine.h"

#include "components/cluster/l1.h"
#include "components/cluster/sm.h"
#include "components/distributor/distributor.h"
#include "components/interconnect/crossbar.h"
#include "components/memory/copy_engine.h"
#include "components/memory/dram.h"
#include "components/memory/l2.h"
#include "platforms/gpu/energy.h"
#include "platforms/gpu/fast_forward.h"

#include <stdlib.h>

typedef struct {
    const hd_class *type;
    const char *sm_output, *sm_input;
    struct {
        hd_place request, cache, replacement, miss;
    } place;
    hd_link request, response, miss;
    const uint64_t *params;
} cache_plan;

/* A host, its distributor, and the link of both with the SMs. */
typedef struct {
    hd_component *host, *distributor;
    hd_link link;
} control_side;

typedef struct {
    hd_machine *machine;
    hd_engine *engine;
    const hd_config *config;
    hd_settings settings;
    const hd_clock *core, *interconnect, *l2;
    const uint64_t *sm_params, *crossbar_params;
    control_side control;
    hd_link crossbar, from_crossbar;
    cache_plan l1, constant;
    hd_terminal *requesters, *slices;
    size_t requester_count;
} builder;

static uint64_t get(const builder *b, const char *name)
{
    return hd_config_get(b->config, name);
}

static hd_component *add(const builder *b, const hd_class *type, const hd_clock *clock,
                         const void *setup)
{
    return hd_engine_add(b->engine, type, clock, hd_config_group(b->config, type->name), setup);
}

static hd_component *append(hd_components *list, hd_component *component)
{
    return list->items[list->count++] = component;
}

static hd_journal *next_journal(hd_machine *machine)
{
    return &machine->journals.items[machine->journals.count++];
}

static hd_component *add_port(const builder *b, const hd_class *type, const hd_clock *clock,
                              hd_route route)
{
    return hd_engine_add(b->engine, type, clock, b->crossbar_params,
                         &(hd_crossbar_setup){route, b->machine->map});
}

static void add_distributor(const builder *b, control_side *side, const hd_class *type,
                            hd_limits limits)
{
    hd_distributor_setup setup = {
        .clusters = (uint32_t)b->settings.gpu.clusters,
        .sms_per_cluster = (uint32_t)b->settings.cluster.sms,
        .sm = b->machine->sm,
        .limits = limits,
    };
    side->distributor =
        hd_engine_add(b->engine, type, b->core, hd_config_group(b->config, "distributor"), &setup);
    hd_link to_host = {side->link.latency, HD_ACCOUNTS};
    hd_engine_connect(b->engine, side->host, "job", side->distributor, "job", to_host);
    hd_engine_connect(b->engine, side->distributor, "report", side->host, "report", to_host);
}

static hd_limits limits_of(const hd_settings *settings)
{
    return (hd_limits){settings->limits.max_ctas,
                       settings->limits.action == HD_STOP ? settings->limits.max_completed_ctas : 0,
                       settings->limits.max_instructions};
}

static hd_sm_setup sm_setup(const builder *b, size_t index)
{
    return (hd_sm_setup){.index = (uint32_t)index,
                         .sms = b->machine->sms,
                         .warp_slots = b->machine->sm.warps,
                         .reports_instructions = b->settings.limits.max_instructions};
}

static void connect_control(const builder *b, const control_side *side, hd_component *sm)
{
    enum { NOTICES = 64, REPORTS = 2 * 64 };
    hd_engine_connect(b->engine, side->distributor, "dispatch", sm, "dispatch", side->link);
    hd_engine_connect(b->engine, sm, "report", side->distributor, "sm_report",
                      (hd_link){side->link.latency, hd_min(side->link.depth, REPORTS)});
    hd_engine_connect(b->engine, sm, "notice", side->host, "notice",
                      (hd_link){side->link.latency, NOTICES});
    hd_engine_connect(b->engine, sm, "service", side->host, "service",
                      (hd_link){side->link.latency, b->machine->sm.warps});
    hd_engine_connect(b->engine, side->host, "answer", sm, "dispatch", side->link);
}

static void add_functional_sms(const builder *b)
{
    hd_engine_open_partition(b->engine);
    for (size_t i = 0; i < b->machine->sms; i++)
        connect_control(
            b, &b->control,
            add(b, &hd_functional_sm, b->core,
                &(hd_functional_setup){.sm = sm_setup(b, i), .storage = b->machine->storage}));
}

/* A hit takes a cycle in the coalescer, a quarter of its latency on the way back, and the rest on
 * the way there. Both ends can so prefetch for what is coming. */
#define WAY_BACK(b, name) hd_max(get(b, name ".latency") / 4, 1)
#define CACHE_PLAN(b, name, class, PLACE)                                                     \
    (cache_plan)                                                                              \
    {                                                                                         \
        .type = &(class), .sm_output = name "_request", .sm_input = name "_response",         \
        .place = {PLACE##_REQUEST, PLACE, PLACE##_REPLACEMENT, PLACE##_MISS},                 \
        .request = {get(b, name ".latency") - 1 - WAY_BACK(b, name),                          \
                    get(b, name ".request_queue")},                                           \
        .response = {WAY_BACK(b, name), get(b, name ".response_queue")},                      \
        .miss = {1, get(b, name ".miss_queue")}, .params = hd_config_group((b)->config, name) \
    }

static void add_cache(const builder *b, hd_component *sm, const cache_plan *plan,
                      hd_return_path path)
{
    hd_machine *machine = b->machine;
    const hd_terminal *port = &b->requesters[path.endpoint];
    hd_component *cache = NULL;
    if (!hd_parts_replace(machine, plan->place.cache, path, &cache))
        cache = append(&machine->caches,
                       hd_engine_add(b->engine, plan->type, b->core, plan->params, &path));
    hd_parts_advise(machine, plan->place.replacement, cache);
    hd_parts_join(machine, plan->place.request, path,
                  (hd_terminal){sm, sm, plan->sm_output, plan->sm_input, plan->request},
                  (hd_terminal){cache, cache, "response", "request", plan->response});
    hd_parts_join(machine, plan->place.miss, path,
                  (hd_terminal){cache, cache, "miss", "fill", plan->miss},
                  (hd_terminal){port->receiver, port->sender, "out", "in", b->from_crossbar});
}

static void add_cluster(builder *b)
{
    hd_return_path path = {.endpoint = (uint16_t)b->requester_count++};
    hd_engine_open_partition(b->engine);
    hd_component *sms[UINT8_MAX];
    for (size_t i = 0; i < b->settings.cluster.sms; i++) {
        hd_sm_setup setup = sm_setup(b, path.endpoint * b->settings.cluster.sms + i);
        setup.journal = next_journal(b->machine);
        sms[i] = hd_engine_add(b->engine, &hd_sm, b->core, b->sm_params, &setup);
        append(&b->machine->timed_sms, sms[i]);
        hd_parts_advise(b->machine, HD_PLACE_SM_SCHEDULER, sms[i]);
        setup.journal->author = sms[i];
        connect_control(b, &b->control, sms[i]);
    }
    hd_terminal *port = &b->requesters[path.endpoint];
    *port = (hd_terminal){.output = "out", .input = "in", .link = b->crossbar};
    port->sender = add_port(b, &hd_crossbar_input, b->interconnect, HD_ROUTE_BY_ADDRESS);
    port->receiver = add_port(b, &hd_crossbar_output, b->interconnect, HD_ROUTE_BY_CLIENT);
    for (size_t i = 0; i < b->settings.cluster.sms; i++) {
        add_cache(b, sms[i], &b->l1, path);
        path.client++;
        add_cache(b, sms[i], &b->constant, path);
        path.client++;
    }
}

static void add_copy_engine(builder *b)
{
    hd_machine *machine = b->machine;
    hd_copy_setup setup = {machine->map, (uint16_t)b->requester_count++, next_journal(machine)};
    hd_engine_open_partition(b->engine);
    hd_component *engine =
        append(&machine->copy_engines, add(b, &hd_copy_engine, b->interconnect, &setup));
    setup.journal->author = engine;
    b->requesters[setup.endpoint] = (hd_terminal){
        engine, engine, "request", "response", {b->crossbar.latency, get(b, "copy.queue")}};
    hd_engine_connect(b->engine, machine->host, "copy", engine, "job",
                      (hd_link){b->control.link.latency, HD_ACCOUNTS});
    hd_engine_connect(b->engine, engine, "done", machine->host, "copied",
                      (hd_link){b->crossbar.latency, HD_ACCOUNTS});
}

/* `below` is the end of the link that its misses go to. */
static void add_slice(const builder *b, uint32_t slice, hd_terminal below)
{
    hd_machine *machine = b->machine;
    /* A link counts its sender's cycles. */
    hd_link back = {
        hd_div_ceil(b->crossbar.latency * b->settings.clock.l2, b->settings.clock.interconnect),
        b->crossbar.depth};
    hd_link request = {get(b, "l2.latency"), get(b, "l2.request_queue")};
    hd_link response = {1, get(b, "l2.response_queue")};
    hd_link miss = {machine->bus ? hd_bus_miss_latency(b->config) : get(b, "l2.miss_latency"),
                    get(b, "l2.miss_queue")};
    hd_return_path path = {.client = (uint8_t)(slice % machine->map.slices_per_channel.value)};
    hd_component *l2 = NULL;
    if (!hd_parts_replace(machine, HD_PLACE_L2, path, &l2))
        l2 = append(&machine->slices, add(b, &hd_l2, b->l2, &(hd_l2_setup){machine->map, slice}));
    hd_parts_advise(machine, HD_PLACE_L2_REPLACEMENT, l2);
    hd_terminal *port = &b->slices[slice];
    *port = (hd_terminal){.output = "out", .input = "in", .link = back};
    port->sender = add_port(b, &hd_crossbar_input, b->l2, HD_ROUTE_BY_ENDPOINT);
    port->receiver = add_port(b, &hd_crossbar_output, b->l2, HD_ROUTE_STRAIGHT);
    hd_parts_join(machine, HD_PLACE_L2_REQUEST, path,
                  (hd_terminal){port->receiver, port->sender, "out", "in", request},
                  (hd_terminal){l2, l2, "response", "request", response});
    hd_parts_join(machine, HD_PLACE_L2_MISS, path, (hd_terminal){l2, l2, "miss", "fill", miss},
                  below);
}

static hd_terminal add_dram(const builder *b)
{
    hd_machine *machine = b->machine;
    hd_component *dram = NULL;
    if (!hd_parts_replace(machine, HD_PLACE_DRAM, (hd_return_path){0}, &dram))
        dram = append(&machine->channels,
                      add(b, &hd_dram, hd_engine_clock(b->engine, b->settings.clock.dram),
                          &(hd_dram_setup){machine->map, machine->storage}));
    hd_parts_advise(machine, HD_PLACE_DRAM_SCHEDULER, dram);
    return (hd_terminal){
        dram, dram, "response", "request", {get(b, "dram.latency"), get(b, "dram.return_queue")}};
}

static void add_channel(const builder *b, uint32_t channel)
{
    uint32_t slices = b->machine->map.slices_per_channel.value;
    hd_engine_open_partition(b->engine);
    hd_terminal dram = b->machine->bus ? (hd_terminal){0} : add_dram(b);
    for (uint32_t i = channel * slices; i < (channel + 1) * slices; i++)
        add_slice(b, i, b->machine->bus ? hd_machine_bridge_for(b->machine, b->config, i) : dram);
}

static bool make_room(hd_machine *machine, hd_components *list, size_t count)
{
    list->items = hd_arena_alloc(&machine->arena, count, sizeof(hd_component *));
    return list->items;
}

static bool add_timed_parts(builder *b)
{
    hd_machine *machine = b->machine;
    size_t channels = get(b, "dram.channels"), copy_engines = get(b, "copy.engines");
    b->requesters = hd_arena_alloc(&machine->arena, b->settings.gpu.clusters + copy_engines,
                                   sizeof(hd_terminal));
    b->slices = hd_arena_alloc(&machine->arena, machine->map.slices.value, sizeof(hd_terminal));
    machine->journals.items =
        hd_arena_alloc(&machine->arena, machine->sms + copy_engines, sizeof(hd_journal));
    if (!b->requesters || !b->slices || !machine->journals.items ||
        !make_room(machine, &machine->timed_sms, machine->sms) ||
        !make_room(machine, &machine->caches, 2 * (size_t)machine->sms) ||
        !make_room(machine, &machine->slices, machine->map.slices.value) ||
        !make_room(machine, &machine->channels, channels) ||
        !make_room(machine, &machine->copy_engines, copy_engines))
        return false;
    b->interconnect = hd_engine_clock(b->engine, b->settings.clock.interconnect);
    b->l2 = hd_engine_clock(b->engine, b->settings.clock.l2);
    b->sm_params = hd_config_group(b->config, "sm");
    b->crossbar_params = hd_config_group(b->config, "crossbar");
    b->crossbar = (hd_link){get(b, "crossbar.latency"), get(b, "crossbar.input_queue")};
    b->from_crossbar = (hd_link){1, get(b, "crossbar.output_queue")};
    b->l1 = CACHE_PLAN(b, "l1", hd_l1, HD_PLACE_L1);
    b->constant = CACHE_PLAN(b, "constant", hd_constant_cache, HD_PLACE_CONSTANT);

    hd_parts_add_followers(machine);
    if (machine->bus && !hd_machine_add_bridges(machine, b->config))
        return false;
    for (size_t i = 0; i < b->settings.gpu.clusters; i++)
        add_cluster(b);
    for (uint32_t i = 0; i < channels; i++)
        add_channel(b, i);
    for (size_t i = 0; i < copy_engines; i++)
        add_copy_engine(b);
    hd_engine_connect_all(b->engine, b->requesters, b->requester_count, b->slices,
                          machine->map.slices.value);
    hd_engine_connect_all(b->engine, b->slices, machine->map.slices.value, b->requesters,
                          b->requester_count);
    hd_engine_open_partition(b->engine);
    machine->meter = add(b, &hd_energy_meter, b->core, &(hd_energy_setup){b->config, b->engine});
    return true;
}

/* Outside all partitions, where links may be one cycle long and L2 may be looked into. */
static bool add_untimed_side(const builder *b, const hd_class *host, const void *host_setup)
{
    hd_machine *machine = b->machine;
    hd_components *parts = &machine->untimed.parts;
    hd_class *ports_only = hd_arena_alloc(&machine->arena, 1, sizeof *ports_only);
    if (!ports_only || !make_room(machine, parts, machine->sms + 1))
        return false;
    *ports_only = *host; /* the one host works this side's ports too */
    ports_only->tick = hd_tick_never;
    control_side side = {.host = hd_engine_add(b->engine, ports_only, b->core, NULL, host_setup),
                         .link = {1, b->control.link.depth}};
    add_distributor(b, &side, &hd_untimed_distributor, (hd_limits){0});
    machine->untimed.host = side.host;
    machine->untimed.distributor = append(parts, side.distributor);
    for (size_t i = 0; i < machine->sms; i++) {
        hd_functional_setup setup = {sm_setup(b, i), machine->storage, hd_machine_warm, machine};
        setup.sm.reports_instructions = false;
        connect_control(
            b, &side,
            append(parts, hd_engine_add(b->engine, &hd_fast_forward_sm, b->core, NULL, &setup)));
    }
    return true;
}

static void take_measurements(hd_machine *machine, const builder *b)
{
    machine->sms = (uint32_t)(b->settings.gpu.clusters * b->settings.cluster.sms);
    machine->sm = (hd_resources){.blocks = (uint32_t)get(b, "sm.max_ctas"),
                                 .warps = (uint32_t)get(b, "sm.max_warps"),
                                 .registers = (uint32_t)get(b, "sm.registers"),
                                 .shared_bytes = (uint32_t)get(b, "sm.shared_memory")};
    machine->map = hd_address_map_of(get(b, "dram.channels"), get(b, "l2.slices_per_channel"),
                                     get(b, "l2.interleave"));
}

bool hd_machine_build(hd_machine *machine, const hd_config *config, unsigned flags,
                      const hd_class *host, const void *host_setup, hd_error *error)
{
    if ((machine->bus || hd_config_replacement(config, HD_PLACE_MEMORY)) &&
        (flags & HD_GPU_FUNCTIONAL || hd_fast_forward_wanted(config, flags)))
        return hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "kernels that run without timing cannot reach a TLM memory; leave out "
                       "--functional, filter.* and extrapolation, or use the built-in DRAM");
    if (!hd_machine_plug_memory(machine, config, error))
        return false;
    machine->engine = hd_engine_new(flags & HD_GPU_LOCKSTEP);
    machine->storage = hd_arena_alloc(&machine->arena, 1, sizeof *machine->storage);
    if (!machine->engine || !machine->storage)
        return hd_fail_no_memory(error);
    builder b = {.machine = machine,
                 .engine = machine->engine,
                 .config = config,
                 .settings = hd_settings_of(config)};
    take_measurements(machine, &b);
    b.core = machine->core_clock = hd_engine_clock(b.engine, b.settings.clock.core);
    b.control.link = (hd_link){get(&b, "distributor.latency"), get(&b, "distributor.queue")};

    if (!hd_parts_open(machine, config, !(flags & HD_GPU_FUNCTIONAL)))
        return hd_fail_no_memory(error);
    machine->host = b.control.host = hd_engine_add(b.engine, host, b.core, NULL, host_setup);
    if (machine->front_class)
        machine->front =
            hd_engine_add(b.engine, machine->front_class, b.core, NULL, machine->front_setup);
    if (hd_fast_forward_wanted(config, flags) && !add_untimed_side(&b, host, host_setup))
        return hd_fail_no_memory(error);
    hd_engine_open_partition(b.engine);
    add_distributor(&b, &b.control, &hd_distributor, limits_of(&b.settings));
    machine->distributor = b.control.distributor;
    hd_parts_advise(machine, HD_PLACE_DISTRIBUTOR_POLICY, machine->distributor);
    if (flags & HD_GPU_FUNCTIONAL)
        add_functional_sms(&b);
    else if (!add_timed_parts(&b))
        return hd_fail_no_memory(error);
    return hd_engine_start(b.engine, error) && hd_parts_start(machine, error);
}

void hd_machine_free(hd_machine *machine)
{
    hd_engine_free(machine->engine);
    if (machine->storage)
        hd_storage_free(machine->storage);
    for (size_t i = 0; i < machine->journals.count; i++)
        free(machine->journals.items[i].entries.items);
    hd_arena_free(&machine->arena);
}
