/* What `heddle run` and the processes that simulate for it tell each other.
 *
 * It is a piece of shared memory, found through the environment variable HEDDLE_RUN. So it passes
 * through shells and scripts that close descriptors, and leaves no file behind, however they end.
 */
#pragma once

#include "platforms/run/run.h"

#include <limits.h>
#include <stdatomic.h>
#include <sys/types.h>

typedef struct {
    char version[64]; /* of Heddle and of this layout */
    unsigned flags, threads;
    bool gpgpusim_stats, profile;
    char json[PATH_MAX], stats[PATH_MAX]; /* empty if not wanted */
    char timeline[PATH_MAX];              /* likewise */
    char waves[PATH_MAX];                 /* likewise */
    hd_wave_selection wave_selection;
    char gpu_name[PATH_MAX];
    atomic_uint started, finished; /* runs: a script may start several programs */
    atomic_int status;             /* the highest that hd_run_finish gave, or will give */
    char config[];                 /* of hd_config_pack */
} hd_handover_page;

/* A zeroed hd_handover is closed. */
typedef struct {
    hd_handover_page *page;
    size_t size;
    int file;
} hd_handover;

/* Also sets the environment, for the processes started from here on. */
bool hd_handover_create(hd_handover *handover, const hd_config *config,
                        const hd_run_options *options, hd_error *error);
/* Leaves it closed, which is no failure, outside `heddle run`. */
bool hd_handover_open(hd_handover *handover, hd_error *error);
void hd_handover_close(hd_handover *handover);

/* To be freed. Outside `heddle run` it is the default one. */
hd_config *hd_handover_config(const hd_handover *handover, hd_error *error);
/* They point into the page. */
hd_run_options hd_handover_options(const hd_handover *handover);

/* Announces a run in this process, and gives its number, from 0. */
unsigned hd_handover_join(const hd_handover *handover);
void hd_handover_report(const hd_handover *handover, int status);

/* Sends a signal to every process that has joined and still lives, and gives how many there are.
 * Signal 0 only counts. */
unsigned hd_handover_signal(const hd_handover *handover, int signal);
