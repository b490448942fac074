/* From a spec to runs, each checked and keyed before the first one starts. */
#include "base/bits.h"
#include "platforms/config/file.h"
#include "platforms/config/plugins.h"
#include "platforms/report/model.h"
#include "platforms/sweep/command.h"
#include "platforms/sweep/folder.h"
#include "platforms/sweep/inputs.h"
#include "platforms/sweep/sweep.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The place of the parameter that the message names first. */
static const hd_node *find_culprit(const hd_spec *spec, const hd_workload *workload,
                                   const char *message)
{
    const hd_node *culprit = NULL;
    const char *first = message + strlen(message);
    for (size_t i = 0; i < spec->params.count; i++) {
        const char *mention = strstr(message, spec->params.items[i].name);
        if (mention && mention < first) {
            first = mention;
            culprit = spec->params.items[i].node;
        }
    }
    const hd_node *sets[] = {hd_node_find(workload->node, "set"), hd_node_find(spec->root, "set")};
    for (size_t i = 0; i < 2; i++)
        for (const hd_node *node = sets[i] ? sets[i]->first : NULL; node && !culprit;
             node = node->next)
            if (strcasestr(message, node->key))
                culprit = node;
    return culprit ? culprit : spec->axes.items[0].node;
}

static bool fail_impossible(const hd_sweep *sweep, size_t run, hd_error *error)
{
    hd_error cause = *error;
    hd_error_set(error, HD_ERROR_INPUT, "no GPU can be built with ");
    hd_spec_append_point(&sweep->spec, hd_sweep_point_of(sweep, run), error);
    hd_error_append(error, ": %s. `constraints:` can leave such points out", cause.message);
    return hd_node_blame(
        find_culprit(&sweep->spec, hd_sweep_workload_of(sweep, run), cause.message), error);
}

/* A launch file turns this parameter on unless the user has set it, which its value does not show.
 */
static bool would_be_strict(const hd_config *config, bool *strict, hd_error *error)
{
    static const char name[] = "memory.strict_bounds";
    hd_config *copy = hd_config_copy(config, error);
    bool ok = copy && hd_config_set_default(copy, name, "true", error);
    *strict = ok && hd_config_get(copy, name);
    hd_config_free(copy);
    return ok;
}

static bool plan_run(hd_sweep *sweep, size_t run, hd_error *error)
{
    const hd_workload *workload = hd_sweep_workload_of(sweep, run);
    bool strict;
    if (!hd_spec_apply(&sweep->spec, hd_sweep_point_of(sweep, run), workload->config, error) ||
        !would_be_strict(workload->config, &strict, error))
        return false;
    if (!hd_catalog_check(workload->config, error))
        return fail_impossible(sweep, run, error);
    char *values = hd_config_yaml(workload->config);
    if (!values)
        return hd_fail_no_memory(error);
    sweep->keys[run] = hd_hash_text(workload->fingerprint + strict, values);
    free(values);
    return true;
}

static void add_gpu_options(const hd_sweep *sweep, size_t run, json_t *words)
{
    const hd_spec *spec = &sweep->spec;
    json_array_append_new(words, json_sprintf("--gpu=%s", spec->gpu));
    json_array_extend(words, hd_sweep_workload_of(sweep, run)->settings);
    for (const hd_swept *s = spec->params.items; s < spec->params.items + spec->params.count; s++)
        json_array_append_new(words,
                              json_sprintf("--set=%s=%s", s->name,
                                           hd_swept_spell(s, hd_sweep_point_of(sweep, run)).text));
}

/* Runs `heddle` on the run's GPU. What it refuses, it explains itself. `file` may be NULL. */
static bool heddle_accepts(hd_sweep *sweep, size_t run, const char *name, const char *option,
                           json_t *file, hd_error *error)
{
    json_t *command = json_pack("[sss]", hd_heddle_path().text, name, option);
    add_gpu_options(sweep, run, command);
    json_array_append_new(command, json_string("--"));
    json_array_append(command, file);
    char *output = hd_command_output(command, &sweep->interruption, error);
    bool ok = output;
    free(output);
    json_decref(command);
    return sweep->interruption ? hd_fail(error, HD_ERROR_INTERRUPTED, "interrupted") : ok;
}

bool hd_sweep_check_launch_files(hd_sweep *sweep, hd_error *error)
{
    for (size_t run = 0; run < hd_min(sweep->spec.workloads.count, sweep->runs); run++) {
        const hd_workload *workload = hd_sweep_workload_of(sweep, run);
        json_t *file = json_array_get(workload->command, 0);
        if (hd_file_is_yaml(json_string_value(file)) &&
            !heddle_accepts(sweep, run, "run", "--dry-run", file, error))
            return !sweep->interruption &&
                   hd_node_fail(workload->node, error,
                                "%s cannot run at the first point, as said above",
                                workload->node->key);
    }
    return true;
}

/* ---- A plugin's `start` may refuse a GPU, which only building that GPU shows. */

static bool has_plugin_that_starts(const hd_config *config)
{
    for (size_t i = 0; hd_config_plugin(config, i); i++)
        if (hd_config_plugin(config, i)->model->start)
            return true;
    return false;
}

