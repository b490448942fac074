/* What the command needs a GPU of its own for. It is a module, loaded on demand: SystemC takes
 * milliseconds to start, which `heddle run ./app` would otherwise pay in two processes. */
#pragma once

#include "platforms/run/run.h"

typedef void hd_counter_visitor(void *context, const char *group, const hd_counter *counter);
typedef bool hd_file_runner(const char *path, hd_config *config, const hd_run_options *options,
                            int *status, hd_error *error);

typedef struct {
    hd_file_runner *run_launch_file, *run_traces; /* see hd_launch_file_run and hd_replay_run */
    bool (*visit_counters)(const hd_config *config, hd_counter_visitor *visit, void *context,
                           hd_error *error);
    /* Those of a TLM memory and of fast-forwarding, which a plain GPU lacks. */
    void (*visit_optional_counters)(hd_counter_visitor *visit, void *context);
} hd_simulator;

/* The module's only export. */
extern __attribute__((visibility("default"))) const hd_simulator hd_simulator_module;
