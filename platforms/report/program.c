#include "platforms/report/program.h"

#include <getopt.h>
#include <jansson.h>
#include <stdlib.h>

void hd_explain_option(int option, char **argv, hd_error *error)
{
    const char *word = argv[optind - 1];
    bool is_short = optopt && (word[0] != '-' || word[1] != '-');
    if (option == ':')
        hd_error_set(error, HD_ERROR_INPUT, "%s needs a value", word);
    else
        hd_error_set(error, HD_ERROR_INPUT, "unknown option %s; see `heddle %s --help`",
                     is_short ? (char[]){'-', (char)optopt, '\0'} : word, argv[0]);
}

void *hd_allocate_or_exit(size_t size)
{
    void *memory = malloc(size);
    hd_error error;
    if (!memory && !hd_fail_no_memory(&error))
        exit(hd_complain(&error, EXIT_FAILURE));
    return memory;
}

void hd_exit_if_json_runs_out(void)
{
    json_set_alloc_funcs(hd_allocate_or_exit, free);
}
