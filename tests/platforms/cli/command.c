#include "tests/platforms/cli/command.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void await_sign(pid_t child, const char *sign)
{
    struct stat status;
    while (stat(sign, &status) != 0 || status.st_size == 0) {
        assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
        usleep(2000);
    }
}

const outcome *run_command(const char *const *command, int signal, const char *sign)
{
    static outcome result;
    remove("stdout");
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* A test runner in the background of a script has it ignored. */
        sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (freopen("stdout", "w", stdout) && freopen("stderr", "w", stderr))
            execvp(command[0], (char *const *)command);
        _exit(127);
    }
    if (signal) {
        await_sign(child, sign);
        kill(child, signal);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    read_bytes("stdout", result.out, sizeof result.out);
    read_bytes("stderr", result.err, sizeof result.err);
    /* A sanitizer exits with 1, just as a refusal does. */
    if (strstr(result.err, "Sanitizer") || strstr(result.err, "runtime error:"))
        fail_msg("%s", result.err);
    return &result;
}

void assert_ends(const outcome *result, int status, const char *message)
{
    if (result->status != status)
        fail_msg("status %d instead of %d, after: %s", result->status, status, result->err);
    assert_contains(result->err, message);
}

json_t *load_json(const char *path)
{
    json_error_t error;
    json_t *json = json_load_file(path, JSON_REJECT_DUPLICATES, &error);
    if (!json)
        fail_msg("%s", error.text);
    return json;
}

void assert_json_says(const char *path, const char *stop_reason, size_t kernels)
{
    json_t *json = load_json(path);
    assert_string_equal(json_string_value(json_object_get(json, "stop_reason")), stop_reason);
    assert_int_equal(json_array_size(json_object_get(json, "kernels")), kernels);
    json_decref(json);
}

void write_launch_file(const char *body)
{
    char text[8192];
    read_bytes(HD_SOURCE_DIR "/tests/platforms/cli/kernels.ptx", text, sizeof text);
    write_text("kernels.ptx", text);
    snprintf(text, sizeof text, "version: 1\nptx: kernels.ptx\n%s\n", body);
    write_text("launch.yaml", text);
}
