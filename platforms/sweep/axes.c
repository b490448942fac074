/* `axes:` and `points:`. A list of points is one more axis, on which its parameters are linked. */
#include "platforms/gpgpusim/gpgpusim.h"
#include "platforms/sweep/spec.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const hd_swept *hd_spec_find_swept(const hd_spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->params.count; i++)
        if (strcasecmp(spec->params.items[i].name, name) == 0)
            return &spec->params.items[i];
    return NULL;
}

static bool check_new(const hd_spec *spec, const hd_node *node, hd_error *error)
{
    const hd_swept *earlier = hd_spec_find_swept(spec, node->key);
    const hd_node *set = hd_node_find(spec->root, "set");
    const hd_node *other = earlier ? earlier->node : set ? hd_node_find(set, node->key) : NULL;
    if (other)
        return hd_node_fail(node, error, "%s is also given on line %u; keep one", node->key,
                            other->line);
    if (hd_gpgpusim_is_option(node->key))
        return hd_node_fail(node, error,
                            "%s is GPGPU-Sim's name, and an axis needs Heddle's; `heddle params "
                            "--gpgpusim` gives it",
                            node->key);
    return spec->params.count < HD_SWEEP_MAX_PARAMS ||
           hd_node_fail(node, error, "a sweep varies at most %d parameters", HD_SWEEP_MAX_PARAMS);
}

