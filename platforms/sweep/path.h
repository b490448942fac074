/* Paths as values, and what is done to whole files and folders. */
#pragma once

#include "base/error.h"

#include <limits.h>

typedef struct {
    char text[PATH_MAX];
} hd_path;

/* Empty, which names no file, if it would be too long. */
hd_path hd_path_of(const char *format, ...) HD_PRINTF(1, 2);

/* "cannot VERB PATH", with errno's reason. Always false. */
bool hd_path_fail(const char *verb, const char *path, hd_error *error);

bool hd_path_exists(const char *path);
/* It may exist already. */
bool hd_path_make_folder(const char *path, hd_error *error);
