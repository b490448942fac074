/* Replays the fuzzers' seeds, with no need of clang. One whose name starts with "bad-" must be
 * refused, and any other accepted. Each is also tried cut short and with bytes changed. */
#include "platforms/config/file.h"
#include "tests/fuzz/readers.h"
#include "tests/testing.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { VARIANTS = 8 };

static void try_variants(const fuzz_reader *reader, char *bytes, size_t size)
{
    hd_error error;
    uint64_t seed = size;
    for (size_t i = 0; i < VARIANTS; i++) {
        fuzz_feed(reader, bytes, random_next(&seed) % size, &error);
        char *victim = &bytes[random_next(&seed) % size], was = *victim;
        *victim = bytes[random_next(&seed) % size];
        fuzz_feed(reader, bytes, size, &error);
        *victim = was;
    }
}

static void seeds_are_accepted_or_refused_as_named(void **state)
{
    const fuzz_reader *reader = *state;
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/tests/fuzz/seeds/%s/*", HD_SOURCE_DIR, reader->name);
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (char **path = found.gl_pathv; *path; path++) {
        hd_error error;
        size_t size = 0;
        char *bytes = hd_file_read(*path, 1, &size, &error);
        assert_ok(bytes, error);
        bool is_bad = strncmp(strrchr(*path, '/'), "/bad-", strlen("/bad-")) == 0;
        if (fuzz_feed(reader, bytes, size, &error) == is_bad)
            fail_msg("%s: %s", *path, is_bad ? "was accepted" : error.message);
        try_variants(reader, bytes, size);
        free(bytes);
    }
    globfree(&found);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    char folder[] = "seeds-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    fuzz_set_up();
    int failures = 0;
    for (const fuzz_reader *reader = fuzz_readers; reader->name; reader++) {
        const struct CMUnitTest tests[] = {{.name = reader->name,
                                            .test_func = seeds_are_accepted_or_refused_as_named,
                                            .initial_state = (void *)reader}};
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures || chdir("..") != 0 || nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS) != 0;
}
