/* Telling the user what became of GPGPU-Sim's options. */
#include "platforms/config/values.h"
#include "platforms/gpgpusim/options.h"

#include <string.h>

enum { FEW = 5, LINE_WIDTH = 100 };

static size_t count_unused(const hd_gpgpusim_options *options, unsigned given)
{
    size_t count = 0;
    for (size_t i = 0; hd_option_at(i).name; i++)
        count += options->given[i] == given && !options->used[i];
    return count;
}

static void print_unused_of_files(const hd_gpgpusim_options *options, bool briefly, FILE *out)
{
    size_t count = count_unused(options, HD_GIVEN_IN_FILE);
    if (briefly && count > FEW) {
        fprintf(out,
                "heddle: note: %zu GPGPU-Sim options are not modelled; `heddle params --gpgpusim` "
                "with this --gpu lists them\n",
                count);
        return;
    }
    if (!count)
        return;
    int column = fprintf(out, "heddle: note: GPGPU-Sim options that are not modelled:");
    for (size_t i = 0; hd_option_at(i).name; i++) {
        const char *name = hd_option_at(i).name;
        if (options->given[i] != HD_GIVEN_IN_FILE || options->used[i])
            continue;
        if (column + (int)strlen(name) + 2 > LINE_WIDTH)
            column = fprintf(out, "\n ") - 1;
        column += fprintf(out, " -%s", name);
    }
    fputc('\n', out);
}

void hd_gpgpusim_print_unused(const hd_config *config, bool briefly, FILE *out)
{
    const hd_gpgpusim_options *options = &config->gpgpusim;
    print_unused_of_files(options, briefly, out);
    for (size_t i = 0; hd_option_at(i).name; i++) {
        hd_option option = hd_option_at(i);
        size_t position = 0;
        if (options->given[i] != HD_GIVEN_BY_NAME || options->used[i])
            continue;
        if (option.read)
            fprintf(out,
                    "heddle: warning: -%s has no effect without the options that go with it in a "
                    "gpgpusim.config; set %s instead\n",
                    option.name, hd_rules_next_parameter(i, &position));
        else
            fprintf(out, "heddle: warning: -%s is not modelled. %s\n", option.name, option.remark);
    }
}

/* Several rules may lead from one option to one parameter. */
static size_t first_position_of(size_t option, const char *parameter)
{
    size_t position = 0;
    while (strcmp(hd_rules_next_parameter(option, &position), parameter) != 0)
        continue;
    return position;
}

static void print_mapped(size_t index, FILE *out)
{
    fprintf(out, "| `-%s` |", hd_option_at(index).name);
    size_t position = 0;
    for (const char *name; (name = hd_rules_next_parameter(index, &position));)
        if (position == first_position_of(index, name))
            fprintf(out, " `%s`", name);
    fprintf(out, " | %s |\n", hd_option_at(index).remark);
}

void hd_gpgpusim_print_table(const hd_config *config, FILE *out)
{
    const uint8_t *given = config->gpgpusim.given;
    bool all = true;
    for (size_t i = 0; hd_option_at(i).name; i++)
        all = all && !given[i];
    fputs("# GPGPU-Sim's options\n\n"
          "This page is the output of `heddle params --gpgpusim`, which with `--gpu "
          "gpgpusim.config` shows only\n"
          "that file's options. [from-gpgpu-sim.md](from-gpgpu-sim.md) says how they are read.\n\n"
          "## Mapped\n\n| Option | Goes into | Remark |\n| --- | --- | --- |\n",
          out);
    for (size_t i = 0; i < OPTION_MAPPED_COUNT; i++)
        if (all || given[i])
            print_mapped(i, out);
    fputs("\n## Not modelled\n\n| Subject | Options |\n| --- | --- |", out);
    const char *subject = NULL;
    for (size_t i = OPTION_MAPPED_COUNT; hd_option_at(i).name; i++) {
        hd_option option = hd_option_at(i);
        if (!all && !given[i])
            continue;
        if (option.remark != subject)
            fprintf(out, "%s\n| %s |", subject ? " |" : "", option.remark);
        subject = option.remark;
        fprintf(out, " `-%s`", option.name);
    }
    fputs(subject ? " |\n" : "\n", out);
}
