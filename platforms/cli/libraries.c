#include "platforms/cli/libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool hd_library_find(const char *name, char path[PATH_MAX], hd_error *error)
{
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return hd_fail(error, HD_ERROR_IO, "cannot find the heddle executable: %s",
                       strerror(errno));
    snprintf(path, PATH_MAX, "%s/lib/heddle/%s", dirname(dirname(self)), name);
    return access(path, R_OK) == 0 ||
           hd_fail(error, HD_ERROR_NOT_FOUND,
                   "%s is missing; keep bin/ and lib/ together, as `cmake --install` does", path);
}

const hd_simulator *hd_library_load_simulator(hd_error *error)
{
    char path[PATH_MAX];
    if (!hd_library_find("libheddle-simulator.so", path, error))
        return NULL;
    void *module = dlopen(path, RTLD_LAZY);
    const hd_simulator *simulator = module ? dlsym(module, "hd_simulator_module") : NULL;
    if (!simulator)
        hd_error_set(error, HD_ERROR_IO, "%s", dlerror());
    return simulator;
}
