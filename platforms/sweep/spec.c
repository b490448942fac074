#include "platforms/sweep/spec.h"

#include "platforms/config/file.h"

#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const hd_param design = {"design", "grid|one-at-a-time|latin-hypercube", 0, 0, 2, ""};
static const hd_param budget = {"budget", "point", 0, 1, HD_SWEEP_MAX_RUNS, ""};
static const hd_param seed = {"seed", "number", 1, 0, INT64_MAX, ""};
static const hd_param memory = {"memory", "byte", 0, HD_MIB, INT64_MAX, ""};
static const hd_param runs_per_task = {"runs_per_task", "run", 1, 1, HD_SWEEP_MAX_RUNS, ""};
static const hd_param array_size = {"array_size",      "task", HD_SWEEP_MAX_RUNS, 1,
                                    HD_SWEEP_MAX_RUNS, ""};

static bool read_number(const hd_node *map, const hd_param *param, uint64_t *value, hd_error *error)
{
    return hd_node_number(map ? hd_node_find(map, param->name) : NULL, param, value, error);
}

static bool read_document(hd_spec *spec, const char *path, hd_error *error)
{
    static const char *const keys[] = {"version", "gpu",     "set",         "options", "workloads",
                                       "axes",    "points",  "constraints", "design",  "budget",
                                       "seed",    "timeout", "memory",      "slurm",   NULL};
    size_t size;
    char *text = hd_file_read(path, HD_DOCUMENT_MIB, &size, error);
    if (!text)
        return false;
    spec->root = hd_document_parse(&spec->arena, path, text, size, error);
    spec->text = hd_arena_text(&spec->arena, text, size);
    free(text);
    char *copy = hd_arena_text(&spec->arena, path, strlen(path));
    if (!spec->text || !copy)
        return hd_fail_no_memory(error);
    return spec->root && hd_node_check_keys(spec->root, keys, error) &&
           (chdir(dirname(copy)) == 0 ||
            hd_fail(error, HD_ERROR_IO, "cannot enter the folder of %s: %s", path,
                    strerror(errno)));
}

static bool read_gpu(hd_spec *spec, hd_error *error)
{
    const hd_node *gpu = hd_node_find(spec->root, "gpu");
    if (gpu && !hd_node_is(gpu, HD_NODE_SCALAR, error))
        return false;
    spec->gpu = gpu ? gpu->text : HD_DEFAULT_PRESET;
    spec->config = hd_config_new(spec->gpu, error);
    if (!spec->config)
        return hd_node_blame(gpu ? gpu : spec->root, error);
    const hd_node *set = hd_node_find(spec->root, "set");
    return !set || hd_spec_apply_settings(spec, set, spec->config, error);
}

static bool read_design(hd_spec *spec, hd_error *error)
{
    const hd_node *root = spec->root;
    if (!read_number(root, &design, &spec->design, error) ||
        !read_number(root, &budget, &spec->budget, error) ||
        !read_number(root, &seed, &spec->seed, error))
        return false;
    if (spec->design == HD_DESIGN_LATIN_HYPERCUBE)
        return spec->budget ||
               hd_node_fail(hd_node_find(root, "design"), error,
                            "a Latin hypercube needs `budget:`, its number of points");
    const hd_node *idle = hd_node_find(root, spec->budget ? "budget" : "seed");
    return !idle || hd_node_fail(idle, error, "%s has no effect without `design: latin-hypercube`",
                                 idle->key);
}

static bool read_constraints(hd_spec *spec, hd_error *error)
{
    const hd_node *list = hd_node_find(spec->root, "constraints");
    if (list && !hd_node_is(list, HD_NODE_LIST, error))
        return false;
    for (const hd_node *node = list ? list->first : NULL; node; node = node->next) {
        hd_constraint *constraint = hd_constraint_new(node, spec->config, error);
        if (!constraint)
            return false;
        if (!hd_list_push(&spec->constraints, constraint)) {
            hd_constraint_free(constraint);
            return hd_fail_no_memory(error);
        }
    }
    return true;
}

static bool read_timeout(hd_spec *spec, hd_error *error)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"min", 60}, {"h", 3600}, {NULL, 0}};
    const hd_node *node = hd_node_find(spec->root, "timeout");
    if (!node)
        return true;
    char *unit;
    double number = strtod(node->text, &unit);
    for (size_t i = 0; units[i].name; i++)
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0)
            spec->timeout = ceil(number * units[i].seconds * 1000) / 1000;
    return (spec->timeout > 0 && isfinite(spec->timeout)) ||
           hd_node_fail(node, error,
                        "timeout: cannot read \"%s\"; write a time such as 90s, 10min or 1.5h",
                        node->text);
}

