/* Every reader of users' files, behind one signature, for libFuzzer and for the test of its seeds.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct {
    const char *name; /* and that of its folder in seeds/ */
    /* Whether the bytes, which are also in the file below, were accepted. */
    bool (*read)(const char *bytes, size_t size, hd_error *error);
    const char *file;
} fuzz_reader;

/* Ends with one that has no name. */
extern const fuzz_reader fuzz_readers[];

/* Copies the files that inputs refer to into the current folder, which should be an empty one. */
void fuzz_set_up(void);
/* Aborts if the reader refuses the bytes without saying why. */
bool fuzz_feed(const fuzz_reader *reader, const void *data, size_t size, hd_error *error);
