/* The `heddle` command: main.c picks a subcommand, and each has a file of its own. */
#pragma once

#include "base/list.h"
#include "platforms/config/config.h"
#include "platforms/run/exit_status.h"

#include <getopt.h>
#include <stdlib.h>

/* Each takes the arguments from its own name on, and gives the exit status. */
int hd_command_run(int argc, char **argv);
int hd_command_params(int argc, char **argv);
int hd_command_delegate(int argc, char **argv);

/* ---- Options that several subcommands share */

enum { HD_OPTION_GPU = 256, HD_OPTION_SET, HD_OPTION_OWN /* the first free number */ };

#define HD_COMMON_OPTIONS                                \
    {"gpu", required_argument, NULL, HD_OPTION_GPU},     \
        {"set", required_argument, NULL, HD_OPTION_SET}, \
    {                                                    \
        "help", no_argument, NULL, 'h'                   \
    }

typedef struct {
    const char *help;             /* printed for --help */
    const struct option *options; /* with HD_COMMON_OPTIONS among them */
    bool (*take)(void *context, int option, const char *value, hd_error *error);
    void *context;
} hd_command_line;

/* Reads the options, up to the first other argument, at which it leaves `optind`. Gives the
 * configuration that --gpu and --set describe; or NULL and the exit status, having said why. */
hd_config *hd_cli_parse(const hd_command_line *line, int argc, char **argv, int *status);
