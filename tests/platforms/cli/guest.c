/* Uses a run as the CUDA library does. Each argument is a step; then it finishes and exits with 0.
 */
#include "platforms/config/config.h"
#include "platforms/run/run.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".entry nothing() { ret; }\n"
                          ".entry forever() { AGAIN: bra AGAIN; }\n"
                          ".entry fault() { trap; }\n";

static void end(void *run)
{
    _exit(hd_run_finish(run));
}

static void launch(hd_run *run, const char *kernel)
{
    const hd_dim one = {1, 1, 1};
    hd_error error;
    hd_module *module = hd_module_load(hd_run_gpu(run), "guest.ptx", ptx, sizeof ptx - 1, &error);
    if (!module || !hd_module_launch(module, kernel, one, one, 0, NULL, 0, &error) ||
        !hd_gpu_wait(hd_run_gpu(run), &error))
        hd_run_fail(run, &error);
    if (hd_run_must_end(run))
        end(run);
}

static void step(hd_run *run, const char *what)
{
    if (strncmp(what, "exit=", 5) == 0) {
        hd_run_finish(run);
        _exit((int)strtol(what + 5, NULL, 10));
    } else if (strncmp(what, "cd=", 3) == 0) {
        if (chdir(what + 3) != 0)
            abort();
    } else if (strcmp(what, "crash") == 0) {
        raise(SIGKILL);
    } else if (strcmp(what, "vanish") == 0) {
        _exit(EXIT_SUCCESS);
    } else if (strcmp(what, "warn") == 0) {
        hd_run_warn(run, "careful");
    } else if (strcmp(what, "print") == 0) {
        printf("%ju\n", (uintmax_t)hd_config_get(hd_gpu_config(hd_run_gpu(run)), "clock.core"));
        fflush(stdout);
    } else if (strcmp(what, "sleep") == 0) {
        hd_run_on_interrupt(run, end, run);
        for (;;)
            pause();
    } else {
        launch(run, what);
    }
}

int main(int argc, char **argv)
{
    hd_error error;
    hd_run *run = hd_run_from_environment(&error);
    for (int i = 1; run && i < argc; i++)
        step(run, argv[i]);
    if (run)
        hd_run_finish(run);
    hd_run_free(run);
    return EXIT_SUCCESS;
}
