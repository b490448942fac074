/* Which launches are timed: the `filter` parameters, which follow Nsight Compute's options. */
#pragma once

#include "platforms/gpu/settings.h"

#include <regex.h>

typedef struct {
    const char *name; /* NULL for any kernel */
    bool is_pattern;
    regex_t pattern;
    uint64_t skip, count, matched;
} hd_filter;

bool hd_filter_is_set(const hd_config *config);
/* It keeps a pointer into the configuration. On failure there is nothing to release. */
bool hd_filter_init(hd_filter *filter, const hd_config *config, hd_error *error);
void hd_filter_release(hd_filter *filter);
/* Whether the next launch is timed. `plain` is the demangled name, if there is one; it may be cut.
 */
bool hd_filter_next(hd_filter *filter, const char *mangled, char *plain);
