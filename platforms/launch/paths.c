/* The files that a launch file names. */
#include "platforms/config/file.h"
#include "platforms/launch/plan.h"
#include "platforms/run/output.h"

#include <stdlib.h>
#include <string.h>

const char *hd_plan_path(hd_plan *plan, const hd_node *node, hd_error *error)
{
    if (!hd_node_is(node, HD_NODE_SCALAR, error))
        return NULL;
    char *path = hd_file_beside(node->file, node->text);
    const char *kept = path ? hd_arena_text(&plan->arena, path, strlen(path)) : NULL;
    free(path);
    if (!kept)
        (void)hd_fail_no_memory(error);
    return kept;
}

bool hd_plan_protect(hd_plan *plan, const char *path, hd_error *error)
{
    return hd_output_spares(plan->options, path, error) &&
           (hd_list_push(&plan->inputs, path) || hd_fail_no_memory(error));
}

char *hd_plan_read_input(hd_plan *plan, const hd_node *node, size_t limit_mib, size_t *size,
                         hd_error *error)
{
    const char *path = hd_plan_path(plan, node, error);
    if (!path)
        return NULL;
    char *bytes =
        hd_plan_protect(plan, path, error) ? hd_file_read(path, limit_mib, size, error) : NULL;
    if (!bytes)
        hd_node_locate(node, error);
    return bytes;
}
