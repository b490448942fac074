/* Runs the real `heddle` in the scratch directory. */
#pragma once

#include "tests/platforms/config/scratch.h"

#include <jansson.h>

typedef struct {
    int status; /* -1 if it was killed */
    char out[1 << 16], err[1 << 14];
} outcome;

/* With a `signal`, sends it once the file `sign` is there and not empty. The outcome holds until
 * the next call. */
const outcome *run_command(const char *const *command, int signal, const char *sign);

#define heddle(...) run_command((const char *[]){HEDDLE, __VA_ARGS__, NULL}, 0, NULL)
#define heddle_run(...) heddle("run", "--gpu", "tiny", __VA_ARGS__)

/* The status, and a part of standard error. */
void assert_ends(const outcome *result, int status, const char *message);

/* The caller releases it. */
json_t *load_json(const char *path);
void assert_json_says(const char *path, const char *stop_reason, size_t kernels);

/* Writes launch.yaml: a header that names the test kernels, then `body` from line 3 on. */
void write_launch_file(const char *body);
