/* heddle report: hands over to lib/heddle/heddle-report, which alone loads HDF5 and the page. */
#include "platforms/cli/cli.h"
#include "platforms/cli/libraries.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int hd_command_report(int argc, char **argv)
{
    (void)argc;
    char path[PATH_MAX];
    hd_error error;
    if (hd_library_find("heddle-report", path, &error)) {
        execv(path, argv);
        hd_error_set(&error, HD_ERROR_IO, "cannot start %s: %s", path, strerror(errno));
    }
    return hd_cli_report(&error);
}
