/* What the subcommands share: --gpu, --set and --help. */
#include "platforms/cli/cli.h"
#include "platforms/config/suggestion.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *gpu;
    HD_LIST(const char *) settings; /* applied after the GPU, wherever --gpu stands */
    bool help;
} choice;

static bool fail_unknown(const hd_command_line *line, char **argv, const char *word,
                         hd_error *error)
{
    hd_suggestion suggestion = {.wanted = word};
    for (const struct option *option = line->options; option->name; option++) {
        char name[HD_SUGGESTION_LENGTH];
        snprintf(name, sizeof name, "--%s", option->name);
        hd_suggestion_offer(&suggestion, name);
    }
    hd_error_set(error, HD_ERROR_INPUT, "unknown option %s", word);
    if (!hd_suggestion_append(&suggestion, error))
        hd_error_append(error, "; see `heddle %s --help`", argv[0]);
    return false;
}

static bool read_options(const hd_command_line *line, int argc, char **argv, choice *chosen,
                         hd_error *error)
{
    for (bool ok = true; ok;) {
        const char *word = argv[optind];
        int option = getopt_long(argc, argv, "+:h", line->options, NULL);
        switch (option) {
        case -1:
            return true;
        case ':':
            return hd_fail(error, HD_ERROR_INPUT, "%s needs a value", word);
        case '?':
            return fail_unknown(line, argv, word, error);
        case 'h':
            chosen->help = true;
            return true;
        case HD_OPTION_GPU:
            chosen->gpu = optarg;
            break;
        case HD_OPTION_SET:
            ok = hd_list_push(&chosen->settings, optarg) || hd_fail_no_memory(error);
            break;
        default:
            ok = line->take(line->context, option, optarg, error);
        }
    }
    return false;
}

static bool apply(hd_config *config, const char *setting, hd_error *error)
{
    const char *equals = strchr(setting, '='), *start = setting + strspn(setting, " \t");
    if (!equals)
        return hd_fail(error, HD_ERROR_INPUT,
                       "--set %s: expected NAME=VALUE, as in --set l2.size=3MiB", setting);
    const char *end = equals;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)(end - start), start);
    if (hd_config_set(config, name, equals + 1, error))
        return true;
    hd_error_prepend(error, "--set: ");
    return false;
}

static hd_config *configure(const choice *chosen, hd_error *error)
{
    hd_config *config = hd_config_new(chosen->gpu, error);
    bool ok = config;
    for (size_t i = 0; ok && i < chosen->settings.count; i++)
        ok = apply(config, chosen->settings.items[i], error);
    if (ok && hd_catalog_check(config, error))
        return config;
    hd_config_free(config);
    return NULL;
}

static void print_help(const hd_command_line *line)
{
    fputs(line->help, stdout);
    fputs("  --gpu G           a YAML file, a gpgpusim.config or a preset "
          "(default: " HD_DEFAULT_PRESET "):",
          stdout);
    for (size_t i = 0; hd_preset_at(i); i++)
        printf("%s %s", i ? "," : "", hd_preset_at(i)->name);
    puts("\n  --set NAME=VALUE  change a parameter, as in --set l2.size=3MiB; repeatable.\n"
         "                    GPGPU-Sim's names work too, as in --set gpgpu_n_clusters=40\n"
         "  -h, --help        show this text");
}

hd_config *hd_cli_parse(const hd_command_line *line, int argc, char **argv, int *status)
{
    choice chosen = {.gpu = HD_DEFAULT_PRESET};
    hd_config *config = NULL;
    hd_error error;
    *status = EXIT_SUCCESS;
    if (!read_options(line, argc, argv, &chosen, &error)) {
        *status = hd_complain(&error, HD_EXIT_USAGE);
    } else if (chosen.help) {
        print_help(line);
    } else if (!(config = configure(&chosen, &error))) {
        *status = hd_complain(&error, EXIT_FAILURE);
    }
    free(chosen.settings.items);
    return config;
}
