/* A configuration file's `plugins:`, which names libraries and says where their parts go. */
#include "base/bits.h"
#include "platforms/config/file.h"
#include "platforms/config/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PLACE_ROW(identifier, name, is_link, role, level, whole) \
    {name, is_link, HD_ROLE_##role, HD_EACH_##level, HD_PLACE_##whole},

static const struct {
    const char *name;
    bool is_link;
    hd_role role;
    hd_level level;
    hd_place whole;
} places[] = {HD_PLACES(PLACE_ROW)};

hd_level hd_place_level(hd_place place)
{
    return places[place].level;
}

const hd_loaded_plugin *hd_config_plugin(const hd_config *config, size_t index)
{
    return index < config->plugin_count ? config->plugins[index] : NULL;
}

const hd_loaded_plugin *hd_config_replacement(const hd_config *config, hd_place place)
{
    for (size_t i = 0; i < config->plugin_count; i++)
        if (config->plugins[i]->place == place)
            return config->plugins[i];
    return NULL;
}

static const char *verb_for(hd_place place)
{
    return places[place].is_link ? "insert" : "replace";
}

/* ---- Names */

/* Besides the groups of parameters: keys of a file, groups of counters, and scopes of waveforms. */
static bool is_taken(const hd_config *config, const char *name)
{
    static const char *const others[] = {"version", "base",           "plugins",
                                         "cycle",   "crossbar_input", "crossbar_output"};
    for (size_t i = 0; i < HD_COUNT(others); i++)
        if (strcmp(others[i], name) == 0)
            return true;
    for (size_t g = 0; g < hd_config_group_count(config); g++)
        if (strcmp(hd_config_group_at(config, g).name, name) == 0)
            return true;
    return false;
}

static bool take_name(const hd_node *node, const char *text, char name[HD_PLUGIN_NAME],
                      hd_error *error)
{
    char lower[2 * HD_PLUGIN_NAME] = "";
    for (size_t i = 0; text[i] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)text[i]);
    if (!hd_plugin_check_name(lower, error))
        return hd_node_blame(node, error);
    memcpy(name, lower, HD_PLUGIN_NAME);
    return true;
}

static bool take_names(const hd_config *config, const hd_node *entry, hd_loaded_plugin *plugin,
                       hd_error *error)
{
    if (!take_name(entry, entry->key, plugin->name, error))
        return false;
    if (is_taken(config, plugin->name))
        return hd_node_fail(entry, error,
                            "the name %s is in use; call the plugin something else, and add "
                            "`model: %s` if its library calls it so",
                            plugin->name, plugin->name);
    const hd_node *model = hd_node_find(entry, "model");
    return (!model || hd_node_is(model, HD_NODE_SCALAR, error)) &&
           take_name(model ? model : entry, model ? model->text : plugin->name, plugin->model_name,
                     error);
}

/* ---- Places */

static void list_places(bool is_link, hd_role role, hd_error *error)
{
    const char *separator = "";
    for (hd_place place = 0; place < HD_PLACE_NONE; place++) {
        if (places[place].is_link == is_link && places[place].role == role) {
            hd_error_append(error, "%s%s", separator, places[place].name);
            separator = ", ";
        }
    }
}

static void say_where_it_goes(const hd_loaded_plugin *plugin, hd_error *error)
{
    hd_error_append(error, "; a plugin with .%s can replace ", hd_role_member(plugin->role));
    list_places(false, plugin->role, error);
    if (plugin->role == HD_ROLE_COMPONENT) {
        hd_error_append(error, ", or be inserted at ");
        list_places(true, plugin->role, error);
    }
}

static bool find_place(const hd_node *entry, hd_loaded_plugin *plugin, hd_error *error)
{
    const hd_node *insert = hd_node_find(entry, "insert"),
                  *replace = hd_node_find(entry, "replace");
    const hd_node *node = insert ? insert : replace;
    if (!node || (insert && replace)) {
        hd_error_set(error, HD_ERROR_INPUT, "%s needs either `insert:` or `replace:`",
                     plugin->name);
        say_where_it_goes(plugin, error);
        return hd_node_blame(entry, error);
    }
    if (!hd_node_is(node, HD_NODE_SCALAR, error))
        return false;
    for (plugin->place = 0; plugin->place < HD_PLACE_NONE; plugin->place++)
        if (strcasecmp(places[plugin->place].name, node->text) == 0 &&
            places[plugin->place].is_link == (node == insert) &&
            places[plugin->place].role == plugin->role)
            return true;
    hd_error_set(error, HD_ERROR_INPUT, "%s cannot %s \"%.80s\"", plugin->name,
                 insert ? "be inserted at the port" : "replace", node->text);
    say_where_it_goes(plugin, error);
    return hd_node_blame(node, error);
}

