/* Nothing can be loaded while the loader is at work. So at first only the entry point that such a
 * library's constructor calls is redirected, to here, and that call brings in Heddle's runtime. */
#include "platforms/cli/static_libraries.h"

#include "platforms/cuda/entry_points.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static hd_object object_of(const struct link_map *map)
{
    return (hd_object){map->l_name, map->l_addr};
}

/* Gives Heddle's runtime, in the program's namespace. */
static void *serve(hd_object library, hd_error *error)
{
    int major;
    if (!hd_find_static_runtime(library, &major, error))
        return NULL;
    const char *path = hd_ours_or(major == 12 ? "libcudart.so.12" : "libcudart.so.13", NULL);
    void *runtime = path ? dlmopen(LM_ID_BASE, path, RTLD_LAZY) : NULL;
    if (!runtime)
        hd_error_set(error, HD_ERROR_NOT_FOUND, "Heddle's own cannot be loaded (%s)",
                     path ? dlerror() : "it was built without the CUDA toolkit");
    return runtime && hd_redirect_entry_points(library, dlsym, runtime, error) ? runtime : NULL;
}

static void **register_first_binary(void *wrapper)
{
    Dl_info place = {.dli_fname = "a library"};
    struct link_map *map = NULL;
    hd_error error = {HD_ERROR_NOT_FOUND, "its device code lies outside it"};
    void *runtime = dladdr1(wrapper, &place, (void **)&map, RTLD_DL_LINKMAP)
                        ? serve(object_of(map), &error)
                        : NULL;
    if (!runtime) {
        hd_explain_static_runtime("error", place.dli_fname, &error);
        _exit(EXIT_FAILURE);
    }
    return ((void **(*)(void *))dlsym(runtime, HD_REGISTER_FAT_BINARY))(wrapper);
}

static void *only_registration(void *context, const char *name)
{
    (void)context;
    return strcmp(name, HD_REGISTER_FAT_BINARY) == 0 ? (void *)register_first_binary : NULL;
}

/* One that cannot be served may never be used, so the program goes on. */
void hd_watch_for_static_runtime(const struct link_map *object)
{
    hd_object library = object_of(object);
    int major;
    hd_error error;
    if (strchr(library.path, '/') && hd_has_device_code(library) &&
        !(hd_find_static_runtime(library, &major, &error) &&
          (!major || hd_redirect_entry_points(library, only_registration, NULL, &error))))
        hd_explain_static_runtime("warning", library.path, &error);
}
