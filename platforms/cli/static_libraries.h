/* Part of the audit library: shared libraries that carry NVIDIA's runtime inside them. */
#pragma once

#include <link.h>

/* For each object that the loader has mapped, and has yet to initialise. */
void hd_watch_for_static_runtime(const struct link_map *object);

/* redirect.c: the path of `file` in the audit library's folder if it is there, else `otherwise`. */
const char *hd_ours_or(const char *file, const char *otherwise);
