/* An audit library for the dynamic loader (rtld-audit(7)): a program that asks for a CUDA library
 * gets the one of that name in this library's own folder. So does a program that carries the
 * runtime inside it, and asks for nothing.
 *
 * LD_LIBRARY_PATH would lose to an RPATH, to dlopen with a full path, and to a script that puts
 * the toolkit first. A plain LD_PRELOAD would load the simulator into every shell on the way. */
#include "platforms/cli/redirect.h"

#include "platforms/cli/fast_start.h"
#include "platforms/cli/keep_ptx.h"
#include "platforms/cli/static_libraries.h"
#include "platforms/cuda/entry_points.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* `runtime` ends in its major version. Either one explains why a program cannot be served. */
static bool program_needs(const char *runtime)
{
    const hd_object program = {.path = "/proc/self/exe"};
    int major;
    hd_error error;
    return hd_has_device_code(program) && (!hd_find_static_runtime(program, &major, &error) ||
                                           major == strtol(strrchr(runtime, '.') + 1, NULL, 10));
}

/* The loader never frees the answer; it asks once for each library. */
const char *hd_ours_or(const char *file, const char *otherwise)
{
    static const char anchor = 0;
    Dl_info self;
    char *path;
    if (!dladdr(&anchor, &self) ||
        asprintf(&path, "%.*s%s", (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname,
                 file) < 0)
        return otherwise;
    if (access(path, R_OK) == 0)
        return path;
    free(path);
    return otherwise;
}

static const char *redirect(const char *name)
{
    if (starts_with(name, HD_IF_STATIC)) {
        const char *runtime =
            program_needs(name) ? hd_ours_or(name + strlen(HD_IF_STATIC), NULL) : NULL;
        return runtime ? runtime : hd_ours_or("libheddle-nothing.so", name);
    }
    return starts_with(basename(name), "libcuda") ? hd_ours_or(basename(name), name) : name;
}

EXPORTED unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    (void)cookie;
    return (char *)(flag == LA_SER_ORIG ? redirect(name) : name);
}

EXPORTED unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
    (void)lmid, (void)cookie;
    hd_watch_for_static_runtime(map);
    return hd_keep_ptx_bindings(map) | hd_fast_start_bindings(map);
}

/* `refcook` is the cookie of the object that asks, which is the address of its link map. */
EXPORTED uintptr_t la_symbind64(Elf64_Sym *sym, unsigned ndx, uintptr_t *refcook,
                                uintptr_t *defcook, unsigned *flags, const char *symname)
{
    (void)ndx, (void)defcook, (void)flags;
    const struct link_map *asker = (const struct link_map *)*refcook;
    return hd_keep_ptx_bind(asker, symname, hd_fast_start_bind(asker, symname, sym->st_value));
}
