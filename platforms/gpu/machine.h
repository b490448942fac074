/* The hardware: components built from a configuration, wired to each other and to a host. */
#pragma once

#include "components/address_map.h"
#include "components/control.h"
#include "components/journal.h"
#include "components/memory/bus.h"
#include "platforms/gpu/plugins/parts.h"
#include "platforms/gpu/ranges.h"
#include "platforms/gpu/settings.h"
#include "ports/engine.h"

typedef struct {
    hd_component **items;
    size_t count;
} hd_components;

typedef struct hd_machine {
    /* Set before it is built, or NULL: someone else's memory in place of DRAM; and a component
     * outside, ticked after the host, whose ports `request` and `reply` reach the bridges. */
    hd_bus *bus;
    const hd_class *front_class;
    const void *front_setup;

    hd_engine *engine;
    hd_arena arena;
    hd_storage *storage;
    const hd_clock *core_clock;
    hd_address_map map;
    hd_resources sm;
    uint32_t sms;
    hd_component *host, *front, *distributor;
    hd_parts parts; /* of plugins */
    /* All empty in a functional machine, and each if a plugin replaces its kind. */
    hd_component *meter;
    hd_components timed_sms, caches, slices, channels, bridges, copy_engines;
    struct {
        hd_journal *items; /* of the SMs, and then of the copy engines */
        size_t count;
    } journals;
    /* The side that fast-forwards, if there is one. */
    struct {
        hd_component *host, *distributor;
        hd_components parts; /* the distributor and the SMs */
        bool active;         /* the storage alone holds the data */
    } untimed;
} hd_machine;

/* The host is a component outside all partitions, with the ports job, report, notice, copy and
 * copied. `flags` are those of hd_gpu_new. `config` must outlive the machine. On failure the
 * machine must still be freed. */
bool hd_machine_build(hd_machine *machine, const hd_config *config, unsigned flags,
                      const hd_class *host, const void *host_setup, hd_error *error);
void hd_machine_free(hd_machine *machine);

/* ---- bus.c, for a machine that has a bus */

/* False if memory ran out. */
bool hd_machine_add_bridges(hd_machine *machine, const hd_config *config);
/* What a slice is joined to, in rising order of slices; and the latency of the way there. */
hd_terminal hd_machine_bridge_for(const hd_machine *machine, const hd_config *config,
                                  uint32_t slice);
uint64_t hd_bus_miss_latency(const hd_config *config);
/* Gives a machine that is yet to be built the memory of the configuration's plugin, if it has one.
 */
bool hd_machine_plug_memory(hd_machine *machine, const hd_config *config, hd_error *error);

/* ---- The back door, for the host alone. */

/* Reads or writes memory as it is now, whichever cache or port holds the latest copy. */
void hd_machine_patch(const hd_machine *machine, const hd_patch *patch);
/* Puts what has been written in `span` into the storage. Plugins are asked for the `allocations`
 * that lie there. Gives whether any line of it may be cached. */
bool hd_machine_publish(const hd_machine *machine, hd_range span, const hd_ranges *allocations);
/* After that, and before time passes: gives the cached lines in `span` what the storage now holds.
 */
void hd_machine_reload(const hd_machine *machine, hd_range span, const hd_ranges *allocations);
/* Before a kernel: brings up to date the L1s that keep their tags. */
void hd_machine_refresh_caches(hd_machine *machine);
/* Moves the tags of L2 as an access that is not timed would have. */
void hd_machine_warm(const void *machine, const hd_access *access);
