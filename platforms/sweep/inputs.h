/* What a workload's results depend on, besides the GPU's parameters. */
#pragma once

#include "platforms/sweep/spec.h"

/* Chains: the hash of what came before is the seed. */
uint64_t hd_hash_text(uint64_t hash, const char *text);

/* Checks that each workload's files exist, and fills in its fingerprint and stamps. */
bool hd_inputs_survey(hd_spec *spec, int *interruption, hd_error *error);

/* Fails if one of the files has changed since it was stamped. */
bool hd_inputs_check_stamps(json_t *stamps, hd_error *error);

bool hd_workload_is_source(const hd_workload *workload);
/* Compiles a .cu file into `folder`, unless it is there already, and points the command at it. */
bool hd_workload_compile(hd_workload *workload, const char *folder, int *interruption,
                         hd_error *error);
