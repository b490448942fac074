/* GPGPU-Sim's and Accel-Sim's options, as a way to configure Heddle. Names go with or without their
 * dash. docs/from-gpgpu-sim.md describes the whole. */
#pragma once

#include "platforms/config/config.h"
#include "platforms/config/suggestion.h"

#include <stdio.h>

enum { HD_GPGPUSIM_MAPPED = 72, HD_GPGPUSIM_ALL = 320, HD_GPGPUSIM_FIELDS = 14 };
enum { HD_NOT_GIVEN, HD_GIVEN_IN_FILE, HD_GIVEN_BY_NAME };

/* What a configuration remembers of the options, since one parameter may derive from several. */
typedef struct {
    uint64_t fields[HD_GPGPUSIM_MAPPED][HD_GPGPUSIM_FIELDS];
    bool known[HD_GPGPUSIM_MAPPED]; /* it has a value: given, or GPGPU-Sim's default */
    bool used[HD_GPGPUSIM_ALL];     /* a parameter has been derived from it */
    uint8_t given[HD_GPGPUSIM_ALL];
} hd_gpgpusim_options;

bool hd_gpgpusim_is_option(const char *name);
void hd_gpgpusim_offer_names(hd_suggestion *suggestion);

/* After a failure, each leaves the configuration as it was. */
bool hd_gpgpusim_set(hd_config *config, const char *name, const char *value, hd_error *error);
bool hd_gpgpusim_read(hd_config *config, const char *path, hd_error *error);

/* -gpgpu_ptx_sim_mode chooses a mode, which is no parameter. */
bool hd_gpgpusim_asks_for_functional(const hd_config *config);

/* Tells of the options that were given and have no effect; `briefly` only counts a file's many. */
void hd_gpgpusim_print_unused(const hd_config *config, bool briefly, FILE *out);
/* What becomes of each option that was given or, if none was, of every option: in Markdown. */
void hd_gpgpusim_print_table(const hd_config *config, FILE *out);
