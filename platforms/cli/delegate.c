/* Hands `heddle NAME` over to lib/heddle/heddle-NAME, so that `heddle run` loads none of it. */
#include "platforms/cli/cli.h"
#include "platforms/cli/libraries.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int hd_command_delegate(int argc, char **argv)
{
    (void)argc;
    char name[NAME_MAX], path[PATH_MAX];
    snprintf(name, sizeof name, "heddle-%s", argv[0]);
    hd_error error;
    if (hd_library_find(name, path, &error)) {
        execv(path, argv);
        hd_error_set(&error, HD_ERROR_IO, "cannot start %s: %s", path, strerror(errno));
    }
    return hd_complain(&error, EXIT_FAILURE);
}
