/* libFuzzer's entry point. HEDDLE_FUZZ_READER names the reader; tests/fuzz/run sets it. */
#include "tests/fuzz/readers.h"

#include <ctype.h>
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

/* ---- Mutation. Most changes of bytes only make a syntax error, so half put one of the input's
 * words in the place of another. */

typedef struct {
    size_t start, end;
} word;

static bool is_in_word(uint8_t c)
{
    return isalnum(c) || c == '_' || c == '%' || c == '$';
}

static word word_from(const uint8_t *data, size_t size, size_t at)
{
    while (at < size && !is_in_word(data[at]))
        at++;
    word found = {at, at};
    while (at < size && found.start && is_in_word(data[found.start - 1]))
        found.start--;
    while (found.end < size && is_in_word(data[found.end]))
        found.end++;
    return found;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    uint8_t copy[64];
    word to = word_from(data, size, (size_t)rand_r(&seed) % (size + 1));
    word from = word_from(data, size, (size_t)rand_r(&seed) % (size + 1));
    size_t length = from.end - from.start, rest = size - to.end;
    if (rand_r(&seed) % 2 || length > sizeof copy || to.start + length + rest > room)
        return LLVMFuzzerMutate(data, size, room);
    memcpy(copy, data + from.start, length);
    memmove(data + to.start + length, data + to.end, rest);
    memcpy(data + to.start, copy, length);
    return to.start + length + rest;
}
