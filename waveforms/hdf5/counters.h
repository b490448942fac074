/* /samples and /totals. */
#pragma once

#include "ports/param.h"
#include "waveforms/hdf5/objects.h"
#include "waveforms/stats_messages.h"

typedef struct hd_counter_sets hd_counter_sets;

/* Creates /samples/cycle and /totals, with no counters yet. */
hd_counter_sets *hd_counter_sets_new(const hd_objects *objects, hid_t file);
/* Call it once, before the first sample. `groups` must stay valid. */
void hd_counter_sets_declare(hd_counter_sets *sets, const hd_counter_group *groups,
                             size_t group_count);

/* `changes` holds `count` hd_stats_change, at any alignment. */
void hd_counter_sets_sample(hd_counter_sets *sets, uint64_t cycle, const char *changes,
                            size_t count);
/* Brings every dataset up to the last sample. */
void hd_counter_sets_flush(hd_counter_sets *sets, bool is_last);
