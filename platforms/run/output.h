/* Where results go: paths that are checked before any time is spent on simulating. */
#pragma once

#include "platforms/run/run.h"

#include <limits.h>

/* Checks that a file can be written at `path`, without touching it, and makes the path absolute,
 * so that it holds when the program changes directory. */
bool hd_output_resolve(const char *path, char resolved[PATH_MAX], hd_error *error);

/* The first option that has the run write to `path`, or NULL. */
const char *hd_output_option(const hd_run_options *options, const char *path);
/* Fails if the run would write over `input`. */
bool hd_output_spares(const hd_run_options *options, const char *input, hd_error *error);

bool hd_output_is_stdout(const char *path);

/* The path for one of several programs under one command: out.json, out.2.json and so on. */
char *hd_output_numbered(const char *path, unsigned run);
