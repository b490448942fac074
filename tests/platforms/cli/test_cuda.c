/* What needs nvcc: .cu files, and a program whose RPATH leads to another libcudart. */
#include "tests/platforms/cli/command.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#ifndef NVCC
#define NVCC ""
#endif

enum { SKIPPED = 77 };

static void the_example_compiles_and_passes(void **state)
{
    (void)state;
    const outcome *result = heddle("run", HD_SOURCE_DIR "/examples/cuda/strides.cu");
    assert_ends(result, 0, "gather");
    assert_contains(result->out, "PASS");
}

static void ptx_in_a_comment_survives_nvcc(void **state)
{
    (void)state;
    const char *source = HD_SOURCE_DIR "/examples/instructions/sst.cu";
    const outcome *result = heddle_run(source);
    assert_ends(result, 0, "compress");
    assert_contains(result->out, "PASS");
}

static void a_comment_that_nvcc_dropped_is_reported(void **state)
{
    (void)state;
    const char *source = HD_SOURCE_DIR "/examples/instructions/sst.cu";
    const char *compile[] = {NVCC, source, NULL};
    assert_ends(run_command(compile, 0, NULL), 0, "");
    assert_ends(heddle_run("./a.out"), 1, "build with -lineinfo");
}

static void source_gets_its_flags_and_arguments(void **state)
{
    (void)state;
    write_text("my app.cu", "int main(int argc, char **) { return cudaFree(0) + BASE + argc; }");
    assert_ends(heddle_run("my app.cu"), 1, "NVCC_APPEND_FLAGS");
    const char *command[] = {"env", "NVCC_APPEND_FLAGS=-DBASE=40", HEDDLE, "run", "my app.cu", "x",
                             NULL};
    assert_ends(run_command(command, 0, NULL), 42, "no kernel ran");
}

static void heddle_wins_over_rpath_and_library_path(void **state)
{
    (void)state;
    assert_int_equal(mkdir("other", 0700), 0);
    write_text("other/libcudart.so.12", "not a library");
    write_text("other/libcudart.so.13", "not a library");
    write_text("app.cu", "int main() { return cudaFree(0); }");
    const char *compile[] = {
        NVCC, "-cudart", "shared", "app.cu", "-Xlinker", "--disable-new-dtags,-rpath,other", NULL};
    assert_ends(run_command(compile, 0, NULL), 0, "");
    assert_ends(heddle_run("env", "LD_LIBRARY_PATH=other", "./a.out"), 0, "finished");
}

int main(void)
{
    char nvcc[] = NVCC, path[8192];
    if (!*nvcc) {
        puts("skipped: needs nvcc, and a build without sanitizers");
        return SKIPPED;
    }
    const char *before = getenv("PATH");
    snprintf(path, sizeof path, "%s:%s", dirname(nvcc), before ? before : "/usr/bin");
    setenv("PATH", path, 1);
    const struct CMUnitTest tests[] = {
        scratch_test(the_example_compiles_and_passes),
        scratch_test(ptx_in_a_comment_survives_nvcc),
        scratch_test(a_comment_that_nvcc_dropped_is_reported),
        scratch_test(source_gets_its_flags_and_arguments),
        scratch_test(heddle_wins_over_rpath_and_library_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
