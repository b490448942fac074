#include "platforms/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* One request often arrives twice, as from timeout(1); a second one counts after this long. */
enum { INSIST_SECONDS = 2 };

sigset_t hd_child_signals(void)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP, 0};
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    for (const int *stop = stops; *stop; stop++) {
        struct sigaction action;
        if (sigaction(*stop, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, *stop);
    }
    return set;
}

/* Not posix_spawn, which cannot tie the child's life to ours. Gives -1 and errno on failure. */
static pid_t spawn(char *const *command, int output, const sigset_t *mask)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return -1;
    /* NOLINTBEGIN(*vfork,*Vfork): the child makes only system calls, and has no signal handlers */
    pid_t child = vfork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, mask, NULL);
        dup2(output, STDOUT_FILENO);
        execvp(command[0], command);
        _exit(write(report[1], &errno, sizeof errno) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    /* NOLINTEND(*vfork,*Vfork) */
    int cause = child < 0 ? errno : 0;
    close(report[1]);
    if (child > 0 && read(report[0], &cause, sizeof cause) > 0)
        waitpid(child, NULL, 0);
    close(report[0]);
    errno = cause;
    return cause ? -1 : child;
}

static void supervise(pid_t child, const sigset_t *signals, const hd_handover *handover,
                      hd_child_end *end)
{
    time_t interrupted_at = 0;
    while (child || hd_handover_signal(handover, 0)) {
        /* A simulation that has outlived its shell sends us no SIGCHLD. */
        const struct timespec poll = {.tv_nsec = 10000000};
        int number = sigtimedwait(signals, NULL, child ? NULL : &poll), status;
        if (number == SIGCHLD && child && waitpid(child, &status, WNOHANG) == child) {
            end->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
            end->killed_by = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            child = 0;
        } else if (number > 0 && number != SIGCHLD) {
            if (!end->interruption) {
                end->interruption = number;
                interrupted_at = time(NULL);
            } else if (time(NULL) - interrupted_at >= INSIST_SECONDS) {
                number = SIGKILL;
            }
            hd_handover_signal(handover, number);
            if (child)
                kill(child, number);
        }
    }
}

bool hd_child_run(char *const *command, int output, const hd_handover *handover, hd_child_end *end,
                  hd_error *error)
{
    sigset_t signals = hd_child_signals(), before;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    *end = (hd_child_end){0};
    pid_t child = spawn(command, output, &before);
    if (child > 0)
        supervise(child, &signals, handover, end);
    else
        hd_error_set(error, errno == ENOENT ? HD_ERROR_NOT_FOUND : HD_ERROR_IO, "cannot run %s: %s",
                     command[0], strerror(errno));
    sigprocmask(SIG_SETMASK, &before, NULL);
    return child > 0;
}
