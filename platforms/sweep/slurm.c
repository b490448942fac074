/* Runs as Slurm job arrays. Each array has a batch: a file with a line of jobs for each task.
 * All arrays of one folder have one name, by which a later call finds those of an earlier one. */
#include "base/bits.h"
#include "platforms/config/file.h"
#include "platforms/report/model.h"
#include "platforms/sweep/folder.h"
#include "platforms/sweep/inputs.h"
#include "platforms/sweep/job.h"
#include "platforms/sweep/sweep.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The command reaches the task as arguments, so the shell interprets none of it. */
static const char script[] = "#!/bin/sh\nexec \"$@\"\n";

/* In seconds. The controller serves a whole cluster, so it is asked less and less often. */
static const double first_pause = 0.25, longest_pause = 15, pause_growth = 1.2;

enum { MOST_FAILED_QUERIES = 20, SPARE_MIB = 256, SPARE_MINUTES = 2 };

typedef struct {
    hd_sweep *sweep;
    hd_path folder;
    char name[32];
    bool *is_done;         /* for each pending run */
    size_t next;           /* the first of those that has been neither submitted nor skipped */
    unsigned arrays;       /* that were submitted */
    unsigned long last_id; /* of the latest */
} cluster;

/* Takes the command's reference. */
static char *ask(const cluster *c, json_t *command, hd_error *error)
{
    char *output = hd_command_output(command, &c->sweep->interruption, error);
    if (!output && error->status == HD_ERROR_NOT_FOUND)
        hd_error_append(error, "; --slurm needs Slurm's commands on the PATH");
    json_decref(command);
    return output;
}

static bool count_queued(const cluster *c, size_t *tasks, hd_error *error)
{
    char *lines = ask(c,
                      json_pack("[ssssssss]", "squeue", "--me", "--all", "--noheader", "--array",
                                "--format=%i", "--name", c->name),
                      error);
    if (!lines)
        return false;
    *tasks = 0;
    for (const char *at = lines; (at = strchr(at, '\n')); at++)
        ++*tasks;
    free(lines);
    return true;
}

static bool find_array_limit(const cluster *c, size_t *limit, hd_error *error)
{
    static const char *const settings[] = {"\nMaxArraySize ", "max_array_tasks", "\nMaxJobCount "};
    char *config = ask(c, json_pack("[sss]", "scontrol", "show", "config"), error);
    if (!config)
        return false;
    *limit = c->sweep->spec.slurm.array_size;
    for (size_t i = 0; i < HD_COUNT(settings); i++) {
        const char *at = strcasestr(config, settings[i]), *equals = at ? strchr(at, '=') : NULL;
        if (equals)
            *limit = hd_min(*limit, strtoul(equals + 1, NULL, 10));
    }
    free(config);
    return *limit || hd_fail(error, HD_ERROR_UNSUPPORTED,
                             "this cluster allows no job arrays (MaxArraySize is 0)");
}

static void collect(const cluster *c)
{
    /* Opening a folder makes NFS look again for what other machines have put there. */
    DIR *runs = opendir(hd_path_of("%s/runs", c->sweep->folder.text).text);
    if (runs)
        closedir(runs);
    for (size_t i = 0; i < c->sweep->pending.count; i++)
        c->is_done[i] = c->is_done[i] || hd_progress_collect(c->sweep, c->sweep->pending.items[i]);
    hd_progress_show(c->sweep);
}

/* Until no more than `most` tasks are left. */
static bool wait_for_queue(const cluster *c, size_t most, hd_error *error)
{
    sigset_t stops = c->sweep->signals;
    sigdelset(&stops, SIGCHLD);
    double pause = first_pause;
    for (unsigned failures = 0; !c->sweep->interruption;) {
        size_t tasks = SIZE_MAX;
        failures = count_queued(c, &tasks, error) ? 0 : failures + 1;
        collect(c);
        if (tasks <= most || failures == MOST_FAILED_QUERIES)
            return !failures;
        if (!c->sweep->interruption)
            c->sweep->interruption = hd_await_signal(&stops, failures ? longest_pause : pause);
        pause = fmin(pause * pause_growth, longest_pause);
    }
    return true;
}

