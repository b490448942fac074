#include "platforms/cli/simulator.h"

#include "components/cluster/sm.h"
#include "components/memory/bridge.h"
#include "platforms/launch/launch.h"
#include "platforms/replay/replay.h"

/* Counters belong to instances, so it takes a GPU to list them. */
static bool visit_counters(const hd_config *config, hd_counter_visitor *visit, void *context,
                           hd_error *error)
{
    hd_gpu *gpu = hd_gpu_new(config, 0, error);
    if (!gpu)
        return false;
    size_t count;
    const hd_counter_group *groups = hd_gpu_counter_groups(gpu, &count);
    for (size_t g = 0; g < count; g++)
        for (size_t i = 0; i < groups[g].counter_count; i++)
            visit(context, groups[g].name, &groups[g].counters[i]);
    hd_gpu_free(gpu);
    return true;
}

static void visit_optional_counters(hd_counter_visitor *visit, void *context)
{
    const hd_class *const types[] = {&hd_bridge, &hd_fast_forward_sm};
    for (size_t t = 0; t < HD_COUNT(types); t++)
        for (size_t i = 0; i < types[t]->counters.count; i++)
            visit(context, types[t]->name, &types[t]->counters.rows[i]);
}

const hd_simulator hd_simulator_module = {hd_launch_file_run, hd_replay_run, visit_counters,
                                          visit_optional_counters};
