/* The options of `heddle run` that choose what --waves records. */
#pragma once

#include "platforms/run/run.h"

/* Adds a repeated option's value to its list. */
bool hd_wave_option_list(const char *option, const char *value, char list[HD_WAVES_LIST],
                         hd_error *error);
bool hd_wave_option_cycles(const char *value, hd_wave_selection *selection, hd_error *error);
/* Once all options are known. */
bool hd_wave_options_check(const hd_run_options *options, hd_error *error);
