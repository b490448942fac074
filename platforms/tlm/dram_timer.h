/* The built-in DRAM channels on their own, under someone else's sc_start. They only say when an
 * access ends: the data is the caller's. */
#pragma once

#include "ports/clock.h"

#include <heddle/heddle.h>

typedef struct hd_dram_timer hd_dram_timer;

/* Both are called from the timer's own process. */
typedef struct {
    void *context;
    void (*accepted)(void *context, void *ticket); /* the channels have all its lines */
    void (*ended)(void *context, void *ticket);    /* for a write, straight after that */
} hd_dram_listener;

hd_dram_timer *hd_dram_timer_new(const hd_config *config, hd_dram_listener listener,
                                 hd_error *error);
void hd_dram_timer_start(hd_dram_timer *timer);
void hd_dram_timer_free(hd_dram_timer *timer);

/* Accesses are accepted in the order of these calls. `size` is not 0. False if memory ran out. */
bool hd_dram_timer_access(hd_dram_timer *timer, bool writes, uint64_t address, uint64_t size,
                          hd_time delay, void *ticket);
/* Summed over the channels, by a name such as "dram.row_hits". */
bool hd_dram_timer_counter(hd_dram_timer *timer, const char *name, uint64_t *value,
                           hd_error *error);
