/* Writing a configuration: as a file, or for another process. */
#include "platforms/config/values.h"

#include <stdlib.h>
#include <string.h>

void hd_config_quote(const char *text, FILE *out)
{
    fputc('\'', out);
    for (; *text; text++)
        fprintf(out, *text == '\'' ? "'%c" : "%c", *text);
    fputc('\'', out);
}

/* A file's version and plugins, and then what `write_values` adds. */
static char *written(const hd_config *config, void (*write_values)(const hd_config *, FILE *),
                     size_t *size)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, size);
    if (!out)
        return NULL;
    fputs("version: 1\n", out);
    hd_config_write_plugins(config, out);
    write_values(config, out);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed) {
        free(text);
        return NULL;
    }
    return text;
}

static void spell_values(const hd_config *config, FILE *out)
{
    const uint64_t *value = config->values;
    for (size_t g = 0; g < hd_config_group_count(config); g++) {
        hd_param_group group = hd_config_group_at(config, g);
        if (group.params->count)
            fprintf(out, "%s:\n", group.name);
        for (size_t i = 0; i < group.params->count; i++) {
            char spelt[HD_PARAM_TEXT];
            hd_param_format(&group.params->rows[i], *value++, spelt);
            fprintf(out, "  %s: %s", group.params->rows[i].name, spelt);
            if (hd_param_is_text(&group.params->rows[i]))
                hd_config_quote(config->kernel_name, out);
            fputc('\n', out);
        }
    }
}

char *hd_config_yaml(const hd_config *config)
{
    size_t size;
    return written(config, spell_values, &size);
}

/* The values follow the text's terminator. Spelling and parsing them would be a twentieth of a
 * short run. */
static void pack_values(const hd_config *config, FILE *out)
{
    fputc('\0', out);
    fwrite(config->values, sizeof *config->values, config->count, out);
    fwrite(config->kernel_name, sizeof config->kernel_name, 1, out);
}

char *hd_config_pack(const hd_config *config, size_t *size)
{
    return written(config, pack_values, size);
}

hd_config *hd_config_unpack(const char *name, const char *packed, size_t size, hd_error *error)
{
    hd_config *config = hd_config_parse(name, packed, error);
    if (!config)
        return NULL;
    size_t text = strlen(packed) + 1, numbers = config->count * sizeof *config->values;
    if (text + numbers + sizeof config->kernel_name == size) {
        memcpy(config->values, packed + text, numbers);
        memcpy(config->kernel_name, packed + text + numbers, sizeof config->kernel_name);
        return config;
    }
    hd_config_free(config);
    hd_error_set(error, HD_ERROR_INPUT,
                 "%s: Heddle or a plugin was rebuilt after the run began; start it again", name);
    return NULL;
}
