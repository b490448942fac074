/* A sweep as the report sees it: a JSON tree, like that of model.h.
 *
 *   sweep  path, gpu, design, heddle_version, params [name], axes [{name, levels [label]}],
 *          points [{values [text of each parameter], numbers [the same, or 0], levels [on each
 *          axis]}], views []
 *   view   a workload, or all of them together, which comes first: name, rows [], front [point],
 *          effects {figure: [axis: [level: factor, or null]]}
 *   row    one for each point: status, cause, run, bottleneck, estimated, cut_short, and the
 * figures */
#pragma once

#include "platforms/report/model.h"

#define HD_SWEEP_FIGURES "seconds", "energy_joules", "area_mm2", "power_watts", "kernel_cycles"

enum { HD_SWEEP_OBJECTIVES = 3 /* the first figures */, HD_SWEEP_MOST_AXES = 64 };

/* Whether `path` is a sweep's folder, or its results.h5. */
bool hd_is_sweep(const char *path);
/* With a view of each workload; NULL on failure. */
json_t *hd_read_sweep(const char *path, hd_error *error);
/* Adds the view of all workloads if there are several, and the fronts and effects. */
void hd_analyse_sweep(json_t *sweep);
