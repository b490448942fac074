/* A .cu file, compiled by nvcc into a temporary folder. */
#pragma once

#include "platforms/cli/child.h"

/* Start with the rest zeroed. */
typedef struct {
    const char *parent;   /* of the temporary folder, if not TMPDIR */
    bool only_preprocess; /* then `executable` is the source with its headers */
    char folder[PATH_MAX], executable[PATH_MAX + NAME_MAX];
} hd_build;

/* `end` says whether the user interrupted it. Remove the build after a failure too. */
bool hd_build_compile(hd_build *build, const char *source, hd_child_end *end, hd_error *error);
void hd_build_remove(const hd_build *build);
