#include "platforms/cli/source.h"

#include "platforms/config/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool check_source(const char *source, hd_error *error)
{
    if (access(source, R_OK) != 0)
        return hd_fail(error, HD_ERROR_IO, "cannot read %s: %s", source, strerror(errno));
    /* nvcc puts the real path between double quotes, and hands it to a shell. */
    char real[PATH_MAX];
    const char *special = strpbrk(source, "$`\"\\");
    if (!special && realpath(source, real))
        special = strpbrk(real, "$`\"\\");
    return !special || hd_fail(error, HD_ERROR_INPUT,
                               "%s: nvcc would let a shell interpret the %c in this file's path; "
                               "rename or move it",
                               source, *special);
}

static bool make_folder(hd_build *build, const char *source, hd_error *error)
{
    const char *parent = build->parent ? build->parent : getenv("TMPDIR"),
               *slash = strrchr(source, '/');
    const char *name = slash ? slash + 1 : source;
    parent = parent && *parent ? parent : "/tmp";
    snprintf(build->folder, sizeof build->folder, "%s/heddle-XXXXXX", parent);
    if (!mkdtemp(build->folder)) {
        *build->folder = '\0';
        return hd_fail(error, HD_ERROR_IO, "cannot make a folder in %s: %s; set TMPDIR", parent,
                       strerror(errno));
    }
    snprintf(build->executable, sizeof build->executable, "%s/%.*s", build->folder,
             (int)(strlen(name) - strlen(".cu")), name);
    return true;
}

bool hd_build_compile(hd_build *build, const char *source, hd_child_end *end, hd_error *error)
{
    if (!check_source(source, error) || !make_folder(build, source, error))
        return false;
    char input[PATH_MAX];
    snprintf(input, sizeof input, "%s%s", *source == '-' ? "./" : "", source);
    /* nvcc embeds PTX unless it is told otherwise. -lineinfo lets faults name their source line,
     * and keeps a listing of the PTX with its comments, in which sst is hidden. */
    const char *command[] = {
        "nvcc", "-cudart",         "shared", "-lineinfo",
        "-o",   build->executable, input,    build->only_preprocess ? "-E" : NULL,
        NULL};
    if (!hd_child_run((char *const *)command, STDERR_FILENO, &(hd_handover){0}, end, error)) {
        if (error->status == HD_ERROR_NOT_FOUND)
            hd_error_set(error, HD_ERROR_NOT_FOUND,
                         "%s needs nvcc, which is not on the PATH; install the CUDA toolkit (12 or "
                         "13) and add its bin folder, or run PTX from a launch file",
                         source);
        return false;
    }
    return end->interruption || !(end->exit_status || end->killed_by) ||
           hd_fail(error, HD_ERROR_INPUT,
                   "nvcc could not compile %s; if it needs flags, put them in NVCC_APPEND_FLAGS",
                   source);
}

void hd_build_remove(const hd_build *build)
{
    if (*build->folder)
        hd_file_remove_tree(build->folder);
}
