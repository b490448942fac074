#include "platforms/gpu/profile_files.h"

#include "platforms/config/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_MIB = 16 };

static void forget_text(hd_kept_module *module)
{
    free(module->name);
    free(module->text);
    module->name = module->text = NULL;
}

bool hd_files_keep_module(hd_profile_files *files, const hd_ptx *ptx, const char *name,
                          const char *text, size_t size)
{
    hd_kept_module module = {.ptx = ptx,
                             .name = strdup(name),
                             .text = strndup(text, size > (size_t)MOST_MIB << 20 ? 0 : size)};
    if (module.name && module.text && hd_list_push(&files->modules, module))
        return true;
    forget_text(&module);
    return false;
}

static hd_kept_module *module_of(const hd_profile_files *files, const hd_kernel *kernel)
{
    for (size_t i = 0; i < files->modules.count; i++)
        if (hd_ptx_owns(files->modules.items[i].ptx, kernel))
            return &files->modules.items[i];
    return NULL;
}

const hd_known_source *hd_files_find_source(const hd_profile_files *files, const char *path)
{
    for (size_t i = 0; i < files->sources.count; i++)
        if (strcmp(files->sources.items[i].path, path) == 0)
            return &files->sources.items[i];
    return NULL;
}

/* The program may have been built on another machine, so a file that is missing is no error. Only
 * regular files are opened: a pipe or a terminal would hold the run up. */
static char *read_source(const char *path)
{
    struct stat status;
    size_t size = 0;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode)
               ? hd_file_read(path, MOST_MIB, &size, &(hd_error){0})
               : NULL;
}

static bool add_source(hd_profile_files *files, const char *path, hd_error *error)
{
    if (!hd_list_push(&files->sources, (hd_known_source){path, files->count}))
        return hd_fail_no_memory(error);
    char *text = read_source(path);
    bool ok = hd_stats_file(files->stats, files->count++,
                            &(hd_profile_file){path, "cuda", text ? text : ""}, error);
    free(text);
    return ok;
}

bool hd_files_add_kernel(hd_profile_files *files, const hd_kernel *kernel, uint64_t *file,
                         hd_error *error)
{
    hd_kept_module *module = module_of(files, kernel);
    if (!module) {
        *file = files->count++;
        return true;
    }
    bool ok = true;
    if (module->text) {
        module->file = files->count++;
        ok = hd_stats_file(files->stats, module->file,
                           &(hd_profile_file){module->name, "ptx", module->text}, error);
        forget_text(module);
    }
    *file = module->file;
    const char *last = NULL;
    for (uint32_t i = 0, count = kernel->source->count_ops(kernel); ok && i < count; i++) {
        const char *path = kernel->source->locate(kernel, i).source_path;
        if (path && path != last && !hd_files_find_source(files, path))
            ok = add_source(files, path, error);
        last = path;
    }
    return ok;
}

bool hd_files_write_listing(hd_profile_files *files, const hd_kernel *kernel, uint64_t file,
                            hd_error *error)
{
    if (module_of(files, kernel))
        return true;
    char *text = NULL;
    size_t size = 0;
    FILE *listing = open_memstream(&text, &size);
    if (!listing)
        return hd_fail_no_memory(error);
    for (uint32_t i = 0, count = kernel->source->count_ops(kernel); i < count; i++) {
        hd_op_place place = kernel->source->locate(kernel, i);
        if (place.text)
            fprintf(listing, "%04" PRIx32 " %s\n", place.pc, place.text);
    }
    bool ok = !ferror(listing);
    ok = fclose(listing) == 0 && ok
             ? hd_stats_file(files->stats, file, &(hd_profile_file){kernel->name, "sass", text},
                             error)
             : hd_fail_no_memory(error);
    free(text);
    return ok;
}

void hd_files_free(hd_profile_files *files)
{
    for (size_t i = 0; i < files->modules.count; i++)
        forget_text(&files->modules.items[i]);
    free(files->modules.items);
    free(files->sources.items);
}
