/* An audit library for the dynamic loader (rtld-audit(7)): a program that asks for a CUDA library
 * gets the one of that name in this library's own folder.
 *
 * LD_LIBRARY_PATH would lose to an RPATH, to dlopen with a full path, and to a script that puts
 * the toolkit first. LD_PRELOAD would load the simulator into every shell on the way. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* The loader never frees the answer; it asks once for each library. */
EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    (void)cookie;
    static const char prefix[] = "libcuda";
    const char *file = basename(name);
    Dl_info self;
    if (flag != LA_SER_ORIG || strncmp(file, prefix, strlen(prefix)) != 0 || !dladdr(prefix, &self))
        return (char *)name;
    int folder = (int)(basename(self.dli_fname) - self.dli_fname);
    char *ours;
    if (asprintf(&ours, "%.*s%s", folder, self.dli_fname, file) < 0)
        return (char *)name;
    if (access(ours, R_OK) == 0)
        return ours;
    free(ours);
    return (char *)name;
}
