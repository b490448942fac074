/* Runs on this machine. Each has a copy of this process as its supervisor, which outlives even a
 * `kill -9` of the sweep for long enough to stop it. */
#include "platforms/report/program.h"
#include "platforms/sweep/folder.h"
#include "platforms/sweep/job.h"
#include "platforms/sweep/sweep.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define STOP_SIGNAL SIGUSR1 /* SIGTERM and the like may be ignored, as under nohup */

typedef struct {
    pid_t supervisor;
    uint32_t run;
} slot;

typedef HD_LIST(slot) slot_list;

static size_t usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static _Noreturn void become_supervisor(const hd_sweep *sweep, uint32_t run, pid_t parent)
{
    sigset_t signals = sweep->signals;
    sigaddset(&signals, STOP_SIGNAL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, STOP_SIGNAL);
    hd_error error;
    if (getppid() != parent || hd_job_run(hd_sweep_job(sweep, run), &signals, &error))
        _exit(EXIT_SUCCESS);
    _exit(error.status == HD_ERROR_INTERRUPTED ? EXIT_FAILURE : hd_complain(&error, EXIT_FAILURE));
}

static bool start(const hd_sweep *sweep, uint32_t run, slot_list *busy, hd_error *error)
{
    if (!hd_list_push(busy, (slot){.run = run}))
        return hd_fail_no_memory(error);
    pid_t parent = getpid(), child = fork();
    if (child == 0)
        become_supervisor(sweep, run, parent);
    busy->items[busy->count - 1].supervisor = child;
    busy->count -= child < 0;
    return child > 0 || hd_path_fail("start", "a run", error);
}

/* A run that fails has a result. One without has met trouble that the next would meet too. */
static bool reap(hd_sweep *sweep, slot_list *busy, hd_error *error)
{
    for (size_t i = busy->count; i--;) {
        slot ended = busy->items[i];
        if (waitpid(ended.supervisor, NULL, WNOHANG) == 0)
            continue;
        busy->items[i] = busy->items[--busy->count];
        if (!hd_progress_collect(sweep, ended.run))
            return hd_fail(error, HD_ERROR_IO,
                           "the sweep stopped, since a run of %s could not be recorded",
                           hd_sweep_workload_of(sweep, ended.run)->node->key);
    }
    return true;
}

bool hd_sweep_run_locally(hd_sweep *sweep, hd_error *error)
{
    size_t width = sweep->jobs ? sweep->jobs : usable_cores(), next = 0;
    slot_list busy = {0};
    bool ok = true;
    while (ok && !sweep->interruption && (busy.count || next < sweep->pending.count)) {
        while (ok && busy.count < width && next < sweep->pending.count)
            ok = start(sweep, sweep->pending.items[next++], &busy, error);
        hd_progress_show(sweep);
        int number = hd_await_signal(&sweep->signals, 1);
        if (number == SIGCHLD)
            ok = ok && reap(sweep, &busy, error);
        else
            sweep->interruption = number;
    }
    for (size_t i = 0; i < busy.count; i++)
        kill(busy.items[i].supervisor, STOP_SIGNAL);
    for (size_t i = 0; i < busy.count; i++)
        waitpid(busy.items[i].supervisor, NULL, 0);
    free(busy.items);
    hd_folder_tidy(sweep->folder.text);
    return ok;
}