/* ---- Submitting */

static json_t *next_task(cluster *c)
{
    const hd_sweep *sweep = c->sweep;
    json_t *jobs = json_array();
    for (;
         c->next < sweep->pending.count && json_array_size(jobs) < sweep->spec.slurm.runs_per_task;
         c->next++)
        if (!c->is_done[c->next])
            json_array_append_new(jobs, hd_sweep_job(sweep, sweep->pending.items[c->next]));
    return jobs;
}

static bool close_written(FILE *file, const char *path, hd_error *error)
{
    bool is_whole = file && !ferror(file);
    return (file && fclose(file) == 0 && is_whole) || hd_path_fail("write", path, error);
}

static bool write_batch(cluster *c, const char *path, size_t limit, size_t *tasks, hd_error *error)
{
    FILE *file = fopen(path, "we");
    for (*tasks = 0; file && *tasks < limit && c->next < c->sweep->pending.count;) {
        json_t *task =
            json_pack("{si so}", "format_version", HD_SWEEP_FORMAT_VERSION, "jobs", next_task(c));
        if (json_array_size(json_object_get(task, "jobs"))) {
            json_dumpf(task, file, JSON_COMPACT);
            fputc('\n', file);
            ++*tasks;
        }
        json_decref(task);
    }
    return close_written(file, path, error);
}

/* A task asks for a little more than the sweep's limits, so that those act first and are recorded.
 */
static void add_resources(const hd_spec *spec, json_t *command)
{
    bool has_memory = false;
    EACH_ROW(spec->slurm.options, option)
        has_memory |= strncmp(json_string_value(option), "--mem", strlen("--mem")) == 0;
    if (spec->memory && !has_memory)
        json_array_append_new(
            command, json_sprintf("--mem=%juM", (uintmax_t)(spec->memory / HD_MIB + SPARE_MIB)));
    if (spec->timeout > 0)
        json_array_append_new(
            command, json_sprintf("--time=%.0f",
                                  ceil(spec->timeout * (double)spec->slurm.runs_per_task / 60) +
                                      SPARE_MINUTES));
    json_array_extend(command, spec->slurm.options);
}

static json_t *sbatch_command(const cluster *c, const char *batch, size_t tasks)
{
    unsigned jobs = c->sweep->jobs;
    json_t *command =
        json_pack("[ssss]", "sbatch", "--parsable", "--output=%A.log", "--open-mode=append");
    /* A throttle holds within one array, so the arrays take turns. */
    if (jobs && c->last_id)
        json_array_append_new(command, json_sprintf("--dependency=afterany:%lu", c->last_id));
    add_resources(&c->sweep->spec, command);
    json_t *rest = json_pack("[o ss ss s sss s]",
                             jobs ? json_sprintf("--array=0-%zu%%%u", tasks - 1, jobs)
                                  : json_sprintf("--array=0-%zu", tasks - 1),
                             "--job-name", c->name, "--chdir", c->folder.text,
                             hd_path_of("%s/task.sh", c->folder.text).text, hd_heddle_path().text,
                             "sweep", "--task", batch);
    json_array_extend(command, rest);
    json_decref(rest);
    return command;
}

/* A cluster limits the jobs that may wait, so a refusal while ours are queued is tried again. */
static bool submit(cluster *c, const char *batch, size_t tasks, hd_error *error)
{
    while (!c->sweep->interruption) {
        size_t queued;
        if (!count_queued(c, &queued, error))
            return false;
        hd_progress_clear(c->sweep);
        c->last_id = queued ? c->last_id : 0;
        char *id = ask(c, sbatch_command(c, batch, tasks), error);
        if (id) {
            c->last_id = strtoul(id, NULL, 10);
            fprintf(stderr, "heddle: submitted job %lu, an array of %zu\n", c->last_id, tasks);
            free(id);
            return true;
        }
        if (!queued) {
            hd_error_append(error, "; see to `options:`, or to `array_size:` if the cluster limits "
                                   "jobs, under `slurm:`");
            return false;
        }
        fputs("heddle: trying again when the queue is shorter\n", stderr);
        if (!wait_for_queue(c, queued / 2, error))
            return false;
    }
    return true;
}

