/* The plugins that a configuration names: loaded, checked, and each with its place. */
#pragma once

#include "platforms/config/config.h"
#include "ports/probe.h"

#include <heddle/plugin.h>
#include <limits.h>
#include <stdatomic.h>

enum {
    HD_MAX_PLUGINS = 16,
    HD_MAX_PLUGIN_PARAMS = 32,
    HD_MAX_PLUGIN_COUNTERS = 64,
    HD_MAX_PLUGIN_PROBES = 64,
    HD_PLUGIN_NAME = 32, /* bytes, with the terminator */
};

/* Which of its functions a description has. */
typedef enum {
    HD_ROLE_COMPONENT,
    HD_ROLE_WARPS,
    HD_ROLE_BLOCKS,
    HD_ROLE_VICTIMS,
    HD_ROLE_REQUESTS,
    HD_ROLE_MEMORY,
    HD_ROLES
} hd_role;

/* There is a part for each of these. */
typedef enum { HD_EACH_SM, HD_EACH_SLICE, HD_EACH_CHANNEL, HD_EACH_GPU } hd_level;

/* A link is named by the port where requests enter it. Components are in the order in which
 * requests pass them. */
#define HD_PLACES(X) /* identifier, name, is a link, role, level, what it is a part of */ \
    X(L1_REQUEST, "sm.l1_request", true, COMPONENT, SM, NONE)                             \
    X(L1, "l1", false, COMPONENT, SM, NONE)                                               \
    X(L1_MISS, "l1.miss", true, COMPONENT, SM, NONE)                                      \
    X(CONSTANT_REQUEST, "sm.constant_request", true, COMPONENT, SM, NONE)                 \
    X(CONSTANT, "constant", false, COMPONENT, SM, NONE)                                   \
    X(CONSTANT_MISS, "constant.miss", true, COMPONENT, SM, NONE)                          \
    X(L2_REQUEST, "l2.request", true, COMPONENT, SLICE, NONE)                             \
    X(L2, "l2", false, COMPONENT, SLICE, NONE)                                            \
    X(L2_MISS, "l2.miss", true, COMPONENT, SLICE, NONE)                                   \
    X(DRAM, "dram", false, COMPONENT, CHANNEL, MEMORY)                                    \
    X(MEMORY, "memory", false, MEMORY, GPU, NONE)                                         \
    X(SM_SCHEDULER, "sm.scheduler", false, WARPS, SM, NONE)                               \
    X(DISTRIBUTOR_POLICY, "distributor.policy", false, BLOCKS, GPU, NONE)                 \
    X(L1_REPLACEMENT, "l1.replacement", false, VICTIMS, SM, L1)                           \
    X(CONSTANT_REPLACEMENT, "constant.replacement", false, VICTIMS, SM, CONSTANT)         \
    X(L2_REPLACEMENT, "l2.replacement", false, VICTIMS, SLICE, L2)                        \
    X(DRAM_SCHEDULER, "dram.scheduler", false, REQUESTS, CHANNEL, DRAM)

#define HD_PLACE_IDENTIFIER(identifier, ...) HD_PLACE_##identifier,
typedef enum { HD_PLACES(HD_PLACE_IDENTIFIER) HD_PLACE_NONE } hd_place;

hd_level hd_place_level(hd_place place);

/* The copies of a configuration share it. */
typedef struct {
    atomic_size_t references;
    char name[HD_PLUGIN_NAME], model_name[HD_PLUGIN_NAME];
    char library[PATH_MAX]; /* absolute */
    const hd_plugin *model;
    hd_role role;
    hd_place place;
    uint64_t latency; /* the least of a link into or out of one of its parts */

    /* Its declarations, in the form that Heddle's own have. */
    const char *help;
    hd_param_table params;
    hd_counter_table counters;
    hd_probe_set probes;
    hd_param param_rows[HD_MAX_PLUGIN_PARAMS];
    hd_counter counter_rows[HD_MAX_PLUGIN_COUNTERS];
    hd_probe probe_rows[HD_MAX_PLUGIN_PROBES];
} hd_loaded_plugin;

/* In the order of the files, bases first; NULL past the last. */
const hd_loaded_plugin *hd_config_plugin(const hd_config *config, size_t index);
/* The plugin that replaces `place`, or NULL. */
const hd_loaded_plugin *hd_config_replacement(const hd_config *config, hd_place place);

/* ---- plugin_library.c */

bool hd_plugin_check_name(const char *name, hd_error *error);
/* Finds the description called plugin->model_name in the library, and checks it. */
bool hd_plugin_load(hd_loaded_plugin *plugin, const char *path, hd_error *error);
/* The member of hd_plugin that gives a role. */
const char *hd_role_member(hd_role role);
void hd_plugin_release(hd_loaded_plugin *plugin);
