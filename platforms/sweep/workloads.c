/* `workloads:`, and the options of `heddle run` that each gets. */
#include "platforms/report/model.h"
#include "platforms/sweep/command.h"
#include "platforms/sweep/spec.h"

#include <stdlib.h>
#include <string.h>

/* Any beginning of an option's name stands for it. */
static bool is_among(const char *word, const char *const *names)
{
    while (*names && strncmp(word, *names, strcspn(word, "=")) != 0)
        names++;
    return *word == '-' && *names;
}

static bool check_not_ours(const hd_node *node, const json_t *options, hd_error *error)
{
    static const char *const ours[] = {
        "--gpu",          "--set",          "--json",    "--stats", "--timeline", "--waves-signals",
        "--waves-kernel", "--waves-cycles", "--dry-run", "--help",  "-h",         NULL};
    static const char *const filters[] = {"--kernel-name", "--launch-skip", "--launch-count", NULL};
    EACH_ROW(options, option) {
        const char *word = json_string_value(option);
        if (is_among(word, ours))
            return hd_node_fail(node, error,
                                "a sweep takes no %s: it names each run's files itself, and "
                                "takes the GPU from `gpu:` and `set:`",
                                word);
        if (is_among(word, filters))
            return hd_node_fail(node, error,
                                "a sweep takes no %s; put filter.kernel_name, filter.launch_skip "
                                "or filter.launch_count under `set:`",
                                word);
    }
    return true;
}

/* `heddle run` checks the options that come before --help. */
static bool check_accepted(const hd_node *node, json_t *options, hd_error *error)
{
    json_t *command = json_pack("[ss]", hd_heddle_path().text, "run");
    json_array_extend(command, options);
    json_array_append_new(command, json_string("--help"));
    char *help = hd_command_output(command, NULL, error);
    bool ok = help && *help;
    free(help);
    json_decref(command);
    return ok || hd_node_fail(node, error, "`heddle run` does not take these options");
}

static bool read_options(const hd_node *map, hd_workload *workload, hd_error *error)
{
    const hd_node *node = hd_node_find(map, "options"), *set = hd_node_find(map, "set");
    json_t *options = json_array();
    bool ok =
        !node || (hd_spec_read_words(node, options, error) &&
                  check_not_ours(node, options, error) && check_accepted(node, options, error));
    for (const hd_node *item = set ? set->first : NULL; item; item = item->next)
        json_array_append_new(workload->settings,
                              json_sprintf("--set=%s=%s", item->key, item->text));
    json_array_extend(workload->options, options);
    json_decref(options);
    return ok;
}

static bool read_workload(const hd_spec *spec, hd_workload *workload, hd_error *error)
{
    static const char *const keys[] = {"command", "inputs", "options", "set", NULL};
    const hd_node *node = workload->node, *set = hd_node_find(node, "set");
    bool is_map = node->kind == HD_NODE_MAP;
    if ((is_map && !hd_node_check_keys(node, keys, error)) ||
        !hd_spec_read_words(is_map ? hd_node_find(node, "command") : node, workload->command,
                            error))
        return false;
    if (!json_array_size(workload->command))
        return hd_node_fail(node, error, "%s has no command; write one such as [./app, \"2\"]",
                            node->key);
    workload->config = hd_config_copy(spec->config, error);
    return workload->config &&
           (!set || hd_spec_apply_settings(spec, set, workload->config, error)) &&
           read_options(spec->root, workload, error) && read_options(node, workload, error);
}

bool hd_spec_read_workloads(hd_spec *spec, hd_error *error)
{
    const hd_node *map = hd_node_require(spec->root, "workloads", HD_NODE_MAP, error);
    if (!map)
        return false;
    for (const hd_node *node = map->first; node; node = node->next) {
        const hd_node *first = hd_node_find(map, node->key);
        if (first != node)
            return hd_node_fail(node, error, "%s is also given on line %u; keep one", node->key,
                                first->line);
        if (!hd_list_push(&spec->workloads, (hd_workload){.node = node}))
            return hd_fail_no_memory(error);
        hd_workload *workload = &spec->workloads.items[spec->workloads.count - 1];
        workload->options = json_array();
        workload->settings = json_array();
        workload->command = json_array();
        workload->stamps = json_object();
        if (!read_workload(spec, workload, error))
            return false;
    }
    return map->count ||
           hd_node_fail(map, error, "there are no workloads; add one such as `saxpy: [./saxpy]`");
}
