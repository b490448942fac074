/* Reads a statistics file, as docs/statistics.md lays it out, into the tree of model.h. */
#pragma once

#include "platforms/report/tables.h"

/* The run, or NULL. Only charts need the series, which take the longest to read. */
json_t *hd_read_run(const char *path, bool with_series, hd_error *error);
/* Only the kernels that ended, which is quicker. */
json_t *hd_read_kernels(const char *path, hd_error *error);

/* ---- Its parts */

/* Checks that the file is Heddle's, in a known format. Close it after a failure too. */
bool hd_reader_open(const char *path, hid_t *file, hd_error *error);

typedef struct {
    hid_t file;
    json_t *run;
    json_t *by_name;   /* {mangled name: kernel} */
    json_t *by_launch; /* [kernel, false if it was skipped, or null until it has ended] */
} hd_reader;

/* The one entry that stands for what was still running when the file was last written. */
json_t *hd_reader_unfinished(const hd_reader *reader);

bool hd_read_profile(const hd_reader *reader, hd_error *error);
bool hd_read_samples(const hd_reader *reader, bool with_series, hd_error *error);
