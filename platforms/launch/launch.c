#include "platforms/launch/launch.h"

#include "base/bits.h"
#include "platforms/config/config.h"
#include "platforms/launch/plan.h"

#include <stdio.h>
#include <stdlib.h>

enum { PTX_MIB = 256 };

/* In the order in which they are read: each may refer to those before it. */
static const struct {
    const char *key;
    hd_node_kind kind;
    bool (*add)(hd_plan *plan, const hd_node *node, hd_error *error);
} sections[] = {
    {"buffers", HD_NODE_MAP, hd_plan_add_buffer},
    {"variables", HD_NODE_MAP, hd_plan_add_variable},
    {"streams", HD_NODE_MAP, hd_plan_add_stream},
    {"launches", HD_NODE_LIST, hd_plan_add_launch},
    {"expect", HD_NODE_MAP, hd_plan_add_expectation},
    {"save", HD_NODE_MAP, hd_plan_add_save},
};

static bool load_module(hd_plan *plan, const hd_node *root, hd_error *error)
{
    const hd_node *node = hd_node_require(root, "ptx", HD_NODE_SCALAR, error);
    const char *path = node ? hd_plan_path(plan, node, error) : NULL;
    size_t size;
    char *text = path ? hd_plan_read_input(plan, node, PTX_MIB, &size, error) : NULL;
    hd_module *module = text ? hd_module_load(plan->gpu, path, text, size, error) : NULL;
    free(text);
    plan->ptx = module ? hd_module_ptx(module) : NULL;
    return module;
}

static bool prepare(hd_plan *plan, const char *path, hd_error *error)
{
    static const char *const keys[] = {"version",  "ptx",    "buffers", "variables", "streams",
                                       "launches", "expect", "save",    NULL};
    const hd_node *root = hd_document_read(&plan->arena, path, error);
    if (!root || !hd_plan_protect(plan, path, error) || !hd_node_check_keys(root, keys, error) ||
        !load_module(plan, root, error))
        return false;
    for (size_t i = 0; i < HD_COUNT(sections); i++) {
        const hd_node *section = hd_node_find(root, sections[i].key);
        if (section && !hd_node_is(section, sections[i].kind, error))
            return false;
        for (const hd_node *node = section ? section->first : NULL; node; node = node->next)
            if (!sections[i].add(plan, node, error))
                return false;
    }
    return plan->launches.count ||
           hd_node_fail(root, error, "nothing is launched; list a kernel under `launches:`");
}

static int execute(const hd_plan *plan, bool queued)
{
    hd_error error;
    bool ended = queued && hd_gpu_wait(plan->gpu, &error);
    if (ended)
        hd_plan_conclude(plan);
    else if (queued)
        hd_run_fail(plan->run, &error);
    if (!ended && hd_run_must_end(plan->run) && (plan->expectations.count || plan->saves.count))
        hd_run_warn(plan->run, "the run stopped early, so no buffer was checked or saved");
    int status = hd_run_finish(plan->run);
    for (size_t i = 0; ended && !status && i < plan->expectations.count; i++)
        fprintf(stderr, "%s%s%s", i ? ", " : "  as expected   ",
                plan->expectations.items[i].node->key,
                i + 1 == plan->expectations.count ? "\n" : "");
    return status;
}

static void free_plan(hd_plan *plan)
{
    hd_run_free(plan->run);
    for (size_t i = 0; i < plan->expectations.count; i++)
        free(plan->expectations.items[i].contents.storage);
    free(plan->inputs.items);
    free(plan->buffers.items);
    free(plan->streams.items);
    free(plan->launches.items);
    free(plan->expectations.items);
    free(plan->saves.items);
    hd_arena_free(&plan->arena);
}

bool hd_launch_file_run(const char *path, hd_config *config, const hd_run_options *options,
                        int *status, hd_error *error)
{
    /* Buffers have exact sizes here, so there is no padding that a correct kernel may rely on. */
    if (!hd_config_set_default(config, "memory.strict_bounds", "true", error))
        return false;
    hd_plan plan = {.options = options, .run = hd_run_new(config, options, error)};
    if (!plan.run)
        return false;
    plan.gpu = hd_run_gpu(plan.run);
    bool ok = prepare(&plan, path, error) &&
              (options->dry_run ? hd_run_check_outputs : hd_run_open_outputs)(plan.run, error);
    bool queued = ok && hd_plan_queue(&plan, error);
    ok = queued || (ok && hd_run_must_end(plan.run));
    if (ok)
        *status = options->dry_run ? EXIT_SUCCESS : execute(&plan, queued);
    free_plan(&plan);
    return ok;
}
