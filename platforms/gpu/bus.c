/* Wiring L2 to a bus, in place of DRAM. */
#include "platforms/gpu/bus.h"

#include "components/memory/bridge.h"
#include "platforms/gpu/machine.h"

hd_bus_port_options hd_bus_port_options_of(const hd_config *config)
{
    hd_clock core = hd_clock_make(hd_config_get(config, "clock.core"));
    return (hd_bus_port_options){
        .count = (uint32_t)hd_config_get(config, "bus.ports"),
        .loose = hd_config_get(config, "bus.timing"),
        .dmi = hd_config_get(config, "bus.dmi"),
        .early_completion = hd_config_get(config, "bus.early_completion"),
        .response_time = hd_clock_edge(&core, hd_config_get(config, "bus.response_time")),
    };
}

/* A link counts its sender's cycles. */
uint64_t hd_bus_miss_latency(const hd_config *config)
{
    return hd_div_ceil(hd_config_get(config, "bus.latency") * hd_config_get(config, "clock.l2"),
                       hd_config_get(config, "clock.core"));
}

hd_terminal hd_machine_bridge_for(const hd_machine *machine, const hd_config *config,
                                  uint32_t slice)
{
    hd_component *bridge = machine->bridges.items[slice % machine->bridges.count];
    hd_link fill = {hd_config_get(config, "bus.latency"), hd_config_get(config, "bus.outstanding")};
    return (hd_terminal){bridge, bridge, "response", "request", fill};
}

static void connect_control(const hd_machine *machine, const hd_config *config,
                            hd_component *bridge)
{
    enum { DEPTH = 64 };
    hd_engine_connect(machine->engine, bridge, "notice", machine->host, "notice",
                      (hd_link){hd_config_get(config, "distributor.latency"), 1});
    if (!machine->front)
        return;
    /* Longer by what rounding may add to L2's, so that a flush overtakes no write. */
    hd_link link = {hd_config_get(config, "bus.latency") +
                        hd_div_ceil(machine->core_clock->hz, hd_config_get(config, "clock.l2")),
                    DEPTH};
    hd_engine_connect(machine->engine, machine->front, "request", bridge, "control", link);
    hd_engine_connect(machine->engine, bridge, "reply", machine->front, "reply", link);
}

bool hd_machine_add_bridges(hd_machine *machine, const hd_config *config)
{
    size_t count = hd_config_get(config, "bus.ports");
    hd_bus *bus = machine->bus;
    bus->storage = machine->storage;
    bus->max_length = hd_config_get(config, "bus.max_length");
    bus->back_door = hd_config_get(config, "bus.debug") ? HD_BUS_UNTRIED : HD_BUS_MIRRORED;
    bus->trouble = HD_BUS_WORKS;
    machine->bridges =
        (hd_components){hd_arena_alloc(&machine->arena, count, sizeof(hd_component *)), count};
    if (!machine->bridges.items)
        return false;
    hd_engine_open_follower(machine->engine);
    for (uint32_t port = 0; port < count; port++) {
        machine->bridges.items[port] = hd_engine_add(
            machine->engine, &hd_bridge, machine->core_clock, hd_config_group(config, "bus"),
            &(hd_bridge_setup){machine->engine, bus, machine->map, port});
        connect_control(machine, config, machine->bridges.items[port]);
    }
    return true;
}

bool hd_machine_plug_memory(hd_machine *machine, const hd_config *config, hd_error *error)
{
    const hd_loaded_plugin *plugin = hd_config_replacement(config, HD_PLACE_MEMORY);
    if (!plugin)
        return true;
    if (machine->bus || hd_config_get(config, "host.devices") > 1)
        return hd_fail(error, HD_ERROR_INPUT,
                       "plugin %s can be the memory only of a lone GPU outside an SoC; remove it, "
                       "or leave host.devices at 1",
                       plugin->name);
    hd_bus *bus = machine->bus = hd_arena_alloc(&machine->arena, 1, sizeof *bus);
    if (!bus)
        return hd_fail_no_memory(error);
    *bus = (hd_bus){.base = hd_config_get(config, "bus.base"),
                    .size = hd_config_get(config, "dram.size") / HD_LINE * HD_LINE,
                    .origin = HD_HEAP_BASE};
    hd_memory_request request = {.version = hd_version(),
                                 .error = error,
                                 .config = config,
                                 .name = plugin->name,
                                 .ports = bus->ports};
    bool (*const *build)(hd_memory_request *) = plugin->model->memory;
    if (!(*build)(&request))
        return false;
    bus->end = request.end;
    return true;
}
