/* Every group of parameters, and the rules that tie one parameter to another. */
#include "components/cluster/l1.h"
#include "components/cluster/sm.h"
#include "components/distributor/distributor.h"
#include "components/interconnect/crossbar.h"
#include "components/memory/bridge.h"
#include "components/memory/copy_engine.h"
#include "components/memory/dram.h"
#include "components/memory/l2.h"
#include "platforms/config/plugins.h"
#include "platforms/gpu/energy.h"
#include "platforms/gpu/filter.h"
#include "platforms/gpu/settings.h"
#include "platforms/gpu/waves.h"
#include "ports/port_probes.h"

#include <inttypes.h>
#include <stdio.h>

#define SETTINGS_ROW(group, LIST, help) \
    {#group, help, &(const hd_param_table)HD_PARAMS(hd_settings, group, LIST)},
static const hd_param_group settings_groups[] = {HD_SETTINGS(SETTINGS_ROW)};

static const struct {
    const char *name;
    const hd_class *type;
} component_groups[] = {
    {"distributor", &hd_distributor},
    {"sm", &hd_sm},
    {"l1", &hd_l1},
    {"constant", &hd_constant_cache},
    {"crossbar", &hd_crossbar_input},
    {"l2", &hd_l2},
    {"dram", &hd_dram},
    {"bus", &hd_bridge},
    {"copy", &hd_copy_engine},
    {"energy", &hd_energy_meter},
};

size_t hd_catalog_count(void)
{
    return HD_COUNT(settings_groups) + HD_COUNT(component_groups);
}

hd_param_group hd_catalog_group(size_t index)
{
    if (index < HD_COUNT(settings_groups))
        return settings_groups[index];
    index -= HD_COUNT(settings_groups);
    const hd_class *type = component_groups[index].type;
    return (hd_param_group){component_groups[index].name, type->help, &type->params};
}

static void visit_set(const char *owner, const hd_probe_set *set, hd_probe_visitor *visit,
                      void *context)
{
    char scope[64];
    snprintf(scope, sizeof scope, set->part ? "%s.%sN" : "%s", owner, set->part);
    for (size_t i = 0; i < set->count; i++)
        visit(context, scope, &set->rows[i]);
}

void hd_catalog_probes(const hd_config *config, hd_probe_visitor *visit, void *context)
{
    for (size_t i = 0; i < HD_COUNT(component_groups); i++)
        for (const hd_probe_set *set = component_groups[i].type->probes; set && set->rows; set++)
            visit_set(component_groups[i].name, set, visit, context);
    const hd_loaded_plugin *plugin;
    for (size_t i = 0; (plugin = hd_config_plugin(config, i)); i++)
        visit_set(plugin->name, &plugin->probes, visit, context);
    visit_set("INPUT", &hd_input_probes, visit, context);
    visit_set("OUTPUT", &hd_output_probes, visit, context);
    visit_set("PORT", hd_packet_type.probes, visit, context);
}

hd_settings hd_settings_of(const hd_config *config)
{
    hd_settings settings;
    for (size_t i = 0; i < HD_COUNT(settings_groups); i++) {
        const hd_param_table *table = settings_groups[i].params;
        memcpy((char *)&settings + table->offset, hd_config_group(config, settings_groups[i].name),
               table->count * sizeof(uint64_t));
    }
    return settings;
}

static bool check_product(const hd_config *config, const char *first, const char *second,
                          uint64_t most, const char *things, hd_error *error)
{
    uint64_t product = hd_config_get(config, first) * hd_config_get(config, second);
    return product <= most ||
           hd_fail(error, HD_ERROR_INPUT,
                   "%s x %s gives %" PRIu64 " %s, and Heddle takes at most %" PRIu64
                   "; lower one of them",
                   first, second, product, things, most);
}

static bool check_cache(const hd_config *config, const char *name, uint64_t parts, hd_error *error)
{
    uint64_t size = hd_config_get(config, name);
    return size == 0 || size >= parts * HD_LINE ||
           hd_fail(error, HD_ERROR_INPUT,
                   "%s: %" PRIu64 " bytes is too small for lines of %d bytes; give "
                   "at least %" PRIu64 ", a unit such as KiB, or 0 for no cache",
                   name, size, HD_LINE, parts * HD_LINE);
}

static bool check_power_of_two(const hd_config *config, const char *name, hd_error *error)
{
    uint64_t value = hd_config_get(config, name);
    return hd_count_bits(value) == 1 ||
           hd_fail(error, HD_ERROR_INPUT,
                   "%s: %" PRIu64 " is not a power of two; use one, such as %" PRIu64, name, value,
                   hd_bit(63 - (unsigned)__builtin_clzll(value)));
}

/* Between two refreshes there must be time to open a row, use it and close it. */
static bool check_refresh(const hd_config *config, hd_error *error)
{
    static const char *const steps[] = {"dram.t_rfc", "dram.t_rp",  "dram.t_rcd",
                                        "dram.t_ras", "dram.t_faw", "dram.t_rrd",
                                        "dram.t_wl",  "dram.t_wr",  "dram.t_rtp"};
    uint64_t interval = hd_config_get(config, "dram.t_refi"), least = HD_LINE;
    for (size_t i = 0; i < HD_COUNT(steps); i++)
        least += hd_config_get(config, steps[i]);
    return interval == 0 || interval >= least ||
           hd_fail(error, HD_ERROR_INPUT,
                   "dram.t_refi: %" PRIu64 " cycles leaves no time between refreshes; "
                   "give at least %" PRIu64 ", or 0 for no refresh",
                   interval, least);
}

static bool check_bus(const hd_config *config, hd_error *error)
{
    uint64_t least = hd_config_get(config, "bus.min_length"),
             most = hd_config_get(config, "bus.max_length"),
             ports = hd_config_get(config, "bus.ports"), base = hd_config_get(config, "bus.base"),
             slices = hd_config_get(config, "dram.channels") *
                      hd_config_get(config, "l2.slices_per_channel");
    if (hd_count_bits(least) != 1 || hd_count_bits(most) != 1 || least > most)
        return hd_fail(error, HD_ERROR_INPUT,
                       "bus.min_length and bus.max_length are %" PRIu64 " and %" PRIu64
                       "; give two powers of two, the first no greater than the second",
                       least, most);
    if (base % HD_LINE)
        return hd_fail(error, HD_ERROR_INPUT,
                       "bus.base: 0x%" PRIx64 " is in the middle of a line; give a multiple of %d",
                       base, HD_LINE);
    return ports <= slices ||
           hd_fail(error, HD_ERROR_INPUT,
                   "bus.ports: %" PRIu64 " is more than the %" PRIu64
                   " L2 slices that are dealt to them; lower it, or raise dram.channels",
                   ports, slices);
}

static bool check_filter(const hd_config *config, hd_error *error)
{
    hd_filter filter;
    bool ok = hd_filter_init(&filter, config, error);
    hd_filter_release(&filter);
    return ok;
}

static bool check_action(const hd_config *config, hd_error *error)
{
    return hd_config_get(config, "limits.action") == HD_STOP ||
           hd_config_get(config, "limits.max_completed_ctas") ||
           hd_fail(error, HD_ERROR_INPUT,
                   "limits.action=extrapolate does not say how much to time; also set "
                   "limits.max_completed_ctas, to 1 for as little as will do");
}

/* Fast-forwarding works on memory itself, and can take the newest data from no cache but ours. */
static bool check_plugins(const hd_config *config, hd_error *error)
{
    const hd_loaded_plugin *plugin = hd_config_plugin(config, 0);
    bool skips = plugin && (hd_filter_is_set(config) ||
                            hd_config_get(config, "limits.action") == HD_EXTRAPOLATE);
    for (size_t i = 0; (plugin = hd_config_plugin(config, i)); i++)
        if ((plugin->model->host_access || plugin->place == HD_PLACE_L2) && skips)
            return hd_fail(error, HD_ERROR_INPUT,
                           "plugin %s keeps data, so kernels cannot be filtered or extrapolated; "
                           "remove the plugin, or time every kernel in full",
                           plugin->name);
    return true;
}

bool hd_catalog_check(const hd_config *config, hd_error *error)
{
    enum { MAX_SMS = 2048, MAX_SLICES = 512 };
    uint64_t slices =
        hd_config_get(config, "dram.channels") * hd_config_get(config, "l2.slices_per_channel");
    return check_product(config, "gpu.clusters", "cluster.sms", MAX_SMS, "SMs", error) &&
           check_product(config, "dram.channels", "l2.slices_per_channel", MAX_SLICES, "L2 slices",
                         error) &&
           check_cache(config, "l1.size", 1, error) &&
           check_cache(config, "constant.size", 1, error) &&
           check_cache(config, "l2.size", slices, error) &&
           check_power_of_two(config, "l2.interleave", error) &&
           check_power_of_two(config, "l2.fetch_size", error) &&
           check_power_of_two(config, "dram.row_size", error) && check_refresh(config, error) &&
           check_plugins(config, error) && check_filter(config, error) &&
           check_action(config, error) && check_bus(config, error);
}
