/* Loading a plugin's library, and checking what it declares. A library stays loaded until the
 * process ends, since SystemC cannot forget a module. */
#include "base/bits.h"
#include "platforms/config/plugins.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SYMBOL_PREFIX "heddle_plugin_"

bool hd_plugin_check_name(const char *name, hd_error *error)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return (islower((unsigned char)*name) && !name[length] && length < HD_PLUGIN_NAME) ||
           hd_fail(error, HD_ERROR_INPUT,
                   "\"%.80s\" cannot be a name; use a lower-case letter, and up to %d more "
                   "letters, digits and underscores",
                   name, HD_PLUGIN_NAME - 2);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* Every kind of row starts with its name. `earlier` others lie before `row`. */
static bool check_row(const char *kind, const void *row, size_t size, size_t earlier, size_t most,
                      hd_error *error)
{
    const char *name = *(const char *const *)row;
    if (earlier == most)
        return hd_fail(error, HD_ERROR_INPUT,
                       "it has more than %zu %ss; does their list end with a zeroed row?", most,
                       kind);
    for (size_t i = 1; i <= earlier; i++)
        if (strcmp(name, *(const char *const *)((const char *)row - i * size)) == 0)
            return hd_fail(error, HD_ERROR_INPUT, "it has two %ss called %s", kind, name);
    return hd_plugin_check_name(name, error);
}

/* The position of the last word of a choice; 0 for any other unit. */
static uint64_t last_word(const char *unit)
{
    uint64_t bars = strcmp(unit, "bool") == 0;
    for (; *unit; unit++)
        bars += *unit == '|';
    return bars;
}

/* A run is repeated from its configuration as text, so each word must survive that. */
static bool check_words(const hd_param *param, hd_error *error)
{
    for (uint64_t value = 0, back = 0; value <= param->max; value++) {
        char text[HD_PARAM_TEXT];
        hd_param_format(param, value, text);
        if (!hd_plugin_check_name(text, error))
            return false;
        if (!hd_param_parse(param, text, &back, error) || back != value)
            return hd_fail(error, HD_ERROR_INPUT, "%s has the word %s twice", param->name, text);
    }
    return true;
}

static bool take_params(hd_loaded_plugin *plugin, hd_error *error)
{
    size_t count = 0;
    for (const hd_plugin_param *row = plugin->model->params; row && row->name; row++) {
        if (!check_row("parameter", row, sizeof *row, count, HD_MAX_PLUGIN_PARAMS, error))
            return false;
        hd_param *param = &plugin->param_rows[count++];
        *param = (hd_param){row->name, or_empty(row->unit), row->initial, row->min,
                            row->max,  or_empty(row->help)};
        if (hd_param_is_text(param))
            return hd_fail(error, HD_ERROR_INPUT,
                           "%s is text, but a plugin's parameters are numbers and choices",
                           row->name);
        if (last_word(param->unit)) {
            param->min = 0;
            param->max = last_word(param->unit);
            if (!check_words(param, error))
                return false;
        }
        if (param->initial < param->min || param->initial > param->max)
            return hd_fail(error, HD_ERROR_INPUT, "the initial value of %s is outside its range",
                           row->name);
    }
    plugin->params = (hd_param_table){plugin->param_rows, count, 0};
    return true;
}

static bool take_counters(hd_loaded_plugin *plugin, hd_error *error)
{
    size_t count = 0;
    for (const hd_plugin_counter *row = plugin->model->counters; row && row->name; row++) {
        if (!check_row("counter", row, sizeof *row, count, HD_MAX_PLUGIN_COUNTERS, error))
            return false;
        plugin->counter_rows[count++] =
            (hd_counter){row->name, or_empty(row->unit), or_empty(row->help)};
    }
    plugin->counters = (hd_counter_table){plugin->counter_rows, count, 0};
    return true;
}

static bool take_probes(hd_loaded_plugin *plugin, hd_error *error)
{
    size_t count = 0;
    for (const hd_plugin_probe *row = plugin->model->probes; row && row->name; row++) {
        if (!check_row("probe", row, sizeof *row, count, HD_MAX_PLUGIN_PROBES, error))
            return false;
        bool has_words = strchr(or_empty(row->unit), '|');
        if (!has_words && (row->bits < 1 || row->bits > 64))
            return hd_fail(error, HD_ERROR_INPUT, "the probe %s has %u bits; give it 1 to 64",
                           row->name, row->bits);
        plugin->probe_rows[count++] = (hd_probe){row->name, has_words ? 0 : row->bits,
                                                 or_empty(row->unit), or_empty(row->help)};
    }
    plugin->probes = (hd_probe_set){.rows = plugin->probe_rows, .count = count};
    return true;
}

const char *hd_role_member(hd_role role)
{
    static const char *const members[HD_ROLES] = {"tick",        "pick_warp",    "pick_block",
                                                  "pick_victim", "pick_request", "memory"};
    return members[role];
}

static bool find_role(hd_loaded_plugin *plugin, hd_error *error)
{
    const hd_plugin *model = plugin->model;
    const bool has[HD_ROLES] = {model->tick,        model->pick_warp,    model->pick_block,
                                model->pick_victim, model->pick_request, model->memory};
    size_t count = 0;
    for (hd_role role = 0; role < HD_ROLES; role++) {
        count += has[role];
        plugin->role = has[role] ? role : plugin->role;
    }
    if (count == 1)
        return true;
    hd_error_set(error, HD_ERROR_INPUT, "it must have exactly one of");
    for (hd_role role = 0; role < HD_ROLES; role++)
        hd_error_append(error, "%s .%s", role ? "," : "", hd_role_member(role));
    return false;
}

static bool find_model(hd_loaded_plugin *plugin, const char *path, hd_error *error)
{
    if (!realpath(path, plugin->library))
        return hd_fail(error, HD_ERROR_NOT_FOUND,
                       "cannot open %s: %s; give the library's path from the configuration file",
                       path, strerror(errno));
    void *library = dlopen(plugin->library, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return hd_fail(error, HD_ERROR_IO,
                       "cannot load %s; it must be a shared library, linked with all that it uses",
                       dlerror());
    char symbol[sizeof SYMBOL_PREFIX + HD_PLUGIN_NAME];
    snprintf(symbol, sizeof symbol, SYMBOL_PREFIX "%s", plugin->model_name);
    plugin->model = dlsym(library, symbol);
    if (!plugin->model)
        return hd_fail(error, HD_ERROR_NOT_FOUND,
                       "%s has no symbol %s; define it with HD_PLUGIN(%s), or name the library's "
                       "own with `model:`",
                       path, symbol, plugin->model_name);
    return plugin->model->api == HD_PLUGIN_API ||
           hd_fail(error, HD_ERROR_UNSUPPORTED,
                   "%s is for version %u of the plugin API, and this Heddle has version %d; set "
                   ".api = HD_PLUGIN_API and compile it with this Heddle's headers",
                   path, plugin->model->api, HD_PLUGIN_API);
}

bool hd_plugin_load(hd_loaded_plugin *plugin, const char *path, hd_error *error)
{
    if (!find_model(plugin, path, error))
        return false;
    plugin->help = or_empty(plugin->model->help);
    if (find_role(plugin, error) && take_params(plugin, error) && take_counters(plugin, error) &&
        take_probes(plugin, error))
        return true;
    hd_error_prepend(error, "HD_PLUGIN(%s) in %s: ", plugin->model_name, path);
    return false;
}

void hd_plugin_release(hd_loaded_plugin *plugin)
{
    if (--plugin->references == 0)
        free(plugin);
}
