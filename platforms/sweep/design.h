/* Choosing the points of a sweep from its axes. */
#pragma once

#include "platforms/sweep/spec.h"

typedef struct {
    HD_LIST(uint32_t) levels; /* [point][axis] */
    size_t count;
    size_t excluded; /* by constraints */
} hd_points;

/* One at a time, an axis that lacks the base GPU's value gets it as a last level. */
bool hd_design_points(hd_spec *spec, hd_points *points, hd_error *error);
