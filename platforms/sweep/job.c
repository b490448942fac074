#include "platforms/sweep/job.h"

#include "base/host_time.h"
#include "platforms/cli/child.h"
#include "platforms/config/file.h"
#include "platforms/report/model.h"
#include "platforms/sweep/folder.h"
#include "platforms/sweep/inputs.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const double look_interval = 0.2; /* seconds between checks of the limits */

typedef struct {
    enum { ENDED, OUT_OF_TIME, OUT_OF_MEMORY, ABANDONED } kind;
    int status; /* of wait() */
    struct rusage usage;
} ending;

static bool redirect(int stream, const char *path, int flags)
{
    int file = open(path, flags | O_CLOEXEC, DEFFILEMODE);
    return file >= 0 && dup2(file, stream) >= 0;
}

static _Noreturn void become_run(const json_t *job, const char *scratch)
{
    json_t *command = json_pack("[ssssss]", hd_heddle_path().text, "run", "--threads=1", "--json",
                                hd_path_of("%s/run.json", scratch).text, "--stats");
    json_array_append_new(command, json_sprintf("%s/stats.h5", scratch));
    json_array_extend(command, json_object_get(job, "options"));
    json_array_append_new(command, json_string("--"));
    json_array_extend(command, json_object_get(job, "command"));
    char **words = hd_command_words(command);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (words && setpgid(0, 0) == 0 && redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
        redirect(STDOUT_FILENO, hd_path_of("%s/stdout.txt", scratch).text, O_WRONLY | O_CREAT) &&
        redirect(STDERR_FILENO, hd_path_of("%s/stderr.txt", scratch).text, O_WRONLY | O_CREAT))
        execv(words[0], words);
    perror("heddle: error: cannot start `heddle run`");
    _exit(EXIT_FAILURE);
}

static char *read_about(long process, const char *name)
{
    hd_error ignored; /* it may have ended */
    return hd_file_read(hd_path_of("/proc/%ld/task/%ld/%s", process, process, name).text, 1,
                        &(size_t){0}, &ignored);
}

/* Of a process and its descendants. An rlimit cannot do this: it would count the address space of
 * a GPU's memory, which is reserved whole and mostly never touched. */
static double resident_bytes(long process)
{
    char *sizes = read_about(process, "statm"), *children = read_about(process, "children"),
         *at = sizes;
    double bytes = sizes && strtod(sizes, &at) > 0 ? strtod(at, NULL) * getpagesize() : 0;
    at = children;
    for (long child; at && (child = strtol(at, &at, 10)) > 0;)
        bytes += resident_bytes(child);
    free(sizes);
    free(children);
    return bytes;
}

static double limit_of(const json_t *job, const char *name)
{
    double limit = hd_model_number(job, name);
    return limit > 0 ? limit : INFINITY;
}

static bool was_told_to_stop(int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - HD_EXIT_SIGNALLED;
    return number == SIGINT || number == SIGTERM || number == SIGHUP;
}

static ending supervise(const json_t *job, pid_t run, const sigset_t *signals)
{
    double deadline = hd_host_seconds() + limit_of(job, "timeout"),
           memory = limit_of(job, "memory");
    ending end = {.kind = ENDED};
    while (wait4(run, &end.status, end.kind == ENDED ? WNOHANG : 0, &end.usage) == 0) {
        int number = hd_await_signal(signals, fmin(deadline - hd_host_seconds(), look_interval));
        if (number == SIGCHLD)
            continue;
        if (number)
            end.kind = ABANDONED;
        else if (hd_host_seconds() >= deadline)
            end.kind = OUT_OF_TIME;
        else if (isfinite(memory) && resident_bytes(run) > memory)
            end.kind = OUT_OF_MEMORY;
        if (end.kind != ENDED)
            kill(run, SIGKILL);
    }
    kill(-run, SIGKILL);
    /* A peak between two looks counts as well. */
    if (end.kind == ENDED && (double)end.usage.ru_maxrss * 1024 > memory)
        end.kind = OUT_OF_MEMORY;
    /* Slurm signals all of a job's processes, in no fixed order. */
    sigset_t stops = *signals;
    sigdelset(&stops, SIGCHLD);
    if (end.kind == ENDED && was_told_to_stop(end.status) && hd_await_signal(&stops, 1))
        end.kind = ABANDONED;
    return end;
}

static json_t *failure(const char *status, json_t *cause)
{
    return json_pack("{ss so}", "status", status, "cause", cause);
}

static json_t *judge(const json_t *job, const ending *end, const char *scratch)
{
    if (end->kind == OUT_OF_TIME)
        return failure("timeout", json_sprintf("it took more than %g s", limit_of(job, "timeout")));
    if (end->kind == OUT_OF_MEMORY)
        return failure("out_of_memory", json_sprintf("it needed more than %.0f MiB",
                                                     limit_of(job, "memory") / HD_MIB));
    if (end->status)
        return failure("failed", hd_outcome_cause(scratch, end->status));
    hd_error error;
    json_t *result = json_pack("{ss}", "status", "ok");
    if (hd_outcome_add_figures(scratch, result, &error))
        return result;
    json_decref(result);
    return failure("failed", json_string(error.message));
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static bool run_in(const json_t *job, const char *scratch, const sigset_t *signals, hd_error *error)
{
    double started = hd_host_seconds();
    pid_t run = fork();
    if (run < 0)
        return hd_path_fail("start", "a run", error);
    if (run == 0)
        become_run(job, scratch);
    ending end = supervise(job, run, signals);
    double seconds = hd_host_seconds() - started;
    if (end.kind == ABANDONED)
        return hd_fail(error, HD_ERROR_INTERRUPTED, "interrupted");
    if (!hd_inputs_check_stamps(json_object_get(job, "stamps"), error))
        return false;
    json_t *result = judge(job, &end, scratch);
    json_object_set_new(result, "host",
                        json_pack("{sf sf}", "seconds", seconds, "cpu_seconds",
                                  seconds_of(end.usage.ru_utime) + seconds_of(end.usage.ru_stime)));
    json_object_set_new(result, "job", json_copy((json_t *)job));
    json_object_del(json_object_get(result, "job"), "stamps"); /* traces may have thousands */
    bool ok = hd_folder_commit_run(hd_model_text(job, "folder"), scratch,
                                   (uint64_t)hd_model_integer(job, "key"), result, error);
    json_decref(result);
    return ok;
}

bool hd_job_run(const json_t *job, const sigset_t *signals, hd_error *error)
{
    const char *directory = hd_model_text(job, "directory");
    hd_path scratch;
    if (chdir(directory) != 0)
        return hd_path_fail("enter", directory, error);
    if (!hd_folder_begin_run(hd_model_text(job, "folder"), &scratch, error))
        return false;
    bool ok = run_in(job, scratch.text, signals, error);
    hd_file_remove_tree(scratch.text);
    return ok;
}