static bool prepare_folder(const cluster *c, hd_error *error)
{
    hd_path path = hd_path_of("%s/task.sh", c->folder.text);
    hd_file_remove_tree(c->folder.text);
    if (!hd_path_make_folder(c->folder.text, error))
        return false;
    FILE *file = fopen(path.text, "we");
    if (file)
        fputs(script, file);
    return close_written(file, path.text, error);
}

static bool submit_all(cluster *c, size_t limit, hd_error *error)
{
    bool ok = prepare_folder(c, error);
    while (ok && !c->sweep->interruption && c->next < c->sweep->pending.count) {
        hd_path batch = hd_path_of("%s/batch%u.jsonl", c->folder.text, c->arrays++);
        size_t tasks;
        ok = write_batch(c, batch.text, limit, &tasks, error) &&
             (!tasks || submit(c, batch.text, tasks, error));
    }
    return ok;
}

static bool wait_for_earlier_call(const cluster *c, hd_error *error)
{
    size_t tasks;
    if (!count_queued(c, &tasks, error))
        return false;
    if (tasks)
        fprintf(stderr, "heddle: waiting for %zu tasks that an earlier call submitted\n", tasks);
    return wait_for_queue(c, 0, error);
}

/* A lost terminal is no reason to give up a place in the queue. */
static bool cancel_if_told(const cluster *c, hd_error *error)
{
    if (c->sweep->interruption == SIGHUP)
        return true;
    char *output = ask(c, json_pack("[sss]", "scancel", "--name", c->name), error);
    bool ok = output;
    free(output);
    return ok;
}

bool hd_sweep_run_on_slurm(hd_sweep *sweep, hd_error *error)
{
    cluster c = {.sweep = sweep,
                 .folder = hd_path_of("%s/slurm", sweep->folder.text),
                 .is_done = calloc(sweep->pending.count, sizeof(bool))};
    snprintf(c.name, sizeof c.name, "heddle-%016jx",
             (uintmax_t)hd_hash_text(0, sweep->folder.text));
    size_t limit = 0;
    bool ok =
        (c.is_done || hd_fail_no_memory(error)) && find_array_limit(&c, &limit, error) &&
        wait_for_earlier_call(&c, error) &&
        (sweep->interruption || (submit_all(&c, limit, error) && wait_for_queue(&c, 0, error)));
    free(c.is_done);
    if (sweep->interruption)
        return cancel_if_told(&c, error);
    if (!ok)
        return false;
    hd_folder_tidy(sweep->folder.text);
    return sweep->progress.done == sweep->pending.count ||
           hd_fail(error, HD_ERROR_IO,
                   "Slurm's tasks ended with %zu runs undone; the logs in %s may say why",
                   sweep->pending.count - sweep->progress.done, c.folder.text);
}

/* ---- On a node */

static json_t *read_task(const char *batch, unsigned long index)
{
    FILE *file = fopen(batch, "re");
    if (!file)
        return NULL;
    for (int c; index && (c = getc_unlocked(file)) != EOF;)
        index -= c == '\n';
    json_t *task = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL);
    fclose(file);
    return task;
}

bool hd_slurm_run_task(const char *batch, hd_error *error)
{
    const char *index = getenv("SLURM_ARRAY_TASK_ID");
    json_t *task = index ? read_task(batch, strtoul(index, NULL, 10)) : NULL;
    sigset_t signals = hd_hold_signals();
    bool ok = hd_model_integer(task, "format_version") == HD_SWEEP_FORMAT_VERSION ||
              hd_fail(error, HD_ERROR_INPUT, "%s has no task for SLURM_ARRAY_TASK_ID", batch);
    EACH_ROW(json_object_get(task, "jobs"), job) {
        /* Slurm may start a task again that it has preempted. */
        json_t *result = hd_folder_read_result(hd_model_text(job, "folder"),
                                               (uint64_t)hd_model_integer(job, "key"));
        ok = ok && (result || hd_job_run(job, &signals, error));
        json_decref(result);
    }
    json_decref(task);
    return ok;
}
