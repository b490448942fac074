/* Values by name. config_file.c reads them from presets and files. */
#include "platforms/config/suggestion.h"
#include "platforms/config/values.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static size_t bytes_for(size_t count)
{
    return sizeof(hd_config) + 2 * count * sizeof(uint64_t);
}

hd_config *hd_config_allocate(const char *name, hd_error *error)
{
    size_t count = (size_t)HD_MAX_PLUGINS * HD_MAX_PLUGIN_PARAMS;
    for (size_t g = 0; g < hd_catalog_count(); g++)
        count += hd_catalog_group(g).params->count;
    hd_config *config = calloc(1, bytes_for(count));
    if (!config) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    config->capacity = count;
    snprintf(config->name, sizeof config->name, "%s", name);
    for (size_t g = 0; g < hd_catalog_count(); g++) {
        const hd_param_table *table = hd_catalog_group(g).params;
        for (size_t i = 0; i < table->count; i++)
            config->values[config->count++] = table->rows[i].initial;
    }
    return config;
}

hd_config *hd_config_copy(const hd_config *config, hd_error *error)
{
    hd_config *copy = malloc(bytes_for(config->capacity));
    if (!copy) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < config->plugin_count; i++)
        config->plugins[i]->references++;
    return memcpy(copy, config, bytes_for(config->capacity));
}

void hd_config_overwrite(hd_config *config, const hd_config *with)
{
    memcpy(config, with, bytes_for(with->capacity));
}

void hd_config_free(hd_config *config)
{
    for (size_t i = 0; config && i < config->plugin_count; i++)
        hd_plugin_release(config->plugins[i]);
    free(config);
}

size_t hd_config_group_count(const hd_config *config)
{
    return hd_catalog_count() + config->plugin_count;
}

hd_param_group hd_config_group_at(const hd_config *config, size_t index)
{
    if (index < hd_catalog_count())
        return hd_catalog_group(index);
    const hd_loaded_plugin *plugin = config->plugins[index - hd_catalog_count()];
    return (hd_param_group){plugin->name, plugin->help, &plugin->params};
}

const char *hd_config_name(const hd_config *config)
{
    return config->name;
}

/* Names are in lower case, and their first letters rule out most. */
static bool is_spelt(const char *name, const char *text, size_t length)
{
    return *name == tolower((unsigned char)*text) && strncasecmp(name, text, length) == 0 &&
           !name[length];
}

static const hd_param *find(const hd_config *config, const char *name, size_t *position)
{
    const char *dot = strchr(name, '.');
    size_t first = 0, length = dot ? strlen(dot + 1) : 0;
    for (size_t g = 0, groups = dot ? hd_config_group_count(config) : 0; g < groups; g++) {
        hd_param_group group = hd_config_group_at(config, g);
        bool inside = is_spelt(group.name, name, (size_t)(dot - name));
        for (size_t i = 0; inside && i < group.params->count; i++) {
            if (is_spelt(group.params->rows[i].name, dot + 1, length)) {
                *position = first + i;
                return &group.params->rows[i];
            }
        }
        first += group.params->count;
    }
    return NULL;
}

static bool fail_unknown(const hd_config *config, const char *name, hd_error *error)
{
    hd_suggestion suggestion = {.wanted = name};
    for (size_t g = 0; g < hd_config_group_count(config); g++) {
        hd_param_group group = hd_config_group_at(config, g);
        for (size_t i = 0; i < group.params->count; i++) {
            char full[HD_SUGGESTION_LENGTH];
            snprintf(full, sizeof full, "%s.%s", group.name, group.params->rows[i].name);
            hd_suggestion_offer(&suggestion, full);
        }
    }
    if (strchr(name, '_') && !strchr(name, '.'))
        hd_gpgpusim_offer_names(&suggestion);
    hd_error_set(error, HD_ERROR_INPUT, "unknown parameter \"%.200s\"", name);
    if (!hd_suggestion_append(&suggestion, error))
        hd_error_append(error, "; `heddle params` lists them all");
    return false;
}

const char *hd_config_kernel_name(const hd_config *config)
{
    return config->kernel_name;
}

static bool assign_text(hd_config *config, const char *text, hd_error *error)
{
    size_t length = strlen(text);
    if (length >= sizeof config->kernel_name)
        return hd_fail(
            error, HD_ERROR_INPUT,
            "it may have %zu characters; match a part with regex:", sizeof config->kernel_name - 1);
    for (const char *c = text; *c; c++)
        if (*c < ' ' || *c > '~')
            return hd_fail(error, HD_ERROR_INPUT,
                           "kernels' names are printable ASCII; remove character %td",
                           c - text + 1);
    memcpy(config->kernel_name, text, length + 1);
    return true;
}

const hd_param *hd_config_param(const hd_config *config, const char *name, hd_error *error)
{
    size_t position;
    const hd_param *param = find(config, name, &position);
    if (!param)
        fail_unknown(config, name, error);
    return param;
}

/* The clocks that ran with the core's stay with it, unless the user has set them. */
static void follow_core_clock(hd_config *config, uint64_t before, uint64_t after)
{
    static const char *const followers[] = {"clock.interconnect", "clock.l2"};
    for (size_t i = 0, position; i < sizeof followers / sizeof *followers; i++)
        if (find(config, followers[i], &position) && config->values[position] == before &&
            !config->values[config->capacity + position])
            config->values[position] = after;
}

bool hd_config_assign(hd_config *config, const char *name, const char *value, bool by_user,
                      size_t *position, hd_error *error)
{
    const hd_param *param = find(config, name, position);
    if (!param)
        return fail_unknown(config, name, error);
    uint64_t before = config->values[*position];
    if (hd_param_is_text(param)
            ? !assign_text(config, value, error)
            : !hd_param_parse(param, value, &config->values[*position], error)) {
        hd_error_prepend(error, "%s: ", name);
        return false;
    }
    config->values[config->capacity + *position] = by_user;
    if (strcasecmp(name, "clock.core") == 0)
        follow_core_clock(config, before, config->values[*position]);
    return true;
}

bool hd_config_assign_number(hd_config *config, const char *name, uint64_t value, hd_error *error)
{
    size_t position;
    char text[HD_PARAM_TEXT];
    hd_param_format(find(config, name, &position), value, text);
    return hd_config_assign(config, name, text, true, &position, error);
}

bool hd_config_set(hd_config *config, const char *name, const char *value, hd_error *error)
{
    size_t position;
    if (hd_gpgpusim_is_option(name))
        return hd_gpgpusim_set(config, name, value, error);
    return hd_config_assign(config, name, value, true, &position, error);
}

bool hd_config_set_default(hd_config *config, const char *name, const char *value, hd_error *error)
{
    size_t position;
    if (find(config, name, &position) && config->values[config->capacity + position])
        return true;
    return hd_config_assign(config, name, value, false, &position, error);
}

const uint64_t *hd_config_group(const hd_config *config, const char *group)
{
    const uint64_t *values = config->values;
    for (size_t g = 0; g < hd_config_group_count(config); g++) {
        if (strcmp(hd_config_group_at(config, g).name, group) == 0)
            return values;
        values += hd_config_group_at(config, g).params->count;
    }
    assert(!"no such group");
    return NULL;
}

uint64_t hd_config_get(const hd_config *config, const char *name)
{
    size_t position;
    const hd_param *param = find(config, name, &position);
    assert(param);
    return param ? config->values[position] : 0;
}

bool hd_config_has(const hd_config *config, const char *name)
{
    size_t position;
    return find(config, name, &position);
}
