/* A text file of any size, plain or xz, a line at a time. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct hd_lines hd_lines;

/* What is left of a line. A terminator stands at `end`. */
typedef struct {
    const char *at, *end;
} hd_text;

/* Keeps `path`. */
hd_lines *hd_lines_open(const char *path, hd_error *error);
void hd_lines_close(hd_lines *lines);

/* The next line that is not blank, trimmed, and valid until the next call. At the end of the file,
 * `line->at` is NULL. */
bool hd_lines_next(hd_lines *lines, hd_text *line, hd_error *error);

/* Puts the file and the current line before the message. Always false. */
bool hd_lines_blame(const hd_lines *lines, hd_error *error);
