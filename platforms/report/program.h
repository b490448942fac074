/* What the main() of heddle-report and that of heddle-sweep share. */
#pragma once

#include "base/error.h"
#include "platforms/run/exit_status.h"

#include <stddef.h>

/* Explains getopt_long's ':' or '?'. */
void hd_explain_option(int option, char **argv, hd_error *error);

void *hd_allocate_or_exit(size_t size) __attribute__((returns_nonnull));
/* So that no part of a JSON tree is silently left out. */
void hd_exit_if_json_runs_out(void);