static bool lies_within(hd_place place, hd_place whole)
{
    while (place != whole && place != HD_PLACE_NONE)
        place = places[place].whole;
    return place == whole;
}

static bool check_free(const hd_config *config, const hd_node *entry,
                       const hd_loaded_plugin *plugin, hd_error *error)
{
    for (size_t i = 0; i < config->plugin_count && !places[plugin->place].is_link; i++) {
        const hd_loaded_plugin *other = config->plugins[i];
        if (lies_within(plugin->place, other->place) || lies_within(other->place, plugin->place))
            return hd_node_fail(
                entry, error, "%s cannot replace %s, since %s replaces %s; keep one", plugin->name,
                places[plugin->place].name, other->name, places[other->place].name);
    }
    return true;
}

/* The caches of a cluster share its port to the crossbar, and so cannot leave its partition. */
static bool shares_a_port(hd_place place)
{
    return place == HD_PLACE_L1 || place == HD_PLACE_L1_MISS || place == HD_PLACE_CONSTANT ||
           place == HD_PLACE_CONSTANT_MISS;
}

static bool take_latency(const hd_node *entry, hd_loaded_plugin *plugin, hd_error *error)
{
    static const hd_param latency = {"latency", "cycle", 1, 1, 2000, ""};
    const hd_node *node = hd_node_find(entry, "latency");
    if (node && !plugin->model->in_step)
        return hd_node_fail(node, error,
                            "`latency:` is only for an sc_module; %s can hold messages back itself",
                            plugin->name);
    if (plugin->model->in_step && shares_a_port(plugin->place))
        return hd_node_fail(entry, error,
                            "an sc_module cannot go at %s; use sm.l1_request, or a place beyond "
                            "the crossbar",
                            places[plugin->place].name);
    return hd_node_number(node, &latency, &plugin->latency, error);
}

/* ---- The list */

static bool load_library(const hd_node *entry, hd_loaded_plugin *plugin, hd_error *error)
{
    const hd_node *library = hd_node_require(entry, "library", HD_NODE_SCALAR, error);
    if (!library)
        return false;
    char *path = hd_file_beside(library->file, library->text);
    bool ok = path ? hd_plugin_load(plugin, path, error) : hd_fail_no_memory(error);
    free(path);
    return ok || hd_node_blame(library, error);
}

static bool read_plugin(hd_config *config, const hd_node *entry, hd_error *error)
{
    static const char *const keys[] = {"library", "model", "insert", "replace", "latency", NULL};
    if (config->plugin_count == HD_MAX_PLUGINS)
        return hd_node_fail(entry, error, "a GPU can have at most %d plugins", HD_MAX_PLUGINS);
    hd_loaded_plugin *plugin = calloc(1, sizeof *plugin);
    if (!plugin)
        return hd_fail_no_memory(error);
    if (!hd_node_check_keys(entry, keys, error) || !take_names(config, entry, plugin, error) ||
        !load_library(entry, plugin, error) || !find_place(entry, plugin, error) ||
        !check_free(config, entry, plugin, error) || !take_latency(entry, plugin, error)) {
        free(plugin);
        return false;
    }
    plugin->references = 1;
    config->plugins[config->plugin_count++] = plugin;
    for (size_t i = 0; i < plugin->params.count; i++)
        config->values[config->count++] = plugin->params.rows[i].initial;
    return true;
}

bool hd_config_read_plugins(hd_config *config, const hd_node *plugins, hd_error *error)
{
    if (!hd_node_is(plugins, HD_NODE_MAP, error))
        return false;
    for (const hd_node *entry = plugins->first; entry; entry = entry->next)
        if (!read_plugin(config, entry, error))
            return false;
    return true;
}

void hd_config_write_plugins(const hd_config *config, FILE *yaml)
{
    for (size_t i = 0; i < config->plugin_count; i++) {
        const hd_loaded_plugin *plugin = config->plugins[i];
        fprintf(yaml, "%s  %s:\n    library: ", i ? "" : "plugins:\n", plugin->name);
        hd_config_quote(plugin->library, yaml);
        fprintf(yaml, "\n    model: %s\n    %s: %s\n", plugin->model_name, verb_for(plugin->place),
                places[plugin->place].name);
        if (plugin->model->in_step)
            fprintf(yaml, "    latency: %" PRIu64 "\n", plugin->latency);
    }
}
