/* Values by name. config_file.c reads them from presets and files. */
#include "platforms/config/suggestion.h"
#include "platforms/config/values.h"

#include <assert.h>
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
    size_t count = 0;
    for (size_t g = 0; g < hd_catalog_count(); g++)
        count += hd_catalog_group(g).params->count;
    hd_config *config = calloc(1, bytes_for(count));
    if (!config) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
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
    hd_config *copy = malloc(bytes_for(config->count));
    if (!copy) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    return memcpy(copy, config, bytes_for(config->count));
}

void hd_config_overwrite(hd_config *config, const hd_config *with)
{
    memcpy(config, with, bytes_for(with->count));
}

void hd_config_free(hd_config *config)
{
    free(config);
}

const char *hd_config_name(const hd_config *config)
{
    return config->name;
}

static const hd_param *find(const char *name, size_t *position)
{
    size_t first = 0;
    for (size_t g = 0; g < hd_catalog_count(); g++) {
        hd_param_group group = hd_catalog_group(g);
        size_t length = strlen(group.name);
        bool inside = strncasecmp(name, group.name, length) == 0 && name[length] == '.';
        for (size_t i = 0; inside && i < group.params->count; i++) {
            if (strcasecmp(name + length + 1, group.params->rows[i].name) == 0) {
                *position = first + i;
                return &group.params->rows[i];
            }
        }
        first += group.params->count;
    }
    return NULL;
}

static bool fail_unknown(const char *name, hd_error *error)
{
    hd_suggestion suggestion = {.wanted = name};
    for (size_t g = 0; g < hd_catalog_count(); g++) {
        hd_param_group group = hd_catalog_group(g);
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

bool hd_config_assign(hd_config *config, const char *name, const char *value, bool by_user,
                      size_t *position, hd_error *error)
{
    const hd_param *param = find(name, position);
    if (!param)
        return fail_unknown(name, error);
    if (hd_param_is_text(param)
            ? !assign_text(config, value, error)
            : !hd_param_parse(param, value, &config->values[*position], error)) {
        hd_error_prepend(error, "%s: ", name);
        return false;
    }
    config->values[config->count + *position] = by_user;
    return true;
}

bool hd_config_assign_number(hd_config *config, const char *name, uint64_t value, hd_error *error)
{
    size_t position;
    char text[HD_PARAM_TEXT];
    hd_param_format(find(name, &position), value, text);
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
    if (find(name, &position) && config->values[config->count + position])
        return true;
    return hd_config_assign(config, name, value, false, &position, error);
}

const uint64_t *hd_config_group(const hd_config *config, const char *group)
{
    const uint64_t *values = config->values;
    for (size_t g = 0; g < hd_catalog_count(); g++) {
        if (strcmp(hd_catalog_group(g).name, group) == 0)
            return values;
        values += hd_catalog_group(g).params->count;
    }
    assert(!"no such group");
    return NULL;
}

uint64_t hd_config_get(const hd_config *config, const char *name)
{
    size_t position;
    const hd_param *param = find(name, &position);
    assert(param);
    return param ? config->values[position] : 0;
}

static void print_quoted(const char *text, FILE *out)
{
    fputc('\'', out);
    for (; *text; text++)
        fprintf(out, *text == '\'' ? "'%c" : "%c", *text);
    fputc('\'', out);
}

char *hd_config_yaml(const hd_config *config)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fputs("version: 1\n", out);
    const uint64_t *value = config->values;
    for (size_t g = 0; g < hd_catalog_count(); g++) {
        hd_param_group group = hd_catalog_group(g);
        if (group.params->count)
            fprintf(out, "%s:\n", group.name);
        for (size_t i = 0; i < group.params->count; i++) {
            char spelt[HD_PARAM_TEXT];
            hd_param_format(&group.params->rows[i], *value++, spelt);
            fprintf(out, "  %s: %s", group.params->rows[i].name, spelt);
            if (hd_param_is_text(&group.params->rows[i]))
                print_quoted(config->kernel_name, out);
            fputc('\n', out);
        }
    }
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed) {
        free(text);
        return NULL;
    }
    return text;
}
