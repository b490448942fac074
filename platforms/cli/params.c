/* heddle params: the parameters and counters that the components declare, for people and files. */
#include "platforms/cli/cli.h"
#include "platforms/cli/libraries.h"
#include "platforms/gpgpusim/gpgpusim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: heddle params [OPTIONS] [PREFIX]\n\n"
    "Lists a GPU's parameters with value, unit, range and meaning; with a PREFIX such as l2,\n"
    "only those whose names start so.\n\n"
    "  --counters        list the counters instead\n"
    "  --probes          list the signals of waveforms instead\n"
    "  --yaml            write a complete configuration file instead\n"
    "  --markdown        write the manual's reference page instead\n"
    "  --gpgpusim        list what becomes of GPGPU-Sim's options instead\n";

enum { TABLE, COUNTERS = HD_OPTION_OWN, PROBES, YAML, MARKDOWN, GPGPUSIM };

/* A parameter, spelt out. */
typedef struct {
    char name[96], value[HD_PARAM_TEXT], range[128];
    const char *unit;
} entry;

static entry describe(const hd_config *config, const char *group, const hd_param *param,
                      uint64_t value)
{
    entry e = {.unit = param->unit};
    char min[HD_PARAM_TEXT], max[HD_PARAM_TEXT];
    snprintf(e.name, sizeof e.name, "%s.%s", group, param->name);
    hd_param_format(param, value, e.value);
    hd_param_format(param, param->min, min);
    hd_param_format(param, param->max, max);
    if (hd_param_is_text(param)) {
        snprintf(e.value, sizeof e.value, "%.*s", HD_PARAM_TEXT - 1, hd_config_kernel_name(config));
    } else if (strchr(param->unit, '|')) {
        e.unit = "choice";
        snprintf(e.range, sizeof e.range, "%s", param->unit);
        for (char *bar = e.range; (bar = strchr(bar, '|'));)
            *bar = ',';
    } else {
        snprintf(e.range, sizeof e.range, "%s%s%s", min, strcmp(e.unit, "bool") ? ".." : ",",
                 param->max >= INT64_MAX ? "" : max);
    }
    return e;
}

static bool starts_with(const char *name, const char *prefix)
{
    return strncasecmp(name, prefix, strlen(prefix)) == 0;
}

static bool fail_no_match(const char *kind, const char *prefix, hd_error *error)
{
    return hd_fail(error, HD_ERROR_NOT_FOUND, "no %s's name starts with \"%s\"", kind, prefix);
}

#define PARAM_COLUMNS "%-39s %-10s %-12s %-18s %s\n"

static bool print_params(const hd_config *config, const char *prefix, hd_error *error)
{
    size_t shown = 0;
    for (size_t g = 0; g < hd_config_group_count(config); g++) {
        hd_param_group group = hd_config_group_at(config, g);
        const uint64_t *values = hd_config_group(config, group.name);
        size_t before = shown;
        for (size_t i = 0; i < group.params->count; i++) {
            entry e = describe(config, group.name, &group.params->rows[i], values[i]);
            if (!starts_with(e.name, prefix))
                continue;
            if (!shown)
                printf(PARAM_COLUMNS, "parameter", "value", "unit", "range", "meaning");
            if (shown++ == before)
                putchar('\n');
            printf(PARAM_COLUMNS, e.name, e.value, e.unit, e.range, group.params->rows[i].help);
        }
    }
    return shown || fail_no_match("parameter", prefix, error);
}

typedef struct {
    const char *prefix;
    bool markdown;
    size_t shown;
} counter_listing;

static void print_counter(void *context, const char *group, const hd_counter *counter)
{
    counter_listing *listing = context;
    char name[96];
    snprintf(name, sizeof name, "%s.%s", group, counter->name);
    if (!starts_with(name, listing->prefix))
        return;
    printf(listing->markdown ? "| `%s` | %s | %s |\n" : "%-39s %-12s %s\n", name, counter->unit,
           counter->help);
    listing->shown++;
}

static bool print_counters(const hd_config *config, const char *prefix, bool markdown,
                           hd_error *error)
{
    const hd_simulator *simulator = hd_library_load_simulator(error);
    counter_listing listing = {prefix, markdown, 0};
    return simulator && simulator->visit_counters(config, print_counter, &listing, error) &&
           (listing.shown || fail_no_match("counter", prefix, error));
}

