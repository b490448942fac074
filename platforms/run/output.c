#include "platforms/run/output.h"

#include "base/bits.h"
#include "platforms/config/file.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* 0, or why a new file cannot be made there. */
static int resolve_new(const char *path, char resolved[PATH_MAX])
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char copy[PATH_MAX], folder[PATH_MAX];
    if (!*name)
        return ENOENT;
    if (snprintf(copy, sizeof copy, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    if (!realpath(dirname(copy), folder) || access(folder, W_OK | X_OK) != 0)
        return errno;
    return snprintf(resolved, PATH_MAX, "%s/%s", folder, name) < PATH_MAX ? 0 : ENAMETOOLONG;
}

static int resolve(const char *path, char resolved[PATH_MAX])
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? resolve_new(path, resolved) : errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    /* Such names as /dev/stdout are links whose targets mean nothing elsewhere. */
    if (*path == '/')
        snprintf(resolved, PATH_MAX, "%s", path);
    else if (!realpath(path, resolved))
        return errno;
    return hd_output_is_stdout(path) || access(path, W_OK) == 0 ? 0 : errno;
}

bool hd_output_resolve(const char *path, char resolved[PATH_MAX], hd_error *error)
{
    int cause = resolve(path, resolved);
    return !cause || hd_fail(error, HD_ERROR_IO, "cannot write \"%s\": %s", path,
                             cause == ENOENT ? "its folder does not exist; create it first"
                                             : strerror(cause));
}

const char *hd_output_option(const hd_run_options *options, const char *path)
{
    const struct {
        const char *option, *path;
    } outputs[] = {
        {"--json", options->json},
        {"--stats", options->stats},
        {"--timeline", options->timeline},
        {"--waves", options->waves},
    };
    for (size_t i = 0; i < HD_COUNT(outputs); i++)
        if (outputs[i].path &&
            (strcmp(outputs[i].path, path) == 0 || hd_file_same(outputs[i].path, path)))
            return outputs[i].option;
    return NULL;
}

bool hd_output_spares(const hd_run_options *options, const char *input, hd_error *error)
{
    const char *option = hd_output_option(options, input);
    return !option || hd_fail(error, HD_ERROR_INPUT,
                              "%s would overwrite %s, an input of this run; choose another name",
                              option, input);
}

bool hd_output_is_stdout(const char *path)
{
    return hd_file_same(path, "/dev/stdout");
}

char *hd_output_numbered(const char *path, unsigned run)
{
    struct stat status;
    if (run == 0 || hd_output_is_stdout(path) ||
        (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return strdup(path);
    const char *slash = strrchr(path, '/'), *dot = strrchr(slash ? slash : path, '.');
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    char *numbered;
    return asprintf(&numbered, "%.*s.%u%s", stem, path, run + 1, path + stem) < 0 ? NULL : numbered;
}
