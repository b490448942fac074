/* `heddle run` around a host program: guest.c stands in for one. */
#include "tests/platforms/cli/command.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void the_program_gets_the_gpu_and_keeps_its_output_and_status(void **state)
{
    (void)state;
    const outcome *result =
        heddle_run("--set", "clock.core=1.25GHz", GUEST, "print", "nothing", "exit=42");
    assert_ends(result, 42, "Heddle on tiny: finished");
    assert_string_equal(result->out, "1250000000\n");
}

static void without_the_command_a_program_gets_a_v100(void **state)
{
    (void)state;
    assert_ends(run_command((const char *[]){GUEST, "nothing", NULL}, 0, NULL), 0, "on v100");
}

static void a_failure_counts_whatever_the_program_makes_of_it(void **state)
{
    (void)state;
    assert_ends(heddle_run("--json", "out.json", GUEST, "fault"), 1, "guest.ptx:6");
    assert_json_says("out.json", "fault", 1);
    assert_ends(heddle_run(GUEST, "absent", "vanish"), 1, "absent");
    assert_ends(heddle_run(GUEST, "fault", "exit=255"), 1, "guest.ptx:6");
    assert_ends(heddle_run(GUEST, "fault", "crash"), 1, "guest.ptx:6");
    assert_ends(heddle_run(GUEST, "fault", "exit=3"), 3, "guest.ptx:6");
    assert_ends(heddle_run("sh", "-c", "\"$0\" fault; true", GUEST), 1, "guest.ptx:6");
}

static void a_repeated_warning_is_printed_once_and_fails_nothing(void **state)
{
    (void)state;
    const outcome *result = heddle_run(GUEST, "warn", "warn");
    assert_ends(result, 0, "heddle: warning: careful");
    assert_ptr_equal(strstr(result->err, "heddle: warning"), result->err);
    assert_null(strstr(result->err + 1, "heddle: warning"));
}

static void a_limit_ends_the_program_with_success(void **state)
{
    (void)state;
    assert_ends(heddle_run("--set", "limits.max_cycles=20k", GUEST, "forever", "exit=9"), 0,
                "stopped early: max_cycles");
}

static void outputs_stay_put_when_the_program_moves(void **state)
{
    (void)state;
    assert_int_equal(mkdir("deeper", 0700), 0);
    assert_ends(heddle_run("--json", "out.json", "--stats", "out.h5", "env", "-C", "deeper", GUEST,
                           "cd=/", "nothing"),
                0, "finished");
    assert_json_says("out.json", "finished", 1);
    assert_true(exists("out.h5"));
}

static void each_program_of_a_script_gets_files_of_its_own(void **state)
{
    (void)state;
    assert_ends(heddle_run("--json", "out.json", "sh", "-c",
                           "\"$0\" nothing && \"$0\" nothing nothing", GUEST),
                0, "out.2.json");
    assert_json_says("out.json", "finished", 1);
    assert_json_says("out.2.json", "finished", 2);
}

static void arguments_pass_through_no_shell(void **state)
{
    (void)state;
    assert_string_equal(heddle_run("--", "echo", "$HOME; a  b", "--json")->out,
                        "$HOME; a  b --json\n");
    write_text("$(touch hit).cu", "int main() {}");
    assert_ends(heddle_run("$(touch hit).cu"), 1, "rename or move it");
    assert_false(exists("hit"));
}

static void a_program_that_simulates_nothing_is_an_error(void **state)
{
    (void)state;
    write_text("app", "");
    assert_ends(heddle_run("true"), 1, "true never reached Heddle's CUDA library");
    assert_ends(heddle_run("sh", "-c", "exit 127"), 1, "never reached");
    assert_ends(heddle_run("./absent"), 1, "cannot run ./absent: No such file");
    assert_ends(heddle_run("app"), 1, "write ./app");
    assert_ends(heddle_run("./app"), 1, "Permission denied");
}

static void a_crash_is_reported(void **state)
{
    (void)state;
    assert_ends(heddle_run(GUEST, "nothing", "crash"), 128 + SIGKILL, "killed by signal 9");
    assert_ends(heddle_run("--json", "out.json", GUEST, "vanish"), 1, "incomplete");
}

static void a_signal_reaches_the_simulation_behind_a_shell(void **state)
{
    (void)state;
    const char *command[] = {
        HEDDLE, "run", "--json", "out.json", "sh", "-c", "\"$0\" print forever; true", GUEST, NULL};
    assert_ends(run_command(command, SIGTERM, "stdout"), 128 + SIGTERM, "interrupted");
    assert_true(exists("out.json"));
}

static void a_signal_ends_a_program_that_is_busy_on_the_host(void **state)
{
    (void)state;
    const char *command[] = {HEDDLE,    "run",   "--json", "out.json", GUEST,
                             "nothing", "print", "sleep",  NULL};
    assert_ends(run_command(command, SIGINT, "stdout"), 128 + SIGINT, "interrupted");
    assert_json_says("out.json", "interrupted", 1);
}

static void source_without_nvcc_says_what_to_install(void **state)
{
    (void)state;
    write_text("a.cu", "int main() {}");
    assert_int_equal(mkdir("tmp", 0700), 0);
    const char *command[] = {"env", "PATH=/nowhere", "TMPDIR=tmp", HEDDLE, "run", "a.cu", NULL};
    assert_ends(run_command(command, 0, NULL), 1, "install the CUDA toolkit");
    assert_int_equal(rmdir("tmp"), 0); /* nothing is left in it */
    assert_ends(heddle_run("absent.cu"), 1, "cannot read absent.cu");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_program_gets_the_gpu_and_keeps_its_output_and_status),
        scratch_test(without_the_command_a_program_gets_a_v100),
        scratch_test(a_failure_counts_whatever_the_program_makes_of_it),
        scratch_test(a_repeated_warning_is_printed_once_and_fails_nothing),
        scratch_test(a_limit_ends_the_program_with_success),
        scratch_test(outputs_stay_put_when_the_program_moves),
        scratch_test(each_program_of_a_script_gets_files_of_its_own),
        scratch_test(arguments_pass_through_no_shell),
        scratch_test(a_program_that_simulates_nothing_is_an_error),
        scratch_test(a_crash_is_reported),
        scratch_test(a_signal_reaches_the_simulation_behind_a_shell),
        scratch_test(a_signal_ends_a_program_that_is_busy_on_the_host),
        scratch_test(source_without_nvcc_says_what_to_install),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
