#include "platforms/sweep/path.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

hd_path hd_path_of(const char *format, ...)
{
    hd_path path;
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path.text, sizeof path.text, format, arguments) >= (int)sizeof path.text)
        *path.text = '\0';
    va_end(arguments);
    return path;
}

bool hd_path_fail(const char *verb, const char *path, hd_error *error)
{
    return hd_fail(error, HD_ERROR_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

bool hd_path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool hd_path_make_folder(const char *path, hd_error *error)
{
    return mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST || hd_path_fail("make", path, error);
}
