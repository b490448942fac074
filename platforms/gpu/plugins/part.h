/* A part: one instance of a plugin, as a component of the engine. A policy is one too, with no
 * ports, so that its counters and probes are found like any other's. */
#pragma once

#include "components/address_map.h"
#include "components/memory/storage.h"
#include "components/pool.h"
#include "components/user_policy.h"
#include "platforms/config/plugins.h"

typedef struct hd_lent_message hd_lent_message;

typedef struct {
    const hd_loaded_plugin *plugin;
    const hd_config *config;
    const hd_storage *storage;
    hd_address_map map;
    uint32_t count;
} hd_part_setup;

typedef struct {
    hd_component component;
    hd_in request, fill;
    hd_out response, miss;
    hd_part_setup setup;
    hd_part part; /* what the plugin sees */
    hd_user_policy policy;
    hd_return_path path; /* by which responses find it */

    hd_lent_message *messages;
    hd_pool pool;
    uint16_t oldest, newest; /* of those that the plugin holds */
    uint32_t away;           /* requests that it has sent, and whose responses are still to come */
    bool moved;              /* a message, in this tick */
    const hd_patch *patch;   /* while the host accesses memory */

    bool started;
    uint64_t counters[HD_MAX_PLUGIN_COUNTERS], params[HD_MAX_PLUGIN_PARAMS];
    uint64_t probes[HD_MAX_PLUGIN_PROBES];
    uint64_t shown[HD_MAX_PLUGIN_PROBES]; /* as they were after its latest tick */
    hd_error failure;                     /* the first */
    uint8_t unkept[HD_LINE]; /* stands for every line of a trace's memory, which keeps no data */
} hd_part_state;

static inline hd_part_state *hd_state_of_part(hd_part *part)
{
    return (hd_part_state *)((char *)part - offsetof(hd_part_state, part));
}

static inline bool hd_part_has_failed(const hd_part_state *s)
{
    return s->failure.status != HD_OK;
}

/* ---- part.c */

/* The class of a plugin's parts, or NULL. Their setup is an hd_part_setup. */
const hd_class *hd_part_class(const hd_loaded_plugin *plugin, hd_arena *arena);
/* Calls the plugin's `start`. */
void hd_part_start(hd_part_state *s);

/* Whether requests for `address` come by the part. */
bool hd_part_serves(const hd_part_state *s, uint64_t address);
/* Whether they do, and it is in device memory. */
bool hd_part_can_reach(const hd_part_state *s, uint64_t address);
/* Keeps the first failure, naming the part and the cycle. Always false. */
bool hd_part_blame(hd_part_state *s, hd_status status, const char *format, ...) HD_PRINTF(3, 4);

/* ---- messages.c */

bool hd_messages_init(hd_part_state *s, hd_arena *arena);
/* After a tick that returned `wake`: gives the true one, and notices a message that is lost. */
hd_cycle hd_messages_review(hd_part_state *s, hd_cycle wake);
/* The back door: applies a patch to all the data that the part has, oldest copies first. */
void hd_messages_patch(hd_part_state *s, const hd_patch *patch);

hd_message *hd_messages_take(hd_part *part, hd_direction direction);
bool hd_messages_can_send(hd_part *part, hd_direction direction);
bool hd_messages_send(hd_part *part, hd_message *message);
void hd_messages_answer(hd_part *part, hd_message *request, uint8_t *line);
hd_message *hd_messages_request(hd_part *part, hd_message_kind kind, uint64_t address,
                                uint32_t sectors);
void hd_messages_release(hd_part *part, hd_message *message);
