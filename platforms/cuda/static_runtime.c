/* Serves an executable that carries NVIDIA's runtime inside it, before its own constructors run.
 * cli/static_libraries.c does so for shared libraries. */
#include "platforms/cuda/api.h"
#include "platforms/cuda/entry_points.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

static int first_object_base(struct dl_phdr_info *object, size_t size, void *base)
{
    (void)size;
    *(uintptr_t *)base = object->dlpi_addr;
    return 1;
}

static bool redirect(hd_object executable, hd_error *error)
{
    void *library = dlopen(hd_cuda_major == 12 ? "libcudart.so.12" : "libcudart.so.13",
                           RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return hd_fail(error, HD_ERROR_NOT_FOUND, "Heddle's own library has been renamed");
    bool ok = hd_redirect_entry_points(executable, dlsym, library, error);
    dlclose(library);
    return ok;
}

__attribute__((constructor)) static void serve_static_runtime(void)
{
    hd_object executable = {.path = "/proc/self/exe"};
    dl_iterate_phdr(first_object_base, &executable.base);
    int major;
    hd_error error;
    /* Another major version is the other library's turn. */
    if (hd_find_static_runtime(executable, &major, &error) &&
        (major != hd_cuda_major || redirect(executable, &error)))
        return;
    hd_explain_static_runtime("error", program_invocation_name, &error);
    _exit(EXIT_FAILURE); /* it would run on a real GPU, or on none */
}
