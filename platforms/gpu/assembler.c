/* Runs the ptxas that is on the PATH, and reads what it says with -v. Files that were compiled
 * separately are assembled so, which leaves out what their kernels call in the others. */
#include "platforms/gpu/assembler.h"

#include "base/error.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define REMEDY "ptx.registers=cubin or estimate needs no ptxas"

enum { INPUT, REPORT, CUBIN, FILES }; /* all in memory */

typedef struct {
    hd_ptx *ptx;
    const char *name;
    char architecture[32];
    bool is_linked;
    hd_error *error;
} request;

static bool run_ptxas(const request *q, const int *files)
{
    const char *arguments[] = {"ptxas",
                               "-v",
                               q->architecture,
                               "--output-file=/dev/fd/3",
                               "/dev/stdin",
                               q->is_linked ? "-c" : NULL,
                               NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, files[INPUT], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, files[REPORT], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, files[REPORT], STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, files[CUBIN], STDERR_FILENO + 1);
    pid_t pid;
    const int failure = posix_spawnp(&pid, "ptxas", &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return hd_fail(q->error, HD_ERROR_IO, "cannot run ptxas: %s; put it on the PATH; " REMEDY,
                       strerror(failure));
    /* The program may reap its children itself, so the report is what tells of a failure. */
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    return true;
}

static bool read_report(const request *q, FILE *report)
{
    char *line = NULL, *kernel = NULL;
    size_t capacity = 0;
    bool ok = true;
    rewind(report);
    while (ok && getline(&line, &capacity, report) > 0) {
        const char *used = strstr(line, ": Used ");
        char *named = NULL;
        line[strcspn(line, "\n")] = '\0';
        if (sscanf(line, "ptxas info : Function properties for %ms", &named) == 1) {
            free(kernel);
            kernel = named;
        } else if (strstr(line, " bytes stack frame") && kernel) {
            hd_ptx_set_frame(q->ptx, kernel, (uint32_t)strtoul(line, NULL, 10));
        } else if (used && kernel) {
            hd_ptx_set_registers(q->ptx, kernel,
                                 (uint32_t)strtoul(used + strlen(": Used "), NULL, 10));
        } else if (strstr(line, " error   :") || strstr(line, " fatal   :")) {
            ok = hd_fail(q->error, HD_ERROR_INPUT, "%s: with %s, %.400s; " REMEDY, q->name,
                         q->architecture, line);
        }
    }
    free(line);
    free(kernel);
    return ok;
}

static bool assemble(const request *q, const char *text, size_t size)
{
    FILE *streams[FILES];
    int files[FILES];
    bool ok = true;
    for (size_t i = 0; i < FILES; i++) {
        files[i] = memfd_create("ptxas", MFD_CLOEXEC);
        streams[i] = fdopen(files[i], "r+");
        ok &= streams[i] != NULL;
    }
    if (ok && fwrite(text, 1, size, streams[INPUT]) == size && !fflush(streams[INPUT]))
        ok = run_ptxas(q, files) && read_report(q, streams[REPORT]);
    else
        ok =
            hd_fail(q->error, HD_ERROR_IO, "cannot hand %s to ptxas: %s", q->name, strerror(errno));
    for (size_t i = 0; i < FILES; i++)
        if (streams[i])
            (void)fclose(streams[i]);
    return ok;
}

static const char *find(const char *from, const char *end, const char *word)
{
    const char *found = memmem(from, (size_t)(end - from), word, strlen(word));
    return found ? found : end;
}

/* Each file starts with its .version. */
static const char *end_of_file(const char *start, const char *end)
{
    return find(find(start, end, ".target"), end, "\n.version");
}

bool hd_ask_ptxas(hd_ptx *ptx, const char *name, const char *text, size_t size,
                  uint32_t compute_capability, hd_error *error)
{
    const char *end = text + size;
    hd_error unlinked;
    request q = {ptx, name, .error = &unlinked};
    char specific[32]; /* a target such as sm_90a runs on nothing else */
    (void)snprintf(specific, sizeof specific, ".target sm_%ua", hd_ptx_target(ptx));
    const bool is_specific = find(text, end, specific) != end;
    (void)snprintf(q.architecture, sizeof q.architecture, "-arch=sm_%u%s",
                   is_specific || hd_ptx_target(ptx) > compute_capability ? hd_ptx_target(ptx)
                                                                          : compute_capability,
                   is_specific ? "a" : "");
    /* One file is a whole program, unless it calls a library such as the device runtime. */
    if (end_of_file(text, end) == end && assemble(&q, text, size))
        return true;
    q.is_linked = true;
    q.error = error;
    for (const char *start = text; start < end; start = end_of_file(start, end))
        if (!assemble(&q, start, (size_t)(end_of_file(start, end) - start)))
            return false;
    return true;
}
