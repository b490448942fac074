/* Small, odd machines for property tests. They are drawn from the catalog, so a new parameter is
 * varied with no edit here. */
#pragma once

#include "platforms/config/config.h"

/* A valid configuration that depends on `seed` alone. Its SMs hold a block of rig_kernel. */
hd_config *random_config_new(uint64_t seed);
/* Says on standard error how to repeat it with `heddle run`. */
void random_config_print(const hd_config *config);