static void print_probe(void *context, const char *scope, const hd_probe *probe)
{
    const bool *markdown = context;
    char name[96];
    snprintf(name, sizeof name, "%s.%s", scope, probe->name);
    printf(*markdown ? "| `%s` | " : "%-32s %s: ", name, probe->help);
    for (const char *c = probe->unit; *c; c++)
        fputs(*c == '|' ? ", " : (const char[]){*c, 0}, stdout);
    printf(*markdown ? " | %s |\n" : "\n", probe->help);
}

static bool print_markdown(const hd_config *config, hd_error *error)
{
    printf(
        "# Parameters and counters\n\n"
        "This page is the output of `heddle params --markdown`. "
        "[configuration.md](configuration.md) says how to\nset a parameter and spell its value.\n");
    for (size_t g = 0; g < hd_config_group_count(config); g++) {
        hd_param_group group = hd_config_group_at(config, g);
        const uint64_t *values = hd_config_group(config, group.name);
        if (group.params->count)
            printf("\n## %s\n\n%s\n\n| Parameter | %s | Unit | Range | Meaning |\n"
                   "| --- | --- | --- | --- | --- |\n",
                   group.name, group.help, hd_config_name(config));
        for (size_t i = 0; i < group.params->count; i++) {
            entry e = describe(config, group.name, &group.params->rows[i], values[i]);
            printf("| `%s` | %s | %s | %s | %s |\n", e.name, e.value, e.unit, e.range,
                   group.params->rows[i].help);
        }
    }
    puts("\n## Probes\n\n[waveforms.md](waveforms.md) says how to record them.\n\n"
         "| Probe | Unit or states | Meaning |\n| --- | --- | --- |");
    hd_catalog_probes(config, print_probe, &(bool){true});
    puts("\n## Counters\n\n| Counter | Unit | Meaning |\n| --- | --- | --- |");
    const hd_simulator *simulator = hd_library_load_simulator(error);
    if (!simulator || !print_counters(config, "", true, error))
        return false;
    puts("\nOnly with a [TLM memory](soc.md#memory), or with [launches that are not "
         "timed](fast-forward.md):\n\n| Counter | Unit | Meaning |\n| --- | --- | --- |");
    simulator->visit_optional_counters(print_counter, &(counter_listing){"", true, 0});
    return true;
}

static bool print_yaml(const hd_config *config, hd_error *error)
{
    char *yaml = hd_config_yaml(config);
    if (!yaml)
        return hd_fail_no_memory(error);
    fputs(yaml, stdout);
    free(yaml);
    return true;
}

static bool take(void *context, int option, const char *value, hd_error *error)
{
    (void)value;
    int *form = context;
    if (*form != TABLE && *form != option)
        return hd_fail(error, HD_ERROR_INPUT,
                       "give only one of --counters, --probes, --yaml, --markdown and --gpgpusim");
    *form = option;
    return true;
}

static bool print(const hd_config *config, int form, char **rest, hd_error *error)
{
    const char *prefix = *rest && (form == TABLE || form == COUNTERS) ? *rest++ : "";
    if (*rest)
        return hd_fail(error, HD_ERROR_INPUT, "unexpected \"%s\"; see `heddle params --help`",
                       *rest);
    if (form != GPGPUSIM)
        hd_gpgpusim_print_unused(config, false, stderr);
    switch (form) {
    case GPGPUSIM:
        hd_gpgpusim_print_table(config, stdout);
        return true;
    case COUNTERS:
        return print_counters(config, prefix, false, error);
    case PROBES:
        hd_catalog_probes(config, print_probe, &(bool){false});
        return true;
    case YAML:
        return print_yaml(config, error);
    case MARKDOWN:
        return print_markdown(config, error);
    default:
        return print_params(config, prefix, error);
    }
}

int hd_command_params(int argc, char **argv)
{
    static const struct option options[] = {
        HD_COMMON_OPTIONS,
        {"counters", no_argument, NULL, COUNTERS},
        {"probes", no_argument, NULL, PROBES},
        {"yaml", no_argument, NULL, YAML},
        {"markdown", no_argument, NULL, MARKDOWN},
        {"gpgpusim", no_argument, NULL, GPGPUSIM},
        {0},
    };
    int form = TABLE, status;
    hd_config *config =
        hd_cli_parse(&(hd_command_line){help, options, take, &form}, argc, argv, &status);
    hd_error error;
    if (config && !print(config, form, argv + optind, &error))
        status = hd_complain(&error, EXIT_FAILURE);
    hd_config_free(config);
    return status;
}
