/* The output folder. A run works in a folder of its own under partial/, and one rename makes that
 * runs/KEY when it is over. So a run is either there whole or not at all, whoever is killed. */
#pragma once

#include "platforms/sweep/path.h"

#include <jansson.h>
#include <stdint.h>

enum { HD_SWEEP_FORMAT_VERSION = 1 };

/* Makes the folder, and locks it until this process and its copies have ended. It waits for any
 * other sweep that has it. */
bool hd_folder_claim(const char *folder, hd_error *error);
/* Removes what runs that never ended have left. */
void hd_folder_tidy(const char *folder);

/* "runs/KEY" */
hd_path hd_run_name(uint64_t key);

/* NULL unless the run is over. */
json_t *hd_folder_read_result(const char *folder, uint64_t key);
void hd_folder_forget(const char *folder, uint64_t key);

bool hd_folder_begin_run(const char *folder, hd_path *scratch, hd_error *error);
bool hd_folder_commit_run(const char *folder, const char *scratch, uint64_t key, json_t *result,
                          hd_error *error);
