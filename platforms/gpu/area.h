/* The die area of a configuration. docs/energy.md has the sources, and says how rough it is. */
#pragma once

#include "platforms/config/config.h"

/* In square millimetres. */
double hd_area_of(const hd_config *config);
/* L1 and shared memory are one array. */
uint64_t hd_l1_array_bytes(const hd_config *config);
