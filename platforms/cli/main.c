#include "base/bits.h"
#include "platforms/cli/cli.h"
#include "platforms/config/suggestion.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *help;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "simulate a CUDA program, a .cu file or a launch file", hd_command_run},
    {"report", "say where a run's cycles went, or compare two runs", hd_command_delegate},
    {"sweep", "run workloads on many GPUs, here or on Slurm", hd_command_delegate},
    {"params", "list a GPU's parameters, or the counters", hd_command_params},
};

static void print_help(FILE *out)
{
    fputs("Heddle simulates NVIDIA GPUs, cycle by cycle.\n\n"
          "Usage: heddle COMMAND [OPTIONS]\n\n",
          out);
    for (size_t i = 0; i < HD_COUNT(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].help);
    fputs("\n`heddle COMMAND --help` describes a command; `heddle --version` gives the version.\n",
          out);
}

static int refuse(const char *name)
{
    hd_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < HD_COUNT(commands); i++)
        hd_suggestion_offer(&suggestion, commands[i].name);
    hd_error error;
    hd_error_set(&error, HD_ERROR_INPUT, "unknown command \"%s\"", name);
    if (!hd_suggestion_append(&suggestion, &error))
        hd_error_append(&error, "; simulate with `heddle run PROGRAM`, or see `heddle --help`");
    return hd_complain(&error, HD_EXIT_USAGE);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return HD_EXIT_USAGE;
    }
    const char *name = argv[1];
    for (size_t i = 0; i < HD_COUNT(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    if (strcmp(name, "--version") == 0)
        puts("heddle " HD_VERSION);
    else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        print_help(stdout);
    else
        return refuse(name);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (status || (fflush(stdout) == 0 && !ferror(stdout)))
        return status;
    hd_error error;
    hd_error_set(&error, HD_ERROR_IO, "cannot write to standard output: %s", strerror(errno));
    return hd_complain(&error, EXIT_FAILURE);
}