/* Adds the parameter that the node's key names to the axis that is being read. */
static hd_swept *add_param(hd_spec *spec, const hd_node *node, hd_error *error)
{
    if (!check_new(spec, node, error))
        return NULL;
    const hd_param *param = hd_config_param(spec->config, node->key, error);
    if (param && hd_param_is_text(param)) {
        hd_error_set(error, HD_ERROR_INPUT,
                     "%s cannot be an axis; make a workload for each value, with a `set:`",
                     node->key);
        param = NULL;
    }
    if (!param) {
        hd_node_locate(node, error);
        return NULL;
    }
    char *name = hd_arena_text(&spec->arena, node->key, strlen(node->key));
    for (char *letter = name; letter && *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (name &&
        hd_list_push(
            &spec->params,
            (hd_swept){.name = name, .node = node, .param = param, .axis = spec->axes.count}))
        return &spec->params.items[spec->params.count - 1];
    (void)hd_fail_no_memory(error);
    return NULL;
}

static bool read_value(const hd_swept *swept, const hd_node *node, uint64_t *value, hd_error *error)
{
    hd_param named = *swept->param;
    named.name = swept->name;
    return hd_node_number(node, &named, value, error);
}

static bool add_value(hd_swept *swept, uint64_t value, hd_error *error)
{
    if (swept->values.count == HD_SWEEP_MAX_RUNS)
        return hd_node_fail(swept->node, error, "%s has more than %d values", swept->name,
                            HD_SWEEP_MAX_RUNS);
    return hd_list_push(&swept->values, value) || hd_fail_no_memory(error);
}

static bool read_range(hd_swept *swept, const hd_node *map, hd_error *error)
{
    static const char *const keys[] = {"from", "to", "step", "times", NULL};
    const hd_param step_param = {"step", swept->param->unit, 1, 1, INT64_MAX, ""};
    const hd_param times_param = {"times", "number", 1, 2, 1024, ""};
    const hd_node *step_node = hd_node_find(map, "step"), *times_node = hd_node_find(map, "times");
    uint64_t from, to, step, times;
    if (!hd_node_check_keys(map, keys, error) ||
        !hd_node_require(map, "from", HD_NODE_SCALAR, error) ||
        !hd_node_require(map, "to", HD_NODE_SCALAR, error) ||
        !read_value(swept, hd_node_find(map, "from"), &from, error) ||
        !read_value(swept, hd_node_find(map, "to"), &to, error) ||
        !hd_node_number(step_node, &step_param, &step, error) ||
        !hd_node_number(times_node, &times_param, &times, error))
        return false;
    if (times_node && (step_node || !from))
        return hd_node_fail(map, error, "%s: `times` needs a `from` above 0, and no `step`",
                            swept->name);
    for (unsigned __int128 value = from; value <= to;
         value = times_node ? value * times : value + step)
        if (!add_value(swept, (uint64_t)value, error))
            return false;
    return true;
}

static bool is_range(const hd_node *node)
{
    return hd_node_find(node, "from") || hd_node_find(node, "to");
}

static bool read_values(hd_spec *spec, const hd_node *node, hd_error *error)
{
    hd_swept *swept = add_param(spec, node, error);
    if (!swept ||
        !(is_range(node) ? read_range(swept, node, error) : hd_node_is(node, HD_NODE_LIST, error)))
        return false;
    for (const hd_node *item = is_range(node) ? NULL : node->first; item; item = item->next) {
        uint64_t value;
        if (!read_value(swept, item, &value, error) || !add_value(swept, value, error))
            return false;
    }
    return swept->values.count ||
           hd_node_fail(node, error, "the axis %s is empty; give it values, or remove it",
                        swept->name);
}

/* The parameters of one axis. */
typedef struct {
    hd_swept *params;
    size_t count;
} linked;

static int compare_levels(const void *a, const void *b, void *context)
{
    const linked *axis = context;
    for (size_t i = 0; i < axis->count; i++) {
        const uint64_t *values = axis->params[i].values.items;
        uint64_t x = values[*(const uint32_t *)a], y = values[*(const uint32_t *)b];
        if (x != y)
            return x < y ? -1 : 1;
    }
    return 0;
}

static bool check_distinct(hd_spec *spec, linked *axis, const hd_node *node, hd_error *error)
{
    size_t levels = axis->params->values.count;
    uint32_t *order = hd_arena_alloc(&spec->arena, levels, sizeof *order);
    if (!order)
        return hd_fail_no_memory(error);
    for (uint32_t i = 0; i < levels; i++)
        order[i] = i;
    qsort_r(order, levels, sizeof *order, compare_levels, axis);
    for (size_t i = 1; i < levels; i++)
        if (compare_levels(&order[i - 1], &order[i], axis) == 0)
            return hd_node_fail(node, error, "%s: entries %u and %u are the same; remove one",
                                node->key, order[i - 1] + 1, order[i] + 1);
    return true;
}

/* Makes an axis of the parameters from `first` on. */
static bool close_axis(hd_spec *spec, const hd_node *node, size_t first, hd_error *error)
{
    linked axis = {spec->params.items + first, spec->params.count - first};
    size_t levels = axis.params->values.count;
    for (const hd_swept *swept = axis.params; swept < axis.params + axis.count; swept++)
        if (swept->values.count != levels)
            return hd_node_fail(
                swept->node, error,
                "%s has %zu values and %s has %zu; linked parameters need as many each",
                swept->name, swept->values.count, axis.params->name, levels);
    return check_distinct(spec, &axis, node, error) &&
           (hd_list_push(&spec->axes, (hd_axis){node, (uint32_t)levels}) ||
            hd_fail_no_memory(error));
}

static bool read_axis(hd_spec *spec, const hd_node *node, hd_error *error)
{
    size_t first = spec->params.count;
    bool is_linked = node->kind == HD_NODE_MAP && node->count && !is_range(node);
    for (const hd_node *child = is_linked ? node->first : NULL; child; child = child->next)
        if (!read_values(spec, child, error))
            return false;
    return (is_linked || read_values(spec, node, error)) && close_axis(spec, node, first, error);
}

static bool add_params_of_point(hd_spec *spec, const hd_node *point, hd_error *error)
{
    if (!hd_node_is(point, HD_NODE_MAP, error))
        return false;
    for (const hd_node *node = point->first; node; node = node->next) {
        const hd_swept *known = hd_spec_find_swept(spec, node->key);
        if (known && hd_node_find(point, node->key) != node)
            return hd_node_fail(node, error, "this point gives %s twice; keep one", node->key);
        if (!(known && known->axis == spec->axes.count) && !add_param(spec, node, error))
            return false;
    }
    return true;
}

static bool read_points(hd_spec *spec, const hd_node *list, hd_error *error)
{
    size_t first = spec->params.count;
    if (!hd_node_is(list, HD_NODE_LIST, error))
        return false;
    for (const hd_node *point = list->first; point; point = point->next)
        if (!add_params_of_point(spec, point, error))
            return false;
    if (spec->params.count == first)
        return hd_node_fail(list, error,
                            "the list of points is empty; add one such as "
                            "`- {l2.size: 3MiB}`, or remove it");
    for (size_t i = first; i < spec->params.count; i++) {
        hd_swept *swept = &spec->params.items[i];
        for (const hd_node *point = list->first; point; point = point->next) {
            const hd_node *given = hd_node_find(point, swept->name);
            uint64_t value = hd_config_get(spec->config, swept->name);
            if ((given && !read_value(swept, given, &value, error)) ||
                !add_value(swept, value, error))
                return false;
        }
    }
    return close_axis(spec, list, first, error);
}

bool hd_spec_read_axes(hd_spec *spec, hd_error *error)
{
    const hd_node *axes = hd_node_find(spec->root, "axes");
    const hd_node *points = hd_node_find(spec->root, "points");
    if ((points && !read_points(spec, points, error)) ||
        (axes && !hd_node_is(axes, HD_NODE_MAP, error)))
        return false;
    for (const hd_node *node = axes ? axes->first : NULL; node; node = node->next)
        if (!read_axis(spec, node, error))
            return false;
    return spec->axes.count ||
           hd_node_fail(axes ? axes : spec->root, error,
                        "nothing is varied; add an axis, as in `axes: {l2.size: [3MiB, 6MiB]}`");
}
