/* What the command needs a GPU of its own for. It is a module, loaded on demand: SystemC takes
 * milliseconds to start, which `heddle run ./app` would otherwise pay in two processes. */
#pragma once

#include "platforms/run/run.h"

typedef void hd_counter_visitor(void *context, const char *group, const hd_counter *counter);

typedef struct {
    /* See hd_launch_file_run. */
    bool (*run_launch_file)(const char *path, hd_config *config, const hd_run_options *options,
                            int *status, hd_error *error);
    bool (*visit_counters)(const hd_config *config, hd_counter_visitor *visit, void *context,
                           hd_error *error);
} hd_simulator;

/* The module's only export. */
extern __attribute__((visibility("default"))) const hd_simulator hd_simulator_module;
