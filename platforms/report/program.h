/* What the main() of heddle-report and that of heddle-sweep share. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { HD_EXIT_MISUSED = 2 };

/* Prints the error, and gives the status back. */
int hd_complain(const hd_error *error, int status);

/* Explains getopt_long's ':' or '?'. */
void hd_explain_option(int option, char **argv, hd_error *error);

void *hd_allocate_or_exit(size_t size) __attribute__((returns_nonnull));
/* So that no part of a JSON tree is silently left out. */
void hd_exit_if_json_runs_out(void);
