/* The parts that a machine's plugins add to it. Without plugins, each function does what the
 * machine would have done by itself. */
#pragma once

#include "components/memory/storage.h"
#include "platforms/config/plugins.h"
#include "ports/engine.h"

struct hd_machine;

/* A zeroed one has none. */
typedef struct {
    struct hd_part_set *sets; /* one for each plugin that this machine has a place for */
    size_t count;
} hd_parts;

/* ---- Building, in this order. Calls for one place come in the order of its SMs, slices or
 * channels. `path` is the way by which responses come back to that place. */

/* The machine's measurements have been taken, and `config` outlives it. False without memory. */
bool hd_parts_open(struct hd_machine *machine, const hd_config *config, bool timed);
/* Opens a partition for each plugin that must keep in step with SystemC. */
void hd_parts_add_followers(struct hd_machine *machine);

/* Whether a plugin replaces `place`. If so, `part` is the next of its parts. */
bool hd_parts_replace(struct hd_machine *machine, hd_place place, hd_return_path path,
                      hd_component **part);
/* Gives `owner`, which has just been added, the policy that replaces `place`, if one does. */
void hd_parts_advise(struct hd_machine *machine, hd_place place, hd_component *owner);
/* Connects the two both ways, through the parts that are inserted at `place`. */
void hd_parts_join(struct hd_machine *machine, hd_place place, hd_return_path path,
                   hd_terminal requester, hd_terminal server);

bool hd_parts_start(struct hd_machine *machine, hd_error *error);

/* ---- For the host */

/* False, with the cause, if a part has failed. */
bool hd_parts_check(const hd_parts *parts, hd_error *error);
/* Whether no message is in a part, or on its way to one. */
bool hd_parts_drained(const hd_parts *parts);
/* The back door, for the parts from `lowest` up to `highest`, in that order. */
void hd_parts_patch(const hd_parts *parts, hd_place lowest, hd_place highest,
                    const hd_patch *patch);
/* NULL for one of Heddle's own components. */
const hd_loaded_plugin *hd_parts_plugin_of(const hd_parts *parts, const hd_component *component);
