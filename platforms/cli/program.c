#include "platforms/cli/program.h"

#include "platforms/cli/cli.h"
#include "platforms/cli/libraries.h"
#include "platforms/cli/redirect.h"
#include "platforms/cli/source.h"
#include "platforms/config/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LEAST_SHELL_STATUS = 126 }; /* from here on, a status says how a shell's child died */

/* Either part may be NULL or empty. */
static bool set_list(const char *variable, const char *first, const char *last)
{
    char *list;
    if (asprintf(&list, "%s%s%s", first ? first : "", first && *first && last && *last ? ":" : "",
                 last ? last : "") < 0)
        return false;
    bool ok = setenv(variable, list, 1) == 0;
    free(list);
    return ok;
}

static bool append_to(const char *variable, const char *entry)
{
    return set_list(variable, getenv(variable), entry);
}

/* See sitecustomize.py. A build without the CUDA toolkit has none. */
static bool redirect_python(void)
{
    char folder[PATH_MAX];
    hd_error absent;
    return !hd_library_find("python", folder, &absent) ||
           set_list("PYTHONPATH", folder, getenv("PYTHONPATH"));
}

/* Makes the loader give Heddle's CUDA libraries to every process from here on: see redirect.c. */
static bool redirect_libraries(hd_error *error)
{
    char auditor[PATH_MAX];
    if (!hd_library_find(HD_REDIRECT_LIBRARY, auditor, error))
        return false;
    if (strchr(auditor, ':'))
        return hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "the dynamic loader takes no path with a colon, such as %s; move Heddle",
                       auditor);
    /* AddressSanitizer otherwise refuses to run behind any preloaded library. */
    return (redirect_python() && append_to("ASAN_OPTIONS", "verify_asan_link_order=0") &&
            append_to("LD_AUDIT", auditor) && append_to("LD_PRELOAD", HD_REDIRECT_PRELOAD)) ||
           hd_fail_no_memory(error);
}

static void explain_absence(const char *program, hd_error *error)
{
    char path[PATH_MAX];
    bool built = hd_library_find("libcudart.so.13", path, error);
    hd_error_set(error, HD_ERROR_INPUT,
                 "%s never reached Heddle's CUDA library, so nothing was simulated. ", program);
    if (built)
        hd_error_append(error,
                        "Either it made no CUDA call, or a wrapper cleared its environment, or it "
                        "uses a runtime that Heddle cannot replace: build it, and any library with "
                        "kernels, with `nvcc -cudart shared` from CUDA 12 or 13");
    else
        hd_error_append(error,
                        "This Heddle was built without the CUDA toolkit, and has no libcudart; "
                        "install the toolkit and build Heddle again, or run a launch file");
}

/* What went wrong that no process has told the user yet. */
static bool check_end(const char *program, const hd_child_end *end, const hd_handover_page *page,
                      hd_error *error)
{
    bool incomplete =
        page->finished < page->started && (*page->waves || *page->json || *page->stats);
    if (end->killed_by)
        return hd_fail(error, HD_ERROR_INPUT, "%s was killed by signal %d (%s)%s", program,
                       end->killed_by, strsignal(end->killed_by),
                       incomplete ? ", so Heddle's output files are incomplete" : "");
    if (!page->started) {
        explain_absence(program, error);
        return false;
    }
    return !incomplete || page->status ||
           hd_fail(error, HD_ERROR_INPUT,
                   "a CUDA process of %s crashed, or left by _exit or exec, so Heddle's output "
                   "files are incomplete; let it return from main or call exit",
                   program);
}

static int judge(const char *program, const hd_child_end *end, const hd_handover_page *page)
{
    if (end->interruption)
        return HD_EXIT_SIGNALLED + end->interruption;
    hd_error error;
    int ours =
        check_end(program, end, page, &error) ? EXIT_SUCCESS : hd_complain(&error, EXIT_FAILURE);
    int theirs = end->killed_by ? HD_EXIT_SIGNALLED + end->killed_by : end->exit_status;
    /* Many programs answer a CUDA error with abort() or exit(-1): the cause is still the error. */
    if (page->status && (!theirs || theirs >= LEAST_SHELL_STATUS))
        return page->status;
    bool sound = ours == EXIT_SUCCESS || end->killed_by;
    return sound || (theirs && theirs < LEAST_SHELL_STATUS) ? theirs : ours;
}

static void suggest_remedy(const char *program, hd_error *error)
{
    bool exists = access(program, F_OK) == 0;
    if (exists && !strchr(program, '/'))
        hd_error_append(error, "; for the file in this folder, write ./%s", program);
    else if (exists)
        hd_error_append(error, "; PROGRAM is an executable, a .cu file, a .yaml launch file or a "
                               "kernelslist.g");
}

static bool simulate(const char *name, char **command, const hd_config *config,
                     const hd_run_options *options, int *status, hd_error *error)
{
    hd_handover handover = {0};
    hd_child_end end;
    bool ok = redirect_libraries(error) && hd_handover_create(&handover, config, options, error);
    if (ok && !(ok = hd_child_run(command, STDOUT_FILENO, &handover, &end, error)))
        suggest_remedy(command[0], error);
    if (ok)
        *status = judge(name, &end, handover.page);
    hd_handover_close(&handover);
    return ok;
}

bool hd_program_run(char **command, const hd_config *config, const hd_run_options *options,
                    int *status, hd_error *error)
{
    char *program = command[0];
    if (!hd_file_has_extension(program, ".cu"))
        return simulate(program, command, config, options, status, error);
    hd_build build = {0};
    hd_child_end end;
    bool ok = hd_build_compile(&build, program, &end, error);
    if (ok && end.interruption) {
        *status = HD_EXIT_SIGNALLED + end.interruption;
    } else if (ok) {
        command[0] = build.executable;
        ok = simulate(program, command, config, options, status, error);
        command[0] = program;
    }
    hd_build_remove(&build);
    return ok;
}