/* In another process, since an sc_module can be built only once in each. */
static bool build_gpu(hd_sweep *sweep, size_t run, hd_error *error)
{
    bool ok = heddle_accepts(sweep, run, "params", "--counters", NULL, error);
    if (ok || sweep->interruption)
        return ok;
    hd_error_set(error, HD_ERROR_INPUT, "a plugin refuses it, as said above");
    return fail_impossible(sweep, run, error);
}

/* A large sweep builds only the first point to reach each 64th of each axis. */
static bool build_gpus(hd_sweep *sweep, hd_error *error)
{
    enum { MOST_BUILT = 256, PARTS = 64 };
    const hd_spec *spec = &sweep->spec;
    uint64_t reached[HD_SWEEP_MAX_PARAMS] = {0};
    for (size_t point = 0; point < sweep->points.count; point++) {
        bool is_due = sweep->points.count <= MOST_BUILT;
        for (size_t axis = 0; axis < spec->axes.count; axis++) {
            uint64_t last = hd_max(spec->axes.items[axis].levels - 1, 1);
            uint64_t part = UINT64_C(1) << hd_sweep_point(sweep, point)[axis] * (PARTS - 1) / last;
            is_due |= !(reached[axis] & part);
            reached[axis] |= part;
        }
        if (is_due && !build_gpu(sweep, point * spec->workloads.count, error))
            return false;
    }
    return true;
}

/* ---- The plan */

/* Jobs are JSON, which holds no other text. */
static bool check_is_utf8(const char *path, hd_error *error)
{
    json_t *text = json_string(path);
    bool ok =
        text || hd_fail(error, HD_ERROR_INPUT, "the name of %s is not UTF-8; rename it", path);
    json_decref(text);
    return ok;
}

bool hd_sweep_plan(hd_sweep *sweep, const char *spec, hd_error *error)
{
    if (!hd_spec_read(&sweep->spec, spec, error) ||
        !hd_design_points(&sweep->spec, &sweep->points, error))
        return false;
    sweep->runs = sweep->points.count * sweep->spec.workloads.count;
    if (sweep->runs > HD_SWEEP_MAX_RUNS)
        return hd_node_fail(
            sweep->spec.workloads.items[0].node, error,
            "%zu points of %zu workloads are more than the %d runs that a sweep may have",
            sweep->points.count, sweep->spec.workloads.count, HD_SWEEP_MAX_RUNS);
    if (!getcwd(sweep->directory.text, sizeof sweep->directory.text))
        return hd_path_fail("find the folder of", spec, error);
    sweep->keys = calloc(sweep->runs, sizeof *sweep->keys);
    bool ok = (sweep->keys || hd_fail_no_memory(error)) &&
              check_is_utf8(sweep->directory.text, error) &&
              check_is_utf8(sweep->folder.text, error) &&
              hd_inputs_survey(&sweep->spec, &sweep->interruption, error);
    for (size_t run = 0; ok && run < sweep->runs; run++)
        ok = plan_run(sweep, run, error);
    return ok && (!has_plugin_that_starts(sweep->spec.config) || build_gpus(sweep, error));
}

void hd_sweep_free(hd_sweep *sweep)
{
    hd_spec_free(&sweep->spec);
    free(sweep->points.levels.items);
    free(sweep->keys);
    free(sweep->pending.items);
}

static bool is_raised(const json_t *result, const char *limit, double now)
{
    return now == 0 || now > hd_model_number(json_object_get(result, "job"), limit);
}

static bool deserves_another_go(const hd_spec *spec, const json_t *result, bool retry)
{
    const char *status = hd_model_text(result, "status");
    return (retry && strcmp(status, "ok") != 0) ||
           (strcmp(status, "timeout") == 0 && is_raised(result, "timeout", spec->timeout)) ||
           (strcmp(status, "out_of_memory") == 0 &&
            is_raised(result, "memory", (double)spec->memory));
}

bool hd_sweep_find_pending(hd_sweep *sweep, bool retry, hd_error *error)
{
    for (uint32_t run = 0; run < sweep->runs; run++) {
        json_t *result = *sweep->folder.text
                             ? hd_folder_read_result(sweep->folder.text, sweep->keys[run])
                             : NULL;
        bool is_pending = !result || deserves_another_go(&sweep->spec, result, retry);
        json_decref(result);
        if (is_pending && !hd_list_push(&sweep->pending, run))
            return hd_fail_no_memory(error);
    }
    return true;
}

json_t *hd_sweep_job(const hd_sweep *sweep, size_t run)
{
    const hd_spec *spec = &sweep->spec;
    const hd_workload *workload = hd_sweep_workload_of(sweep, run);
    json_t *options = json_copy(workload->options);
    add_gpu_options(sweep, run, options);
    return json_pack("{ss sI ss so sO sf sI sO}", "folder", sweep->folder.text, "key",
                     (json_int_t)sweep->keys[run], "directory", sweep->directory.text, "options",
                     options, "command", workload->command, "timeout", spec->timeout, "memory",
                     (json_int_t)spec->memory, "stamps", workload->stamps);
}
