/* libFuzzer's entry point. HEDDLE_FUZZ_READER names the reader; tests/fuzz/run sets it. */
#include "tests/fuzz/readers.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const fuzz_reader *chosen(void)
{
    const char *name = getenv("HEDDLE_FUZZ_READER");
    for (const fuzz_reader *reader = fuzz_readers; name && reader->name; reader++)
        if (strcmp(reader->name, name) == 0)
            return reader;
    fputs("HEDDLE_FUZZ_READER must name a folder of tests/fuzz/seeds\n", stderr);
    exit(2);
}

/* NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    chosen();
    fuzz_set_up();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    hd_error error;
    fuzz_feed(chosen(), data, size, &error);
    return 0;
}
/* NOLINTEND(readability-identifier-naming,readability-non-const-parameter) */
