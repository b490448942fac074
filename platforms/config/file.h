/* Reading the user's files, and finding one from another. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* The whole file and a terminator, to be freed. One larger than `limit_mib` MiB is refused. */
char *hd_file_read(const char *path, size_t limit_mib, size_t *size, hd_error *error);

/* `path` as seen from the folder that holds `file`, to be freed; NULL if out of memory. */
char *hd_file_beside(const char *file, const char *path);

/* Whether both exist and are one file, under whatever names. */
bool hd_file_same(const char *a, const char *b);

/* Ignores letter case. `extension` includes the dot. */
bool hd_file_has_extension(const char *path, const char *extension);

/* As much of it as can be removed. It follows no link. */
void hd_file_remove_tree(const char *folder);

static inline bool hd_file_is_yaml(const char *path)
{
    return hd_file_has_extension(path, ".yaml") || hd_file_has_extension(path, ".yml");
}
