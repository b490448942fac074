#include "platforms/sweep/design.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

/* A hypercube that loses points, to constraints or as repeats, is topped up from further ones. */
enum { MOST_DRAWS = 2 * HD_SWEEP_MAX_RUNS, MOST_HYPERCUBES = 1000 };

static bool offer(const hd_spec *spec, const uint32_t *point, hd_points *points, hd_error *error)
{
    if (spec->constraints.count && !hd_spec_apply(spec, point, spec->config, error))
        return false;
    for (size_t i = 0; i < spec->constraints.count; i++) {
        if (!hd_constraint_holds(spec->constraints.items[i], spec->config)) {
            points->excluded++;
            return true;
        }
    }
    for (size_t i = 0; i < spec->axes.count; i++)
        if (!hd_list_push(&points->levels, point[i]))
            return hd_fail_no_memory(error);
    points->count++;
    return true;
}

static double grid_size(const hd_spec *spec)
{
    double size = 1;
    for (size_t i = 0; i < spec->axes.count; i++)
        size *= spec->axes.items[i].levels;
    return size;
}

/* The last axis changes fastest. */
static bool choose_grid(const hd_spec *spec, hd_points *points, hd_error *error)
{
    if (grid_size(spec) > HD_SWEEP_MAX_RUNS)
        return hd_node_fail(spec->axes.items[0].node, error,
                            "the grid has %.0f points, and the most is %d; sample it with `design: "
                            "latin-hypercube` and a `budget:`",
                            grid_size(spec), HD_SWEEP_MAX_RUNS);
    uint32_t point[HD_SWEEP_MAX_PARAMS] = {0};
    while (offer(spec, point, points, error)) {
        size_t axis = spec->axes.count;
        while (axis && ++point[axis - 1] == spec->axes.items[axis - 1].levels)
            point[--axis] = 0;
        if (!axis)
            return true;
    }
    return false;
}

/* ---- One at a time */

static bool is_base_level(const hd_spec *spec, size_t axis, uint32_t level)
{
    for (size_t i = 0; i < spec->params.count; i++) {
        const hd_swept *swept = &spec->params.items[i];
        if (swept->axis == axis &&
            swept->values.items[level] != hd_config_get(spec->config, swept->name))
            return false;
    }
    return true;
}

static bool find_base_level(hd_spec *spec, size_t axis, uint32_t *level, hd_error *error)
{
    for (*level = 0; *level < spec->axes.items[axis].levels; ++*level)
        if (is_base_level(spec, axis, *level))
            return true;
    spec->axes.items[axis].levels++;
    for (size_t i = 0; i < spec->params.count; i++) {
        hd_swept *swept = &spec->params.items[i];
        if (swept->axis == axis &&
            !hd_list_push(&swept->values, hd_config_get(spec->config, swept->name)))
            return hd_fail_no_memory(error);
    }
    return true;
}

static bool choose_one_at_a_time(hd_spec *spec, hd_points *points, hd_error *error)
{
    uint32_t point[HD_SWEEP_MAX_PARAMS] = {0};
    for (size_t axis = 0; axis < spec->axes.count; axis++)
        if (!find_base_level(spec, axis, &point[axis], error))
            return false;
    bool ok = offer(spec, point, points, error);
    for (size_t axis = 0; axis < spec->axes.count; axis++) {
        uint32_t base = point[axis];
        for (point[axis] = 0; ok && point[axis] < spec->axes.items[axis].levels; point[axis]++)
            ok = point[axis] == base || offer(spec, point, points, error);
        point[axis] = base;
    }
    return ok;
}

/* ---- The Latin hypercube */

typedef struct {
    uint64_t random;
    uint32_t *strata; /* [axis][point]: for each axis, every stratum once */
    json_t *seen;     /* the points that were drawn, as keys */
} hypercube;

/* SplitMix64, so that a seed gives the same points on every host. */
static uint64_t draw_below(hypercube *cube, uint64_t bound)
{
    uint64_t z = cube->random += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30U) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27U) * 0x94d049bb133111eb;
    return (z ^ z >> 31U) % bound;
}

static void shuffle(hypercube *cube, uint32_t *strata, size_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        size_t other = draw_below(cube, i + 1);
        strata[i] = strata[other];
        strata[other] = i;
    }
}

static bool draw_hypercube(const hd_spec *spec, hypercube *cube, hd_points *points, hd_error *error)
{
    size_t budget = spec->budget, bytes = spec->axes.count * sizeof(uint32_t);
    for (size_t axis = 0; axis < spec->axes.count; axis++)
        shuffle(cube, cube->strata + axis * budget, budget);
    for (size_t i = 0; i < budget && points->count < budget; i++) {
        uint32_t point[HD_SWEEP_MAX_PARAMS] = {0};
        for (size_t axis = 0; axis < spec->axes.count; axis++) {
            uint64_t levels = spec->axes.items[axis].levels;
            point[axis] =
                (uint32_t)((cube->strata[axis * budget + i] * levels + draw_below(cube, levels)) /
                           budget);
        }
        if (json_object_getn(cube->seen, (const char *)point, bytes))
            continue;
        json_object_setn_new_nocheck(cube->seen, (const char *)point, bytes, json_true());
        if (!offer(spec, point, points, error))
            return false;
    }
    return true;
}

static bool choose_latin_hypercube(const hd_spec *spec, hd_points *points, hd_error *error)
{
    if (grid_size(spec) <= (double)spec->budget)
        return choose_grid(spec, points, error);
    hypercube cube = {spec->seed, calloc(spec->budget, spec->axes.count * sizeof(uint32_t)),
                      json_object()};
    bool ok = cube.strata || hd_fail_no_memory(error);
    for (size_t left = hd_min(MOST_HYPERCUBES, MOST_DRAWS / spec->budget);
         ok && left && points->count < spec->budget; left--)
        ok = draw_hypercube(spec, &cube, points, error);
    free(cube.strata);
    json_decref(cube.seen);
    return ok;
}

bool hd_design_points(hd_spec *spec, hd_points *points, hd_error *error)
{
    bool ok = spec->design == HD_DESIGN_GRID ? choose_grid(spec, points, error)
              : spec->design == HD_DESIGN_ONE_AT_A_TIME
                  ? choose_one_at_a_time(spec, points, error)
                  : choose_latin_hypercube(spec, points, error);
    return ok && (points->count || hd_node_fail(hd_node_find(spec->root, "constraints"), error,
                                                "no point meets the constraints"));
}