static bool read_slurm(hd_spec *spec, hd_error *error)
{
    static const char *const keys[] = {"options", "runs_per_task", "array_size", NULL};
    const hd_node *map = hd_node_find(spec->root, "slurm");
    spec->slurm.options = json_array();
    return (!map ||
            (hd_node_check_keys(map, keys, error) &&
             hd_spec_read_words(hd_node_find(map, "options"), spec->slurm.options, error))) &&
           read_number(map, &runs_per_task, &spec->slurm.runs_per_task, error) &&
           read_number(map, &array_size, &spec->slurm.array_size, error);
}

bool hd_spec_read(hd_spec *spec, const char *path, hd_error *error)
{
    return read_document(spec, path, error) && read_gpu(spec, error) && read_design(spec, error) &&
           hd_spec_read_axes(spec, error) && read_constraints(spec, error) &&
           read_timeout(spec, error) && read_number(spec->root, &memory, &spec->memory, error) &&
           read_slurm(spec, error) && hd_spec_read_workloads(spec, error);
}

void hd_spec_free(hd_spec *spec)
{
    for (size_t i = 0; i < spec->workloads.count; i++) {
        const hd_workload *workload = &spec->workloads.items[i];
        hd_config_free(workload->config);
        json_decref(workload->options);
        json_decref(workload->settings);
        json_decref(workload->command);
        json_decref(workload->stamps);
    }
    for (size_t i = 0; i < spec->params.count; i++)
        free(spec->params.items[i].values.items);
    for (size_t i = 0; i < spec->constraints.count; i++)
        hd_constraint_free(spec->constraints.items[i]);
    free(spec->workloads.items);
    free(spec->axes.items);
    free(spec->params.items);
    free(spec->constraints.items);
    json_decref(spec->slurm.options);
    hd_config_free(spec->config);
    hd_arena_free(&spec->arena);
}

bool hd_spec_read_words(const hd_node *node, json_t *words, hd_error *error)
{
    if (node && node->kind == HD_NODE_SCALAR && *node->text)
        return json_array_append_new(words, json_string(node->text)) == 0;
    if (node && !hd_node_is(node, HD_NODE_LIST, error))
        return false;
    for (const hd_node *word = node ? node->first : NULL; word; word = word->next) {
        if (word->kind != HD_NODE_SCALAR)
            return hd_node_fail(word, error, "expected a word; put it in quotes");
        json_array_append_new(words, json_string(word->text));
    }
    return true;
}

bool hd_spec_apply_settings(const hd_spec *spec, const hd_node *map, hd_config *config,
                            hd_error *error)
{
    if (!hd_node_is(map, HD_NODE_MAP, error))
        return false;
    for (const hd_node *node = map->first; node; node = node->next) {
        const hd_node *first = hd_node_find(map, node->key);
        const hd_swept *swept = hd_spec_find_swept(spec, node->key);
        if (first != node || swept)
            return hd_node_fail(node, error, "%s is also given on line %u; keep one", node->key,
                                swept ? swept->node->line : first->line);
        if (node->kind != HD_NODE_SCALAR)
            return hd_node_fail(node, error,
                                "%s: expected a dotted name and one value, as in "
                                "`l2.size: 3MiB`",
                                node->key);
        if (!hd_config_set(config, node->key, node->text, error))
            return hd_node_blame(node, error);
    }
    return true;
}

hd_spelling hd_swept_spell(const hd_swept *swept, const uint32_t *point)
{
    hd_spelling spelling;
    hd_param_format(swept->param, swept->values.items[point[swept->axis]], spelling.text);
    return spelling;
}

bool hd_spec_apply(const hd_spec *spec, const uint32_t *point, hd_config *config, hd_error *error)
{
    for (size_t i = 0; i < spec->params.count; i++) {
        const hd_swept *swept = &spec->params.items[i];
        if (!hd_config_set(config, swept->name, hd_swept_spell(swept, point).text, error))
            return hd_node_blame(swept->node, error);
    }
    return true;
}

void hd_spec_append_point(const hd_spec *spec, const uint32_t *point, hd_error *error)
{
    for (size_t i = 0; i < spec->params.count; i++)
        hd_error_append(error, "%s%s=%s", i ? ", " : "", spec->params.items[i].name,
                        hd_swept_spell(&spec->params.items[i], point).text);
}

hd_spelling hd_spec_design_name(const hd_spec *spec)
{
    hd_spelling spelling;
    hd_param_format(&design, spec->design, spelling.text);
    return spelling;
}
