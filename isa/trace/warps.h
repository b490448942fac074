/* Recorded warps as the SM sees them. */
#pragma once

#include "isa/trace/sass.h"

typedef hd_outcome hd_trace_step(hd_warp *warp, const hd_op *op, hd_step *step);

extern hd_trace_step *const hd_trace_steps[HD_SASS_ROLES];
extern const hd_source hd_trace_source;
